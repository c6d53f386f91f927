"""Result dtypes, weak scalars, and what `asarray` accepts."""

import itertools
import operator

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import Expected
from tests.support.narrow import as_default, fitted, held
from tests.support.values import ALL, FP8, INTEGERS, NARROW, precise

OF_NUMPY = [dtype for dtype in ALL if dtype not in (*FP8, nr.bfloat16)]


def test_result_type_follows_numpy():
    for dtypes in itertools.product(OF_NUMPY, repeat=3):
        assert nr.result_type(*dtypes) == np.result_type(*dtypes)
    for dtype, other in itertools.product(OF_NUMPY, [True, 1, 1.0, 1j]):
        assert nr.result_type(dtype, other) == np.result_type(dtype, other)
    for pair in itertools.product(OF_NUMPY, repeat=2):
        assert nr.can_cast(*pair) == np.can_cast(*pair)


def test_narrow_floats_promote_to_float32():
    for pair in [*itertools.permutations(NARROW, 2), *itertools.product([nr.bfloat16], INTEGERS)]:
        assert nr.result_type(*pair) == nr.float32
    assert nr.result_type(nr.bfloat16, 1.0) == nr.result_type(nr.bfloat16, nr.bool) == nr.bfloat16


MIXED = [
    (nr.bool, nr.int8),
    (nr.int8, nr.uint8),
    (nr.int32, nr.uint64),
    (nr.int16, nr.float16),
    (nr.int64, nr.bfloat16),
    (nr.float8_e4m3fn, nr.float8_e5m2),
    (nr.bfloat16, nr.float64),
    (nr.float64, nr.complex64),
]


@pytest.mark.parametrize("pair", MIXED, ids=str)
def test_mixed_operands(device, rng, pair):
    a, b = (values.moderate(rng, (20, 20), dtype) for dtype in pair)
    dtype = nr.result_type(*pair)
    wide_a, wide_b = precise(a.astype(dtype)), precise(b.astype(dtype))
    Expected(wide_a + wide_b, dtype, 0.5001).check(nr.add(a, b))
    slack = 0 if dtype in INTEGERS else 8 * nr.finfo(dtype).eps * (np.abs(wide_a) @ np.abs(wide_b))
    Expected(wide_a @ wide_b, dtype, 1, slack).check(nr.matmul(a, b))


@pytest.mark.wide
def test_python_scalars_are_weak_and_numpys_are_not(device):
    half = nr.full(2, 0.1, dtype=nr.float16)
    assert (half * 2.5).dtype == (3 - half).dtype == nr.float16
    assert (half == 0.1).tolist() == [True, True]
    assert (
        (half * np.float64(2)).dtype == (half * nr.asarray(2.0, device="cpu")).dtype == nr.float64
    )
    assert (half * 1j).dtype == nr.complex64
    assert (nr.ones(2, dtype=nr.uint8) / 1000).tolist() == [0.001, 0.001]
    assert (nr.asarray([2**32 + 7]) + 1).tolist() == [4294967304]
    with pytest.raises(OverflowError, match="300 does not fit uint8"):
        nr.ones(2, dtype=nr.uint8) + 300


def test_fp8_is_for_storage(device):
    x = nr.asarray([448, -2], dtype=nr.float8_e4m3fn)
    assert [y.dtype for y in (x + x, x * 2, -x, x.sum(), x @ x)] == [nr.float32] * 5
    kept = (x[::-1], x.copy(), x.max(), nr.where(x > 0, x, 0), nr.maximum(x, 1), x.clip(-1e9, 4))
    assert [y.dtype for y in kept] == [x.dtype] * 6
    assert ((x + x).tolist(), kept[-1].tolist()) == ([896, -4], [4, -2])
    with pytest.raises(OverflowError, match="448"):
        nr.maximum(x, 1000)


@pytest.mark.wide
@pytest.mark.parametrize("name", ["less", "equal", "greater_equal", "not_equal"])
def test_integers_compare_exactly(device, name):
    signed, unsigned = values.edges(nr.int64)[:, None], values.edges(nr.uint64)
    unsigned = np.append(unsigned, np.uint64([2**63 - 1, 2**63]))
    small = np.uint8([0, 255])
    for pair in [(signed, unsigned), (unsigned, signed), (small, -1), (256, small), (small, 2**80)]:
        assert getattr(nr, name)(*pair).tolist() == getattr(np, name)(*pair).tolist()


def test_operators(device):
    x = np.array([-9, 9, 5], np.int32)
    tensor = nr.asarray(x)
    for name in [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "and",
        "or",
        "xor",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
        "matmul",
    ]:
        apply = getattr(operator, f"__{name}__")
        assert apply(tensor, [4, -4, 2]).tolist() == fitted(apply(x, [4, -4, 2])).tolist()
        assert apply(x[::-1], tensor).tolist() == fitted(apply(x[::-1], x)).tolist()
    assert (~((abs(-tensor) << 2 >> 1) ** 2)).tolist() == (~((abs(-x) << 2 >> 1) ** 2)).tolist()
    assert (tensor == None) is False  # noqa: E711
    assert (int(tensor[0]), float(tensor[1]), complex(tensor[2]), f"{tensor[2]:03d}") == (
        -9,
        9,
        5,
        "005",
    )


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (["1"], TypeError),
        (None, TypeError),
        ({1: 2}, TypeError),
        ([1, None], TypeError),
        ([[1], [2, 3]], nr.ShapeError),
        ([2**64], OverflowError),
        ([2**63, -1], OverflowError),
        (np.ma.masked_array([1, 2], [0, 1]), ValueError),
        (np.array(["2020"], "datetime64[D]"), TypeError),
        (np.zeros(2, "i4,i4"), TypeError),
    ],
    ids=repr,
)
def test_asarray_refuses_what_it_would_reinterpret(device, data, error):
    with pytest.raises(error, match="asarray") as raised:
        nr.asarray(data)
    assert isinstance(raised.value, nr.NumrpyError)


@pytest.mark.wide
def test_asarray_takes_ordinary_variety(device):
    records = np.array([(1, 2.5), (3, 4.5)], "u1,f8")
    for array in (np.arange(3, dtype=">i4"), records["f1"], np.broadcast_to(1.5, (2, 2))):
        assert (nr.asarray(array) + 0).tolist() == array.tolist()
    assert nr.asarray([2**63, 1], dtype=nr.uint64).tolist() == [2**63, 1]
    assert nr.asarray([2**70, 0.5]).tolist() == [2.0**70, 0.5]
    assert nr.asarray(range(2)).tolist() == [0, 1]
    with nr.forbid_transfers():
        nested = nr.asarray([nr.ones(2, dtype=nr.int8), [nr.asarray(2.5), 3]])
    assert nested.tolist() == [[1, 1], [2.5, 3]]
    with pytest.raises(OverflowError):
        nr.asarray([300], dtype=nr.int8)


def test_inspection(device):
    info = nr.__array_namespace_info__()
    assert info.default_device() == device and device in info.devices()
    assert info.default_dtypes()["real floating"] == nr.zeros(()).dtype == as_default(nr.float64)
    assert list(info.dtypes(kind="complex floating").values()) == held(values.COMPLEX)
    assert nr.finfo(nr.complex64).eps == 2**-23 and nr.finfo(nr.float8_e5m2).max == 57344
    assert nr.iinfo(nr.zeros(1, dtype=nr.uint16)).max == 65535
    assert nr.isdtype(nr.bfloat16, "real floating") and not nr.isdtype(nr.bool, "numeric")
    assert nr.zeros(1).__array_namespace__() is nr
