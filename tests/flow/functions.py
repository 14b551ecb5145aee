"""Fills a graph with instructions, interprets the result, and spells it as a shader for spirv-val."""

import random

import networkx
from support import run_tool, validate

from llspv.ir.builder import Builder
from llspv.ir.constants import Scalar, Undef, i32
from llspv.ir.types import BOOL, I32, VOID
from llspv.ir.values import Block, Function, Module


def _dominators(graph):
    """The parent of each reachable node. Large graphs, on which networkx is slow, get a safe subset."""
    edges = networkx.DiGraph([(node, target) for node, targets in enumerate(graph) for target in targets])
    edges.add_node(0)
    if len(graph) < 1000:
        return networkx.immediate_dominators(edges, 0)
    return {node: next(iter(edges.pred[node])) if len(edges.pred[node]) == 1 else 0 for node in edges if node}


def build(graph, rng, barriers=(), bare_returns=0.0):
    """A function whose block n is named %n. Each block mixes values of its dominators, and shows the result.

    The operation `mix` stands for arithmetic, `show` for a side effect, and `pick` for a decision.
    """
    function = Function(Module("spir64", 64), "f", I32, [])
    function.blocks = blocks = [Block(f"%{node}") for node in range(len(graph))]
    parents = _dominators(graph)
    sources = [[] for _ in graph]
    for node, targets in enumerate(graph):
        for target in targets:
            sources[target].append(node)
    builders = [Builder(function, block) for block in blocks]
    values, phis = {}, []

    def available(node):
        while node in parents and (not values[node] or rng.random() < 0.6):
            node = parents[node]
        return rng.choice(values[node] or [i32(1)])

    for node, builder in enumerate(builders):
        count = rng.randint(0, 2) if sources[node] else 0
        values[node] = [builder.phi([i32(0)], [blocks[source] for source in sources[node]]) for _ in range(count)]
        phis += [(node, phi) for phi in values[node]]
        if graph[node] or rng.random() >= bare_returns:
            values[node].append(builder.emit("mix", I32, i32(node), *values[node]))
    for node, builder in enumerate(builders):
        last = builder.block.instructions[-1:]
        if last and last[0].op == "mix":
            last[0].operands += [available(parents[node]), available(parents[node])] if node in parents else []
            builder.emit("show", VOID, last[0])
        if node in barriers:
            builder.emit("OpControlBarrier", VOID)
        _terminate(builder, [blocks[target] for target in graph[node]], available(node))
    for node, phi in phis:
        incoming = {source: available(source) if rng.random() < 0.8 else i32(source) for source in sources[node]}
        phi.operands = [incoming[source] for source in sources[node]]
    return function


def _terminate(builder, targets, result):
    if not targets:
        builder.ret(result)
    elif len(targets) == 1:
        builder.jump(targets[0])
    elif len(targets) == 2:
        builder.branch(builder.emit("pick", BOOL, i32(2)), *targets)
    else:
        builder.terminate("switch", [builder.emit("pick", I32, i32(len(targets)))], targets, (*range(1, len(targets)),))


def interpret(function, seed, limit=60):
    """Fewer than `limit` values: those shown, then the result. Using an undefined value fails."""
    rng, shown, state, memory = random.Random(seed), [], {}, {}
    # Long runs of one decision reach the far end of a chain.
    bias = rng.choice([0, 0, 0.95])

    def get(value):
        return value.bits if isinstance(value, Scalar) else None if isinstance(value, Undef) else state[value]

    previous, block = None, function.blocks[0]
    while len(shown) < limit:
        phis = block.phis()
        state.update([(phi, get(phi.operands[phi.blocks.index(previous)])) for phi in phis])
        for instruction in block.instructions[len(phis) :]:
            op = instruction.op
            if op in ("load", "store"):
                if op == "store":
                    memory[instruction.operands[1]] = get(instruction.operands[0])
                state[instruction] = memory.get(instruction.operands[-1])
                continue
            operands = [get(operand) for operand in instruction.operands]
            assert None not in operands
            if op == "show":
                shown += operands
            elif op == "pick":
                state[instruction] = 1 if rng.random() < bias else rng.randrange(operands[0])
            elif op in _OPERATIONS:
                state[instruction] = _OPERATIONS[op](*operands)
        if op == "ret":
            return [*shown, *operands][: limit - 1]
        if op == "switch":
            slot = instruction.numbers.index(operands[0]) + 1 if operands[0] in instruction.numbers else 0
        else:
            slot = 1 - operands[0] if operands else 0
        previous, block = block, instruction.blocks[slot]
    return shown[: limit - 1]


_OPERATIONS = {
    "mix": lambda *operands: hash(operands) % 2**32,
    "icmp": lambda left, right: int(left == right),
    "select": lambda condition, if_true, if_false: if_true if condition else if_false,
}

_PREAMBLE = """OpCapability Shader
OpExtension "SPV_KHR_maximal_reconvergence"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpExecutionMode %main MaximallyReconvergesKHR
%void = OpTypeVoid
%i1 = OpTypeBool
%i32 = OpTypeInt 32 0
%slot = OpTypePointer Function %i32
%entry = OpTypeFunction %void
%helper = OpTypeFunction %i32
%undef = OpUndef %i32"""
_OPCODES = {
    "icmp": "OpIEqual", "select": "OpSelect", "load": "OpLoad", "ret": "OpReturnValue", "unreachable": "OpUnreachable",
}  # fmt: skip


class _Assembly:
    def __init__(self):
        self.ids, self.constants, self.lines = {}, {}, []

    def id(self, item):
        if isinstance(item, Scalar):
            return self.constants.setdefault(item.bits, f"%c{item.bits}")
        return "%undef" if isinstance(item, Undef) else self.ids.setdefault(item, f"%v{len(self.ids)}")

    def function(self, function):
        self.lines.append(f"{self.id(function)} = OpFunction %i32 None %helper")
        slots = [found for block in function.blocks for found in block.instructions if found.op == "alloca"]
        for block in function.blocks:
            self.lines.append(f"{self.id(block)} = OpLabel")
            self.lines += [f"{self.id(slot)} = OpVariable %slot Function" for slot in slots]
            slots = []
            self.lines += [self.instruction(instruction) for instruction in block.instructions[:-1]]
            if block.continue_target:
                self.lines.append(f"OpLoopMerge {self.id(block.merge)} {self.id(block.continue_target)} None")
            elif block.merge:
                self.lines.append(f"OpSelectionMerge {self.id(block.merge)} None")
            self.lines.append(self.instruction(block.instructions[-1]))
        self.lines.append("OpFunctionEnd")

    def instruction(self, instruction):
        op, operands, blocks = (
            instruction.op,
            [*map(self.id, instruction.operands)],
            [*map(self.id, instruction.blocks)],
        )
        if op in ("alloca", "show", "OpControlBarrier"):
            return ""
        if op == "mix":
            return "\n".join([
                *[f"{self.id(instruction)}_{index} = OpNot %i32 {operand}" for index, operand in enumerate(operands)],
                f"{self.id(instruction)} = OpUndef %i32",
            ])  # fmt: skip
        if op == "pick":
            opcode, operands = "OpUndef", []
        elif op == "phi":
            opcode, operands = "OpPhi", [f"{value} {block}" for value, block in zip(operands, blocks, strict=True)]
        elif op == "store":
            opcode, operands = "OpStore", operands[::-1]
        elif op == "br":
            opcode, operands = "OpBranchConditional" if operands else "OpBranch", operands + blocks
        elif op == "switch":
            cases = [f"{value} {block}" for value, block in zip(instruction.numbers, blocks[1:], strict=True)]
            opcode, operands = "OpSwitch", [*operands, blocks[0], *cases]
        else:
            opcode = _OPCODES[op]
        result = "" if instruction.type is VOID else f"{self.id(instruction)} = "
        return " ".join([result + opcode, f"%{instruction.type}" if result else "", *operands])


def validate_as_shader(functions):
    assembly = _Assembly()
    for function in functions:
        assembly.function(function)
    calls = [f"%call{index} = OpFunctionCall %i32 {assembly.id(function)}" for index, function in enumerate(functions)]
    constants = [f"{name} = OpConstant %i32 {bits}" for bits, name in assembly.constants.items()]
    main = ["%main = OpFunction %void None %entry", "%start = OpLabel", *calls, "OpReturn", "OpFunctionEnd"]
    text = "\n".join([_PREAMBLE, *constants, *main, *assembly.lines])
    validate(run_tool("spirv-as", "--target-env", "vulkan1.3", "-o", "-", "-", stdin=text.encode()), "vulkan1.3")
