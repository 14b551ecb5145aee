"""The IR as text, close to LLVM's, for dumps and error messages."""

from __future__ import annotations

from .constants import Address, Aggregate, Literal, Null, Scalar, SpecConstant, Undef
from .types import VOID
from .values import Block, Function, Instruction, Module, Symbol, Value, Variable


class Printer:
    """Unnamed values and blocks are numbered in the order in which this printer meets them."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def label(self, item: Value | Block) -> str:
        return item.name or f"%.{self._numbers.setdefault(item, len(self._numbers))}"

    def value(self, value: Value) -> str:
        if isinstance(value, Scalar):
            return repr(value.real) if value.type.is_float else str(value.signed if value.type.bits > 1 else value.bits)
        if isinstance(value, Aggregate):
            return f"[{', '.join([self.value(element) for element in value.elements])}]"
        if isinstance(value, Null):
            return "zeroinitializer"
        if isinstance(value, Undef):
            return "undef"
        if isinstance(value, Address):
            return f"@{value.base.name}+{value.offset}" if value.base else str(value.offset)
        if isinstance(value, SpecConstant):
            return f"spec({value.spec_id}, {self.value(value.default)})"
        return f"@{value.name}" if isinstance(value, Symbol) else self.label(value)

    def operand(self, value: Value) -> str:
        return str(value.value) if isinstance(value, Literal) else f"{value.type} {self.value(value)}"

    def instruction(self, instruction: Instruction) -> str:
        words = [] if instruction.type is VOID else [self.label(instruction), "="]
        words += [instruction.op, instruction.detail, f"@{instruction.callee.name}" if instruction.callee else ""]
        parts = [] if instruction.source is VOID else [repr(instruction.source)]
        parts += [self.operand(operand) for operand in instruction.operands]
        parts += [f"label {self.label(block)}" for block in instruction.blocks]
        parts += [str(number) for number in instruction.numbers]
        if instruction.align:
            parts.append(f"align {instruction.align}")
        parts += [" ".join(map(str, decoration)) for decoration in instruction.decorations]
        words += [", ".join(parts), "" if instruction.type is VOID else f"-> {instruction.type}"]
        return " ".join([word for word in words if word])

    def function(self, function: Function) -> str:
        arguments = ", ".join([self.operand(argument) for argument in function.arguments])
        head = f"{function.execution_model or function.linkage} {function.result} @{function.name}({arguments})"
        if not function.blocks:
            return f"declare {head}"
        modes = "".join([f" ({' '.join(map(str, mode))})" for mode in function.execution_modes])
        lines = [f"define {head}{modes} {{"]
        for block in function.blocks:
            merge = f"  ; merge {self.label(block.merge)}" if block.merge else ""
            latch = f", continue {self.label(block.continue_target)}" if block.continue_target else ""
            lines.append(f"{self.label(block)}:{merge}{latch}")
            lines += [f"  {self.instruction(instruction)}" for instruction in block.instructions]
        return "\n".join([*lines, "}"])

    def variable(self, variable: Variable) -> str:
        kind = "constant" if variable.is_constant else "global"
        initializer = f" {self.value(variable.initializer)}" if variable.initializer else ""
        decorations = "".join([", " + " ".join(map(str, decoration)) for decoration in variable.decorations])
        space = f"addrspace({variable.type.space})"
        return f"@{variable.name} = {variable.linkage} {space} {kind} {variable.content}{initializer}{decorations}"


def print_module(module: Module) -> str:
    variables = "\n".join([Printer().variable(variable) for variable in module.variables.values()])
    functions = [Printer().function(function) for function in module.functions.values()]
    return "\n\n".join([variables, *functions]).lstrip() + "\n"
