PYTHON ?= python3
BIN := .venv/bin
# One more than there are cores, since many tests wait for Kafka.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
# Tests start hundreds of commands, which should not each compile the source again.
PYTEST = env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal

.PHONY: demo test test-quick lint kafka bench faults

demo: .venv/installed
	$(BIN)/streamids demo

test: .venv/installed-dev
	$(PYTEST)

test-quick: .venv/installed-dev
	$(PYTEST) -m 'not slow'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/installed-dev
	$(BIN)/python -m tests.apache_kafka

faults: .venv/installed-dev
	$(BIN)/python -m tests.faults

bench: .venv/installed-dev .venv-peers/installed
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m benchmarks $(ONLY) $(if $(SIZE),--size $(SIZE))

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
