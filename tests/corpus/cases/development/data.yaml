# Libraries for tables, and engines that spread them over workers.

- name: pandas-ragged-csv
  files:
    clean.py: |
      import pandas as pd

      def read_orders(paths):
          for path in paths:
              print(f"Reading {path}", flush=True)
              yield pd.read_csv(path)

      print(len(pd.concat(read_orders(["jan.csv", "feb.csv"]))))
    jan.csv: "id,city,total\n1,Oslo,3\n"
    feb.csv: "id,city,total\n2,Lima,4\n3,Washington, DC,9\n"
  command: python clean.py
  answer: {category: bad-data, key_line: ["Error tokenizing data"]}

- name: pyarrow-truncated-parquet
  files:
    load.py: |
      import logging
      import pyarrow.parquet as pq
      logging.basicConfig(level="INFO")
      for part in range(3):
          logging.info("part %d: %d rows", part, pq.read_table(f"part-{part}.parquet").num_rows)
  setup: |
    python -c "import pyarrow as a, pyarrow.parquet as q; [q.write_table(a.table({'x': range(5000)}), f'part-{n}.parquet') for n in range(3)]"
    truncate -s 4096 part-2.parquet
  command: python load.py
  answer: {category: bad-data, key_line: ["Parquet magic bytes not found"]}

- name: sklearn-failed-fits-before-a-wrong-shape
  trap: true
  files:
    search.py: |
      from sklearn.datasets import make_classification
      from sklearn.linear_model import LogisticRegression
      from sklearn.model_selection import GridSearchCV
      X, y = make_classification(200, random_state=0)
      search = GridSearchCV(LogisticRegression(max_iter=3), {"C": [-1, 1, 10]}, cv=2, verbose=2).fit(X, y)
      print("Best:", search.best_params_, flush=True)
      search.predict(X[:, 1:])
  command: python -u search.py
  answer: {category: program-error, key_line: ["X has 19 features"]}

- name: joblib-worker-segfaults
  files:
    extract.py: |
      import ctypes
      from joblib import Parallel, delayed

      def extract(number):
          return ctypes.string_at(16) if number == 13 else number

      print("Extracting features from 20 files", flush=True)
      Parallel(n_jobs=2, verbose=5)(delayed(extract)(number) for number in range(20))
  command: python extract.py
  answer: {category: crash, key_line: ["Fatal Python error: Segmentation fault", "SIGSEGV(-11)"]}

- name: spark-udf-meets-a-bad-value
  timeout: 150
  files:
    etl.py: |
      from pyspark.sql import SparkSession
      spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()

      def parse(line):
          name, price = line.split(",")
          return name, float(price)

      lines = spark.sparkContext.parallelize(["tea,3.5", "milk,1.2", "rice,N/A"], 1)
      print(lines.map(parse).values().sum())
  command: python etl.py
  answer: {category: bad-data, key_line: ["could not convert string to float: 'N/A'"]}

- name: spark-input-path-is-missing
  timeout: 150
  files:
    daily.py: |
      from pyspark.sql import SparkSession
      spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()

      def events(day):
          return spark.read.parquet(f"/data/events/day={day}")

      events("2026-03-01").groupBy("user").count().show()
  command: python daily.py
  answer: {category: missing-file, key_line: ["[PATH_NOT_FOUND]"]}

- name: dask-worker-exceeds-its-memory
  timeout: 120
  files:
    aggregate.py: |
      import time
      import dask
      from distributed import Client

      def load(part):
          blocks = []
          for _ in range(30):
              blocks.append(b"x" * 20_000_000)
              time.sleep(0.05)
          return len(blocks)

      if __name__ == "__main__":
          dask.config.set({"distributed.scheduler.allowed-failures": 1})
          with Client(n_workers=1, threads_per_worker=1, memory_limit="400MB", dashboard_address=None, host="127.0.0.1") as client:
              print(client, flush=True)
              client.submit(load, 0).result()
  command: python aggregate.py
  answer: {category: out-of-memory, key_line: ["exceeded 95% memory budget"]}
