from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_fuse.py", "fuse")
tested_apart("conformance/test_capture.py", "capture supports_capture")
