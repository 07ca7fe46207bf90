PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint format bench pictures

demo: $(VENV)/installed
	$(BIN)/seqcut split sample_data/farm.csv --steps 24 --predict 24

test: $(VENV)/installed-for-tests
	$(BIN)/pytest -n auto --maxprocesses 4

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

$(VENV)/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@ $(VENV)/installed
