"""What the case table does not show of the composites: options, aliasing and refusals."""

import numpy as np
import pytest

import numrpy as nr
from tests.support.compare import assert_same_bits
from tests.support.narrow import fitted, has_64_bits


def check_einsum(rng, equation, shapes, **options):
    arrays = [rng.integers(-5, 6, shape).astype(np.int32) for shape in shapes]
    got = nr.einsum(equation, *map(nr.asarray, arrays), **options)
    assert_same_bits(got, np.einsum(equation, *arrays))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii", [(3, 3)]),
        ("bA", [(2, 3)]),
        ("i...i->...i", [(3, 2, 3)]),
        ("ij,jk", [(2, 1), (3, 4)]),
        ("ij,ij->ji", [(2, 1), (1, 4)]),
        ("ij,jk", [(2, 0), (1, 4)]),
        (",i", [(), (3,)]),
        ("b h q d, b h k d -> b h q k", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("a...b,b...->a...", [(2, 3, 1, 4), (4, 5)]),
    ],
)
def test_einsum(device, rng, equation, shapes):
    check_einsum(rng, equation, shapes)


@pytest.mark.parametrize("optimize", [True, False, "greedy", "optimal"])
def test_einsum_of_many_operands(device, rng, optimize):
    shapes = [(2, 3, 4), (4, 5), (5, 5), (3,), ()]
    check_einsum(rng, "...ij,jk,kk,i,->...k", shapes, optimize=optimize)
    check_einsum(rng, "i,i,i", [(3,), (1,), (3,)], optimize=optimize)
    check_einsum(rng, "ij,jk,kl", [(2, 0), (0, 3), (3, 2)], optimize=optimize)


def test_einsum_of_many_operands_avoids_a_huge_intermediate(device):
    x = nr.ones(2**19, nr.float32)
    assert nr.einsum("i,j,j->i", x, x, x).min().item() == 2**19


def test_einsum_takes_lists_and_out(device):
    x, out = nr.asarray([[1, 2], [3, 4]]), nr.empty(2)
    assert nr.einsum(x, [0, 1], x, [1, ...], [0, ...]).tolist() == [[7, 10], [15, 22]]
    assert nr.einsum("ij->j", x, out=out) is out and out.tolist() == [4, 6]
    assert nr.shares_memory(nr.einsum("ii->i", x), x)


@pytest.mark.parametrize("decimals", [2, -1])
@pytest.mark.parametrize("dtype", [nr.int16, nr.float32, nr.complex128], ids=str)
def test_round_to_decimals(device, rng, dtype, decimals):
    x = np.concatenate([rng.normal(0, 100, 50), [5, 15, 25, -5, -15, 0.125]]).astype(dtype)
    assert_same_bits(nr.round(x, decimals), np.round(x, decimals))


def test_pythons_round_takes_one_element(device):
    assert (round(nr.asarray(2.5)), round(nr.asarray(0.126), 2)) == (2, 0.13)


@pytest.mark.wide
def test_round_loses_nothing_to_overflow(device):
    assert nr.round(np.array([1e308, nr.inf]), 5).tolist() == [1e308, nr.inf]
    assert nr.round([1.5], 400).tolist() == [1.5]
    assert nr.round([1.5, nr.inf], -400).tolist() == [0, nr.inf]
    assert nr.round([2**62 + 1], -1).tolist() == [round(2**62 + 1, -1)]
    assert nr.round(nr.asarray([1000.5], nr.float16), 2).tolist() == [1000.5]


def test_options(device):
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    x, constants = nr.asarray(host), ((1, 2), (3, 4))
    assert_same_bits(
        nr.pad(x, 1, constant_values=constants), np.pad(host, 1, constant_values=constants)
    )
    assert [g.shape for g in nr.meshgrid(x[0], x[:, 0], indexing="ij", sparse=True)] == [
        (3, 1),
        (1, 2),
    ]
    assert nr.sliding_window_view(x, 1, 1, step=2).tolist() == [[[0], [2]], [[3], [5]]]
    assert nr.concat([x[0], nr.asarray([1], nr.int16)]).dtype == nr.float32
    if has_64_bits():
        assert nr.concat([x[0], nr.asarray([1], nr.int64)]).dtype == nr.float64
    assert nr.diff([True, True, False]).tolist() == [False, True]
    assert nr.identity(2, nr.int8).tolist() == [[1, 0], [0, 1]]
    assert nr.cov([0, 2], bias=True).item() == 1
    assert not nr.shares_memory(nr.array(x), x) and not nr.shares_memory(nr.tile(x, 1), x)


def test_slices_of_only_nan(device):
    x = nr.asarray([[nr.nan, nr.nan], [nr.nan, -nr.inf]], nr.float32)
    assert str(nr.nanmax(x, 1).tolist()) == str(nr.nanmean(x, 1).tolist()) == "[nan, -inf]"
    assert nr.nanargmax(x).item() == 3
    assert nr.nanmin(nr.asarray([nr.nan, 448], nr.float8_e4m3fn)).item() == 448
    assert np.isnan(nr.nanvar([1, 2, nr.nan], ddof=2).item())


def test_frombuffer(device):
    assert nr.frombuffer(b"\0\0\1\0\2", ">i2", count=1, offset=1).tolist() == [1]
    assert nr.frombuffer(b"\x80\x3f", nr.bfloat16).tolist() == [1]
    assert nr.frombuffer(b"").device == device


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("concat", ([],)),
        ("concat", ([[[1, 2]], [[1]]],)),
        ("concat", ([1, 2],)),
        ("stack", ([[1], [1, 2]],)),
        ("split", ([1, 2, 3], 2)),
        ("array_split", ([1], 0)),
        ("tile", ([1], -1)),
        ("roll", ([[1]], (1, 2, 3), (0, 1))),
        ("pad", ([1], -1)),
        ("pad", ([1], (1, 2, 3))),
        ("pad", ([], 1, "edge")),
        ("pad", ([1], 1, "mode")),
        ("sliding_window_view", ([1], 2)),
        ("diagonal", ([[1]], 0, 1, 1)),
        ("diff", ([1], -1)),
        ("frombuffer", (b"abc", nr.int16)),
        ("frombuffer", (b"\2", nr.bool)),
        ("tensordot", ([[1, 2]], [[1], [2]])),
        ("vecdot", ([1], [1, 2])),
        ("einsum", ("i,i", [1, 2], [1, 2, 3])),
        ("einsum", ("ii", [[1, 2]])),
        ("einsum", ("i->j", [1])),
        ("einsum", ("i->ii", [1])),
        ("einsum", ("...->", [1])),
        ("einsum", ("ij", [1])),
        ("einsum", ("i.", [1])),
        ("einsum", ("i,j", [1])),
        ("cov", ([[[1]]],)),
        ("complex", (1j, 1)),
        ("nanargmin", ([nr.nan],)),
        ("round", ([1.0], 0.5)),
    ],
)
def test_bad_arguments_are_refused(device, name, args):
    with pytest.raises(nr.NumrpyError, match=name):
        getattr(nr, name)(*args)


@pytest.mark.parametrize("dtype", [nr.int32, nr.float32], ids=str)
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("maximum", {}),
        ("minimum", {"stat_length": 2}),
        ("mean", {"stat_length": ((2, 9), (3, 1))}),
        ("median", {}),
        ("linear_ramp", {"end_values": (5, -3)}),
    ],
)
def test_borders_made_from_the_data(device, rng, dtype, mode, options):
    x, widths = rng.integers(-50, 50, (4, 5)).astype(dtype), ((2, 0), (1, 4))
    got = nr.pad(nr.asarray(x), widths, mode, **options)
    assert got.dtype == dtype
    np.testing.assert_allclose(got.numpy(), np.pad(x, widths, mode, **options), rtol=1e-6)


def test_a_border_takes_only_its_own_option():
    with pytest.raises(ValueError, match="has no end_values"):
        nr.pad([1], 1, "mean", end_values=2)
    with pytest.raises(ValueError, match="stat_length must be 1 or more"):
        nr.pad([1], 1, "mean", stat_length=0)


def test_the_angle_of_booleans(device):
    x = np.array([True, False])
    for deg in (False, True):
        got, expected = nr.angle(x, deg), fitted(np.angle(x, deg))
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())


def test_numpys_keywords_are_taken(device):
    x, step = nr.linspace(start=0, stop=1, num=4, endpoint=False, retstep=True)
    assert (x.tolist(), step) == ([0, 0.25, 0.5, 0.75], 0.25)
    assert np.isnan(nr.linspace(0, 1, 1, True, retstep=True)[1])
    x = nr.arange(start=1, stop=3).repeat(repeats=2).take(indices=[0, 3])
    assert nr.moveaxis(x[None], source=0, destination=1).tolist() == [[1], [2]]


def test_logspace(device):
    got = nr.logspace(-2, 3, 5, endpoint=False, dtype=nr.float32)
    np.testing.assert_allclose(got.numpy(), np.float32([0.01, 0.1, 1, 10, 100]), 1e-6, strict=True)


def test_positions_become_coordinates(device):
    x = nr.asarray([[[0, 3], [0, 0]], [[9, 0], [0, 1]]], dtype=nr.int32)
    assert [each.item() for each in nr.unravel_index(x.argmax(), x.shape)] == [1, 0, 0]
    assert [each.tolist() for each in nr.where(x > 1)] == [[0, 1], [0, 0], [1, 0]]
    with pytest.raises(IndexError, match="unravel_index"):
        nr.unravel_index([8], x.shape)[0].tolist()
    with pytest.raises(ValueError, match="both x1 and x2"):
        nr.where(x > 1, x)


def test_nanmax_gives_nan_only_for_a_slice_of_nothing_else(device):
    x = np.full((3, 70_000), np.nan, np.float32)
    x[0, [5, 69_000]], x[1, 40_000] = [-np.inf, -2], np.inf
    np.testing.assert_array_equal(nr.nanmax(x, 1).numpy(), [-2, np.inf, np.nan])
    np.testing.assert_array_equal(nr.nanmin(x, 1).numpy(), [-np.inf, np.inf, np.nan])


@pytest.mark.parametrize("dtype", [nr.int32, nr.float32], ids=str)
def test_a_long_descending_range(device, dtype):
    assert_same_bits(nr.arange(9, -300_000, -3, dtype), np.arange(9, -300_000, -3, dtype))


def test_nanmax_passes_no_gradient_to_a_nan():
    gradient = nr.autograd.grad(nr.nanmax)(nr.asarray([2, np.nan, 1, 2], device="cpu"))
    assert gradient.tolist() == [0.5, 0, 0, 0.5]


@pytest.mark.parametrize("dtype", [nr.int8, nr.float8_e4m3fn, nr.bfloat16, nr.complex64], ids=str)
def test_a_large_choice_on_the_cpu(rng, dtype):
    x = rng.integers(0, 9, (300, 200)).astype(dtype)
    got = nr.where(np.eye(300, 200, dtype=bool), 3, nr.asarray(x, device="cpu"))
    np.fill_diagonal(x, 3)
    assert_same_bits(got, x)
