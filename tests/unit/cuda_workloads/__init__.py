"""Calls that, between them, reach every CUDA kernel file: each function named `workload_*`."""

import importlib
import pkgutil

WORKLOADS = [
    function
    for module in pkgutil.iter_modules(__path__)
    for name, function in vars(importlib.import_module(f"{__name__}.{module.name}")).items()
    if name.startswith("workload_")
]
