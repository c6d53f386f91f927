"""A wheel holds all that numrpy needs, and runs away from the checkout, compiler or none."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.process import run_python

ROOT = Path(__file__).parents[2]
QUANTIZED = """
    import numrpy as nr
    x = nr.ones(2048, nr.float32).astype(nr.float8_e4m3fn).astype(nr.float32)
    q = nr.quant.quantize(nr.full((2, 2048), 0.5), "mxfp4")
    print(nr.quant.linear(x, q).tolist(), nr.__file__, x.runtime.describe())
"""


def install(folder, **environment):
    """Where a wheel, built by way of the source distribution, is unpacked."""
    source, site = folder / "source", folder / "site"
    for name in ("numrpy", "kernels"):
        shutil.copytree(
            ROOT / name,
            source / name,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__", "*.so"),
        )
    for file in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / file, source)
    expected = {
        Path("numrpy", path.relative_to(source / "numrpy" if name == "numrpy" else source))
        for name in ("numrpy", "kernels")
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]
    subprocess.run(build, check=True, capture_output=True, env=os.environ | environment)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path for path in expected if not (site / path).exists()] == []
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_runs_its_kernels(gpu, site):
    code = """
        import sys, numrpy as nr, numrpy.kernels
        x = nr.ones((20, 20), dtype=nr.float8_e4m3fn, device=sys.argv[1])
        print(nr.matmul_fp8(x, x).sum().item(), numrpy.kernels.__file__)
    """
    output = run_python(code, gpu, cwd=site)
    assert output.startswith(f"8000.0 {site}")


def test_the_wheel_holds_the_c_extension(site):
    output = run_python(QUANTIZED, cwd=site, NUMRPY_CPU_KERNELS="")
    assert output.startswith(f"[1024.0, 1024.0] {site}")
    assert "'C extension, " in output


def test_without_a_working_extension_numpy_serves(tmp_path):
    site = install(tmp_path, CC=str(tmp_path / "no-compiler"))
    output = run_python(QUANTIZED, cwd=site)
    assert output.startswith(f"[1024.0, 1024.0] {site}")
    info = run_python("import numrpy.cli; numrpy.cli.main(['info'])", cwd=site)
    assert "NumPy, because the C extension is not built" in info

    (site / "numrpy/backends/cpu/_kernels.abi3.so").write_bytes(b"for another machine")
    output = run_python(QUANTIZED, cwd=site)
    assert output.startswith("[1024.0, 1024.0]")
    assert "NumPy, because the C extension does not load" in output


def test_a_checkout_finds_its_kernels_without_being_installed(webgpu):
    """Python started in a clone imports the source there, whatever pip has installed."""
    code = """
        import sys
        sys.modules["numrpy.kernels"] = None  # an editable install would supply it
        import numrpy as nr
        print(nr.ones(3, nr.float32, device=sys.argv[1]).sum().item())
    """
    assert run_python(code, webgpu, cwd=ROOT) == "3.0\n"
