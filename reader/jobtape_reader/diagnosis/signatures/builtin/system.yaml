# The kernel's errors, the dynamic loader and the C library.

- id: system-no-such-file
  category: missing-file
  confidence: medium
  pattern: '(?i)no such file or directory|\bENOENT\b|\bENOTDIR\b|: not a directory'
  meaning: A file or folder that the program needs does not exist.
  remedy: >-
    Check the path, and that its volume is mounted in the pod and was filled before the job began.
  sample: 'open /data/part-0007: no such file or directory'
  source: glibc, the texts of strerror

- id: system-is-a-directory
  category: missing-file
  confidence: low
  pattern: '(?i)\bis a directory|\bEISDIR\b'
  meaning: A path that should be a file is a folder.
  remedy: Check the path. If a volume's subPath does not exist, it is mounted as an empty folder.
  sample: 'IsADirectoryError: [Errno 21] Is a directory: ''/etc/job/config.yaml'''
  source: glibc, the texts of strerror

- id: system-permission
  category: access-denied
  confidence: medium
  pattern: '(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b'
  meaning: The program was refused access to a file or another resource.
  remedy: >-
    Check who owns the path, and runAsUser and fsGroup in the securityContext. For a service, check
    the job's credentials.
  sample: 'mkdir: cannot create directory ''/output/run'': Permission denied'
  source: glibc, the texts of strerror

- id: system-read-only
  category: access-denied
  pattern: '(?i)read-only file system|\bEROFS\b'
  meaning: The program tried to write to a file system that is read-only.
  remedy: Write to a writable volume, such as an emptyDir, or remove readOnly from the mount.
  sample: 'OSError: [Errno 30] Read-only file system: ''/cache'''
  source: glibc, the texts of strerror

- id: system-no-space
  category: disk-full
  confidence: medium
  pattern: '(?i)no space left on device|\bENOSPC\b'
  meaning: A file system is full.
  remedy: >-
    Enlarge the volume, or write less to it: keep fewer checkpoints, caches and temporary files.
  sample: 'write /scratch/part-3: no space left on device'
  source: glibc, the texts of strerror

- id: system-no-space-errno
  category: disk-full
  pattern: 'OSError: \[Errno 28\] No space left on device: ''/(tmp|data|mnt|out|scratch|home|root|work|var|app)|(?i:disk quota exceeded)|\bEDQUOT\b'
  meaning: A volume is full, or its quota is used up.
  remedy: >-
    Enlarge the volume or its quota, or write less to it: keep fewer checkpoints, caches and
    temporary files.
  sample: 'OSError: [Errno 122] Disk quota exceeded'
  source: glibc, the texts of strerror

- id: system-file-too-large
  category: disk-full
  confidence: medium
  pattern: '(?i)(: |\] |\()file too large|\bEFBIG\b|file size limit exceeded'
  meaning: A file grew past the size that the process or the file system allows.
  remedy: Write smaller files, or raise `ulimit -f`.
  sample: 'OSError: [Errno 27] File too large'
  source: glibc, the texts of strerror

- id: system-shared-memory-full
  category: shared-memory
  pattern: '(?i)no space left on device|\bENOSPC\b'
  near: '/dev/shm|SemLock|shared_memory|SharedMemory|shm_open|sem_open|shmget|(?i:shared[- ]memory)|multiprocessing/(heap|synchronize|sharedctypes)\.py|/psm_'
  unless: 'on device: ''/(tmp|data|mnt|out|scratch|home|root|work|var|app)'
  meaning: Shared memory is full. A container has only 64 MiB of it by default.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit.'
  sample: |
    sl = self._semlock = _multiprocessing.SemLock(
    OSError: [Errno 28] No space left on device
  source: CPython, Lib/multiprocessing/synchronize.py

- id: system-bus-error-in-shared-memory
  category: shared-memory
  confidence: medium
  pattern: '(?i)bus error|\bSIGBUS\b'
  near: '/dev/shm|shared_memory|SharedMemory|shm_open|(?i:shared[- ]memory)|multiprocessing/(heap|sharedctypes)\.py'
  meaning: The process accessed shared memory for which /dev/shm had no room.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit.'
  sample: |
    mapping 2 GiB in /dev/shm/frames
    Bus error (core dumped)
  source: glibc, the texts of strsignal

- id: system-python-bus-error-in-shared-memory
  category: shared-memory
  pattern: 'Fatal Python error: Bus error'
  near: '/dev/shm|shared_memory|SharedMemory|(?i:shared[- ]memory)|multiprocessing/(heap|sharedctypes)\.py'
  meaning: The process accessed shared memory for which /dev/shm had no room.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit.'
  sample: |
    Fatal Python error: Bus error
    File "/usr/lib/python3.11/multiprocessing/sharedctypes.py", line 62 in RawArray
  source: CPython 3.11, the messages of faulthandler

- id: system-bus-error
  category: crash
  confidence: medium
  pattern: 'Bus error|\bSIGBUS\b|signal: bus error'
  meaning: The process accessed a mapped file that had no storage behind it.
  remedy: >-
    If it uses shared memory, mount a larger emptyDir with `medium: Memory` at /dev/shm. Otherwise
    look for a mapped file that shrank.
  sample: Bus error (core dumped)
  source: glibc, the texts of strsignal

- id: system-watches
  category: resource-limit
  pattern: '(?i)no space left on device|\bENOSPC\b|watch limit reached|instance limit reached'
  near: '(?i)inotify|file watchers'
  meaning: The node's limit on inotify watches was reached.
  remedy: Turn off file watching in the job, or raise fs.inotify.max_user_watches on the node.
  sample: 'inotify_add_watch failed: No space left on device'
  source: glibc, the texts of strerror

- id: system-open-files
  category: resource-limit
  pattern: '(?i)too many open files|\bE[MN]FILE\b'
  meaning: The process has reached its limit on open files and sockets.
  remedy: Close files and connections after use, use fewer workers, or raise `ulimit -n`.
  sample: 'OSError: [Errno 24] Too many open files'
  source: glibc, the texts of strerror

- id: system-threads
  category: resource-limit
  pattern: 'can''t start new thread|pthread_create\S* (has )?failed|Thread creation failed|fork: (retry: )?Resource temporarily unavailable|(?i:can(no|'')t fork)|failed to spawn thread|fork/exec .*resource temporarily unavailable'
  meaning: The process could not start another thread or process.
  remedy: >-
    Start fewer threads or processes (set OMP_NUM_THREADS to the CPU request), or raise the
    kubelet's podPidsLimit.
  sample: 'libgomp: Thread creation failed: Resource temporarily unavailable'
  source: GCC, the messages of libgomp; OpenBLAS, the messages of libopenblas

- id: system-try-again
  category: resource-limit
  confidence: low
  pattern: '(?i)resource temporarily unavailable|\bEAGAIN\b|argument list too long|no buffer space available'
  meaning: The process reached a system resource limit, most often the one on threads or processes.
  remedy: Reduce concurrency, or raise the limit that the failed call ran into.
  sample: 'BlockingIOError: [Errno 11] Resource temporarily unavailable'
  source: glibc, the texts of strerror

- id: system-cannot-allocate
  category: out-of-memory
  confidence: medium
  pattern: '(?i)cannot allocate memory|\bENOMEM\b|: memory exhausted'
  meaning: The system refused to allocate more memory to the process.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: 'OSError: [Errno 12] Cannot allocate memory'
  source: glibc, the texts of strerror

- id: system-port-in-use
  category: rendezvous
  confidence: medium
  pattern: '(?i)address already in use|\bEADDRINUSE\b|\bAddrInUse\b'
  meaning: The port that the program wants to listen on is taken.
  remedy: >-
    Give each process in the pod its own port. With hostNetwork, other pods on the node share the
    ports too.
  sample: 'OSError: [Errno 98] Address already in use'
  source: glibc, the texts of strerror

- id: system-storage-lost
  category: network
  confidence: medium
  pattern: '(?i)stale (nfs )?file handle|\bESTALE\b|transport endpoint is not connected'
  meaning: A network file system or FUSE mount stopped answering for a file.
  remedy: >-
    Run the job again. If it recurs, check the volume's driver, and that no other pod replaces files
    that are in use.
  sample: 'OSError: [Errno 116] Stale file handle'
  source: glibc, the texts of strerror

- id: system-broken-pipe
  role: echo
  category: peer-lost
  confidence: low
  pattern: '(?i)broken pipe|\bEPIPE\b'
  meaning: The process at the other end of a pipe or connection closed it.
  remedy: Find why the other end stopped.
  sample: 'BrokenPipeError: [Errno 32] Broken pipe'
  source: glibc, the texts of strerror

- id: system-library-missing
  category: missing-dependency
  pattern: '(?P<library>[\w.+-]+): cannot open shared object file(: No such file or directory)?'
  unless: '(?i)lib(cuda|nvidia-ml)\.so|dlerror'
  meaning: The shared library {library} is not in the image, or not on the loader's path.
  remedy: Install the package that provides {library}, or add its folder to LD_LIBRARY_PATH.
  sample: 'ImportError: libGL.so.1: cannot open shared object file: No such file or directory'
  source: glibc, the messages of the dynamic loader

- id: system-library-mismatch
  category: missing-dependency
  pattern: 'version .(GLIBC|GLIBCXX|CXXABI|OPENSSL|GOMP)_[\w.]+'' not found|undefined symbol: |symbol lookup error|wrong ELF class|invalid ELF header|cannot allocate memory in static TLS block|Error (loading shared library|relocating) '
  meaning: A program or library does not fit the libraries in this image.
  remedy: Build it in the image that runs it, or install the versions that it was built against.
  sample: './solver: /lib/libc.so.6: version `GLIBC_2.38'' not found (required by ./solver)'
  source: glibc, the messages of the dynamic loader

- id: system-preload-ignored
  role: harmless
  pattern: 'ld\.so: object .* cannot be preloaded.*|no version information available'
  sample: >-
    ERROR: ld.so: object 'libtcmalloc.so' from LD_PRELOAD cannot be preloaded (cannot open shared
    object file): ignored.
  source: glibc, the messages of the dynamic loader

- id: system-wrong-architecture
  category: missing-dependency
  pattern: '(?i)exec format error|cannot execute binary file|CPU ISA level is lower than required|CPU does not support x86-64'
  meaning: 'A program was built for another kind of CPU, or a script lacks its #! line.'
  remedy: >-
    Build the image for the node's architecture, or select nodes with kubernetes.io/arch. Begin
    scripts with a #! line.
  sample: 'exec /app/run: exec format error'
  source: glibc, the messages of the dynamic loader

- id: system-heap-damaged
  category: crash
  pattern: 'double free or corruption|free\(\): (invalid|double free|corrupted)|(m|re)alloc\(\): (invalid|corrupted|memory corruption|unaligned|unsorted|mismatching)|corrupted (size vs\. prev_size|double-linked list)|munmap_chunk\(\): invalid pointer|\*\*\* (stack smashing|buffer overflow) detected'
  meaning: Native code damaged the process's memory, and the C library aborted it.
  remedy: >-
    Run it under AddressSanitizer or Valgrind, and check that native libraries were built for this
    image.
  sample: double free or corruption (out)
  source: glibc, the messages of libc

- id: system-segmentation-fault
  category: crash
  confidence: medium
  pattern: '(?i)segmentation (fault|violation)|\bSIGSEGV\b|\bsegfault\b'
  unless: '(?i)(install|register)\w* .*handler|(could|may|might) be caused by'
  meaning: The process accessed memory that it does not own.
  remedy: >-
    Look at the native code that ran last, and check that it was built for the libraries in this
    image.
  sample: 'run.sh: line 4: 17 Segmentation fault (core dumped) ./solve'
  source: glibc, the texts of strsignal

- id: system-illegal-instruction
  category: crash
  confidence: medium
  pattern: 'Illegal instruction|\bSIGILL\b|signal: illegal instruction'
  unless: '(?i)cuda|hip'
  meaning: The program used an instruction that this node's CPU does not have.
  remedy: >-
    Build without -march=native, or run on nodes with the CPU features that it needs, such as
    AVX-512.
  retry: false
  sample: Illegal instruction (core dumped)
  source: glibc, the texts of strsignal

- id: system-arithmetic-trap
  category: crash
  confidence: medium
  pattern: 'Floating point exception|\bSIGFPE\b'
  meaning: Native code made an arithmetic fault, most often an integer division by zero.
  remedy: Look for an empty input or a size of zero in the step that was running.
  sample: Floating point exception (core dumped)
  source: glibc, the texts of strsignal

- id: system-aborted
  role: echo
  category: crash
  confidence: medium
  pattern: '(^|\d\s+)Aborted(\s+\(core dumped\)|\s{2,}|$)|\bSIGABRT\b|signal: aborted'
  unless: '(?i)(install|register)\w* .*handler'
  meaning: The process aborted.
  remedy: Read what it printed just before, which usually gives the reason.
  sample: Aborted (core dumped)
  source: glibc, the texts of strsignal
