"""Tokens, types and constants, in the one spelling that LLVM prints."""

from __future__ import annotations

import re
import struct
from typing import Final

from mypy_extensions import i64

from ..diagnostics import Unsupported
from ..ir import types
from ..ir.constants import Aggregate, Null, Scalar, Undef, constant, from_bits, zero
from ..ir.types import Type
from ..ir.values import INBOUNDS, Instruction, Value
from ..options import MAX_NESTING

NAME: Final = r'(?:[-.$0-9A-Za-z_]+|"[^"]*")'

CASTS: Final = frozenset(
    [
        *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
        *("ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"),
    ]
)

# The type of an intrinsic's operand that is no value.
METADATA: Final = types.handle("metadata")

_PRIMITIVES: Final = {
    **{"void": types.VOID, "half": types.F16, "float": types.F32, "double": types.F64},
    **{"i1": types.BOOL, "i8": types.I8, "i16": types.I16, "i32": types.I32, "i64": types.I64},
    **{"bfloat": types.BF16, "metadata": METADATA, "token": types.TOKEN},
}
_FOREIGN_TYPES: Final = frozenset(["fp128", "x86_fp80", "ppc_fp128", "x86_amx", "label"])
_SPACES: Final = frozenset([*range(types.PUSH_CONSTANT + 1), types.KERNEL_PARAMETER])
_BYTES: Final[list[Value]] = [Scalar(types.I8, byte) for byte in range(256)]
_IN_WORDS: Final = bytes([bool(re.match(rb"[-+%@!#$.\\\w]", bytes([byte]))) for byte in range(256)])
_MAX_INTEGER_BITS: Final = 4096
_MAX_LANES: Final = 4096


def tokenize(text: str, start: i64 = 0) -> list[str]:
    """A token is a word, a quoted string, a word joined to one, or any other character but white space."""
    tokens: list[str] = []
    length: i64 = len(text)
    while start < length:
        end = start
        while end < length and _IN_WORDS[ord(text[end])]:
            end += 1
        if end < length and ord(text[end]) == ord('"'):
            end = text.index('"', end + 1) + 1
        if end > start:
            tokens.append(text[start:end])
        elif ord(text[start]) != ord(" ") and ord(text[start]) != ord("\n"):
            tokens.append(text[start])
        start = max(end, start + 1)
    return tokens


def string_bytes(quoted: str) -> bytes:
    """The bytes of a printed string, given with its quotes."""
    raw = quoted[1:-1].encode("latin-1")
    if b"\\" not in raw:
        return raw
    return re.sub(rb"\\(\\|..)", lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]), raw)


def unquote(name: str) -> str:
    """The text of a name or string that may be quoted."""
    return string_bytes(name).decode("utf-8", "surrogateescape") if name.startswith('"') else name


def starts_type(token: str) -> bool:
    if token in _PRIMITIVES or token in _FOREIGN_TYPES or token in ("ptr", "target") or token[0] in "<[{%":
        return True
    return token[0] == "i" and token[1:].isdigit()


class Scope:
    """What a parser needs from the module that it is in."""

    def named_type(self, token: str, depth: int) -> Type:
        raise NotImplementedError

    def symbol(self, token: str) -> Value:
        raise NotImplementedError


class Parser:
    """A cursor over one line's tokens. The line is verified IR, so punctuation is skipped unchecked."""

    def __init__(self, tokens: list[str], scope: Scope, depth: int = 0) -> None:
        tokens.append("\n")
        self.tokens = tokens
        self.at = 0
        self.scope = scope
        self.depth = depth
        # Where a named type or a symbol was looked up: the result then holds only for this module.
        self.lookups: list[int] = []

    def peek(self) -> str:
        return self.tokens[self.at]

    def next(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def skip_group(self) -> None:
        """Skip a parenthesised group, if one is next."""
        if self.accept("("):
            level = 1
            while level:
                token = self.next()
                level += (token == "(") - (token == ")")

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        space = int(self.tokens[self.at + 1])
        self.at += 3
        if space not in _SPACES:
            raise Unsupported(f"address space {space} is not supported", "compile for the spir or spir64 target")
        return space

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Unsupported(f"a type or constant nests more than {MAX_NESTING} deep", "flatten it")

    def type(self) -> Type:
        token = self.next()
        primitive = _PRIMITIVES.get(token)
        if primitive is not None:
            return primitive
        if token == "ptr":
            return types.pointer(self.address_space())
        if token in _FOREIGN_TYPES:
            raise Unsupported(f"SPIR-V has no type '{token}'", "use half, float or double")
        if token[0] == "i":
            if int(token[1:]) > _MAX_INTEGER_BITS:
                raise Unsupported(f"'{token}' is wider than the limit of {_MAX_INTEGER_BITS} bits", "use an array")
            return types.integer(int(token[1:]))
        self._descend()
        result = self._compound_type(token)
        self.depth -= 1
        return result

    def _compound_type(self, token: str) -> Type:
        if token[0] == "%":
            self.lookups.append(self.at - 1)
            return self.scope.named_type(token, self.depth)
        if token == "target":
            return self._handle_type()
        packed = token == "<" and self.accept("{")
        if packed or token == "{":
            fields: list[Type] = []
            while not self.accept("}"):
                fields.append(self.type())
                self.accept(",")
            self.at += packed
            return types.struct(tuple(fields), packed)
        if self.peek() == "vscale":
            raise Unsupported("SPIR-V has no scalable vectors", "use vectors of a fixed length")
        count = int(self.next())
        self.at += 1
        element = self.type()
        self.at += 1
        if token == "<" and count > _MAX_LANES:
            raise Unsupported(f"a vector of {count} lanes is over the limit of {_MAX_LANES}", "use an array")
        return types.vector(element, count) if token == "<" else types.array(element, count)

    def _handle_type(self) -> Type:
        self.at += 1
        name = unquote(self.next())
        if not name.startswith("spirv."):
            raise Unsupported(f"the target type '{name}' is not SPIR-V's", "compile for a SPIR or SPIR-V target")
        fields: list[Type] = []
        numbers: list[int] = []
        while self.next() == ",":
            if self.peek().isdigit():
                numbers.append(int(self.next()))
            else:
                fields.append(self.type())
        return types.handle(name, tuple(fields), tuple(numbers))

    def typed_constant(self) -> Value:
        return self.constant(self.type())

    def constant(self, type: Type) -> Value:
        """A constant expression comes back as a tree of instructions that belong to no block."""
        token = self.next()
        if token[0] in "-0123456789":
            return from_bits(type, int(token)) if type.is_int else _float(type, token)
        if token == "true" or token == "false":
            return Scalar(type, int(token == "true"))
        if token == "poison" or token == "undef":
            return Undef(type)
        if token == "zeroinitializer" or token == "null" or token == "none":
            return zero(type)
        if token[0] == "@":
            self.lookups.append(self.at - 1)
            return self.scope.symbol(token)
        if token.startswith('c"'):
            return Aggregate(type, [_BYTES[byte] for byte in string_bytes(token[1:])])
        self._descend()
        result = self._aggregate(type, token) if token in ("[", "{", "<") else self._expression(type, token)
        self.depth -= 1
        return result

    def _aggregate(self, type: Type, opener: str) -> Value:
        self.at += type.packed
        elements: list[Value] = []
        for _ in range(type.count):
            elements.append(self.typed_constant())
            self.accept(",")
        self.at += 1 + type.packed
        return Aggregate(type, elements) if elements else Null(type)

    def _expression(self, type: Type, op: str) -> Value:
        if op == "blockaddress":
            raise Unsupported("computed goto is not supported, and 'blockaddress' is a label's address", "use a switch")
        if op not in CASTS and op not in _EXPRESSIONS:
            raise Unsupported(f"the constant '{op}' is not supported", "use plain data and direct calls")
        result = Instruction("ptrtoint" if op == "ptrtoaddr" else op, type, [])
        while not self.accept("("):
            word = self.next()
            result.flags |= INBOUNDS if word == "inbounds" else 0
            if word == "inrange":
                self.skip_group()
        if op == "getelementptr":
            result.source = self.type()
            self.at += 1
        result.operands.append(self.typed_constant())
        while self.accept(","):
            result.operands.append(self.typed_constant())
        if self.accept("to"):
            result.type = self.type()
        elif op == "getelementptr":
            # After `alias` no type comes first, so the address space is known only now.
            result.type = type.with_scalar(result.operands[0].type.scalar)
        self.at += 1
        if op == "shufflevector":
            result.numbers = shuffle_mask(result.operands.pop())
        return Aggregate(type, result.operands * type.count) if op == "splat" else result


_EXPRESSIONS: Final = frozenset(
    ["getelementptr", "splat", "add", "sub", "xor", "extractelement", "insertelement", "shufflevector"]
)


def _float(type: Type, token: str) -> Value:
    if token.startswith(("0xH", "0xR")):
        return Scalar(type, int(token[3:], 16))
    if not token.startswith("0x"):
        return constant(type, float(token))
    # A float is printed as the double of equal value. Converting a NaN by value would quieten it.
    bits = int(token, 16)
    if type.bits == 64:
        return Scalar(type, bits)
    if bits >> 52 & 0x7FF == 0x7FF:
        return Scalar(type, bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF)
    return constant(type, struct.unpack("<d", bits.to_bytes(8, "little"))[0])


def shuffle_mask(mask: Value) -> tuple[int, ...]:
    if isinstance(mask, Aggregate):
        return tuple([lane.bits if isinstance(lane, Scalar) else -1 for lane in mask.elements])
    return (-1 if isinstance(mask, Undef) else 0,) * mask.type.count


class Parameter:
    """A type with its attributes, in a declaration or a call."""

    def __init__(self, parser: Parser) -> None:
        self.type = parser.type()
        self.pointee = types.VOID
        self.align = 0
        words: list[str] = []
        while parser.peek() in _PARAMETER_ATTRIBUTES or parser.peek().startswith('"'):
            word = parser.next()
            if word == "align":
                self.align = int(parser.next())
            elif word in ("byval", "sret", "byref"):
                parser.at += 1
                self.pointee = parser.type()
                parser.at += 1
            elif word == "captures" and parser.tokens[parser.at + 1 : parser.at + 3] == ["none", ")"]:
                word = "nocapture"
            elif parser.accept("="):
                parser.at += 1
            parser.skip_group()
            words.append(word)
        self.attributes = frozenset(words)


_PARAMETER_ATTRIBUTES: Final = frozenset(
    [
        *("align", "alignstack", "allocalign", "allocptr", "byref", "byval", "captures", "dead_on_return"),
        *("dead_on_unwind", "dereferenceable", "dereferenceable_or_null", "elementtype", "immarg", "inalloca"),
        *("initializes", "inreg", "nest", "noalias", "noext", "nofpclass", "nofree", "nonnull", "noundef"),
        *("preallocated", "range", "readnone", "readonly", "returned", "signext", "sret", "swiftasync"),
        *("swifterror", "swiftself", "writable", "writeonly", "zeroext"),
    ]
)
