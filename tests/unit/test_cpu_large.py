"""The CPU's own kernels for composites, and the paths that only large tensors take there."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numrpy as nr

RNG = np.random.default_rng(0)
MATRIX = RNG.standard_normal((515, 601), np.float32)
COUNTS = RNG.integers(3, size=601)
SPECIAL = RNG.choice([0.0, -0.0, 1.0, 1.000001, 1.1, np.inf, -np.inf, np.nan], (2, 40_001))


def cpu(x):
    return nr.asarray(x, device="cpu")


@pytest.mark.parametrize("dtype", [nr.float32, nr.bfloat16, nr.int8, nr.complex64, nr.bool])
@pytest.mark.parametrize(
    "work",
    [
        lambda xp, x: xp.repeat(x, 3),
        lambda xp, x: xp.repeat(x.T, 2, 0),
        lambda xp, x: xp.repeat(x[::-2], COUNTS.astype(np.uint8), 1),
        lambda xp, x: xp.repeat(x, 0 * COUNTS, 1),
        lambda xp, x: x.T.copy(),
        lambda xp, x: xp.tile(x.reshape(-1, 5)[::-1, 1:4], (1, 2)),
        lambda xp, x: x[::-1].T.astype(np.complex128).copy(),
        *(
            lambda xp, x, mode=mode: xp.pad(x, ((0, 514), (3, 2)), mode)
            for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
        ),
        *(
            lambda xp, x, mode=mode: xp.pad(x[:3, :2], ((7, 1), (2, 5)), mode)
            for mode in ("edge", "reflect", "symmetric", "wrap")
        ),
    ],
)
def test_moves_equal_numpys(work, dtype):
    x = (9 * MATRIX).astype(dtype)
    got, expected = work(nr, cpu(x)).numpy(), work(np, x)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("count", [-1, 2**62])
def test_bad_counts_are_refused(count):
    with pytest.raises(ValueError, match="must be 0 or more, and their sum must fit"):
        nr.repeat(cpu(MATRIX), np.full(601, count), 1)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize(
    "bounds", [(0, 2**14, 1), (0, 40_001, 1), (7, -200_000, -3), (2**24, 2**24 + 10**5, 3)]
)
def test_arange_rounds_once(bounds, dtype):
    expected = np.array(range(*bounds)).astype(dtype)
    assert_array_equal(nr.arange(*bounds, dtype, device="cpu").numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("options", [{}, {"rtol": 0, "atol": 0.2, "equal_nan": True}])
def test_isclose(dtype, options):
    a, b = SPECIAL.astype(dtype)
    assert_array_equal(nr.isclose(cpu(a), cpu(b), **options).numpy(), np.isclose(a, b, **options))


@pytest.mark.parametrize(
    "x",
    [
        SPECIAL,
        RNG.standard_normal(5000),
        RNG.permutation(np.append(1 + np.arange(5000) % 999 * 2.0**-52, [-1e300, np.nan])),
        RNG.integers(-(2**63), 2**63, (5000, 2)).T,
        RNG.integers(-9, 9, (2, 5000)),
        RNG.integers(-2, 2, 5000) * 2**62,
        RNG.integers(2**64 - 99, 2**64, 5000, np.uint64),
    ],
)
def test_wide_argsort_is_stable(x):
    assert_array_equal(nr.argsort(cpu(x)).numpy(), np.argsort(x, stable=True))


@pytest.mark.parametrize("name", ["nansum", "nanmean", "nancumsum"])
@pytest.mark.parametrize("nan_above", [0, 3, 99])
def test_nans_are_passed_over(name, nan_above):
    x = np.where(nan_above < MATRIX, np.nan, MATRIX.astype(np.float64))
    tensor = cpu(x.copy())
    assert_allclose(getattr(nr, name)(tensor, 1).numpy(), getattr(np, name)(x, 1), atol=1e-11)
    assert_array_equal(tensor.numpy(), x)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "uint64"])
@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("odd", [7.9, np.nan, -np.inf, 2.0**31, 2.0**63, 2.0**64, -(2.0**40)])
def test_one_float_out_of_range_saturates(odd, source, dtype):
    x, limits = np.full(40_001, 3.5, source), np.iinfo(dtype)
    x[35_000] = odd
    expected = np.full(x.shape, 3, dtype)
    expected[35_000] = 0 if odd != odd else int(min(max(odd, limits.min), limits.max))
    assert_array_equal(cpu(x).astype(dtype).numpy(), expected, strict=True)
    if x.itemsize == expected.itemsize:
        cpu(x).view(dtype)[...] = cpu(x)
        assert_array_equal(x.view(dtype), expected)


@pytest.mark.parametrize("shape", [(), (1,), (3, 1), (1, 1)])
@pytest.mark.parametrize("length", [3, 40_002])
def test_a_broadcast_power_of_one_half_is_no_square_root(shape, length):
    x = np.tile([-np.inf, -0.0, 4.0], (3, length // 3))
    got = nr.pow(cpu(x), cpu(np.full(shape, 0.5))).numpy()
    assert got.tobytes() == np.tile([np.inf, 0.0, 2.0], (3, length // 3)).tobytes()


def test_a_power_of_one_half_that_only_the_destination_broadcasts():
    out = nr.empty((2, 9000), device="cpu")
    nr.pow(cpu([[-np.inf], [-0.0]]), cpu([[0.5], [0.5]]), out=out)
    assert out.numpy().tobytes() == np.repeat([np.inf, 0.0], 9000).tobytes()


@pytest.mark.parametrize("shape", [(3, 50), (64, 50), (20_001, 40)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_dot_products_of_columns(shape, dtype):
    a, b = RNG.random(shape).astype(dtype), RNG.random((2, *shape)).astype(dtype)
    exact = (a.astype(np.complex128) * b).sum(-2)
    assert_allclose(nr.vecdot(cpu(a), cpu(b), axis=-2).numpy(), exact, rtol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("ends", [(-1, 1.1, 22), (0, 1, 2), (-6e4, 6e4, 5), (1, 1, 3), (0, 1, 1)])
def test_a_search_among_evenly_spaced_edges(ends, dtype, side):
    edges = np.linspace(*ends).astype(dtype)
    near = [np.nextafter(edges, edges.dtype.type(end)) for end in (-np.inf, np.inf)]
    x = np.concatenate([SPECIAL[0], MATRIX[0], edges, *near], dtype=dtype)[::-1]
    got = nr.searchsorted(cpu(edges), cpu(x), side).numpy()
    assert_array_equal(got, np.searchsorted(edges, x, side))


def test_transforms_and_graphs_take_large_tensors():
    def work(x):
        ramp = nr.arange(x.size, device="cpu")
        ramp += 1
        return nr.pad(nr.repeat(x, 2, 0), 1).sum() + 0 * ramp[0]

    x = nr.ones(MATRIX.shape, device="cpu")
    assert (nr.autograd.grad(work)(x) == 2).all()
    assert nr.autograd.vmap(work)(nr.stack([x, 2 * x])).tolist() == [2 * x.size, 4 * x.size]
    graph = nr.capture(work, x)
    assert [graph(n * x).item() for n in (1, 2)] == [2 * x.size, 4 * x.size]
    by_counts = nr.autograd.grad(lambda x: nr.repeat(x, COUNTS, 1).sum())(x)
    assert_array_equal(by_counts.numpy(), np.broadcast_to(COUNTS, x.shape))


def check_bits(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.numpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("key", [..., np.s_[::-1, ::3], np.s_[:, :0], np.s_[0, 0, ...]])
@pytest.mark.parametrize(
    "work",
    [
        lambda xp, x: xp.nan_to_num(x),
        lambda xp, x: xp.nan_to_num(x, nan=-0.0),
        lambda xp, x: xp.nan_to_num(x, nan=np.inf, posinf=-np.inf, neginf=np.nan),
        lambda xp, x: xp.round(x, 2),
        lambda xp, x: xp.tile(x, (1, 3)),
        lambda xp, x: xp.tile(x, (2, 1, 1)),
        lambda xp, x: xp.tile(x, 0),
    ],
)
def test_special_values_come_out_as_numpys(work, key, dtype):
    x = SPECIAL.astype(dtype)[key]
    check_bits(work(nr, cpu(x)), np.asarray(work(np, x)))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter_gives_the_second_of_two_zeros(dtype):
    a, b = SPECIAL.astype(dtype)[:, ::-1]
    check_bits(nr.nextafter(cpu(a), cpu(b)), np.where(a == b, b, np.nextafter(a, b)))


@pytest.mark.parametrize("place", [0, 20_000, 40_000])
def test_rounding_keeps_a_value_that_would_overflow(place):
    x = SPECIAL[0].astype(np.float32)
    expected = np.round(x, 2)
    x[place] = expected[place] = -3e38
    check_bits(nr.round(cpu(x), 2), expected)


@pytest.mark.parametrize("mode", ["mean", "maximum", "minimum", "median"])
@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_borders_of_statistics(mode, dtype):
    x, widths = (99 * MATRIX[:300, :400]).astype(dtype)[::-1, ::2].reshape(-1, 4, 50), (2, 1)
    x[7, 1, 3] = np.nan if dtype == "float64" else 0
    for pairs in (widths, (widths, (0, 0), (0, 3))):
        got, expected = nr.pad(cpu(x), pairs, mode).numpy(), np.pad(x, pairs, mode)
        assert_allclose(got, expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
)
@pytest.mark.parametrize(("shape", "axis"), [((-1,), 0), ((-1, 500), 1), ((-1, 5, 100), 0)])
def test_sorting_keeps_the_order_of_zeros_and_nans(shape, axis, dtype, descending):
    dtype = getattr(nr, dtype)
    x = np.frombuffer(RNG.bytes(150_000 * dtype.itemsize), dtype).copy()  # NaNs of every kind
    x[::9] = SPECIAL[0, : x[::9].size]
    x = x.reshape(shape)[::-1]
    with np.errstate(invalid="ignore"):
        keys = x.astype(np.float64) * (-1 if descending else 1)
    expected = np.take_along_axis(x, np.argsort(keys, axis, stable=True), axis)
    check_bits(nr.sort(cpu(x), axis=axis, descending=descending), expected)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint64"])
def test_remainders_by_one_number(dtype):
    limits = np.iinfo(dtype)
    x = RNG.integers(limits.min, limits.max, (40_001, 2), dtype)[:, 0]
    x[:3] = limits.min, limits.max, 0
    for divisor in (0, 1, 7, limits.max, *((-1, -7, limits.min) if limits.min else ())):
        with np.errstate(all="ignore"):
            expected = x % divisor
        check_bits(cpu(x) % divisor, expected)
        in_place = cpu(x.copy())
        in_place %= divisor
        check_bits(in_place, expected)


@pytest.mark.parametrize(
    ("count", "shape"), [(80_002, (7, 1, 99)), (9, (3, 2**40)), (0, (0, 2**40))]
)
def test_unravel_index(count, shape):
    positions = RNG.integers(max(np.prod(shape), 1), size=count)[::-2]
    both = nr.unravel_index(cpu(positions), shape), np.unravel_index(positions, shape)
    for got, expected in zip(*both, strict=True):
        check_bits(got, expected)


@pytest.mark.parametrize("bounds", [(0, 1, 2**-17), (0, -1, -(2**-17)), (0.5, 2, 2**-16)])
def test_a_fractional_arange(bounds):
    check_bits(nr.arange(*bounds, device="cpu"), np.arange(*bounds))


@pytest.mark.parametrize("bins", [[0, 1, 1.1, 1.1], [-1, 0, 1], [-np.inf, 0, np.inf]])
def test_a_weighted_histogram_closes_its_last_bin(bins):
    x, weights = SPECIAL[0, ::-1], RNG.integers(9, size=40_001) * 1.0
    got = nr.histogram(cpu(x), bins, weights=cpu(weights))[0]
    check_bits(got, np.histogram(x, bins, weights=weights)[0])


@pytest.mark.parametrize("dtype", ["float32", "int16", "bfloat16"])
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_columns_whose_pitch_is_a_power_of_two(dtype, descending):
    x = RNG.integers(-99, 99, (301, 1024)).astype(getattr(nr, dtype))[::-1, ::2]
    expected = np.sort(x.astype(np.float32), 0)[:: -1 if descending else 1].astype(x.dtype)
    check_bits(nr.sort(cpu(x), axis=0, descending=descending), expected)


@pytest.mark.parametrize("bins", [7, [-3.0, 0.0, 0.0, 2.0]], ids=str)
def test_a_histogram_of_several_blocks(bins):
    x = RNG.integers(-9, 9, 600_001).astype(np.float32)
    check_bits(nr.histogram(cpu(x), bins)[0], np.histogram(x, bins)[0])


@pytest.mark.parametrize("start", [2**24 - 2**15, 2**24 + 1, -(2**25) - 2**14, 2**30, 2**40])
@pytest.mark.parametrize("step", [1, -3, 1025])
def test_a_float32_arange_past_its_whole_numbers(start, step):
    bounds = start, start + 70_001 * step, step
    got = nr.arange(*bounds, dtype=nr.float32, device="cpu")
    assert_array_equal(got.numpy(), np.arange(*bounds).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
@pytest.mark.parametrize("shape", [(129, 256), (9001, 259), (3, 256, 300), (3, 301, 300)])
def test_sums_down_wide_columns(shape, dtype):
    x = np.random.default_rng(0).integers(-9, 10, shape).astype(dtype)
    x[..., 5, :3], x[..., 70, 1], x[..., 3] = (np.inf, np.inf, np.nan), -np.inf, -0.0
    with np.errstate(invalid="ignore"):
        exact = x.sum(-2)
    got = cpu(x).sum(-2).numpy()
    assert_array_equal(got.real, exact.real)
    assert_array_equal(got.imag, exact.imag)
    assert not np.signbit(got.real[..., 3]).any()
