"""The Python interface."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from .diagnostics import Diagnostic, TranslationError
from .layout import Layout

__all__ = ["Diagnostic", "Result", "TranslationError", "translate", "translate_file", "translate_many", "warm_up"]


class Result:
    def __init__(self, binary: bytes, layout: Layout) -> None:
        self.binary = binary
        self.layout = layout

    def assembly(self) -> str:
        raise NotImplementedError


def translate(ir: object, *, name: str = "<input>", **options: Any) -> Result:
    raise NotImplementedError


def translate_file(path: str | os.PathLike[str], **options: Any) -> Result:
    raise NotImplementedError


def translate_many(inputs: Iterable[tuple[str, bytes]], **options: Any) -> Iterator[Result | Exception]:
    raise NotImplementedError


def warm_up() -> None:
    raise NotImplementedError
