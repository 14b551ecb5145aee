"""Depfiles: the subset of make's syntax that make, ninja and CMake all read."""

from __future__ import annotations

import os
import re

from .console import FileError

# Backslashes are doubled only before a character that is itself escaped.
_SPECIAL = re.compile(r"(\\*)([ #:|])")
# No spelling of these reads as a file name in make: they would end the rule, or start a recipe.
_UNSPELLABLE = re.compile(r"[\n\r\t;]|\\$")
_CLANGS_OWN = re.compile(r"[/\\]clang[/\\][\d.]+[/\\]include[/\\]")


def quote(path: str) -> str:
    # On Windows the tools take a drive as it is, and a backslash might escape something.
    drive, rest = os.path.splitdrive(path.replace(os.sep, "/"))
    if found := _UNSPELLABLE.search(rest):
        raise FileError(repr(path), f"a depfile cannot name a path with {found[0]!r}", "rename the file or folder")
    return drive[:2] + _SPECIAL.sub(r"\1\1\\\2", drive[2:] + rest).replace("$", "$$")


def render_depfile(
    made_from: dict[str, tuple[str, ...]],
    targets: tuple[str, ...],
    phony_headers: bool,
    system_folders: tuple[str, ...] | None,
) -> bytes:
    """A rule for each output, or one for `targets` over all of their files. An output's source comes first."""
    if system_folders is not None:
        made_from = {output: _without_system(paths, system_folders) for output, paths in made_from.items()}
    rules = {quote(output): paths for output, paths in made_from.items()} if not targets else {}
    if targets:
        rules[" ".join(targets)] = tuple(dict.fromkeys(path for paths in made_from.values() for path in paths))
    lines = [" \\\n  ".join([f"{target}:", *map(quote, paths)]) for target, paths in rules.items()]
    if phony_headers:
        lines += dict.fromkeys(f"{quote(path)}:" for paths in made_from.values() for path in paths[1:])
    return os.fsencode("\n".join(lines) + "\n")


def _without_system(paths: tuple[str, ...], folders: tuple[str, ...]) -> tuple[str, ...]:
    starts = tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)
    kept = [path for path in paths[1:] if not (_CLANGS_OWN.search(path) or os.path.abspath(path).startswith(starts))]
    return (*paths[:1], *kept)
