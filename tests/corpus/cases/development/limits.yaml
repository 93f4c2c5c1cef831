# Python jobs that run into a limit of their container.

- name: limit-shared-memory-called-disk-space
  files:
    cache.py: |
      import numpy as np

      def cache_shard(number):
          with open(f"/dev/shm/features-{number}.bin", "wb") as file:
              file.write(np.ones(3_000_000).tobytes())

      for number in range(8):
          print(f"Caching shard {number} in /dev/shm", flush=True)
          cache_shard(number)
  command: python cache.py
  answer: {category: shared-memory, key_line: ["[Errno 28] No space left on device"]}

- name: limit-open-files
  files:
    split.py: |
      def split(records):
          outputs = {}
          for number, user in enumerate(records):
              if user not in outputs:
                  outputs[user] = open(f"user-{user}.csv", "w")
              if number % 64 == 0:
                  print(f"{number} records", flush=True)

      split(range(5000))
  command: ulimit -n 256; exec python split.py
  answer: {category: resource-limit, key_line: ["Too many open files"]}

- name: limit-numpy-allocation
  files:
    neighbours.py: |
      import numpy as np

      def distances(points):
          return np.linalg.norm(points[:, None] - points[None], axis=-1)

      points = np.zeros((60_000, 16))
      print(f"Loaded {len(points)} embeddings", flush=True)
      distances(points)
  command: ulimit -v 2000000; exec python neighbours.py
  answer: {category: out-of-memory, key_line: ["Unable to allocate"]}

- name: limit-read-only-volume
  trap: true
  files:
    train.py: |
      import logging, os, time
      logging.basicConfig(level="INFO", format="%(asctime)s | %(levelname)s | %(message)s")
      try:
          open("models/latest.json")
      except OSError as error:
          logging.error("Could not resume: %s. Starting from scratch.", error)
      for epoch in range(3):
          time.sleep(0.1)
          logging.info("epoch %d done", epoch)
      os.makedirs("models/epoch-2")
  setup: mkdir models; mount -t tmpfs -o size=1m,ro models models
  command: python train.py
  answer: {category: access-denied, key_line: ["Read-only file system"]}
