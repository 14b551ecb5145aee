"""Parses the shape of an instruction: its line with the names and node numbers cut out.

Few shapes cover most lines, so each is parsed once and then filled in with a line's own names.
"""

from __future__ import annotations

from collections.abc import Callable
from sys import intern
from typing import Final

from mypy_extensions import i64

from ..diagnostics import Unsupported
from ..ir import scopes, types, values
from ..ir.constants import Aggregate, Literal, Scalar, known_bits
from ..ir.types import BOOL, VOID, Type
from ..ir.values import Instruction, Symbol, Value
from .lines import MARK
from .syntax import (
    CASTS,
    METADATA,
    Parameter,
    Parser,
    Scope,
    shuffle_mask,
    starts_type,
    tokenize,
    unquote,
)
from .triples import SCOPES

_FLAGS: Final = {
    **{"nsw": values.NSW, "nuw": values.NUW, "exact": values.EXACT, "disjoint": values.DISJOINT, "nneg": values.NNEG},
    **{"inbounds": values.INBOUNDS, "volatile": values.VOLATILE, "fast": values.FAST, "nnan": values.NO_NANS},
    **{"ninf": values.NO_INFS, "nsz": values.NO_SIGNED_ZEROS, "arcp": values.RECIPROCAL, "contract": values.CONTRACT},
    **{"afn": values.APPROXIMATE, "reassoc": values.REASSOCIATE, "nusw": 0, "samesign": 0, "weak": 0},
}
_ORDERS: Final = {
    **{"unordered": scopes.RELAXED, "monotonic": scopes.RELAXED, "acquire": scopes.ACQUIRE, "release": scopes.RELEASE},
    **{"acq_rel": scopes.ACQUIRE_RELEASE, "seq_cst": scopes.SEQUENTIAL},
}

_NO_ASSEMBLY: Final = "use the built-in function that does the same"
_NO_EXCEPTIONS: Final = ("exceptions are not supported", "compile with -fno-exceptions")
_REFUSED: Final = {
    **dict.fromkeys(("invoke", "resume", "landingpad", "catchswitch", "catchpad", "catchret"), _NO_EXCEPTIONS),
    **dict.fromkeys(("cleanuppad", "cleanupret"), _NO_EXCEPTIONS),
    "indirectbr": ("computed goto is not supported", "use a switch"),
    "callbr": ("inline assembly is not supported", _NO_ASSEMBLY),
    "va_arg": ("variadic functions are not supported", "pass a fixed list of arguments"),
}


class Fill:
    """The operand at `position` is the value that `hole` names."""

    def __init__(self, position: int, hole: int) -> None:
        self.position: i64 = position
        self.hole: i64 = hole


class Shape:
    """`prototype` is the instruction, with a bare `Value` of the right type for each operand that a hole gives."""

    def __init__(self) -> None:
        self.prototype = Instruction("", VOID, [])
        self.named = False
        self.fills: list[Fill] = []
        self.block_holes: list[int] = []
        self.callee_hole: i64 = -1
        # Of a call: its result and argument types, and the first operand bundle that means something.
        self.signature = VOID
        self.bundle = ""
        # The positions of constant operands that must become instructions.
        self.expressions: list[int] = []
        # From an attachment's name, such as "dbg", to the hole of its node; and to that of a convergence token.
        self.attachments: dict[str, int] = {}
        # The holes that were looked up in the module; if any, the shape holds only for those names in that module.
        self.bound_holes: list[int] = []
        self.traits = 0
        # Whether anything but names, operands and blocks needs attention when a line is filled in.
        self.special = False


def holds_expression(value: Value) -> bool:
    """Whether a constant operand is more than plain data or a symbol."""
    if isinstance(value, Aggregate):
        return any(isinstance(element, Symbol) or holds_expression(element) for element in value.elements)
    return isinstance(value, Instruction)


class _ShapeParser(Parser):
    def __init__(self, text: str, holes: list[str], scope: Scope) -> None:
        tokens: list[str] = tokenize(text)
        self.shape = Shape()
        self.result = self.shape.prototype
        self.holes = holes
        self.hole_at: dict[int, int] = {}
        passed = 0
        for position, token in enumerate(tokens):
            if token == MARK:
                self.hole_at[position] = passed
                tokens[position] = holes[passed]
            passed += token.count(MARK)
        super().__init__(tokens, scope)

    def hole(self) -> int:
        self.at += 1
        return self.hole_at[self.at - 1]

    def parse(self) -> Shape:
        shape, result = self.shape, self.result
        if self.tokens[1] == "=":
            shape.named = True
            self.at = 2
        op = intern(self.next())
        if op in ("tail", "musttail", "notail"):
            op = intern(self.next())
        if op in _REFUSED:
            raise Unsupported(f"'{op}': {_REFUSED[op][0]}", _REFUSED[op][1])
        result.op = "atomic" + op if self.accept("atomic") else "ptrtoint" if op == "ptrtoaddr" else op
        while self.peek() in _FLAGS:
            result.flags |= _FLAGS[self.next()]
        _GRAMMAR[op](self)
        self.trailer()
        shape.bound_holes = [self.hole_at[position] for position in self.lookups]
        shape.traits = result.type.traits | result.source.traits
        for operand in result.operands:
            shape.traits |= operand.type.traits
        shape.special = bool(shape.expressions or shape.attachments)
        return shape

    def trailer(self) -> None:
        while self.peek() != "\n":
            token = self.next()
            if token == "align":
                self.result.align = int(self.next())
            elif token == "syncscope":
                self.result.numbers = (SCOPES.get(unquote(self.tokens[self.at + 1]), scopes.DEVICE),)
                self.skip_group()
            elif token in _ORDERS:
                self.result.numbers = (*(self.result.numbers or (scopes.DEVICE,)), _ORDERS[token])
            elif token == "!nontemporal":
                self.result.flags |= values.NONTEMPORAL
            elif token in ("!dbg", "!fpmath", "!llvm.loop", "!spirv.Decorations"):
                self.shape.attachments[token[1:]] = self.hole()

    def value(self, type: Type) -> Type:
        operands = self.result.operands
        if self.peek()[0] in "%@":
            self.shape.fills.append(Fill(len(operands), self.hole()))
            operands.append(Value(type))
        else:
            operands.append(self.constant(type))
            if holds_expression(operands[-1]):
                self.shape.expressions.append(len(operands) - 1)
        return type

    def operand(self) -> Type:
        self.accept(",")
        return self.value(self.type())

    def label(self) -> None:
        self.accept(",")
        self.accept("label")
        self.shape.block_holes.append(self.hole())

    def indices(self) -> Type:
        """Read constant indices, and give the type that they reach in the first operand."""
        type = self.result.operands[0].type
        while self.peek() == "," and self.tokens[self.at + 1].isdigit():
            self.at += 1
            self.result.numbers += (int(self.next()),)
            type = type.member(self.result.numbers[-1])
        return type

    def unary(self) -> None:
        self.result.type = self.operand()

    def binary(self) -> None:
        self.result.type = self.operand()
        self.at += 1
        self.value(self.result.type)

    def comparison(self) -> None:
        self.result.detail = self.next()
        self.binary()
        self.result.type = self.result.type.with_scalar(BOOL)

    def cast(self) -> None:
        self.operand()
        self.at += 1
        self.result.type = self.type()

    def select(self) -> None:
        self.operand()
        self.unary()
        self.operand()

    def extract_element(self) -> None:
        self.result.type = self.operand().element
        self.operand()

    def insert_element(self) -> None:
        self.unary()
        self.operand()
        self.operand()

    def shuffle(self) -> None:
        element = self.operand().element
        self.operand()
        self.at += 1
        self.result.numbers = shuffle_mask(self.typed_constant())
        self.result.type = types.vector(element, len(self.result.numbers))

    def extract_value(self) -> None:
        self.operand()
        self.result.type = self.indices()

    def insert_value(self) -> None:
        self.unary()
        self.operand()
        self.indices()

    def alloca(self) -> None:
        while not starts_type(self.peek()):
            self.at += 1
        result = self.result
        result.source = self.type()
        if self.peek() == "," and starts_type(self.tokens[self.at + 1]):
            self.operand()
            count = known_bits(result.operands[0])
            if count is None:
                result.op = "allocate"
            elif result.operands.pop() and count != 1:
                result.source = types.array(result.source, count)
        tail = self.tokens[self.at :]
        result.type = types.pointer(int(tail[tail.index("addrspace") + 2]) if "addrspace" in tail else types.FUNCTION)

    def load(self) -> None:
        self.result.type = self.type()
        self.operand()

    def store(self) -> None:
        self.operand()
        self.operand()

    def element_pointer(self) -> None:
        self.result.source = self.type()
        base = self.result.type = self.operand()
        while self.peek() == "," and not self.tokens[self.at + 1].startswith("!"):
            index = self.operand()
            if index.is_vector:
                self.result.type = index.with_scalar(base.scalar)

    def read_modify_write(self) -> None:
        self.result.detail = self.next()
        self.operand()
        self.unary()

    def compare_exchange(self) -> None:
        self.operand()
        self.operand()
        self.result.type = types.struct((self.operand(), BOOL))

    def phi(self) -> None:
        self.result.type = self.type()
        while self.accept("["):
            self.value(self.result.type)
            self.label()
            self.at += 1
            self.accept(",")

    def branch(self) -> None:
        if self.peek() != "label":
            self.operand()
            self.label()
        self.label()

    def switch(self) -> None:
        self.operand()
        self.label()
        self.at += 1
        cases: list[int] = []
        while not self.accept("]"):
            case = self.typed_constant()
            assert isinstance(case, Scalar)
            cases.append(case.bits)
            self.label()
        self.result.numbers = tuple(cases)

    def ret(self) -> None:
        if not self.accept("void"):
            self.operand()

    def nothing(self) -> None:
        """The trailer holds all of a `fence` or an `unreachable`."""

    def call(self) -> None:
        space = 0
        while not starts_type(self.peek()):
            if self.peek() == "addrspace":
                space = self.address_space()
            else:
                self.at += 1
                self.skip_group()
        self.result.type = self.type()
        self.skip_group()
        if self.accept("asm"):
            self.assembly()
        elif self.peek()[0] in "%@":
            self.shape.callee_hole = self.hole()
        else:
            self.result.op = "callindirect"
            self.value(types.pointer(space))
        self.at += 1
        signature = [self.result.type]
        while not self.accept(")"):
            parameter = Parameter(self)
            signature.append(parameter.type)
            self.result.numbers += (parameter.align,)
            if parameter.type is METADATA:
                self.metadata_argument()
            else:
                self.value(parameter.type)
            self.accept(",")
        self.shape.signature = types.struct(tuple(signature))
        if self.result.op == "callindirect":
            self.result.numbers = ()
        while self.peek() not in (",", "\n"):
            token = self.next()
            if token == '"convergencectrl"':
                self.shape.attachments["convergencectrl"] = self.hole_at[self.at + 2]
            elif token.startswith('"') and self.peek() == "(":
                self.shape.bundle = self.shape.bundle or unquote(token)
            self.skip_group()
            if self.peek() == "," and self.tokens[self.at + 1].startswith('"'):
                self.at += 1

    def assembly(self) -> None:
        """Empty assembly only hides values from the optimiser. It may give back its one operand."""
        while not self.peek().startswith('"'):
            self.at += 1
        text, constraints = self.tokens[self.at], unquote(self.tokens[self.at + 2]).split(",")
        if text != '""' or (self.result.type is not VOID and (len(constraints) < 2 or constraints[1] != "0")):
            for hole in self.holes[len([at for at in self.hole_at if at < self.at]) :]:
                text = text.replace(MARK, hole, 1)
            raise Unsupported(f"the inline assembly {text[:200]} is not supported", _NO_ASSEMBLY)
        self.result.op = "llvm.sideeffect" if self.result.type is VOID else "llvm.ssa.copy"
        self.at += 3

    def metadata_argument(self) -> None:
        """Only a string matters, such as a constrained operation's rounding mode."""
        self.result.operands.append(Literal(unquote(self.peek()[1:]) if self.peek().startswith('!"') else ""))
        while self.peek() not in (",", ")"):
            self.at += 1
            self.skip_group()


_BINARY: Final = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem"
_GRAMMAR: Final[dict[str, Callable[[_ShapeParser], None]]] = {
    **dict.fromkeys(_BINARY.split(), _ShapeParser.binary),
    **dict.fromkeys(CASTS, _ShapeParser.cast),
    "fneg": _ShapeParser.unary,
    "freeze": _ShapeParser.unary,
    "icmp": _ShapeParser.comparison,
    "fcmp": _ShapeParser.comparison,
    "select": _ShapeParser.select,
    "extractelement": _ShapeParser.extract_element,
    "insertelement": _ShapeParser.insert_element,
    "shufflevector": _ShapeParser.shuffle,
    "extractvalue": _ShapeParser.extract_value,
    "insertvalue": _ShapeParser.insert_value,
    "alloca": _ShapeParser.alloca,
    "load": _ShapeParser.load,
    "store": _ShapeParser.store,
    "getelementptr": _ShapeParser.element_pointer,
    "atomicrmw": _ShapeParser.read_modify_write,
    "cmpxchg": _ShapeParser.compare_exchange,
    "fence": _ShapeParser.nothing,
    "phi": _ShapeParser.phi,
    "call": _ShapeParser.call,
    "br": _ShapeParser.branch,
    "switch": _ShapeParser.switch,
    "ret": _ShapeParser.ret,
    "unreachable": _ShapeParser.nothing,
}


def parse_shape(text: str, holes: list[str], scope: Scope) -> Shape:
    """`text` has a MARK for each hole."""
    return _ShapeParser(text, holes, scope).parse()
