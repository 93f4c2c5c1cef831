# C and C++, and their sanitizers.

- id: c-bad-alloc
  category: out-of-memory
  pattern: 'std::bad_alloc|AddressSanitizer:? (out[- ]of[- ]memory|allocator is out of memory|allocation-size-too-big|requested allocation size)'
  unless: '(?i)cuda|rmm|hip'
  meaning: C++ code could not allocate memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: terminate called after throwing an instance of 'std::bad_alloc'
  source: GCC, the messages of libstdc++

- id: c-uncaught-exception
  role: echo
  category: program-error
  confidence: low
  pattern: 'terminate called after throwing an instance of|terminating (with|due to) uncaught exception'
  meaning: A C++ exception was not caught, so the process aborted.
  remedy: Read the what() line in the log, and catch or prevent that error.
  sample: terminate called after throwing an instance of 'std::out_of_range'
  source: GCC, the messages of libstdc++

- id: c-terminated
  role: echo
  category: crash
  confidence: medium
  pattern: 'terminate called (without an active exception|recursively)|pure virtual method called'
  meaning: C++ code aborted, as it does when a thread or object is destroyed while in use.
  remedy: Look for an earlier error. Otherwise join all threads before the program exits.
  sample: terminate called without an active exception
  source: GCC, the messages of libstdc++

- id: c-thread-not-started
  category: resource-limit
  confidence: medium
  pattern: 'Resource temporarily unavailable'
  near: 'std::system_error|os\.fork\(\)|_fork_exec|pthread_create'
  meaning: The process could not start another thread or process.
  remedy: >-
    Start fewer threads or processes (set OMP_NUM_THREADS to the CPU request), or raise the
    kubelet's podPidsLimit.
  sample: |
    terminate called after throwing an instance of 'std::system_error'
    what():  Resource temporarily unavailable
  source: GCC, the messages of libstdc++

- id: c-assertion
  category: program-error
  confidence: medium
  pattern: ':\d+: .*Assertion [`''].*'' failed'
  unless: 'block: \['
  meaning: An assertion in native code failed, and the process aborted.
  remedy: Look at the condition and the source line that the message names.
  sample: 'solve: grid.c:88: step: Assertion `n > 0'' failed.'
  source: glibc, the messages of libc

- id: c-sanitizer
  category: crash
  pattern: '(ERROR|SUMMARY): (Address|Memory|Thread|HWAddress)Sanitizer: '
  unless: 'leaked in'
  meaning: A sanitizer caught the program misusing memory.
  remedy: Look at the first frames of the report in the log.
  sample: '==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010'
  source: GCC, the messages of libasan

- id: c-leak
  category: program-error
  confidence: medium
  pattern: 'LeakSanitizer: detected memory leaks'
  meaning: LeakSanitizer found memory that was never freed, and failed the program at its exit.
  remedy: Free the allocations that are listed, or set ASAN_OPTIONS=detect_leaks=0.
  sample: '==7==ERROR: LeakSanitizer: detected memory leaks'
  source: GCC, the messages of libasan

- id: c-build-dependency
  category: missing-dependency
  pattern: 'fatal error: [\w./+-]+\.h(pp)?: No such file or directory|ld: cannot find -l'
  meaning: A header or library that the build needs is not in the image.
  remedy: Install its development package, or compile when the image is built.
  sample: 'ext.c:1:10: fatal error: Python.h: No such file or directory'
  source: GCC, the output of gcc
