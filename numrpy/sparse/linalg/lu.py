"""Sparse LU. SuperLU chooses the pivots on the host; solves and refactorizations use the device."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.autograd.registry import joint
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.linalg.status import LinAlgError
from numrpy.ops import reductions
from numrpy.ops.creation import ones
from numrpy.ops.gather import take
from numrpy.ops.joining import concat, stack
from numrpy.ops.transfer import asarray
from numrpy.sparse import inputs, ops
from numrpy.sparse.arrays import SparseArray, as_sparse, assembled, coo_array, csc_array
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.elimination import Elimination, Factors
from numrpy.sparse.linalg.factorization import Factorization
from numrpy.sparse.linalg.fill import filled_by_elimination
from numrpy.sparse.linalg.operators import conj
from numrpy.sparse.linalg.orderings import matched_pairs
from numrpy.sparse.linalg.triangular import Sweep
from numrpy.sparse.structure import Pattern

__all__ = ["splu", "spsolve"]

_ORDERINGS = ("COLAMD", "MMD_AT_PLUS_A", "MMD_ATA", "NATURAL")
_WORSENING = 32  # how many times less stable than at first old pivots may become
_BLOCK = 1 << 22  # elements of the solution for a sparse `b` that are dense at a time
_WIDEST_PANEL = 20  # columns, which is SuperLU's default


def _ordering(op: str, name: Any) -> str:
    if name is not None and str(name).upper() not in _ORDERINGS:
        raise InvalidValueError(f"{op}: permc_spec is {name!r}; give one of {_ORDERINGS}")
    return str(name or "COLAMD").upper()


def _panel(name: str, columns: Any) -> int | None:
    """It only tunes speed, and SuperLU is not safe with every value."""
    if columns is None:
        return None
    return min(max(layout.as_int("splu", name, columns), 1), _WIDEST_PANEL)


def _cancellation_limit(size: int, dtype: Any) -> float:
    """A pivot that is this many times smaller than the terms that it sums may be only rounding."""
    return 1 / ((32 + 4 * size) * float(np.finfo(dtype).eps))


def _is_singular_to_rounding(host: Any, lu: Any) -> bool:
    """Whether changing each entry by about ε would make it singular, and a pivot has cancelled.

    Scaling rows or columns changes neither. The first alone is also true of a long chain, whose
    factors are still of use, and the second of any small ill-conditioned block.
    """
    size, eps, sizes = host.shape[0], np.finfo(host.dtype).eps, abs(host)
    if not size:
        return False
    with np.errstate(all="ignore"):
        # Near singularity these are null vectors, and give the spectral radius of |A⁻¹| |A|.
        units = np.ones(size, eps.dtype)
        noise = np.random.default_rng(0).random(size, eps.dtype) - 0.3
        right = lu.solve(noise * (sizes @ units))
        if abs(right).max() < eps**-0.5:
            return False
        weights = units @ sizes
        left = lu.solve(np.sign(right) * weights, "H")
        if not 2 * eps * abs(left) @ (sizes @ abs(right)) > weights @ abs(right):
            return False
        terms = abs(lu.L).multiply(abs(lu.U).T).sum(axis=1)
        cancellation = np.ravel(terms) / abs(lu.U.diagonal())
    return bool(cancellation.max() >= _cancellation_limit(size, host.dtype))


def _superlu(op: str, a: SparseArray, settings: dict[str, Any]) -> Any:
    from scipy import sparse
    from scipy.sparse import linalg

    indptr, indices = levels.host_indices(systems.pattern_of(a))
    format = sparse.csc_array if a._is_turned else sparse.csr_array
    host = format((np.ascontiguousarray(a.data.numpy()), indices, indptr), a.shape).tocsc()
    if not np.isfinite(host.data).all():
        raise LinAlgError(f"{op}: the matrix holds NaN or an infinity; give finite values")
    # Rounding can hide from SuperLU that no values would make this pattern regular.
    if host.diagonal().all() or matched_pairs(host.T)[0].size == a.shape[0]:
        try:
            lu = linalg.splu(host, **settings)
            if not _is_singular_to_rounding(host, lu):
                return lu
        except RuntimeError as error:
            if "singular" not in str(error):
                raise
    raise LinAlgError(
        f"{op}: the matrix of shape {a.shape} is singular in {a.dtype}; add a multiple of the "
        "identity, or remove the rows and columns that depend on others"
    )


def _instability(a: SparseArray, factors: Factors, perm_c: Tensor) -> Array:
    """The largest multiplier, growth of a column of `|L| |U|` over `|A|`, and that over its pivot.

    The second bounds the backward error. The third tells of a pivot that may be only rounding.
    """
    units = ones(a.shape[0], dt.real_dtype(a.dtype), device=a.device)
    matrix, lower, upper = (each._like(abs(each.data)) for each in (a, *factors[:2]))
    sums = upper.T @ (lower.T @ units)
    measures = lower.data, take(sums, perm_c) / (matrix.T @ units), sums / abs(factors.pivots)
    return stack([reductions.max(each) for each in measures]).numpy().astype(np.float64)


class _Reuse(NamedTuple):
    elimination: Elimination
    instability: Array  # of the factors that the pivots were chosen for


class SuperLU(Factorization):
    """Applies the inverse of `A`, where `(L @ U)[perm_r][:, perm_c]` equals `A`."""

    def __init__(self, op: str, a: SparseArray, **settings: Any) -> None:
        super().__init__(op, a)
        self._settings = settings
        self._choose_pivots(a)

    def _choose_pivots(self, a: SparseArray) -> None:
        for stale in ("_factors", "_sweeps", "_reuse"):
            vars(self).pop(stale, None)
        self._host, self._first = _superlu(self._op, a, self._settings), a.copy()
        moves = self._host.perm_r, self._host.perm_c
        runtime = a.data.runtime
        self.perm_r, self.perm_c = (levels.uploaded(runtime, each.copy()) for each in moves)
        self._inverses = [levels.uploaded(runtime, levels.inverted(each)) for each in moves]
        if runtime.backend != "cpu":
            self._sweeps, self._host = self._make_sweeps(), None

    @cached_property
    def _factors(self) -> Factors:
        host, device = self._host, self.device
        lower, upper = (
            csc_array(each.sorted_indices(), device=device) for each in (host.L, host.U)
        )
        return Factors(lower, upper, asarray(host.U.diagonal(), device=device))

    def _make_sweeps(self) -> tuple[Sweep, Sweep]:
        lower, upper, pivots = self._factors
        return Sweep.of(lower, None, lower=True), Sweep.of(upper, pivots, lower=False)

    _sweeps = cached_property(_make_sweeps)

    @property
    def L(self) -> SparseArray:
        """In CSC, with a diagonal of ones."""
        return self._factors.lower.tocsc()

    @property
    def U(self) -> SparseArray:
        """In CSC."""
        return self._factors.upper

    @property
    def nnz(self) -> int:
        """Of `L` and `U` together."""
        return self._factors.lower.nnz + self._factors.upper.nnz

    def _solve(self, b: Tensor, *, transposed: bool) -> Tensor:
        if self._host is not None and b.dtype == self.dtype and b.size and not top_tracer((b,)):
            return b.runtime.from_host(self._host.solve(b._data, "T" if transposed else "N"))
        first, second = self._sweeps[::-1] if transposed else self._sweeps
        x = first.solve(take(b, self._inverses[transposed], axis=0), transposed=transposed)
        x = second.solve(x, transposed=transposed)
        return take(x, self.perm_r if transposed else self.perm_c, axis=0)

    @cached_property
    def _reuse(self) -> _Reuse:
        from scipy.sparse import csr_array

        a = self._first
        rows, columns = (
            take(moved, each).numpy()
            for moved, each in zip((self.perm_r, self.perm_c), a.coords, strict=True)
        )
        filled = filled_by_elimination(csr_array((np.ones(a.nnz, bool), (rows, columns)), a.shape))
        elimination = Elimination(a.data.runtime, filled, rows, columns)
        return _Reuse(elimination, _instability(a, self._factors, self.perm_c))

    def _keeps_pivots(self) -> bool:
        return self._host is None and self.shape[0] > 0

    def refactor(self, A: Any) -> Self:
        """The factorization of a matrix with the same stored entries.

        A GPU keeps the pivots and computes the factors itself. If that proves unstable, and always
        on the CPU, SuperLU chooses the pivots afresh.
        """
        if self._keeps_pivots():
            _ = self._reuse  # made here, so that every refactorization shares it
        return super().refactor(A)

    def _factor(self, a: SparseArray) -> None:
        if self._keeps_pivots():
            elimination, at_first = self._reuse
            factors, limits = elimination.factors(a.data), _WORSENING * at_first
            limits[2] = max(limits[2], _cancellation_limit(a.shape[0], a.dtype))
            found = _instability(a, factors, self.perm_c)
            if np.all(np.isfinite(found) & (found <= limits)):
                self._factors = factors
                self._sweeps = self._make_sweeps()
                return
        self._choose_pivots(a)


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
) -> SuperLU:
    """LU with row pivoting. It has SciPy's arguments, `L`, `U`, `perm_r`, `perm_c` and `solve`.

    The result is also a `LinearOperator` that applies the inverse, and has `refactor(A)` for new
    values. The first factors come from the host, with the pivots. A singular matrix raises.

    >>> lu = nr.sparse.linalg.splu(nr.sparse.csc_array([[0.0, 2.0], [4.0, 1.0]]))
    >>> lu.solve([2.0, 9.0]).tolist()
    [2.0, 1.0]
    """
    return SuperLU(
        "splu",
        systems.compressed(systems.two_axes("splu", A, square=True)),
        permc_spec=_ordering("splu", permc_spec),
        diag_pivot_thresh=diag_pivot_thresh,
        relax=_panel("relax", relax),
        panel_size=_panel("panel_size", panel_size),
        options=dict(options or {}),
    )


class Solve(Routine):
    """For compressed rows, or their transpose. It is an op so that it has a derivative."""

    def outcome(self, runtime: Runtime, *specs: Spec, is_turned: bool, ordering: str) -> Outcome:
        b = specs[-1]
        return Outcome(b.dtype, (make_spec(runtime, b.dtype, b.shape),))

    def decomposition(
        self, indptr: Tensor, indices: Tensor, data: Tensor, b: Tensor, **params: Any
    ) -> Tensor:
        a = assembled(Pattern.of(indptr, indices, b.shape[0]), data, is_turned=params["is_turned"])
        return SuperLU("spsolve", a, permc_spec=params["ordering"]).solve(b)


solve = Solve("_sparse_solve", systems.DTYPES)


@joint(solve.name)
def _solve_rule(
    g: Tensor, a: Tensor, b: Tensor, c: Tensor, y: Tensor, is_turned: bool, ordering: str
) -> Any:
    pulled = solve(a, b, conj(c), g, is_turned=not is_turned, ordering=ordering)
    sides = (conj(y), pulled) if is_turned else (pulled, conj(y))
    return None, None, -ops.sampled_product(a, b, *sides), pulled


def _sparse_solution(a: SparseArray, b: SparseArray, ordering: str) -> SparseArray:
    size = a.shape[0]
    if b.shape[0] != size:
        raise ShapeError(f"spsolve: b has shape {b.shape}; give a vector or matrix of {size} rows")
    dtype = systems.solving_dtype(a.data.runtime, a.dtype, b.dtype)
    matrix = systems.compressed(a.astype(dtype, copy=False))
    lu, b = SuperLU("spsolve", matrix, permc_spec=ordering), b.tocsc()
    starts, step = b.indptr.tolist(), max(_BLOCK // max(size, 1), 1)
    parts = []
    for first in range(0, max(b.shape[1], 1), step):
        last = min(first + step, b.shape[1])
        kept = slice(starts[first], starts[last])
        arrays = b.data[kept], b.indices[kept], b.indptr[first : last + 1] - starts[first]
        block = coo_array(lu.solve(csc_array(arrays, (size, last - first)).toarray()))
        parts.append((block.data, block.row, block.col + first))
    data, rows, columns = map(concat, zip(*parts, strict=True))
    return coo_array((data, (rows, columns)), b.shape).asformat(matrix.format)


def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """Solve `A @ x = b` by `splu`. A singular matrix raises `LinAlgError`.

    As in SciPy, one column gives a dense vector, and a sparse `b` of more gives a sparse result.
    `use_umfpack` has no effect.

    >>> nr.sparse.linalg.spsolve(nr.sparse.csr_array([[0, 2], [4, 1]]), [2, 9]).tolist()
    [2.0, 1.0]
    """
    ordering = _ordering("spsolve", permc_spec)
    if isinstance(b, SparseArray) or inputs.is_scipy(b):
        A = systems.two_axes("spsolve", A, getattr(b, "device", None), square=True)
        b = as_sparse(b, A.device)
        if b.shape[1:] not in ((), (1,)):
            return _sparse_solution(A, b, ordering)
        b = b.toarray()
    a, rhs = systems.system("spsolve", A, b)
    x = solve(a.indptr, a.indices, a.data, rhs, is_turned=a._is_turned, ordering=ordering)
    return x[:, 0] if x.shape[1:] == (1,) else x
