"""Examples run, the generated pages are current, and every module says what is public."""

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
from tools import api_reference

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


def test_the_api_reference_is_current():
    stored = {path.name: path.read_text("utf-8") for path in api_reference.FOLDER.glob("*.md")}
    assert stored == api_reference.render(), "run python -m tools.api_reference"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [f"(docs/{page.name})" for page in (ROOT / "docs").glob("*.md")]
    assert [page for page in pages if page not in readme] == []


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings)


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_page(page, tmp_path, monkeypatch):
    """Its Python blocks run in order, and its links lead somewhere."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(block, names)
    links = re.findall(r"\]\((?!https?:)([^)]+)", text)
    assert [link for link in links if not leads_somewhere(page, link)] == []
