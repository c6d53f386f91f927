"""Sparse arrays are differentiated through their stored values."""

from tests.conformance.derivatives.table import apart, constant

constant("sparse.issparse sparse.eye_array sparse.count_nonzero")
apart(
    "conformance/test_sparse_arithmetic.py",
    "sparse.add sparse.subtract sparse.multiply sparse.divide sparse.add_to_nonzeros sparse.sum "
    "sparse.scale_rows sparse.scale_cols sparse.equilibrate sparse.tril sparse.triu sparse.kron "
    "sparse.diags_array",
)
apart("conformance/test_sparse_products.py", "sparse.matmul")
apart("conformance/test_sparse_24.py", "sparse.prune_24 sparse.matmul_24")
