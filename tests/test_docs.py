"""The manual's Python examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT, compile_cl, driver_variables, validate

from llspv.builtins import catalog, numeric

PAGES = {path.relative_to(ROOT).as_posix(): path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
EXAMPLES = {name: re.findall(r"^```python\n(.*?)^```", path.read_text(), re.M | re.S) for name, path in PAGES.items()}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_python_examples_run(page, tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    program = "\n".join(EXAMPLES[page])
    variables = driver_variables("lavapipe") if "llspv.vulkan" in program else None
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_worked_example_adds_a_built_in(device, monkeypatch):
    addition, test = re.findall(r"^```py\n(.*?)^```", PAGES["docs/contributing.md"].read_text(), re.M | re.S)
    names = vars(numeric) | {"ROWS": {}, "np": np, "assert_array_equal": assert_array_equal, "compile_cl": compile_cl}
    exec(addition + test, names)
    monkeypatch.setitem(catalog.BUILTINS, "saturate", names["ROWS"]["saturate"])
    names["test_saturate"](device)


def test_the_tutorial_gives_its_results(tmp_path):
    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```", PAGES["docs/tutorial.md"].read_text(), re.M | re.S)

    (tmp_path / "squares.cl").write_text(blocks("c")[0])
    for command, host, driver in zip(blocks("console"), blocks("py"), ("pocl", "lavapipe"), strict=True):
        subprocess.run([sys.executable, "-m", *shlex.split(command)[1:]], cwd=tmp_path, check=True)
        printed = subprocess.check_output([sys.executable, "-c", host], cwd=tmp_path, env=driver_variables(driver))
        assert host.endswith(f"# {printed.decode()}")


def test_the_readme_translates_its_fixture(tmp_path):
    install, *uses = re.search(r"^```sh\n(.*?)^```", PAGES["README.md"].read_text(), re.M | re.S)[1].splitlines()
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    # test_installation.py and test_compiled.py cover the install itself.
    for command in (install.rpartition("&& .venv/bin/")[2], *uses):
        arguments = shlex.split(command, comments=True)[1:]
        subprocess.run([sys.executable, "-m", "llspv", *arguments], cwd=tmp_path, check=True)
    validate((tmp_path / "saxpy.spv").read_bytes())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text())
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"].read_text()] == []
