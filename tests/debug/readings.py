"""Readings of a module with debug information that share no code with llspv."""

import re
import subprocess
import tempfile
from pathlib import Path

from support import run_tool, tool
from support.tools import environment

_DEBUG = re.compile(r"OpExtInst %\d+ %\d+ Debug|OpLine|OpNoLine")


def running_code(binary):
    """The capabilities, the functions, and what those use, with ids numbered by first use and no debug instruction."""
    text = run_tool("spirv-dis", "--no-header", "--raw-id", "--no-indent", "-", stdin=binary).decode(errors="replace")
    lines = re.sub(r'OpString "(?:[^"\\]|\\.)*"', "OpString", text, flags=re.DOTALL).splitlines()
    start = next((at for at, line in enumerate(lines) if " = OpFunction " in line), len(lines))
    definitions = {line.split()[0]: line for line in lines[:start] if line.startswith("%")}
    code = [line for line in lines[start:] if not _DEBUG.search(line)]
    numbers = {}
    for line in code:
        for name in re.findall(r"%\d+", line):
            if name not in numbers:
                numbers[name] = f"%{len(numbers)}"
                code += [definitions[name]] if name in definitions else []
    capabilities = sorted(line for line in lines if line.startswith("OpCapability"))
    return capabilities + [re.sub(r"%\d+", lambda name: numbers[name[0]], line) for line in code]


def back_to_llvm(binary, translator=None):
    """The IR that drivers make of it. LLVM's verifier must accept its debug information."""
    # PoCL's package brings one.
    translator = translator or str(next(environment("pocl").glob("bin/llvm-spirv*")))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.spv").write_bytes(binary)
        run_tool(translator, "-r", Path(folder, "m.spv"), "-o", Path(folder, "m.bc"))
        command = [tool("clang-22"), "-target", "spir64", "-Wno-override-module", "-S", "-emit-llvm", "-o", "-", "m.bc"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
