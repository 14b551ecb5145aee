"""The stand-in for `llvm-spirv`: its command line as a plan, or handed to the real one."""

from __future__ import annotations

import os
import re
import subprocess

from .. import __version__, api
from ..diagnostics import OptionError
from ..options import Options
from ..source.arguments import OPTIONAL, SWITCH, VALUE, CommandLine
from ..source.clang import NEWEST_BITCODE
from ..spirv.tables import TABLES
from .batch import run_batch
from .console import BAD_INPUT, FileError, say
from .files import show
from .plan import Input, Job, Plan, default_output
from .shim_files import NAME, find_real

_ARGUMENT_STRINGS = "--preserve-ocl-kernel-arg-type-metadata-through-string"
_AS_MAD = "--spirv-replace-fmuladd-with-ocl-mad"
_CODE_SECTION = "--spirv-emit-function-ptr-addr-space"
# The programs that a chain of stand-ins has already tried, since one may be a script that calls the stand-in.
_TRIED = "LLSPV_TRIED_TRANSLATORS"

_HELP = f"""\
usage: llvm-spirv [IN] [-o OUT] [options]

llspv, standing in for llvm-spirv. It translates LLVM IR to SPIR-V, and hands
any other job to the next llvm-spirv on PATH.

  --spirv-max-version=V
  --spirv-ext=+A,-B,+all,-all
  --spirv-ext-inst=none|OpenCL.std
  --spirv-tools-dis
  --spirv-fp-contract=on|off|fast
  --spirv-allow-unknown-intrinsics[=PREFIX,...]
  {_AS_MAD}=true|false
  {_CODE_SECTION}
  {_ARGUMENT_STRINGS}
  --version
"""

_CHOICES = {
    "--spirv-ext-inst": ("none", "OpenCL.std"),
    "--spirv-debug-info-version": ("legacy", "ocl-100", "nonsemantic-shader-100", "nonsemantic-shader-200"),
}
_TRUTH = {"": True, "1": True, "true": True, "0": False, "false": False}
_USED = {
    **dict.fromkeys(["--o", "--spirv-max-version", "--spirv-ext", "--spirv-fp-contract", *_CHOICES], VALUE),
    **dict.fromkeys(["--spirv-tools-dis", "--spirv-allow-unknown-intrinsics", "--spirv-preserve-auxdata"], OPTIONAL),
    **dict.fromkeys([_ARGUMENT_STRINGS, _AS_MAD, _CODE_SECTION], OPTIONAL),
    **dict.fromkeys(["--h", "--help", "--version", "--server"], SWITCH),
}
_WITHOUT_EFFECT = {
    # In llvm-spirv too, these bear only on the way back to LLVM IR.
    **dict.fromkeys(["--spirv-target-env", "--spirv-builtin-format", "--spirv-addrspace-map"], VALUE),
    **dict.fromkeys(["--spirv-function-program-addrspace", "--spirv-target-triple"], VALUE),
    **dict.fromkeys(["--spirv-gen-kernel-arg-name-md", "--spirv-expand-step", "--emit-opaque-pointers"], OPTIONAL),
    **dict.fromkeys(["--spirv-force-cooperative-matrix", "--spirv-force-joint-matrix"], OPTIONAL),
    # These steer its own passes.
    **dict.fromkeys(["--spirv-lower-const-expr", "--spirv-mem2reg", "--spirv-erase-cl-md"], OPTIONAL),
    **dict.fromkeys(["--spirv-allow-extra-diexpressions", "--spirv-verify-regularize-passes"], OPTIONAL),
    **dict.fromkeys(["--spirv-use-llvm-backend-target", "--spirv-debug", "--opaque-pointers"], OPTIONAL),
}
_READS_SPIRV = "it does not read SPIR-V"
_HANDED_ON = {
    "--r": "it translates LLVM IR to SPIR-V, not in reverse",
    "--s": "it does not write LLVM IR",
    "--spirv-text": "it does not write that private format, though --spirv-tools-dis gives standard assembly",
    **dict.fromkeys(["--to-text", "--to-binary", "--spec-const", "--spec-const-info"], _READS_SPIRV),
    **dict.fromkeys(["--spirv-print-report", "--fnvar-spec-enable", "--fnvar-print-targets"], _READS_SPIRV),
}
_FLAGS = {**_USED, **_WITHOUT_EFFECT, **dict.fromkeys(_HANDED_ON, OPTIONAL)}

# Extensions that toolchains name and that the grammar does not: previews, and those that add no instruction.
_BEYOND_THE_GRAMMAR = """
SPV_AMD_weak_linkage SPV_EXT_image_raw10_raw12 SPV_EXT_relaxed_printf_string_address_space SPV_INTEL_16bit_atomics
SPV_INTEL_arithmetic_fence SPV_INTEL_bfloat16_arithmetic SPV_INTEL_complex_float_mul_div SPV_INTEL_debug_module
SPV_INTEL_device_barrier SPV_INTEL_fast_composite SPV_INTEL_float4 SPV_INTEL_fp_conversions
SPV_INTEL_global_variable_decorations SPV_INTEL_hw_thread_queries SPV_INTEL_joint_matrix
SPV_INTEL_long_constant_composite SPV_INTEL_non_constant_addrspace_printf SPV_INTEL_optimization_hints
SPV_INTEL_predicated_io SPV_INTEL_shader_atomic_bfloat16 SPV_INTEL_sigmoid SPV_INTEL_subgroup_requirements
SPV_INTEL_tensor_float32_rounding SPV_INTEL_token_type SPV_KHR_non_semantic_info
"""


def run_shim(program: str, arguments: list[str]) -> int:
    program = os.path.basename(program).removesuffix(".exe")
    spelled = [_two_dashes(argument) for argument in arguments]
    for name, _, value in (argument.partition("=") for argument in spelled):
        if name in _HANDED_ON and _TRUTH.get(value.lower(), True):
            return _hand_on(program, [argument for argument in arguments if argument != "--server"], name)
    line = CommandLine(spelled, _FLAGS)
    if line.has("--h") or line.has("--help"):
        return show(_HELP)
    if line.has("--version"):
        return show(f"LLVM (http://llvm.org/):\n  LLVM version {_llvm_version(program)}.1.0\n  llspv {__version__}\n")
    plan = _plan(line)
    if _enabled(line, "--spirv-preserve-auxdata"):
        say("llspv: warning: --spirv-preserve-auxdata is ignored: attributes and metadata are not kept")
    return run_batch(plan)


def _hand_on(program: str, arguments: list[str], flag: str) -> int:
    tried = os.environ.get(_TRIED, "").split(os.pathsep)
    real = find_real(program, tried)
    if real is None:
        raise OptionError(
            f"{flag[1:]} is not supported by llspv's stand-in for {NAME}: {_HANDED_ON[flag]}\n"
            f"  note: put the real {NAME} on PATH, and the stand-in will hand such jobs to it"
        )
    environment = {**os.environ, _TRIED: os.pathsep.join([*tried, os.path.realpath(real)])}
    try:
        status = subprocess.call([real, *arguments], env=environment)
    except OSError as error:
        raise FileError(real, f"cannot run: {error.strerror}") from None
    return status if 0 <= status < 256 else BAD_INPUT


def _two_dashes(argument: str) -> str:
    """LLVM's tools take every option with one dash or two."""
    return "-" + argument if "-" + argument.partition("=")[0] in _FLAGS else argument


def _enabled(line: CommandLine, name: str, default: bool = False) -> bool:
    value = line.last(name)
    if value is not None and value.lower() not in _TRUTH:
        raise OptionError(f"{name} is true or false, not '{value}'")
    return default if value is None else _TRUTH[value.lower()]


def _llvm_version(program: str) -> str:
    """Build scripts compare this with their own LLVM's."""
    suffix = program.rpartition("-")[2]
    return suffix if suffix.isdigit() else os.environ.get("LLSPV_LLVM_VERSION", str(NEWEST_BITCODE))


def _check_extensions(changes: list[str]) -> None:
    named = [name for name in re.findall(r"[+-]([^,]+)", ",".join(changes)) if name != "all"]
    known = set(re.findall(r"SPV_\w+", " ".join([*TABLES.values(), _BEYOND_THE_GRAMMAR]))) if named else set()
    for name in named:
        if name not in known:
            from difflib import get_close_matches

            hint = "".join(f": did you mean {close}?" for close in get_close_matches(name, known, 1, 0.8))
            raise OptionError(f"unknown extension '{name}' in --spirv-ext{hint}")


def _plan(line: CommandLine) -> Plan:
    if len(line.inputs) > 1:
        raise OptionError(f"{NAME} takes one input, not '{line.inputs[0]}' and '{line.inputs[1]}'")
    for name, choices in _CHOICES.items():
        if line.last(name) not in (None, *choices):
            raise OptionError(f"unknown value '{line.last(name)}' for {name}: choose from {', '.join(choices)}")
    source = line.inputs[0] if line.inputs else "-"
    is_nonsemantic = (line.last("--spirv-debug-info-version") or "").startswith("nonsemantic")
    options = Options(
        spirv_max_version=line.last("--spirv-max-version"),
        spirv_ext=[*line.every("--spirv-ext"), *(["+SPV_KHR_non_semantic_info"] if is_nonsemantic else [])],
        # llvm-spirv keeps whatever debug info the IR has.
        debug=True,
        nonsemantic_debug=is_nonsemantic,
        keep_optnone=True,
        fp_contract=line.last("--spirv-fp-contract") or "on",
        splits_fmuladd=line.last("--spirv-ext-inst") == "none" or not _enabled(line, _AS_MAD, default=True),
        code_section_pointers=_enabled(line, _CODE_SECTION),
        marks_texel_signs=True,
        kernel_arg_strings=_enabled(line, _ARGUMENT_STRINGS),
        import_intrinsics=[
            prefix or "llvm." for text in line.every("--spirv-allow-unknown-intrinsics") for prefix in text.split(",")
        ],
    )
    api.target_of(options)
    _check_extensions(line.every("--spirv-ext"))
    # The output may be the input here: clang's HIP driver translates in place.
    job = Job((Input(source),), line.last("--o") or default_output(source, ".spv"))
    return Plan([job], options, "asm" if _enabled(line, "--spirv-tools-dis") else "bin")
