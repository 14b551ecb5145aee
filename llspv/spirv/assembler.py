"""Turns one instruction into words, and records what it requires of the module."""

from __future__ import annotations

from typing import Final

from . import grammar
from .encoding import MAX_BOUND, Encoding, Operand, first_word, string_words
from .errors import BuildError
from .requirements import Requirements
from .rules import Facts, find_rule

_EXTENDED: Final = "OpExtInst"
# How the names start, or with a space the whole names, of the instructions that no block may hold.
_OUTSIDE_FUNCTIONS: Final = (
    "OpType", "OpConstant", "OpSpecConstant", "OpDecorat", "OpMemberDecorate", "OpName ", "OpMemberName", "OpString",
    "OpSource", "OpCapability", "OpExtension", "OpExtInstImport", "OpMemoryModel", "OpEntryPoint", "OpExecutionMode",
    "OpFunction ", "OpFunctionParameter", "OpFunctionEnd",
)  # fmt: skip


class Plan:
    """What can be worked out once for an instruction."""

    def __init__(self, instruction: grammar.Entry) -> None:
        self.instruction = instruction
        self.kinds = [grammar.Kind("IdResultType"), *instruction.kinds] if instruction.has_type else instruction.kinds
        self.rule = find_rule(instruction)
        self.fits_body = not f"{instruction.name} ".startswith(_OUTSIDE_FUNCTIONS)
        self.has_wide_numbers = instruction.name in ("OpConstant", "OpSpecConstant", "OpSwitch")


_plans: Final[dict[str, Plan]] = {}


class Assembler:
    def __init__(self, requirements: Requirements) -> None:
        self.requirements = requirements
        self.facts = Facts()
        self.bound = 1
        self.imports: dict[str, int] = {}
        # The ids that have decls: only uses of these are recorded.
        self.decl_ids: set[int] = set()

    def new_id(self) -> int:
        result = self.bound
        if result >= MAX_BOUND:
            raise BuildError(f"the module needs more than the {MAX_BOUND - 1} ids that SPIR-V allows")
        self.bound = result + 1
        return result

    def import_set(self, name: str) -> int:
        if name not in self.imports:
            if name.startswith("NonSemantic.") and self.requirements.version < (1, 6):
                self.requirements.need_extension("SPV_KHR_non_semantic_info", name)
            self.imports[name] = self.new_id()
        return self.imports[name]

    def import_words(self) -> list[int]:
        words: list[int] = []
        for name, result in self.imports.items():
            text = string_words(name)
            words += (first_word(grammar.instruction("OpExtInstImport"), len(text) + 2), result, *text)
        return words

    def plan(self, op: str) -> Plan:
        plan = _plans.get(op)
        if plan is None:
            plan = _plans[op] = Plan(grammar.instruction(op))
        self.requirements.use(plan.instruction)
        return plan

    def assemble(
        self,
        out: list[int],
        op: str,
        operands: list[Operand],
        result: int = 0,
        dependencies: dict[int, None] | None = None,
    ) -> int:
        plan = self.plan(op)
        return self.append(out, plan, self.encode(plan, operands, dependencies), result)

    def encode(self, plan: Plan, operands: list[Operand], dependencies: dict[int, None] | None) -> list[int]:
        """The result type, if any, and the words after the result."""
        name = plan.instruction.name
        width = self._literal_width(name, operands[0]) if plan.has_wide_numbers and operands else 32
        encoding = Encoding(name, operands, self.bound, width)
        encoding.read_all(plan.kinds)
        for entry in encoding.entries:
            self.requirements.use(entry)
        if dependencies is not None:
            for used in encoding.ids:
                if used in self.decl_ids:
                    dependencies[used] = None
        return encoding.words

    def append(self, out: list[int], plan: Plan, words: list[int], result: int) -> int:
        instruction = plan.instruction
        first = 1 if instruction.has_type else 0
        if plan.rule is not None:
            for capability in plan.rule(self.facts, instruction.name, words[0] if first else 0, words[first:]):
                self.requirements.need(capability, instruction.name)
        if instruction.has_result:
            result = result or self.new_id()
        elif result:
            raise BuildError(f"{instruction.name} has no result")
        extended = [self.import_set(instruction.extended_set), instruction.number] if instruction.extended_set else None
        count = len(words) + (2 if result else 1)
        out.append(
            first_word(self.plan(_EXTENDED).instruction, count + 2) if extended else first_word(instruction, count)
        )
        if first:
            out.append(words[0])
            self.facts.value_types[result] = words[0]
        if result:
            out.append(result)
        if extended:
            out += extended
        for index in range(first, len(words)):
            out.append(words[index])
        return result

    def _literal_width(self, name: str, operand: Operand) -> int:
        first = operand if isinstance(operand, int) else 0
        kind, scalar = self.facts.type_of(first) if name == "OpSwitch" else self.facts.definition(first)
        if kind not in ("OpTypeInt", "OpTypeFloat"):
            raise BuildError(f"{name} needs a known integer or float type, for the width of its literals")
        return scalar[0]
