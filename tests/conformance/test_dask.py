"""Tensors as the chunks of a Dask array, on a cluster of processes."""

import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed import Client, LocalCluster

import numrpy as nr


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.wide  # Dask's means divide by int64 counts
def test_elementwise_reductions_and_products_stay_tensors(device, client, rng):
    a, b = rng.random((60, 50), np.float32), rng.random((50, 40), np.float32)
    x = da.from_array(a, chunks=25).map_blocks(nr.asarray, device=str(device))
    y = da.from_array(nr.asarray(b), chunks=25, asarray=False)
    works = [
        lambda x, y: np.exp(-x) * 2 + x.T.T,
        lambda x, y: x.sum(axis=0),
        lambda x, y: (x - x.mean()).max(),
        lambda x, y: x.std(axis=1),
        lambda x, y: x @ y,
        lambda x, y: np.einsum("ij,jk", x, y),
        lambda x, y: x.cumsum(axis=0),
        lambda x, y: np.tensordot(x, y, 1),
        lambda x, y: x[5:50:2],
    ]
    for work, got in zip(works, da.compute(*(work(x, y) for work in works)), strict=True):
        assert isinstance(got, nr.Tensor) and got.device == device
        np.testing.assert_allclose(got.numpy(), work(a, b), rtol=1e-5)


def test_dask_counts_a_tensors_memory(device):
    assert 40_000 <= sizeof(nr.zeros(10_000, dtype=nr.float32)) < 41_000
