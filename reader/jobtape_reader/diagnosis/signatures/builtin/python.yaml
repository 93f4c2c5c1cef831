# CPython and its standard library.

- id: python-module-missing
  category: missing-dependency
  pattern: 'No module named ''?(?P<module>[\w.]+)'
  meaning: Python could not import {module}.
  remedy: Install the package that provides {module} in the image, or add its folder to PYTHONPATH.
  sample: 'ModuleNotFoundError: No module named ''flash_attn'''
  source: CPython, Lib/importlib/_bootstrap.py

- id: python-name-not-importable
  category: missing-dependency
  pattern: 'cannot import name ''(?P<name>\w+)'' from ''(?P<module>[\w.]+)'''
  meaning: >-
    The installed {module} has no {name}, so it is probably not the version that the code expects.
  remedy: >-
    Pin the package that provides {module} to a version that has {name}, and rebuild the image.
  sample: >-
    ImportError: cannot import name 'Mapping' from 'collections'
    (/usr/lib/python3.11/collections/__init__.py)
  source: CPython 3.11, the interpreter's messages

- id: python-import-cycle
  category: program-error
  pattern: 'partially initialized module ''[\w.]+''.*circular import|attempted relative import (with no known parent|beyond top-level) package'
  meaning: The program's modules import each other in a way that Python cannot resolve.
  remedy: >-
    Break the import cycle, or start a module inside a package with `python -m package.module`.
  sample: >-
    ImportError: cannot import name 'a' from partially initialized module 'b' (most likely due to a
    circular import)
  source: CPython 3.11, the interpreter's messages

- id: python-import-failed
  category: missing-dependency
  confidence: low
  pattern: '\b(ImportError|ModuleNotFoundError)\b'
  meaning: Python could not import something that the program needs.
  remedy: >-
    Install the package that the message names in the image, in a version that fits the others.
  sample: 'ImportError: the fast reader is unavailable'
  source: CPython 3.11, the interpreter's messages

- id: python-distribution-missing
  category: missing-dependency
  pattern: 'No package metadata was found for|\b(PackageNotFoundError|DistributionNotFound|(Contextual)?VersionConflict): '
  meaning: A package is not installed, or not in the version that another requires.
  remedy: Install the package in the image, and run `pip check` when it is built.
  sample: 'importlib.metadata.PackageNotFoundError: No package metadata was found for featurelib'
  source: CPython, Lib/importlib/metadata/__init__.py

- id: python-library-attribute-missing
  category: missing-dependency
  confidence: medium
  pattern: 'AttributeError: module ''(?P<module>numpy|pandas|scipy|sklearn|torch|tensorflow|keras|jax|PIL|cv2|pyarrow|collections|typing|asyncio|datetime|distutils|importlib|inspect|itertools|pkgutil|enum|lib|google\.protobuf)[\w.]*'' has no attribute'
  meaning: >-
    The installed {module} lacks a name that the code uses, which suggests that the wrong version is
    installed.
  remedy: Pin the version of {module} that the code was written for, or correct the name.
  sample: 'AttributeError: module ''numpy'' has no attribute ''float''.'
  source: CPython 3.11, the interpreter's messages

- id: python-too-old
  category: missing-dependency
  confidence: medium
  pattern: 'unsupported operand type\(s\) for \|: ''(type|_GenericAlias|types\.GenericAlias)'' and|TypeError: ''type'' object is not subscriptable|future feature \w+ is not defined|unsupported pickle protocol|bad magic number in|Missing parentheses in call to ''print'''
  meaning: The code or its data was made for another version of Python than the image has.
  remedy: Use an image with the version of Python that the project requires.
  sample: 'TypeError: unsupported operand type(s) for |: ''type'' and ''NoneType'''
  source: CPython 3.11, the interpreter's messages

- id: python-newer-syntax
  category: missing-dependency
  confidence: medium
  pattern: 'SyntaxError: '
  near: '(?m)(site|dist)-packages/\S+\.py", line \d+\s*$|^\s*(match \S.*:|except\* .*:|type \w+(\[.*\])? = .*|(def|class) \w+\[.*)\s*$'
  meaning: Python could not parse code that seems to be written for another version of it.
  remedy: >-
    Use an image with the version of Python that the code requires, or pin an older release of the
    package.
  sample: |
    File "/app/route.py", line 12
    match event.kind:
    SyntaxError: invalid syntax
  source: CPython 3.11, the interpreter's messages

- id: python-broken-installation
  category: missing-dependency
  pattern: 'failed to get the Python codec of the filesystem encoding|Fatal Python error: (init_fs_encoding|Failed to import encodings)|compiled for Python \d\.\d+, but the interpreter'
  meaning: The interpreter does not fit the Python files that it found.
  remedy: Unset PYTHONHOME, and build the environment with the interpreter that runs it.
  sample: >-
    Fatal Python error: init_fs_encoding: failed to get the Python codec of the filesystem encoding
  source: CPython 3.11, the interpreter's messages

- id: python-script-missing
  category: missing-file
  pattern: 'can''t open file ''(?P<path>[^'']+)'': \[Errno 2\] No such file or directory'
  meaning: Python was told to run {path}, which does not exist.
  remedy: Copy the script into the image, or correct the container's `command` and `workingDir`.
  sample: 'python3: can''t open file ''/app/train.py'': [Errno 2] No such file or directory'
  source: CPython 3.11, the interpreter's messages

- id: python-file-missing
  category: missing-file
  pattern: 'FileNotFoundError: \[Errno 2\]'
  meaning: A file or folder that the program needs does not exist.
  remedy: >-
    Check the path, and that its volume is mounted in the pod and was filled before the job began.
  sample: 'FileNotFoundError: [Errno 2] No such file or directory: ''/data/train.csv'''
  source: CPython 3.11, the interpreter's messages

- id: python-file-reported-missing
  category: missing-file
  confidence: medium
  pattern: '\b(FileNotFoundError|NotADirectoryError)\b'
  meaning: The program did not find a file or folder where it looked.
  remedy: >-
    Check the path, and that its volume is mounted in the pod and was filled before the job began.
  sample: 'FileNotFoundError: nothing under /data/shards'
  source: CPython 3.11, the interpreter's messages

- id: python-command-missing
  category: missing-dependency
  pattern: 'FileNotFoundError: \[Errno 2\] No such file or directory: ''(?P<command>[^'']+)'''
  near: 'in _execute_child|in _execvpe|os\.exec[lv]'
  meaning: The program tried to run {command}, which is not in the image.
  remedy: Install {command} in the image, or add its folder to PATH.
  sample: |
    File "/usr/lib/python3.11/subprocess.py", line 1901, in _execute_child
    FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'
  source: CPython, Lib/subprocess.py

- id: python-permission
  category: access-denied
  pattern: 'PermissionError: \[Errno (1|13)\]'
  meaning: The container's user is not permitted to use a file or another resource.
  remedy: >-
    Set runAsUser or fsGroup in the securityContext to fit the volume's owner, or use a path that is
    writable for this user.
  sample: 'PermissionError: [Errno 13] Permission denied: ''/output/model.bin'''
  source: CPython 3.11, the interpreter's messages

- id: python-memory
  category: out-of-memory
  pattern: '(^|[\s.])MemoryError(:|$|\()'
  unless: '(?i)cuda|gpu|cupy|rmm|device'
  meaning: Python could not allocate memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: MemoryError
  source: CPython 3.11, the interpreter's messages

- id: python-argparse
  category: bad-arguments
  pattern: 'error: (the following arguments are required|unrecognized arguments|argument [^\s:]+( \S+)?: |one of the arguments .* is required|ambiguous option|no such option)|argparse\.Argument(Type)?Error: '
  meaning: The program rejected its command line.
  remedy: Compare the container's `command` and `args` with the program's --help.
  sample: 'train.py: error: unrecognized arguments: --learning-rate 0.1'
  source: CPython, Lib/argparse.py

- id: python-parser-error
  category: bad-arguments
  confidence: medium
  pattern: '^[\w./-]+: error: '
  near: '(?m)^usage: \S+ .*\[-h\]'
  meaning: The program rejected its command line.
  remedy: Compare the container's `command` and `args` with the program's --help.
  sample: |
    usage: train.py [-h] [--epochs EPOCHS]
    train.py: error: --epochs and --steps do not go together
  source: CPython, Lib/argparse.py

- id: python-child-failed
  role: echo
  category: program-error
  confidence: low
  pattern: 'returned non-zero exit status \d+'
  meaning: A command that the program ran has failed.
  remedy: Read that command's own output. If the program captures it, print its stderr on failure.
  sample: >-
    subprocess.CalledProcessError: Command '['./convert']' returned non-zero exit status 1.
  source: CPython, Lib/subprocess.py

- id: python-child-killed
  category: out-of-memory
  confidence: medium
  pattern: 'died with <Signals\.SIGKILL|returned non-zero exit status (137|-9)\b'
  meaning: A child process was killed with SIGKILL, most likely by the kernel for lack of memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: 'subprocess.CalledProcessError: Command ''[''./sort'']'' died with <Signals.SIGKILL: 9>.'
  source: CPython, Lib/subprocess.py

- id: python-child-crashed
  role: echo
  category: crash
  pattern: 'died with <Signals\.SIG(SEGV|ABRT|ILL|BUS|FPE)|returned non-zero exit status (132|134|139)\b'
  meaning: A child process crashed.
  remedy: >-
    Look at the native code that ran last, and check that it was built for the libraries in this
    image.
  sample: >-
    subprocess.CalledProcessError: Command '['./solve']' died with <Signals.SIGSEGV: 11>.
  source: CPython, Lib/subprocess.py

- id: python-child-timed-out
  category: hang
  confidence: medium
  pattern: 'Command ''.*'' timed out after [\d.]+ seconds'
  meaning: A command that the program ran did not finish in the time allowed.
  remedy: Find what the command was waiting for, or raise the `timeout` of the call.
  sample: 'subprocess.TimeoutExpired: Command ''[''./sync'']'' timed out after 600 seconds'
  source: CPython, Lib/subprocess.py

- id: python-pool-broken
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'process pool was terminated abruptly|A child process terminated abruptly|\bBrokenProcessPool\b'
  meaning: A worker process of a pool died without raising an exception.
  remedy: >-
    Check whether the worker was killed for lack of memory, or crashed in native code. Use fewer
    workers, or raise the memory limit.
  sample: >-
    concurrent.futures.process.BrokenProcessPool: A process in the process pool was terminated
    abruptly
  source: CPython, Lib/concurrent/futures/process.py

- id: python-pipe-closed
  role: echo
  category: peer-lost
  pattern: '^(EOFError$|BrokenPipeError|ConnectionResetError|ConnectionRefusedError)'
  near: 'multiprocessing/(connection|managers|resource_sharer)\.py'
  meaning: The process at the other end of a multiprocessing connection has gone.
  remedy: >-
    Find why that process ended. If it printed nothing, check whether it was killed for lack of
    memory.
  sample: |
    File "/usr/lib/python3.11/multiprocessing/connection.py", line 383, in _recv
    EOFError
  source: CPython, Lib/multiprocessing/connection.py

- id: python-wait-given-up
  role: echo
  category: hang
  confidence: low
  pattern: '\b_?queue\.(Empty|Full)\b|\bBrokenBarrierError\b'
  meaning: The program gave up waiting for another of its threads or processes.
  remedy: Find why the other side stopped, or raise the timeout if it is only slow.
  sample: '_queue.Empty'
  source: CPython, Lib/multiprocessing/queues.py

- id: python-spawn-without-guard
  category: program-error
  pattern: 'An attempt has been made to start a new process before the|daemonic processes are not allowed to have children'
  meaning: A worker process tried to start processes of its own, which it is not allowed to do.
  remedy: >-
    Put the script's entry point under `if __name__ == "__main__":`, and start pools only from the
    main process.
  sample: An attempt has been made to start a new process before the
  source: CPython, Lib/multiprocessing/spawn.py

- id: python-not-picklable
  category: program-error
  pattern: 'Can''t (pickle|get local object) |cannot pickle '''
  meaning: An object could not be pickled, so it could not be saved or sent to another process.
  remedy: >-
    Define functions at the top of a module, and open locks, files and clients inside the worker.
  sample: 'TypeError: cannot pickle ''_thread.lock'' object'
  source: CPython, Lib/pickle.py

- id: python-descriptors-not-received
  category: resource-limit
  pattern: 'received 0 items of ancdata|filedescriptor out of range in select'
  meaning: The process has too many files open.
  remedy: Close files and shared buffers sooner, use fewer workers, or raise `ulimit -n`.
  sample: 'RuntimeError: received 0 items of ancdata'
  source: CPython, Lib/multiprocessing/reduction.py

- id: python-fatal-signal
  category: crash
  pattern: 'Fatal Python error: (Segmentation fault|Illegal instruction|Floating[- ]point exception|Cannot recover from stack overflow)'
  meaning: Native code crashed inside the Python process.
  remedy: >-
    Look at the top frame of the current thread, and check that its extension was built for this
    image and CPU.
  sample: 'Fatal Python error: Segmentation fault'
  source: CPython 3.11, the messages of faulthandler

- id: python-fatal-abort
  role: echo
  category: crash
  confidence: medium
  pattern: 'Fatal Python error: '
  meaning: The Python process aborted.
  remedy: Read what was printed just before this line, and the top frame of the current thread.
  sample: 'Fatal Python error: Aborted'
  source: CPython 3.11, the messages of faulthandler

- id: python-faulthandler-timeout
  category: hang
  confidence: medium
  pattern: '^Timeout \(\d+:\d\d:\d\d[\d.]*\)!'
  meaning: The program ran past the time that it gave to faulthandler's watchdog.
  remedy: Read the stacks in the log to see what each thread was waiting for.
  sample: Timeout (0:10:00)!
  source: CPython 3.11, the messages of faulthandler

- id: python-floating-point
  category: numerics
  confidence: medium
  pattern: '\bFloatingPointError\b|cannot convert float (NaN|infinity) to integer|math (range|domain) error|OverflowError: \(34, |Out of range float values are not JSON compliant'
  meaning: A calculation met NaN, infinity or a value outside its range.
  remedy: >-
    Check the inputs for NaN, infinity and extreme values. In training, lower the learning rate or
    clip the gradients.
  sample: 'ValueError: cannot convert float NaN to integer'
  source: CPython 3.11, the interpreter's messages

- id: python-interrupted
  role: teardown
  pattern: '^KeyboardInterrupt\b|\bCancelledError\b|Event loop is closed|Task was destroyed but it is pending|cannot schedule new futures after|(at|during) interpreter shutdown|Python is likely shutting down'
  sample: 'RuntimeError: Event loop is closed'
  source: CPython, Lib/asyncio/base_events.py

- id: python-daemon-threads-at-exit
  role: teardown
  pattern: 'Fatal Python error: .*at interpreter shutdown'
  sample: >-
    Fatal Python error: _enter_buffered_busy: could not acquire lock for <_io.BufferedWriter> at
    interpreter shutdown
  source: CPython 3.11, the interpreter's messages

- id: python-leaked-resources
  role: teardown
  pattern: 'resource_tracker: (There appear to be \d+ leaked|process died unexpectedly|''?/)'
  sample: >-
    UserWarning: resource_tracker: There appear to be 2 leaked semaphore objects to clean up at
    shutdown
  source: CPython, Lib/multiprocessing/resource_tracker.py

- id: python-warning
  role: harmless
  pattern: '\S:\d+: \w*Warning: .*|^warnings\.warn\('
  sample: '/app/fit.py:31: RuntimeWarning: overflow encountered in exp'
  source: CPython, Lib/warnings.py
