"""Holds every entry of the case table to its oracle: by dtype, by layout, and on the device."""

import inspect
import re
import zlib
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pytest

import numrpy as nr
from numrpy.core import trees
from tests.conformance.cases import CASES, TESTED_APART
from tests.conformance.cases.special import SPECIAL_OPS
from tests.conformance.cases.spectral import ROUTINES
from tests.support import values
from tests.support.compare import Expected, assert_same_bits
from tests.support.narrow import has_64_bits, held


def public_function(name):
    return reduce(getattr, name.split("."), nr)


def check(got, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(got, expected, strict=True):
            check(*pair)
    elif isinstance(expected, Expected):
        expected.check(got)
    elif isinstance(got, nr.Tensor):
        assert_same_bits(got, expected)
    else:
        assert got == expected


def map_arrays(function, value):
    if isinstance(value, dict):
        return {name: map_arrays(function, item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map_arrays(function, item) for item in value)
    return function(value) if isinstance(value, np.ndarray) else value


def gives_doubles(expected):
    if isinstance(expected, tuple | list):
        return any(map(gives_doubles, expected))
    if isinstance(expected, Expected):
        expected = expected.value if expected.dtype is None else np.zeros((), expected.dtype)
    return np.asarray(expected).dtype in (nr.float64, nr.complex128)


def run_case(case, dtype, device, rng, layout, run=lambda call: call()):
    def for_device(x):
        return values.without_subnormals(x) if values.flushes(device, x.dtype) else x

    def as_single(x):
        return x.astype(nr.float32) if x.dtype == dtype else x

    samples = values.quietly(lambda: list(case.samples(rng, dtype)))
    assert samples
    for sample in samples:
        args, kwargs = map_arrays(for_device, (sample.args, sample.kwargs))
        tensor_args, tensor_kwargs = map_arrays(values.LAYOUTS[layout], (args, kwargs))
        before = nr.memory_stats(device)["bytes_to_host"]
        with nr.forbid_transfers():
            got = run(partial(public_function(case.name), *tensor_args, **tensor_kwargs))
        assert nr.memory_stats(device)["bytes_to_host"] - before <= 64 * case.reads_scalars
        assert getattr(got, "device", device) == device
        expected = values.quietly(case.oracle, *args, **kwargs)
        if dtype.kind in "biu" and not has_64_bits() and gives_doubles(expected):
            # Where others take integers as float64, this device takes them as float32.
            expected = values.quietly(case.oracle, *map_arrays(as_single, args), **kwargs)
        check(got, expected)


def in_turn(choices_of, period):
    """Every pair of a case and a choice. A software adapter takes `float32`, and one in `period`.

    Each is a shader, and compiling them all there would take half of the suite's time.
    """
    for name, case in CASES.items():
        choices, start = choices_of(case), zlib.crc32(name.encode())
        for place, choice in enumerate(choices):
            is_light = choice is nr.float32 or (start + place) % min(period, len(choices)) == 0
            marks = () if is_light else pytest.mark.hardware
            yield pytest.param(name, choice, marks=marks, id=f"{name}-{choice}")


@pytest.mark.parametrize(("name", "dtype"), list(in_turn(lambda case: case.dtypes, 4)))
def test_values(device, rng, name, dtype):
    run_case(CASES[name], dtype, device, rng, "contiguous")


def usual_dtype(case):
    return nr.float32 if nr.float32 in case.dtypes else case.dtypes[min(1, len(case.dtypes) - 1)]


STRIDED = [name for name in values.LAYOUTS if name != "contiguous"]


@pytest.mark.parametrize(("name", "layout"), list(in_turn(lambda case: STRIDED, 2)))
def test_layouts(device, rng, name, layout):
    run_case(CASES[name], usual_dtype(CASES[name]), device, rng, layout)


def repeating(x, axis):
    """A view whose stride along `axis` is 0, as a sum's gradient has."""
    if x.ndim == 0 or x.size == 0:
        return nr.asarray(x.copy())
    return nr.broadcast_to(nr.asarray(np.take(x, [0], max(axis, -x.ndim))), x.shape)


def outcome(function, args, kwargs):
    """The arrays that a call returns, or the kind of its refusal."""
    try:
        leaves = trees.flatten(function(*args, **kwargs))[0]
        nr.synchronize()
    except (ValueError, IndexError) as error:
        return type(error)
    return [values.precise(np.asarray(x)) for x in leaves]


@pytest.mark.hardware
@pytest.mark.parametrize("axis", [-1, -2])
@pytest.mark.parametrize("name", [name for name in CASES if name != "corrcoef"])
def test_a_broadcast_operand_counts_as_its_copy(device, rng, name, axis):
    """The correlation of constants is 0 / 0, which rounding decides; `cov` stands for it."""
    case, function = CASES[name], public_function(name)
    for sample in values.quietly(lambda: list(case.samples(rng, usual_dtype(case)))):
        given = (sample.args, sample.kwargs)
        got = outcome(function, *map_arrays(lambda x: repeating(x, axis), given))
        expected = outcome(function, *map_arrays(lambda x: repeating(x, axis).copy(), given))
        if isinstance(expected, type):
            assert got is expected
            continue
        for actual, wanted in zip(got, expected, strict=True):
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            slack = 1e-4 * scale if wanted.dtype.kind in "fc" else 0
            np.testing.assert_allclose(actual, wanted, 0, slack, strict=True)


def replayed(call):
    graph = nr.capture(call)
    for x in trees.flatten(graph.outputs)[0]:
        if isinstance(x, nr.Tensor):
            x[...] = 1
    graph.replay()
    return graph.outputs


@pytest.mark.hardware
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.reads_scalars])
def test_captured(device, rng, name):
    run_case(CASES[name], usual_dtype(CASES[name]), device, rng, "contiguous", replayed)


def ops_with_fewer_dtypes():
    table = nr.dispatch_table()
    ops = {name for name, _, _ in table} - {"matmul_fp8"}  # which quantizes other floats
    ops -= SPECIAL_OPS | ROUTINES
    converting = "relu sigmoid silu gelu softmax log_softmax rms_norm layer_norm rope"  # to floats
    ops -= {f"nn.{name}" for name in converting.split()}
    return sorted(name for name in ops if any((name, d, "cpu") not in table for d in values.ALL))


@pytest.mark.parametrize("name", ops_with_fewer_dtypes())
def test_other_dtypes_are_refused(device, rng, name):
    case = CASES[name]
    arity = len(next(iter(case.samples(rng, case.dtypes[0]))).args)
    for dtype in set(held(values.ALL)) - set(case.dtypes):
        with pytest.raises(nr.UnsupportedDTypeError, match=name):
            public_function(name)(*[nr.ones(2, dtype=dtype)] * arity)


def public_functions(module, prefix=""):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_functions(member, f"{prefix}{name}.")
        elif inspect.isfunction(member):
            yield prefix + name, member


def test_every_public_function_has_an_entry():
    covered = {public_function(name) for name in (*CASES, *TESTED_APART)}
    assert [name for name, function in public_functions(nr) if function not in covered] == []
    for name, file in TESTED_APART.items():
        assert re.search(rf"nr\.{name}\b", (Path(__file__).parents[1] / file).read_text())


def test_every_table_entry_is_held_to_a_case():
    apart = SPECIAL_OPS | ROUTINES
    listed = {(name, dtype) for name, dtype, _ in nr.dispatch_table() if name not in apart}
    assert (
        listed - {(name, dtype) for name, case in CASES.items() for dtype in case.dtypes} == set()
    )
