# AMD's HIP and HSA runtimes. RCCL prints NCCL's messages, which are in collectives.yaml.

- id: rocm-out-of-memory
  category: gpu-out-of-memory
  pattern: 'HIP out of memory|HIP (?:error|failure):? ''?out of memory|hipErrorOutOfMemory'
  near: 'HIP|hip'
  unless: 'Search for `hip'
  meaning: The GPU ran out of memory.
  remedy: >-
    Lower the batch size or sequence length, use activation checkpointing, or shard the model over
    more GPUs.
  sample: 'torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB.'
  source: ROCm CLR, hipamd/src/hip_error.cpp

- id: rocm-out-of-resources
  category: gpu-out-of-memory
  confidence: medium
  pattern: 'HSA_STATUS_ERROR_OUT_OF_RESOURCES'
  meaning: The GPU's runtime could not allocate what a kernel needs, usually memory.
  remedy: Leave more GPU memory free, and run fewer processes on each GPU.
  sample: >-
    Queue 0x7f10 aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed to
    allocate the necessary resources.
  source: ROCR Runtime, core/runtime/hsa.cpp

- id: rocm-memory-fault
  category: gpu-kernel
  pattern: 'Memory access fault by GPU
    node|HSA_STATUS_ERROR_(?:MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|ILLEGAL_INSTRUCTION|EXCEPTION)'
  unless: 'ECC'
  meaning: A GPU kernel made an illegal access or raised an exception.
  remedy: >-
    Find the kernel with AMD_SERIALIZE_KERNEL=3, and check indices against the sizes of their
    tensors.
  sample: >-
    Memory access fault by GPU node-2 (Agent handle: 0x55d0) on address 0x7f3a000. Reason: Page not
    present or supervisor privilege.
  source: ROCR Runtime, core/runtime/runtime.cpp

- id: rocm-hardware-exception
  category: gpu-hardware
  confidence: medium
  pattern: 'HW Exception by GPU node|Memory access fault by GPU node.*ECC|hipErrorECCNotCorrectable'
  meaning: The GPU hung or had a memory error.
  remedy: Look for amdgpu lines in the node's kernel log, and run the job again on another node.
  sample: 'HW Exception by GPU node-3 (Agent handle: 0x55d0) reason :GPU Hang'
  source: ROCR Runtime, core/runtime/runtime.cpp

- id: rocm-no-device
  category: gpu-setup
  pattern: 'no ROCm-capable device is detected|No HIP GPUs are available|hipErrorNoDevice|Unable to
    open /dev/kfd'
  near: 'ROC|HIP|hip|/dev/kfd'
  unless: 'Search for `hip'
  meaning: The container sees no AMD GPU.
  remedy: >-
    Set a limit for amd.com/gpu, and add the groups that own /dev/kfd and /dev/dri to
    supplementalGroups.
  sample: 'RuntimeError: HIP error: no ROCm-capable device is detected'
  source: ROCm CLR, hipamd/src/hip_error.cpp

- id: rocm-no-code-for-gpu
  category: gpu-setup
  pattern: 'hipErrorNoBinaryForGpu|HIP error: invalid device function|rocBLAS error: Cannot read
    .*TensileLibrary'
  near: 'HIP|hip|rocBLAS'
  unless: 'Search for `hip'
  meaning: The program has no GPU code for this model of AMD GPU.
  remedy: >-
    Install builds that cover the GPU's gfx architecture, or rebuild with it in PYTORCH_ROCM_ARCH.
  domain: job
  sample: 'hipErrorNoBinaryForGpu: Unable to find code object for all current devices!'
  source: ROCm CLR, hipamd/src/hip_code_object.cpp
