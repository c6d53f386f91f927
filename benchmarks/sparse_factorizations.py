"""Sparse triangular solves and factorizations, against cuSPARSE and SciPy."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import scipy.sparse.linalg
from scipy import sparse

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock
from numrpy.sparse import linalg
from numrpy.sparse.linalg.triangular import Sweep

GPUS = {"cuda": 1.0, "webgpu": None}  # and their targets


def poisson(side: int, axes: int = 2) -> Any:
    line = a = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    for _ in range(axes - 1):
        a = sparse.kronsum(a, line)
    return sparse.csr_array(a)


@cache
def matrices() -> dict[str, Any]:
    rng, size = np.random.default_rng(0), 200_000
    ends = rng.permutation(size)[(size * rng.random((2, 5 * size)) ** 2).astype(int)]
    edges = sparse.csr_array((rng.random(5 * size), tuple(ends.astype(np.int32))), (size, size))
    graph = sparse.diags_array(edges.sum(axis=0) + edges.sum(axis=1) + 1) - edges - edges.T
    return {"Poisson 700²": poisson(700), "Poisson 80³": poisson(80, 3), "power-law": graph.tocsr()}


def _beside_phase(name: str, whole: Callable[[], object], works: list[Any]) -> list[float]:
    """Times the cuSPARSE call `name` that `whole` makes, without the analysis before it."""
    import cupy
    from cupyx import cusparse

    library, times = cusparse._cusparse, []

    def timed(*args: Any) -> None:
        phase = partial(getattr(library, name), *args)
        timers = [wall_clock(phase, cupy.cuda.runtime.deviceSynchronize, 2)]
        timers += [
            wall_clock(w, partial(nr.synchronize, d), 2) for d, w in zip(GPUS, works, strict=True)
        ]
        times.extend(medians(*timers, rounds=5))

    with mock.patch.object(cusparse, "_cusparse", SimpleNamespace(**vars(library) | {name: timed})):
        whole()
    return times


@suite("cuda", "webgpu")
def sparse_triangular() -> Iterator[Row]:
    import cupy
    from cupyx import cusparse
    from cupyx.scipy.sparse import csr_matrix

    for kind, a in matrices().items():
        lower, b = sparse.tril(a, format="csr"), np.random.default_rng(0).random(a.shape[0])
        exact, works = scipy.sparse.linalg.spsolve_triangular(lower, b), []
        for device in GPUS:
            diagonal = nr.asarray(a.diagonal(), device=device)
            sweep = Sweep.of(nr.sparse.csr_array(lower, device=device), diagonal, lower=True)
            works.append(partial(sweep.solve, nr.asarray(b, device=device)))
        errors = [checked_error(work(), exact, 1e-14) for work in works]
        whole = partial(cusparse.spsm, csr_matrix(sparse.csr_matrix(lower)), cupy.asarray(b))
        peer, *ours = _beside_phase("spSM_solve", whole, works)
        for (device, target), time, error in zip(GPUS.items(), ours, errors, strict=True):
            yield Row(
                f"analysed triangular solve, {kind}, {device}",
                "cuSPARSE",
                time,
                peer,
                target,
                error,
            )


@suite("cuda", "webgpu")
def sparse_ilu() -> Iterator[Row]:
    from cupyx import cusparse
    from cupyx.scipy.sparse import csr_matrix

    for kind, a in matrices().items():
        theirs = csr_matrix(sparse.csr_matrix(a))
        cusparse.csrilu02(theirs)
        exact = sparse.triu(theirs.get(), format="csc").data
        stored = [nr.sparse.csr_array(a, device=device) for device in GPUS]
        works = [partial(linalg.ilu0(each).refactor, each) for each in stored]
        errors = [checked_error(work().U.data, exact, 1e-13) for work in works]
        whole = partial(cusparse.csrilu02, csr_matrix(sparse.csr_matrix(a)), level_info=True)
        peer, *ours = _beside_phase("dcsrilu02", whole, works)
        for (device, target), time, error in zip(GPUS.items(), ours, errors, strict=True):
            yield Row(
                f"ILU(0) of new values, {kind}, {device}", "cuSPARSE", time, peer, target, error
            )


@suite("cuda", "webgpu")
def sparse_lu() -> Iterator[Row]:
    a, b = poisson(200).tocsc(), np.random.default_rng(0).random(200**2)
    theirs, name = scipy.sparse.linalg.splu(a), "Poisson 200²"
    timers = [wall_clock(partial(scipy.sparse.linalg.splu, a), lambda: None, 1)]
    timers.append(wall_clock(partial(theirs.solve, b), lambda: None, 1))
    errors = []
    for device in GPUS:
        stored, rhs = nr.sparse.csc_array(a, device=device), nr.asarray(b, device=device)
        lu = linalg.splu(stored).refactor(stored)
        errors.append(checked_error(lu.solve(rhs), theirs.solve(b), 1e-10))
        for work in (partial(lu.refactor, stored), partial(lu.solve, rhs)):
            timers.append(wall_clock(work, partial(nr.synchronize, device), 1))
    peers, *ours = np.reshape(medians(*timers, rounds=3), (-1, 2))
    for device, times, error in zip(GPUS, ours, errors, strict=True):
        for work, time, peer in zip(("LU of new values", "LU solve"), times, peers, strict=True):
            yield Row(f"{work}, {name}, {device}", "SciPy", time, peer, None, error)


@suite("cpu")
def sparse_direct_cpu() -> Iterator[Row]:
    small, lower = poisson(100).tocsc(), sparse.tril(poisson(300), format="csr")
    for name, solve, a in [
        ("spsolve, Poisson 100²", lambda module, a, b: module.spsolve(a, b), small),
        ("splu and solve, Poisson 100²", lambda module, a, b: module.splu(a).solve(b), small),
        (
            "spsolve_triangular, Poisson 300²",
            lambda module, a, b: module.spsolve_triangular(a, b),
            lower,
        ),
    ]:
        b = np.random.default_rng(0).random(a.shape[0])
        stored = getattr(nr.sparse, f"{a.format}_array")(a, device="cpu")
        work = partial(solve, linalg, stored, nr.asarray(b, device="cpu"))
        peer = partial(solve, scipy.sparse.linalg, a, b)
        error = checked_error(work(), peer(), 1e-11)
        times = medians(*[wall_clock(each, lambda: None, 1) for each in (work, peer)], rounds=5)
        yield Row(f"{name}, cpu", "SciPy", *times, 0.9, error)
