"""Paths, what `save` refuses, what a failure leaves behind, and how files share memory."""

import errno
import json
import os
import stat
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numrpy as nr
from tests.support.files import assert_identical, safetensors_bytes, write_gguf
from tests.support.process import run_python

EXTENSIONS = [".npy", ".npz", ".safetensors"]
MAPPED = 300_000  # elements of float32 in a file that is large enough to be mapped


def save_one(path, x):
    nr.save(path, x if os.fsdecode(path).lower().endswith(".npy") else {"x": x})


def load_one(path):
    return x["x"] if isinstance(x := nr.load(path), dict) else x


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize(
    "stem", ["a b", "模型 é", "[x]*?", "a.npy.b", "-", "", "x" * 240, "\udcff"]
)
def test_odd_paths(tmp_path, monkeypatch, stem, extension):
    monkeypatch.chdir(tmp_path)
    name = stem + extension.upper()
    for value, path in enumerate([name, os.fsencode(name), tmp_path / name]):
        save_one(path, value)
        assert (load_one(path).item(), os.listdir()) == (value, [name])


@given(st.lists(st.text() | st.sampled_from(["file", "a.npy", "a/", "../a", "a_scale"])))
def test_any_names(tmp_path, names):
    arrays = {name: np.int8(len(name) % 100) for name in names}
    nr.save(tmp_path / "x.safetensors", arrays)
    assert_identical(nr.load(tmp_path / "x.safetensors"), arrays)
    arrays = {name: x for name, x in arrays.items() if "\0" not in name}
    nr.save(tmp_path / "x.npz", arrays)
    assert_identical(nr.load(tmp_path / "x.npz"), arrays)


def quantized(format="nf4", **options):
    return nr.quant.quantize(nr.ones((2, 32)), format, **options)


@pytest.mark.parametrize(
    ("name", "make", "error", "message"),
    [
        ("x.npy", lambda: nr.ones(1, dtype=nr.bfloat16), TypeError, r"bfloat16.*\.safetensors"),
        ("x.npy", quantized, TypeError, r"nf4.*\.safetensors"),
        ("x.npz", quantized, TypeError, r"nf4.*\.safetensors"),
        ("x.npz", lambda: {"w": quantized()}, TypeError, r"'w'.*\.safetensors"),
        ("x.npz", lambda: {"w": np.ones(1, nr.float8_e5m2)}, TypeError, r"e5m2.*\.safetensors"),
        ("x.safetensors", lambda: {"z": 1j}, TypeError, r"complex128.*\.npz"),
        ("x.npy", lambda: {"a": 1}, TypeError, "one tensor"),
        ("x.safetensors", lambda: nr.ones(1), TypeError, "pass a mapping"),
        ("x.npz", lambda: {1: 1}, TypeError, "must be strings"),
        ("x.npz", lambda: {"a": {"b": 1}}, TypeError, "'a'.*dict"),
        ("x.npy", lambda: np.array(["a"]), TypeError, "numbers"),
        ("x.npy", lambda: np.ma.masked_array([1], [True]), ValueError, "mask"),
        ("x.npz", lambda: {"a": 1, "b\0": 1}, ValueError, "cannot hold the name"),
        ("x.safetensors", lambda: {"\ud800": 1}, ValueError, "not Unicode"),
        ("x.safetensors", lambda: {"__metadata__": 1}, ValueError, "is taken"),
        ("x.safetensors", lambda: {"w": quantized(), "w.absmax": 1}, ValueError, "is taken"),
        (
            "x.safetensors",
            lambda: {"w": quantized("fp8_e4m3", block="row"), "w_scale_inv": quantized()},
            ValueError,
            "rename",
        ),
        ("x.gguf", lambda: {"a": 1}, ValueError, "extension"),
    ],
)
def test_a_refused_save_changes_nothing(tmp_path, name, make, error, message):
    (path := tmp_path / name).write_bytes(b"old")
    with pytest.raises(error, match=message) as caught:
        nr.save(path, make())
    assert isinstance(caught.value, nr.NumrpyError)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", [name])


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("step", ["numrpy.Tensor.numpy", "os.fsync", "os.replace"])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, extension, failure, step):
    def fail(*args):
        raise failure

    (path := tmp_path / f"x{extension}").write_bytes(b"old")
    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(step, fail)
        save_one(path, nr.ones(3))
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", [path.name])


def test_save_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target.npy", tmp_path / "link.npy"
    nr.save(target, 1)
    (tmp_path / "usual").touch()
    assert target.stat().st_mode == (tmp_path / "usual").stat().st_mode
    target.chmod(0o600)
    link.symlink_to(target)
    nr.save(link, 2)
    assert link.is_symlink() and np.load(target) == 2
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_paths_that_are_no_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.npy")
    (folder := tmp_path / "folder.npy").mkdir()
    for action, error, message in [
        (lambda: nr.load(pipe), nr.FormatError, "not a regular file"),
        (lambda: nr.save(pipe, 1), ValueError, "not a regular file"),
        (lambda: nr.save(folder, 1), IsADirectoryError, r"folder\.npy"),
        (lambda: nr.save(tmp_path / "absent" / "x.npy", 1), FileNotFoundError, r"absent/x\.npy"),
        (lambda: nr.save(nr.ones(1), "x.npy"), TypeError, "first argument is a path"),
        (lambda: nr.load(""), ValueError, "cannot be a path"),
    ]:
        with pytest.raises(error, match=message):
            action()


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("size", [3, MAPPED])
def test_a_loaded_tensor_is_its_own(tmp_path, extension, size):
    path, array = tmp_path / f"x{extension}", np.arange(size, dtype=np.float32)
    save_one(path, array)
    content, changed, untouched = path.read_bytes(), load_one(path), load_one(path)
    changed += 1
    assert_identical(load_one(path), array)
    assert path.read_bytes() == content
    save_one(path, changed)  # over the file that it maps
    assert_identical(load_one(path), array + 1)
    save_one(path, 0)
    path.unlink()
    assert_identical(changed, array + 1)
    assert_identical(untouched, array)


def test_a_file_is_read_where_it_cannot_be_mapped(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError(errno.ENODEV, "no mappings here")

    nr.save(tmp_path / "x.npy", array := np.arange(MAPPED, dtype=np.float32))
    monkeypatch.setattr("mmap.mmap", refuse)
    assert_identical(nr.load(tmp_path / "x.npy"), array)


def test_more_files_than_descriptors(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(MAPPED, np.float32))
    code = """
        import resource, sys, numrpy as nr
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        print(sum(x[-1].item() for x in [nr.load(sys.argv[1]) for _ in range(60)]))
    """
    assert float(run_python(code, tmp_path / "x.npy")) == 60


def write_zeros(path, count, nbytes):
    """A sparse file of `count` matrices."""
    header = {
        f"{i}.weight": {
            "dtype": "F32",
            "shape": [nbytes // 4096, 1024],
            "data_offsets": [i * nbytes, (i + 1) * nbytes],
        }
        for i in range(count)
    }
    with path.open("wb") as file:
        start = file.write(safetensors_bytes(json.dumps(header).encode().ljust(1 << 15)))
        file.truncate(start + count * nbytes)
    return path


def test_a_file_larger_than_memory_opens(tmp_path):
    nbytes = 2 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    x = nr.load(write_zeros(tmp_path / "x.safetensors", 1, nbytes))["0.weight"]
    x[-1, -1] = 1
    assert (x.nbytes, x[-1].sum().item()) == (nbytes, 1)


_PEAK = """
    import re, sys, numrpy as nr
    def peak():
        return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def test_the_host_holds_one_tensor_at_a_time(gpu, tmp_path):
    """The uploads are dropped, since a software adapter's memory is the host's."""
    code = """
    runtime = nr.zeros(1, device=sys.argv[2]).runtime
    runtime.from_host = lambda array: float(array.sum())
    before = peak()
    print(len(nr.load(sys.argv[1], device=sys.argv[2])), peak() - before)
    """
    path = write_zeros(tmp_path / "x.safetensors", 64, 4 << 20)
    count, growth = map(int, run_python(_PEAK + code, path, gpu).split())
    assert count == 64 and growth < 64 << 20


def test_the_quantize_command_holds_one_tensor_at_a_time(tmp_path):
    code = """
    from numrpy.cli import main
    for source in sys.argv[1:]:
        before = peak()
        main(["quantize", source, source + ".fp8", "--format", "fp8", "--device", "cpu"])
    print(peak() - before)
    """
    few, many = (write_zeros(tmp_path / f"{n}.safetensors", n, 1 << 20) for n in (2, 160))
    growth = int(run_python(_PEAK + code, few, many).split()[-1])
    assert growth < 20 << 20  # of 160 MiB read and 40 MiB written
    assert len(nr.load(f"{many}.fp8")) == 160


def test_gguf_without_its_package(tmp_path, monkeypatch):
    path = write_gguf(tmp_path / "x.gguf", {"x": np.ones(2, np.float32)})
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match="pip install gguf"):
        nr.load(path)


def test_a_64_bit_tensor_is_refused_by_name_where_the_device_lacks_them(webgpu, tmp_path):
    nr.save(path := tmp_path / "x.npz", {"position_ids": np.arange(3)})
    code = """
        import sys, numrpy as nr
        try:
            nr.load(sys.argv[1], device=sys.argv[2])
        except nr.UnsupportedDTypeError as error:
            print(error)
    """
    assert "'position_ids'" in run_python(code, path, webgpu, NUMRPY_WEBGPU_FEATURES="none")
