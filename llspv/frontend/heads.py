"""Reads the line that declares or defines a function. Few results and parameters make up most such lines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeVar

from mypy_extensions import i64

from ..caches import CACHES
from ..ir import types
from .outline import symbol_span
from .syntax import Parameter, Parser, Scope, starts_type, tokenize

_LINKAGES: Final = {
    **dict.fromkeys(("private", "internal", "available_externally", "appending"), "internal"),
    **dict.fromkeys(("linkonce", "linkonce_odr"), "linkonce"),
}


def linkage_of(words: list[str]) -> str:
    return next((_LINKAGES[word] for word in words if word in _LINKAGES), "external")


class Result:
    """What comes before a function's name."""

    def __init__(self, parser: Parser) -> None:
        words: list[str] = []
        while not starts_type(parser.peek()):
            words.append(parser.next())
            parser.skip_group()
        self.words = frozenset(words)
        self.linkage = linkage_of(words)
        self.type = parser.type()


_Part = TypeVar("_Part")
_results: Final[dict[str, Result]] = CACHES.table()
_parameters: Final[dict[str, Parameter]] = CACHES.table()


class Head:
    def __init__(self, line: str, scope: Scope) -> None:
        start, end = symbol_span(line)
        self.result = _parsed(line[:start], scope, Result, _results)
        self.parameters: list[Parameter] = []
        # A declaration's are empty.
        self.names: list[str] = []
        self.variadic = False
        # What follows the parameters.
        self.tail = line[self._read_parameters(line, end + 1, scope) :]
        self.signature = types.struct((self.result.type, *[parameter.type for parameter in self.parameters]))

    def _read_parameters(self, line: str, start: i64, scope: Scope) -> i64:
        """Cut at the commas outside brackets and quotes. Gives the position of the closing parenthesis."""
        named = line.startswith("define")
        at: i64 = start
        space: i64 = start
        depth: i64 = 0
        while True:
            character: i64 = ord(line[at])
            if character == ord('"'):
                at = line.index('"', at + 1)
            elif depth == 0 and (character == ord(",") or character == ord(")")):
                if ord(line[start]) == ord("."):
                    self.variadic = True
                elif at > start:
                    text = line[start : space if named else at]
                    self.parameters.append(_parsed(text, scope, Parameter, _parameters))
                    self.names.append(line[space + 1 : at] if named else "")
                if character == ord(")"):
                    return at
                start = at + 2
            elif character == ord(" "):
                space = at
            elif character == ord("(") or character == ord("{"):
                depth += 1
            elif character == ord(")") or character == ord("}"):
                depth -= 1
            at += 1


def _parsed(text: str, scope: Scope, parse: Callable[[Parser], _Part], cache: dict[str, _Part]) -> _Part:
    """Only what names no type of its module is kept."""
    found = cache.get(text)
    if found is None:
        parser = Parser(tokenize(text), scope)
        found = parse(parser)
        if not parser.lookups:
            cache[text] = found
    return found
