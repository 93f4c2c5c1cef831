# What the name of an exception's class suggests, where no signature knows its message.

- id: class-out-of-memory
  category: out-of-memory
  confidence: medium
  pattern: '\bOutOfMemory(Error|Exception)\b'
  unless: '(?i)cuda|gpu|\bhip\b|torch\.|cupy|java\.lang|out of memory'
  meaning: The program could not get the memory that it asked for.
  remedy: Raise the container's memory limit, or hold less of the data at once.
  sample: Unhandled exception. System.OutOfMemoryException
  source: common naming

- id: class-disk-full
  category: disk-full
  confidence: low
  pattern: '(^|[\s.])\w*(DiskFull|OutOf(Disk|Space)|(No|Insufficient)(Disk)?Space)\w*(:|$)'
  meaning: A volume has too little free space for the program.
  remedy: Enlarge the volume, or write less to it.
  sample: 'export.InsufficientSpaceError: 3 GiB of 40 GiB'
  source: common naming

- id: class-network
  category: network
  confidence: low
  pattern: '(^|[\s.])\w*((Connect(ion)?|Network|Transport|Comm|SSH)(Error|Exception|Failed|Lost|Timeout)|(Service|Server|Upstream|Backend|Api|API)(Unavailable|Unreachable|Timeout|Down))\w*(:|$)'
  meaning: The program could not talk to a service that it needs.
  remedy: Check the service's address, that it is up, and that the pod is allowed to reach it.
  sample: pika.exceptions.AMQPConnectionError
  source: common naming

- id: class-access-denied
  category: access-denied
  confidence: low
  pattern: '(^|[\s.])\w*(Auth(entication|orization)?(Error|Exception|Failed|Failure)|Credentials?(Error|Expired|Rejected)|Token(Expired|Rejected)|(Access|Permission)Denied|NotAuthorized)\w*(:|$)'
  meaning: The program's credentials were not accepted.
  remedy: >-
    Renew the credentials in the job's Secret, or give them the permissions that the program needs.
  sample: 'client.TokenExpired: since 03:00'
  source: common naming

- id: class-rate-limit
  category: rate-limit
  confidence: low
  pattern: '(^|[\s.])\w*Quota(Exceeded|Exhausted|Error)\w*(:|$)'
  unless: '(?i)disk|storage'
  meaning: The program has reached a service's rate limit or quota.
  remedy: Make fewer calls, wait for the quota to be renewed, or have it raised.
  sample: 'geocoder.QuotaExhausted: 2500 of 2500'
  source: common naming

- id: class-missing-file
  category: missing-file
  confidence: low
  pattern: '(^|[\s.])\w*((Input|Shard|Partition|Dataset|Artifact|Blob|Path|Manifest|Checkpoint|Template)s?(NotFound|Missing)|Missing(File|Input|Shard|Partition|Dataset|Artifact|Manifest|Checkpoint))\w*(:|$)'
  meaning: Something that the program reads is not where it looked.
  remedy: Check the path that it was given, the mounts, and that the step which writes it has run.
  sample: 'lake.PartitionMissing: day=3'
  source: common naming

- id: class-missing-dependency
  category: missing-dependency
  confidence: low
  pattern: '(^|[\s.])\w*((Plugin|Library|Executable|Tool|Driver|ZoneInfo)NotFound|(NoSuch|Missing)(Module|Plugin|Tool|Dependency)|DependencyError)\w*(:|$)'
  meaning: The image lacks something that the program needs.
  remedy: Install what the message names in the image.
  sample: 'sqlalchemy.exc.NoSuchModuleError: sqlalchemy.dialects:postgres'
  source: common naming

- id: class-bad-arguments
  category: bad-arguments
  confidence: low
  pattern: '(^|[\s.])\w*(ImproperlyConfigured|(Settings?|Usage|Option|Flag)(Error|Exception)|(Missing|Invalid|Bad)(Setting|Config|Option|Env))\w*(:|$)'
  meaning: The program did not accept its settings.
  remedy: Correct the flag, variable or configuration file that the message names.
  sample: 'django.core.exceptions.ImproperlyConfigured: TIME_ZONE'
  source: common naming

- id: class-bad-data
  category: bad-data
  confidence: low
  pattern: '(^|[\s.])\w*((Parser|Conversion|Schema|Checksum|Record|Row|Libsndfile)(Error|Exception|Mismatch|Drift)|(Malformed|Corrupt|Bad|Invalid)(Record|Row|Input|Data|Sample|Shard))\w*(:|$)'
  unless: '(?i)config|checkpoint|ckpt'
  meaning: The input is not of the form that the program expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'dateutil.parser._parser.ParserError: day is out of range'
  source: common naming

- id: class-bad-checkpoint
  category: bad-checkpoint
  confidence: low
  pattern: '(^|[\s.])\w*(Checkpoint(Corrupt|Mismatch|Incompatible|Version|Load)|(Corrupt|Incompatible|Invalid|Bad)Checkpoint)\w*(:|$)'
  meaning: The program could not use its checkpoint.
  remedy: Resume from an earlier checkpoint, or from one that this version of the program wrote.
  sample: 'state.CheckpointVersionError: 3, not 4'
  source: common naming

- id: class-numerics
  category: numerics
  confidence: low
  pattern: '(^|[\s.])\w*(Diverge|NonFinite|NaN|Nan[A-Z]|Numerical|ConvergenceError)\w*(:|$)'
  meaning: A calculation produced invalid numbers, such as NaN or infinity.
  remedy: Lower the learning rate or the step size, and look for bad values in the last input.
  sample: 'solver.DivergenceError: at step 40'
  source: common naming
