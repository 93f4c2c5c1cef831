# NCCL and RCCL, Gloo, and the store through which PyTorch's ranks meet.

- id: nccl-watchdog-timeout
  role: echo
  category: hang
  pattern: 'Watchdog caught collective operation timeout|Timeout at (?:NCCL work|collective):|NCCL
    (?:operation )?timeout in'
  meaning: A collective timed out, because some rank did not join it or did not finish it.
  remedy: >-
    Find the rank that reported no timeout, and check what it was doing. If it was only slow, for
    example because it saves or evaluates alone, raise `timeout` in init_process_group.
  sample: >-
    [Rank 2] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=812, OpType=ALLREDUCE,
    NumelIn=4096, NumelOut=4096, Timeout(ms)=600000) ran for 600041 milliseconds before timing out.
  source: PyTorch, libtorch_cuda.so

- id: nccl-watchdog-stuck
  role: echo
  category: hang
  pattern: 'watchdog got stuck for|Heartbeat monitor timed out'
  meaning: NCCL's watchdog was itself stuck, in a CUDA call or waiting for Python's GIL.
  remedy: >-
    Dump the ranks' stacks with py-spy and look for Xid lines on the node. If a step is only slow,
    raise TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC.
  sample: >-
    [PG ID 0 Rank 1] ProcessGroupNCCL's watchdog got stuck for 480 seconds without making progress
    in monitoring enqueued collectives.
  source: PyTorch, libtorch_cuda.so

- id: nccl-watchdog-wrapper
  role: echo
  category: peer-lost
  confidence: low
  pattern: 'watchdog thread terminated with exception'
  meaning: NCCL's watchdog ended the process after a collective failed.
  remedy: >-
    Look for an earlier error on the other ranks, and set NCCL_DEBUG=WARN to see NCCL's own error.
  sample: '[PG ID 0 Rank 1] Process group watchdog thread terminated with exception: NCCL error'
  source: PyTorch, libtorch_cuda.so

- id: nccl-notices
  role: teardown
  pattern: 'Received a dump signal|Observed flight recorder dump signal|taking the entire process
    down|Some NCCL operations have failed or timed out|failure detected by watchdog at
    work|Exception \(either an error or timeout\) detected by watchdog|preparing to dump debug
    info|Stack trace of the failed collective'
  sample: '[Rank 0] To avoid data inconsistency, we are taking the entire process down.'
  source: PyTorch, libtorch_cuda.so

- id: nccl-peer-lost
  role: echo
  category: peer-lost
  pattern: 'ncclRemoteError|remote process exited or there was a network error|Connection closed by
    remote peer|NCCL communicator was aborted|(?:socketProgress\w*|Call to
    (?:recv|send))\b.*(?:Connection reset by peer|Broken pipe)'
  near: '(?i)[nr]ccl|socketProgress'
  unless: 'collective operation timeout|NCCL INFO'
  meaning: NCCL lost its connection to another rank.
  remedy: >-
    Find the rank that ended first, and see whether its pod was killed or its node lost. If none
    ended, check the network between the nodes.
  sample: >-
    ncclRemoteError: A call failed possibly due to a network error or a remote process exiting
    prematurely.
  source: PyTorch, torch/csrc/distributed/c10d/NCCLUtils.cpp; NCCL, src/misc/socket.cc

- id: nccl-shared-memory
  category: shared-memory
  pattern: 'Error while (?:creating|attaching to) shared memory segment|failed to extend
    /dev/shm/[nr]ccl|posix_fallocate failed'
  near: '(?i)[nr]ccl'
  meaning: NCCL could not set up its buffers in /dev/shm.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, with a sizeLimit of 1Gi or more.'
  sample: >-
    Error while creating shared memory segment /dev/shm/nccl-Ab3dEf (size 9637888), error: No space
    left on device (28)
  source: NCCL, src/os/linux.cc

- id: nccl-gpu-memory
  category: gpu-out-of-memory
  pattern: 'Failed to CUDA (?:calloc|malloc)(?: async)? \d+ bytes'
  meaning: NCCL found no GPU memory for its buffers.
  remedy: Leave more GPU memory free, with a smaller batch or cache, or create fewer process groups.
  sample: Failed to CUDA calloc 10485760 bytes
  source: NCCL, src/include/alloc.h

- id: nccl-duplicate-gpu
  category: gpu-setup
  pattern: 'Duplicate GPU detected|Multiple Ranks are using the same GPU'
  meaning: Two ranks were put on the same GPU.
  remedy: >-
    Call torch.cuda.set_device with LOCAL_RANK before the first collective, and start no more
    processes per pod than its GPU limit.
  domain: job
  sample: 'Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 4e000'
  source: NCCL, src/init.cc

- id: nccl-no-interface
  category: network
  pattern: 'no socket interface found|NET/Socket : (?:no interface found|No usable listening
    interface)|Failed to initialize any NET plugin|Error: network \w+ not found'
  meaning: NCCL found no network interface or plugin that it may use.
  remedy: >-
    Set NCCL_SOCKET_IFNAME to an interface that the pod has, usually eth0, and check that NCCL_NET
    names an installed plugin.
  domain: job
  retry: false
  sample: 'NCCL WARN Bootstrap : no socket interface found'
  source: NCCL, src/bootstrap.cc and src/plugin/net.cc

- id: nccl-cannot-connect
  category: network
  confidence: medium
  pattern: 'socket\w*Connect\w*:? .*(?:failed|exceeded)|exceeded error retry count after|NCCL WARN
    Connect to \S+ failed'
  meaning: NCCL could not open a connection to another rank.
  remedy: >-
    Check that the peer was still running, that NCCL_SOCKET_IFNAME names the pod network, and that
    no NetworkPolicy blocks ports between the pods.
  domain: unknown
  sample: >-
    socketPollConnect: connect to 10.4.2.9<41233> returned 113, exceeded error retry count after 35
    attempts
  source: NCCL, src/os/linux.cc

- id: nccl-fabric-error
  category: network
  confidence: medium
  pattern: 'NET/IB\S* ?: Got (?:completion|CQE) (?:from peer|with error)|NET/IB ?: .*async fatal
    event|NET/OFI .*completed with error|ibv_modify_qp failed|IBV_WC_RETRY_EXC_ERR'
  meaning: A transfer over the RDMA network failed, because a link or the peer went down.
  remedy: >-
    If the peer was still running, have the links and adapters of both nodes checked. On RoCE, check
    NCCL_IB_GID_INDEX and NCCL_IB_HCA too.
  sample: >-
    NCCL WARN NET/IB: Got completion from peer 10.4.2.9<41233> with status=12 opcode=0 len=0 vendor
    err 129
  source: NCCL, src/transport/net_ib

- id: nccl-locked-memory
  category: resource-limit
  pattern: 'ibv_(?:reg_mr\w*|create_cq|create_qp)\b.* failed.*Cannot allocate memory|Please set max
    locked memory'
  near: 'ibv_|max locked memory'
  meaning: The process is not allowed to lock enough memory for RDMA.
  remedy: >-
    Add the IPC_LOCK capability to the container's securityContext, or have the runtime's memlock
    limit lifted.
  sample: NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory
  source: UCX, src/uct/ib/base/ib_log.c

- id: nccl-node-setup
  category: gpu-setup
  confidence: medium
  pattern: 'Failed to bind NVLink SHARP|Mismatched NCCL version detected|peer access is not
    supported between these two devices'
  meaning: The setup of these nodes or images prevents NCCL from using the GPUs.
  remedy: >-
    Run one image on all ranks. If the message names NVLink SHARP or peer access, try
    NCCL_NVLS_ENABLE=0 or NCCL_P2P_DISABLE=1 and report the node.
  sample: 'NCCL WARN Mismatched NCCL version detected : rank 8 version 22705 rank 0 version 22605'
  source: NCCL, src/init.cc and src/transport/nvls.cc

- id: nccl-cuda-error
  role: echo
  category: gpu-setup
  confidence: low
  pattern: 'ncclUnhandledCudaError|unhandled cuda error'
  meaning: A CUDA call inside NCCL failed, and this message does not say which.
  remedy: >-
    Set NCCL_DEBUG=WARN to see the underlying error. The usual reasons are full GPU memory and a
    driver that is too old.
  sample: 'ncclUnhandledCudaError: Call to CUDA function failed.'
  source: PyTorch, torch/csrc/distributed/c10d/NCCLUtils.cpp

- id: nccl-system-error
  role: echo
  category: network
  confidence: low
  pattern: 'ncclSystemError|unhandled system error|ncclInternalError'
  meaning: A system call or a check inside NCCL failed, and this message does not say which.
  remedy: >-
    Set NCCL_DEBUG=WARN to see the underlying error. The usual reasons are a wrong
    NCCL_SOCKET_IFNAME, a small /dev/shm and a peer that died.
  domain: unknown
  sample: >-
    ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device
    error.
  source: PyTorch, torch/csrc/distributed/c10d/NCCLUtils.cpp

- id: nccl-info
  role: harmless
  pattern: 'NCCL INFO |NET/IB ?: .*Got non-fatal async event|libibverbs: Warning:'
  near: 'NCCL|libibverbs'
  unless: 'NCCL WARN .*(?i:fail|error)'
  sample: 'node-0:71:71 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so'
  source: NCCL, src/transport/net_ib and src/debug.cc

- id: c10d-advice
  role: harmless
  pattern: 'destroy_process_group\(\) was not called|process group has NOT been destroyed|NCCL
    communicator hasn''t been destroyed|Guessing device ID based on global rank|devices used by this
    process are currently unknown|Unable to resolve hostname to a \(local\) address'
  sample: >-
    WARNING: destroy_process_group() was not called before program exit, which can leak resources.
  source: PyTorch, libtorch_cuda.so

- id: gloo-timeout
  role: echo
  category: hang
  pattern: 'Timed out waiting \d+ ?ms for (?:recv|send) operation|Application timeout caused pair
    closure|gloo/transport/.*(?:Read|Write) timeout|timed out in monitoredBarrier'
  near: '(?i)gloo|monitoredBarrier|operation to complete|pair closure'
  meaning: A collective timed out, because some rank did not join it.
  remedy: >-
    Find the rank that reported no timeout, and check what it was doing. If it was only slow, raise
    `timeout` in init_process_group.
  sample: >-
    RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 30000ms for recv
    operation to complete
  source: PyTorch, libtorch_cpu.so

- id: gloo-monitored-barrier
  role: echo
  category: hang
  pattern: 'Ranks? (?P<waited_for>\d+)[\d, ]* failed to pass monitoredBarrier'
  near: 'monitoredBarrier'
  meaning: Rank {waited_for} did not reach a barrier in time.
  remedy: >-
    Look at what rank {waited_for} was doing, and check that every rank calls the same collectives.
  sample: 'RuntimeError: [Rank 0]: Ranks 3 failed to pass monitoredBarrier in 20000 ms'
  source: PyTorch, libtorch_cpu.so

- id: gloo-monitored-barrier-bystander
  role: echo
  category: hang
  confidence: medium
  pattern: 'successfully reached monitoredBarrier, but received errors'
  meaning: This rank reached a barrier that another rank did not reach.
  remedy: Read rank 0's log, which names the rank that was missing.
  sample: >-
    RuntimeError: Rank 1 successfully reached monitoredBarrier, but received errors while waiting
    for send/recv from rank 0.
  source: PyTorch, libtorch_cpu.so

- id: gloo-peer-lost
  role: echo
  category: peer-lost
  pattern: 'Connection closed by peer|(?:gloo/|pair\.cc).*(?:Read error|Connection reset by
    peer|Broken pipe|Socket (?:unexpectedly )?closed)'
  near: '(?i)gloo|pair\.cc'
  unless: 'connectFullMesh'
  meaning: Gloo lost its connection to another rank.
  remedy: >-
    Find the rank that ended first, and see whether it failed, was killed or finished before the
    others.
  sample: >-
    RuntimeError: [gloo/transport/tcp/pair.cc:534] Read error [10.4.2.9]:4122: Connection reset by
    peer
  source: PyTorch, libtorch_cpu.so

- id: gloo-cannot-connect
  role: echo
  category: rendezvous
  pattern: 'connectFullMesh failed|gloo/transport/.*(?:Connect timeout|Connection refused|timed out
    connecting)'
  near: '(?i)gloo'
  meaning: The ranks could not open Gloo's connections to each other.
  remedy: >-
    Set GLOO_SOCKET_IFNAME to the pod's interface, usually eth0, and check that no NetworkPolicy
    blocks ports between the pods.
  sample: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:144] no error'
  source: PyTorch, libtorch_cpu.so

- id: gloo-no-interface
  category: network
  pattern: 'Unable to find (?:address|interface) for:'
  meaning: Gloo was told to use a network interface that the pod does not have.
  remedy: Set GLOO_SOCKET_IFNAME to an interface of the pod, usually eth0.
  domain: job
  retry: false
  sample: >-
    RuntimeError: [enforce fail at gloo/transport/tcp/device.cc:83] ifa != nullptr. Unable to find
    address for: ib0
  source: PyTorch, libtorch_cpu.so

- id: c10d-collective-mismatch
  category: program-error
  pattern: 'Detected mismatch between collectives|op\.preamble\.length <= op\.nbytes|DDP expects
    same model across all ranks|appears not to match (?:sizes|strides) of the same param|Detected a
    disagreement on list|Cannot apply desired operation due to shape mismatches'
  meaning: The ranks disagree on a collective, or on the sizes of its tensors.
  remedy: >-
    Make every rank build the same model and call the same collectives in the same order.
    TORCH_DISTRIBUTED_DEBUG=DETAIL shows where they differ.
  sample: >-
    RuntimeError: Detected mismatch between collectives on ranks. Rank 1 is running collective:
    BARRIER
  source: >-
    PyTorch, libtorch_cpu.so; DeepSpeed, runtime/zero/utils.py; Accelerate, utils/operations.py

- id: c10d-port-in-use
  category: rendezvous
  pattern: 'server socket has failed to listen on (?:any local network address|provided
    socket)|DistNetworkError: .*(?i:address already in use)'
  near: 'server socket|DistNetworkError'
  meaning: >-
    The port for the rendezvous store (TCPStore) could not be opened, usually because it is in use.
  remedy: >-
    Choose another MASTER_PORT or --master-port, and start one launcher per pod. With hostNetwork,
    give each job a port of its own.
  domain: job
  sample: >-
    torch.distributed.DistNetworkError: The server socket has failed to listen on any local network
    address. port: 29500, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in
    use
  source: PyTorch, libtorch_cpu.so

- id: c10d-store-unreachable
  role: echo
  category: rendezvous
  pattern: 'client socket has timed out after|client socket has failed to connect to any network
    address|TCP client failed to connect/validate to host|connect\(\) timed out\. Original timeout'
  near: 'client socket|TCP client|Original timeout'
  unless: 'retrying'
  meaning: This rank could not reach the rendezvous store (TCPStore) on the first rank.
  remedy: >-
    Check that the first pod started, that MASTER_ADDR or --rdzv-endpoint is its name under a
    headless Service, and that no NetworkPolicy blocks the port.
  sample: >-
    torch.distributed.DistNetworkError: The client socket has timed out after 60000ms while trying
    to connect to (train-0.train, 29500).
  source: PyTorch, libtorch_cpu.so

- id: c10d-ranks-missing
  role: echo
  category: rendezvous
  pattern: 'Timed out after \d+ seconds waiting for clients|Timed out initializing process group in
    store based barrier|RendezvousTimeoutError'
  near: 'waiting for clients|store based barrier|Rendezvous'
  meaning: Not all ranks joined before the start-up timeout.
  remedy: >-
    Check that all pods were scheduled and started, and that WORLD_SIZE or --nnodes matches the
    number of processes or pods. Gang scheduling starts them together.
  sample: >-
    torch.distributed.DistStoreError: Timed out after 61 seconds waiting for clients. 3/4 clients
    joined.
  source: PyTorch, libtorch_cpu.so and torch/distributed/distributed_c10d.py

- id: c10d-store-wait
  role: echo
  category: rendezvous
  confidence: medium
  pattern: 'wait timeout after \d+ ?ms, keys|(?:RuntimeError|DistStoreError|got error): Socket
    Timeout'
  near: 'wait timeout after|Socket Timeout'
  meaning: >-
    This rank timed out waiting for another rank to publish its address in the rendezvous store
    (TCPStore).
  remedy: >-
    Check that every rank started and reached the same init_process_group, new_group or first
    collective. If one is slow to get there, raise `timeout`.
  sample: >-
    torch.distributed.DistStoreError: wait timeout after 60000ms, keys: /default_pg/0//cpu//0/1
  source: PyTorch, libtorch_cpu.so

- id: c10d-store-lost
  role: echo
  category: peer-lost
  pattern: 'Failed to recv, got 0 bytes|DistNetworkError: .*(?:Connection reset by peer|Broken
    pipe|failed to recv|Failed to send)|store->get\(.*got error: (?:Connection reset|Broken
    pipe|failed to recv)'
  near: 'Failed to recv|DistNetworkError|store->get'
  unless: 'should dump|recvValue failed|sendBytes failed'
  meaning: The connection to the rendezvous store (TCPStore) on the first rank was closed.
  remedy: 'Find out why the first pod ended: it failed, was killed, or finished before the others.'
  sample: >-
    torch.distributed.DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed.
  source: PyTorch, libtorch_cpu.so

- id: c10d-rendezvous-backend
  role: echo
  category: rendezvous
  confidence: medium
  pattern: 'The connection to the C10d store has failed|Rendezvous(?:Closed|Connection|State)Error'
  unless: 'due to an error of type'
  meaning: The launcher could not use the rendezvous at --rdzv-endpoint.
  remedy: >-
    Check that the pod at --rdzv-endpoint is running and that its name resolves, and give each run
    its own --rdzv-id.
  sample: >-
    RendezvousConnectionError: The connection to the C10d store has failed. See inner exception for
    details.
  source: PyTorch, torch/distributed/elastic/rendezvous/c10d_rendezvous_backend.py

- id: c10d-store-notices
  role: teardown
  pattern: '(?:recvValue|sendBytes|recvVector|recvValueWithTimeout) failed on|Failed to check the
    "should dump" flag|waitForInput: (?:poll for )?socket|failed to (?:send a keep-alive heartbeat
    to|shutdown) the rendezvous|Exception raised from (?:recvBytes|sendBytes|checkTimeout) at'
  near: 'c10d|TCPStore|rendezvous|Exception raised from'
  sample: >-
    [c10d] sendBytes failed on SocketImpl(fd=21, addr=[train-1]:40122, remote=[train-0]:29500):
    Broken pipe
  source: PyTorch, libtorch_cpu.so and libtorch_cuda.so

- id: c10d-connect-retries
  role: harmless
  pattern: 'network addresses of \(.*\) cannot be retrieved|hostname of the client socket cannot be
    retrieved|client socket has failed to connect to \[|socket cannot be initialized (?:on|to
    connect to)|server socket on .*(?:will retry|ignoring the error)|TCP client failed to
    connect/validate.*retrying'
  near: 'c10d'
  unless: 'Error:'
  sample: >-
    [c10d] The IPv6 network addresses of (train-0.train, 29500) cannot be retrieved (gai error: -2 -
    Name or service not known).
  source: PyTorch, libtorch_cpu.so

- id: c10d-variable-missing
  category: bad-arguments
  pattern: 'environment variable (?P<variable>\w+) expected, but not set'
  meaning: torch.distributed needs {variable}, which is not set.
  remedy: >-
    Start the script with torchrun, or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT in the pod.
  sample: >-
    ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable
    RANK expected, but not set
  source: PyTorch, torch/distributed/rendezvous.py

- id: c10d-not-initialized
  category: program-error
  pattern: 'Default process group has not been initialized|trying to initialize the default process
    group twice'
  meaning: The process group was used before it was set up, or was set up twice.
  remedy: Call init_process_group exactly once in each process, before any collective.
  sample: >-
    ValueError: Default process group has not been initialized, please make sure to call
    init_process_group.
  source: PyTorch, torch/distributed/distributed_c10d.py
