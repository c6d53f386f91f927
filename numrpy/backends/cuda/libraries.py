"""Loading CuPy and NVIDIA's bindings, and saying what to do where they cannot run."""

import importlib
from functools import cache
from typing import Any

from numrpy.backends.gpu.fork import ForkGuard
from numrpy.errors import DeviceUnavailableError

__all__: list[str] = []

fork_guard = ForkGuard("cuda")

OLDEST_GENERATION = 80
INSTALL_ADVICE = (
    'install numrpy\'s extra for the CUDA version that nvidia-smi shows: `pip install ".[cuda13]"` '
    'or `".[cuda12]"`'
)


def load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        reason = str(error).strip().splitlines()[0]
        raise DeviceUnavailableError(f"cuda needs {module} ({reason}); {INSTALL_ADVICE}") from None


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a `cuda.bindings` call, which returns a status first."""
    status, *values = result
    if status:
        raise DeviceUnavailableError(
            f"a CUDA call failed with {status.name}; if the error persists, restart the process"
        )
    return values[0] if len(values) == 1 else values


@cache
def _device_count() -> int:
    runtime = load("cupy").cuda.runtime
    load("cuda.bindings.driver")
    try:
        return int(runtime.getDeviceCount())
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"cuda found no usable GPU ({error}); check that nvidia-smi lists one, that its driver "
            "is as new as the installed CUDA extra, and CUDA_VISIBLE_DEVICES"
        ) from None


def discover() -> list[bool]:
    fork_guard.check()
    return [True] * _device_count()
