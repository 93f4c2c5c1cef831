# Held-out jobs in Go, Rust, C and C++, some under mpirun. The answers are model-labelled.

- name: go-compactor-loses-its-traces-then-indexes-past-the-end
  trap: true
  files:
    main.go: |
      package main
      import ("log"; "net"; "sort"; "time")
      func percentile(values []float64, share float64) float64 {
        sort.Float64s(values)
        return values[int(share*float64(len(values)))]
      }
      func main() {
        if _, err := net.Dial("tcp", "127.0.0.1:4317"); err != nil {
          log.Printf("ERROR traces export: %v", err)
        }
        latencies := make([]float64, 1440)
        for _, share := range []float64{0.5, 0.9, 0.99, 1} {
          log.Printf("INFO wrote quantile %g = %.1f", share, percentile(latencies, share))
          time.Sleep(300 * time.Millisecond)
        }
      }
  setup: go build -trimpath -o compactor main.go
  command: ./compactor
  answer: {category: program-error, key_line: ["index out of range [1440]"]}

- name: go-splitter-keeps-a-file-for-each-customer
  files:
    main.go: |
      package main
      import ("fmt"; "log/slog"; "os")
      var writers = map[int]*os.File{}
      func route(customer int) error {
        file, err := os.Create(fmt.Sprintf("out/customer=%d.jsonl", customer))
        if err != nil { return fmt.Errorf("creating writer: %w", err) }
        writers[customer] = file
        return nil
      }
      func main() {
        log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
        for customer := 1; customer <= 5000; customer++ {
          if err := route(customer); err != nil {
            log.Error("split failed", "err", fmt.Errorf("routing event %d: %w", customer*37, err))
            for id := 1; id <= 60; id++ { log.Info("flushed buffer", "shard", id) }
            log.Info("shutdown complete")
            os.Exit(1)
          }
          if customer%200 == 0 { log.Info("progress", "customers", customer, "errors", 0) }
        }
      }
  setup: go build -trimpath -o splitter main.go; mkdir out
  command: ulimit -n 1024; ./splitter
  answer: {category: resource-limit, key_line: ["too many open files"]}

- name: go-one-worker-fills-its-volume-and-the-rest-echo
  files:
    main.go: |
      package main
      import ("bufio"; "fmt"; "log"; "net"; "os"; "time")
      func coordinate() {
        listener, _ := net.Listen("tcp", "127.0.0.1:7070")
        var workers []net.Conn
        for len(workers) < 2 {
          conn, _ := listener.Accept()
          log.Printf("worker joined from %s", conn.RemoteAddr())
          workers = append(workers, conn)
        }
        for round := 1; ; round++ {
          for _, conn := range workers { fmt.Fprintln(conn, round) }
          for _, conn := range workers {
            if _, err := bufio.NewReader(conn).ReadString('\n'); err != nil {
              log.Fatalf("round %d: lost worker %s: %v", round, conn.RemoteAddr(), err)
            }
          }
          log.Printf("round %d merged", round)
          time.Sleep(300 * time.Millisecond)
        }
      }
      func main() {
        if len(os.Args) == 1 { coordinate() }
        time.Sleep(500 * time.Millisecond)
        conn, _ := net.Dial("tcp", "127.0.0.1:7070")
        for {
          var round int
          if _, err := fmt.Fscanln(conn, &round); err != nil {
            log.Fatalf("reading from coordinator: %v", err)
          }
          path := fmt.Sprintf("%s/run-%04d.sst", os.Args[1], round)
          if err := os.WriteFile(path, make([]byte, 1<<20), 0o644); err != nil {
            log.Fatalf("spilling sorted run: %v", err)
          }
          log.Printf("spilled run %d", round)
          fmt.Fprintln(conn, "ok")
        }
      }
  setup: |
    go build -trimpath -o extsort main.go
    mkdir -p /data/spill-1 /data/spill-2; mount -t tmpfs -o size=5m spill /data/spill-2
  replicas: [./extsort, ./extsort /data/spill-1, ./extsort /data/spill-2]
  answer: {category: disk-full, key_line: ["no space left on device"], replica: 2}

- name: go-leader-waits-for-a-member-that-never-joins
  files:
    main.go: |
      package main
      import ("fmt"; "log"; "net"; "os"; "time")
      func main() {
        if os.Getenv("JOB_COMPLETION_INDEX") != "0" {
          time.Sleep(500 * time.Millisecond)
          conn, _ := net.Dial("tcp", "127.0.0.1:7946")
          log.Print("registered with the leader, waiting for the start signal")
          _, err := fmt.Fscanln(conn, new(string))
          log.Fatalf("waiting for the start signal: %v", err)
        }
        listener, _ := net.ListenTCP("tcp", &net.TCPAddr{Port: 7946})
        listener.SetDeadline(time.Now().Add(8 * time.Second))
        members := []net.Conn{nil}
        for len(members) < 3 {
          log.Printf("waiting for peers (%d/3)", len(members))
          conn, err := listener.Accept()
          if err != nil {
            log.Fatalf("cluster did not form: only %d of 3 members joined: %v", len(members), err)
          }
          members = append(members, conn)
        }
      }
  setup: go build -trimpath -o pagerank main.go
  replicas: [./pagerank, ./pagerank]
  answer: {category: rendezvous, key_line: ["cluster did not form"]}

- name: rust-counter-cannot-grow-its-table
  files:
    main.rs: |
      use std::collections::HashMap;
      fn main() {
          let mut counts: HashMap<u64, u32> = HashMap::new();
          eprintln!("[INFO  kmers] counting 31-mers in reads.fq");
          for kmer in 1..2_000_000_000u64 {
              *counts.entry(kmer.wrapping_mul(0x9E3779B97F4A7C15)).or_default() += 1;
              if kmer % 1_000_000 == 0 {
                  eprint!("\r{} M k-mers", kmer / 1_000_000);
              }
          }
      }
  setup: rustc -O -o kmers main.rs
  command: ulimit -v 300000; exec ./kmers
  answer: {category: out-of-memory, key_line: ["memory allocation of"]}

- name: rust-ingest-meets-text-that-is-not-utf-8
  files:
    main.rs: |
      use std::{fs::File, io::{BufRead, BufReader}, sync::mpsc, thread};
      fn main() {
          let (sender, receiver) = mpsc::channel();
          let reader = thread::Builder::new().name("reader".into()).spawn(move || {
              for path in std::env::args().skip(1) {
                  let mut rows = 0;
                  for line in BufReader::new(File::open(&path).unwrap()).lines() {
                      rows += !line.expect("failed to read a row").is_empty() as usize;
                  }
                  sender.send((path, rows)).unwrap();
              }
          }).unwrap();
          for (path, rows) in receiver {
              println!("INFO ingest: loaded file={path} rows={rows}");
          }
          reader.join().unwrap();
      }
  setup: |
    rustc -O -o ingest main.rs
    for part in 1 2 3; do seq -f '%g,Lyon' 900 > suppliers-$part.csv; done
    printf '901,Orl\xe9ans\n' >> suppliers-3.csv
  command: ./ingest suppliers-*.csv
  answer: {category: bad-data, key_line: ["stream did not contain valid UTF-8"]}

- name: cpp-tracker-skips-a-calibration-then-segfaults
  trap: true
  files:
    track.cpp: |
      #include <filesystem>
      #include <iostream>
      #include <map>
      struct Module { double gain = 1; };
      int main() {
        try {
          std::cout << std::filesystem::file_size("calib/override.db") << std::endl;
        } catch (const std::exception &e) {
          std::cerr << "[error] " << e.what() << "; using nominal constants" << std::endl;
        }
        std::map<int, Module *> modules;
        for (int id = 0; id < 64; id++) modules[id] = new Module;
        double energy = 0;
        for (int event = 0; event < 9000; event++) {
          energy += modules[event / 100]->gain;
          if (event % 500 == 0) std::cout << "[info] processed " << event << " events" << std::endl;
        }
        std::cout << energy << std::endl;
      }
    run.sh: |
      set -e
      echo "Reconstructing run 3184"
      ./track
      echo "Staging out"
  setup: g++ -std=c++17 -o track track.cpp
  command: bash run.sh
  answer: {category: crash, key_line: ["Segmentation fault"]}

- name: c-frame-ring-does-not-fit-in-shared-memory
  files:
    ring.c: |
      #include <fcntl.h>
      #include <stdio.h>
      #include <string.h>
      #include <sys/mman.h>
      int main(void) {
        for (int camera = 0; camera < 8; camera++) {
          char name[32];
          snprintf(name, sizeof name, "/frames-%d", camera);
          int error = posix_fallocate(shm_open(name, O_CREAT | O_RDWR, 0600), 0, 24 << 20);
          if (error) {
            fprintf(stderr, "stitch: cannot size /dev/shm%s: %s\n", name, strerror(error));
            return 1;
          }
          fprintf(stderr, "stitch: camera %d ready, 8 frames of 3 MiB\n", camera);
        }
      }
  setup: gcc -o stitch ring.c
  command: ./stitch
  answer: {category: shared-memory, key_line: ["cannot size /dev/shm/frames-2"]}

- name: mpi-rank-lacks-its-mesh-partition
  files:
    flow.c: |
      #include <errno.h>
      #include <mpi.h>
      #include <stdio.h>
      #include <string.h>
      int main(int argc, char **argv) {
        int rank, size; char path[64];
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        if (!rank) { printf("Case: cavity\nnProcs: %d\nReading the mesh\n", size); fflush(stdout); }
        MPI_Barrier(MPI_COMM_WORLD);
        snprintf(path, sizeof path, "mesh/part.%d", rank);
        if (!fopen(path, "r")) {
          fprintf(stderr, "[%d] FATAL IO ERROR:\n[%d] %s: %s\n", rank, rank, path, strerror(errno));
          MPI_Abort(MPI_COMM_WORLD, 1);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o flow flow.c; mkdir mesh; touch mesh/part.{0,1,2}
  command: mpirun --allow-run-as-root --oversubscribe -n 4 ./flow
  answer: {category: missing-file, key_line: ["mesh/part.3: No such file"], rank: 3}

- name: mpi-time-step-is-too-long-for-one-domain
  files:
    heat.c: |
      #include <math.h>
      #include <mpi.h>
      #include <stdio.h>
      int main(int argc, char **argv) {
        int rank; float u[64] = {[32] = 1}, next[64] = {0};
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        float courant = rank == 1 ? 0.62 : 0.25;
        for (int step = 1; step <= 2000; step++) {
          float peak = 0, all;
          for (int i = 1; i < 63; i++) next[i] = u[i] + courant * (u[i-1] - 2 * u[i] + u[i+1]);
          for (int i = 1; i < 63; i++) {
            if (!isfinite(u[i] = next[i])) {
              printf("rank %d: T = %f in cell %d at step %d, stopping\n", rank, u[i], i, step);
              fflush(stdout);
              MPI_Abort(MPI_COMM_WORLD, 9);
            }
            peak = fmaxf(peak, fabsf(u[i]));
          }
          MPI_Allreduce(&peak, &all, 1, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
          if (!rank && step % 20 == 0) { printf("step %4d  max T %.4e\n", step, all); fflush(stdout); }
        }
        return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o heat heat.c -lm
  command: mpirun --allow-run-as-root --oversubscribe -n 3 ./heat
  answer: {category: numerics, key_line: ["rank 1: T = "], rank: 1}

- name: mpi-rank-waits-for-a-lock-until-the-job-is-deleted
  files:
    sweep.c: |
      #include <fcntl.h>
      #include <mpi.h>
      #include <stdio.h>
      #include <sys/file.h>
      #include <unistd.h>
      int main(int argc, char **argv) {
        int rank;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        setlinebuf(stdout);
        for (int sweep = 1; sweep <= 100; sweep++) {
          usleep(250000);
          if (rank == 2 && sweep % 6 == 0) flock(open("samples.lock", O_CREAT, 0600), LOCK_EX);
          printf("rank %d: sweep %d/100 done, exchanging replicas\n", rank, sweep);
          MPI_Barrier(MPI_COMM_WORLD);
        }
        return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o sweep sweep.c
  command: exec mpirun --allow-run-as-root --oversubscribe --tag-output -n 3 ./sweep
  timeout: 75
  answer: {category: hang, key_line: null, rank: 2}
