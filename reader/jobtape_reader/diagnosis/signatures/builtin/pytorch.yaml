# PyTorch on one rank: loading data, checkpoints, tensors, compiling, and Lightning.

- id: torch-shared-memory
  category: shared-memory
  pattern: 'unable to write to file </torch_|unable to allocate shared memory|Unexpected bus error
    encountered in worker|DataLoader worker \(pid \d+\) is killed by signal: Bus error|workers are
    out of shared memory|unable to mmap \d+ bytes from file </torch_.*No space left'
  near: 'torch_|shm|DataLoader|shared memory'
  meaning: /dev/shm is too small for the tensors that PyTorch's processes share.
  remedy: >-
    Mount an emptyDir with `medium: Memory` at /dev/shm, or lower num_workers and prefetch_factor.
  sample: 'RuntimeError: unable to write to file </torch_88_1204_0>: No space left on device (28)'
  source: PyTorch, libtorch_cpu.so and libtorch_python.so

- id: torch-shared-memory-no-space
  category: shared-memory
  pattern: 'No space left on device'
  near: '_share_(?:fd|filename)_cpu_|_new_shared|share_memory_|torch/multiprocessing/reductions\.py'
  meaning: /dev/shm filled up while PyTorch shared a tensor between processes.
  remedy: >-
    Mount an emptyDir with `medium: Memory` at /dev/shm, or lower num_workers and prefetch_factor.
  sample: |
    File "/opt/venv/torch/multiprocessing/reductions.py", line 615, in reduce_storage
    RuntimeError: No space left on device (28)
  source: PyTorch, torch/multiprocessing/reductions.py

- id: torch-loader-killed
  category: out-of-memory
  confidence: medium
  pattern: 'DataLoader worker \(pid \d+\) is killed by signal: Killed'
  meaning: A DataLoader worker was killed, most likely for using too much memory.
  remedy: Raise the container's memory limit, or lower num_workers and prefetch_factor.
  sample: 'RuntimeError: DataLoader worker (pid 214) is killed by signal: Killed.'
  source: PyTorch, libtorch_python.so

- id: torch-loader-crashed
  category: crash
  pattern: 'DataLoader worker \(pid \d+\) is killed by signal: (?:Segmentation fault|Aborted|Illegal
    instruction|Floating point)|Unexpected (?:segmentation fault|floating-point exception)
    encountered in worker'
  meaning: A DataLoader worker crashed in native code.
  remedy: Run with num_workers=0 and PYTHONFAULTHANDLER=1 to find the sample and the library.
  sample: 'RuntimeError: DataLoader worker (pid 214) is killed by signal: Segmentation fault.'
  source: PyTorch, libtorch_python.so

- id: torch-loader-terminated
  role: teardown
  pattern: 'DataLoader worker \(pid \d+\) is killed by signal: (?:Terminated|Interrupt|Hangup)'
  sample: 'RuntimeError: DataLoader worker (pid 214) is killed by signal: Terminated.'
  source: PyTorch, libtorch_python.so

- id: torch-loader-exited
  role: echo
  category: program-error
  confidence: medium
  pattern: 'DataLoader worker \(pid.*\) exited unexpectedly|Pin memory thread exited unexpectedly'
  meaning: A DataLoader worker ended without handing back an error.
  remedy: >-
    Run with num_workers=0 to see the error, and check the memory limit and the size of /dev/shm.
  sample: 'RuntimeError: DataLoader worker (pid(s) 214, 215) exited unexpectedly'
  source: PyTorch, torch/utils/data/dataloader.py

- id: torch-loader-timeout
  category: hang
  pattern: 'DataLoader timed out after'
  meaning: The DataLoader's workers delivered no batch in time.
  remedy: >-
    Look for a stalled volume or request in the dataset's code, or raise the DataLoader's `timeout`.
  sample: 'RuntimeError: DataLoader timed out after 120 seconds'
  source: PyTorch, torch/utils/data/dataloader.py

- id: torch-loader-open-files
  category: resource-limit
  pattern: 'Too many open files\. Communication with the workers|received \d+ items of
    ancdata|unable to open shared memory object.*Too many open files'
  meaning: The process ran out of file descriptors. Each shared tensor holds one open.
  remedy: >-
    Raise `ulimit -n`, copy the batches that you keep, or call
    torch.multiprocessing.set_sharing_strategy("file_system").
  sample: 'RuntimeError: Too many open files. Communication with the workers is no longer possible.'
  source: PyTorch, torch/utils/data/dataloader.py

- id: torch-empty-dataset
  category: bad-data
  confidence: medium
  pattern: 'num_samples should be a positive integer value, but got num_samples=0'
  meaning: The dataset is empty.
  remedy: >-
    Check that the data volume is mounted at the path given, and that no filter drops every sample.
  sample: 'ValueError: num_samples should be a positive integer value, but got num_samples=0'
  source: PyTorch, torch/utils/data/sampler.py

- id: torch-uneven-samples
  category: bad-data
  confidence: medium
  pattern: 'stack expects each tensor to be equal size|each element in list of batch should be of
    equal size|Trying to resize storage that is not resizable|batch must contain tensors, numpy
    arrays'
  near: 'collate'
  meaning: The samples of a batch differ in size or type, so they cannot be stacked.
  remedy: Resize, pad or drop the odd samples in the dataset, or give the DataLoader a collate_fn.
  sample: |
    File "/opt/venv/torch/utils/data/_utils/collate.py", line 272, in collate_tensor_fn
    RuntimeError: stack expects each tensor to be equal size, but got [3, 64, 64] at entry 0 and [1, 64, 64] at entry 5
  source: PyTorch, torch/utils/data/_utils/collate.py

- id: torch-host-memory
  category: out-of-memory
  pattern: 'DefaultCPUAllocator: (?:can''t allocate memory|not enough memory)|unable to mmap \d+
    bytes from file.*Cannot allocate memory'
  meaning: PyTorch could not allocate host memory for a tensor.
  remedy: Check that the size asked for is intended. If it is, raise the container's memory limit.
  sample: >-
    RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 68719476736
    bytes.
  source: PyTorch, libc10.so

- id: torch-checkpoint-corrupt
  category: bad-checkpoint
  pattern: 'PytorchStreamReader failed|Invalid magic number; corrupt file|unexpected EOF, expected
    \d+ more bytes|storage has wrong (?:byte )?size'
  meaning: The checkpoint is truncated or damaged.
  remedy: >-
    Resume from an earlier checkpoint. Save under a temporary name and rename it, so that a killed
    pod leaves no partial file.
  sample: >-
    RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory
  source: PyTorch, libtorch_cpu.so and torch/serialization.py

- id: torch-checkpoint-unreadable
  category: bad-checkpoint
  pattern: 'EOFError|UnpicklingError|\[Errno 22\] Invalid argument|Unsupported operand \d+'
  near: 'torch/serialization\.py'
  meaning: The file given to torch.load is empty, truncated or not a checkpoint.
  remedy: >-
    Check the file's size, and that it is not a Git LFS pointer. Resume from an earlier checkpoint.
  sample: |
    File "/opt/venv/torch/serialization.py", line 1780, in _legacy_load
    EOFError: Ran out of input
  source: PyTorch, torch/serialization.py

- id: torch-weights-only
  category: bad-checkpoint
  pattern: 'UnpicklingError: Weights only load failed|Weights only load failed|WeightsUnpickler
    error: Unsupported (?:global|class)'
  near: 'Weights ?(?:only|Unpickler)'
  meaning: torch.load refused the checkpoint, which holds more than plain weights or is damaged.
  remedy: >-
    Allow its classes with torch.serialization.add_safe_globals, or pass weights_only=False if you
    trust the file.
  sample: '_pickle.UnpicklingError: Weights only load failed. This file can still be loaded'
  source: PyTorch, torch/serialization.py

- id: torch-checkpoint-mismatch
  category: bad-checkpoint
  pattern: 'Error\(s\) in loading state_dict|(?:Missing|Unexpected) key\(s\) in state_dict|size
    mismatch for \S+: copying a param|loaded state dict (?:contains a parameter group|has a
    different number)|Missing key in checkpoint state_dict|Size mismatch between saved'
  meaning: The checkpoint does not fit the model or optimizer that loads it.
  remedy: >-
    Build the model with the configuration that saved the checkpoint, and check the keys for a
    `module.` or `_orig_mod.` prefix.
  sample: 'RuntimeError: Error(s) in loading state_dict for Transformer:'
  source: PyTorch, torch/nn/modules/module.py and torch/distributed/checkpoint/default_planner.py

- id: torch-checkpoint-device
  category: gpu-setup
  confidence: medium
  pattern: 'Attempting to deserialize object on (?:a )?CUDA device'
  meaning: The checkpoint's tensors belong on a GPU that this container does not have.
  remedy: Give the container a GPU, or pass map_location="cpu" to torch.load.
  sample: >-
    RuntimeError: Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is
    False.
  source: PyTorch, torch/serialization.py

- id: torch-save-failed
  category: disk-full
  confidence: medium
  pattern: 'PytorchStreamWriter failed writing file|unexpected pos \d+ vs \d+|basic_ios::clear:
    iostream error'
  meaning: torch.save could not write the whole file, almost always because the volume is full.
  remedy: Enlarge the volume or its quota, or keep fewer checkpoints.
  sample: 'RuntimeError: [enforce fail at inline_container.cc:664] . unexpected pos 70432 vs 70320'
  source: PyTorch, libtorch_cpu.so

- id: torch-save-folder-missing
  category: missing-file
  pattern: 'Parent directory (?P<folder>\S+) does not exist'
  meaning: The folder {folder} does not exist, so the file could not be saved.
  remedy: Create the folder before saving, and check the volume's mountPath.
  sample: 'RuntimeError: Parent directory /checkpoints/run7 does not exist.'
  source: PyTorch, libtorch_cpu.so

- id: torch-shape-mismatch
  category: program-error
  pattern: 'mat1 and mat2 shapes cannot be multiplied|must match the size of tensor|Sizes of tensors
    must match|is invalid for input of size|Expected input batch_size \(\d+\) to match|to have \d+
    channels, but got|must be the same as input size|Dimension out of range \(expected'
  meaning: An operation was given tensors whose shapes do not fit.
  remedy: >-
    Compare the shapes in the message with the model's configuration and the batch, including the
    last, smaller batch.
  sample: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x768 and 512x10)'
  source: PyTorch, libtorch_cpu.so

- id: torch-device-mismatch
  category: program-error
  pattern: 'Expected all tensors to be on the same device|Input type \(.*\) and (?:weight|bias)
    type|Cannot copy out of meta tensor|can''t convert cuda:\d+ device type tensor|No backend type
    associated with device type'
  meaning: An operation was given tensors on different devices or of different types.
  remedy: Move the model and every input to the same device and dtype with .to().
  sample: >-
    RuntimeError: Expected all tensors to be on the same device, but found at least two devices,
    cuda:0 and cpu!
  source: PyTorch, libtorch_cpu.so and torch/_subclasses/fake_tensor.py

- id: torch-dtype-mismatch
  category: program-error
  pattern: 'mat1 and mat2 (?:must|to) have the same dtype|expected scalar type \w+ but
    found|Attempting to unscale FP16 gradients|" not implemented for ''\w+'''
  meaning: An operation was given a tensor of a type that it does not accept.
  remedy: >-
    Cast the inputs to the model's dtype, or use torch.autocast and keep trainable weights in
    float32.
  sample: 'RuntimeError: mat1 and mat2 must have the same dtype, but got Float and BFloat16'
  source: PyTorch, libtorch_cpu.so

- id: torch-index-out-of-range
  category: program-error
  confidence: medium
  pattern: 'index out of range in self|Target -?\d+ is out of bounds'
  meaning: A token id or label is outside the model's embedding table or classes.
  remedy: >-
    Check the vocabulary size, the longest position and the number of classes against the data.
  sample: 'IndexError: Target 10 is out of bounds.'
  source: PyTorch, libtorch_cpu.so

- id: torch-autograd
  category: program-error
  pattern: 'modified by an inplace operation|backward through the graph a second time|does not
    require grad and does not have a grad_fn|Recomputed values for the following tensors have
    different metadata'
  meaning: The backward pass cannot use the graph that the forward pass left.
  remedy: >-
    Look for in-place changes, tensors kept from an earlier step and detached losses.
    torch.autograd.set_detect_anomaly(True) names the operation.
  sample: 'RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn'
  source: PyTorch, libtorch_cpu.so and torch/utils/checkpoint.py

- id: torch-ddp-unused-parameters
  category: program-error
  pattern: 'Expected to have finished reduction in the prior iteration|has parameters that were not
    used in producing the loss'
  meaning: Some parameters got no gradient, which DistributedDataParallel does not allow by default.
  remedy: Freeze the unused parameters, or set find_unused_parameters=True.
  sample: >-
    RuntimeError: Expected to have finished reduction in the prior iteration before starting a new
    one.
  source: PyTorch, libtorch_cpu.so; Lightning, pytorch/strategies/ddp.py

- id: torch-ddp-ready-twice
  category: program-error
  pattern: 'Expected to mark a variable ready only once|has been marked as ready twice'
  meaning: A parameter got its gradient twice in one step of DistributedDataParallel.
  remedy: Pass use_reentrant=False to activation checkpointing, or set static_graph=True.
  sample: 'RuntimeError: Expected to mark a variable ready only once.'
  source: PyTorch, libtorch_cpu.so

- id: torch-not-finite
  category: numerics
  pattern: 'returned nan values in its|probability tensor contains either|is non-finite, so it
    cannot be clipped|invalid multinomial distribution|Monitored metric .* is not finite'
  meaning: The model produced NaN or infinite values.
  remedy: >-
    Lower the learning rate, use bfloat16 in place of float16, and check the inputs for NaN. Resume
    from a checkpoint that was saved before these values appeared.
  sample: "RuntimeError: Function 'LogBackward0' returned nan values in its 0th output."
  source: PyTorch, libtorch_cpu.so and torch/nn/utils/clip_grad.py

- id: torch-distribution-nan
  category: numerics
  pattern: 'Expected (?:parameter|value argument) .* to satisfy the constraint'
  near: '\bnan\b'
  meaning: A distribution was given NaN parameters.
  remedy: Lower the learning rate, clip the gradients, and check the inputs for NaN.
  sample: |
    ValueError: Expected parameter loc (Tensor of shape (2,)) of distribution Normal to satisfy the constraint Real(), but found invalid values:
    tensor([nan, nan])
  source: PyTorch, torch/distributions/distribution.py

- id: torch-cuda-after-fork
  category: program-error
  pattern: 'Cannot re-initialize CUDA in forked subprocess'
  meaning: A forked process tried to use CUDA after its parent had initialized CUDA.
  remedy: >-
    Use the `spawn` start method, or keep GPU work out of the dataset and other forked workers.
  sample: 'RuntimeError: Cannot re-initialize CUDA in forked subprocess.'
  source: PyTorch, torch/cuda/__init__.py

- id: torch-built-without-gpu
  category: gpu-setup
  pattern: 'Torch not compiled with CUDA enabled|Distributed package doesn''t have NCCL built in'
  meaning: The image has a build of PyTorch without GPU support.
  remedy: Install a CUDA build of PyTorch, or run on the CPU with the gloo backend.
  domain: job
  sample: 'AssertionError: Torch not compiled with CUDA enabled'
  source: PyTorch, torch/cuda/__init__.py

- id: torch-no-gpu
  category: gpu-setup
  pattern: 'ProcessGroupNCCL is only supported with GPUs|No supported gpu backend found|But your
    machine only has:|CUDAAccelerator` can not run on your system|0 active drivers \(\[\]\)'
  meaning: The container has fewer GPUs than the job asks for, or none.
  remedy: >-
    Set a limit for nvidia.com/gpu that covers the devices the job uses, and check
    CUDA_VISIBLE_DEVICES.
  sample: 'ValueError: ProcessGroupNCCL is only supported with GPUs, no GPUs found!'
  source: PyTorch, libtorch_cuda.so; Lightning, fabric/connector.py

- id: torch-toolchain-missing
  category: missing-dependency
  pattern: 'No working C\+\+ compiler found|Failed to find C compiler|Cannot find a working triton
    installation|Ninja is required to load|CUDA_HOME (?:environment variable is not set|does not
    exist)'
  meaning: Code is compiled at run time, and the image lacks a tool for it.
  remedy: >-
    Add what the message names (a compiler, ninja, triton or the CUDA toolkit) to the image, or
    build the kernels beforehand.
  sample: 'RuntimeError: Failed to find C compiler. Please specify via CC environment variable.'
  source: PyTorch, torch/_inductor/exc.py and torch/utils/cpp_extension.py; Triton, runtime/build.py

- id: torch-extension-build
  category: missing-dependency
  confidence: medium
  pattern: 'Error building extension ''|Unable to JIT load the \w+ op'
  meaning: A native extension could not be compiled at run time.
  remedy: >-
    Read the compiler's first error above. Use a devel image whose CUDA matches PyTorch's, or build
    the extension into the image.
  sample: "RuntimeError: Error building extension 'fused_adam'"
  source: PyTorch, torch/utils/cpp_extension.py; DeepSpeed, op_builder/builder.py

- id: torch-companion-version
  category: missing-dependency
  pattern: 'operator torchvision::\w+ does not exist|Couldn''t load custom C\+\+ ops|RuntimeError:
    Numpy is not available|upgrade torch to at least v'
  meaning: A package in the image does not fit the installed version of PyTorch.
  remedy: Install torch, torchvision and numpy in matching versions, in one pip command.
  sample: 'RuntimeError: operator torchvision::nms does not exist'
  source: PyTorch, libtorch_python.so; Transformers, utils/import_utils.py

- id: torch-compile-failed
  category: program-error
  confidence: low
  pattern: 'BackendCompilerFailed|InductorError|torch\._dynamo\.exc\.\w+|triton\.compiler\.errors\.CompilationError'
  meaning: torch.compile or Triton could not compile the model's code.
  remedy: >-
    Set TORCHDYNAMO_DISABLE=1 to see whether it runs uncompiled, and TORCH_LOGS=dynamo to find the
    code.
  sample: "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:"
  source: PyTorch, torch/_dynamo/exc.py

- id: triton-out-of-resources
  category: gpu-kernel
  confidence: medium
  pattern: 'out of resource: [\w ]+, Required: \d+'
  near: 'Hardware limit'
  meaning: A Triton kernel needs more on-chip memory or threads than this GPU has.
  remedy: Lower the kernel's block sizes or num_stages, or run on the GPU it was tuned for.
  sample: >-
    triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 131072, Hardware
    limit: 101376.
  source: Triton, runtime/errors.py

- id: torch-hints
  role: harmless
  pattern: 'Set TORCHDYNAMO_VERBOSE=1|Set TORCH_LOGS="\+dynamo"|You can suppress this exception and
    fall back to eager|Failed to initialize NumPy|Failed to load image Python extension|This
    DataLoader will create \d+ worker processes'
  near: 'TORCH|torch|DataLoader|NumPy'
  unless: 'Error: .*Set TORCH'
  sample: "UserWarning: Failed to initialize NumPy: No module named 'numpy'"
  source: PyTorch, torch/_dynamo/exc.py and libtorch_python.so

- id: lightning-metric-missing
  category: bad-arguments
  confidence: medium
  pattern: 'Early stopping conditioned on metric .* which is not available|could not find the
    monitored key'
  meaning: A callback monitors a metric that the model does not log.
  remedy: Set `monitor` to a name that the model passes to self.log.
  sample: 'RuntimeError: Early stopping conditioned on metric `val_loss` which is not available.'
  source: Lightning, pytorch/callbacks/early_stopping.py

- id: lightning-misconfigured
  category: bad-arguments
  confidence: low
  pattern: 'MisconfigurationException'
  meaning: Lightning refused the Trainer's settings.
  remedy: Change the argument of the Trainer or callback that the message names.
  sample: >-
    lightning.fabric.utilities.exceptions.MisconfigurationException: `max_epochs` must be a
    non-negative integer or -1.
  source: Lightning, fabric/utilities/exceptions.py

- id: lightning-stopping
  role: teardown
  pattern: 'Child process with PID \d+ terminated with code|Received SIGTERM: \d+|Detected
    KeyboardInterrupt, attempting graceful'
  sample: >-
    [rank: 1] Child process with PID 93 terminated with code 1. Forcefully terminating all other
    processes
  source: Lightning, fabric/strategies/launchers/subprocess_script.py
