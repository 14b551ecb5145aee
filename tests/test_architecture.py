"""Imports follow the table in docs/architecture.md."""

import ast
import re
import subprocess
import sys

import pytest
from support import ROOT

RECORDS = {"caches", "diagnostics", "system", "target", "workarounds", "options", "registry", "layout", "printf"}
OUTSIDE = {"llvmlite", "networkx"}
ANNOTATIONS_ONLY = "mypy_extensions"
ROWS = re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
ALLOWED = {folder: set(re.findall(r"\w+", cell)) for folder, cell in ROWS}


def imports(path):
    """The parts of llspv, and the outside packages, that a file imports."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            modules = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            base += node.module.split(".") if node.module else []
            modules = [[*base, alias.name] for alias in node.names]
        else:
            continue
        for first, *rest in modules:
            if first not in sys.stdlib_module_names and first != ANNOTATIONS_ONLY:
                yield rest[0] if first == "llspv" and rest else first


def test_the_table_lists_every_folder():
    assert set(ALLOWED) == {path.parent.name for path in ROOT.glob("llspv/*/__init__.py")}


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_what_the_table_allows(folder):
    allowed = ALLOWED[folder] | {folder} | (set() if folder == "spirv" else RECORDS | {"__version__"})
    found = {(path.name, name) for path in (ROOT / "llspv" / folder).rglob("*.py") for name in imports(path)}
    assert {(file, name) for file, name in found if name not in allowed} == set()


def test_one_file_imports_llvmlite():
    assert [path.name for path in (ROOT / "llspv").rglob("*.py") if "llvmlite" in imports(path)] == ["llvm_step.py"]


@pytest.mark.parametrize("module", ["llspv", "llspv.spirv", "llspv.cli.command", "llspv.api"])
def test_light_modules_load_neither_llvmlite_nor_networkx(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not OUTSIDE & set(loaded.split())


def test_native_integer_annotations_need_no_package():
    program = f"import sys, llspv; sys.modules['{ANNOTATIONS_ONLY}'] = None; llspv.warm_up(); print('translated')"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "translated\n"
