# Every target needs only python3 and make, and installs the rest under .tools and .venv.
UV := .tools/bin/uv
BIN := .venv/bin
export UV_SYSTEM_CERTS := true

.PHONY: demo test lint test-local test-cluster test-pods test-rotating test-servers \
	test-trainers record-trainers record-torchrun in-spare-time bench reference lock

demo: .venv/ready
	@$(BIN)/python tools/demo.py

# The targets of one line run side by side. The tests of rotation mostly wait, and need no image.
test:
	$(MAKE) -j .venv/ready test-servers
	$(MAKE) -j test-rotating in-spare-time
	$(MAKE) test-local
	$(MAKE) test-pods

in-spare-time:
	nice -n 19 $(MAKE) lint
	if tools/with-cluster --possible; then nice -n 19 tools/cluster prebuild .; fi

test-servers:
	tools/install-test-servers

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-local: .venv/ready test-servers
	$(BIN)/pytest -n auto --dist worksteal --ignore tests/cluster

test-cluster: test-pods test-rotating

# These mostly wait for their pods, so there are more workers than cores. The node weighs as much as
# all of them, or they would starve it.
test-pods: .venv/ready
	CLUSTER_CPU_WEIGHT=6 tools/with-cluster --or-without --image \
		$(BIN)/pytest -n 6 --maxschedchunk 1 tests/cluster --ignore tests/cluster/rotating

# A cluster of their own: it rotates its logs early, and the tests restart its parts.
test-rotating: .venv/ready
	CLUSTER_LOG_MAX_SIZE=1Mi tools/with-cluster --or-without $(BIN)/pytest tests/cluster/rotating

# The real training libraries. They are large, so they are no part of `make test`.
test-trainers: .venv/ready .venv-trainers/ready
	$(TRAINERS) $(BIN)/pytest tests/trainers

record-trainers: .venv/ready .venv-trainers/ready
	$(TRAINERS) $(BIN)/python -m tests.trainers.record
TRAINERS := TRAINERS_PYTHON=.venv-trainers/bin/python

record-torchrun: .venv/ready .venv-trainers/ready
	tools/with-cluster --image $(BIN)/python -m tests.torchrun.record

# This takes hours, so each result is kept until the code changes, and a run that was stopped goes on.
BENCHMARKS := $(basename $(notdir $(shell grep -l '^def measure' bench/*.py)))
MEASURED := $(shell find archive monitors reader sidecar -type f ! -name '*.pyc') Dockerfile requirements/image.txt

bench: $(BENCHMARKS:%=.bench/%.md)
	@cat $^

.bench/%.md: bench/%.py $(MEASURED) | .venv/ready
	@tools/cluster install && mkdir -p .bench
	$(BIN)/python -m bench $* >$@.part
	@mv $@.part $@

reference: .venv/ready
	$(BIN)/python tools/reference.py >docs/reference.md

lock: $(UV)
	$(UV) pip compile $(LOCK) -c requirements/image-limits.txt -o requirements/image.txt
	sed '/^typer==/,/[^\\]$$/d' requirements/image.txt | \
		$(UV) pip compile $(LOCK) --group dev -c - -o requirements/dev.txt
LOCK := -q pyproject.toml --all-extras --universal --python-version 3.11 --generate-hashes \
	--no-annotate --custom-compile-command "make lock"

.venv/ready: $(UV) pyproject.toml requirements/dev.txt
	$(UV) venv -q --allow-existing --python '>=3.11' .venv
	$(UV) pip sync -q --compile-bytecode --python .venv requirements/dev.txt
	$(UV) pip install -q --python .venv --no-deps --editable .
	@touch $@

# pip installs torch, so that its own settings can point it to a build for the CPU.
.venv-trainers/ready: $(UV) requirements/trainers.txt
	$(UV) venv -q --clear --seed --python 3.11 .venv-trainers
	.venv-trainers/bin/pip install -q -c requirements/trainers.txt torch
	$(UV) pip install -q --compile-bytecode --python .venv-trainers -r requirements/trainers.txt
	@touch $@

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install -q uv==0.13.15
