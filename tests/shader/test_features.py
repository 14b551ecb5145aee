"""The layout lists all that a module needs of a device."""

import re

import pytest
from support import Device, compile_cl

import llspv
from llspv import registry
from llspv.devices import feature_names
from llspv.diagnostics import Unsupported
from llspv.shader.features import list_requirements
from llspv.spirv import grammar
from llspv.target import ENVIRONMENTS

VULKAN = Device("vulkan")
SOURCE = """
kernel void fused(global float *o) { o[0] = fma(o[1], o[2], o[3]); }
kernel void clocks(global ulong *o) { o[0] = clock_read_device() + clock_read_sub_group(); }
int __attribute__((overloadable)) __spirv_GroupNonUniformRotateKHR(int scope, int value, int by, int cluster);
kernel void rotated(global int *o) { o[1] = __spirv_GroupNonUniformRotateKHR(3, o[get_global_id(0)], 1, 4); }
kernel void wide(global long *o) { o[0] = sub_group_reduce_add(o[1]); }
__attribute__((intel_reqd_sub_group_size(8))) kernel void sized(global int *o) { o[0] = sub_group_reduce_add(o[1]); }"""


def layout_of(kernel):
    extensions = "+SPV_KHR_fma,+SPV_KHR_shader_clock,+SPV_KHR_subgroup_rotate"
    ir = compile_cl(SOURCE, clang=22, std="CL3.0")
    return VULKAN.translate(ir, entry=kernel, spirv_ext=extensions, target_env="vulkan1.1").layout


@pytest.mark.parametrize(
    ("kernel", "features", "extensions"),
    [
        ("fused", "FmaFloat32", "float_controls fma"),
        ("clocks", "DeviceClock Int64 SubgroupClock", "clock"),
        ("rotated", "SubgroupRotate SubgroupRotateClustered", "subgroup_rotate"),
        ("wide", "Int64 SubgroupExtendedTypes", "subgroup_extended_types"),
    ],
)
def test_features_that_depend_on_the_operands(kernel, features, extensions):
    layout = layout_of(kernel)
    assert layout["features"] == [f"shader{name}" for name in features.split()]
    assert layout["extensions"] == [f"VK_KHR_shader_{name}" for name in extensions.split()]
    assert {*layout["features"], *layout["properties"]} <= feature_names()


def test_a_required_sub_group_size_is_the_pipelines_to_set():
    layout = layout_of("sized")
    assert layout["kernels"][0]["required_subgroup_size"] == 8
    assert "requiredSubgroupSize" in layout["properties"]


def requirements(capability, environment="vulkan1.1"):
    layout = {"features": [], "properties": []}
    list_requirements(layout, ENVIRONMENTS[environment], {capability}, set())
    return layout


def test_every_capability_is_listed_or_refused():
    rows = {row.split(";")[0]: row.split(";")[1:] for row in registry.CAPABILITIES.strip().splitlines()}
    known = {
        grammar.enumerant("Capability", name).name: row
        for name, row in rows.items()
        if grammar.find("Capability", name)
    }
    for name in {grammar.enumerant("Capability", name).name for name in grammar.names("Capability")}:
        if name not in known:
            with pytest.raises(Unsupported, match=name):
                requirements(name)
            continue
        layout, (choices, extension) = requirements(name), known[name]
        listed = layout["features"] + layout["properties"]
        # The operations and modes themselves settle these.
        if not re.match("Int64Atomics|Denorm|Rounding|SignedZero", name):
            assert listed == choices.split()[:1], name
        assert not extension or extension in layout["extensions"], name


def test_an_extension_brings_those_that_it_depends_on_until_they_are_core():
    assert requirements("FloatControls2")["extensions"] == [
        "VK_KHR_shader_float_controls",
        "VK_KHR_shader_float_controls2",
    ]
    assert requirements("FloatControls2", "vulkan1.3")["extensions"] == ["VK_KHR_shader_float_controls2"]
    assert requirements("FloatControls2", "vulkan1.4")["extensions"] == []


def test_opengl_refuses_a_capability_that_it_does_not_list():
    with pytest.raises(Unsupported, match="InputAttachment"):
        requirements("InputAttachment", "opengl4.6")


def test_a_capability_that_the_device_lacks_is_refused():
    with pytest.raises(llspv.TranslationError, match="VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"):
        VULKAN.translate(
            compile_cl(SOURCE, clang=22, std="CL3.0"), entry="wide", lacks="VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"
        )
