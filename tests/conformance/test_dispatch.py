"""Inspecting the dispatch table, and overriding its entries."""

import pytest

import numrpy as nr


@pytest.fixture
def override(device):
    """`register_kernel` for the device under test, undone afterwards."""
    originals = []

    def register(op, dtype):
        originals.append((op, dtype, nr.dispatch_table()[op, dtype, device.backend]))
        return nr.register_kernel(op, dtypes=[dtype], backend=device.backend)

    yield register
    for op, dtype, kernel in reversed(originals):
        nr.register_kernel(op, dtypes=dtype, backend=device.backend)(kernel)


def test_the_table_is_complete_and_read_only():
    table = nr.dispatch_table()
    entries = {(op, dtype) for op, dtype, _ in table}
    assert len(table) == 3 * len(entries)
    assert ("matmul_fp8", nr.float8_e5m2, "cuda") in table and (
        "sin",
        "bfloat16",
        "webgpu",
    ) in table
    assert ("bitwise_and", nr.float32, "cpu") not in table and "add" not in table
    with pytest.raises(TypeError):
        table["add", nr.float32, "cpu"] = print


def test_an_override_serves_only_its_entry(device, override):
    x = nr.ones(2, dtype=nr.float32)
    builtin = nr.dispatch_table()["add", nr.float32, device.backend]
    assert (x + x).tolist() == [2, 2]

    @override("add", nr.float32)
    def add_and_ten(x1, x2):
        assert x2.device == device
        return x1 + x2 + 10  # the built-in kernel

    assert nr.dispatch_table()["add", nr.float32, device.backend] is add_and_ten
    assert ((x + x).tolist(), (x + 5).tolist(), builtin(x, x).tolist()) == (
        [12, 12],
        [16, 16],
        [2, 2],
    )
    assert (x.astype(nr.float16) + 1).tolist() == [2, 2]
    x += 1
    assert x.tolist() == [12, 12]


def test_an_override_gets_the_public_arguments(device, override):
    seen = []

    def spy(function):
        def kernel(*args, **kwargs):
            seen.append((args[1:2] if function is nr.astype else len(args), set(kwargs)))
            return function(*args, **kwargs)

        return kernel

    x = nr.ones((2, 2), dtype=nr.float8_e5m2)
    for name in ("sum", "astype", "matmul_fp8"):
        override(name, x.dtype)(spy(getattr(nr, name)))
    assert x.sum(axis=0).tolist() == [2, 2]
    assert x.astype(nr.int8).dtype == nr.int8
    assert nr.matmul_fp8(x, x, scale_b=3.0).max().item() == 6
    assert seen == [(1, {"axis"}), ((nr.int8,), set()), (2, {"scale_b"})]


@pytest.mark.hardware
@pytest.mark.parametrize(
    ("entry", "call", "keywords"),
    [
        ("linalg.solve", lambda a: nr.linalg.solve(a, a[0]), {}),
        ("linalg.cholesky", lambda a: nr.linalg.cholesky(a, upper=True), {}),
        ("linalg.qr", lambda a: nr.linalg.qr(a, "r"), {"mode": "r"}),
        ("linalg.eigh", lambda a: nr.linalg.eigh(a, "U").eigenvalues, {"UPLO": "U"}),
        ("linalg.svd", nr.linalg.pinv, {"full_matrices": False}),
        ("fft.fftn", lambda a: nr.fft.fft(a, 3, 0), {"s": (3,), "axes": (-1,), "norm": "backward"}),
        ("fft.ifftn", nr.fft.ifft2, {"s": (2, 2), "axes": (-2, -1), "norm": "backward"}),
        ("fft.rfftn", nr.fft.ihfft, {"s": (2,), "axes": (-1,), "norm": "forward"}),
    ],
)
def test_a_routine_can_be_replaced(device, override, entry, call, keywords):
    a, seen = nr.asarray([[4, 1], [1, 3]], dtype=nr.float32), []
    builtin, expected = nr.dispatch_table()[entry, a.dtype, device.backend], call(a)

    @override(entry, a.dtype)
    def spy(*operands, **named):
        seen.append(named)
        return builtin(*operands, **named)

    assert (call(a).tolist(), seen) == (expected.tolist(), [keywords])


def test_a_wrong_result_is_refused(device, override):
    override("exp", nr.float32)(lambda x: x[:1])
    with pytest.raises(ValueError, match=r"returned float32\[1\].*must return float32\[3\]"):
        nr.exp(nr.ones(3, dtype=nr.float32))


@pytest.mark.parametrize(
    ("op", "dtype", "backend", "message"),
    [
        ("ad", nr.float32, "cpu", "did you mean 'add'"),
        ("_assign", nr.float32, "cpu", "no op"),
        ("add", nr.float32, "metal", "backend"),
        ("bitwise_or", nr.float32, "cpu", "does not take float32"),
    ],
)
def test_bad_registration(op, dtype, backend, message):
    with pytest.raises(nr.NumrpyError, match=message):
        nr.register_kernel(op, dtypes=[dtype], backend=backend)
