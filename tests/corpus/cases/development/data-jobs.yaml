# Jobs on tables, and jobs spread over workers or ranks.

- name: pandas-join-multiplies-rows-beyond-memory
  files:
    enrich.py: |
      import logging
      import numpy as np
      import pandas as pd
      logging.basicConfig(level="INFO", format="%(asctime)s %(message)s")
      visits = pd.DataFrame({"country": np.arange(200_000) % 2, "seconds": 1.0})
      users = pd.DataFrame({"country": np.arange(150_000) % 2, "age": 30})
      logging.info("Joining %d visits with %d users", len(visits), len(users))
      visits.merge(users, on="country").to_parquet("enriched.parquet")
  command: ulimit -v 4000000; OPENBLAS_NUM_THREADS=1 python enrich.py
  answer: {category: out-of-memory, key_line: ["Unable to allocate"]}

- name: pandas-meets-a-bad-date-after-skipped-lines
  trap: true
  files:
    ingest.py: |
      import pandas as pd
      payments = pd.read_csv("payments.csv", on_bad_lines="warn")
      print(f"{len(payments)} payments read", flush=True)
      payments["paid_at"] = pd.to_datetime(payments["paid_at"])
      payments.to_parquet("payments.parquet")
    payments.csv: "id,paid_at,amount\n1,2026-03-01,5\n2,2026-03-01,1,200\n3,2026-03-02,7\n4,pending,9\n"
  command: python ingest.py
  answer: {category: bad-data, key_line: ["time data \"pending\" doesn't match format"]}

- name: pyarrow-may-not-list-the-bucket
  files:
    store.py: |
      from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
      BODY = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"

      class Handler(BaseHTTPRequestHandler):
          def do_HEAD(self):
              self.send_response(403)
              self.send_header("Content-Length", str(len(BODY)))
              self.end_headers()

          def do_GET(self):
              self.do_HEAD()
              self.wfile.write(BODY)

      ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever()
    compact.py: |
      import pyarrow.dataset as ds
      from pyarrow.fs import S3FileSystem
      s3 = S3FileSystem(access_key="test", secret_key="test", region="us-east-1", endpoint_override="http://127.0.0.1:9000")
      print("Compacting lake/ledger/2026-03", flush=True)
      ds.write_dataset(ds.dataset("lake/ledger/2026-03", filesystem=s3), "compacted", format="parquet")
  command: python store.py >/dev/null 2>&1 & sleep 2; python compact.py
  answer: {category: access-denied, key_line: ["AWS Error ACCESS_DENIED"]}

- name: spark-query-misspells-a-column
  timeout: 120
  files:
    revenue.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
      sales = spark.range(1000).withColumn("region", F.col("id") % 5).withColumn("revenue", F.col("id") * 2)
      sales.groupBy("region").agg(F.sum("revenu")).show()
  command: python revenue.py
  answer: {category: program-error, key_line: ["UNRESOLVED_COLUMN"]}

- name: spark-skewed-group-fills-the-heap
  timeout: 120
  files:
    sessions.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).config("spark.driver.memory", "512m").getOrCreate()
      events = spark.range(4_000_000).select((F.col("id") % 2).alias("user"), F.repeat(F.col("id").cast("string"), 60).alias("payload"))
      print("Building sessions", flush=True)
      events.groupBy("user").agg(F.collect_list("payload").alias("events")).write.parquet("sessions")
  command: python sessions.py
  answer: {category: out-of-memory, key_line: ["java.lang.OutOfMemoryError"]}

- name: spark-has-no-connector-for-s3a
  timeout: 120
  files:
    load.py: |
      from pyspark.sql import SparkSession
      spark = (
          SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
          .config("spark.hadoop.fs.s3a.endpoint", "http://127.0.0.1:9000")
          .config("spark.hadoop.fs.s3a.access.key", "test").config("spark.hadoop.fs.s3a.secret.key", "test")
          .getOrCreate()
      )
      try:
          print(spark.read.parquet("s3a://lake/customers").count())
      finally:
          spark.stop()
  command: python load.py
  answer: {category: missing-dependency, key_line: ["S3AFileSystem not found"]}

- name: dask-task-misses-one-day
  timeout: 90
  files:
    monthly.py: |
      import logging
      import pandas as pd
      from distributed import Client

      def total(day):
          return pd.read_csv(f"meters/2026-03-{day:02}.csv")["kwh"].sum()

      if __name__ == "__main__":
          with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", silence_logs=logging.INFO) as client:
              print(sum(client.gather(client.map(total, range(1, 32)))))
  setup: |
    mkdir meters
    for day in $(seq -w 31); do printf 'meter,kwh\n1,4\n' > meters/2026-03-$day.csv; done
    rm meters/2026-03-19.csv
  command: python monthly.py
  answer: {category: missing-file, key_line: ["No such file or directory: 'meters/2026-03-19.csv'", "FileNotFoundError(2, 'No such file or directory')"]}

- name: dask-retries-a-timeout-then-calls-a-task-wrongly
  trap: true
  timeout: 90
  files:
    rates.py: |
      import socket
      from pathlib import Path
      from distributed import Client

      def fetch(campaign):
          if campaign == 2 and not Path("warm").exists():
              Path("warm").touch()
              with socket.create_server(("127.0.0.1", 0)) as slow:
                  socket.create_connection(slow.getsockname(), timeout=0.3).recv(1)
          return {"clicks": 3 * campaign, "views": 100 * campaign}

      def click_rate(counts, prior):
          return counts["clicks"] / (counts["views"] + prior)

      if __name__ == "__main__":
          client = Client(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1")
          counts = client.gather(client.map(fetch, range(8), retries=2))
          print(f"Fetched {len(counts)} campaigns", flush=True)
          print(client.gather(client.map(click_rate, counts)))
  command: python rates.py
  answer: {category: program-error, key_line: ["missing 1 required positional argument"]}

- name: lookup-tables-outgrow-dev-shm
  files:
    match.py: |
      import logging
      import pyarrow as pa
      import numpy as np
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")

      def share(name, table):
          path = f"/dev/shm/{name}.arrow"
          logging.info("Sharing %s with the workers through %s", name, path)
          with pa.ipc.new_file(path, table.schema) as writer:
              writer.write_table(table)

      for name in ("postcodes", "streets", "addresses"):
          share(name, pa.table({"id": np.arange(3_500_000)}))
  command: python match.py
  answer: {category: shared-memory, key_line: ["No space left on device"]}

- name: mpi-solver-blows-up-and-aborts
  files:
    heat.c: |
      #include <math.h>
      #include <mpi.h>
      #include <stdio.h>
      int main(int argc, char **argv) {
        int rank; double u[64] = {0}, next[64] = {0}, peak;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        setvbuf(stdout, NULL, _IOLBF, 0);
        double r = rank == 2 ? 1.4 : 0.2;
        u[32] = 300;
        for (int step = 0; step < 2000; step++) {
          for (int i = 1; i < 63; i++) next[i] = u[i] + r * (u[i - 1] - 2 * u[i] + u[i + 1]);
          for (int i = 1; i < 63; i++) u[i] = next[i];
          if (!isfinite(u[32])) {
            fprintf(stderr, "[rank %d] solution diverged at step %d: T = %f in cell 32\n", rank, step, u[32]);
            MPI_Abort(MPI_COMM_WORLD, 3);
          }
          MPI_Allreduce(&u[32], &peak, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
          if (!rank && step % 50 == 0) printf("step %5d  Tmax %.4e\n", step, peak);
        }
        return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o heat heat.c -lm
  command: mpirun --allow-run-as-root --oversubscribe -n 3 ./heat
  answer: {category: numerics, key_line: ["solution diverged at step"], rank: 2}

- name: mpi-rank-stalls-until-the-job-is-deleted
  timeout: 360
  files:
    assimilate.py: |
      import time
      from mpi4py import MPI
      world = MPI.COMM_WORLD
      for cycle in range(100):
          with open(f"obs/{world.rank}-{cycle}") as file:
              count = len(file.readlines())
          print(f"[rank {world.rank}] cycle {cycle}: {count} observations read, exchanging", flush=True)
          request = world.Ibarrier()
          while not request.Test():
              time.sleep(0.01)
          time.sleep(0.1)
  setup: |
    mkdir obs
    for rank in 0 1 2; do for cycle in $(seq 0 99); do seq 240 > obs/$rank-$cycle; done; done
    rm obs/1-14; mkfifo obs/1-14
  command: |
    export MPI4PY_LIBMPI=$(dirname "$(which mpirun)")/../lib/libmpi.so
    exec mpirun --allow-run-as-root --oversubscribe -n 3 python assimilate.py
  answer: {category: hang, key_line: null, rank: 1}

- name: aggregator-fails-and-its-mappers-echo
  files:
    wordcount.py: |
      import logging
      import os
      import time
      from multiprocessing.connection import Client, Listener
      index = int(os.environ["JOB_COMPLETION_INDEX"])
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      ADDRESS = ("127.0.0.1", 6000)

      def aggregate():
          with Listener(ADDRESS, backlog=4) as listener, listener.accept() as first, listener.accept() as second:
              for block in range(50):
                  total = first.recv() + second.recv()
                  logging.info("Block %d merged: %d words", block, total)
                  if block % 10 == 9:
                      with open(f"/results/counts-{block}.txt", "w") as file:
                          print(total, file=file)
                  first.send("next")
                  second.send("next")

      def count():
          time.sleep(1.5)
          with Client(ADDRESS) as aggregator:
              for block in range(50):
                  time.sleep(0.1)
                  aggregator.send(1000 + block)
                  aggregator.recv()
                  logging.info("Block %d sent", block)

      count() if index else aggregate()
  setup: mkdir -m 555 /results
  replicas:
    - &unprivileged setpriv --bounding-set=-all python wordcount.py
    - *unprivileged
    - *unprivileged
  answer: {category: access-denied, key_line: ["Permission denied: '/results/counts-9.txt'"], replica: 0}
