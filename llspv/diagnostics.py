"""The errors that users see, and the one that passes raise."""

from __future__ import annotations

from typing import NamedTuple

# For a function or variable that a module uses and does not define.
UNDEFINED_REMEDY = (
    "if another file defines it, pass both with --link; if it is `inline`, clang wrote no body for it: "
    "make it `static inline`, or give llspv the source"
)


class Diagnostic(NamedTuple):
    """One compiler-style error or warning. `line` and `column` are 0 when unknown."""

    message: str
    file: str = "<input>"
    line: int = 0
    column: int = 0
    notes: tuple[str, ...] = ()
    severity: str = "error"

    def __str__(self) -> str:
        place = ":".join([self.file, *(str(number) for number in (self.line, self.column) if number)])
        return "\n".join([f"{place}: {self.severity}: {self.message}", *(f"  note: {note}" for note in self.notes)])


class TranslationError(Exception):
    """The input is bad, or cannot be translated for the target."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class OptionError(ValueError):
    """A setting is unknown, or does not fit the target environment."""


class Unsupported(Exception):
    """Raised by a pass for a construct that it cannot translate; the pipeline turns it into a `TranslationError`.

    `at` is the instruction or global, `function` the function. Whoever walks the IR fills in those left out.
    """

    def __init__(self, message: str, remedy: str, at: object = None, function: object = None) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.at = at
        self.function = function

    def locate(self, at: object, function: object) -> None:
        if self.at is None:
            self.at = at
        if self.function is None:
            self.function = function
