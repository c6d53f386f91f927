"""A few singular values and vectors, by way of the eigenvectors of the smaller Gram matrix."""

from typing import Any

from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError
from numrpy.linalg.arguments import one_of
from numrpy.linalg.factorizations import qr
from numrpy.linalg.singular import svd, svdvals
from numrpy.ops.elementary import sqrt
from numrpy.ops.selection import where
from numrpy.ops.sorting import sort
from numrpy.sparse.linalg.bare import as_tensor, bare
from numrpy.sparse.linalg.eigen import BY_MAGNITUDE, Pencil, gain_of
from numrpy.sparse.linalg.operators import Functions, as_operator, conj
from numrpy.sparse.linalg.problem import (
    Callback,
    callback_of,
    count_of,
    device_of,
    tolerance_of,
    working_dtype,
)
from numrpy.sparse.linalg.ritz import hermitian_ritz

__all__ = ["svds"]


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
    callback: Callback = None,
) -> Any:
    """`u, s, vh` for the `k` largest ("LM") or smallest ("SM") singular values, which ascend.

    `return_singular_vectors` may be False for `s` alone. With "u" or "vh" the other is None.
    Each of SciPy's names for `solver` gives Lanczos's method, and `v0` has `min(A.shape)` elements.
    `callback`, which SciPy lacks, gets the `k` values as they stand at each restart.

    >>> a = nr.sparse.csr_array([[3.0, 0.0, 0.0], [0.0, 0.0, -4.0]])
    >>> nr.sparse.linalg.svds(a, k=1)[1].round(3).tolist()
    [4.0]
    """
    device = device_of("svds", A, v0)
    operator, count = as_operator(A, device), count_of("svds", "k", k, 6)
    rank = BY_MAGNITUDE[one_of("svds", "which", which, tuple(BY_MAGNITUDE))]
    one_of("svds", "solver", solver, ("arpack", "lobpcg", "propack"))
    wanted = one_of(
        "svds", "return_singular_vectors", return_singular_vectors, (True, False, "u", "vh")
    )
    if options is not None:
        raise InvalidValueError(f"svds: no solver takes the options {options!r}; omit them")
    if count > min(operator.shape):
        raise InvalidValueError(f"svds: k is {count}; shape {operator.shape} has fewer values")
    is_wide, dtype = operator.shape[0] < operator.shape[1], working_dtype(device, operator)
    tall, wide = (operator.H, operator) if is_wide else (operator, operator.H)
    forward, backward = (each._state_product_in(dtype, device) for each in (tall, wide))
    size = tall.shape[1]
    # Squares of the singular values might leave the dtype's range, so one product scales them.
    gain = gain_of(lambda x: as_tensor(forward(bare(x))), size, dtype, device)
    factor = where(gain > 0, 1 / gain, 1)
    scale = bare(factor)

    def squared(x: Tensor) -> Tensor:
        return as_tensor(backward(forward(bare(x)) * scale) * scale)

    gram = Functions((size, size), squared, dtype=dtype, device=device)
    gram._is_capturable = operator._is_capturable
    pencil = Pencil(
        "svds", (gram, None, None, None), None, v0, tolerance_of("svds", "tol", tol) ** 2
    )
    seed, sizes = random_state if rng is None else rng, (count, ncv, maxiter)

    def finish(squares: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        return sqrt(abs(squares)) / factor, vectors

    watch = callback_of("svds", callback)
    report = None if watch is None else lambda values: watch(sort(values))
    vectors = pencil.solve((gram, None), sizes, seed, hermitian_ritz, rank, finish, report)[1]
    vectors = qr(vectors)[0]
    image = tall.matmat(vectors)
    if not wanted:
        return svdvals(image)[::-1].copy()
    left, values, turn = svd(image, full_matrices=False)
    u, vh = left[:, ::-1].copy(), turn[::-1] @ conj(vectors.T)
    u, vh = (conj(vh.T), conj(u.T)) if is_wide else (u, vh)
    return None if wanted == "vh" else u, values[::-1].copy(), None if wanted == "u" else vh
