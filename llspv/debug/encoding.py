"""The instructions of OpenCL.DebugInfo.100 and NonSemantic.Shader.DebugInfo.100.

The two share their numbers and most operands. Where the first has a literal, the second has the id of a constant.
"""

from __future__ import annotations

from typing import Final

from ..ir.types import I32, I64, VOID
from ..lower.decls import Decls
from ..lower.opcodes import EXT_INST
from .nodes import Node
from .places import Expression

NONE: Final = 0
COMPILATION_UNIT: Final = 1
TYPE_BASIC: Final = 2
TYPE_POINTER: Final = 3
TYPE_QUALIFIER: Final = 4
TYPE_ARRAY: Final = 5
TYPE_VECTOR: Final = 6
TYPEDEF: Final = 7
TYPE_FUNCTION: Final = 8
TYPE_ENUM: Final = 9
TYPE_COMPOSITE: Final = 10
TYPE_MEMBER: Final = 11
TYPE_INHERITANCE: Final = 12
GLOBAL_VARIABLE: Final = 18
FUNCTION_DECLARATION: Final = 19
FUNCTION: Final = 20
LEXICAL_BLOCK: Final = 21
SCOPE: Final = 23
NO_SCOPE: Final = 24
INLINED_AT: Final = 25
LOCAL_VARIABLE: Final = 26
DECLARE: Final = 28
VALUE: Final = 29
OPERATION: Final = 30
EXPRESSION: Final = 31
SOURCE: Final = 35
# Only NonSemantic.Shader.DebugInfo.100 has these.
FUNCTION_DEFINITION: Final = 101
SOURCE_CONTINUED: Final = 102
LINE: Final = 103
NO_LINE: Final = 104
ENTRY_POINT: Final = 107

IS_LOCAL: Final = 4
IS_DEFINITION: Final = 8
IS_FORWARD: Final = 16
_FLAGS: Final = {
    "DIFlagProtected": 1,
    "DIFlagPrivate": 2,
    "DIFlagPublic": 3,
    "DISPFlagLocalToUnit": IS_LOCAL,
    "DISPFlagDefinition": IS_DEFINITION,
    "DIFlagFwdDecl": IS_FORWARD,
    "DIFlagArtificial": 1 << 5,
    "DIFlagExplicit": 1 << 6,
    "DIFlagPrototyped": 1 << 7,
    "DIFlagObjectPointer": 1 << 8,
    "DIFlagLValueReference": 1 << 11,
    "DIFlagRValueReference": 1 << 12,
    "DISPFlagOptimized": 1 << 13,
    "DIFlagEnumClass": 1 << 14,
    "DIFlagTypePassByValue": 1 << 15,
    "DIFlagTypePassByReference": 1 << 16,
}
# In characters. At four bytes each, they still fit an instruction's 65,535 words.
LONGEST_STRING: Final = 65_000
# Of the members, enumerators or parameters of a type, at two words each.
MOST_PARTS: Final = 32_000
_ORDERED_PARAMETERS: Final = 32


def flag_bits(node: Node) -> int:
    return sum([_FLAGS.get(flag, 0) for flag in node.flags()])


class Encoder:
    """`words` has the instructions that stand outside functions."""

    def __init__(self, decls: Decls, nonsemantic: bool) -> None:
        self.decls = decls
        self.output = decls.output
        self.nonsemantic = nonsemantic
        self.void = decls.types.id(VOID)
        self.set = self.output.import_set("NonSemantic.Shader.DebugInfo.100" if nonsemantic else "OpenCL.DebugInfo.100")
        self.words: list[int] = []
        self._constants: dict[int, int] = {}
        self._interned: dict[tuple[int, ...], int] = {}
        self._expressions: dict[Expression, int] = {}
        if nonsemantic and not decls.target.shader:
            # llvm-spirv, in drivers, takes the id of a parameter's number for the number, so these ids must ascend.
            for number in range(1, _ORDERED_PARAMETERS + 1):
                self.constant(number)

    def instruction(self, opcode: int, operands: list[int], result: int) -> list[int]:
        return [len(operands) + 5 << 16 | EXT_INST, self.void, result, self.set, opcode, *operands]

    def write(self, opcode: int, operands: list[int], result: int = 0) -> int:
        result = result or self.output.new_id()
        self.words += self.instruction(opcode, operands, result)
        return result

    def intern(self, opcode: int, operands: list[int]) -> int:
        key = (opcode, *operands)
        found = self._interned.get(key)
        if found is None:
            found = self._interned[key] = self.write(opcode, operands)
        return found

    def constant(self, number: int) -> int:
        """It wraps to 32 bits unless the module has wider integers: it may not gain a capability by this."""
        found = self._constants.get(number)
        if found is None:
            type = I64 if number >> 32 and self.has_wide_integers() else I32
            found = self._constants[number] = self.output.constant_bits(self.decls.types.id(type), number)
        return found

    def has_wide_integers(self) -> bool:
        return I64 in self.decls.types.ids

    def literal(self, number: int) -> int:
        return self.constant(number) if self.nonsemantic else number

    def string(self, text: str) -> int:
        return self.decls.string(text[:LONGEST_STRING])

    def expression(self, operations: Expression) -> int:
        found = self._expressions.get(operations)
        if found is None:
            ids = [self.intern(OPERATION, [self.literal(word) for word in operation]) for operation in operations]
            found = self._expressions[operations] = self.write(EXPRESSION, ids)
        return found
