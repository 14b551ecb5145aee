"""Arguments, program-scope data and the layout file."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, Local, compile_cl, disassemble, oracle, run_tool, validate

import llspv

VULKAN = Device("vulkan")

MIXED = """
typedef struct { char tag; float weights[3]; long wide; } Record;
kernel void test(global float *out, char c, local float4 *scratch, short s, constant int *unused, float3 v, double d,
                 Record r, local int *idle, Record changed) {
  int id = get_local_id(0);
  scratch[id] = (float4)(v, c + s) * (id + 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  changed.weights[id % 3] += changed.tag;
  float4 other = scratch[id ^ 1];
  out[id] = other.x + other.y + other.z + other.w + (float)d + r.weights[id % 3] + r.wide + changed.weights[1];
}
"""
RECORD = np.dtype([("tag", np.int8), ("weights", np.float32, 3), ("wide", np.int64)], align=True)


def places(result):
    return [
        {
            key: entry[key]
            for key in entry
            if key in ("kind", "set", "binding", "offset", "size", "spec_id", "element_size")
        }
        for entry in result.layout["kernels"][0]["args"]
    ]


def decorations(result):
    """The decorations of each named buffer and of its block's member, besides its descriptor."""
    text, found = disassemble(result.binary), {}
    for variable, name, block in re.findall(r"(%([a-z]+)\w*) = OpVariable %_ptr_StorageBuffer_(\w+)", text):
        for pattern in (f"OpDecorate {variable} (Aliased)", f"OpMemberDecorate %{block} 0 (NonWritable|Coherent)"):
            for decoration in re.findall(pattern, text):
                found.setdefault(name, set()).add(decoration)
    return found


@pytest.mark.parametrize(("level", "triple"), [("O2", "spir64"), ("O0", "spir64"), ("O2", "spir")])
def test_every_kind_of_argument(vulkan, level, triple):
    record = np.array((-3, [1, 2, 4], 1000), RECORD).tobytes()
    args = [np.zeros(4, np.float32), np.int8(-5), Local(64), np.int16(300), np.zeros(1, np.int32)]
    args += [np.array([1, 2, 3, 0], np.float32).tobytes(), np.float64(0.5), record, Local(4), record]
    found = vulkan.run(compile_cl(MIXED, level=level, triple=triple), "test", args, 4, 4)[0]
    assert_array_equal(found, [301 * 2 + 1003.5, 301 + 1001.5, 301 * 4 + 1006.5, 301 * 3 + 1003.5])


def test_the_layout_of_arguments():
    result = VULKAN.translate(compile_cl(MIXED))
    assert places(result) == [
        {"kind": "buffer", "set": 0, "binding": 0},
        {"kind": "value", "offset": 0, "size": 1},
        {"kind": "local", "spec_id": 3, "element_size": 4},
        {"kind": "value", "offset": 2, "size": 2},
        {"kind": "buffer", "set": 0, "binding": 1},
        {"kind": "value", "offset": 16, "size": 16},
        {"kind": "value", "offset": 32, "size": 8},
        {"kind": "value", "offset": 40, "size": 24},
        {"kind": "local", "spec_id": 4, "element_size": 4},
        {"kind": "value", "offset": 64, "size": 24},
    ]
    assert not [feature for feature in result.layout["features"] if feature.startswith("storage")]


def test_addresses_are_placed_like_values():
    result = Device("vulkan-addresses").translate(compile_cl("kernel void f(int n, global int *p) { *p = n; }"))
    assert places(result) == [{"kind": "value", "offset": 0, "size": 4}, {"kind": "address", "offset": 8, "size": 8}]
    assert result.layout["features"] == ["bufferDeviceAddress"]


LARGE = """
typedef struct { int items[70]; } Many;
kernel void test(uchar first, global int *out, long16 wide, Many read, Many changed) {
  int id = get_global_id(0);
  changed.items[id * 9] += first;
  out[id] = read.items[id * 8] + changed.items[63] + wide.sf;
}
"""


def test_values_beyond_the_push_constants_go_in_a_buffer(vulkan):
    items = np.arange(70, dtype=np.int32).tobytes()
    program = vulkan.build(compile_cl(LARGE))
    args = [np.uint8(200), np.zeros(8, np.int32), np.arange(16, dtype=np.int64).tobytes(), items, items]
    assert_array_equal(program.run("test", args, 8)[1], np.arange(8) * 8 + 63 + 15 + 200 * (np.arange(8) == 7))
    values = [entry for entry in program.layout["kernels"][0]["args"] if entry["kind"] != "buffer"]
    assert {(entry["set"], entry["binding"]) for entry in values} == {(0, 5 - len(values))}


def test_exactly_128_bytes_are_push_constants():
    result = VULKAN.translate(compile_cl("kernel void f(global long *p, long16 v) { *p = v.s3; }"))
    assert places(result)[1] == {"kind": "value", "offset": 0, "size": 128}


PROGRAM_SCOPE = """
global int counter = 5, history[4];
global int *global cursor = &history[1];
constant short small[] = {1, -2, 3};
constant char *constant names[] = {"ab", "cde"};
int next(void) { return atomic_inc(&counter); }
kernel void push(int value) { *cursor++ = value + next(); }
kernel void show(global int *out) {
  int id = get_global_id(0);
  out[id] = history[id] * 1000 + small[id % 3] + names[id & 1][1];
}
"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_program_scope_variables_outlive_a_launch(vulkan, level):
    program = vulkan.build(compile_cl(PROGRAM_SCOPE, level=level, std="CL2.0"))
    program.run("push", [np.int32(10)])
    program.run("push", [np.int32(20)])
    assert program.run("show", [np.zeros(4, np.int32)], 4)[0].tolist() == [99, 15098, 26101, 101]
    assert len(program.layout["module_buffers"]) == 1


def table_kernel(count):
    entries = ", ".join(f"i32 {index * 7}" for index in range(count))
    return f"""
    target triple = "spir64-unknown-unknown"
    @table = internal addrspace(2) constant [{count} x i32] [{entries}]
    @mine = internal global i32 100
    declare i64 @_Z13get_global_idj(i32)
    define internal void @add(i32 %more) noinline {{
      %old = load i32, ptr @mine
      %new = add i32 %old, %more
      store i32 %new, ptr @mine
      ret void
    }}
    define spir_kernel void @test(ptr addrspace(1) %data) {{
      %id = call i64 @_Z13get_global_idj(i32 0)
      %at = getelementptr i32, ptr addrspace(1) %data, i64 %id
      %index = load i32, ptr addrspace(1) %at
      %entry = getelementptr i32, ptr addrspace(2) @table, i32 %index
      %value = load i32, ptr addrspace(2) %entry
      call void @add(i32 %value)
      %total = load i32, ptr @mine
      store i32 %total, ptr addrspace(1) %at
      ret void
    }}"""


@pytest.mark.parametrize(("count", "buffers"), [(256, 0), (100_000, 1)])
def test_tables_and_an_invocations_own_variable(count, buffers):
    indices = np.array([0, 1, count // 2, count - 1], np.int32)
    program = VULKAN.build(table_kernel(count))
    assert_array_equal(program.run("test", [indices], 4, 4)[0], indices * 7 + 100)
    assert len(program.layout.get("module_buffers", [])) == buffers


BOTH_ALIASED, SHARED = {"out": {"Aliased"}, "in": {"Aliased"}}, {"Aliased", "Coherent"}


@pytest.mark.parametrize(
    ("arguments", "body", "expected"),
    [
        ("global int *out, global int *in", "*out = *in;", {"in": {"NonWritable"}}),
        ("global int *out, global int *in", "if (*in) *out = in[1]; else out[1] = 2;", {"in": {"NonWritable"}}),
        ("global int *out, global int *in", "out[1] = *in; *out = 1;", BOTH_ALIASED),
        ("global int *out, global int *in", "for (int i = 0; i < *in; i++) out[i] = i;", BOTH_ALIASED),
        ("global int8 *out, global int8 *in", "*out = in->s76543210;", BOTH_ALIASED),
        ("global int *out, global int *in, global int *restrict o", "*o = *in; *out = 1;", BOTH_ALIASED),
        ("global int *out, global int *in", "int x = *in; wait(); *out = x;", {"out": SHARED, "in": SHARED}),
        ("global int *restrict out, global int *in", "*out = *in;", {"in": {"NonWritable"}}),
        ("global int *out, constant int *in", "*out = *in;", {"in": {"NonWritable"}}),
        ("global int *restrict out", "((global char *)out)[out[1]] = 1;", {"out": {"Aliased"}}),
        ("global int *out", "out[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[9]++;", {}),
        ("global int *out", "out[get_local_id(0)] = 1; wait(); out[9]++;", {"out": {"Coherent"}}),
        ("volatile global int *out", "out[1] = *out;", {"out": {"Coherent"}}),
    ],
)
def test_buffer_decorations(arguments, body, expected):
    wait = "__attribute__((noinline)) void wait(void) { barrier(CLK_GLOBAL_MEM_FENCE); }"
    assert decorations(VULKAN.translate(compile_cl(f"{wait} kernel void f({arguments}) {{ {body} }}"))) == expected


def test_one_buffer_passed_twice(vulkan):
    source = "kernel void f(global int *a, global int *b) { a[0] = 1; b[0] = 2; a[1] = a[0]; }"
    data = np.zeros(2, np.int32)
    assert vulkan.run(compile_cl(source), "f", [data, data])[0].tolist() == [2, 2]


def test_a_buffer_that_is_only_read_sees_stores_through_another_argument(vulkan):
    source = """kernel void f(global int *out, global int *a, global const int *b, int count) {
        for (int i = 0; i < count; i++) { a[get_global_id(0)] += i; out[get_global_id(0)] += b[get_global_id(0)]; } }"""
    data = np.arange(8, dtype=np.int32)
    assert_array_equal(vulkan.run(compile_cl(source), "f", [0 * data, data, data, np.int32(4)], 8)[0], 4 * data + 10)


@pytest.mark.parametrize(
    ("type", "features", "extensions"),
    [
        ("int", [], []),
        ("uchar", ["shaderInt8", "storageBuffer8BitAccess"], ["VK_KHR_8bit_storage", "VK_KHR_shader_float16_int8"]),
        ("uchar4", ["shaderInt8"], ["VK_KHR_shader_float16_int8"]),
        ("short", ["shaderInt16", "storageBuffer16BitAccess"], []),
        ("double", ["shaderFloat64"], ["VK_KHR_shader_float_controls"]),
    ],
)
def test_features_follow_from_the_types(type, features, extensions):
    ir = compile_cl(f"kernel void f(global {type} *p) {{ p[get_global_id(0)] += p[0]; }}")
    old, new = VULKAN.translate(ir, target_env="vulkan1.1").layout, VULKAN.translate(ir).layout
    assert (old["features"], old["extensions"], new["features"], new["extensions"]) == (
        features,
        extensions,
        features,
        [],
    )


@pytest.mark.parametrize(("space", "feature"), [("global", "Buffer"), ("local", "Shared")])
def test_atomic_features_name_the_memory(space, feature):
    source = f"kernel void f({space} long *p) {{ atom_add(p, 1l); }}"
    assert VULKAN.translate(compile_cl(source)).layout["features"] == sorted(
        ["shaderInt64", f"shader{feature}Int64Atomics"]
    )


def test_properties_to_check():
    source = "kernel void f(global float *p) { *p = sub_group_reduce_add(*p) / p[1]; }"
    properties = VULKAN.translate(compile_cl(source, std="CL2.0")).layout["properties"]
    assert {"shaderSignedZeroInfNanPreserveFloat32", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"} <= set(properties)


FOR_OPENGL = """
global int total = 1;
kernel void test(global int *out, int n, local int *scratch, float4 scale, global int *in) {
  int id = get_local_id(0);
  scratch[id] = in[id] * scale[id & 3];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[id] = scratch[n - id] + total++;
}
"""


def test_opengl_has_a_uniform_block_and_flat_bindings():
    result = llspv.translate(compile_cl(FOR_OPENGL, std="CL2.0"), target_env="opengl4.6")
    validate(result)
    assert [entry.get("binding") for entry in places(result)] == [0, 2, None, 2, 1]
    assert [buffer["binding"] for buffer in result.layout["module_buffers"]] == [3]
    text = disassemble(result.binary)
    assert sorted(re.findall(r"Binding (\d)", text)) == ["0", "1", "2", "3"]
    assert not re.search("PushConstant|StorageBuffer|DescriptorSet|OpExtension", text)


def test_buffers_before_spirv_1_3():
    source = "kernel void f(global uchar *p, uchar n) { p[get_global_id(0)] += n; }"
    args = [np.arange(8, dtype=np.uint8), np.uint8(250)]
    found = VULKAN.run(compile_cl(source), "f", args, 8, 8, spirv_max_version="1.0")[0]
    assert_array_equal(found, oracle(source).run("f", args, 8, 8)[0])


def test_the_layout_says_how_memory_is_used(vulkan):
    source = """
    __attribute__((noinline)) void bump(global int *p) { atomic_inc(p); }
    kernel void f(global int *w, global int *r, global int *both, global int *idle, local int *given, float x, int2 v) {
      local float tile[100];
      local uchar flags[7];
      int id = get_local_id(0);
      tile[id] = given[id] = r[id], flags[id] = x + v.x;
      barrier(CLK_LOCAL_MEM_FENCE);
      w[id] = tile[id ^ 1] + flags[id ^ 1] + given[id ^ 1];
      bump(both);
    }
    kernel void g(global int *p) { *p = 1; }"""
    first, second = vulkan.translate(compile_cl(source)).layout["kernels"]
    assert [entry["access"] for entry in first["args"][:4]] == ["write", "read", "read_write", "none"]
    assert [entry.get("type") for entry in first["args"][5:]] == ["float", None]
    assert (first["local_memory_size"], second["local_memory_size"]) == (408, 0)


def test_values_convert_to_hlsl():
    source = """typedef struct { int items[5]; } Few;
    kernel void k(global int *p, int n, float3 v, Few few) { p[0] = n + v.z + few.items[p[1]]; }"""
    result = VULKAN.translate(compile_cl(source))
    text = run_tool("spirv-cross", "--hlsl", "--shader-model", "60", "-", stdin=result.binary).decode()
    assert "cbuffer values" in text
