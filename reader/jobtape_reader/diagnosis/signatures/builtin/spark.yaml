# Apache Spark and PySpark.

- id: spark-job-aborted
  role: echo
  category: program-error
  confidence: low
  pattern: 'Job aborted due to stage failure|SparkException: (Job aborted|Task failed while writing|Exception thrown in awaitResult)|An exception was thrown from the Python worker|Task \d+ in stage [\d.]+ failed \d+ times|Lost task [\d.]+ in stage'
  meaning: A Spark task failed.
  remedy: Read the task's own exception, in the driver's log or in the executor's.
  sample: >-
    org.apache.spark.SparkException: Job aborted due to stage failure: Task 3 in stage 2.0 failed 4
    times
  source: Apache Spark, the messages of spark-core

- id: spark-java-call-failed
  role: echo
  category: program-error
  confidence: low
  pattern: 'An error occurred while calling [\w:.]+|Py4JJavaError: <exception str'
  meaning: A call from Python into Spark's JVM failed.
  remedy: Read the Java exception in the log, and its last "Caused by".
  sample: 'py4j.protocol.Py4JJavaError: An error occurred while calling o61.parquet.'
  source: Py4J, py4j/protocol.py

- id: spark-jvm-lost
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'Answer from Java side is empty|Py4JNetworkError|Python worker exited unexpectedly'
  meaning: Spark's JVM or its Python worker went away.
  remedy: >-
    Check whether the process was killed for lack of memory. Raise the memory and the memoryOverhead
    of the driver or executor.
  sample: 'py4j.protocol.Py4JNetworkError: Answer from Java side is empty'
  source: Py4J, py4j/java_gateway.py

- id: spark-executor-lost
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'ExecutorLostFailure|FetchFailed(Exception:|\()|Missing an output location for shuffle|Lost executor \d+ on|Executor heartbeat timed out|Max number of executor failures|Driver \S+ disassociated'
  meaning: A Spark process went away, and its work was lost with it.
  remedy: See how its pod ended. If it ran out of memory, raise spark.executor.memoryOverhead.
  sample: ExecutorLostFailure (executor 4 exited caused by one of the running tasks)
  source: Apache Spark, the messages of spark-core

- id: spark-executor-killed
  category: out-of-memory
  confidence: medium
  pattern: 'exited with exit code (137|52)\b'
  meaning: An executor ran out of memory, or was killed in a way that suggests it did.
  remedy: >-
    Raise spark.executor.memory or spark.executor.memoryOverhead, or use more, smaller partitions.
  sample: The executor with id 4 exited with exit code 137(SIGKILL, possible container OOM).
  source: Apache Spark, the messages of spark-kubernetes

- id: spark-executor-over-its-limit
  category: out-of-memory
  pattern: 'exceeding (physical )?memory limits|termination reason: OOMKilled'
  meaning: An executor was killed for using more memory than it was given.
  remedy: Raise spark.executor.memoryOverhead, or use more, smaller partitions.
  sample: 'termination reason: OOMKilled'
  source: Apache Spark, the messages of spark-kubernetes

- id: spark-memory
  category: out-of-memory
  pattern: 'SparkOutOfMemoryError|Unable to acquire \d+ bytes of memory|Not enough memory to build and broadcast|is bigger than spark\.driver\.maxResultSize'
  meaning: Spark had too little memory for a task, a broadcast or a collected result.
  remedy: >-
    Use more partitions, avoid collect() and large broadcasts, or give the driver or executors more
    memory.
  sample: >-
    Total size of serialized results of 40 tasks (1.2 GiB) is bigger than spark.driver.maxResultSize
    (1024.0 MiB)
  source: Apache Spark, the messages of spark-core

- id: spark-path-missing
  category: missing-file
  pattern: '\[PATH_NOT_FOUND\]|(Input path|Path) does not exist|FAILED_READ_FILE\.FILE_NOT_EXIST|TABLE_OR_VIEW_NOT_FOUND'
  meaning: A path or table that the job reads does not exist.
  remedy: Check its name, and that the step which writes it has finished.
  sample: 'AnalysisException: [PATH_NOT_FOUND] Path does not exist: s3a://lake/day=07.'
  source: Apache Spark, error/error-conditions.json

- id: spark-bad-records
  category: bad-data
  pattern: 'MALFORMED_RECORD_IN_PARSING|MALFORMED_CSV_RECORD|Malformed records are detected|CAST_INVALID_INPUT|CANNOT_PARSE_TIMESTAMP|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE_SCHEMAS|UNABLE_TO_INFER_SCHEMA|PARQUET_COLUMN_DATA_TYPE_MISMATCH|Parquet column cannot be converted'
  meaning: The input has records or files that do not fit the schema.
  remedy: Repair the input, or read it in PERMISSIVE mode and convert values with try_cast.
  sample: >-
    SparkException: [MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION] Malformed records are detected
    in record parsing
  source: Apache Spark, error/error-conditions.json

- id: spark-query
  category: program-error
  confidence: medium
  pattern: '\[(UNRESOLVED_COLUMN|AMBIGUOUS_REFERENCE|PARSE_SYNTAX_ERROR|DATATYPE_MISMATCH|PATH_ALREADY_EXISTS)[\w.]*\]|Task not serializable'
  meaning: Spark rejected a query or a function of the program.
  remedy: Correct the column, expression or write mode that the message names.
  sample: >-
    AnalysisException: [UNRESOLVED_COLUMN.WITH_SUGGESTION] A column with name `prise` cannot be
    resolved.
  source: Apache Spark, error/error-conditions.json

- id: spark-connector-missing
  category: missing-dependency
  pattern: 'DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source|No FileSystem for scheme|PYTHON_VERSION_MISMATCH|Python in worker has different version|''JavaPackage'' object is not callable|JAVA_HOME is not set'
  meaning: Spark lacks a connector, or the Java or Python that it needs.
  remedy: >-
    Add the JAR with --packages or in the image, and use the same image for the driver and the
    executors.
  sample: '[DATA_SOURCE_NOT_FOUND] Failed to find the data source: delta.'
  source: Apache Spark, error/error-conditions.json

- id: spark-settings
  category: bad-arguments
  pattern: 'A master URL must be set|Could not parse Master URL|Must specify the (driver|executor) container image|Please increase (heap size|executor memory) using|INVALID_CONF_VALUE'
  meaning: A Spark setting is missing or wrong.
  remedy: Correct the setting that the message names, with --conf or in the application's spec.
  sample: 'org.apache.spark.SparkException: A master URL must be set in your configuration'
  source: Apache Spark, the messages of spark-core

- id: spark-shutdown
  role: teardown
  pattern: 'ShutdownHookManager: |SparkContext (was|has been) shut ?down|Successfully stopped SparkContext|stopped SparkContext|Kubernetes client has been closed|RpcEnv already stopped|Could not find CoarseGrainedScheduler|TaskKilled \(|Driver commanded a shutdown|^Driver stacktrace:$'
  sample: 'org.apache.spark.SparkException: Job 7 cancelled because SparkContext was shut down'
  source: Apache Spark, the messages of spark-core

- id: spark-native-library
  role: harmless
  pattern: 'Unable to load native-hadoop library'
  sample: 'WARN NativeCodeLoader: Unable to load native-hadoop library for your platform...'
  source: Apache Hadoop, org.apache.hadoop.util.NativeCodeLoader
