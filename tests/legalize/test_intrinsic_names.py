"""Every target-independent intrinsic is translated or refused by name, and hints leave values alone."""

import operator
import re
from functools import cache
from pathlib import Path

import llvmlite.binding
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sheet import HEADER, Sheet, lanewise, signed

import llspv
from llspv.diagnostics import Unsupported
from llspv.ir.builder import Builder
from llspv.ir.types import VOID
from llspv.ir.values import Block, Function, Module
from llspv.legalize import expand_intrinsics, intrinsics, predication
from llspv.target import ENVIRONMENTS

TRAP_NAMES = ("llvm.trap", "llvm.ubsantrap")
GLOBAL = "ptr addrspace(1)"
# These need a host's run time: stacks, exceptions, collectors, profilers, sanitisers, registers or scalable vectors.
REFUSED = re.compile(
    r"""llvm\.(
    (coro|objc|eh|seh|instrprof|xray|hwasan|asan|ptrauth|swift|call|callbr|icall|type|public|loop|test|start|alloc)\..*
    | (get|set|reset)\.(fpenv|fpmode) | set\.(rounding|loop\.iterations) | get\.dynamic\.area\.offset
    | (adjust|init)\.trampoline | preserve\.\w+\.access\.index | mem\w+\.element\.unordered\.atomic
    | experimental\.(gc\..*|deoptimize|guard|patchpoint.*|stackmap|get\.vector\.length|vp\.(reverse|splice))
    | \w*address | gc\w+ | va_\w+ | \w+_register | local(escape|recover) | stack(guard|protector) | sponentry
    | clear_cache | thread\.pointer | reloc\.none | protected\.field\.ptr | vscale | vp\.load\.ff
    )""",
    re.VERBOSE,
)


@cache
def known_names():
    """LLVM's own table of names, which starts with those of no target."""
    (library,) = Path(llvmlite.binding.__file__).parent.glob("*llvmlite.*")
    image = library.read_bytes()
    start = image.index(b"not_intrinsic\0llvm.abs\0")
    return image[start : image.index(b"\0llvm.aarch64.", start)].decode().split("\0")[1:]


def test_each_name_is_translated_or_refused():
    target = ENVIRONMENTS["opencl"]
    translated = {op for op in intrinsics.common_rules(target) | predication.RULES if op.startswith("llvm.")}
    # The reader takes convergence tokens, and a pass before this one takes traps.
    names = [name for name in known_names() if ".convergence." not in name and name not in TRAP_NAMES]
    assert len(names) > 450 and {op for op in translated if ".fpbuiltin." not in op} <= set(names)
    for name in (name for name in names if name not in translated):
        assert REFUSED.fullmatch(name)
        module = Module("spir64", 64)
        function = module.functions["f"] = Function(module, "f", VOID, [])
        function.blocks.append(Block())
        b = Builder(function, function.blocks[0])
        b.emit(name, VOID).callee = Function(module, name, VOID, [])
        b.ret()
        with pytest.raises(Unsupported, match=re.escape(f"'{name}'")):
            expand_intrinsics(module, target)


def kernel(body, declarations=""):
    return f"{HEADER}{declarations}\ndefine spir_kernel void @test({GLOBAL} %p) {{\n{body}\nret void\n}}"


def test_an_unknown_intrinsic_is_imported_only_on_request(opencl):
    ir = kernel(
        f"%x = call i32 @llvm.vendor.read.i32()\nstore i32 %x, {GLOBAL} %p", "declare i32 @llvm.vendor.read.i32()"
    )
    for prefixes in ([], ["llvm.other."]):
        with pytest.raises(llspv.TranslationError, match=r"intrinsic 'llvm\.vendor\.read\.i32'"):
            llspv.translate(ir, import_intrinsics=prefixes)
    assert '"llvm.vendor.read.i32" Import' in opencl.translate(ir, import_intrinsics=["llvm.vendor."]).assembly()


def test_a_rounding_mode_that_spirv_lacks_is_refused():
    modes = 'metadata !"round.upward", metadata !"fpexcept.ignore"'
    call = f"call float @llvm.experimental.constrained.fadd(float 1.0, float 2.0, {modes})"
    with pytest.raises(llspv.TranslationError, match=r"cannot use the mode 'round\.upward'"):
        llspv.translate(kernel(f"%x = {call}\nstore float %x, {GLOBAL} %p"))


HINTS = """
%slot = alloca i32
%stack = call ptr @llvm.stacksave()
call void @llvm.lifetime.start(ptr %slot)
call void @llvm.var.annotation(ptr %slot, ptr null, ptr null, i32 1, ptr null)
%marked = call ptr @llvm.ptr.annotation(ptr %slot, ptr null, ptr null, i32 1, ptr null)
%same = call ptr @llvm.launder.invariant.group(ptr %marked)
%expected = call i32 @llvm.expect(i32 %a, i32 4)
store i32 %expected, ptr %same
%range = call ptr @llvm.invariant.start(i64 4, ptr %slot)
call void @llvm.prefetch(ptr %slot, i32 0, i32 3, i32 1)
%r = load i32, ptr %slot
%holds = icmp eq i32 %r, %a
call void @llvm.assume(i1 %holds)
call void @llvm.assume(i1 true) ["align"(ptr %slot, i64 4)]
call void @llvm.sideeffect()
call void @llvm.debugtrap()
call void (...) @llvm.fake.use(i32 %r)
call void @llvm.invariant.end(ptr %range, i64 4, ptr %slot)
call void @llvm.lifetime.end(ptr %slot)
call void @llvm.stackrestore(ptr %stack)"""


def test_hints(api):
    sheet = Sheet()
    sheet.add("i32", ["i32"], HINTS, int)
    sheet.call("i1", "is.constant", ["i32"], lambda x: 0)
    sheet.call("i1", "is.constant", [], lambda: 1, "i32 3")
    sheet.call("i33", "expect.with.probability", ["i33", "i33"], lambda x, y: x, ", double 0.5")
    sheet.call("i32", "get.rounding", [], lambda: 1)
    for minimum, size in (("true", 0), ("false", -1)):
        sheet.add(
            "i64",
            [],
            f"%r = call i64 @llvm.objectsize({GLOBAL} %at0, i1 {minimum}, i1 true, i1 false)",
            lambda n=size: n,
        )
    sheet.call("i32", "bitreverse", ["i32"], lambda x: int(f"{x:032b}"[::-1], 2))
    sheet.verify(api)
    assembly = api.translate(sheet.ir(), spirv_ext="+SPV_KHR_expect_assume,+SPV_KHR_bit_instructions").assembly()
    assert all(op in assembly for op in ("OpAssumeTrueKHR", "OpExpectKHR", "OpBitReverse"))


TRAPS = kernel(f"""
%id = call spir_func i64 @_Z13get_global_idj(i32 0)
%slot = getelementptr i32, {GLOBAL} %p, i64 %id
switch i64 %id, label %fine [i64 1, label %stop  i64 2, label %late]
stop:
call void @llvm.trap()
unreachable
late:
store i32 2, {GLOBAL} %slot
call void @llvm.ubsantrap(i8 3)
br label %fine
fine:
%v = phi i32 [7, %0], [8, %late]
store i32 %v, {GLOBAL} %slot""")


def test_a_trap_ends_the_work_item(api):
    assert_array_equal(api.run(TRAPS, "test", [np.zeros(4, np.int32)], 4)[0], [7, 0, 2, 7])


def test_predicated_operations(api):
    sheet, four, mask = Sheet(), "<4 x i16>", "<4 x i1>"

    def add(result, call, reference):
        """%c is the mask and %n the count; `reference` gets which lanes take part."""

        def expected(xs, ys, flags, count):
            return reference(xs, ys, [flag and at < count for at, flag in enumerate(flags)])

        body = f"%n = zext i2 %d to i32\n{call.replace('MASK', f'{mask} %c, i32 %n')}"
        sheet.add(result, [four, four, mask, "i2"], body, expected, lambda x, y, m, n: (x, [v or 1 for v in y], m, n))

    def where(function):
        return lanewise(lambda x, y, active: function(x, y) if active else None)

    for name, function in {"sub": operator.sub, "udiv": operator.floordiv, "umin": min}.items():
        add(four, f"%r = call {four} @llvm.vp.{name}({four} %a, {four} %b, MASK)", where(function))
    compared = where(lambda x, y: signed(x, 16) < signed(y, 16))
    add(mask, f'%r = call {mask} @llvm.vp.icmp({four} %a, {four} %b, metadata !"slt", MASK)', compared)
    merged = lanewise(lambda x, y, active: x if active else y)
    add(four, f"%r = call {four} @llvm.vp.merge({mask} %c, {four} %a, {four} %b, i32 %n)", merged)
    for name, function in {"add": sum, "umax": max}.items():
        call = f"%r = call i16 @llvm.vp.reduce.{name}(i16 9, {four} %a, MASK)"
        add("i16", call, lambda xs, ys, on, f=function: f([9, *map(operator.mul, xs, on)]))
    add(four, f"%r = call {four} @llvm.vp.load({GLOBAL} %at1, MASK)", where(lambda x, y: y))
    store = f"call void @llvm.vp.store({four} %a, {GLOBAL} %at1, MASK)\n%r = load {four}, {GLOBAL} %at1"
    add(four, store, merged)
    strided = f"%p = getelementptr i16, {GLOBAL} %at0, i64 3\n"
    strided += f"%r = call {four} @llvm.experimental.vp.strided.load({GLOBAL} %p, i8 -2, MASK)"
    add(four, strided, lambda xs, ys, on: where(lambda x, y: x)(xs[::-1], ys, on))
    sheet.verify(api)
