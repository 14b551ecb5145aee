"""A device as poor as Vulkan allows, modelled with numpy: it runs a built-in's expansion straight from the IR.

lavapipe divides and takes roots exactly, and flushes subnormals, so it cannot show all that the library relies on.
"""

import operator

import numpy as np
from accuracy import FUNCTIONS
from columns import FLOATS

from llspv.ir import constants, types
from llspv.ir.builder import helper_function
from llspv.ir.values import Module
from llspv.maths import expand_maths
from llspv.target import ENVIRONMENTS


def _dtype(type):
    return np.dtype(bool if type is types.BOOL else f"{'f' if type.scalar.is_float else 'u'}{type.bits // 8}")


def _signed(x):
    return x.view(f"i{x.itemsize}")


def _on_signed(function):
    return lambda *operands: function(*map(_signed, operands)).view(operands[0].dtype)


def _shift(function):
    """A shift by the width or more is undefined, so here it gives rubbish."""
    return lambda x, count: np.where(count < 32, function(x, count), np.uint32(0xBAD))


_OPERATIONS = {
    **dict.fromkeys(("add", "fadd"), operator.add),
    **dict.fromkeys(("sub", "fsub"), operator.sub),
    **dict.fromkeys(("mul", "fmul"), operator.mul),
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor, "udiv": operator.floordiv, "fneg": operator.neg},
    **{"shl": _shift(operator.lshift), "lshr": _shift(operator.rshift), "ashr": _shift(_on_signed(operator.rshift))},
    **{"glsl.FAbs": np.abs, "glsl.Floor": np.floor, "glsl.Ceil": np.ceil, "glsl.Trunc": np.trunc},
    **{"glsl.RoundEven": np.rint, "glsl.UMin": np.minimum},
    **{"glsl.SMin": _on_signed(np.minimum), "glsl.SMax": _on_signed(np.maximum)},
    "glsl.SClamp": _on_signed(np.clip),
    **{"select": np.where, "OpIsNan": np.isnan, "OpIsInf": np.isinf},
    "glsl.Fma": lambda x, y, z: x * y + z,
    "OpDot": lambda x, y: sum(map(operator.mul, x, y)),
    "construct": lambda *members: list(members),
    "extractelement": lambda lanes, index: lanes[index[0]],
}


# In ulp of a float, before the result is rounded.
_SLACK = {"fdiv": 2, "glsl.Sqrt": 2.5, "glsl.InverseSqrt": 1.5}


def _compare(predicate, x, y):
    if x.dtype.kind == "f":
        holds = getattr(operator, predicate[1:])(x, y)
        unordered = np.isnan(x) | np.isnan(y)
        return holds | unordered if predicate[0] == "u" else holds & ~unordered
    return getattr(operator, predicate[-2:])(*(map(_signed, (x, y)) if predicate[0] == "s" else (x, y)))


def _bitcast(value, type):
    lanes = np.stack(value if isinstance(value, list) else [value], axis=1).view(_dtype(type))
    return [lane.copy() for lane in lanes.T] if type.is_vector else lanes[:, 0]


def _where(active, new, old):
    if isinstance(new, list):
        return [_where(active, *pair) for pair in zip(new, old, strict=True)]
    return np.where(active, new, old)


class Model:
    """It keeps subnormals, and never fuses Fma. Division and roots of any width are as far out as a float's may be.

    Like a GPU, it takes a float divisor above 2**126 for infinite. Its roots of special values are rubbish.
    """

    def __init__(self):
        self.random = np.random.default_rng(0)

    def evaluate(self, name, type, operands, flags=0):
        scalar = types.floating(np.dtype(FLOATS[type]).itemsize * 8)
        parameters = [types.I32 if letter == "i" else scalar for letter in FUNCTIONS[name].operands]
        module, op = Module("spir64", 64), "fdiv" if name == "divide" else f"ocl.{name}"
        function = helper_function(module, "k", scalar, parameters, lambda b, x: b.emit(op, scalar, *x, flags=flags))
        function.execution_model = "Kernel"
        expand_maths(module, ENVIRONMENTS["vulkan1.3"])
        self.count = len(operands[0])
        with np.errstate(all="ignore"):
            return self.call(
                function, [column.view(_dtype(kind)) for column, kind in zip(operands, parameters, strict=True)]
            )

    def call(self, function, arguments, active=True):
        """All lanes at once: the earliest block at which any lane waits runs next."""
        values = dict(zip(function.arguments, arguments, strict=True))
        places = {block: index for index, block in enumerate(function.blocks)}
        came_from = np.zeros(self.count, int)
        # Lanes that do not make this call wait at its end.
        at = np.where(active, came_from, len(places) - 1)
        while True:
            block = function.blocks[at.min()]
            active = at == places[block]
            *body, last = block.instructions
            for instruction in body:
                operands = [self.read(operand, values) for operand in instruction.operands]
                if instruction.op == "phi":
                    result = operands[0]
                    for operand, source in zip(operands[1:], instruction.blocks[1:], strict=True):
                        result = (
                            result
                            if operand is None
                            else operand
                            if result is None
                            else _where(came_from == places[source], operand, result)
                        )
                elif instruction.op == "call":
                    result = self.call(instruction.callee, operands, active)
                else:
                    result = self.compute(instruction, operands)
                values[instruction] = _where(active, result, values.get(instruction, result))
            if last.op == "ret":
                return self.read(last.operands[0], values)
            targets = [places[target] for target in last.blocks]
            target = np.where(self.read(last.operands[0], values), *targets) if last.operands else targets[0]
            came_from, at = np.where(active, at, came_from), np.where(active, target, at)

    def read(self, value, values):
        """None for a value that no lane has computed."""
        if isinstance(value, constants.Scalar):
            return np.full(self.count, value.bits, f"u{max(value.type.bits // 8, 1)}").view(_dtype(value.type))
        if isinstance(value, constants.Aggregate):
            return [self.read(element, values) for element in value.elements]
        return values.get(value)

    def loosely(self, exact, dtype, slack):
        """Zeros, infinities and powers of two come out as they are, as they do on devices."""
        noise = self.random.uniform(-slack, slack, self.count) * 2.0**-24
        if exact.dtype == dtype:
            # Half of the doubles are nearly right instead, which is the harder case to tell.
            noise *= np.where(self.random.random(self.count) < 0.5, 2.0**-29, 1)
        fraction, exponent = np.frexp(exact)
        return np.where(np.abs(fraction) > 0.5, np.ldexp(fraction + noise, exponent), exact).astype(dtype)

    def compute(self, instruction, operands):
        op, dtype = instruction.op, _dtype(instruction.type) if instruction.type.bits else None
        if op in _OPERATIONS and not (instruction.type.is_vector and op != "construct"):
            return _OPERATIONS[op](*operands)
        if op in _OPERATIONS:
            return list(map(_OPERATIONS[op], *operands))
        if op in ("icmp", "fcmp"):
            return _compare(instruction.detail, *operands)
        if op == "extractvalue":
            return operands[0][instruction.numbers[0]]
        if op == "bitcast":
            return _bitcast(operands[0], instruction.type)
        if op in ("fpext", "fptrunc", "uitofp", "fptoui", "sitofp", "fptosi"):
            x = _signed(operands[0]) if op == "sitofp" else operands[0]
            return x.astype(np.int32).view(dtype) if op == "fptosi" else x.astype(dtype)
        wide = [operand.astype(float) for operand in operands]
        if op == "glsl.Pow":
            return self.loosely(np.power(*wide), dtype, 32)
        exact = {"fdiv": operator.truediv, "glsl.Sqrt": np.sqrt, "glsl.InverseSqrt": lambda x: 1 / np.sqrt(x)}[op]
        if op == "fdiv" and dtype == np.float32:
            wide[1] = np.where(abs(wide[1]) > 2.0**126, wide[1] * np.inf, wide[1])
        elif op != "fdiv":
            wide[0] = np.where((wide[0] > 0) & (wide[0] < np.inf), wide[0], 3)
        return self.loosely(exact(*wide), dtype, _SLACK[op])
