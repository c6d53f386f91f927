from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_distributed.py", "distributed.init")
