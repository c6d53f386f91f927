"""`load` and `save` work on files, not on a case's samples."""

from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_files.py", "load save")
