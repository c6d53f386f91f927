"""The guide to adding an op works: its blocks go into a copy of the source, whose tests pass."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import devices_under_test

ROOT = Path(__file__).parents[2]
# Other workers may be writing bytecode, and a numrpy/kernels would hide the copy beside it.
LEFT_OUT = shutil.ignore_patterns("__pycache__", "kernels")
TESTS = [
    "tests/conformance/test_cases.py",
    "tests/conformance/test_derivatives.py",
    "tests/unit/test_cuda_compiles.py",
    "tests/unit/test_docs.py",
]


def test_the_guide(tmp_path, pytestconfig):
    for name in ("kernels", "numrpy", "tests", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=LEFT_OUT)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    guide = (ROOT / "docs" / "extending.md").read_text("utf-8")
    for file, code in re.findall(r"^```\w+\n(?:#|//) ([\w/.]+).*\n((?s:.*?))^```", guide, re.M):
        with (tmp_path / file).open("a", encoding="utf-8") as source:
            source.write(code)

    devices = ",".join(devices_under_test(pytestconfig))
    chosen = "moving or difference or test_every_public or test_every_table"
    command = [sys.executable, "-m", "pytest", "-v", f"--devices={devices}", "-k", chosen, *TESTS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout
    for test in ("values", "generated_kernels"):
        assert re.search(rf"test_{test}\[.*moving_sum-float32.* PASSED", done.stdout)
    if "cpu" in devices:
        assert "test_derivatives[cpu-squared_difference-float64] PASSED" in done.stdout
