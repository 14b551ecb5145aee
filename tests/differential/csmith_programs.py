"""Csmith's random C programs, as OpenCL C 2.0 kernels whose first work-item runs them. gcc's build is the oracle."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from support import CLANGS, run_tool, tool

from .program import Program, Removable, Unfit, buffers

OPTIONS = "--no-argc --concise --no-checksum --max-funcs 4 --max-block-depth 3 --max-array-len-per-dim 5"
LEAST_BYTES, MOST_BYTES = 3_000, 50_000
INCLUDE = f"-I{Path(__file__).parent}"
CLANG_FLAGS = (INCLUDE, "-w", "-Wno-incompatible-pointer-types")
COMPILERS = [
    (clang, level, *inlining)
    for clang in CLANGS
    for inlining in ((), ("-fno-inline",))
    for level in ("O0", "O1", "O2", "O3")
]
REWRITES = {
    r"^//.*\n|^volatile uint64_t csmith_sink_.*\n|^\n": "",
    r"csmith_sink_ =": "RESULT ^=",
    r"^int main \(void\)": "static int run(global uint64_t *out)",
    # In OpenCL C a `long` has 64 bits, and a `long long` 128.
    r"\b(\w+U?L)L\b": r"\1",
    # Pointers into two address spaces can be compared only as generic pointers.
    r"(==|!=|,) &([glp]_)": r"\1 (void *)&\2",
}
# Without a declaration, a `return` or an array's initialisation, a program would be undefined.
NEEDED = re.compile(r" *(return|const|volatile|struct|union|u?int|l_\d+(\[[ijk]\])+ =)")


def _parts(lines):
    """The statements and inner blocks of each function can be left out."""
    open_blocks = [[]]
    for line in lines:
        if re.fullmatch(r" *\{ *", line):
            open_blocks.append([line])
        elif re.fullmatch(r" *\}", line):
            block = [*open_blocks.pop(), line]
            open_blocks[-1] += [Removable(block, "{}")] if len(open_blocks) > 1 else block
        elif len(open_blocks) > 1 and line.endswith(";") and not NEEDED.match(line):
            open_blocks[-1].append(Removable([line], ";"))
        else:
            open_blocks[-1].append(line)
    (parts,) = open_blocks
    return parts


def generate(seed):
    # Csmith leaves a file in its working directory.
    with tempfile.TemporaryDirectory() as folder:
        text = subprocess.check_output([tool("csmith"), "--seed", str(seed), *OPTIONS.split()], cwd=folder, text=True)
    if not LEAST_BYTES < len(text) < MOST_BYTES:
        raise Unfit(f"it has {len(text)} bytes")
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text, flags=re.M)
    return Program(seed, "csmith", [*_parts(text.splitlines()), f"ENTRY(k{seed})"], COMPILERS[seed % len(COMPILERS)])


def run_with_gcc(program):
    """The buffers after the kernel."""
    checks = ("-fsanitize=alignment,null", "-fsanitize-undefined-trap-on-error")
    with tempfile.TemporaryDirectory() as folder:
        run_tool("gcc", "-w", INCLUDE, *checks, "-x", "c", "-", "-o", f"{folder}/run", stdin=program.text.encode())
        done = subprocess.run([f"{folder}/run"], capture_output=True)
    if done.returncode:
        raise Unfit("it runs long, or takes a misaligned pointer")
    return [np.frombuffer(done.stdout, np.uint32), *buffers(program.seed)[1:]]
