# How people word their own errors, in any language. None of these is of high confidence.

- id: generic-loss-not-finite
  category: numerics
  confidence: medium
  pattern: '(?i)\b(loss|gradients?|grad(ient)?[_ ]norm|logits|residual|energy)( value)? (is|was|are|became|has become|went( to)?|contains?|turned) (nan|-?inf|infinite|infinity|non-?finite|not finite)\b|\b(nan|inf|non-?finite)(/inf| or inf)? (loss|gradients?|values?) (detected|encountered|at)\b|\b(training|loss|solver|simulation|run) (has )?(diverged|exploded)'
  unless: '(?i)skip|\bif\b'
  meaning: A calculation produced NaN or infinity, or diverged.
  remedy: >-
    Check the inputs for NaN, infinity and extreme values. In training, lower the learning rate or
    clip the gradients.
  sample: Loss is nan, stopping training
  source: common wording

- id: generic-not-finite
  category: numerics
  confidence: low
  pattern: '(?i)\bnans?\b|\bnon-?finite|\b(not|isn''t|no longer) finite|\bbl(ew|own) up\b|\binfs?\b|\binfinity\b|\bdiverg(ed|ence|ing|es)\b|\b(did not|failed to) converge|numerical(ly)? (instab|unstable|overflow|error)|exploding gradient|loss (spike|explo)|loss scale.*minimum'
  unless: '(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)'
  meaning: A calculation produced NaN or infinity, or did not converge.
  remedy: >-
    Check the inputs for NaN, infinity and extreme values. In training, lower the learning rate or
    clip the gradients.
  sample: 'RuntimeError: found NaN in layer 4'
  source: common wording

- id: generic-variable-missing
  category: bad-arguments
  confidence: medium
  pattern: '(?i)\benv(ironment)?[ _-]?var(iable)?s?\b.{0,60}\b(not (set|defined|found|provided)|unset|undefined|is (missing|required|empty)|must be (set|defined|provided))|\b(missing|unset|undefined) (required )?env(ironment)?[ _-]?var'
  unless: '(?i)warn|default|falling back|skipp|using |disabl'
  meaning: An environment variable that the program needs is not set.
  remedy: Set the variable in the container's `env`, or take it from a ConfigMap or Secret.
  sample: 'error: environment variable OUTPUT_DIR is not set'
  source: common wording

- id: generic-setting-missing
  category: bad-arguments
  confidence: low
  pattern: '\b[A-Z][A-Z0-9]*_[A-Z0-9_]+[''"`]? (is |was )?(not (set|defined)|unset|required|missing|empty|must be)|(?i:\b(please|must|need to) (set|specify|provide|pass)\b|\bmust be (set|given|specified|provided)\b|\bmissing (a )?(required )?(option|flag|setting|parameter|config\w*|env)\b|\b(option|flag|setting|parameter) \S+ is (required|missing))|[Mm]issing \$?[A-Z]+_[A-Z_]+\b|\b[A-Z]{4,} (is not set|must be set|is required)'
  unless: 'ReferenceError|NameError'
  meaning: A setting that the program needs was not given.
  remedy: Add it to the container's `args` or `env`, or to the configuration file.
  sample: 'FATAL: MODEL_NAME must be set'
  source: common wording

- id: generic-option-rejected
  category: bad-arguments
  confidence: medium
  pattern: '(?i)\b(unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported) (command[- ]line )?(option|flag|argument|switch)s?:? [''"`‘]?-|\binvalid value .{0,60}for [''"`]?--|\brequired (option|argument|flag)s?:? [''"`]?--|required arguments were not provided|option requires an argument|\b(unknown|unrecogni[sz]ed|invalid|missing( required)?) config(uration)? (key|option|field|value|setting|parameter)|\binvalid config(uration)?:'
  unless: '(?i)warn|ignor'
  meaning: The program rejected a flag or a setting.
  remedy: Correct what the message names, in the container's `args` or in the configuration file.
  sample: 'error: unknown option ''--shards'''
  source: common wording

- id: generic-bad-setting
  category: bad-arguments
  confidence: low
  pattern: '(?i)\b(invalid|bad|malformed|illegal|wrong|inconsistent|with these) (config\w*|settings?|hyper-?parameters?|options?|flags?)\b|config(uration)? ?(error|exception)|\bconfig\w*\b.{0,50}\b(invalid|missing|unknown|must|required)\b|\b(unknown|unsupported|unrecogni[sz]ed|invalid) (option|flag|setting|parameter|command|subcommand|optimi[sz]er|scheduler|model( name| type)?|architecture|backend|mode|task|strategy|precision|activation|dataset( name)?|learning[ _]rate|batch[ _]size|log[ _]level)\b|(^|\s)--[a-z][\w-]+(=\S+| \S+)? (is required|must|requires|cannot|expects|should|needs)|(^|\s)--[a-z][\w-]+\b.{0,60} (before|after|than|with|without|exceeds|and) --[a-z]|\bmust be (one of|divisible by|a multiple of)|not divisible by|mutually exclusive|^usage: |\b(pars\w+|validat\w+) (the )?config|\b(batch[ _]size|learning[ _]rate|lr|epochs|num_\w+|\w+_steps)\b.{0,20} (must|should) be|\b(unknown|unrecogni[sz]ed|unexpected|missing) (key|field|section)s?\b.{0,80}(config|\.ya?ml|\.toml|\.ini)'
  unless: '(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)'
  meaning: A flag or a setting has a value that the program does not accept.
  remedy: Correct what the message names, in the container's `args` or in the configuration file.
  sample: 'ValueError: unknown optimizer ''adamm'''
  source: common wording

- id: generic-checkpoint-damaged
  category: bad-checkpoint
  confidence: medium
  pattern: '(?i)\b(checkpoint|ckpt)\b.{0,100}\b(is|was|are|appears( to be)?|seems( to be)?|looks) (corrupt(ed)?|truncated|incompatible|incomplete|damaged|invalid|not compatible)|\b(corrupt(ed)?|truncated|incompatible|damaged) (checkpoint|ckpt)|(checkpoint|ckpt).{0,100}\b((checksum|crc\d*|hash|sha256|version|shape|size) (mismatch|does not match)|unexpected (EOF|end of))|(checksum|crc\d*|hash|sha256|shape|size) mismatch.{0,60}(checkpoint|ckpt)'
  meaning: A checkpoint is damaged, or does not fit the program that loads it.
  remedy: Resume from an earlier checkpoint, with the code and the configuration that wrote it.
  sample: 'error: checkpoint /ckpt/step-900 is corrupt'
  source: common wording

- id: generic-checkpoint-unusable
  category: bad-checkpoint
  confidence: low
  pattern: '(?i)(checkpoint|ckpt|snapshot|state[_ ]dict|saved (\w+ )?(state|model)|restart file).{0,120}(corrupt|damaged|truncat|incompatib|incomplete|mismatch|(does not|doesn''t) match|bad magic|invalid|unsupported|not supported|missing keys?|was (written|saved|created|trained) (by|with|for)|expect)|(cannot|can''t|could not|couldn''t|failed to|unable to|error) (load|restor|resum|read|deseriali[sz])\w* (\w+ ){0,3}(checkpoint|ckpt|snapshot)|(invalid|bad|unsupported|incomplete|unreadable) (checkpoint|ckpt|snapshot)|(cannot|failed to|unable to) resume'
  unless: '(?i)not found|not exist|no checkpoint|timed out|(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)'
  meaning: A checkpoint could not be loaded.
  remedy: Resume from an earlier checkpoint, with the code and the configuration that wrote it.
  sample: 'RuntimeError: failed to restore from checkpoint step-900'
  source: common wording

- id: generic-data-damaged
  category: bad-data
  confidence: medium
  pattern: '(?i)\b(malformed|corrupt(ed)?|truncated|unparse?able) (input|record|row|line|shard|sample|data|file|json|csv|image|block|chunk|frame|header)\b|\b(record|row|shard|sample|file|data|dataset)\b.{0,80} is (malformed|corrupt(ed)?|truncated)|\b(checksum|crc\d*|md5|sha-?256|digest) (mismatch|(check|verification|validation) failed|does not match)|checksums? did NOT match|\bmissing (required )?columns?\b|\bschema (mismatch|validation failed)'
  unless: '(?i)skip|ignor|dropp|checkpoint|ckpt|config|\b(0|no|zero) (malformed|corrupt|truncated|missing|checksum)|(records|rows|lines|files|columns|samples)[=:] ?\d+(\s|,|$)'
  meaning: The input is damaged, or not of the form that the program expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'error: malformed record at offset 5120 in shard 3'
  source: common wording

- id: generic-data-unexpected
  category: bad-data
  confidence: low
  pattern: '(?i)\b(malformed|corrupt(ed|ion)?|unparse?able|undecodable)\b|\b(invalid|bad|duplicate|unexpected|unknown) (record|row|sample|label|column|header|magic|timestamp|date|json|csv|data|input|primary key)s?\b|\bcolumns? .{0,60}(not found|missing|does not exist|doesn''t exist)|missing (required )?field|expected \d+ (columns|fields|features|bytes)|\bschema\b|\b(dataset|input|dataframe|table|shard|split)( \S+)? (is|was) empty|\bempty (dataset|input|dataframe|shard)|\bno (rows|records|samples)\b|(failed to|cannot|can''t|could not|unable to) (parse|decode|deseriali[sz]e)|\b(parse|parsing|decode|decoding) ?error|data ?(quality|validation|integrity|checks?)|unexpected (EOF|end of (file|input|stream|data))|\bnull values?\b|\b(input|rows?|records?) (was |were )?rejected|% of (the )?(rows|records)\b|too many (bad|invalid|rejected)|\b(row|record) #?\d+:|\.(csv|tsv|jsonl|ndjson)(:| line |, line )\d+'
  unless: '(?i)config|checkpoint|ckpt|SyntaxError|(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)|\b0 (malformed|corrupt)|tensor'
  meaning: The input is not of the form that the program expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'ValueError: expected 12 columns, got 9'
  source: common wording

- id: generic-credentials-refused
  category: access-denied
  confidence: medium
  pattern: '(?i)\b(authentication|authori[sz]ation|login) (has )?failed|\b(invalid|expired|revoked) (api[ _-]?key|credentials?|(access|auth|bearer|session) token)|\b(token|credentials?|api[ _-]?key) (has |have |is |are |was )?(expired|been revoked|revoked)|\baccess (is )?denied|\b(incorrect|invalid|wrong) user ?name or password'
  meaning: A service refused the job's credentials.
  remedy: >-
    Check that the job's Secret or service account holds valid credentials with the permissions that
    the job needs.
  sample: 'error: the access token has expired'
  source: common wording

- id: generic-not-allowed
  category: access-denied
  confidence: low
  pattern: '(?i)\bunauthori[sz]ed|\bunauthenticated|\bforbidden\b|\bnot (authori[sz]ed|authenticated|logged in|writable)|\binvalid token$|\b(accepts?|reject\w*|refus\w+) (our|the|this|your) (\w+ )?(api[ _-]?key|credentials|password|login)|\b(api[ _-]?key|credentials|password|login) (was |were |is )?(rejected|refused|not accepted)|\b(bad|wrong|incorrect|missing|no( valid)?) (credentials|password|api[ _-]?key)|\b(insufficient|missing|no|lacks|not have( the)?) (permissions?|privileges?|scopes?|access)\b|\b(auth|authentication|authorization|permission)(error|exception)|licen[sc]e.{0,30}(expired|invalid|denied)|(failed|unable) to (authenticate|log ?in)'
  meaning: The job lacks the credentials or the permissions for what it tried to do.
  remedy: >-
    Check that the job's Secret or service account holds valid credentials with the permissions that
    the job needs.
  sample: 'ERROR upload rejected: unauthorized'
  source: common wording

- id: generic-rate-limited
  category: rate-limit
  confidence: medium
  pattern: '(?i)\brate[ _-]?limit(s| was| has been)? (exceeded|reached|hit)|\b(exceeded|reached|hit) (\w+ ){0,2}rate[ _-]?limit|\b(api|requests?|daily|token) quota (exceeded|exhausted)|\brequests? (was |were )?throttled'
  meaning: A service refused the job because it sent too many requests.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: 'error: rate limit exceeded, giving up after 5 attempts'
  source: common wording

- id: generic-throttled
  category: rate-limit
  confidence: low
  pattern: '(?i)rate[ _-]?limit|\bthrottl|quota (is |was |has been )?(exceeded|exhausted|reached)|exceeded (\w+ ){0,3}quota|\bover quota|\b(request|call|api) (allowance|budget|limit) (is |was )?(used up|exhausted|exceeded|reached)|\bretry[ -]after\b'
  unless: '(?i)disk|storage|cpu|thermal|(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)'
  meaning: A rate limit or a quota was reached.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: 'RuntimeError: still throttled after 8 attempts'
  source: common wording

- id: generic-file-missing
  category: missing-file
  confidence: low
  pattern: '(?i)\b(file|directory|dir|folder|path|dataset|shard|manifest|checkpoint|bucket|blob|input|weights|artifact|partition)s?\b.{0,100}\b(not found|(does|do) not exist|doesn''t exist|(is|are) missing)|(^|[\s''"])(\w+:/)?/[\w./=*-]+[''"]?:? (was |is )?(not found|does not exist|doesn''t exist|missing|not mounted)|\bno (\S+ ){0,2}(files?|shards?|checkpoints?|objects?|images?|data|inputs?) (were |was )?(found|match\w*|in|under|at)\b|\bmatched no files|\bnothing (matches|matched|found (in|at|under)) \S*[/*]|\b(file|input|export|drop|upload)\b.{0,80}\b(never (arrived|appeared)|(was|has) not (been )?(arrived|delivered))|\b(cannot|can''t|could not|couldn''t|unable to|failed to) (find|locate) (the |any )?(\S+ )?(file|directory|path|dataset|checkpoint|shard|manifest|input|model)|unable to open database file|\bmissing (input|file|shard|directory|partition)|\bno such (file|path|directory|bucket|object)|\bdoes not exist|\bnot found (in|at|under) /'
  meaning: A file or folder that the program needs does not exist.
  remedy: >-
    Check the path, and that its volume is mounted in the pod and was filled before the job began.
  sample: ERROR no files matched /data/2031/*.parquet
  source: common wording

- id: generic-dependency-missing
  category: missing-dependency
  confidence: low
  pattern: '(?i)\b(is |are )?not installed|\b(please|must|need to) install|\bpip3? install\b|\brequires? (\S+ )?(version|>=?|==) ?v?\d|\b(version )?v?\d+(\.\d+)+\+? (or (newer|later|higher|above) )?is required|\b(unsupported|incompatible) (\S+ )?version|\bversion mismatch|\bis too old|\b(in|on) (the |your )?\$?(?-i:PATH)\b|\b(add|install) \S+ (to|in|into) the image|\b(executable|binary|library|package|module|plugin|command|tool)\b.{0,40}\b(not found|is missing|is required)|\bmissing (required )?(dependenc|librar|package|module|tool)|\b(compiled|built) without|can''t locate \S+\.pm in @INC|cannot load such file --'
  unless: '(?i)checkpoint|ckpt|schema'
  meaning: The image lacks something that the program needs, or has the wrong version of it.
  remedy: Install what the message names in the image, in the version that it asks for.
  sample: 'RuntimeError: ffmpeg is not installed'
  source: common wording

- id: generic-out-of-memory
  category: out-of-memory
  confidence: medium
  pattern: '(?i)\bout of memory\b|\bOOM[ -]?killed\b|\b(malloc|calloc|realloc|memory allocation) failed|\bmemory limit (exceeded|reached)|memory size of \d+ bytes exhausted'
  unless: '(?i)cuda|gpu|\bhip\b|hbm|vram|device|\b[tx]pu|shared memory|resource_exhausted|possibl|\b(may|might|if|avoid|prevent)\b'
  meaning: The program ran out of memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: 'fatal: out of memory'
  source: common wording

- id: generic-short-of-memory
  category: out-of-memory
  confidence: low
  pattern: '(?i)\bOOM\b|\b(not enough|insufficient) (host |system |free )?(memory|ram)\b|\b(failed to|cannot|could not|unable to) allocate|\b(not|n''t) fit in(to)? (\w+ )?(memory|ram)\b|\bmemory (budget|limit|usage).{0,40}exceed|exceed\w* .{0,30}memory|\b(killed by|received|got|with) (signal 9|SIGKILL)\b|exit(ed with)?( ?code| status)[ :=]+(137|-9)\b'
  unless: '(?i)cuda|gpu|hbm|vram|device|shared memory'
  meaning: The program seems to have run out of memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: ERROR not enough memory for the index
  source: common wording

- id: generic-short-of-gpu-memory
  category: gpu-out-of-memory
  confidence: low
  pattern: '(?i)\b(out of|not enough|insufficient) (free )?(gpu memory|device memory|vram)|\b([gx]pu|device)\b.{0,30}\b(out of memory|OOM)\b|out of memory on (gpu|device)'
  meaning: The program ran out of GPU memory.
  remedy: Lower the batch size, or use a GPU with more memory.
  sample: ERROR insufficient VRAM for the scene
  source: common wording

- id: generic-no-gpu
  category: gpu-setup
  confidence: low
  pattern: '(?i)\bno (usable |visible )?gpus? (is |are |was |were )?(found|available|detected|visible)|\bgpu (is )?(required|not (available|found))|\brequires? a gpu'
  meaning: The program found no GPU.
  remedy: >-
    Request a GPU in the container's resource limits, and check the node's driver and device plugin.
  sample: ERROR no GPU detected
  source: common wording

- id: generic-shared-memory
  category: shared-memory
  confidence: low
  pattern: '(?i)(out of|not enough|insufficient|(failed|unable) to (allocate|create|map)) (\w+ )?shared[- ]memory|(/dev/shm|shared[- ]memory).{0,60}(too small|full|exhausted|only)'
  meaning: The container has too little shared memory.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit.'
  sample: ERROR /dev/shm is too small for the frame cache
  source: common wording

- id: generic-disk-full
  category: disk-full
  confidence: medium
  pattern: '(?i)\b(disk|volume|file ?system) (is )?full\b|\b(not enough|insufficient|out of) (free )?(disk|storage|scratch) space|\bnot enough free space'
  unless: '/dev/shm'
  meaning: A volume is full, or has too little room for what the job writes.
  remedy: >-
    Enlarge the volume, or write less to it: keep fewer checkpoints, caches and temporary files.
  sample: 'error: not enough disk space in /scratch'
  source: common wording

- id: generic-short-of-disk
  category: disk-full
  confidence: low
  pattern: '(?i)\bonly [\d.]+ ?([KMGT]i?B?|bytes|%) (is |are )?(left|free|available) (on|in|under) |\b(no|not enough|insufficient|too little) (free )?(space|room|inodes) (left )?(on|in|for|to)\b|\b(volume|disk|scratch)\b.{0,40}\b(9\d|100)% (full|used)'
  unless: '(?i)/dev/shm|memory|\bram\b|gpu'
  meaning: A volume has too little room for what the job writes.
  remedy: Enlarge the volume, or clear what earlier runs left on it.
  sample: 'ERROR only 3 GiB left on /scratch'
  source: common wording

- id: generic-limit-reached
  category: resource-limit
  confidence: low
  pattern: '(?i)too many (threads|processes|open|file descriptors|sockets)|\b(failed to|cannot|could not|unable to) (create|start|spawn) (a |new |worker )*thread|out of file descriptors|\bulimit\b|\bRLIMIT_N'
  meaning: The process reached a limit on threads, processes or open files.
  remedy: Reduce concurrency, or raise the limit that the message names.
  sample: ERROR could not create worker thread 1021
  source: common wording

- id: generic-stuck
  category: hang
  confidence: low
  pattern: '(?i)\bdeadlock|\bno (progress|heartbeat) (for|in|since|after)\b|\b(stalled|stuck)\b|\bhung( [^u]|[^\w ]|$)|\bwatchdog.{0,30}(timeout|timed out|expired|fired)|timed out (waiting )?(at|on|for) (the |a )?(barrier|lock)|barrier time(d )?out'
  unless: 'from (peer|worker|rank|shard|replica|node)[ #-]?\d|(?-i:\b(Attribute|Name|Reference|UnboundLocal)Error\b|KeyError: ''\w+''$|NullPointerException|positional argument|keyword argument|Cannot read properties)'
  meaning: The program stopped making progress, and gave up.
  remedy: Dump the stacks of all threads when it stalls, to see what they wait for.
  sample: FATAL no progress for 600 s, aborting
  source: common wording

- id: generic-gave-up-waiting
  category: hang
  confidence: low
  pattern: '(?i)\bdid not (finish|complete|return) (with)?in \d|futures unfinished|timed out waiting for (\w+ )?(result|task|batch|queue)'
  meaning: The program gave up waiting for some of its work.
  remedy: Find what that work was waiting for, or allow it more time.
  sample: 'TimeoutError: task 3 did not finish within 60 s'
  source: common wording

- id: generic-peer-late
  role: echo
  category: hang
  confidence: low
  pattern: '(?i)\b(no (progress|heartbeat|reply|answer|response|word|result)s? from|timed out waiting (for|on)) (peer|worker|rank|shard|replica|node)[ #-]?\d+|\b(peer|worker|rank|shard|replica)[ #-]?\d+ (did not|didn''t|never) (answer|repl|respond|report|reach|arrive)'
  unless: '(?i)to (join|connect|register|start)'
  meaning: Another process of the job did not answer in time.
  remedy: Dump the stacks of the process that it waited for, to see where that process is stuck.
  sample: ERROR no reply from worker 2 for 60 s
  source: common wording

- id: generic-peer-lost
  role: echo
  category: peer-lost
  confidence: low
  pattern: '(?i)\b(peer|worker|rank|master|coordinator|leader|replica|neighbou?r)( [a-z]+)?( #?[\w.:-]+)? (has |is |was )?(died|dead|hung up|vanished|disconnected|went away|gone|lost|closed the connection|exited unexpectedly|stopped responding)|\blost (connection|contact|heartbeat) (to|with|from) (the )?(peer|worker|rank|master|coordinator|leader)|\blost (peer|worker|rank)\b|\b(peer|worker|rank|master|coordinator|leader)( #?[\w.-]+)?: (unexpected )?EOF$|closed by (the )?peer'
  meaning: Another process of the job went away.
  remedy: Read that process's log, and see how its pod ended.
  sample: ERROR lost connection to coordinator
  source: common wording

- id: generic-too-few-joined
  category: rendezvous
  confidence: medium
  pattern: '(?i)only \d+ ?(of|/|out of) ?\d+ (peers|workers|ranks|nodes|members|replicas|hosts) (have |had )?(joined|connected|registered|checked in|showed up|came up)'
  meaning: The processes of the job did not all find each other.
  remedy: >-
    Check that all pods are running, and that they agree on the address, the port and the number of
    processes.
  sample: 'ERROR only 3 of 4 workers joined: i/o timeout'
  source: common wording

- id: generic-never-met
  category: rendezvous
  confidence: low
  pattern: '(?i)\brendezvous.{0,40}(fail|time)|time(d )?out.{0,20}waiting for .{0,20}(peers|workers|ranks|nodes|members|master|coordinator) to (join|connect|register|start)|\bport \d+ (is )?(already )?(in use|taken)'
  meaning: The processes of the job did not all find each other.
  remedy: >-
    Check that all pods are running, and that they agree on the address, the port and the number of
    processes.
  sample: ERROR timed out waiting for workers to join
  source: common wording

- id: generic-cannot-connect
  category: network
  confidence: low
  pattern: '(?i)\b(failed to|cannot|can''t|could not|couldn''t|unable to) (connect|reach|dial|resolve host)|time(d )?out (while )?connecting|\bconnection ?(error|failed|failure|lost|closed|timeout)|\b(is |host )?unreachable$|\b(is un|(not|never became) )reachable|\b(network|dns|tls) (error|failure)|\bcircuit (breaker )?(is )?open|\bno healthy upstream|\b(server|service|upstream|endpoint|database|broker)\b.{0,40}\b(unavailable|is down|not responding|did not respond|timed out)|\b(request|download|upload|fetch|query)\b.{0,60}\btimed out'
  meaning: The program could not reach a service, or got no answer in time.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: ERROR could not connect to the feature store after 5 attempts
  source: common wording
