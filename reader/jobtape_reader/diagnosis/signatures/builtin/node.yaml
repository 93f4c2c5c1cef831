# Node.js and npm.

- id: node-heap
  category: out-of-memory
  pattern: 'JavaScript heap out of memory|ERR_WORKER_OUT_OF_MEMORY|Array buffer allocation failed|Fatal (JavaScript|process) (out of memory|OOM)'
  meaning: Node.js ran out of memory.
  remedy: >-
    Raise --max-old-space-size in NODE_OPTIONS together with the container's memory limit, or stream
    the data.
  sample: 'FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory'
  source: Node.js, the messages of the node binary

- id: node-module-missing
  category: missing-dependency
  pattern: 'Cannot find (module|package) ''(?P<module>[^'']+)'''
  meaning: Node.js could not find {module}.
  remedy: >-
    Run `npm ci` and the build when making the image, and check that no volume hides their output.
  sample: 'Error: Cannot find module ''pg'''
  source: Node.js, the messages of the node binary

- id: node-version-mismatch
  category: missing-dependency
  pattern: 'NODE_MODULE_VERSION \d+|ERR_REQUIRE_ESM|ERR_DLOPEN_FAILED|ERR_UNKNOWN_BUILTIN_MODULE|ERR_PACKAGE_PATH_NOT_EXPORTED|does not provide an export named'
  meaning: A module does not fit this version of Node.js, or the code that loads it.
  remedy: >-
    Install the modules in the image that runs them, with the Node.js and package versions of the
    lock file.
  sample: NODE_MODULE_VERSION 108. This version of Node.js requires
  source: Node.js, the messages of the node binary

- id: node-command-missing
  category: missing-dependency
  pattern: 'spawn(Sync)? (?P<command>\S+) ENOENT'
  meaning: The program tried to run {command}, which is not in the image.
  remedy: Install {command} in the image, or add its folder to PATH.
  sample: 'Error: spawn ffmpeg ENOENT'
  source: Node.js, the messages of the node binary

- id: node-option
  category: bad-arguments
  pattern: 'node: bad option|is not allowed in NODE_OPTIONS|ERR_PARSE_ARGS_\w+|npm (ERR!|error) [Mm]issing script: .*'
  meaning: Node.js, npm or the program rejected its command line.
  remedy: Correct the container's `args`, or NODE_OPTIONS.
  sample: 'node: bad option: --max-old-space'
  source: Node.js, the messages of the node binary

- id: node-json
  category: bad-data
  confidence: medium
  pattern: 'in JSON at position \d+|Unexpected end of JSON input|is not valid JSON'
  meaning: Text that should be JSON is empty, truncated or not JSON at all.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'SyntaxError: Unexpected end of JSON input'
  source: Node.js, the messages of the node binary

- id: node-fetch-failed
  role: echo
  category: network
  confidence: medium
  pattern: 'TypeError: fetch failed'
  meaning: An HTTP request got no answer.
  remedy: Read the error's `cause`, and check the address and that the service is up.
  sample: 'TypeError: fetch failed'
  source: Node.js, the messages of the node binary

- id: node-closing
  role: teardown
  pattern: '^Node\.js v\d+\.\d+|^\(Use `node --trace-|^npm (ERR!|error) (code (\d|ELIFECYCLE)|errno \d|path |command |A complete log|Lifecycle script|workspace |location |Exit status|Failed at|This is probably not|signal SIGTERM)|ELIFECYCLE|^error Command failed with exit code'
  sample: Node.js v20.11.0
  source: Node.js, the messages of the node binary

- id: node-warning
  role: harmless
  pattern: '^\(node:\d+\) (\[\w+\] )?\w*Warning: .*|^npm (WARN|warn|notice) .*'
  sample: '(node:1) ExperimentalWarning: The Fetch API is an experimental feature.'
  source: Node.js, the messages of the node binary
