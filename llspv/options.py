"""The settings of one translation: the API's keyword arguments, checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .diagnostics import OptionError
from .target import ENVIRONMENTS, Target
from .workarounds import WORKAROUNDS

MAX_INPUT_BYTES = 256 << 20
# Of types, constants and metadata.
MAX_NESTING = 128

STAGES = ("read", "builtins", "expand", "legalize", "pointers", "structurize")
SPIRV_VERSIONS = {f"1.{minor}": (1, minor) for minor in range(7)}


class Options(NamedTuple):
    # None takes the environment that the IR's triple names, else "opencl".
    target_env: str | None = None
    spirv_max_version: str | None = None
    # "+A,-B,+all", or a list of such changes.
    spirv_ext: str | Sequence[str] = ()
    structurize: bool = True
    entry: str | Sequence[str] = ()
    # OpenCL: "none" drops the functions and variables that no kernel reaches.
    exports: str = "all"
    pointers: str = "bindings"
    # Shader targets: the fields of `Target` with these names. Each list may also be one string with commas.
    lacks: str | Sequence[str] = ()
    has: str | Sequence[str] = ()
    native: str | Sequence[str] = ()
    assume_restrict: bool = False
    # "-NAME,-all,+NAME", or a list of such changes, for the rows of `WORKAROUNDS`.
    workarounds: str | Sequence[str] = ()
    # True keeps all of the IR's debug information, and "lines" only its source lines.
    debug: bool | str = False
    # OpenCL: whether that is NonSemantic.Shader.DebugInfo.100, as for shaders, rather than OpenCL.DebugInfo.100.
    nonsemantic_debug: bool = False
    # OpenCL: the variables of `optnone` functions stay in memory, where a debugger can always read and change them.
    keep_optnone: bool = False
    strip: bool = False
    # OpenCL: "on" forbids contraction in kernels whose IR does not allow it, "off" in all, "fast" in none.
    fp_contract: str = "on"
    # OpenCL: the fields of `Target` with these names.
    splits_fmuladd: bool = False
    code_section_pointers: bool = False
    marks_texel_signs: bool = False
    # Emit each kernel's argument types as OpString, where some OpenCL runtimes look for them.
    kernel_arg_strings: bool = False
    # Unknown llvm.* intrinsics whose names start with one of these become imported functions.
    import_intrinsics: Sequence[str] = ()
    # Check the IR after every stage, which finds llspv's own bugs at their source.
    verify: bool = False
    # Called with the IR after the stage `dump_after`.
    dump_after: str | None = None
    on_dump: Callable[[str], object] = print
    # Called with a file name and its Graphviz text, for each function before and after structurising.
    on_cfg: Callable[[str, str], object] | None = None
    # Whether LLVM may work on the next inputs meanwhile, given a second core.
    reads_ahead: bool = True
    # How many may work on the parts of a large module. All but one are forks of this process.
    processes: int = 1

    @property
    def entries(self) -> list[str]:
        return [self.entry] if isinstance(self.entry, str) else list(self.entry)

    def target(self, default_env: str = "opencl") -> Target:
        """Raises OptionError for a setting that is unknown, or does not fit the environment."""
        for label, value, choices in (
            ("target environment", self.target_env, (None, *ENVIRONMENTS)),
            ("SPIR-V version", self.spirv_max_version, (None, *SPIRV_VERSIONS)),
            ("pointer model", self.pointers, ("bindings", "addresses")),
            ("choice of exports", self.exports, ("all", "none")),
            ("contraction mode", self.fp_contract, ("on", "off", "fast")),
            ("debug level", self.debug if isinstance(self.debug, str) else None, (None, "lines")),
            ("stage", self.dump_after, (None, *STAGES)),
        ):
            if value not in choices:
                raise OptionError(f"unknown {label} '{value}': choose from {', '.join(filter(None, choices))}")
        target = ENVIRONMENTS[self.target_env or default_env]
        if self.spirv_max_version:
            ceiling = min(target.max_version, SPIRV_VERSIONS[self.spirv_max_version])
            target = target._replace(min_version=min(target.min_version, ceiling), max_version=ceiling)
        if target.shader and not self.structurize:
            raise OptionError(f"{target.name} needs structured control flow: --no-structurize is for OpenCL only")
        if self.pointers == "addresses" and not target.has_addresses:
            raise OptionError("--pointers addresses needs a Vulkan target environment")
        target = target.with_extensions(_items(self.spirv_ext))
        if self.lacks or self.has or self.native:
            from .devices import describe_device

            target = describe_device(target, _items(self.lacks), _items(self.has), _items(self.native))
        return target._replace(
            buffer_addresses=self.pointers == "addresses",
            assume_restrict=self.assume_restrict,
            splits_fmuladd=self.splits_fmuladd,
            marks_texel_signs=self.marks_texel_signs,
            code_section_pointers=self.code_section_pointers,
            workarounds=_changed_workarounds(target.workarounds, _items(self.workarounds)),
        )


def _items(lists: str | Sequence[str]) -> list[str]:
    return [item for text in ([lists] if isinstance(lists, str) else lists) for item in text.split(",") if item]


def _changed_workarounds(active: frozenset[str], changes: list[str]) -> frozenset[str]:
    for change in changes:
        sign, name = change[0], change[1:]
        if sign not in "+-" or name not in ("all", *WORKAROUNDS):
            raise OptionError(f"'{change}' names no workaround: write + or -, then all, {', '.join(WORKAROUNDS)}")
        named = WORKAROUNDS if name == "all" else [name]
        active = active.union(named) if sign == "+" else active.difference(named)
    return active
