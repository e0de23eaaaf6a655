PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test lint bench gpu soak

install: .venv/.serving ## The serving install: no torch.

demo: install ## TWEETS=file streams your own; DASHBOARD=1 stays up to show the page.
	@deploy/demo/run

test: lint
	deploy/require java redis-server redis-cli kcat promtool chromium
	deploy/services jars >/dev/null
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.benchmarking ## DATA=folder; ONLY=names picks some of the benchmarks.
	$(BIN)/python -m benchmarks --data "$(DATA)" $(OPTIONS) $(ONLY)

gpu: .venv/.developing ## DATA=folder. Swaps in onnxruntime-gpu, then tests and benchmarks CUDA.
	$(BIN)/uv pip uninstall --python $(BIN)/python onnxruntime
	$(BIN)/uv pip install --python $(BIN)/python --reinstall-package onnxruntime-gpu 'onnxruntime-gpu[cuda,cudnn]'
	$(BIN)/pytest -m gpu
	$(BIN)/pytest tests/training
	$(BIN)/python -m benchmarks --data "$(DATA)" $(OPTIONS) gpu

soak: .venv/.developing ## A million tweets through 200 random faults. SEED=n; OPTIONS=--help.
	$(BIN)/python -m tests.soak --seed $(or $(SEED),1) $(OPTIONS)

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sentuit needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

EVERYTHING := .[aws,dashboard,parquet,registry,train]
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.venv/.serving: pyproject.toml | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable '.[dashboard]'
	@touch $@

.venv/.developing: pyproject.toml | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable '$(EVERYTHING)' --group test
	@touch $@ .venv/.serving

.venv/.benchmarking: .venv/.developing
	$(INSTALL) --editable '$(EVERYTHING)' --group bench
	@touch $@
