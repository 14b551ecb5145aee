"""Imports follow the table in docs/architecture.md."""

import ast
import re
import subprocess
import sys

import networkx
import pytest
from support import ROOT

RECORDS = {"caches", "diagnostics", "system", "target", "workarounds", "options", "registry", "layout", "printf"}
OUTSIDE = {"llvmlite", "networkx"}
EVERYWHERE = {"mypy_extensions", "librt"}
ROWS = re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
ALLOWED = {folder: set(re.findall(r"\w+", cell)) for folder, cell in ROWS}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def full_imports(path):
    """Each name that a file imports, as the parts of its absolute path."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from [[*base, alias.name] for alias in node.names]


def imports(path):
    """The parts of llspv, and the outside packages, that a file imports."""
    for first, *rest in full_imports(path):
        if first not in sys.stdlib_module_names and first not in EVERYWHERE:
            yield rest[0] if first == "llspv" and rest else first


def test_the_table_lists_every_folder():
    assert set(ALLOWED) == {path.parent.name for path in ROOT.glob("llspv/*/__init__.py")}


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_what_the_table_allows(folder):
    allowed = ALLOWED[folder] | {folder} | (set() if folder == "spirv" else RECORDS | {"__version__"})
    found = {(path.name, name) for path in (ROOT / "llspv" / folder).rglob("*.py") for name in imports(path)}
    assert {(file, name) for file, name in found if name not in allowed} == set()


def test_one_file_imports_llvmlite():
    assert [path.name for path in (ROOT / "llspv").rglob("*.py") if "llvmlite" in imports(path)] == ["llvm_library.py"]


@pytest.mark.parametrize("module", ["llspv", "llspv.spirv", "llspv.cli.command", "llspv.api"])
def test_light_modules_load_neither_llvmlite_nor_networkx(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not OUTSIDE & set(loaded.split())


def test_no_imports_form_a_cycle():
    """Imports inside functions count too. A package's `__init__.py` is a module like any other."""
    paths = {module_name(path): path for path in (ROOT / "llspv").rglob("*.py")}
    graph = networkx.DiGraph()
    for name, path in paths.items():
        for *package, last in full_imports(path):
            target = ".".join([*package, last]) if ".".join([*package, last]) in paths else ".".join(package)
            # The package's own `__init__.py` loads the API on first use, and holds the version.
            if target in paths and target not in (name, "llspv"):
                graph.add_edge(name, target)
    assert [sorted(part) for part in networkx.strongly_connected_components(graph) if len(part) > 1] == []


def test_the_tests_have_the_folders_of_the_source():
    folders = {path.parent.relative_to(ROOT / "llspv") for path in ROOT.glob("llspv/*/__init__.py")}
    assert [str(folder) for folder in folders if not list((ROOT / "tests" / folder).rglob("test_*.py"))] == []


def test_no_example_imports_from_the_tests():
    ours = {"tests", "support", "hosts", "differential", "flow"}
    assert [path for path in ROOT.glob("examples/**/*.py") if ours & {parts[0] for parts in full_imports(path)}] == []
