"""Outside the checkout, from a wheel and from a git URL alike."""

import os
import shutil
import site
import sys
import venv
from pathlib import Path

import pytest
from command_support import succeed, write_kernel
from support import ROOT, tool

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(installed NONE)
find_package(llspv 0.1 REQUIRED)
llspv_add_kernels(kernels SOURCES k.ll)
llspv_add_kernels(embedded EMBED PREFIX my_ SOURCES k.ll)
"""
API = "import llspv; print(llspv.__file__); print(llspv.translate_file('k.ll').binary.hex())"
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]


def copy_project():
    """What a clone has of the package."""
    for folder in ("llspv", "bin"):
        shutil.copytree(ROOT / folder, f"project/{folder}", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for path in ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, "project")


def make_environment(folder):
    """An environment without llspv, which borrows pip and the dependencies from this one."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return packages


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installation(source, tmp_path, monkeypatch):
    pytest.importorskip("setuptools")
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("LLSPV_PURE", "1")
    copy_project()
    if source == "wheel":
        succeed(sys.executable, "-m", "build", "--wheel", "-nx", "--outdir", "dist", "project")
        requirement = next(Path("dist").glob("*.whl"))
    else:
        git = [tool("git"), "-C", "project", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            succeed(*git, *step)
        requirement = f"git+{(tmp_path / 'project').as_uri()}"
    prefix = tmp_path / "the environment"
    packages = make_environment(prefix)
    python, command = prefix / "bin/python", prefix / "bin/llspv"
    succeed(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", requirement)
    shutil.rmtree("project")

    module = write_kernel("k.ll")
    assert succeed(python, "-c", API).split("\n")[:2] == [str(packages / "llspv/__init__.py"), module.hex()]
    assert (packages / "llspv/py.typed").exists()
    assert succeed(python, "-m", "llspv", "--version") == succeed(command, "--version")
    Path("CMakeLists.txt").write_text(PROJECT)
    hints = {"wheel": f"-DCMAKE_PREFIX_PATH={prefix}", "git": f"-Dllspv_DIR={succeed(command, '--cmake-dir').strip()}"}
    succeed(tool("cmake"), "-B", "build", hints[source])
    assert f"LLSPV_EXECUTABLE:FILEPATH={command}\n" in Path("build/CMakeCache.txt").read_text()
    succeed("cmake", "--build", "build")
    assert Path("build/kernels_spv/k.spv").read_bytes() == module
    assert " my_k_spv[" in Path("build/embedded_spv/k.spv.h").read_text()
    os.symlink(command, "link")
    succeed("./link", "--server", "k.ll")
    succeed("./link", "--stop-server")
    assert Path("k.spv").read_bytes() == module
