"""`from_dlpack` takes other libraries' arrays, not a case's samples."""

from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_exchange.py", "from_dlpack")
