"""Random pointer programs give the model's bytes. LLSPV_POINTER_SEEDS=FIRST:LAST runs others."""

import os

import pytest
from pointer_programs import ITEMS, Program
from support import Device, Local

SEEDS = range(*map(int, os.environ.get("LLSPV_POINTER_SEEDS", "0:24").split(":")))
WORDS_ONLY = {"spirv_ext": "-SPV_KHR_8bit_storage,-SPV_KHR_16bit_storage"}
# The device, the pointer size and the options.
SETTINGS = [
    ("vulkan", 64, {}),
    ("vulkan", 32, {}),
    ("vulkan-addresses", 64, {}),
    ("vulkan", 64, {"target_env": "vulkan1.1", **WORDS_ONLY}),
    ("vulkan-addresses", 32, {}),
    ("vulkan-addresses", 64, WORDS_ONLY),
]


def check(program, device, options):
    run = Device(device).run(program.ir, "test", program.arguments(Local), ITEMS, ITEMS, **options)
    for ordinal, expected in enumerate(program.expected()):
        assert run[ordinal].tobytes().hex(" ", -32).split() == expected.hex(" ", -32).split()


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    device, bits, options = SETTINGS[seed % len(SETTINGS)]
    check(Program(seed, bits, through_numbers=(device, bits) != ("vulkan-addresses", 32)), device, options)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_with_shared_functions(seed):
    settings = [each for each in SETTINGS if each[0] == "vulkan"]
    device, bits, options = settings[seed % len(settings)]
    check(Program(seed, bits, through_numbers=False, steps=60, through_calls=True), device, options)
