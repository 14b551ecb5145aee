"""The builder's one error."""

from __future__ import annotations


class BuildError(Exception):
    """An instruction is malformed, passes a limit of the format, or needs what the module may not use.

    In the last case, allowing any one of `extensions`, or raising the ceiling to `version`, would help.
    """

    def __init__(self, message: str, extensions: tuple[str, ...] = (), version: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.extensions = extensions
        self.version = version


class CycleError(BuildError):
    """`ids` are those of the variables and constants that lead round."""

    def __init__(self, ids: list[int]) -> None:
        super().__init__("a global variable's initialiser leads back to its own address")
        self.ids = ids
