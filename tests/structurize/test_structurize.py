"""The structuriser on its own: the same behaviour, SPIR-V's rules for shaders, and no more labels than needed."""

import gc
import random
import subprocess
import sys

import networkx
import pytest
from flow.functions import build, interpret, validate_as_shader
from flow.graphs import STRESS_SHAPES, StructuredProgram, nested_loops, random_graph, wide_switch
from support import ROOT, run_tool, validate

import llspv
from llspv import structurize as structuriser
from llspv.caches import CACHES
from llspv.diagnostics import Unsupported
from llspv.ir.builder import Builder
from llspv.ir.cfg import order_blocks
from llspv.ir.constants import i32
from llspv.ir.types import BOOL, I32, VOID
from llspv.ir.values import Block, Function, Module
from llspv.structurize.dominators import NETWORKX_NODES, DominatorTree
from llspv.structurize.draw import draw_cfg
from llspv.structurize.graph import Flow, Graph
from llspv.structurize.placement import Context, Edge
from llspv.target import ENVIRONMENTS, MAX_SWITCH_CASES


def structurize(function, target=ENVIRONMENTS["opencl"]):
    function.module.functions[function.name] = function
    structuriser.structurize(function, structuriser.Convergence(function.module), target)


def structured(graph, seed=0, runs=4, limit=60, **options):
    """The graph as a structured function, checked to behave as before and to hold each block's work once."""
    function = build(graph, random.Random(seed), **options)
    before = [interpret(function, run, limit) for run in range(runs)]
    structurize(function)
    assert [interpret(function, run, limit) for run in range(runs)] == before, graph
    work = [found.operands[0].bits for block in function.blocks for found in block.instructions if found.op == "mix"]
    assert len(work) == len(set(work))
    return function


def constructs(function):
    """By block: the headers of the constructs that it is in, outermost first."""
    headers, found = [], {}
    for block in function.blocks:
        if headers and headers[-1].merge is block:
            headers.pop()
        if block.merge:
            headers.append(block)
        found[block] = headers.copy()
    return found


def named(function, node):
    return next(block for block in function.blocks if block.name == f"%{node}")


def loops_around(function, node):
    return [header.name for header in constructs(function)[named(function, node)] if header.continue_target]


def has_label(function):
    return "icmp" in function.ops


def size(function):
    return sum(2 + len(found.operands) + len(found.blocks) for block in function.blocks for found in block.instructions)


@pytest.mark.parametrize("first_seed", range(0, 900, 300))
def test_random_graphs(first_seed):
    functions = []
    for seed in range(first_seed, first_seed + 300):
        rng = random.Random(seed)
        graph = random_graph(rng, rng.randint(2, rng.choice([8, 20, 50])))
        barriers = {node for node in range(len(graph)) if seed % 2 and rng.random() < 0.15}
        functions.append(structured(graph, seed, barriers=barriers, bare_returns=0.5))
    validate_as_shader(functions)


def test_large_random_graphs():
    """These are deep and tangled enough to be flattened, and to keep some values in memory."""
    rngs = [random.Random(seed) for seed in range(4)]
    graphs = [[[1, 150], *[[rng.randint(1, 300), node + 1] for node in range(1, 300)], []] for rng in rngs]
    barriers = [range(0, 300, step) for step in (1000, 50, 7, 2)]
    functions = [
        structured(graph, runs=10, limit=300, barriers=some) for graph, some in zip(graphs, barriers, strict=True)
    ]
    assert any("alloca" in function.ops for function in functions)
    validate_as_shader(functions)


def test_structured_programs_need_no_label():
    functions = [structured(StructuredProgram(random.Random(seed), returns=False).graph, seed) for seed in range(400)]
    assert not any(map(has_label, functions))
    validate_as_shader(functions[:150])


def test_structured_programs_with_returns():
    functions = [
        structured(StructuredProgram(random.Random(seed)).graph, seed, bare_returns=0.5) for seed in range(300)
    ]
    assert sum(map(has_label, functions)) <= 1
    validate_as_shader(functions[:150])


@pytest.mark.parametrize(
    ("graph", "added"),
    [
        pytest.param([[1, 2], [3], [3], []], 0, id="if-else"),
        pytest.param([[1], [1, 2], []], 0, id="one-block-loop"),
        pytest.param([[1], [2, 4], [3], [1], []], 0, id="for"),
        pytest.param([[1], [2, 5], [5, 3], [4], [1], []], 0, id="break"),
        pytest.param([[4, 1, 2, 3], [2], [4], [4], []], 0, id="fall-through"),
        pytest.param([[1, 3], [2, 3], [3], []], 1, id="nested-ifs"),
        pytest.param([[1, 3], [2, 3], [4], [4], []], 2, id="and-else"),
        pytest.param([[2, 1], [2, 3], [4], [4], []], 2, id="or-else"),
    ],
)
def test_common_shapes_gain_few_blocks(graph, added):
    function = structured(graph)
    assert not has_label(function)
    assert len(function.blocks) == len(graph) + added


@pytest.mark.parametrize("name", STRESS_SHAPES)
def test_stress_shapes_stay_shallow_and_linear(name):
    small, large = (structured(STRESS_SHAPES[name](count), limit=400) for count in (150, 600))
    assert max(map(len, constructs(large).values())) < 80
    assert size(large) < 5.5 * size(small)
    validate_as_shader([structured(STRESS_SHAPES[name](70))])


@pytest.mark.parametrize("count", [*range(2, 40), NETWORKX_NODES + 200])
def test_dominators_are_those_of_the_whole_graph(count):
    rng = random.Random(count)
    for _ in range(20):
        successors = [[] for _ in range(count)]
        for node in range(1, count):
            for source in rng.sample(range(max(node - 6, 0), node), min(node, rng.choice([1, 1, 2, 3]))):
                successors[source].append(node)
        edges = networkx.DiGraph([(node, target) for node in range(count) for target in successors[node]])
        found = DominatorTree(Flow(Graph(successors, {}))).parent
        assert dict(enumerate(found)) == {0: 0} | networkx.immediate_dominators(edges, 0)


def test_the_spare_networkx_graph_is_empty_and_goes_with_the_caches(monkeypatch):
    def spare_sizes():
        return [len(each) for table in CACHES._tables for each in table.values() if isinstance(each, networkx.Graph)]

    def interrupt(*_):
        raise KeyboardInterrupt

    two_joins = [[1, 2], [2, 3], [3], []]
    structured(two_joins)
    assert spare_sizes() == [0]
    CACHES.drop()
    assert spare_sizes() == []
    structured(two_joins)
    monkeypatch.setattr(networkx, "immediate_dominators", interrupt)
    with pytest.raises(KeyboardInterrupt):
        DominatorTree(Flow(Graph(two_joins, {})))
    assert spare_sizes() == []


def test_placement_leaves_nothing_for_the_cycle_collector():
    function = build([[1], [2, 3, 4], [3], [1, 4], []], random.Random(0))
    gc.collect()
    gc.disable()
    try:
        structurize(function)
        assert not any(isinstance(each, (Context, Edge)) for each in gc.get_objects())
    finally:
        gc.enable()


def test_barriers_keep_their_loops_and_follow_a_merge():
    for seed in range(200):
        rng = random.Random(seed)
        graph = StructuredProgram(rng, depth=3).graph
        edges = networkx.DiGraph([(node, target) for node, targets in enumerate(graph) for target in targets])
        edges.add_node(0)
        edges = edges.subgraph(networkx.descendants(edges, 0) | {0})
        barrier = rng.choice(list(edges))
        function = structured(graph, seed, barriers={barrier})
        block = named(function, barrier)
        loops = [header for header in constructs(function)[block] if header.continue_target]
        assert bool(loops) == any(networkx.has_path(edges, target, barrier) for target in graph[barrier])
        for header in loops:
            inside = {found for found, headers in constructs(function).items() if header in headers}
            body = networkx.DiGraph([(source, target) for source in inside for target in source.successors])
            assert networkx.has_path(body.subgraph(inside), block, header.continue_target)
        earlier = function.blocks[: function.blocks.index(block)]
        if sum(block in source.successors for source in earlier) > 1:
            assert any(header.merge is block for header in earlier)


SEARCH = [[1], [2, 4], [3, 1], [4], []]


def test_a_loop_exit_stays_inside_unless_it_is_convergent():
    assert loops_around(structured(SEARCH), 3) == ["%1"]
    assert loops_around(structured(SEARCH, barriers={3}), 3) == []


@pytest.mark.parametrize(
    ("op", "convergent"),
    [("OpControlBarrier", True), ("OpGroupNonUniformIAdd", True), ("OpDPdx", True), ("OpMemoryBarrier", False)],
)
def test_convergence_follows_calls(op, convergent):
    function = build(SEARCH, random.Random(0))
    callee = None
    for name in ("inner", "outer"):
        caller = function.module.functions[name] = Function(function.module, name, VOID, [])
        caller.blocks.append(Block())
        builder = Builder(caller, caller.blocks[0])
        builder.call(callee) if callee else builder.emit(op, VOID)
        builder.ret()
        callee = caller
    builder = Builder(function, named(function, 3))
    terminator = builder.block.instructions.pop()
    builder.call(callee)
    builder.keep(terminator)
    structurize(function)
    assert loops_around(function, 3) == ([] if convergent else ["%1"])


def test_a_cycle_that_avoids_the_barrier_gets_its_own_loop():
    function = structured([[1], [1, 2], [1, 3], []], barriers={2})
    assert len(loops_around(function, 1)) == 2
    assert len(loops_around(function, 2)) == 1
    validate_as_shader([function])


@pytest.mark.parametrize("graph", [[[1], [2, 3], [3], [1, 4], []], [[1, 2], [2], [1, 3], []]])
def test_loop_hints_end_on_the_loop_header(graph):
    function = build(graph, random.Random(0))
    named(function, 1).loop_hints = {"llvm.loop.unroll.count": 4}
    structurize(function)
    assert [block.loop_hints for block in function.blocks if block.continue_target] == [{"llvm.loop.unroll.count": 4}]


def test_blocks_in_any_order_and_terminators_that_end_the_invocation():
    function = build([[2, 3], [3], [4, 4], [], [3, 5], []], random.Random(0))
    function.blocks[1:] = function.blocks[:0:-1]
    named(function, 5).instructions[-1].op = "OpKill"
    structurize(function)
    assert [block.name for block in function.blocks if block.name] == ["%0", "%2", "%4", "%5", "%3"]
    assert named(function, 2).successors == [named(function, 4)]


def test_nesting_up_to_the_limit():
    assert max(map(len, constructs(structured(nested_loops(1023), runs=1)).values())) == 1023
    for depth in (1024, 5000):
        with pytest.raises(Unsupported, match="nested more than 1023"):
            structurize(build(nested_loops(depth), random.Random(0)))


def test_a_switch_over_the_case_limit_is_split():
    function = structured(wide_switch(MAX_SWITCH_CASES + 601), runs=30)
    switches = [block.instructions[-1] for block in function.blocks if block.instructions[-1].op == "switch"]
    assert [len(switch.numbers) for switch in switches] == [MAX_SWITCH_CASES, 600]
    assert not has_label(function)


def test_a_phi_too_wide_for_an_instruction_goes_through_memory():
    count = 33000
    function = Function(Module("spir64", 64), "f", I32, [])
    builder = Builder(function, Block())
    *steps, last = [Block() for _ in range(count + 1)]
    for index, step in enumerate(steps):
        builder.start(step)
        builder.branch(builder.emit("pick", BOOL, i32(2)), steps[index + 1] if index + 1 < count else last, last)
    builder.start(last)
    builder.ret(builder.emit("mix", I32, builder.phi([i32(index) for index in range(count)], steps)))
    before = [interpret(function, run) for run in range(20)]
    structurize(function)
    assert [interpret(function, run) for run in range(20)] == before
    assert not any(block.phis() for block in function.blocks)


def dumped(ir, **options):
    dumps = []
    validate(llspv.translate(ir, dump_after="structurize", on_dump=dumps.append, **options))
    return dumps[0]


@pytest.mark.parametrize(("workarounds", "returns"), [("", 1), ("-aggregate-returns", 2)])
def test_a_struct_is_returned_in_one_place_unless_the_workaround_is_off(workarounds, returns):
    ir = (ROOT / "tests/structurize/snapshots/struct_returns.ll").read_text()
    assert dumped(ir, workarounds=workarounds).count("ret ") == returns


@pytest.mark.parametrize(("workarounds", "has_undefined"), [("", False), ("-undefined-phis", True)])
def test_a_dispatch_loop_has_no_undefined_phi_unless_the_workaround_is_off(workarounds, has_undefined):
    ir = (ROOT / "tests/structurize/snapshots/two_entries.ll").read_text()
    phis = [line for line in dumped(ir, workarounds=workarounds).splitlines() if "phi" in line]
    assert any("undef" in line for line in phis) == has_undefined


def test_networkx_is_not_imported_without_a_join():
    script = "import llspv, sys; llspv.translate(sys.stdin.read()); assert 'networkx' not in sys.modules"
    ir = """target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %skip = icmp eq i32 %n, 0
  br i1 %skip, label %done, label %work
work:
  store i32 %n, ptr addrspace(1) %out
  br label %done
done:
  ret void
}"""
    subprocess.run([sys.executable, "-c", script], input=ir, text=True, cwd=ROOT, check=True)


def test_drawings_mark_constructs_and_escape_names():
    function = build([[1], [2, 3], [3], [1, 4, 5], [5], []], random.Random(0))
    function.name = 'a "quoted\\'
    function.blocks[2].name = '%"<b>&amp; \\N\n\udcff'
    order_blocks(function)
    before = run_tool("dot", "-Tsvg", stdin=draw_cfg(function).encode()).decode()
    structurize(function)
    after = run_tool("dot", "-Tsvg", stdin=draw_cfg(function).encode()).decode()
    assert ">%&quot;&lt;b&gt;&amp;amp; \\N\\n\\udcff<" in before
    assert "cluster" not in before
    assert all(f">{mark}<" in after for mark in ("loop", "if", "switch", "merge", "continue"))
