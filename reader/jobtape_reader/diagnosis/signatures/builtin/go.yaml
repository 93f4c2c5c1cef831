# Go's runtime and standard library.

- id: go-memory
  category: out-of-memory
  pattern: 'runtime: (out of memory|cannot allocate memory)|fatal error: out of memory'
  meaning: The Go runtime could not get more memory.
  remedy: >-
    Raise the container's memory limit and set GOMEMLIMIT below it, or hold less in memory at once.
  sample: 'fatal error: runtime: out of memory'
  source: Go, src/runtime

- id: go-deadlock
  category: hang
  pattern: 'all goroutines are asleep - deadlock'
  meaning: Every goroutine was waiting for another.
  remedy: >-
    Read the stacks in the log for a channel that nobody closes or a lock that nobody releases.
  domain: job
  retry: false
  sample: 'fatal error: all goroutines are asleep - deadlock!'
  source: Go, src/runtime

- id: go-runtime-error
  category: program-error
  pattern: 'invalid memory address or nil pointer dereference|fatal error: (concurrent map|stack overflow|sync: )|goroutine stack exceeds'
  meaning: The Go runtime stopped the program for a fault in its code.
  remedy: Look at the first frame of the program's own code in the running goroutine.
  sample: 'panic: runtime error: invalid memory address or nil pointer dereference'
  source: Go, src/runtime

- id: go-panic-signal
  role: teardown
  pattern: '^\[signal SIG(SEGV|FPE): .*'
  near: 'panic: runtime error'
  sample: |
    panic: runtime error: invalid memory address or nil pointer dereference
    [signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47e1a2]
  source: Go, src/runtime

- id: go-native-crash
  category: crash
  pattern: 'signal arrived during (cgo|external code) execution|unexpected signal during runtime execution|unexpected fault address'
  meaning: The program crashed in C code or in unsafe code.
  remedy: >-
    Look at the native code that ran last, and check that it was built for the libraries in this
    image.
  sample: signal arrived during cgo execution
  source: Go, src/runtime

- id: go-threads
  category: resource-limit
  pattern: 'failed to create new OS thread|program exceeds \d+-thread limit|fatal error: (newosproc|thread exhaustion)'
  meaning: The Go runtime could not start another thread.
  remedy: Bound the goroutines that make blocking calls, or raise the kubelet's podPidsLimit.
  sample: 'runtime: failed to create new OS thread (have 512 already; errno=11)'
  source: Go, src/runtime

- id: go-command-missing
  category: missing-dependency
  pattern: 'executable file not found in \$PATH|fork/exec \S+: no such file or directory'
  meaning: The program tried to run a command that is not in the image.
  remedy: Install the command in the image, or add its folder to PATH.
  sample: 'exec: "git": executable file not found in $PATH'
  source: Go, src/os/exec/lp_unix.go

- id: go-flag
  category: bad-arguments
  pattern: 'flag provided but not defined|flag needs an argument|invalid (boolean )?value ".*" for (flag )?-|required flag\(s\) .* not set|unknown (shorthand )?flag: '
  meaning: The program rejected one of its flags.
  remedy: Compare the container's `command` and `args` with the program's --help.
  sample: 'flag provided but not defined: -worker'
  source: Go, src/flag/flag.go

- id: go-input-unparsable
  category: bad-data
  confidence: medium
  pattern: 'wrong number of fields|parse error on line \d+, column|json: cannot unmarshal|unexpected end of JSON input|invalid character ''.+'' (looking for|after|in )|strconv\.\w+: parsing "|parsing time ".*cannot parse'
  meaning: The input is not of the form that the program expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'record on line 812: wrong number of fields'
  source: Go, src/encoding/csv/reader.go and src/encoding/json/scanner.go

- id: go-deadline
  category: network
  confidence: low
  pattern: 'context deadline exceeded'
  meaning: An operation, most often a call to a service, did not finish before its deadline.
  remedy: Check the service that was called, or give the context more time.
  sample: 'list objects: context deadline exceeded'
  source: Go, src/context/context.go

- id: go-child-killed
  category: out-of-memory
  confidence: medium
  pattern: 'signal: killed$'
  meaning: >-
    A child process was killed with SIGKILL: for lack of memory, or because its context ended.
  remedy: Raise the container's memory limit, or the timeout of the command's context.
  sample: 'run encoder: signal: killed'
  source: Go, src/os/exec_posix.go

- id: go-closing
  role: teardown
  confidence: low
  pattern: '^exit status \d+$|context canceled$'
  sample: exit status 2
  source: Go, src/os/exec_posix.go
