# Held out: failures of GPUs, imitated without one. Each message is composed from the source in
# `made_from`. The launchers, most tracebacks and the peers' errors on Gloo are real.
# The answers are model-labelled.

- name: gpu-long-batch-fills-one-replica
  made_from: PyTorch, c10/cuda/CUDACachingAllocator.cpp
  files:
    device.py: &device |
      """Stands in for native code, so its frames are kept out of tracebacks."""
      import os
      import sys
      import time

      RANK = int(os.environ.get("RANK", 0))
      HINTS = (
          "\nCUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might be incorrect."
          "\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1"
          "\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.\n"
      )


      def hook(kind, error, trace):
          frame = trace
          while frame.tb_next and frame.tb_next.tb_frame.f_code.co_filename != __file__:
              frame = frame.tb_next
          frame.tb_next = None
          sys.__excepthook__(kind, error, trace)


      sys.excepthook = hook


      def fail(owner, name, error, after=0, stderr=""):
          real, calls = getattr(owner, name, None), iter(range(after))

          def call(*args, **options):
              if next(calls, None) is not None:
                  return real(*args, **options)
              print(stderr, end="", file=sys.stderr, flush=True)
              raise error

          setattr(owner, name, call)


      def glog(line, text):
          stamp = time.strftime("%m%d %H:%M:%S") + f".{time.time_ns() % 10**9:09}"
          print(f"[rank{RANK}]:[E{stamp} ProcessGroupNCCL.cpp:{line}] {text}", file=sys.stderr, flush=True)
    loop.py: &loop |
      import os
      import time

      import torch
      import torch.distributed as dist
      from torch import nn

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"


      def main(on_step=lambda step: None):
          model = nn.Sequential(nn.Embedding(100, 32), nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 100))
          optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
          if "RANK" in os.environ:
              dist.init_process_group("gloo")
              model = nn.parallel.DistributedDataParallel(model)
          for step in range(60):
              on_step(step)
              tokens = torch.randint(100, (64,))
              loss = nn.functional.cross_entropy(model(tokens), tokens)
              loss.backward()
              optimizer.step()
              optimizer.zero_grad()
              time.sleep(0.05)
              if os.environ.get("RANK", "0") == "0":
                  print(f"step {step:5d} | loss: {loss.item():.6f}", flush=True)
    train.py: |
      import device
      from loop import main, torch

      if device.RANK == 1:
          device.fail(torch._C._nn, "cross_entropy_loss", after=23, error=torch.OutOfMemoryError(
              "CUDA out of memory. Tried to allocate 9.27 GiB. GPU 0 has a total capacity of 79.19 GiB of which 6.02 GiB is free. "
              "Including non-PyTorch memory, this process has 73.16 GiB memory in use. Of the allocated memory 66.80 GiB is allocated "
              "by PyTorch, and 4.91 GiB is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting "
              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation.  See documentation for Memory Management  "
              "(https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)"
          ))
      main()
  replicas: &three
    - &node exec torchrun --nnodes=3 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 train.py
    - *node
    - *node
  timeout: 90
  answer: {category: gpu-out-of-memory, key_line: ["CUDA out of memory"], replica: 1, rank: 1}

- name: gpu-vllm-finds-the-memory-taken
  made_from: vLLM, vllm/v1/worker/gpu_worker.py and vllm/v1/engine/{core,utils}.py
  files:
    vllm/worker.py: |
      def init_device(free=21.37, total=79.19, utilization=0.9):
          if free < total * utilization:
              raise ValueError(
                  f"Free memory on device ({free}/{total} GiB) on startup is less than desired GPU memory "
                  f"utilization ({utilization}, {total * utilization:.2f} GiB). Decrease GPU memory "
                  "utilization or reduce GPU memory used by other processes."
              )
    vllm/core.py: |
      import multiprocessing
      import os
      import sys
      import time
      import traceback

      from vllm.worker import init_device


      class Prefixed:
          def __init__(self, file):
              self.file, self.fresh, self.flush = file, True, file.flush

          def write(self, text):
              for part in text.splitlines(True):
                  prefix = f"\x1b[1;36m(EngineCore_DP0 pid={os.getpid()})\x1b[0;0m "
                  self.file.write(prefix * self.fresh + part)
                  self.fresh = part.endswith("\n")


      def log(level, place, text):
          for line in text.splitlines():
              print(level, time.strftime("%m-%d %H:%M:%S"), f"[{place}] {line}", flush=True)


      def run_engine_core():
          sys.stdout, sys.stderr = Prefixed(sys.stdout), Prefixed(sys.stderr)
          log("INFO", "core.py:644", "Waiting for init message from front-end.")
          try:
              init_device()
          except Exception as e:
              log("ERROR", "core.py:708", "EngineCore failed to start.\n" + traceback.format_exc())
              raise e


      def wait_for_engine_startup():
          process = multiprocessing.Process(target=run_engine_core, name="EngineCore_DP0")
          process.start()
          process.join()
          time.sleep(1)
          finished = {process.name: process.exitcode}
          raise RuntimeError("Engine core initialization failed. "
                             "See root cause above. "
                             f"Failed core proc(s): {finished}")
    generate.py: |
      from vllm.core import log, wait_for_engine_startup

      log("INFO", "__init__.py:216", "Automatically detected platform cuda.")
      log("INFO", "model.py:1510", "Using max model len 8192")
      wait_for_engine_startup()
  command: python generate.py
  answer: {category: gpu-out-of-memory, key_line: ["Free memory on device (21.37"]}

- name: gpu-nccl-cannot-extend-its-segment
  made_from: NCCL, src/os/linux.cc and src/misc/shmutils.cc; PyTorch, c10d/NCCLUtils.hpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import dist, main

      segment = "/dev/shm/nccl-" + ("q3TzLd", "Vb81xK")[device.RANK]
      device.fail(dist, "_verify_params_across_processes", dist.DistBackendError(
          "NCCL error in: /pytorch/torch/csrc/distributed/c10d/NCCLUtils.cpp:94, unhandled system error "
          "(run with NCCL_DEBUG=INFO for details), NCCL version 2.27.5\n"
          "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error. \n"
          f"Last error:\nError while creating shared memory segment {segment} (size 9637888), error: No space left on device (28)"
      ))
      main()
  command: &pod exec torchrun --nproc_per_node=2 --master_addr=127.0.0.1 train.py
  answer: {category: shared-memory, key_line: ["Error while creating shared memory segment"]}

- name: gpu-ecc-fault-after-a-failed-upload
  trap: true
  made_from: PyTorch, c10/cuda/CUDAException.cpp, with the runtime's words for the error
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import logging
      import socket

      import device
      from loop import main, torch


      def report(step):
          if (device.RANK, step) == (0, 10):
              try:
                  socket.create_connection(("localhost", 9091))
              except OSError:
                  logging.exception("Pushing metrics failed, will try again in 10 minutes")


      if device.RANK == 2:
          error = torch.AcceleratorError("CUDA error: uncorrectable ECC error encountered" + device.HINTS)
          device.fail(torch.nn.functional, "gelu", error, after=31)
      main(report)
  replicas: *three
  timeout: 90
  answer: {category: gpu-hardware, key_line: ["uncorrectable ECC error"], replica: 2, rank: 2}

- name: gpu-driver-is-older-than-the-wheel
  made_from: PyTorch, c10/cuda/CUDAFunctions.cpp
  files:
    device.py: *device
    train.py: |
      import device
      import torch

      torch._C._cuda_getDeviceCount = lambda: 0
      torch.cuda._cudart = object()
      device.fail(torch._C, "_cuda_init", RuntimeError(
          "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver by downloading "
          "and installing a new version from the URL: http://www.nvidia.com/Download/index.aspx Alternatively, go to: "
          "https://pytorch.org to install a PyTorch version that has been compiled with your version of the CUDA driver."
      ))
      print("Namespace(arch='resnet50', batch_size=256, epochs=90, amp=True)", flush=True)
      torch.cuda.init()
  command: python train.py
  answer: {category: gpu-setup, key_line: ["driver on your system is too old"]}

- name: gpu-index-assert-surfaces-in-cublas
  made_from: PyTorch, aten/src/ATen/native/cuda/Indexing.cu and ATen/cuda/Exceptions.h
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import device
      from loop import main, torch

      asserts = "".join(
          f"/pytorch/aten/src/ATen/native/cuda/Indexing.cu:1553: indexSelectLargeIndex: block: [{block},0,0], "
          f"thread: [{thread},0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n"
          for block in (212, 87) for thread in range(32, 96)
      )
      device.fail(torch.nn.functional, "linear", after=36, stderr=asserts, error=RuntimeError(
          "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling "
          "`cublasSgemm( handle, opa, opb, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc)`"
      ))
      main()
  command: python train.py
  answer: {category: gpu-kernel, key_line: ["srcIndex < srcSelectDimSize"]}

- name: gpu-watchdog-fires-while-rank-0-evaluates
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import os
      import sys
      import time

      from device import RANK, glog
      from loop import main


      def evaluate(step):
          if step < 25:
              return
          if RANK == 0:
              print("running validation on 50000 samples", flush=True)
              time.sleep(3600)
          time.sleep(10)
          group = f"[PG ID 0 PG GUID 0(default_pg) Rank {RANK}] "
          timeout = (
              f"[Rank {RANK}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=29, OpType=ALLREDUCE, NumelIn=7556, "
              f"NumelOut=7556, Timeout(ms)=10000) ran for {10013 + RANK * 17} milliseconds before timing out."
          )
          glog(683, timeout)
          glog(2241, f"{group} failure detected by watchdog at work sequence id: 29 PG status: last enqueued work: 29, last completed work: 28")
          time.sleep(1)
          glog(744, f"[Rank {RANK}] Some NCCL operations have failed or timed out. Due to the asynchronous nature of CUDA kernels, subsequent GPU operations might run on corrupted/incomplete data.")
          glog(758, f"[Rank {RANK}] To avoid data inconsistency, we are taking the entire process down.")
          ended = f"{group}Process group watchdog thread terminated with exception: {timeout}"
          glog(2057, ended)
          print(f"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  {ended}", file=sys.stderr, flush=True)
          os.abort()


      main(evaluate)
  replicas: *three
  timeout: 90
  answer: {category: hang, key_line: ["Watchdog caught collective operation timeout"], replica: 0, rank: 0}

- name: gpu-rocm-wheel-lacks-the-architecture
  trap: true
  made_from: PyTorch, c10/cuda/CUDAException.cpp as hipified; ROCm, clr's hip_error.cpp
  files:
    device.py: *device
    loop.py: *loop
    train.py: |
      import logging

      import device
      from loop import main, torch

      try:
          import flash_attn_2_cuda
      except ImportError:
          logging.warning("Flash attention is unavailable, using SDPA", exc_info=True)
      hints = device.HINTS.replace("CUDA_LAUNCH_BLOCKING=1", "AMD_SERIALIZE_KERNEL=3").replace("CUDA", "HIP")
      device.fail(torch, "embedding", torch.AcceleratorError("HIP error: invalid device function" + hints))
      main()
  command: *pod
  answer: {category: gpu-setup, key_line: ["HIP error: invalid device function"]}
