# Training libraries on the CPU. Every message is real. The answers are model-labelled.

- name: transformers-model-not-cached-offline
  files:
    train.py: |
      from transformers import AutoConfig


      def load_config(name):
          print(f"Loading {name}", flush=True)
          return AutoConfig.from_pretrained(name)


      load_config("acme/support-classifier")
  command: HF_HUB_OFFLINE=1 python train.py
  timeout: 120
  answer: {category: missing-file, key_line: ["We couldn't connect to", "outgoing traffic has been disabled"]}

- name: transformers-unknown-argument
  files:
    train.py: |
      from transformers import HfArgumentParser, TrainingArguments


      def main():
          (arguments,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
          print(arguments)


      main()
  command: python train.py --output_dir out --use_cpu --learning_rate 2e-5 --evaluation_strategy steps
  timeout: 120
  answer: {category: bad-arguments, key_line: ["Some specified arguments are not used"]}

- name: transformers-corrupt-safetensors
  files:
    model/config.json: '{"model_type": "gpt2", "n_layer": 1, "n_head": 2, "n_embd": 16, "vocab_size": 64, "bos_token_id": 0, "eos_token_id": 0}'
    model/model.safetensors: |
      version https://git-lfs.github.com/spec/v1
      oid sha256:0000000000000000000000000000000000000000000000000000000000000000
      size 548105171
    train.py: |
      from transformers import AutoModelForCausalLM


      def load_model(path):
          print(f"Loading the base model from {path}", flush=True)
          return AutoModelForCausalLM.from_pretrained(path)


      load_model("./model")
  command: python train.py
  timeout: 120
  answer: {category: bad-checkpoint, key_line: ["Error while deserializing header"]}

- name: transformers-token-out-of-range-after-callback-error
  trap: true
  files:
    train.py: |
      import logging

      import torch
      from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

      logging.basicConfig(format="%(asctime)s - %(levelname)s - %(name)s - %(message)s")


      class Dashboard(TrainerCallback):
          def on_train_begin(self, *_, **__):
              try:
                  open("/etc/dashboard.toml", "a")
              except OSError:
                  logging.exception("The dashboard is off for this run")


      class Tokens(torch.utils.data.IterableDataset):
          def __iter__(self):
              for index in range(400):
                  ids = torch.randint(64, (12,)) + 64 * (index == 90)
                  yield {"input_ids": ids, "labels": ids}


      config = GPT2Config(n_layer=1, n_head=2, n_embd=16, vocab_size=64, bos_token_id=0, eos_token_id=0)
      arguments = TrainingArguments("out", use_cpu=True, max_steps=50, logging_steps=5, per_device_train_batch_size=4)
      Trainer(GPT2LMHeadModel(config), arguments, train_dataset=Tokens(), callbacks=[Dashboard()]).train()
  command: python train.py
  timeout: 120
  answer: {category: program-error, key_line: ["index out of range in self"]}

- name: lightning-monitored-metric-missing
  files:
    model.py: &lightning |
      import lightning
      import torch


      class Regressor(lightning.LightningModule):
          def __init__(self):
              super().__init__()
              self.layer = torch.nn.Linear(16, 1)

          def training_step(self, batch):
              loss = self.layer(batch).square().mean()
              self.log("train_loss", loss, prog_bar=True)
              return loss

          def configure_optimizers(self):
              return torch.optim.Adam(self.parameters())

          def train_dataloader(self):
              return torch.utils.data.DataLoader(torch.randn(96, 16), batch_size=8)
    train.py: |
      import logging

      import lightning
      from model import Regressor

      logging.disable(logging.INFO)
      stop = lightning.pytorch.callbacks.EarlyStopping(monitor="val_loss")
      cluster = lightning.fabric.plugins.environments.LightningEnvironment()
      lightning.Trainer(max_epochs=3, callbacks=[stop], plugins=[cluster], logger=False).fit(Regressor())
  command: python train.py
  timeout: 120
  answer: {category: bad-arguments, key_line: ["Early stopping conditioned on metric"]}

- name: lightning-mpi-library-missing
  files:
    model.py: *lightning
    train.py: |
      import lightning
      from model import Regressor

      lightning.Trainer(max_epochs=3).fit(Regressor())
  command: MPI4PY_LIBMPI=libmpi.so.12 python train.py
  timeout: 120
  answer: {category: missing-dependency, key_line: ["cannot load MPI library", "cannot open shared object file"]}

- name: lightning-no-gpu
  files:
    model.py: *lightning
    train.py: |
      import lightning
      from model import Regressor

      lightning.seed_everything(7)
      lightning.Trainer(accelerator="gpu", devices=8, max_epochs=3).fit(Regressor())
  command: python train.py
  timeout: 120
  answer: {category: gpu-setup, key_line: ["No supported gpu backend found"]}

- name: deepspeed-batch-sizes-disagree
  files:
    ds_config.json: '{"train_batch_size": 256, "train_micro_batch_size_per_gpu": 8, "gradient_accumulation_steps": 4}'
    train.py: |
      import deepspeed
      import torch

      deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # plain gloo needs no compiler
      deepspeed.init_distributed("gloo")
      model = torch.nn.Linear(32, 32)
      deepspeed.initialize(model=model, optimizer=torch.optim.Adam(model.parameters()), config="ds_config.json")
  command: GLOO_SOCKET_IFNAME=lo torchrun --nproc-per-node 2 --master-addr 127.0.0.1 train.py
  timeout: 120
  answer: {category: bad-arguments, key_line: ["Check batch related parameters"]}

- name: jax-debug-nans
  files:
    train.py: |
      import jax
      import jax.numpy as jnp
      from absl import app, logging

      jax.config.update("jax_debug_nans", True)


      def loss_fn(variance):
          return jnp.log(variance).mean()


      @jax.jit
      def update(variance):
          loss, gradient = jax.value_and_grad(loss_fn)(variance)
          return variance - 0.2 * gradient, loss


      def main(_):
          logging.info("devices: %s", jax.devices())
          variance = jnp.ones(4)
          for step in range(100):
              variance, loss = update(variance)
              logging.info("step=%d loss=%.4f", step, loss)


      app.run(main)
  command: JAX_PLATFORMS=cpu python train.py
  answer: {category: numerics, key_line: ["invalid value (nan) encountered"]}

- name: jax-tracer-in-condition
  files:
    train.py: |
      import jax
      import jax.numpy as jnp


      def clip(gradient, limit=1.0):
          norm = jnp.linalg.norm(gradient)
          return gradient / norm if norm > limit else gradient


      @jax.jit
      def update(weights):
          return weights - 0.1 * clip(jax.grad(lambda w: (w**2).sum())(weights))


      print("Compiling the training step for", jax.devices(), flush=True)
      update(jnp.ones(8))
  command: JAX_PLATFORMS=cpu python train.py
  answer: {category: program-error, key_line: ["TracerBoolConversionError: Attempted boolean conversion"]}

- name: keras-truncated-tfrecord
  trap: true
  files:
    train.py: |
      import os

      import keras
      import tensorflow as tf

      with tf.io.TFRecordWriter("train.tfrecord") as writer:
          for _ in range(400):
              writer.write(bytes(range(17)))
      os.truncate("train.tfrecord", 9990)


      def parse(record):
          values = tf.reshape(tf.cast(tf.io.decode_raw(record, tf.uint8), tf.float32), [17]) / 17
          return values[:16], values[16]


      model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(1)])
      try:
          model.load_weights("warm.weights.h5")
      except OSError as error:
          print(f"{type(error).__name__}: {error}\nStarting from scratch.", flush=True)
      model.compile("adam", "mse")
      model.fit(tf.data.TFRecordDataset("train.tfrecord").map(parse).batch(16), epochs=2)
  command: python train.py
  timeout: 120
  answer: {category: bad-data, key_line: ["truncated record at"]}

- name: keras-terminates-on-nan
  files:
    train.py: |
      import sys

      import keras
      import numpy as np

      keras.utils.set_random_seed(0)
      inputs = np.random.rand(64, 16) * 10
      model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(1)])
      model.compile(keras.optimizers.SGD(0.02), "mse")
      history = model.fit(inputs, inputs.sum(1), epochs=30, verbose=2, callbacks=[keras.callbacks.TerminateOnNaN()])
      sys.exit(len(history.epoch) < 30)
  command: python train.py
  timeout: 120
  answer: {category: numerics, key_line: ["Invalid loss, terminating training"]}

- name: ray-task-raises
  files:
    local.py: &ray |
      import ray


      def start():
          ray.init(num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=80 * 2**20, _node_ip_address="127.0.0.1")
    train.py: |
      import local
      import ray


      def mean_reward(episodes):
          return sum(episodes) / len(episodes)


      @ray.remote
      def rollout(seed):
          print(f"rollout {seed} started")
          return mean_reward([1.0] * (seed != 5))


      local.start()
      for seed in range(8):
          print("reward", ray.get(rollout.remote(seed)), flush=True)
  command: python train.py
  timeout: 120
  answer: {category: program-error, key_line: ["ZeroDivisionError: division by zero"]}

- name: ray-memory-monitor
  files:
    local.py: *ray
    train.py: |
      import time

      import local
      import ray


      @ray.remote(max_retries=0)
      def featurise(part):
          table = bytearray(50 * 2**20)
          time.sleep(20)
          return len(table)


      local.start()
      print("featurising 1 part", flush=True)
      print(ray.get(featurise.remote(0)))
  command: RAY_memory_usage_threshold=0.01 python train.py
  timeout: 120
  answer: {category: out-of-memory, key_line: ["running low on memory"]}

- name: ray-actor-dies-in-constructor
  files:
    local.py: *ray
    train.py: |
      import local
      import ray


      @ray.remote
      class Scorer:
          def __init__(self, path):
              print(f"loading the vocabulary from {path}")
              self.words = open(path).read().split()

          def score(self, text):
              return sum(word in self.words for word in text.split())


      local.start()
      scorer = Scorer.remote("/models/reward/vocab.txt")
      print(ray.get(scorer.score.remote("a b c")))
  command: python train.py
  timeout: 120
  answer: {category: missing-file, key_line: ["No such file or directory: '/models/reward/vocab.txt'"]}
