# Held out: several ranks on Gloo. Every message is real. The answers are model-labelled.

- name: ddp-head-is-never-used
  files:
    common.py: &common |
      import logging
      import os
      import sys
      import time
      from datetime import timedelta

      import torch
      import torch.distributed as dist
      from torch import nn

      os.environ["GLOO_SOCKET_IFNAME"] = "lo"
      logger = logging.getLogger("pretrain")


      def setup(timeout=120):
          rank = int(os.environ["RANK"])
          layout = f"[%(asctime)s][%(name)s][%(levelname)s][RANK={rank}] - %(message)s"
          logging.basicConfig(level=logging.INFO, format=layout, stream=sys.stdout)
          torch.optim.AdamW([torch.zeros(1)])  # its first call is slow
          dist.init_process_group("gloo")
          dist.barrier()
          dist.group.WORLD.set_timeout(timedelta(seconds=timeout))
          logger.info("world_size=%d timeout=%ds", dist.get_world_size(), timeout)
          return rank


      def synthetic(count=60):
          return [torch.randn(8, 64) for _ in range(count)]


      def train(loader, model=None, after_step=lambda step, model: None):
          model = model or nn.Sequential(nn.Linear(64, 256), nn.GELU(), nn.Linear(256, 64))
          model = nn.parallel.DistributedDataParallel(model)
          optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
          for step, batch in enumerate(loader, 1):
              loss = nn.functional.mse_loss(model(batch), batch)
              loss.backward()
              optimizer.step()
              optimizer.zero_grad()
              time.sleep(0.08)
              logger.info("iter %d | loss %.4f | lr 3.0e-03", step, loss.item())
              after_step(step, model)
    pretrain.py: |
      from common import nn, setup, synthetic, train


      class Encoder(nn.Module):
          def __init__(self):
              super().__init__()
              self.body, self.pooler = nn.Linear(64, 64), nn.Linear(64, 2)

          def forward(self, x):
              return self.body(x)


      setup()
      train(synthetic(), Encoder())
  command: &pod torchrun --nproc_per_node=2 --master_addr=127.0.0.1 pretrain.py
  answer: {category: program-error, key_line: ["Expected to have finished reduction"]}

- name: ddp-reader-blocks-until-the-others-time-out
  files:
    common.py: *common
    pretrain.py: |
      import numpy as np
      from common import setup, torch, train

      rank = setup(timeout=6)


      def batches():
          for shard in range(4):
              yield from torch.from_numpy(np.load(f"tokens/{rank}-{shard}.npy"))


      train(batches())
  setup: |
    mkdir tokens
    python -c "import numpy as n; [n.save(f'tokens/{r}-{s}', n.random.rand(7, 8, 64).astype('f')) for r in range(3) for s in range(4)]"
    rm tokens/2-2.npy && mkfifo tokens/2-2.npy  # stands in for a stalled mount
  replicas:
    - &node exec torchrun --nnodes=3 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 pretrain.py
    - *node
    - *node
  timeout: 90
  answer: {category: hang, key_line: ["Timed out waiting 6000ms"], replica: 2, rank: 2}

- name: ddp-upload-deadlocks-after-a-handled-error
  trap: true
  files:
    common.py: *common
    pretrain.py: |
      import queue
      import subprocess

      from common import logger, setup, synthetic, train

      rank = setup(timeout=1800)
      try:
          commit = subprocess.check_output(["cat", ".git/HEAD"], stderr=subprocess.DEVNULL)
      except subprocess.CalledProcessError:
          logger.warning("Could not determine the commit, leaving it out", exc_info=True)
      uploads = queue.Queue(maxsize=2)


      def after_step(step, model):
          if rank == 1 and step % 6 == 0:
              logger.info("queueing samples for upload")
              uploads.put(step)
              logger.info("samples queued")


      train(synthetic(), after_step=after_step)
  replicas: &pair
    - &half exec torchrun --nnodes=2 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 pretrain.py
    - *half
  timeout: 90
  # Rank 1's last words begin an upload that never ends.
  answer: {category: hang, key_line: ["queueing samples for upload"], replica: 1, rank: 1}

- name: ddp-checkpoint-volume-fills
  files:
    common.py: *common
    pretrain.py: |
      from common import logger, setup, synthetic, train
      from safetensors.torch import save_file

      rank = setup()


      def checkpoint(step, model):
          if rank == 0 and step % 5 == 0:
              logger.info("saving ckpt/iter_%07d.safetensors", step)
              save_file(model.module.state_dict(), f"ckpt/iter_{step:07}.safetensors")


      train(synthetic(), after_step=checkpoint)
  setup: mkdir ckpt && mount -t tmpfs -o size=450k volume ckpt
  replicas: *pair
  answer: {category: disk-full, key_line: ["No space left on device"], replica: 0, rank: 0}

- name: ddp-loader-meets-a-cut-json-line
  files:
    common.py: *common
    pretrain.py: |
      import json

      from common import setup, torch, train


      class JsonlDataset(torch.utils.data.Dataset):
          def __init__(self, path):
              self.lines = open(path).read().splitlines()

          def __len__(self):
              return len(self.lines)

          def __getitem__(self, index):
              record = json.loads(self.lines[index])
              return torch.tensor(record["embedding"])


      setup()
      data = JsonlDataset("train.jsonl")
      sampler = torch.utils.data.DistributedSampler(data, shuffle=False)
      train(torch.utils.data.DataLoader(data, batch_size=4, sampler=sampler, num_workers=1))
  setup: |
    python -c "import json; [print(json.dumps({'text': 'a sentence', 'embedding': [i / 400] * 64})) for i in range(400)]" > train.jsonl
    sed -i '148s/tence.*//' train.jsonl
  replicas:
    - &teed exec torchrun --nnodes=2 --nproc_per_node=2 --tee 3 --node_rank=$JOB_COMPLETION_INDEX --master_addr=127.0.0.1 pretrain.py
    - *teed
  timeout: 90
  answer: {category: bad-data, key_line: ["Unterminated string", "Caught JSONDecodeError"], replica: 1, rank: 3}

- name: ddp-workers-never-find-the-master
  files:
    common.py: *common
    pretrain.py: |
      from common import setup, synthetic, train

      setup()
      train(synthetic())
  replicas:
    - &orphan exec torchrun --nnodes=3 --node_rank=$((JOB_COMPLETION_INDEX + 1)) --master_addr=trainer --master_port=23456 --rdzv_conf timeout=3 pretrain.py
    - *orphan
  answer: {category: rendezvous, key_line: ["client socket has timed out"]}

- name: ddp-node-of-another-job-vanishes
  trap: true
  files:
    common.py: *common
    pretrain.py: |
      import os

      from common import logger, setup, synthetic, train

      rank = setup()
      try:
          from apex.optimizers import FusedAdam
      except ImportError as error:
          logger.error("%r, using torch.optim.AdamW instead", error)


      def after_step(step, model):
          if (rank, step) == (1, 22):
              os._exit(0)


      train(synthetic(), after_step=after_step)
  command: |
    torchrun --nnodes=2 --node_rank=1 --master_addr=127.0.0.1 pretrain.py &> /dev/null &
    exec torchrun --nnodes=2 --node_rank=0 --master_addr=127.0.0.1 pretrain.py
  answer: {category: peer-lost, key_line: ["Connection reset by peer"]}

- name: ddp-native-decoder-segfaults
  files:
    common.py: *common
    decode.c: |
      void decode(float *out, long offset) { out[offset] = 1; }
    pretrain.py: |
      import ctypes

      from common import setup, synthetic, train

      rank = setup()
      codec = ctypes.CDLL("./libdecode.so")


      def frames():
          for index, batch in enumerate(synthetic()):
              offset = 1 << 42 if (rank, index) == (2, 11) else 0
              codec.decode(ctypes.c_void_p(batch.data_ptr()), ctypes.c_long(offset))
              yield batch


      train(frames())
  setup: gcc -shared -fPIC -o libdecode.so decode.c
  command: exec torchrun --nproc_per_node=3 --master_addr=127.0.0.1 pretrain.py
  answer: {category: crash, key_line: ["SIGSEGV", "exitcode: -11", "exitcode  : -11"], rank: 2}

- name: ddp-trainer-resumes-from-a-half-written-optimizer
  files:
    finetune.py: |
      import os

      import torch
      from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

      model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=32, vocab_size=200))
      data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(200, (256, 16))]
      args = TrainingArguments("out", max_steps=20, save_steps=10, use_cpu=True, ddp_backend="gloo")
      trainer = Trainer(model, args, train_dataset=data)
      if not os.path.isdir("out/checkpoint-10"):
          trainer.train()
      else:
          trainer.train(resume_from_checkpoint="out/checkpoint-10")
  setup: |
    GLOO_SOCKET_IFNAME=lo torchrun --master_addr=127.0.0.1 finetune.py
    truncate -s 100000 out/checkpoint-10/optimizer.pt
  command: GLOO_SOCKET_IFNAME=lo torchrun --nproc_per_node=2 --master_addr=127.0.0.1 finetune.py
  timeout: 90
  answer: {category: bad-checkpoint, key_line: ["PytorchStreamReader failed"]}

- name: ddp-deepspeed-rank-grows-until-it-is-killed
  files:
    common.py: *common
    pretrain.py: |
      import os

      import psutil
      from common import logger, setup, synthetic, torch, train

      rank, cache = setup(), []


      def after_step(step, model):
          cache.append(torch.ones((8 if rank else 1) << 20))
          if step % 4 == 0:
              logger.info("host rss %.2f GB", psutil.Process().memory_info().rss / 1e9)
          if (rank, step) == (1, 21):
              os.kill(os.getpid(), 9)  # as the kernel would


      train(synthetic(), after_step=after_step)
  command: exec deepspeed --num_accelerators 2 --master_addr 127.0.0.1 pretrain.py
  timeout: 90
  answer: {category: out-of-memory, key_line: ["exits with return code = -9"], rank: 1}

- name: ddp-lightning-vae-diverges
  files:
    vae.py: |
      import logging

      import lightning as L
      import torch
      from lightning.pytorch.plugins.environments import LightningEnvironment

      logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(lambda r: "Tip:" not in r.getMessage())


      class VAE(L.LightningModule):
          def __init__(self):
              super().__init__()
              self.encoder, self.decoder = torch.nn.Linear(16, 8), torch.nn.Linear(4, 16)

          def training_step(self, x):
              mean, log_var = self.encoder(x).chunk(2, -1)
              posterior = torch.distributions.Normal(mean, log_var.exp().sqrt() + 1e-6)
              loss = (self.decoder(posterior.rsample()) - x).square().mean()
              self.log("loss", loss, prog_bar=True)
              return loss

          def configure_optimizers(self):
              return torch.optim.SGD(self.parameters(), lr=4.0)


      loader = torch.utils.data.DataLoader(torch.randn(1024, 16), batch_size=8)
      bar = L.pytorch.callbacks.TQDMProgressBar()
      trainer = L.Trainer(
          accelerator="cpu", devices=2, strategy="ddp", max_epochs=5, logger=False, callbacks=[bar],
          plugins=[LightningEnvironment()],
      )
      trainer.fit(VAE(), loader)
  command: PYTHONPATH= GLOO_SOCKET_IFNAME=lo python vae.py
  timeout: 90
  answer: {category: numerics, key_line: ["found invalid values", "tensor([[nan"]}

- name: ddp-variable-is-not-set
  files:
    common.py: *common
    pretrain.py: |
      import os
      from pathlib import Path

      from common import setup, synthetic, train
      from torch.distributed.elastic.multiprocessing.errors import record


      @record
      def main():
          setup()
          output = Path(os.environ["OUTPUT_DIR"])
          train(synthetic())


      main()
  command: *pod
  answer: {category: bad-arguments, key_line: ["KeyError: 'OUTPUT_DIR'"]}
