"""Examples run, the support table is current, and every module says what is public."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import numrpy as nr
from tests.conformance.test_cases import public_functions

ROOT = Path(__file__).parents[2]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(nr.__path__, "numrpy.")
    if not module.name.startswith("numrpy.kernels")
]


@pytest.mark.parametrize("name", ["numrpy", *MODULES])
def test_module(name):
    module = importlib.import_module(name)
    assert all(hasattr(module, public) for public in module.__all__)
    with nr.device("cpu"):
        assert doctest.testmod(module, extraglobs={"nr": nr}).failed == 0


def test_every_public_function_has_an_example():
    assert [
        name for name, f in public_functions(nr) if ">>>" not in (inspect.getdoc(f) or "")
    ] == []


def test_the_support_table_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "support_table.py"))
    assert script["PAGE"].read_text("utf-8") == script["render"](), (
        "run python docs/support_table.py"
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_page(page, tmp_path, monkeypatch):
    """Its Python blocks run in order, and its links lead somewhere."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(block, names)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
