"""How the C extension is chosen, what it refuses, and its threads."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest

from numrpy.backends.cpu import native, native_product
from numrpy.backends.cpu.native import Format
from numrpy.backends.cpu.native_product import Layout, Packed
from tests.support.process import run_python

INFO = "import sys, numrpy.cli; sys.stderr = sys.stdout; numrpy.cli.main(['info'])"
DESCRIBE = "import numrpy as nr; print(nr.empty(0).runtime.describe())"
DEFAULTS = {"NUMRPY_CPU_KERNELS": "", "NUMRPY_NUM_THREADS": "", "OMP_NUM_THREADS": ""}
FOUR_THREADS = DEFAULTS | {"NUMRPY_NUM_THREADS": "4"}
LAYER = """
        import os, threading, numpy as np, numrpy as nr
        rng = np.random.default_rng(0)
        packed, scales = rng.integers(0, 256, 1 << 18, np.uint8), rng.random(1 << 13, np.float32)
        q, x = nr.quant.from_nf4(packed, scales, (1024, 512)), rng.random((3, 512), np.float32)
        product = lambda: nr.quant.linear(x, q).numpy().tobytes()
        helpers = lambda: sum(t.name == "numrpy-cpu" for t in threading.enumerate())
"""


def test_it_is_built_with_every_level_of_this_processor():
    levels = native.available_levels()
    assert "portable" in levels, "install a C compiler, and run: pip install -e ."
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        flags = set(Path("/proc/cpuinfo").read_text().split())
        assert ("avx2" in levels) == ({"avx2", "bmi2", "fma"} <= flags)
        assert ("avx512" in levels) == ({"avx512f", "avx512bw", "avx512vl", "avx512dq"} <= flags)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, f"C extension, {native.available_levels()[0]}, "),
        ({"NUMRPY_CPU_KERNELS": "portable", "NUMRPY_NUM_THREADS": "3"}, "portable, 3 threads"),
        ({"OMP_NUM_THREADS": "1"}, ", 1 thread'"),
        ({"NUMRPY_CPU_KERNELS": "numpy"}, "NumPy, because NUMRPY_CPU_KERNELS"),
    ],
)
def test_the_environment_chooses(settings, expected):
    assert expected in run_python(DESCRIBE, **DEFAULTS | settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [("NUMRPY_CPU_KERNELS", "sse"), ("NUMRPY_NUM_THREADS", "0"), ("NUMRPY_NUM_THREADS", "all")],
)
def test_a_bad_setting_is_named(name, value):
    assert re.search(
        f"{name} must be .*, not '{value}'", run_python(INFO, **DEFAULTS | {name: value})
    )


def test_threads_start_for_the_first_large_job_and_change_no_bit():
    code = f"""{LAYER}
        nr.ones(2000, nr.float32).astype(nr.float8_e5m2)
        print(helpers(), product().hex(), helpers())
    """
    before, shared, after = run_python(code, **FOUR_THREADS).split()
    alone = run_python(code, **DEFAULTS | {"NUMRPY_NUM_THREADS": "1"}).split()
    assert (before, after) == ("0", "3")
    assert alone == ["0", shared, "0"]


def test_several_threads_and_forks_while_they_work():
    code = f"""{LAYER}
        import signal
        expected, wrong, done = product(), [], threading.Event()

        def work():
            while not done.is_set():
                if product() != expected:
                    wrong.append(1)

        callers = [threading.Thread(target=work) for _ in range(3)]
        for caller in callers:
            caller.start()
        statuses = []
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if product() == product() == expected and helpers() == 3 else 1)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        for caller in callers:
            caller.join()
        print(len(wrong), *set(statuses))
    """
    assert run_python(code, **FOUR_THREADS).split() == ["0", "0"]


def test_it_works_where_no_thread_can_start():
    code = f"""{LAYER}
        def refuse(thread):
            raise RuntimeError("can't start new thread")

        threading.Thread.start = refuse
        exact = x @ q.dequantize().numpy().T
        print(np.allclose(nr.quant.linear(x, q), exact, atol=1e-4), helpers())
    """
    assert run_python(code, **FOUR_THREADS).split() == ["True", "0"]


@pytest.mark.parametrize("part", ["codes", "scales", "table", "nested_scales", "nested_table"])
def test_a_short_buffer_is_refused_before_it_is_read(part):
    floats = [np.ones(size, np.float32) for size in (16, 1, 256)]
    layout = Layout(Format.NF4, 3, 33, 1, 32, 33, Format.NESTED, 8)
    weight = Packed(layout, np.zeros(50, np.uint8), np.ones(4, np.uint8), *floats)
    out = np.zeros((3, 33), np.float32)
    native_product.dequantize(weight, out)
    assert (out == 1).all()
    with pytest.raises(ValueError, match="C extension needs"):
        native_product.dequantize(weight._replace(**{part: getattr(weight, part)[:-1]}), out)
