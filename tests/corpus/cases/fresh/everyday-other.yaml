- name: java-report-reads-past-its-list
  files:
    WeeklyReport.java: |
      import java.util.*;
      public class WeeklyReport {
        static void info(String text) { System.out.println(java.time.LocalDateTime.now() + " INFO  [main] " + text); }
        static double change(List<Integer> weeks, int i) { return 100.0 * (weeks.get(i + 1) - weeks.get(i)) / weeks.get(i); }
        public static void main(String[] args) {
          List<Integer> weeks = new ArrayList<>();
          for (int i = 0; i < 12; i++) weeks.add(4000 + i * i * 13);
          info("loaded " + weeks.size() + " weeks of orders");
          for (int i = 0; i < weeks.size(); i++) info(String.format("week %d: %+.1f%%", i + 1, change(weeks, i)));
        }
      }
  setup: javac WeeklyReport.java
  command: java -Xmx64m WeeklyReport
  answer:
    category: program-error
    key_line:
    - IndexOutOfBoundsException

- name: java-jar-is-missing-from-the-classpath
  files:
    com/example/codec/AvroWriter.java: |
      package com.example.codec;
      public class AvroWriter { public void write(int rows) {} }
    com/example/Exporter.java: |
      package com.example;
      public class Exporter {
        static void info(String text) { System.out.println(java.time.LocalDateTime.now() + " INFO  [main] " + text); }
        public static void main(String[] args) {
          info("Starting Exporter 2.8.0 on Java " + Runtime.version().feature());
          info("Active profile: batch");
          info("Selected 52310 rows for export");
          new com.example.codec.AvroWriter().write(52310);
        }
      }
  setup: javac -d classes com/example/Exporter.java com/example/codec/*.java; rm -r classes/com/example/codec
  command: java -Xmx64m -cp 'classes:lib/*' com.example.Exporter
  answer:
    category: missing-dependency
    key_line:
    - NoClassDefFoundError
    - ClassNotFoundException

- name: java-index-build-fills-the-heap
  trap: true
  files:
    Indexer.java: |
      import java.nio.file.*; import java.util.*; import java.util.logging.*;
      public class Indexer {
        public static void main(String[] args) {
          System.setProperty("java.util.logging.SimpleFormatter.format", "%1$tF %1$tT %4$s %3$s - %5$s%6$s%n");
          Logger log = Logger.getLogger("indexer");
          try { Files.readAllLines(Path.of("conf/stopwords.txt")); }
          catch (java.io.IOException e) { log.log(Level.WARNING, "No custom stop words, using the built-in list", e); }
          Map<String, List<Integer>> postings = new HashMap<>();
          Random random = new Random(1);
          for (int doc = 1; doc <= 5000000; doc++) {
            for (int w = 0; w < 30; w++) postings.computeIfAbsent("t" + random.nextInt(900000), k -> new ArrayList<>()).add(doc);
            if (doc % 2000 == 0) log.info("indexed " + doc + " documents, " + postings.size() + " terms");
          }
        }
      }
  setup: javac Indexer.java
  command: java -Xmx80m Indexer
  answer:
    category: out-of-memory
    key_line:
    - java.lang.OutOfMemoryError

- name: java-broker-refuses-the-publisher
  files:
    Publisher.java: |
      import java.io.*; import java.net.*;
      public class Publisher {
        static void info(String text) { System.out.println(java.time.LocalDateTime.now() + " INFO  [main] " + text); }
        static Socket connect() throws InterruptedException {
          IOException last = null;
          for (int attempt = 1; attempt <= 4; attempt++) {
            info("Connecting to localhost:5672 (attempt " + attempt + " of 4)");
            try { return new Socket("localhost", 5672); } catch (IOException e) { last = e; Thread.sleep(700); }
          }
          throw new IllegalStateException("Could not reach the broker", last);
        }
        public static void main(String[] args) throws Exception {
          info("Outbox holds 1840 events");
          connect().close();
        }
      }
  setup: javac Publisher.java
  command: java -Xmx64m Publisher
  answer:
    category: network
    key_line:
    - Connection refused
    - Could not reach the broker

- name: node-mapper-reads-a-field-of-undefined
  files:
    sync.js: |
      const { setTimeout: sleep } = require('timers/promises');
      const log = (text) => console.log(`${new Date().toISOString()} info: ${text}`);
      const pages = Array.from({ length: 9 }, (_, p) => Array.from({ length: 50 }, (_, i) => ({ id: p * 50 + i })));
      const toRow = (contact) => [contact.id, contact.owner];
      async function main() {
        for (let p = 1; p <= pages.length; p++) {
          await sleep(120);
          log(`synced page ${p}: ${pages[p].map(toRow).length} contacts`);
        }
      }
      main();
  command: node sync.js
  answer:
    category: program-error
    key_line:
    - Cannot read properties of undefined

- name: node-package-was-pruned-from-the-image
  files:
    scripts/migrate.js: |
      const config = require('../lib/config');
      console.log('migrating', config.database);
    lib/config.js: |
      require('dotenv').config();
      module.exports = { database: process.env.DATABASE };
  command: echo "running migrations for release 5.12.0"; node scripts/migrate.js
  answer:
    category: missing-dependency
    key_line:
    - Cannot find module 'dotenv'

- name: node-api-key-was-revoked
  trap: true
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if path == "/v1/status": return (503, "") if n == 1 else (200, {"ok": True})
          return 401, {"error": "invalid_api_key"}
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
    digest.mjs: |
      const base = 'http://127.0.0.1:9000/v1';
      async function call(path, options) {
        const reply = await fetch(base + path, options);
        if (!reply.ok) throw new Error(`${path} answered ${reply.status} ${reply.statusText} ${await reply.text()}`);
        return reply.json();
      }
      for (;;) {
        try { await call('/status'); break; }
        catch (error) { console.error('mail service not ready:', error.message); await new Promise((r) => setTimeout(r, 1000)); }
      }
      console.log('mail service is up');
      console.log('rendered 312 digests');
      await call('/messages/batch', { method: 'POST', body: '{}', headers: { authorization: 'Bearer test' } });
  setup: python server.py >/dev/null 2>&1 & sleep 1
  command: node digest.mjs
  answer:
    category: access-denied
    key_line:
    - 401 Unauthorized

- name: go-tally-writes-to-a-nil-map
  files:
    main.go: "package main\n\nimport (\"log/slog\"; \"time\")\n\ntype tally struct{ ok int; refunds map[string]int }\n\nfunc (t *tally) add(batch int) {\n\tt.ok += 500\n\tif batch == 11 { t.refunds[\"EUR\"]++ }\n}\n\nfunc main() {\n\tt := &tally{}\n\tslog.Info(\"reconciliation started\", \"batches\", 40)\n\tfor batch := 1; batch <= 40; batch++ {\n\t\tt.add(batch)\n\t\tslog.Info(\"batch reconciled\", \"batch\", batch, \"payments\", t.ok)\n\t\ttime.Sleep(80 * time.Millisecond)\n\t}\n}\n"
  setup: go build -p 2 -o reconcile main.go
  command: ./reconcile
  answer:
    category: program-error
    key_line:
    - 'panic: assignment to entry in nil map'

- name: go-report-request-passes-its-deadline
  files:
    server.py: |
      import json, time
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      def reply(method, path, n):
          if n > 6: time.sleep(60)
          return 200, {"rows": 1000}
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
    main.go: "package main\n\nimport (\"fmt\"; \"log\"; \"net/http\"; \"time\")\n\nfunc main() {\n\tclient := &http.Client{Timeout: 3 * time.Second}\n\tfor account := 1; account <= 25; account++ {\n\t\treply, err := client.Get(fmt.Sprintf(\"http://127.0.0.1:9000/accounts/%d/usage\", account))\n\t\tif err != nil { log.Fatalf(\"collecting usage of account %d: %v\", account, err) }\n\t\treply.Body.Close()\n\t\tlog.Printf(\"account %d: usage collected\", account)\n\t}\n}\n"
  setup: |-
    go build -p 2 -o collect main.go
    python server.py >/dev/null 2>&1 & sleep 1
  command: ./collect
  answer:
    category: network
    key_line:
    - context deadline exceeded

- name: go-flag-is-from-a-newer-release
  files:
    main.go: "package main\n\nimport (\"flag\"; \"log\"; \"time\")\n\nfunc main() {\n\tbucket := flag.String(\"bucket\", \"\", \"bucket to prune\")\n\tflag.Duration(\"older-than\", 720*time.Hour, \"delete objects older than this\")\n\tflag.Bool(\"dry-run\", false, \"only list what would be deleted\")\n\tflag.Int(\"max-errors\", 10, \"give up after this many failed deletions\")\n\tflag.Parse()\n\tlog.Println(\"pruning\", *bucket)\n}\n"
  setup: go build -p 2 -o prune main.go
  command: ./prune -bucket builds -older-than 168h -keep-last 5
  answer:
    category: bad-arguments
    key_line:
    - flag provided but not defined

- name: rust-lookup-table-is-not-mounted
  files:
    src/main.rs: |
      use std::fs;
      fn main() {
          eprintln!("[INFO  geotag] geotag 0.9.2, 2 threads");
          let input = fs::read_to_string("requests.log").expect("cannot read the input");
          eprintln!("[INFO  geotag] {} requests to tag", input.lines().count());
          let table = fs::read("/data/geo/ranges.bin").expect("cannot read /data/geo/ranges.bin");
          println!("{}", table.len());
      }
  setup: rustc -o geotag src/main.rs; seq 48000 > requests.log
  command: ./geotag
  answer:
    category: missing-file
    key_line:
    - No such file or directory

- name: rust-counter-underflows
  files:
    src/main.rs: |
      fn remaining(stock: u32, sold: u32) -> u32 { stock - sold }
      fn main() {
          let mut stock = 900;
          for day in 1..=30 {
              stock = remaining(stock, 20 + day * 4);
              println!("day {day:02}: {stock} units left");
          }
      }
  setup: rustc -o simulate src/main.rs
  command: ./simulate
  answer:
    category: program-error
    key_line:
    - attempt to subtract with overflow
    - panicked at src/main.rs

- name: r-package-is-not-installed
  files:
    forecast.R: |
      message("Reading the demand history")
      demand <- ts(100 + cumsum(rnorm(96)), frequency = 12)
      print(summary(demand))
      library(forecast)
      print(forecast(auto.arima(demand), h = 6))
  command: Rscript forecast.R
  answer:
    category: missing-dependency
    key_line:
    - there is no package called

- name: r-model-formula-names-no-variable
  files:
    retention.R: |
      set.seed(2)
      members <- data.frame(left = rbinom(600, 1, 0.3), age = sample(18:80, 600, TRUE), visits = rpois(600, 5))
      cat("members:", nrow(members), "\n")
      members$ageband <- cut(members$age, c(17, 30, 50, 80))
      print(table(members$ageband, members$left))
      fit_model <- function(data) glm(left ~ age_band + visits, binomial, data)
      print(summary(fit_model(members)))
  command: Rscript retention.R
  answer:
    category: program-error
    key_line:
    - object 'age_band' not found

- name: c-grid-refinement-segfaults
  files:
    flow.c: |
      #include <stdio.h>
      static double relax(int n) {
          double grid[n][n], sum = 0;
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) grid[i][j] = 1.0 / (1 + i + j);
          for (int i = 0; i < n; i++) sum += grid[i][n - 1 - i];
          return sum / n;
      }
      int main(void) {
          setvbuf(stdout, NULL, _IOLBF, 0);
          puts("flow 1.7: grid convergence study");
          for (int n = 32; n <= 4096; n *= 2) {
              printf("grid %4d x %-4d\n", n, n);
              printf("  residual %.3e\n", relax(n));
          }
      }
    run.sh: |
      set -e
      echo "job started $(date -u +%FT%TZ)"
      ./flow
      echo "job finished"
  setup: gcc -o flow flow.c
  command: ulimit -s 8192; ulimit -c 0; bash run.sh
  answer:
    category: crash
    key_line:
    - Segmentation fault

- name: shell-backup-tool-is-not-in-the-image
  files:
    backup.sh: |
      set -euo pipefail
      echo "[$(date -u +%T)] dumping app.db"
      sqlite3 app.db .dump | gzip > app.sql.gz
      echo "[$(date -u +%T)] dump is $(du -h app.sql.gz | cut -f1)"
      echo "[$(date -u +%T)] copying to the backup volume"
      rclone copy app.sql.gz backups/
  setup: sqlite3 app.db "create table t as select value from generate_series(1, 20000)"
  command: bash backup.sh
  answer:
    category: missing-dependency
    key_line:
    - 'rclone: command not found'

- name: shell-variable-is-unbound
  files:
    load.sh: |
      set -euo pipefail
      echo "checking the extracts"
      for file in extracts/*.csv; do echo "  $file: $(wc -l < "$file") lines"; done
      echo "loading into ${TARGET_SCHEMA}"
  setup: mkdir extracts; seq 4100 > extracts/orders.csv; seq 380 > extracts/returns.csv; seq 77 > extracts/stores.csv
  command: TARGET_DB=mart bash load.sh
  answer:
    category: bad-arguments
    key_line:
    - 'TARGET_SCHEMA: unbound variable'

- name: shell-sort-spills-past-its-volume
  trap: true
  files:
    dedupe.sh: |
      set -eu
      rm spill/dedupe.lock || true
      for day in 17 18 19; do
        echo "$(date -u +%FT%TZ) deduplicating ids-$day.txt ($(wc -l < ids-$day.txt) lines)"
        sort -u -S 1M -T spill -o unique-$day.txt ids-$day.txt
        echo "$(date -u +%FT%TZ) kept $(wc -l < unique-$day.txt)"
      done
  setup: mkdir spill; mount -t tmpfs -o size=4m spill spill; seq 90000 > ids-17.txt; seq 120000 > ids-18.txt; seq 1500000 > ids-19.txt
  command: bash dedupe.sh
  answer:
    category: disk-full
    key_line:
    - No space left on device
