BIN := .venv/bin
INSTALL := $(BIN)/pip install --disable-pip-version-check --constraint constraints.txt
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

# The first Python on the path that the lock file has wheels for.
SUPPORTED := import sys; assert (3, 11) <= sys.version_info < (3, 15); print(sys.executable)
PYTHON ?= $(shell for v in 3 3.14 3.13 3.12 3.11; do python$$v -c '$(SUPPORTED)' 2>/dev/null && break; done)

.PHONY: demo test test-installs test-aarch64 lint lock

demo: .venv/with-server
	$(BIN)/deckg-demo $(ARGS)

# The slowest tests mostly wait on a network, so three run at once even on two cores.
test: .venv/with-dev
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

test-installs: .venv/with-dev
	$(BIN)/pytest tests/shipping/matrix.py $(ARGS)

test-aarch64: | $(BIN)/uv
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/shipping/aarch64.sh .venv/aarch64 $(ARGS)

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Locked versions stay while they satisfy pyproject.toml. `make lock ARGS=--upgrade` takes the newest.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--no-emit-package pip --custom-compile-command 'make lock' --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	"$(or $(PYTHON),$(error DecKG needs Python 3.11 to 3.14. Install one, or name it: make PYTHON=/path/to/python))" -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(INSTALL) uv

.venv/with-server: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[server]'
	touch $@

# On Linux, PyPI's torch brings several GB of CUDA, which the tests never use. So the CPU build goes in first.
.venv/with-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --index-url $(TORCH_INDEX) --retries 0 --timeout 10 --no-deps torch 2>/dev/null \
		|| echo "The CPU build of torch is out of reach, so torch will come from PyPI."
	$(INSTALL) --editable '.[dev]'
	touch $@
