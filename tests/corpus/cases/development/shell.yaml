- name: shell-unbound-variable
  files:
    run.sh: |
      set -euo pipefail
      echo "Preparing run on $(hostname)"
      mkdir -p out
      echo "Syncing shards"
      python prepare.py --bucket "$DATA_BUCKET"
  command: bash run.sh
  answer: {category: bad-arguments, key_line: ["DATA_BUCKET: unbound variable"]}

- name: shell-one-replica-lacks-its-shard
  files:
    run.sh: |
      set -e
      echo "Worker $JOB_COMPLETION_INDEX starting"
      sleep 1
      cp "shards/part-$JOB_COMPLETION_INDEX.txt" input.txt
      for pass in $(seq 30); do echo "pass $pass: $(wc -l < shards/part-0.txt) records"; sleep 1; done
  setup: mkdir shards; seq 500 | tee shards/part-0.txt > shards/part-1.txt
  replicas: [bash run.sh, bash run.sh, bash run.sh]
  answer: {category: missing-file, key_line: ["cannot stat 'shards/part-2.txt'"], replica: 2}

- name: shell-command-not-found-under-xtrace
  trap: true
  files:
    run.sh: |
      set -ex
      rm out/DONE || true
      mkdir -p out
      seq 1000 > out/ids.txt
      s5cmd cp out/ids.txt s3://results/
  command: bash run.sh
  answer: {category: missing-dependency, key_line: ["s5cmd: command not found"]}

- name: shell-binary-for-another-architecture
  setup: cp /bin/true convert; printf '\267' | dd of=convert bs=1 seek=18 conv=notrunc
  command: echo "Converting the model"; ./convert --to gguf
  answer: {category: missing-dependency, key_line: ["Exec format error"]}

- name: shell-grep-ends-the-script-silently
  trap: true
  files:
    run.sh: |
      set -euo pipefail
      ls checkpoints || echo "Nothing to resume from"
      for epoch in 1 2 3 4 5 6; do echo "epoch $epoch accuracy 0.8$epoch" | tee -a train.log; sleep 0.2; done
      best=$(grep "best accuracy" train.log | tail -1)
      echo "$best"
  command: bash run.sh
  answer: {category: unknown, key_line: null}

- name: shell-prints-nothing
  command: test -f /data/READY && python train.py
  answer: {category: unknown, key_line: null}
