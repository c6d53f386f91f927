import numrpy as nr
from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_fuse.py", "fuse")
tested_apart("conformance/test_capture.py", "capture supports_capture")
tested_apart(
    "conformance/test_transforms.py",
    " ".join(f"autograd.{name}" for name in nr.autograd.__all__),
)
