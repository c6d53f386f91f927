"""The kernel cache on disk."""

from concurrent.futures import ThreadPoolExecutor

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
