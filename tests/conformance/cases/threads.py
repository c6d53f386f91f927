"""`set_num_threads` changes the whole process."""

from tests.conformance.cases.table import tested_apart

tested_apart("unit/test_threads.py", "set_num_threads")
