# make run [A=a.npy B=b.npy] [DEVICE=cuda]   the main job
# make test [DEVICES=cpu,webgpu]             the suite
# make lint, make bench
PYTHON ?= python3
VENV ?= .venv
DEVICE ?= auto
BIN := $(VENV)/bin

# The extra that suits the driver, if there is one.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')
GPU_EXTRA := $(if $(CUDA),$(if $(filter 12,$(CUDA)),cuda12,cuda13))
TEST_EXTRAS := dev,$(or $(GPU_EXTRA),nvrtc)
APT := apt-get install -y mesa-vulkan-drivers libvulkan1
HAS_ADAPTER := $(BIN)/python -c "import numrpy; numrpy.device('webgpu')" 2>/dev/null

.PHONY: run test lint bench adapter

run: $(VENV)/.installed
	$(BIN)/numrpy matmul --device "$(DEVICE)" $(if $(A),"$(A)") $(if $(B),"$(B)")

test: $(VENV)/.installed-dev adapter
	$(BIN)/pytest -q -n auto $(if $(DEVICES),--devices "$(DEVICES)")

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(if $(CUDA),$(BIN)/pip install -q torch)
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".$(if $(GPU_EXTRA),[$(GPU_EXTRA)])"
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$(TEST_EXTRAS)]"
	touch $@ $(VENV)/.installed

# The suite never skips WebGPU, so a machine without an adapter gets a software one.
adapter: $(VENV)/.installed-dev
	@$(HAS_ADAPTER) || { \
	  as_root=$$([ "$$(id -u)" = 0 ] || echo sudo -n); \
	  $$as_root apt-get update -qq && $$as_root env DEBIAN_FRONTEND=noninteractive $(APT) -qq; \
	  $(HAS_ADAPTER); \
	} || { \
	  echo "There is no WebGPU adapter, and one could not be installed. Run: sudo $(APT)" >&2; \
	  exit 1; \
	}
