PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/pip install --quiet --constraint constraints/test.txt
PYTEST := -m pytest -n auto --maxprocesses 4
QUICK := $(PYTEST) -m "not slow and not lengthy and not framework" --ignore tests/laws
COMPILE := $(BIN)/uv pip compile --quiet --upgrade --no-header --no-annotate --python-version 3.11 pyproject.toml

.PHONY: demo quick test test-lengthy docs laws laws-long test-lowest test-newest test-peers constraints lint format bench bench-peers pictures

demo: $(VENV)/installed
	$(BIN)/seqcut split sample_data/farm.csv --steps 24 --predict 24

quick: $(VENV)/installed-for-quick
	$(BIN)/python $(QUICK)

test: laws
	$(BIN)/python $(PYTEST) -m "not lengthy" --ignore tests/laws

test-lengthy: $(VENV)/installed-for-tests
	$(BIN)/python $(PYTEST) -m "lengthy and not peers" --ignore tests/laws

laws: $(VENV)/installed-for-tests
	$(BIN)/python $(PYTEST) tests/laws

laws-long: $(VENV)/installed-for-tests
	SEQCUT_LAW_EXAMPLES=5000 $(BIN)/python $(PYTEST) tests/laws

# The quick tests at each end of the ranges in pyproject.toml, each in a venv of its own.
test-lowest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-lowest test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/$@
	$(BIN)/uv pip install --quiet --python $(VENV)/$@ --compile-bytecode --resolution $(RESOLUTION) --editable ".[quick]"
	$(VENV)/$@/bin/python $(QUICK)

test-peers: $(VENV)/installed-for-tests $(VENV)/peers/installed
	PYTHONPATH=$(abspath $(VENV))/peers $(BIN)/python $(PYTEST) -m peers

# Moves the pinned versions to the newest releases. Commit the result once make test and make test-peers pass.
constraints: $(BIN)/uv
	$(COMPILE) --extra test --output-file constraints/test.txt
	echo torch | $(COMPILE) --extra peers --excludes - --output-file constraints/peers.txt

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

bench-peers: $(VENV)/installed-for-tests $(VENV)/peers/installed
	PYTHONPATH=$(abspath $(VENV))/peers $(BIN)/python benchmarks/run.py trees styles $(ARGS)

# A broken link is a warning, and so fails the build.
docs: $(VENV)/installed-for-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir $(VENV)/doctrees . site

pictures: $(VENV)/installed-for-tests
	$(BIN)/python docs/pictures/draw.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-quick: pyproject.toml constraints/test.txt | $(BIN)/pip
	$(INSTALL) --editable ".[quick]"
	touch $@ $(VENV)/installed

$(VENV)/installed-for-docs: pyproject.toml constraints/test.txt | $(BIN)/pip
	$(INSTALL) --editable ".[docs]"
	touch $@ $(VENV)/installed

$(VENV)/installed-for-tests: pyproject.toml constraints/test.txt | $(BIN)/pip
	$(INSTALL) --editable ".[test]"
	touch $@ $(VENV)/installed-for-quick $(VENV)/installed-for-docs $(VENV)/installed

# In a folder of their own, so that their pandas does not replace the venv's. They share the venv's torch.
$(VENV)/peers/installed: constraints/peers.txt | $(BIN)/uv
	rm -rf $(@D)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --target $(@D) --requirements constraints/peers.txt
	touch $@
