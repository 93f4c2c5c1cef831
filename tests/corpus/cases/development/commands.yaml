# Held-out shell scripts and the commands they run. The answers are model-labelled.

- name: psql-migration-has-a-rotated-password
  files:
    database.sh: &database |
      export PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
      chmod 755 /; install -d -o postgres /pg; echo current > /pg/password; cd /pg
      as_postgres() { setpriv --reuid postgres --regid postgres --clear-groups "$@"; }
      as_postgres initdb -N -D data -A scram-sha-256 --pwfile password
      as_postgres pg_ctl -D data -l log -o "-k /pg -c fsync=off" -w start
    migrate.sh: |
      set -euo pipefail
      until pg_isready; do sleep 1; done
      for file in migrations/*.sql; do
        echo "Applying $file"
        psql -v ON_ERROR_STOP=1 -f "$file"
      done
    migrations/0042_add_region.sql: "ALTER TABLE accounts ADD COLUMN region text;"
  setup: bash -e database.sh
  command: PGHOST=127.0.0.1 PGUSER=postgres PGPASSWORD=previous bash migrate.sh
  answer: {category: access-denied, key_line: ["password authentication failed"]}

- name: psql-restore-ignores-a-drop-then-copies-a-short-row
  trap: true
  files:
    database.sh: *database
    load.sh: |
      set -e
      trap 'echo "Load failed at line $LINENO"' ERR
      echo "Preparing the staging table"
      psql -c 'DROP TABLE staging_trips' || true
      psql -c 'CREATE TABLE staging_trips (id int, station text, minutes int)'
      for file in trips-*.csv; do
        echo "Loading $file"
        psql -c "\copy staging_trips FROM $file CSV"
      done
  setup: |
    bash -e database.sh
    for month in 01 02 03; do seq -f '%g,Harbour,14' 3000 > trips-$month.csv; done
    echo 3001,Harb >> trips-03.csv
  command: PGHOST=127.0.0.1 PGUSER=postgres PGPASSWORD=current bash load.sh
  answer: {category: bad-data, key_line: ["missing data for column"]}

- name: shell-archive-fills-the-backup-volume
  trap: true
  files:
    backup.sh: |
      set -euo pipefail
      log() { echo "[$(date +%T)] $*"; }
      trap 'log "Removing the lock"; rm -f /backup/.lock' EXIT
      touch /backup/.lock
      log "Pruning old archives"
      rm /backup/daily/*.old || log "Nothing to prune"
      for folder in config uploads; do
        log "Archiving $folder"
        tar -cf - /srv/$folder | gzip > /backup/$folder.tar.gz
      done
      log "Backup complete"
  setup: |
    mkdir -p /srv/{config,uploads} /backup; mount -t tmpfs -o size=4m backup /backup
    seq 100 > /srv/config/site.ini; head -c 9M /dev/urandom > /srv/uploads/video.mp4
  command: bash backup.sh
  answer: {category: disk-full, key_line: ["No space left on device"]}

- name: shell-download-host-does-not-resolve
  files:
    fetch.sh: |
      set -eux
      mkdir -p reference
      curl -fSL --retry 2 --retry-all-errors -o reference/genome.fa.gz \
        http://mirror.data.invalid/GRCh38/genome.fa.gz
      gunzip reference/genome.fa.gz
  command: sh fetch.sh
  answer: {category: network, key_line: ["Could not resolve host"]}

- name: make-pipeline-runs-a-tool-without-its-library
  files:
    hts.c: "int open_reads(void) { return 0; }"
    call.c: "int open_reads(void); int main(void) { return open_reads(); }"
    Makefile: |
      all: calls.vcf
      sorted.txt: reads.txt ; sort -n $< > $@
      calls.vcf: sorted.txt ; ./bin/callvariants --min-depth 10 $< > $@
      .DELETE_ON_ERROR:
  setup: |
    mkdir bin; seq 1000 > reads.txt
    gcc -shared -fPIC -Wl,-soname,libhts.so.3 -o libhts.so hts.c
    gcc -o bin/callvariants call.c -L. -lhts; rm libhts.so
  command: make all
  answer: {category: missing-dependency, key_line: ["error while loading shared libraries"]}

- name: shell-report-may-not-write-to-its-volume
  files:
    report.sh: |
      set -e
      echo "Running as uid $(id -u)"
      echo "Summing $(wc -l < usage.tsv) usage records"
      awk '{ total += $1 } END { print total }' usage.tsv > /reports/usage-2026-03.txt
      echo "Report written"
  setup: chmod 755 / /app; mkdir -m 755 /reports; seq 5230 > usage.tsv; chmod 644 *
  command: setpriv --reuid 1000 --regid 1000 --clear-groups sh report.sh
  answer: {category: access-denied, key_line: ["Permission denied"]}

- name: shell-entrypoint-rejects-its-environment
  files:
    entrypoint.sh: |
      set -e
      die() { printf '\033[31m✗ %s\033[0m\n' "$*" >&2; exit 1; }
      echo "==> snapshot-tool 1.8.2"
      echo "==> Checking the settings"
      echo "    RETENTION_DAYS=${RETENTION_DAYS:=14}"
      case $STORAGE_BACKEND in
        s3 | gcs | azure) ;;
        *) die "STORAGE_BACKEND must be one of s3, gcs, azure (got '$STORAGE_BACKEND')" ;;
      esac
  command: STORAGE_BACKEND=minio bash entrypoint.sh
  answer: {category: bad-arguments, key_line: ["STORAGE_BACKEND must be one of"]}

- name: shell-quiet-upload-fails-after-a-harmless-git-error
  trap: true
  files:
    publish.sh: |
      set -e
      version=$(git describe --tags || echo dev)
      echo "Publishing the catalogue, version $version"
      for table in products prices stock; do
        seq 2000 | gzip > $table.csv.gz
        echo "Exported $table"
        sleep 1
      done
      echo "Uploading"
      curl -sf -T '{products,prices,stock}.csv.gz' http://127.0.0.1:9000/catalogue/
      echo "Published"
  command: bash publish.sh
  answer: {category: unknown, key_line: null}

- name: shell-smoke-check-ends-on-a-test
  files:
    verify.sh: |
      set -e
      echo "Verifying the restored snapshot"
      for table in users orders; do
        echo "Counting $table"
        rows=$(sqlite3 restored.db "SELECT count(*) FROM $table")
        [ "$rows" -gt 0 ]
      done
      echo "The snapshot is good"
  setup: |
    sqlite3 restored.db 'CREATE TABLE users (id); CREATE TABLE orders (id)'
    sqlite3 restored.db 'INSERT INTO users VALUES (1)'
  command: sh verify.sh
  answer: {category: unknown, key_line: null}
