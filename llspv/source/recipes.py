"""What clang is told for a language, options and target, so that source means what it means to a driver."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..diagnostics import OptionError
from ..target import OPENCL, Target
from .arguments import PREFIX, SWITCH, VALUE
from .extensions import extension_macros

Flag = tuple[str, str]

# clang's name for the language of each suffix.
LANGUAGES = {".cl": "cl", ".clcpp": "clcpp", ".hlsl": "hlsl", ".cu": "cuda", ".hip": "hip", ".c": "c"}
LANGUAGES |= dict.fromkeys((".cpp", ".cc", ".cxx"), "c++")
HLSL_STAGES = ("vertex", "pixel", "compute")

_SEPARATE = ("-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-Xclang")
# These say what llspv does anyway, or only steer a driver's own back end.
_WITHOUT_EFFECT = ("-c", "-m64", "-create-library", "-enable-link-options", "-spir-std=")
_DRIVERS_OWN = ("no-subgroup-ifp", "nv-", "intel-", "arm-")
# llspv's header stands in for the vendor's, so clang's options for leaving that out apply to it.
_NO_GPU_HEADER = ("-nogpuinc", "-nocudainc")

SOURCE_FLAGS = {
    **dict.fromkeys(_SEPARATE, VALUE),
    **dict.fromkeys(["-O", "-W", "-cl-", "-f", "-g", "-std=", "-pedantic", "-spir-std="], PREFIX),
    **dict.fromkeys(["-w", "-m32", "-m64", "-c", "-create-library", "-enable-link-options", *_NO_GPU_HEADER], SWITCH),
}

# Debug information must not depend on the working folder.
_ALWAYS = ("-fdebug-compilation-dir=.",)
_OWN_HEADERS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "include")
_C_LIBRARY = ("-nostdlibinc", "-isystem", os.path.join(_OWN_HEADERS, "c"))
# CUDA and HIP files hold host code too, so they do see the host's headers.
_OFFLOAD = ("--cuda-device-only", "-isystem", _OWN_HEADERS, "-include", "llspv_gpu.h", "-fno-exceptions")
_NO_CUDA_TOOLKIT = ("-nocudainc", "-nocudalib", "--cuda-path-ignore-env", "-Wno-unknown-cuda-version")
# What each language but OpenCL's and HLSL is compiled for. The arguments' names go into the layout file.
_PLAIN_LANGUAGES = {
    "c": ("--target=spirv64", *_C_LIBRARY),
    "c++": ("--target=spirv64", *_C_LIBRARY, "-fno-exceptions", "-fno-rtti"),
    "cuda": (*_OFFLOAD, "--offload-arch=sm_70", *_NO_CUDA_TOOLKIT, "-Xclang", "-target-feature", "-Xclang", "+ptx70"),
    "hip": (*_OFFLOAD, "--offload-arch=gfx1030", "-nogpuinc", "-nogpulib", "--no-gpu-bundle-output"),
}
_DEBUG_LEVELS: dict[str, bool | str] = {"0": False, "": True, "2": True, "3": True}
_DEBUG_LEVELS |= dict.fromkeys(["1", "mlt", "line-tables-only", "line-directives-only"], "lines")
# A shader's debugger shows the text that the module carries.
_EMBED_SOURCE = ("-Xclang", "-dwarf-version=5", "-Xclang", "-gembed-source")
_NO_PASSES = ("-Xclang", "-disable-llvm-passes")
# By C99's rules an `inline` function's body is only for inlining. LLVM drops it afterwards, except before linking.
_KEEP_INLINE_BODIES = ("-Xclang", "-flto=full")
# Where clang would not even write that body, the function is made an ordinary one. Linking knows it by its visibility.
_ORDINARY = '__attribute__((unused, visibility("protected")))'
_INLINE_AS_ORDINARY = tuple(f"-D{keyword}={_ORDINARY}" for keyword in ("inline", "__inline", "__inline__"))
# clang declares these extensions' built-ins only in a header that takes ten times as long to read as most kernels.
_ONLY_IN_THE_FULL_HEADER = ("cl_intel_subgroup", "cl_intel_bfloat16", "cl_intel_split")
# The least that OpenCL promises.
_GLOBAL_VARIABLE_BYTES = 65536


class Recipe(NamedTuple):
    """How clang compiles a source, whichever file that is."""

    arguments: tuple[str, ...]
    # Text that clang reads after its own header and before the source.
    prelude: str = ""
    # Further arguments for source that says `noinline`.
    for_noinline: tuple[str, ...] = ()
    # Whether one run of clang may compile several files.
    can_share_a_run: bool = False


def language_of(path: str) -> str | None:
    return LANGUAGES.get(os.path.splitext(path)[1].lower())


def wants_debug(flags: Sequence[Flag]) -> bool | str:
    """The setting `debug`. The last flag that names a level holds."""
    values = [value for name, value in flags if name == "-g"]
    levels = [_DEBUG_LEVELS[value] for value in values if value in _DEBUG_LEVELS]
    return levels[-1] if levels else bool(values)


def disables_optimisation(flags: Sequence[Flag]) -> bool:
    levels = [value for name, value in flags if name == "-O"]
    return ("-cl-", "opt-disable") in flags or (levels[-1:] == ["0"] and wants_debug(flags) is True)


def make_recipe(language: str, flags: Sequence[Flag], target: Target, stage: str | None = None) -> Recipe:
    given = [word for flag in flags for word in _spelled(*flag)]
    if wants_debug(flags) is True:
        given += _EMBED_SOURCE if target.shader else ()
        # Otherwise clang describes no variables in optimised CUDA.
        given += ["-Xclang", "-debug-info-kind=constructor"] if language == "cuda" else []
    if language not in LANGUAGES.values():
        raise OptionError(f"unknown language '{language}': choose from {', '.join(dict.fromkeys(LANGUAGES.values()))}")
    if language in _PLAIN_LANGUAGES:
        fixed = ("-x", language, *_PLAIN_LANGUAGES[language], *_ALWAYS, "-fno-discard-value-names", "-O2")
        return Recipe((*fixed, *given))
    if language == "hlsl":
        if stage not in HLSL_STAGES:
            raise OptionError(f"HLSL source needs --stage {'|'.join(HLSL_STAGES)}")
        return Recipe(
            ("-x", language, f"--target=spirv-unknown-vulkan1.3-{stage}", *_ALWAYS, "-nostdlibinc", "-O2", *given)
        )
    # The user's own choice of a macro stands.
    named = set(re.findall(r"\w+", " ".join(value for name, value in flags if name in ("-D", "-Xclang", "-cl-"))))
    macros = extension_macros(target)
    extensions = ",".join(["-all", *(f"+{name}" for name, is_defined in macros.items() if is_defined)])
    version = target.api_version if target.api == OPENCL else (3, 0)
    values = {"__OPENCL_VERSION__": version[0] * 100 + version[1] * 10}
    if target.scoped_memory:
        values["CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE"] = _GLOBAL_VARIABLE_BYTES
    # Argument information goes into the layout file.
    arguments = ["-x", language, "--target=spir64", *_ALWAYS, "-nostdlibinc", "-cl-kernel-arg-info"]
    arguments += ["-Xclang", f"-cl-ext={extensions}"]
    arguments += [f"-D{name}={value}" for name, value in values.items() if name not in named]
    arguments += given
    optimisation = _optimisation(flags, target)
    arguments += optimisation
    # Up to release 21, clang's header defines some of the macros whatever -cl-ext says.
    prelude = "".join(f"#undef {name}\n" for name, is_defined in macros.items() if not (is_defined or name in named))
    if any(name.startswith(_ONLY_IN_THE_FULL_HEADER) and (macros[name] or name in named) for name in macros):
        prelude += "#include <opencl-c.h>\n"
    if language == "clcpp" or any("++" in word for word in given if word.startswith(("-std=", "-cl-std="))):
        # clang leaves out the guards of static variables for OpenCL, and work-items would race.
        return Recipe(("-fthreadsafe-statics", *arguments), prelude)
    can_share = all(_suits_a_shared_run(*flag) for flag in flags)
    if "-O0" in optimisation:
        return Recipe((*_INLINE_AS_ORDINARY, *arguments), prelude, (), can_share)
    return Recipe((*arguments, *_KEEP_INLINE_BODIES), prelude, _INLINE_AS_ORDINARY, can_share)


def _suits_a_shared_run(name: str, value: str) -> bool:
    """Debug information names the run's one main file. `-Xclang` and most `-f` options may ask for anything."""
    if name == "-f":
        return value.startswith(("fp-", "fast-math"))
    return name not in ("-g", "-Xclang") and not re.search("noinline|diagnostic|__has_", value)


def _optimisation(flags: Sequence[Flag], target: Target) -> tuple[str, ...]:
    """An OpenCL driver optimises best what LLVM has not; but at clang's -O0 it may inline nothing."""
    levels = [value for name, value in flags if name == "-O"]
    if disables_optimisation(flags):
        return ("-O0",)
    if levels[-1:] == ["0"]:
        return ("-O1", "-U__OPTIMIZE__", *_NO_PASSES)
    if levels:
        return ()
    return ("-O2",) if target.shader else ("-O2", *_NO_PASSES)


def _spelled(name: str, value: str) -> list[str]:
    """A flag as clang's driver takes it."""
    if name in _WITHOUT_EFFECT or (name == "-cl-" and value.startswith(_DRIVERS_OWN)):
        return []
    if name in _NO_GPU_HEADER:
        return ["-DLLSPV_NO_HEADER"]
    if name == "-cl-" and value.startswith("ext="):
        return ["-Xclang", name + value]
    if (name, value) == ("-cl-", "no-signed-zeroes"):
        return ["-cl-no-signed-zeros"]
    # clang would read an argument that starts with `@` as a response file.
    return [name, value] if name in _SEPARATE and (name == "-Xclang" or value[:1] != "@") else [name + value]
