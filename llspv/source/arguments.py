"""A table-driven parser for compiler-style command lines.

argparse cannot read `-cl-*`, a bare `-O`, or a value that starts with a dash, as in `--spirv-ext -all`.
"""

from __future__ import annotations

import re

from ..diagnostics import OptionError
from ..system import WINDOWS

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
        # For each flag, how many inputs stand before it.
        self.places: list[int] = []
        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                self.inputs += rest
            elif argument == "-" or not argument.startswith("-"):
                self.inputs.append(argument)
            elif table.get(argument) == VALUE:
                value = next(rest, "")
                if not value:
                    raise OptionError(f"{argument} needs a value")
                self.flags.append((argument, value))
            else:
                self.flags.append(_split(argument, table))
            self.places += [len(self.inputs)] * (len(self.flags) - len(self.places))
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
            raise OptionError(f"{name} takes no value")
        if table[name] == VALUE and not value:
            raise OptionError(f"{name} needs a value")
        return name, value
    for prefix, kind in table.items():
        # Only gcc's flags, which have one dash, run into their values.
        if argument.startswith(prefix) and (kind == PREFIX or (kind == VALUE and not prefix.startswith("--"))):
            return prefix, argument[len(prefix) :]
    from difflib import get_close_matches

    close = get_close_matches(name, table, 1, 0.75)
    raise OptionError(f"unknown option '{argument}'" + (f": did you mean {close[0]}?" if close else " (see --help)"))


def split_words(text: str, place: str, windows: bool = WINDOWS) -> list[str]:
    """White space separates; either quote groups; a backslash takes the next character as it is, or joins two lines.

    Windows has backslashes in its paths: there they are special only before a double quote, and only that groups.
    """
    if windows:
        text = re.sub(r"""\\++(?!")|'""", lambda plain: re.sub(".", r"\\\g<0>", plain[0]), text)
    # Atomic groups, because Python before 3.11.5 mismatches a possessive repeat of a group.
    quoted = r"""  "((?> (?: [^"\\]++ | \\. )* ))"  |  '((?> (?: [^'\\]++ | \\. )* ))'  """
    markup = re.compile(rf"(\\.) | {quoted}", re.VERBOSE | re.DOTALL)
    text = re.sub(r"(?s)\\\r?\n|(\\.)", r"\1", text)
    words = []
    for word in re.finditer(rf"""(?xsa) ((?> (?: [^\s\\"']++ | \\. | {quoted} )+ ))  |  ["']""", text):
        if not word[1]:
            line = text.count("\n", 0, word.start()) + 1
            raise OptionError(f"{place} has a {word[0]} on line {line} that is never closed")
        words.append(markup.sub(lambda found: re.sub(r"(?s)\\(.)", r"\1", "".join(found.groups(""))), word[1]))
    return words
