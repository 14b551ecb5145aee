"""The wheel's two forms: compiled by mypyc, and plain Python where there is no C compiler."""

import os
import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from frontend.test_constructs import REFUSED
from support import FIXTURES, ROOT, tool

DIGESTS = """
import hashlib, pickle, sys, llspv, llspv.lower.body
print(llspv.lower.body.__file__.endswith(".so"))
inputs = pickle.load(sys.stdin.buffer)
vulkan = dict(target_env="vulkan1.3")
for options in (dict(debug=True), vulkan, dict(vulkan, pointers="addresses"), dict(target_env="opengl4.6")):
    for (name, _), outcome in zip(inputs, llspv.translate_many(inputs, **options)):
        content = (outcome.assembly(), outcome.layout) if isinstance(outcome, llspv.Result) else outcome
        print(name, type(outcome).__name__, hashlib.sha256(repr(content).encode()).hexdigest())
"""


def unpacked_wheel(folder, **variables):
    pytest.importorskip("mypyc")
    for name in ("llspv", "bin"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    environment = os.environ | {"LLSPV_PURE": "0", "LLSPV_OPT_LEVEL": "0"} | variables
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    done = subprocess.run(build, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    # Such as that a generator is compiled to a list, which changes what the code does.
    assert not re.findall(r"\.py:\d+: warning: .*", done.stdout + done.stderr)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def digests(site):
    """Of the fixtures, and of refusals: compiled code checks types at run time, on rare paths too."""
    inputs = [(path.name, path.read_bytes()) for path in sorted(FIXTURES.rglob("*.ll"))]
    inputs += [("refused.ll", text.encode()) for text in REFUSED.values()]
    printed = subprocess.check_output([sys.executable, "-c", DIGESTS], cwd=site, input=pickle.dumps(inputs))
    return printed.decode().splitlines()


def test_compiled_code_gives_the_same_output(tmp_path):
    tool("cc")
    is_compiled, *compiled = digests(unpacked_wheel(tmp_path))
    assert is_compiled == "True"
    assert compiled == digests(ROOT)[1:]


def test_without_a_compiler_the_wheel_is_plain_python(tmp_path):
    site = unpacked_wheel(tmp_path, CC="no-such-compiler")
    assert not list(site.rglob("*.so"))
    assert (site / "llspv/lower/body.py").exists()
