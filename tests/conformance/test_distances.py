"""Every metric and semiring, at the edges of their ranges and of the kernels' tiles."""

import numpy as np
import pytest
from scipy.spatial import distance

import numrpy as nr
from numrpy.linalg.semiring import semiring_matmul
from numrpy.ops.folded_product import Fold, _folded_product, folded_product
from numrpy.spatial import cdist, pdist, squareform
from tests.conformance.cases.distances import METRICS, SEMIRINGS, points, semiring_oracle
from tests.support.compare import assert_same_bits
from tests.support.narrow import fitted
from tests.support.values import quietly


def close(got, expected, tolerance=3e-6):
    np.testing.assert_allclose(got.numpy(), expected, rtol=tolerance, atol=0)


def check_metric(rng, metric, dtype, shape, weighted):
    a, b = points(rng, shape[::2], dtype), points(rng, shape[1:], dtype)
    options = {"p": 3.5} if metric == "minkowski" else {}
    if weighted:
        options["w"] = fitted(np.r_[0, rng.integers(1, 9, shape[2] - 1)] / 4)
    tolerance = 25 * np.finfo(dtype).eps
    exact = a.astype(float), b.astype(float)
    close(cdist(a, b, metric, **options), distance.cdist(*exact, metric, **options), tolerance)
    close(pdist(a, metric, **options), distance.pdist(exact[0], metric, **options), tolerance)


@pytest.mark.parametrize("metric", METRICS.split())
def test_metrics(device, rng, metric):
    check_metric(rng, metric, np.float32, (67, 20, 37), weighted=False)
    check_metric(rng, metric, np.float32, (5, 3, 37), weighted=True)


@pytest.mark.wide
@pytest.mark.hardware
@pytest.mark.parametrize("metric", METRICS.split())
def test_metrics_in_large_tiles_and_double_precision(gpu, rng, metric):
    check_metric(rng, metric, np.float32, (3001, 1500, 27), weighted=False)
    check_metric(rng, metric, np.float64, (130, 70, 600), weighted=True)


def test_large_tiles(device, rng):
    a, b = points(rng, (300, 9), np.float32), points(rng, (257, 9), np.float32)
    close(cdist(a, b, "sqeuclidean"), distance.cdist(a, b, "sqeuclidean"))


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "hamming"])
def test_many_columns(device, rng, metric):
    x = points(rng, (3, 70_001), np.float32)
    close(pdist(x, metric), distance.pdist(x, metric), 1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_nearby_points(device, rng, metric):
    """Through a matrix product, the error would be as large as these distances."""
    centre = rng.standard_normal(64) + 5
    x = (centre + 2e-4 * rng.standard_normal((20, 64))).astype(np.float32)
    close(pdist(x, metric), distance.pdist(x, metric), 1e-6 if metric == "euclidean" else 2e-3)
    assert not cdist(x, x, metric).numpy().diagonal().any()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_powers_stay_in_range(device, rng, scale):
    x = (rng.standard_normal((20, 7)) * scale).astype(np.float32)
    unit = x.astype(float) / scale
    close(pdist(x), distance.pdist(unit) * scale)
    close(pdist(x, "minkowski", p=40), distance.pdist(unit, "minkowski", p=40) * scale)
    close(pdist(x, "cosine"), distance.pdist(unit, "cosine"), 1e-5)


def test_a_cosine_of_rows_whose_length_overflows(device):
    x = np.float32([[3e38, 2e38], [-2e38, 3e38]])
    close(pdist(x, "cosine"), [1.0], 1e-5)


def test_nan_infinity_and_degenerate_rows(device):
    x = np.array([[1, 2], [np.nan, 0], [np.inf, np.inf], [0, 0]], np.float32)
    for metric, p in [("euclidean", None), ("chebyshev", None), ("minkowski", 3)]:
        close(cdist(x[:1], x[:3], metric, p=p), [[0, np.nan, np.inf]])
    close(cdist(x[:1], x[3:], "cosine"), [[np.nan]])
    constant = np.full((1, 7), 0.1, np.float32)
    close(cdist(constant, np.arange(7, dtype=np.float32)[None], "correlation"), [[np.nan]])
    close(cdist(x[3:], x[3:], "jaccard"), [[0]])
    close(cdist(x[:1, :0], x[:2, :0]), [[0, 0]])
    close(pdist(np.array([[2**31 - 1, 5], [2**31 - 2, 5]], np.int32), "hamming"), [0.5])


def test_distances_need_little_memory_and_take_out(device):
    x, out = nr.ones((256, 512), nr.float32), nr.empty((256, 256), nr.float32)
    before = nr.memory_stats(device)
    assert cdist(x, x, "cityblock", out=out) is out and not out.any().item()
    limit = max(before["peak_bytes"], before["bytes_in_use"] + 8 * out.nbytes)
    assert nr.memory_stats(device)["peak_bytes"] <= limit


@pytest.mark.parametrize("fold", [("minus", "length"), ("minus", "norm", 3.0), ("max", "sum")])
def test_the_decomposition_is_the_same_product(rng, fold):
    x = nr.asarray(points(rng, (2, 6, 5), np.float64), device="cpu")
    params = {"fold": Fold(*fold), "dtype": x.dtype, "condensed": True}
    expected = _folded_product.decomposition(x, x.mT, None, **params)
    close(folded_product(x, x.mT, **params), expected.numpy(), 1e-14)


@pytest.mark.parametrize("semiring", SEMIRINGS)
@pytest.mark.parametrize(
    "dtype",
    [np.float32, *(pytest.param(d, marks=pytest.mark.hardware) for d in ("f8", "i8", "u2", "f2"))],
)
def test_semirings(device, rng, semiring, dtype):
    a, b = (rng.integers(-3, 4, shape).astype(dtype) for shape in [(65, 300), (300, 18)])
    if a.dtype.kind == "f":
        a[0, 5], a[1], b[7, 2] = np.nan, np.inf, -np.inf
    assert_same_bits(semiring_matmul(a, b, semiring), quietly(semiring_oracle, a, b, semiring))


def test_an_empty_semiring_sum_is_its_identity(device):
    a = nr.ones((1, 0), nr.float32)
    got = [semiring_matmul(a, a.T, name).item() for name in SEMIRINGS]
    assert got == [np.inf, -np.inf, -np.inf, np.inf, 0, False]
    assert semiring_matmul(a.astype(nr.int8), a.T.astype(nr.int8), "min-plus").item() == 127


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cdist(x, x.T), "same columns"),
        (lambda x: pdist(x[0]), "row for each point"),
        (lambda x: pdist(x, "taxi"), "no metric"),
        (lambda x: pdist(x, p=3), "takes no p"),
        (lambda x: pdist(x, "minkowski", p=0), "above 0"),
        (lambda x: pdist(x, w=x[:, 0]), "one weight"),
        (lambda x: pdist(x, w=-x[0]), "from 0"),
        (lambda x: pdist(x * 1j), "complex64"),
        (lambda x: squareform(x[:, 0]), "2 distances"),
        (lambda x: squareform(x), "square"),
        (lambda x: squareform(x[:, :2]), "diagonal of zeros"),
        (lambda x: squareform(x[0], "tovector"), "2 axes"),
        (lambda x: semiring_matmul(x, x), "3 columns meet 2 rows"),
        (lambda x: semiring_matmul(x, x.T, "plus"), "no semiring"),
        (lambda x: semiring_matmul(x > 0, x.T > 0), "bool"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(nr.NumrpyError, match=message):
        call(nr.ones((2, 3), nr.float32, device="cpu"))
