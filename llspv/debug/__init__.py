"""Full debug information. Only a translation that asks for it imports this package.

No pass knows of it. The reader gives each instruction a `Place` as its location, which holds the scope, the calls that
were inlined, and the value of every variable at that point. Passes copy locations, move them and drop them as they do
anyway, and since a place holds the whole state and not a change to it, none of that can leave a variable stale. The
writer compares neighbouring places, and says that a variable is unknown if its value did not survive.

    nodes       LLVM's debug metadata, parsed on demand
    places      what a location holds, and how it follows a copied body
    reading     a body's debug records; `slots` follows variables in memory, and `states` gives each place its state
    bodies      what is written between a function's instructions; `shapes` matches values to a shader's variables
    entities    what is written outside functions, with `types`, `sources` and the `encoding` of the two sets
"""

from __future__ import annotations

from typing import Final

from ..frontend.bodies import ModuleScope
from ..ir.values import Function
from ..lower.body import BodyWriter
from ..lower.decls import Decls
from ..lower.module import Describer
from ..options import Options
from ..target import Target
from .bodies import DescribingWriter
from .encoding import Encoder
from .entities import Entities
from .reading import DebugTable

_EXTENSION: Final = "SPV_KHR_non_semantic_info"


def describe(reader: ModuleScope, target: Target, options: Options) -> Describer | None:
    """Make the reader keep debug information, and give what writes it; None if the module can carry only lines."""
    nonsemantic = target.shader or options.nonsemantic_debug
    if nonsemantic and not target.allows(_EXTENSION):
        return None
    table = reader.nodes = DebugTable(reader)
    return _FullDescriber(table, nonsemantic)


class _FullDescriber(Describer):
    def __init__(self, table: DebugTable, nonsemantic: bool) -> None:
        self.table = table
        self.nonsemantic = nonsemantic
        self._entities: Entities | None = None

    def entities(self, decls: Decls) -> Entities:
        if self._entities is None:
            self._entities = Entities(Encoder(decls, self.nonsemantic), self.table.units())
        return self._entities

    def body_writer(self, decls: Decls, function: Function) -> BodyWriter:
        return DescribingWriter(decls, function, self.entities(decls))

    def finish(self, decls: Decls) -> None:
        self.entities(decls).write(self.table.globals)
