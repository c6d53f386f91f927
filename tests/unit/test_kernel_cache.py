"""The kernel cache on disk."""

import errno
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from numrpy.backends.cuda import cache
from tests.support.process import run_python


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMRPY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_is_built_once(folder):
    assert [cache.cached(key, lambda n=n: b"%d" % n) for n, key in enumerate("aba")] == [
        b"0",
        b"1",
        b"0",
    ]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[::-1]]
)
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cache.cached("key", lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (
        cache.cached("key", lambda: b"second") == cache.cached("key", lambda: b"third") == b"second"
    )


def test_a_cache_that_cannot_be_written_is_passed_over(folder):
    folder.write_text("a file in the folder's place")
    assert cache.cached("key", lambda: b"built") == b"built"


@pytest.mark.parametrize("step", ["tempfile.mkstemp", "os.replace"])
def test_a_read_only_cache_is_still_read(folder, monkeypatch, step):
    """The error is made here, since permissions do not bind root."""
    cache.cached("old", lambda: b"kept")
    monkeypatch.setattr(step, Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    assert [cache.cached(key, lambda: b"built") for key in ("old", "new")] == [b"kept", b"built"]
    assert len(list(folder.iterdir())) == 1


def test_a_card_computes_past_a_damaged_cache(cuda, folder):
    code = "import numrpy as nr; print(nr.arange(5).sum().item())"
    assert run_python(code, NUMRPY_DEVICE=str(cuda)) == "10\n"
    entries = {entry: entry.read_bytes() for entry in folder.iterdir()}
    for entry, data in entries.items():
        entry.write_bytes(data[:100] + bytes(len(data) - 100))
    assert run_python(code, NUMRPY_DEVICE=str(cuda)) == "10\n"
    assert entries and all(any(entry.read_bytes()[100:]) for entry in entries)


def test_processes_share_it(folder):
    code = """
        from numrpy.backends.cuda import cache
        for n in range(60):
            payload = bytes([n]) * 200_000
            assert cache.cached(str(n), lambda: payload) == payload
    """
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_python, [code] * 4))
    assert sorted(path.suffix for path in folder.iterdir()) == [".cubin"] * 60
