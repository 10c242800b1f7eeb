PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
# On all cores, where pip would use one.
COMPILE := $(BIN)/python -m compileall -qq -j0

.PHONY: run demo test test-real lint bench chaos constraints

run: .venv/.installed
	$(BIN)/sitrep serve

demo: .venv/.installed
	$(BIN)/python -m demo $(FAULT)

test: .venv/.installed-dev
	@$(BIN)/python -m tests.needs
	@$(COMPILE) core adapters bot
	@# More workers than cores, since most tests wait on a stand-in.
	@PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q --workers 7

# Against a real Kubernetes control plane, OpenSearch and VictoriaMetrics, which it fetches into build/.
test-real: .venv/.installed-dev
	@$(BIN)/python -m tests.needs --real
	$(BIN)/pytest --need-programs tests/real

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m bench

chaos: .venv/.installed-dev
	$(BIN)/python -m chaos

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable --exclude uv > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sitrep needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	@$(COMPILE) .venv/lib || true
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e '.[dev]'
	@$(COMPILE) .venv/lib || true
	@touch $@ .venv/.installed
