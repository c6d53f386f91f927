"""Loading CuPy and NVIDIA's bindings, and saying what to do where they cannot run."""

import importlib
from collections.abc import Mapping
from ctypes import CDLL
from functools import cache, cached_property
from typing import Any

from numrpy.backends.gpu.fork import ForkGuard
from numrpy.errors import DeviceUnavailableError, OutOfMemoryError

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


class Library:
    """A library that CuPy has too, called directly: CuPy refuses it inside a graph capture."""

    def __init__(
        self, name: str, op: str, signatures: Mapping[str, tuple[Any, ...]], out_of_memory: int
    ) -> None:
        self._name, self._op, self._signatures = name, op, signatures
        self._out_of_memory = out_of_memory

    @cached_property
    def functions(self) -> Any:
        try:
            found = load("cuda.pathfinder").load_nvidia_dynamic_lib(self._name.lower())
            library = CDLL(found.abs_path)
        except (OSError, RuntimeError) as error:
            raise DeviceUnavailableError(
                f"{self._op} needs {self._name} ({str(error).splitlines()[0]}); {INSTALL_ADVICE}"
            ) from None
        for name, arguments in self._signatures.items():
            getattr(library, name).argtypes = arguments
        return library

    def call(self, name: str, *arguments: Any) -> None:
        status = getattr(self.functions, name)(*arguments)
        if status == self._out_of_memory:
            raise OutOfMemoryError(f"{self._op}: {self._name} is out of memory; free other tensors")
        if status:
            raise DeviceUnavailableError(
                f"{self._op}: {name} failed with {self._name} status {status}"
            )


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
