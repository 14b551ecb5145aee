"""The module: the sections of the logical layout, one cache of types and constants, decls and entry points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from . import grammar
from .assembler import Assembler, Plan
from .decls import Decl, Function, reachable, results
from .encoding import MAGIC, Encoding, Operand, first_word, float_bits, string_words
from .errors import BuildError
from .grammar import Version
from .packed import PackedWords
from .requirements import Requirements

# A decoration's name or number, then its parameters.
Decoration = tuple[Operand, ...]

# From this version on, an entry point's interface has every global variable that it uses.
LISTS_ALL_GLOBALS: Final = (1, 4)

_MODES: Final = 0
_SOURCES: Final = 1
_NAMES: Final = 2
_PROCESSED: Final = 3
_ANNOTATIONS: Final = 4
GLOBALS: Final = 5
_ABOUT_TARGETS: Final = (_MODES, _NAMES, _ANNOTATIONS)
SECTIONS: Final[dict[str, int]] = {
    "OpExecutionMode": _MODES,
    "OpExecutionModeId": _MODES,
    "OpString": _SOURCES,
    "OpSource": _SOURCES,
    "OpSourceContinued": _SOURCES,
    "OpSourceExtension": _SOURCES,
    "OpName": _NAMES,
    "OpMemberName": _NAMES,
    "OpModuleProcessed": _PROCESSED,
    "OpDecorate": _ANNOTATIONS,
    "OpDecorateId": _ANNOTATIONS,
    "OpDecorateString": _ANNOTATIONS,
    "OpMemberDecorate": _ANNOTATIONS,
    "OpMemberDecorateString": _ANNOTATIONS,
    "OpDecorationGroup": _ANNOTATIONS,
    "OpGroupDecorate": _ANNOTATIONS,
    "OpGroupMemberDecorate": _ANNOTATIONS,
}
# The instructions that the module must know about, and the method that writes each.
_METHODS: Final = {
    "OpCapability": "require_capability",
    "OpExtension": "require_extension",
    "OpExtInstImport": "import_set",
    "OpMemoryModel": "memory_model",
    "OpEntryPoint": "entry_point",
    "OpFunction": "function",
    "OpVariable": "variable",
}
_DECORATION: Final = [grammar.Kind("Decoration")]
_CONSTANT: Final = 43
_LINKAGE: Final = 41
_IMPORT: Final = 1


def _any_extension(name: str) -> bool:
    return True


class Module:
    """Ids are plain integers. Enumerants are names or numbers, and a mask is a number or `"A|B"`.

    Call `memory_model` first: it makes this a Kernel or a Shader module, and other capabilities depend on that.
    """

    def __init__(
        self,
        min_version: Version = (1, 0),
        max_version: Version = (1, 6),
        allows_extension: Callable[[str], bool] = _any_extension,
    ) -> None:
        self._requirements = Requirements(min_version, max_version, allows_extension)
        self._assembler = Assembler(self._requirements)
        self._facts = self._assembler.facts
        # The type of each value. For a value written as raw words, add it here before a checked instruction whose
        # capabilities or literals depend on it: an atomic store, an image access, a dot product, a switch.
        self.value_types = self._facts.value_types
        self._sections: list[list[int]] = [[] for _ in range(GLOBALS + 1)]
        self._memory_model: list[int] = []
        self._cache: dict[tuple[object, ...] | int, int] = {}
        self._decorations: set[tuple[int, ...]] = set()
        self._encoded_decorations: dict[Decoration, tuple[grammar.Entry, tuple[int, ...]]] = {}
        self._name = grammar.instruction("OpName")
        self._decls: dict[int, Decl] = {}
        self._roots: list[int] = []
        self._entry_points: list[tuple[str, int, str]] = []

    def new_id(self) -> int:
        return self._assembler.new_id()

    def emit(self, op: str, *operands: Operand, result: int = 0) -> int:
        """Append an instruction to its section outside functions, uncached. Operands are as for `Function.emit`."""
        if op in _METHODS:
            raise BuildError(f"write {op} with Module.{_METHODS[op]}")
        plan = self._assembler.plan(op)
        section = SECTIONS.get(plan.instruction.name, GLOBALS)
        if section != GLOBALS:
            return self._assembler.assemble(self._sections[section], op, list(operands), result)
        dependencies: dict[int, None] = {}
        return self._define(plan, self._assembler.encode(plan, list(operands), dependencies), dependencies, result)

    # Mode setting

    def memory_model(self, addressing: int | str, memory: int | str) -> None:
        self._facts.kernel = grammar.enumerant("MemoryModel", memory).name == "OpenCL"
        self.require_capability("Kernel" if self._facts.kernel else "Shader")
        self._memory_model = []
        self._assembler.assemble(self._memory_model, "OpMemoryModel", [addressing, memory])

    def require_capability(self, capability: int | str) -> None:
        name = grammar.enumerant("Capability", capability).name
        self._requirements.need(name, f"the {name} capability")

    def require_extension(self, extension: str) -> None:
        self._requirements.need_extension(extension, "the module")

    def import_set(self, name: str) -> int:
        """The id of an extended instruction set. `ocl.*` and `glsl.*` instructions import theirs themselves."""
        return self._assembler.import_set(name)

    def entry_point(self, model: int | str, function: int, name: str) -> None:
        """Its interface is worked out from what the function reaches."""
        entry = grammar.enumerant("ExecutionModel", model)
        if not isinstance(self._decls.get(function), Function):
            raise BuildError(f"the entry point '{name}' needs the id of a function")
        self._requirements.use(entry)
        self._entry_points.append((entry.name, function, name))
        self._roots.append(function)

    def execution_mode(self, function: int, mode: Operand, *parameters: Operand) -> None:
        op = "OpExecutionModeId" if _takes_ids("ExecutionMode", mode) else "OpExecutionMode"
        self.emit(op, function, mode, *parameters)

    # Types and constants

    def intern(
        self,
        op: str,
        *operands: Operand,
        decorations: Sequence[Decoration] = (),
        members: Sequence[Sequence[Decoration]] = (),
    ) -> int:
        """The id of a type, constant or string, emitted on first use. `members` holds each member's decorations."""
        return self.intern_list(op, list(operands), tuple(decorations), tuple(members))

    def intern_list(
        self,
        op: str,
        operands: list[Operand],
        decorations: tuple[Decoration, ...] = (),
        members: tuple[Sequence[Decoration], ...] = (),
    ) -> int:
        plan = self._assembler.plan(op)
        dependencies: dict[int, None] = {}
        words = self._assembler.encode(plan, operands, dependencies)
        if not decorations and not any(len(member) for member in members):
            return self._intern_words(plan, words, dependencies)
        key = (plan.instruction.number, tuple(words), *[self._decoration_key(each) for each in (decorations, *members)])
        result = self._cache.get(key)
        if result is None:
            result = self._cache[key] = self._define(plan, words, dependencies, 0)
            for decoration in decorations:
                self.decorate(result, *decoration)
            for index, member in enumerate(members):
                for decoration in member:
                    self.decorate_member(result, index, *decoration)
        return result

    def _intern_words(self, plan: Plan, words: list[int], dependencies: dict[int, None]) -> int:
        number = plan.instruction.number
        # A table may hold millions of one-word constants, and an integer is the smallest key.
        key = words[0] << 32 | words[1] if number == _CONSTANT and len(words) == 2 else (number, *words)
        result = self._cache.get(key)
        if result is None:
            result = self._cache[key] = self._define(plan, words, dependencies, 0)
        return result

    def constant(self, scalar_type: int, value: int | float, spec_id: int | None = None) -> int:
        """A Boolean, integer or float constant. With `spec_id`, a specialisation constant with that default."""
        kind, scalar = self._facts.definition(scalar_type)
        if kind == "OpTypeFloat":
            return self.constant_bits(scalar_type, float_bits(float(value), scalar[0]), spec_id)
        if not isinstance(value, int):
            raise BuildError(f"{value} is not a value of {kind or 'that id'}")
        return self.constant_bits(scalar_type, value, spec_id)

    def constant_bits(self, scalar_type: int, bits: int, spec_id: int | None = None) -> int:
        """As `constant`, but a float is given by its bits. An integer wraps to its type's width."""
        kind, scalar = self._facts.definition(scalar_type)
        op = "OpConstant" if spec_id is None else "OpSpecConstant"
        decorations: list[Decoration] = [] if spec_id is None else [("SpecId", spec_id)]
        if kind == "OpTypeBool":
            return self.intern(op + ("True" if bits else "False"), scalar_type, decorations=decorations)
        if kind not in ("OpTypeInt", "OpTypeFloat"):
            raise BuildError(f"a scalar constant cannot have the type {kind or scalar_type}")
        bits &= (1 << scalar[0]) - 1
        if kind == "OpTypeInt" and scalar[1] and bits >> scalar[0] - 1:
            bits -= 1 << scalar[0]  # A narrow signed literal fills its word with the sign.
        if spec_id is None and scalar[0] <= 64:
            high = [bits >> 32 & 0xFFFFFFFF] if scalar[0] > 32 else []
            return self._intern_words(self._assembler.plan(op), [scalar_type, bits & 0xFFFFFFFF, *high], {})
        return self.intern(op, scalar_type, bits, decorations=decorations)

    def forward_pointer(self, storage: int | str) -> int:
        """A pointer type for a struct to hold before the pointee exists. Finish it with `complete_pointer`."""
        pointer = self.new_id()
        self.emit("OpTypeForwardPointer", pointer, storage)
        self._facts.define(pointer, "OpTypeForwardPointer", [grammar.enumerant("StorageClass", storage).number])
        return pointer

    def complete_pointer(self, pointer: int, pointee: int) -> None:
        kind, words = self._facts.definition(pointer)
        if kind != "OpTypeForwardPointer":
            raise BuildError(f"id {pointer} is not an unfinished forward pointer")
        self.emit("OpTypePointer", words[0], pointee, result=pointer)
        self._cache.setdefault((grammar.instruction("OpTypePointer").number, words[0], pointee), pointer)

    def _define(self, plan: Plan, words: list[int], dependencies: dict[int, None], result: int) -> int:
        # A constant that holds a decl's address must follow that decl, so it becomes one too.
        out = [] if dependencies else self._sections[SECTIONS.get(plan.instruction.name, GLOBALS)]
        result = self._assembler.append(out, plan, words, result)
        # Of a constant, the rules ask only whether it is zero.
        if result and (plan.instruction.number != _CONSTANT or not words[1]):
            self._facts.define(result, plan.instruction.name, words[1:] if plan.instruction.has_type else words)
        if dependencies:
            decl = Decl(result)
            decl.words, decl.dependencies = out, dependencies
            self._add_decl(decl)
        return result

    def _decoration_key(self, decorations: Sequence[Decoration]) -> frozenset[tuple[int, ...]]:
        return frozenset([self._encode_decoration(decoration)[1] for decoration in decorations])

    # Names and decorations

    def name(self, target: int, name: str) -> None:
        self._check_id(self._name, target)
        text = string_words(name)
        self._sections[_NAMES].extend([first_word(self._name, len(text) + 2), target, *text])

    def decorate(self, target: int, *decoration: Operand) -> None:
        """Repeating a decoration has no effect. Export linkage keeps a decl that nothing uses."""
        instruction, words = self._encode_decoration(decoration)
        self._annotate(instruction, (target, *words))
        if words[0] == _LINKAGE and words[-1] != _IMPORT:
            self.keep(target)
        elif instruction.name == "OpDecorateId" and target in self._decls:
            self._decls[target].dependencies.update(dict.fromkeys(words[1:]))

    def decorate_member(self, struct_type: int, index: int, *decoration: Operand) -> None:
        plan = self._assembler.plan("OpMemberDecorate")
        self._annotate(plan.instruction, tuple(self._assembler.encode(plan, [struct_type, index, *decoration], None)))

    def _encode_decoration(self, decoration: Decoration) -> tuple[grammar.Entry, tuple[int, ...]]:
        """The instruction, and its words after the target. A module repeats a few decorations many times."""
        found = self._encoded_decorations.get(decoration)
        if found is None:
            op = "OpDecorateId" if decoration and _takes_ids("Decoration", decoration[0]) else "OpDecorate"
            encoding = Encoding(op, list(decoration), self._assembler.bound)
            encoding.read_all(_DECORATION)
            for entry in encoding.entries:
                self._requirements.use(entry)
            found = self._encoded_decorations[decoration] = (
                self._assembler.plan(op).instruction,
                tuple(encoding.words),
            )
        return found

    def _annotate(self, instruction: grammar.Entry, words: tuple[int, ...]) -> None:
        self._check_id(instruction, words[0])
        whole = (first_word(instruction, len(words) + 1), *words)
        if whole not in self._decorations:
            self._decorations.add(whole)
            self._sections[_ANNOTATIONS] += whole

    def _check_id(self, instruction: grammar.Entry, target: int) -> None:
        if not 0 < target < self._assembler.bound:
            raise BuildError(f"{instruction.name} needs IdRef where it has {target}")

    # Decls

    def function(self, return_type: int, parameter_types: Sequence[int] = (), control: int | str = 0) -> Function:
        signature = self.intern_list("OpTypeFunction", [return_type, *parameter_types])
        function = Function(self._assembler, signature, control)
        self._add_decl(function)
        return function

    def variable(self, pointer_type: int, initializer: int = 0) -> int:
        """A global variable, in the storage class of its pointer type."""
        kind, pointer = self._facts.definition(pointer_type)
        if kind != "OpTypePointer":
            raise BuildError(f"a variable needs a pointer type, not {kind or pointer_type}")
        decl = Decl(self.new_id())
        decl.storage = grammar.enumerant("StorageClass", pointer[0]).name
        self._assembler.assemble(decl.words, "OpVariable", [pointer_type, pointer[0]], decl.id, decl.dependencies)
        self._add_decl(decl)
        if initializer:
            self.initialize(decl.id, initializer)
        return decl.id

    def initialize(self, variable: int, initializer: int) -> None:
        """Set an initialiser late, since it may hold the address of a variable that was made after this one."""
        decl = self._decls.get(variable)
        if decl is None or decl.storage is None:
            raise BuildError(f"id {variable} is not a global variable")
        _, pointer_type, _, storage = decl.words[:4]
        words: list[int] = []
        self._assembler.assemble(words, "OpVariable", [pointer_type, storage, initializer], variable, decl.dependencies)
        decl.words = words

    def keep(self, decl: int) -> None:
        """Keep a function or variable though no entry point or export reaches it."""
        self._roots.append(decl)

    def keep_words(self, words: list[int], variables: list[int]) -> None:
        """Write instructions, unchecked, after the types, the constants and these variables, before the functions."""
        decl = Decl(self.new_id())
        decl.words, decl.dependencies = words, dict.fromkeys(variables)
        self._add_decl(decl)
        self.keep(decl.id)

    def _add_decl(self, decl: Decl) -> None:
        self._decls[decl.id] = decl
        self._assembler.decl_ids.add(decl.id)

    # Output

    @property
    def capabilities(self) -> list[str]:
        return self._resolve().capabilities

    @property
    def extensions(self) -> list[str]:
        return self._resolve().extensions

    @property
    def version(self) -> Version:
        return self._requirements.resolved().version

    def to_bytes(self) -> bytes:
        """The binary, without the decls that nothing reaches. The module can be added to afterwards."""
        if not self._memory_model:
            raise BuildError("the module has no memory model")
        final = self._resolve()
        reached = reachable(self._decls, self._roots)
        words = [MAGIC, final.version[0] << 16 | final.version[1] << 8, 0, self._assembler.bound, 0]
        for capability in final.capabilities:
            words += _instruction("OpCapability", [grammar.enumerant("Capability", capability).number])
        for extension in final.extensions:
            words += _instruction("OpExtension", string_words(extension))
        words += self._assembler.import_words()
        words += self._memory_model
        for model, function, name in self._entry_points:
            head = [grammar.enumerant("ExecutionModel", model).number, function, *string_words(name)]
            words += _instruction("OpEntryPoint", head + self._interface(function, final.version))
        dropped = self._dropped_ids(reached)
        binary = PackedWords()
        binary.extend(words)
        for index, section in enumerate(self._sections):
            binary.extend(_without(section, dropped) if dropped and index in _ABOUT_TARGETS else section)
        for decl in sorted(reached, key=_layout_rank):
            decl.write(binary)
        return binary.to_bytes()

    def _resolve(self) -> Requirements:
        final = self._requirements.resolved()
        if not self._entry_points:
            final.need("Linkage", "a module without entry points")
        if "Float16Buffer" in final.implied and self._computes_on_halves():
            final.need("Float16", "a half value")
        return final

    def _computes_on_halves(self) -> bool:
        """Float16Buffer allows only pointers to halves. Raw words may define half values, so this looks at all."""
        halves: set[int] = set()
        for result, (kind, words) in self._facts.definitions.items():
            if (kind == "OpTypeFloat" and words == [16]) or (kind == "OpTypeVector" and words[0] in halves):
                halves.add(result)
        parts = [self._sections[GLOBALS], *[decl.all_words() for decl in self._decls.values()]]
        return any(result_type in halves for part in parts for result_type, _ in results(part))

    def _interface(self, function: int, version: Version) -> list[int]:
        variables = [decl for decl in reachable(self._decls, [function]) if decl.storage]
        lists_all = version >= LISTS_ALL_GLOBALS
        return [decl.id for decl in variables if lists_all or decl.storage in ("Input", "Output")]

    def _dropped_ids(self, reached: list[Decl]) -> set[int]:
        kept = set(reached)
        dropped = [decl for decl in self._decls.values() if decl not in kept]
        return {result for decl in dropped for _, result in results(decl.all_words())}


def _takes_ids(kind: str, key: Operand) -> bool:
    return not isinstance(key, float) and any(grammar.is_id(part) for part in grammar.enumerant(kind, key).operands)


def _instruction(op: str, words: Sequence[int]) -> list[int]:
    return [first_word(grammar.instruction(op), len(words) + 1), *words]


def _layout_rank(decl: Decl) -> tuple[int, int]:
    """Variables and constants in dependency order, then function declarations, then definitions, as they were made."""
    if not isinstance(decl, Function):
        return (0, 0)
    return (2 if decl.has_body() else 1, decl.id)


def _without(section: list[int], targets: set[int]) -> list[int]:
    """Drop the instructions whose first operand is one of `targets`."""
    kept: list[int] = []
    position = 0
    while position < len(section):
        end = position + (section[position] >> 16)
        if section[position + 1] not in targets:
            kept += section[position:end]
        position = end
    return kept
