"""The modes and decorations that give a kernel OpenCL's floating-point behaviour, which a shader lacks by default."""

from __future__ import annotations

from typing import Final

from ...ir import values
from ...ir.values import Function, Instruction, Module
from ...layout import Layout
from ...maths.guards import keeps_special_values
from ...target import Target

# These give a float without rounding it.
_EXACT: Final = frozenset({
    "load", "phi", "select", "call", "bitcast", "fneg", "fpext", "extractelement", "insertelement", "shufflevector",
    "extractvalue", "construct", "OpImageRead", "OpImageFetch", "OpImageSampleExplicitLod",
})  # fmt: skip
# The bits of FPFastMathMode. AllowTransform needs AllowContract and AllowReassoc beside it.
_FAST_MATH_BITS: Final = {
    values.NO_NANS: 1,
    values.NO_INFS: 2,
    values.NO_SIGNED_ZEROS: 4,
    values.RECIPROCAL: 8,
    values.CONTRACT: 0x10000,
    values.REASSOCIATE: 0x70000,
}
# What a kernel loses without each mode.
_LOSSES: Final = {
    "SignedZeroInfNanPreserve": "the driver may assume that no {} is a NaN, an infinity or a negative zero",
    "RoundingModeRTE": "a {} may be rounded other than to nearest",
    "DenormPreserve": "a subnormal {} may become zero",
}
_TYPE_NAMES: Final = {16: "half", 32: "float", 64: "double"}
_EXTENDED_LOSS: Final = (
    "the driver may assume that no NaN, infinity or negative zero meets an instruction of GLSL.std.450"
)


def _restrict(instruction: Instruction, states_flags: bool) -> None:
    """Undecorated, an instruction of GLSL.std.450 may be rearranged as if by fast-math."""
    flags = instruction.flags
    if states_flags:
        bits = 0
        for flag, bit in _FAST_MATH_BITS.items():
            bits |= bit if flags & flag else 0
        instruction.decorations += (("FPFastMathMode", bits),)
    elif instruction.op == "glsl.Fma" and not flags & values.REASSOCIATE:
        instruction.decorations += (("NoContraction",),)


class _Floats:
    """The widths of the floats that a module holds, and of those that it rounds. It decorates as it goes."""

    def __init__(self, module: Module, states_flags: bool) -> None:
        self.held: set[int] = set()
        self.rounded: set[int] = set()
        # Whether an instruction of GLSL.std.450 may meet a special value that the source cares about.
        self.has_extended = False
        for function in module.definitions():
            for block in function.blocks:
                for instruction in block.instructions:
                    if instruction.type.scalar.is_float or instruction.op == "store":
                        self._note(instruction, states_flags)

    def _note(self, instruction: Instruction, states_flags: bool) -> None:
        op = instruction.op
        type = instruction.operands[0].type if op == "store" else instruction.type
        if not type.scalar.is_float:
            return
        self.held.add(type.bits)
        if op not in _EXACT and op != "store":
            self.rounded.add(type.bits)
        if op.startswith("glsl."):
            self.has_extended = self.has_extended or not instruction.flags & values.APPROXIMATE
            _restrict(instruction, states_flags)
        elif op in ("fptrunc", "OpFmaKHR") and not instruction.flags & values.REASSOCIATE:
            # Otherwise a driver may drop a narrowing that is widened again.
            instruction.decorations += (("NoContraction",),)


def _wanted_modes(kernel: Function, floats: _Floats, target: Target) -> list[tuple[str, int]]:
    """Those that the source states come first, and may rule these out."""
    wanted = [("SignedZeroInfNanPreserve", width) for width in sorted(floats.held) if keeps_special_values(kernel)]
    # Some devices take one rounding mode for all widths.
    if all(mode[0] != "RoundingModeRTZ" for mode in kernel.execution_modes):
        wanted += [("RoundingModeRTE", width) for width in sorted(floats.rounded)]
    for width in sorted(floats.held):
        # OpenCL needs subnormals only of doubles.
        is_kept = width == 64 or f"shaderDenormPreserveFloat{width}" in target.has
        if is_kept and ("DenormFlushToZero", width) not in kernel.execution_modes:
            wanted.append(("DenormPreserve", width))
    return [mode for mode in wanted if mode not in kernel.execution_modes]


def set_float_modes(module: Module, target: Target, layout: Layout) -> None:
    names = {kernel["name"] for kernel in layout["kernels"]}
    kernels = [function for function in module.entry_points() if function.name in names]
    is_strict = any(keeps_special_values(kernel) for kernel in kernels)
    states_flags = is_strict and target.allows("SPV_KHR_float_controls2")
    floats = _Floats(module, states_flags)
    for kernel in kernels:
        for mode, width in _wanted_modes(kernel, floats, target):
            name = f"shader{mode}Float{width}"
            # Many devices cannot promise to keep subnormals, so that is asked only of one that is said to.
            is_offered = name in target.has if mode == "DenormPreserve" else name not in target.lacks
            if is_offered and target.allows("SPV_KHR_float_controls"):
                kernel.execution_modes.append((mode, width))
            else:
                layout.setdefault("lost", {})[name] = _LOSSES[mode].format(_TYPE_NAMES[width])
    if floats.has_extended and is_strict and not states_flags:
        layout.setdefault("lost", {})["shaderFloatControls2"] = _EXTENDED_LOSS
