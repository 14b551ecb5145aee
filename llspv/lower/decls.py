"""SPIR-V ids for what lives outside functions: constants, variables, built-ins and the functions themselves."""

from __future__ import annotations

from typing import Final

from .. import spirv
from ..diagnostics import Unsupported, undefined_call
from ..ir import types
from ..ir.constants import Address, Aggregate, Null, Scalar, SpecConstant, Undef, i32, zero
from ..ir.types import Decoration, Type
from ..ir.values import Argument, Function, Instruction, Module, Symbol, Value, Variable
from ..options import Options
from ..spirv import grammar
from ..spirv.encoding import Operand
from ..target import Target
from .function_pointers import plain_entry
from .types import TypeTable

_PARAMETER_ATTRIBUTES: Final = {
    "zeroext": "Zext",
    "signext": "Sext",
    "byval": "ByVal",
    "sret": "Sret",
    "noalias": "NoAlias",
    "nocapture": "NoCapture",
    "readonly": "NoWrite",
}
# The most that drivers built on LLVM 13 and earlier can read back. An access may promise less than it knows.
MAX_ALIGNMENT: Final = 1 << 29
_OPTNONE: Final = ("SPV_EXT_optnone", "SPV_INTEL_optnone")
# Decorations that a module can go without, unless their extension is allowed.
_HINTS: Final = {
    "CacheControlLoadINTEL": "SPV_INTEL_cache_controls",
    "CacheControlStoreINTEL": "SPV_INTEL_cache_controls",
    "FPMaxErrorDecorationINTEL": "SPV_INTEL_fp_max_error",
}
_MAX_PARAMETERS: Final = 255
# SPIR-V's limit for a string.
_MAX_NAME_BYTES: Final = 65535


def utf8_name(symbol: Symbol) -> str:
    """For a name that hosts and linkers look up, and that therefore cannot be adjusted."""
    if printable(symbol.name) != symbol.name:
        raise Unsupported("SPIR-V names must be UTF-8 with no NUL", "rename it", symbol)
    return symbol.name


def printable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else text.encode(errors="replace").decode().replace("\0", "?")


class Decls:
    """Each is declared on first use, so nothing unreached is emitted. Bodies and initialisers wait in lists."""

    def __init__(self, module: Module, output: spirv.Module, target: Target, options: Options) -> None:
        self.module = module
        self.output = output
        self.target = target
        self.options = options
        self.types = TypeTable(output, target)
        self.functions: dict[Function, spirv.Function] = {}
        self.pending_bodies: list[Function] = []
        self.pending_initializers: list[Variable] = []
        # For each function that is only declared, its first call and the caller.
        self.first_calls: dict[Function, tuple[Instruction, Function]] = {}
        self.constants: dict[Value, int] = {}
        # Overflow is only poison in LLVM but undefined behaviour under these decorations, so they are opt-in.
        self.marks_wrapping = not target.shader and target.allows("SPV_KHR_no_integer_wrap_decoration")
        # The set and number of each extended instruction that the builder has checked once, and that takes only ids.
        self.checked_extended: dict[str, list[int]] = {}
        self.variables: dict[Variable, int] = {}
        self._built_ins: dict[tuple[str, Type], int] = {}
        self._thunks: dict[Function, Function] = {}
        self._strings: dict[str, int] = {}
        # Ids that are not constants in SPIR-V's sense, so that a composite of them is a specialisation constant.
        self._specialised: set[int] = set()

    def name(self, result: int, name: str) -> None:
        """Whole or not at all: Intel's runtime takes a kernel's name from here, if it is given."""
        if not self.options.strip and name:
            text = printable(name)
            if len(text.encode()) <= _MAX_NAME_BYTES:
                self.output.name(result, text)

    def align(self, result: int, align: int) -> None:
        """Demand an alignment of a variable."""
        if align > MAX_ALIGNMENT:
            raise Unsupported(f"a variable is aligned to {align} bytes", f"align it to at most {MAX_ALIGNMENT}")
        self.output.decorate(result, "Alignment", align)

    def name_local(self, result: int, spelling: str) -> None:
        """`spelling` is as in the IR, where a bare number is no name."""
        if spelling and not ord("0") <= ord(spelling[1]) <= ord("9"):
            self.name(result, spelling[1:].strip('"'))

    def decorate(self, result: int, decorations: tuple[Decoration, ...]) -> None:
        for decoration in decorations:
            name = str(decoration[0])
            if name in _HINTS and (self.target.shader or not self.target.allows(_HINTS[name])):
                continue
            if name == "EarlyHostAccessINTEL" and self.target.allows("SPV_INTEL_global_variable_host_access"):
                self.output.decorate(result, "HostAccessINTEL", *decoration[1:])
            elif name != "DescriptorSet" or self.target.descriptor_sets:
                self.output.decorate(result, *self.with_ids("Decoration", decoration))

    def with_ids(self, kind: str, enumerant: Decoration) -> list[Operand]:
        """The IR gives a decoration's or mode's operands as integers, also for a constant's id or a float."""
        kinds = grammar.enumerant(kind, enumerant[0]).operands
        operands: list[Operand] = list(enumerant)
        for index, operand in enumerate(enumerant[1 : len(kinds) + 1]):
            if grammar.is_id(kinds[index]) and isinstance(operand, int):
                operands[index + 1] = self.constant(i32(operand))
            elif kinds[index] == "LiteralFloat" and isinstance(operand, int):
                operands[index + 1] = Scalar(types.F32, operand).real
        return operands

    def string(self, text: str) -> int:
        found = self._strings.get(text)
        if found is None:
            found = self._strings[text] = self.output.emit("OpString", printable(text))
        return found

    # Constants

    def constant(self, value: Value) -> int:
        found = self.constants.get(value)
        if found is None:
            found = self.constants[value] = self._new_constant(value)
        return found

    def _new_constant(self, value: Value) -> int:
        output, type = self.output, self.types.id(value.type)
        if isinstance(value, Scalar):
            return output.constant_bits(type, value.bits)
        if isinstance(value, Aggregate):
            # The builder caches scalars itself.
            elements = [
                self._new_constant(each) if isinstance(each, Scalar) else self.constant(each) for each in value.elements
            ]
            is_plain = not self._specialised or self._specialised.isdisjoint(elements)
            op = "OpConstantComposite" if is_plain else "OpSpecConstantComposite"
            result = output.intern_list(op, [type, *elements], value.decorations)
            if is_plain:
                return result
        elif isinstance(value, SpecConstant):
            result = output.constant_bits(type, value.default.bits, value.spec_id)
        elif isinstance(value, Address):
            result = self._address(value)
        else:
            assert isinstance(value, (Null, Undef)), f"{value} is no constant"
            has_null = isinstance(value, Null) and value.type.name not in ("spirv.Image", "spirv.Sampler")
            return output.intern("OpConstantNull" if has_null else "OpUndef", type)
        self._specialised.add(result)
        return result

    def _operation(self, op: str, type: Type, *operands: int) -> int:
        return self.output.intern("OpSpecConstantOp", self.types.id(type), op, *operands)

    def _address(self, address: Address) -> int:
        base, wanted = address.base, address.type
        if isinstance(base, Function):
            return self.function_address(base, wanted)
        layout = self.module.layout
        offset = Scalar(layout.size_type, address.offset % (1 << layout.pointer_bits))
        if not isinstance(base, Variable):
            return self._operation("OpConvertUToPtr", wanted, self.constant(offset))
        result, byte_pointer = self.variable(base), types.pointer(base.type.space)
        is_bytes = self.types.id(base.type) == self.types.id(byte_pointer)
        if not is_bytes:
            result = self._operation("OpBitcast", byte_pointer, result)
        # A variable is no constant, so it cannot itself be a member of a constant composite.
        if address.offset or (is_bytes and wanted.is_pointer and wanted.space == base.type.space):
            result = self._operation("OpPtrAccessChain", byte_pointer, result, self.constant(offset))
        if not wanted.is_pointer:
            return self._operation("OpConvertPtrToU", wanted, result)
        if wanted.space == base.type.space:
            return result
        if wanted.space != types.GENERIC or base.type.space == types.CONSTANT:
            raise Unsupported("an initialiser casts between address spaces that do not overlap", "remove the cast")
        return self._operation("OpPtrCastToGeneric", wanted, result)

    def function_address(self, function: Function, type: Type) -> int:
        """A constant of `type`, which is an integer or any pointer."""
        if "block_invoke" in function.name:
            # A block literal holds its function's address, but clang always calls that function by name.
            return self.constant(zero(type))
        if self.target.shader:
            raise Unsupported(f"the address of the function '{function.name}' is kept", "call it by its name")
        self.target.require("SPV_INTEL_function_pointers", f"the address of '{function.name}'")
        if function not in self._thunks:
            self._thunks[function] = plain_entry(function)
        callee = self._thunks[function]
        own_type = self.types.function_pointer(callee.result, [argument.type for argument in callee.arguments])
        address = self.output.intern("OpConstantFunctionPointerINTEL", own_type, self.function(callee).id)
        if type.is_pointer and type.space == types.FUNCTION and not self.target.code_section_pointers:
            return self._operation("OpBitcast", type, address)
        number = self._operation("OpConvertPtrToU", self.module.layout.size_type if type.is_pointer else type, address)
        return self._operation("OpConvertUToPtr", type, number) if type.is_pointer else number

    # Variables

    def variable(self, variable: Variable) -> int:
        found = self.variables.get(variable)
        if found is not None:
            return found
        result = self.variables[variable] = self.output.variable(self.types.id(variable.type))
        self.name(result, variable.name)
        self.decorate(result, variable.decorations)
        initializer = variable.initializer
        if initializer is not None and (variable.type.space != types.LOCAL or not isinstance(initializer, Undef)):
            self.pending_initializers.append(variable)
        if not self.target.shader:
            if variable.is_constant:
                self.output.decorate(result, "Constant")
            if variable.align > self.module.layout.align(variable.content):
                self.align(result, variable.align)
            if variable.type.space != types.LOCAL:
                self._link(result, variable, initializer is not None)
        return result

    def initialize(self, variable: Variable) -> None:
        initializer = variable.initializer
        assert initializer is not None
        if isinstance(initializer, Undef):
            # An initialiser must be a constant, and OpUndef is none.
            initializer = Null(initializer.type)
        self.output.initialize(self.variables[variable], self.constant(initializer))

    def built_in(self, name: str, type: Type) -> int:
        found = self._built_ins.get((name, type))
        if found is None:
            found = self._built_ins[name, type] = self.output.variable(self.types.id(types.pointer(types.INPUT, type)))
            self.output.decorate(found, "BuiltIn", name)
            if not self.target.shader:
                self.output.decorate(found, "Constant")
            elif type.scalar.is_int and type is not types.BOOL and self._has_fragment_stage():
                self.output.decorate(found, "Flat")
        return found

    def _has_fragment_stage(self) -> bool:
        return any(function.execution_model == "Fragment" for function in self.module.entry_points())

    def _link(self, result: int, symbol: Symbol, defined: bool) -> None:
        if any(decoration[0] == "LinkageAttributes" for decoration in symbol.decorations):
            return
        if not defined and symbol.linkage != "internal":
            kind = "Import"
        elif symbol.linkage == "linkonce" and self.target.allows("SPV_KHR_linkonce_odr"):
            kind = "LinkOnceODR"
        elif is_export(symbol, self.options):
            kind = "Export"
        else:
            return
        self.output.decorate(result, "LinkageAttributes", utf8_name(symbol), kind)

    # Functions

    def function(self, function: Function) -> spirv.Function:
        found = self.functions.get(function)
        if found is not None:
            return found
        if not function.blocks and (self.target.shader or function.variadic):
            raise undefined_call(function.name, function.variadic)
        if len(function.arguments) > _MAX_PARAMETERS:
            message = f"there are more than SPIR-V's {_MAX_PARAMETERS} parameters"
            raise Unsupported(message, "pass a struct", None, function)
        attributes = function.attributes
        control = "DontInline" if "noinline" in attributes else "Inline" if "alwaysinline" in attributes else "None"
        if "optnone" in attributes and not self.target.shader and any(map(self.target.allows, _OPTNONE)):
            control = "OptNoneEXT" if control == "None" else f"{control}|OptNoneEXT"
        parameters = [self.types.id(argument.type) for argument in function.arguments]
        found = self.functions[function] = self.output.function(self.types.id(function.result), parameters, control)
        self.name(found.id, function.name)
        self.decorate(found.id, function.decorations)
        names = function.metadata.get("kernel_arg_name")
        for index, argument in enumerate(function.arguments):
            argument.id = found.parameters[index]
            self.name_local(argument.id, f"%{names[index]}" if index < len(names) and names[index] else argument.name)
            self.decorate(argument.id, argument.decorations)
        if not self.target.shader:
            self._describe_interface(function, found.id)
        if function.blocks:
            self.pending_bodies.append(function)
        return found

    def _describe_interface(self, function: Function, result: int) -> None:
        if not function.execution_model:
            self._link(result, function, bool(function.blocks))
        if "referenced-indirectly" in function.attributes and self.target.allows("SPV_INTEL_function_pointers"):
            self.output.decorate(result, "ReferencedIndirectlyINTEL")
        if function.result.is_int:
            self._parameter_attributes(result, function.result, function.result_attributes)
        qualifiers = function.metadata.get("kernel_arg_type_qual") if function.execution_model else ()
        for index, argument in enumerate(function.arguments):
            self._describe_parameter(argument, index < len(qualifiers) and "volatile" in str(qualifiers[index]))

    def _describe_parameter(self, argument: Argument, volatile: bool) -> None:
        self._parameter_attributes(argument.id, argument.type, argument.attributes)
        if argument.type.is_pointer:
            if argument.align and (argument.pointee is not types.VOID or argument.type.space == types.LOCAL):
                self.output.decorate(argument.id, "Alignment", min(argument.align, MAX_ALIGNMENT))
            if volatile:
                self.output.decorate(argument.id, "Volatile")

    def _parameter_attributes(self, result: int, type: Type, attributes: frozenset[str]) -> None:
        if len(attributes) > ("noundef" in attributes) and (type.is_pointer or type.is_int):
            for word, attribute in _PARAMETER_ATTRIBUTES.items():
                if word in attributes and type.is_int == word.endswith("ext"):
                    self.output.decorate(result, "FuncParamAttr", attribute)


def is_export(symbol: Symbol, options: Options) -> bool:
    """Without SPV_KHR_linkonce_odr, each module keeps its own copy of a `linkonce` function or constant."""
    if options.entries:
        return False
    shared_state = symbol.linkage == "linkonce" and isinstance(symbol, Variable) and not symbol.is_constant
    return symbol.linkage == "external" or shared_state
