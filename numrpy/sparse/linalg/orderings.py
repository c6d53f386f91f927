"""Orderings and matchings. They depend on the stored entries alone, and are found on the host."""

from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg import levels, systems

__all__ = ["amd", "colamd", "maximum_bipartite_matching", "structural_rank"]


def host_graph(a: SparseArray) -> Any:
    """The stored entries of a matrix of any format and dtype, as SciPy's CSR array of booleans."""
    a = (a.tocsr() if a.format == "coo" else a)._canonical()
    graph = systems.host_pattern(systems.pattern_of(a))
    return graph.T.tocsr() if a._is_turned else graph


def _superlu_order(graph: Any) -> Array:
    """SciPy offers SuperLU's COLAMD only with a factorization, so ask for one that drops all."""
    from scipy import sparse
    from scipy.sparse.linalg import spilu

    size = graph.shape[0]
    if not size:
        return np.zeros(0, np.int32)
    dominant = sparse.csc_array(graph + sparse.eye_array(size) * 2.0**40)
    dominant.indices, dominant.indptr = sparse.safely_cast_index_arrays(dominant)
    factors = spilu(dominant, 0.5, 1, "basic", "COLAMD", 0, relax=1, panel_size=1)
    return levels.inverted(factors.perm_c)


def column_order(graph: Any) -> Array:
    from scipy import sparse

    rows, columns = graph.shape
    if rows == columns and graph.diagonal().all():
        return _superlu_order(graph)
    # Rows and columns of one entry make it square and regular, and join no two of its own columns.
    indptr = np.concatenate([np.zeros(columns, graph.indptr.dtype), graph.indptr])
    square = sparse.csr_array((graph.data, graph.indices, indptr), (rows + columns,) * 2)
    order = _superlu_order(square)
    return order[order < columns]  # type: ignore[no-any-return]


def _symmetric_order(graph: Any) -> Array:
    """With a row for each edge, two columns meet where the graph joins them: COLAMD orders that."""
    from scipy import sparse

    edges = sparse.tril(graph + graph.T, -1, "coo")
    ends, starts = np.stack(edges.coords[::-1], axis=1).ravel(), 2 * np.arange(edges.nnz + 1)
    shape = edges.nnz, graph.shape[0]
    return column_order(sparse.csr_array((np.ones(ends.size, bool), ends, starts), shape))


def matched_pairs(graph: Any) -> tuple[Array, Array]:
    """The rows and columns of a maximum matching, as a flow of one unit along each edge.

    SciPy's own matching can take minutes on a grid of 20,000 nodes whose rows are shuffled.
    """
    from scipy.sparse import csgraph, csr_array

    rows, columns = graph.shape
    if graph.diagonal().all():
        return np.arange(min(rows, columns)), np.arange(min(rows, columns))
    sink, source = rows + columns, rows + columns + 1
    counts = np.concatenate([np.diff(graph.indptr), np.ones(columns, int), [0, rows]])
    heads = np.concatenate([graph.indices + rows, np.full(columns, sink), np.arange(rows)])
    arrays = np.ones(heads.size), heads, levels.starts_of(counts)
    network = csr_array(tuple(each.astype(np.int32) for each in arrays), (source + 1,) * 2)
    flow = csgraph.maximum_flow(network, source, sink).flow
    return (flow[:rows, rows:sink] > 0).nonzero()  # type: ignore[no-any-return]


def colamd(A: Any) -> Tensor:
    """An order `p` of the columns that keeps the LU and QR factors of `A[:, p]` sparse.

    >>> a = nr.sparse.csr_array([[1, 1, 0], [1, 0, 1], [0, 0, 1], [0, 1, 0]])
    >>> sorted(nr.sparse.linalg.colamd(a).tolist())
    [0, 1, 2]
    """
    a = systems.two_axes("colamd", A, square=False)
    return levels.uploaded(a.data.runtime, column_order(host_graph(a)))


def amd(A: Any) -> Tensor:
    """An approximate minimum-degree order `p` of `A + A.T`, for sparse factors of `A[p][:, p]`.

    >>> arrow = nr.sparse.csr_array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]])
    >>> 0 in nr.sparse.linalg.amd(arrow).tolist()[-2:]  # the hub must wait
    True
    """
    a = systems.two_axes("amd", A, square=True)
    return levels.uploaded(a.data.runtime, _symmetric_order(host_graph(a)))


def maximum_bipartite_matching(graph: Any, perm_type: str = "row") -> Tensor:
    """The row that is matched to each column, or with "column" the reverse; -1 where there is none.

    Every stored entry is an edge, even a zero. Of several maximum matchings, any one is given.

    >>> graph = nr.sparse.csr_array([[0, 0, 1], [1, 0, 0]])
    >>> nr.sparse.linalg.maximum_bipartite_matching(graph).tolist()
    [1, -1, 0]
    """
    op = "maximum_bipartite_matching"
    if perm_type not in ("row", "column"):
        raise InvalidValueError(f"{op}: perm_type is {perm_type!r}; give 'row' or 'column'")
    a = systems.two_axes(op, graph, square=False)
    pairs, axis = matched_pairs(host_graph(a)), int(perm_type == "row")
    matching = np.full(a.shape[axis], -1)
    matching[pairs[axis]] = pairs[1 - axis]
    return levels.uploaded(a.data.runtime, matching)


def structural_rank(graph: Any) -> int:
    """The greatest rank that any values in the stored entries could give.

    >>> nr.sparse.linalg.structural_rank(nr.sparse.csr_array([[1, 1, 1], [1, 0, 0], [1, 0, 0]]))
    2
    """
    a = systems.two_axes("structural_rank", graph, square=False)
    return matched_pairs(host_graph(a))[0].size
