"""The case table: one entry for each public function, which drives every test in test_cases.py."""

from tests.conformance.cases import creation, elementwise, products, reductions, views
from tests.conformance.cases.table import CASES, TESTED_APART

__all__ = ["CASES", "TESTED_APART", "creation", "elementwise", "products", "reductions", "views"]
