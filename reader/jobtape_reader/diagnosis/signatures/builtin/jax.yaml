# JAX, XLA and its coordination service, and Orbax.

- id: xla-device-memory
  category: gpu-out-of-memory
  pattern: 'RESOURCE_EXHAUSTED: .*(?:Out of memory while trying to allocate|Failed to allocate
    request for|Error allocating device buffer|Attempting to (?:allocate|reserve))|Ran out of memory
    in memory space hbm'
  near: 'RESOURCE_EXHAUSTED|hbm'
  meaning: The accelerator ran out of memory.
  remedy: >-
    Lower the batch size, shard the arrays or use jax.checkpoint. XLA_PYTHON_CLIENT_MEM_FRACTION
    sets how much of a GPU JAX may take.
  sample: >-
    jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate
    8589934592 bytes.
  source: XLA, xla_cuda_plugin.so

- id: xla-host-memory
  category: out-of-memory
  confidence: medium
  pattern: 'RESOURCE_EXHAUSTED: Out of memory allocating \d+ bytes'
  meaning: XLA could not allocate host memory for an array.
  remedy: Check that the size asked for is intended. If it is, raise the container's memory limit.
  sample: >-
    jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory allocating 68719476736 bytes.
  source: jaxlib, libjax_common.so

- id: jax-no-backend
  category: gpu-setup
  pattern: 'RuntimeError: Unable to initialize backend ''|Unknown backend:? ''?(?:gpu|cuda|tpu)|No
    visible GPU devices|DNN library initialization failed'
  meaning: JAX or XLA could not start on the accelerator.
  remedy: >-
    Request the accelerator in the container's limits, and install JAX's plugin for it with a CUDA
    and cuDNN that fit the driver.
  sample: >-
    RuntimeError: Unable to initialize backend 'cuda': FAILED_PRECONDITION: No visible GPU devices.
  source: JAX, _src/xla_bridge.py; XLA, xla_cuda_plugin.so

- id: xla-toolkit-missing
  category: gpu-setup
  pattern: 'libdevice not found at|Couldn''t (?:invoke|find a suitable version of) ptxas'
  meaning: XLA cannot find the parts of the CUDA toolkit that it compiles with.
  remedy: >-
    Install nvidia-cuda-nvcc in the image, or set XLA_FLAGS=--xla_gpu_cuda_data_dir to the toolkit.
  domain: job
  sample: 'INTERNAL: libdevice not found at ./libdevice.10.bc'
  source: XLA, xla_cuda_plugin.so

- id: jax-versions
  category: missing-dependency
  pattern: 'is newer than and incompatible with jax version|this version of jax requires version'
  meaning: The versions of jax and jaxlib do not fit each other.
  remedy: Install jax, jaxlib and the accelerator's plugin in one pip command.
  sample: >-
    RuntimeError: jaxlib version 0.6.2 is newer than and incompatible with jax version 0.5.0.
  source: JAX, _src/lib/__init__.py

- id: xla-barrier-timeout
  role: echo
  category: hang
  pattern: 'Barrier timed out|Termination timeout for `.*` of \d+ seconds exceeded|GetKeyValue\(\)
    timed out'
  near: 'Barrier|Termination timeout|GetKeyValue'
  unless: '(?i)Wait_?For_?All_?Tasks|register_barrier|cluster_register|PjRT_Client_Connect|Shutdown'
  meaning: Some process did not reach a barrier or a collective in time.
  remedy: >-
    Check what the tasks that the message lists as timed out were doing, and check that all
    processes run the same steps.
  sample: >-
    DEADLINE_EXCEEDED: Barrier timed out. Id: save_100. # of tasks that reached the barrier: 3/4.
  source: jaxlib, libjax_common.so

- id: xla-never-connected
  role: echo
  category: rendezvous
  pattern: 'Barrier timed
    out.*(?i:Wait_?For_?All_?Tasks|register_barrier|cluster_register|PjRT_Client_Connect)|CoordinationService/RegisterTask|Timed
    out waiting for all tasks to register|Failed to connect to distributed JAX controller'
  near: 'Barrier|Coordination|register|JAX'
  meaning: Not all processes reached the coordinator at start-up.
  remedy: >-
    Check that all pods started, that coordinator_address is the first pod's name under a headless
    Service, and that num_processes equals the number of processes.
  sample: 'RPC: /tensorflow.CoordinationService/RegisterTask'
  source: jaxlib, libjax_common.so

- id: xla-gave-up-connecting
  role: echo
  category: rendezvous
  pattern: 'Terminating process because the JAX distributed.*DEADLINE_EXCEEDED'
  near: 'CoordinationService/RegisterTask'
  meaning: This process timed out while it registered with the coordinator.
  remedy: >-
    Check that all pods started, and that coordinator_address is the first pod's name under a
    headless Service.
  sample: |
    Terminating process because the JAX distributed service detected fatal errors. absl::Status: DEADLINE_EXCEEDED
    RPC: /tensorflow.CoordinationService/RegisterTask
  source: jaxlib, libjax_common.so

- id: xla-peer-lost
  role: echo
  category: peer-lost
  pattern: 'stopped sending heartbeats|heartbeat timeout\. This indicates|tried to connect with a
    different incarnation|Failed to send RPC to coordination service'
  near: 'heartbeat|incarnation|coordination'
  meaning: Another process of the job died or restarted.
  remedy: >-
    Find the task that the message names, and see whether it failed, was killed or lost its node.
  sample: 'UNAVAILABLE: The following tasks are unhealthy (stopped sending heartbeats):'
  source: jaxlib, libjax_common.so

- id: xla-coordinator-gave-up
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'Terminating process because the (?:JAX distributed|coordinator)|Shutdown barrier (?:has
    failed|in coordination service has failed)|Barrier timed out.*Shutdown'
  near: 'Terminating|Shutdown'
  meaning: >-
    The coordination service stopped this process, because another process failed or got out of
    sync.
  remedy: Look for the first error on the other processes.
  sample: Terminating process because the JAX distributed service detected fatal errors.
  source: jaxlib, libjax_common.so

- id: jax-distributed-arguments
  category: bad-arguments
  pattern: 'coordinator_address should be defined|Number of processes must be defined|process id of
    the current process must be defined'
  meaning: jax.distributed.initialize could not work out the job's layout.
  remedy: >-
    Pass it coordinator_address, num_processes and process_id. In an Indexed Job, process_id is
    JOB_COMPLETION_INDEX.
  sample: 'ValueError: coordinator_address should be defined.'
  source: JAX, _src/distributed.py

- id: jax-mesh
  category: bad-arguments
  confidence: medium
  pattern: 'must (?:equal|be >=) the product of mesh_shape'
  meaning: The mesh's shape does not fit the number of devices.
  remedy: >-
    Make the product of the mesh's axis sizes equal jax.device_count(), and call
    jax.distributed.initialize first.
  sample: 'ValueError: Number of devices 4 must equal the product of mesh_shape (2, 4)'
  source: JAX, _src/mesh_utils.py

- id: jax-not-finite
  category: numerics
  pattern: 'invalid value \((?:nan|inf)\) encountered in'
  meaning: A computation produced NaN or infinity.
  remedy: >-
    Check the inputs of the operation that the message names, and lower the learning rate if the
    loss was rising.
  sample: 'FloatingPointError: invalid value (nan) encountered in log'
  source: JAX, _src/pjit.py

- id: jax-tracer
  category: program-error
  pattern: 'Tracer(?:Bool|Array|Integer)ConversionError|ConcretizationTypeError|UnexpectedTracerError'
  meaning: Code under jit used a traced value as a plain one.
  remedy: Use jnp and jax.lax operations on that value, or list the argument in static_argnums.
  sample: >-
    jax.errors.TracerBoolConversionError: Attempted boolean conversion of traced array with shape
    bool[].
  source: JAX, _src/errors.py

- id: jax-donated-array
  category: program-error
  pattern: 'Array has been deleted|Buffer has been deleted or donated'
  meaning: An array was used after its memory had been donated.
  remedy: Use the function's result in its place, or take it out of donate_argnums.
  sample: 'RuntimeError: Array has been deleted with shape=float32[64,128].'
  source: JAX, _src/array.py

- id: jax-notes
  role: harmless
  pattern: 'JAX has removed its internal frames|may be present on this machine, but a CUDA-enabled
    jaxlib|Unable to initialize backend ''(?:tpu|rocm)''|No GPU/TPU found, falling back to
    CPU|Can''t reduce memory use below'
  near: 'JAX|jax|backend|TPU|rematerialization'
  unless: 'RuntimeError'
  sample: >-
    For simplicity, JAX has removed its internal frames from the traceback of the following
    exception.
  source: JAX, _src/traceback_util.py and _src/xla_bridge.py

- id: orbax-bad-checkpoint
  category: bad-checkpoint
  pattern: 'Found incomplete checkpoint at|tree structures do not match|is not compatible with the
    stored shape|No structure could be identified for the checkpoint|in OCDBT database at .* is not
    valid for value of size'
  meaning: The checkpoint is incomplete, or does not fit the state that it is restored into.
  remedy: Restore an earlier step, or build the state with the configuration that saved it.
  sample: 'ValueError: Found incomplete checkpoint at /ckpt/4000.'
  source: Orbax, checkpoint/_src/checkpointers/checkpointer.py

- id: orbax-no-steps
  category: missing-file
  pattern: 'No steps found in'
  meaning: The checkpoint folder holds no saved step.
  remedy: Check the folder, and restore only when latest_step() returns one.
  sample: 'FileNotFoundError: No steps found in /ckpt.'
  source: Orbax, checkpoint/checkpoint_manager.py
