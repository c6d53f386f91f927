"""Functions of sparse arrays, which the table's samples cannot express."""

from tests.conformance.cases.table import tested_apart

tested_apart(
    "conformance/test_sparse.py",
    "sparse.issparse sparse.tril sparse.triu sparse.eye_array sparse.diags_array sparse.kron",
)
tested_apart(
    "conformance/test_sparse_arithmetic.py",
    "sparse.add sparse.subtract sparse.multiply sparse.divide sparse.add_to_nonzeros sparse.sum "
    "sparse.count_nonzero sparse.scale_rows sparse.scale_cols sparse.equilibrate",
)
tested_apart("conformance/test_sparse_products.py", "sparse.matmul")
tested_apart("conformance/test_sparse_24.py", "sparse.prune_24 sparse.matmul_24")
