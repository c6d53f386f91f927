"""Special functions: against mpmath inside their domains, and against SciPy at the edges."""

import inspect
import itertools
import math
from pathlib import Path

import mpmath
import numpy as np
import pytest
import scipy.special as sp

import numrpy as nr
from tests.conformance.cases.special import SPECIAL_OPS
from tests.support import values
from tests.support.compare import Expected
from tests.support.narrow import held
from tests.support.process import run_python
from tests.support.special_functions import BOUNDS, ENTRIES, errors, reference

POINTS = 24
# The software adapter takes seconds to compile each of these. Others here share their code.
SHARING = "betaincc chdtr chdtrc chdtri fdtr fdtrc fdtri gammaincc gammainccinv stdtrit".split()
SHARING += ["eval_legendre, any degree", "lpmv, any degree"]


def at(name, *point):
    """In `float64`, by the kernel that the other tests compile."""
    return ENTRIES[name](*(np.full(POINTS, x, np.float64) for x in point))[0]


def entries():
    for name, dtype in itertools.product(ENTRIES, BOUNDS):
        yield pytest.param(name, dtype, marks=[pytest.mark.hardware] * (name in SHARING))


@pytest.mark.parametrize(("name", "dtype"), list(entries()), ids=str)
def test_against_mpmath(device, name, dtype):
    columns, exact = reference(name, dtype, POINTS)
    assert exact.size > POINTS // 2
    with nr.forbid_transfers():
        got = ENTRIES[name](*columns)
    assert got.real.dtype == dtype
    error, bound = errors(name, got, columns, exact, device), BOUNDS[dtype]
    worst = np.argmax(error)
    assert error[worst] <= bound, f"{got[worst]} instead of {exact[worst]} at {columns[:, worst]}"


@pytest.mark.parametrize(("name", "dtype"), list(entries()), ids=str)
def test_poles_limits_and_invalid_input(gpu, name, dtype):
    entry, arity = ENTRIES[name], len(reference(name, dtype, POINTS)[0])
    edges = [*entry.edges, *([-0.0, 1e5, -1e3] if arity == 1 else [])]
    columns = np.array(list(itertools.product(edges, repeat=arity)), dtype).T.copy()
    with nr.device("cpu"):
        expected = entry(*columns)
    np.testing.assert_allclose(entry(*columns), expected, 100 * BOUNDS[dtype], BOUNDS[dtype] / 10)


@pytest.mark.wide
@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("beta", (9.4283, 72624.0)),
        ("betaln", (0.11728, 94972.0)),
        ("binom", (1.9922, 81460.5)),
        ("beta", (-29.569, -8.4310001)),
        ("gammainc", (1945.5, 993.86)),
        ("betaincinv", (2.0431, 0.018645, 1.1669e-36)),
        ("airy[0]", (-31326.0,)),
        ("airy[3]", (-1e9,)),
        ("fresnel[1]", (1.578e8 + 0.3,)),
        ("hyp2f1", (9.0, -9.0, 1.0, 0.99977)),
        ("hyp2f1", (-8.0, 8.0, 7.0, 0.99894)),
    ],
)
def test_where_scipy_loses_digits(device, name, point):
    with mpmath.workdps(50):
        exact = float(ENTRIES[name].oracle(*map(mpmath.mpf, point)))
    assert at(name, *point) == pytest.approx(exact, 1e-12, 0)


@pytest.mark.wide
@pytest.mark.hardware
def test_quantiles_that_scipy_does_not_reach(device):
    assert at("stdtrit", 1, 1e-200) == pytest.approx(-1e200 / math.pi, 1e-12)
    assert at("stdtrit", 0.01, 1e-9) == -math.inf
    assert at("fdtri", 0.07, 1606, 3e-12) < 1e-308
    a, b, p = 1.03977242, 0.0325296553, 7.66157393e-18
    exact = (p * a * sp.beta(a, b)) ** (1 / a)  # the first term of the series
    assert at("betaincinv", a, b, p) == pytest.approx(exact, 1e-12, 0)


def test_whole_results_are_exact(device):
    counts = nr.arange(11, dtype=nr.float32)
    assert nr.special.gamma(counts + 1).tolist() == [math.factorial(n) for n in range(11)]
    assert nr.special.binom(counts * 0 + 10, counts).tolist() == [
        math.comb(10, k) for k in range(11)
    ]
    assert nr.special.gammaln(counts[1:3].copy()).tolist() == [0, 0]


@pytest.mark.wide
def test_subnormal_arguments(gpu):
    tiny = nr.asarray([1e-310, -1e-310], nr.float64)
    assert nr.special.gamma(tiny).tolist() == [math.inf, -math.inf]
    if not values.flushes(gpu, nr.float64):
        expected = [310 * math.log(10)] * 2
        assert nr.special.betaln(abs(tiny), nr.ones(2)).tolist() == pytest.approx(expected, 1e-12)


def test_lost_digits_give_nan_and_never_a_wrong_number(gpu, rng):
    a, b, x = rng.uniform(-60, 60, (3, 150)).astype(np.float32)
    got = nr.special.hyp1f1(a, b, x).numpy()
    exact = np.array([float(mpmath.hyp1f1(*map(float, row))) for row in zip(a, b, x, strict=True)])
    judged = ~np.isnan(got) & (np.abs(np.log10(np.abs(exact))) < 30)
    assert np.isnan(got).any() and judged.mean() > 0.6
    np.testing.assert_allclose(got[judged], exact[judged], 1e-5)
    assert np.isnan(nr.special.airy(np.float32([-1e9, 0]))[0].numpy()).tolist() == [True, False]


@pytest.mark.wide
def test_extreme_arguments_return_at_once(device):
    def column(*numbers):
        return nr.asarray(numbers, nr.float64)

    assert nr.special.hyp1f1(column(-0.5, 2), column(2, 2), column(1e30, math.inf)).tolist() == [
        -math.inf,
        math.inf,
    ]
    assert nr.special.zeta(column(2, 2), column(-1e15 + 0.5, 1)).tolist() == pytest.approx(
        [math.pi**2, math.pi**2 / 6], 1e-12
    )
    assert math.isnan(nr.special.eval_legendre(10**15, column(0.5)).item())


@pytest.mark.parametrize(
    ("dtype", "result"),
    [(nr.bfloat16,) * 2, (nr.float16,) * 2, (nr.float8_e4m3fn, nr.float32), (nr.int32, float)],
    ids=str,
)
def test_other_dtypes_compute_in_floats_and_round_once(device, dtype, result):
    x = (np.arange(-40, 41) / (1 if dtype == nr.int32 else 16)).astype(dtype)
    exact = sp.erfc(x.astype(np.float64) if dtype != nr.int32 else x.clip(-9, 9))
    ulps = 0.51 if result in values.NARROW else 40
    Expected(exact, np.dtype(result), ulps, slack=1e-36).check(nr.special.erfc(x))


@pytest.mark.hardware
@pytest.mark.parametrize(("turn", "op"), list(enumerate(sorted(SPECIAL_OPS))))
def test_every_table_entry(device, turn, op):
    """Against the float that it computes in. Casts are shared, so a GPU takes each dtype once."""
    entry = ENTRIES[op.removeprefix("special.")]
    arity = len(inspect.signature(entry.function).parameters) - 1  # without `out`
    table, real = nr.dispatch_table(), [each for each in values.ALL if each.kind != "c"]
    assert [each for each in values.ALL if (op, each, device.backend) in table] == real
    others = [each for each in real if each not in BOUNDS]
    own = [dtype for place, dtype in enumerate(others) if 4 * place == turn]
    for dtype in others if device == "cpu" else held(own):
        columns = np.array(list(itertools.product((0, 0.5, 1, 3), repeat=arity))).T.astype(dtype)
        got = entry.function(*columns.copy()).numpy()
        wanted = nr.exp(nr.empty(0, dtype)).dtype
        wanted = nr.float32 if dtype in (nr.bool, nr.int8, nr.uint8) else wanted
        working = nr.float64 if wanted == nr.float64 else nr.float32
        expected = entry.function(*columns.astype(working, "C")).numpy()
        if got.dtype.kind != "c":
            expected = values.quietly(expected.astype, wanted)
        assert got.dtype == expected.dtype
        ulp = 2.0**-7 if wanted.itemsize < 4 else 0  # the CPU rounds straight from float64
        np.testing.assert_allclose(got.astype(complex), expected.astype(complex), ulp)
    with pytest.raises(nr.UnsupportedDTypeError, match=op):
        entry.function(*[nr.ones(2, nr.complex64)] * arity)


@pytest.mark.hardware
def test_nothing_is_narrowed_on_the_way_in(device):
    assert nr.special.eval_legendre(257, nr.asarray(-1, dtype=nr.bfloat16)).item() == -1
    assert nr.special.gamma(nr.asarray(10, dtype=nr.uint8)).item() == 362880


def test_a_kernel_can_be_replaced(device):
    key = "special.xlogy", nr.float32, device.backend
    builtin, x = nr.dispatch_table()[key], nr.ones(3, nr.float32)
    register = nr.register_kernel(key[0], dtypes=key[1], backend=key[2])
    register(lambda x, y: x + y)
    try:
        assert nr.special.xlogy(x, 2).tolist() == [3, 3, 3]
    finally:
        register(builtin)


def test_operands_broadcast_and_fill_out(device, rng):
    x, y = rng.uniform(0, 3, (5, 1)).astype(np.float32), rng.uniform(1, 3, 14).astype(np.float32)
    out = nr.zeros((7, 5), nr.float32).T
    assert nr.special.xlogy(x, nr.asarray(y)[::-2], out=out) is out
    np.testing.assert_allclose(out.numpy(), sp.xlogy(x, y[::-2]), 1e-5)
    assert nr.special.betainc(2, 3, nr.empty((0, 3), nr.float32)).shape == (0, 3)


def test_complex_input_is_refused(device):
    for function in (nr.special.erf, nr.special.logsumexp):
        with pytest.raises(nr.UnsupportedDTypeError, match=f"special.{function.__name__}"):
            function(nr.ones(2, nr.complex64))


def test_logsumexp_with_weights_and_signs(device):
    a = np.float32([[1000, 1001, np.inf], [-5, -1000, np.nan], [-np.inf] * 3, [3, 3, 3]])
    b = np.float32([[1, -2, 0], [0.5, 9, 0], [1, 1, 1], [1, -1, 0]])
    size, sign = nr.special.logsumexp(a, 1, b, return_sign=True)
    sizes = [1000 + math.log(2 * math.e - 1), -5 + math.log(0.5), -np.inf, -np.inf]
    np.testing.assert_allclose(size.numpy(), sizes, 1e-6)
    assert (size.dtype, sign.tolist()) == (nr.float32, [-1, 1, 0, 0])
    unsigned = nr.special.logsumexp(a, 1, b, keepdims=True).numpy()
    np.testing.assert_allclose(unsigned, np.c_[[np.nan, *sizes[1:]]], 1e-6)


def test_float32_needs_no_float64(webgpu):
    code = """
        import sys, numrpy as nr
        from tests.support.special_functions import ENTRIES, errors, reference

        with nr.device(sys.argv[1]):
            assert nr.asarray(1.0).dtype == nr.float32
            for name in ("gamma", "j0", "gammainc", "airy[0]", "hyp2f1", "sph_harm_y"):
                columns, exact = reference(name, nr.float32, 24)
                assert errors(name, ENTRIES[name](*columns), columns, exact).max() <= 1e-5
    """
    run_python(code, webgpu, cwd=Path(__file__).parents[2], NUMRPY_WEBGPU_FEATURES="none")


def test_scipy_stays_on_the_device(device):
    """In a fresh process, since SCIPY_ARRAY_API must be set before SciPy is imported."""
    code = """
        import sys, numpy as np, numrpy as nr
        from scipy import special, stats

        uses = [
            lambda x: special.log_ndtr(special.logit(special.expit(x))),
            lambda x: stats.ttest_1samp(x, 0.1).pvalue,
            lambda x: stats.jarque_bera(x, axis=0).pvalue,
            lambda x: stats.entropy(x * x, 1 + x * x),
        ]
        table = np.random.default_rng(0).normal(size=(50, 40)).astype(np.float32)
        with nr.device(sys.argv[1]) as device:  # SciPy makes its temporaries on the default one
            for use in uses:
                before = nr.memory_stats(device)["bytes_to_host"]
                with nr.forbid_transfers():
                    result = use(nr.asarray(table))
                assert nr.memory_stats(device)["bytes_to_host"] - before < 100  # checks for NaN
                assert isinstance(result, nr.Tensor) and result.device == device
                np.testing.assert_allclose(result.numpy(), use(table.astype(float)), rtol=2e-4)
    """
    run_python(code, device, SCIPY_ARRAY_API="1")
