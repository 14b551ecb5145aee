"""The maths functions against mpmath: on lavapipe, and on a model of the poorest device that Vulkan allows."""

import functools

import accuracy
import numpy as np
import pytest
from accuracy import FUNCTIONS
from columns import FLOATS
from model import Model

from llspv.ir.values import LOOSE

POINTS = 240


@functools.cache
def program(device, type):
    return accuracy.build(device, type, FUNCTIONS)


def check(name, type, operands, results, flushes):
    error, numbers, result = accuracy.worst_error(name, type, operands, results, flushes)
    assert error <= accuracy.bound(name, type), f"{type} {name}{numbers} gave {result}, {error:.2f} ulp out"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_on_lavapipe(lavapipe, name):
    for type in FLOATS:
        operands = accuracy.sample(name, type, POINTS)
        check(name, type, operands, accuracy.evaluate(program(lavapipe, type), name, operands), type != "half")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_with_loose_division_and_subnormals(name):
    for type in ("float", "double"):
        operands = accuracy.sample(name, type, POINTS, seed=1)
        check(name, type, operands, Model().evaluate(name, type, operands, LOOSE), flushes=False)


@pytest.mark.parametrize(("name", "start"), [("asinpi", 0.68), ("acospi", 0.71), ("acosh", 1.025)])
def test_where_a_loose_square_root_counts_most(name, start):
    operands = [np.linspace(start, start * 1.03, 3000, dtype="f4")]
    check(name, "float", operands, Model().evaluate(name, "float", operands), flushes=False)


@pytest.mark.parametrize(
    ("type", "angles"),
    [
        ("float", [252.89820861816406, 505.7964172363281, 16367173 * 2.0**72, 2.1999384576e10]),
        ("double", [6381956970095103 * 2.0**797, 6411027962775774 * 2.0**-47, 8444920710073313 * 2.0**-21]),
    ],
)
def test_angles_nearest_to_multiples_of_half_pi(lavapipe, type, angles):
    operands = [np.array(angles, FLOATS[type])]
    for name in ("sin", "cos", "tan"):
        check(name, type, operands, accuracy.evaluate(program(lavapipe, type), name, operands), flushes=True)


def test_doubles_next_to_ties_divide_and_take_roots_correctly():
    beside = np.concatenate([1 - np.arange(1, 20) * 2.0**-53, 1 + np.arange(1, 20) * 2.0**-52])
    for name, operands in (("divide", [np.repeat(beside, 38), np.tile(beside, 38)]), ("sqrt", [beside])):
        check(name, "double", operands, Model().evaluate(name, "double", operands), flushes=False)
