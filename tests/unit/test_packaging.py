"""A wheel holds all that numrpy needs, and runs away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.process import run_python

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_its_kernels(gpu, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("numrpy", "kernels"):
        shutil.copytree(
            ROOT / folder,
            source / folder,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__", "*.so"),
        )
    for file in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / file, source)
    expected = {
        Path("numrpy", path.relative_to(source / "numrpy" if folder == "numrpy" else source))
        for folder in ("numrpy", "kernels")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)  # by way of the source distribution
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path for path in expected if not (site / path).exists()] == []

    code = """
        import sys, numrpy as nr, numrpy.kernels
        x = nr.ones((20, 20), dtype=nr.float8_e4m3fn, device=sys.argv[1])
        print(nr.matmul_fp8(x, x).sum().item(), numrpy.kernels.__file__)
    """
    output = run_python(code, gpu, cwd=site)
    assert output.startswith(f"8000.0 {site}")
