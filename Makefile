PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint install gpu-check

demo: install
	$(BIN)/ql demo

test: lint .tools/image-reward
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: install .tools/image-reward
	$(BIN)/pytest -m slow

# Every test and timing that needs a GPU. Each part also runs alone, as in `make gpu-check-edit`.
# CONFIGS=FOLDER takes full-size random weights, built from the hub's config files, in place of the real ones.
PACK ?= $(if $(CONFIGS),.tools/random-pack/pack.yaml,sdxl)
GPU_PARTS := tests finetune edit paper cap run
.NOTPARALLEL:

gpu-check: $(addprefix gpu-check-,$(GPU_PARTS))

gpu-check-tests: gpu-check-device
	$(BIN)/pytest -m 'slow or not slow' -k 'not cpu' -rs tests/qlcore/diffusion/test_acceleration.py

gpu-check-device: install
	@$(BIN)/python -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "gpu-check needs a CUDA GPU.")'

gpu-check-pack: gpu-check-device $(filter .tools/%,$(PACK))
	@$(BIN)/ql fetch --models $(PACK) >&2

gpu-check-%: gpu-check-pack
	@$(BIN)/python -m benchmarks.speed --models $(PACK) --repair 0.1 --parts $* \
		$(if $(and $(filter gpu-check,$(MAKECMDGOALS)),$(filter-out finetune,$*)),--rows-only)

.tools/random-pack/pack.yaml: | install
	$(BIN)/python -m benchmarks.random_pack $(CONFIGS) $(@D)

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
