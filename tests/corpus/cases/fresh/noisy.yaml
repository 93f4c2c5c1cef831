- name: feature-export-fills-volume-while-metrics-flap
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    export.py: |
      import atexit, logging, numpy as np, pandas as pd, requests
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)-7s %(name)s: %(message)s")
      log = logging.getLogger("export")
      done = []
      def push():
          try:
              requests.post("http://localhost:8080/metrics/job/export", data=f"parts {len(done)}").raise_for_status()
          except requests.RequestException:
              log.exception("pushgateway update failed")
      @atexit.register
      def report():
          log.info("partitions written: %d, rows rejected: 0, errors: 0", len(done))
          requests.post("http://localhost:8080/runs/finish")
          log.info("run report uploaded successfully")
      for day in range(1, 29):
          frame = pd.DataFrame(np.random.rand(9000, 6), columns=list("abcdef"))
          frame.to_parquet(f"out/day={day:02}.parquet")
          done.append(day)
          log.info("day %02d: %d rows", day, len(frame))
          push()
  setup: |-
    python mock.py /metrics=503,200,502,200 /runs=200 >/dev/null 2>&1 & sleep 1
    mkdir out; mount -t tmpfs -o size=3m out out
  command: python export.py
  answer:
    category: disk-full
    key_line:
    - No space left on device
- name: sqlite-index-full-then-rollback-fails
  trap: false
  files:
    index.py: |
      import os, sqlite3, json
      db = sqlite3.connect("db/index.sqlite", isolation_level=None)
      db.execute("create table doc(id integer primary key, vec blob)")
      for batch in range(200):
          db.execute("begin")
          try:
              for i in range(25):
                  db.execute("insert into doc(vec) values (?)", (os.urandom(1536),))
              db.execute("commit")
          except Exception:
              db.execute("rollback")
              raise
          print(f"batch {batch}: 25 embeddings stored, 0 failed")
      json.dump({"batches": batch}, open("db/stats.json", "w"))
  setup: mkdir db; mount -t tmpfs -o size=2m db db
  command: trap 'rc=$?; echo "[entrypoint] collecting artifacts"; cp db/stats.json /var/tmp/; echo "[entrypoint] done rc=$rc"; exit $rc' EXIT; python index.py
  answer:
    category: disk-full
    key_line:
    - database or disk is full
- name: archive-step-fills-staging-after-tar-complaints
  trap: true
  files:
    archive.sh: |
      set -eo pipefail
      say() { echo "$(date -u +%T) $*"; }
      finish() { rc=$?; say "releasing lease"; rm /var/tmp/archive.lease || true; rmdir stage || true; say "archiver finished after ${SECONDS}s"; exit $rc; }
      trap finish EXIT
      for t in tenants/*; do
        say "archiving $t"
        jq -r .retention "$t/policy.json" || say "default retention"
        tar --ignore-failed-read -C "$t" -cf - events.bin audit.log | zstd -q -o "stage/${t##*/}.tar.zst"
        say "ok $t"; sleep 0.6
      done
  setup: mkdir stage; mount -t tmpfs -o size=4m stage stage; for t in a b c d e f; do mkdir -p tenants/$t; head -c 900000 /dev/urandom > tenants/$t/events.bin; done; touch tenants/{a,d}/audit.log
  command: bash archive.sh
  answer:
    category: disk-full
    key_line:
    - No space left on device
- name: loader-workers-exhaust-shm-then-run-summary
  trap: false
  files:
    train.py: |
      import os, torch, atexit
      from torch.utils.data import DataLoader, Dataset
      os.makedirs("run", exist_ok=True)
      history = open("run/history.csv", "w")
      class Crops(Dataset):
          def __init__(self, side): self.side = side
          def __len__(self): return 48
          def __getitem__(self, i): return torch.rand(3, self.side, self.side)
      net = torch.nn.Conv2d(3, 4, 8, 8)
      opt = torch.optim.SGD(net.parameters(), 0.01)
      atexit.register(lambda: print(f"Run summary:\n  last_loss {loss.item():.4f}\n  oom_retries 0\n  nan_batches 0"))
      for side in (64, 128, 224, 768):
          print("progressive resize ->", side)
          for i, x in enumerate(DataLoader(Crops(side), batch_size=12, num_workers=1)):
              loss = net(x).pow(2).mean(); opt.zero_grad(); loss.backward(); opt.step()
              print(f"side {side} it {i} loss {loss.item():.4f}"); print(loss.item(), file=history)
  command: python train.py; rc=$?; echo "syncing run directory"; tar czvf /var/tmp/run.tgz run; echo "sync complete"; exit $rc
  answer:
    category: shared-memory
    key_line:
    - unable to allocate shared memory
- name: frame-ring-cannot-reserve-shm-and-stats-follow
  trap: false
  files:
    decode.c: |
      #include <fcntl.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      #include <sys/mman.h>
      #include <unistd.h>
      static int ready;
      static void stats(void) { printf("streams ready=%d dropped_frames=0 decode_errors=0\nshutdown complete\n", ready); }
      int main(void) {
        atexit(stats);
        for (int i = 0; i < 16; i++) {
          char name[32]; sprintf(name, "/ring_%02d", i);
          int fd = shm_open(name, O_CREAT | O_RDWR, 0600), e = posix_fallocate(fd, 0, 12441600);
          if (e) { fprintf(stderr, "decode: cannot reserve shared memory segment %s: %s\n", name, strerror(e)); return 1; }
          printf("camera %02d: 1920x1080 yuv420p, 4 slots, error concealment on\n", i); ready++; usleep(200000);
        }
      }
  setup: gcc -o decode decode.c -lrt
  command: ./decode; rc=$?; echo "decode stage ended with status $rc"; df -h /dev/shm; rm -v /dev/shm/ring_*; exit $rc
  answer:
    category: shared-memory
    key_line:
    - cannot reserve shared memory segment
- name: similarity-matrix-too-big-after-cache-misses
  trap: true
  files:
    dedupe.py: |
      import sys, numpy as np
      from loguru import logger
      logger.remove(); logger.add(sys.stderr, diagnose=False, backtrace=False)
      def vectors(market, n):
          try:
              return np.load(f"cache/{market}.npy")
          except OSError:
              logger.exception("cache read failed for {}", market)
              return np.random.rand(n, 16)
      counts = {}
      try:
          for market, n in dict(ie=900, pt=1500, nl=2600, us=61000).items():
              v = vectors(market, n)
              counts[market] = int(((v @ v.T) > 7).sum())
              logger.success("{}: {} candidate pairs", market, counts[market])
      finally:
          for market, n in counts.items():
              print(f"{market}\tOK\t{n}")
          print("markets finished:", len(counts))
  command: ulimit -v 950000; OPENBLAS_NUM_THREADS=1 python dedupe.py
  answer:
    category: out-of-memory
    key_line:
    - Unable to allocate
- name: java-session-join-heap-then-shutdown-hook
  trap: false
  files:
    Join.java: |
      import java.util.*; import java.util.logging.*; import java.net.*;
      public class Join {
        public static void main(String[] a) throws Exception {
          Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            System.out.println("[shutdown] flushing metrics");
            try (Socket s = new Socket("127.0.0.1", 2003)) { s.getOutputStream().write(10); } catch (Exception e) { e.printStackTrace(); }
            System.out.println("[shutdown] closed");
          }, "metrics-flush"));
          Logger log = Logger.getLogger("join");
          Map<String, long[]> sessions = new HashMap<>();
          for (int p = 0; p < 400; p++) {
            for (int i = 0; i < 8000; i++) sessions.put(p + ":" + i, new long[24]);
            log.info("partition " + p + " loaded, sessions=" + sessions.size());
          }
        }
      }
  setup: javac Join.java
  command: java -Xmx48m Join
  answer:
    category: out-of-memory
    key_line:
    - OutOfMemoryError
- name: node-catalog-heap-after-rejected-feeds
  trap: true
  files:
    build.js: |
      const fs = require('fs');
      const log = (level, msg, x = {}) => console.log(JSON.stringify({level, time: Date.now(), msg, ...x}));
      const all = [];
      (async () => {
        for (let feed = 0; feed < 300; feed++) {
          try { if (feed % 4 === 1) JSON.parse(fs.readFileSync(`overrides/${feed}.json`)); }
          catch (e) { log('error', 'override not applied', {feed, err: e.message, code: e.code}); }
          for (let i = 0; i < 30000; i++) all.push({sku: `${feed}-${i}`, price: Math.random(), tags: [feed, i]});
          log('info', 'feed merged', {feed, items: all.length});
          await new Promise(r => setTimeout(r, 60));
        }
      })();
  command: node --max-old-space-size=64 build.js; rc=$?; echo '{"level":"info","msg":"post-run hook finished"}'; exit $rc
  answer:
    category: out-of-memory
    key_line:
    - heap out of memory
- name: r-clustering-cannot-allocate-then-session-notes
  trap: false
  files:
    segment.R: |
      run <- function(n) {
        on.exit(message(format(Sys.time()), " closed cohort of ", n))
        x <- matrix(rnorm(n * 4), n)
        k <- cutree(hclust(dist(x)), 5)
        print(table(k)); write.csv(k, sprintf("seg_%d.csv", n))
      }
      for (n in c(300, 800, 1500, 52000)) run(n)
  command: ulimit -v 950000; OPENBLAS_NUM_THREADS=1 Rscript segment.R; rc=$?; echo "publishing partial results"; wc -l seg_*.csv; echo "published"; exit $rc
  answer:
    category: out-of-memory
    key_line:
    - cannot allocate vector
- name: partition-writer-runs-out-of-handles-among-rejects
  trap: true
  files:
    split.py: |
      import datetime as dt, logging, sys
      logging.basicConfig(stream=sys.stdout, level="INFO", format='ts=%(asctime)s level=%(levelname)s msg="%(message)s"')
      out, rejected = {}, 0
      def main():
          global rejected
          for n in range(30000):
              stamp = "2026-02-30" if n % 700 == 13 else "2026-03-02"
              try:
                  dt.date.fromisoformat(stamp)
              except ValueError as e:
                  rejected += 1; logging.error("row %d: ValueError: %s", n, e); continue
              store = n // 120
              if store not in out:
                  out[store] = open(f"store-{store}.csv", "w")
              out[store].write(f"{n},{stamp}\n")
      try:
          main()
      except OSError as e:
          logging.error("split stopped: %s", e); sys.exit(1)
      finally:
          for f in out.values(): f.close()
          logging.info("closed %d outputs", len(out))
          logging.warning("%d invalid rows were sent to the reject list", rejected)
  command: ulimit -n 96; python split.py
  answer:
    category: resource-limit
    key_line:
    - Too many open files
- name: thread-per-tile-hits-process-cap-and-others-finish
  trap: false
  files:
    tiles.py: |
      import logging, threading, time
      logging.basicConfig(level="INFO", format="%(asctime)s [%(threadName)s] %(message)s")
      def render(n):
          time.sleep(1 + n * 0.08)
          logging.info("tile 12/%d/1361 rendered, status=success", 2040 + n)
      logging.info("rendering 150 tiles")
      for n in range(150):
          threading.Thread(target=render, args=(n,), name=f"tile-{n}").start()
  setup: chmod 755 /
  command: ulimit -u 40; exec setpriv --reuid 54321 --regid 54321 --clear-groups python -u tiles.py
  answer:
    category: resource-limit
    key_line:
    - can't start new thread
- name: rank-stalls-on-cache-lock-after-tracker-errors
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    ddp.py: |
      import datetime, fcntl, logging, os, time, urllib.request, torch, torch.distributed as dist
      rank = int(os.environ["RANK"])
      logging.basicConfig(level="INFO", format=f"%(asctime)s [rank {rank}] %(levelname)s %(message)s")
      dist.init_process_group("gloo", init_method="tcp://127.0.0.1:29500", rank=rank, world_size=2, timeout=datetime.timedelta(seconds=8))
      try:
          for step in range(40):
              if rank == 1 and step == 12:
                  logging.info("refreshing token cache")
                  lock = open("cache.lock"); fcntl.flock(lock, fcntl.LOCK_EX)
              g = torch.rand(64); dist.all_reduce(g)
              logging.info("step %d loss %.3f", step, g.mean() / (step + 1)); time.sleep(0.1)
              if rank == 0 and step % 3 == 0:
                  try: urllib.request.urlopen("http://localhost:8080/track", b"{}")
                  except OSError: logging.exception("tracker call failed")
      finally:
          logging.info("tracker run closed")
  setup: |-
    touch cache.lock; flock cache.lock sleep 100 >/dev/null 2>&1 &
    python mock.py /track=500,200,500,200 >/dev/null 2>&1 & sleep 1
  replicas:
  - RANK=0 python -u ddp.py
  - RANK=1 python -u ddp.py
  answer:
    category: hang
    key_line:
    - Timed out waiting
    replica: 1
    rank: 1
- name: queue-join-never-returns-after-recovered-fetches
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    crawl.py: |
      import logging, queue, signal, sys, threading, time, requests
      from tenacity import retry, before_sleep_log, wait_fixed, stop_after_attempt
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      log = logging.getLogger()
      def stop(*_):
          log.info("SIGTERM received, saving cursor"); log.info("cursor saved"); sys.exit(143)
      signal.signal(signal.SIGTERM, stop)
      @retry(wait=wait_fixed(0.2), stop=stop_after_attempt(4), before_sleep=before_sleep_log(log, logging.ERROR))
      def fetch(n): requests.get(f"http://localhost:8080/page/{n}").raise_for_status()
      q = queue.Queue()
      def work():
          while True:
              n = q.get(); fetch(n)
              if n == 9: continue
              log.info("page %d stored", n); q.task_done(); time.sleep(0.1)
      threading.Thread(target=work, daemon=True).start()
      for part in range(5):
          log.info("part %d/5 queued", part + 1)
          for n in range(part * 6, part * 6 + 6): q.put(n)
          q.join()
  setup: python mock.py /page=200,503,200,200,502,200 >/dev/null 2>&1 & sleep 1
  command: exec python -u crawl.py
  timeout: 72
  answer:
    category: hang
    key_line: null
- name: remote-rank-vanishes-and-emergency-save-follows
  trap: false
  files:
    train.py: |
      import os, time, traceback, sys, torch, torch.distributed as dist
      rank = int(os.environ["RANK"])
      dist.init_process_group("gloo", init_method="tcp://127.0.0.1:29500", rank=rank, world_size=2)
      w = torch.rand(256)
      try:
          for step in range(500):
              if str(step) == os.environ.get("STOP"): os._exit(9)
              g = w.clone(); dist.all_reduce(g); w -= 0.02 * g
              print(f"iter {step:4d} | loss {w.pow(2).mean():.5f} | skipped 0 | nan iterations 0"); time.sleep(0.05)
      except RuntimeError:
          traceback.print_exc()
          torch.save(w, "emergency.pt"); print("emergency checkpoint written to emergency.pt")
          print("Training finished."); sys.exit(1)
  setup: RANK=1 STOP=25 python train.py >/dev/null 2>&1 &
  command: RANK=0 python train.py
  answer:
    category: peer-lost
    key_line:
    - Connection reset by peer
- name: store-port-taken-after-failed-preflight-probes
  trap: true
  files:
    launch.sh: |
      trap 'echo "--- diagnostics ---"; nvidia-smi -L; cat logs/nccl.log; echo "--- end ---"' EXIT
      echo "preflight on $HOSTNAME"
      ibstat || echo "using tcp"
      python -c "import flash_attn" || echo "attention backend: sdpa"
      ulimit -n 2000000000
      echo "launching"
      python train.py
    train.py: |
      import torch.distributed as dist
      print("world size 2, rank 0")
      dist.init_process_group("gloo", init_method="tcp://127.0.0.1:29500", rank=0, world_size=2)
  setup: python -m http.server 29500 --bind 127.0.0.1 >/dev/null 2>&1 & sleep 1
  command: bash launch.sh
  answer:
    category: rendezvous
    key_line:
    - EADDRINUSE
    - address already in use
- name: second-node-never-joins-and-log-shipper-complains
  trap: false
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    train.py: |
      import datetime, json, threading, time, torch.distributed as dist
      def beat():
          while True:
              print(json.dumps({"event": "heartbeat", "healthy": True, "t": int(time.time())})); time.sleep(1)
      threading.Thread(target=beat, daemon=True).start()
      print(json.dumps({"nnodes": 2, "timeout_s": 5, "abort_on_error": True}, indent=2))
      dist.init_process_group("gloo", init_method="tcp://127.0.0.1:29500", rank=0, world_size=2, timeout=datetime.timedelta(seconds=5))
  setup: python mock.py /logs=403 >/dev/null 2>&1 & sleep 1
  command: python -u train.py 2>&1 | tee train.log; rc=${PIPESTATUS[0]}; echo "shipping train.log"; curl -sSf -T train.log http://localhost:8080/logs/ || echo "log shipping skipped"; exit $rc
  answer:
    category: rendezvous
    key_line:
    - clients joined
- name: model-publish-fails-tls-after-failed-grid-fits
  trap: true
  files:
    tune.py: |
      import pickle, requests
      from sklearn.datasets import make_classification
      from sklearn.model_selection import GridSearchCV
      from sklearn.tree import DecisionTreeClassifier
      X, y = make_classification(400, random_state=0)
      search = GridSearchCV(DecisionTreeClassifier(), {"min_samples_split": [1, 2, 8], "max_depth": [3, 6]}, cv=3, verbose=3).fit(X, y)
      print("best:", search.best_params_, round(search.best_score_, 3))
      requests.put("https://localhost:8443/models/churn", data=pickle.dumps(search.best_estimator_), timeout=5)
  setup: openssl req -x509 -newkey rsa:2048 -nodes -keyout k.pem -out c.pem -subj /CN=localhost 2>/dev/null; openssl s_server -accept 127.0.0.1:8443 -cert c.pem -key k.pem -www >/dev/null 2>&1 & sleep 1
  command: python tune.py
  answer:
    category: network
    key_line:
    - CERTIFICATE_VERIFY_FAILED
- name: warehouse-load-refused-and-err-trap-reports
  trap: false
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    load.sh: |
      set -eE
      trap 'echo "ERROR: line $LINENO failed, notifying on-call"; curl -fsS -d failed http://localhost:8080/hooks/etl || true' ERR
      trap 'echo "cleaning up"; rm -v part-*.csv; echo "bye"' EXIT
      for i in $(seq 1 14); do seq 1 $((i * 310)) > part-$i.csv; echo "extracted part-$i.csv ($(wc -l < part-$i.csv) rows)"; sleep 0.2; done
      echo "loading into staging.orders"
      psql -h 127.0.0.1 -p 5432 -U etl -v ON_ERROR_STOP=1 -c "\copy staging.orders from part-1.csv" warehouse
  setup: python mock.py /hooks=429 >/dev/null 2>&1 & sleep 1
  command: bash load.sh
  answer:
    category: network
    key_line:
    - Connection refused
- name: scoring-service-times-out-then-buffered-progress
  trap: false
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    score.py: |
      import sys, requests
      ok = 0
      try:
          for batch in range(60):
              r = requests.post("http://localhost:8080/score", json={"batch": batch}, timeout=3)
              print(f"batch {batch:03} -> {r.status_code} in {r.elapsed.total_seconds() * 1000:.0f} ms"); ok += 1
      except requests.RequestException as e:
          print(f"giving up at batch {batch}: {e}", file=sys.stderr)
      print("=" * 40); print(f"scored   {ok}\nmissing  {60 - ok}\ninvalid  0"); print("=" * 40)
      sys.exit(0 if ok == 60 else 2)
  setup: python mock.py /score=200,200,200,200,200,200,200,200,200,200,200,200,200,200,0 >/dev/null 2>&1 & sleep 1
  command: python score.py
  answer:
    category: network
    key_line:
    - Read timed out
- name: bucket-write-denied-after-expected-not-founds
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    compact.py: |
      import boto3, logging, time, atexit
      from botocore.exceptions import ClientError
      logging.basicConfig(level="INFO", format="[%(asctime)s] {%(filename)s:%(lineno)d} %(levelname)s - %(message)s")
      s3 = boto3.client("s3", endpoint_url="http://127.0.0.1:8080", aws_access_key_id="test", aws_secret_access_key="test", region_name="us-east-1")
      atexit.register(lambda: [logging.info(m) for m in ("Removing local spill files", "Emitting lineage event COMPLETE", "0 downstream tasks scheduled")])
      body = b""
      for hour in range(12):
          try: s3.head_object(Bucket="lake", Key=f"markers/{hour}/_DONE"); continue
          except ClientError as e: logging.error("%s", e)
          body += s3.get_object(Bucket="lake", Key=f"raw/{hour}.json")["Body"].read()
          logging.info("hour %02d merged", hour); time.sleep(0.2)
      s3.put_object(Bucket="lake", Key="curated/day.json", Body=body)
  setup: python mock.py /lake/markers=404 /lake/raw=200 /lake/curated=403 >/dev/null 2>&1 & sleep 1
  command: python compact.py
  answer:
    category: access-denied
    key_line:
    - AccessDenied
- name: model-folder-owned-by-root-and-finalizer-errors
  trap: false
  files:
    fit.py: |
      import numpy as np
      class Publisher:
          def __init__(self, path):
              self.handle = open(path, "wb")
          def __del__(self):
              self.handle.close()
      X = np.random.rand(500, 8); y = X @ np.arange(8); w = np.zeros(8)
      for epoch in range(60):
          e = X @ w - y; w -= 0.2 * X.T @ e / 500
          print(f"Epoch {epoch + 1}/60 - mean_squared_error: {(e ** 2).mean():.4f}")
      np.save(Publisher("models/demand.npy").handle, w)
  setup: chmod 755 /; mkdir -m 755 models
  command: setpriv --reuid 54322 --regid 54322 --clear-groups python fit.py
  answer:
    category: access-denied
    key_line:
    - Permission denied
- name: token-expires-midway-through-parallel-download
  trap: false
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    pull.sh: |
      mkdir -p data
      get() { curl -fsS -H "Authorization: Bearer test" -o data/$1 http://localhost:8080/shards/$1 && sleep 1 && echo "fetched $1"; }
      export -f get
      seq -f 'shard-%03g' 0 11 | xargs -P4 -I{} bash -c 'get {}'
      rc=$?
      echo "verifying"; sha256sum data/* | cut -c1-16,65-
      echo "$(ls data | wc -l) shards verified OK"
      exit $rc
  setup: python mock.py /shards=200,200,200,200,200,200,200,200,200,401 >/dev/null 2>&1 & sleep 1
  command: bash pull.sh
  answer:
    category: access-denied
    key_line:
    - 'returned error: 401'
- name: labeller-throttled-after-unparseable-replies
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    label.py: |
      import json, logging, sys, time, requests
      from urllib3.util import Retry
      logging.basicConfig(level="INFO", format="%(levelname)s:%(name)s:%(message)s")
      s = requests.Session()
      s.mount("http://", requests.adapters.HTTPAdapter(max_retries=Retry(3, backoff_factor=0.3, status_forcelist=[429], allowed_methods=None)))
      manual = []
      try:
          for n in range(80):
              text = s.post("http://localhost:8080/v1/complete", json={"doc": n}).text
              try: json.loads(text[:7] if n % 4 == 2 else text); logging.info("doc %d labelled", n)
              except ValueError: logging.exception("doc %d: reply is not JSON, queued for review", n); manual.append(n)
              time.sleep(0.2)
      except Exception as e:
          logging.critical("aborting: %r", e); sys.exit(1)
      finally:
          logging.info("review queue:")
          for n in manual: logging.info("  doc %d  JSONDecodeError", n)
  setup: python mock.py /v1=200,200,200,200,200,200,200,200,200,200,429 >/dev/null 2>&1 & sleep 1
  command: python -u label.py
  answer:
    category: rate-limit
    key_line:
    - too many 429 error responses
- name: thumbnail-upload-slowdown-while-pool-drains
  trap: false
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    upload.py: |
      import boto3, sys, time, traceback
      from botocore.config import Config
      from concurrent.futures import ThreadPoolExecutor, as_completed
      s3 = boto3.client("s3", endpoint_url="http://127.0.0.1:8080", aws_access_key_id="test", aws_secret_access_key="test", region_name="us-east-1", config=Config(retries={"max_attempts": 1}))
      def put(n):
          s3.put_object(Bucket="media", Key=f"thumbs/{n:02}.jpg", Body=b"x" * 900); time.sleep(0.15)
          sys.stdout.write(f"upload: thumbs/{n:02}.jpg done\n")
      code = 0
      with ThreadPoolExecutor(3) as pool:
          try:
              for f in as_completed([pool.submit(put, n) for n in range(90)]): f.result()
          except Exception:
              traceback.print_exc(); code = 1
      print("uploader stopped"); sys.exit(code)
  setup: python mock.py /media/thumbs/07=503 /media=200 >/dev/null 2>&1 & sleep 1
  command: python -u upload.py
  answer:
    category: rate-limit
    key_line:
    - SlowDown
- name: rates-table-absent-after-optional-files-absent
  trap: true
  files:
    revenue.py: |
      import logging, pandas as pd, numpy as np, sys
      logging.basicConfig(level="INFO", format="%(asctime)s|%(levelname)s|%(message)s")
      for p in ("/etc/revenue/site.ini", "local.ini", ".env"):
          try: open(p)
          except OSError as e: logging.warning("settings: %s", e)
      parts = []
      for region in ("emea", "apac", "amer"):
          f = pd.DataFrame({"ccy": "EUR", "amount": np.random.rand(500)})
          try: f = pd.concat([f, pd.read_csv(f"adjustments/{region}.csv")])
          except FileNotFoundError: logging.error("no adjustments for %s", region, exc_info=True)
          parts.append(f); print(region, f.amount.describe(), sep="\n")
      try:
          pd.concat(parts).merge(pd.read_parquet("reference/fx_rates.parquet"))
      except Exception as e:
          logging.error("consolidation failed: %s: %s", type(e).__name__, e); sys.exit(1)
      finally:
          logging.info("audit record written")
  command: python revenue.py
  answer:
    category: missing-file
    key_line:
    - fx_rates.parquet
- name: make-keeps-going-after-r-input-is-absent
  trap: false
  files:
    Makefile: |
      all: north.fit west.fit south.fit east.fit central.fit coast.fit
      %.fit: ; Rscript fit.R $*
    fit.R: |
      r <- commandArgs(TRUE)[1]
      d <- read.csv(file.path("in", paste0(r, ".csv")))
      m <- lm(y ~ seq_along(y), d); print(summary(m)); saveRDS(m, paste0(r, ".fit"))
  setup: mkdir in; for r in north south east central coast; do (echo y; seq 40 | shuf) > in/$r.csv; done
  command: make -k
  answer:
    category: missing-file
    key_line:
    - cannot open file 'in/west.csv'
    - cannot open the connection
- name: excel-writer-absent-after-optional-accelerators
  trap: true
  files:
    report.py: |
      import importlib, traceback, pandas as pd, numpy as np
      for name in ("cudf", "numba", "bottleneck"):
          try: importlib.import_module(name)
          except ImportError: traceback.print_exc(); print(f"{name}: off")
      f = pd.DataFrame({"week": np.arange(400) % 20, "orders": np.random.poisson(40, 400)})
      table = f.groupby("week").orders.agg(["sum", "mean"]); print(table)
      table.to_excel("kpi.xlsx")
  command: python report.py 2>&1; rc=$?; echo "+ mailing report"; ls -l kpi.xlsx; echo "nothing to send"; exit $rc
  answer:
    category: missing-dependency
    key_line:
    - No module named 'openpyxl'
- name: aligner-lacks-shared-library-under-step-runner
  trap: false
  files:
    flow.py: |
      import subprocess, sys, time
      steps = {"count": "wc -l reads.txt", "sort": "sort -o sorted.txt reads.txt", "align": "./align sorted.txt", "call": "./call", "annotate": "./annotate"}
      state = {}
      for name, cmd in steps.items():
          if "FAILED" in state.values(): state[name] = "UPSTREAM_FAILED"; continue
          print(time.strftime("[%c]"), "rule", name)
          state[name] = "FAILED" if subprocess.run(cmd, shell=True).returncode else "SUCCESS"
      print("Error in workflow: one of the commands exited with a non-zero code")
      for name, s in state.items(): print(f"  {name:10} {s}")
      print("Removing output files of failed jobs since they might be corrupted")
      sys.exit("Workflow did not complete")
  setup: echo 'int hts(void){return 0;}' > h.c; gcc -shared -fPIC -Wl,-soname,libhts.so.3 -o libhts.so h.c; echo 'int hts(void);int main(){return hts();}' > m.c; gcc -o align m.c -L. -lhts; rm libhts.so;
    seq 5000 > reads.txt
  command: python -u flow.py
  answer:
    category: missing-dependency
    key_line:
    - error while loading shared libraries
- name: transcoder-not-in-image-after-git-fatals
  trap: true
  files:
    prep.sh: |
      set -e
      trap 'rc=$?; echo "uploading logs"; tar czf /var/tmp/logs.tgz logs || true; echo "exit $rc"; exit $rc' EXIT
      echo "revision: $(git rev-parse HEAD || echo unversioned)"
      git describe --tags || true
      mkdir /app || true
      python prep.py
    prep.py: |
      import subprocess, wave
      for n in range(25):
          with wave.open(f"clip{n}.wav", "wb") as w:
              w.setparams((1, 2, 16000, 0, "NONE", "")); w.writeframes(bytes(3200))
          print(f"segmented clip{n}.wav")
      subprocess.run(["ffprobe", "-v", "error", "clip0.wav"], check=True)
  command: bash prep.sh
  answer:
    category: missing-dependency
    key_line:
    - "No such file or directory: 'ffprobe'"
- name: config-interpolation-typo-then-tracker-closes
  trap: false
  files:
    conf.yaml: |
      optim: {lr: 0.01, clip: 1.0}
      trainer: {terminate_on_nan: true, timeout: 1800, on_error: raise}
      schedule: {peak: "${optim.learning_rate}", warmup: 200}
    train.py: |
      import atexit, logging, hydra
      from omegaconf import OmegaConf
      log = logging.getLogger("train")
      @atexit.register
      def close():
          for m in ("Waiting for sync to finish...", "Synced 3 files, 0 artifacts", "Run state: crashed", "Find logs in ./outputs"): print("tracker:", m)
      @hydra.main(config_path=".", config_name="conf", version_base=None)
      def main(cfg):
          log.info("config:\n%s", OmegaConf.to_yaml(cfg))
          for i in range(10): log.info("indexed shard %d", i)
          log.info("peak lr %g", cfg.schedule.peak)
      main()
  command: python train.py optim.lr=0.003
  answer:
    category: bad-arguments
    key_line:
    - Interpolation key 'optim.learning_rate' not found
- name: output-variable-unset-after-asyncio-leftovers
  trap: true
  files:
    enrich.py: |
      import asyncio, logging, os
      logging.basicConfig(level="INFO")
      async def usage_ping():
          await asyncio.open_connection("127.0.0.1", 4318)
      async def main():
          for page in range(15):
              if page % 6 == 0: asyncio.create_task(usage_ping())
              await asyncio.sleep(0.15)
              logging.info("page %d enriched (200 accounts)", page)
          try:
              logging.info("writing to %s", os.environ["OUTPUT_BUCKET"])
          finally:
              logging.info("connection pool drained")
      asyncio.run(main())
  command: python enrich.py
  answer:
    category: bad-arguments
    key_line:
    - "KeyError: 'OUTPUT_BUCKET'"
- name: evaluation-flag-renamed-and-sweep-table-follows
  trap: false
  files:
    sweep.sh: |
      rc=0
      for lr in 0.1 0.03 0.01; do python stage.py train --lr $lr; done
      python stage.py eval --topk 5 || rc=$?
      echo "---- sweep results ----"; sort -k2 -n results.tsv
      echo "best model copied to ./best"
      exit $rc
    stage.py: |
      import argparse, time
      p = argparse.ArgumentParser(); p.add_argument("mode"); p.add_argument("--lr", type=float); p.add_argument("--top-k", type=int)
      a = p.parse_args(); w = 3.0
      for e in range(10):
          w -= a.lr * 2 * w; print(f"lr={a.lr} epoch={e} val_error={w * w:.4f}", flush=True); time.sleep(0.08)
      print(a.lr, round(w * w, 4), sep="\t", file=open("results.tsv", "a"))
  command: bash sweep.sh
  answer:
    category: bad-arguments
    key_line:
    - unrecognized arguments
- name: ragged-csv-after-lock-retries-and-logging-errors
  trap: true
  files:
    ingest.py: |
      import glob, logging, sqlite3, pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      db = sqlite3.connect("stock.db", timeout=0.1)
      db.execute("create table stock(id, name, qty)")
      for ddl in ("alter table stock add column qty", "drop index stock_old"):
          try: db.execute(ddl)
          except sqlite3.Error: logging.exception("migration statement skipped")
      try:
          for n, path in enumerate(sorted(glob.glob("stock-*.csv"))):
              f = pd.read_csv(path); f.to_sql("stock", db, if_exists="append", index=False)
              logging.info("%s: %d rows", path, len(f))
              if n == 7: logging.info("progress %d%%", "66")
      finally:
          logging.info("table now has %d rows", db.execute("select count(*) from stock").fetchone()[0])
  setup: for d in $(seq 10 21); do (echo id,name,qty; seq -f '%g,bolt,3' 300) > stock-$d.csv; done; echo '301,bolt, hex, zinc,3' >> stock-19.csv
  command: python -u ingest.py
  answer:
    category: bad-data
    key_line:
    - Error tokenizing data
- name: truncated-gzip-in-one-process-while-siblings-count
  trap: false
  files:
    count.py: |
      import gzip, multiprocessing as mp, sys, time
      def count(i):
          with gzip.open(f"crawl-{i}.gz", "rt") as f:
              for n, _ in enumerate(f, 1):
                  if n % 2000 == 0: sys.stdout.write(f"[w{i}] {n} documents\n"); time.sleep(0.1)
          print(f"[w{i}] finished without errors")
      ps = [mp.Process(target=count, args=(i,)) for i in range(3)]
      for p in ps: p.start()
      for p in ps: p.join()
      assert not any(p.exitcode for p in ps), f"workers failed: {[p.exitcode for p in ps]}"
  setup: for i in 0 1 2; do seq 60000 | gzip > crawl-$i.gz; done; truncate -s 30000 crawl-1.gz
  command: python -u count.py
  answer:
    category: bad-data
    key_line:
    - 'EOFError: Compressed file ended before'
- name: go-ledger-meets-bad-amount-then-deferred-logs
  trap: false
  files:
    main.go: |
      package main
      import ("encoding/csv"; "io"; "log"; "os"; "strconv")
      func run() int {
        f, _ := os.Open("tx.csv")
        defer func() { if err := os.Remove("ledger.partial"); err != nil { log.Println("cleanup:", err) }; log.Println("worker stopped gracefully") }()
        defer func() { if err := f.Close(); err == nil { log.Println("input closed, offsets committed") } }()
        r := csv.NewReader(f); sum := 0.0
        for n := 1; ; n++ {
          rec, err := r.Read()
          if err == io.EOF { return 0 }
          v, err := strconv.ParseFloat(rec[1], 64)
          if err != nil { log.Printf("tx.csv record %d, column amount: %v", n, err); return 1 }
          sum += v
          if n%150 == 0 { log.Printf("posted=%d total=%.2f failed=0", n, sum) }
        }
      }
      func main() { os.Exit(run()) }
  setup: go build -o ledger main.go; (seq -f '%g,12.50' 4200; echo '4201,N/A'; seq -f '%g,1.00' 4202 5000) > tx.csv
  command: ./ledger
  answer:
    category: bad-data
    key_line:
    - invalid syntax
- name: resume-file-cut-short-after-mirror-failures
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    resume.py: |
      import atexit, logging, torch
      logging.basicConfig(level="INFO", format="%(asctime)s | %(levelname)s | %(message)s")
      atexit.register(logging.info, "released dataset lease; 0 steps trained this session")
      try: torch.zeros(1).cuda()
      except Exception: logging.exception("accelerator probe failed; device=cpu")
      model = torch.nn.Linear(300, 300); print(model)
      logging.info("resuming from step_4000.pt")
      model.load_state_dict(torch.load("step_4000.pt"))
  setup: |-
    python mock.py /vocab=502,503,200 >/dev/null 2>&1 & sleep 1
    python -c "import torch; torch.save(torch.nn.Linear(300,300).state_dict(),'step_4000.pt')"; truncate -s 200000 step_4000.pt
  command: wget -nv --tries=4 --waitretry=1 --retry-on-http-error=502,503 -O vocab.json http://localhost:8080/vocab.json; python resume.py
  answer:
    category: bad-checkpoint
    key_line:
    - PytorchStreamReader failed
- name: scorer-replica-gets-half-copied-weights
  trap: false
  files:
    infer.py: |
      import atexit, os, signal, time
      from safetensors.numpy import load_file
      i = os.environ["JOB_COMPLETION_INDEX"]
      def term(*_): raise RuntimeError("interrupted before the shard was complete")
      signal.signal(signal.SIGTERM, term)
      atexit.register(print, f"shard {i}: output flushed and closed")
      print(f"shard {i}: loading weights model-{i}.safetensors")
      w = load_file(f"model-{i}.safetensors")["w"]
      for b in range(300):
          print(f"shard {i}: batch {b} scored"); time.sleep(0.15)
  setup: python -c "import numpy as n; from safetensors.numpy import save_file as s; [s({'w':n.ones((200,200))},f'model-{i}.safetensors') for i in range(3)]"; truncate -s 90000 model-2.safetensors
  replicas:
  - exec python -u infer.py
  - exec python -u infer.py
  - exec python -u infer.py
  answer:
    category: bad-checkpoint
    key_line:
    - Error while deserializing header
    replica: 2
- name: gradients-blow-up-after-unreadable-images
  trap: true
  files:
    train.py: |
      import io, logging, sys, torch
      from PIL import Image
      logging.basicConfig(level="INFO", format="%(levelname).1s%(asctime)s %(filename)s:%(lineno)d] %(message)s", datefmt="%m%d %H:%M:%S")
      torch.manual_seed(0)
      net = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Linear(32, 1)); opt = torch.optim.SGD(net.parameters(), 0.01)
      try:
          for step in range(300):
              if step % 9 == 4:
                  try: Image.open(io.BytesIO(b"<html>gone</html>"))
                  except OSError as e: logging.error("sample %d: %s: %s", step * 32 + 5, type(e).__name__, e)
              opt.param_groups[0]["lr"] = 0.02 * step
              loss = (net(torch.randn(32, 16)) - 1).pow(2).mean(); opt.zero_grad(); loss.backward()
              torch.nn.utils.clip_grad_norm_(net.parameters(), 1e30, error_if_nonfinite=True); opt.step()
              print(f"step {step} loss {loss.item():.4g}")
      finally:
          torch.save(net.state_dict(), "last.pt"); print("saved last.pt")
  command: python train.py
  answer:
    category: numerics
    key_line:
    - is non-finite
- name: diffusion-solver-overflows-then-writes-restart
  trap: false
  files:
    heat.py: |
      import sys, time, numpy as np
      np.seterr(over="raise", invalid="raise")
      u = np.random.rand(200).astype("f4"); status = 0
      try:
          for it in range(2000):
              u[1:-1] += 0.62 * (u[2:] - 2 * u[1:-1] + u[:-2])
              if it % 5 == 0: print(f" it {it:5d}  max|u| {abs(u).max():.3e}", flush=True); time.sleep(0.05)
      except ArithmeticError as e:
          print(f" *** solver stopped at it {it}: {e}"); status = 4
      np.save("restart.npy", u); print(" restart file written\n\n TIMING REPORT")
      for part, share in dict(assemble=.2, solve=.7, output=.1).items(): print(f"   {part:10}{time.process_time() * share:8.3f} s")
      print(" END OF RUN"); sys.exit(status)
  command: python heat.py
  answer:
    category: numerics
    key_line:
    - overflow encountered
- name: native-hasher-segfaults-after-decode-errors
  trap: true
  files:
    sign.py: |
      import ctypes, traceback
      lib = ctypes.CDLL("./libsig.so"); out = open("signatures.txt", "w")
      for n in range(3000):
          raw = b"caf\xe9 menu" if n % 600 == 70 else b"plain text"
          try: text = raw.decode()
          except UnicodeDecodeError: traceback.print_exc(); text = raw.decode("latin-1")
          print(lib.sig(None if n == 2100 else text.encode()), file=out)
          if n % 8 == 0: print(f"signed {n:5d} documents, band table at {n / 30:.1f} percent")
  setup: |-
    echo '#include <string.h>
    int sig(const char*s){return (int)strlen(s)*31;}' > s.c; gcc -shared -fPIC -o libsig.so s.c
  command: python sign.py; rc=$?; echo "stage=sign rc=$rc"; wc -l signatures.txt; echo "partial output kept for the next attempt"; exit $rc
  answer:
    category: crash
    key_line:
    - Segmentation fault
- name: mesher-double-free-while-monitor-keeps-printing
  trap: false
  files:
    run.sh: |
      ( while :; do echo "[monitor] load=$(cut -d' ' -f1 /proc/loadavg) oom_events=0 status=ok"; sleep 0.4; done ) &
      m=$!
      ./mesh; rc=$?
      echo "waiting for the monitor to flush"; sleep 2; kill $m
      echo "Job epilogue: walltime ${SECONDS}s"; exit $rc
    mesh.cpp: |
      #include <iostream>
      #include <unistd.h>
      struct Patch { double *p = new double[12]; ~Patch() { delete[] p; } };
      void refine(Patch) {}
      int main() {
        for (int i = 0; i < 40; i++) {
          Patch p; if (i == 17) refine(p);
          std::cout << "patch " << i << " meshed, max error " << 0.01 / (i + 1) << std::endl; usleep(120000);
        }
      }
  setup: g++ -O0 -o mesh mesh.cpp
  command: bash run.sh
  answer:
    category: crash
    key_line:
    - double free
    - Aborted
- name: empty-segment-divides-by-zero-between-thread-deaths
  trap: true
  files:
    attribution.py: |
      import atexit, socket, threading, time
      def gpu_stats():
          open("/proc/driver/nvidia/version").read()
      def flush_spans():
          socket.create_connection(("127.0.0.1", 4317), 1)
      threading.Thread(target=gpu_stats, name="system-metrics", daemon=True).start()
      atexit.register(flush_spans)
      def rate(rows): return sum(rows) / len(rows)
      for c in range(30):
          time.sleep(0.1)
          print(f"campaign {c}: conversion {rate([i % 3 == 0 for i in range(22 - c)]):.3f}")
  command: python -u attribution.py
  answer:
    category: program-error
    key_line:
    - ZeroDivisionError
- name: rust-worker-panics-and-main-reports-poisoned-lock
  trap: false
  files:
    hist.rs: |
      use std::{sync::{Arc, Mutex}, thread, time::Duration};
      fn main() {
          let bins = Arc::new(Mutex::new(vec![0u32; 24]));
          let b = bins.clone();
          let w = thread::Builder::new().name("binner".into()).spawn(move || {
              for hour in 1..=24usize {
                  thread::sleep(Duration::from_millis(60));
                  let mut g = b.lock().unwrap();
                  g[hour] += 1;
                  println!("INFO binner: hour {hour} aggregated");
              }
          }).unwrap();
          for i in 0..25 { thread::sleep(Duration::from_millis(130)); println!("INFO prefetch: segment {i} cached"); }
          let _ = w.join();
          println!("total {}", bins.lock().unwrap().iter().sum::<u32>());
      }
  setup: rustc -o hist hist.rs
  command: ./hist
  answer:
    category: program-error
    key_line:
    - index out of bounds
    - panicked at hist.rs:9
- name: java-billing-null-plan-then-rollback-chatter
  trap: false
  files:
    Billing.java: |
      import java.util.*; import java.time.*;
      public class Billing {
        static void log(String l, String m) { System.out.println(Instant.now() + " " + l + " [main] c.e.billing.Job - " + m); }
        public static void main(String[] a) {
          Map<Integer, Integer> prices = new HashMap<>(Map.of(0, 900, 1, 2900));
          int chunk = 0;
          try {
            for (; chunk < 60; chunk++) { int cents = prices.get(chunk / 15); log("INFO", "chunk " + chunk + " invoiced at " + cents); }
          } catch (RuntimeException e) {
            log("ERROR", "Encountered an error executing step invoice"); e.printStackTrace(System.out);
            while (chunk-- > 0) log("WARN", "compensating: voided drafts of chunk " + chunk);
            log("ERROR", "Job completed with status FAILED"); log("INFO", "pool-1 - Shutdown completed."); System.exit(5);
          }
        }
      }
  setup: javac -g Billing.java
  command: java -Xmx64m Billing
  answer:
    category: program-error
    key_line:
    - NullPointerException
- name: mpi-rank-indexes-past-halo-and-launcher-explains
  trap: false
  files:
    walk.py: |
      import time, numpy as np
      from mpi4py import MPI
      c = MPI.COMM_WORLD; cells = np.ones(30)
      for step in range(25):
          total = c.allreduce(cells[c.rank * 10 + step])
          print(f"rank {c.rank} step {step} mass {total}"); time.sleep(0.1)
  command: mpirun --allow-run-as-root --oversubscribe --tag-output -n 3 python -u -m mpi4py walk.py; rc=$?; echo "staging out results"; echo "stage-out finished"; exit $rc
  answer:
    category: program-error
    key_line:
    - IndexError
    rank: 2
- name: killed-from-outside-long-after-recovered-resets
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    embed.py: |
      import json, time, traceback, urllib.request
      def log(severity, message, **k): print(json.dumps(dict(severity=severity, message=message, **k)))
      for b in range(900):
          for attempt in range(3):
              try: urllib.request.urlopen(f"http://localhost:8080/batch/{b}").read(); break
              except OSError: log("ERROR", "fetch failed", batch=b, attempt=attempt, exception=traceback.format_exc(limit=1))
          log("INFO", "batch embedded", batch=b); time.sleep(0.25)
  setup: |-
    python mock.py /batch=200,200,500,200,200,504,200 >/dev/null 2>&1 & sleep 1
    (until [ -s pid ]; do sleep 0.2; done; sleep 8; kill -9 $(cat pid)) >/dev/null 2>&1 &
  command: echo $$ > pid; exec python -u embed.py
  answer:
    category: unknown
    key_line: null
- name: quiet-grep-ends-script-after-tolerated-errors
  trap: true
  files:
    mock.py: |
      import sys, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      routes = {p: [int(c) for c in s.split(",")] for p, s in (a.split("=") for a in sys.argv[1:])}
      S3 = {403: ("AccessDenied", "Access Denied"), 503: ("SlowDown", "Please reduce your request rate.")}
      class Handler(BaseHTTPRequestHandler):
          protocol_version = "HTTP/1.1"
          def answer(self):
              self.rfile.read(int(self.headers.get("Content-Length", 0)))
              codes = next(c for p, c in routes.items() if self.path.startswith(p))
              code = codes.pop(0) if len(codes) > 1 else codes[0]
              if not code: time.sleep(60)
              body = b'{"status": "ok"}' if self.command != "PUT" else b""
              if code in S3: body = ("<Error><Code>%s</Code><Message>%s</Message></Error>" % S3[code]).encode()
              self.send_response(code); self.send_header("Content-Length", str(len(body))); self.end_headers()
              if self.command != "HEAD": self.wfile.write(body)
          do_GET = do_POST = do_PUT = do_HEAD = answer
      ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
    nightly.sh: |
      set -euo pipefail
      trap 'echo "== removing work files"; rm -f day-*.txt; echo "== nightly ended"' EXIT
      echo "== refreshing optional geo table"
      curl -fsS http://localhost:8080/geo/latest.csv -o geo.csv || echo "keeping the bundled table"
      sqlite3 stats.db "drop table daily" || true
      sqlite3 stats.db "create table daily(d, n)"
      for d in $(seq 1 20); do
        seq $((d * 50)) > day-$d.txt; sqlite3 stats.db "insert into daily values($d, $((d * 50)))"
        echo "day $d loaded"; sleep 0.15
      done
      n=$(grep -c '^total' day-20.txt)
      echo "totals: $n"
  setup: python mock.py /geo=404 >/dev/null 2>&1 & sleep 1
  command: bash nightly.sh
  answer:
    category: unknown
    key_line: null
- name: unprinted-gate-exits-after-plugin-tracebacks
  trap: true
  files:
    backtest.py: |
      import atexit, ctypes, logging, sys, numpy as np
      logging.basicConfig(level="INFO", stream=sys.stdout, format="%(asctime)s %(name)s %(levelname)s %(message)s")
      log = logging.getLogger("backtest")
      try: ctypes.CDLL("libmkl_rt.so.2")
      except OSError: log.exception("MKL backend unavailable"); log.info("backend: openblas")
      atexit.register(log.info, "artifacts uploaded (2 files)")
      scores = []
      for fold in range(40):
          scores.append(np.random.uniform(0.08, 0.2)); log.info("fold %d mape=%.3f", fold, scores[-1])
      log.debug("gate: mean mape %.3f, limit 0.1", np.mean(scores))
      sys.exit(3 if np.mean(scores) > 0.1 else 0)
  command: python backtest.py
  answer:
    category: unknown
    key_line: null
- name: child-output-discarded-after-batch-size-probe
  trap: true
  files:
    driver.py: |
      import subprocess, sys, time, numpy as np
      size = 65536
      while True:
          try: np.empty((size, 8192)); break
          except MemoryError as e: print(f"autotune: batch {size}: MemoryError: {e}"); size //= 2
      print("autotune: selected batch", size)
      for epoch in range(24):
          print(f"epoch {epoch:2d} loss {2 / (epoch + 1.5):.4f}"); time.sleep(0.2)
      print("packaging model")
      rc = subprocess.call(["tar", "cf", "model.tar", "export"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
      print("driver done"); sys.exit(rc)
  command: ulimit -v 900000; OPENBLAS_NUM_THREADS=1 python -u driver.py
  answer:
    category: unknown
    key_line: null
- name: perl-loader-exits-quietly-after-eval-warnings
  trap: true
  files:
    sync.pl: |
      use strict; use warnings;
      eval { require Text::CSV_PP_Fast; 1 } or print STDERR "note: ", (split /\(/, $@)[0], "\n";
      open(my $c, '<', 'last_run.state') or warn "cannot open last_run.state: $!; doing a full sync\n";
      my $n = 0;
      END { print "synced $n accounts\nlock released\n" }
      for my $page (1 .. 30) {
          my %row = (id => $page); $row{region} = 'eu' if $page % 7;
          print "page $page region " . $row{region} . " ok\n"; $n += 250;
          select undef, undef, undef, 0.05;
      }
      exit 1 unless $n == 8000;
  command: perl sync.pl
  answer:
    category: unknown
    key_line: null
