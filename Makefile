PYTHON ?= python3
# Without the packages of a sourced ROS 2, which are built for its own interpreter and NumPy.
BIN := PYTHONPATH= .venv/bin
WITH_ROS := .venv/bin/python tools/with_ros.py
# So that `auto` chooses alike on every machine.
NO_GPU := CUDA_VISIBLE_DEVICES=

.PHONY: demo test lint test-core test-ros test-gpu bench

demo: .venv/runtime
	$(BIN)/seg demo

test: lint test-core test-ros

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-core: .venv/development
	$(NO_GPU) OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-ros: .venv/development
	$(NO_GPU) $(WITH_ROS) python -m pytest tests/ros

test-gpu: .venv/development
	$(BIN)/pip install --quiet --editable '.[tensorrt]'
	$(BIN)/pytest -m gpu

bench: .venv/development
	$(if $(FOOTAGE),,$(error Name a video or a folder of pictures: make bench FOOTAGE=drive.mp4))
	$(BIN)/python -m benchmarks.frame_to_mask "$(FOOTAGE)"
	$(BIN)/python -m benchmarks.command_line "$(FOOTAGE)"
	$(BIN)/python -m benchmarks.wrapped "$(FOOTAGE)"
	$(WITH_ROS) python -m benchmarks.camera_to_mask "$(FOOTAGE)"

.venv/runtime: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/development: .venv/runtime
	$(BIN)/pip install --quiet --editable '.[train,dev]'
	touch $@
