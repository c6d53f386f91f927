"""List the devices, their features, and why a backend is missing."""

import argparse
import platform

import numrpy as nr
from numrpy.core.device import BACKENDS, Device, load_backend, runtime_of

__all__: list[str] = []


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def _describe(device: Device) -> None:
    features = runtime_of(device).describe()
    print(f"{device}: {features.pop('name')}")
    for name, value in features.items():
        print(f"  {name}: {value}")


def run(arguments: argparse.Namespace) -> None:
    print(f"numrpy {nr.__version__} on Python {platform.python_version()}, {platform.system()}")
    for backend in BACKENDS:
        try:
            for index in range(len(load_backend(backend).discover())):
                _describe(Device(backend, index))
        except nr.DeviceUnavailableError as error:
            print(f"{backend}: unavailable\n  {error}")
    print(f'"auto" is {nr.device("auto")}; the default is {nr.default_device()}')
