"""Depfiles: the subset of make's syntax that make, ninja and CMake all read."""

from __future__ import annotations

import os
import re

from .console import FileError

# Backslashes are doubled only before a character that is itself escaped.
_SPECIAL = re.compile(r"(\\*)([ #:|])")
# No spelling of these reads as a file name in make: they would end the rule, or start a recipe.
_UNSPELLABLE = re.compile(r"[\n\r\t;]|\\$")
_CLANG_WORD = re.compile(rb"(?:\\[ #]|\S)+")


def quote(path: str) -> str:
    if found := _UNSPELLABLE.search(path):
        raise FileError(repr(path), f"a depfile cannot name a path with {found[0]!r}", "rename the file or folder")
    return _SPECIAL.sub(r"\1\1\\\2", path).replace("$", "$$")


def render_depfile(made_from: dict[str, tuple[str, ...]], targets: tuple[str, ...], phony_headers: bool) -> bytes:
    """A rule for each output, or one for `targets` over all of their files. An output's source comes first."""
    rules = {quote(output): paths for output, paths in made_from.items()} if not targets else {}
    if targets:
        rules[" ".join(targets)] = tuple(dict.fromkeys(path for paths in made_from.values() for path in paths))
    lines = [" \\\n  ".join([f"{target}:", *map(quote, paths)]) for target, paths in rules.items()]
    if phony_headers:
        lines += dict.fromkeys(f"{quote(path)}:" for paths in made_from.values() for path in paths[1:])
    return os.fsencode("\n".join(lines) + "\n")


def read_prerequisites(depfile: bytes) -> list[str]:
    """The files in a depfile that clang wrote for a one-word target."""
    words = _CLANG_WORD.findall(depfile.replace(b"\\\n", b" "))[1:]
    return [os.fsdecode(re.sub(rb"\\([ #])|\$(\$)", rb"\1\2", word)) for word in words]
