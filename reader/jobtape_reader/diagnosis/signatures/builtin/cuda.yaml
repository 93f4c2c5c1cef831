# NVIDIA's runtime, driver and libraries, and the extensions that are built on them.

- id: cuda-out-of-memory
  category: gpu-out-of-memory
  pattern: '(?i)CUDA out of memory|CUDA(?: runtime| driver)? (?:error|failure)\b.{0,24}out of
    memory|\[CUDA\]: out of
    memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|torch\.(?:cuda\.)?OutOfMemoryError|cuda\.memory\.OutOfMemoryError|cudaMalloc
    failed: out of memory'
  unless: 'Search for `cuda|(?i:failed to alloc\w* .* (?:from device|on host))'
  meaning: The GPU ran out of memory.
  remedy: >-
    Lower the batch size or sequence length, use mixed precision or activation checkpointing, or
    shard the model over more GPUs. If much memory is reserved but unallocated, set
    PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.
  sample: >-
    torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.50 GiB. GPU 0 has a total
    capacity of 79.10 GiB of which 1.20 GiB is free.
  source: PyTorch, libc10_cuda.so

- id: cuda-library-allocation
  category: gpu-out-of-memory
  confidence: medium
  pattern: 'CU(?:BLAS|DNN|SPARSE|SOLVER)_STATUS_ALLOC_FAILED|CUFFT_ALLOC_FAILED|DEVICE_ALLOCATION_FAILED|Unable
    to find a valid cuDNN algorithm'
  meaning: A CUDA library found no GPU memory for its workspace.
  remedy: >-
    Lower the batch size, and check that no other process or framework holds the same GPU's memory.
  sample: 'RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`'
  source: PyTorch, ATen/cuda/Exceptions.h and libtorch_cuda.so

- id: cuda-allocator-nvml
  category: gpu-out-of-memory
  confidence: low
  pattern: 'NVML_SUCCESS == r INTERNAL ASSERT FAILED'
  meaning: >-
    PyTorch's allocator failed to query the GPU, as it does when a MIG slice runs out of memory.
  remedy: Lower the batch size, or request a larger slice or a whole GPU.
  sample: 'RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":995'
  source: PyTorch, libc10_cuda.so

- id: cuda-ecc
  category: gpu-hardware
  pattern: '(?i)uncorrectable ECC
    error|cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|double[- ]bit ECC error'
  unless: 'Search for `cuda'
  meaning: The GPU's memory had an error that ECC could not correct.
  remedy: >-
    Cordon the node and have its GPU reset or replaced. Resume from the last checkpoint on another
    node.
  sample: 'RuntimeError: CUDA error: uncorrectable ECC error encountered'
  source: CUDA runtime, libcudart.so

- id: cuda-nvlink
  category: gpu-hardware
  pattern: 'uncorrectable NVLink
    error|cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE|Invalid access of peer GPU
    memory over nvlink'
  unless: 'Search for `cuda'
  meaning: A transfer between GPUs over NVLink failed.
  remedy: >-
    Look for Xid and SXid lines in the node's kernel log, cordon the node, and resume the job on
    another node.
  sample: >-
    torch.AcceleratorError: CUDA error: uncorrectable NVLink error detected during the execution
  source: CUDA runtime, libcudart.so

- id: cuda-device-lost
  category: gpu-hardware
  pattern: 'GPU is lost|GpuIsLost|fallen off the bus|GPU requires (?:restart|reset)|Unable to
    determine the device handle for (?:GPU|gpu)'
  meaning: The node lost contact with a GPU.
  remedy: Cordon the node and have it rebooted or repaired. Run the job again on another node.
  sample: 'pynvml.NVMLError_GpuIsLost: GPU is lost'
  source: nvidia-ml-py, pynvml.py

- id: cuda-xid-hardware
  category: gpu-hardware
  pattern: '\bXid(?: \([^)]*\))?:? (?P<xid>48|62|64|74|79|94|95|119|120)\b'
  meaning: The driver reported Xid {xid}, a fault of the GPU or its links.
  remedy: >-
    Cordon the node and have its GPU checked with `dcgmi diag`. Resume the job on another node.
  sample: 'NVRM: Xid (PCI:0000:4e:00): 74, pid=311, NVLink: fatal error detected on link 3'
  source: NVIDIA open-gpu-kernel-modules, nverror.h

- id: cuda-xid-program
  category: gpu-kernel
  confidence: medium
  pattern: '\bXid \([^)]*\): (?P<xid>13|31|43)\b'
  meaning: >-
    The driver reported Xid {xid}, which usually means that a GPU kernel made an invalid memory
    access.
  remedy: >-
    Run the step under compute-sanitizer. Suspect the GPU only if the error always happens on the
    same node.
  sample: 'NVRM: Xid (PCI:0000:4e:00): 31, pid=311, name=python, MMU Fault'
  source: NVIDIA open-gpu-kernel-modules, nverror.h

- id: cuda-device-assert
  category: gpu-kernel
  pattern: 'device-side assert triggered|cudaErrorAssert\b|CUDA_ERROR_ASSERT\b'
  unless: 'Search for `cuda'
  meaning: An assertion failed inside a GPU kernel, most often on an index that is out of range.
  remedy: >-
    Check token ids against the embedding's size and labels against the number of classes. Set
    CUDA_LAUNCH_BLOCKING=1, or run the batch on the CPU, to find the operation.
  sample: 'RuntimeError: CUDA error: device-side assert triggered'
  source: CUDA runtime, libcudart.so

- id: cuda-kernel-assertion
  category: gpu-kernel
  pattern: 'block: ?\[\d+, ?\d+, ?\d+\], thread: ?\[\d+, ?\d+, ?\d+\]:? Assertion'
  unless: 'probability tensor contains'
  meaning: >-
    An assertion failed inside a GPU kernel, most often on an index or a label that is out of range.
  remedy: >-
    Read the assertion's condition, and check token ids, positions and labels against the sizes of
    the model's tables.
  sample: >-
    Indexing.cu:1290: indexSelectLargeIndex: block: [12,0,0], thread: [7,0,0] Assertion `srcIndex <
    srcSelectDimSize` failed.
  source: CUDA runtime, cudaErrorAssert in driver_types.h

- id: cuda-illegal-access
  category: gpu-kernel
  pattern: 'an illegal (?:memory access|instruction) was encountered|(?i:CUDA
    (?:error|failure))\b.{0,24}(?:misaligned address|hardware stack error|invalid program
    counter)|CUDA_ERROR_(?:ILLEGAL_(?:ADDRESS|INSTRUCTION)|MISALIGNED_ADDRESS)|cudaErrorIllegalAddress'
  unless: 'Search for `cuda'
  meaning: A GPU kernel made an illegal access or ran an illegal instruction.
  remedy: >-
    Find the kernel with CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer, starting with custom and fused
    kernels. Suspect the GPU only if the error always happens on the same node.
  sample: 'RuntimeError: CUDA error: an illegal memory access was encountered'
  source: CUDA runtime, libcudart.so

- id: cuda-launch-failure
  category: gpu-kernel
  confidence: medium
  pattern: 'unspecified launch failure|CUDA_ERROR_LAUNCH_(?:FAILED|TIMEOUT)|the launch timed out and
    was terminated'
  meaning: A GPU kernel died while it ran, from an invalid memory access or from a fault of the GPU.
  remedy: >-
    Look for Xid lines in the node's kernel log. If it recurs on other nodes, find the kernel with
    CUDA_LAUNCH_BLOCKING=1.
  domain: unknown
  retry: true
  sample: 'RuntimeError: CUDA error: unspecified launch failure'
  source: CUDA runtime, libcudart.so

- id: cuda-launch-configuration
  category: gpu-kernel
  confidence: medium
  pattern: 'invalid configuration argument|too many resources requested for launch|(?:CUDA
    error|\[CUDA\]): invalid argument'
  meaning: A GPU kernel was launched with sizes or arguments that the device does not accept.
  remedy: >-
    Look for an empty or very large tensor at that step, and use smaller blocks in a custom kernel.
  sample: 'RuntimeError: CUDA error: invalid configuration argument'
  source: CUDA runtime, libcudart.so

- id: cuda-library-failed
  category: gpu-kernel
  confidence: low
  pattern: 'CU(?:BLAS|DNN|SOLVER|SPARSE)_STATUS_(?:EXECUTION_FAILED|INTERNAL_ERROR|MAPPING_ERROR)|CUFFT_INTERNAL_ERROR'
  meaning: >-
    A CUDA library call failed, often after an earlier kernel's fault or with GPU memory nearly
    full.
  remedy: Set CUDA_LAUNCH_BLOCKING=1 to see the first error, and try a smaller batch.
  sample: >-
    RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx(handle)`
  source: PyTorch, ATen/cuda/Exceptions.h

- id: cuda-library-not-initialized
  category: gpu-setup
  confidence: low
  pattern: 'CU(?:BLAS|DNN)_STATUS_NOT_INITIALIZED|Could not create cudnn handle|unable to find an
    engine to execute this computation'
  meaning: A CUDA library could not start, because its version does not fit or GPU memory is full.
  remedy: >-
    Check that LD_LIBRARY_PATH holds no second cuDNN or cuBLAS, and that the GPU has free memory.
  sample: 'RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED'
  source: PyTorch, ATen/cuda/Exceptions.h and libtorch_cuda.so

- id: cuda-driver-too-old
  category: gpu-setup
  pattern: 'CUDA driver version is insufficient|NVIDIA driver on your system is too
    old|cudaErrorInsufficientDriver|PTX was compiled with an unsupported
    toolchain|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|not supported in the installed CUDA driver|forward
    compatibility was attempted on non supported HW'
  unless: 'Search for `cuda'
  meaning: The node's NVIDIA driver is older than the image's CUDA needs, or is not mounted at all.
  remedy: >-
    Use an image built for an older CUDA, or nodes with a newer driver. Check that the container has
    a limit for nvidia.com/gpu.
  sample: 'RuntimeError: The NVIDIA driver on your system is too old (found version 11040).'
  source: PyTorch, libc10_cuda.so; CUDA runtime, libcudart.so

- id: cuda-driver-mismatch
  category: gpu-setup
  pattern: 'Driver/library version mismatch|NVML/RM version mismatch|unsupported display driver /
    cuda driver combination|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH'
  meaning: The driver's libraries and its kernel module are of different versions.
  remedy: >-
    Reboot the node if its driver was just upgraded. Remove any driver or cuda-compat libraries from
    the image.
  domain: infrastructure
  retry: true
  sample: 'Failed to initialize NVML: Driver/library version mismatch'
  source: nvidia-ml-py, pynvml.py; CUDA runtime, libcudart.so

- id: cuda-no-device
  category: gpu-setup
  pattern: 'no CUDA-capable device is detected|No CUDA GPUs are available|Found no NVIDIA
    driver|CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice|CUDA driver is a stub library|NVML Shared Library
    Not Found|Driver Not Loaded|communicate with the NVIDIA driver|libcuda\.so cannot
    found|lib(?:cuda|nvidia-ml)\.so(?:\.1)?: cannot open shared object'
  unless: 'Search for `cuda|Could not load dynamic library|failed call to cuInit|NCCL INFO'
  meaning: The container sees no GPU or no NVIDIA driver.
  remedy: >-
    Set a limit for nvidia.com/gpu and the runtime class that the cluster needs, and check that
    CUDA_VISIBLE_DEVICES does not hide the GPUs.
  sample: 'RuntimeError: No CUDA GPUs are available'
  source: PyTorch, libc10_cuda.so; CUDA runtime, libcudart.so; nvidia-ml-py, pynvml.py

- id: cuda-no-kernel-image
  category: gpu-setup
  pattern: 'no kernel image is available|device kernel image is
    invalid|CUDA_ERROR_NO_BINARY_FOR_GPU|CUDA error: invalid device function|PTX JIT compilation
    failed|Unsupported gpu architecture|is not defined for option ''gpu-name'''
  meaning: The program has no GPU code for this model of GPU.
  remedy: >-
    Install builds that cover the GPU's compute capability, or rebuild with it in
    TORCH_CUDA_ARCH_LIST. A nodeSelector can keep the job on GPUs that the image supports.
  domain: job
  sample: 'RuntimeError: CUDA error: no kernel image is available for execution on the device'
  source: CUDA runtime, libcudart.so

- id: cuda-invalid-ordinal
  category: gpu-setup
  pattern: 'invalid device ordinal|CUDA_ERROR_INVALID_DEVICE\b|device >= 0 && device < num_gpus'
  meaning: The program asked for a GPU number that the container does not have.
  remedy: >-
    Start no more processes per pod than its GPU limit, and choose the device by LOCAL_RANK, not by
    RANK.
  domain: job
  sample: 'RuntimeError: CUDA error: invalid device ordinal'
  source: CUDA runtime, libcudart.so

- id: cuda-fabric-not-ready
  category: gpu-setup
  pattern: 'system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY'
  meaning: The node's NVSwitch fabric is not ready, so CUDA cannot start.
  remedy: >-
    Have nvidia-fabricmanager started on the node, in the same version as the driver, or run on
    another node.
  domain: infrastructure
  retry: true
  sample: >-
    RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized
  source: CUDA runtime, libcudart.so

- id: cuda-device-busy
  category: gpu-setup
  confidence: medium
  pattern: 'busy or unavailable|CUDA_ERROR_DEVICE_UNAVAILABLE'
  near: 'CUDA|cuda'
  meaning: The GPU is held by another process or is in a bad state.
  remedy: >-
    Check `nvidia-smi` on the node for leftover processes and an exclusive compute mode, or run on
    another node.
  domain: infrastructure
  retry: true
  sample: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable'
  source: CUDA runtime, libcudart.so

- id: cuda-cannot-start
  category: gpu-setup
  confidence: medium
  pattern: 'CUDA unknown error - this may be|Unexpected error from cudaGetDeviceCount|CUDA driver
    initialization failed|Failed to initialize NVML'
  meaning: The GPU's driver could not be initialized in the container.
  remedy: >-
    Run `nvidia-smi` in a pod on that node. If it fails too, cordon the node and have its driver and
    device plugin checked.
  retry: true
  sample: 'RuntimeError: CUDA unknown error - this may be due to an incorrectly set up environment'
  source: PyTorch, libc10_cuda.so

- id: cuda-unknown-error
  category: gpu-hardware
  confidence: low
  pattern: 'CUDA error: unknown error|CUDA_ERROR_UNKNOWN'
  meaning: The driver failed without saying why, as it does when a GPU is lost.
  remedy: Look for Xid lines in the node's kernel log, and run the job again on another node.
  sample: 'RuntimeError: CUDA error: unknown error'
  source: CUDA runtime, libcudart.so

- id: cuda-library-versions
  category: gpu-setup
  pattern: 'Loaded runtime CuDNN library|cuDNN version
    incompatibility|CUDNN_STATUS_(?:SUBLIBRARY_)?VERSION_MISMATCH|mismatches the version that was
    used to compile|does not match the version torch was compiled with|compiled with different CUDA
    (?:major )?versions'
  unless: 'DS_SKIP_CUDA_CHECK=1|APIs are compatible'
  meaning: Parts of the image were built for different versions of CUDA or cuDNN.
  remedy: >-
    Build the image with one version of CUDA and cuDNN, and remove other copies from
    LD_LIBRARY_PATH.
  domain: job
  sample: >-
    RuntimeError: The detected CUDA version (11.8) mismatches the version that was used to compile
    PyTorch (13.0).
  source: >-
    PyTorch, torch/utils/cpp_extension.py; XLA, xla_cuda_plugin.so; DeepSpeed, op_builder/builder.py

- id: cuda-gpu-too-old
  category: gpu-setup
  pattern: 'FlashAttention only supports Ampere|Bfloat16 is only supported on GPUs|setup doesn''t
    support bf16|is not supported for the current GPU\. Minimum capability|CUDA Device does not
    support bfloat16'
  meaning: The job uses a feature that this GPU lacks, or it sees no GPU.
  remedy: >-
    Select nodes with a newer GPU, or use float16 and another attention or quantization method.
  domain: job
  sample: 'RuntimeError: FlashAttention only supports Ampere GPUs or newer.'
  source: FlashAttention, csrc/flash_attn/flash_api.cpp; vLLM, platforms/cuda.py

- id: cuda-flash-attention-dtype
  category: program-error
  pattern: 'FlashAttention only supports? fp16'
  meaning: FlashAttention was given tensors that are not in half precision.
  remedy: Load the model in bfloat16 or float16, or run it under torch.autocast.
  sample: 'RuntimeError: FlashAttention only support fp16 and bf16 data type'
  source: FlashAttention, csrc/flash_attn/flash_api.cpp

- id: cuda-bitsandbytes-setup
  category: gpu-setup
  pattern: 'CUDA Setup failed despite|Configured (?:CUDA|ROCm) binary not found'
  meaning: bitsandbytes has no library for the image's version of CUDA.
  remedy: Run `python -m bitsandbytes` in the image, and install a release built for its CUDA.
  domain: job
  sample: 'RuntimeError: CUDA Setup failed despite GPU being available.'
  source: bitsandbytes, cextension.py

- id: cuda-stock-hints
  role: harmless
  pattern: 'might be asynchronously reported|For debugging consider passing
    (?:CUDA_LAUNCH_BLOCKING|AMD_SERIALIZE_KERNEL|HIP_LAUNCH_BLOCKING)|Compile with
    `TORCH_USE_(?:CUDA|HIP)_DSA`|Search for `(?:cuda|hip)Error|Device-side assertions were
    explicitly omitted'
  unless: '(?:CUDA|HIP) error:'
  sample: For debugging consider passing CUDA_LAUNCH_BLOCKING=1
  source: PyTorch, libc10_cuda.so

- id: cuda-shutting-down
  role: teardown
  pattern: 'driver shutting down|cudaErrorCudartUnloading|CUDA_ERROR_DEINITIALIZED|CUDA warning:
    .*\(function \w+\)|Producer process has been terminated before all shared CUDA'
  sample: 'what(): CUDA error: driver shutting down'
  source: CUDA runtime, libcudart.so

- id: cuda-probe-warnings
  role: harmless
  pattern: 'Can''t initialize NVML|No CUDA runtime is found, using CUDA_HOME|bitsandbytes was
    compiled without GPU support'
  sample: "UserWarning: Can't initialize NVML"
  source: PyTorch, torch/cuda/__init__.py; bitsandbytes, cextension.py
