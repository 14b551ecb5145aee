"""Divides a large module into parts that share no function or variable, so that each can be translated alone."""

from __future__ import annotations

import re
from typing import Final

from .outline import TWIN_PREFIX, Outline, is_import, is_kernel
from .syntax import NAME

# It looks ahead, since what seems a quoted name may be the end of one string and the start of the next.
_MENTION: Final = re.compile(f"@(?=({NAME}))")


class _Group:
    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.size = 0
        self.has_kernel = False


def divide(outline: Outline, part_size: int, keeps_exports: bool) -> list[Outline]:
    """No parts at all if one would hold most of the module, since joining them would then cost more than it saves."""
    parts: list[_Group] = []
    for group in _connected_groups(outline):
        if not (keeps_exports or group.has_kernel):
            continue
        if parts and parts[-1].size < part_size:
            parts[-1].definitions += group.definitions
            parts[-1].size += group.size
        else:
            parts.append(group)
    sizes = [part.size for part in parts]
    if 4 * max(sizes, default=0) >= 3 * sum(sizes):
        return []
    owners = {token: index for index, part in enumerate(parts) for token in part.definitions}
    views = [outline.without_definitions() for _ in parts]
    for token, span in outline.bodies.items():
        if token in owners:
            views[owners[token]].bodies[token] = span
    for token, line in outline.variables.items():
        if token in owners:
            views[owners[token]].variables[token] = line
        for view in views if is_import(line) else []:
            view.variables[token] = line
    return views


def _connected_groups(outline: Outline) -> list[_Group]:
    """A definition is connected to each that its text names. A name inside a string only makes a group too large."""
    mentions = {
        token: _MENTION.findall(outline.text, start, end) + _MENTION.findall(outline.functions[token])
        for token, (start, end) in outline.bodies.items()
    }
    for token, line in outline.variables.items():
        if not is_import(line):
            mentions[token] = _MENTION.findall(line)
    neighbours: dict[str, list[str]] = {token: [] for token in mentions}
    for token, named in mentions.items():
        for name in [*dict.fromkeys(named), TWIN_PREFIX + token[1:]]:
            other = f"@{name}"
            if other in neighbours:
                neighbours[token].append(other)
                neighbours[other].append(token)
    groups: list[_Group] = []
    for first in mentions:
        group, pending = _Group(), [first]
        while pending:
            token = pending.pop()
            if token in neighbours:
                pending += neighbours.pop(token)
                start, end = outline.bodies.get(token, (0, 0))
                group.definitions.append(token)
                group.size += end - start or len(outline.variables[token])
                group.has_kernel |= end > 0 and is_kernel(outline.functions[token])
        if group.definitions:
            groups.append(group)
    return groups
