"""Queries on the Khronos grammar.

An instruction is named `OpX`, `ocl.x` (OpenCL.std) or `glsl.X` (GLSL.std.450). Aliases resolve to the current name.
An operand kind is spelled as in the grammar, with `?` after it if it is optional and `*` if it repeats.
"""

from __future__ import annotations

from typing import Final

from .errors import BuildError
from .tables import MASK_KINDS, TABLES

Version = tuple[int, int]

EXTENDED_SETS: Final = {"ocl.": "OpenCL.std", "glsl.": "GLSL.std.450"}
PAIRS: Final = {
    "PairIdRefIdRef": ("IdRef", "IdRef"),
    "PairIdRefLiteralInteger": ("IdRef", "LiteralInteger"),
    # Only OpSwitch has this pair, and its literal is as wide as the selector.
    "PairLiteralIntegerIdRef": ("LiteralContextDependentNumber", "IdRef"),
}

# What Intel's compiler and runtimes use under numbers that Khronos never listed, in the form of the tables' rows.
_UNREGISTERED: Final = {
    "Capability": ("GlobalVariableDecorationsINTEL 6146;;;SPV_INTEL_global_variable_decorations;;",),
    "Decoration": (
        "EarlyHostAccessINTEL 6147;LiteralInteger LiteralString;GlobalVariableDecorationsINTEL;;;",
        "EarlyInitModeINTEL 6148;LiteralInteger;GlobalVariableDecorationsINTEL;;;",
        "ImplementInCSRINTEL 6149;LiteralInteger;GlobalVariableDecorationsINTEL;;;",
    ),
}

# The forms of an operand. A WIDE_NUMBER is as wide as a type that the instruction names.
ID: Final = 0
PAIR: Final = 1
MASK: Final = 2
ENUMERANT: Final = 3
OPERATION: Final = 4
STRING: Final = 5
FLOAT: Final = 6
WIDE_NUMBER: Final = 7
NUMBER: Final = 8
_LITERAL_FORMS: Final = {
    "LiteralSpecConstantOpInteger": OPERATION,
    "LiteralString": STRING,
    "LiteralFloat": FLOAT,
    "LiteralContextDependentNumber": WIDE_NUMBER,
}


class Kind:
    """An operand kind, worked out from its spelling."""

    def __init__(self, spelling: str) -> None:
        self.name = name = spelling.rstrip("?*")
        self.is_optional = name != spelling
        self.repeats = spelling.endswith("*")
        self.parts: list[Kind] = [Kind(part) for part in PAIRS.get(name, ())]
        if is_enum(name):
            self.form = MASK if is_mask(name) else ENUMERANT
        else:
            self.form = ID if is_id(name) else PAIR if self.parts else _LITERAL_FORMS.get(name, NUMBER)


class Entry:
    """An instruction or an enumerant."""

    def __init__(self, table: str, row: str) -> None:
        names, _, fields = row.partition(" ")
        number, operands, capabilities, extensions, first, last = fields.split(";")
        kinds = operands.split()
        self.name = names.partition(",")[0]
        # The opcode, the number within an extended set, or the enumerant's value.
        self.number = int(number)
        self.has_type = "IdResultType" in kinds
        self.has_result = "IdResult" in kinds
        # The kinds that follow the result; for an enumerant, those of its parameters.
        self.operands = tuple(kinds[self.has_type + self.has_result :])
        self.kinds = [Kind(kind) for kind in self.operands]
        # The name of the set to import, or "" for what is not an extended instruction.
        self.extended_set = EXTENDED_SETS.get(table, "")
        # Any one of the capabilities enables it, given `version` or any one of the extensions.
        self.capabilities = tuple(capabilities.split())
        self.extensions = tuple(extensions.split())
        self.version = _parse_version(first)
        self.last_version = _parse_version(last)
        self.needs_nothing = first == "1.0" and not (capabilities or last)


def _parse_version(text: str) -> Version | None:
    return (int(text[0]), int(text[2])) if text else None


class _Table:
    def __init__(self, name: str) -> None:
        self.name = name
        self.rows: dict[str | int, str] = {}
        self.entries: dict[str | int, Entry] = {}
        for row in [*TABLES[name].splitlines(), *_UNREGISTERED.get(name, ())]:
            names, _, fields = row.partition(" ")
            self.rows[int(fields.partition(";")[0])] = row
            for alias in names.split(","):
                self.rows[alias] = row


_tables: Final[dict[str, _Table]] = {}
_instructions: Final[dict[str, Entry]] = {}


def _table(name: str) -> _Table:
    table = _tables.get(name)
    if table is None:
        table = _tables[name] = _Table(name)
    return table


def find(kind: str, key: str | int) -> Entry | None:
    """The enumerant of `kind` with that name or value. The kinds "Op", "ocl." and "glsl." hold the instructions."""
    table = _table(kind)
    entry = table.entries.get(key)
    if entry is None and key in table.rows:
        entry = table.entries[key] = Entry(kind, table.rows[key])
    return entry


def find_instruction(name: str) -> Entry | None:
    entry = _instructions.get(name)
    if entry is None:
        kind = name[: name.find(".") + 1]
        entry = find(kind if kind in EXTENDED_SETS else "Op", name)
        if entry is not None:
            _instructions[name] = entry
    return entry


def instruction(name: str) -> Entry:
    entry = find_instruction(name)
    if entry is None:
        raise BuildError(f"unknown instruction '{name}'")
    return entry


def enumerant(kind: str, key: str | int) -> Entry:
    entry = find(kind, key)
    if entry is None:
        raise BuildError(f"unknown {kind} {key!r}")
    return entry


def names(kind: str) -> list[str]:
    """Every name in `kind`, aliases included."""
    return [key for key in _table(kind).rows if isinstance(key, str)]


def is_id(kind: str) -> bool:
    return kind.startswith("Id")


def is_enum(kind: str) -> bool:
    """True for masks too."""
    return kind in TABLES


def is_mask(kind: str) -> bool:
    return kind in MASK_KINDS


def mask_bits(kind: str, mask: str | int) -> list[Entry]:
    """The bits of a mask: in rising order for a number, in the order written for `"A|B"`."""
    if isinstance(mask, str):
        return [enumerant(kind, name) for name in mask.split("|")]
    if mask < 0:
        raise BuildError(f"unknown {kind} {mask}")
    return [enumerant(kind, 1 << bit) for bit in range(mask.bit_length()) if mask >> bit & 1]
