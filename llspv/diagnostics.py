"""The errors that users see, and the one that passes raise."""

from __future__ import annotations

from typing import Final, NamedTuple

LINK_REMEDY: Final = "pass the file that defines it too, with --link"
_HOSTED: Final = (
    "_exit", "abort", "calloc", "exit", "fflush", "fputs", "free", "malloc", "qsort", "realloc", "strcmp", "strcpy",
    "strlen",
)  # fmt: skip
# The mangled operators new, new[], delete and delete[].
_ALLOCATORS: Final = ("_Znw", "_Zna", "_Zdl", "_Zda")


def undefined_remedy(name: str, variadic: bool) -> str:
    """For a function that a module calls and does not define."""
    if name in ("fprintf", "snprintf", "sprintf"):
        return "a device has only printf: print with that, or store the values and let the host format them"
    if variadic:
        return "SPIR-V has no variadic functions but printf: declare its parameters, and define it"
    if name.lstrip("_").removeprefix("sig") in ("setjmp", "longjmp"):
        return "a device cannot jump out of a call: return a status instead"
    if name in _HOSTED or name.startswith(_ALLOCATORS):
        return "a device has no C library and no heap: define it yourself, or let the host do this"
    if name.startswith("__"):
        return f"it is probably part of a compiler's run-time library, which a device lacks: {LINK_REMEDY}"
    if name.startswith("_Z"):
        return f"if it is meant to be a built-in, none has these parameters; otherwise {LINK_REMEDY}"
    return (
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


def undefined_call(name: str, variadic: bool) -> Unsupported:
    """Where nothing can be linked later."""
    return Unsupported(f"the function '{name}' is called but not defined", undefined_remedy(name, variadic))
