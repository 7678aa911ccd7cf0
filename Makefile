# Every target does its own set-up. docs/testing.md describes them.

PYTHON ?= python3
# The tests wait about as much as they work.
JOBS ?= $(shell expr 2 \* `nproc`)
BIN := $(CURDIR)/.venv/bin
PYTEST := $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder --durations 10
# The oldest Python that hosts may have. The variable lets pyenv find it.
OLDEST := PYENV_VERSION=3.9 python3.9
HOST_SIDE := tests/unit/core tests/unit/agent tests/unit/metadata
INTEGRATION := $(wildcard tests/integration/test_*.py) tests/integration/api
# These start first, or one worker would still be at them when the others have finished.
LONGEST := tests/integration/test_single_host.py tests/integration/test_soak.py

.PHONY: test test-oldest test-vm test-with release lint setup packages
.NOTPARALLEL:

test: lint test-oldest
	$(PYTEST) $(LONGEST) tests/system $(filter-out $(LONGEST),$(INTEGRATION)) tests/unit

test-vm: setup
	tests/tools/install-packages tests/vm/packages.txt
	$(BIN)/pytest tests/vm

test-oldest:
ifeq ($(shell $(OLDEST) -c 'print("found")' 2>/dev/null),found)
	$(OLDEST) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet hypothesis pytest pytest-timeout PyYAML
	.venv-oldest/bin/pytest --quiet $(HOST_SIDE) --ignore tests/unit/core/test_engine_model.py
else
	@echo "Not run: the host side's unit tests on Python 3.9, because there is no python3.9."
endif

# The playbooks on another ansible-core, and the agent on another Python.
CORE ?= ansible-core~=2.16.0
HOST_PYTHON ?= $(BIN)/python
TESTS ?= $(addprefix tests/integration/test_,install.py single_host.py fleet.py drill.py demo.py)
test-with: setup
	$(PYTHON) -m venv --clear .venv-with
	.venv-with/bin/pip install --quiet '$(CORE)' --requirement meta/ee-requirements.txt
	HOSTGRACE_TEST_ANSIBLE_BIN=$(CURDIR)/.venv-with/bin HOSTGRACE_TEST_HOST_PYTHON=$(HOST_PYTHON) $(PYTEST) $(TESTS)

release:
	$(PYTHON) -m venv .venv-release
	.venv-release/bin/pip install --quiet ansible-core antsibull-docs galaxy-importer
	PATH="$(CURDIR)/.venv-release/bin:$$PATH" tests/tools/build-release

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" tests/tools/lint-collection

setup: packages .venv/installed

packages:
	tests/tools/install-packages tests/packages.txt

.venv/installed: tests/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement $<
	touch $@

.PHONY: demo
demo: .venv-demo/installed
	@.venv-demo/bin/python -m tests.demo

.venv-demo/installed:
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet 'ansible-core>=2.16'
	touch $@

.PHONY: bench
bench: setup
	$(BIN)/python -m tests.bench $(ROWS)
