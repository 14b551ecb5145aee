"""Collectives and asynchronous copies. A sub-group has instructions for them; a work-group uses local memory."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder, Rule, helper_function
from ...ir.constants import Literal, Scalar, constant, i32, zero
from ...ir.scopes import ACQUIRE_RELEASE, BUFFER_MEMORY, LOCAL_MEMORY, SUBGROUP, WORKGROUP
from ...ir.types import BOOL, I32, LOCAL, Type, array, pointer
from ...ir.values import Instruction, Module, Value, Variable
from .memory_model import barrier, execution_scope
from .workitems import WorkItems, read, read_axis

# A work-group's size is not known here, so a scan goes through it in pieces of this many work-items.
_PIECE: Final = 256
_GROUP_OPERATIONS: Final = ("Reduce", "InclusiveScan", "ExclusiveScan")

# OpGroupX: the operation (a comparison picks the operand that it holds for), and its identity.
_COMBINERS: Final = {
    "IAdd": ("add", "zero"),
    "FAdd": ("fadd", "zero"),
    "IMulKHR": ("mul", "one"),
    "FMulKHR": ("fmul", "one"),
    "UMin": ("ult", "ones"),
    "UMax": ("ugt", "zero"),
    "SMin": ("slt", "highest"),
    "SMax": ("sgt", "lowest"),
    "FMin": ("ocl.fmin", "highest"),
    "FMax": ("ocl.fmax", "lowest"),
    "BitwiseAndKHR": ("and", "ones"),
    "BitwiseOrKHR": ("or", "zero"),
    "BitwiseXorKHR": ("xor", "zero"),
    "LogicalAndKHR": ("and", "ones"),
    "LogicalOrKHR": ("or", "zero"),
    "LogicalXorKHR": ("xor", "zero"),
}
_VOTES: Final = {"OpGroupAll": "LogicalAndKHR", "OpGroupAny": "LogicalOrKHR"}


def _identity(name: str, type: Type) -> Value:
    highest = float("inf") if type.is_float else (1 << type.bits - 1) - 1
    identities = {"zero": 0, "one": 1, "ones": -1, "highest": highest, "lowest": -highest - 1}
    return constant(type, identities[_COMBINERS[name][1]])


def _combine(builder: Builder, name: str, left: Value, right: Value) -> Value:
    op = _COMBINERS[name][0]
    if op in ("ult", "ugt", "slt", "sgt"):
        return builder.select(builder.compare(op, left, right), left, right)
    return builder.emit(op, left.type, left, right)


def _scratch(module: Module, type: Type, count: int) -> Variable:
    name = f"llspv.scratch.{type}.{count}"
    return module.variables.get(name) or module.add_variable(Variable(pointer(LOCAL), name, array(type, count)))


class _Scan:
    """Writes the function that scans or reduces one value from each work-item of the group."""

    def __init__(self, builder: Builder, name: str, type: Type) -> None:
        self.builder = builder
        self.name = name
        self.type = type
        self.scratch = _scratch(builder.module, type, _PIECE)

    def _load(self, slot: Value) -> Value:
        return self.builder.load(self.type, self.builder.element_pointer(self.type, self.scratch, slot))

    def _publish(self, condition: Value, slot: Value, value: Value) -> None:
        builder = self.builder
        builder.when(condition, lambda: builder.store(value, builder.element_pointer(self.type, self.scratch, slot)))
        barrier(builder, LOCAL_MEMORY)

    def _scan_piece(self, inside: Value, slot: Value, count: Value, value: Value) -> None:
        """Leaves the piece's inclusive scan in the scratch array, doubling the reach of each slot in turn."""
        builder = self.builder

        def double(state: list[Value]) -> list[Value]:
            reach, own = state
            active = builder.and_(inside, builder.compare("uge", slot, reach))
            earlier = self._load(builder.select(active, builder.sub(slot, reach), 0))
            combined = builder.select(active, _combine(builder, self.name, earlier, own), own)
            barrier(builder, LOCAL_MEMORY)
            self._publish(active, slot, combined)
            return [builder.shl(reach, 1), combined]

        self._publish(inside, slot, value)
        builder.loop([i32(1), value], lambda state: builder.compare("ult", state[0], count), double)

    def write(self, operation: str, value: Value, size: Value) -> Value:
        builder = self.builder
        index = read(builder, "LocalInvocationIndex")

        def piece(state: list[Value]) -> list[Value]:
            start, total, result = state
            slot, left = builder.sub(index, start), builder.sub(size, start)
            inside = builder.compare("ult", slot, _PIECE)
            count = builder.select(builder.compare("ult", left, _PIECE), left, _PIECE)
            self._scan_piece(inside, slot, count, value)
            if operation != "Reduce":
                last = builder.sub(slot, int(operation == "ExclusiveScan"))
                has_prefix = builder.compare("ult", last, _PIECE)
                prefix = _combine(builder, self.name, total, self._load(builder.select(has_prefix, last, 0)))
                result = builder.select(inside, builder.select(has_prefix, prefix, total), result)
            total = _combine(builder, self.name, total, self._load(builder.sub(count, 1)))
            barrier(builder, LOCAL_MEMORY)
            return [builder.add(start, _PIECE), total, result]

        identity = _identity(self.name, self.type)
        state = builder.loop([i32(0), identity, identity], lambda state: builder.compare("ult", state[0], size), piece)
        return state[1 if operation == "Reduce" else 2]


def _shuffle(builder: Builder, value: Value, lane: Value) -> Value:
    """A broadcast's lane must be a constant, unless the device has a feature for it; a shuffle's need not."""
    op = "OpGroupNonUniformBroadcast" if isinstance(lane, Scalar) else "OpGroupNonUniformShuffle"
    return builder.keep(Instruction(op, value.type, [i32(SUBGROUP), value, builder.resize(lane, I32)]))


def _wait(builder: Builder, instruction: Instruction) -> Value:
    """Each work-item has made its share of every copy, so a barrier completes them."""
    semantics = i32(ACQUIRE_RELEASE | LOCAL_MEMORY | BUFFER_MEMORY)
    return builder.emit("OpControlBarrier", instruction.type, instruction.operands[0], i32(WORKGROUP), semantics)


class Groups:
    def __init__(self, work_items: WorkItems) -> None:
        self.work_items = work_items

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {f"OpGroup{name}": self._arithmetic for name in _COMBINERS}
        return rules | {
            "OpGroupAll": self._vote,
            "OpGroupAny": self._vote,
            "OpGroupBroadcast": self._broadcast,
            "OpGroupNonUniformBroadcast": self._broadcast,
            "OpGroupAsyncCopy": self._copy,
            "OpGroupWaitEvents": _wait,
            "ocl.prefetch": lambda builder, instruction: DROP,
        }

    def _scan(self, builder: Builder, name: str, operation: str, value: Value) -> Value:
        if value.type.is_vector:
            lanes = [self._scan(builder, name, operation, lane) for lane in builder.split(value)]
            return builder.construct(value.type, lanes)
        if value.type is BOOL:
            word = self._scan(builder, name, operation, builder.resize(value, I32))
            return builder.compare("ne", word, 0)
        type = value.type

        def body(inner: Builder, arguments: list[Value]) -> Value:
            return _Scan(inner, name, type).write(operation, *arguments)

        function = helper_function(builder.module, f"work_group.{name}.{operation}.{type}", type, [type, I32], body)
        return builder.call(function, value, self.work_items.group_size(builder))

    def _arithmetic(self, builder: Builder, instruction: Instruction) -> Value:
        scope, kind, value = instruction.operands
        name = instruction.op.removeprefix("OpGroup")
        if execution_scope(scope) == SUBGROUP:
            return builder.emit(f"OpGroupNonUniform{name.removesuffix('KHR')}", value.type, scope, kind, value)
        assert isinstance(kind, Literal)
        operation = dict(enumerate(_GROUP_OPERATIONS)).get(kind.value) if isinstance(kind.value, int) else kind.value
        if operation is None or operation not in _GROUP_OPERATIONS:
            raise Unsupported(f"a work-group has no group operation {kind.value}", "use a reduction or a scan")
        return self._scan(builder, name, operation, value)

    def _vote(self, builder: Builder, instruction: Instruction) -> Value:
        scope, predicate = instruction.operands
        if execution_scope(scope) == SUBGROUP:
            return builder.emit(instruction.op.replace("Group", "GroupNonUniform"), BOOL, scope, predicate)
        return self._scan(builder, _VOTES[instruction.op], "Reduce", predicate)

    def _broadcast(self, builder: Builder, instruction: Instruction) -> Value:
        scope, value, source = instruction.operands
        if execution_scope(scope) == SUBGROUP:
            return _shuffle(builder, value, source)
        # Axes that the id leaves out are 0.
        wanted = [*[builder.resize(lane, I32) for lane in builder.split(source)], i32(0), i32(0)]
        x, y, z = [builder.compare("eq", read_axis("LocalInvocationId", builder, at), wanted[at]) for at in range(3)]
        slot = _scratch(builder.module, value.type, 1)
        builder.when(builder.and_(builder.and_(x, y), z), lambda: builder.store(value, slot))
        barrier(builder, LOCAL_MEMORY)
        result = builder.load(value.type, slot)
        barrier(builder, LOCAL_MEMORY)
        return result

    def _copy(self, builder: Builder, instruction: Instruction) -> Value:
        """The work-items take the elements in turn. The stride is that of the global side."""
        scope, destination, source, count, stride, _ = instruction.operands
        if execution_scope(scope) == SUBGROUP:
            raise Unsupported("a shader has no asynchronous copy by a sub-group", "copy with the whole work-group")
        element, size = instruction.source, self.work_items.group_size(builder)
        # Local memory bounds the count.
        count = builder.resize(count, I32)

        def address(base: Value, index: Value) -> Value:
            if base.type.space != LOCAL:
                index = builder.mul(builder.resize(index, stride.type), stride)
            return builder.element_pointer(element, base, index)

        def step(state: list[Value]) -> list[Value]:
            builder.store(builder.load(element, address(source, state[0])), address(destination, state[0]))
            return [builder.add(state[0], size)]

        first = read(builder, "LocalInvocationIndex")
        builder.loop([first], lambda state: builder.compare("ult", state[0], count), step)
        return zero(instruction.type)
