# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
TEST_BIN := .venv/bin
DEMO_BIN := .venv-demo/bin

.PHONY: demo test test-gpu lint clean

demo: $(DEMO_BIN)/.installed
	$(DEMO_BIN)/python examples/suggest_for_three_vendors.py
	@echo
	$(DEMO_BIN)/launchcfg suggest examples/vcopy.hsaco -n 2^20 -d MI250X --explain
	@echo
	$(DEMO_BIN)/launchcfg sweep examples/vcopy.cl
	@echo
	$(DEMO_BIN)/launchcfg profile --confirm -- $(DEMO_BIN)/python examples/opencl_program.py

test: $(TEST_BIN)/.installed
	@# Tests start hundreds of processes, and Python may be set not to keep their bytecode.
	$(TEST_BIN)/python -m compileall -q launchcfg
	$(TEST_BIN)/pytest -q -n auto --maxprocesses 8

test-gpu: $(TEST_BIN)/.installed
	$(TEST_BIN)/pytest -q -m gpu

lint: $(TEST_BIN)/.installed
	$(TEST_BIN)/ruff check .
	$(TEST_BIN)/ruff format --check .
	$(TEST_BIN)/mypy
	$(TEST_BIN)/lint-imports
	$(CC) -std=gnu11 -O1 -Wall -Wextra -Wshadow -Werror -shared -fPIC -o /dev/null launchcfg/profiling/tracer/*.c

clean:
	rm -rf .venv .venv-demo .tools build dist launchcfg.egg-info

$(TEST_BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(TEST_BIN)/pip install -q -e '.[test,lint]'
	touch $@

$(DEMO_BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO_BIN)/pip install -q -e '.[cpu]'
	touch $@
