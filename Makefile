# `make` regenerates and rebuilds. `make demo` and `make test` also do all set-up.
PYTHON ?= python3
VENV ?= .venv
WHEELS ?= wheels
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

NATIVE_SOURCES = $(shell find runtime/native spec -type f) $(wildcard generated/rlxops_generated/native/*)

.PHONY: all gen check audit demo test pin lint site bench hardware wheels platforms oldest clean

# A second make, so that it sees the files that gen has just written.
all: gen
	@$(MAKE) --no-print-directory $(VENV)/built

gen: $(VENV)/ready
	PYTHONPATH=codegen $(BIN)/python -m rlxops_codegen $(GEN_FLAGS)

check: $(VENV)/ready
	PYTHONPATH=codegen $(BIN)/python -m rlxops_codegen --check $(GEN_FLAGS)

demo: all
	$(BIN)/python examples/demo.py

test: all $(VENV)/dev-ready
	scripts/install-test-tools
	$(BIN)/python -m pytest -n auto $(PYTEST_FLAGS)

pin: all $(VENV)/dev-ready
	PYTHONPATH=tests $(BIN)/python tests/tools/test_pinned_digests.py

audit: all
	$(BIN)/rlxops audit backends codegen examples generated runtime tools --reader env.get

lint: $(VENV)/dev-ready audit
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

site: $(VENV)/dev-ready
	$(BIN)/mkdocs build

bench: all
	$(BIN)/rlxops bench

# With the Python that has your PyTorch. It needs no network if $(WHEELS) exists.
hardware:
	$(PYTHON) scripts/hardware.py $(WHEELS) $(HARDWARE_FLAGS)

wheels:
	$(PYTHON) scripts/requirements.py --hardware | \
		$(PYTHON) -m pip download --quiet -d $(WHEELS) $(WHEEL_FLAGS) $(or $(PACKAGES),-r /dev/stdin)

# Windows, macOS, Hexagon and a browser, as far as Linux can stand in for them.
platforms: all $(VENV)/dev-ready
	scripts/install-platform-tools $(BIN)/python
	CI=true $(BIN)/python -m pytest -n auto tests/platforms $(PYTEST_FLAGS)

oldest:
	PYTHON=$(PYTHON) scripts/try-oldest-versions bfloat16 chart cuda12 dask oneapi opengl parity sweep torch wgpu

clean:
	rm -rf build $(VENV)/built

$(VENV)/ready: pyproject.toml scripts/requirements.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python scripts/requirements.py > $(VENV)/requirements.txt
	$(PIP) -r $(VENV)/requirements.txt
	touch $@

$(VENV)/dev-ready: $(VENV)/ready
	$(BIN)/python scripts/requirements.py dev > $(VENV)/dev-requirements.txt
	$(PIP) -r $(VENV)/dev-requirements.txt
	touch $@

$(VENV)/built: $(VENV)/ready $(NATIVE_SOURCES)
	PATH="$(abspath $(BIN)):$$PATH" $(PIP) --no-build-isolation --no-deps -Cbuild-dir=build/native -e .
	@# As pip does for a wheel, so that the import is quick even where Python writes no bytecode.
	$(BIN)/python -m compileall -q backends codegen generated runtime tools
	touch $@
