"""A cycle of GMRES: a basis, and the least-squares problem within it."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.graph.capture import supports_capture
from numrpy.linalg import routines
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.creation import empty, eye, zeros
from numrpy.ops.rearranging import roll
from numrpy.ops.selection import where
from numrpy.sparse.linalg.bare import State, as_tensor, bare, either
from numrpy.sparse.linalg.operators import LinearOperator, conj
from numrpy.sparse.linalg.problem import Callback, Product, Solution, System, store
from numrpy.sparse.linalg.vectors import (
    Repeated,
    epsilon,
    extend_basis,
    gathered,
    inner,
    inverse,
    length,
    minus_scaled,
    multiply,
    plus_scaled,
    ratio,
)

__all__: list[str] = []

# A direction to search in, and its image under the preconditioned operator if that is known.
Hint: TypeAlias = tuple[State, State | None]

_rolled = either(lambda x: roll(x, 1), lambda x: np.concatenate([x[-1:], x[:-1]]))


class LeastSquares:
    """The small problem of a cycle, whose Hessenberg matrix arrives a column at a time.

    The Givens rotations that make it triangular are kept as their product, whose last row alone
    still changes. So every step has the same shapes, and one graph serves them all.
    """

    def __init__(self, like: Tensor, most: int) -> None:
        self.columns, self._rows = bare(zeros((2, most, most + 1), like.dtype, device=like.device))
        self._identity = bare(eye(most + 1, dtype=like.dtype, device=like.device))
        # The newest column, the product's finished and last rows, and the identity's next row.
        self._column, self._finished, self._last, self._next = (
            bare(zeros(most + 1, like.dtype, device=like.device)) for _ in range(4)
        )
        self._size = bare(zeros((), dt.real_dtype(like.dtype), device=like.device))
        self._rotate = Repeated(self._rotated, may_capture=supports_capture(like.device))

    def start(self, size: State) -> None:
        """For a right side that is `size` times the identity's first column."""
        self._column[...] = 0
        store((self._size, size), (self._last, self._identity[0]), (self._next, self._identity[1]))

    def _rotated(self) -> State:
        last, unit = self._last, self._next
        a, b = inner(conj(last), self._column), inner(unit, self._column)
        radius = length(gathered(a, b))
        cosine, sine = ratio(a, radius), ratio(b, radius)
        plus_scaled(conj(cosine) * last, sine, unit, out=self._finished)
        minus_scaled(cosine * unit, sine, last, out=last)
        unit[...] = _rolled(unit)
        return gathered(abs(last[0, ...]), self._size)

    def append(self, column: State) -> State:
        """Returns the residual as a share of the right side, and the size of that."""
        step = column.size - 2
        self._column[: column.size] = column
        state = self._rotate()
        self.columns[step], self._rows[step] = self._column, self._finished
        return state

    def solution(self, count: int) -> State:
        """A column that adds nothing to those before it gets 0."""
        rows, columns = as_tensor(self._rows[:count]), as_tensor(self.columns[:count])
        triangle = rows @ columns.T
        noise = 4 * epsilon(triangle) * vector_norm(columns, axis=1)
        is_idle = (abs(triangle.diagonal()) <= noise)[:, None]
        triangle = where(is_idle, as_tensor(self._identity[:count, :count]), triangle)
        side = where(is_idle, 0, rows[:, :1] * as_tensor(self._size))
        y: Tensor = routines.solve_triangular(triangle, side, lower=False, unit=False, op=None)
        return bare(y[:, 0])


class Cycles:
    """Each cycle builds a basis from the residual, and adds the best correction within it."""

    def __init__(self, system: System, most: int) -> None:
        self.system, x = system, system.b
        self._basis = bare(empty((most + 1, system.size), x.dtype, device=x.device))
        self._small, self._residual = LeastSquares(x, most), system.first_residual.copy()
        self._least_gain = 1.0
        self.residual = 1.0  # the true one's length
        self.is_stuck = False
        self._image = self._products()

    def precondition(self, operator: LinearOperator) -> None:
        """From the next cycle on."""
        self.system.M, self._least_gain = self.system.product(operator), 1.0
        self._image = self._products()

    def _products(self) -> Product:
        """With `A` and then `M`, whose many launches are worth a graph and a copy into it."""
        system = self.system
        if not (system.M and system.may_capture):
            return lambda x: system.preconditioned(system.A(x))
        (operand,) = system.zeros(1)
        both = Repeated(lambda: system.preconditioned(system.A(operand)), may_capture=True)

        def image(x: State) -> State:
            operand[...] = x
            return both()

        return image

    def _step(self, step: int, source: int | Hint) -> State:
        direction, known = (self._basis[source], None) if isinstance(source, int) else source
        image = self._image(direction) if known is None else known.copy()
        return self._small.append(extend_basis(self._basis, step + 1, image, strictly=False))

    def run(self, sources: Sequence[int | Hint], report: Callback = None) -> tuple[State, State]:
        """One cycle, along rows of the basis and hints. Returns its correction and coefficients.

        `report` gets each step's preconditioned residual, relative to `b`.
        """
        system, start = self.system, self.system.preconditioned(self._residual)
        first = length(start)
        self._small.start(first)
        multiply(start, inverse(first), out=self._basis[0])
        wanted = min(self._least_gain, system.goal / self.residual)

        def noted(gain: float, size: float) -> float:
            if report is not None:
                report(gain * size * system.scale / system.norm_of_b)
            return gain

        for count, source in enumerate(sources, 1):
            state = self._step(count - 1, source)
            if count < len(sources) and not noted(*state.tolist()) > wanted:
                break
        y = self._small.solution(count)
        correction = self._combined(sources[:count], y)
        system.correction += correction
        residual = length(system.residual(out=self._residual))
        gain, size, new = gathered(state[0, ...], state[1, ...], residual).tolist()
        if count == len(sources):  # the last step's state shares the residual's read
            noted(gain, size)
        self.is_stuck = not math.isfinite(new) or (gain == 0 and new > 0.5 * self.residual)
        # Where M made a residual look smaller than it is, ask more of the next cycle.
        scaled = self._least_gain * (0.25 if gain <= wanted else 1.5)
        self._least_gain, self.residual = min(max(scaled, epsilon(y)), 1), new
        return correction, y

    def _combined(self, sources: Sequence[int | Hint], y: State) -> State:
        own = next((at for at, x in enumerate(sources) if x != at), len(sources))
        total = y[:own] @ self._basis[:own]
        for at, source in enumerate(sources[own:], own):
            direction = self._basis[source] if isinstance(source, int) else source[0]
            plus_scaled(total, y[at, ...], direction, out=total)
        return total

    def image_of(self, y: State) -> State:
        """Of the last cycle's correction, without another product."""
        return (y @ self._small.columns[: y.size, : y.size + 1]) @ self._basis[: y.size + 1]

    def counted(self) -> Iterator[int]:
        """The numbers of the cycles, for as long as another is needed and allowed."""
        for number in range(self.system.maxiter):
            if self.is_stuck or self.residual <= self.system.goal:
                return
            yield number

    def outcome(self) -> Solution:
        system = self.system
        return system.solution(), 0 if self.residual <= system.goal else system.maxiter
