"""Values, instructions, blocks, functions and the module."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from .datalayout import DataLayout
from .types import FUNCTION, VOID, Decoration, Type, pointer

# Instruction flags.
NSW: Final = 1
NUW: Final = 2
EXACT: Final = 4
DISJOINT: Final = 8
INBOUNDS: Final = 16
VOLATILE: Final = 32
NONTEMPORAL: Final = 64
NNEG: Final = 128
NO_NANS: Final = 256
NO_INFS: Final = 512
NO_SIGNED_ZEROS: Final = 1024
RECIPROCAL: Final = 2048
CONTRACT: Final = 4096
APPROXIMATE: Final = 8192
REASSOCIATE: Final = 16384
FAST: Final = NO_NANS | NO_INFS | NO_SIGNED_ZEROS | RECIPROCAL | CONTRACT | APPROXIMATE | REASSOCIATE
# `!fpmath` allows an error of 2.5 ulp or more, as OpenCL C does unless it is asked to round correctly.
LOOSE: Final = 32768


class Location:
    __slots__ = ("column", "file", "line")

    def __init__(self, file: str, line: int, column: int) -> None:
        self.file = file
        self.line = line
        self.column = column

    def follow_copy(self, values: dict[Value, Value], into: Function, call: Instruction | None) -> None:
        """The function that has this location was copied, to stand for `call` if any. `values` has each value's copy.

        A location with full debug information names values, and must then name their copies.
        """


class Metadata:
    """Named nodes, read on demand. A node is a tuple of ints, strings, values, nodes and None."""

    def get(self, name: str) -> tuple[object, ...]:
        """The node of that name; empty if there is none."""
        return ()


NO_METADATA: Final = Metadata()


class Value:
    __slots__ = ("decorations", "id", "name", "replacement", "type")

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        # A symbol's own name; for a local, its spelling in the IR ("%x", "%7"), or empty.
        self.name = name
        self.decorations: tuple[Decoration, ...] = ()
        # There are no use lists: a pass sets this, and `Function.apply_replacements` updates the operands.
        self.replacement: Value | None = None
        # The SPIR-V id of a local value, once lowering has given it one.
        self.id = 0


class Argument(Value):
    __slots__ = ("align", "attributes", "pointee")

    def __init__(self, type: Type, name: str = "") -> None:
        super().__init__(type, name)
        # LLVM's attribute words: byval, sret, noalias, readonly, zeroext, signext and the like.
        self.attributes: frozenset[str] = frozenset()
        # The type named by byval or sret.
        self.pointee: Type = VOID
        self.align = 0

    def copy(self) -> Argument:
        copy = Argument(self.type, self.name)
        copy.attributes, copy.pointee, copy.align = self.attributes, self.pointee, self.align
        copy.decorations = self.decorations
        return copy


class Instruction(Value):
    """`ops.py` says which fields each `op` uses."""

    __slots__ = (
        "align", "blocks", "callee", "detail", "flags", "location", "marked", "numbers", "op", "operands", "source",
    )  # fmt: skip

    def __init__(self, op: str, type: Type, operands: list[Value]) -> None:
        self.type = type
        self.name = ""
        self.decorations = ()
        self.replacement = None
        self.id = 0
        self.op = op
        self.operands = operands
        self.blocks: list[Block] = NO_BLOCKS
        self.callee: Function | None = None
        self.source: Type = VOID
        self.detail = ""
        self.numbers: tuple[int, ...] = ()
        self.flags = 0
        self.align = 0
        self.location: Location | None = None
        # For a walk to use in place of a set. It is false between walks.
        self.marked = False

    def like(self, type: Type, operands: list[Value]) -> Instruction:
        """The same operation on other operands."""
        copy = Instruction(self.op, type, operands)
        if self.blocks:
            copy.blocks = self.blocks.copy()
        copy.callee, copy.source, copy.detail, copy.numbers = self.callee, self.source, self.detail, self.numbers
        copy.flags, copy.align = self.flags, self.align
        copy.location, copy.decorations = self.location, self.decorations
        return copy


class Block:
    """Phis first, one terminator last."""

    __slots__ = ("continue_target", "id", "instructions", "loop_hints", "marked", "merge", "name")

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.instructions: list[Instruction] = []
        # Set by the structuriser: `merge` on a selection's header, both on a loop's.
        self.merge: Block | None = None
        self.continue_target: Block | None = None
        # On a loop's header: {"llvm.loop.unroll.count": 4}, with 1 for a hint that has no operand.
        self.loop_hints: dict[str, int] | None = None
        self.id = 0
        # As for an instruction.
        self.marked = False

    @property
    def successors(self) -> list[Block]:
        return self.instructions[-1].blocks

    def phis(self) -> list[Instruction]:
        count = 0
        while self.instructions[count].op == "phi":
            count += 1
        return self.instructions[:count]


# Shared by all instructions that name no block, so it is replaced and never changed.
NO_BLOCKS: Final[list[Block]] = []


class Symbol(Value):
    __slots__ = ("linkage", "location", "metadata")

    def __init__(self, type: Type, name: str) -> None:
        super().__init__(type, name)
        self.linkage = "internal"  # or external, or linkonce
        self.metadata = NO_METADATA
        self.location: Location | None = None


class Variable(Symbol):
    """A global variable. With no initialiser and external linkage it is defined elsewhere."""

    __slots__ = ("align", "class_name", "content", "initializer", "is_constant")

    def __init__(self, type: Type, name: str, content: Type, initializer: Value | None = None) -> None:
        super().__init__(type, name)
        self.content = content
        self.initializer = initializer
        self.is_constant = False
        # LLVM's name for its type, such as "struct.ns::Name", if it has one.
        self.class_name = ""
        self.align = 0


class Function(Symbol):
    """A definition, or with no blocks a declaration."""

    __slots__ = (
        "arguments", "attributes", "blocks", "execution_model", "execution_modes", "module", "ops",
        "result", "result_attributes", "traits", "variadic",
    )  # fmt: skip

    def __init__(self, module: Module, name: str, result: Type, arguments: list[Argument]) -> None:
        super().__init__(pointer(FUNCTION), name)
        self.module = module
        self.result = result
        self.result_attributes: frozenset[str] = frozenset()
        self.arguments = arguments
        self.variadic = False
        self.blocks: list[Block] = []
        # {"convergent": "", "hlsl.shader": "pixel"}; may be shared between functions.
        self.attributes: dict[str, str] = {}
        # Of an entry point: Kernel, GLCompute, Vertex and so on. Modes are spelled like decorations.
        self.execution_model = ""
        self.execution_modes: list[Decoration] = []
        # At least the operations and type traits that it holds. A builder keeps them true; so does `note`.
        self.ops: set[str] = set()
        self.traits = result.traits
        for argument in arguments:
            self.traits |= argument.type.traits

    def required_size(self) -> tuple[int, ...]:
        """The work-group size that an entry point demands; empty if any will do."""
        for mode in self.execution_modes:
            if mode[0] == "LocalSize":
                return tuple([int(size) for size in mode[1:]])
        return ()

    def add_argument(self, argument: Argument) -> None:
        self.arguments.append(argument)
        self.traits |= argument.type.traits

    def note(self, instruction: Instruction) -> None:
        """Keep `ops` and `traits` true for an instruction that joins the body, or that a pass changed in place."""
        self.ops.add(instruction.op)
        traits = instruction.type.traits | instruction.source.traits
        for operand in instruction.operands:
            traits |= operand.type.traits
        self.traits |= traits

    def release_body(self) -> None:
        """Empty the blocks. That breaks their cycles, so that reference counts free them without the collector."""
        for block in self.blocks:
            for instruction in block.instructions:
                if instruction.blocks:
                    instruction.operands.clear()
            block.instructions.clear()
            block.merge = block.continue_target = None

    def apply_replacements(self) -> None:
        for block in self.blocks:
            for instruction in block.instructions:
                resolve_operands(instruction)


def resolve_operands(instruction: Instruction) -> None:
    for index, operand in enumerate(instruction.operands):
        if operand.replacement is not None:
            instruction.operands[index] = resolve(operand)


def resolve(value: Value) -> Value:
    """The value that now stands for `value`."""
    current = value
    while current.replacement is not None:
        current = current.replacement
    if current is not value:
        value.replacement = current
    return current


class Module:
    def __init__(self, triple: str, pointer_bits: int, integer_alignment: int = 8) -> None:
        self.triple = triple
        self.layout = DataLayout(pointer_bits, integer_alignment)
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        self.metadata = NO_METADATA
        self.type_names: dict[Type, str] = {}
        # False if no function is an operand or part of an initialiser.
        self.has_function_addresses = False
        # Constants to emit although no instruction uses them, such as the WorkgroupSize built-in.
        self.pinned: list[Value] = []
        # What the grammar cannot derive from an instruction.
        self.capabilities: set[str] = set()
        self.extensions: set[str] = set()
        # What a pass could translate, but the user should hear of. These are not raised.
        self.warnings: list[Unsupported] = []

    def definitions(self) -> list[Function]:
        return [function for function in self.functions.values() if function.blocks]

    def entry_points(self) -> list[Function]:
        return [function for function in self.definitions() if function.execution_model]

    def release(self) -> None:
        for function in self.functions.values():
            function.release_body()
        self.functions.clear()
        self.variables.clear()
        self.metadata = NO_METADATA

    def add_variable(self, variable: Variable) -> Variable:
        """Add one, under a fresh name if its own is taken."""
        if variable.name in self.variables:
            variable.name = f"{variable.name}.{len(self.variables)}"
            return self.add_variable(variable)
        self.variables[variable.name] = variable
        return variable
