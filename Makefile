# Every target needs only python3 and make, and installs the rest under .tools and .venv.
UV := .tools/bin/uv
BIN := .venv/bin
export UV_SYSTEM_CERTS := true

.PHONY: demo test lint test-local test-cluster bench reference lock

demo: .venv/ready
	@$(BIN)/python tools/demo.py

test: lint test-local test-cluster

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-local: .venv/ready
	tools/install-test-servers
	$(BIN)/pytest --ignore tests/cluster

# Two clusters: the second rotates its logs early, and its tests may restart its parts.
test-cluster: .venv/ready
	tools/with-cluster --or-without --image $(BIN)/pytest -n 4 tests/cluster --ignore tests/cluster/rotating
	CLUSTER_LOG_MAX_SIZE=1Mi tools/with-cluster --or-without $(BIN)/pytest tests/cluster/rotating

bench: .venv/ready
	tools/cluster install
	$(BIN)/python -m bench

reference: .venv/ready
	$(BIN)/python tools/reference.py >docs/reference.md

lock: $(UV)
	$(UV) pip compile $(LOCK) -o requirements/image.txt
	$(UV) pip compile $(LOCK) --group dev -c requirements/image.txt -o requirements/dev.txt
LOCK := -q pyproject.toml --all-extras --universal --python-version 3.11 --generate-hashes \
	--no-annotate --custom-compile-command "make lock"

.venv/ready: $(UV) pyproject.toml requirements/dev.txt
	$(UV) venv -q --allow-existing --python '>=3.11' .venv
	$(UV) pip sync -q --compile-bytecode --python .venv requirements/dev.txt
	$(UV) pip install -q --python .venv --no-deps --editable .
	@touch $@

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install -q uv==0.13.15
