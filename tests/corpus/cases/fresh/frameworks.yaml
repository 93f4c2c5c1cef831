- name: ray-geocoding-tasks-exceed-the-quota
  files:
    api.py: |
      import http.server, json
      class Api(http.server.BaseHTTPRequestHandler):
          served = 0
          def do_GET(self):
              Api.served += 1
              self.send_response(200 if Api.served <= 45 else 429)
              self.end_headers()
              self.wfile.write(json.dumps({"lat": 48.1, "lon": 11.5}).encode())
          def log_message(self, *args): pass
      http.server.HTTPServer(("127.0.0.1", 8410), Api).serve_forever()
    geocode.py: |
      import logging, ray, requests
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      log = logging.getLogger("geocode")
      ray.init(num_cpus=1, include_dashboard=False, object_store_memory=80_000_000)

      @ray.remote(max_retries=2, retry_exceptions=True)
      def locate(block):
          found = []
          for store in range(block * 10, block * 10 + 10):
              reply = requests.get("http://localhost:8410/v2/geocode", params={"store": store}, timeout=5)
              reply.raise_for_status()
              found.append(reply.json())
          print(f"block {block}: {len(found)} stores located")
          return found

      try:
          for block in range(12):
              ray.get(locate.remote(block))
              log.info("%d/12 blocks done", block + 1)
      finally:
          ray.shutdown()
  command: python api.py & python -u geocode.py
  answer:
    category: rate-limit
    key_line: ["429 Client Error"]

- name: ray-actor-uses-a-null-index-handle
  files:
    annindex.c: |
      #include <stdlib.h>
      struct index { int size; float *values; };
      struct index *ann_open(int shard) {
          if (shard > 2) return NULL;
          struct index *made = malloc(sizeof *made);
          made->size = 5000 + shard;
          return made;
      }
      int ann_size(struct index *index) { return index->size; }
    neighbours.py: |
      import ctypes, time, ray
      ray.init(num_cpus=1, include_dashboard=False, object_store_memory=80_000_000)

      @ray.remote
      class Searcher:
          def __init__(self):
              self.lib = ctypes.CDLL("/app/libannindex.so")
              self.lib.ann_open.restype = ctypes.c_void_p
          def scan(self, shard):
              time.sleep(0.3)
              return self.lib.ann_size(ctypes.c_void_p(self.lib.ann_open(shard)))

      searcher = Searcher.remote()
      for shard in range(6):
          print(f"shard {shard}: {ray.get(searcher.scan.remote(shard))} vectors searched")
  setup: gcc -shared -fPIC -o libannindex.so annindex.c
  command: python -u neighbours.py
  answer:
    category: crash
    key_line: ["SIGSEGV received", "Segmentation fault"]

- name: ray-sweep-survives-a-trial-then-lacks-its-holdout
  trap: true
  files:
    sweep.py: |
      import logging, numpy as np, ray
      logging.basicConfig(level="INFO", format="[%(asctime)s] %(levelname)s %(message)s")
      ray.init(num_cpus=1, include_dashboard=False, object_store_memory=80_000_000)

      @ray.remote
      def trial(ridge):
          x = np.random.default_rng(0).normal(size=(400, 6))
          x[:, 5] = 0
          weights = np.linalg.solve(x.T @ x + ridge * np.eye(6), x.T @ x[:, 0])
          return float(np.mean((x @ weights - x[:, 0]) ** 2)), ridge, weights

      @ray.remote
      def evaluate(weights):
          holdout = np.load("data/holdout/2026-w51.npz")
          return float(np.mean((holdout["x"] @ weights - holdout["y"]) ** 2))

      results = []
      for ridge in (0, 0.01, 0.1, 1, 3, 10, 30):
          try:
              results.append(ray.get(trial.remote(ridge)))
              logging.info("trial ridge=%s mse=%.3g", ridge, results[-1][0])
          except ray.exceptions.RayTaskError:
              logging.exception("trial ridge=%s errored", ridge)
      _, ridge, weights = min(results, key=lambda result: result[0])
      logging.info("best of %d trials: ridge=%s", len(results), ridge)
      logging.info("holdout mse %.4f", ray.get(evaluate.remote(weights)))
  command: python -u sweep.py
  answer:
    category: missing-file
    key_line: ["data/holdout/2026-w51.npz'"]

- name: dask-worker-outgrows-its-memory-budget
  files:
    sessions.py: |
      import time, dask, numpy as np
      from distributed import Client, LocalCluster

      def sessionize(day, chunks):
          held = []
          for _ in range(chunks):
              held.append(np.ones(1_250_000))
              time.sleep(0.06)
          return len(held) * 1_250_000

      if __name__ == "__main__":
          dask.config.set({"distributed.scheduler.allowed-failures": 1})
          with LocalCluster(n_workers=1, threads_per_worker=1, memory_limit="300MB", host="127.0.0.1",
                            dashboard_address=None) as cluster, Client(cluster) as client:
              print(client)
              for day, chunks in (("11-24", 3), ("11-25", 4), ("11-26", 5), ("11-27", 40)):
                  print(f"{day}: {client.submit(sessionize, day, chunks).result():,} events")
  command: python -u sessions.py
  answer:
    category: out-of-memory
    key_line: ["exceeded 95% memory budget"]

- name: dask-csv-partition-has-a-ragged-row
  files:
    make.py: |
      import os
      os.mkdir("meters")
      for day in range(1, 7):
          rows = [f"{n},2026-12-0{day},{n % 97 / 10}" for n in range(60000)]
          if day == 5:
              rows[41872] = "41872,2026-12-05,6,5,est"
          open(f"meters/day{day}.csv", "w").write("meter,day,kwh\n" + "\n".join(rows) + "\n")
    usage.py: |
      import dask.dataframe as dd
      from distributed import Client

      def main():
          with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
              readings = dd.read_csv("meters/*.csv")
              print(f"aggregating {readings.npartitions} partitions")
              readings.groupby("day").kwh.sum().compute().to_csv("daily.csv")

      if __name__ == "__main__":
          main()
  setup: python make.py
  command: python -u usage.py
  answer:
    category: bad-data
    key_line: ["Expected 3 fields in line"]

- name: dask-parquet-output-fills-its-volume
  files:
    features.py: |
      import dask.array as da, dask.dataframe as dd
      from dask.diagnostics import ProgressBar
      values = da.random.default_rng(1).random((1_200_000, 4), chunks=(100_000, 4))
      table = dd.from_dask_array(values, columns=["recency", "frequency", "spend", "tenure"])
      print("writing", table.npartitions, "partitions to out/features")
      with ProgressBar():
          table.to_parquet("out/features", compute_kwargs={"scheduler": "threads", "num_workers": 2})
    run.sh: |
      trap 'code=$?; echo "removing partial output"; rm -rf out/features; echo "feature build ended with status $code"; exit $code' EXIT
      python -u features.py
  setup: mkdir out && mount -t tmpfs -o size=20m out out
  command: bash run.sh
  answer:
    category: disk-full
    key_line: ["No space left on device"]

- name: spark-cast-meets-a-decimal-comma
  files:
    revenue.py: |
      from pyspark.sql import SparkSession
      spark = (SparkSession.builder.master("local[1]").appName("revenue").config("spark.ui.enabled", "false")
               .config("spark.driver.memory", "512m").config("spark.sql.shuffle.partitions", "2").getOrCreate())
      spark.read.csv("orders.csv", header=True, sep=";").createOrReplaceTempView("orders")
      spark.sql("select region, sum(cast(total as decimal(12,2))) revenue from orders group by region").show()
  setup: |
    { echo 'id;region;total'; seq 900 | sed 's/$/;north;19.90/'; echo '901;south;1.204,50'; } > orders.csv
  command: SPARK_LOCAL_IP=127.0.0.1 python -u revenue.py
  answer:
    category: bad-data
    key_line: ["CAST_INVALID_INPUT"]

- name: spark-executor-lacks-the-parser-package
  trap: true
  files:
    agents.py: |
      from pyspark.sql import SparkSession

      def families(lines):
          from user_agents import parse
          return ((parse(line).browser.family, 1) for line in lines)

      spark = (SparkSession.builder.master("local[1]").appName("browsers").config("spark.ui.enabled", "false")
               .config("spark.driver.memory", "512m").getOrCreate())
      try:
          before = spark.read.parquet("state/browsers").count()
      except Exception as error:
          print(f"previous totals: {str(error).splitlines()[0]}")
          before = 0
      lines = spark.sparkContext.textFile("agents.txt", 1)
      print(f"{lines.count()} requests to classify, {before} known families")
      print(lines.mapPartitions(families).countByKey())
  setup: seq 500 | sed 's|^|Mozilla/5.0 Firefox/|' > agents.txt
  command: SPARK_LOCAL_IP=127.0.0.1 python -u agents.py
  answer:
    category: missing-dependency
    key_line: ["No module named 'user_agents'"]

- name: spark-collect-list-on-a-hot-key-fills-the-heap
  files:
    baskets.py: |
      from pyspark.sql import SparkSession, functions as F
      spark = (SparkSession.builder.master("local[1]").appName("baskets").config("spark.ui.enabled", "false")
               .config("spark.driver.memory", "480m").config("spark.sql.shuffle.partitions", "1").getOrCreate())
      views = spark.range(0, 3_000_000, numPartitions=1).select(
          (F.col("id") % 1).alias("visitor"), F.rpad(F.col("id").cast("string"), 2000, "x").alias("page"))
      print("building the page history of each visitor")
      views.groupBy("visitor").agg(F.collect_list("page").alias("pages")).select(F.size("pages")).show()
  command: SPARK_LOCAL_IP=127.0.0.1 python -u baskets.py
  answer:
    category: out-of-memory
    key_line: ["java.lang.OutOfMemoryError"]

- name: mpi-halo-is-longer-than-its-buffer
  files:
    particles.c: |
      #include <mpi.h>
      #include <stdio.h>
      #include <unistd.h>
      int main(int argc, char **argv) {
          int rank;
          static double leaving[4096], arriving[256];
          MPI_Init(&argc, &argv);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          setvbuf(stdout, NULL, _IOLBF, 0);
          if (!rank) puts(" step   migrated   kinetic");
          for (int step = 0; step < 40; step++) {
              int count = rank ? 40 : 40 + 12 * step;
              MPI_Sendrecv(leaving, count, MPI_DOUBLE, 1 - rank, 7, arriving, 256, MPI_DOUBLE, 1 - rank, 7,
                           MPI_COMM_WORLD, MPI_STATUS_IGNORE);
              MPI_Barrier(MPI_COMM_WORLD);
              if (!rank) printf("%5d %10d %9.4f\n", step * 100, count, 1.5 + step * 0.002);
              usleep(60000);
          }
          return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o particles particles.c
  command: mpirun --allow-run-as-root --oversubscribe -n 2 ./particles
  answer:
    category: program-error
    key_line: ["MPI_ERR_TRUNCATE"]
    rank: 1

- name: mpi4py-heat-solver-blows-up
  files:
    heat.py: |
      import time, numpy as np
      from mpi4py import MPI
      comm = MPI.COMM_WORLD
      field = np.sin(np.linspace(0, 9, 400)) + 1e-3 * np.random.default_rng(comm.rank).random(400)
      alpha = (0.2, 0.9)[comm.rank]
      for step in range(1, 3001):
          edge = comm.sendrecv(field[-2 if comm.rank == 0 else 1], 1 - comm.rank)
          field[-1 if comm.rank == 0 else 0] = edge
          field[1:-1] += alpha * np.diff(field, 2)
          if not np.isfinite(field).all():
              print(f"[rank {comm.rank}] temperature is not finite in {(~np.isfinite(field)).sum()} cells at step {step}", flush=True)
              time.sleep(0.1)
              comm.Abort(3)
          if step % 50 == 0 and comm.rank == 0:
              print(f"step {step:5d}  t={step * 0.004:.2f}  probe={field[20]:.5f}", flush=True)
              time.sleep(0.05)
  command: mpirun --allow-run-as-root --oversubscribe -n 2 python heat.py
  answer:
    category: numerics
    key_line: ["temperature is not finite"]
    rank: 1

- name: mpi-rank-leaves-without-a-word-after-a-cache-miss
  trap: true
  files:
    tracer.c: |
      #include <mpi.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      int main(int argc, char **argv) {
          int rank;
          MPI_Init(&argc, &argv);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          setvbuf(stdout, NULL, _IOLBF, 0);
          if (!fopen("cache/weights.bin", "rb")) perror("cache/weights.bin");
          printf("rank %d: interpolation weights computed for 86400 cells\n", rank);
          for (int hour = 0; hour < 48; hour++) {
              double mass = 512.25 - hour * 0.01, total;
              if (rank * hour * 130 > 4096) exit(2);
              MPI_Allreduce(&mass, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
              if (!rank) printf("forecast hour %02d  tracer mass %.3f\n", hour, total);
              usleep(100000);
          }
          return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o tracer tracer.c
  command: mpirun --allow-run-as-root --oversubscribe -n 2 ./tracer
  answer:
    category: unknown
    key_line: null
    rank: 1

- name: pool-workers-keep-every-tile-mapped
  files:
    mosaic.py: |
      import glob, multiprocessing, numpy as np
      TILES = {}

      def brightness(path):
          tile = TILES.setdefault(path, np.load(path, mmap_mode="r"))
          return float(tile.mean())

      if __name__ == "__main__":
          paths = sorted(glob.glob("tiles/*.npy"))
          with multiprocessing.Pool(2) as pool:
              for done, _ in enumerate(pool.imap(brightness, paths, 10), 1):
                  if done % 50 == 0:
                      print(f"{done}/{len(paths)} tiles measured", flush=True)
  setup: |
    mkdir tiles
    python -c "import numpy as np; [np.save(f'tiles/{n:04}.npy', np.ones((8, 8))) for n in range(900)]"
  command: ulimit -n 256; python mosaic.py
  answer:
    category: resource-limit
    key_line: ["Too many open files"]

- name: pool-uploads-are-refused-and-counted
  trap: true
  files:
    store.py: |
      import http.server
      class Store(http.server.BaseHTTPRequestHandler):
          seen = 0
          def do_PUT(self):
              self.rfile.read(int(self.headers["Content-Length"]))
              Store.seen += 1
              self.send_response(503 if Store.seen == 2 else 403 if "/eu/" in self.path else 201)
              self.end_headers()
          def log_message(self, *args): pass
      http.server.HTTPServer(("127.0.0.1", 8420), Store).serve_forever()
    publish.py: |
      import logging, sys, time, requests
      from concurrent.futures import ProcessPoolExecutor, as_completed
      logging.basicConfig(level="INFO", format="%(asctime)s %(processName)s %(levelname)s %(message)s")

      def upload(key):
          for attempt in (1, 2, 3):
              time.sleep(0.15)
              reply = requests.put(f"http://localhost:8420/statements/{key}", data=b"%PDF", timeout=5)
              if reply.status_code < 500:
                  break
              logging.error("%s: HTTP %d %s (attempt %d)", key, reply.status_code, reply.reason, attempt)
          reply.raise_for_status()

      keys = [f"{region}/{n}.pdf" for region, count in (("us", 9), ("eu", 3), ("apac", 12)) for n in range(count)]
      missed = 0
      with ProcessPoolExecutor(2) as pool:
          futures = {pool.submit(upload, key): key for key in keys}
          for future in as_completed(futures):
              if error := future.exception():
                  missed += 1
                  logging.error("%s: %s", futures[future], error)
              else:
                  logging.info("%s published", futures[future])
      logging.info("published %d of %d statements", len(keys) - missed, len(keys))
      sys.exit(bool(missed))
  command: python store.py & sleep 1; python publish.py
  answer:
    category: access-denied
    key_line: ["403 Client Error"]

- name: fsdp-rank-runs-out-on-a-long-batch
  made_from: PyTorch, c10/cuda/CUDACachingAllocator.cpp
  files:
    shapes.py: &shapes |
      """The shapes in which accelerator software prints. Nothing here needs a device."""
      import os, random, signal, sys, time
      from datetime import datetime
      NODE = int(os.environ["JOB_COMPLETION_INDEX"])
      HOST = f"train-{NODE}"
      SITE = "/opt/venv/lib/python3.11/site-packages/"
      random.seed(NODE + 5)
      CUDA_HINTS = ("\nCUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might be incorrect."
                    "\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.\n")
      CALL = ["torch/nn/modules/module.py|1739|_wrapped_call_impl|return self._call_impl(*args, **kwargs)",
              "torch/nn/modules/module.py|1750|_call_impl|return forward_call(*args, **kwargs)"]
      BACKWARD = ["torch/_tensor.py|626|backward|torch.autograd.backward(", "torch/autograd/__init__.py|347|backward|_engine_run_backward(",
                  "torch/autograd/graph.py|823|_engine_run_backward|return Variable._execution_engine.run_backward(  # Calls into the C++ engine to run the backward pass"]
      TRAINER = ["/app/finetune.py|188|<module>|main()", "/app/finetune.py|171|main|trainer.train(resume_from_checkpoint=last)",
                 "transformers/trainer.py|2245|train|return inner_training_loop("]
      STEP = TRAINER + ["transformers/trainer.py|2560|_inner_training_loop|tr_loss_step = self.training_step(model, inputs, num_items_in_batch)"]
      FIT = ["/app/fit.py|96|<module>|trainer.fit(model, datamodule=data, ckpt_path=args.resume)",
             "lightning/pytorch/trainer/trainer.py|561|fit|call._call_and_handle_interrupt(",
             "lightning/pytorch/trainer/call.py|48|_call_and_handle_interrupt|return trainer_fn(*args, **kwargs)",
             "lightning/pytorch/trainer/trainer.py|599|_fit_impl|self._run(model, ckpt_path=ckpt_path)"]
      ABSL = ["/app/train.py|240|<module>|app.run(main)", "absl/app.py|316|run|_run_main(main, args)", "absl/app.py|261|_run_main|sys.exit(main(argv))"]
      FILTERED = "--------------------\nFor simplicity, JAX has removed its internal frames from the traceback of the following exception. Set JAX_TRACEBACK_FILTERING=off to include these."
      wait = time.sleep

      def now(form="%Y-%m-%d %H:%M:%S.%f"): return datetime.now().strftime(form)
      def stamp(): return now("%Y-%m-%d %H:%M:%S,%f")[:-3]
      def say(text, prefix=""):
          sys.stderr.write("".join(f"{prefix}{line}\n" for line in text.split("\n")))
          sys.stderr.flush()
      def die(number): signal.signal(number, signal.SIG_DFL); os.kill(os.getpid(), number)
      def log(text, level="INFO"): say(f"{stamp()} {level} {text}")
      def glog(level, where, text, thread="140211873314624"): say(f"{level}{now('%m%d %H:%M:%S.%f')} {thread} {where}] {text}")
      def tsl(level, where, text, prefix=""): say(f"{now()}: {level} {where}] {text}", prefix)
      def c10(level, where, text, rank=None):
          say(("" if rank is None else f"[rank{rank}]:") + f"[{level}{now('%m%d %H:%M:%S.%f')}{random.randrange(1000):03} {where}] {text}")

      def trace(frames, error):
          rows = ["Traceback (most recent call last):"]
          for frame in frames:
              path, line, function, code = frame.split("|", 3)
              rows += [f'  File "{path if path[0] == "/" else SITE + path}", line {line}, in {function}', f"    {code}"]
              if code.startswith("return ") and code.endswith(")"):
                  rows.append(" " * 11 + "^" * (len(code) - 7))
          return "\n".join([*rows, error])

      def native(*functions):
          rows = [("c10::Error::Error(c10::SourceLocation, std::string)", SITE + "torch/lib/libc10.so")]
          rows += [(function, SITE + "torch/lib/libtorch_cuda.so") for function in functions]
          rows += [("<unknown function>", "/lib/x86_64-linux-gnu/libstdc++.so.6"), ("clone", "/lib/x86_64-linux-gnu/libc.so.6")]
          return "".join(f"frame #{n}: {f} + {random.randrange(4096):#x} (0x7f{random.getrandbits(40):010x} in {lib})\n" for n, (f, lib) in enumerate(rows))

      def watchdog(rank, text, where="checkTimeout at /pytorch/torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:632"):
          text = (f"[PG ID 0 PG GUID 0(default_pg) Rank {rank}] Process group watchdog thread terminated with exception: {text}\n"
                  f"Exception raised from {where} (most recent call first):\n"
                  + native("c10d::ProcessGroupNCCL::watchdogHandler()", "c10d::ProcessGroupNCCL::ncclCommWatchdog()"))
          c10("E", "ProcessGroupNCCL.cpp:1895", text, rank)
          say(f"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  {text}")

      def torchrun():
          for text in ("", "*" * 41, "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default, to avoid your system being overloaded, please further tune the variable for optimal performance in your application as needed. ", "*" * 41):
              glog("W", "torch/distributed/run.py:792", text, "1")

      def nccl(ranks, world):
          for rank in ranks:
              local = rank % len(ranks)
              say(f"""cudaDriverVersion 12040
      Bootstrap : Using eth0:10.42.{NODE}.17<0>
      NET/Plugin: Plugin load returned 2 : libnccl-net.so: cannot open shared object file: No such file or directory : when loading libnccl-net.so
      NET/Plugin: Using internal network plugin.
      NET/IB : No device found.
      Using network Socket
      ncclCommInitRank comm 0x55{random.getrandbits(40):x} rank {rank} nranks {world} cudaDev {local} nvmlDev {local} busId {local + 1}8000 - Init START
      Channel 00/0 : {rank}[{local}] -> {(rank + 1) % world}[{(local + 1) % len(ranks)}] via {"NET/Socket/0" if world > len(ranks) and rank == ranks[-1] else "P2P/CUMEM"}
      Connected all rings
      ncclCommInitRank rank {rank} nranks {world} cudaDev {local} - Init COMPLETE""", f"{HOST}:{71 + local}:{140 + local} [{local}] NCCL INFO ")

      def elastic(script, rank, code, size):
          local = rank % size
          wait(0.4)
          for other in range(size):
              if other != local:
                  glog("W", "torch/distributed/elastic/multiprocessing/api.py:897", f"Sending process {71 + other} closing signal SIGTERM", "1")
          wait(0.3)
          glog("E", "torch/distributed/elastic/multiprocessing/api.py:869", f"failed (exitcode: {code}) local_rank: {local} (pid: {71 + local}) of binary: /opt/venv/bin/python", "1")
          last = f"Signal {-code} ({signal.Signals(-code).name}) received by PID {71 + local}" if code < 0 else "To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html"
          say(trace(["/opt/venv/bin/torchrun|8|<module>|sys.exit(main())", "torch/distributed/elastic/multiprocessing/errors/__init__.py|355|wrapper|return f(*args, **kwargs)",
                     "torch/distributed/run.py|918|main|run(args)", "torch/distributed/run.py|909|run|elastic_launch(",
                     "torch/distributed/launcher/api.py|269|launch_agent|raise ChildFailedError("],
                    f"torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n{'=' * 60}\n{script} FAILED\n{'-' * 60}\nFailures:\n  <NO_OTHER_FAILURES>\n{'-' * 60}\n"
                    f"Root Cause (first observed failure):\n[0]:\n  time      : {now('%Y-%m-%d_%H:%M:%S')}\n  host      : {HOST}\n  rank      : {rank} (local_rank: {local})\n"
                    f"  exitcode  : {code} (pid: {71 + local})\n  error_file: <N/A>\n  traceback : {last}\n{'=' * 60}"))
          sys.exit(1)

      def bar(label, count, total, tail="", close=True, pace=0.05):
          for n in range(count + 1):
              sys.stderr.write(f"\r{label}{100 * n // total:3d}%|{'█' * (10 * n // total):10}| {n}/{total} [00:{int(n * pace):02}<{int((total - n) * pace) // 60:02}:{int((total - n) * pace) % 60:02}, {1 / pace:.2f}it/s{tail}]")
              sys.stderr.flush()
              wait(pace)
          if close: say("")

      def steps(first, last, quiet=False):
          for step in range(first, last):
              if not quiet: log(f"step {step * 10} loss {2 + 9 / (step + 8) + random.random() / 20:.4f} grad_norm {0.6 + random.random() / 4:.3f} tok/s {random.randrange(41000, 43000)}")
              wait(0.08)

      def hf_steps(count):
          for n in range(1, count + 1):
              say(f"\r{n // 4:3d}%|          | {n * 10}/4000 [00:{n // 10:02}<00:39, 99.81it/s]\r{' ' * 50}\r"
                  + str({"loss": round(1.1 + 3 / (n + 3), 4), "grad_norm": 0.5 + random.random(), "learning_rate": n * 5e-7, "epoch": round(n / 400, 2)}))
              wait(0.1)

      def lightning():
          say("Using bfloat16 Automatic Mixed Precision (AMP)\nGPU available: True (cuda), used: True\nTPU available: False, using: 0 TPU cores\nHPU available: False, using: 0 HPUs")
      def summary():
          say("LOCAL_RANK: 0 - CUDA_VISIBLE_DEVICES: [0]\n\n  | Name    | Type       | Params | Mode \n" + "-" * 46 + "\n0 | encoder | Encoder    | 86.1 M | train\n1 | head    | Sequential | 1.2 M  | train\n"
              + "-" * 46 + "\n87.3 M    Trainable params\n0         Non-trainable params\n87.3 M    Total params\n349.204   Total estimated model params size (MB)")

      def ds(where, text, level="INFO"): say(f"[{stamp()}] [{level}] [{where}] {text}")
      def ds_start(size):
          ds("runner.py:215:fetch_hostfile", "Unable to find hostfile, will proceed with training with local resources only.", "WARNING")
          ds("launch.py:164:main", f"dist_world_size={size}")
          for rank in range(size):
              ds("launch.py:256:main", f"process {210 + rank} spawned with command: ['/opt/venv/bin/python', '-u', 'finetune.py', '--local_rank={rank}', '--deepspeed', 'zero.json']")
          for rank in range(size):
              ds("real_accelerator.py:239:get_accelerator", "Setting ds_accelerator to cuda (auto detect)")
              say("df: /home/user/.triton/autotune: No such file or directory\n\x1b[93m [WARNING] \x1b[0m async_io requires the dev libaio .so object and headers but these were not found.")
          ds("comm.py:689:init_distributed", "Initializing TorchBackend in DeepSpeed with backend nccl")
          bar("Loading checkpoint shards: ", 4, 4, pace=0.2)
      def ds_end(size, code):
          wait(0.5)
          for rank in range(size): ds("launch.py:319:sigkill_handler", f"Killing subprocess {210 + rank}")
          ds("launch.py:325:sigkill_handler", f"['/opt/venv/bin/python', '-u', 'finetune.py', '--local_rank={size - 1}', '--deepspeed', 'zero.json'] exits with return code = {code}", "ERROR")
          sys.exit(code % 256)

      def vllm(where, text, level="INFO", who=""): say(text, f"{who}{level} {now('%m-%d %H:%M:%S')} [{where}] ")
      def vllm_start(size=1, load=True):
          vllm("__init__.py:239", "Automatically detected platform cuda.")
          vllm("config.py:717", "This model supports multiple tasks: {'generate', 'embed', 'score', 'classify', 'reward'}. Defaulting to 'generate'.")
          vllm("core.py:58", f"Initializing a V1 LLM engine (v0.8.5) with config: model='/models/chat-14b', speculative_config=None, tokenizer_mode=auto, trust_remote_code=False, dtype=torch.bfloat16, max_seq_len=32768, load_format=auto, tensor_parallel_size={size}, pipeline_parallel_size=1, disable_custom_all_reduce=False, quantization=None, enforce_eager=False, kv_cache_dtype=auto, seed=None, enable_prefix_caching=True")
          vllm("topk_topp_sampler.py:69", "FlashInfer is not available. Falling back to the PyTorch-native implementation of top-p & top-k sampling. For the best performance, please install FlashInfer.", "WARNING")
          if load:
              for n in range(7):
                  say(f"\rLoading safetensors checkpoint shards: {100 * n // 6:3d}% Completed | {n}/6 [00:00<00:00,  6.61it/s]")
                  wait(0.15)
              vllm("gpu_model_runner.py:1347", "Model loading took 27.5185 GiB and 1.204113 seconds")
      CORE = ["vllm/v1/engine/core.py|387|run_engine_core|engine_core = EngineCoreProc(*args, **kwargs)", "vllm/v1/engine/core.py|329|__init__|super().__init__(vllm_config, executor_class, log_stats,"]
      def vllm_no_engine(frames, error):
          vllm("core.py:396", "EngineCore failed to start.\n" + trace(CORE + frames, error), "ERROR")
          say("Process EngineCore_0:\n" + trace(["/usr/local/lib/python3.11/multiprocessing/process.py|314|_bootstrap|self.run()", *CORE, *frames], error))
          leak(0)
          wait(0.6)
          say(trace(["/app/generate.py|41|<module>|llm = LLM(**engine_args)", "vllm/entrypoints/llm.py|247|__init__|self.llm_engine = LLMEngine.from_engine_args(",
                     "vllm/v1/engine/core_client.py|398|__init__|self._wait_for_engine_startup()", 'vllm/v1/engine/core_client.py|430|_wait_for_engine_startup|raise RuntimeError("Engine core initialization failed. "'],
                    "RuntimeError: Engine core initialization failed. See root cause above."))
          sys.exit(1)
      def leak(rank):
          c10("W", "ProcessGroupNCCL.cpp:1496", "Warning: WARNING: destroy_process_group() was not called before program exit, which can leak resources. For more info, please see https://pytorch.org/docs/stable/distributed.html#shutdown (function operator())", rank)

      def tf_start(prefix="", device=0):
          for name, line in (("cuFFT", "fft.cc:485"), ("cuDNN", "dnn.cc:8454"), ("cuBLAS", "blas.cc:1452")):
              tsl("E", f"external/local_xla/xla/stream_executor/cuda/cuda_{line}", f"Unable to register {name} factory: Attempting to register factory for plugin {name} when one has already been registered", prefix)
          tsl("W", "tensorflow/compiler/tf2tensorrt/utils/py_utils.cc:38", "TF-TRT Warning: Could not find TensorRT", prefix)
          tsl("I", "tensorflow/core/common_runtime/gpu/gpu_device.cc:2021", f"Created device /job:localhost/replica:0/task:0/device:GPU:0 with 20750 MB memory:  -> device: {device}, name: NVIDIA L4, pci bus id: 0000:00:0{device + 3}.0, compute capability: 8.9", prefix)
          wait(0.3)
      def graph_error(kind, node, text):
          frames = ["/app/train.py|131|<module>|model.fit(train, validation_data=valid, epochs=20, verbose=2)", "keras/src/utils/traceback_utils.py|122|error_handler|raise e.with_traceback(filtered_tb) from None",
                    "tensorflow/python/eager/execute.py|53|quick_execute|tensors = pywrap_tfe.TFE_Py_Execute(ctx._handle, device_name, op_name,"]
          return trace(frames, f"tensorflow.python.framework.errors_impl.{kind}: Graph execution error:\n\nDetected at node {node} defined at (most recent call last):\n"
                       f'  File "/app/train.py", line 131, in <module>\n\n  File "{SITE}keras/src/backend/tensorflow/trainer.py", line 320, in fit\n\n'
                       f'  File "{SITE}keras/src/backend/tensorflow/trainer.py", line 121, in one_step_on_iterator\n\n{text}\n\t [[{{{{node {node}}}}}]] [Op:__inference_one_step_on_iterator_18342]')
      def mpirun(rank):
          say(f"{'-' * 74}\nPrimary job  terminated normally, but 1 process returned\na non-zero exit code. Per user-direction, the job has been aborted.\n{'-' * 74}")
          wait(1)
          say(f"{'-' * 74}\nmpirun detected that one or more processes exited with non-zero status, thus causing\nthe job to be terminated. The first process to do so was:\n\n  Process name: [[40213,1],{rank}]\n  Exit code:    1\n{'-' * 74}")
          sys.exit(1)
      HOROVOD_DOWN = ("Horovod has been shut down. This was caused by an exception on one of the ranks or an attempt to allreduce, allgather or broadcast a tensor after one of the ranks finished execution. "
                      "If the shutdown was caused by an exception, you should see the exception in the log before the first shutdown message.")

      def jax_start(tpu=False, hosts=1):
          glog("I", "xla_bridge.py:927", "Unable to initialize backend 'rocm': module 'jaxlib.xla_extension' has no attribute 'GpuAllocatorConfig'")
          if not tpu: glog("I", "xla_bridge.py:927", "Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so: libtpu.so: cannot open shared object file: No such file or directory")
          glog("I", "train.py:88", f"process {NODE} of {hosts}, {4 * hosts} {'TPU v5 lite' if tpu else 'NVIDIA H100 80GB HBM3'} devices")
          for key, value in dict(checkpoint_period=500, dtype="bfloat16", learning_rate=3e-4, max_target_length=8192, per_device_batch_size=8, remat_policy="minimal", abort_on_nan_loss=True).items():
              glog("I", "config.py:61", f"Config param {key}: {value}")
          wait(0.5)
      def jax_steps(first, last):
          for step in range(first, last):
              glog("I", "train.py:203", f"completed step: {step}, seconds: 0.100, TFLOP/s/device: {160 + random.random():.3f}, loss: {3 + 20 / (step + 4):.3f}")
              wait(0.1)
    job.py: |
      from shapes import *
      torchrun(); nccl(range(4 * NODE, 4 * NODE + 4), 8)
      bar("Loading checkpoint shards: ", 4, 4)
      steps(1, 30, quiet=NODE == 1)
      if NODE == 1:
          say(trace(["/app/sft.py|214|<module>|main()", "/app/sft.py|180|main|loss.backward()", *BACKWARD],
              "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9.27 GiB. GPU 2 has a total capacity of 79.11 GiB of which 6.80 GiB is free. Including non-PyTorch memory, this process has 72.30 GiB memory in use. Of the allocated memory 66.41 GiB is allocated by PyTorch, and 3.95 GiB is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation."), "[rank6]: ")
          elastic("sft.py", 6, 1, 4)
      wait(0.6)
      say("\ntrain-0:71:152 [0] misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer train-1<48122>")
      watchdog(0, "NCCL error: remote process exited or there was a network error, NCCL version 2.21.5\nncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.\nLast error:\nsocketProgress: Connection closed by remote peer train-1<48122>", "checkForNCCLErrorsInternal at /pytorch/torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:2363")
      elastic("sft.py", 0, -6, 4)
  replicas: [python job.py, python job.py]
  answer: {category: gpu-out-of-memory, key_line: ["CUDA out of memory"], replica: 1, rank: 6}

- name: nccl-watchdog-meets-an-ecc-error-after-a-storage-retry
  trap: true
  made_from: PyTorch, c10/cuda/CUDAException.cpp and ProcessGroupNCCL.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      torchrun(); nccl(range(4), 4); steps(1, 15)
      log("shard-00412.tar: ReadTimeoutError: HTTPSConnectionPool(host='data.example.com', port=443): Read timed out. (read timeout=60)", "ERROR")
      steps(15, 17); log("shard-00412.tar: 1.0 GB fetched"); steps(17, 40)
      watchdog(2, "CUDA error: uncorrectable ECC error encountered" + CUDA_HINTS, "c10_cuda_check_implementation at /pytorch/c10/cuda/CUDAException.cpp:43")
      elastic("pretrain.py", 2, -6, 4)
  command: python job.py
  answer: {category: gpu-hardware, key_line: ["uncorrectable ECC error"], rank: 2}

- name: nccl-three-ranks-time-out-on-the-fourth
  made_from: PyTorch, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      nccl([NODE], 4); steps(1, 25)
      wait(15)
      if NODE == 2: wait(600)
      text = f"[Rank {NODE}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2894, OpType=ALLREDUCE, NumelIn=7087872, NumelOut=7087872, Timeout(ms)=15000) ran for {15010 + NODE * 17} milliseconds before timing out."
      c10("E", "ProcessGroupNCCL.cpp:629", text, NODE)
      c10("E", "ProcessGroupNCCL.cpp:2168", f"[PG ID 0 PG GUID 0(default_pg) Rank {NODE}]  failure detected by watchdog at work sequence id: 2894 PG status: last enqueued work: 2905, last completed work: 2893", NODE)
      c10("E", "ProcessGroupNCCL.cpp:681", f"[Rank {NODE}] Some NCCL operations have failed or timed out. Due to the asynchronous nature of CUDA kernels, subsequent GPU operations might run on corrupted/incomplete data.", NODE)
      c10("E", "ProcessGroupNCCL.cpp:695", f"[Rank {NODE}] To avoid data inconsistency, we are taking the entire process down.", NODE)
      watchdog(NODE, text); die(6)
  replicas: [python job.py, python job.py, python job.py, python job.py]
  answer: {category: hang, key_line: ["Watchdog caught collective operation timeout"], replica: 2, rank: 2}

- name: torchrun-second-node-never-joins
  made_from: PyTorch, torch/csrc/distributed/c10d/TCPStore.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      say("== PyTorch ==\nNOTE: CUDA Forward Compatibility mode ENABLED.\n+ torchrun --nnodes=2 --node-rank=0 --nproc-per-node=8 --master-addr=train-0.train --rdzv-conf timeout=8 pretrain.py")
      torchrun(); wait(9)
      say(trace(["/opt/venv/bin/torchrun|8|<module>|sys.exit(main())", "torch/distributed/run.py|909|run|elastic_launch(", "torch/distributed/launcher/api.py|260|launch_agent|result = agent.run()",
          "torch/distributed/elastic/agent/server/api.py|864|_invoke_run|self._initialize_workers(self._worker_group)", "torch/distributed/elastic/agent/server/api.py|500|_rendezvous|rdzv_info = spec.rdzv_handler.next_rendezvous()",
          "torch/distributed/elastic/rendezvous/static_tcp_rendezvous.py|67|next_rendezvous|self._store = TCPStore(  # type: ignore[call-arg]"],
          "torch.distributed.DistStoreError: Timed out after 9 seconds waiting for clients. 1/2 clients joined."))
      sys.exit(1)
  command: python job.py
  answer: {category: rendezvous, key_line: ["1/2 clients joined"]}

- name: transformers-added-token-is-outside-the-embedding
  made_from: PyTorch, aten/src/ATen/native/cuda/Indexing.cu
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      torchrun(); bar("Loading checkpoint shards: ", 3, 3); bar("Map: ", 12, 12)
      say("`use_cache=True` is incompatible with gradient checkpointing. Setting `use_cache=False`.")
      hf_steps(18)
      for block in (212, 377):
          for thread in range(64, 128):
              say(f"/pytorch/aten/src/ATen/native/cuda/Indexing.cu:1422: indexSelectLargeIndex: block: [{block},0,0], thread: [{thread},0,0] Assertion `srcIndex < srcSelectDimSize` failed.")
      say(trace([*STEP, "transformers/trainer.py|3801|compute_loss|outputs = model(**inputs)", *CALL, "transformers/models/llama/modeling_llama.py|571|forward|layer_outputs = decoder_layer(", *CALL,
          "torch/nn/modules/linear.py|125|forward|return F.linear(input, self.weight, self.bias)"], "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx( handle, opa, opb, m, n, k, &falpha, a, CUDA_R_16BF, lda, b, CUDA_R_16BF, ldb, &fbeta, c, CUDA_R_16BF, ldc, compute_type, CUBLAS_GEMM_DEFAULT_TENSOR_OP)`"), "[rank1]: ")
      elastic("finetune.py", 1, 1, 2)
  command: python job.py
  answer: {category: gpu-kernel, key_line: ["srcIndex < srcSelectDimSize"], rank: 1}

- name: transformers-flash-attention-was-built-for-another-torch
  made_from: Transformers, src/transformers/utils/import_utils.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      torchrun(); wait(1)
      for rank in range(2):
          say(trace(["transformers/utils/import_utils.py|1967|_get_module|return importlib.import_module('.' + module_name, self.__name__)", "transformers/modeling_flash_attention_utils.py|36|<module>|from flash_attn.bert_padding import index_first_axis, pad_input, unpad_input  # noqa",
              "flash_attn/flash_attn_interface.py|15|<module>|import flash_attn_2_cuda as flash_attn_gpu"], why := f"ImportError: {SITE}flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: undefined symbol: _ZN3c105ErrorC2ENS_14SourceLocationESs"))
          say("\nThe above exception was the direct cause of the following exception:\n")
          say(trace(["/app/finetune.py|9|<module>|from transformers import Trainer", "transformers/utils/import_utils.py|1969|_get_module|raise RuntimeError("],
              "RuntimeError: Failed to import transformers.trainer because of the following error (look up to see its traceback):\n" + why.removeprefix("ImportError: ")))
      elastic("finetune.py", 0, 1, 2)
  command: python job.py
  answer: {category: missing-dependency, key_line: ["undefined symbol"]}

- name: transformers-finds-a-batch-size-then-cannot-push
  trap: true
  made_from: huggingface_hub, src/huggingface_hub/utils/_http.py; PyTorch, CUDACachingAllocator.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      bar("Loading checkpoint shards: ", 2, 2)
      for size in (64, 32):
          log(f"batch size {size}: CUDA out of memory. Tried to allocate {size / 16:.2f} GiB. GPU 0 has a total capacity of 22.05 GiB of which 1.12 GiB is free.", "WARNING"); wait(0.3)
      say("***** Running training *****\n  Num examples = 64,000\n  Instantaneous batch size per device = 16\n  Total optimization steps = 4,000")
      hf_steps(25); say("Saving model checkpoint to out/checkpoint-250")
      url = "https://hub.example.com/api/models/acme/ticket-router/preupload/main"
      say(trace(["huggingface_hub/utils/_http.py|409|hf_raise_for_status|response.raise_for_status()", "requests/models.py|1024|raise_for_status|raise HTTPError(http_error_msg, response=self)"], f"requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: {url}"))
      say("\nThe above exception was the direct cause of the following exception:\n")
      say(trace([*TRAINER, "/app/callbacks.py|27|on_save|api.upload_folder(repo_id=self.repo, folder_path=folder)", "huggingface_hub/utils/_http.py|473|hf_raise_for_status|raise _format(HfHubHTTPError, message, response) from e"],
          f"huggingface_hub.errors.HfHubHTTPError: (Request ID: Root=1-6f20c1aa-51c0de77)\n\n403 Forbidden: Forbidden: you must use a write token to upload to a repository..\nCannot access content at: {url}.\nMake sure your token has the correct permissions."))
      say("wandb: Find logs at: wandb/run-20261229_140211-k3v9x1/logs"); sys.exit(1)
  command: python job.py
  answer: {category: access-denied, key_line: ["403 Forbidden", "403 Client Error"]}

- name: lightning-node-has-no-fabric-manager
  made_from: PyTorch, c10/cuda/CUDAFunctions.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      say("Seed set to 42"); lightning(); wait(1)
      say(trace([*FIT, "lightning/pytorch/trainer/trainer.py|968|_run|self.strategy.setup_environment()", "lightning/pytorch/accelerators/cuda.py|46|setup_device|_check_cuda_matmul_precision(device)",
          "torch/cuda/__init__.py|523|get_device_properties|_lazy_init()  # will define _get_device_properties", "torch/cuda/__init__.py|319|_lazy_init|torch._C._cuda_init()"],
          "RuntimeError: Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling NumCudaDevices() that might have already set an error? Error 802: system not yet initialized"))
      sys.exit(1)
  command: python job.py; code=$?; echo "syncing lightning_logs (0 files)"; exit $code
  answer: {category: gpu-setup, key_line: ["Error 802"]}

- name: lightning-resumes-from-a-half-written-checkpoint
  made_from: PyTorch, caffe2/serialize/inline_container.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      lightning()
      say(f"{SITE}lightning/pytorch/callbacks/model_checkpoint.py:654: Checkpoint directory /ckpt/asr exists and is not empty.\nRestoring states from the checkpoint path at /ckpt/asr/last.ckpt"); wait(0.7)
      say(trace([*FIT, "lightning/pytorch/trainer/trainer.py|979|_run|self._checkpoint_connector._restore_modules_and_callbacks(ckpt_path)", "lightning/fabric/utilities/cloud_io.py|60|_load|return torch.load(",
          "torch/serialization.py|1432|load|with _open_zipfile_reader(opened_file) as opened_zipfile:", "torch/serialization.py|763|__init__|super().__init__(torch._C.PyTorchFileReader(name_or_buffer))"],
          "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory"))
      sys.exit(1)
  command: python job.py
  answer: {category: bad-checkpoint, key_line: ["failed finding central directory"]}

- name: lightning-ddp-has-an-unused-head
  made_from: PyTorch Lightning, src/lightning/pytorch/strategies/ddp.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      lightning()
      for rank in range(2): say(f"Initializing distributed: GLOBAL_RANK: {rank}, MEMBER: {rank + 1}/2")
      say(f"{'-' * 100}\ndistributed_backend=nccl\nAll distributed processes registered. Starting with 2 processes\n{'-' * 100}\n")
      nccl(range(2), 2); summary(); bar("Sanity Checking DataLoader 0: ", 2, 2); bar("Epoch 0: ", 1, 1840, ", v_num=7", close=False)
      for rank in (1, 0):
          say(trace([*FIT, "lightning/pytorch/strategies/strategy.py|641|__call__|wrapper_output = wrapper_module(*args, **kwargs)", *CALL, "torch/nn/parallel/distributed.py|1528|_pre_forward|if torch.is_grad_enabled() and self.reducer._rebuild_buckets():"],
              "RuntimeError: It looks like your LightningModule has parameters that were not used in producing the loss returned by training_step. If this is intentional, you must enable the detection of unused parameters in DDP, either by setting the string value `strategy='ddp_find_unused_parameters_true'` or by setting the flag in the strategy with `strategy=DDPStrategy(find_unused_parameters=True)`."), f"[rank{rank}]: ")
      leak(0); sys.exit(1)
  command: python job.py
  answer: {category: program-error, key_line: ["parameters that were not used in producing the loss"]}

- name: deepspeed-loss-scale-reaches-its-floor
  made_from: DeepSpeed, deepspeed/runtime/fp16/loss_scaler.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      ds_start(2); hf_steps(14)
      for power in range(16, 0, -1):
          ds("loss_scaler.py:183:update_scale", f"[deepspeed] OVERFLOW! Rank 0 Skipping step. Attempted loss scale: {2 ** power}, reducing to {2 ** (power - 1)}"); wait(0.05)
      for rank in (1, 0):
          say(trace([*STEP, "accelerate/utils/deepspeed.py|275|backward|self.engine.step()", "deepspeed/runtime/zero/stage_1_and_2.py|1867|step|self._update_scale(self.overflow)", "deepspeed/runtime/fp16/loss_scaler.py|175|update_scale|raise Exception("],
              "Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run."), f"[rank{rank}]: ")
      leak(0); ds_end(2, 1)
  command: python job.py
  answer: {category: numerics, key_line: ["Current loss scale already at minimum"]}

- name: deepspeed-cpu-adam-meets-another-toolkit
  made_from: DeepSpeed, op_builder/builder.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      ds_start(4)
      for rank in (2, 0, 3, 1):
          say(trace([*TRAINER, "accelerate/accelerator.py|1899|_prepare_deepspeed|optimizer = DeepSpeedCPUAdam(optimizer.param_groups, **defaults)", "deepspeed/ops/adam/cpu_adam.py|94|__init__|self.ds_opt_adam = CPUAdamBuilder().load()",
              "deepspeed/ops/op_builder/builder.py|540|load|return self.jit_load(verbose)", "deepspeed/ops/op_builder/builder.py|110|assert_no_cuda_mismatch|raise CUDAMismatchException("],
              "deepspeed.ops.op_builder.builder.CUDAMismatchException: >- DeepSpeed Op Builder: Installed CUDA version 11.8 does not match the version torch was compiled with 12.4, unable to compile cuda/cpp extensions without a matching cuda version."), f"[rank{rank}]: ")
      for rank in range(4):
          say(f"Exception ignored in: <function DeepSpeedCPUAdam.__del__ at 0x7f{random.getrandbits(40):x}>\n" + trace(["deepspeed/ops/adam/cpu_adam.py|102|__del__|self.ds_opt_adam.destroy_adam(self.opt_id)"], "AttributeError: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'"))
      ds_end(4, 1)
  command: python job.py
  answer: {category: gpu-setup, key_line: ["Installed CUDA version 11.8 does not match"]}

- name: deepspeed-offload-is-killed-as-host-memory-climbs
  trap: true
  made_from: DeepSpeed, deepspeed/launcher/launch.py and runtime/utils.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      ds_start(4)
      say("Using /home/user/.cache/torch_extensions/py311_cu124 as PyTorch extensions root...\nninja: no work to do.\nLoading extension module cpu_adam...")
      ds("logging.py:107:log_dist", "[Rank 0] Creating torch.bfloat16 ZeRO stage 3 optimizer")
      for stage, used in (("Stage 3 initialize beginning", 61.2), ("Before creating fp16 partitions", 62.0), ("After creating fp16 partitions: 9", 131.8), ("After creating fp32 partitions", 228.5), ("Before initializing optimizer states", 247.9)):
          ds("utils.py:781:see_memory_usage", stage)
          ds("utils.py:782:see_memory_usage", "MA 0.06 GB         Max_MA 1.45 GB         CA 1.52 GB         Max_CA 2 GB ")
          ds("utils.py:789:see_memory_usage", f"CPU Virtual Memory:  used = {used} GB, percent = {used / 2.517:.1f}%"); wait(0.6)
      ds_end(4, -9)
  command: python job.py
  answer: {category: out-of-memory, key_line: ["exits with return code = -9", "used = 247.9 GB"]}

- name: vllm-tensor-parallel-has-a-small-shm
  made_from: NCCL, src/misc/shmutils.cc; vLLM, vllm/v1/executor/multiproc_executor.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      vllm_start(2, load=False)
      for rank in range(2):
          who = f"\x1b[1;36m(VllmWorker rank={rank} pid={301 + rank})\x1b[0;0m "
          vllm("pynccl.py:69", "vLLM is using nccl==2.21.5", who=who); wait(0.3)
      for rank in range(2):
          me = f"{HOST}:{301 + rank}:{301 + rank} [{rank}]"
          say(f"\n{me} misc/shmutils.cc:72 NCCL WARN Error: failed to extend /dev/shm/nccl-Qx{rank}f7A to 9637892 bytes\n\n{me} misc/shmutils.cc:113 NCCL WARN Error while creating shared memory segment /dev/shm/nccl-Qx{rank}f7A (size 9637888)")
          for place in ("transport/shm.cc:114", "transport.cc:33", "init.cc:1263", "init.cc:1548"): say(f"{me} NCCL INFO {place} -> 2")
      for rank in range(2):
          vllm("multiproc_executor.py:435", "WorkerProc failed to start.\n" + trace(["vllm/v1/worker/gpu_worker.py|135|init_device|init_worker_distributed_environment(self.vllm_config, self.rank,", "vllm/distributed/device_communicators/pynccl.py|99|__init__|self.comm: ncclComm_t = self.nccl.ncclCommInitRank(",
              'vllm/distributed/device_communicators/pynccl_wrapper.py|256|NCCL_CHECK|raise RuntimeError(f"NCCL error: {error_str}")'], "RuntimeError: NCCL error: unhandled system error (run with NCCL_DEBUG=INFO for details)"), "ERROR", f"\x1b[1;36m(VllmWorker rank={rank} pid={301 + rank})\x1b[0;0m ")
      vllm_no_engine(["vllm/v1/executor/multiproc_executor.py|370|wait_for_ready|raise e from None"], "Exception: WorkerProc initialization failed due to an exception in a background process. See stack trace for root cause.")
  command: python job.py
  answer: {category: shared-memory, key_line: ["failed to extend /dev/shm/nccl-", "Error while creating shared memory segment"]}

- name: vllm-heads-do-not-divide-among-three-gpus
  made_from: vLLM, vllm/config.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      vllm("__init__.py:239", "Automatically detected platform cuda.")
      vllm("run_batch.py:431", "args: Namespace(input_file='/data/prompts.jsonl', output_file='/data/answers.jsonl', model='/models/chat-14b', tensor_parallel_size=3, gpu_memory_utilization=0.9, max_model_len=None, dtype='auto')"); wait(1)
      vllm("config.py:1770", "Defaulting to use mp for distributed inference")
      say(trace(["vllm/entrypoints/openai/run_batch.py|441|<module>|asyncio.run(main(args))", "/usr/local/lib/python3.11/asyncio/runners.py|190|run|return runner.run(main)", "vllm/engine/arg_utils.py|1275|create_engine_config|config = VllmConfig(",
          "vllm/config.py|3861|__post_init__|self.model_config.verify_with_parallel_config(self.parallel_config)", "vllm/config.py|919|verify_with_parallel_config|raise ValueError("],
          "ValueError: Total number of attention heads (40) must be divisible by tensor parallel size (3)."))
      sys.exit(1)
  command: python job.py
  answer: {category: bad-arguments, key_line: ["must be divisible by tensor parallel size"]}

- name: vllm-rejects-a-prompt-then-its-engine-faults
  trap: true
  made_from: vLLM, vllm/v1/engine/core.py and async_llm.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      vllm_start()
      for n in range(30):
          vllm("loggers.py:111", f"Engine 000: Avg prompt throughput: {8000 + random.random() * 900:.1f} tokens/s, Avg generation throughput: {1400 + random.random() * 90:.1f} tokens/s, Running: {60 + n} reqs, Waiting: 0 reqs, GPU KV cache usage: {40 + n * 1.3:.1f}%, Prefix cache hit rate: 31.0%"); wait(0.1)
          if n in (6, 19):
              vllm("serving_chat.py:200", "Error in preprocessing prompt inputs\n" + trace(["vllm/entrypoints/openai/serving_engine.py|255|_validate_input|raise ValueError("], f"ValueError: This model's maximum context length is 32768 tokens. However, you requested {40000 + n * 71} tokens in the messages, Please reduce the length of the messages."), "ERROR")
      vllm("core.py:398", "EngineCore encountered a fatal error.\n" + trace(["vllm/v1/engine/core.py|413|run_busy_loop|self._process_engine_step()", "vllm/v1/engine/core.py|203|step|output = self.model_executor.execute_model(scheduler_output)",
          "vllm/v1/worker/gpu_model_runner.py|1187|execute_model|valid_sampled_token_ids = sampled_token_ids.tolist()"], "RuntimeError: CUDA error: an illegal memory access was encountered" + CUDA_HINTS), "ERROR")
      dead = trace(["vllm/v1/engine/async_llm.py|357|output_handler|outputs = await engine_core.get_output_async()", "vllm/v1/engine/core_client.py|716|get_output_async|raise self._format_exception(outputs) from None"], "vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue. See stack trace (above) for the root cause.")
      vllm("async_llm.py:399", "AsyncLLM output_handler failed.\n" + dead, "ERROR")
      for n in range(89): vllm("async_llm.py:324", f"Request chatcmpl-{random.getrandbits(128):032x} failed (engine dead).")
      say(dead); leak(0); sys.exit(1)
  command: python job.py
  answer: {category: gpu-kernel, key_line: ["an illegal memory access was encountered"]}

- name: jax-tpu-step-does-not-fit-in-hbm
  made_from: JAX on libtpu, the XLA TPU compiler's memory report
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      jax_start(tpu=True); glog("I", "train.py:150", "number parameters: 6.738 billion"); wait(2)
      report = "\n\nTotal hbm usage >= 27.66G:\n    reserved        258.00M\n    program          8.58G\n    arguments       18.83G\n\nOutput size 18.83G; shares 18.83G with arguments.\n\n  Largest program allocations in hbm:\n"
      for n in range(1, 21):
          report += (f'\n  {n}. Size: {688 // (1 + n // 6):.2f}M\n     Operator: op_name="jit(train_step)/jit(main)/transpose(jvp(Decoder))/layers_{32 - n}/mlp/dot_general" source_file="/app/layers.py" source_line=118\n'
                     f"     Shape: bf16[4,{8192 // (1 + n // 6)},11008]{{2,1,0:T(8,128)(2,1)}}\n     XLA label: fusion.{900 + n * 13} = fusion(bitcast.{n * 7}, param.{n}), kind=kOutput, calls=fused_computation.{n * 11}\n     Allocation type: HLO temp\n     ==========================\n")
      say(trace([*ABSL, "/app/train.py|196|main|state, metrics = train_step(state, batch, rng)"], "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory space hbm. Used 27.41G of 15.75G hbm. Exceeded hbm capacity by 11.66G." + report + FILTERED))
      sys.exit(1)
  command: python job.py
  answer: {category: gpu-out-of-memory, key_line: ["Ran out of memory in memory space hbm"]}

- name: jax-tpu-is-held-by-another-process
  made_from: JAX, jax/_src/xla_bridge.py
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      glog("I", "train.py:71", "work dir /runs/vit-l16, TPU_WORKER_ID=0, topology 2x2"); wait(2)
      why = "UNKNOWN: TPU initialization failed: open(/dev/vfio/2): Device or resource busy: Device or resource busy; Couldn't open iommu group /dev/vfio/2"
      say(trace(["jax/_src/xla_bridge.py|911|backends|backend = _init_backend(platform)", "jaxlib/xla_client.py|207|make_tpu_client|return make_tfrt_tpu_c_api_client(options)"], "jaxlib.xla_extension.XlaRuntimeError: " + why))
      say("\nDuring handling of the above exception, another exception occurred:\n")
      say(trace([*ABSL, "/app/train.py|74|main|mesh = make_mesh(jax.devices())", "jax/_src/xla_bridge.py|1106|devices|return get_backend(backend).devices()", "jax/_src/xla_bridge.py|927|backends|raise RuntimeError(err_msg)"],
          f"RuntimeError: Unable to initialize backend 'tpu': {why} (set JAX_PLATFORMS='' to automatically choose an available backend)"))
      sys.exit(1)
  command: python job.py
  answer: {category: gpu-setup, key_line: ["TPU initialization failed"]}

- name: jax-gpu-host-loses-a-task-outside-the-record
  made_from: XLA, xla/tsl/distributed_runtime/coordination/coordination_service.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      jax_start(hosts=4); jax_steps(0, 35); wait(10)
      status = ("UNAVAILABLE: The following tasks are unhealthy (stopped sending heartbeats):\n/job:jax_worker/replica:0/task:3\n"
                "The tasks have crashed. Check the task logs for an earlier error, or scheduler events (e.g. preemption, eviction) to debug further.")
      tsl("E", "external/xla/xla/tsl/distributed_runtime/coordination/coordination_service.cc:1436", "Use error polling to propagate the following error to all tasks: " + status)
      glog("E", "coordination_service_agent.cc:332", "Polled an error from coordination service (this can be an error from this or another task).", "    412")
      glog("F", "client.h:77", "Terminating process because the JAX distributed service detected fatal errors. This most likely indicates that another task died; see the other task logs for more details. Disable Python buffering, i.e. `python -u`, to be sure to see all the previous output. absl::Status: " + status + "\n\nRPC: /tensorflow.CoordinationService/PollForError", "    412")
      say("*** Check failure stack trace: ***")
      for name in ("absl::log_internal::LogMessage::SendToLog()", "absl::log_internal::LogMessageFatal::~LogMessageFatal()", "tsl::CoordinationServiceAgent::SetError()", "tsl::RPCState<>::OnCompleted()", "start_thread"): say(f"    @     0x7f{random.getrandbits(40):010x}  {name}")
      say('Fatal Python error: Aborted\n\nThread 0x00007f8590a1c740 (most recent call first):\n  File "/app/train.py", line 199 in main\n  File "/app/train.py", line 240 in <module>')
      die(6)
  command: python job.py
  answer: {category: peer-lost, key_line: ["stopped sending heartbeats", "/job:jax_worker/replica:0/task:3"]}

- name: jax-gpu-trains-past-allocator-warnings-and-exits-silently
  trap: true
  made_from: XLA, xla/tsl/framework/bfc_allocator.cc and service/slow_operation_alarm.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      jax_start()
      for size in (16.02, 32.27):
          tsl("W", "external/xla/xla/tsl/framework/bfc_allocator.cc:310", f"Allocator (GPU_0_bfc) ran out of memory trying to allocate {size}GiB with freed_by_count=0. The caller indicates that this is not a failure, but this may mean that there could be performance gains if more memory were available.")
      tsl("E", "external/xla/xla/service/slow_operation_alarm.cc:73", "Trying algorithm eng0{} for conv (bf16[8,512,64,64]{3,2,1,0}, u8[0]{0}) custom-call is taking a while..."); wait(0.4)
      tsl("E", "external/xla/xla/service/slow_operation_alarm.cc:140", "The operation took 1.402113s")
      jax_steps(0, 55); os._exit(1)
  command: python job.py
  answer: {category: unknown, key_line: null}

- name: tensorflow-image-has-an-older-cudnn
  made_from: XLA, xla/stream_executor/cuda/cuda_dnn.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      tf_start(); say("Found 48211 files belonging to 37 classes.\nEpoch 1/20"); wait(1)
      for _ in range(2):
          say(f"E0000 00:00:{time.time():.6f}     118 cuda_dnn.cc:522] Loaded runtime CuDNN library: 9.0.0 but source was compiled with: 9.3.0.  CuDNN library needs to have matching major version and equal or higher minor version. If using a binary install, upgrade your CuDNN library.  If building from sources, make sure the library loaded at runtime is compatible with the version specified during compile configuration.")
      text = "DNN library initialization failed. Look at the errors above for more details."
      tsl("W", "tensorflow/core/framework/op_kernel.cc:1841", "OP_REQUIRES failed at xla_ops.cc:577 : FAILED_PRECONDITION: " + text)
      say(graph_error("FailedPreconditionError", "StatefulPartitionedCall", text)); sys.exit(1)
  command: python job.py
  answer: {category: gpu-setup, key_line: ["Loaded runtime CuDNN library"]}

- name: horovod-one-rank-reads-a-corrupt-record
  trap: true
  made_from: Horovod, horovod/common/common.h; TensorFlow, tsl/lib/io/record_reader.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      tag = "[1,{}]<stderr>:".format
      for rank in range(4): tf_start(tag(rank), rank)
      for step in range(30):
          say(f"[1,0]<stdout>:step {step * 50} loss {6.9 - step / 20:.3f} images/s {random.randrange(2900, 3100)}"); wait(0.08)
      text = "corrupted record at 73400912"
      tsl("W", "tensorflow/core/framework/op_kernel.cc:1840", "OP_REQUIRES failed at iterator_ops.cc:912 : DATA_LOSS: " + text, tag(2))
      say(graph_error("DataLossError", "IteratorGetNext", text), tag(2)); wait(0.4)
      for rank in (0, 3, 1):
          for _ in range(4): tsl("W", "tensorflow/core/framework/op_kernel.cc:1840", "OP_REQUIRES failed at mpi_ops.cc:497 : UNKNOWN: " + HOROVOD_DOWN, tag(rank))
          say(graph_error("UnknownError", "DistributedSGD_Allreduce/HorovodAllreduce_grads_0", HOROVOD_DOWN), tag(rank))
      mpirun(0)
  command: python job.py
  answer: {category: bad-data, key_line: ["corrupted record at"], rank: 2}

- name: horovod-shuts-down-over-a-stalled-rank
  made_from: Horovod, horovod/common/stall_inspector.cc
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      tag = "[1,{}]<stderr>:".format
      for rank in range(4): say(f"[1,{rank}]<stdout>:rank {rank} of 4 on cuda:{rank}, 31250 samples")
      for step in range(25):
          say(f"[1,0]<stdout>:Train Epoch: 1 [{step * 640}/31250]\tLoss: {2.3 - step / 30:.6f}"); wait(0.08)
      for level, mark in (("W", ""), ("E", "!")):
          wait(6)
          say(f"[{now()}: {level} horovod/common/stall_inspector.cc:{105 if mark else 107}] One or more tensors were submitted to be reduced, gathered or broadcasted by subset of ranks and are waiting for remainder of ranks for more than 6 seconds. This may indicate that different ranks are trying to submit different tensors or that only subset of ranks is submitting tensors, which will cause deadlock. \nMissing ranks:\n"
              f"3{mark}: [allreduce.fc.bias, allreduce.fc.weight, allreduce.layer1.0.bn1.bias, allreduce.layer1.0.bn1.weight, allreduce.layer1.0.bn2.bias, allreduce.layer1.0.bn2.weight ...]", tag(0))
      say('One or more rank (marked by "!") is stalled for longer than 12 seconds. Will shutdown.', tag(0))
      for rank in (1, 0, 2):
          say(trace(["/app/train.py|118|<module>|optimizer.step()", "horovod/torch/optimizer.py|324|step|self.synchronize()", "horovod/torch/mpi_ops.py|1290|synchronize|raise HorovodInternalError(e)"], "horovod.common.exceptions.HorovodInternalError: " + HOROVOD_DOWN), tag(rank))
      mpirun(1)
  command: python job.py
  answer: {category: hang, key_line: ["are waiting for remainder of ranks", "is stalled for longer than", "3!: [allreduce", "3: [allreduce"], rank: 3}

- name: rocm-kernel-touches-an-unmapped-page
  made_from: ROCm ROCR-Runtime, runtime/hsa-runtime/core/runtime/runtime.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      for _ in range(2): say("/opt/amdgpu/share/libdrm/amdgpu.ids: No such file or directory")
      log("torch 2.6.0+rocm6.2.4 on AMD Instinct MI250X, custom deformable attention: on")
      for size in (75497472, 37748736, 18874368):
          say(f"MIOpen(HIP): Warning [IsEnoughWorkspace] [GetSolutionsFallback WTI] Solver <GemmFwdRest>, workspace required: {size}, provided ptr: 0 size: 0")
      bar("epoch 0: ", 30, 30, ", loss=4.11"); log("epoch 0 mAP 0.114"); bar("epoch 1: ", 17, 30, ", loss=3.62", close=False)
      say("Memory access fault by GPU node-4 (Agent handle: 0x5612c9e03b40) on address 0x7f1d52a00000. Reason: Page not present or supervisor privilege.")
      die(6)
  command: python job.py; exit $?
  answer: {category: gpu-kernel, key_line: ["Memory access fault by GPU"]}

- name: rocm-wheel-has-no-kernels-for-the-card
  made_from: rocBLAS, library/src/tensile_host.cpp
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      torchrun(); log("torch 2.1.2+rocm5.6, 2 devices"); bar("Loading checkpoint shards: ", 3, 3, pace=0.3); log("warm-up pass")
      folder = SITE + "torch/lib/rocblas/library"
      say(f"\nrocBLAS error: Cannot read {folder}/TensileLibrary.dat: No such file or directory for GPU arch : gfx942\n List of available TensileLibrary Files : ")
      for arch in ("1030", "906", "1100", "90a", "900", "908"): say(f'"{folder}/TensileLibrary_lazy_gfx{arch}.dat"')
      elastic("embed.py", 0, -6, 2)
  command: python job.py
  answer: {category: gpu-setup, key_line: ["for GPU arch : gfx942"], rank: 0}

- name: nccl-job-is-stopped-by-a-gpu-off-the-bus
  made_from: PyTorch, c10/cuda/CUDAException.cpp; nvidia-smi
  files:
    shapes.py: *shapes
    job.py: |
      from shapes import *
      torchrun(); nccl(range(2 * NODE, 2 * NODE + 2), 4); steps(1, 35, quiet=NODE == 1)
      if NODE == 0: wait(600)
      say(trace(["/app/pretrain.py|301|<module>|main()", "/app/pretrain.py|262|main|running += loss.item()"], "RuntimeError: CUDA error: unspecified launch failure" + CUDA_HINTS), "[rank3]: ")
      try:
          elastic("pretrain.py", 3, 1, 2)
      finally:
          say("+ nvidia-smi -L\nGPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-5c1e7a02-93bd-4e61-a7f0-2d84c6b19e35)\nUnable to determine the device handle for gpu 0000:28:00.0: GPU is lost.  Reboot the system to recover this GPU\n+ exit 1")
  replicas: [python job.py, python job.py]
  answer: {category: gpu-hardware, key_line: ["GPU is lost"], replica: 1, rank: 3}
