PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint bench gpu models topics

demo: .venv/with-product  ## Score one example file, and write a report on the other
	$(BIN)/worker score examples/reviews.csv
	$(BIN)/worker report examples/shop-reviews.csv

test: .venv/with-test  ## One process for each core, up to four; ARGS="-n 0" for a single process
	$(BIN)/python -m pytest -n logical --maxprocesses 4 --dist loadgroup $(ARGS)

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ARGS)

gpu: .venv/with-test  ## The GPU tests and benchmark; both skip without a GPU
	$(BIN)/python -m pytest --noconftest -m gpu -rs tests/classifier/test_gpu.py tests/classifier/test_unpadded.py
	$(BIN)/python -m benchmarks gpu

DATA ?= ../shared/data
models: .venv/with-models  ## Rebuild the shipped models
	$(BIN)/python -m sentiq_trainer.shipped $(DATA) $(ARGS)

topics: .venv/with-product  ## Rebuild the shipped topic model; needed after `make models`
	$(BIN)/python -m sentiq_trainer.shipped.topics $(DATA) $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(if $(filter product,$*),,[$*])'
	touch $@
