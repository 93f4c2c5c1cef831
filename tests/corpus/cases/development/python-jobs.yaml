# Batch jobs in Python, with its usual libraries and loggers.

- name: backfill-token-expires-after-retried-outages
  trap: true
  files:
    api.py: |
      from http.server import BaseHTTPRequestHandler, HTTPServer
      statuses = iter([200, 503, 503, 200, 200, 200, 200])

      class Handler(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(next(statuses, 401))
              self.end_headers()
              self.wfile.write(b'{"invoices": [1, 2, 3]}')

      HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    backfill.py: |
      import logging
      import time
      import requests
      logging.basicConfig(level="INFO", format="%(asctime)s [%(levelname)s] %(name)s: %(message)s")
      log = logging.getLogger("billing.backfill")

      def fetch(page):
          for attempt in range(1, 5):
              try:
                  response = requests.get("http://localhost:8080/v2/invoices", {"page": page}, timeout=5)
                  response.raise_for_status()
                  return response.json()["invoices"]
              except requests.HTTPError as error:
                  if error.response.status_code < 500:
                      raise
                  log.exception("Page %d failed (attempt %d of 4)", page, attempt)
                  time.sleep(0.3 * attempt)

      try:
          for page in range(1, 40):
              log.info("Page %d: %d invoices", page, len(fetch(page)))
      finally:
          log.info("Closing the warehouse connection")
  command: python api.py >/dev/null 2>&1 & sleep 2; python backfill.py
  answer: {category: access-denied, key_line: ["401 Client Error: Unauthorized"]}

- name: geocoder-is-throttled-under-asyncio
  files:
    api.py: |
      from http.server import BaseHTTPRequestHandler, HTTPServer
      statuses = iter([200] * 22)

      class Handler(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(next(statuses, 429))
              self.send_header("Content-Type", "application/json")
              self.end_headers()
              self.wfile.write(b'{"lat": 1, "lon": 2}')

      HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    geocode.py: |
      import asyncio
      import aiohttp
      from tqdm import tqdm

      async def locate(session, store):
          async with session.get(f"http://localhost:8080/geocode?store={store}") as response:
              return await response.json()

      async def main():
          async with aiohttp.ClientSession(raise_for_status=True) as session:
              for start in tqdm(range(0, 400, 4), desc="geocoding"):
                  await asyncio.gather(*(locate(session, store) for store in range(start, start + 4)))
                  await asyncio.sleep(0.15)

      asyncio.run(main())
  command: python api.py >/dev/null 2>&1 & sleep 2; python geocode.py
  answer: {category: rate-limit, key_line: ["429, message='Too Many Requests'"]}

- name: export-lacks-an-environment-variable
  files:
    exporter/settings.py: |
      import os
      BATCH_SIZE = int(os.environ.get("BATCH_SIZE", 500))
      WAREHOUSE_DSN = os.environ["WAREHOUSE_DSN"]
    exporter/__main__.py: |
      from exporter import settings
      print("Exporting to", settings.WAREHOUSE_DSN)
  command: echo "Starting nightly export"; python -m exporter
  answer: {category: bad-arguments, key_line: ["KeyError: 'WAREHOUSE_DSN'"]}

- name: report-imports-a-removed-function
  files:
    curves.py: |
      import numpy as np
      from scipy.integrate import simps

      def area(values):
          return simps(np.asarray(values))
    report.py: |
      from curves import area
      print(area([1, 2, 3]))
  command: python report.py
  answer: {category: missing-dependency, key_line: ["cannot import name 'simps'"]}

- name: rollup-gets-an-unrendered-date
  files:
    rollup.py: |
      import argparse
      from datetime import date
      parser = argparse.ArgumentParser()
      parser.add_argument("--day", type=date.fromisoformat, required=True)
      parser.add_argument("--timeout", type=int, default=600)
      parser.add_argument("--on-error", choices=["skip", "fail"], default="fail")
      parser.add_argument("--memory-limit", default="2G")
      print(parser.parse_args())
  command: python rollup.py --day '{{ ds }}' --on-error skip
  answer: {category: bad-arguments, key_line: ["argument --day: invalid"]}

- name: boto3-download-fills-the-volume
  files:
    store.py: |
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      BODY = b"x" * 3_000_000

      class Handler(BaseHTTPRequestHandler):
          def do_HEAD(self):
              self.send_response(200)
              self.send_header("Content-Length", str(len(BODY)))
              self.send_header("ETag", '"1"')
              self.end_headers()

          def do_GET(self):
              self.do_HEAD()
              self.wfile.write(BODY)

      ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever()
    stage.py: |
      import boto3
      from loguru import logger
      s3 = boto3.client("s3", "us-east-1", endpoint_url="http://127.0.0.1:9000", aws_access_key_id="test", aws_secret_access_key="test")
      for hour in range(24):
          logger.info("Downloading clicks/hour={:02}.avro", hour)
          s3.download_file("raw", f"clicks/hour={hour:02}.avro", f"/staging/{hour:02}.avro")
  setup: mkdir /staging; mount -t tmpfs -o size=16m staging /staging
  command: python store.py >/dev/null 2>&1 & sleep 2; python stage.py
  answer: {category: disk-full, key_line: ["No space left on device"]}

- name: boto3-upload-finds-the-store-down
  files:
    publish.py: |
      import logging
      import sys
      import boto3
      from botocore.config import Config
      logging.basicConfig(level="INFO", format="%(levelname)s %(asctime)s %(message)s", stream=sys.stdout)
      s3 = boto3.client("s3", "us-east-1", endpoint_url="http://127.0.0.1:9000", aws_access_key_id="test", aws_secret_access_key="test", config=Config(retries={"max_attempts": 2}))
      logging.info("Scored 18,204 accounts (errors=0, missing=12)")
      try:
          s3.put_object(Bucket="scores", Key="churn/latest.csv", Body=b"id,score\n")
      except Exception as error:
          logging.error("Publishing the scores failed: %s", error)
          logging.info("Run finished with status FAILED")
          sys.exit(1)
  command: python publish.py
  answer: {category: network, key_line: ["Could not connect to the endpoint URL"]}

- name: quality-gate-rejects-the-extract-in-json
  files:
    validate.py: |
      import json
      import sys
      from datetime import UTC, datetime
      import pandas as pd

      def log(level, event, **fields):
          print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), "level": level, "event": event, **fields}))

      orders = pd.DataFrame({"order_id": range(5000), "total": 3.5, "customer_id": [None, 7, 8, 9] * 1250})
      log("info", "extract loaded", rows=len(orders))
      passed = True
      for column in orders:
          if share := orders[column].isna().mean():
              log("error", f"input rejected: {share:.0%} of the rows have no {column}, at most 1% is allowed", table="orders")
              passed = False
          else:
              log("info", "column ok", column=column)
      log("info", "report written", path="reports/orders.html")
      sys.exit(0 if passed else 2)
  command: python validate.py
  answer: {category: bad-data, key_line: ["input rejected: 25% of the rows have no customer_id"]}

- name: digest-fails-between-refused-metric-pushes
  trap: true
  files:
    digest.py: |
      import atexit
      import logging
      import requests
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)-8s %(message)s")

      def push_metrics():
          try:
              requests.post("http://localhost:9091/metrics/job/digest", data="up 1\n", timeout=2)
          except requests.RequestException as error:
              logging.warning("Could not push metrics: %s", error)

      def render(sections):
          ordered = sections.sort()
          return "\n".join(ordered.copy())

      atexit.register(push_metrics)
      push_metrics()
      logging.info("Loaded 1204 subscribers")
      logging.info("Rendering the weekly digest")
      print(render(["news", "events"]))
  command: python digest.py
  answer: {category: program-error, key_line: ["'NoneType' object has no attribute 'copy'"]}

- name: reindex-recovers-from-a-lock-then-exits-silently
  trap: true
  files:
    reindex.py: |
      import logging
      import sqlite3
      import subprocess
      import sys
      import threading
      import time
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      other = sqlite3.connect("index.db", check_same_thread=False)
      other.execute("create table docs (id)")
      other.execute("begin exclusive")
      threading.Timer(0.6, other.commit).start()
      db = sqlite3.connect("index.db", timeout=0.1)
      for batch in range(1, 13):
          while True:
              try:
                  with db:
                      db.execute("insert into docs values (?)", [batch])
                  break
              except sqlite3.OperationalError:
                  logging.exception("Batch %d was not written, trying again in 1s", batch)
                  time.sleep(1)
          logging.info("Batch %d/12 written", batch)
          time.sleep(0.2)
      logging.info("Swapping the index into place")
      sys.exit(subprocess.run(["mv", "index.db", "/srv/search/live.db"], capture_output=True).returncode)
  command: python reindex.py
  answer: {category: unknown, key_line: null}

- name: one-shard-holds-a-cut-off-archive
  files:
    count.py: |
      import gzip
      import os
      import time
      shard = int(os.environ["JOB_COMPLETION_INDEX"])
      for part in range(40):
          with gzip.open(f"logs/{shard}-{part}.jsonl.gz", "rt") as lines:
              print(f"shard {shard}: part {part} has {sum(1 for _ in lines)} events", flush=True)
          time.sleep(0.3)
  setup: |
    mkdir logs
    for shard in 0 1 2; do for part in $(seq 0 39); do seq 5000 | gzip > logs/$shard-$part.jsonl.gz; done; done
    truncate -s 3000 logs/1-4.jsonl.gz
  replicas: [python count.py, python count.py, python count.py]
  answer: {category: bad-data, key_line: ["Compressed file ended before the end-of-stream marker"], replica: 1}

- name: simulation-resumes-from-a-half-written-state
  files:
    simulate.py: |
      import logging
      import pickle
      from pathlib import Path
      logging.basicConfig(level="INFO")

      def load_checkpoint(path):
          logging.info("Resuming from %s", path)
          with path.open("rb") as file:
              return pickle.load(file)

      logging.info("Monte Carlo run: 2000000 paths, seed 7")
      state = load_checkpoint(max(Path("checkpoints").glob("*.pkl")))
  setup: |
    mkdir checkpoints
    python -c "import pickle; pickle.dump({'paths': list(range(90000))}, open('checkpoints/step-0420.pkl', 'wb'))"
    truncate -s 100000 checkpoints/step-0420.pkl
  command: python simulate.py
  answer: {category: bad-checkpoint, key_line: ["pickle data was truncated"]}
