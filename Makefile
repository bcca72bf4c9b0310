PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint kafka bench faults

demo: .venv/installed
	$(BIN)/streamids demo

test: .venv/installed-dev
	$(BIN)/pytest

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
	$(BIN)/python -m benchmarks $(ONLY)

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
