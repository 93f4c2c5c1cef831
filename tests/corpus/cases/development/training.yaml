# Held out: training and inference in one pod. Every message is real. The answers are model-labelled.

- name: finetune-imports-a-removed-name
  files:
    finetune.py: |
      from recipes.optim import build_optimizer

      build_optimizer([])
    recipes/optim.py: |
      from transformers import AdamW, get_linear_schedule_with_warmup


      def build_optimizer(parameters):
          return AdamW(parameters, lr=2e-5)
  command: set -x; python --version; python finetune.py --epochs 3
  answer: {category: missing-dependency, key_line: ["cannot import name 'AdamW'"]}

- name: finetune-model-is-gated
  files:
    hub.py: |
      from http.server import BaseHTTPRequestHandler, HTTPServer


      class Hub(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(401)
              self.send_header("X-Error-Code", "GatedRepo")
              self.send_header("X-Error-Message", "Access to model acme/chat-8b is restricted.")
              self.send_header("Content-Length", "0")
              self.end_headers()

          do_HEAD = do_GET


      HTTPServer(("127.0.0.1", 8080), Hub).serve_forever()
    sft.py: |
      from transformers import AutoConfig

      print("Loading base model acme/chat-8b", flush=True)
      config = AutoConfig.from_pretrained("acme/chat-8b")
  command: |
    python hub.py &> /dev/null &
    HF_HUB_OFFLINE=0 HF_ENDPOINT=http://localhost:8080 python sft.py
  answer:
    category: access-denied
    key_line: ["401 Unauthorized", "401 Client Error", "Cannot access gated repo", "trying to access a gated repo", "is restricted"]

- name: distillation-teacher-throttles
  files:
    teacher.py: |
      import itertools
      from http.server import BaseHTTPRequestHandler, HTTPServer

      calls = itertools.count()


      class Teacher(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(200 if next(calls) < 37 else 429)
              self.end_headers()
              self.wfile.write(b"[0.1, 0.9]")


      HTTPServer(("127.0.0.1", 8000), Teacher).serve_forever()
    distill.py: |
      import requests
      import torch
      from tqdm import trange
      from urllib3.util import Retry

      session = requests.Session()
      retry = Retry(total=3, backoff_factor=0.2, status_forcelist=[429, 502, 503])
      session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
      student = torch.nn.Linear(8, 2)
      for index in trange(500, desc="distilling"):
          soft = session.get(f"http://localhost:8000/v1/logits/{index}", timeout=10).json()
          torch.nn.functional.cross_entropy(student(torch.randn(8)), torch.tensor(soft)).backward()
  command: |
    python teacher.py &> /dev/null &
    python distill.py
  answer: {category: rate-limit, key_line: ["too many 429 error responses"]}

- name: evaluation-checkpoint-has-another-head
  trap: true
  files:
    model.py: &model |
      import logging

      import lightning as L
      import torch
      from lightning.pytorch.plugins.environments import LightningEnvironment
      from torch import nn

      logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(lambda r: "Tip:" not in r.getMessage())


      class Classifier(L.LightningModule):
          def __init__(self, classes=10):
              super().__init__()
              self.pool, self.head = nn.AdaptiveAvgPool2d(4), nn.Linear(48, classes)

          def training_step(self, batch):
              images, labels = batch
              return nn.functional.cross_entropy(self.head(self.pool(images).flatten(1)), labels)

          def configure_optimizers(self):
              return torch.optim.Adam(self.parameters())


      def loader(size=8, count=256, **options):
          images = torch.rand(1, 3, size, size).expand(count, -1, -1, -1)
          data = torch.utils.data.TensorDataset(images, torch.randint(10, (count,)))
          return torch.utils.data.DataLoader(data, **options)


      def trainer(*callbacks, **options):
          return L.Trainer(
              logger=False,
              callbacks=[L.pytorch.callbacks.TQDMProgressBar(8), *callbacks],
              plugins=[LightningEnvironment()],
              **options,
          )
    evaluate.py: |
      import traceback
      import urllib.request

      from model import Classifier

      try:
          urllib.request.urlopen("http://localhost:5000/health", timeout=2)
      except OSError:
          traceback.print_exc()
          print("Tracking server is down, metrics go to metrics.csv", flush=True)
      model = Classifier.load_from_checkpoint("best.ckpt", classes=12)
  setup: |
    python -c "import lightning, model, torch; torch.save({'state_dict': model.Classifier().state_dict(), 'pytorch-lightning_version': lightning.__version__}, 'best.ckpt')"
  command: python evaluate.py
  answer: {category: bad-checkpoint, key_line: ["Error(s) in loading state_dict", "size mismatch for head"]}

- name: classifier-batches-outgrow-shm
  files:
    model.py: *model
    fit.py: |
      from model import Classifier, loader, trainer

      trainer(max_epochs=3).fit(Classifier(), loader(224, 2048, batch_size=128, num_workers=2))
  command: python fit.py
  answer: {category: shared-memory, key_line: ["unable to allocate shared memory"]}

- name: classifier-quality-gate-exits-silently
  trap: true
  files:
    model.py: *model
    fit.py: |
      import logging
      import sys

      from model import Classifier, L, loader, trainer


      class Preview(L.Callback):
          def on_train_epoch_end(self, trainer, module):
              if trainer.current_epoch == 0:
                  try:
                      import matplotlib.pyplot
                  except ImportError:
                      logging.exception("No previews for this run")


      model = Classifier()
      trainer(Preview(), max_epochs=4).fit(model, loader(batch_size=16))
      sys.exit(int(model.training_step(next(iter(loader(batch_size=256)))) > 0.5))
  command: python fit.py
  answer: {category: unknown, key_line: null}

- name: finetune-config-has-an-invalid-choice
  files:
    run_clm.py: |
      from transformers import HfArgumentParser, TrainingArguments

      (args,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
  command: python run_clm.py --output_dir out --learning_rate 3e-5 --eval_strategy epochs --bf16 False
  answer: {category: bad-arguments, key_line: ["invalid choice"]}

- name: jax-restore-finds-no-checkpoint
  files:
    sample.py: |
      import jax
      import orbax.checkpoint as ocp
      from absl import app, flags, logging

      WORKDIR = flags.DEFINE_string("workdir", None, "Where the checkpoints are.")


      def main(_):
          logging.info("JAX devices: %s", jax.devices())
          params = ocp.StandardCheckpointer().restore(f"{WORKDIR.value}/checkpoints/40000")


      app.run(main)
  command: python sample.py --workdir /mnt/runs/dit-b
  answer: {category: missing-file, key_line: ["checkpoints/40000 not found"]}

- name: jax-last-batch-is-short-after-a-plugin-error
  trap: true
  files:
    jax_plugins/accelerator/__init__.py: |
      import ctypes


      def initialize():
          ctypes.CDLL("libcuda.so.1")
    train.py: |
      import jax
      import jax.numpy as jnp
      import numpy as np

      BATCH = 32


      def loss_fn(weights, x):
          x = x.reshape(BATCH, 16)
          return jnp.mean((x @ weights - x) ** 2)


      @jax.jit
      def update(weights, x):
          loss, grads = jax.value_and_grad(loss_fn)(weights, x)
          return weights - 0.5 * grads, loss


      weights, data = jnp.zeros((16, 16)), np.random.randn(500, 4, 4)
      print("Training on", jax.devices())
      for step, start in enumerate(range(0, len(data), BATCH)):
          weights, loss = update(weights, data[start : start + BATCH])
          print(f"step={step} loss={loss:.4f}")
  command: python train.py
  answer: {category: program-error, key_line: ["cannot reshape array"]}

- name: tensorflow-gradient-check-finds-nan
  files:
    train.py: |
      import tensorflow as tf

      weights = tf.Variable(tf.random.normal([20, 5], seed=1))


      @tf.function
      def train_step(x, y):
          with tf.GradientTape() as tape:
              loss = -tf.reduce_mean(y * tf.math.log(tf.nn.softmax(x @ weights)))
          gradient = tf.debugging.check_numerics(tape.gradient(loss, weights), "gradient")
          weights.assign_sub(gradient * 20)
          return loss


      for step in range(5000):
          x, y = tf.random.normal([32, 20]) * (1 + step / 20), tf.one_hot(tf.range(32) % 5, 5)
          print(f"Step {step}: loss = {train_step(x, y):.3f}", flush=True)
  command: python train.py
  answer: {category: numerics, key_line: ["Tensor had NaN values"]}

- name: keras-image-is-an-html-page
  files:
    train.py: |
      import keras

      data = keras.utils.image_dataset_from_directory("pets", image_size=(32, 32), batch_size=4, shuffle=False)
      model = keras.Sequential([keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(2)])
      model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
      model.fit(data, epochs=5)
  setup: |
    mkdir -p pets/cat pets/dog
    python -c "from PIL import Image; [Image.new('RGB', (40, 40), i).save(f'pets/{k}/{i}.jpg') for k in ('cat', 'dog') for i in range(100)]"
    echo '<html><body>Moved</body></html>' > pets/dog/66.jpg
  command: python train.py
  answer: {category: bad-data, key_line: ["Unknown image file format"]}

- name: tensorflow-attention-exhausts-the-host
  files:
    embed.py: |
      import tensorflow as tf


      def attend(tokens):
          return tf.nn.softmax(tf.matmul(tokens, tokens, transpose_b=True)) @ tokens


      for document, length in enumerate([512, 900, 340, 2048, 180_000]):
          print(f"document {document}: {length} tokens", flush=True)
          attend(tf.random.normal([2, length, 16]))
  command: ulimit -v 12000000; python embed.py
  answer: {category: out-of-memory, key_line: ["OOM when allocating tensor", "ran out of memory trying to allocate"]}

- name: ray-trials-cannot-reach-the-feature-store
  files:
    sweep.py: |
      import ray
      import requests

      ray.init(num_cpus=2, include_dashboard=False, object_store_memory=80_000_000, _node_ip_address="127.0.0.1")


      @ray.remote(max_retries=1, retry_exceptions=True)
      def trial(depth):
          print(f"max_depth={depth}: fetching features")
          return requests.get("http://localhost:6566/features/churn", timeout=5).json()


      print(ray.get([trial.remote(depth) for depth in (4, 8)]))
  command: python sweep.py
  timeout: 90
  answer: {category: network, key_line: ["Connection refused"]}

- name: ray-simulator-segfaults-in-a-rollout
  trap: true
  files:
    rollouts.py: |
      import ctypes
      import logging
      import time

      import ray

      ray.init(num_cpus=1, include_dashboard=False, object_store_memory=80_000_000, _node_ip_address="127.0.0.1")


      @ray.remote
      class RolloutWorker:
          def __init__(self):
              try:
                  ctypes.CDLL("libEGL_nvidia.so.0")
              except OSError:
                  logging.exception("Falling back to software rendering")

          def sample(self, episode):
              time.sleep(0.3)
              if episode == 7:
                  ctypes.memset(8, 0, 64)  # stands in for the simulator's bug
              return episode * 1.5


      worker = RolloutWorker.remote()
      for episode in range(20):
          print(f"episode {episode} reward {ray.get(worker.sample.remote(episode))}", flush=True)
  command: python rollouts.py
  timeout: 90
  answer: {category: crash, key_line: ["SIGSEGV received", "Segmentation fault"]}

- name: hdf5-dataset-leaks-its-files
  files:
    train.py: |
      import glob

      import h5py
      import torch


      class Volumes(torch.utils.data.Dataset):
          paths, handles = sorted(glob.glob("scans/*.h5")), {}

          def __len__(self):
              return len(self.paths)

          def __getitem__(self, index):
              if index not in self.handles:
                  self.handles[index] = h5py.File(self.paths[index])
              return torch.tensor(self.handles[index]["volume"][:])


      model = torch.nn.Linear(8, 1)
      for step, batch in enumerate(torch.utils.data.DataLoader(Volumes(), batch_size=32)):
          print({"step": step, "loss": round(model(batch).square().mean().item(), 4)}, flush=True)
  setup: |
    mkdir scans
    python -c "import h5py; [h5py.File(f'scans/{i:04}.h5', 'w').create_dataset('volume', data=[i / 1200] * 8, dtype='f') for i in range(1200)]"
  command: ulimit -n 1024; python train.py
  answer: {category: resource-limit, key_line: ["Too many open files"]}

- name: compile-finds-no-compiler-in-a-slim-image
  files:
    train.py: |
      import torch

      model = torch.compile(torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.SiLU()))
      print("compiling the model... (takes a minute)", flush=True)
      model(torch.randn(8, 32)).sum().backward()
  command: PATH=$(dirname $(which python)) python train.py
  timeout: 90
  answer: {category: missing-dependency, key_line: ["No working C++ compiler found"]}
