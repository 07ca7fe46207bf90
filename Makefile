PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo quick test test-lowest test-peers lint format bench pictures

demo: $(VENV)/installed
	$(BIN)/seqcut split sample_data/farm.csv --steps 24 --predict 24

quick: $(VENV)/installed-for-quick
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not slow and not framework"

# Every dependency at the floor that pyproject.toml gives it, in a venv of its own.
test-lowest: $(VENV)/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --quiet --python $(VENV)/lowest --compile-bytecode --resolution lowest-direct --editable ".[quick]"
	$(VENV)/lowest/bin/pytest -n auto --maxprocesses 4 -m "not framework"

test: $(VENV)/installed-for-tests
	$(BIN)/pytest -n auto --maxprocesses 4

test-peers: $(VENV)/installed-for-tests $(VENV)/peers/installed
	PYTHONPATH=$(abspath $(VENV))/peers $(BIN)/pytest -m peers tests/test_docs.py tests/jobs/score

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/installed-for-tests
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

bench: $(VENV)/installed-for-tests
	$(BIN)/python benchmarks/run.py $(ARGS)

pictures: $(VENV)/installed-for-tests
	$(BIN)/python docs/pictures/draw.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# In a folder of their own, so that their pandas does not replace the venv's. seqcut itself stays the checkout's.
$(VENV)/peers/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --no-compile --target $(VENV)/peers ".[peers]"
	rm -r $(VENV)/peers/seqcut*
	touch $@

$(VENV)/installed-for-quick: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[quick]"
	touch $@ $(VENV)/installed

$(VENV)/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@ $(VENV)/installed-for-quick $(VENV)/installed
