"""The names that describe a device are checked."""

import pytest

from llspv.diagnostics import OptionError
from llspv.options import Options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lacks": "shaderInt8,shaderint64"}, "'shaderint64' is no Vulkan feature.*did you mean shaderInt64"),
        ({"has": "?"}, "write one such as shaderInt64"),
        ({"native": "sine"}, "'sine' is no maths function.*did you mean sin"),
        ({"lacks": "shaderInt8", "has": "shaderInt8"}, "both name shaderInt8"),
    ],
)
def test_a_wrong_name_is_rejected(options, message):
    with pytest.raises(OptionError, match=message):
        Options(target_env="vulkan1.3", **options).target()


def test_without_a_type_buffers_do_not_hold_its_width():
    target = Options(target_env="vulkan1.3", lacks="shaderInt8").target()
    assert not target.allows("SPV_KHR_8bit_storage") and target.allows("SPV_KHR_16bit_storage")


def test_has_overrides_what_an_environment_assumes():
    assert Options(target_env="opengl4.6", has="shaderFloat16").target().lacks == {"shaderInt8", "shaderInt16"}
