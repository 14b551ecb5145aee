"""`--format c --reflect`: the layout as C tables. The structs follow the records of `layout.py`, key by key."""

from __future__ import annotations

import re
import zlib
from types import NoneType, UnionType
from typing import Any, Literal, TypedDict, Union, get_args, get_origin, get_type_hints, is_typeddict

from ..layout import Layout, ModuleBuffer
from .console import encode


class NamedNumber(TypedDict):
    name: str
    value: int


class NamedText(TypedDict):
    name: str
    value: str


# The items of a dictionary, by the type of its values.
_ITEMS = {int: list[NamedNumber], str: list[NamedText]}
# Each plain type's C type, and what stands for a key that is absent.
_SCALARS: dict[type, tuple[str, str]] = {
    bool: ("int ", "0"),
    int: ("int64_t ", "-1"),
    float: ("double ", "0"),
    str: ("const char *", "NULL"),
    bytes: ("const unsigned char *", "NULL"),
}
_HEXADECIMAL = {(ModuleBuffer, "data")}
_KEYWORDS = {"const", "restrict", "volatile", "default", "private", "signed", "class", "double", "float", "int"}
# C compilers need not take a longer string literal.
_LONGEST_LITERAL = 4095
_BYTES_PER_LINE = 24
# A question mark could start a trigraph.
_ESCAPED = re.compile(rb'[^ -~]|["\\?]')


def render_tables(layout: Layout, name: str) -> str:
    """The structs, which all headers share, and the constant `NAME_layout`."""
    structs: dict[Any, str] = {}
    _declare(Layout, structs)
    types = "\n".join(structs.values())
    # Headers whose structs differ clash at compile time.
    guard = f"LLSPV_LAYOUT_{zlib.crc32(types.encode()):08X}"
    tables = _Tables(name)
    root = f"static const llspv_layout {name}_layout = {tables.initialiser(Layout, layout)};\n"
    return "\n".join([f"#ifndef {guard}\n#define {guard}\n", types, "#endif\n", *tables.arrays, root])


def _fields(record: Any) -> dict[str, Any]:
    return {key: bytes if (record, key) in _HEXADECIMAL else _plain(t) for key, t in get_type_hints(record).items()}


def _plain(kind: Any) -> Any:
    """Without `None`, with a literal's type for its values, and with a list for a dictionary."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return _plain(present)
    if origin is Literal:
        return type(arguments[0])
    return _ITEMS[arguments[1]] if origin is dict else kind


def _item(kind: Any) -> Any:
    """What a list holds; None for any other type."""
    return _plain(get_args(kind)[0]) if get_origin(kind) is list else None


def _c_type(kind: Any) -> str:
    return _SCALARS[kind][0] if kind in _SCALARS else "llspv" + re.sub("(?=[A-Z])", "_", kind.__name__).lower() + " "


def _constant(kind: Any) -> str:
    return _c_type(kind) + "const " if kind is str else "const " + _c_type(kind)


def _declare(record: Any, structs: dict[Any, str]) -> None:
    """Add the record's struct, after those that it points to."""
    members = []
    for key, kind in _fields(record).items():
        member, pointee = key + "_" * (key in _KEYWORDS), _item(kind) or kind
        if is_typeddict(pointee) and pointee not in structs:
            _declare(pointee, structs)
        members.append(_c_type(kind) + member if kind in _SCALARS else f"{_constant(pointee)}*{member}")
        if _item(kind) or kind is bytes:
            members.append(f"uint32_t {key}_count")
    name = _c_type(record).strip()
    structs[record] = f"typedef struct {name} {{\n" + "".join(f"    {each};\n" for each in members) + f"}} {name};\n"


class _Tables:
    """Writes initialisers by position, which C++ has too, and collects the arrays that they point to."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.arrays: list[str] = []
        self._records: dict[Any, dict[str, Any]] = {}

    def initialiser(self, kind: Any, value: Any) -> str:
        if is_typeddict(kind):
            if kind not in self._records:
                self._records[kind] = _fields(kind)
            return "{" + ", ".join(self._member(t, value.get(key)) for key, t in self._records[kind].items()) + "}"
        if value is None:
            return _SCALARS[kind][1]
        if kind is not str:
            return str(int(value) if kind is bool else value)
        text = encode(value)
        if len(text) > _LONGEST_LITERAL:
            return "(const char *)" + self._bytes(text + b"\0")
        return '"' + _ESCAPED.sub(lambda byte: b"\\%03o" % byte[0][0], text).decode() + '"'

    def _member(self, kind: Any, value: Any) -> str:
        if kind is bytes:
            return f"{self._bytes(bytes.fromhex(value))}, {len(value) // 2}"
        if item := _item(kind):
            if isinstance(value, dict):
                value = [{"name": name, "value": each} for name, each in value.items()]
            rows = [self.initialiser(item, each) for each in value or ()]
            return f"{self._array(_constant(item), rows)}, {len(rows)}"
        if is_typeddict(kind):
            return self._array(_constant(kind), [self.initialiser(kind, value)] if value else [])
        return self.initialiser(kind, value)

    def _bytes(self, data: bytes) -> str:
        rows = [", ".join(map(str, data[at : at + _BYTES_PER_LINE])) for at in range(0, len(data), _BYTES_PER_LINE)]
        return self._array("const unsigned char ", rows)

    def _array(self, c_type: str, rows: list[str]) -> str:
        if not rows:
            return "NULL"
        name = f"{self._name}_table_{len(self.arrays)}"
        self.arrays.append(f"static {c_type}{name}[] = {{\n    " + ",\n    ".join(rows) + "\n};\n")
        return name
