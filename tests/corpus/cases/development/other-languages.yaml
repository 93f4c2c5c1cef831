# Batch jobs on the JVM and in Node, Go, Rust, R, C++ and the shell.

- name: java-loader-cannot-resolve-its-catalog
  files:
    Loader.java: |
      import java.io.IOException;
      import java.io.UncheckedIOException;
      import java.net.URL;
      import java.util.concurrent.*;
      import java.util.logging.*;

      public class Loader {
        static final Logger LOG = Logger.getLogger("loader");

        static byte[] schema(String table) {
          try (var in = new URL("http://catalog.warehouse.invalid:8181/v1/tables/" + table).openStream()) {
            return in.readAllBytes();
          } catch (IOException e) {
            throw new UncheckedIOException("Could not load the schema of " + table, e);
          }
        }

        public static void main(String[] args) {
          LOG.info("Starting step loadShipments");
          try {
            CompletableFuture.supplyAsync(() -> schema("shipments")).join();
          } catch (CompletionException e) {
            LOG.log(Level.SEVERE, "Encountered an error executing step loadShipments", e);
            LOG.info("Job completed with status FAILED");
            System.exit(5);
          }
        }
      }
  setup: javac Loader.java
  command: java -Xmx128m Loader
  answer: {category: network, key_line: ["UnknownHostException: catalog.warehouse.invalid"]}

- name: java-cache-is-absent-and-a-list-is-modified
  trap: true
  files:
    Reconcile.java: |
      import java.io.IOException;
      import java.nio.file.*;
      import java.util.*;

      public class Reconcile {
        static void dropSettled(List<Integer> open) {
          for (Integer invoice : open) if (invoice % 7 == 0) open.remove(invoice);
        }

        public static void main(String[] args) {
          try {
            Files.readAllBytes(Path.of("/cache/rates.bin"));
          } catch (IOException e) {
            e.printStackTrace();
          }
          System.err.println("Computed 31 exchange rates");
          List<Integer> open = new ArrayList<>();
          for (int i = 1; i <= 900; i++) open.add(i);
          System.err.println("Reconciling " + open.size() + " invoices");
          dropSettled(open);
        }
      }
  setup: javac Reconcile.java
  command: java -Xmx128m Reconcile
  answer: {category: program-error, key_line: ["ConcurrentModificationException"]}

- name: node-opens-every-file-at-once
  files:
    thumbnails.js: |
      const fs = require("node:fs/promises");
      async function main() {
        const names = await fs.readdir("uploads");
        console.log(`Processing ${names.length} uploads`);
        const images = await Promise.all(names.map((name) => fs.readFile(`uploads/${name}`)));
        console.log(`Read ${images.length}`);
      }
      main().catch((error) => {
        console.error("Thumbnail job failed:", error);
        process.exit(1);
      });
  setup: mkdir uploads; for n in $(seq 3000); do echo x > uploads/$n.jpg; done
  command: ulimit -n 1024; node thumbnails.js
  answer: {category: resource-limit, key_line: ["EMFILE: too many open files"]}

- name: node-sync-reads-a-property-of-undefined
  files:
    package.json: '{"name": "crm-sync", "version": "1.4.0", "scripts": {"start": "node sync.js"}}'
    sync.js: |
      const log = (msg, fields) => console.log(JSON.stringify({ level: 30, time: Date.now(), ...fields, msg }));
      const pages = [{ contacts: [1, 2] }, { contacts: [3] }, { contacts: [4, 5] }];
      async function main() {
        for (let page = 0; page <= pages.length; page++) {
          log("page synced", { page, contacts: pages[page].contacts.length, errors: 0 });
        }
      }
      main();
  command: npm_config_update_notifier=false npm start --offline
  answer: {category: program-error, key_line: ["Cannot read properties of undefined"]}

- name: go-archiver-times-out-on-its-service
  timeout: 90
  files:
    main.go: |
      package main

      import (
        "fmt"
        "log/slog"
        "net"
        "net/http"
        "os"
        "time"
      )

      func upload(client *http.Client, segment int) error {
        response, err := client.Post(fmt.Sprintf("http://127.0.0.1:8080/segments/%d", segment), "text/plain", nil)
        if err != nil {
          return fmt.Errorf("upload segment %d: %w", segment, err)
        }
        return response.Body.Close()
      }

      func main() {
        mock, _ := net.Listen("tcp", "127.0.0.1:8080")
        go http.Serve(mock, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
          if r.URL.Path == "/segments/6" {
            time.Sleep(time.Minute)
          }
        }))
        log := slog.New(slog.NewTextHandler(os.Stderr, nil))
        client := &http.Client{Timeout: 2 * time.Second}
        for segment := 0; segment < 20; segment++ {
          if err := upload(client, segment); err != nil {
            log.Error("archiving stopped", "err", err)
            log.Info("lease released", "holder", "archiver")
            os.Exit(1)
          }
          log.Info("segment archived", "segment", segment)
        }
      }
  setup: CGO_ENABLED=0 go build -trimpath -o archiver main.go
  command: ./archiver
  answer: {category: network, key_line: ["context deadline exceeded"]}

- name: go-config-lacks-a-setting
  timeout: 90
  files:
    config.json: '{"source": "events", "retention_days": 30}'
    main.go: |
      package main

      import (
        "encoding/json"
        "log"
        "os"
      )

      func main() {
        var config struct{ Source, Destination string }
        text, _ := os.ReadFile("config.json")
        json.Unmarshal(text, &config)
        log.Println("pruner v0.9.2 starting")
        log.Println("using config.json")
        if config.Destination == "" {
          log.Fatal("destination must be set in config.json or with --destination")
        }
      }
  setup: CGO_ENABLED=0 go build -trimpath -o pruner main.go
  command: ./pruner
  answer: {category: bad-arguments, key_line: ["destination must be set"]}

- name: rust-worker-unwraps-a-missing-index
  files:
    main.rs: |
      use std::{fs, thread};

      fn main() {
          eprintln!("[INFO  aligner] aligning 4 samples against ref/genome.idx");
          let worker = thread::Builder::new().name("index-loader".into());
          let loading = worker.spawn(|| fs::read("ref/genome.idx").expect("reading the index")).unwrap();
          let index = loading.join().unwrap();
          println!("{} bytes", index.len());
      }
  setup: rustc -o aligner main.rs
  command: ./aligner
  answer: {category: missing-file, key_line: ["reading the index: Os { code: 2"]}

- name: r-skips-a-model-then-cannot-open-its-input
  trap: true
  files:
    forecast.R: |
      for (region in c("north", "south", "west")) {
        message("Fitting ", region)
        sales <- data.frame(week = 1:20, units = if (region == "south") NA_real_ else (1:20)^1.1)
        model <- try(lm(units ~ week, sales))
        if (inherits(model, "try-error")) message("Using last year's mean for ", region)
      }
      message("Adjusting for holidays")
      holidays <- read.csv("reference/holidays_2027.csv")
  command: Rscript forecast.R
  answer: {category: missing-file, key_line: ["cannot open file 'reference/holidays_2027.csv'"]}

- name: cpp-mesher-segfaults-after-a-plugin-error
  trap: true
  files:
    mesher.cpp: |
      #include <dlfcn.h>
      #include <iostream>
      #include <map>
      struct Tile { int faces = 4096; };
      int main() {
        if (!dlopen("libfastmesh.so.2", RTLD_NOW))
          std::cerr << "E plugins.cpp:41] " << dlerror() << "\nI plugins.cpp:58] Using the built-in mesher\n";
        std::map<int, Tile *> tiles;
        for (int id = 0; id < 9; id++) tiles[id] = new Tile;
        for (int id = 0; id < 16; id++) {
          int faces = tiles[id]->faces;
          std::cerr << "I mesher.cpp:112] Tile " << id << ": " << faces << " faces\n";
        }
      }
    run.sh: |
      set -e
      ./mesher --tiles 16
      echo "Meshing done"
  setup: g++ -o mesher mesher.cpp -ldl
  command: bash run.sh
  answer: {category: crash, key_line: ["Segmentation fault"]}

- name: shell-backup-lacks-its-client
  files:
    backup.sh: |
      set -euo pipefail
      trap 'echo "Backup FAILED at line $LINENO"' ERR
      echo "[$(date -u +%T)] Dumping app.db"
      sqlite3 app.db .dump | gzip > app.sql.gz
      echo "[$(date -u +%T)] Copying $(du -h app.sql.gz | cut -f1) to the archive"
      rclone copy app.sql.gz /archive/daily
  setup: sqlite3 app.db 'create table users (id)'
  command: bash backup.sh
  answer: {category: missing-dependency, key_line: ["rclone: command not found"]}

- name: shell-waits-for-its-service-then-exits-silently
  trap: true
  files:
    refresh.sh: |
      set -euo pipefail
      until curl -sSf -o /dev/null http://127.0.0.1:8080/; do
        echo "Waiting for the feed service..."
        sleep 1
      done
      echo "The feed service is up"
      for feed in prices stock suppliers; do
        echo "Refreshing $feed"
        curl -sf -o "$feed.json" "http://127.0.0.1:8080/$feed"
      done
  setup: mkdir feeds; echo '[]' | tee feeds/prices > feeds/stock
  command: (sleep 2; python -m http.server -b 127.0.0.1 -d feeds 8080) >/dev/null 2>&1 & bash refresh.sh
  answer: {category: unknown, key_line: null}

- name: shell-sort-spills-onto-a-full-volume
  files:
    dedupe.sh: |
      set -euo pipefail
      trap 'echo "Cleaning up"; rm -rf /spill/*' EXIT
      echo "Deduplicating $(wc -l < ids.txt) ids"
      sort -u -S 1M -T /spill ids.txt | gzip > unique.txt.gz
      echo "Done"
  setup: mkdir /spill; mount -t tmpfs -o size=4m spill /spill; seq 2000000 > ids.txt
  command: bash dedupe.sh
  answer: {category: disk-full, key_line: ["No space left on device"]}
