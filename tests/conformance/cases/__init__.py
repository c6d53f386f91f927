"""The case table: one entry for each public function, which drives every test in test_cases.py."""

import importlib
import pkgutil

from tests.conformance.cases.table import CASES, TESTED_APART

__all__ = ["CASES", "TESTED_APART"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
