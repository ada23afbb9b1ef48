PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--generate-hashes --no-header --no-annotate

.PHONY: run test lint bench chaos lock

run: .venv/requirements.installed
	$(BIN)/reviewhub serve --sample $(if $(PORT),--port $(PORT))

test: .venv/requirements-dev.installed
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

bench: .venv/requirements-dev.installed
	$(BIN)/python -m benchmarks $(if $(PEER),--peer $(PEER)) $(ARGS)

chaos: .venv/requirements-dev.installed
	$(BIN)/python -m chaos $(ARGS)

lock:
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ReviewHub needs Python 3.11 or newer, not %d.%d. Choose another with: make PYTHON=python3.11" % sys.version_info[:2])'
	$(PYTHON) -m venv --clear .venv

.venv/%.installed: %.txt pyproject.toml $(BIN)/pip
	@echo "Installing $< into .venv"
	@$(PIP) install --require-hashes -r $<
	@$(PIP) install --no-deps --editable .
	@touch $@
