"""Runs each test that asks for `device` on every device under test, as the default device."""

import functools
import os
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import numrpy as nr
from numrpy.backends.webgpu import compiler
from numrpy.core.dispatch import clear_plans
from tests.support import narrow, workgroup_memory

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

FIXTURES = ("device", "gpu", "cuda", "webgpu")


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        default=os.environ.get("NUMRPY_TEST_DEVICES"),
        help="comma-separated; by default cpu, webgpu and, if it is present, cuda",
    )
    parser.addoption(
        "--everything",
        action="store_true",
        help="run the tests marked `hardware` on a software adapter too, which is slow",
    )


def devices_under_test(config):
    """A device that is named and missing fails its tests: nothing is skipped."""
    if named := config.getoption("--devices"):
        return named.split(",")
    return ["cpu", "webgpu", *(["cuda"] if "cuda" in nr.devices() else [])]


def pytest_report_header(config):
    return f"devices: {', '.join(devices_under_test(config))}"


def pytest_generate_tests(metafunc):
    names = devices_under_test(metafunc.config)
    choices = {
        "device": names,
        "gpu": [name for name in names if name != "cpu"],
        "cuda": [name for name in names if name.startswith("cuda")],
        "webgpu": [name for name in names if name.startswith(("webgpu", "wgpu"))],
    }
    for fixture in choices.keys() & set(metafunc.fixturenames):
        metafunc.parametrize(fixture, choices[fixture] or [None], indirect=True)


@functools.cache
def is_software_adapter(name):
    return "(software," in nr.empty(0, device=name).runtime.describe()["name"]


def devices_of(item):
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return [parameters[name] for name in FIXTURES if name in parameters]


def pytest_collection_modifyitems(config, items):
    """Leave out the tests of a backend that is not under test, and heavy ones in software."""

    def has_no_device(item):
        names = devices_of(item)
        is_heavy = item.get_closest_marker("hardware") is not None
        is_heavy = is_heavy and not config.getoption("--everything")
        return None in names or (is_heavy and any(map(is_software_adapter, names)))

    config.hook.pytest_deselected(items=[item for item in items if has_no_device(item)])
    items[:] = [item for item in items if not has_no_device(item)]


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """On a device without 64-bit types, a test of them passes only by ending in their refusal."""
    names = devices_of(pyfuncitem)
    if not names or not narrow.is_wide(pyfuncitem) or all(map(narrow.has_64_bits, names)):
        return (yield)
    with pytest.raises(nr.UnsupportedDTypeError, match="has no 64-bit arithmetic"):
        yield
    return True


@pytest.fixture(scope="session", autouse=True)
def shaders_fit_workgroup_memory():
    """It judges every shader of the session when that ends."""
    source_of, declared = compiler.source_of, set()

    def noting(program, *options):
        source = source_of(program, *options)
        # An adapter with 64-bit types is taken to have twice the least, and `portable` uses that.
        is_wide = re.search(r"\b[fiu]64\b", source) is not None
        is_wide |= program.file == "portable" and narrow.has_64_bits("webgpu")
        declared.add((program.file, workgroup_memory.declarations(source), (16 << 10) << is_wide))
        return source

    with mock.patch.object(compiler, "source_of", noting):
        yield
    sizes = {(file, workgroup_memory.declared_bytes(text), most) for file, text, most in declared}
    assert not [(file, size) for file, size, most in sizes if size > most]


def _as_default(request):
    with nr.device(request.param) as chosen:
        yield chosen


device, gpu, cuda, webgpu = (pytest.fixture(_as_default, name=name) for name in FIXTURES)


@pytest.fixture
def rng():
    return np.random.default_rng(20240229)


@pytest.fixture(params=["newest", 89, 80])
def older_cuda(request, cuda, monkeypatch):
    """The card, restricted to the instructions of each generation, as NUMRPY_CUDA_ARCH does."""
    runtime = nr.zeros(()).runtime
    if request.param != "newest":
        monkeypatch.setattr(runtime, "generation", min(request.param, runtime.generation))
    clear_plans()
    yield
    clear_plans()
