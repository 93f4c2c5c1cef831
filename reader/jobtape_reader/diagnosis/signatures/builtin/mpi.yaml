# Open MPI, MPICH, UCX and Horovod.

- id: mpi-launcher-summary
  role: teardown
  pattern: 'Primary job +terminated normally|a non-zero exit code\.* Per user-direction|noticed that
    process rank \d+|detected that one or more processes exited with non-zero|MPI_ABORT was invoked
    on rank|invoking MPI_ABORT causes Open MPI to kill|application called MPI_Abort|^with errorcode |BAD TERMINATION
    OF ONE OF YOUR APPLICATION|YOUR APPLICATION TERMINATED WITH THE EXIT STRING|MPI_ERRORS_ARE_FATAL
    \(processes'
  near: '(?i)mpi|prte|horovod|process|job|APPLICATION'
  sample: >-
    mpirun noticed that process rank 2 with PID 0 on node worker-1 exited on signal 9 (Killed).
  source: PRRTE, help-prun.txt; Open MPI, ompi/mpi/help-mpi-api.txt; MPICH, src/pm/hydra/mpiexec

- id: mpi-not-enough-slots
  category: bad-arguments
  pattern: 'There are not enough slots available in the system'
  meaning: mpirun was asked for more processes than the hosts have slots.
  remedy: Make -np equal the number of workers times slotsPerWorker, or pass --oversubscribe.
  sample: There are not enough slots available in the system to satisfy the 16
  source: PRRTE, help-prte-rmaps-base.txt

- id: mpi-as-root
  category: bad-arguments
  pattern: 'has detected an attempt to run as root'
  meaning: mpirun refuses to run as root.
  remedy: Set runAsUser in the securityContext, or pass --allow-run-as-root.
  sample: mpirun has detected an attempt to run as root.
  source: PRRTE, src/mca/schizo/base/schizo_base_stubs.c

- id: mpi-no-executable
  category: missing-dependency
  pattern: 'was unable to find the specified executable file|unable to launch the specified
    application as it could not access|execvp error on file'
  meaning: The launcher did not find the program on a worker.
  remedy: Give its full path, and check that the workers' image has it.
  sample: mpirun was unable to find the specified executable file, and therefore did
  source: PRRTE, help-prun.txt; MPICH, src/pm/hydra/lib/utils/launch.c

- id: mpi-daemons-not-started
  role: echo
  category: rendezvous
  pattern: 'unable to reliably start one or more daemons|daemon has unexpectedly failed after
    launch'
  meaning: mpirun could not start its daemons on the workers.
  remedy: >-
    Check that the workers were ready, that their names resolve, and that the launcher can reach
    them by ssh.
  sample: ORTE was unable to reliably start one or more daemons.
  source: PRRTE, help-errmgr-base.txt

- id: mpi-peer-lost
  role: echo
  category: peer-lost
  pattern: 'has lost communication with a remote
    daemon|mca_btl_tcp_\w+.*(?:readv|writev|recv\(\d+\)) failed|MPI communication peer process has
    unexpectedly disconnected|UCX +ERROR .*(?:Endpoint timeout|Connection reset by remote
    peer)|Horovod has been shut down'
  near: 'daemon|btl|MPI|UCX|Horovod'
  meaning: Another process of the job went away.
  remedy: Find the rank that ended first, and see whether it failed, was killed or lost its node.
  sample: PRTE has lost communication with a remote daemon.
  source: PRRTE, help-errmgr-base.txt; Open MPI, btl_tcp_frag.c; Horovod, common/common.h

- id: mpi-unreachable
  category: network
  confidence: medium
  pattern: 'MPI processes are unable to reach each other|Open MPI failed to TCP connect to a
    peer|UCX +ERROR .*Destination is unreachable'
  meaning: The ranks found no network path to each other.
  remedy: >-
    Name the pod's interface in btl_tcp_if_include or UCX_NET_DEVICES, and check that no
    NetworkPolicy blocks ports between the pods.
  domain: unknown
  sample: 'WARNING: Open MPI failed to TCP connect to a peer MPI process.'
  source: Open MPI, help-mpi-btl-tcp.txt; UCX, src/ucs/type/status.c

- id: mpi-shared-memory
  category: shared-memory
  pattern: 'It appears as if there is not enough space for /dev/shm|Not enough memory to write total
    of \d+ bytes'
  meaning: /dev/shm is too small for MPI's buffers.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm.'
  sample: >-
    UCX ERROR Not enough memory to write total of 4292720 bytes. Please check that /dev/shm has more
    available memory.
  source: Open MPI, help-opal-shmem-mmap.txt; UCX, src/uct/sm/mm/posix/mm_posix.c

- id: mpi-rank-crashed
  category: crash
  pattern: '\] Signal: (?:Segmentation fault|Illegal instruction|Floating point exception)
    \(\d+\)|Caught signal (?:4|8|11) \('
  meaning: A rank crashed in native code.
  remedy: >-
    Read the backtrace in the log to find the library, and check that it was built against the
    image's MPI.
  sample: '[worker-1:00057] Signal: Segmentation fault (11)'
  source: Open MPI, opal/util/stacktrace.c; UCX, src/ucs/debug/debug.c

- id: mpi-bad-call
  category: program-error
  pattern: 'MPI_ERR_(?:TRUNCATE|RANK|COUNT|TYPE|TAG|COMM|ROOT|BUFFER)\b|Fatal error in
    \w*(?:MPI|internal)_\w+: (?:Message truncated|Invalid)|Mismatched (?:data types|operations|\w+
    tensor shapes): One rank'
  meaning: An MPI call was given invalid arguments, or ones on which the ranks disagree.
  remedy: Check the counts, types and ranks of that call on both sides.
  sample: '*** MPI_ERR_TRUNCATE: message truncated'
  source: Open MPI, ompi/errhandler/errcode.c; Horovod, common/controller.cc

- id: horovod-stalled
  role: echo
  category: hang
  pattern: 'are waiting for remainder of ranks for more than|is stalled for longer than \d+ seconds'
  meaning: Some ranks did not submit a tensor that the others wait for.
  remedy: >-
    Look at what the missing ranks, listed in the log, were doing, and give all ranks the same
    number of steps.
  sample: >-
    One or more tensors were submitted to be reduced by subset of ranks and are waiting for
    remainder of ranks for more than 60 seconds.
  source: Horovod, common/stall_inspector.cc

- id: horovod-not-built
  category: missing-dependency
  confidence: medium
  pattern: 'Extension horovod\.\w+ has not been built|Horovod has not been built with MPI'
  meaning: Horovod was built without support for this framework or for MPI.
  remedy: >-
    Install it after the framework, with HOROVOD_WITH_PYTORCH=1 or the like, and check with
    `horovodrun --check-build`.
  sample: 'ImportError: Extension horovod.torch has not been built: mpi_lib_v2.so not found'
  source: Horovod, common/util.py

- id: mpi-notes
  role: harmless
  pattern: 'No OpenFabrics connection schemes reported|unable to find any relevant network
    interfaces|UCX +WARN +.* not available, please use|Read -1, expected \d+, errno = 1\b|Warning:
    Permanently added .* known hosts'
  sample: >-
    UCX WARN network device 'mlx5_0:1' is not available, please use one or more of: 'eth0'(tcp)
  source: UCX, src/ucp/core/ucp_context.c
