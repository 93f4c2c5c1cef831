# Java, Scala and Kotlin.

- id: jvm-heap
  category: out-of-memory
  pattern: 'OutOfMemoryError:? +(Java heap space|GC overhead limit|Requested array size|Required array)|Java heap space|Terminating due to java\.lang\.OutOfMemoryError'
  meaning: The JVM's heap is full.
  remedy: >-
    Raise -Xmx or -XX:MaxRAMPercentage together with the container's memory limit, or hold less in
    memory at once.
  sample: 'java.lang.OutOfMemoryError: Java heap space'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-other-memory
  category: out-of-memory
  pattern: 'java\.lang\.OutOfMemoryError|OutOfDirectMemoryError|insufficient memory for the Java Runtime|Could not reserve enough space for|Native memory allocation \(\w+\) failed'
  meaning: The JVM ran out of memory.
  remedy: >-
    Raise the limit that the message names, such as -XX:MaxDirectMemorySize, and leave room beside
    the heap in the container.
  sample: 'java.lang.OutOfMemoryError: Metaspace'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-threads
  category: resource-limit
  pattern: '(java\.lang\.OutOfMemoryError: )?[uU]nable to create (new )?native thread'
  meaning: The JVM could not start another thread.
  remedy: Use bounded thread pools, or raise the kubelet's podPidsLimit.
  sample: >-
    java.lang.OutOfMemoryError: unable to create native thread: possibly out of memory or
    process/resource limits reached
  source: OpenJDK 17, the messages of libjvm

- id: jvm-crash
  category: crash
  pattern: 'A fatal error has been detected by the Java Runtime'
  meaning: The JVM crashed in native code.
  remedy: >-
    Look at the "Problematic frame" in the log. Keep the hs_err file by pointing -XX:ErrorFile at a
    volume.
  sample: '# A fatal error has been detected by the Java Runtime Environment:'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-native-signal
  category: crash
  pattern: '^#\s+(?P<signal>SIG[A-Z]+) \(0x[0-9a-f]+\) at pc='
  meaning: The JVM crashed in native code ({signal}).
  remedy: >-
    Look at the "Problematic frame" in the log. Keep the hs_err file by pointing -XX:ErrorFile at a
    volume.
  sample: '#  SIGSEGV (0xb) at pc=0x00007f0000001234, pid=7, tid=8'
  source: OpenJDK 17, the output of a crash

- id: jvm-crash-report
  role: teardown
  pattern: '^# (An error report file|No core dump|Core dump will|JRE version|Java VM|Problematic
    frame|[CVJj]  |/\S+\.log$|If you would like to submit|  https?://|The crash happened|See problem)'
  sample: '# An error report file with more information is saved as:'
  source: OpenJDK 17, the output of a crash

- id: jvm-class-missing
  category: missing-dependency
  pattern: 'ClassNotFoundException|NoClassDefFoundError|Could not find or load main class|UnsatisfiedLinkError|No suitable driver'
  unless: 'Could not initialize class'
  meaning: A class or native library is not on the JVM's path.
  remedy: Add its JAR or library to the image, and to the class path or java.library.path.
  sample: 'java.lang.NoClassDefFoundError: org/example/Codec'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-version-mismatch
  category: missing-dependency
  pattern: 'UnsupportedClassVersionError|compiled by a more recent version of the Java|Unsupported class file major version|NoSuch(Method|Field)Error|AbstractMethodError|IncompatibleClassChangeError|InaccessibleObjectException'
  meaning: The code was built for another version of Java or of a library than the image has.
  remedy: >-
    Use the Java, Scala and library versions that it was built against, and remove duplicate JARs.
  sample: 'java.lang.NoSuchMethodError: ''void org.example.Codec.close()'''
  source: OpenJDK 17, the messages of libjvm

- id: jvm-option
  category: bad-arguments
  pattern: 'Unrecognized VM option|Invalid (maximum|initial) heap size|Improperly specified VM option|Initial heap size set to a larger value|Could not resolve placeholder '''
  meaning: The JVM or the application rejected an option, or lacks one.
  remedy: >-
    Correct the option in the container's command, in JAVA_TOOL_OPTIONS or in the application's
    properties.
  sample: Unrecognized VM option 'UseConcMarkSweepGC'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-not-started
  role: teardown
  pattern: 'Could not create the Java Virtual Machine|A fatal exception has occurred\. Program will exit|java\.lang\.InterruptedException'
  sample: 'Error: Could not create the Java Virtual Machine.'
  source: OpenJDK 17, the messages of libjli

- id: jvm-file-missing
  category: missing-file
  confidence: medium
  pattern: 'Unable to access jarfile|NoSuchFileException|FileNotFoundException'
  unless: 'Permission denied|Too many open files|Read-only file|No space left'
  meaning: A file that the JVM needs does not exist.
  remedy: >-
    Check the path, and that its volume is mounted in the pod and was filled before the job began.
  sample: 'Error: Unable to access jarfile /app/job.jar'
  source: OpenJDK 17, the messages of libjli

- id: jvm-denied
  category: access-denied
  confidence: medium
  pattern: 'AccessDeniedException|AccessControlException'
  meaning: The program was refused access to a file.
  remedy: >-
    Check runAsUser and fsGroup in the securityContext, or the job's permissions on the storage.
  sample: 'java.nio.file.AccessDeniedException: /output/part-0'
  source: OpenJDK 17, the exceptions of java.base

- id: jvm-command-missing
  category: missing-dependency
  pattern: 'Cannot run program "(?P<command>[^"]+)".*error(=|: )2\b'
  meaning: The program tried to run {command}, which is not in the image.
  remedy: Install {command} in the image, or add its folder to PATH.
  sample: 'java.io.IOException: Cannot run program "ffmpeg": error=2, No such file or directory'
  source: OpenJDK 17, the exceptions of java.base

- id: jvm-connect
  category: network
  confidence: medium
  pattern: 'java\.net\.(ConnectException|SocketException|http\.Http\w*TimeoutException)'
  meaning: A network connection failed.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: java.net.ConnectException
  source: OpenJDK 17, the exceptions of java.base

- id: jvm-value-unparsable
  category: bad-data
  confidence: medium
  pattern: 'NumberFormatException|DateTimeParseException|Unparseable date|JsonParseException|JsonEOFException|MismatchedInputException|MalformedJsonException'
  meaning: A value in the input is not of the form that the program expects.
  remedy: Find the value that the message quotes, and clean it or handle it when reading.
  sample: 'java.lang.NumberFormatException: For input string: "n/a"'
  source: OpenJDK 17, the exceptions of java.base

- id: jvm-deadlock
  category: hang
  pattern: 'Found (one|\d+) Java-level deadlock'
  meaning: Threads of the JVM wait for each other's locks.
  remedy: Read the stacks in the log, and take those locks in the same order everywhere.
  sample: 'Found one Java-level deadlock:'
  source: OpenJDK 17, the messages of libjvm

- id: jvm-notices
  role: harmless
  pattern: 'Picked up (JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS).*|^SLF4J(\(\w\))?: .*|^log4j:WARN.*|[Ii]llegal reflective access|StatusLogger (No |Log4j2 could not find).*'
  sample: 'Picked up JAVA_TOOL_OPTIONS: -XX:+ExitOnOutOfMemoryError'
  source: OpenJDK 17, the messages of libjvm
