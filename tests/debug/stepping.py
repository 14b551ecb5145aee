"""A small debugger: runs a module's integer code, and reads the variables by its debug instructions."""

import operator
import shlex

from support import run_tool

MASK = 0xFFFFFFFF
UNKNOWN = object()


def signed(word):
    return (word ^ 1 << 31) - (1 << 31)


COMPARISONS = {"LessThan": operator.lt, "GreaterThan": operator.gt, "LessThanEqual": operator.le}
COMPARISONS["GreaterThanEqual"] = operator.ge
OPERATIONS = {
    "OpIAdd": operator.add, "OpISub": operator.sub, "OpIMul": operator.mul, "OpBitwiseXor": operator.xor,
    "OpBitwiseAnd": operator.and_, "OpBitwiseOr": operator.or_, "OpShiftLeftLogical": operator.lshift,
    "OpShiftRightLogical": operator.rshift, "OpIEqual": operator.eq, "OpINotEqual": operator.ne,
    "OpLogicalAnd": operator.and_, "OpLogicalOr": operator.or_, "OpLogicalNot": operator.not_,
    "OpLogicalNotEqual": operator.ne, "OpLogicalEqual": operator.eq,
    **{f"OpU{name}": compare for name, compare in COMPARISONS.items()},
    **{f"OpS{name}": lambda x, y, test=test: test(signed(x), signed(y)) for name, test in COMPARISONS.items()},
}  # fmt: skip
EXTENDED = {"u_max": max, "UMax": max, "u_min": min, "UMin": min}
EXTENDED |= dict.fromkeys(["s_max", "SMax"], lambda *words: max(words, key=signed))


def parse(binary):
    """Each instruction as (result, name, operands). An extended one goes by its own name, without type and set."""
    instructions = []
    for line in (
        run_tool("spirv-dis", "--no-header", "--raw-id", "-", stdin=binary).decode().replace("\\\n", "").split("\n")
    ):
        words = shlex.split(line) if line.count('"') == 2 else line.split()
        result, words = (words[0], words[2:]) if words[1:2] == ["="] else (None, words)
        if words and words[0].startswith("Op"):
            is_extended = words[0] == "OpExtInst"
            instructions.append((result, words[3], words[4:]) if is_extended else (result, words[0], words[1:]))
    return instructions


class Debugger:
    """`stops` gets the line and the kernel's known variables, at each store to the buffer, which reads as `word`."""

    def __init__(self, binary, word):
        self.code = parse(binary)
        self.word = word
        self.at = {result: index for index, (result, _, _) in enumerate(self.code) if result}
        self.values = {}
        for result, name, operands in self.code:
            if name == "OpConstant" and operands[1].isdigit():
                self.values[result] = int(operands[1])
            elif name in ("OpConstantTrue", "OpConstantFalse", "OpConstantNull", "OpUndef"):
                self.values[result] = UNKNOWN if name == "OpUndef" else int(name == "OpConstantTrue")
        self.stops = []
        self.call(next(operands[1] for _, name, operands in self.code if name == "OpEntryPoint"), [])

    def operands(self, result):
        return self.code[self.at[result]][2]

    def piece(self, variable, expression, indexes):
        """The variable's name, and the number of the word in it. None if the expression computes anything."""
        name = self.operands(self.operands(variable)[0])[0]
        operations = [self.operands(each) for each in self.operands(expression)]
        if operations and operations[-1][0] == "Fragment":
            return (name, int(operations[-1][1]) // 32), len(operations) == 1
        return (name, self.values[indexes[0]] if indexes else 0), not operations

    def call(self, function, arguments):
        """A pointer is a list that holds its word, or None for the buffer."""
        values, variables, at = dict(self.values), {}, self.at[function]
        line = block = None
        while True:
            at += 1
            result, name, operands = self.code[at]
            words = [values.get(each) for each in operands]
            if name == "OpFunctionParameter":
                values[result] = arguments.pop(0) if arguments else None
            elif name == "OpLabel":
                before, block, earlier = block, result, dict(values)
            elif name == "OpPhi":
                values[result] = earlier.get(operands[operands.index(before) - 1])
            elif name == "OpLine":
                line = int(operands[1])
            elif name in ("DebugValue", "DebugDeclare"):
                key, is_plain = self.piece(operands[0], operands[2], operands[3:])
                variables[key] = words[1] if is_plain else UNKNOWN
            elif name == "OpVariable":
                values[result] = [UNKNOWN]
            elif name == "OpLoad":
                values[result] = self.word if words[1] is None else words[1][0]
            elif name == "OpStore" and words[0] is None:
                read = {key: value[0] if isinstance(value, list) else value for key, value in variables.items()}
                self.stops.append((line, {key: value for key, value in read.items() if isinstance(value, int)}))
            elif name == "OpStore":
                words[0][0] = words[1]
            elif name == "OpFunctionCall":
                values[result] = self.call(operands[1], words[2:])
            elif name in ("OpReturn", "OpReturnValue"):
                return words[0] if words else None
            elif name in ("OpBranch", "OpBranchConditional", "OpSwitch"):
                at = self.at[successor(name, operands, words[0])] - 1
            elif name == "OpSelect":
                values[result] = words[2] if words[1] else words[3]
            elif name in ("OpBitcast", "OpCopyObject"):
                values[result] = words[1]
            elif name in EXTENDED:
                values[result] = EXTENDED[name](*words)
            elif name in OPERATIONS:
                values[result] = UNKNOWN if UNKNOWN in words else OPERATIONS[name](*words[1:]) & MASK
            else:
                assert name.startswith("Debug") or name.endswith(("AccessChain", "Merge", "NoLine")), name


def successor(name, operands, selector):
    if name == "OpSwitch":
        return dict(zip(map(int, operands[2::2]), operands[3::2], strict=True)).get(selector, operands[1])
    return operands[0] if name == "OpBranch" else operands[1 if selector else 2]
