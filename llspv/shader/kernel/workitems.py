"""OpenCL's built-in variables, from a shader's 32-bit ones and from specialisation constants."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule
from ...ir.constants import Aggregate, Scalar, constant, i32
from ...ir.scopes import SUBGROUP
from ...ir.types import BOOL, I32, PRIVATE, Type, pointer, vector
from ...ir.values import Block, Function, Instruction, Module, Value, Variable
from ..spec_ids import SpecIds
from .entry_points import known_sizes

_AXES: Final = "xyz"
_THREE: Final = vector(I32, 3)
_BALLOT: Final = vector(I32, 4)
_SUBGROUP_BUILTINS: Final = {
    "SubgroupMaxSize": "SubgroupSize",
    "NumSubgroups": "NumSubgroups",
    "SubgroupId": "SubgroupId",
    "SubgroupLocalInvocationId": "SubgroupLocalInvocationId",
    **{f"Subgroup{test}Mask": f"Subgroup{test}Mask" for test in ("Eq", "Ge", "Gt", "Le", "Lt")},
}


class _Dimensions(Value):
    """Stands for a three-lane built-in of which only single lanes are taken."""

    def __init__(self, type: Type, lane: Callable[[Builder, int], Value]) -> None:
        super().__init__(type)
        self.lane = lane


def read(builder: Builder, name: str, type: Type = I32) -> Value:
    """A built-in as a shader has it."""
    instruction = Instruction("builtin", type, [])
    instruction.detail, instruction.location = name, builder.location
    return builder.keep(instruction)


def read_axis(name: str, builder: Builder, axis: int) -> Value:
    return builder.extract(read(builder, name, _THREE), axis)


class WorkItems:
    def __init__(self, module: Module, kernels: list[Function], spec_ids: SpecIds) -> None:
        self.module = module
        self.kernels = kernels
        # The built-ins that are used other than by taking one lane.
        self.whole = {
            operand
            for function in module.definitions()
            for block in (function.blocks if "builtin" in function.ops else [])
            for each in block.instructions
            for operand in each.operands
            if isinstance(operand, Instruction) and operand.op == "builtin" and each.op != "extractelement"
        }
        self.spec_ids = spec_ids
        self.sizes = known_sizes(kernels)
        required = [kernel.required_size() for kernel in kernels]
        defaults = next((size for size in required if size), (1, 1, 1))
        sizes = [spec_ids.constant(f"workgroup_size_{_AXES[axis]}", defaults[axis]) for axis in range(3)]
        self.size = Aggregate(_THREE, sizes)
        self.size.decorations = (("BuiltIn", "WorkgroupSize"),)
        self.size_varies = not all(required)
        self.subgroup_size: Variable | None = None

    def rules(self) -> dict[str, Rule]:
        return {"builtin": self._builtin, "extractelement": _lane}

    def local_size(self, builder: Builder, axis: int) -> Value:
        size = self.sizes.get(builder.function)
        if size:
            return i32(size[axis])
        self.size_varies = True
        # GLSL names the built-in but not its constants, and without the copy SPIRV-Cross would use those.
        return builder.extract(builder.emit("OpCopyObject", _THREE, self.size), axis)

    def group_size(self, builder: Builder) -> Value:
        """The number of work-items in the work-group."""
        x, y, z = [self.local_size(builder, axis) for axis in range(3)]
        return builder.mul(builder.mul(x, y), z)

    # A host may run one launch as several dispatches, for a partial last group or past the device's group count.
    # Constants then say where a dispatch lies in the launch. At their default, 0, the dispatch is the launch.

    def _constant(self, name: str, axis: int) -> Value:
        return self.spec_ids.constant(f"{name}_{_AXES[axis]}", 0)

    def _of_launch(self, builder: Builder, name: str, axis: int, of_dispatch: Value) -> Value:
        given = self._constant(name, axis)
        return builder.select(builder.compare("eq", given, i32(0)), of_dispatch, given)

    def _global_offset(self, builder: Builder, axis: int) -> Value:
        return builder.sub(self._constant("global_offset", axis), self._constant("first_item", axis))

    def _global_id(self, builder: Builder, axis: int, start: str = "global_offset") -> Value:
        return builder.add(read_axis("GlobalInvocationId", builder, axis), self._constant(start, axis))

    def _group_id(self, builder: Builder, axis: int) -> Value:
        return builder.add(read_axis("WorkgroupId", builder, axis), self._constant("first_group", axis))

    def _num_groups(self, builder: Builder, axis: int) -> Value:
        return self._of_launch(builder, "num_groups", axis, read_axis("NumWorkgroups", builder, axis))

    def _enqueued_size(self, builder: Builder, axis: int) -> Value:
        own = self.local_size(builder, axis)
        return own if isinstance(own, Scalar) else self._of_launch(builder, "enqueued_size", axis, own)

    def _global_size(self, builder: Builder, axis: int) -> Value:
        own = builder.mul(read_axis("NumWorkgroups", builder, axis), self.local_size(builder, axis))
        return self._of_launch(builder, "global_size", axis, own)

    def _global_linear_id(self, builder: Builder, type: Type) -> Value:
        ids = [self._global_id(builder, axis, "first_item") for axis in range(3)]
        index = builder.resize(ids[2], type)
        for axis in (1, 0):
            rows = builder.mul(index, builder.resize(self._global_size(builder, axis), type))
            index = builder.add(rows, builder.resize(ids[axis], type))
        return index

    def _enqueued_subgroups(self, builder: Builder) -> Value:
        x, y, z = [self._enqueued_size(builder, axis) for axis in range(3)]
        items, width = builder.mul(builder.mul(x, y), z), read(builder, "SubgroupSize")
        filled = builder.emit("udiv", I32, builder.add(items, builder.sub(width, i32(1))), width)
        return builder.select(
            builder.compare("eq", items, self.group_size(builder)), read(builder, "NumSubgroups"), filled
        )

    def _actual_subgroup_size(self, builder: Builder) -> Value:
        if self.subgroup_size is None:
            self.subgroup_size = self.module.add_variable(Variable(pointer(PRIVATE), "llspv.sub_group_size", I32))
        return builder.load(I32, self.subgroup_size)

    def _builtin(self, builder: Builder, instruction: Instruction) -> Value:
        name, type = instruction.detail, instruction.type
        lane = partial(_BY_DIMENSION[name], self) if name in _BY_DIMENSION else None
        if lane is not None and instruction not in self.whole:
            return _Dimensions(type, lane)
        if lane is not None:
            return builder.construct(type, [builder.resize(lane(builder, axis), type.element) for axis in range(3)])
        if name == "GlobalLinearId":
            return self._global_linear_id(builder, type)
        if "Subgroup" in name:
            self.module.capabilities.add("GroupNonUniformBallot" if type.is_vector else "GroupNonUniform")
        if name == "WorkDim":
            value = self.spec_ids.constant("work_dim", 3)
        elif name == "LocalInvocationIndex":
            value = read(builder, name)
        elif name == "SubgroupSize":
            value = self._actual_subgroup_size(builder)
        elif name == "NumEnqueuedSubgroups":
            value = self._enqueued_subgroups(builder)
        elif name in _SUBGROUP_BUILTINS:
            value = read(builder, _SUBGROUP_BUILTINS[name], type.with_scalar(I32))
        else:
            raise Unsupported(f"a compute shader has no built-in {name}", "pass the value as a kernel argument")
        return builder.resize(value, type.scalar)

    def finish(self) -> None:
        if self.size_varies:
            # This overrides the LocalSize of every entry point, so the host sets the size for each of them.
            self.module.pinned.append(self.size)
        if self.subgroup_size is not None:
            for kernel in self.kernels:
                _count_subgroup(kernel, self.subgroup_size)


_BY_DIMENSION: Final[dict[str, Callable[[WorkItems, Builder, int], Value]]] = {
    "GlobalInvocationId": WorkItems._global_id,
    "GlobalOffset": WorkItems._global_offset,
    "GlobalSize": WorkItems._global_size,
    "LocalInvocationId": lambda _, builder, axis: read_axis("LocalInvocationId", builder, axis),
    "WorkgroupSize": WorkItems.local_size,
    "EnqueuedWorkgroupSize": WorkItems._enqueued_size,
    "WorkgroupId": WorkItems._group_id,
    "NumWorkgroups": WorkItems._num_groups,
}


def _lane(builder: Builder, instruction: Instruction) -> Value | None:
    dimensions, index = instruction.operands
    if not isinstance(dimensions, _Dimensions):
        return None
    if isinstance(index, Scalar):
        return builder.resize(dimensions.lane(builder, index.bits % 3), instruction.type)
    every = builder.construct(_THREE, [dimensions.lane(builder, axis) for axis in range(3)])
    return builder.resize(builder.emit("extractelement", I32, every, index), instruction.type)


def _count_subgroup(kernel: Function, size: Variable) -> None:
    """A shader's SubgroupSize is only an upper bound. Before any branch, a ballot counts the real members."""
    builder = Builder(kernel, Block())
    members = builder.spirv("OpGroupNonUniformBallot", _BALLOT, i32(SUBGROUP), constant(BOOL, 1))
    builder.store(builder.spirv("OpGroupNonUniformBallotBitCount", I32, i32(SUBGROUP), "Reduce", members), size)
    entry = kernel.blocks[0]
    entry.instructions = builder.block.instructions + entry.instructions
