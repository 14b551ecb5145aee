"""`@FILE` arguments, read by gcc's rules."""

from __future__ import annotations

import os

from ..diagnostics import OptionError
from ..source.arguments import split_words

# These bound files that multiply one another.
MAX_FILES = 2000
MAX_BYTES = 4 << 20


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
                raise OptionError(f"the response file '{path}' includes itself")
            data = _read(path)
            files, size = files + 1, size + len(data)
            if files > MAX_FILES or size > MAX_BYTES:
                raise OptionError(f"response files exceed {MAX_FILES} files or {MAX_BYTES >> 20} MiB at '{path}'")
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
        raise OptionError(f"cannot read the response file '{path}': {error.strerror}") from None


def split_arguments(data: bytes, path: str) -> list[str]:
    if b"\0" in data:
        raise OptionError(f"the response file '{path}' holds a NUL byte: save it as UTF-8, not UTF-16")
    return split_words(os.fsdecode(data.removeprefix(b"\xef\xbb\xbf")), f"the response file '{path}'")
