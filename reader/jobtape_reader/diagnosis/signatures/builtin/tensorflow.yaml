# TensorFlow and Keras. What they share with JAX is in jax.yaml.

- id: tensorflow-gpu-memory
  category: gpu-out-of-memory
  pattern: 'OOM when allocating tensor|Dst tensor is not initialized|ResourceExhaustedError:
    .*failed to allocate memory'
  unless: '(?i)by allocator (?:mkl)?cpu|device:CPU:\d+ by allocator'
  meaning: The GPU ran out of memory.
  remedy: >-
    Lower the batch size or use mixed precision. If processes share the GPU, set
    TF_FORCE_GPU_ALLOW_GROWTH=true.
  sample: >-
    OOM when allocating tensor with shape[256,512,512] and type float on
    /job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc
  source: TensorFlow, libtensorflow_cc.so

- id: tensorflow-host-memory
  category: out-of-memory
  pattern: 'OOM when allocating tensor.*(?i:by allocator (?:mkl)?cpu)'
  meaning: TensorFlow could not allocate host memory for a tensor.
  remedy: >-
    Check that the shape is intended. If it is, lower the batch size or raise the memory limit.
  sample: >-
    OOM when allocating tensor with shape[90000,90000] and type float on
    /job:localhost/replica:0/task:0/device:CPU:0 by allocator cpu
  source: TensorFlow, libtensorflow_cc.so

- id: tensorflow-allocator-full
  category: gpu-out-of-memory
  confidence: medium
  pattern: 'Allocator \(GPU_\d+_bfc\) ran out of memory trying to allocate'
  unless: 'not a failure'
  meaning: The GPU ran out of memory.
  remedy: Lower the batch size, use mixed precision, or shard the model over more GPUs.
  sample: Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.00GiB (rounded to 2147483648)
  source: TensorFlow, libtensorflow_framework.so

- id: tensorflow-bad-record
  category: bad-data
  pattern: '(?:corrupted|truncated) record at \d+|Could not parse example input|is required but
    could not be found|Can''t parse serialized Example|Unknown image file format|Invalid
    (?:JPEG|PNG) (?:data|header)|Received a label value of|in record is not a valid|Expect \d+
    fields but have'
  meaning: A record of the input is damaged, or is not what the pipeline expects.
  remedy: >-
    Check the files against the feature description, the labels' range and compression_type, then
    rewrite or skip the bad ones.
  sample: 'tensorflow.python.framework.errors_impl.DataLossError: corrupted record at 40960'
  source: TensorFlow, libtensorflow_framework.so and libtensorflow_cc.so

- id: tensorflow-bad-checkpoint
  category: bad-checkpoint
  pattern: 'not an sstable|Key \S+ not found in checkpoint|Restoring from checkpoint failed|Layer
    count mismatch when loading weights|objects could not be loaded|Checksum does not match:
    stored|Received incompatible tensor with shape'
  meaning: The checkpoint is damaged, or does not fit the model.
  remedy: >-
    Pass the checkpoint's prefix, not one of its files, and build the model as it was saved. If it
    is damaged, use an earlier one.
  sample: 'DataLossError: Unable to open table file /ckpt/model: not an sstable (bad magic number)'
  source: TensorFlow, libtensorflow_framework.so; Keras, src/saving/saving_lib.py

- id: tensorflow-model-missing
  category: missing-file
  pattern: 'Failed to find any matching files for|SavedModel file does not exist at|No files matched
    pattern|ValueError: File not found: filepath='
  meaning: No model, checkpoint or input file exists at the path given.
  remedy: Check the path, and that the volume is mounted there.
  sample: 'OSError: SavedModel file does not exist at: /models/base'
  source: TensorFlow, python/saved_model/loader_impl.py

- id: tensorflow-not-finite
  category: numerics
  pattern: 'Tensor had (?:NaN|Inf)|Invalid loss, terminating training|NaN loss during
    training|Detected Infinity or NaN'
  meaning: The loss or a tensor became NaN or infinite.
  remedy: Lower the learning rate, clip the gradients, and check the inputs for NaN.
  sample: 'Batch 412: Invalid loss, terminating training'
  source: Keras, src/callbacks/terminate_on_nan.py; TensorFlow, python/ops/gen_array_ops.py

- id: tensorflow-shape-mismatch
  category: program-error
  pattern: 'Incompatible shapes(?::| for broadcasting)|is incompatible with the layer|Matrix
    size-incompatible'
  meaning: An operation was given tensors whose shapes do not fit.
  remedy: Compare the shapes in the message with the model's inputs and the labels.
  sample: 'InvalidArgumentError: Incompatible shapes: [32,10] vs. [32,12]'
  source: Keras, src/layers/input_spec.py; TensorFlow, python/ops/clip_ops.py

- id: tensorflow-no-device
  category: gpu-setup
  confidence: medium
  pattern: 'Cannot assign a device for operation|Failed to get convolution algorithm|DNN library is
    not found'
  meaning: TensorFlow could not run an operation on the GPU.
  remedy: >-
    Set a limit for nvidia.com/gpu, and install tensorflow[and-cuda] so that CUDA and cuDNN fit.
  sample: 'InvalidArgumentError: Cannot assign a device for operation MatMul'
  source: TensorFlow, libtensorflow_framework.so

- id: tensorflow-plugin-missing
  category: missing-dependency
  pattern: 'Op type not registered|File system scheme ''\w+'' not implemented'
  meaning: TensorFlow lacks an operation or file system that another package provides.
  remedy: >-
    Install and import that package, such as tensorflow-text or tensorflow-io, in the matching
    version.
  sample: "NotFoundError: Op type not registered 'SentencepieceOp' in binary running on train-0."
  source: TensorFlow, libtensorflow_framework.so

- id: tensorflow-collective-timeout
  role: echo
  category: hang
  pattern: 'Collective has timed out'
  meaning: A collective timed out, because some worker did not join it.
  remedy: >-
    Find the worker that reported no timeout, and check what it was doing. Give all workers the same
    number of steps.
  sample: 'DeadlineExceededError: Collective has timed out during execution.'
  source: TensorFlow, libtensorflow_framework.so

- id: tensorflow-collective-aborted
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'Collective ops is aborted by'
  meaning: The collectives were aborted after a worker failed or went away.
  remedy: Find the worker that ended first. The BackupAndRestore callback lets the job resume.
  sample: >-
    UnavailableError: Collective ops is aborted by: cluster check alive failed,
    /job:worker/replica:0/task:1 is down
  source: TensorFlow, libtensorflow_framework.so

- id: tensorflow-start-up-noise
  role: harmless
  pattern: 'Unable to register cu\w+ factory|Could not load dynamic library ''|failed call to
    cuInit|Could not find cuda drivers on your machine|Cannot dlopen some GPU libraries|TF-TRT
    Warning|computation placer already registered|All log messages before
    absl::InitializeLog|successful NUMA node read from SysFS|Local rendezvous is aborting with
    status: (?:OUT_OF_RANGE|CANCELLED)|All attempts to get a Google authentication bearer token
    failed|The caller indicates that this is not a failure|failed to allocate [\d.]+\w+ \(\d+
    bytes\) from device'
  near: '\.cc:\d+\]|absl::'
  sample: >-
    E cuda_dnn.cc:8310] Unable to register cuDNN factory: Attempting to register factory for plugin
    cuDNN when one has already been registered
  source: TensorFlow, libtensorflow_framework.so
