- name: margin-report-uses-a-column-it-dropped
  files:
    margin.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("margin")

      import numpy as np, pandas as pd
      rng = np.random.default_rng(3)
      sales = pd.DataFrame({"sku": rng.integers(0, 400, 50000), "qty": rng.integers(1, 6, 50000), "price": 9.5, "unit_cost": 6.1})
      log.info("loaded %d sales lines with columns %s", len(sales), list(sales))
      sales["revenue"] = sales.qty * sales.price
      per_sku = sales.groupby("sku")[["qty", "revenue"]].sum()
      log.info("aggregated to %d products", len(per_sku))
      per_sku["margin"] = per_sku["revenue"] - per_sku["qty"] * per_sku["unit_cost"]
      per_sku.to_csv("margin.csv")
  command: python margin.py
  answer:
    category: program-error
    key_line:
    - 'KeyError: ''unit_cost'''

- name: window-filter-mixes-naive-and-aware-times
  files:
    active.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="[%(asctime)s] %(levelname)s - %(message)s")
      log = logging.getLogger("active_users")

      import datetime as dt, pandas as pd
      events = pd.DataFrame({"at": pd.date_range("2026-11-01", periods=40000, freq="min", tz="UTC"), "user": range(40000)})
      log.info("events: %d rows from %s to %s", len(events), events["at"].min(), events["at"].max())
      def active_since(days):
          cutoff = dt.datetime(2026, 11, 28) - dt.timedelta(days=days)
          return events[events["at"] >= cutoff].user.nunique()
      for days in (1, 7, 28):
          log.info("computing the %d-day window", days)
          log.info("%d active users", active_since(days))
  command: python active.py
  answer:
    category: program-error
    key_line:
    - 'TypeError: Invalid comparison'
    - 'TypeError: Cannot compare tz-naive'

- name: metrics-hold-a-numpy-scalar
  files:
    fit.py: |
      import json
      from sklearn.datasets import make_classification
      from sklearn.linear_model import LogisticRegression
      from sklearn.metrics import classification_report
      from sklearn.model_selection import train_test_split
      X, y = make_classification(3000, 30, n_informative=12, random_state=1)
      X *= range(1, 300, 10)
      Xa, Xb, ya, yb = train_test_split(X, y, random_state=0)
      print(f"train {Xa.shape}, test {Xb.shape}")
      model = LogisticRegression(max_iter=15).fit(Xa, ya)
      print(classification_report(yb, model.predict(Xb)))
      with open("metrics.json", "w") as out:
          json.dump({"accuracy": model.score(Xb, yb), "positives": yb.sum()}, out, indent=2)
  command: python -u fit.py
  answer:
    category: program-error
    key_line:
    - is not JSON serializable

- name: pool-worker-uses-a-failed-match
  files:
    titles.py: |
      import multiprocessing, re, time
      from tqdm import tqdm
      def section(url):
          time.sleep(0.004)
          return re.match(r"/docs/(\w+)/", url).group(1)
      if __name__ == "__main__":
          urls = [f"/docs/part{n % 9}/{n}" for n in range(700)] + ["/docs/getting-started/"] + ["/docs/api/"] * 300
          print(f"classifying {len(urls)} pages on 2 workers", flush=True)
          with multiprocessing.Pool(2) as pool:
              sections = list(tqdm(pool.imap(section, urls, 20), total=len(urls)))
  command: python titles.py
  answer:
    category: program-error
    key_line:
    - '''NoneType'' object has no attribute ''group'''

- name: invoice-summary-query-has-a-syntax-error
  trap: true
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if n == 2: return 502, "Bad Gateway"
          page = int(path.rsplit("=", 1)[1])
          return 200, [{"id": page * 100 + i, "cents": 1999} for i in range(100)]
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
    sync.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("invoice_sync")

      import json, sqlite3, time, urllib.error, urllib.request
      db = sqlite3.connect("billing.db")
      db.execute("create table invoice(id integer primary key, cents integer)")
      def fetch(page):
          for attempt in range(1, 4):
              try:
                  return json.load(urllib.request.urlopen(f"http://localhost:9000/invoices?page={page}"))
              except urllib.error.HTTPError as error:
                  log.error("page %d, attempt %d: %s", page, attempt, error); time.sleep(0.5)
      def store(page):
          with db:
              db.executemany("insert into invoice values (:id, :cents)", fetch(page))
          log.info("page %d stored", page)
      for page in range(8): store(page)
      log.info("refreshing the summary")
      db.execute("create table summary as select count(*), sum(cents), from invoice")
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: python sync.py
  answer:
    category: program-error
    key_line:
    - syntax error

- name: statement-renderer-gained-a-parameter
  files:
    tasks/notify.py: |
      def render(account, period, currency):
          return f"{account} {period} {currency}"
    tasks/statements.py: |
      from concurrent.futures import ThreadPoolExecutor
      from loguru import logger
      from tasks.notify import render
      def build(account):
          return render(account, "2026-11")
      @logger.catch(reraise=False, onerror=lambda _: exit(1))
      def main():
          accounts = [f"A{n:05}" for n in range(240)]
          logger.info("building statements for {} accounts", len(accounts))
          with ThreadPoolExecutor(4) as pool:
              for text in pool.map(build, accounts):
                  logger.debug(text)
      main()
  command: python -m tasks.statements
  answer:
    category: program-error
    key_line:
    - missing 1 required positional argument

- name: export-is-not-utf8
  files:
    suppliers.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("suppliers")

      import glob, pandas as pd
      frames = []
      for path in sorted(glob.glob("inbox/*.csv")):
          log.info("reading %s", path)
          frames.append(pd.read_csv(path))
          log.info("%d rows", len(frames[-1]))
      pd.concat(frames).to_parquet("suppliers.parquet")
  setup: mkdir inbox; for c in at be de fr it; do (echo id,trade; seq -f '%g,bakery' 800) > inbox/$c.csv; done; printf '801,caf\xe9 bar\n' >> inbox/fr.csv
  command: python suppliers.py
  answer:
    category: bad-data
    key_line:
    - UnicodeDecodeError
    - Invalid UTF8 sequence

- name: parquet-part-was-cut-off
  files:
    compact.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s | %(levelname)-8s | %(message)s")
      log = logging.getLogger("compact")

      import pathlib, pyarrow as pa, pyarrow.parquet as pq
      parts = sorted(pathlib.Path("clicks/dt=2026-12-14").glob("*.parquet"))
      log.info("compacting %d files", len(parts))
      tables = []
      for part in parts:
          tables.append(pq.read_table(part))
          log.info("%s: %d rows", part.name, tables[-1].num_rows)
      pq.write_table(pa.concat_tables(tables), "clicks.parquet")
  setup: |
    mkdir -p clicks/dt=2026-12-14
    python -c "import pandas as p; [p.DataFrame({'click': range(9000)}).to_parquet(f'clicks/dt=2026-12-14/part-{n:05}.parquet') for n in range(12)]"
    truncate -s 20000 clicks/dt=2026-12-14/part-00008.parquet
  command: python compact.py
  answer:
    category: bad-data
    key_line:
    - Parquet magic bytes not found

- name: jsonl-shard-ends-mid-record
  files:
    clean.py: |
      import json, os, time
      shard = int(os.environ["JOB_COMPLETION_INDEX"])
      print(f"shard {shard}: cleaning reviews-{shard}.jsonl")
      with open(f"reviews-{shard}.jsonl") as source, open(f"clean-{shard}.txt", "w") as out:
          for n, line in enumerate(source, 1):
              out.write(json.loads(line)["text"].lower() + "\n")
              if n % 1000 == 0:
                  print(f"shard {shard}: {n} records"); time.sleep(0.35)
      print(f"shard {shard}: done")
  setup: |
    for n in 0 1 2; do seq -f '{"id": %g, "text": "Arrived on time and works well"}' 20000 > reviews-$n.jsonl; done
    head -n 6400 reviews-1.jsonl | head -c -12 > cut; mv cut reviews-1.jsonl
  replicas:
  - python -u clean.py
  - python -u clean.py
  - python -u clean.py
  answer:
    category: bad-data
    key_line:
    - 'JSONDecodeError: Unterminated string'
    replica: 1

- name: numeric-feature-holds-a-word
  trap: true
  files:
    price.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("pricing")

      import pandas as pd
      from sklearn.ensemble import RandomForestRegressor
      from sklearn.pipeline import make_pipeline
      from sklearn.preprocessing import StandardScaler
      try:
          import lightgbm
      except ImportError as error:
          log.warning("%s; using the random forest", error)
      flats = pd.read_csv("flats.csv")
      log.info("training data: %d rows, %d columns", *flats.shape)
      log.info("fitting the pipeline")
      make_pipeline(StandardScaler(), RandomForestRegressor(20)).fit(flats[["area", "rooms"]], flats.rent)
  setup: (echo area,rooms,rent; seq -f '%g,3,1200' 30 900; echo 'unknown,2,950'; seq -f '%g,2,800' 30 200) > flats.csv
  command: python price.py
  answer:
    category: bad-data
    key_line:
    - could not convert string to float

- name: yesterdays-partition-has-not-landed
  files:
    rollup.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("rollup")

      import click, pandas as pd
      @click.command()
      @click.option("--end", type=click.DateTime(["%Y-%m-%d"]), required=True)
      @click.option("--days", default=7)
      def main(end, days):
          total = 0
          for day in pd.date_range(end=end, periods=days):
              rides = pd.read_csv(f"data/rides/{day:%Y-%m-%d}.csv.gz")
              total += len(rides)
              log.info("%s: %d rides", day.date(), len(rides))
          click.echo(total)
      main()
  setup: mkdir -p data/rides; for d in $(seq 15 20); do seq $((d * 211)) | gzip > data/rides/2026-12-$d.csv.gz; done
  command: python rollup.py --end 2026-12-21
  answer:
    category: missing-file
    key_line:
    - 'FileNotFoundError: [Errno 2]'

- name: manifest-names-an-object-that-is-gone
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if "manifest" in path: return 200, [f"scans/batch-{i:03}.json" for i in range(20)]
          if "013" in path: return 404, "<Error><Code>NoSuchKey</Code><Message>The specified key does not exist.</Message></Error>"
          return 200, list(range(250))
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
    pull.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("pull")

      import json, boto3
      s3 = boto3.client("s3")
      def read(key):
          return json.load(s3.get_object(Bucket="imaging", Key=key)["Body"])
      keys = read("manifest.json")
      log.info("the manifest lists %d objects", len(keys))
      for key in keys:
          log.info("s3://imaging/%s: %d records", key, len(read(key)))
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: AWS_EC2_METADATA_DISABLED=true AWS_DEFAULT_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test python pull.py
  answer:
    category: missing-file
    key_line:
    - when calling the GetObject operation

- name: entry-script-is-not-in-the-image
  files:
    entrypoint.sh: |
      set -euo pipefail
      echo "image: analytics:2026.12.3"
      echo "python: $(python --version)"
      echo "running the cohort refresh for ${RUN_DATE}"
      exec python jobs/refresh_cohorts.py --date "$RUN_DATE"
    src/jobs/refresh_cohorts.py: |
      print('refreshed')
  command: RUN_DATE=2026-12-20 bash entrypoint.sh
  answer:
    category: missing-file
    key_line:
    - can't open file

- name: database-driver-is-not-installed
  files:
    etl/__main__.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("etl")

      log.info("starting the nightly load")
      from etl.pipeline import run
      run()
    etl/pipeline.py: |
      import pandas as pd
      from etl.sinks import connect
      def run():
          pd.read_sql("select 1", connect())
    etl/sinks.py: |
      import psycopg2
      def connect():
          return psycopg2.connect("dbname=mart")
  command: python -m etl
  answer:
    category: missing-dependency
    key_line:
    - No module named 'psycopg2'

- name: import-was-removed-from-scikit-learn
  files:
    evaluate.py: |
      import argparse
      import numpy as np
      from sklearn.metrics import accuracy_score, plot_confusion_matrix
      print(accuracy_score(np.ones(4), np.ones(4)))
  command: echo "evaluating the candidate model"; python evaluate.py --split test
  answer:
    category: missing-dependency
    key_line:
    - cannot import name 'plot_confusion_matrix'

- name: s3-url-needs-another-package
  trap: true
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          return 500, "flag store unavailable"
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
    export.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("export")

      import numpy as np, pandas as pd, requests
      try:
          reply = requests.get("http://localhost:9000/flags/export", timeout=2); reply.raise_for_status()
      except requests.RequestException:
          log.exception("could not read the feature flags, using the defaults")
      scores = pd.DataFrame({"customer": range(20000), "score": np.random.rand(20000)})
      log.info("scored %d customers, mean %.3f", len(scores), scores.score.mean())
      log.info("writing s3://exports/scores.csv")
      scores.to_csv("s3://exports/scores.csv", index=False)
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: AWS_EC2_METADATA_DISABLED=true AWS_DEFAULT_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test python export.py
  answer:
    category: missing-dependency
    key_line:
    - No module named 's3fs'
    - Install s3fs

- name: date-template-was-not-rendered
  files:
    backfill.py: |
      import click
      @click.command()
      @click.option("--date", type=click.DateTime(["%Y-%m-%d"]), required=True)
      @click.option("--table", required=True)
      def main(date, table):
          click.echo(f"backfilling {table} for {date}")
      main()
  command: python backfill.py --table orders --date '{{ ds }}'
  answer:
    category: bad-arguments
    key_line:
    - Invalid value for '--date'

- name: hydra-override-names-no-key
  files:
    conf/config.yaml: |
      model:
        n_estimators: 200
        max_depth: 8
      data:
        path: data/train.parquet
    train.py: |
      import hydra
      @hydra.main(config_path="conf", config_name="config", version_base=None)
      def main(cfg):
          print(cfg)
      main()
  command: python train.py model.max_depth=12 model.n_trees=500
  answer:
    category: bad-arguments
    key_line:
    - Could not override 'model.n_trees'
    - Key 'n_trees' is not in struct

- name: settings-lack-a-variable
  files:
    settings.py: |
      import os
      from pydantic import BaseModel
      class Settings(BaseModel):
          WAREHOUSE_DSN: str
          BATCH_SIZE: int = 500
          STAGE: str = "dev"
      settings = Settings(**{name: os.environ[name] for name in Settings.model_fields if name in os.environ})
    main.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("loader")

      log.info("loader 3.4.1 starting")
      from settings import settings
      log.info("stage %s", settings.STAGE)
  command: STAGE=prod BATCH_SIZE=2000 python main.py
  answer:
    category: bad-arguments
    key_line:
    - 1 validation error for Settings
    - Field required
    - WAREHOUSE_DSN

- name: config-yaml-is-misindented
  files:
    config/forecast.yaml: |
      horizon: 28
      model:
          kind: ridge
          alpha: 0.3
        seasonality: weekly
      output: out/
    forecast.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("forecast")

      import argparse, yaml
      parser = argparse.ArgumentParser(); parser.add_argument("--config", required=True)
      def load_config(path):
          log.info("loading the configuration from %s", path)
          with open(path) as file:
              return yaml.safe_load(file)
      config = load_config(parser.parse_args().config)
  command: python forecast.py --config config/forecast.yaml
  answer:
    category: bad-arguments
    key_line:
    - yaml.parser.ParserError
    - expected <block end>

- name: session-token-expires-during-upload
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if n > 11: return 400, "<Error><Code>ExpiredToken</Code><Message>The provided token has expired.</Message></Error>"
          return 200, ""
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
    archive.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("archive")

      import glob, time, boto3
      s3 = boto3.client("s3")
      for path in sorted(glob.glob("out/*")):
          s3.upload_file(path, "cold-store", f"2026/12/{path}")
          log.info("uploaded %s", path); time.sleep(0.15)
  setup: |-
    mkdir out; for n in $(seq -w 30); do seq 2000 > out/ledger-$n.csv; done
    python server.py >/dev/null 2>&1 & sleep 1
  command: AWS_EC2_METADATA_DISABLED=true AWS_DEFAULT_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test python archive.py
  answer:
    category: access-denied
    key_line:
    - The provided token has expired

- name: cache-folder-belongs-to-root
  files:
    features.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("features")

      import os, joblib, numpy as np
      log.info("running as uid %d", os.getuid())
      matrix = np.random.rand(4000, 40)
      log.info("built a feature matrix of shape %s", matrix.shape)
      folder = os.path.expanduser("~/.cache/features")
      os.makedirs(folder, exist_ok=True)
      joblib.dump(matrix, f"{folder}/train.joblib")
  setup: chmod 755 /
  command: HOME=/ setpriv --reuid 54330 --regid 54330 --clear-groups python features.py
  answer:
    category: access-denied
    key_line:
    - Permission denied

- name: python-service-name-does-not-resolve
  files:
    enrich.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("enrich")

      import requests
      from urllib3.util import Retry
      session = requests.Session()
      session.mount("http://", requests.adapters.HTTPAdapter(max_retries=Retry(3, backoff_factor=0.4)))
      log.info("enriching 18400 orders with catalogue data")
      catalogue = session.get("http://catalogue.shop.invalid:8080/v1/products", timeout=5).json()
  command: python enrich.py
  answer:
    category: network
    key_line:
    - Temporary failure in name resolution

- name: api-goes-away-between-pages
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if n == 14:
              import os, threading; threading.Timer(0.05, os._exit, [0]).start()
          return 200, {"items": list(range(200))}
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
    tickets.py: |
      import json, sys, time, urllib.request
      def log(level, event, **fields):
          print(json.dumps({"time": time.strftime("%FT%TZ"), "level": level, "event": event, **fields}), flush=True)
      def page(n):
          with urllib.request.urlopen(f"http://127.0.0.1:9000/api/tickets?page={n}", timeout=10) as reply:
              return json.load(reply)["items"]
      for n in range(1, 60):
          log("info", "page_fetched", page=n, items=len(page(n))); time.sleep(0.2)
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: python tickets.py
  answer:
    category: network
    key_line:
    - Connection refused

- name: translation-quota-runs-out
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          return (200, {"text": "ok"}) if n < 19 else (429, {"error": "quota"})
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
    translate.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("translate")

      import time, requests
      from tenacity import before_sleep_log, retry, stop_after_attempt, wait_exponential
      @retry(stop=stop_after_attempt(4), wait=wait_exponential(0.3), before_sleep=before_sleep_log(log, logging.WARNING))
      def translate(batch):
          reply = requests.post("http://localhost:9000/v2/translate", json={"batch": batch}, timeout=10)
          reply.raise_for_status()
          return reply.json()
      for batch in range(120):
          translate(batch); time.sleep(0.05)
          log.info("batch %d/120 translated", batch + 1)
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: python translate.py
  answer:
    category: rate-limit
    key_line:
    - 429 Client Error

- name: join-on-a-coarse-key-explodes
  files:
    attribute.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("attribution")

      import numpy as np, pandas as pd
      rng = np.random.default_rng(0)
      visits = pd.DataFrame({"country": rng.integers(0, 4, 200000), "visit": np.arange(200000)})
      orders = pd.DataFrame({"country": rng.integers(0, 4, 60000), "order": np.arange(60000)})
      log.info("visits: %d rows, orders: %d rows", len(visits), len(orders))
      log.info("joining")
      print(visits.merge(orders, on="country").shape)
  command: ulimit -d 900000; OPENBLAS_NUM_THREADS=1 python attribute.py
  answer:
    category: out-of-memory
    key_line:
    - Unable to allocate

- name: joblib-worker-is-killed-for-its-memory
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
    bootstrap.py: |
      import time, numpy as np
      from joblib import Parallel, delayed
      def resample(draws):
          kept = []
          for _ in range(draws):
              kept.append(np.random.rand(1_000_000)); time.sleep(0.02)
          return float(np.mean([each.mean() for each in kept]))
      sizes = [2, 2, 4, 4, 6, 6, 8, 8, 10, 50]
      print(f"bootstrapping {len(sizes)} segments")
      print(Parallel(n_jobs=2, verbose=10)(delayed(resample)(size) for size in sizes))
  setup: python limiter.py 280 >/dev/null 2>&1 &
  command: echo $$ > job.pid; exec python -u bootstrap.py
  answer:
    category: out-of-memory
    key_line:
    - TerminatedWorkerError
    - SIGKILL(-9)

- name: unpacked-archives-fill-scratch
  trap: true
  files:
    unpack.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("unpack")

      import glob, zipfile
      for path in sorted(glob.glob("drops/*.zip")):
          try:
              with zipfile.ZipFile(path) as archive:
                  archive.extractall("work")
          except zipfile.BadZipFile as error:
              log.error("skipping %s: %s", path, error); continue
          log.info("unpacked %s", path)
    make.py: |
      import zipfile
      for n in range(14):
          with zipfile.ZipFile(f"drops/sensor-{n:02}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
              archive.writestr(f"sensor-{n:02}.csv", "1,20.5\n" * 130000)
      open("drops/sensor-02.zip", "w").close()
  setup: mkdir drops work; python make.py; mount -t tmpfs -o size=8m work work
  command: python unpack.py
  answer:
    category: disk-full
    key_line:
    - No space left on device

- name: stored-model-was-half-uploaded
  files:
    predict.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("predict")

      import pickle
      def load_model(path):
          log.info("loading the model from %s", path)
          with open(path, "rb") as file:
              return pickle.load(file)
      log.info("batch scoring for 2026-12-19")
      model = load_model("models/churn/v14/model.pkl")
      print(model.predict([[0] * 20]))
    make.py: |
      import pickle
      from sklearn.datasets import make_classification
      from sklearn.ensemble import RandomForestClassifier
      blob = pickle.dumps(RandomForestClassifier(20).fit(*make_classification(500)))
      open("models/churn/v14/model.pkl", "wb").write(blob[:len(blob) // 2])
  setup: mkdir -p models/churn/v14; python make.py
  command: python predict.py
  answer:
    category: bad-checkpoint
    key_line:
    - pickle data was truncated

- name: row-count-check-returns-one-silently
  trap: true
  files:
    snapshot.py: |
      import logging
      logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("snapshot")

      import sqlite3, sys, time
      def main():
          db = sqlite3.connect("snapshot.db")
          try:
              db.execute("select load_extension('mod_stats')")
          except sqlite3.Error as error:
              log.warning("statistics extension not loaded (%s); continuing without it", error)
          copied = 0
          for table, rows in dict(accounts=8200, plans=14, seats=30500, usage=91000, credits=420, regions=9).items():
              db.execute(f"create table {table}(id)")
              db.executemany(f"insert into {table} values (?)", ((n,) for n in range(rows))); db.commit()
              copied += rows
              log.info("copied %s (%d rows)", table, rows); time.sleep(0.4)
          return 0 if copied > 200000 else 1
      sys.exit(main())
  command: python snapshot.py
  answer:
    category: unknown
    key_line: null
