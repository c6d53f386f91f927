"""Each distribution fits SciPy's, agrees across devices, and keeps the stream that it has."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import numrpy as nr
from tests.support.distributions import (
    CONTINUOUS,
    DISTRIBUTIONS,
    LEAST_P_VALUE,
    fit,
    share_that_differs,
)
from tests.support.narrow import as_default, has_64_bits

SIZE = 50_001
# These reach every shared piece of IR, and are all that the software adapter compiles.
LIGHT = {("standard_normal", "float32"), ("standard_normal", None), ("standard_gamma", "float32")}
LIGHT |= {("exponential", "float32"), ("integers", None), ("binomial", None), ("bernoulli", None)}
KINDS = [(name, None) for name in DISTRIBUTIONS] + [(name, "float32") for name in CONTINUOUS]


def draw(name, parameters, dtype=None, size=SIZE, seed=7, device=None):
    options = {} if dtype is None else {"dtype": dtype}
    method = getattr(nr.random.default_rng(seed, device=device), name)
    return method(*parameters, size=size, **options)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [kind if kind in LIGHT else pytest.param(*kind, marks=pytest.mark.hardware) for kind in KINDS],
)
def test_fit_and_agreement(device, name, dtype):
    oracle, cases = DISTRIBUTIONS[name]
    for seed, parameters in enumerate(cases):
        if name not in CONTINUOUS and max(parameters) > np.iinfo(as_default(int)).max:
            continue
        got = draw(name, parameters, dtype, seed=seed)
        assert (got.device, got.shape) == (device, (SIZE,))
        assert got.dtype == (dtype or as_default(float if name in CONTINUOUS else int))
        assert fit(got.numpy(), oracle(*parameters)) > LEAST_P_VALUE, parameters
        if device != "cpu" and (dtype or has_64_bits()):  # or see test_random_choices.py
            wanted = draw(name, parameters, dtype, seed=seed, device="cpu").numpy()
            # These divide a logarithm, and so its rounding, by their smallest shape.
            growth = max(1, 0.01 / min(parameters)) if name in ("beta", "standard_gamma") else 1
            eps = np.finfo(dtype or float).eps * growth
            assert share_that_differs(got.numpy(), wanted, eps) < 1e-4


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_the_streams_never_change(name):
    pinned = json.loads((Path(__file__).parents[1] / "samples" / "random_v1.json").read_text())
    for parameters, first, later in pinned[name]:
        got = draw(name, parameters, size=1000, seed=2024, device="cpu").numpy()
        np.testing.assert_allclose([*got[:3], *got[199::200]], first + later, rtol=1e-11)


@pytest.mark.parametrize(("dtype", "bits"), [(nr.float32, 32), (nr.float64, 64)])
def test_a_normal_is_the_quantile_of_its_bits(device, dtype, bits):
    words = np.random.Philox(3).random_raw(SIZE).view(f"u{bits // 8}")[:SIZE]
    nearer = (np.minimum(words, ~words) + 0.5) / 2.0**bits
    exact = special.ndtri(nearer) * np.where(words > ~words, -1, 1)
    got = nr.random.default_rng(3).standard_normal(SIZE, dtype).numpy()
    np.testing.assert_allclose(got, exact, rtol=5 * np.finfo(dtype).eps, atol=3e-16)


@pytest.mark.parametrize("half", [0, 1, 77, 9000, 2**21, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1])
def test_the_ends_of_the_bits_give_finite_tails(device, half):
    generator, u = nr.random.default_rng(0), (half + 0.5) / 2**32
    state = generator.bit_generator.state | {"has_uint32": 1, "uinteger": half}
    for name, exact in [("standard_normal", special.ndtri(u)), ("exponential", -math.log1p(-u))]:
        generator.bit_generator.state = state
        assert getattr(generator, name)(dtype=nr.float32).item() == pytest.approx(exact, 6e-7, 0)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_numbers_depend_on_neither_shape_nor_the_size_of_calls(name):
    parameters, generator = DISTRIBUTIONS[name][1][0], nr.random.default_rng(7, device="cpu")
    pieces = [getattr(generator, name)(*parameters, size=n) for n in (None, 0, 1, (3, 11), 25)]
    assert [piece.shape for piece in pieces] == [(), (0,), (1,), (3, 11), (25,)]
    whole = draw(name, parameters, size=60, device="cpu").numpy()
    np.testing.assert_allclose(nr.concat(pieces, axis=None).numpy(), whole, rtol=1e-14)


@pytest.mark.wide
@pytest.mark.parametrize(
    "name",
    [
        name if name in ("normal", "integers") else pytest.param(name, marks=pytest.mark.hardware)
        for name, (_, cases) in DISTRIBUTIONS.items()
        if cases[0]
    ],
)
def test_tensor_parameters_give_each_element_what_numbers_would(device, name):
    """So one element's rejections shift no other's."""
    cases = DISTRIBUTIONS[name][1]
    columns = [np.array(column)[:, None] for column in zip(*cases, strict=True)]
    size = (len(cases), 40)
    mixed = [nr.asarray(np.repeat(columns[0], 2, axis=1))[:, 1:], *columns[1:]]
    apart = [draw(name, case, size=size).numpy()[row] for row, case in enumerate(cases)]
    for parameters in (columns, mixed, [nr.asarray(column) for column in columns]):
        before = nr.memory_stats(device)["bytes_to_host"]
        with nr.forbid_transfers():
            got = draw(name, parameters, size=size)
        assert nr.memory_stats(device)["bytes_to_host"] - before <= 4
        np.testing.assert_allclose(got.numpy(), apart, rtol=1e-13)
    assert draw(name, mixed, size=None).shape == (len(cases), 1)


NAN, INF = math.nan, math.inf
INVALID = [
    ("normal", 0, -1), ("laplace", 0, -1e-30), ("logistic", 0, -1), ("gumbel", 0, -1),
    ("lognormal", 0, -1), ("exponential", -1), ("rayleigh", -1), ("uniform", 2, 1),
    ("uniform", 0, INF), ("uniform", -1e308, 1e308), ("uniform", NAN, 1), ("gamma", -1, 1),
    ("gamma", 1, -1), ("standard_gamma", -1), ("chisquare", 0), ("beta", 0, 1), ("beta", 1, -1),
    ("f", 0, 1), ("f", 1, 0), ("standard_t", 0), ("weibull", -1), ("pareto", 0), ("power", 0),
    ("triangular", 1, 0, 2), ("triangular", 0, 3, 2), ("triangular", 1, 1, 1), ("wald", 0, 1),
    ("wald", 1, 0), ("vonmises", 0, -1), ("noncentral_chisquare", 1, -1), ("noncentral_f", 1, 0, 1),
    ("poisson", -1), ("poisson", NAN), ("poisson", 1e19), ("binomial", -1, 0.5),
    ("binomial", 3, 1.1), ("binomial", 3, NAN), ("geometric", 0), ("geometric", NAN),
    ("negative_binomial", 0, 0.5), ("negative_binomial", 1, 0), ("negative_binomial", 2**62, 0.1),
    ("hypergeometric", 2, 3, 6), ("hypergeometric", -1, 3, 1), ("hypergeometric", 10**9, 3, 1),
    ("zipf", 1), ("zipf", NAN), ("logseries", 1), ("integers", 3, 3), ("integers", 0),
    ("integers", 5, -5),
]  # fmt: skip


@pytest.mark.parametrize("call", INVALID, ids=str)
def test_an_invalid_parameter_raises_as_in_numpy_and_draws_nothing(device, call):
    name, *parameters = call
    with pytest.raises((ValueError, OverflowError)) as numpys:
        getattr(np.random.default_rng(0), name)(*parameters)
    generator = nr.random.default_rng(0)
    forms = [lambda x: x, lambda x: [x, x], lambda x: nr.asarray([x, x])]
    for form in forms if has_64_bits() or 2**62 not in call else forms[:2]:
        with pytest.raises(numpys.type, match=f"^{name}: .* must be .*, not ") as ours:
            getattr(generator, name)(*map(form, parameters))
        assert isinstance(ours.value, nr.NumrpyError)
    assert not generator.bit_generator.state["state"]["counter"].any()


def test_other_bad_arguments(device):
    generator = nr.random.default_rng(0)
    for error, text, call in [
        (ValueError, "p must be in .0, 1., not 1.5", lambda: generator.bernoulli([0.5, 1.5])),
        (ValueError, "negative size", lambda: generator.random(-1)),
        (TypeError, "must be an integer", lambda: generator.random(2.0)),
        (TypeError, "cannot draw int32", lambda: generator.random(2, nr.int32)),
        (TypeError, "cannot draw float32", lambda: generator.integers(2, dtype=nr.float32)),
        (TypeError, "must be real", lambda: generator.normal(1j)),
        (TypeError, "imaginary", lambda: generator.normal([1j])),
        (TypeError, "must be integers", lambda: generator.integers(2.5)),
        (TypeError, "must be integers", lambda: generator.binomial([2.5], 0.5)),
        (TypeError, "cannot make a tensor", lambda: generator.normal("1")),
        (ValueError, "do not broadcast", lambda: generator.normal([0, 1], [1, 2, 3])),
        (ValueError, "do not broadcast", lambda: generator.uniform([0, 1], [1, 2, 3])),
        (ValueError, "to size", lambda: generator.gamma([[1], [2]], size=2)),
        (ValueError, "from -127 to 128, not 129", lambda: generator.integers(129, dtype=nr.int8)),
        (ValueError, "low must be from 0", lambda: generator.integers(-1, 5, dtype=nr.uint8)),
        (ValueError, "not out's shape", lambda: generator.random(3, out=nr.empty(2))),
        (TypeError, "not out's", lambda: generator.random(2, nr.float32, nr.empty(2, nr.float16))),
        (MemoryError, "bytes", lambda: generator.random((2**40, 2**20))),
    ]:
        with pytest.raises(error, match=text):
            call()
    if device != "cpu":
        with pytest.raises(nr.DeviceMismatchError, match="generator draws on"):
            generator.normal(nr.zeros(2, device="cpu"))


@pytest.mark.hardware
def test_degenerate_parameters(device):
    most = np.iinfo(as_default(int)).max
    for name, parameters, wanted in [
        ("normal", (3, 0), 3), ("uniform", (2, 2), 2), ("gamma", (0, 1), 0), ("weibull", (0,), 0),
        ("gamma", (NAN, 1), NAN), ("gamma", (INF, 1), INF), ("beta", (NAN, 1), NAN),
        ("normal", (0, NAN), NAN), ("standard_t", (NAN,), NAN), ("vonmises", (1, NAN), NAN),
        ("vonmises", (1, INF), 1), ("noncentral_chisquare", (1, NAN), NAN), ("poisson", (0,), 0),
        ("bernoulli", (0,), 0), ("bernoulli", (1,), 1), ("geometric", (1,), 1),
        ("geometric", (1e-300,), most), ("binomial", (9, 0), 0), ("binomial", (9, 1), 9),
        ("binomial", (0, 0.5), 0), ("negative_binomial", (3, 1), 0), ("logseries", (0,), 1),
        ("zipf", (INF,), 1), ("hypergeometric", (0, 0, 0), 0), ("hypergeometric", (4, 0, 3), 3),
        ("hypergeometric", (4, 5, 9), 4), ("integers", (5, 6.0), 5),
    ]:  # fmt: skip
        got = draw(name, parameters, size=300).numpy()
        np.testing.assert_array_equal(got, np.full(300, wanted), err_msg=f"{name}{parameters}")
    tiny = 1e-300 if has_64_bits() else 1e-30
    coins = draw("beta", (tiny, 3 * tiny), size=10_000).numpy()
    assert set(coins) == {0, 1} and stats.binomtest(int(coins.sum()), 10_000, 0.25).pvalue > 1e-4
    angles = draw("vonmises", (100, 1), size=10_000).numpy()
    assert abs(angles).max() <= math.pi and abs(np.angle(np.exp(1j * (angles - 100)).sum())) < 0.1


@pytest.mark.wide
def test_integers_are_the_top_of_a_product_in_every_dtype(device):
    words = np.random.Philox(7).random_raw(99).tolist()
    for dtype in (nr.bool, nr.int8, nr.uint32, nr.int64, nr.uint64):
        low, high = (0, 1) if dtype == nr.bool else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        got = nr.random.default_rng(7).integers(low, high, 99, dtype, endpoint=True)
        assert got.dtype == dtype
        assert got.tolist() == [low + (word * (high + 1 - low) >> 64) for word in words]
    assert nr.random.default_rng(7).integers(0, 0, size=(0, 2)).shape == (0, 2)
    assert (
        nr.random.default_rng(7).integers(nr.zeros(99, nr.int8), 2**64, None, nr.uint64).tolist()
        == words
    )


@pytest.mark.wide
def test_a_wide_range_of_integers_has_no_favourites(device):
    """Were 64 bits all that it used, a third of these values would be twice as likely."""
    residues = (
        nr.random.default_rng(1).integers(3 * 2**62, size=30_000, dtype=nr.uint64).numpy() % 3
    )
    assert stats.chisquare(np.bincount(residues.astype(int))).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("dtype", [nr.float16, nr.bfloat16], ids=str)
def test_narrow_floats(device, dtype):
    steps = 1 / float(nr.finfo(dtype).eps) * 2
    single = np.random.Generator(np.random.Philox(7)).random(SIZE, np.float32)
    np.testing.assert_array_equal(
        draw("random", (), dtype).numpy(), np.floor(single * steps) / steps
    )
    rounded = draw("normal", (1, 3), nr.float32).astype(dtype)
    assert draw("normal", (1, 3), dtype).tolist() == rounded.tolist()


def test_out(device):
    generator, wanted = nr.random.default_rng(7), draw("standard_normal", (), nr.float32, (2, 9))
    x = nr.zeros((2, 9, 2), nr.float32)
    for out in (x[..., 1], x.ravel()[1:19].reshape(2, 9), x.ravel()[:18].reshape(2, 9)):
        x[...], generator = 0, nr.random.default_rng(7)
        assert generator.standard_normal(out=out) is out
        assert out.tolist() == wanted.tolist() and np.count_nonzero(x.numpy()) == 18
    assert generator.standard_gamma(2, out=out) is out and out.numpy().min() > 0
