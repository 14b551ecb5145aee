"""A launch's range as dispatches, each of which has work-groups of one size and no more than the device allows."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Final, NamedTuple, SupportsIndex

from .arguments import LaunchError

Sizes = SupportsIndex | Sequence[SupportsIndex]

# Every device runs work-groups of this size, and it fills any GPU's sub-groups.
_USUAL_ITEMS: Final = 128
_USUAL_ROW: Final = 32


class GroupLimits(NamedTuple):
    size: tuple[int, ...]
    items: int
    groups: tuple[int, ...]


class Dispatch(NamedTuple):
    groups: tuple[int, ...]
    # By their names in the layout's `spec_constants`.
    constants: dict[str, int]


def as_tuple(sizes: Sizes | None) -> tuple[int, ...]:
    if sizes is None:
        return ()
    try:
        return tuple(map(operator.index, sizes)) if isinstance(sizes, Sequence) else (operator.index(sizes),)
    except TypeError:
        raise LaunchError(f"a size or an offset is an integer or a tuple of integers, not {sizes!r}") from None


def _three(sizes: Sequence[int], fill: int) -> tuple[int, ...]:
    return (*sizes, fill, fill, fill)[:3]


def _dividing_size(totals: tuple[int, ...], limits: GroupLimits) -> tuple[int, ...]:
    """A kernel may count on groups of one size unless its caller asks otherwise, so the choice divides the range."""
    chosen: list[int] = []
    for axis, total in enumerate(totals):
        most = min(min(_USUAL_ITEMS, limits.items) // math.prod(chosen), limits.size[axis])
        if math.prod(totals[axis + 1 :]) >= _USUAL_ITEMS // _USUAL_ROW:
            most = min(most, _USUAL_ROW)
        chosen.append(next(size for size in range(most, 0, -1) if total % size == 0))
    return tuple(chosen)


def _pieces(axis: str, total: int, size: int, offset: int, most_groups: int) -> Iterator[tuple[int, dict[str, int]]]:
    """One axis of each dispatch: its number of groups, and its constants."""
    whole, rest = divmod(total, size)
    runs = [(first, min(most_groups, whole - first), size) for first in range(0, whole, most_groups)]
    runs += [(whole, 1, rest)] if rest else []
    for first, groups, own_size in runs:
        constants = {"workgroup_size": own_size, "global_offset": offset + first * size}
        # The defaults suit a lone dispatch, which then shares its pipeline with other sizes.
        if groups * size != total:
            constants |= {"first_item": first * size, "first_group": first, "enqueued_size": size}
            constants |= {"global_size": total, "num_groups": whole + bool(rest)}
        yield groups, {f"{name}_{axis}": value for name, value in constants.items()}


def split(
    global_size: tuple[int, ...],
    local_size: tuple[int, ...],
    offset: tuple[int, ...],
    required: Sequence[int] | None,
    limits: GroupLimits,
) -> list[Dispatch]:
    """An empty `local_size` or `offset` is one that the caller left out."""
    dimensions = len(global_size)
    if not 1 <= dimensions <= 3 or {len(local_size), len(offset)} - {0, dimensions}:
        raise LaunchError("global_size has one to three dimensions, and local_size and offset have as many")
    if min(global_size + offset) < 0 or min(local_size, default=1) < 1:
        raise LaunchError("sizes and offsets cannot be negative, nor local_size zero")
    totals, offsets = _three(global_size, 1), _three(offset, 0)
    if max(totals) >= 1 << 32 or max(map(operator.add, totals, offsets)) > 1 << 32:
        raise LaunchError("global sizes and ids, with the offset, must fit in 32 bits; use more dimensions")
    sizes = _three(local_size or required or _dividing_size(totals, limits), 1)
    if required and sizes != tuple(required):
        raise LaunchError(f"the kernel requires work-groups of {tuple(required)}, not {local_size}")
    if required and any(map(operator.mod, totals, sizes)):
        raise LaunchError(f"the kernel requires work-groups of {sizes}, so global_size must be a multiple of that")
    if any(map(operator.gt, sizes, limits.size)):
        raise LaunchError(f"work-groups of {sizes} exceed the device's maxComputeWorkGroupSize, {limits.size}")
    if math.prod(sizes) > limits.items:
        raise LaunchError(f"work-groups of {sizes} exceed the device's maxComputeWorkGroupInvocations, {limits.items}")
    axes = map(_pieces, "xyz", totals, sizes, offsets, limits.groups)
    return [
        Dispatch((x, y, z), {"work_dim": dimensions} | of_x | of_y | of_z)
        for (x, of_x), (y, of_y), (z, of_z) in product(*axes)
    ]
