"""Choices, permutations, vectors and matrices, dropout, and quasi-random points."""

import itertools
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import numrpy as nr
from tests.support.distributions import DISTRIBUTIONS, LEAST_P_VALUE, fit
from tests.support.narrow import as_default, fitted, has_64_bits
from tests.support.process import run_python


def on_device_and_cpu(draw, tolerance=0):
    """The numbers of the default device, which must be those of the CPU."""
    with nr.forbid_transfers():
        got = draw(nr.random.default_rng(11))
    assert got.device == nr.default_device()
    with nr.device("cpu"):
        wanted = draw(nr.random.default_rng(11))
    assert (got.dtype, got.shape) == (as_default(wanted.dtype), wanted.shape)
    np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=tolerance, atol=tolerance)
    return got.numpy()


def assert_frequencies(rows, chances):
    seen = Counter(map(tuple, rows.reshape(len(rows), -1).tolist()))
    possible = {key: chance for key, chance in chances.items() if chance}
    assert seen.keys() <= possible.keys()
    expected = np.array(list(possible.values())) * len(rows)
    assert stats.chisquare([seen[key] for key in possible], expected).pvalue > LEAST_P_VALUE


def composite_draws():
    rng, weights = nr.random.default_rng(2024, device="cpu"), [0.1, 0.2, 0.3, 0.4]
    draws = {
        "choice": rng.choice(100, 4),
        "distinct choice": rng.choice(10**6, 4, replace=False),
        "weighted choice": rng.choice(4, 6, p=weights),
        "categorical": rng.categorical(weights, 4),
        "permuted": rng.permuted([[0, 1, 2], [3, 4, 5]], axis=0),
        "multivariate_normal": rng.multivariate_normal([1, 2], [[4, 1], [1, 1]], 2),
        "cholesky": rng.multivariate_normal([1, 2], [[4, 1], [1, 1]], 2, method="cholesky"),
        "wishart": rng.wishart(3, [[4, 1], [1, 1]]),
        "dirichlet": rng.dirichlet([0.5, 1, 9]),
        "multinomial": rng.multinomial(1000, [0.1, 0.2, 0.3, 0.15, 0.25]),
        "multivariate_hypergeometric": rng.multivariate_hypergeometric([50, 9, 300], 100),
        "dropout": nr.nn.dropout(nr.ones(8, device="cpu"), rng=rng),
        "latin_hypercube": nr.random.latin_hypercube(2, 2, rng=rng),
    }
    return {name: x.ravel().tolist() for name, x in draws.items()}


def test_the_streams_never_change():
    pinned = (Path(__file__).parents[1] / "samples" / "random_composites_v1.json").read_text()
    drawn = composite_draws()
    for name, numbers in json.loads(pinned).items():
        np.testing.assert_allclose(drawn[name], numbers, rtol=1e-11, err_msg=name)


def test_permutations_are_the_order_of_the_words(device):
    order = np.argsort(np.random.Philox(11).random_raw(3001))
    np.testing.assert_array_equal(on_device_and_cpu(lambda rng: rng.permutation(3001)), order)
    x = fitted(np.arange(2 * 3001)).reshape(2, -1)
    np.testing.assert_array_equal(
        on_device_and_cpu(lambda rng: rng.permutation(x, -1)), x[:, order]
    )
    for kind, axis in ((nr.asarray, 1), (np.asarray, 1), (lambda a: a.T.tolist(), 0)):
        mixed = kind(x.copy())
        assert nr.random.default_rng(11).shuffle(mixed, axis) is None
        np.testing.assert_array_equal(np.asarray(mixed), x[:, order] if axis else x.T[order])
    assert [nr.random.default_rng(0).permutation(n).tolist() for n in (0, 1, [])] == [[], [0], []]


def test_permuted(device):
    x = np.tile(fitted(np.arange(4)), (6000, 1))
    rows = on_device_and_cpu(lambda rng: rng.permuted(x.T, axis=0)).T
    assert_frequencies(rows, dict.fromkeys(itertools.permutations(range(4)), 1 / 24))
    out = nr.asarray(x.copy())
    assert nr.random.default_rng(0).permuted(out, out=out) is out
    assert np.bincount(out.numpy().ravel()).tolist() == [6000] * 4 and out.numpy().sum(1).std() > 1


@pytest.mark.wide
def test_choice_with_weights_is_numpys(device):
    p = np.random.default_rng(0).random(3000) * (np.arange(3000) % 3 == 1)
    a, p = np.arange(6000).reshape(2, 3000), p / p.sum()
    wanted = np.random.Generator(np.random.Philox(11)).choice(a, (50, 7), p=p, axis=1)
    got = on_device_and_cpu(lambda rng: rng.choice(a, (50, 7), p=nr.asarray(p), axis=1))
    np.testing.assert_array_equal(got, wanted)


def test_choice_without_weights(device):
    drawn = on_device_and_cpu(lambda rng: rng.choice([4, 5, 9], 9000))
    assert_frequencies(drawn, dict.fromkeys([(4,), (5,), (9,)], 1 / 3))
    for population, count in (
        (10, 10),
        (5000, 2000),
        (20_000, 4000),
        (10**15 if has_64_bits() else 10**9, 4000),
    ):
        drawn = on_device_and_cpu(lambda rng: rng.choice(population, count, replace=False))  # noqa: B023
        assert len(set(drawn)) == count and drawn.min() >= 0 and drawn.max() < population
        assert stats.kstest((drawn[: count // 2] + 0.5) / population, "uniform").pvalue > 1e-3
    rng = nr.random.default_rng(0)
    assert rng.choice(5).shape == () and rng.choice(nr.ones((3, 2)), replace=False).shape == (2,)
    assert rng.choice(0, 0).shape == rng.choice([], 0, False).shape == (0,)


@pytest.mark.wide
def test_categorical(device):
    weights = np.array([[0, 1, 3, 0, 4.0], [5e-300, 0, 0, 2e-300, 1e-300]])
    chances = weights / weights.sum(axis=1, keepdims=True)
    stacked = np.broadcast_to(weights, (4000, 2, 5))
    repeated = on_device_and_cpu(lambda rng: rng.categorical(nr.asarray(weights), 4000, True))
    single = on_device_and_cpu(lambda rng: rng.categorical(stacked))
    pairs = on_device_and_cpu(lambda rng: rng.categorical(stacked, 2))
    assert (repeated.shape, single.shape, pairs.shape) == ((2, 4000), (4000, 2, 1), (4000, 2, 2))
    for row, p in enumerate(chances):
        for drawn in (repeated[row], single[:, row]):
            assert_frequencies(drawn, {(i,): p[i] for i in range(5)})
        ordered = itertools.permutations(range(5), 2)
        assert_frequencies(pairs[:, row], {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in ordered})
    assert nr.random.default_rng(0).categorical(nr.ones((0, 3)), 2).shape == (0, 2)


@pytest.mark.wide
@pytest.mark.hardware
def test_multinomial(device):
    p = [0.2, 0.0, 0.5, 0.1, 0.2]
    outcomes = [k for k in itertools.product(range(4), repeat=5) if sum(k) == 3]
    drawn = on_device_and_cpu(lambda rng: rng.multinomial(3, p, 30_000))
    assert_frequencies(drawn, {k: stats.multinomial.pmf(k, 3, p) for k in outcomes})
    trials, chances = [[10**15], [0], [7]], [[0.1] * 10 + [0], [0.05] * 10 + [0]]
    drawn = on_device_and_cpu(
        lambda rng: rng.multinomial(nr.asarray(trials, nr.int64), nr.asarray(chances))
    )
    assert drawn.shape == (3, 2, 11) and (drawn.sum(axis=-1) == trials).all()
    np.testing.assert_allclose(drawn[0] / 1e15, [chances[0], [0.05] * 10 + [0.5]], rtol=1e-5)
    fair = np.array([np.full(6, 1 / 6), np.nextafter(np.full(6, 1 / 6), [0, 1] * 3)])
    first, second = (nr.random.default_rng(0).multinomial(99, p, 50).tolist() for p in fair)
    assert first == second  # a rounding of even odds must not change the method
    assert nr.random.default_rng(0).multinomial(4, [1.0], 2).tolist() == [[4], [4]]


@pytest.mark.hardware
def test_multivariate_hypergeometric(device):
    colors = [3, 0, 5, 1, 2]
    drawn = on_device_and_cpu(lambda rng: rng.multivariate_hypergeometric(colors, 4, 20_000))
    outcomes = [k for k in itertools.product(*(range(n + 1) for n in colors)) if sum(k) == 4]
    assert_frequencies(drawn, {k: stats.multivariate_hypergeom.pmf(k, colors, 4) for k in outcomes})


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
def test_dirichlet(device, dtype):
    alpha = np.array([[0.5, 2, 0, 7], [1e-3, 2e-3, 0, 3e-3], [1e5, 1, 0, 1e5]])
    drawn = (
        nr.random.default_rng(11)
        .dirichlet(nr.asarray(fitted(alpha)), (20_000, 3), dtype=dtype)
        .numpy()
    )
    assert drawn.dtype == dtype and not drawn[..., 2].any()
    np.testing.assert_allclose(drawn.sum(axis=-1), 1, rtol=4 * np.finfo(dtype).eps)
    for row, column in itertools.product(range(3), (0, 1, 3)):
        own = alpha[row, column]
        assert fit(drawn[:, row, column], stats.beta(own, alpha[row].sum() - own)) > LEAST_P_VALUE
    corners = on_device_and_cpu(lambda rng: rng.dirichlet([1e-30, 3e-30], 4000, dtype=dtype))
    assert_frequencies(corners, {(1, 0): 0.25, (0, 1): 0.75})


COV = np.array([[2.0, 0.9, -0.3], [0.9, 1.0, 0.1], [-0.3, 0.1, 0.5]])


@pytest.mark.hardware
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(device, method):
    means, covs = np.array([[1, 2, 3], [0, 0, -9]]), np.stack([COV, np.eye(3) * 4])
    drawn = on_device_and_cpu(
        lambda rng: rng.multivariate_normal(means, covs, (20_000, 2), method=method),
        1e-11 if has_64_bits() else 1e-4,
    )
    alone = nr.random.default_rng(1).multivariate_normal(means[0], COV, 20_000, method=method)
    for x, batch in ((drawn[:, 0], 0), (drawn[:, 1], 1), (alone.numpy(), 0)):
        for direction in ([1, 0, 0], [0, 0, 1], [1, -1, 0], [1, 2, 3]):
            spread = math.sqrt(direction @ covs[batch] @ direction)
            assert fit(x @ direction, stats.norm(means[batch] @ direction, spread)) > LEAST_P_VALUE


@pytest.mark.hardware
def test_a_small_variance_beside_a_large_one(device):
    rng, spreads = nr.random.default_rng(0), np.array([1e4, 1e-4, 1])
    correlations = np.array([[1, 0.5, 0], [0.5, 1, -0.5], [0, -0.5, 1]])
    cov = correlations * np.outer(spreads, spreads)
    x = rng.multivariate_normal(np.zeros(3), cov, 4000, "raise", dtype=nr.float32).numpy()
    np.testing.assert_allclose(np.cov((x / spreads).T), correlations, atol=0.1)
    cov[1], cov[:, 1] = ([1e-9, 1e-30, 1e-9],) * 2  # rounding, around a variance of 0
    x = rng.multivariate_normal(np.zeros(3), cov, 4000, "raise", dtype=nr.float32).numpy()
    np.testing.assert_allclose(x.std(0), [1e4, 0, 1], 0.1, 1e-3)


@pytest.mark.wide
def test_a_singular_or_invalid_covariance(device):
    line = np.array([1.0, 2, -3])
    drawn = on_device_and_cpu(
        lambda rng: rng.multivariate_normal([0] * 3, nr.asarray(np.outer(line, line)), 9), 1e-12
    )
    np.testing.assert_allclose(drawn, drawn[:, :1] * line, rtol=1e-12)
    rng = nr.random.default_rng(0)
    for cov in ([[1, 2], [2, 1]], [[1, 0.5], [0, 1]]):
        with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
            rng.multivariate_normal([0, 0], cov)
        with pytest.raises(ValueError, match="positive-semidefinite"):
            rng.multivariate_normal([0, 0], cov, check_valid="raise")
        assert rng.multivariate_normal([0, 0], cov, check_valid="ignore").shape == (2,)
    with pytest.raises(np.linalg.LinAlgError):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], method="cholesky").numpy()


@pytest.mark.wide
@pytest.mark.hardware
def test_wishart(device):
    drawn = on_device_and_cpu(
        lambda rng: rng.wishart([2.5, 40], nr.asarray(COV), (20_000, 2)), 1e-11
    )
    np.testing.assert_array_equal(drawn, drawn.swapaxes(-1, -2))
    for (batch, df), v in itertools.product(
        enumerate([2.5, 40]), ([1, 0, 0], [0, 0, 1], [1, -2, 3])
    ):
        assert fit(drawn[:, batch] @ v @ v / (v @ COV @ v), stats.chi2(df)) > LEAST_P_VALUE
    # One over a diagonal entry of the inverse is chi-squared too, with two degrees fewer.
    last = np.linalg.inv(COV)[0, 0] / np.linalg.inv(drawn[:, 1])[:, 0, 0]
    assert fit(last, stats.chi2(38)) > LEAST_P_VALUE


def test_bad_arguments_draw_nothing(device):
    rng, t = nr.random.default_rng(0), nr.asarray
    for error, text, call in [
        (ValueError, "sum of p must be 1, not 0.9", lambda: rng.choice(2, p=[0.5, 0.4])),
        (ValueError, "sum of p must be 1", lambda: rng.choice(2, p=t([0.5, 0.4]))),
        (ValueError, "at least 0, not -0.5", lambda: rng.choice(2, p=t([1.5, -0.5]))),
        (ValueError, "not nan", lambda: rng.choice(2, p=[math.nan, 1])),
        (ValueError, "one for each of 3", lambda: rng.choice(3, p=[0.5, 0.5])),
        (ValueError, "nonzero entries of p", lambda: rng.choice(2, 2, False, [1, 0])),
        (ValueError, "without replacement", lambda: rng.choice(2, 3, False)),
        (ValueError, "1 of 0", lambda: rng.choice([])),
        (ValueError, "-1 items", lambda: rng.choice(-1)),
        (ValueError, "no items", lambda: rng.choice(2.5)),
        (ValueError, "nonzero entries", lambda: rng.categorical(t([[1.0, 0], [0, 0]]), 3, True)),
        (ValueError, "not inf", lambda: rng.categorical([math.inf, 1])),
        (ValueError, "last axis", lambda: rng.categorical(1.0)),
        (ValueError, "at most 1, not 1.2", lambda: rng.multinomial(3, [0.6, 0.6, 0])),
        (ValueError, "n must be", lambda: rng.multinomial(-3, [1])),
        (ValueError, "sum of colors", lambda: rng.multivariate_hypergeometric([1, 2], 4)),
        (ValueError, "alpha must be", lambda: rng.dirichlet([1, -1])),
        (ValueError, "does not fit", lambda: rng.multivariate_normal([0, 0], COV)),
        (ValueError, "must be equal", lambda: rng.multivariate_normal([0, 0], COV[:2])),
        (ValueError, "above 2", lambda: rng.wishart(2, COV)),
        (ValueError, "read-only", lambda: rng.shuffle(nr.broadcast_to(t(1), (3,)))),
        (TypeError, "cannot change", lambda: rng.shuffle((1, 2))),
        (np.exceptions.AxisError, "axis 1", lambda: rng.permuted([1, 2], axis=1)),
        (ValueError, "p must be in", lambda: nr.nn.dropout(t([1.0]), 1.5, rng=rng)),
        (TypeError, "rng must", lambda: nr.nn.dropout(t([1.0]), rng=3)),
        (TypeError, "int.. is not", lambda: nr.nn.dropout(t([1]), rng=rng)),
        (ValueError, "21,201", lambda: nr.random.sobol(1, 21202)),
        (ValueError, "2..32", lambda: nr.random.halton(2, 1, skip=2**32 - 1)),
        (ValueError, "n is -1", lambda: nr.random.latin_hypercube(-1, 1, rng=rng)),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert not rng.bit_generator.state["state"]["counter"].any()


@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.float64], ids=str)
def test_dropout(device, rng, dtype):
    x = rng.standard_normal((33, 101)).astype(dtype)
    x[0] = np.inf
    kept = np.random.Generator(np.random.Philox(4)).random(x.T.shape, np.float32) >= 0.3
    working = np.float32 if dtype == nr.bfloat16 else np.float64
    wanted = np.where(kept, x.T.astype(working) * working(1 / 0.7), 0).astype(dtype)
    tensor = nr.asarray(x).T
    got = nr.nn.dropout(tensor, 0.3, rng=nr.random.default_rng(4))
    assert got.dtype == dtype and got.tolist() == wanted.tolist()
    assert nr.nn.dropout(tensor, 0) is tensor and nr.nn.dropout(tensor, training=False) is tensor
    assert not nr.nn.dropout(tensor, 1).numpy().any()
    assert nr.nn.dropout(tensor).tolist() != nr.nn.dropout(tensor).tolist()


@pytest.mark.filterwarnings("ignore:The balance properties")
@pytest.mark.parametrize(
    ("n", "d", "skip"), [(1, 1, 0), (64, 5, 0), (37, 300, 1000), (3, 21201, 2**12 - 2)]
)
def test_sobol_is_scipys(device, n, d, skip):
    engine = qmc.Sobol(d, scramble=False)
    wanted = (engine.fast_forward(skip) if skip else engine).random(n)
    np.testing.assert_array_equal(nr.random.sobol(n, d, skip=skip).numpy(), wanted)


@pytest.mark.wide
def test_sobol_uses_all_32_bits_and_stays_below_one(device):
    directions = qmc.Sobol(900, scramble=False, bits=32)._sv
    for bit in (18, 25, 31):  # The point before a power of two is that bit's direction.
        got = nr.random.sobol(1, 900, skip=2 ** (bit + 1) - 1, dtype=nr.float64).numpy()
        np.testing.assert_array_equal(got[0] * 2**32, directions[:, bit])
    assert nr.random.sobol(1, 1, skip=0xAAAAAAAA, dtype=nr.float32).item() == 1 - 2**-24
    assert nr.random.sobol(0, 3).shape == (0, 3)


@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
def test_halton_is_scipys(device, dtype):
    for n, d, skip in ((1, 1, 0), (0, 3, 0), (200, 7, 0), (9, 1200, 1000)):
        wanted = qmc.Halton(d, scramble=False).fast_forward(skip).random(n)
        got = nr.random.halton(n, d, skip=skip, dtype=dtype)
        assert got.dtype == dtype
        np.testing.assert_allclose(got.numpy(), wanted, rtol=4 * np.finfo(dtype).eps)
    assert 1 - 1e-7 < nr.random.halton(1, 1, skip=2**32 - 1, dtype=dtype).item() < 1


def test_latin_hypercube(device):
    n = 5003
    points = on_device_and_cpu(
        lambda rng: nr.random.latin_hypercube(n, 3, rng=rng, dtype="f4"), 2e-7
    )
    within, cells = np.modf(points.astype(float) * n)
    np.testing.assert_array_equal(np.sort(cells, axis=0).T, [np.arange(n)] * 3)
    assert stats.kstest(within.ravel(), "uniform").pvalue > LEAST_P_VALUE
    assert abs(np.corrcoef(points.T) - np.eye(3)).max() < 0.06
    centred = nr.random.latin_hypercube(4, 1, scramble=False, rng=0, dtype="f4")
    assert sorted(centred.ravel().tolist()) == [0.125, 0.375, 0.625, 0.875]


WITHOUT_64_BITS = """
    import sys, numpy as np, numrpy as nr
    from tests.support import distributions as d

    def both(kind="Philox"):
        sources = [getattr(nr.random, kind)(5, device=x) for x in (sys.argv[1], "cpu")]
        return list(map(nr.random.Generator, sources))

    for kind in sys.argv[2].split():
        ours, cpus = both(kind)
        for size in (3, 5000, 2):
            assert ours.random(size, "f4").tolist() == cpus.random(size, "f4").tolist(), kind
    for name in sys.argv[3].split():
        oracle, cases = d.DISTRIBUTIONS[name]
        for parameters in cases:
            if name in d.DISCRETE and max(parameters) >= 2**31:
                continue
            got, wanted = (getattr(rng, name)(*parameters, size=50_001).numpy() for rng in both())
            assert got.dtype.itemsize == 4
            assert d.fit(got, oracle(*parameters)) > d.LEAST_P_VALUE, (name, parameters)
            # Where a count is large, float32 often moves it to its neighbour.
            slack = 1e-5 * wanted.std() + (wanted.std() > 100) if name in d.DISCRETE else None
            differing = (
                d.share_that_differs(got, wanted, 2.0**-23)
                if slack is None
                else np.mean(abs(got - wanted) > slack)
            )
            assert differing < 3e-3, (name, parameters, differing)
    weights = [[1, 0, 2], [3, 4, 0]]
    for draw in (lambda g: g.permutation(999), lambda g: g.categorical(weights, 99, True)):
        assert len({str(draw(rng).tolist()) for rng in both()}) == 1
"""


@pytest.mark.parametrize(
    ("kinds", "names"),
    [
        ("Philox", "normal integers"),
        pytest.param(
            "PCG64 Threefry Xoshiro256", " ".join(DISTRIBUTIONS), marks=pytest.mark.hardware
        ),
    ],
    ids=["some", "all"],
)
def test_an_adapter_without_64_bit_types_draws_the_same(webgpu, kinds, names):
    root = Path(__file__).parents[2]
    run_python(WITHOUT_64_BITS, webgpu, kinds, names, cwd=root, NUMRPY_WEBGPU_FEATURES="none")
