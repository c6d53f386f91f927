"""NVRTC compiles what the CUDA planners describe, for each generation of card. No GPU is used."""

import itertools
from importlib import resources

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.cuda import tensor_map
from numrpy.core import device as devices
from tests.conformance.cases import CASES
from tests.conformance.cases.special import SPECIAL_OPS
from tests.conformance.cases.spectral import ROUTINES
from tests.conformance.test_cases import map_arrays, public_function
from tests.support import values
from tests.support.compile_only import CompileOnlyRuntime
from tests.unit.cuda_workloads import WORKLOADS

CAPABILITIES = (80, 89, 90, 120)


@pytest.fixture
def card(request, monkeypatch):
    """A compile-only card of this capability, as the default device."""
    runtime = CompileOnlyRuntime(request.param)
    monkeypatch.setitem(devices._runtimes, str(runtime.device), runtime)
    monkeypatch.setattr(tensor_map, "tile_mapper", lambda *geometry: lambda address: None)
    with runtime.device:
        yield runtime


def assert_compiled(card):
    assert card.cubins
    assert all(cubin.startswith(b"\x7fELF") for cubin in card.cubins.values())


@pytest.mark.parametrize("card", CAPABILITIES, indirect=True)
def test_every_kernel_file(card):
    for workload in WORKLOADS:
        workload()
    assert_compiled(card)
    folder = resources.files("numrpy.kernels") / "cuda"
    files = {
        path.name.removesuffix(".cu") for path in folder.iterdir() if path.name.endswith(".cu")
    }
    if card.capability == 90:
        card.generation = 89  # as NUMRPY_CUDA_ARCH=89 does
        nr.matmul_fp8(nr.empty((99, 64), nr.float8_e5m2), nr.empty((64, 99), nr.float8_e5m2))
    else:
        files = {name for name in files if "wgmma" not in name}
    assert {program.file for program in card.cubins} == files


def ops_without_a_workload():
    return {op for op, _, _ in nr.dispatch_table()} - SPECIAL_OPS - ROUTINES


def sample_of_the_table():
    """Each op in its widest dtype and three others, which rotate through all the rest."""
    table, turns = nr.dispatch_table(), itertools.count()
    for name in sorted(ops_without_a_workload()):
        dtypes = [dtype for dtype in values.ALL if (name, dtype, "cuda") in table]
        if name == "matmul":
            dtypes = [nr.bool, *values.INTEGERS]  # cuBLAS has the others
        for dtype in dict.fromkeys(
            [dtypes[-1], *(dtypes[5 * next(turns) % len(dtypes)] for _ in range(3))]
        ):
            yield CAPABILITIES[next(turns) // 4 % 4], name, dtype


SAMPLE = list(sample_of_the_table())


def test_the_sample_covers_every_op_dtype_and_card():
    capabilities, names, dtypes = map(set, zip(*SAMPLE, strict=True))
    assert (capabilities, dtypes) == (set(CAPABILITIES), set(values.ALL))
    assert names == ops_without_a_workload()


@pytest.mark.parametrize(("card", "name", "dtype"), SAMPLE, indirect=["card"], ids=str)
def test_generated_kernels(card, name, dtype):
    sample = values.quietly(
        lambda: next(iter(CASES[name].samples(np.random.default_rng(0), dtype)))
    )
    args, kwargs = map_arrays(nr.asarray, (sample.args, sample.kwargs))
    public_function(name)(*args, **kwargs)
    assert_compiled(card)


@pytest.mark.parametrize("card", [80, 120], indirect=True)
def test_casts_from_and_to_every_dtype(card):
    for source, target in zip(values.ALL, values.ALL[1:] + values.ALL[:1], strict=True):
        nr.empty(100, source).astype(target, saturate=card.capability == 120)
    assert_compiled(card)


@pytest.mark.parametrize("card", [89], indirect=True)
def test_older_instructions_keep_to_the_shared_memory_of_the_card(card, monkeypatch):
    card.generation, kernels = 80, []  # as NUMRPY_CUDA_ARCH=80 does
    monkeypatch.setattr(card, "prepare", lambda kernel: kernels.append(kernel) or (lambda *_: None))
    q = nr.quant.from_mxfp4(nr.empty((999, 8, 16), nr.uint8), nr.empty((999, 8), nr.uint8))
    nr.quant.linear(nr.empty((16, 256), nr.bfloat16), q)
    assert 0 < kernels[-1].shared_bytes <= 99 << 10
