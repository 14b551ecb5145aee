"""Functions, global variables and the constants that point to them, with the graph of which uses which."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from . import grammar
from .assembler import Assembler
from .encoding import Operand
from .errors import BuildError, CycleError
from .packed import PackedWords

_LABEL: Final = 2 << 16 | 248
_FUNCTION_END: Final = 1 << 16 | 56


class Decl:
    def __init__(self, result: int) -> None:
        self.id = result
        self.words: list[int] = []
        # Ids, in order of first use. Those that name no decl are ignored.
        self.dependencies: dict[int, None] = {}
        # The storage class of a variable.
        self.storage: str | None = None

    def depends_on(self, result: int) -> None:
        """Record a use that was appended to `words` directly."""
        self.dependencies[result] = None

    def write(self, binary: PackedWords) -> None:
        binary.extend(self.words)

    def all_words(self) -> list[int]:
        binary = PackedWords()
        self.write(binary)
        return binary.to_list()


class Function(Decl):
    """The block `entry` is open from the start, and `words` continues it. With no words, this is a declaration."""

    def __init__(self, assembler: Assembler, signature: int, control: int | str) -> None:
        super().__init__(assembler.new_id())
        types = assembler.facts.definition(signature)[1]
        self._assembler = assembler
        self._header: list[int] = []
        assembler.assemble(self._header, "OpFunction", [types[0], control, signature], self.id)
        parameter = assembler.plan("OpFunctionParameter")
        self.parameters = [assembler.append(self._header, parameter, [type], 0) for type in types[1:]]
        self.entry = assembler.new_id()
        # The OpVariables, which must lead the first block.
        self.prologue: list[int] = []
        # The part of the body that comes before `words`.
        self.packed = PackedWords()

    def emit(self, op: str, *operands: Operand, result: int = 0) -> int:
        """Append an instruction, and return its result id, or 0.

        The operands are the result type, if it has one, then those that follow the result in the grammar.
        `result` is an id from `Module.new_id` that has been referred to ahead, as labels often are.
        """
        return self.emit_list(op, list(operands), result)

    def emit_list(self, op: str, operands: list[Operand], result: int) -> int:
        assembler = self._assembler
        plan = assembler.plan(op)
        if not plan.fits_body:
            raise BuildError(f"{op} belongs outside functions' blocks: the Module writes it")
        words = self.prologue if op == "OpVariable" else self.words
        return assembler.append(words, plan, assembler.encode(plan, operands, self.dependencies), result)

    def pack(self) -> None:
        """Empty `words` into `packed`, after which instructions may be appended to either."""
        self.packed.extend(self.words)
        self.words.clear()

    def has_body(self) -> bool:
        return not self.packed.is_empty() or len(self.words) > 0

    def write(self, binary: PackedWords) -> None:
        binary.extend(self._header)
        if self.has_body():
            binary.extend([_LABEL, self.entry, *self.prologue])
            binary.join(self.packed)
            binary.extend(self.words)
        binary.append(_FUNCTION_END)


def reachable(decls: dict[int, Decl], roots: Iterable[int]) -> list[Decl]:
    """The decls that `roots` reach, each after what it uses. Only functions may be referred to ahead."""
    order: list[Decl] = []
    finished: dict[int, bool] = {}
    # A constant may hold a function's address. Such a function waits here, so that no cycle passes through it.
    waiting = list(roots)
    root = Decl(0)
    stack = [(root, iter(waiting))]
    while stack:
        user, pending = stack[-1]
        for result in pending:
            decl = decls.get(result)
            if decl is None:
                continue
            if isinstance(decl, Function) and user is not root and not isinstance(user, Function):
                waiting.append(result)
            elif result not in finished:
                finished[result] = False
                stack.append((decl, iter(decl.dependencies)))
                break
            elif not finished[result] and not isinstance(decl, Function) and not isinstance(user, Function):
                path = [each.id for each, _ in stack]
                raise CycleError(path[path.index(result) :])
        else:
            stack.pop()
            finished[user.id] = True
            order.append(user)
    return order[:-1]


def results(words: list[int]) -> Iterator[tuple[int, int]]:
    """The type, or 0, and the id of each result that `words` defines."""
    position = 0
    while position < len(words):
        instruction = grammar.enumerant("Op", words[position] & 0xFFFF)
        if instruction.has_result:
            yield words[position + 1] if instruction.has_type else 0, words[position + 1 + instruction.has_type]
        position += words[position] >> 16
