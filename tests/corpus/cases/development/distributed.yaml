# Several ranks on Gloo, in one pod or in several. Every message is real. The answers are model-labelled.

- name: torchrun-one-rank-raises
  files:
    ddp.py: &ddp |
      import datetime
      import logging
      import os
      import time

      import torch
      import torch.distributed as dist

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      log = logging.getLogger("train")


      def start(timeout=60, quiet=False, form="%(asctime)s [rank {}] %(levelname)s %(message)s"):
          rank = int(os.environ["RANK"])
          logging.basicConfig(level=logging.WARNING if quiet and rank else logging.INFO, format=form.format(rank))
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=40))
          torch.optim.SGD([torch.zeros(1)])  # slow the first time, which must not count as a hang
          dist.barrier()
          dist.group.WORLD.set_timeout(datetime.timedelta(seconds=timeout))
          log.info("joined a world of %d", dist.get_world_size())
          return rank


      def batch():
          return torch.randn(16, 32), torch.randint(10, (16,))


      def train_step(model, optimizer, inputs, labels):
          loss = torch.nn.functional.cross_entropy(model(inputs), labels)
          optimizer.zero_grad()
          loss.backward()
          optimizer.step()
          return loss.item()


      def fit(next_batch, steps=40):
          model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 10))
          optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
          for step in range(1, steps + 1):
              loss = train_step(model, optimizer, *next_batch(step))
              time.sleep(0.05)
              if step % 2 == 0:
                  log.info("step %d/%d loss %.4f", step, steps, loss)
    train.py: |
      from ddp import batch, fit, start

      rank = start()


      def next_batch(step):
          inputs, labels = batch()
          return inputs[:, :31] if (rank, step) == (2, 13) else inputs, labels


      fit(next_batch)
  command: torchrun --nproc-per-node 3 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: program-error, key_line: ["mat1 and mat2 shapes"], rank: 2}

- name: torchrun-replica-misses-a-shard
  files:
    ddp.py: *ddp
    train.py: |
      import torch
      from ddp import batch, fit, log, start

      rank = start()


      def next_batch(step):
          if step % 10 == 0:
              torch.load(f"shards/{step // 10:03}-{rank}.pt")
              log.info("opened shard %d", step // 10)
          return batch()


      fit(next_batch)
  setup: |
    mkdir shards
    python -c "import torch; [torch.save([], f'shards/{s:03}-{r}.pt') for s in range(5) for r in range(3)]"
    rm shards/002-1.pt
  replicas: &three
    - &of-three torchrun --nnodes 3 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 train.py
    - *of-three
    - *of-three
  timeout: 120
  answer: {category: missing-file, key_line: ["shards/002-1.pt"], replica: 1, rank: 1}

- name: torchrun-rank-killed-after-harmless-traceback
  trap: true
  files:
    ddp.py: *ddp
    train.py: |
      import os
      import signal

      from ddp import batch, fit, log, start

      rank = start()
      try:
          import flash_attn
      except ImportError:
          if rank == 0:
              log.warning("falling back to eager attention", exc_info=True)


      def next_batch(step):
          if (rank, step) == (3, 17):
              os.kill(os.getpid(), signal.SIGKILL)
          return batch()


      fit(next_batch)
  replicas: &two-by-two
    - &of-two-by-two torchrun --nnodes 2 --nproc-per-node 2 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 train.py
    - *of-two-by-two
  timeout: 120
  # A SIGKILL that neither torchrun nor Kubernetes sent is nearly always the kernel's.
  answer: {category: out-of-memory, key_line: ["exitcode: -9", "exitcode  : -9", "Signal 9 (SIGKILL)"], replica: 1, rank: 3}

- name: torchrun-segfault-after-caught-error
  trap: true
  files:
    ddp.py: *ddp
    train.py: |
      import ctypes

      from ddp import batch, fit, log, start

      rank = start()


      def next_batch(step):
          if (rank, step) == (0, 5):
              try:
                  open("tensorboard/events.out", "a")
              except OSError:
                  log.exception("could not write the summary; carrying on without it")
          if (rank, step) == (1, 19):
              ctypes.string_at(0)
          return batch()


      fit(next_batch)
  command: &one-pod torchrun --nproc-per-node 2 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: crash, key_line: ["exitcode: -11", "exitcode  : -11", "SIGSEGV"], rank: 1}

- name: torchrun-hang-all-ranks-print
  files:
    ddp.py: *ddp
    train.py: |
      import time

      from ddp import batch, fit, start

      rank = start(timeout=6)


      def next_batch(step):
          if (rank, step) == (1, 14):
              time.sleep(100)
          return batch()


      fit(next_batch)
  replicas: *three
  timeout: 120
  answer: {category: hang, key_line: ["Timed out waiting"], replica: 1, rank: 1}

- name: torchrun-hang-only-rank-0-prints
  files:
    ddp.py: *ddp
    train.py: |
      import time

      from ddp import batch, fit, start

      rank = start(timeout=6, quiet=True, form="%(asctime)s %(message)s")


      def next_batch(step):
          if (rank, step) == (2, 21):
              time.sleep(100)
          return batch()


      fit(next_batch)
  replicas: *three
  timeout: 120
  answer: {category: hang, key_line: ["Timed out waiting"], replica: 2, rank: 2}

- name: torchrun-hang-rank-0-saves
  trap: true
  files:
    ddp.py: *ddp
    train.py: |
      import time

      from ddp import batch, fit, log, start

      rank = start(timeout=6)


      def next_batch(step):
          if (rank, step) == (1, 3):
              try:
                  b"caf\xe9 au lait".decode()
              except UnicodeDecodeError:
                  log.exception("dropping one sample")
          if (rank, step) == (0, 21):
              log.info("uploading the checkpoint of step 20")
              time.sleep(100)
          return batch()


      fit(next_batch)
  replicas: &two
    - &of-two torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 train.py
    - *of-two
  timeout: 120
  answer: {category: hang, key_line: ["Timed out waiting"], replica: 0, rank: 0}

- name: torchrun-monitored-barrier
  files:
    ddp.py: *ddp
    train.py: |
      import datetime
      import time

      import torch.distributed as dist
      from ddp import batch, fit, log, start

      rank = start()


      def evaluate():
          log.info("evaluating")
          time.sleep(100 if rank == 2 else 0.2)
          dist.monitored_barrier(timeout=datetime.timedelta(seconds=4), wait_all_ranks=True)


      fit(lambda step: batch(), steps=10)
      evaluate()
  command: torchrun --nproc-per-node 3 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: hang, key_line: ["failed to pass monitoredBarrier"], rank: 2}

- name: torchrun-port-in-use
  files:
    ddp.py: *ddp
    train.py: &healthy |
      from ddp import batch, fit, start

      start()
      fit(lambda step: batch())
    metrics.py: |
      import socket
      import subprocess
      import sys

      with socket.create_server(("", 29500), family=socket.AF_INET6, dualstack_ipv6=True):
          print("serving metrics on port 29500", flush=True)
          sys.exit(subprocess.call(sys.argv[1:]))
  command: python metrics.py torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 29500 train.py
  answer: {category: rendezvous, key_line: ["EADDRINUSE"]}

- name: torchrun-third-node-never-joins
  files:
    ddp.py: *ddp
    train.py: *healthy
  replicas:
    - &waiting torchrun --nnodes 3 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:29400 --rdzv-id sft --local-addr 127.0.0.1 --rdzv-conf join_timeout=6,is_host=$((JOB_COMPLETION_INDEX == 0)) train.py
    - *waiting
  timeout: 120
  answer: {category: rendezvous, key_line: ["RendezvousTimeoutError"]}

- name: torchrun-rank-runs-out-of-batches
  files:
    ddp.py: *ddp
    train.py: |
      import torch.distributed as dist
      from ddp import batch, fit, log, start

      rank = start()
      fit(lambda step: batch(), steps=[20, 18][rank])
      log.info("training complete")
      dist.destroy_process_group()
  replicas: *two
  timeout: 120
  answer: {category: peer-lost, key_line: ["Connection closed by peer"], replica: 1, rank: 1}

- name: torchrun-tee-nan-loss
  files:
    ddp.py: *ddp
    train.py: |
      import torch
      from ddp import batch, fit, start

      rank = start(form="%(levelname)s:%(name)s:%(message)s")


      def normalise(inputs, step):
          scaled = inputs / inputs.std()
          if not torch.isfinite(scaled).all():
              raise FloatingPointError(f"non-finite activations at step {step}: max={scaled.max()}")
          return scaled


      def next_batch(step):
          inputs, labels = batch()
          return normalise(inputs * ((rank, step) != (3, 11)), step), labels


      fit(next_batch)
  replicas:
    - &teed torchrun --nnodes 2 --nproc-per-node 2 --node-rank $JOB_COMPLETION_INDEX --master-addr 127.0.0.1 --tee 3 --log-dir logs train.py
    - *teed
  timeout: 120
  answer: {category: numerics, key_line: ["non-finite activations at step 11"], replica: 1, rank: 3}

- name: torchrun-restart-fails-differently
  trap: true
  files:
    train.py: |
      import os
      import time

      import torch
      import torch.distributed as dist
      from torch.distributed.elastic.multiprocessing.errors import record

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      rank, attempt = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])


      def read_batch(step):
          if (attempt, rank, step) == (0, 1, 6):
              raise TimeoutError("the feature store did not answer within 30 s")
          return torch.randn(8)


      def save(step):
          if rank == 0 and step == 15:
              with open("/dev/full", "wb") as file:
                  file.write(bytes(2**16))


      @record
      def main():
          dist.init_process_group("gloo", f"file://{os.getcwd()}/store-{attempt}", rank=rank, world_size=2)
          for step in range(1, 30):
              total = read_batch(step).square().mean()
              dist.all_reduce(total)
              if rank == 0:
                  print(f"attempt {attempt} step {step} loss {total / 2:.3f}", flush=True)
              save(step)
              time.sleep(0.05)


      main()
  command: torchrun --nproc-per-node 2 --max-restarts 1 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: disk-full, key_line: ["No space left on device"], rank: 0}

- name: torch-spawn-key-error
  files:
    ddp.py: *ddp
    train.py: |
      import os

      import torch.multiprocessing as mp
      from ddp import batch, fit, start

      SCHEDULE = {"warmup": 0.1}


      def worker(rank):
          os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT="29500")
          start()

          def next_batch(step):
              inputs, labels = batch()
              return inputs * SCHEDULE["decay" if rank and step > 10 else "warmup"], labels

          fit(next_batch)


      if __name__ == "__main__":
          mp.spawn(worker, nprocs=2)
  command: python train.py
  timeout: 120
  answer: {category: program-error, key_line: ["KeyError: 'decay'"], rank: 1}

- name: deepspeed-launcher-rank-raises
  files:
    train.py: |
      import deepspeed
      import torch

      deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # plain gloo needs no compiler
      deepspeed.init_distributed("gloo")
      model = torch.nn.Linear(32, 32)
      config = {"train_micro_batch_size_per_gpu": 8, "steps_per_print": 5, "zero_optimization": {"stage": 1, "reduce_bucket_size": 1e5}}
      engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.Adam(model.parameters()), config=config)


      def load_batch(step):
          inputs = torch.randn(8, 32)
          return inputs.double() if (engine.global_rank, step) == (1, 12) else inputs


      for step in range(30):
          loss = engine(load_batch(step)).square().mean()
          engine.backward(loss)
          engine.step()
          if engine.global_rank == 0:
              print(f"step {step} loss {loss.item():.4f}", flush=True)
    hostfile: "localhost slots=2\n"
  command: GLOO_SOCKET_IFNAME=lo DS_ACCELERATOR=cpu deepspeed --hostfile hostfile --no_ssh_check --master_addr 127.0.0.1 train.py
  timeout: 150
  answer: {category: program-error, key_line: ["must have the same dtype"], rank: 1}

- name: accelerate-launch-missing-module
  files:
    train.py: |
      import torch
      from accelerate import Accelerator


      def compute_metrics(model):
          import sacrebleu


      accelerator = Accelerator()
      model = torch.nn.Linear(32, 1)
      model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
      for step in range(1, 31):
          loss = model(torch.randn(8, 32)).square().mean()
          accelerator.backward(loss)
          optimizer.step()
          if step % 5 == 0:
              accelerator.print({"step": step, "loss": round(loss.item(), 4)})
      compute_metrics(model)
  command: accelerate launch --cpu train.py
  timeout: 120
  answer: {category: missing-dependency, key_line: ["No module named 'sacrebleu'"]}

- name: plain-ranks-assertion
  files:
    ddp.py: *ddp
    train.py: |
      from ddp import batch, fit, start

      rank = start(quiet=True, form="%(message)s")


      def next_batch(step):
          inputs, labels = batch()
          if (rank, step) == (2, 15):
              labels = labels[:-1]
          assert len(inputs) == len(labels)
          return inputs, labels


      fit(next_batch)
  replicas:
    - &plain RANK=$JOB_COMPLETION_INDEX WORLD_SIZE=3 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 python train.py
    - *plain
    - *plain
  timeout: 120
  answer: {category: program-error, key_line: ["AssertionError", "assert len(inputs) == len(labels)"], replica: 2, rank: 2}

- name: torchrun-hang-until-deleted
  trap: true
  files:
    ddp.py: *ddp
    train.py: |
      import socket
      import time

      from ddp import batch, fit, log, start

      rank = start(timeout=1800)


      def next_batch(step):
          if (rank, step) == (0, 3):
              try:
                  socket.create_connection(("127.0.0.1", 8125))
              except OSError:
                  log.warning("no metrics agent; metrics stay local", exc_info=True)
          if (rank, step) == (1, 25):
              time.sleep(200)
          return batch()


      fit(next_batch)
  replicas: *two
  timeout: 90
  answer: {category: hang, key_line: null}
