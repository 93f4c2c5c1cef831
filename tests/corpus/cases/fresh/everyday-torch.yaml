- name: validation-crops-have-another-size
  files:
    train.py: |
      import torch
      from torch import nn
      from tqdm import tqdm
      model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8 * 15 * 15, 10))
      optimizer = torch.optim.Adam(model.parameters())
      print(model)
      for epoch in range(5):
          for _ in (bar := tqdm(range(120), desc=f"epoch {epoch}")):
              loss = nn.functional.cross_entropy(model(torch.rand(32, 3, 32, 32)), torch.randint(10, (32,)))
              optimizer.zero_grad(); loss.backward(); optimizer.step()
              bar.set_postfix(loss=loss.item(), refresh=False)
          print("validating")
          with torch.no_grad():
              model(torch.rand(32, 3, 40, 40))
  command: python -u train.py
  answer:
    category: program-error
    key_line:
    - mat1 and mat2 shapes cannot be multiplied

- name: loader-meets-a-truncated-photo
  files:
    make.py: |
      import os, numpy as np
      from PIL import Image
      os.mkdir("photos")
      for n in range(400):
          Image.fromarray(np.random.randint(0, 255, (64, 64, 3), "uint8")).save(f"photos/{n:04}.jpg")
      os.truncate("photos/0291.jpg", 1400)
    train.py: |
      import glob, numpy as np, torch
      from PIL import Image
      class Photos(torch.utils.data.Dataset):
          paths = sorted(glob.glob("photos/*.jpg"))
          def __len__(self): return len(self.paths)
          def __getitem__(self, i):
              return torch.tensor(np.array(Image.open(self.paths[i]).convert("RGB"))).permute(2, 0, 1) / 255
      model = torch.nn.Conv2d(3, 3, 3, padding=1)
      optimizer = torch.optim.Adam(model.parameters(), 0.01)
      print(f"{len(Photos())} training images")
      for step, x in enumerate(torch.utils.data.DataLoader(Photos(), batch_size=16, num_workers=2)):
          loss = (model(x) - x).abs().mean(); optimizer.zero_grad(); loss.backward(); optimizer.step()
          print(f"Epoch [1][{step}/25] L1 {loss.item():.4f}")
  setup: python make.py
  command: python -u train.py
  answer:
    category: bad-data
    key_line:
    - image file is truncated

- name: video-batches-outgrow-shm
  files:
    train.py: |
      import torch
      class Clips(torch.utils.data.Dataset):
          def __len__(self): return 640
          def __getitem__(self, i): return torch.rand(3, 16, 112, 112), i % 5
      model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool3d(4), torch.nn.Flatten(), torch.nn.Linear(192, 5))
      print("clips: 640, batch size: 32, workers: 1")
      print("epoch 1/30")
      for clips, labels in torch.utils.data.DataLoader(Clips(), batch_size=32, num_workers=1):
          torch.nn.functional.cross_entropy(model(clips), labels).backward()
  command: python -u train.py
  answer:
    category: shared-memory
    key_line:
    - unable to allocate shared memory

- name: loader-cache-grows-until-the-worker-is-killed
  files:
    limiter.py: |
      """Stands in for the memory limit: kills the job's process that has outgrown it."""
      import sys, time, psutil
      while True:
          try:
              for process in psutil.Process(int(open("job.pid").read())).children(recursive=True):
                  if process.memory_info().rss > int(sys.argv[1]) << 20:
                      process.kill(); sys.exit()
          except (OSError, ValueError, psutil.Error):
              pass
          time.sleep(0.02)
    train.py: |
      import functools, time, torch
      class Volumes(torch.utils.data.Dataset):
          def __len__(self): return 4 * 130
          @functools.cache
          def load(self, i): return torch.rand(64, 64, 64)
          def __getitem__(self, i): return self.load(i)[:4, :4, :4].flatten().clone()
      model = torch.nn.Linear(64, 64)
      optimizer = torch.optim.Adam(model.parameters())
      for step, x in enumerate(torch.utils.data.DataLoader(Volumes(), batch_size=4, num_workers=1)):
          loss = (model(x) - x).pow(2).mean(); optimizer.zero_grad(); loss.backward(); optimizer.step()
          print(f"iter {step:4d} loss {loss.item():.4f}"); time.sleep(0.05)
  setup: python limiter.py 420 >/dev/null 2>&1 &
  command: echo $$ > job.pid; exec python -u train.py
  answer:
    category: out-of-memory
    key_line:
    - 'is killed by signal: Killed'

- name: checkpoint-has-the-data-parallel-prefix
  trap: true
  files:
    model.py: |
      from torch import nn
      class Tagger(nn.Module):
          def __init__(self):
              super().__init__()
              self.embed, self.rnn, self.head = nn.Embedding(900, 32), nn.GRU(32, 32), nn.Linear(32, 9)
    evaluate.py: |
      import logging, torch
      from model import Tagger
      logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(levelname)s - %(message)s")
      try:
          from apex.normalization import FusedLayerNorm
      except ImportError as error:
          logging.warning("fused kernels are not available: %r", error)
      model = Tagger()
      logging.info("parameters: %d", sum(p.numel() for p in model.parameters()))
      logging.info("loading best.pt")
      model.load_state_dict(torch.load("best.pt"))
  setup: python -c "import torch, model; torch.save(torch.nn.DataParallel(model.Tagger()).state_dict(), 'best.pt')"
  command: python evaluate.py
  answer:
    category: bad-checkpoint
    key_line:
    - Error(s) in loading state_dict
    - Missing key(s) in state_dict
    - Unexpected key(s) in state_dict

- name: image-holds-the-cpu-wheel
  files:
    train.py: |
      import argparse, torch
      parser = argparse.ArgumentParser()
      parser.add_argument("--device", default="cuda"); parser.add_argument("--lr", type=float, default=3e-4); parser.add_argument("--epochs", type=int, default=20)
      args = parser.parse_args()
      print(args)
      print("building the model")
      model = torch.nn.TransformerEncoderLayer(128, 4).to(args.device)
  command: python -u train.py --epochs 40
  answer:
    category: gpu-setup
    key_line:
    - 'AssertionError: Torch not compiled with CUDA enabled'

- name: vae-posterior-turns-nan
  files:
    vae.py: |
      import torch
      from torch import nn
      from torch.distributions import Normal, kl_divergence
      torch.manual_seed(0)
      encoder, decoder = nn.Linear(20, 8), nn.Linear(4, 20)
      optimizer = torch.optim.SGD([*encoder.parameters(), *decoder.parameters()], 0.0)
      for step in range(1, 3001):
          optimizer.param_groups[0]["lr"] = step * 0.002
          x = torch.randn(16, 20)
          mean, spread = encoder(x).chunk(2, 1)
          posterior = Normal(mean, nn.functional.softplus(spread) + 1e-4)
          loss = (decoder(posterior.rsample()) - x).pow(2).sum(1).mean() + kl_divergence(posterior, Normal(0.0, 1.0)).sum(1).mean()
          optimizer.zero_grad(); loss.backward(); optimizer.step()
          if step % 2 == 0: print(f"step {step} | -elbo {loss.item():.4g} | lr {step * 0.002:.3f}")
  command: python -u vae.py
  answer:
    category: numerics
    key_line:
    - Expected parameter loc

- name: transformers-trainer-meets-a-long-document
  files:
    finetune.py: |
      import torch
      from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments
      rows = [{"input_ids": torch.randint(500, (90 if n == 57 else 48,)), "labels": n % 2} for n in range(120)]
      model = BertForSequenceClassification(BertConfig(vocab_size=500, hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64, max_position_embeddings=64))
      arguments = TrainingArguments("out", per_device_train_batch_size=1, logging_steps=5, save_strategy="no", report_to=[], seed=3)
      Trainer(model, arguments, train_dataset=rows).train()
  command: python finetune.py
  answer:
    category: program-error
    key_line:
    - must match the existing size

- name: transformers-model-folder-lacks-its-weights
  files:
    classify.py: |
      import logging
      from transformers import AutoModelForSequenceClassification
      logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(levelname)s - %(name)s - %(message)s")
      logging.info("loading the classifier from models/intent")
      model = AutoModelForSequenceClassification.from_pretrained("models/intent")
    models/intent/config.json: |
      {"model_type": "bert", "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
  command: python classify.py
  answer:
    category: missing-file
    key_line:
    - no file named

- name: transformers-launch-script-passes-a-retired-flag
  files:
    finetune.py: |
      from dataclasses import dataclass
      from transformers import HfArgumentParser, TrainingArguments
      @dataclass
      class DataArguments:
          train_file: str = "train.jsonl"
      data, training = HfArgumentParser((DataArguments, TrainingArguments)).parse_args_into_dataclasses()
      print(training)
  command: set -x; python finetune.py --output_dir out --learning_rate 2e-5 --evaluation_strategy steps --eval_steps 200
  answer:
    category: bad-arguments
    key_line:
    - 'ValueError: Some specified arguments are not used'

- name: transformers-checkpoints-pile-up-on-the-volume
  trap: true
  files:
    pretrain.py: |
      import logging, socket, torch
      from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
      try:
          socket.create_connection(("127.0.0.1", 5000), 2)
      except OSError:
          logging.exception("tracking server is unreachable; metrics go to the console only")
      rows = [{"input_ids": (ids := torch.randint(4000, (32,))), "labels": ids} for _ in range(800)]
      model = GPT2LMHeadModel(GPT2Config(vocab_size=4000, n_embd=64, n_layer=2, n_head=2, n_positions=32, bos_token_id=0, eos_token_id=0))
      Trainer(model, TrainingArguments("out", logging_steps=10, save_steps=20, report_to=[]), train_dataset=rows).train()
  setup: mkdir out; mount -t tmpfs -o size=13500k out out
  command: python pretrain.py
  answer:
    category: disk-full
    key_line:
    - No space left on device

- name: lightning-epoch-hook-reads-an-unset-attribute
  files:
    module.py: |
      import lightning as L, torch
      from torch import nn
      from torch.utils.data import DataLoader, TensorDataset
      class Regressor(L.LightningModule):
          def __init__(self):
              super().__init__()
              self.net = nn.Sequential(nn.Linear(16, 128), nn.ReLU(), nn.Linear(128, 1))
          def training_step(self, batch, index):
              loss = nn.functional.mse_loss(self.net(batch[0]), batch[1])
              self.log("train_loss", loss, prog_bar=True)
              return loss
          def validation_step(self, batch, index):
              self.log("valid_loss", nn.functional.mse_loss(self.net(batch[0]), batch[1]))
          def configure_optimizers(self):
              return torch.optim.Adam(self.parameters())
      def loader(rows):
          x = torch.randn(rows, 16)
          return DataLoader(TensorDataset(x, x.sum(1, keepdim=True)), batch_size=32)
    fit.py: |
      from module import *
      class Tracked(Regressor):
          def on_train_epoch_end(self):
              self.log("epoch_loss", torch.stack(self.epoch_losses).mean())
      L.seed_everything(7)
      L.Trainer(max_epochs=20, accelerator="cpu", devices=2, strategy="ddp", logger=L.pytorch.loggers.CSVLogger("logs")).fit(Tracked(), loader(3200), loader(320))
  command: OMP_NUM_THREADS=1 python fit.py
  answer:
    category: program-error
    key_line:
    - has no attribute 'epoch_losses'

- name: torchrun-one-rank-lacks-its-shard
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      model, optimizer = start()
      for part in range(6):
          x, y = torch.load(f"shards/train-{part * 2 + rank:03}.pt")
          for xb, yb in zip(x.split(32), y.split(32)):
              loss = update(model, optimizer, xb, yb)
          log.info("part %d done, loss %.4f", part, loss)
  setup: |
    mkdir shards
    python -c "import torch; [torch.save((torch.randn(640, 32), torch.randint(10, (640,))), f'shards/train-{n:03}.pt') for n in range(12) if n != 7]"
  command: torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 29500 train.py
  answer:
    category: missing-file
    key_line:
    - 'FileNotFoundError: [Errno 2]'
    rank: 1

- name: torchrun-both-ranks-lack-a-package
  files:
    train.py: |
      import torch
      from models import build
      print(build())
    models.py: |
      import timm
      def build():
          return timm.create_model('resnet18')
  command: torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 29500 train.py
  answer:
    category: missing-dependency
    key_line:
    - No module named 'timm'

- name: torchrun-first-node-trips-over-its-own-summary
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      model, optimizer = start()
      for step in range(1, 401):
          loss = update(model, optimizer, *batch())
          if step % 10 == 0: log.info("step %d/400 loss %.4f", step, loss)
          if step % 100 == 0 and rank == 0:
              x, y = batch(500)
              metrics = {"accuracy": (model.module(x).argmax(1) == y).float().mean().item(), "split": "valid"}
              log.info(" ".join(f"{name}={value:.3f}" for name, value in metrics.items()))
  replicas:
  - exec torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --nproc-per-node 1 --master-addr 127.0.0.1 --master-port 29500 train.py
  - exec torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --nproc-per-node 1 --master-addr 127.0.0.1 --master-port 29500 train.py
  grace: 6
  answer:
    category: program-error
    key_line:
    - 'ValueError: Unknown format code'
    replica: 0
    rank: 0

- name: ddp-one-replica-diverges-on-a-zero-variance-batch
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      import math
      model, optimizer = start()
      for step in range(1, 301):
          x, y = batch()
          if rank == 2 and step == 87: x[:, 4] = 0
          loss = nn.functional.cross_entropy(model((x - x.mean(0)) / x.std(0)), y)
          if not math.isfinite(loss.item()):
              raise FloatingPointError(f"loss is {loss.item()} at step {step}")
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          if step % 10 == 0: log.info("step %d loss %.4f", step, loss.item())
  replicas:
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  answer:
    category: numerics
    key_line:
    - loss is nan
    replica: 2
    rank: 2

- name: ddp-first-rank-evaluates-past-the-timeout
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      model, optimizer = start(15)
      for epoch in range(3):
          for step in range(1, 81):
              loss = update(model, optimizer, *batch())
              if step % 10 == 0: log.info("epoch %d step %d loss %.4f", epoch, step, loss)
          if rank == 0:
              log.info("evaluating on the full validation set")
              for _ in range(5000):
                  model.module(batch()[0]); time.sleep(0.05)
          dist.barrier()
  replicas:
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=3 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  answer:
    category: hang
    key_line:
    - Timed out waiting
    replica: 0
    rank: 0

- name: torchrun-second-node-waits-on-a-silent-store
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      import urllib.request
      model, optimizer = start(15)
      for part in range(20):
          log.info("fetching part %d", part * 2 + rank)
          urllib.request.urlopen(f"http://127.0.0.1:9000/parts/{part * 2 + rank}").read()
          for _ in range(20):
              loss = update(model, optimizer, *batch())
          log.info("part %d trained, loss %.4f", part * 2 + rank, loss)
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if path.endswith("/11"): time.sleep(300)
          return 200, "data"
      class Handler(BaseHTTPRequestHandler):
          protocol_version, count = "HTTP/1.1", 0
          def serve(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              Handler.count += 1
              code, body = reply(self.command, self.path, Handler.count)
              body = (body if isinstance(body, str) else json.dumps(body)).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_HEAD = do_POST = do_PUT = serve
      ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever()
  setup: python server.py >/dev/null 2>&1 & sleep 1
  replicas:
  - exec torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --nproc-per-node 1 --master-addr 127.0.0.1 --master-port 29500 train.py
  - exec torchrun --nnodes 2 --node-rank $JOB_COMPLETION_INDEX --nproc-per-node 1 --master-addr 127.0.0.1 --master-port 29500 train.py
  answer:
    category: hang
    key_line:
    - Timed out waiting
    replica: 1
    rank: 1

- name: ddp-replica-blocks-on-its-prefetch-queue-until-the-deadline
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      import queue, threading
      model, optimizer = start(1800)
      ready = queue.Queue(4)
      def prefetch(count):
          for _ in range(count): ready.put(batch())
      threading.Thread(target=prefetch, args=((200, 143)[rank],), daemon=True).start()
      for step in range(1, 201):
          loss = update(model, optimizer, *ready.get())
          if step % 5 == 0: log.info("step %d/200 loss %.4f", step, loss)
  replicas:
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=2 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=2 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  timeout: 90
  answer:
    category: hang
    key_line: null

- name: torchrun-native-augmentation-segfaults
  trap: true
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      import ctypes
      try:
          ctypes.CDLL("libturbojpeg.so.9")
      except OSError as error:
          log.warning("fast decoder not loaded, using the default one: %s", error)
      jitter = ctypes.CDLL("./libjitter.so").jitter
      model, optimizer = start()
      for step in range(1, 301):
          x, y = batch()
          boxes = torch.rand(0 if (rank, step) == (1, 118) else 4, 4)
          jitter(ctypes.c_void_p(boxes.data_ptr()))
          loss = update(model, optimizer, x, y)
          if step % 10 == 0 and rank == 0: log.info("step %d loss %.4f", step, loss)
    jitter.c: |
      void jitter(float *boxes) { boxes[0] += 0.01f; }
  setup: gcc -shared -fPIC -o libjitter.so jitter.c
  command: ulimit -c 0; torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 29500 train.py
  answer:
    category: crash
    key_line:
    - SIGSEGV
    - 'exitcode: -11'
    - 'exitcode  : -11'
    rank: 1

- name: ddp-world-size-is-larger-than-the-job
  files:
    common.py: |
      import datetime, logging, os, time
      import torch, torch.distributed as dist
      from torch import nn
      from torch.nn.parallel import DistributedDataParallel
      rank = int(os.environ["RANK"])
      logging.basicConfig(level=logging.INFO, format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      log = logging.getLogger("train")
      def start(seconds=60):
          dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=seconds))
          log.info("process group ready, world size %d", dist.get_world_size())
          torch.manual_seed(rank)
          model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 10)))
          return model, torch.optim.SGD(model.parameters(), 0.05)
      def batch(size=64):
          x = torch.randn(size, 32)
          return x, x[:, :10].argmax(1)
      def update(model, optimizer, x, y):
          loss = nn.functional.cross_entropy(model(x), y)
          optimizer.zero_grad(); loss.backward(); optimizer.step(); time.sleep(0.02)
          return loss.item()
    train.py: |
      from common import *
      log.info("joining %s:%s as rank %d of %s", os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"], rank, os.environ["WORLD_SIZE"])
      model, optimizer = start(12)
  replicas:
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=4 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  - export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=4 RANK=$JOB_COMPLETION_INDEX OMP_NUM_THREADS=1; exec python train.py
  answer:
    category: rendezvous
    key_line:
    - clients joined
    - wait timeout after 12000ms

- name: sweep-run-exits-silently-after-a-retry
  trap: true
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          return (503, "") if n == 1 else (200, {"lr": 0.003})
      class Handler(BaseHTTPRequestHandler):
          protocol_version, count = "HTTP/1.1", 0
          def serve(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              Handler.count += 1
              code, body = reply(self.command, self.path, Handler.count)
              body = (body if isinstance(body, str) else json.dumps(body)).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_HEAD = do_POST = do_PUT = serve
      ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever()
    trial.py: |
      import json, logging, sys, time, urllib.request, torch
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
      while True:
          try:
              config = json.load(urllib.request.urlopen("http://127.0.0.1:9000/trials/next")); break
          except OSError:
              logging.exception("could not get a trial; trying again"); time.sleep(1)
      logging.info("trial configuration: %s", config)
      model = torch.nn.Linear(12, 1)
      optimizer = torch.optim.Adam(model.parameters(), config["lr"])
      for epoch in range(1, 41):
          for _ in range(10):
              x = torch.randn(64, 12)
              loss = (model(x) - x.sum(1, keepdim=True)).pow(2).mean(); optimizer.zero_grad(); loss.backward(); optimizer.step()
          logging.info("epoch %d/40 loss %.4f", epoch, loss.item()); time.sleep(0.2)
          if epoch == 15 and loss > 1: sys.exit(1)
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: python trial.py
  answer:
    category: unknown
    key_line: null
