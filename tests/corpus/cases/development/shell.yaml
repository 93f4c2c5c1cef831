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
