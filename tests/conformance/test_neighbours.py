"""A real use of each library that takes tensors, against the same use with NumPy's arrays."""

import numpy as np
import pytest

import numrpy as nr
from tests.support.process import run_python


@pytest.fixture
def table(rng):
    return rng.normal(size=(12, 4)).astype(np.float32)


def check(analyse, table, device):
    with nr.forbid_transfers():
        result = analyse(nr.asarray(table))
    assert isinstance(result, nr.Tensor) and result.device == device
    np.testing.assert_allclose(result.numpy(), analyse(table), rtol=1e-5, atol=1e-6)


def test_scipy_and_scikit_learn(device):
    """In one fresh process, since both need SCIPY_ARRAY_API set before SciPy is imported."""
    code = """
        import sys, numpy as np, numrpy as nr, sklearn
        from scipy import fft, integrate, special, stats
        from sklearn import decomposition, metrics, preprocessing

        def signal(x):
            return integrate.cumulative_trapezoid(stats.zscore(x), dx=0.5, axis=0) + stats.skew(x)

        def similarity(x):
            return metrics.pairwise.rbf_kernel(preprocessing.MinMaxScaler().fit_transform(x))

        def spectrum(x):
            return abs(fft.rfft(special.erf(x[:8]), axis=0))

        def components(x):
            return decomposition.PCA(2, svd_solver="covariance_eigh").fit_transform(x.cumsum(1))

        sklearn.set_config(array_api_dispatch=True)
        table = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
        x = nr.asarray(table, device=sys.argv[1])
        for analyse in (signal, similarity, spectrum, components):
            before = nr.memory_stats(x.device)["bytes_to_host"]
            result = analyse(x)
            assert nr.memory_stats(x.device)["bytes_to_host"] - before < 100  # checks for NaN
            assert isinstance(result, nr.Tensor) and result.device == x.device
            expected = analyse(table.astype(np.float64))
            np.testing.assert_allclose(result.numpy(), expected, rtol=1e-4, atol=1e-4)
    """
    run_python(code, device, SCIPY_ARRAY_API="1")


def test_einops_pools_and_rearranges(device, table):
    from einops import array_api as einops

    def pool(x):
        pooled = einops.reduce(x, "(t window) c -> c t", "max", window=3)
        return einops.rearrange(einops.repeat(pooled, "c t -> c t r", r=2), "c t r -> t (r c)")

    check(pool, table, device)


def test_xarray_standardizes_by_label(device, table):
    import xarray

    def anomaly(x):
        series = xarray.DataArray(x, dims=("time", "site"), coords={"site": list("abcd")})
        scores = (series - series.mean("time")) / series.std("time")
        return scores.where(scores > 0, 0).sel(site=["d", "b"]).diff("time").data

    check(anomaly, table, device)


@pytest.mark.wide
def test_xarray_takes_rolling_means(device, table):
    import xarray

    def smooth(x):
        series = xarray.DataArray(x, dims=("time", "site"))
        return series.rolling(time=3, center=True, min_periods=2).mean().data

    check(smooth, table, device)


def test_matplotlib_draws_the_same_picture(device, table):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def draw(x):
        figure = Figure(figsize=(3, 1))
        lines, image, points = figure.subplots(1, 3)
        lines.plot(x[:, 0], x[:, 1])
        image.imshow(x)
        points.scatter(x[:, 0], x[:, 1], c=x[:, 2])
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    np.testing.assert_array_equal(draw(nr.asarray(table)), draw(table))
