"""The objects that a shader's source declares for its host: resources, inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence

from ...diagnostics import Unsupported
from ...ir.types import Decoration, Type
from ..memory.declarations import Declarations
from ..memory.objects import RESOURCE, Object


class Root(Object):
    def __init__(self, name: str, type: Type) -> None:
        super().__init__(RESOURCE)
        self.name = name
        # The type of its handle; void if it has none.
        self.type = type
        # What the layout file lists when this is used.
        self.owner = self

    def declare(self, declarations: Declarations, coherent: bool) -> None:
        """Give it a storage, once it is known to be used. With `coherent`, the module orders accesses to buffers."""
        raise NotImplementedError

    def refuse_writes(self, what: str) -> None:
        if self.written:
            raise Unsupported(f"the {what} '{self.name}' is written", "copy it to a variable first")


def parameters(listed: Sequence[Decoration], name: str) -> Decoration | None:
    return next((each[1:] for each in listed if each[0] == name), None)


def literal(listed: Sequence[Decoration], name: str) -> int | None:
    found = parameters(listed, name)
    return found[0] if found and isinstance(found[0], int) else None
