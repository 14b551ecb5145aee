"""OpenCL and HLSL source to IR, through clang."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile

from .console import FileError
from .depfile import read_prerequisites
from .files import read_file
from .plan import Job, Plan

# llvmlite's LLVM reads the bitcode of its own release and of earlier ones.
NEWEST = 22
OLDEST = 14

# Debug info must not depend on the working folder.
_FIXED_FLAGS = ["-c", "-emit-llvm", "-O2", "-fdebug-compilation-dir=.", "-o", "-"]


def find_clang(chosen: str | None) -> str:
    if chosen:
        if found := shutil.which(chosen):
            return found
        raise FileError("llspv", f"cannot run '{chosen}', given with --clang: no such program")
    names = {version: f"clang-{version}" for version in range(NEWEST, OLDEST - 1, -1)}
    version, path = next(((version, path) for version, name in names.items() if (path := shutil.which(name))), (0, ""))
    plain = shutil.which("clang") if version < NEWEST else None
    plain_version = _major_version(plain) if plain else 0
    if plain and max(version, OLDEST) <= plain_version <= NEWEST:
        return plain
    if path:
        return path
    problem = f"'{plain}' is version {plain_version}" if plain else "there is none on PATH"
    raise FileError(
        "llspv",
        f"compiling source needs clang {OLDEST} to {NEWEST}, and {problem}",
        "install one, name one with --clang PATH, or pass LLVM IR instead",
    )


def _major_version(clang: str) -> int:
    major = _run([clang, "-dumpversion"]).stdout.partition(b".")[0]
    return int(major) if major.isdigit() else 0


def compile_source(job: Job, plan: Plan) -> tuple[bytes, tuple[str, ...]]:
    """The IR, and the source with its headers. clang's diagnostics go straight to standard error."""
    if not os.path.isfile(job.source):
        raise FileError(job.source, "cannot read: no such regular file")
    if not os.path.getsize(job.source):
        raise FileError(job.source, "the input is empty")
    command = [plan.clang or "", "-x", job.language or "", *_target_flags(job, plan), *_FIXED_FLAGS]
    for name, value in plan.clang_flags:
        command += [name, value] if name in ("-include", "-Xclang") else [name + value]
    # clang would take these for a flag or a response file.
    source = os.path.join(".", job.source) if job.source.startswith(("-", "@")) else job.source
    with tempfile.TemporaryDirectory(prefix="llspv-") as scratch:
        depfile = os.path.join(scratch, "depfile")
        finished = _run([*command, "-MD", "-MF", depfile, "-MT", "module", source])
        if finished.returncode:
            raise FileError(job.source, f"{os.path.basename(command[0])} could not compile it")
        files = read_prerequisites(read_file(depfile))
    own = os.path.normpath(job.source)
    headers = [path for path in files if os.path.normpath(path) != own]
    for product in filter(os.path.exists, job.products):
        if any(os.path.exists(header) and os.path.samefile(header, product) for header in headers):
            raise FileError(job.source, f"the output '{product}' would overwrite a header that this file includes")
    return finished.stdout, (job.source, *headers)


def _target_flags(job: Job, plan: Plan) -> list[str]:
    if job.language == "hlsl":
        return [f"--target=spirv-unknown-vulkan1.3-{plan.stage}"]
    # Under C99's rules, -O0 leaves a function that is `inline` but not `static` with no body.
    levels = [name + value for name, value in plan.clang_flags if name.startswith("-O")]
    is_cpp = job.language != "cl" or any("++" in name + value for name, value in plan.clang_flags if "-std" in name)
    inline_rules = ["-fgnu89-inline"] if levels[-1:] == ["-O0"] and not is_cpp else []
    # The arguments' names go into the layout file.
    return ["--target=spir64", "-cl-kernel-arg-info", *inline_rules]


def _run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    except OSError as error:
        raise FileError("llspv", f"cannot run '{command[0]}': {error.strerror}") from None
