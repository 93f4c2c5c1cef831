# Held out: failures of GPUs, imitated without one. Each message is composed from the source in
# `made_from`; launchers and trainers are real. The answers are model-labelled.

- name: trainer-backward-fills-the-gpu
  made_from: PyTorch, c10/cuda/CUDACachingAllocator.cpp
  files:
    native.py: &native |
      """Imitates native code: what it prints, and what it raises."""
      import os
      import sys
      import time

      RANK = int(os.environ.get("RANK", 0))
      ADVICE = (
          "\nCUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might be incorrect.\n"
          "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"
          "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.\n"
      )
      LIB = "/opt/venv/lib/python3.11/site-packages/torch/lib"
      FRAMES = (
          f"frame #0: c10::Error::Error(c10::SourceLocation, std::string) + 0x96 (0x7f41c2b6c446 in {LIB}/libc10.so)\n"
          f"frame #1: c10d::ProcessGroupNCCL::watchdogHandler() + 0x233 (0x7f4177e31bb3 in {LIB}/libtorch_cuda.so)\n"
          f"frame #2: c10d::ProcessGroupNCCL::ncclCommWatchdog() + 0x14d (0x7f4177e3361d in {LIB}/libtorch_cuda.so)\n"
          "frame #3: <unknown function> + 0x94ac3 (0x7f41c3a94ac3 in /lib/x86_64-linux-gnu/libc.so.6)\n"
      )


      def say(text):
          os.write(2, f"{text}\n".encode())


      def c10d(line, text):
          say(f"[rank{RANK}]:[E{time.strftime('%m%d %H:%M:%S')}.{time.time_ns() % 10**9:09} ProcessGroupNCCL.cpp:{line}] {text}")


      def watchdog_dies(reason):
          text = f"[PG ID 0 PG GUID 0(default_pg) Rank {RANK}] Process group watchdog thread terminated with exception: {reason}\n{FRAMES}"
          c10d(1595, text)
          say(f"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  {text}")
          os.abort()


      def raise_in(owner, name, error, call=0, prints=None):
          """Make one call of a function raise, with no frame of this file in the traceback."""
          real, seen, show = getattr(owner, name, None), [], sys.__excepthook__

          def replacement(*args, **options):
              seen.append(1)
              if len(seen) <= call:
                  return real(*args, **options)
              if prints:
                  say(prints)
              raise error

          def hook(kind, value, first):
              trace = first
              while trace.tb_next:
                  if trace.tb_next.tb_frame.f_code.co_filename == __file__:
                      trace.tb_next = None
                  else:
                      trace = trace.tb_next
              show(kind, value, first)

          sys.excepthook = hook
          setattr(owner, name, replacement)


      def out_of_memory(size, free):
          return (
              f"CUDA out of memory. Tried to allocate {size} GiB. GPU 0 has a total capacity of 39.38 GiB of which {free} GiB is free. "
              f"Process 48211 has {39.37 - free:.2f} GiB memory in use. Of the allocated memory {38.1 - free:.2f} GiB is allocated by PyTorch, "
              "and 771.52 MiB is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting "
              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation.  See documentation for Memory Management  "
              "(https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)"
          )
    train.py: |
      import native
      import torch
      from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

      native.raise_in(torch.autograd, "_engine_run_backward", torch.OutOfMemoryError(native.out_of_memory(7.83, 3.12)), call=37)
      model = LlamaForCausalLM(LlamaConfig(vocab_size=500, hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2))
      dataset = [{"input_ids": row, "labels": row} for row in torch.randint(500, (800, 32))]
      trainer = Trainer(model, TrainingArguments("out", logging_steps=5, dataloader_pin_memory=False), train_dataset=dataset)
      trainer.train()
  command: DS_ACCELERATOR=cpu python train.py
  answer: {category: gpu-out-of-memory, key_line: ["CUDA out of memory"]}

- name: vllm-sampler-warm-up-fills-the-gpu
  made_from: vLLM, vllm/v1/worker/gpu_model_runner.py and vllm/v1/engine/{core,utils}.py
  files:
    native.py: *native
    logger.py: &logger |
      import os
      import time


      def log(level, source, message, core=True):
          prefix = f"\x1b[1;36m(EngineCore_DP0 pid={os.getpid()})\x1b[0;0m " * core
          for line in message.splitlines():
              print(f"{prefix}{level} {time.strftime('%m-%d %H:%M:%S')} [{source}] {line}", flush=True)
    engine.py: |
      import multiprocessing
      import os
      import traceback

      import torch

      from logger import log
      from native import out_of_memory

      SORT_FAILURE = torch.OutOfMemoryError(out_of_memory(1.74, 1.02))


      def apply_top_k_top_p():
          raise SORT_FAILURE


      def _dummy_sampler_run(num_reqs):
          try:
              apply_top_k_top_p()
          except RuntimeError as e:
              raise RuntimeError(
                  f"CUDA out of memory occurred when warming up sampler with {num_reqs} dummy requests. Please try lowering "
                  "`max_num_seqs` or `gpu_memory_utilization` when initializing the engine."
              ) from e


      def run_engine_core():
          log("INFO", "gpu_model_runner.py:2653", "Model loading took 14.9889 GiB and 11.204118 seconds")
          log("INFO", "gpu_worker.py:298", "Available KV cache memory: 21.40 GiB")
          log("INFO", "kv_cache_utils.py:1087", "GPU KV cache size: 175,296 tokens")
          try:
              _dummy_sampler_run(1024)
          except Exception:
              log("ERROR", "core.py:708", f"EngineCore failed to start.\n{traceback.format_exc()}")
              os._exit(1)


      def start():
          core = multiprocessing.Process(target=run_engine_core)
          core.start()
          core.join()
          finished = {"EngineCore_DP0": core.exitcode}
          raise RuntimeError(f"Engine core initialization failed. See root cause above. Failed core proc(s): {finished}")
    generate.py: |
      import engine

      engine.log("INFO", "model.py:1510", "Using max model len 8192", core=False)
      llm = engine.start()
  command: python generate.py
  answer: {category: gpu-out-of-memory, key_line: ["CUDA out of memory"]}

- name: tensorflow-allocator-dumps-its-bins
  made_from: XLA, xla/tsl/framework/bfc_allocator.cc; TensorFlow, core/framework/op_kernel.cc
  files:
    native.py: *native
    allocator.py: |
      import time

      OOM = "OOM when allocating tensor with shape[256,128,224,224] and type float on /job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc"
      MESSAGE = (
          f"Graph execution error:\n\nDetected at node sequential_1/conv2d_1/convolution defined at (most recent call last):\n"
          f'  File "/app/train.py", line 12, in <module>\n\n{OOM}\n\t [[{{{{node sequential_1/conv2d_1/convolution}}}}]]\n'
          "Hint: If you want to see a list of allocated tensors when OOM happens, add report_tensor_allocations_upon_oom to RunOptions "
          "for current allocation info. This isn't available when running in Eager mode.\n [Op:__inference_multi_step_on_iterator_2113]"
      )


      def line(level, text, source="external/local_xla/xla/tsl/framework/bfc_allocator.cc:1058"):
          return f"{time.strftime('%Y-%m-%d %H:%M:%S')}.{time.time_ns() // 1000 % 10**6:06}: {level} {source}] {text}"


      def dump():
          return "\n".join([
              line("W", "Allocator (GPU_0_bfc) ran out of memory trying to allocate 6.12GiB (rounded to 6576668672)requested by op sequential_1/conv2d_1/convolution\n"
                   "If the cause is memory fragmentation maybe the environment variable 'TF_GPU_ALLOCATOR=cuda_malloc_async' may improve the situation. \n"
                   "Current allocation summary follows."),
              line("I", "BFCAllocator dump for GPU_0_bfc"),
              *(line("I", f"Bin ({256 << n}): \tTotal Chunks: 0, Chunks in use: 0. 0B allocated for chunks. 0B in use in bin. 0B client-requested in use in bin.") for n in range(21)),
              *(line("I", f"InUse at {0x7F2A10000000 + n * 73728:x} of size 73728 next {n + 1}") for n in range(160)),
              line("I", "Sum Total of in-use chunks: 12.41GiB"),
              line("W", "*" * 88 + "_" * 12),
              line("W", f"OP_REQUIRES failed at conv_ops_impl.h:668 : RESOURCE_EXHAUSTED: {OOM}", "tensorflow/core/framework/op_kernel.cc:1857"),
          ])
    train.py: |
      import allocator
      import keras
      import native
      import numpy as np
      import tensorflow as tf

      error = tf.errors.ResourceExhaustedError(None, None, allocator.MESSAGE)
      model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3), keras.layers.GlobalAveragePooling2D()])
      model.compile("adam", "mse")
      model.make_train_function()
      native.raise_in(model, "train_function", error, prints=allocator.dump())
      model.fit(np.ones((64, 8, 8, 3)), np.ones((64, 4)), epochs=20)
  command: python train.py
  answer: {category: gpu-out-of-memory, key_line: ["ran out of memory trying to allocate", "OOM when allocating tensor"]}

- name: deepspeed-toolkit-is-not-the-wheels
  made_from: DeepSpeed, op_builder/builder.py
  files:
    train.py: |
      import torch
      from deepspeed.ops.op_builder import builder

      torch.version.cuda, builder.installed_cuda_version = "12.8", lambda *name: (11, 8)


      class Optimizer:
          def __init__(self):
              builder.assert_no_cuda_mismatch()
              self.ds_opt_adam = builder

          def __del__(self):
              self.ds_opt_adam.destroy_adam(0)


      print("Building the optimizer with CPU offload", flush=True)
      optimizer = Optimizer()
  command: DS_ACCELERATOR=cpu exec deepspeed --num_accelerators 1 train.py
  timeout: 90
  answer: {category: gpu-setup, key_line: ["Installed CUDA version 11.8 does not match"]}

- name: one-node-has-an-unsupported-driver
  made_from: PyTorch, c10/cuda/CUDAFunctions.cpp
  files:
    native.py: *native
    trainer.py: &trainer |
      import os
      import time

      import torch
      import torch.distributed as dist

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"


      def steps(count=200):
          dist.init_process_group("gloo")
          model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
          optimizer = torch.optim.AdamW(model.parameters())
          for step in range(1, count):
              loss = model(torch.randn(16, 64)).square().mean()
              loss.backward()
              optimizer.step()
              optimizer.zero_grad()
              time.sleep(0.1)
              if os.environ["LOCAL_RANK"] == "0":
                  print(f"{time.strftime('%H:%M:%S')} | step {step} | loss {loss.item():.4f}", flush=True)
              yield step
    train.py: |
      import native
      from trainer import steps, torch

      if native.RANK == 1:
          native.raise_in(torch._C, "_cuda_setDevice", RuntimeError(
              "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling NumCudaDevices() that might "
              "have already set an error? Error 803: system has unsupported display driver / cuda driver combination"
          ))
          torch.cuda.set_device(0)
      for step in steps():
          pass
  replicas: &three
    - &node exec torchrun --nnodes=3 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 train.py
    - *node
    - *node
  timeout: 90
  answer: {category: gpu-setup, key_line: ["Error 803"], replica: 1, rank: 1}

- name: watchdog-reports-an-nvlink-fault
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp and c10/cuda/CUDAException.cpp
  files:
    native.py: *native
    trainer.py: *trainer
    train.py: |
      import native
      from trainer import steps

      for step in steps():
          if (native.RANK, step) == (3, 22):
              native.watchdog_dies(
                  f"CUDA error: uncorrectable NVLink error detected during the execution{native.ADVICE}\n"
                  "Exception raised from c10_cuda_check_implementation at ../c10/cuda/CUDAException.cpp:43 (most recent call first):"
              )
  replicas: &two-by-two
    - &pair exec torchrun --nnodes=2 --nproc_per_node=2 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 train.py
    - *pair
  timeout: 90
  answer: {category: gpu-hardware, key_line: ["uncorrectable NVLink error"], replica: 1, rank: 3}

- name: label-exceeds-the-classes-after-a-smaller-batch
  made_from: PyTorch, aten/src/ATen/native/cuda/Loss.cu, c10/cuda/{CUDAException,CUDACachingAllocator}.cpp
  trap: true
  files:
    native.py: *native
    train.py: |
      import logging

      import native
      import torch

      logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(levelname)s - %(message)s")
      native.raise_in(
          torch.autograd, "_engine_run_backward", torch.AcceleratorError(f"CUDA error: device-side assert triggered{native.ADVICE}"), call=260,
          prints="\n".join(
              "/pytorch/aten/src/ATen/native/cuda/Loss.cu:245: nll_loss_forward_reduce_cuda_kernel_2d: "
              f"block: [0,0,0], thread: [{thread},0,0] Assertion `t >= 0 && t < n_classes` failed."
              for thread in (4, 19)
          ),
      )
      logging.warning("Batch size 512 failed: %s", native.out_of_memory(3.06, 2.41))
      logging.info("Batch size 256 fits")
      model = torch.nn.Linear(32, 20)
      optimizer = torch.optim.AdamW(model.parameters())
      for step in range(1000):
          loss = torch.nn.functional.cross_entropy(model(torch.randn(256, 32)), torch.randint(20, (256,)))
          loss.backward()
          optimizer.step()
          optimizer.zero_grad()
          if step % 20 == 0:
              logging.info("step %d, loss %.3f", step, loss.item())
  command: python train.py
  answer: {category: gpu-kernel, key_line: ["t >= 0 && t < n_classes", "device-side assert triggered"]}

- name: three-watchdogs-wait-for-rank-1
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
  files:
    native.py: *native
    trainer.py: *trainer
    train.py: |
      import time

      import native
      from native import RANK
      from trainer import steps

      for step in steps():
          if step == 26:
              time.sleep(100 if RANK == 1 else 15)
              timeout = (
                  f"[Rank {RANK}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=31, OpType=ALLREDUCE, NumelIn=4160, "
                  f"NumelOut=4160, Timeout(ms)=15000) ran for {15012 + 7 * RANK} milliseconds before timing out."
              )
              native.c10d(616, timeout)
              native.c10d(1785, f"[PG ID 0 PG GUID 0(default_pg) Rank {RANK}] Exception (either an error or timeout) detected by watchdog at work: 31, last enqueued NCCL work: 31, last completed NCCL work: 30.")
              time.sleep(1)
              native.c10d(630, f"[Rank {RANK}] Some NCCL operations have failed or timed out. Due to the asynchronous nature of CUDA kernels, subsequent GPU operations might run on corrupted/incomplete data.")
              native.c10d(636, f"[Rank {RANK}] To avoid data inconsistency, we are taking the entire process down.")
              native.watchdog_dies(f"{timeout}\nException raised from checkTimeout at ../torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:618 (most recent call first):")
  replicas: *two-by-two
  timeout: 95
  answer: {category: hang, key_line: ["Watchdog caught collective operation timeout"], replica: 0, rank: 1}

- name: rocm-reports-an-ecc-exception
  made_from: ROCR-Runtime, runtime/hsa-runtime/core/runtime/runtime.cpp
  files:
    native.py: *native
    trainer.py: *trainer
    train.py: |
      import os

      import native
      from trainer import steps

      for step in steps():
          if (native.RANK, step) == (2, 33):
              native.say("HW Exception by GPU node-4 (Agent handle: 0x55e0c81f93d0) reason :ECC")
              os.abort()
  replicas: *three
  timeout: 90
  answer: {category: gpu-hardware, key_line: ["reason :ECC"], replica: 2, rank: 2}

- name: vllm-engine-dies-of-an-illegal-access
  made_from: vLLM, vllm/v1/engine/{core,exceptions}.py; PyTorch, c10/cuda/CUDAException.cpp
  trap: true
  files:
    native.py: *native
    logger.py: *logger
    engine.py: |
      import multiprocessing
      import time
      import traceback

      import torch

      from logger import log
      from native import ADVICE

      FAULT = torch.AcceleratorError(f"CUDA error: an illegal memory access was encountered{ADVICE}")
      DEAD = "EngineCore encountered an issue. See stack trace (above) for the root cause."


      class EngineDeadError(Exception):
          __module__ = "vllm.v1.engine.exceptions"


      def execute_model(step):
          time.sleep(0.3)
          if step == 14:
              raise FAULT


      def run_busy_loop(outputs):
          try:
              for step in range(100):
                  outputs.send(execute_model(step))
          except Exception:
              log("ERROR", "core.py:710", f"EngineCore encountered a fatal error.\n{traceback.format_exc()}")
              outputs.send(DEAD)


      def generate():
          ours, theirs = multiprocessing.Pipe()
          multiprocessing.Process(target=run_busy_loop, args=[theirs]).start()
          while (output := ours.recv()) != DEAD:
              yield output
          raise EngineDeadError(DEAD)


      def validate(length):
          if length > 8192:
              raise ValueError(f"The decoder prompt (length {length}) is longer than the maximum model length of 8192.")
    batch.py: |
      import logging

      import engine
      from tqdm import tqdm

      for index, length in enumerate([512, 9344, 780]):
          try:
              engine.validate(length)
          except ValueError:
              logging.exception("Dropping prompt %d", index)
      for output in tqdm(engine.generate(), total=100, desc="Processed prompts"):
          pass
  command: python batch.py
  answer: {category: gpu-kernel, key_line: ["an illegal memory access was encountered"]}
