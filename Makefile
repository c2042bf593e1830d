# Each target installs what it needs into .venv first, so a fresh checkout needs no other step.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= 2
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: help demo test lint docs test-galera soak bench servers

help:  ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.product  ## simulate a plant, load it, and train the three models
	$(BIN)/plantroom demo $(ARGS)

test: $(VENV)/.dev  ## run the tests on every engine that is installed
	$(BIN)/pytest -n $(JOBS) --dist loadfile $(ARGS)

lint: $(VENV)/.dev  ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.product  ## generate the command reference
	$(BIN)/python -m plantroom.cli.reference > docs/commands.md

test-galera: $(VENV)/.dev  ## run the tests that need a three-node Galera cluster
	$(BIN)/pytest -m galera $(ARGS)

soak: $(VENV)/.dev  ## interrupt loads with faults, and check that no row is lost or doubled
	$(BIN)/python -m benchmarks.soak $(ARGS)

bench: $(VENV)/.dev $(VENV)/.benchmark  ## time plantroom beside its peers (ARGS=--quick)
	$(BIN)/python -m benchmarks $(ARGS)

servers: .servers/mysql/bin/mysqld  ## install MySQL 8.4 into .servers, with micromamba

.servers/mysql/bin/mysqld:
	@command -v micromamba >/dev/null || { echo "micromamba is not installed. Install it," \
		"or set PLANTROOM_MYSQLD to the mysqld of your own MySQL 8.4." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.servers/mysql" \
		--override-channels --channel conda-forge mysql-server=8.4

# pip comes last in a new environment, so one that failed halfway is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
	sys.exit("plantroom needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing plantroom into $(VENV). This takes a minute or so, once."
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing plantroom and its $* tools into $(VENV). This takes a minute or so, once."
	$(INSTALL) -e '.[$*]'
	@touch $@ $(VENV)/.product
