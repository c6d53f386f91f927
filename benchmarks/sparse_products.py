"""Sparse products with 20M stored values: the GPUs against CuPy, and the CPU against SciPy."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from operator import add, matmul
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

NNZ, ROWS, SIDE = 20_000_000, 1_000_000, 2000
KINDS = ("uniform", "power-law", "Poisson")
TARGETS = {"cuda": 0.95, "webgpu": 0.5}


def matrix(xp: Any, sparse: Any, kind: str, dtype: Any) -> Any:
    """In CSR, by NumPy and SciPy or by CuPy. The longest power-law row has 140,000 entries."""
    xp.random.seed(0)
    if kind == "Poisson":
        line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (SIDE, SIDE))
        identity = sparse.identity(SIDE)
        return (sparse.kron(line, identity, "csr") + sparse.kron(identity, line, "csr")).astype(
            dtype
        )
    weights = xp.ones(ROWS) if kind == "uniform" else xp.random.permutation(ROWS) + 1.0
    weights = weights**-0.72
    ends = xp.rint(xp.cumsum(weights) * (NNZ / weights.sum()))
    indptr = xp.concatenate([xp.zeros(1), ends]).astype(xp.int32)
    columns = xp.random.randint(0, ROWS, NNZ, dtype=xp.int32)
    a = sparse.csr_matrix((xp.random.randn(NNZ).astype(dtype), columns, indptr), (ROWS, ROWS))
    a.sum_duplicates()
    return a


def from_cupy(a: Any) -> nr.sparse.SparseArray:
    return nr.sparse.csr_array(tuple(map(nr.asarray, (a.data, a.indices, a.indptr))), a.shape)


def gpu_rows(dtype: Any, width: tuple[int, ...], kinds: tuple[str, ...] = KINDS) -> Iterator[Row]:
    import cupy
    from cupyx.scipy import sparse

    for kind in kinds:
        theirs = matrix(cupy, sparse, kind, dtype)
        x = cupy.random.randn(theirs.shape[1], *width).astype(dtype)
        exact = (theirs.astype(np.float64) @ x.astype(np.float64))[::16].get()
        peer, calls = partial(matmul, theirs, x), 3 if width else 20
        errors, timers = [], [wall_clock(peer, cupy.cuda.runtime.deviceSynchronize, calls)]
        for device in TARGETS:
            work = partial(matmul, from_cupy(theirs).on(device), nr.asarray(x).on(device))
            errors.append(checked_error(work()[::16], exact, 10 * np.finfo(dtype).eps))
            timers.append(wall_clock(work, partial(nr.synchronize, device), calls))
        cupys, *ours = medians(*timers, rounds=5)
        name = f"{kind} CSR @ {f'{width[0]} columns' if width else 'vector'}, {dtype}"
        for (device, target), time, error in zip(TARGETS.items(), ours, errors, strict=True):
            yield Row(f"{name}, {device}", "CuPy", time, cupys, target, error)


@suite("cuda", "webgpu")
def sparse_products() -> Iterator[Row]:
    yield from gpu_rows(nr.float32, ())
    yield from gpu_rows(nr.float64, ())
    yield from gpu_rows(nr.float32, (32,), KINDS[:2])


def banded_or_random(cupy: Any, sparse: Any, kind: str, rows: int, seed: int) -> Any:
    """With about 5 entries in a row. The longest power-law row has about 30,000."""
    cupy.random.seed(seed)
    lengths = cupy.ones(rows) if kind != "power-law" else cupy.random.permutation(rows) + 1.0
    ends = cupy.cumsum(lengths**-0.72)
    indptr = cupy.concatenate([cupy.zeros(1), cupy.rint(ends * (5 * rows / ends[-1]))])
    columns = cupy.random.randint(0, 16 if kind == "banded" else rows, 5 * rows, dtype=cupy.int32)
    if kind == "banded":
        columns = (columns + cupy.arange(5 * rows, dtype=cupy.int32) // 5) % rows
    data = 1 + cupy.random.rand(5 * rows, dtype=cupy.float32)
    a = sparse.csr_matrix((data, columns, indptr.astype(cupy.int32)), (rows, rows))
    a.sum_duplicates()
    return a


@suite("cuda")
def sparse_pairs() -> Iterator[Row]:
    """Both operands are sparse. Unlike CuPy's, our results drop their zeros."""
    import cupy
    from cupyx.scipy import sparse

    for kind, rows in product(("banded", "uniform", "power-law"), (ROWS // 10, 2 * ROWS)):
        theirs = [banded_or_random(cupy, sparse, kind, rows, seed) for seed in (0, 1)]
        ours, x = [from_cupy(each) for each in theirs], cupy.random.rand(rows, dtype=cupy.float32)
        for sign, function in (("+", add), ("@", matmul)):
            works = partial(function, *ours), partial(function, *theirs)
            error = checked_error(works[0]() @ nr.asarray(x), (works[1]() @ x).get(), 1e-5)
            timers = [wall_clock(work, cupy.cuda.runtime.deviceSynchronize, 2) for work in works]
            name = f"{kind} CSR {sign} CSR, {rows:,} rows, cuda"
            yield Row(name, "CuPy", *medians(*timers, rounds=5), None, error)


@suite("cpu")
def sparse_products_cpu() -> Iterator[Row]:
    from scipy import sparse

    for kind in KINDS[:2]:
        theirs = sparse.csr_array(matrix(np, sparse, kind, np.float64))
        x = np.random.default_rng(0).standard_normal(ROWS)
        work = partial(
            matmul, nr.sparse.csr_array(theirs, device="cpu"), nr.asarray(x, device="cpu")
        )
        error = checked_error(work(), theirs @ x, 1e-14)
        timers = [wall_clock(each, lambda: None, 1) for each in (work, partial(matmul, theirs, x))]
        ours, scipys = medians(*timers, rounds=5)
        yield Row(f"{kind} CSR @ vector, float64, cpu", "SciPy", ours, scipys, 0.9, error)
