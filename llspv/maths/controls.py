"""The execution modes that give a kernel OpenCL's floating-point behaviour, which a shader lacks by default."""

from __future__ import annotations

from typing import Final

from ..ir.values import Module

_ARITHMETIC: Final = frozenset({
    "fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp", "fpext", "fptrunc", "OpDot", "OpFmaKHR", "OpIsInf", "OpIsNan",
})  # fmt: skip
_WAIVERS: Final = ("no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math")
# From metadata, a mode comes as a number.
_PRESERVE: Final = ("SignedZeroInfNanPreserve", 4461)
_ROUNDING: Final = ("RoundingModeRTE", 4462, 4463)


def _arithmetic_widths(module: Module) -> list[int]:
    widths: set[int] = set()
    for function in module.definitions():
        ops = {op for op in function.ops if op in _ARITHMETIC or op.startswith("glsl.")}
        for block in function.blocks if ops else []:
            for instruction in block.instructions:
                if instruction.op in ops and instruction.operands[0].type.scalar.is_float:
                    widths.add(instruction.operands[0].type.bits)
                    widths.add(instruction.type.bits)
    return sorted(widths & {16, 32, 64})


def set_float_controls(module: Module) -> None:
    """Devices round floats and doubles to nearest unasked, but some truncate halves. Some take one mode for all."""
    widths = _arithmetic_widths(module)
    for kernel in module.entry_points():
        if kernel.execution_model != "Kernel":
            continue
        stated = {mode[0] for mode in kernel.execution_modes}
        if stated.isdisjoint(_PRESERVE) and any(kernel.attributes.get(name) != "true" for name in _WAIVERS):
            kernel.execution_modes += [("SignedZeroInfNanPreserve", width) for width in widths]
        if stated.isdisjoint(_ROUNDING) and 16 in widths:
            kernel.execution_modes += [("RoundingModeRTE", width) for width in widths]
