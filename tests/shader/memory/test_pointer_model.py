"""What pointers become, what they can do, and what is refused without device addresses."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, Linked, Local, compile_cl, disassemble, oracle

import llspv

VULKAN, ADDRESSES = Device("vulkan"), Device("vulkan-addresses")
WORDS_ONLY = "-SPV_KHR_8bit_storage,-SPV_KHR_16bit_storage"


@pytest.mark.parametrize("clang", [14, 22])
@pytest.mark.parametrize("type", ["float", "ushort", "float4", "long"])
def test_an_element_is_one_typed_access(clang, type):
    source = f"kernel void f(global {type} *a, global {type} *b) {{ int i = get_global_id(0); a[i] = b[i]; }}"
    body = disassemble(VULKAN.translate(compile_cl(source, clang=clang)).binary).partition("OpLabel")[2]
    after_the_id = re.findall(r"Op\w+", body.rpartition("OpIAdd")[2])
    assert after_the_id == ["OpAccessChain", "OpLoad", "OpAccessChain", "OpStore", "OpReturn", "OpFunctionEnd"]


GENERIC = """
typedef struct { int *at; int count; } Span;
int total(Span span) { int sum = 0; for (int *p = span.at + span.count - 1; p >= span.at; p--) sum += *p; return sum; }
kernel void test(global int *out, global int *in, local int *scratch) {
  int id = get_global_id(0), mine[4] = {id, 2, 3, 4};
  local int fixed[8];
  scratch[id] = 10 * id;
  fixed[id] = 100 * id;
  barrier(CLK_LOCAL_MEM_FENCE);
  Span spans[5] = {{in + id, 3}, {scratch, 8}, {mine, 4}, {fixed + 2, 5}, {0, 0}};
  Span one = spans[(id + in[0]) % 5];
  global int *row = out + 4 * id;
  row[0] = one.at ? total(one) : -1;
  row[1] = (to_global(one.at) != 0) + 2 * (to_local(one.at) != 0) + 4 * (to_private(one.at) != 0);
  row[2] = to_local(one.at) ? to_local(one.at)[1] : to_global(one.at) ? to_global(one.at) - in : 0;
  int *counter = id & 1 ? (int *)mine : (int *)(row + 3);
  atomic_fetch_add((atomic_int *)counter, 7);
  row[3] += mine[0] + ((size_t)(in + id) & 15);
}
"""


@pytest.mark.parametrize(("clang", "level"), [(22, "O2"), (19, "O0"), (14, "O2")])
def test_generic_pointers(vulkan, clang, level):
    args = [np.zeros((8, 4), np.int32), np.arange(16, dtype=np.int32), Local(32)]
    found = vulkan.run(compile_cl(GENERIC, clang=clang, level=level, std="CL2.0"), "test", args, 8, 8)[0]
    assert found[:, 0].tolist() == [3, 280, 11, 2000, -1, 18, 280, 16]
    assert found[:, 1].tolist() == [1, 2, 4, 2, 0, 1, 2, 4]
    assert found[:, 2].tolist() == [0, 10, 0, 300, 0, 5, 10, 0]
    assert found[:, 3].tolist() == [7 + id + 4 * id % 16 for id in range(8)]


NEIGHBOURS = """
kernel void test(global uchar *bytes, global ushort *shorts) {
  local union { uint words[17]; uchar bytes[68]; } counted;
  local union { uint words[16]; uchar bytes[64]; } plain;
  int id = get_local_id(0), at = get_global_id(0);
  if (id < 17) counted.words[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  counted.bytes[id] = plain.bytes[id] = id + 1;
  atomic_inc(&counted.words[16]);
  barrier(CLK_LOCAL_MEM_FENCE);
  bytes[at] += counted.bytes[63 - id] + counted.words[16];
  shorts[at] = plain.words[id / 4] >> 8;
}
"""


@pytest.mark.parametrize("extensions", ["", WORDS_ONLY])
def test_narrow_stores_leave_their_neighbours(vulkan, extensions):
    args = [np.arange(256, dtype=np.uint8), np.zeros(256, np.uint16)]
    program = vulkan.build(compile_cl(NEIGHBOURS), spirv_ext=extensions)
    assert program.run("test", args, 256, 64).keys() == {0, 1}
    for found, expected in zip(
        program.run("test", args, 256, 64).values(), oracle(NEIGHBOURS).run("test", args, 256, 64).values(), strict=True
    ):
        assert_array_equal(found, expected)
    assert ("storageBuffer8BitAccess" in program.layout["features"]) == (not extensions)


def test_vectors_of_longs_in_an_array_of_longs():
    source = """kernel void f(global ulong *p, int n) {
      ulong mine[5] = {p[0], p[1], p[2], p[3], p[4]};
      vstore3(vload3(0, mine + n), 0, mine + n + 1);
      for (int i = 0; i < 5; i++) p[i] = mine[i];
    }"""
    numbers = np.arange(5, dtype=np.uint64) << np.uint64(31)
    assert_array_equal(VULKAN.run(compile_cl(source), "f", [numbers, np.int32(1)])[0], numbers[[0, 1, 1, 2, 3]])


def test_32_bit_indices_wrap():
    ir = """
    target triple = "spir-unknown-unknown"
    define spir_kernel void @test(ptr addrspace(1) %data, i32 %index) {
      %before = add i32 %index, 1073741823
      %at = getelementptr i32, ptr addrspace(1) %data, i32 %before
      store i32 7, ptr addrspace(1) %at
      ret void
    }"""
    for device in (VULKAN, ADDRESSES):
        assert device.run(ir, "test", [np.zeros(4, np.int32), np.int32(3)])[0].tolist() == [0, 0, 7, 0]


NODE = "typedef struct Node { global struct Node *next; int value; } Node;"
NODE_TYPE = np.dtype([("next", np.uint64), ("value", np.int32)], align=True)
# Each sums the values of the list that starts at `nodes`.
LIST_WALKS = {
    "direct": "for (global Node *n = nodes; n; n = n->next) *out += n->value;",
    "as integers": "for (global Node *n = nodes; n; n = (global Node *)*(global ulong *)n) *out += n->value;",
    "by numbers": """for (ulong at = (ulong)nodes; at; at = *(global ulong *)at) *out += ((global Node *)at)->value;""",
    "by a stack of numbers": """ulong stack[4] = {(ulong)nodes};
        for (int top = 0; stack[top]; top++) {
          *out += ((global Node *)stack[top])->value;
          stack[top + 1] = *(global ulong *)stack[top];
        }""",
    "by a stack": """global Node *stack[4] = {nodes};
        for (int top = 1; top;) {
          global Node *n = stack[--top];
          *out += n->value;
          if (n->next) stack[top++] = n->next;
        }""",
    "by copies": """Node copies[4] = {{nodes, 0}};
        for (int i = 0; copies[i].next; i++) { copies[i + 1] = *copies[i].next; *out += copies[i + 1].value; }""",
    "left early": "for (global Node *n = nodes;;) { *out += n->value; n = n->next; if (!n || n->value == 7) break; }",
    "by value": "*out = start.value; for (global Node *n = start.next; n; n = n->next) *out += n->value;",
}


def list_kernel(walk, level):
    return compile_cl(
        f"{NODE} kernel void test(global int *out, global Node *nodes, global Node *more, Node start) {{ {walk} }}",
        level=level,
        std="CL2.0",
    )


@pytest.mark.parametrize("level", ["O0", "O2"])
@pytest.mark.parametrize("walk", LIST_WALKS)
def test_lists_that_the_host_built(walk, level):
    with pytest.raises(llspv.TranslationError, match="--pointers addresses"):
        VULKAN.translate(list_kernel(LIST_WALKS[walk], level))
    nodes, more = np.array([(0, 1), (0, 100)], NODE_TYPE), np.array([(0, 5), (0, 10)], NODE_TYPE)
    args = [np.zeros(1, np.int32), Linked(nodes, {0: (2, 16)}), Linked(more, {16: (1, 16)})]
    run = ADDRESSES.run(list_kernel(LIST_WALKS[walk], level), "test", [*args, np.array((0, 111), NODE_TYPE).tobytes()])
    assert run[0].tolist() == [111]


@pytest.mark.parametrize(
    "source",
    [
        "kernel void f(ulong address) { *(global int *)address = 1; }",
        "kernel void f(global int *p, ulong address) { *(global int *)address = (size_t)p & 3; }",
        "kernel void f(void) { *(volatile global int *)4096 = 1; }",
        "kernel void f(global int *a, global int *b) { if (a != b) *a = 1; }",
        "kernel void f(global int *global *table, global int *p) { *p = table[0] == p; }",
        """global int own, *global saved = &own;
        kernel void keep(global int *p) { saved = p; } kernel void use(void) { *saved = 1; }""",
    ],
)
def test_what_only_addresses_can_do(source):
    ir = compile_cl(source, std="CL2.0")
    with pytest.raises(llspv.TranslationError, match="--pointers addresses"):
        VULKAN.translate(ir)
    ADDRESSES.translate(ir)


HARMLESS = """
typedef struct { int scale[8]; } Settings;
typedef struct { Settings settings; global int *rows[2]; } Context;
typedef struct Node { global struct Node *next; int value; } Node;
global int *global shared;
kernel void test(global int *out, global int *in, global Settings *settings, global Node *nodes) {
  int id = get_global_id(0);
  Context context = {*settings, {out, in}};
  if (id == 0) shared = in + 4;
  barrier(CLK_GLOBAL_MEM_FENCE);
  global int *aligned = (global int *)(((size_t)(in + id) + 15) & ~(size_t)15);
  size_t walked = (size_t)in;
  for (int i = 0; i < id; i++) walked += in[4];
  int more = *(global int *)walked + *aligned + *shared + !nodes[id].next;
  context.rows[in[0]][id] = context.settings.scale[id] * context.rows[in[1]][id] + more;
}
"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_host_data_beside_pointers_is_no_reason_to_refuse(vulkan, level):
    numbers = np.arange(16, dtype=np.int32)
    args = [np.zeros(8, np.int32), numbers, numbers[:8] + 10, np.zeros(8, NODE_TYPE)]
    found = vulkan.run(compile_cl(HARMLESS, level=level, std="CL2.0"), "test", args, 8, 8)[0]
    assert found.tolist() == [(id + 11) * id + -(-id // 4) * 4 + 4 + 1 for id in range(8)]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_null_argument(level):
    program = ADDRESSES.build(
        compile_cl("kernel void f(global int *p, global int *out) { *out = p ? *p : 3; }", level=level)
    )
    for given, expected in ((None, 3), (np.array([8], np.int32), 8)):
        assert program.run("f", [given, np.zeros(1, np.int32)])[1].tolist() == [expected]


@pytest.mark.parametrize("choice", [0, 1])
def test_a_uniform_choice_between_device_and_other_memory(choice):
    source = """kernel void f(global int *out, int choice) {
      local int shared[2];
      shared[1] = 5;
      int *either = choice ? (int *)shared : (int *)out;
      out[0] = *(volatile int *)((size_t)either + 4);
    }"""
    found = ADDRESSES.run(compile_cl(source, std="CL2.0"), "f", [np.array([0, 9], np.int32), np.int32(choice)])[0]
    assert found[0] == (9, 5)[choice]


def test_a_device_address_is_only_as_aligned_as_the_ir_says():
    source = "kernel void f(global float *p) { vstore4(vload4(1, p), 0, p); }"
    assert set(re.findall(r"Aligned (\d+)", disassemble(ADDRESSES.translate(compile_cl(source)).binary))) == {"4"}


def test_32_bits_cannot_hold_a_device_address():
    with pytest.raises(llspv.TranslationError, match="spir64"):
        ADDRESSES.translate(compile_cl("kernel void f(global int *global *p) { **p = 1; }", triple="spir", std="CL2.0"))


def crowd(count):
    arrays = "".join(f"int own{n}[2] = {{{n}, id}}; all[{n}] = own{n};" for n in range(count))
    texts = "".join(f'if (id == {n}) text = "{n:03}";' for n in range(count))
    reads = "".join(f"sum += all[(id + {n}) % {count}][{n % 2}] * {n} + text[{n % 3}];" for n in range(count))
    body = f'int id = get_global_id(0), sum = 0, *all[{count}]; constant char *text = "abc"; {arrays} {texts} {reads}'
    return f"kernel void f(global int *out) {{ {body} out[id] = sum; }}"


@pytest.mark.parametrize("triple", ["spir", "spir64"])
def test_many_candidates_need_no_switch(vulkan, triple):
    small, large = [vulkan.translate(compile_cl(crowd(count), level="O0", triple=triple)) for count in (6, 60)]
    assert len(large.binary) < 12 * len(small.binary)
    args = [np.zeros(8, np.int32)]
    assert_array_equal(
        vulkan.load(small.binary, small.layout).run("f", args, 8)[0], oracle(crowd(6)).run("f", args, 8)[0]
    )


def test_an_undefined_function_is_named():
    with pytest.raises(llspv.TranslationError, match="'fill' is called but not defined"):
        VULKAN.translate(compile_cl("void fill(global int *); kernel void f(global int *p) { fill(p); }"))


MIXED_ATOMICS = """
kernel void test(global long *out) {
  local struct { ulong sum; uint count; int least; atomic_float swapped; uchar flags[8]; } s;
  int id = get_local_id(0);
  if (id == 0) s.sum = s.count = s.least = 0, atomic_init(&s.swapped, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  atom_add(&s.sum, (ulong)id << 32);
  out[8 + atomic_inc(&s.count)] = 1;
  atomic_min(&s.least, -id);
  s.flags[id] = id;
  if (id == 3) out[3] = atomic_exchange(&s.swapped, 2.0f) + 7;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = s.sum, out[1] = s.count, out[2] = s.least, out[4] = atomic_load(&s.swapped), out[5] = s.flags[5];
}
"""


def test_atomics_of_several_types_in_one_local_struct(vulkan):
    found = vulkan.run(compile_cl(MIXED_ATOMICS, std="CL2.0"), "test", [np.zeros(16, np.int64)], 8, 8)[0]
    assert found.tolist() == [28 << 32, 8, -7, 7, 2, 5, 0, 0, *[1] * 8]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_pointers_that_are_only_ever_null(device, level):
    source = """
    typedef struct Node { struct Node *next; uint value; } Node;
    global uint target, *volatile global never_set;
    uint total(Node *p) { uint s = 0; for (; p; p = p->next) s += p->value; return s; }
    static uint biased(uint x, const uint *bias, uint use_bias) { return use_bias ? x + *bias : x; }
    kernel void test(global uint *out, global uint *in) {
      Node only = {0};
      only.value = in[1];
      out[0] = total(&only), out[1] = biased(in[1], 0, in[0]), out[2] = never_set != &target;
    }"""
    args = [np.zeros(3, np.uint32), np.array([0, 9], np.uint32)]
    assert device.run(compile_cl(source, level=level, std="CL2.0"), "test", args)[0].tolist() == [9, 9, 1]


def test_an_address_from_the_host_is_found_in_a_union():
    source = """kernel void f(ulong address, int at) {
      union { ulong number; global int *pointer; } kept[2] = {};
      kept[at].number = address + 4;
      *kept[1].pointer = 1;
    }"""
    with pytest.raises(llspv.TranslationError, match="--pointers addresses"):
        VULKAN.translate(compile_cl(source, level="O0"))


@pytest.mark.parametrize(("element", "length"), [("i32", 4), ("i32", 50), ("{ i8, i64 }", 50)])
def test_a_private_array_as_long_as_a_specialisation_constant(element, length):
    ir = f"""
    target triple = "spir64"
    declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
    define spir_kernel void @test(ptr addrspace(1) %out) {{
    entry:
      %n = call i32 @_Z20__spirv_SpecConstantii(i32 20, i32 4)
      %array = alloca {element}, i32 %n
      br label %fill
    fill:
      %i = phi i32 [0, %entry], [%next, %fill]
      %at = getelementptr {element}, ptr %array, i32 %i
      store i32 %i, ptr %at
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, %n
      br i1 %more, label %fill, label %done
    done:
      %back = load i32, ptr addrspace(1) %out
      %from = getelementptr {element}, ptr %array, i32 %back
      %found = load i32, ptr %from
      %result = add i32 %found, 100
      store i32 %result, ptr addrspace(1) %out
      ret void
    }}"""
    run = VULKAN.build(ir).run("test", [np.array([length - 2], np.int32)], constants={20: length})
    assert run[0][0] == 98 + length


@pytest.mark.parametrize("clang", [14, 22])
def test_adjacent_elements_are_a_sum_apart(clang):
    source = """kernel void k(global float *restrict y, global const float *restrict x) {
      int i = get_global_id(0) * 4;
      for (int k = 0; k < 4; k++) y[i + k] += x[i + k];
      vstore4(2 * vload4(get_global_id(0) + 2, x), get_global_id(0) + 2, y);
    }"""
    program, x = VULKAN.build(compile_cl(source, clang=clang)), np.arange(16, dtype=np.float32)
    assert_array_equal(program.run("k", [np.ones(16, np.float32), x], 2)[0], np.where(x < 8, x + 1, 2 * x))
    assert "OpBitwiseOr" not in disassemble(program.code)


def test_a_buffer_accessed_at_several_sizes(any_device):
    source = """kernel void f(global uint *p) {
      ((global float4 *)p)[1] = convert_float4(((global uint4 *)p)[0]);
      ((global ulong *)p)[4] = ((global uchar *)p)[4] + ((global ulong *)p)[1];
      atomic_add(p + 10, ((global ushort *)p)[2]);
    }"""
    found = any_device.run(compile_cl(source), "f", [np.arange(12, dtype=np.uint32)])[0]
    assert (found[4:8].view(np.float32).tolist(), found[8:].tolist()) == ([0, 1, 2, 3], [3, 3, 11, 11])
