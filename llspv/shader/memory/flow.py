"""Finds the objects that each value may be in, and chooses between them at run time.

This serves pointers, the numbers that become pointers, and the handles of images, samplers and buffers alike.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial

from ...ir.builder import Builder
from ...ir.types import GENERIC
from ...ir.values import Value
from .joined_objects import limit_candidates
from .objects import Object
from .pointer_facts import Pointer


class Flow:
    """Passes what is known of each pointer on to its `users`, until nothing changes."""

    def __init__(self) -> None:
        # Allocas and constants that too many pointers mix. If there are any, the results are incomplete.
        self.to_join: set[Value] = set()
        self._queue: deque[Pointer] = deque()

    def add(self, pointer: Pointer, objects: tuple[Object, ...]) -> None:
        if pointer.space != GENERIC:
            objects = tuple([object for object in objects if object.fits(pointer.space)])
        if pointer.objects and objects is not pointer.objects:
            known = set(pointer.objects)
            objects = pointer.objects + tuple([object for object in objects if object not in known])
        objects = limit_candidates(objects, self.to_join)
        if len(objects) > len(pointer.objects):
            pointer.objects = objects
            self.enqueue(pointer)

    def connect(self, source: Pointer, user: Pointer) -> None:
        source.users.append(user)
        self.enqueue(source)

    def enqueue(self, pointer: Pointer) -> None:
        if not pointer.queued:
            pointer.queued = True
            self._queue.append(pointer)

    def propagate(self) -> None:
        while self._queue:
            pointer = self._queue.popleft()
            pointer.queued = False
            for user in pointer.users:
                self.add(user, pointer.objects)
                is_news = pointer.granule < user.granule or pointer.varies > user.varies or pointer.wraps > user.wraps
                if is_news and not user.is_start:
                    user.granule = min(user.granule, pointer.granule)
                    user.varies |= pointer.varies
                    user.wraps |= pointer.wraps
                    self.enqueue(user)
            if pointer.readers is not None:
                self.follow_readers(pointer)

    def follow_readers(self, pointer: Pointer) -> None:
        """Let in what the loads through `pointer` may find."""


def switch_on_tag(b: Builder, tag: Value, objects: list[Object], use: Callable[[Object], Value]) -> Value:
    """`use` of the object that has the tag, or else of the first."""
    first, *others = objects
    if not others:
        return use(first)
    if len(others) == 1:
        return b.choose(b.compare("eq", tag, others[0].tag), partial(use, others[0]), partial(use, first))
    cases: dict[int, Callable[[], Value]] = {object.tag: partial(use, object) for object in others}
    return b.switch(tag, cases, partial(use, first))
