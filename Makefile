# make run [A=a.npy B=b.npy] [DEVICE=cuda]   the main job
# make test [DEVICES=cpu,webgpu]             the suite
# make model                                 examples/generate.py on real weights; downloads 270 MB
# make docs                                  writes the support table and the API reference
# make lint, make bench
PYTHON ?= python3
VENV ?= .venv
DEVICE ?= auto
BIN := $(VENV)/bin

# The extra that suits the driver, if there is one.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')
GPU_EXTRA := $(if $(CUDA),$(if $(filter 12,$(CUDA)),cuda12,cuda13))
TEST_EXTRAS := dev,dask,distributed,generate,$(or $(GPU_EXTRA),nvrtc)
BUILD_INPUTS := pyproject.toml setup.py $(wildcard kernels/cpu/*.[ch])
EXTENSION := numrpy/backends/cpu/_kernels*.so
HAS_EXTENSION := $(BIN)/python -c "import numrpy.backends.cpu._kernels" 2>/dev/null
HAS_ADAPTER := $(BIN)/python -c "import numrpy; numrpy.device('webgpu')" 2>/dev/null
COMPILER_PACKAGES := gcc libc6-dev python3-dev
ADAPTER_PACKAGES := mesa-vulkan-drivers libvulkan1
AS_ROOT = $$([ "$$(id -u)" = 0 ] || echo sudo -n)
APT_INSTALL = $(AS_ROOT) apt-get update -qq && \
  $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

.PHONY: run test model docs lint bench adapter extension

run: $(VENV)/.installed
	$(BIN)/numrpy matmul --device "$(DEVICE)" $(if $(A),"$(A)") $(if $(B),"$(B)")

# There is a worker for each core, so more threads of BLAS would only spin against each other.
test: $(VENV)/.installed-dev adapter extension
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal \
	  $(if $(DEVICES),--devices "$(DEVICES)")

model: $(VENV)/.installed-dev adapter
	$(BIN)/python -m tools.check_generate cpu webgpu=2

docs: $(VENV)/.installed
	$(BIN)/python docs/support_table.py
	$(BIN)/python -m tools.api_reference

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(if $(CUDA),$(BIN)/pip install -q torch bitsandbytes transformers)
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A failed compilation does not fail pip, so the old extension is removed first.
$(VENV)/.installed: $(BUILD_INPUTS) | $(BIN)/python
	rm -f $(EXTENSION)
	$(BIN)/pip install -q -e ".$(if $(GPU_EXTRA),[$(GPU_EXTRA)])"
	touch $@

$(VENV)/.installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	rm -f $(EXTENSION)
	$(BIN)/pip install -q -e ".[$(TEST_EXTRAS)]"
	touch $@ $(VENV)/.installed

# The suite never skips WebGPU, so a machine without an adapter gets a software one.
adapter: $(VENV)/.installed-dev
	@$(HAS_ADAPTER) || { $(APT_INSTALL) $(ADAPTER_PACKAGES); $(HAS_ADAPTER); } || { \
	  echo "There is no WebGPU adapter, and one could not be installed." >&2; \
	  echo "Run: sudo apt-get install $(ADAPTER_PACKAGES)" >&2; \
	  exit 1; \
	}

# Nor does it skip the C extension, so a machine that cannot build it gets a compiler.
BUILD_EXTENSION := $(BIN)/python setup.py -q build_ext --inplace --force && $(HAS_EXTENSION)
extension: $(VENV)/.installed-dev
	@$(HAS_EXTENSION) || { $(BUILD_EXTENSION); } || \
	{ $(APT_INSTALL) $(COMPILER_PACKAGES); $(BUILD_EXTENSION); } || { \
	  echo "The C extension did not build. It needs GCC or Clang, and Python's headers." >&2; \
	  echo "Run: sudo apt-get install $(COMPILER_PACKAGES)" >&2; \
	  exit 1; \
	}
