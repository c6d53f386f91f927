"""Iterative solvers on a grid of a million unknowns, and eigensolvers, beside CuPy and SciPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

SIDE, ROUNDS = 1000, 3
MOST_ITERATIONS = 30  # of CG with AMG, to 1e-8


def poisson(side: int) -> tuple[Any, Any]:
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    b = np.random.default_rng(0).standard_normal(side * side)
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line)), b


def _host(x: Any) -> Any:
    return x.get() if hasattr(x, "get") else x


def _timed(device: str, *works: Callable[[], object]) -> list[float]:
    def synchronize() -> None:
        for each in {device, "cuda" if device == "webgpu" else device}:
            nr.synchronize(each)

    return medians(*[wall_clock(work, synchronize, 1) for work in works], rounds=ROUNDS)


def _in_cupy(a: Any, b: Any) -> tuple[Any, Any, Any]:
    import cupy
    import cupyx.scipy.sparse.linalg

    matrix = cupyx.scipy.sparse.csr_matrix(scipy.sparse.csr_matrix(a))
    return cupyx.scipy.sparse.linalg, matrix, cupy.asarray(b)


def iteration_row(
    device: str, name: str, steps: int, target: float | None, side: int = SIDE
) -> Row:
    """Whole calls of so many iterations, with their set-up, divided by that number."""
    a, b = poisson(side)
    peer, *theirs = (scipy.sparse.linalg, a, b) if device == "cpu" else _in_cupy(a, b)
    ours = nr.sparse.csr_array(a, device=device), nr.asarray(b, device=device)
    counts = [steps // 20, steps // 20 if device == "cpu" else steps]  # CuPy counts inner steps
    works = [
        partial(
            getattr(module, name), *system, rtol=1e-30, maxiter=count if name == "gmres" else steps
        )
        for module, system, count in zip(
            (nr.sparse.linalg, peer), (ours, theirs), counts, strict=True
        )
    ]
    error = checked_error(works[0]()[0], _host(works[1]()[0]), 1e-5)
    times = [time / steps for time in _timed(device, *works)]
    label = f"{device}: a {name} iteration, {side}² unknowns"
    return Row(label, "SciPy" if device == "cpu" else "CuPy", times[0], times[1], target, error)


def multigrid_row(device: str) -> Row:
    """Set-up included, beside plain CG to the same residual."""
    a, b = poisson(SIDE)
    peer, *theirs = _in_cupy(a, b)
    matrix, side = nr.sparse.csr_array(a, device=device), nr.asarray(b, device=device)

    def solve(callback: Any = None) -> Any:
        m = nr.sparse.linalg.amg(matrix)
        return nr.sparse.linalg.cg(matrix, side, rtol=1e-8, M=m, callback=callback)[0]

    steps: list[None] = []
    error = checked_error(a @ solve(lambda x: steps.append(None)).numpy(), b, 1.01e-8)
    if len(steps) > MOST_ITERATIONS:
        raise AssertionError(f"CG with AMG took {len(steps)} iterations")
    ours, plain = _timed(device, solve, partial(peer.cg, *theirs, rtol=1e-8))
    label = f"{device}: AMG and {len(steps)} CG iterations to 1e-8, {SIDE}² unknowns"
    return Row(label, "CuPy's plain CG", ours, plain, None, error)


@suite("cuda")
def solvers_cuda() -> Iterator[Row]:
    yield iteration_row("cuda", "cg", 200, 1.2)
    yield iteration_row("cuda", "cg", 100, 1.2, 2 * SIDE)
    yield iteration_row("cuda", "gmres", 200, None)
    yield multigrid_row("cuda")


@suite("cuda", "webgpu")
def solvers_webgpu() -> Iterator[Row]:
    yield iteration_row("webgpu", "cg", 200, None)
    yield multigrid_row("webgpu")


@suite("cpu")
def solvers_cpu() -> Iterator[Row]:
    for name in ("cg", "bicgstab", "gmres"):
        yield iteration_row("cpu", name, 20, 0.9)
    for side in (SIDE // 3, SIDE // 10):  # where Python's share grows
        for name in ("cg", "bicgstab", "gmres"):
            yield iteration_row("cpu", name, 100 if name != "bicgstab" else 20, 0.9, side)


def eigen_row(name: str, size: int) -> Row:
    """Six pairs of a random matrix with five values a row, from the same start."""
    rng = np.random.default_rng(0)
    a = scipy.sparse.random_array(
        (size, size), density=5 / size, format="csr", rng=rng, data_sampler=rng.standard_normal
    )
    if name == "eigsh":
        a = a + a.T
    elif name == "eigs":  # or its eigenvalues would crowd the rim of a disc
        a = 0.3 * a + scipy.sparse.diags_array(10 * np.arange(1, size + 1) ** -0.1, format="csr")
    start, values = rng.standard_normal(size), 1 if name == "svds" else 0
    works = [
        partial(getattr(nr.sparse.linalg, name), nr.sparse.csr_array(a, device="cpu"), v0=start),
        partial(getattr(scipy.sparse.linalg, name), a, v0=start),
    ]
    got, exact = (np.sort(abs(np.asarray(work()[values]))) for work in works)
    ours, arpack = _timed("cpu", *works)
    label = f"cpu: {name}, 6 pairs of {size:,} rows"
    return Row(label, "SciPy's ARPACK", ours, arpack, 0.9, checked_error(got, exact, 1e-12))


@suite("cpu")
def eigensolvers_cpu() -> Iterator[Row]:
    for size in (50_000, 5_000):
        for name in ("eigsh", "eigs", "svds"):
            yield eigen_row(name, size)
