"""`@FILE` arguments, read by gcc's rules."""

from __future__ import annotations

import os
import re

from .console import UsageError

# These bound files that multiply one another.
MAX_FILES = 2000
MAX_BYTES = 4 << 20

_QUOTED = r"""  "((?: [^"\\]++ | \\. )*+)"  |  '((?: [^'\\]++ | \\. )*+)'  """
_WORD = re.compile(rf"""((?: [^\s\\"']++ | \\. | {_QUOTED} )++)  |  ["']""", re.VERBOSE | re.DOTALL | re.ASCII)
_MARKUP = re.compile(rf"(\\.) | {_QUOTED}", re.VERBOSE | re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LINE_JOIN = re.compile(r"\\\r?\n|(\\.)", re.DOTALL)


def expand_response_files(arguments: list[str]) -> list[str]:
    expanded = []
    # The files being read, outermost first, each with the arguments that it still has.
    open_files = {"": iter(arguments)}
    files = size = 0
    while open_files:
        for argument in next(reversed(open_files.values())):
            if not argument.startswith("@"):
                expanded.append(argument)
                continue
            path = argument[1:]
            if argument in open_files:
                raise UsageError(f"the response file '{path}' includes itself")
            data = _read(path)
            files, size = files + 1, size + len(data)
            if files > MAX_FILES or size > MAX_BYTES:
                raise UsageError(f"response files exceed {MAX_FILES} files or {MAX_BYTES >> 20} MiB at '{path}'")
            open_files[argument] = iter(split_arguments(data, path))
            break
        else:
            open_files.popitem()
    return expanded


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the response file '{path}': {error.strerror}") from None


def split_arguments(data: bytes, path: str) -> list[str]:
    """White space separates; either quote groups; a backslash takes the next character as it is, or joins two lines."""
    if b"\0" in data:
        raise UsageError(f"the response file '{path}' holds a NUL byte: save it as UTF-8, not UTF-16")
    text = _LINE_JOIN.sub(r"\1", os.fsdecode(data.removeprefix(b"\xef\xbb\xbf")))
    arguments = []
    for word in _WORD.finditer(text):
        if not word[1]:
            line = text.count("\n", 0, word.start()) + 1
            raise UsageError(f"the response file '{path}' has a {word[0]} on line {line} that is never closed")
        arguments.append(_MARKUP.sub(_unquote, word[1]))
    return arguments


def _unquote(markup: re.Match[str]) -> str:
    return _ESCAPE.sub(r"\1", "".join(markup.groups("")))
