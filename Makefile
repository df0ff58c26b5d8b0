PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-installs test-aarch64 lint

demo: .venv/installed
	$(BIN)/deckg-demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-installs: .venv/installed
	$(BIN)/pytest tests/shipping/matrix.py $(ARGS)

test-aarch64: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/shipping/aarch64.sh .venv/aarch64 $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
