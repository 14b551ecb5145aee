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
