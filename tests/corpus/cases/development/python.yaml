# The shapes that a Python error takes in a log.

- name: python-chain-wraps-missing-file
  files:
    pipeline.py: |
      import logging
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("pipeline")

      class StageFailed(Exception):
          pass

      def load_vocabulary():
          with open("/data/vocab/en.txt") as file:
              return file.read().split()

      def run(stages):
          for name, stage in stages.items():
              log.info("Starting stage %s", name)
              try:
                  stage()
              except Exception as error:
                  raise StageFailed(f"stage '{name}' did not complete") from error

      run({"prepare": lambda: None, "tokenize": load_vocabulary})
  command: python pipeline.py
  answer: {category: missing-file, key_line: ["FileNotFoundError: [Errno 2]"]}

- name: python-chain-starts-with-a-cache-miss
  trap: true
  files:
    features.py: |
      import json, logging
      logging.basicConfig(level="INFO")

      def compute(rows):
          kept = [row for row in rows if row["split"] == "training"]
          return sum(row["length"] for row in kept) / len(kept)

      def mean_length(rows):
          try:
              return json.load(open(".cache/stats.json"))
          except FileNotFoundError:
              logging.info("No cached statistics; computing them")
              return compute(rows)

      rows = [{"split": "train", "length": n} for n in range(900)]
      logging.info("Loaded %d rows", len(rows))
      print(mean_length(rows))
  command: python features.py
  answer: {category: program-error, key_line: ["ZeroDivisionError: division by zero"]}

- name: python-cleanup-fails-after-full-disk
  files:
    export.py: |
      import os

      class Exporter:
          def export(self):
              try:
                  for shard in range(20):
                      with open(f"out/shard-{shard:03}.bin", "wb") as file:
                          file.write(os.urandom(300_000))
                      print(f"wrote shard {shard}", flush=True)
                  self.index = open("out/index", "w")
              finally:
                  self.index.close()

      Exporter().export()
  setup: mkdir out; mount -t tmpfs -o size=2m out out
  command: python export.py
  answer: {category: disk-full, key_line: ["[Errno 28] No space left on device"]}

- name: python-exception-group
  files:
    ingest.py: |
      import asyncio

      async def publish(topic):
          reader, writer = await asyncio.open_connection("127.0.0.1", 9092)
          writer.write(topic.encode())

      async def heartbeat():
          while True:
              print("heartbeat", flush=True)
              await asyncio.sleep(0.2)

      async def main():
          async with asyncio.TaskGroup() as group:
              group.create_task(heartbeat())
              await asyncio.sleep(0.5)
              for topic in ("clicks", "views"):
                  group.create_task(publish(topic))

      asyncio.run(main())
  command: python ingest.py
  answer: {category: network, key_line: ["ConnectionRefusedError: [Errno 111]"]}

- name: python-thread-dies-and-starves-the-main-loop
  files:
    train.py: |
      import gzip, queue, threading
      batches = queue.Queue(2)

      def prefetch():
          for shard in range(4):
              with gzip.open(f"shard-{shard}.gz") as file:
                  batches.put(file.read())

      threading.Thread(target=prefetch, name="prefetch", daemon=True).start()
      for step in range(4):
          batch = batches.get(timeout=3)
          print(f"step {step}: {len(batch)} bytes", flush=True)
  setup: for n in 0 1 2 3; do seq 20000 | gzip > shard-$n.gz; done; truncate -s 9000 shard-2.gz
  command: python train.py
  answer: {category: bad-data, key_line: ["EOFError: Compressed file ended before"]}

- name: python-pool-worker-raises
  files:
    resize.py: |
      from multiprocessing import Pool
      from PIL import Image

      def thumbnail(number):
          image = Image.open(f"images/{number:04}.jpg")
          image.thumbnail((32, 32))
          return number

      if __name__ == "__main__":
          with Pool(2) as pool:
              for number in pool.imap(thumbnail, range(40)):
                  if number % 10 == 0:
                      print(f"{number}/40 images", flush=True)
  setup: |
    mkdir images
    python -c "from PIL import Image; [Image.new('RGB', (64, 64)).save(f'images/{n:04}.jpg') for n in range(40)]"
    echo '<html>moved</html>' > images/0027.jpg
  command: python resize.py
  answer: {category: bad-data, key_line: ["cannot identify image file"]}

- name: python-subprocess-lacks-a-library
  files:
    convert.py: |
      import logging, subprocess
      logging.basicConfig(level="INFO", format="[%(levelname)s] %(message)s")

      def transcode(name):
          logging.info("Transcoding %s", name)
          subprocess.run(["./transcode", name], check=True)

      transcode("clip-001.mp4")
    codec.c: "int decode(void) { return 0; }"
    main.c: "int decode(void); int main(void) { return decode(); }"
  setup: gcc -shared -Wl,-soname,libcodec.so.58 -o libcodec.so codec.c; gcc -o transcode main.c -L. -lcodec
  command: python convert.py
  answer: {category: missing-dependency, key_line: ["error while loading shared libraries"]}

- name: python-json-log-holds-the-traceback
  files:
    job.py: |
      import json, logging, os, sys

      class JsonFormatter(logging.Formatter):
          def format(self, record):
              entry = {"time": self.formatTime(record), "level": record.levelname, "message": record.getMessage()}
              if record.exc_info:
                  entry["exc_info"] = self.formatException(record.exc_info)
              return json.dumps(entry)

      handler = logging.StreamHandler(sys.stdout)
      handler.setFormatter(JsonFormatter())
      logging.basicConfig(level="INFO", handlers=[handler])

      def warehouse_url():
          return os.environ["WAREHOUSE_URL"]

      def main():
          logging.info("Scored 18000 customers")
          logging.info("Writing scores")
          warehouse_url()

      try:
          main()
      except Exception:
          logging.exception("Job failed")
          sys.exit(1)
  command: python job.py
  answer: {category: bad-arguments, key_line: ["KeyError: 'WAREHOUSE_URL'"]}

- name: python-rich-boxed-traceback
  files:
    cli.py: |
      import pickle
      from rich.console import Console
      from rich.traceback import install
      console = Console(force_terminal=True, stderr=True, width=100)
      install(console=console)

      def load_checkpoint(path):
          console.log(f"Resuming from checkpoint {path}")
          with open(path, "rb") as file:
              return pickle.load(file)

      def train():
          state = load_checkpoint("checkpoints/step-4000.pkl")
          console.log(state["step"])

      train()
  setup: |
    mkdir checkpoints
    python -c "import pickle; open('checkpoints/step-4000.pkl', 'wb').write(pickle.dumps(list(range(9000)))[:5000])"
  command: python cli.py
  answer: {category: bad-checkpoint, key_line: ["pickle data was truncated"]}

- name: python-loguru-catch
  files:
    evaluate.py: |
      import sys
      from loguru import logger

      def accuracy(predictions, labels):
          return sum(p == l for p, l in zip(predictions, labels["ids"])) / len(predictions)

      @logger.catch(onerror=lambda _: sys.exit(1))
      def main():
          for name, labels in {"dev": {"ids": [1, 0]}, "test": None}.items():
              logger.info("Evaluating {}", name)
              logger.success("accuracy {}", accuracy([1, 1], labels))

      main()
  command: python evaluate.py
  answer: {category: program-error, key_line: ["'NoneType' object is not subscriptable"]}

- name: python-error-glued-to-a-progress-bar
  files:
    fit.py: |
      import math, sys, time
      from tqdm import tqdm
      bar, weight = tqdm(total=200, desc="fit"), 1.0
      for step in range(200):
          weight -= 900 * 2 * weight
          loss = weight * weight
          if not math.isfinite(loss):
              sys.exit(f"Loss is {loss} at step {step}, stopping training")
          time.sleep(0.02)
          bar.update()
  command: python fit.py
  answer: {category: numerics, key_line: ["Loss is inf at step"]}

- name: python-shutdown-noise-follows-the-cause
  files:
    crawl.py: |
      import asyncio, logging
      import aiohttp
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s %(message)s")

      async def worker(jobs):
          session = aiohttp.ClientSession()
          await jobs.get()
          await session.close()

      def plan(partitions, workers):
          assert len(partitions) % workers == 0, f"{len(partitions)} partitions for {workers} workers"

      async def main():
          jobs = asyncio.Queue()
          workers = [asyncio.create_task(worker(jobs)) for _ in range(48)]
          await asyncio.sleep(0.1)
          logging.info("Started %d workers", len(workers))
          plan(range(250), len(workers))

      asyncio.new_event_loop().run_until_complete(main())
  command: python crawl.py
  answer: {category: program-error, key_line: ["AssertionError: 250 partitions for 48 workers"]}

- name: python-buffered-stdout-comes-after-the-traceback
  files:
    train.py: |
      def save(step):
          from tensorboardX import SummaryWriter
          SummaryWriter().add_scalar("step", step)

      try:
          for step in range(1, 121):
              print(f"step {step} loss {3 / step:.4f} error_rate {1 / step:.3f}")
          save(step)
      except Exception:
          import traceback
          traceback.print_exc()
          raise SystemExit(1)
  command: python train.py
  answer: {category: missing-dependency, key_line: ["No module named 'tensorboardX'"]}

- name: python-faulthandler
  files:
    index.py: |
      import ctypes

      def read_name(handle):
          return ctypes.string_at(handle)

      def build():
          for block in range(3):
              print(f"Indexed block {block}", flush=True)
          read_name(8)

      build()
  command: python -X faulthandler index.py
  answer: {category: crash, key_line: ["Fatal Python error: Segmentation fault"]}

- name: python-exit-with-plain-words
  files:
    launch.py: |
      import argparse, sys
      parser = argparse.ArgumentParser()
      parser.add_argument("--batch-size", type=int)
      parser.add_argument("--micro-batch", type=int)
      args = parser.parse_args()
      print(args, flush=True)
      if args.batch_size % args.micro_batch:
          sys.exit("--batch-size should be a multiple of --micro-batch")
  command: python launch.py --batch-size 100 --micro-batch 16
  answer: {category: bad-arguments, key_line: ["should be a multiple of --micro-batch"]}

- name: python-hydra-override
  files:
    conf/config.yaml: "optimizer: {lr: 0.001}"
    train.py: |
      import hydra

      @hydra.main(config_path="conf", config_name="config", version_base=None)
      def main(config):
          print(config)

      main()
  command: python train.py optimizer.learning_rate=0.01
  answer:
    category: bad-arguments
    key_line: ["Could not override 'optimizer.learning_rate'", "Key 'learning_rate' is not in struct"]

- name: python-pydantic-message-is-below-the-exception
  files:
    config.yaml: "{model: small, epochs: ten}"
    train.py: |
      import pydantic, yaml

      class TrainingConfig(pydantic.BaseModel):
          model: str
          epochs: int

      def load_config(path):
          print(f"Reading {path}", flush=True)
          return TrainingConfig(**yaml.safe_load(open(path)))

      load_config("config.yaml")
  command: python train.py
  answer:
    category: bad-arguments
    key_line: ["1 validation error for TrainingConfig", "Input should be a valid integer"]

- name: python-exception-ignored-after-the-cause
  trap: true
  files:
    score.py: |
      import os

      class ScratchFile:
          def __init__(self, path):
              self.path = path

          def __del__(self, remove=os.remove):
              remove(self.path)

      def top_label(scores, labels):
          return labels[scores.index(max(scores))]

      scratch = ScratchFile("scores.partial")
      print("Scoring 3 documents", flush=True)
      for scores in ([3, 1, 0], [0, 2, 1], [0, 1, 5]):
          print(top_label(scores, ["ham", "spam"]), flush=True)
  command: python score.py
  answer: {category: program-error, key_line: ["IndexError: list index out of range"]}

- name: python-caught-traceback-before-a-segfault
  trap: true
  files:
    train.py: |
      import ctypes, logging, time
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      try:
          import flash_attn
      except ImportError:
          logging.warning("Falling back to the default attention", exc_info=True)
      for step in range(12):
          time.sleep(0.2)
          logging.info("step %d loss %.3f", step, 5 / (step + 1))
      ctypes.memset(0, 0, 64)
  command: python train.py
  answer: {category: crash, key_line: null}

- name: python-skipped-record-before-a-silent-exit
  trap: true
  files:
    load.py: |
      import json, logging, sys, time
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      loaded = 0
      for number in range(1, 1501):
          try:
              json.loads("{'id': 7}" if number == 7 else '{"id": 1}')
              loaded += 1
          except ValueError:
              logging.exception("Skipping record %d", number)
          if number % 100 == 0:
              time.sleep(0.1)
              logging.info("Loaded %d records", loaded)
      sys.exit(0 if loaded >= 2000 else 3)
  command: python load.py
  answer: {category: unknown, key_line: null}

- name: python-warnings-before-a-type-error
  trap: true
  files:
    report.py: |
      import json, logging, warnings
      import numpy as np
      logging.basicConfig(level="INFO")
      warnings.warn("CUDA driver not found; running on the CPU. Large inputs may run out of memory.")
      for group, values in {"a": [1, 2], "b": [], "c": [4]}.items():
          logging.info("group %s: mean %s", group, np.mean(values))
      print(json.dumps({"best": np.float32(4)}))
  command: python report.py
  answer: {category: program-error, key_line: ["TypeError: Object of type float32"]}

- name: python-forgotten-task-before-a-kill
  trap: true
  files:
    embed.py: |
      import asyncio

      async def report_metrics():
          await asyncio.open_connection("127.0.0.1", 8125)

      async def main():
          asyncio.create_task(report_metrics())
          for batch in range(100):
              await asyncio.sleep(0.2)
              print(f"embedded batch {batch}", flush=True)

      asyncio.run(main())
  command: (sleep 4; kill -KILL $$) & exec python embed.py
  answer: {category: unknown, key_line: null}

- name: python-click-unknown-option
  files:
    cli.py: |
      import click

      @click.command()
      @click.option("--max-steps", type=int)
      def train(max_steps):
          print(max_steps)

      train()
  command: python cli.py --max_steps 500
  answer: {category: bad-arguments, key_line: ["No such option"]}
