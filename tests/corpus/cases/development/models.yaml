# Held out: real training and inference programs in one pod. The answers are model-labelled.

- name: segmentation-mask-is-not-on-the-volume
  trap: true
  files:
    train.py: |
      import logging

      import numpy as np
      import torch
      from PIL import Image
      from tqdm import tqdm

      logging.basicConfig(level=logging.INFO)


      class Tiles(torch.utils.data.Dataset):
          def __len__(self):
              return 120

          def __getitem__(self, index):
              image = np.array(Image.open(f"data/images/{index:04}.png"), dtype="float32")
              mask = np.array(Image.open(f"data/masks/{index:04}.png"), dtype="float32")
              return image[None], mask[None]


      try:
          torch.cuda.init()
      except Exception:
          logging.exception("CUDA is not usable, training on the CPU")
      model = torch.nn.Conv2d(1, 1, 3, padding=1)
      optimizer = torch.optim.Adam(model.parameters())
      for images, masks in tqdm(torch.utils.data.DataLoader(Tiles(), 4, num_workers=2), desc="epoch 1"):
          torch.nn.functional.binary_cross_entropy_with_logits(model(images), masks).backward()
          optimizer.step()
          optimizer.zero_grad()
  setup: |
    mkdir -p data/images data/masks
    python -c "
    from PIL import Image
    for i in range(120):
        for kind in 'images', 'masks': Image.new('L', (32, 32)).save(f'data/{kind}/{i:04}.png')"
    rm data/masks/0087.png
  command: python train.py
  answer: {category: missing-file, key_line: ["data/masks/0087.png"]}

- name: trainer-keeps-every-checkpoint
  files:
    tiny.py: |
      import torch
      from transformers import GPT2Config, GPT2LMHeadModel

      model = GPT2LMHeadModel(GPT2Config(vocab_size=2000, n_positions=32, n_embd=64, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0))
      dataset = [{"input_ids": row, "labels": row} for row in torch.randint(2000, (400, 16))]
    train.py: |
      from transformers import Trainer, TrainingArguments

      from tiny import dataset, model

      arguments = TrainingArguments("/outputs/run", save_steps=10, logging_steps=5, save_only_model=True, report_to="none")
      Trainer(model, arguments, train_dataset=dataset).train()
  setup: mkdir /outputs && mount -t tmpfs -o size=2500k outputs /outputs
  command: python train.py
  answer: {category: disk-full, key_line: ["No space left on device"]}

- name: trainer-strategies-for-saving-and-evaluating-differ
  files:
    finetune.py: |
      from transformers import HfArgumentParser, TrainingArguments

      (arguments,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
      print(arguments)
  command: set -ex; python finetune.py --output_dir out --eval_strategy epoch --save_steps 500 --load_best_model_at_end --learning_rate 2e-5
  answer: {category: bad-arguments, key_line: ["--load_best_model_at_end requires"]}

- name: lightning-video-clips-outgrow-shm
  files:
    train.py: |
      import logging

      import lightning as L
      import torch


      class Clips(torch.utils.data.Dataset):
          def __len__(self):
              return 64

          def __getitem__(self, index):
              return torch.rand(3, 32, 224, 224), index % 10


      class Actions(L.LightningModule):
          def __init__(self):
              super().__init__()
              self.head = torch.nn.Linear(3, 10)

          def training_step(self, batch, index):
              return torch.nn.functional.cross_entropy(self.head(batch[0].mean((2, 3, 4))), batch[1])

          def configure_optimizers(self):
              return torch.optim.AdamW(self.parameters())


      logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
      L.Trainer(max_epochs=2).fit(Actions(), torch.utils.data.DataLoader(Clips(), batch_size=4, num_workers=2))
  command: PYTHONPATH= python train.py
  answer: {category: shared-memory, key_line: ["shared memory"]}

- name: orbax-checkpoint-was-copied-in-part
  files:
    train.py: |
      import jax.numpy as jnp
      import orbax.checkpoint as ocp
      from absl import app, logging


      def main(argv):
          state = {"embedding": jnp.arange(64000.0).reshape(1000, 64), "step": jnp.array(0)}
          with ocp.CheckpointManager("/app/checkpoints") as manager:
              if (step := manager.latest_step()) is not None:
                  logging.info("Restoring step %d", step)
                  state = manager.restore(step, args=ocp.args.StandardRestore(state))
              manager.save((step or 0) + 4000, args=ocp.args.StandardSave(state))


      app.run(main)
  setup: |
    python train.py
    find checkpoints -path '*/d/*' -type f -size +20k -exec truncate -s 8k {} +
  command: python train.py
  answer: {category: bad-checkpoint, key_line: ["OUT_OF_RANGE"]}

- name: jax-scan-carry-changes-its-shape
  trap: true
  files:
    train.py: |
      import jax
      import jax.numpy as jnp
      from absl import app, logging


      def loss(weights, inputs):
          def cell(state, x):
              state = jnp.tanh(x @ weights["in"] + state @ weights["recurrent"])
              return state, state

          _, states = jax.lax.scan(cell, jnp.zeros(32), inputs)
          return jnp.mean(states**2)


      def main(argv):
          try:
              open("/var/run/secrets/tracking/token").read()
          except OSError:
              logging.exception("Experiment tracking is disabled")
          weights = {"in": jnp.ones((8, 32)), "recurrent": jnp.eye(32)}
          logging.info("Compiling the training step")
          print(jax.jit(jax.value_and_grad(loss))(weights, jnp.ones((50, 16, 8))))


      app.run(main)
  command: python train.py
  answer: {category: program-error, key_line: ["scan body function carry input and carry output"]}

- name: keras-csv-has-a-word-in-a-number-column
  files:
    train.py: |
      import keras
      import tensorflow as tf

      rows = tf.data.experimental.CsvDataset("clicks.csv", [tf.float32] * 4, header=True)
      data = rows.map(lambda a, b, c, label: (tf.stack([a, b, c]), label)).batch(32)
      model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(1, "sigmoid")])
      model.compile("adam", "binary_crossentropy")
      model.fit(data, epochs=3)
  setup: (echo age,price,position,clicked; yes 31,9.5,2,1 | head -3000; echo 44,N/A,1,0; yes 25,3.5,7,0 | head -500) > clicks.csv
  command: python train.py
  answer: {category: bad-data, key_line: ["is not a valid float"]}

- name: token-shards-stay-mapped
  files:
    train.py: |
      import json
      import logging
      import time
      from functools import cache

      import numpy as np
      import torch


      class Json(logging.Formatter):
          def format(self, record):
              entry = {"time": time.time(), "level": record.levelname, "message": record.getMessage()}
              if record.exc_info:
                  entry["exc_info"] = self.formatException(record.exc_info)
              return json.dumps(entry)


      @cache
      def shard(index):
          return np.memmap(f"tokens/{index:05}.bin", dtype=np.uint16, mode="r")


      logging.basicConfig(level=logging.INFO)
      logging.root.handlers[0].setFormatter(Json())
      model = torch.nn.Embedding(1000, 16)
      optimizer = torch.optim.AdamW(model.parameters())
      try:
          for step in range(1500):
              loss = model(torch.from_numpy(shard(step).astype("int64"))).square().mean()
              loss.backward()
              optimizer.step()
              optimizer.zero_grad()
              if step % 50 == 0:
                  logging.info("step %d loss %.4f", step, loss.item())
      except Exception:
          logging.exception("Training failed")
          raise SystemExit(1)
  setup: mkdir tokens && truncate -s 128 tokens/{00000..01499}.bin
  command: ulimit -n 1024; python train.py
  answer: {category: resource-limit, key_line: ["Too many open files"]}

- name: ray-actor-lacks-sentencepiece
  files:
    embed.py: |
      import ray


      @ray.remote
      class Embedder:
          def __init__(self):
              import sentencepiece

              self.tokenizer = sentencepiece.SentencePieceProcessor("tokenizer.model")

          def embed(self, texts):
              return self.tokenizer.encode(texts)


      ray.init(num_cpus=2, include_dashboard=False, object_store_memory=80_000_000)
      embedders = [Embedder.remote() for _ in range(2)]
      print(ray.get([embedder.embed.remote(["a text"]) for embedder in embedders]))
  setup: mount -o remount,size=256m /dev/shm
  command: python embed.py
  answer: {category: missing-dependency, key_line: ["No module named 'sentencepiece'"]}

- name: ray-judge-exhausts-its-quota
  files:
    server.py: |
      import itertools
      from http.server import BaseHTTPRequestHandler, HTTPServer

      calls = itertools.count()


      class Judge(BaseHTTPRequestHandler):
          def do_POST(self):
              self.rfile.read(int(self.headers["Content-Length"]))
              self.send_response(200 if next(calls) < 12 else 429)
              self.end_headers()
              self.wfile.write(b'{"score": 0.7}')


      HTTPServer(("127.0.0.1", 8000), Judge).serve_forever()
    evaluate.py: |
      import ray
      import requests


      @ray.remote(max_retries=2, retry_exceptions=True)
      def judge(answer):
          response = requests.post("http://localhost:8000/v1/score", json={"answer": answer}, timeout=10)
          response.raise_for_status()
          return response.json()["score"]


      ray.init(num_cpus=2, include_dashboard=False, object_store_memory=80_000_000)
      for batch in range(10):
          scores = ray.get([judge.remote(f"answer {index}") for index in range(4)])
          print(f"batch {batch}: mean score {sum(scores) / 4:.2f}", flush=True)
  setup: |
    mount -o remount,size=256m /dev/shm
    python server.py > /dev/null 2>&1 &
  command: python evaluate.py
  answer: {category: rate-limit, key_line: ["429 Client Error"]}

- name: backbone-download-meets-a-private-certificate
  files:
    train.py: |
      import torch


      def backbone():
          return torch.hub.load_state_dict_from_url("https://localhost:8443/models/resnet50.pth")


      print("Building the detector")
      try:
          weights = backbone()
      except Exception as error:
          raise RuntimeError("Could not build the model 'detector_r50'") from error
  setup: |
    openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost
    openssl s_server -accept 127.0.0.1:8443 -key key.pem -cert cert.pem -www > /dev/null 2>&1 &
  command: python train.py
  answer: {category: network, key_line: ["CERTIFICATE_VERIFY_FAILED"]}

- name: export-check-fails-silently-after-a-skipped-image
  trap: true
  files:
    train.py: |
      import io
      import logging

      import torch
      from PIL import Image

      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
      model = torch.nn.Linear(16, 4)
      optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
      for epoch in range(1, 9):
          if epoch == 2:
              try:
                  Image.open(io.BytesIO(b""))
              except OSError:
                  logging.warning("Skipping sample 1841", exc_info=True)
          for _ in range(300):
              features = torch.randn(32, 16)
              loss = torch.nn.functional.cross_entropy(model(features), features[:, :4].argmax(1))
              optimizer.zero_grad()
              loss.backward()
              optimizer.step()
          logging.info("epoch %d/8 loss %.4f", epoch, loss.item())
      torch.save(model.state_dict(), "model.pt")
      logging.info("Saved model.pt")
  command: set -e; python train.py; test -s model.onnx; cp model.onnx /app/release.onnx
  answer: {category: unknown, key_line: null}

- name: jax-kernel-matrix-exceeds-the-host
  files:
    fit.py: |
      import jax
      import jax.numpy as jnp


      @jax.jit
      def gram(points):
          return jnp.exp(points @ points.T - 1)


      print("devices:", jax.devices())
      for size in (500, 2000, 300_000):
          print(f"fitting on {size} points", flush=True)
          points = jax.random.normal(jax.random.key(0), (size, 8)) / 8
          print(f"trace {jnp.trace(gram(points).block_until_ready()):.1f}", flush=True)
  command: ulimit -v 12000000; JAX_PLATFORMS=cpu python fit.py
  answer: {category: out-of-memory, key_line: ["Out of memory allocating"]}

- name: policy-mean-becomes-nan
  trap: true
  files:
    ppo.py: |
      import subprocess
      import traceback

      import torch

      try:
          subprocess.run(["xvfb-run", "--help"], check=True)
      except OSError:
          traceback.print_exc()
          print("Videos will not be recorded", flush=True)
      policy = torch.nn.Sequential(torch.nn.Linear(11, 32), torch.nn.Tanh(), torch.nn.Linear(32, 3))
      optimizer = torch.optim.Adam(policy.parameters(), lr=3e-4)
      for update in range(100):
          length = 1 if update == 31 else 16
          observations, returns = torch.randn(length, 11), torch.randn(length)
          actions = torch.distributions.Normal(policy(observations), 0.5)
          advantages = (returns - returns.mean()) / (returns.std() + 1e-8)
          loss = -(actions.log_prob(actions.sample()).sum(1) * advantages).mean()
          optimizer.zero_grad()
          loss.backward()
          optimizer.step()
          print(f"update={update} mean_return={returns.mean():.3f}", flush=True)
  command: python ppo.py
  answer: {category: numerics, key_line: ["Expected parameter loc", "[nan, nan, nan]"]}
