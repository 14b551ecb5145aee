"""Lowers one function's blocks and instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ..diagnostics import Unsupported
from ..ir import types, values
from ..ir.constants import Aggregate, Literal, Scalar
from ..ir.types import BOOL, VOID
from ..ir.values import Block, Function, Instruction, Location, Value, Variable
from ..spirv import BuildError, grammar
from ..spirv.encoding import MAX_WORDS, Operand
from ..target import MAX_SWITCH_CASES
from . import opcodes
from .decls import MAX_ALIGNMENT, Decls
from .errors import explain

_VOLATILE: Final = 1
_ALIGNED: Final = 2
_NONTEMPORAL: Final = 4
_UNROLL: Final = 1
_DONT_UNROLL: Final = 2
_UNDEFINED_LANE: Final = 0xFFFFFFFF
_FAST_MATH_MODES: Final = {
    values.NO_NANS: 1,
    values.NO_INFS: 2,
    values.NO_SIGNED_ZEROS: 4,
    values.RECIPROCAL: 8,
    values.FAST: 16,
}
_FLOAT_ARITHMETIC: Final = frozenset(["fadd", "fsub", "fmul", "fdiv"])
_WRAPPING: Final = frozenset(["add", "sub", "mul", "shl"])
# Their first operand is a type, which the IR gives as a value of that type.
_TYPE_FIRST: Final = ("OpAbortKHR", "OpCooperativeMatrixLengthKHR")
# These ask for a module-level result, though front ends give them as calls.
_CONSTANT_OPS: Final = ("OpConstant", "OpSpecConstant")


class BodyWriter:
    def __init__(self, decls: Decls, function: Function) -> None:
        self.decls = decls
        self.output = decls.output
        self.function = function
        self.decl = decls.function(function)
        self.words = self.decl.packed
        self.shader = decls.target.shader
        self.location: Location | None = None
        # Whether the body has a sum that may not be fused with a product.
        self.has_strict_sum = False
        self.callees: list[Function] = []

    def write(self) -> None:
        self.function.blocks[0].id = self.decl.entry
        with_lines = self.decls.options.debug
        for block in self.function.blocks:
            if block.id != self.decl.entry:
                self.words.append(2 << 16 | opcodes.LABEL)
                self.words.append(self.label(block))
            self.location = None
            last = block.instructions[-1]
            instruction = last
            try:
                for instruction in block.instructions:
                    if with_lines:
                        self.describe(block, instruction)
                    if instruction is last and block.merge is not None:
                        self.merge(block, block.merge)
                    direct = opcodes.DIRECT.get(instruction.op)
                    if direct is not None:
                        self.direct(direct, instruction)
                    elif (writer := _WRITERS.get(instruction.op)) is not None:
                        writer(self, instruction)
                    else:
                        self.grammar_instruction(instruction)
                    if instruction.decorations:
                        self.decls.decorate(instruction.id, instruction.decorations)
                    if instruction.id:
                        self.decls.name_local(instruction.id, instruction.name)
            except BuildError as refusal:
                raise explain(refusal, self.decls.target, instruction, self.function) from None
            except Unsupported as error:
                error.locate(instruction, self.function)
                raise

    # Ids and words

    def id(self, value: Value) -> int:
        if value.id:
            return value.id
        if isinstance(value, Instruction):
            value.id = self.constant_operation(value) if value.op.startswith(_CONSTANT_OPS) else self.output.new_id()
            return value.id
        if isinstance(value, Variable):
            result = self.decls.variable(value)
            self.decl.depends_on(result)
            return result
        if isinstance(value, Function):
            result = self.decls.function_address(value, value.type)
            self.decl.depends_on(result)
            return result
        result = self.decls.constant(value)
        if isinstance(value, Aggregate):
            # An initialiser may hold addresses, and is a decl then.
            self.decl.depends_on(result)
        return result

    def label(self, block: Block) -> int:
        if not block.id:
            block.id = self.output.new_id()
        return block.id

    def begin(self, opcode: int, instruction: Instruction, operand_words: int) -> None:
        """The opcode, type and result of an instruction; the caller appends that many more words."""
        if operand_words + 3 > MAX_WORDS:
            raise BuildError(f"an instruction would have {operand_words + 3} words, and SPIR-V allows {MAX_WORDS}")
        if not instruction.id:
            instruction.id = self.output.new_id()
        words = self.words
        words.append(operand_words + 3 << 16 | opcode)
        words.append(self.decls.types.id(instruction.type))
        words.append(instruction.id)

    def with_operands(self, opcode: int, instruction: Instruction, more_words: int = 0) -> None:
        self.begin(opcode, instruction, len(instruction.operands) + more_words)
        for operand in instruction.operands:
            self.words.append(self.id(operand))

    def without_result(self, opcode: int, operands: list[int]) -> None:
        self.words.append(len(operands) + 1 << 16 | opcode)
        self.words.extend(operands)

    def checked(self, op: str, operands: list[Operand], result: int = 0) -> None:
        """Through the builder, which derives what the instruction requires."""
        self.decl.emit_list(op, operands, result)
        self.decl.pack()

    def describe(self, block: Block, instruction: Instruction) -> None:
        """Write what precedes it for a debugger: here its line, while `debug/` adds scopes and variables."""
        location = instruction.location
        if location is not None and location is not self.location:
            self.location = location
            self.without_result(opcodes.LINE, [self.decls.string(location.file), location.line, location.column])

    # Values

    def direct(self, opcode: int, instruction: Instruction) -> None:
        op, flags = instruction.op, instruction.flags
        self.with_operands(opcodes.LOGICAL.get(op, opcode) if instruction.type.scalar is BOOL else opcode, instruction)
        if not instruction.type.scalar.is_float:
            if flags & (values.NSW | values.NUW) and self.decls.marks_wrapping and op in _WRAPPING:
                self.output.decorate(instruction.id, "NoSignedWrap" if flags & values.NSW else "NoUnsignedWrap")
        elif op in _FLOAT_ARITHMETIC:
            if not flags & values.CONTRACT:
                self.has_strict_sum = self.has_strict_sum or op == "fadd" or op == "fsub"
            # Without this a driver may reassociate, too. What may only be contracted has been fused already.
            if self.shader and not flags & values.REASSOCIATE:
                self.output.decorate(instruction.id, "NoContraction")
            if flags & ~values.CONTRACT and not self.shader:
                mode = sum([bit for needed, bit in _FAST_MATH_MODES.items() if flags & needed == needed])
                if mode:
                    self.output.decorate(instruction.id, "FPFastMathMode", mode)

    def compare_integers(self, instruction: Instruction) -> None:
        table = opcodes.LOGICAL if instruction.operands[0].type.scalar is BOOL else opcodes.INTEGER_PREDICATES
        self.with_operands(table[instruction.detail], instruction)

    def compare_floats(self, instruction: Instruction) -> None:
        self.with_operands(opcodes.FLOAT_PREDICATES[instruction.detail], instruction)

    def bitcast(self, instruction: Instruction) -> None:
        same = self.decls.types.id(instruction.operands[0].type) == self.decls.types.id(instruction.type)
        self.with_operands(opcodes.COPY_OBJECT if same else opcodes.BITCAST, instruction)

    def extract_element(self, instruction: Instruction) -> None:
        vector, index = instruction.operands
        if isinstance(index, Scalar):
            self.begin(opcodes.COMPOSITE_EXTRACT, instruction, 2)
            self.words.append(self.id(vector))
            # An index out of range gives poison, so any lane will do.
            self.words.append(index.bits % vector.type.count)
        else:
            self.with_operands(opcodes.VECTOR_EXTRACT_DYNAMIC, instruction)

    def insert_element(self, instruction: Instruction) -> None:
        vector, element, index = instruction.operands
        if isinstance(index, Scalar):
            self.begin(opcodes.COMPOSITE_INSERT, instruction, 3)
            self.words.extend([self.id(element), self.id(vector), index.bits % vector.type.count])
        else:
            self.with_operands(opcodes.VECTOR_INSERT_DYNAMIC, instruction)

    def shuffle(self, instruction: Instruction) -> None:
        self.with_operands(opcodes.VECTOR_SHUFFLE, instruction, len(instruction.numbers))
        for lane in instruction.numbers:
            self.words.append(_UNDEFINED_LANE if lane < 0 else lane)

    def extract_value(self, instruction: Instruction) -> None:
        self.with_operands(opcodes.COMPOSITE_EXTRACT, instruction, len(instruction.numbers))
        self.words.extend(list(instruction.numbers))

    def insert_value(self, instruction: Instruction) -> None:
        self.begin(opcodes.COMPOSITE_INSERT, instruction, 2 + len(instruction.numbers))
        self.words.extend([self.id(instruction.operands[1]), self.id(instruction.operands[0]), *instruction.numbers])

    def phi(self, instruction: Instruction) -> None:
        self.begin(opcodes.PHI, instruction, 2 * len(instruction.operands))
        for index, value in enumerate(instruction.operands):
            self.words.append(self.id(value))
            self.words.append(self.label(instruction.blocks[index]))

    def call(self, instruction: Instruction) -> None:
        assert instruction.callee is not None
        callee = self.decls.function(instruction.callee).id
        self.decl.depends_on(callee)
        self.callees.append(instruction.callee)
        if not instruction.callee.blocks:
            self.decls.first_calls.setdefault(instruction.callee, (instruction, self.function))
        self.begin(opcodes.FUNCTION_CALL, instruction, 1 + len(instruction.operands))
        self.words.append(callee)
        for operand in instruction.operands:
            self.words.append(self.id(operand))

    def call_indirect(self, instruction: Instruction) -> None:
        address, *arguments = instruction.operands
        type = self.decls.types.function_pointer(instruction.type, [argument.type for argument in arguments])
        if address.type.space == types.FUNCTION and not self.decls.target.code_section_pointers:
            callee = self.decl.emit("OpBitcast", type, self.id(address))
        else:
            size_type = self.decls.types.id(self.function.module.layout.size_type)
            callee = self.decl.emit(
                "OpConvertUToPtr", type, self.decl.emit("OpConvertPtrToU", size_type, self.id(address))
            )
        operands = [self.decls.types.id(instruction.type), callee, *[self.id(argument) for argument in arguments]]
        self.checked("OpFunctionPointerCallINTEL", list(operands), self.id(instruction))
        # Nothing is known of the callee.
        self.has_strict_sum = True

    def grammar_instruction(self, instruction: Instruction) -> None:
        """An "OpX", "ocl.x" or "glsl.X", checked by the builder."""
        op = instruction.op
        known = self.decls.checked_extended.get(op)
        if known is not None:
            self.begin(opcodes.EXT_INST, instruction, 2 + len(instruction.operands))
            self.words.extend(known)
            for operand in instruction.operands:
                self.words.append(self.id(operand))
            return
        if op.startswith(_CONSTANT_OPS):
            self.id(instruction)
            return
        entry = grammar.find_instruction(op)
        if entry is None:
            raise Unsupported(
                f"'{op}' has no SPIR-V form for {self.decls.target.name}",
                "compute it in another way, or for another target",
            )
        operands = self.grammar_operands(instruction)
        if op in _TYPE_FIRST:
            operands[0] = self.decls.types.id(instruction.operands[0].type)
        if entry.has_type:
            operands.insert(0, self.decls.types.id(instruction.type))
        self.checked(op, operands, self.id(instruction) if entry.has_result else 0)
        if entry.extended_set and all(kind == "IdRef" for kind in entry.operands):
            self.decls.checked_extended[op] = [self.output.import_set(entry.extended_set), entry.number]

    def grammar_operands(self, instruction: Instruction) -> list[Operand]:
        operands: list[Operand] = []
        for operand in instruction.operands:
            if isinstance(operand, Literal):
                operands.append(operand.value)
            elif isinstance(operand, Function):
                operands.append(self.decls.function(operand).id)
            else:
                result = self.id(operand)
                self.output.value_types[result] = self.decls.types.id(operand.type)
                operands.append(result)
        return operands

    def constant_operation(self, instruction: Instruction) -> int:
        type = self.decls.types.id(instruction.type)
        return self.output.intern_list(instruction.op, [type, *self.grammar_operands(instruction)])

    # Memory

    def alloca(self, instruction: Instruction) -> None:
        type = self.decls.types.id(instruction.type)
        self.checked("OpVariable", [type, "Function"], self.id(instruction))
        if not self.shader and instruction.align > self.function.module.layout.align(instruction.source):
            self.decls.align(instruction.id, instruction.align)

    def allocate(self, instruction: Instruction) -> None:
        """An array whose length is a specialisation constant, given as a pointer to its first element."""
        ids = self.decls.types
        array = self.output.intern("OpTypeArray", ids.id(instruction.source), self.id(instruction.operands[0]))
        variable = self.decl.emit("OpVariable", self.output.intern("OpTypePointer", "Function", array), "Function")
        self.decls.align(variable, instruction.align or self.function.module.layout.align(instruction.source))
        self.checked("OpBitcast", [ids.id(instruction.type), variable], self.id(instruction))

    def access_operands(self, access: Instruction, pointer: Value) -> list[int]:
        mask = _VOLATILE if access.flags & values.VOLATILE else 0
        mask |= _NONTEMPORAL if access.flags & values.NONTEMPORAL else 0
        if self.shader:
            aligned = pointer.type.space == types.PHYSICAL_BUFFER
        else:
            # Without the operand, an access is taken to have its type's own alignment.
            aligned = access.align not in (0, self.function.module.layout.align(pointer.type.element))
        return [mask | _ALIGNED, min(access.align, MAX_ALIGNMENT)] if aligned else [mask] if mask else []

    def load(self, instruction: Instruction) -> None:
        access = self.access_operands(instruction, instruction.operands[0])
        self.with_operands(opcodes.LOAD, instruction, len(access))
        self.words.extend(access)

    def store(self, instruction: Instruction) -> None:
        value, pointer = instruction.operands
        access = self.access_operands(instruction, pointer)
        self.without_result(opcodes.STORE, [self.id(pointer), self.id(value), *access])

    def element_pointer(self, instruction: Instruction) -> None:
        in_bounds = instruction.flags & values.INBOUNDS
        self.with_operands(opcodes.IN_BOUNDS_PTR_ACCESS_CHAIN if in_bounds else opcodes.PTR_ACCESS_CHAIN, instruction)

    def built_in(self, instruction: Instruction) -> None:
        variable = self.decls.built_in(instruction.detail, instruction.type)
        self.decl.depends_on(variable)
        self.begin(opcodes.LOAD, instruction, 1)
        self.words.append(variable)

    # Control flow

    def merge(self, header: Block, merge: Block) -> None:
        if header.continue_target is None:
            self.without_result(opcodes.SELECTION_MERGE, [self.label(merge), 0])
            return
        labels = [self.label(merge), self.label(header.continue_target)]
        hints = header.loop_hints or {}
        count = hints.get("llvm.loop.unroll.count", 0)
        if count == 1 or "llvm.loop.unroll.disable" in hints:
            harms = not self.shader and self.decls.target.works_round("dont-unroll")
            self.without_result(opcodes.LOOP_MERGE, [*labels, 0 if harms else _DONT_UNROLL])
        elif count and self.output.version >= (1, 4):
            self.checked("OpLoopMerge", [*labels, "Unroll|PartialCount", count])
        else:
            unroll = count or "llvm.loop.unroll.enable" in hints or "llvm.loop.unroll.full" in hints
            self.without_result(opcodes.LOOP_MERGE, [*labels, _UNROLL if unroll else 0])

    def branch(self, instruction: Instruction) -> None:
        first, last = self.label(instruction.blocks[0]), self.label(instruction.blocks[-1])
        # From SPIR-V 1.6 the two labels of a conditional branch must differ.
        if first == last:
            self.without_result(opcodes.BRANCH, [first])
        else:
            self.without_result(opcodes.BRANCH_CONDITIONAL, [self.id(instruction.operands[0]), first, last])

    def switch(self, instruction: Instruction) -> None:
        selector = instruction.operands[0]
        operands = [self.id(selector), self.label(instruction.blocks[0])]
        for index, case in enumerate(instruction.numbers):
            operands += (case & 0xFFFFFFFF, case >> 32) if selector.type.bits > 32 else (case,)
            operands.append(self.label(instruction.blocks[index + 1]))
        if len(instruction.numbers) > MAX_SWITCH_CASES:
            raise Unsupported(f"a switch has more than SPIR-V's {MAX_SWITCH_CASES} cases", "leave out --no-structurize")
        self.without_result(opcodes.SWITCH, operands)

    def ret(self, instruction: Instruction) -> None:
        if self.function.result is VOID:
            self.without_result(opcodes.RETURN, [])
        else:
            self.without_result(opcodes.RETURN_VALUE, [self.id(instruction.operands[0])])

    def unreachable(self, instruction: Instruction) -> None:
        self.without_result(opcodes.UNREACHABLE, [])


_WRITERS: Final[dict[str, Callable[[BodyWriter, Instruction], None]]] = {
    "icmp": BodyWriter.compare_integers,
    "fcmp": BodyWriter.compare_floats,
    "bitcast": BodyWriter.bitcast,
    "extractelement": BodyWriter.extract_element,
    "insertelement": BodyWriter.insert_element,
    "shufflevector": BodyWriter.shuffle,
    "extractvalue": BodyWriter.extract_value,
    "insertvalue": BodyWriter.insert_value,
    "phi": BodyWriter.phi,
    "call": BodyWriter.call,
    "callindirect": BodyWriter.call_indirect,
    "alloca": BodyWriter.alloca,
    "allocate": BodyWriter.allocate,
    "load": BodyWriter.load,
    "store": BodyWriter.store,
    "getelementptr": BodyWriter.element_pointer,
    "builtin": BodyWriter.built_in,
    "br": BodyWriter.branch,
    "switch": BodyWriter.switch,
    "ret": BodyWriter.ret,
    "unreachable": BodyWriter.unreachable,
}
