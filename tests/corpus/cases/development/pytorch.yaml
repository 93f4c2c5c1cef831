# PyTorch in one process, on the CPU. Every message is real. The answers are model-labelled.

- name: torch-worker-corrupt-image
  files:
    loop.py: &loop |
      import logging
      import sys

      import torch

      logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("train")
      torch.manual_seed(0)


      def build(width=32, classes=10):
          return torch.nn.Sequential(torch.nn.Linear(width, 64), torch.nn.ReLU(), torch.nn.Linear(64, classes))


      def batches(count, width=32):
          return [(torch.randn(16, width), torch.randint(10, (16,))) for _ in range(count)]


      def train_step(model, optimizer, inputs, labels):
          loss = torch.nn.functional.cross_entropy(model(inputs), labels)
          optimizer.zero_grad()
          loss.backward()
          optimizer.step()
          return loss.item()


      def fit(model, loader, epoch=0, every=5):
          optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
          for step, (inputs, labels) in enumerate(loader):
              loss = train_step(model, optimizer, inputs.flatten(1)[:, :32], labels)
              if step % every == 0:
                  log.info("epoch %d step %d loss %.4f", epoch, step, loss)
    train.py: |
      from pathlib import Path

      import numpy as np
      import torch
      from loop import build, fit, log
      from PIL import Image


      class Photos(torch.utils.data.Dataset):
          def __init__(self, root):
              self.paths = sorted(Path(root).glob("*.png"))

          def __len__(self):
              return len(self.paths)

          def __getitem__(self, index):
              image = Image.open(self.paths[index]).convert("RGB")
              return torch.from_numpy(np.array(image)).float() / 255, index % 10


      photos = Photos("photos")
      log.info("found %d photos", len(photos))
      fit(build(), torch.utils.data.DataLoader(photos, batch_size=4, num_workers=2))
  setup: |
    mkdir photos
    python -c "from PIL import Image; [Image.new('RGB', (8, 8), (i, 0, 0)).save(f'photos/{i:04}.png') for i in range(120)]"
    echo '<html>' > photos/0093.png
  command: python train.py
  answer: {category: bad-data, key_line: ["cannot identify image file"]}

- name: torch-worker-killed
  files:
    loop.py: *loop
    train.py: |
      import os
      import signal
      import time

      import torch
      from loop import build, fit


      class Clips(torch.utils.data.Dataset):
          def __len__(self):
              return 400

          def __getitem__(self, index):
              if index == 250:  # as the kernel does to the largest process
                  time.sleep(1)
                  os.kill(os.getpid(), signal.SIGKILL)
              return torch.randn(32), index % 10


      fit(build(), torch.utils.data.DataLoader(Clips(), batch_size=8, num_workers=2))
  command: python train.py
  answer: {category: out-of-memory, key_line: ["is killed by signal: Killed"]}

- name: torch-shm-full-in-collate
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import build, fit, log


      class Frames(torch.utils.data.Dataset):
          def __init__(self, size):
              self.size = size

          def __len__(self):
              return 96

          def __getitem__(self, index):
              return torch.rand(3, self.size, self.size), index % 10


      model = build()
      for epoch, size in enumerate([64, 128, 1024]):
          log.info("resizing to %d px", size)
          fit(model, torch.utils.data.DataLoader(Frames(size), batch_size=8, num_workers=2), epoch)
  command: python train.py
  answer: {category: shared-memory, key_line: ["No space left on device"]}

- name: torch-shm-bus-error
  files:
    loop.py: *loop
    train.py: |
      from multiprocessing import shared_memory

      import numpy as np
      import torch
      from loop import build, fit, log


      class Cached(torch.utils.data.Dataset):
          """Keeps decoded samples where all the workers can see them."""

          def __init__(self, count, width):
              self.block = shared_memory.SharedMemory(create=True, size=count * width * 4)
              self.cache = np.ndarray((count, width), np.float32, self.block.buf)

          def __len__(self):
              return len(self.cache)

          def __getitem__(self, index):
              self.cache[index] = np.random.rand(self.cache.shape[1])
              return self.cache[index, :32].tolist(), index % 10


      data = Cached(400, 2**16)
      log.info("caching %d samples", len(data))
      loader = torch.utils.data.DataLoader(data, batch_size=8, num_workers=1, collate_fn=list)
      fit(build(), (map(torch.tensor, zip(*batch)) for batch in loader))
  command: python train.py
  answer: {category: shared-memory, key_line: ["Unexpected bus error encountered in worker", "is killed by signal: Bus error"]}

- name: torch-shm-full-semaphore
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log

      data = torch.utils.data.TensorDataset(torch.randn(256, 32), torch.randint(10, (256,)))
      model = build()
      log.info("warming up")
      fit(model, batches(10))
      log.info("training on %d samples", len(data))
      fit(model, torch.utils.data.DataLoader(data, batch_size=8, num_workers=2))
  setup: head -c 64M /dev/zero > /dev/shm/features.bin || true
  command: python train.py
  answer: {category: shared-memory, key_line: ["No space left on device"]}

- name: torch-checkpoint-truncated
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log


      def resume(model, path):
          log.info("resuming from %s", path)
          model.load_state_dict(torch.load(path, map_location="cpu"))


      model = build()
      log.info("%d parameters", sum(p.numel() for p in model.parameters()))
      resume(model, "last.pt")
      fit(model, batches(20))
  setup: |
    python -c "import loop, torch; torch.save(loop.build(4096).state_dict(), 'last.pt')"
    truncate -s 500000 last.pt
  command: python train.py
  answer: {category: bad-checkpoint, key_line: ["failed finding central directory"]}

- name: torch-checkpoint-mismatch-after-fallback
  trap: true
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log


      def first_readable(paths):
          for path in paths:
              try:
                  state = torch.load(path)
              except OSError:
                  log.warning("cannot resume from %s", path, exc_info=True)
              else:
                  log.info("loaded %s", path)
                  return state


      model = build(classes=10)
      model.load_state_dict(first_readable(["out/last.pt", "pretrained.pt"]))
      fit(model, batches(20))
  setup: python -c "import loop, torch; torch.save(loop.build(classes=1000).state_dict(), 'pretrained.pt')"
  command: python train.py
  answer: {category: bad-checkpoint, key_line: ["Error(s) in loading state_dict", "size mismatch for"]}

- name: torch-save-disk-full
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log


      def save(model, epoch):
          path = f"checkpoints/epoch-{epoch}.pt"
          log.info("saving %s", path)
          torch.save({"model": model.state_dict(), "bank": torch.randn(700_000)}, path)


      model = build()
      for epoch in range(5):
          fit(model, batches(15), epoch)
          save(model, epoch)
  setup: mkdir checkpoints && mount -t tmpfs -o size=8m tmpfs checkpoints
  command: python train.py
  answer: {category: disk-full, key_line: ["iostream error", "unexpected pos"]}

- name: torch-anomaly-nan
  files:
    train.py: |
      import torch
      from tqdm import trange


      def contrastive_loss(anchors, positives):
          distance = ((anchors - positives) ** 2).sum(1).sqrt()
          return distance.mean()


      def main():
          torch.autograd.set_detect_anomaly(True)
          encoder = torch.nn.Linear(16, 8)
          optimizer = torch.optim.Adam(encoder.parameters())
          for step in (bar := trange(100, desc="train")):
              views = torch.randn(8, 16)
              noise = max(0, 0.4 - step / 100)
              loss = contrastive_loss(encoder(views), encoder(views + noise * torch.randn(8, 16)))
              loss.backward()
              optimizer.step()
              bar.set_postfix(loss=loss.item())


      main()
  command: python train.py
  answer: {category: numerics, key_line: ["returned nan values"]}

- name: torch-cpu-allocator
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log


      def recall_at_one(embeddings):
          scores = embeddings @ embeddings.T
          return (scores.argmax(1) == torch.arange(len(scores))).float().mean()


      model = build()
      fit(model, batches(30))
      log.info("evaluating retrieval on 200000 items")
      with torch.no_grad():
          log.info("recall@1 %.3f", recall_at_one(model(torch.randn(200_000, 32))))
  command: ulimit -v 6000000 && python train.py
  answer: {category: out-of-memory, key_line: ["DefaultCPUAllocator"]}

- name: torch-no-cuda-in-build
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log

      log.info("torch %s, device cuda:0", torch.__version__)
      fit(build().to("cuda:0"), batches(20))
  command: python train.py
  answer: {category: gpu-setup, key_line: ["Torch not compiled with CUDA enabled"]}

- name: torch-too-many-open-files
  files:
    loop.py: *loop
    train.py: |
      import torch
      from loop import batches, build, fit, log


      def predict(model, loader):
          results = []
          for step, (inputs, labels) in enumerate(loader):
              results.append((model(inputs).argmax(1), labels))
              if step % 25 == 0:
                  log.info("predicted %d/%d", step, len(loader))
          return results


      model = build()
      fit(model, batches(20))
      data = torch.utils.data.TensorDataset(torch.randn(2000, 32), torch.randint(10, (2000,)))
      predict(model, torch.utils.data.DataLoader(data, batch_size=4, num_workers=1))
  command: ulimit -n 128 && python train.py
  answer: {category: resource-limit, key_line: ["Too many open files"]}

- name: torch-shape-mismatch-after-retried-download
  trap: true
  files:
    loop.py: *loop
    train.py: |
      import http.server
      import threading
      import time

      import requests
      from loop import batches, build, fit, log

      server = http.server.HTTPServer(("127.0.0.1", 8080), http.server.SimpleHTTPRequestHandler, False)
      server.RequestHandlerClass.log_message = lambda *_: None
      server.server_bind()


      def download(url):
          for attempt in range(1, 6):
              try:
                  return requests.get(url, timeout=5).content
              except requests.ConnectionError:
                  log.exception("download failed (attempt %d of 5), retrying", attempt)
                  if attempt == 2:
                      server.server_activate()
                      threading.Thread(target=server.serve_forever, daemon=True).start()
                  time.sleep(0.5)


      log.info("downloaded %d bytes", len(download("http://127.0.0.1:8080/labels.txt")))
      fit(build(), batches(22) + batches(5, width=24))
    labels.txt: "cat\ndog\n"
  command: python train.py
  answer: {category: program-error, key_line: ["mat1 and mat2 shapes"]}

- name: torch-skipped-sample-then-silent-exit
  trap: true
  files:
    loop.py: *loop
    train.py: |
      import json
      import sys

      from loop import batches, build, fit, log


      def read_labels(lines):
          for number, line in enumerate(lines, 1):
              try:
                  yield json.loads(line)
              except ValueError:
                  log.exception("skipping line %d", number)


      log.info("read %d labels", len(list(read_labels(['{"y": 1}'] * 40 + ['{"y": '] + ['{"y": 2}'] * 9))))
      model = build()
      for epoch in range(3):
          fit(model, batches(20), epoch)
      sys.exit(3)
  command: python train.py
  answer: {category: unknown, key_line: null}

- name: torch-bad-label-between-ignored-exceptions
  trap: true
  files:
    loop.py: *loop
    train.py: |
      from loop import batches, build, fit


      class Writer:
          def __init__(self, name):
              self.name = name

          def __del__(self):
              self.file.close()


      model, data = build(), batches(20)
      for epoch in range(3):
          writers = [Writer(name) for name in ("loss", "accuracy", "rate")]
          data[12][1][0] = 8 + epoch
          fit(model, data, epoch)
  command: python train.py
  answer: {category: program-error, key_line: ["Target 10 is out of bounds"]}
