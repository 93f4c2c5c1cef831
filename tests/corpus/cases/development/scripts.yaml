# Python batch scripts: exports, syncs and nightly chores.

- name: invoice-sync-key-is-revoked
  files:
    billing.py: |
      from http.server import BaseHTTPRequestHandler, HTTPServer

      class Handler(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(401)
              self.end_headers()
              self.wfile.write(b'{"detail": "This key was revoked."}')

      HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    sync_invoices.py: |
      import logging
      import sys
      import requests
      logging.basicConfig(level="INFO", format="[%(asctime)s] {%(filename)s:%(lineno)d} %(levelname)s - %(message)s")
      log = logging.getLogger("sync")

      def invoices(session, since):
          response = session.get("http://localhost:8080/v2/invoices", params={"since": since}, timeout=10)
          response.raise_for_status()
          return response.json()["items"]

      log.info("Syncing invoices changed since 2026-11-02")
      try:
          with requests.Session() as session:
              session.headers["X-Api-Key"] = "test"
              log.info("Got %d invoices", len(invoices(session, "2026-11-02")))
      except Exception:
          log.exception("Task failed with exception")
          log.info("Marking task as FAILED. task_id=sync_invoices, watermark unchanged")
          sys.exit(1)
  command: python billing.py >/dev/null 2>&1 & sleep 1; python sync_invoices.py
  answer: {category: access-denied, key_line: ["401 Client Error: Unauthorized"]}

- name: profile-loader-exceeds-the-table-throughput
  files:
    table.py: |
      import itertools
      import json
      from http.server import BaseHTTPRequestHandler, HTTPServer
      calls = itertools.count()
      THROTTLED = {
          "__type": "ProvisionedThroughputExceededException",
          "message": "The level of configured provisioned throughput for the table was exceeded. Consider increasing your provisioning level with the UpdateTable API.",
      }

      class Handler(BaseHTTPRequestHandler):
          def do_POST(self):
              self.rfile.read(int(self.headers["Content-Length"]))
              full = next(calls) >= 14
              self.send_response(400 if full else 200)
              self.end_headers()
              self.wfile.write(json.dumps(THROTTLED if full else {"UnprocessedItems": {}}).encode())

      HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
    load_profiles.py: |
      import boto3
      from botocore.config import Config
      from tqdm import tqdm
      dynamodb = boto3.resource(
          "dynamodb", endpoint_url="http://127.0.0.1:8000", region_name="eu-west-1",
          aws_access_key_id="test", aws_secret_access_key="test", config=Config(retries={"max_attempts": 3}),
      )
      with dynamodb.Table("profiles").batch_writer() as batch:
          for user in tqdm(range(5000), desc="profiles"):
              batch.put_item(Item={"user_id": str(user), "segment": "retail"})
  command: python table.py >/dev/null 2>&1 & sleep 1; python load_profiles.py
  answer: {category: rate-limit, key_line: ["ProvisionedThroughputExceededException"]}

- name: ticket-export-runs-out-of-retries-on-429
  files:
    helpdesk.py: |
      import itertools
      from http.server import BaseHTTPRequestHandler, HTTPServer
      calls = itertools.count()

      class Handler(BaseHTTPRequestHandler):
          def do_GET(self):
              self.send_response(429 if next(calls) >= 12 else 200)
              self.end_headers()
              self.wfile.write(b'{"tickets": [1, 2, 3]}')

      HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    export_tickets.py: |
      import requests
      from requests.adapters import HTTPAdapter, Retry
      session = requests.Session()
      session.mount("http://", HTTPAdapter(max_retries=Retry(total=4, backoff_factor=0.1, status_forcelist=[429, 502, 503])))
      tickets = []
      for page in range(1, 200):
          tickets += session.get(f"http://localhost:8080/api/tickets?page={page}", timeout=10).json()["tickets"]
          print(f"page {page}: {len(tickets)} tickets so far")
  command: python helpdesk.py >/dev/null 2>&1 & sleep 1; python export_tickets.py
  answer: {category: rate-limit, key_line: ["too many 429 error responses"]}

- name: statement-mailer-finds-no-relay
  trap: true
  files:
    send_statements.py: |
      import smtplib
      from jinja2 import Environment, FileSystemLoader, TemplateNotFound
      from loguru import logger
      from tenacity import retry, stop_after_attempt, wait_fixed
      templates = Environment(loader=FileSystemLoader("templates"))

      def template_for(language):
          try:
              return templates.get_template(f"statement.{language}.txt")
          except TemplateNotFound as error:
              logger.error("Template not found: {}; using English", error)
              return templates.get_template("statement.en.txt")

      @retry(stop=stop_after_attempt(3), wait=wait_fixed(0.5))
      def send(messages):
          with smtplib.SMTP("127.0.0.1", 2525, timeout=5) as relay:
              for message in messages:
                  relay.sendmail("billing@example.com", "customer@example.com", message)

      messages = [template_for(language).render(balance=12) for language in ("en", "pt", "en")]
      logger.info("Rendered {} statements", len(messages))
      send(messages)
    templates/statement.en.txt: "Your balance is {{ balance }}."
  command: python send_statements.py
  answer: {category: network, key_line: ["ConnectionRefusedError"]}

- name: price-feed-host-is-unknown-to-aiohttp
  files:
    prices.py: |
      import asyncio
      import logging
      import aiohttp
      logging.basicConfig(level="INFO")

      async def fetch(session, market):
          async with session.get(f"http://price-feed.invalid/close/{market}") as response:
              return await response.json()

      async def main():
          async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
              for market in ("xlon", "xnys", "xpar"):
                  logging.info("Requesting closing prices for %s", market)
                  group.create_task(fetch(session, market))

      asyncio.run(main())
  command: python prices.py
  answer: {category: network, key_line: ["Temporary failure in name resolution"]}

- name: retention-config-is-badly-indented
  files:
    purge.py: |
      import sys
      import yaml

      def load_config(path):
          with open(path) as file:
              return yaml.safe_load(file)

      print("retention 2.4.1 starting", flush=True)
      for table, days in load_config(sys.argv[1])["tables"].items():
          print(f"{table}: keeping {days} days")
    config/retention.yaml: "dry_run: false\ntables:\n  events: 90\n  sessions: 30\n   audit_log: 365\n"
  command: python purge.py config/retention.yaml
  answer: {category: bad-arguments, key_line: ["mapping values are not allowed here"]}

- name: snapshot-is-started-without-its-date
  files:
    snapshot.py: |
      import argparse
      parser = argparse.ArgumentParser()
      parser.add_argument("--run-date", required=True)
      parser.add_argument("--output", required=True)
      parser.add_argument("--timeout", type=int, default=600)
      parser.add_argument("--on-error", choices=["abort", "skip"], default="abort")
      print(parser.parse_args())
    entrypoint.sh: |
      set -x
      python snapshot.py --run-date $RUN_DATE --output /data/snapshots --on-error abort
      status=$?
      echo "snapshot finished with status $status"
      exit $status
  command: bash entrypoint.sh
  answer: {category: bad-arguments, key_line: ["argument --run-date: expected one argument"]}

- name: weekly-report-lacks-its-excel-writer
  trap: true
  files:
    weekly.py: |
      import logging
      import pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)-8s %(name)s: %(message)s")
      log = logging.getLogger("weekly")
      sales = pd.DataFrame({"store": ["north", "south"] * 200, "amount": range(400)})
      try:
          totals = pd.read_pickle("cache/totals.pkl")
      except OSError:
          log.warning("Could not read cached totals, recomputing", exc_info=True)
          totals = sales.groupby("store").amount.sum()
      log.info("Totals ready for %d stores", len(totals))
      totals.to_excel("weekly.xlsx")
  command: python weekly.py
  answer: {category: missing-dependency, key_line: ["No module named 'openpyxl'"]}

- name: contract-indexer-has-no-pdftotext
  files:
    index_contracts.py: |
      import subprocess
      from concurrent.futures import ProcessPoolExecutor
      from pathlib import Path

      def extract(path):
          return subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)

      if __name__ == "__main__":
          paths = sorted(map(str, Path("contracts").glob("*.pdf")))
          print(f"Found {len(paths)} contracts", flush=True)
          with ProcessPoolExecutor(2) as pool:
              texts = list(pool.map(extract, paths))
  setup: mkdir contracts; touch contracts/{1..24}.pdf
  command: PATH=$(dirname "$(which python)") python index_contracts.py
  answer: {category: missing-dependency, key_line: ["No such file or directory: 'pdftotext'"]}

- name: supplier-file-is-not-utf-8
  files:
    import_catalog.py: |
      import csv
      import json
      import logging
      import sys
      from pathlib import Path

      class JsonFormatter(logging.Formatter):
          def format(self, record):
              entry = {"time": self.formatTime(record), "severity": record.levelname, "message": record.getMessage()}
              if record.exc_info:
                  entry["stack_trace"] = self.formatException(record.exc_info)
              return json.dumps(entry)

      handler = logging.StreamHandler(sys.stdout)
      handler.setFormatter(JsonFormatter())
      logging.basicConfig(level="INFO", handlers=[handler])
      try:
          for path in sorted(Path("inbox").iterdir()):
              with path.open(newline="") as file:
                  logging.info("imported %s rows=%d errors=0", path, len(list(csv.DictReader(file))))
      except Exception:
          logging.critical("catalog import aborted", exc_info=True)
          sys.exit(1)
      finally:
          logging.info("released the import lock")
  setup: |
    mkdir inbox
    for name in acme bolt corex; do printf 'sku,name\n1,Hammer\n2,Saw\n' > inbox/$name.csv; done
    printf 'sku,name\n1,Cl\xe9 plate\n' > inbox/dupont.csv
  command: python import_catalog.py
  answer: {category: bad-data, key_line: ["'utf-8' codec can't decode byte 0xe9"]}

- name: search-index-database-fills-its-volume
  files:
    build_index.py: |
      import logging
      import os
      import sqlite3
      logging.basicConfig(level="INFO", format="%(asctime)s %(message)s")
      db = sqlite3.connect("/data/index.db")
      db.execute("create table documents (id integer primary key, body text)")
      for batch in range(100):
          with db:
              db.executemany("insert into documents (body) values (?)", [(os.urandom(400).hex(),) for _ in range(1000)])
          logging.info("committed batch %d/100", batch + 1)
  setup: mkdir /data; mount -t tmpfs -o size=8m data /data
  command: python build_index.py
  answer: {category: disk-full, key_line: ["database or disk is full"]}

- name: log-splitter-keeps-a-file-per-customer
  files:
    split_logs.py: |
      import gzip
      import os
      from loguru import logger

      @logger.catch(onerror=lambda _: os._exit(1))
      def main():
          os.makedirs("out", exist_ok=True)
          writers = {}
          for line in range(100_000):
              customer = f"c{line // 20:05}"
              if customer not in writers:
                  writers[customer] = gzip.open(f"out/{customer}.log.gz", "wt")
              writers[customer].write(f"{line}\n")
              if line % 4000 == 0:
                  logger.info("{} lines split", line)

      main()
  command: ulimit -n 1024; python split_logs.py
  answer: {category: resource-limit, key_line: ["Too many open files"]}

- name: commission-run-meets-a-null-manager-after-retries
  trap: true
  files:
    directory.py: |
      import itertools
      import json
      from http.server import BaseHTTPRequestHandler, HTTPServer
      calls = itertools.count()

      class Handler(BaseHTTPRequestHandler):
          def do_GET(self):
              if next(calls) in (2, 3):
                  return
              self.send_response(200)
              self.end_headers()
              manager = None if self.path.endswith("/7") else {"id": 1}
              self.wfile.write(json.dumps({"manager": manager}).encode())

      HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    commissions.py: |
      import logging
      import sys
      import requests
      from requests.adapters import HTTPAdapter
      logging.basicConfig(level="INFO", stream=sys.stdout, format="%(levelname)s %(name)s %(message)s")
      session = requests.Session()
      session.mount("http://", HTTPAdapter(max_retries=5))

      def approver(employee):
          return session.get(f"http://localhost:8080/employees/{employee}", timeout=5).json()["manager"]["id"]

      for employee in range(20):
          logging.info("employee %d is approved by %d", employee, approver(employee))
  command: python directory.py >/dev/null 2>&1 & sleep 1; python commissions.py
  answer: {category: program-error, key_line: ["'NoneType' object is not subscriptable"]}

- name: renewal-job-compares-naive-and-aware-times
  files:
    renewals.py: |
      from datetime import datetime
      import typer
      app = typer.Typer()
      SUBSCRIPTIONS = [{"id": 1, "expires": "2026-11-01T00:00:00"}, {"id": 2, "expires": "2026-11-03T00:00:00+00:00"}]

      def is_due(subscription, now):
          return datetime.fromisoformat(subscription["expires"]) < now

      @app.command()
      def renew(dry_run: bool = False):
          typer.echo(f"Checking {len(SUBSCRIPTIONS)} subscriptions")
          due = [each for each in SUBSCRIPTIONS if is_due(each, datetime.now())]
          typer.echo(f"{len(due)} are due")

      app()
  command: FORCE_COLOR=1 python renewals.py
  answer: {category: program-error, key_line: ["can't compare offset-naive and offset-aware datetimes"]}

- name: settlement-file-never-arrives
  files:
    settle.py: |
      import logging
      import sys
      import time
      from pathlib import Path
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      source = Path("/mnt/dropbox/settlement_20261102.csv")
      for attempt in range(1, 5):
          if source.exists():
              break
          logging.info("Polling the drop folder (%d/4)", attempt)
          time.sleep(0.5)
      else:
          logging.error("Expected input %s was not delivered, giving up", source)
          logging.info("Run summary: 0 files loaded, 0 rows written")
          sys.exit(2)
  command: python settle.py
  answer: {category: missing-file, key_line: ["was not delivered, giving up"]}

- name: reconciliation-returns-its-count-as-a-status
  files:
    reconcile.py: |
      import logging
      import sys
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")

      def main():
          logging.info("Settings: timeout=300 max_errors=10 fail_fast=False")
          accounts = ["cash", "receivables", "payables"]
          for account in accounts:
              logging.info("Reconciling %s", account)
          return len(accounts)

      sys.exit(main())
  command: python reconcile.py
  answer: {category: unknown, key_line: null}

- name: thumbnailer-skips-a-photo-then-exits-silently
  trap: true
  files:
    thumbnails.py: |
      import logging
      import subprocess
      import sys
      from pathlib import Path
      from PIL import Image
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      Path("thumbs").mkdir()
      for number, path in enumerate(sorted(Path("photos").iterdir()), 1):
          try:
              Image.open(path).resize((16, 16)).save(f"thumbs/{path.name}")
          except Exception:
              logging.exception("Using the placeholder for %s", path)
              Image.new("RGB", (16, 16)).save(f"thumbs/{path.name}")
          if number % 20 == 0:
              logging.info("%d thumbnails written", number)
      logging.info("Publishing thumbnails")
      sys.exit(subprocess.run(["cp", "-r", "thumbs", "/srv/static/img"], capture_output=True).returncode)
  setup: |
    mkdir photos
    python -c "
    from PIL import Image
    for n in range(200): Image.new('RGB', (64, 64)).save(f'photos/{n:04}.jpg')"
    : > photos/0031.jpg
  command: python thumbnails.py
  answer: {category: unknown, key_line: null}

- name: crawler-resumes-from-an-empty-checkpoint
  files:
    crawl.py: |
      import json
      import logging
      from pathlib import Path
      logging.basicConfig(level="INFO", format="%(levelname)s:%(name)s:%(message)s")
      CHECKPOINT = Path("state/checkpoint.json")

      def load_checkpoint():
          if not CHECKPOINT.exists():
              return {"cursor": 0}
          logging.info("Resuming from checkpoint %s", CHECKPOINT)
          return json.loads(CHECKPOINT.read_text())

      logging.info("Starting at item %d", load_checkpoint()["cursor"])
    state/checkpoint.json: ""
  command: python crawl.py
  answer: {category: bad-checkpoint, key_line: ["JSONDecodeError: Expecting value"]}

- name: archiver-deadlocks-on-a-full-pipe
  timeout: 95
  files:
    archive.py: |
      import logging
      import subprocess
      import time
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      for tenant in range(1, 41):
          started = time.monotonic()
          tar = subprocess.Popen(["tar", "cvzf", f"{tenant}.tgz", f"tenants/{tenant}"], stdout=subprocess.PIPE)
          tar.wait()
          logging.info("Archived tenant %d/40 in %.2f s", tenant, time.monotonic() - started)
          time.sleep(0.1)
  setup: mkdir -p tenants/{1..40}; touch tenants/{1..40}/settings.json tenants/27/attachment-{00001..05000}.bin
  command: exec python archive.py
  answer: {category: hang, key_line: null}
