# Held-out jobs on the JVM, Node and R. The answers are model-labelled.

- name: spark-java-import-meets-a-malformed-row
  files:
    ImportOrders.java: |
      import org.apache.spark.sql.*;
      public class ImportOrders {
        public static void main(String[] args) {
          SparkSession spark = SparkSession.builder().appName("import-orders").getOrCreate();
          Dataset<Row> orders = spark.read().option("header", true).option("mode", "FAILFAST")
              .schema("id LONG, country STRING, amount DOUBLE").csv(args[0]);
          orders.write().mode("overwrite").parquet(args[1]);
          spark.stop();
        }
      }
  setup: |
    javac -proc:none -cp "$PYTHONPATH/pyspark/jars/*" ImportOrders.java
    jar cf import.jar ImportOrders.class
    { echo id,country,amount; seq -f '%g,DE,19.90' 4000; echo '4001,FR,12.50 EUR'; } > orders.csv
  command: |
    export SPARK_HOME=$PYTHONPATH/pyspark SPARK_LOCAL_IP=127.0.0.1
    bash $SPARK_HOME/bin/spark-class org.apache.spark.deploy.SparkSubmit --master 'local[1]' \
      --driver-memory 600m --conf spark.ui.enabled=false --class ImportOrders \
      import.jar orders.csv warehouse/orders
  timeout: 90
  answer:
    category: bad-data
    key_line: ["MALFORMED_RECORD_IN_PARSING", "NumberFormatException: For input string"]

- name: java-jar-is-newer-than-the-runtime
  files:
    Settlement.java: |
      package com.example.billing;
      public class Settlement {
        public static void main(String[] args) { System.out.println("Settling " + args[0]); }
      }
  setup: |
    javac -d classes Settlement.java
    # The version that a JDK 21 writes.
    printf '\x41' | dd of=classes/com/example/billing/Settlement.class bs=1 seek=7 conv=notrunc
    jar cfe settlement.jar com.example.billing.Settlement -C classes .
  command: |
    export JAVA_TOOL_OPTIONS="-Xmx256m -XX:+ExitOnOutOfMemoryError"
    echo "Starting settlement for 2026-03-14"
    exec java -jar settlement.jar 2026-03-14
  answer:
    category: missing-dependency
    key_line: ["UnsupportedClassVersionError"]

- name: java-rates-feed-has-a-private-certificate
  files:
    log4j2.properties: &log4j |
      appender.out.type = Console
      appender.out.name = out
      appender.out.layout.type = PatternLayout
      appender.out.layout.pattern = %d{ISO8601} %5p [%t] %c{1.} : %m%n
      rootLogger.level = info
      rootLogger.appenderRef.out.ref = out
    RatesJob.java: |
      import java.io.IOException;
      import java.net.URI;
      import java.net.http.*;
      import org.apache.logging.log4j.*;
      public class RatesJob {
        static final Logger log = LogManager.getLogger("com.example.rates.RatesJob");
        static String download(String url) throws InterruptedException {
          try {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
            return HttpClient.newHttpClient()
                .send(request, HttpResponse.BodyHandlers.ofString()).body();
          } catch (IOException e) {
            throw new IllegalStateException("Failed to initialize the reader", e);
          }
        }
        public static void main(String[] args) {
          log.info("Job: [importRates] launched with the parameters: [date=2026-03-14]");
          log.info("Executing step: [download]");
          try {
            log.info("Read {} bytes", download("https://localhost:8443/rates.csv").length());
          } catch (Exception e) {
            log.error("Encountered an error executing step download in job importRates", e);
            log.info("Job: [importRates] completed with the following status: [FAILED]");
            log.info("Connection pool - Shutdown initiated...");
            log.info("Connection pool - Shutdown completed.");
            System.exit(5);
          }
        }
      }
  setup: |
    mkdir lib; cp $PYTHONPATH/pyspark/jars/log4j-{api,core}-2*.jar lib
    javac -proc:none -cp 'lib/*' RatesJob.java
    openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost
    openssl s_server -accept 8443 -cert cert.pem -key key.pem -www &>/dev/null &
    sleep 1
  command: java -Xmx128m -cp '.:lib/*' RatesJob
  answer:
    category: network
    key_line: ["PKIX path building failed", "unable to find valid certification path"]

- name: java-deduplication-outgrows-the-heap-after-a-refusal
  trap: true
  files:
    log4j2.properties: *log4j
    Dedupe.java: |
      import java.net.Socket;
      import java.util.*;
      import java.util.concurrent.*;
      import org.apache.logging.log4j.*;
      public class Dedupe {
        static final Logger log = LogManager.getLogger("com.example.crm.Dedupe");
        static int distinct(int partition, int rows) {
          Map<String, byte[]> seen = new HashMap<>();
          for (int row = 0; row < rows; row++) seen.put(partition + ":" + row, new byte[4096]);
          return seen.size();
        }
        public static void main(String[] args) throws Exception {
          try (Socket lineage = new Socket("localhost", 5000)) {
            log.info("Lineage is reported to {}", lineage);
          } catch (Exception e) {
            log.error("Could not emit the lineage event", e);
          }
          ExecutorService pool = Executors.newSingleThreadExecutor();
          int[] sizes = {4000, 5200, 3900, 900000, 4100};
          try {
            for (int i = 0; i < sizes.length; i++) {
              int partition = i;
              int count = pool.submit(() -> distinct(partition, sizes[partition])).get();
              log.info("Partition {}: {} distinct contacts", partition, count);
              Thread.sleep(500);
            }
          } finally {
            log.info("Stopping the workers");
            pool.shutdownNow();
          }
        }
      }
  setup: |
    mkdir lib; cp $PYTHONPATH/pyspark/jars/log4j-{api,core}-2*.jar lib
    javac -proc:none -cp 'lib/*' Dedupe.java
  command: java -Xmx96m -cp '.:lib/*' Dedupe
  answer: {category: out-of-memory, key_line: ["OutOfMemoryError: Java heap space"]}

- name: java-exporter-lacks-a-required-option
  files:
    Export.java: |
      import org.apache.commons.cli.*;
      public class Export {
        public static void main(String[] args) {
          Options options = new Options()
              .addRequiredOption(null, "tenant", true, "the tenant to export")
              .addRequiredOption(null, "output", true, "where to write")
              .addOption(null, "timeout", true, "seconds until a query has timed out")
              .addOption(null, "fail-on-error", false, "stop at the first error");
          try {
            new DefaultParser().parse(options, args);
          } catch (ParseException e) {
            System.out.println(e.getMessage());
            new HelpFormatter().printHelp("export", options);
            System.exit(1);
          }
        }
      }
  setup: |
    cp $PYTHONPATH/pyspark/jars/commons-cli-*.jar cli.jar
    javac -nowarn -cp cli.jar Export.java
  command: java -Xmx64m -cp .:cli.jar Export --output /data/export --timeout 30
  answer: {category: bad-arguments, key_line: ["Missing required option: tenant"]}

- name: java-indexer-recovers-then-exits-on-a-count
  trap: true
  files:
    Indexer.java: |
      import java.io.*;
      import java.util.Properties;
      import java.util.logging.*;
      public class Indexer {
        static final Logger log = Logger.getLogger("indexer");
        public static void main(String[] args) throws Exception {
          Properties synonyms = new Properties();
          try (InputStream in = new FileInputStream("conf/synonyms.properties")) {
            synonyms.load(in);
          } catch (IOException e) {
            log.log(Level.WARNING, "Using the built-in synonyms", e);
          }
          int indexed = 0;
          for (int batch = 1; batch <= 8; batch++) {
            Thread.sleep(400);
            indexed += 2500;
            log.info("Committed batch " + batch + ", " + indexed + " documents so far");
          }
          System.exit(indexed == Integer.parseInt(args[0]) ? 0 : 3);
        }
      }
  setup: javac Indexer.java
  command: java -Xmx64m Indexer 20480
  answer: {category: unknown, key_line: null}

- name: node-contact-sync-uses-up-its-quota
  files:
    api.js: |
      let calls = 0;
      require("http").createServer((request, response) => {
        response.statusCode = ++calls > 6 ? 429 : 200;
        response.end(JSON.stringify(calls > 6 ? { message: "Daily quota used" } : { count: 100 }));
      }).listen(8080);
    sync.mjs: |
      import { setTimeout as sleep } from "node:timers/promises";
      class ApiError extends Error {
        constructor(response, body) {
          super(`Request failed with status code ${response.status}`);
          Object.assign(this, { name: "ApiError", url: response.url, body });
        }
      }
      async function get(page) {
        const response = await fetch(`http://localhost:8080/v3/contacts?page=${page}`);
        const body = await response.json();
        if (!response.ok) throw new ApiError(response, body);
        return body;
      }
      for (let page = 1; page <= 40; page++) {
        console.log(`page ${page}: upserted ${(await get(page)).count} contacts`);
        await sleep(200);
      }
  setup: node api.js &>/dev/null & sleep 1
  command: node sync.mjs
  answer: {category: rate-limit, key_line: ["status code 429"]}

- name: node-digest-cannot-reach-its-api
  files:
    package.json: |
      {"name": "digest", "version": "2.4.1", "scripts": {"digest": "node src/digest.js"}}
    src/digest.js: |
      async function subscribers() {
        const response = await fetch("http://127.0.0.1:4000/internal/subscribers");
        return response.json();
      }
      async function main() {
        console.log("Building the weekly digest");
        for (const subscriber of await subscribers()) console.log("Sent to", subscriber.id);
      }
      main().catch((error) => {
        console.error("Digest failed:", error);
        process.exit(1);
      });
  command: npm run --no-update-notifier digest
  answer: {category: network, key_line: ["connect ECONNREFUSED"]}

- name: node-invoices-lack-a-template
  files:
    templates/invoice.en.html: "<h1>Invoice {{id}}</h1>"
    templates/invoice.de.html: "<h1>Rechnung {{id}}</h1>"
    render.js: |
      const fs = require("fs");
      const { once } = require("events");
      async function main() {
        fs.mkdirSync("out", { recursive: true });
        for (const [id, locale] of ["en", "de", "en", "en", "pt", "de"].entries()) {
          const out = fs.createWriteStream(`out/${id}.html`);
          fs.createReadStream(`${__dirname}/templates/invoice.${locale}.html`).pipe(out);
          await once(out, "finish");
          console.log(`rendered invoice ${1040 + id} (${locale})`);
        }
      }
      main();
  command: node render.js
  answer: {category: missing-file, key_line: ["ENOENT: no such file or directory"]}

- name: node-json-log-holds-a-retry-and-a-type-error
  trap: true
  files:
    api.js: |
      let calls = 0;
      require("http").createServer((request, response) => {
        if (++calls === 2) return request.socket.destroy();
        response.end(JSON.stringify({ plans: [{ price: 9 }, { price: 19 }] }));
      }).listen(8080);
    renew.js: |
      const log = (level, msg, err) => console.log(JSON.stringify({
        level, time: Date.now(), pid: process.pid, hostname: process.env.HOSTNAME,
        err: err && { type: err.name, message: err.message, stack: err.stack }, msg,
      }));
      const get = (url) => new Promise((resolve, reject) => require("http")
        .get(url, (response) => response.once("data", (data) => resolve(JSON.parse(data))))
        .on("error", reject));
      async function account(id) {
        const url = `http://localhost:8080/accounts/${id}`;
        return get(url).catch((err) => (log(50, "request failed, retrying", err), get(url)));
      }
      async function main() {
        const totals = new Map();
        for (let id = 1; id <= 6; id++) {
          totals.set(id, (await account(id)).plans.reduce((sum, plan) => sum + plan.price, 0));
          log(30, `renewed account ${id}`);
        }
        log(30, `billed ${totals.map(([, total]) => total).join()}`);
      }
      main()
        .catch((err) => { log(60, "renewal run aborted", err); process.exitCode = 1; })
        .finally(() => log(30, "database pool closed"));
  setup: node api.js &>/dev/null & sleep 1
  command: node renew.js
  answer: {category: program-error, key_line: ["totals.map is not a function"]}

- name: r-distance-matrix-cannot-be-allocated
  files:
    cluster.R: |
      cluster_cells <- function(counts) cutree(hclust(dist(scale(counts))), k = 12)
      set.seed(1)
      counts <- matrix(rpois(60000 * 10, 3), ncol = 10)
      message("Loaded ", nrow(counts), " cells")
      message("Clustering")
      saveRDS(cluster_cells(counts), "clusters.rds")
  command: ulimit -v 2000000; OPENBLAS_NUM_THREADS=1 Rscript cluster.R
  answer: {category: out-of-memory, key_line: ["cannot allocate vector of size"]}

- name: r-likelihood-is-not-finite
  files:
    fit.R: |
      set.seed(7)
      fit_region <- function(claims) {
        loss <- function(p) -sum(dgamma(claims, shape = p[1], rate = p[2], log = TRUE))
        optim(c(1, 1), loss, method = "L-BFGS-B", lower = c(lowest, lowest))$par
      }
      for (region in c("north", "east", "south")) {
        lowest <- if (region == "south") -Inf else 1e-6
        cat("Fitting", region, "\n")
        print(fit_region(rgamma(500, 2, 4)^(if (region == "south") 4 else 1) * 30))
      }
  command: Rscript fit.R
  answer: {category: numerics, key_line: ["non-finite finite-difference value"]}

- name: r-sampler-resumes-from-a-cut-state
  files:
    sample.R: |
      resume <- function(path) {
        message("Resuming the chain from checkpoint ", path)
        readRDS(path)
      }
      message("Model: hierarchical demand, 20000 iterations")
      state <- resume("checkpoints/chain-1.rds")
      message("At iteration ", state$iteration)
  setup: |
    mkdir checkpoints
    Rscript -e 'saveRDS(list(iteration = 8000, draws = rnorm(1e5)), "checkpoints/chain-1.rds")'
    truncate -s 300000 checkpoints/chain-1.rds
  command: Rscript sample.R
  answer:
    category: bad-checkpoint
    key_line: ["error reading from connection", "Error in readRDS"]

- name: r-forecast-skips-a-store-then-misnames-an-object
  trap: true
  files:
    forecast.R: |
      set.seed(3)
      weeks <- c(s01 = 160, s02 = 30, s03 = 160, s04 = 160, s05 = 160)
      forecasts <- list()
      for (store in names(weeks)) {
        sales <- ts(rpois(weeks[[store]], 200), frequency = 52)
        parts <- try(stl(sales, "periodic"))
        if (inherits(parts, "try-error")) { message(store, ": using the mean"); next }
        forecasts[[store]] <- tail(as.numeric(parts$time.series[, "trend"]), 4)
        message(store, ": done")
      }
      message("Writing ", length(forecasts), " forecasts")
      write.csv(do.call(rbind, forecast_list), "forecasts.csv")
  command: Rscript forecast.R
  answer: {category: program-error, key_line: ["object 'forecast_list' not found"]}
