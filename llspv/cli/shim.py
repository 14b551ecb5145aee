"""The stand-in for `llvm-spirv`: its installation, and its command line as a plan."""

from __future__ import annotations

import os
import shlex
import sys

from .. import __version__
from ..options import Options
from .batch import run_batch
from .clang import NEWEST, OLDEST
from .command import show
from .console import DONE, FileError, UsageError, say
from .files import make_folder, read_file, write_files
from .flags import OPTIONAL, SWITCH, VALUE, CommandLine
from .plan import Job, Plan, check_options, default_output
from .usage import AS_SHIM

_NAME = "llvm-spirv"
_SCRIPT_START = b"#!/bin/sh\n# llspv's stand-in for llvm-spirv.\n"
_ARGUMENT_STRINGS = "--preserve-ocl-kernel-arg-type-metadata-through-string"

_HELP = f"""\
usage: llvm-spirv [IN] [-o OUT] [options]

llspv, standing in for llvm-spirv. It translates LLVM IR to SPIR-V, not back.

  --spirv-max-version=V
  --spirv-ext=+A,-B,+all,-all
  --spirv-tools-dis
  --spirv-fp-contract=on|off|fast
  --spirv-allow-unknown-intrinsics[=PREFIX,...]
  {_ARGUMENT_STRINGS}
  --version
"""

_USED = {
    **dict.fromkeys(["--o", "--spirv-max-version", "--spirv-ext", "--spirv-fp-contract"], VALUE),
    **dict.fromkeys(["--spirv-tools-dis", "--spirv-allow-unknown-intrinsics", _ARGUMENT_STRINGS], OPTIONAL),
    **dict.fromkeys(["--h", "--help", "--version", "--server"], SWITCH),
}
# These steer llvm-spirv's own passes, its debug info format, or only the reverse direction.
_IGNORED = {
    **dict.fromkeys(["--spirv-target-env", "--spirv-builtin-format", "--spirv-debug-info-version"], VALUE),
    **dict.fromkeys(["--spirv-gen-kernel-arg-name-md", "--spirv-lower-const-expr", "--spirv-mem2reg"], OPTIONAL),
    **dict.fromkeys(["--spirv-allow-extra-diexpressions", "--spirv-replace-fmuladd-with-ocl-mad"], OPTIONAL),
    **dict.fromkeys(["--spirv-preserve-auxdata", "--opaque-pointers", "--emit-opaque-pointers"], OPTIONAL),
}
_READS_SPIRV = "it does not read SPIR-V; use the real llvm-spirv"
_REFUSED = {
    "--r": "it translates LLVM IR to SPIR-V, not in reverse; use the real llvm-spirv",
    "--s": "it does not write LLVM IR; use the real llvm-spirv",
    "--spirv-text": "it does not write that private format; --spirv-tools-dis gives standard assembly",
    **dict.fromkeys(["--to-text", "--to-binary", "--spec-const", "--spec-const-info"], _READS_SPIRV),
    "--spirv-print-report": _READS_SPIRV,
}
_FLAGS = {**_USED, **_IGNORED, **dict.fromkeys(_REFUSED, OPTIONAL)}


def install_shim(folder: str) -> int:
    """Also under the versioned names: clang prefers `llvm-spirv-N` anywhere on PATH to a plain one in its -B folder."""
    command = shlex.join([sys.executable, "-P", "-c", "from llspv.cli import main; main()", AS_SHIM])
    script = _SCRIPT_START + os.fsencode(f'exec {command} "${{0##*/}}" "$@"\n')
    names = [_NAME, *(f"{_NAME}-{version}" for version in range(OLDEST, NEWEST + 1))]
    paths = [os.path.join(folder, name) for name in names]
    for path in paths:
        if os.path.lexists(path) and not read_file(path, len(_SCRIPT_START)).startswith(_SCRIPT_START):
            raise FileError(path, "will not replace another program", "give the stand-in a folder of its own")
    make_folder(folder)
    write_files(dict.fromkeys(paths, script), mode=0o777)
    return DONE


def run_shim(program: str, arguments: list[str]) -> int:
    line = CommandLine([_two_dashes(argument) for argument in arguments], _FLAGS)
    for name, reason in _REFUSED.items():
        if line.has(name):
            raise UsageError(f"{name[1:]} is not supported by llspv's stand-in for llvm-spirv: {reason}")
    if line.has("--h") or line.has("--help"):
        return show(_HELP)
    if line.has("--version"):
        return show(f"LLVM (http://llvm.org/):\n  LLVM version {_llvm_version(program)}.1.0\n  llspv {__version__}\n")
    if _enabled(line, "--spirv-preserve-auxdata"):
        say("llspv: warning: --spirv-preserve-auxdata is ignored: attributes and metadata are not kept")
    return run_batch(_plan(line))


def _two_dashes(argument: str) -> str:
    """LLVM's tools take every option with one dash or two."""
    return "-" + argument if "-" + argument.partition("=")[0] in _FLAGS else argument


def _enabled(line: CommandLine, name: str) -> bool:
    return line.last(name) not in (None, "0", "false", "False", "FALSE")


def _llvm_version(program: str) -> str:
    """Build scripts compare this with their own LLVM's."""
    suffix = program.rpartition("-")[2]
    return suffix if suffix.isdigit() else os.environ.get("LLSPV_LLVM_VERSION", str(NEWEST))


def _plan(line: CommandLine) -> Plan:
    if len(line.inputs) > 1:
        raise UsageError(f"llvm-spirv takes one input, not '{line.inputs[0]}' and '{line.inputs[1]}'")
    source = line.inputs[0] if line.inputs else "-"
    options = Options(
        spirv_max_version=line.last("--spirv-max-version"),
        spirv_ext=line.every("--spirv-ext"),
        # llvm-spirv keeps whatever debug info the IR has.
        debug=True,
        fp_contract=line.last("--spirv-fp-contract") or "on",
        kernel_arg_strings=_enabled(line, _ARGUMENT_STRINGS),
        import_intrinsics=[
            prefix or "llvm." for text in line.every("--spirv-allow-unknown-intrinsics") for prefix in text.split(",")
        ],
    )
    assembly = _enabled(line, "--spirv-tools-dis")
    # The output may be the input here: clang's HIP driver translates in place.
    job = Job(source, line.last("--o") or default_output(source, ".spv"))
    return Plan([job], check_options(options), "asm" if assembly else "bin")
