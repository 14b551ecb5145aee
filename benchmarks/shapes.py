"""LLVM IR that is large in one direction. Each function takes the size, and the text grows in proportion."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable

_HEADER = """target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64-unknown-unknown"
"""
_GLOBAL = "ptr addrspace(1)"


def _kernel(body: Iterable[str], result: str, name: str = "main") -> str:
    """`body` starts from %v0."""
    lines = [f"define spir_kernel void @{name}({_GLOBAL} %p) {{", "entry:", f"%v0 = load i32, {_GLOBAL} %p", *body]
    return "\n".join([*lines, f"store i32 {result}, {_GLOBAL} %p", "ret void", "}\n"])


def instructions(size: int) -> str:
    ops = ("add", "mul", "xor", "sub")
    return _HEADER + _kernel((f"%v{i + 1} = {ops[i % 4]} i32 %v{i}, %v{i // 2}" for i in range(size)), f"%v{size}")


def _step(i: int, condition: str, targets: str) -> str:
    load = f"%x{i} = load volatile i32, {_GLOBAL} %p"
    return f"b{i}:\n{load}\n%c{i} = icmp {condition} i32 %x{i}, {i}\nbr i1 %c{i}, {targets}"


def branches(size: int) -> str:
    body = [
        f"{_step(i, 'ult', f'label %t{i}, label %j{i}')}\nt{i}:\n%y{i} = mul i32 %v{i}, %x{i}\nbr label %j{i}\n"
        f"j{i}:\n%v{i + 1} = phi i32 [%v{i}, %b{i}], [%y{i}, %t{i}]\nbr label %b{i + 1}"
        for i in range(size)
    ]
    return _HEADER + _kernel(["br label %b0", *body, f"b{size}:"], f"%v{size}")


def loops(size: int) -> str:
    body = [_step(i, "ult", f"label %b{i}, label %b{i + 1}") for i in range(size)]
    return _HEADER + _kernel(["br label %b0", *body, f"b{size}:"], "%v0")


def early_exits(size: int) -> str:
    body = [_step(i, "eq", f"label %done, label %b{i + 1}") for i in range(size)]
    incoming = ", ".join(f"[%x{i}, %b{i}]" for i in range(size))
    ending = f"b{size}:\nbr label %done\ndone:\n%r = phi i32 {incoming}, [0, %b{size}]"
    return _HEADER + _kernel(["br label %b0", *body, ending], "%r")


def tangle(size: int) -> str:
    """Each block may also jump to one nearby, so that loops overlap and have several entries."""
    rng = random.Random(0)
    jumps = [min(max(i + rng.randint(-8, 8), 0), size) for i in range(size)]
    body = [_step(i, "ult", f"label %b{jumps[i]}, label %b{i + 1}") for i in range(size)]
    return _HEADER + _kernel(["br label %b0", *body, f"b{size}:"], "%v0")


def switch(size: int) -> str:
    cases = "\n".join(f"i32 {3 * i}, label %c{i}" for i in range(size))
    arms = [f"c{i}:\n%x{i} = mul i32 %v0, {i}\nbr label %done" for i in range(size)]
    incoming = ", ".join(f"[%x{i}, %c{i}]" for i in range(size))
    body = [f"switch i32 %v0, label %done [\n{cases}\n]", *arms, f"done:\n%r = phi i32 [0, %entry], {incoming}"]
    return _HEADER + _kernel(body, "%r")


def call_chain(size: int) -> str:
    links = [
        f"define internal spir_func i32 @f{i}(i32 %x) noinline {{\n%y = call spir_func i32 @f{i + 1}(i32 %x)\n"
        f"%z = add i32 %y, {i}\nret i32 %z\n}}\n"
        for i in range(size)
    ]
    last = f"define internal spir_func i32 @f{size}(i32 %x) noinline {{\nret i32 %x\n}}\n"
    return _HEADER + "".join(links) + last + _kernel(["%r = call spir_func i32 @f0(i32 %v0)"], "%r")


def call_tree(size: int) -> str:
    """Each function passes a buffer to the next twice, so that inlining them all would never end."""
    links = [
        f"define internal spir_func void @f{i}({_GLOBAL} %p) {{\n%q = getelementptr i32, {_GLOBAL} %p, i32 1\n"
        f"call spir_func void @f{i + 1}({_GLOBAL} %p)\ncall spir_func void @f{i + 1}({_GLOBAL} %q)\nret void\n}}\n"
        for i in range(size)
    ]
    last = f"define internal spir_func void @f{size}({_GLOBAL} %p) {{\nstore i32 1, {_GLOBAL} %p\nret void\n}}\n"
    return _HEADER + "".join(links) + last + _kernel([f"call spir_func void @f0({_GLOBAL} %p)"], "%v0")


def kernels(size: int) -> str:
    return _HEADER + "".join(_kernel([f"%r = mul i32 %v0, {i}"], "%r", f"k{i}") for i in range(size))


def _lookup(i: int, base: str, space: str) -> str:
    return f"%p{i} = getelementptr i32, {space} {base}, i32 %v{i}\n%v{i + 1} = load i32, {space} %p{i}"


def variables(size: int) -> str:
    tables = "".join(f"@g{i} = internal addrspace(2) constant [2 x i32] [i32 {i % 2}, i32 1]\n" for i in range(size))
    return _HEADER + tables + _kernel((_lookup(i, f"@g{i}", "ptr addrspace(2)") for i in range(size)), f"%v{size}")


def allocas(size: int) -> str:
    body = [f"%a{i} = alloca [2 x i32]\nstore i32 %v{i}, ptr %a{i}\n{_lookup(i, f'%a{i}', 'ptr')}" for i in range(size)]
    return _HEADER + _kernel(body, f"%v{size}")


def moving_pointer(size: int) -> str:
    body = [
        f"%q{i + 1} = getelementptr i32, {_GLOBAL} %q{i}, i32 %v{i}\n%v{i + 1} = load i32, {_GLOBAL} %q{i + 1}"
        for i in range(size)
    ]
    return _HEADER + _kernel([f"%q0 = getelementptr i32, {_GLOBAL} %p, i32 1", *body], f"%v{size}")


def table(size: int) -> str:
    entries = ", ".join(f"i32 {i * 2654435761 % 2**31}" for i in range(size))
    variable = f"@table = internal addrspace(2) constant [{size} x i32] [{entries}]\n"
    return _HEADER + variable + _kernel([_lookup(0, "@table", "ptr addrspace(2)")], "%v1")


def wide_integers(size: int) -> str:
    body = [f"%w{i + 1} = add i100 %w{i}, %w{i // 2}" for i in range(size)]
    return _HEADER + _kernel(["%w0 = sext i32 %v0 to i100", *body, f"%r = trunc i100 %w{size} to i32"], "%r")


def unoptimised_loops(size: int) -> str:
    """As clang writes `for (int i = 0; i < p[0]; i++) sum += i` at -O0."""
    counters = [f"%i{i} = alloca i32" for i in range(size)]
    body = [
        f"store i32 0, ptr %i{i}\nbr label %t{i}\nt{i}:\n%x{i} = load i32, ptr %i{i}\n%c{i} = icmp slt i32 %x{i}, %v0\n"
        f"br i1 %c{i}, label %b{i}, label %e{i}\nb{i}:\n%s{i} = load i32, ptr %sum\n%u{i} = add i32 %s{i}, %x{i}\n"
        f"store i32 %u{i}, ptr %sum\n%y{i} = add i32 %x{i}, 1\nstore i32 %y{i}, ptr %i{i}\nbr label %t{i}\ne{i}:"
        for i in range(size)
    ]
    start = ["%sum = alloca i32", "store i32 0, ptr %sum"]
    return _HEADER + _kernel([*counters, *start, *body, "%r = load i32, ptr %sum"], "%r")


def pointer_chain(size: int) -> str:
    """Each function passes the address of its own variable to the next, so a shader inlines them all."""
    links = [
        f"define internal void @f{i}({_GLOBAL} %p, ptr %q) {{\n%t = alloca i32\n%x = load i32, ptr %q\n"
        f"%y = load volatile i32, {_GLOBAL} %p\n%z = add i32 %x, %y\nstore i32 %z, ptr %t\n"
        f"call void @f{i + 1}({_GLOBAL} %p, ptr %t)\nret void\n}}\n"
        for i in range(size)
    ]
    last = f"define internal void @f{size}({_GLOBAL} %p, ptr %q) {{\nret void\n}}\n"
    body = ["%t = alloca i32", "store i32 %v0, ptr %t", f"call void @f0({_GLOBAL} %p, ptr %t)"]
    return _HEADER + "".join(links) + last + _kernel(body, "%v0")


def image_selects(size: int) -> str:
    image, width = 'target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)', "@_Z15get_image_width14ocl_image2d_ro"
    body = [
        f"%c{i} = icmp eq i32 %v0, {i}\n%m{i + 1} = select i1 %c{i}, {image} %{'ab'[i % 2]}, {image} %m{i}"
        for i in range(size)
    ]
    kernel = _kernel([*body, f"%r = call i32 {width}({image} %m{size})"], "%r")
    images = f"%p, {image} %a, {image} %b, {image} %m0)"
    return f"{_HEADER}declare i32 {width}({image})\n{kernel.replace('%p)', images, 1)}"


# Each shape with the larger of the two sizes that the scaling check compares.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "instructions": (instructions, 100_000),
    "branches": (branches, 10_000),
    "loops": (loops, 10_000),
    "unoptimised-loops": (unoptimised_loops, 10_000),
    "early-exits": (early_exits, 10_000),
    "tangle": (tangle, 10_000),
    "switch": (switch, 10_000),
    "call-chain": (call_chain, 10_000),
    "pointer-chain": (pointer_chain, 2_000),
    "image-selects": (image_selects, 5_000),
    "call-tree": (call_tree, 5_000),
    "kernels": (kernels, 10_000),
    "variables": (variables, 10_000),
    "allocas": (allocas, 10_000),
    "moving-pointer": (moving_pointer, 30_000),
    "table": (table, 500_000),
    "wide-integers": (wide_integers, 10_000),
}
