"""What has been released keeps working: each name, argument, default and command-line option."""

import pytest

from tools import public_api


def test_nothing_released_is_broken():
    released = public_api.released()
    assert released.keys() >= {"matmul_fp8", "Tensor.on", "linalg.eigh()[1].eigenvectors"}
    assert public_api.breaks(released, public_api.surface()) == []


OLD = "(x, /, k, axis=-1, *, out=None)"


@pytest.mark.parametrize(
    "new",
    [
        "(x, /, k, axis=-1, order='C', *, out=None, where=True)",
        "(array, /, k, axis=-1, *, out=None)",
        "(x, k=1, axis=-1, out=None, **options)",
    ],
)
def test_additions_pass(new):
    assert public_api.breaks({"f": OLD}, {"f": new, "g": "()"}) == []


@pytest.mark.parametrize(
    "new",
    [
        "",
        "(x, /, k, axis=0, *, out=None)",
        "(x, /, k, axis, *, out=None)",
        "(x, /, k, dim=-1, *, out=None)",
        "(x, /, k, order='C', axis=-1, *, out=None)",
        "(x, k, /, axis=-1, *, out=None)",
        "(x, /, k, *, axis=-1, out=None)",
        "(x, /, k, axis=-1)",
        "(x, /, k, axis=-1, *, out=None, mode)",
    ],
)
def test_breaking_changes_fail(new):
    assert public_api.breaks({"f": OLD}, {"f": new}) == [f"f{OLD} is now f{new}"]


def test_a_removal_fails():
    assert public_api.breaks({"pi": ""}, {}) == ["pi is gone"]
