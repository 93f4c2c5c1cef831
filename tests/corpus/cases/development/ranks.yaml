# Held out: real jobs of several ranks, on Gloo. The answers are model-labelled.

- name: speech-manifest-has-a-latin-1-byte
  files:
    common.py: &common |
      import logging
      import os
      import time
      from datetime import timedelta

      import torch
      import torch.distributed as dist
      from torch import nn

      RANK = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s %(levelname)s [rank {RANK}] %(message)s")
      log = logging.getLogger("train")


      def build(timeout=600):
          os.environ["GLOO_SOCKET_IFNAME"] = "lo"
          dist.init_process_group("gloo", timeout=timedelta(seconds=timeout))
          model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(40, 64), nn.ReLU(), nn.Linear(64, 8)))
          log.info("joined a group of %d", dist.get_world_size())
          return model, torch.optim.SGD(model.parameters(), lr=0.05)


      def train_step(model, optimizer):
          features = torch.randn(32, 40)
          loss = nn.functional.cross_entropy(model(features), features[:, :8].argmax(1))
          optimizer.zero_grad()
          loss.backward()
          optimizer.step()
          time.sleep(0.1)
          return loss.item()
    train.py: |
      import json

      from common import RANK, build, log, train_step


      def utterances(epoch):
          with open(f"manifests/part-{epoch}-{RANK}.jsonl", encoding="utf-8") as manifest:
              for line in manifest:
                  yield json.loads(line)


      model, optimizer = build()
      for epoch in range(3):
          for step, utterance in enumerate(utterances(epoch)):
              loss = train_step(model, optimizer)
              if RANK == 0 and step % 2 == 0:
                  log.info("epoch %d step %d loss %.4f", epoch, step, loss)
  setup: |
    mkdir manifests
    for part in {0..2}-{0..3}; do yes '{"audio": "a.flac", "text": "hello"}' | head -10 > manifests/part-$part.jsonl; done
    printf '{"audio": "b.flac", "text": "caf\xe9 au lait"}\n' >> manifests/part-1-2.jsonl
  replicas: &two-by-two
    - &pair exec torchrun --nnodes=2 --nproc_per_node=2 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 train.py
    - *pair
  timeout: 90
  answer: {category: bad-data, key_line: ["UnicodeDecodeError"], replica: 1, rank: 2}

- name: feature-cache-lock-is-never-released
  files:
    common.py: *common
    train.py: |
      from datetime import timedelta

      from filelock import FileLock

      from common import RANK, build, dist, log, train_step

      model, optimizer = build()
      dist.distributed_c10d._set_pg_timeout(timedelta(seconds=10))
      for step in range(200):
          if step % 15 == 0:
              with FileLock(f"cache/features-{step // 15}-{RANK}.lock"):
                  pass
          loss = train_step(model, optimizer)
          if step % 2 == 0:
              log.info("step %d loss %.4f", step, loss)
  setup: |
    mkdir cache
    flock cache/features-1-3.lock sleep 100 > /dev/null 2>&1 &
  replicas: *two-by-two
  timeout: 90
  answer: {category: hang, key_line: ["Timed out waiting"], replica: 1, rank: 3}

- name: stream-stalls-long-after-a-reconnect
  trap: true
  files:
    common.py: *common
    server.py: |
      import socket
      import struct
      import time

      server = socket.create_server(("127.0.0.1", 7070))
      first, _ = server.accept()
      first.sendall(b"x" * 4)
      time.sleep(0.2)
      first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
      first.close()
      second, _ = server.accept()
      second.sendall(b"x" * 30)
      time.sleep(100)
    train.py: |
      import itertools
      import socket

      from common import RANK, build, log, train_step


      def remote_batches():
          while True:
              try:
                  with socket.create_connection(("127.0.0.1", 7070)) as stream:
                      while batch := stream.recv(1):
                          yield batch
              except ConnectionError:
                  log.warning("lost the data stream, reconnecting", exc_info=True)


      model, optimizer = build()
      for step, batch in enumerate(remote_batches() if RANK == 1 else itertools.count()):
          log.info("step %d: fetched batch", step)
          log.info("step %d: loss %.4f", step, train_step(model, optimizer))
  setup: python server.py > /dev/null 2>&1 &
  replicas: &three
    - &single exec torchrun --nnodes=3 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 train.py
    - *single
    - *single
  timeout: 50
  answer: {category: hang, key_line: null, replica: 1, rank: 1}

- name: retrieval-scores-do-not-fit-on-rank-0
  files:
    common.py: *common
    train.py: |
      from common import RANK, build, dist, log, torch, train_step


      def recall_at_1(queries, passages):
          scores = queries @ passages.T
          return (scores.argmax(1) == torch.arange(len(queries))).float().mean()


      model, optimizer = build()
      for step in range(12):
          log.info("step %d loss %.4f", step, train_step(model, optimizer))
      if RANK == 0:
          log.info("evaluating on the full corpus")
          log.info("recall@1 %.3f", recall_at_1(torch.randn(400_000, 8), torch.randn(400_000, 8)))
      dist.barrier()
  command: ulimit -v 12000000; exec torchrun --nproc_per_node=3 --master_addr=127.0.0.1 --tee 3 train.py
  timeout: 90
  answer: {category: out-of-memory, key_line: ["can't allocate memory"], rank: 0}

- name: jax-processes-wait-for-a-third
  files:
    train.py: |
      import logging
      import os

      import jax

      logging.basicConfig(level=logging.INFO)
      jax.distributed.initialize(
          "127.0.0.1:8476",
          num_processes=3,
          process_id=int(os.environ["JOB_COMPLETION_INDEX"]),
          initialization_timeout=8,
      )
      print("devices:", jax.devices())
  replicas: [exec python train.py, exec python train.py]
  answer: {category: rendezvous, key_line: ["DEADLINE_EXCEEDED"]}

- name: zero-checkpoint-comes-from-more-ranks
  files:
    ds_config.json: |
      {"train_micro_batch_size_per_gpu": 4, "zero_optimization": {"stage": 2, "reduce_bucket_size": 1e5, "allgather_bucket_size": 1e5}, "zero_allow_untested_optimizer": true}
    train.py: |
      import os
      import sys

      import deepspeed
      import torch

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
      model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.Linear(64, 1))
      engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.AdamW(model.parameters()), config="ds_config.json")
      if "--resume" in sys.argv:
          print("Resuming from checkpoints/", flush=True)
          engine.load_checkpoint("checkpoints")
      for step in range(3):
          engine.backward(engine(torch.randn(4, 32)).square().mean())
          engine.step()
      engine.save_checkpoint("checkpoints")
  setup: timeout 60 torchrun --nproc_per_node=2 --master_addr=127.0.0.1 train.py
  command: exec deepspeed --num_accelerators 1 train.py --resume
  answer: {category: bad-checkpoint, key_line: ["ZeRORuntimeException"]}

- name: lightning-may-not-write-its-checkpoint
  files:
    train.py: |
      import logging
      import os

      import lightning as L
      import torch
      from lightning.pytorch.callbacks import ModelCheckpoint
      from torch.utils.data import DataLoader, TensorDataset

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)


      class Forecaster(L.LightningModule):
          def __init__(self):
              super().__init__()
              self.net = torch.nn.Linear(24, 1)

          def training_step(self, batch, index):
              loss = torch.nn.functional.mse_loss(self.net(batch[0]), batch[1])
              self.log("train_loss", loss, prog_bar=True)
              return loss

          def configure_optimizers(self):
              return torch.optim.Adam(self.parameters())


      data = DataLoader(TensorDataset(torch.randn(512, 24), torch.randn(512, 1)), batch_size=32)
      trainer = L.Trainer(
          accelerator="cpu", devices=1, num_nodes=2, strategy="ddp", max_epochs=3, logger=False,
          callbacks=[ModelCheckpoint("/mnt/models/forecaster/v7")],
      )
      trainer.fit(Forecaster(), data)
  setup: mkdir -p /mnt/models/forecaster && chown -R 1234 /mnt/models
  replicas:
    - &lightning PYTHONPATH= MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 NODE_RANK=$JOB_COMPLETION_INDEX exec setpriv --bounding-set=-dac_override python train.py
    - *lightning
  timeout: 90
  answer: {category: access-denied, key_line: ["PermissionError"], replica: 0, rank: 0}

- name: workers-lose-a-master-that-is-not-recorded
  trap: true
  files:
    common.py: *common
    train.py: |
      import json
      import os

      from common import RANK, build, log, train_step

      try:
          with open("checkpoints/latest.json") as file:
              first = json.load(file)["step"]
      except FileNotFoundError as error:
          log.warning("Could not resume (%r), starting from scratch", error)
          first = 0
      model, optimizer = build()
      for step in range(first, 500):
          log.info("step %d loss %.4f", step, train_step(model, optimizer))
          if RANK == 0 and step == 24:
              os._exit(1)
  setup: MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=0 python train.py > /dev/null 2>&1 &
  replicas:
    - &worker MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$((JOB_COMPLETION_INDEX + 1)) exec python train.py
    - *worker
  answer: {category: peer-lost, key_line: ["by peer"]}

- name: voxelizer-writes-outside-its-grid
  trap: true
  files:
    common.py: *common
    voxelize.c: |
      void voxelize(const long *cells, int count, float *grid) {
          for (int i = 0; i < count; i++) grid[cells[i]] += 1;
      }
    train.py: |
      import ctypes

      from common import RANK, build, log, torch, train_step

      try:
          import apex
      except ImportError as error:
          log.error("%s: %s. Falling back to torch.optim", type(error).__name__, error)
      native = ctypes.CDLL("./libvoxelize.so")
      model, optimizer = build()
      for step in range(100):
          cells, grid = torch.randint(4096, (256,)), torch.zeros(4096)
          if (RANK, step) == (2, 19):
              cells[7] = 1 << 44
          native.voxelize(ctypes.c_void_p(cells.data_ptr()), len(cells), ctypes.c_void_p(grid.data_ptr()))
          loss = train_step(model, optimizer)
          if RANK == 0:
              log.info("iter %d/100 loss %.4f", step, loss)
  setup: gcc -shared -fPIC -o libvoxelize.so voxelize.c
  replicas: *three
  timeout: 90
  answer: {category: crash, key_line: ["SIGSEGV", "exitcode: -11"], replica: 2, rank: 2}

- name: validation-shard-of-one-rank-is-empty
  files:
    common.py: *common
    train.py: |
      from torch.distributed.elastic.multiprocessing.errors import record

      from common import RANK, build, dist, log, torch, train_step


      def validate(model, batches):
          with torch.no_grad():
              scores = [model.module(batch).max().item() for batch in batches]
          mean = torch.tensor(sum(scores) / len(scores))
          dist.all_reduce(mean)
          return mean / dist.get_world_size()


      @record
      def main():
          model, optimizer = build()
          try:
              for step in range(15):
                  loss = train_step(model, optimizer)
                  if RANK == 0:
                      log.info("step %d loss %.4f", step, loss)
              log.info("validation score %.3f", validate(model, torch.randn(96, 40).split(32)[RANK::4]))
          finally:
              dist.destroy_process_group()


      main()
  replicas: *two-by-two
  timeout: 90
  answer: {category: program-error, key_line: ["ZeroDivisionError"], replica: 1, rank: 3}

- name: gradient-norm-is-not-finite-on-every-rank
  files:
    common.py: *common
    train.py: |
      from tqdm import trange

      from common import RANK, build, nn, torch

      model, optimizer = build()
      for step in (bar := trange(400, disable=RANK != 0, mininterval=0, desc="train")):
          optimizer.param_groups[0]["lr"] = 0.5 * step
          rates = model(torch.randn(32, 40))
          loss = nn.functional.poisson_nll_loss(rates, torch.randint(30, (32, 8)).float())
          optimizer.zero_grad()
          loss.backward()
          nn.utils.clip_grad_norm_(model.parameters(), 5.0, error_if_nonfinite=True)
          optimizer.step()
          bar.set_postfix(loss=loss.item())
  command: exec accelerate launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 train.py
  timeout: 90
  answer: {category: numerics, key_line: ["is non-finite"]}
