"""A table-driven parser for compiler-style command lines.

argparse cannot read `-cl-*`, a bare `-O`, or a value that starts with a dash, as in `--spirv-ext -all`.
"""

from __future__ import annotations

from .console import UsageError

# How a flag takes its value.
SWITCH = "switch"  # none
VALUE = "value"  # the next argument, or attached: `--name=x`, `-ox`
OPTIONAL = "optional"  # `--name` or `--name=x`
PREFIX = "prefix"  # whatever follows in the same argument: `-O2`, `-cl-std=CL2.0`


class CommandLine:
    """The inputs, and each flag under its table spelling with its value, in the order given."""

    def __init__(self, arguments: list[str], table: dict[str, str]) -> None:
        self.inputs: list[str] = []
        self.flags: list[tuple[str, str]] = []
        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                self.inputs += rest
            elif argument == "-" or not argument.startswith("-"):
                self.inputs.append(argument)
            elif table.get(argument) == VALUE:
                value = next(rest, "")
                if not value:
                    raise UsageError(f"{argument} needs a value")
                self.flags.append((argument, value))
            else:
                self.flags.append(_split(argument, table))
        self._last = dict(self.flags)

    def has(self, name: str) -> bool:
        return name in self._last

    def last(self, name: str) -> str | None:
        return self._last.get(name)

    def every(self, name: str) -> list[str]:
        return [value for flag, value in self.flags if flag == name]


def _split(argument: str, table: dict[str, str]) -> tuple[str, str]:
    if argument in table:
        return argument, ""
    name, _, value = argument.partition("=")
    if name in table and table[name] != PREFIX:
        if table[name] == SWITCH:
            raise UsageError(f"{name} takes no value")
        if table[name] == VALUE and not value:
            raise UsageError(f"{name} needs a value")
        return name, value
    for prefix, kind in table.items():
        # Only gcc's one- and two-letter flags run into their values.
        if argument.startswith(prefix) and (kind == PREFIX or (kind == VALUE and len(prefix) <= len("-MF"))):
            return prefix, argument[len(prefix) :]
    from difflib import get_close_matches

    close = get_close_matches(name, table, 1, 0.75)
    raise UsageError(f"unknown option '{argument}'" + (f": did you mean {close[0]}?" if close else " (see --help)"))
