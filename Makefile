PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint install

demo: install
	$(BIN)/ql demo

test: lint .tools/image-reward
	$(BIN)/pytest

test-slow: install .tools/image-reward
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "QL-Edit needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --upgrade pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The oracle for our ImageReward imports only beside an old transformers, so it lives in a folder of its own.
.tools/image-reward: | install
	$(BIN)/python -m pip install --quiet --no-deps --target $@ image-reward==1.5 transformers==4.49.0 \
		tokenizers==0.21.4 huggingface-hub==0.36.0 timm==0.6.13 fairscale==0.4.13
