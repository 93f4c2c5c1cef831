# The R language.

- id: r-memory
  category: out-of-memory
  pattern: 'cannot allocate (vector|memory block) of size|(vector|cons) memory (exhausted|limit of)'
  meaning: R could not allocate memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: 'Error: cannot allocate vector of size 29.8 Gb'
  source: R 4.2, the messages of libR

- id: r-package-missing
  category: missing-dependency
  pattern: 'there is no package called|package or namespace load failed|unable to load shared object|namespace .* is (being|already) loaded, but|package .* (is not available|required by .* could not be found)'
  meaning: An R package is not installed, or cannot be loaded.
  remedy: Install the package and its system libraries in the image, or correct R_LIBS.
  sample: 'Error in library(arrow) : there is no package called ‘arrow’'
  source: R 4.2, the messages of the base package

- id: r-connection
  role: echo
  category: missing-file
  confidence: medium
  pattern: 'cannot open the connection|cannot change working directory'
  meaning: R could not open a file or a URL.
  remedy: >-
    Read the warning beside this line for the path and the reason, and check that the volume is
    mounted.
  sample: 'Error in file(file, "rt") : cannot open the connection'
  source: R 4.2, the messages of libR

- id: r-input
  category: bad-data
  confidence: medium
  pattern: 'line \d+ did not have \d+ elements|more columns than column names|no lines available in input|unknown input format|error reading from connection|bad restore file magic|undefined columns selected|scan\(\) expected|duplicate ''row\.names''|has new levels?\b'
  meaning: The input is damaged, or lacks the rows or columns that the script expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: line 90 did not have 12 elements
  source: R 4.2, the messages of libR

- id: r-checkpoint
  category: bad-checkpoint
  confidence: medium
  pattern: 'unknown input format|error reading from connection|bad restore file magic'
  near: '(?i)checkpoint|resum'
  meaning: A saved state is truncated or damaged.
  remedy: >-
    Resume from an earlier saved state. Save under a temporary name, and rename the file when it is
    complete.
  sample: |
    Resuming from state.rds
    Error in readRDS(path) : error reading from connection
  source: R 4.2, the messages of libR

- id: r-numerics
  category: numerics
  confidence: medium
  pattern: 'NA/NaN/Inf in|system is (computationally|exactly) singular|needs finite values of|initial value in ''vmmin'' is not finite|infinite or missing values in'
  meaning: A calculation met values that are missing or infinite, or a singular matrix.
  remedy: >-
    Remove NA and infinite values before fitting, and drop columns that are constant or collinear.
  sample: NA/NaN/Inf in 'x'
  source: R 4.2, the messages of libR

- id: r-crash
  category: crash
  pattern: '\*\*\* caught (segfault|illegal operation|bus error) \*\*\*'
  meaning: Compiled code crashed inside R.
  remedy: >-
    Look at the first call of the traceback in the log, and reinstall its package for this version of R.
  sample: '*** caught segfault ***'
  source: R 4.2, the messages of libR

- id: r-worker-lost
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'did not deliver (a )?results?|Error in (un)?serialize\((node\$con|socklist|data, node)'
  meaning: A parallel worker of R died.
  remedy: >-
    Use fewer cores or raise the memory limit, since each worker holds its own copy of the data.
  sample: scheduled cores 2, 3 did not deliver results, all values of the jobs will be affected
  source: R 4.2, the messages of the parallel package

- id: r-halted
  role: teardown
  pattern: '^Execution halted|An irrecoverable exception occurred'
  sample: Execution halted
  source: R 4.2, the messages of libR
