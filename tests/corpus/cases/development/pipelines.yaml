# Data pipelines on pandas, Arrow, scikit-learn, Spark and Dask.

- name: churn-features-use-a-dropped-column
  trap: true
  files:
    features.py: |
      import logging
      import numpy as np
      import pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      customers = pd.DataFrame({"plan": ["free", "pro"] * 50, "spend": np.arange(100.0), "tenure": 4})
      customers["log_spend"] = np.log(customers["spend"])
      if bad := np.isinf(customers["log_spend"]).sum():
          logging.error("%d rows have NaN or inf in log_spend; filling with 0", bad)
          customers["log_spend"] = customers["log_spend"].replace(-np.inf, 0)
      customers = pd.get_dummies(customers, columns=["plan"])
      logging.info("Encoded features: %s", list(customers))
      customers["plan_mean"] = customers["spend"] / customers["plan"].map({"free": 1, "pro": 20})
  command: python features.py
  answer: {category: program-error, key_line: ["KeyError: 'plan'"]}

- name: events-hold-text-in-an-integer-column
  files:
    to_parquet.py: |
      from pathlib import Path
      import pyarrow as pa
      import pyarrow.csv as csv
      import pyarrow.parquet as pq
      from tqdm import tqdm
      options = csv.ConvertOptions(column_types={"user_id": pa.int64(), "duration_ms": pa.int64()})
      files = sorted(Path("events").glob("*.csv"))
      progress = tqdm(total=len(files), unit="file")
      for path in files:
          pq.write_table(csv.read_csv(path, convert_options=options), path.with_suffix(".parquet"))
          progress.update()
  setup: |
    mkdir events
    for hour in {00..23}; do printf 'user_id,duration_ms\n1,40\n2,55\n' > events/$hour.csv; done
    echo 'undefined,12' >> events/17.csv
  command: python to_parquet.py
  answer: {category: bad-data, key_line: ["CSV conversion error to int64"]}

- name: order-extract-fails-its-own-checks
  files:
    validate.py: |
      import sys
      import pandas as pd
      orders = pd.read_csv("orders.csv")
      checks = {
          "has rows": int(orders.empty),
          "order_id is unique": orders.order_id.duplicated().sum(),
          "customer_id is present": orders.customer_id.isna().sum(),
          "amount is positive": (orders.amount <= 0).sum(),
      }
      print(f"Validating orders.csv ({len(orders)} rows)")
      for name, offenders in checks.items():
          print(f"  FAIL  {name} ({offenders} offending rows)" if offenders else f"  PASS  {name}")
      if failed := sum(map(bool, checks.values())):
          print(f"{failed} of {len(checks)} data checks failed; the extract will not be published")
          sys.exit(1)
  setup: (echo order_id,customer_id,amount; for n in {1..900} {400..436}; do echo $n,7,20; done) > orders.csv
  command: python validate.py
  answer: {category: bad-data, key_line: ["FAIL  order_id is unique", "data checks failed"]}

- name: clustering-builds-every-distance
  trap: true
  files:
    segments.py: |
      import logging
      import numpy as np
      from sklearn.cluster import AgglomerativeClustering
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      try:
          from sklearnex import patch_sklearn
          patch_sklearn()
      except ImportError as error:
          logging.error("Acceleration is unavailable: %r", error)
      points = np.random.default_rng(0).normal(size=(180_000, 8))
      logging.info("Clustering %d customers", len(points))
      AgglomerativeClustering(n_clusters=12).fit(points)
  command: ulimit -v 4000000; OPENBLAS_NUM_THREADS=1 python segments.py
  answer: {category: out-of-memory, key_line: ["Unable to allocate"]}

- name: price-regression-overflows
  files:
    fit_prices.py: |
      import numpy as np
      from sklearn.neural_network import MLPRegressor
      rng = np.random.default_rng(0)
      houses = rng.uniform(500, 90_000, size=(400, 6))
      prices = houses @ rng.uniform(1, 9, 6)
      MLPRegressor(solver="sgd", activation="identity", max_iter=40, verbose=True, random_state=0).fit(houses, prices)
  command: python -u fit_prices.py
  answer: {category: numerics, key_line: ["Solver produced non-finite parameter weights", "loss = inf", "loss = nan"]}

- name: scoring-finds-no-model-in-the-bucket
  files:
    store.py: |
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

      class Handler(BaseHTTPRequestHandler):
          def do_HEAD(self):
              self.send_response(404)
              self.send_header("Content-Length", "0")
              self.end_headers()

      ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever()
    score.py: |
      import logging
      import boto3
      logging.basicConfig(level="INFO", format="%(asctime)s %(name)s %(levelname)s %(message)s")
      s3 = boto3.client("s3", endpoint_url="http://127.0.0.1:9000", region_name="us-east-1")

      class StepFailed(Exception):
          pass

      def fetch_model():
          logging.info("Downloading s3://models/propensity/2026-11-02/model.joblib")
          s3.download_file("models", "propensity/2026-11-02/model.joblib", "model.joblib")

      for step in (fetch_model,):
          try:
              step()
          except Exception as error:
              raise StepFailed(f"step {step.__name__} did not complete") from error
  command: python store.py >/dev/null 2>&1 & sleep 1; AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test python score.py
  answer: {category: missing-file, key_line: ["(404) when calling the HeadObject operation"]}

- name: deduplication-is-killed-after-a-retried-lock
  trap: true
  files:
    dedupe.py: |
      import logging
      import sqlite3
      import time
      import pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      ledger, other = sqlite3.connect("runs.db", timeout=0.1), sqlite3.connect("runs.db")
      other.execute("begin exclusive")
      for attempt in (1, 2, 3):
          try:
              ledger.execute("create table if not exists runs (started)")
              break
          except sqlite3.OperationalError:
              logging.exception("Could not register the run (attempt %d of 3)", attempt)
              other.rollback()
      logging.info("Run registered")
      for part in range(1, 501):
          rows = pd.DataFrame({"key": range(20_000)}).mod(19_000).drop_duplicates()
          logging.info("part %d/500: kept %d rows", part, len(rows))
          time.sleep(0.2)
  command: python dedupe.py & job=$!; disown; sleep 6; kill -9 $job; exit 137
  answer: {category: unknown, key_line: null}

- name: rolling-window-reads-beyond-its-array
  trap: true
  files:
    rolling.py: |
      import logging
      import numpy as np
      import pandas as pd
      from numpy.lib.stride_tricks import as_strided
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      for sensor, readings in {"inlet": ["1.5", "offline", "2"], "outlet": ["3", "4", "5"]}.items():
          try:
              pd.to_numeric(readings)
          except ValueError as error:
              logging.error("Dropping bad readings of %s: ValueError: %s", sensor, error)
      values = np.ones(2_000_000)
      logging.info("Computing rolling means over %d readings", len(values))
      print(as_strided(values, shape=(len(values), 60), strides=(8 * 60_000, 8)).mean(axis=1))
    run.sh: |
      set -e
      python rolling.py
      echo "Rolling means are ready"
  command: bash run.sh
  answer: {category: crash, key_line: ["Segmentation fault"]}

- name: one-partition-may-not-write-its-output
  files:
    partition.py: |
      import logging
      import os
      import time
      import pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      region = ["amer", "apac", "emea"][int(os.environ["JOB_COMPLETION_INDEX"])]
      for day in range(1, 31):
          usage = pd.DataFrame({"account": range(1000), "minutes": day})
          logging.info("region=%s day=%d rows=%d", region, day, len(usage))
          usage.to_parquet(f"/warehouse/usage/region={region}/day={day:02}/part-0.parquet")
          time.sleep(0.5)
  setup: mkdir -p /warehouse/usage/region={amer,apac,emea}/day={01..30}; chmod 555 /warehouse/usage/region=emea/day=06
  replicas:
    - &partition exec setpriv --bounding-set=-all python partition.py
    - *partition
    - *partition
  answer: {category: access-denied, key_line: ["Permission denied"], replica: 2}

- name: merger-divides-by-zero-and-its-readers-lose-it
  files:
    merge.py: |
      import logging
      import os
      import queue
      import time
      from multiprocessing.managers import BaseManager
      from threading import Thread
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      index = int(os.environ["JOB_COMPLETION_INDEX"])
      results = queue.Queue()
      BaseManager.register("results", lambda: results)
      manager = BaseManager(("127.0.0.1", 5000), b"test")
      if index == 0:
          Thread(target=manager.get_server().serve_forever, daemon=True).start()
          while True:
              store, revenue, baskets = results.get()
              logging.info("store %d: mean basket %.2f", store, revenue / baskets)
      time.sleep(1)
      manager.connect()
      results = manager.results()
      for store in range(index, 200, 2):
          baskets = 0 if store == 17 else 40 + store
          results.put((store, baskets * 23.5, baskets))
          logging.info("store %d submitted", store)
          time.sleep(0.2)
  replicas: [python merge.py, python merge.py, python merge.py]
  answer: {category: program-error, key_line: ["ZeroDivisionError"], replica: 0}

- name: spark-cast-meets-a-formatted-amount
  timeout: 100
  files:
    payments.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = SparkSession.builder.master("local[1]").appName("payments").config("spark.ui.enabled", False).getOrCreate()
      payments = spark.read.option("header", True).csv("payments.csv")
      payments.withColumn("amount", F.col("amount").cast("double")).write.parquet("clean")
    payments.csv: "id,amount\n1,20.50\n2,\"$1,200.00\"\n3,7\n"
  command: python payments.py
  answer: {category: bad-data, key_line: ["CAST_INVALID_INPUT"]}

- name: spark-worker-lacks-a-module-of-the-udf
  timeout: 100
  files:
    contacts.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = SparkSession.builder.master("local[1]").appName("contacts").config("spark.ui.enabled", False).getOrCreate()

      @F.udf("string")
      def normalise(number):
          import phonenumbers
          return phonenumbers.format_number(phonenumbers.parse(number, "GB"), 0)

      contacts = spark.range(100).select(F.concat(F.lit("0770090"), F.col("id").cast("string")).alias("phone"))
      contacts.select(normalise("phone")).show()
  command: python contacts.py
  answer: {category: missing-dependency, key_line: ["No module named 'phonenumbers'"]}

- name: spark-falls-back-to-a-full-load-then-unions-unlike-tables
  trap: true
  timeout: 100
  files:
    customers.py: |
      import logging
      from pyspark.errors import AnalysisException
      from pyspark.sql import SparkSession, functions as F
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("customers")
      spark = SparkSession.builder.master("local[1]").appName("customers").config("spark.ui.enabled", False).getOrCreate()
      try:
          since = spark.read.parquet("state/watermark").first().id
      except AnalysisException as error:
          log.warning("No watermark, doing a full load: %s", error)
          since = 0
      web = spark.range(since, 500).withColumn("channel", F.lit("web"))
      shops = spark.range(since, 300).withColumn("channel", F.lit("shop")).withColumn("shop_id", F.col("id") % 9)
      log.info("Read %d web and %d shop customers", web.count(), shops.count())
      try:
          web.union(shops).write.parquet("customers")
      finally:
          spark.stop()
  command: python customers.py
  answer: {category: program-error, key_line: ["NUM_COLUMNS_MISMATCH"]}

- name: spark-shuffle-fills-its-local-directory
  timeout: 100
  files:
    clicks.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = (
          SparkSession.builder.master("local[1]").appName("clicks")
          .config("spark.ui.enabled", False).config("spark.local.dir", "/spill").getOrCreate()
      )
      clicks = spark.range(600_000).withColumn("session", F.sha2(F.col("id").cast("string"), 512))
      print(clicks.repartition(4, "session").agg(F.max("session")).collect())
  setup: mkdir /spill; mount -t tmpfs -o size=16m spill /spill
  command: python clicks.py
  answer: {category: disk-full, key_line: ["No space left on device"]}

- name: dask-partition-outgrows-every-worker
  timeout: 100
  files:
    pairs.py: |
      import time
      import dask
      import dask.dataframe as dd
      import pandas as pd
      from distributed import Client

      def expand(baskets):
          pieces = []
          for offset in range(120):
              pieces.append(pd.DataFrame({"item": baskets["item"].to_numpy().repeat(100) + offset}))
              time.sleep(0.05)
          return pd.concat(pieces)

      if __name__ == "__main__":
          dask.config.set({"distributed.scheduler.allowed-failures": 1})
          with Client(n_workers=1, threads_per_worker=1, memory_limit="500MB", dashboard_address=None, host="127.0.0.1"):
              baskets = dd.from_pandas(pd.DataFrame({"item": range(10_000)}), npartitions=1)
              print(baskets.map_partitions(expand, meta={"item": "int64"}).item.nunique().compute())
  command: python pairs.py
  answer: {category: out-of-memory, key_line: ["exceeded 95% memory budget"]}

- name: dask-client-finds-no-scheduler
  files:
    aggregate.py: |
      import os
      import dask.array as da
      from distributed import Client
      print("Starting the daily aggregation", flush=True)
      with Client(os.environ["SCHEDULER"], timeout=5):
          print(da.ones((1000, 1000)).mean().compute())
  command: SCHEDULER=tcp://127.0.0.1:8786 python aggregate.py
  answer: {category: network, key_line: ["Timed out trying to connect to tcp://127.0.0.1:8786"]}
