# Faults of a GPU, recorded without one: each program raises or prints a message composed from the
# source in `made_from`. The launchers, the tracebacks and the peers' errors on Gloo are real.
# The answers are model-labelled.

- name: cuda-out-of-memory
  made_from: &allocator PyTorch, c10/cuda/CUDACachingAllocator.cpp
  files:
    device.py: &device |
      """What a build of PyTorch for CUDA would say."""

      import datetime
      import os

      import torch

      RANK = int(os.environ.get("RANK", 0))
      GROUP = f"[PG ID 0 PG GUID 0(default_pg) Rank {RANK}] "
      HINTS = (
          "CUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might be incorrect.\n"
          "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"
          "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.\n"
      )


      def say(text):
          os.write(2, f"{text}\n".encode())


      def out_of_memory(wanted):
          return torch.OutOfMemoryError(
              f"CUDA out of memory. Tried to allocate {wanted}. GPU {os.environ.get('LOCAL_RANK', 0)} has a total capacity of 79.19 GiB of which 1.06 GiB is free. "
              "Including non-PyTorch memory, this process has 78.12 GiB memory in use. Of the allocated memory 74.90 GiB is allocated by PyTorch, "
              f"and 2.47 GiB is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True "
              "to avoid fragmentation.  See documentation for Memory Management  (https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)"
          )


      def cuda_error(text):
          return torch.AcceleratorError(f"CUDA error: {text}\n{HINTS}")


      def nccl_log(line, text):
          now = datetime.datetime.now()
          say(f"[rank{RANK}]:[E{now.month}{now:%d %H:%M:%S.%f}000 ProcessGroupNCCL.cpp:{line}] {text}")


      def watchdog_dies(what, function, source):
          library = "(0x7f3c5a1e{:04x} in /opt/venv/lib/python3.11/site-packages/torch/lib/{})"
          frames = [
              ("c10::Error::Error(c10::SourceLocation, std::string)", "libc10.so"),
              ("c10d::ProcessGroupNCCL::Watchdog::runLoop()", "libtorch_cuda.so"),
              ("c10d::ProcessGroupNCCL::Watchdog::run()", "libtorch_cuda.so"),
          ]
          stack = "".join(f"frame #{n}: {name} + 0x{0x80 + 41 * n:x} {library.format(977 * n, so)}\n" for n, (name, so) in enumerate(frames))
          text = f"{GROUP}Process group watchdog thread terminated with exception: {what}\nException raised from {function} at /pytorch/{source} (most recent call first):\n{stack}"
          nccl_log(2068, text)
          say(f"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  {text}")
          os.abort()
    loop.py: &loop |
      import logging
      import os
      import time

      import torch
      import torch.distributed as dist

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      logging.basicConfig(level=logging.INFO, format="[%(asctime)s][%(name)s][%(levelname)s] - %(message)s")
      log = logging.getLogger("train")
      if "RANK" in os.environ:
          dist.init_process_group("gloo")


      class Model(torch.nn.Linear):
          def forward(self, inputs, failure):
              if isinstance(failure, Exception):
                  raise failure
              return super().forward(inputs)


      def fit(fault, steps=30):
          model = Model(32, 1)
          if dist.is_initialized():
              model = torch.nn.parallel.DistributedDataParallel(model)
          optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
          for step in range(1, steps + 1):
              loss = model(torch.randn(16, 32), fault(step)).square().mean()
              optimizer.zero_grad()
              loss.backward()
              optimizer.step()
              time.sleep(0.05)
              if step % 2 == 0 and os.environ.get("LOCAL_RANK", "0") == "0":
                  log.info("step %d | loss %.4f", step, loss.item())
    train.py: |
      import device
      from loop import fit

      fault = lambda step: (device.RANK, step) == (1, 17) and device.out_of_memory("9.27 GiB")
      fit(fault)
  command: &one-pod torchrun --nproc-per-node 2 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: gpu-out-of-memory, key_line: ["CUDA out of memory"], rank: 1}

- name: cuda-caught-out-of-memory-then-nan
  made_from: *allocator
  trap: true
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      import torch
      from loop import fit, log


      def check(step):
          if step == 23:
              raise RuntimeError(f"Loss is {float('nan')} at step {step}, stopping training")


      for size in (128, 64, 32):
          log.info("trying a batch size of %d", size)
          fault = check if size == 32 else lambda step: device.out_of_memory(f"{size / 8:.2f} GiB")
          try:
              fit(fault)
          except torch.OutOfMemoryError as error:
              log.warning("halving the batch size: %s", error)
  command: python train.py
  answer: {category: numerics, key_line: ["Loss is nan at step 23"]}

- name: cuda-caught-out-of-memory-then-silent-exit
  made_from: *allocator
  trap: true
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import os

      import device
      import torch
      from loop import fit, log

      fault = lambda step: device.out_of_memory("12.00 GiB")
      try:
          fit(fault)
      except torch.OutOfMemoryError:
          log.exception("a batch of 64 does not fit; using 32")
      fit(lambda step: step == 70 and os._exit(1), steps=100)
  command: python train.py
  answer: {category: unknown, key_line: null}

- name: cuda-device-side-assert
  made_from: PyTorch, aten/src/ATen/native/cuda/Loss.cu and c10/cuda/CUDAException.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import fit


      def fault(step):
          if step == 19:
              for thread in range(32):
                  device.say(
                      "/pytorch/aten/src/ATen/native/cuda/Loss.cu:245: nll_loss_forward_reduce_cuda_kernel_2d: "
                      f"block: [0,0,0], thread: [{thread},0,0] Assertion `t >= 0 && t < n_classes` failed."
                  )
              return device.cuda_error("device-side assert triggered")


      fit(fault)
  command: python train.py
  answer: {category: gpu-kernel, key_line: ["Assertion `t >= 0 && t < n_classes` failed", "device-side assert triggered"]}

- name: cuda-illegal-access-in-one-replica
  made_from: PyTorch, c10/cuda/CUDAException.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import fit

      fault = lambda step: (device.RANK, step) == (1, 12) and device.cuda_error("an illegal memory access was encountered")
      fit(fault)
  replicas: &two
    - &of-two torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 train.py
    - *of-two
  timeout: 120
  answer: {category: gpu-kernel, key_line: ["an illegal memory access was encountered"], replica: 1, rank: 1}

- name: nccl-watchdog-carries-ecc-error
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp and c10/cuda/CUDAException.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import fit


      def fault(step):
          if (device.RANK, step) == (2, 21):
              error = device.cuda_error("uncorrectable ECC error encountered")
              device.watchdog_dies(error, "c10_cuda_check_implementation", "c10/cuda/CUDAException.cpp:44")


      fit(fault)
  replicas: &three
    - &of-three torchrun --nnodes 3 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 train.py
    - *of-three
    - *of-three
  timeout: 120
  answer: {category: gpu-hardware, key_line: ["uncorrectable ECC error"], replica: 2, rank: 2}

- name: cuda-nvlink-error-after-skipped-batch
  made_from: PyTorch, c10/cuda/CUDACachingAllocator.cpp and c10/cuda/CUDAException.cpp
  trap: true
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import fit, log


      def fault(step):
          if (device.RANK, step) == (0, 5):
              log.warning("skipping a long batch: %s", device.out_of_memory("3.50 GiB"))
          if (device.RANK, step) == (1, 25):
              return device.cuda_error("uncorrectable NVLink error detected during the execution")


      fit(fault)
  command: *one-pod
  timeout: 120
  answer: {category: gpu-hardware, key_line: ["uncorrectable NVLink error"], rank: 1}

- name: cuda-driver-mismatch
  made_from: PyTorch, c10/cuda/CUDAFunctions.cpp
  files:
    train.py: |
      import torch

      failure = RuntimeError(
          "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling NumCudaDevices() "
          "that might have already set an error? Error 803: system has unsupported display driver / cuda driver combination"
      )


      def _cuda_init():
          raise failure


      torch._C._cuda_getDeviceCount, torch._C._cuda_init, torch.cuda._cudart = int, _cuda_init, object()
      print("Building the model", flush=True)
      torch.cuda.current_device()
  command: python train.py
  answer: {category: gpu-setup, key_line: ["Error 803: system has unsupported display driver"]}

- name: cuda-no-kernel-image
  made_from: PyTorch, torch/cuda/__init__.py and c10/cuda/CUDAException.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import warnings

      import device
      from loop import fit, log

      name = "NVIDIA B200"
      notice = (
          f"\n{name} with CUDA capability sm_100 is not compatible with the current PyTorch installation.\n"
          "The current PyTorch install supports CUDA capabilities sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90.\n"
          f"If you want to use the {name} GPU with PyTorch, please check the instructions at https://pytorch.org/get-started/locally/\n"
      )
      warnings.warn(notice)
      log.info("training on %s", name)
      fault = lambda step: device.cuda_error("no kernel image is available for execution on the device")
      fit(fault)
  command: python train.py
  answer: {category: gpu-setup, key_line: ["no kernel image is available", "is not compatible with the current PyTorch installation"]}

- name: nccl-timeout-across-replicas
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import time

      from device import GROUP, RANK, nccl_log, watchdog_dies
      from loop import fit

      STUCK, WORK = 1, 4821


      def dump(source, enqueued):
          nccl_log(
              1806,
              f"{GROUP}Received a dump signal due to a collective timeout from {source} and we will try our best to dump the debug info. "
              f"Last enqueued NCCL work: {enqueued}, last completed NCCL work: {WORK - 1}.This is most likely caused by incorrect usages of collectives, "
              "e.g., wrong sizes used across ranks, the order of collectives is not same for all ranks or the scheduled collective, for some reason, "
              "didn't run. Additionally, this can be caused by GIL deadlock or other reasons such as network errors or bugs in the communications library (e.g. NCCL), etc. ",
          )
          nccl_log(1522, f"{GROUP}ProcessGroupNCCL preparing to dump debug info. Include stack trace: 1")


      def fault(step):
          if step < 21:
              return
          time.sleep(8)
          if RANK == STUCK:
              time.sleep(0.6)
              nccl_log(1745, f"{GROUP}Observed flight recorder dump signal from another rank via TCPStore.")
              dump(" rank 2", WORK - 1)
              time.sleep(60)
          timeout = (
              f"[Rank {RANK}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={WORK}, OpType=ALLREDUCE, NumelIn=6553600, "
              f"NumelOut=6553600, Timeout(ms)=8000) ran for {8012 + 9 * RANK} milliseconds before timing out."
          )
          nccl_log(685, timeout)
          nccl_log(2252, f"{GROUP} failure detected by watchdog at work sequence id: {WORK} PG status: last enqueued work: {WORK}, last completed work: {WORK - 1}")
          time.sleep(0.4)
          dump("this local rank", WORK)
          time.sleep(2)
          nccl_log(746, f"[Rank {RANK}] Some NCCL operations have failed or timed out. Due to the asynchronous nature of CUDA kernels, subsequent GPU operations might run on corrupted/incomplete data.")
          nccl_log(760, f"[Rank {RANK}] To avoid data inconsistency, we are taking the entire process down.")
          watchdog_dies(timeout, "checkTimeout", "torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:688")


      fit(fault)
  replicas: *three
  timeout: 120
  answer: {category: hang, key_line: ["Watchdog caught collective operation timeout"], replica: 1, rank: 1}

- name: nccl-remote-error-without-cause
  made_from: PyTorch, torch/csrc/distributed/c10d/NCCLUtils.cpp; NCCL, src/init.cc and src/misc/socket.cc
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import fit

      ERROR = (
          "NCCL error: remote process exited or there was a network error, NCCL version 2.27.5\n"
          "ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.\n"
          "Last error:\nsocketProgress: Connection closed by remote peer 192.0.2.17<41622>"
      )
      SOURCE = "torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:2585"

      fit(lambda step: step == 27 and device.watchdog_dies(ERROR, "checkForNCCLErrorsInternal", SOURCE))
  command: torchrun --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: peer-lost, key_line: ["remote process exited or there was a network error", "ncclRemoteError", "Connection closed by remote peer"]}

- name: rocm-memory-access-fault
  made_from: ROCR-Runtime, core/runtime/runtime.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import os

      import device
      from loop import fit


      def fault(step):
          if (device.RANK, step) == (1, 15):
              device.say("Memory access fault by GPU node-3 (Agent handle: 0x55d0c8a41f20) on address 0x7f1b2c600000. Reason: Page not present or supervisor privilege.")
              os.abort()


      fit(fault)
  command: *one-pod
  timeout: 120
  answer: {category: gpu-kernel, key_line: ["Memory access fault by GPU node-3"], rank: 1}

- name: vllm-kv-cache-too-small
  made_from: vLLM, vllm/v1/core/kv_cache_planning.py, vllm/v1/engine/core.py, vllm/v1/engine/utils.py and vllm/logger.py
  files:
    serve.py: |
      import logging
      import multiprocessing
      import sys

      TOO_SMALL = (
          "To serve at least one request with the model's max seq len (131072), (16.0 GiB KV cache is needed, which is larger than the available KV cache "
          "memory (4.62 GiB). Based on the available memory, the estimated maximum model length is 37840. Try increasing `gpu_memory_utilization` when "
          "initializing the engine (this flag also controls CPU memory reservation on the CPU backend, despite its name). Decreasing `max_model_len` also "
          "reduces what is needed. See https://docs.vllm.ai/en/latest/configuration/conserving_memory/ for more details."
      )
      FAILED = "Engine core initialization failed. See root cause above. Failed core proc(s): {'EngineCore': 1}"


      class EveryLine(logging.Formatter):
          def format(self, record):
              prefix, _, text = super().format(record).partition("] ")
              return "\n".join(f"{prefix}] {line}" for line in text.split("\n"))


      handler = logging.StreamHandler(sys.stdout)
      handler.setFormatter(EveryLine("(%(processName)s pid=%(process)d) %(levelname)s %(asctime)s [%(filename)s:%(lineno)d] %(message)s", "%m-%d %H:%M:%S"))
      logging.basicConfig(level=logging.INFO, handlers=[handler])


      def _check_enough_kv_cache_memory():
          raise ValueError(TOO_SMALL)


      def _initialize_kv_caches():
          logging.info("Available KV cache memory: %s GiB", 4.62)
          _check_enough_kv_cache_memory()


      def run_engine_core():
          try:
              logging.info("Starting to load model /models/chat-8b...")
              _initialize_kv_caches()
          except Exception as e:
              logging.exception("EngineCore failed to start.")
              raise e


      def wait_for_engine_startup(engine):
          engine.join()
          raise RuntimeError(FAILED)


      multiprocessing.current_process().name = "APIServer"
      logging.info("Using max model len %d", 131072)
      engine = multiprocessing.Process(target=run_engine_core, name="EngineCore")
      engine.start()
      wait_for_engine_startup(engine)
  command: python serve.py
  answer: {category: gpu-out-of-memory, key_line: ["larger than the available KV cache memory"]}

- name: xla-gpu-out-of-memory
  made_from: XLA, xla/tsl/framework/bfc_allocator.cc and xla/stream_executor/integrations/tf_allocator_adapter.cc
  files:
    train.py: |
      import datetime
      import os
      import sys

      import jax
      import jax.numpy as jnp

      failure = jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 34359738368 bytes.")


      def warn(line, text):
          print(f"W{datetime.datetime.now():%m%d %H:%M:%S.%f} {os.getpid():7} bfc_allocator.cc:{line}] {text}", file=sys.stderr)


      def evaluate(weights):
          warn(501, "Allocator (GPU_0_bfc) ran out of memory trying to allocate 32.00GiB (rounded to 34359738368)requested by op ")
          print("If the cause is memory fragmentation maybe the environment variable 'TF_GPU_ALLOCATOR=cuda_malloc_async' will improve the situation. ", file=sys.stderr)
          print("Current allocation summary follows.", file=sys.stderr)
          warn(512, "*" * 71 + "_" * 29)
          raise failure


      weights = jnp.ones(8)
      for step in range(1, 11):
          weights *= 0.9
          print(f"step {step}: loss {(weights**2).sum():.4f}", flush=True)
      evaluate(weights)
  command: JAX_PLATFORMS=cpu python train.py
  answer: {category: gpu-out-of-memory, key_line: ["RESOURCE_EXHAUSTED: Out of memory", "Allocator (GPU_0_bfc) ran out of memory"]}
