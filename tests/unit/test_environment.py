"""What numrpy does when libraries, drivers or features are missing."""

from pathlib import Path

from tests.support.process import run_python
from tests.support.workgroup_memory import declared_bytes


def test_importing_loads_no_gpu_library():
    loaded = run_python("""
        import sys, numrpy as nr
        (nr.ones((2, 2)) @ nr.ones(2)).sum(), len(nr.dispatch_table())
        print(*{name.split(".")[0] for name in sys.modules})
    """)
    assert not {"cupy", "cuda", "wgpu", "scipy"} & set(loaded.split())


def test_a_missing_package_is_named_with_its_remedy():
    output = run_python("""
        import sys
        sys.modules["cupy"] = sys.modules["wgpu"] = None
        import numrpy as nr, numrpy.cli
        assert nr.devices() == ["cpu"] and nr.device("auto") == "cpu"
        for name in ("cuda", "webgpu"):
            try:
                nr.Tensor.on(name)
            except nr.DeviceUnavailableError as error:
                print(error)
        numrpy.cli.main(["info"])
    """)
    assert output.count('pip install ".[cuda13]"') == output.count("pip install wgpu") == 2


def test_a_missing_driver_is_explained(tmp_path):
    nothing = str(tmp_path / "no_driver.json")
    hidden = {"VK_DRIVER_FILES": nothing, "VK_ICD_FILENAMES": nothing, "CUDA_VISIBLE_DEVICES": ""}
    output = run_python("import numrpy.cli; numrpy.cli.main(['info'])", **hidden)
    assert "cuda: unavailable" in output and "mesa-vulkan-drivers" in output
    assert '"auto" is cpu' in output


def test_an_adapter_without_64_bit_features(webgpu):
    output = run_python(
        """
        import numpy as np, pytest, numrpy as nr
        x = nr.arange(12).reshape(3, 4)
        results = [x.sum(), x.argmax(), x / 2, x.mean(), x * 0.5, nr.sin(x), nr.asarray([1j])]
        print(*(y.dtype for y in results))
        print(nr.__array_namespace_info__().default_dtypes()["indexing"])
        np.testing.assert_allclose(nr.tan(x * 1e9).numpy(), np.tan((x * 1e9).numpy()), 1e-6)
        ones, scales = nr.ones((200, 200), dtype=nr.float8_e4m3fn), np.full((200, 1), 2.0)
        assert nr.matmul_fp8(ones, ones, scale_a=scales, bias=nr.ones(200)).min() == 401
        for refused in (
            lambda: nr.asarray(np.arange(3)),
            lambda: x.astype(nr.float64),
            lambda: x + x.astype(nr.uint32),
        ):
            with pytest.raises(nr.UnsupportedDTypeError, match="64-bit"):
                refused()
        with pytest.raises(OverflowError):
            nr.asarray([2**32 + 7])
        with pytest.raises(nr.OutOfMemoryError, match="134,217,728 for one binding"):
            nr.cumulative_sum(nr.empty(2**25 + 1))
        with pytest.raises(nr.OutOfMemoryError, match="268,435,456 for one buffer"):
            nr.empty(2**26 + 1)
        """,
        NUMRPY_WEBGPU_FEATURES="none",
        NUMRPY_DEVICE=str(webgpu),
    )
    assert output.split() == ["int32"] * 2 + ["float32"] * 4 + ["complex64", "int32"]


def test_a_slice_of_the_suite_on_the_weakest_adapter(webgpu):
    """Functions that make indices or counts, or fill bindings or workgroup memory."""
    names = "argmax argsort unique_all histogram linalg.solve nn.layer_norm".split()
    chosen = " or ".join(f"-{name}-{dtype}" for name in names for dtype in ("float32", "int64"))
    arguments = ["tests/conformance/test_cases.py::test_values", "-k", chosen, "--everything"]
    output = run_python(
        "import sys, pytest; print('status', int(pytest.main(sys.argv[1:])))",
        *[*arguments, "-p", "no:cacheprovider", "--devices", webgpu],
        cwd=Path(__file__).parents[2],
        NUMRPY_WEBGPU_FEATURES="none",
    )
    assert output.endswith("status 0\n"), output


def test_the_count_of_a_shaders_workgroup_memory():
    source = """
        const THREADS = 256u;
        const ROW = THREADS / 3u + 1u;  // 86
        alias Real = f64;
        struct Part { top: u32, sums: vec3<Real>, total: f32 }
        var<workgroup> parts: array<Part, 2u * ROW>;
        var<workgroup> counts: array<atomic<u32>, 5>;
    """
    assert declared_bytes(source) == 2 * 86 * 64 + 32


def test_an_older_generation_can_be_forced(cuda):
    code = "import numrpy.cli; numrpy.cli.main(['info'])"
    assert "FP8 products: mma.sync in float16" in run_python(code, NUMRPY_CUDA_ARCH="80")
