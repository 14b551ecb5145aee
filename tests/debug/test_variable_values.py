"""At every stop, a variable has the value that the source gives it there, or is unknown."""

import random

import pytest
from stepping import MASK, Debugger
from support import compile_cl, validate

import llspv

HEAD = """typedef struct { uint x, y; } Pair;
static void bump(uint *p, uint by) { *p += by; }
kernel void k(volatile global uint *o) {
uint a = o[0], b = 2, c = a + 3, e = 4, fuel = 0; Pair s; s.x = 5; s.y = a;
"""
KEYS = {"a": ("a", 0), "b": ("b", 0), "c": ("c", 0), "e": ("e", 0), "s.x": ("s", 0), "s.y": ("s", 1)}
INPUT = 77
# Without `optnone`, llspv also optimises a shader itself.
LEVELS = {"O0": (), "O0-without-optnone": ("-Xclang", "-disable-O0-optnone"), "O1": ()}


def program(seed, length=24):
    """Statements, one a line, with jumps anywhere, so that the structuriser must add blocks and phis."""
    rng = random.Random(seed)
    kinds = rng.choices(["set", "jump", "stop", "bump", "loop"], [4, 3, 4, 1, 1], k=length)
    return [(kind, *rng.choices(list(KEYS), k=3), rng.randrange(length)) for kind in kinds]


def source(statements):
    texts = {
        "set": "{0} = {1} * 3 + ({2} ^ {3});",
        "jump": "if (({0} & 2) && ++fuel < 20) goto L{3};",
        "stop": "o[1] = {0};",
        "bump": "bump(&e, {0});",
        "loop": "for (uint j = 0; j < 3; j++) {0} += {1} ^ j;",
    }
    return (
        HEAD + "".join(f"L{at}: {texts[kind].format(*rest)}\n" for at, (kind, *rest) in enumerate(statements)) + "}\n"
    )


def true_stops(statements):
    values = {"a": INPUT, "b": 2, "c": INPUT + 3, "e": 4, "s.x": 5, "s.y": INPUT}
    at = fuel = 0
    while at < len(statements):
        kind, first, second, third, number = statements[at]
        at += 1
        if kind == "set":
            values[first] = values[second] * 3 + (values[third] ^ number) & MASK
        elif kind == "bump":
            values["e"] = values["e"] + values[first] & MASK
        elif kind == "loop":
            for step in range(3):
                values[first] = values[first] + (values[second] ^ step) & MASK
        elif kind == "stop":
            yield HEAD.count("\n") + at, {KEYS[name]: value for name, value in values.items()}
        elif values[first] & 2:
            fuel += 1
            at = number if fuel < 20 else at


def known_share(seeds, level, **options):
    """Check each program's stops. Gives how many of the variables were known there."""
    known = total = 0
    for seed in seeds:
        statements = program(seed)
        ir = compile_cl(source(statements), level=level[:2], flags=("-g", *LEVELS[level]))
        result = llspv.translate(ir, debug=True, **options)
        validate(result)
        for (line, truth), (shown_line, shown) in zip(
            true_stops(statements), Debugger(result.binary, INPUT).stops, strict=True
        ):
            assert level != "O0" or shown_line == line
            both = truth.keys() & shown.keys()
            assert {key: shown[key] for key in both} == {key: truth[key] for key in both}, (seed, line)
            known, total = known + len(both), total + len(truth)
    return known / max(total, 1)


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.2"])
def test_promoted_variables_are_right_and_mostly_known(target_env):
    assert known_share(range(6), "O0", target_env=target_env) > 0.6


def test_variables_are_right_after_a_shader_is_optimised():
    assert known_share(range(6, 10), "O0-without-optnone", target_env="vulkan1.2") > 0.5


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.2"])
def test_optimised_variables_are_right(target_env):
    assert known_share(range(4), "O1", target_env=target_env) > 0.3
