"""`@FILE` arguments, read by gcc's rules."""

from __future__ import annotations

import os
import re

from .console import UsageError

# These bound files that name themselves, or multiply one another.
MAX_FILES = 2000
MAX_BYTES = 16 << 20

_PIECE = re.compile(rb"""(\s+)|\\(.)|(["'])|([^\s\\"']+)""", re.DOTALL)


def expand_response_files(arguments: list[str]) -> list[str]:
    expanded = []
    pending = arguments[::-1]
    files = size = 0
    while pending:
        argument = pending.pop()
        if not argument.startswith("@"):
            expanded.append(argument)
            continue
        try:
            with open(argument[1:], "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"cannot read the response file '{argument[1:]}': {error.strerror}") from None
        files, size = files + 1, size + len(data)
        if files > MAX_FILES or size > MAX_BYTES:
            limits = f"{MAX_FILES} files or {MAX_BYTES >> 20} MiB"
            raise UsageError(f"response files exceed {limits} at '{argument[1:]}': does one include itself?")
        pending += reversed(split_arguments(data, argument[1:]))
    return expanded


def split_arguments(data: bytes, path: str) -> list[str]:
    """White space separates; either quote groups; a backslash takes the next byte as it is, inside quotes too."""
    if b"\0" in data:
        raise UsageError(f"the response file '{path}' holds a NUL byte: save it as UTF-8, not UTF-16")
    words: list[bytearray] = []
    quote = b""
    between = True
    for space, escaped, mark, plain in _PIECE.findall(data.removeprefix(b"\xef\xbb\xbf")):
        if space and not quote:
            between = True
            continue
        if between:
            words.append(bytearray())
            between = False
        if mark and quote in (b"", mark):
            quote = b"" if quote else mark
        else:
            words[-1] += space + escaped + mark + plain
    if quote:
        raise UsageError(f"the response file '{path}' has a {quote.decode()} that is never closed")
    return [os.fsdecode(bytes(word)) for word in words]
