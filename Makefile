PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PROTOC = $(BIN)/python -m grpc_tools.protoc -I proto --python_out=$(1) --pyi_out=$(1) proto/tokenless/v1/*.proto

.PHONY: install up down add-host remove-host demo test test-browser test-hosts chaos bench lint proto docs lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	@$(BIN)/tokenless --version >/dev/null 2>&1 || ln -sf tokenless-suite $(BIN)/tokenless  # a path with a space
	touch $@

$(INSTALLED)-dev: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	touch $@

up:
	@$(PYTHON) infra/suite.py up

down:
	docker compose --profile '*' down

add-host remove-host:
	@$(PYTHON) infra/suite.py $@ "$$NAME"

demo: $(INSTALLED)
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(INSTALLED)-dev
	@sh tests/run.sh $(VENV) --quiet --numprocesses auto --dist loadgroup

test-browser: $(INSTALLED)-dev
	$(BIN)/pytest --quiet tests/browser

test-hosts: $(INSTALLED)-dev tests/hosts/node_modules
	@sh tests/hosts/run.sh $(BIN)/pytest --quiet --numprocesses 2 tests/hosts

tests/hosts/node_modules: tests/hosts/package.json
	npm install --prefix tests/hosts --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

chaos: $(INSTALLED)-dev
	@docker info >/dev/null
	@CHAOS_EVENTS=100000 sh tests/run.sh $(VENV) --quiet --capture no --timeout 0 tests/compose/test_chaos.py

bench: export PYTHONPATH := tests
bench: $(INSTALLED)-dev
	$(BIN)/python tests/bench/reference.py $(REFERENCE)
	$(BIN)/python tests/bench/stats.py
	$(BIN)/python tests/bench/dashboard.py
	$(BIN)/python tests/bench/replay.py
	$(BIN)/python tests/bench/with_service.py $(BENCH)
	$(BIN)/python tests/bench/events.py $(BENCH)
	$(BIN)/python tests/bench/efficiency.py
	$(BIN)/python tests/bench/verdicts.py
	$(BIN)/python tests/bench/gateway.py

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call PROTOC,$$fresh) \
		&& diff -r -x __init__.py -x __pycache__ "$$fresh/tokenless/v1" libs/tokenless/v1

proto: $(INSTALLED)-dev
	$(call PROTOC,libs)

docs: $(INSTALLED)-dev
	PYTHONPATH=tests $(BIN)/python -m support.cli_reference > docs/cli.md

lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml
