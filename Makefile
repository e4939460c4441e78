VENV := .venv
BIN := $(VENV)/bin
PINNED := $(shell cat .python-version)
UV := uv==0.14.0

# The wheels set this mark for one environment; it must not leak into another.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# Packages are installed with no bytecode. If none is written later, each start is thrice as slow.
unexport PYTHONDONTWRITEBYTECODE

# A sourced ROS 2 is used as it is, with its own Python. Without one, the wheels are installed.
ROS := $(or $(ROS_DISTRO),wheels)
READY := $(VENV)/ready-$(ROS)

.PHONY: demo test lint setup

demo: setup
	$(BIN)/otil demo

test: setup
	$(BIN)/python -m pytest --numprocesses 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(READY)

$(READY): setup.py .python-version $(wildcard requirements/*.txt)
ifdef ROS_DISTRO
	python="$(or $(PYTHON),$$(requirements/find-python ros))" && \
	"$$python" -m venv $(if $(wildcard $@),,--clear) --system-site-packages $(VENV)
	$(BIN)/python -m pip install --upgrade pip  # Python 3.10's own cannot resolve PyTorch.
	$(BIN)/python -m pip install $$($(BIN)/python requirements/beside_ros.py $(PINNED)) -e ".[test]"
else
	python="$(or $(PYTHON),$$(requirements/find-python $(PINNED) $(UV)))" && \
	"$$python" -m venv $(if $(wildcard $@),,--clear) $(VENV)
	$(BIN)/python -m pip install --no-compile -r requirements/base.txt -r requirements/ros-wheels.txt
	$(BIN)/python -m pip install --no-deps --no-build-isolation -e .
endif
	$(BIN)/python requirements/warm.py
	touch $(VENV)/COLCON_IGNORE $@
