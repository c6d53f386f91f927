"""The three runtimes and their kernels. `gpu` holds what CUDA and WebGPU share."""

import importlib
import pkgutil
from collections.abc import Iterable

__all__: list[str] = []


def register_kernels(package: str, path: Iterable[str]) -> None:
    """Import every module of a backend, which registers its planners.

    A planner that replaces a more general one imports that one's module, and so comes after it.
    """
    for module in pkgutil.iter_modules(path):
        if not module.name.startswith("_"):
            importlib.import_module(f"{package}.{module.name}")
