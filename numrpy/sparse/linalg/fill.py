"""Host analysis: the entries that LU without pivoting fills."""

from array import array
from bisect import bisect_right
from typing import Any

import numpy as np

__all__: list[str] = []


class _Side:
    """The rows of U, or the columns of L, without the diagonal. They are found in order."""

    def __init__(self, graph: Any) -> None:
        from scipy import sparse

        own = sparse.triu(graph, 1, "csr")
        self._starts, self._own = own.indptr.tolist(), own.indices
        self._inherited: dict[int, list[list[int]]] = {}
        self._indptr, self._indices = array("q", [0]), array("i")

    def finish(self, k: int) -> tuple[list[int], set[int]]:
        members = set(self._own[self._starts[k] : self._starts[k + 1]].tolist())
        for earlier in self._inherited.pop(k, ()):
            members.update(earlier[bisect_right(earlier, k) :])
        ascending = sorted(members)
        self._indices.fromlist(ascending)
        self._indptr.append(len(self._indices))
        return ascending, members

    def hand_on(self, members: list[int], heirs: list[int], last: int) -> None:
        for heir in heirs[: bisect_right(heirs, last)] if members else ():
            self._inherited.setdefault(heir, []).append(members)

    def pattern(self, shape: tuple[int, int]) -> Any:
        from scipy.sparse import csr_array

        indices = np.array(self._indices, np.int32)
        return csr_array((np.ones(indices.size, bool), indices, np.array(self._indptr)), shape)


def filled_by_elimination(graph: Any) -> Any:
    """The pattern of `L + U` off the diagonal, for a square SciPy pattern.

    SuperLU's factors cannot tell, since SciPy leaves out the entries that came to zero. Step k adds
    its row to each row that its column names, and the reverse. Past the first index that both name,
    that step will pass it all on (Eisenstat and Liu's symmetric pruning).
    """
    size, rows, columns = graph.shape[0], _Side(graph), _Side(graph.T)
    for k in range(size):
        (row, _), (column, in_column) = rows.finish(k), columns.finish(k)
        last = next(filter(in_column.__contains__, row), size)
        rows.hand_on(row, column, last)
        columns.hand_on(column, row, last)
    return rows.pattern(graph.shape) + columns.pattern(graph.shape).T
