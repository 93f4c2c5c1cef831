- name: go-nil-pointer-in-a-goroutine
  files:
    main.go: |
      package main

      import ("log"; "time")

      type shard struct{ rows int }

      func compact(id int, s *shard) { log.Printf("compacted shard %d: %d rows", id, s.rows) }

      func main() {
        shards := map[int]*shard{0: {120}, 1: {98}}
        for id := 0; id < 3; id++ {
          go compact(id, shards[id])
          time.Sleep(100 * time.Millisecond)
        }
      }
  setup: go build -o job main.go
  timeout: 120
  command: ./job
  answer: {category: program-error, key_line: ["panic: runtime error: invalid memory address"]}

- name: go-cause-ends-the-line
  trap: true
  files:
    main.go: |
      package main

      import ("fmt"; "log"; "os")

      func snapshot() error {
        if err := os.WriteFile("backup/db.snap", make([]byte, 3<<20), 0o644); err != nil {
          return fmt.Errorf("flush snapshot: %w", err)
        }
        return nil
      }

      func main() {
        if _, err := os.ReadFile("backup/last.json"); err != nil {
          log.Printf("level=error msg=\"no earlier backup, taking a full one\" err=%q", err)
        }
        log.Print("level=info msg=\"dumped 12 tables\"")
        if err := snapshot(); err != nil {
          log.Fatal(fmt.Errorf("run backup: database \"orders\": %w", err))
        }
      }
  setup: go build -o job main.go; mkdir backup; mount -t tmpfs -o size=1m backup backup
  timeout: 120
  command: ./job
  answer: {category: disk-full, key_line: ["no space left on device"]}
