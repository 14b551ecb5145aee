"""The verifier catches each kind of broken IR. That it passes on sound IR, every other test shows."""

from types import SimpleNamespace

import pytest

import llspv
from llspv import pipeline
from llspv.ir.builder import Builder
from llspv.ir.constants import Undef, constant, i32
from llspv.ir.ops import OPS
from llspv.ir.types import BOOL, F32, GLOBAL, I32, I64, VOID, integer, pointer, struct, vector
from llspv.ir.typing_rules import TYPING_RULES
from llspv.ir.values import Argument, Block, Function, Instruction, Module, Variable
from llspv.ir.verify import BrokenIR, verify_module
from llspv.target import ENVIRONMENTS


def sound():
    """`f(x) = x == 0 ? x + 1 : x`, with its parts by name."""
    module = Module("spir64", 64)
    x = Argument(I32)
    function = module.functions["f"] = Function(module, "f", I32, [x])
    entry, arm, join = Block(), Block(), Block()
    b = Builder(function, entry)
    b.start(entry)
    test = b.compare("eq", x, 0)
    b.branch(test, arm, join)
    b.start(arm)
    total = b.add(x, 1)
    b.jump(join)
    b.start(join)
    phi = b.phi([x, total], [entry, arm])
    b.ret(phi)
    return SimpleNamespace(**locals())


def add(parts, op, type, *operands, **fields):
    """A well-noted instruction at the start of the arm."""
    made = Builder(parts.function, Block()).emit(op, type, *operands, **fields)
    parts.arm.instructions.insert(0, made)
    return made


def call(parts, callee, *operands):
    add(parts, "call", I32, *operands).callee = callee


def looping(parts):
    parts.entry.merge = parts.join
    parts.arm.instructions[-1].operands, parts.arm.instructions[-1].blocks = [parts.test], [parts.arm, parts.join]


V2, PAIR, ADDRESS = Undef(vector(I32, 2)), Undef(struct((I32, F32))), Undef(pointer(GLOBAL, F32))
BROKEN = {
    "a block is listed once": lambda p: p.function.blocks.append(p.join),
    "a block ends in a terminator": lambda p: p.arm.instructions.pop(),
    "a terminator is last": lambda p: add(p, "unreachable", VOID),
    "phis come first": lambda p: p.join.instructions.insert(0, p.arm.instructions.pop(0)),
    "an instruction is listed once": lambda p: p.arm.instructions.insert(0, p.test),
    "a branch leads to a block of its function": lambda p: p.entry.successors.append(Block()),
    "nothing branches to the first block": lambda p: p.arm.successors.append(p.entry),
    "no block stays marked": lambda p: setattr(p.arm, "marked", True),
    "no instruction stays marked": lambda p: setattr(p.total, "marked", True),
    "an operation is in the table": lambda p: add(p, "frobnicate", I32),
    "as many operands as its row says": lambda p: p.total.operands.pop(),
    "only its row's fields": lambda p: setattr(p.total, "detail", "eq"),
    "no operand has been replaced": lambda p: setattr(p.total, "replacement", p.x),
    "belongs to its function or its module": lambda p: add(p, "freeze", I32, Argument(I32)),
    "belongs to its function or its modul": lambda p: add(p, "load", I32, Variable(pointer(GLOBAL), "v", I32)),
    "an operand belongs": lambda p: add(p, "freeze", I32, Instruction("builtin", I32, [])),
    "a callee belongs to the module": lambda p: call(p, Function(p.module, "g", I32, [])),
    "has every operation": lambda p: p.function.ops.remove("add"),
    "has every trait": lambda p: setattr(p.function, "traits", 0),
    "a phi lists each predecessor once": lambda p: setattr(p.phi, "blocks", [p.arm, p.arm]),
    "a definition dominates its uses": lambda p: setattr(p.join.instructions[-1], "operands", [p.total]),
    "a definition dominates its use": lambda p: p.phi.operands.reverse(),
    "a definition dominates": lambda p: add(p, "freeze", I32, p.total),
}
ILL_TYPED = {
    "integers": lambda p: add(p, "mul", I32, p.x, constant(I64, 2)),
    "floats": lambda p: add(p, "fneg", I32, p.x),
    "comparison": lambda p: add(p, "fcmp", BOOL, p.x, p.x, detail="oeq"),
    "conversion": lambda p: add(p, "sitofp", F32, V2),
    "narrowing": lambda p: add(p, "trunc", I64, p.x),
    "widening": lambda p: add(p, "zext", I32, p.x),
    "bitcast": lambda p: add(p, "bitcast", I64, p.x),
    "copies": lambda p: add(p, "freeze", F32, p.x),
    "select": lambda p: add(p, "select", I32, p.x, p.x, p.x),
    "extractelement": lambda p: add(p, "extractelement", F32, V2, i32(0)),
    "insertelement": lambda p: add(p, "insertelement", V2.type, V2, p.test, i32(0)),
    "shufflevector": lambda p: add(p, "shufflevector", V2.type, V2, V2, numbers=(0, 4)),
    "extractvalue": lambda p: add(p, "extractvalue", I32, PAIR, numbers=(1,)),
    "insertvalue": lambda p: add(p, "insertvalue", PAIR.type, PAIR, p.x, numbers=(2,)),
    "construct": lambda p: add(p, "construct", V2.type, p.x),
    "alloca": lambda p: add(p, "alloca", I32, source=I32),
    "load": lambda p: add(p, "load", I32, ADDRESS),
    "store": lambda p: add(p, "store", VOID, p.x, ADDRESS),
    "getelementptr": lambda p: add(p, "getelementptr", pointer(0), ADDRESS, p.x, source=F32),
    "call": lambda p: call(p, p.function, p.test),
    "br": lambda p: setattr(p.entry.instructions[-1], "operands", [p.x]),
    "switch": lambda p: setattr(p.entry.instructions[-1], "op", "switch"),
    "ret": lambda p: p.join.instructions[-1].operands.clear(),
}
BROKEN |= {f"the types suit a '{form}'": damage for form, damage in ILL_TYPED.items()}
# What is sound before a stage, and broken after it.
PROMISES = {
    ("builtins", "are expanded"): lambda p: add(p, "frem", F32, Undef(F32), Undef(F32)),
    ("expand", "only a shader's operations"): lambda p: add(p, "ocl.clz", I32, p.x),
    ("legalize", "one that the target has"): lambda p: add(p, "trunc", integer(5), p.x),
    ("pointers", "pointers are typed"): lambda p: add(p, "load", I32, Undef(pointer(GLOBAL))),
    ("pointers", "takes no arguments"): lambda p: setattr(p.function, "execution_model", "GLCompute"),
    ("structurize", "a loop has a continue target"): looping,
    ("structurize", "the merge of one construct"): lambda p: [setattr(b, "merge", p.join) for b in (p.entry, p.arm)],
}


def verify(parts, stage):
    verify_module(parts.module, stage, ENVIRONMENTS["vulkan1.3"])


@pytest.mark.parametrize("rule", BROKEN)
def test_broken_ir_is_caught(rule):
    parts = sound()
    verify(parts, "read")
    BROKEN[rule](parts)
    with pytest.raises(BrokenIR, match=f"after 'read', in 'f', this does not hold: .*{rule}"):
        verify(parts, "read")


@pytest.mark.parametrize(("stage", "rule"), PROMISES)
def test_a_broken_promise_is_caught(stage, rule):
    parts = sound()
    PROMISES[stage, rule](parts)
    verify(parts, "read")
    with pytest.raises(BrokenIR, match=rule):
        verify(parts, stage)


def test_every_form_has_a_rule_and_a_test():
    assert {op.form for op in OPS.values()} == set(TYPING_RULES) == {*ILL_TYPED, "any"}


def test_the_tests_verify_after_every_stage(monkeypatch):
    monkeypatch.setattr(pipeline, "legalize_types", lambda *arguments: None)
    with pytest.raises(BrokenIR, match="after 'legalize'"):
        llspv.translate("define i5 @f(i5 %x) { ret i5 %x }")
