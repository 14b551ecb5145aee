"""SPIR-V-friendly IR: `__spirv_X(...)` is OpX and `__spirv_ocl_x(...)` is OpenCL.std's x, with the grammar's operands.

A suffix such as `_Ruint4_sat_rte` gives the result's type, which the IR says too, and a conversion's decorations.
"""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP
from ..ir.constants import Constant, Literal, Scalar, SpecConstant, Undef, from_bits, known_bits
from ..ir.ops import TERMINATORS
from ..ir.types import BOOL, F16, I8, I32, VOID, Type, pointer
from ..ir.values import NONTEMPORAL, VOLATILE, Block, Instruction, Value
from ..spirv import grammar
from . import intel
from .call import Call, Expansion, Row, underlying
from .conversions import ROUNDING_MODES, convert
from .enqueue import BLOCK_OPERANDS, range_sizes, typed_operands
from .handle_types import DEVICE_EVENT, EVENT
from .images import mark_texel_sign
from .pointers import printf
from .refusals import refuse_special_hardware
from .spirv_variables import read_builtin

# Instructions that describe the module or its control flow, which a call cannot stand for.
_STRUCTURAL: Final = (
    "OpType", "OpConstant", "OpSpecConstant", "OpFunction", "OpLabel", "OpBranch", "OpSwitch", "OpReturn", "OpPhi",
    "OpLoopMerge", "OpSelectionMerge", "OpVariable", "OpDecorat", "OpMember", "OpGroupDecorate", "OpGroupMember",
    "OpName", "OpString", "OpSource", "OpLine", "OpNoLine", "OpExt", "OpMemoryModel", "OpEntryPoint", "OpExecutionMode",
    "OpCapability", "OpModuleProcessed", "OpAccessChain", "OpInBounds", "OpPtrAccessChain",
)  # fmt: skip
_BOOLEAN_OPERANDS: Final = ("OpAny", "OpAll", "OpLogical")
_BOOLEAN_RESULTS: Final = (
    *_BOOLEAN_OPERANDS, "OpIs", "OpSignBitSet", "OpFOrd", "OpFUnord", "OpIEqual", "OpINotEqual", "OpULess", "OpSLess",
    "OpUGreater", "OpSGreater", "OpPtrEqual", "OpPtrNotEqual", "OpGroupAll", "OpGroupAny", "OpGroupLogical",
    "OpGroupNonUniformElect", "OpGroupNonUniformAll", "OpGroupNonUniformAny", "OpGroupNonUniformInverseBallot",
    "OpGroupNonUniformBallotBitExtract", "OpGroupNonUniformLogical", "OpAtomicFlagTestAndSet",
)  # fmt: skip
# Whether the operand and the result are signed, where they are integers.
_CONVERSIONS: Final = {
    "OpConvertFToU": (False, False),
    "OpConvertFToS": (True, True),
    "OpConvertSToF": (True, True),
    "OpConvertUToF": (False, False),
    "OpFConvert": (True, True),
    "OpUConvert": (False, False),
    "OpSConvert": (True, True),
    "OpSatConvertSToU": (True, False),
    "OpSatConvertUToS": (False, True),
}
# These become LLVM's operations, so that the passes over pointers and types know them.
_CASTS: Final = {
    "OpPtrCastToGeneric": "addrspacecast",
    "OpGenericCastToPtr": "addrspacecast",
    "OpConvertPtrToU": "ptrtoint",
    "OpConvertUToPtr": "inttoptr",
    "OpBitcast": "bitcast",
}
_PREDICATES: Final = {"OpLessOrGreater": "one", "OpOrdered": "ord", "OpUnordered": "uno"}
_LOW_HALVES: Final = {"OpIAddCarry": "add", "OpISubBorrow": "sub", "OpUMulExtended": "mul", "OpSMulExtended": "mul"}
_FIXED_POINTEES: Final = {
    "OpGroupWaitEvents": EVENT,
    "OpEnqueueMarker": DEVICE_EVENT,
    "OpAtomicFlagTestAndSet": I32,
    "OpAtomicFlagClear": I32,
}
_MATRIX: Final = "spirv.CooperativeMatrixKHR"
_RESULT_HANDLES: Final = {
    "OpConstantSampler": "S",
    "OpGroupAsyncCopy": "E",
    "OpCreateUserEvent": "D",
    "OpGetDefaultQueue": "Q",
    **{f"Op{group}Reserve{end}PipePackets": "T" for group in ("", "Group") for end in ("Read", "Write")},
}


def _wrong_operands(call: Call) -> Unsupported:
    wanted = ", ".join(grammar.instruction(call.op).operands) or "none"
    return Unsupported(f"the arguments of '{call.name}' do not fit {call.op}", f"its operands are: {wanted}")


def _encoded(call: Call, arguments: list[Value]) -> list[Value]:
    """The arguments, with a `Literal` wherever the grammar has no id."""
    kinds = list(reversed(grammar.instruction(call.op).operands))
    operands: list[Value] = []
    for argument in arguments:
        if not kinds:
            raise _wrong_operands(call)
        kind = (kinds[-1] if kinds[-1].endswith("*") else kinds.pop()).rstrip("?*")
        if grammar.is_id(kind):
            operands.append(argument)
            continue
        bits = known_bits(argument)
        if bits is None:
            raise Unsupported(f"the {kind} operand of '{call.name}' is not a constant", "pass a literal value")
        operands.append(Literal(bits))
        kinds += reversed(_parameters(call, kind, bits))
    if any(not kind.endswith(("?", "*")) for kind in kinds):
        raise _wrong_operands(call)
    return operands


def _parameters(call: Call, kind: str, bits: int) -> list[str]:
    """The kinds of the operands that follow an enumerant or a mask."""
    if not grammar.is_enum(kind):
        return []
    values = [1 << bit for bit in range(bits.bit_length()) if bits >> bit & 1] if grammar.is_mask(kind) else [bits]
    parameters: list[str] = []
    for value in values:
        entry = grammar.find(kind, value)
        if entry is None:
            raise Unsupported(f"{value} is no {kind}, in the call to '{call.name}'", "see the SPIR-V specification")
        parameters += entry.operands
    return parameters


def _result_type(call: Call) -> Type:
    """A struct may be returned through a leading sret pointer."""
    callee = call.instruction.callee
    assert callee is not None
    if callee.arguments and "sret" in callee.arguments[0].attributes:
        return callee.arguments[0].pointee
    return call.type


def _arguments(call: Call) -> list[Value]:
    return call.operands if _result_type(call) is call.type else call.operands[1:]


def _unwrapped(type: Type) -> Type:
    """SYCL's half and bfloat16 are classes of one member, which an instruction on numbers takes in their place."""
    while type.kind == "struct" and type.count == 1:
        type = type.fields[0]
    return type


def _values(call: Call) -> list[Value]:
    """The arguments, with the number itself for such a class, which is passed by its address."""
    assert call.instruction.callee is not None
    values = call.operands.copy()
    for index, parameter in enumerate(call.instruction.callee.arguments):
        if "byval" in parameter.attributes and _unwrapped(parameter.pointee).bits:
            values[index] = call.builder.load(_unwrapped(parameter.pointee), values[index])
    return values[len(values) - len(_arguments(call)) :]


def _deliver(call: Call, result: Value) -> Value:
    return result if _result_type(call) is call.type else call.builder.store(result, call.operands[0])


def _pointee(call: Call, operands: list[Value]) -> Type:
    op = call.op
    if not (call.type.is_pointer or any(operand.type.is_pointer for operand in operands)):
        return VOID
    if op in _FIXED_POINTEES:
        return _FIXED_POINTEES[op]
    if op.startswith("ocl.v"):
        return F16 if "half" in op else call.type.scalar if op == "ocl.vloadn" else operands[0].type.scalar
    if op in ("ocl.frexp", "ocl.lgamma_r", "ocl.remquo"):
        return call.type.with_scalar(I32)
    if op.startswith("OpAtomic") or op in ("ocl.fract", "ocl.modf", "ocl.sincos"):
        return operands[-1].type if call.type is VOID else call.type
    named = [parameter.type for parameter in call.signature.parameters if parameter.letter == "p"]
    if named and named[0] is not VOID and "Pipe" not in op:
        return named[0]
    if op.startswith("OpCooperativeMatrix"):
        return next((value.type.fields[0] for value in [call.instruction, *operands] if value.type.name == _MATRIX), I8)
    return I8


def _texel_signedness(call: Call) -> str:
    """Of an image read or write: from the texel's parameter, the template's result, or the suffix."""
    parameters, result = call.signature.parameters, call.signature.result
    if call.op == "OpImageWrite":
        type, signed = call.operands[2].type, len(parameters) < 3 or parameters[2].signed
    elif call.op.startswith(("OpImageRead", "OpImageSample", "OpImageFetch")):
        type, signed = call.type, "_Ru" not in call.name if result is None else result.signed
    else:
        return ""
    return "" if not type.scalar.is_int else "signed" if signed else "unsigned"


def _declare_atomic_width(call: Call, type: Type) -> None:
    """The grammar lists a capability for each width, and cannot tell which applies."""
    capabilities = call.builder.module.capabilities
    if call.op in ("OpAtomicFAddEXT", "OpAtomicFMinEXT", "OpAtomicFMaxEXT"):
        capabilities.add(f"AtomicFloat{type.bits}{'Add' if call.op == 'OpAtomicFAddEXT' else 'MinMax'}EXT")
    elif type.is_int and type.bits == 64:
        capabilities.add("Int64Atomics")


def _as_boolean(call: Call, value: Value) -> Value:
    if not value.type.scalar.is_int:
        raise _wrong_operands(call)
    return value if value.type.scalar is BOOL else call.builder.compare("ne", value, 0)


def _instruction(call: Call) -> Value:
    if call.op.startswith("glsl.") and not call.target.shader:
        raise Unsupported(f"{call.target.name} has no GLSL.std.450 for '{call.name}'", "call a __spirv_ocl_* function")
    if call.op.startswith("OpCooperativeMatrix") and call.target.shader:
        raise Unsupported(
            f"'{call.name}' needs SPV_KHR_cooperative_matrix, which llspv has for OpenCL only",
            "translate for --target-env opencl, or multiply with sub-group operations",
        )
    type, operands = _result_type(call), _encoded(call, _values(call))
    if type is not call.type and _unwrapped(type).bits:
        type = _unwrapped(type)
    if grammar.instruction(call.op).has_type and type is VOID and call.op != "ocl.prefetch" and "vstore" not in call.op:
        raise Unsupported(f"'{call.name}' is declared without the result of {call.op}", "return it, or mark it sret")
    if call.op.startswith(_BOOLEAN_OPERANDS):
        operands = [_as_boolean(call, operand) for operand in operands]
    is_test = call.op.startswith(_BOOLEAN_RESULTS)
    instruction = call.instruction.like(type.with_scalar(BOOL) if is_test else type, operands)
    instruction.op, instruction.callee = call.op, None
    instruction.source, instruction.detail = _pointee(call, operands), _texel_signedness(call)
    mark_texel_sign(instruction, call.target)
    if call.op.startswith("OpAtomic"):
        _declare_atomic_width(call, instruction.source)
    result = call.builder.insert(instruction)
    return call.widen(result) if is_test else _deliver(call, result)


def _two_results(call: Call) -> Value:
    """OpenCL drivers fail to build the instructions that give a struct, so each half is computed by itself."""
    type, builder = _result_type(call), call.builder
    if call.target.shader or type.kind != "struct" or not call.target.works_round("extended-arithmetic"):
        return _instruction(call)
    x, y = _encoded(call, _arguments(call))
    low = builder.binary(_LOW_HALVES[call.op], x, y)
    if call.op.endswith("Extended"):
        high = builder.emit("ocl.s_mul_hi" if call.op == "OpSMulExtended" else "ocl.u_mul_hi", x.type, x, y)
    else:
        high = builder.resize(builder.compare("ult", low if call.op == "OpIAddCarry" else x, y), x.type.scalar)
    return _deliver(call, builder.construct(type, [low, high]))


def _with_block(call: Call) -> None:
    call.become(call.op, typed_operands(call, _encoded(call, call.operands)))


def _build_range(call: Call) -> Value:
    sizes = range_sizes(call, _encoded(call, _arguments(call)))
    return _deliver(call, call.builder.emit(call.op, _result_type(call), *sizes))


def _printf(call: Call) -> None:
    _encoded(call, call.operands)
    printf(call)


def _terminate(call: Call) -> Value:
    """What follows the call goes to a block that nothing reaches."""
    # OpAbortKHR names its message's type first.
    typed = [Undef(message.type) for message in call.operands[:1] if call.op == "OpAbortKHR"]
    operands = _encoded(call, [*typed, *call.operands])
    call.builder.terminate("unreachable" if call.op == "OpUnreachable" else call.op, operands, [])
    call.builder.start(Block())
    return DROP


def _convert(call: Call) -> Value | None:
    _encoded(call, call.operands)
    from_signed, to_signed = _CONVERSIONS[call.op]
    rounding = call.name[-3:] if call.name.endswith(ROUNDING_MODES) else ""
    return convert(call, from_signed, to_signed, "_sat" in call.name or "Sat" in call.op, rounding)


def _cast(call: Call) -> Value:
    # __spirv_GenericCastToPtr_ToGlobal and its like also pass the storage class, which the result's type holds.
    return call.builder.cast(_CASTS[call.op], _encoded(call, call.operands[:1])[0], call.type)


def _compare(call: Call) -> Value:
    left, right = _encoded(call, call.operands)
    if not left.type.scalar.is_float:
        raise _wrong_operands(call)
    return call.widen(call.builder.compare(_PREDICATES[call.op], left, right))


def _select(call: Call) -> Value:
    condition, if_true, if_false = _encoded(call, call.operands)
    return call.builder.select(_as_boolean(call, condition), if_true, if_false)


def _access_memory(call: Call) -> Value:
    operands = _encoded(call, call.operands)
    mask, align = [*[each.value for each in operands if isinstance(each, Literal)], 0, 0][:2]
    assert isinstance(mask, int)
    assert isinstance(align, int)
    if mask > 7:
        raise Unsupported(
            f"'{call.name}' has memory operands beyond Volatile, Aligned and Nontemporal", "use an atomic or a barrier"
        )
    flags = (VOLATILE if mask & 1 else 0) | (NONTEMPORAL if mask & 4 else 0)
    if call.op == "OpLoad":
        return call.builder.load(call.type, operands[0], align, flags)
    return call.builder.store(operands[1], operands[0], align, flags)


def _matrix_element(call: Call) -> Value:
    """The one access chain that `getelementptr` cannot spell: to a work-item's element of a cooperative matrix."""
    variable = underlying(call.operands[0]) if len(call.operands) == 2 else None
    matrix = _unwrapped(variable.source) if isinstance(variable, Instruction) and variable.op == "alloca" else VOID
    if matrix.name != _MATRIX or variable is None:
        raise Unsupported(
            f"'{call.name}' is not given a local cooperative matrix and one index",
            "optimise, so that the matrix's functions are inlined; for other types use getelementptr",
        )
    type = pointer(variable.type.space, matrix.fields[0])
    element = call.builder.emit("OpAccessChain", type, variable, call.operands[1], source=matrix)
    return element if call.type.space == type.space else call.builder.cast("addrspacecast", element, call.type)


def _native_or_portable(call: Call) -> Value:
    if intel.is_native(call):
        return _instruction(call)
    return _deliver(call, intel.PORTABLE[call.op][1](call, _encoded(call, _values(call))))


def _spec_constant(call: Call) -> Value:
    default = call.operands[-1] if len(call.operands) == 2 else None
    if isinstance(default, Scalar) and call.type is BOOL:
        # C++ passes a bool as a byte.
        default = from_bits(BOOL, default.bits != 0)
    if not isinstance(default, Scalar) or default.type is not call.type:
        raise Unsupported(
            f"'{call.name}' is not given an id and a constant scalar of its result's type", "pass two literal values"
        )
    return SpecConstant(call.constant(0, "id"), default)


def _spec_constant_composite(call: Call) -> Value:
    type, members = _result_type(call), _arguments(call)
    wanted = [type.member(index) for index in range(type.count)]
    if [member.type for member in members] != wanted or not all(isinstance(member, Constant) for member in members):
        raise Unsupported(
            f"'{call.name}' is not given one constant for each member of {type}", "pass constants or spec constants"
        )
    return _deliver(call, call.builder.construct(type, members))


_SPECIAL: Final[dict[str, Expansion]] = {
    **dict.fromkeys(TERMINATORS, _terminate),
    **dict.fromkeys(_CONVERSIONS, _convert),
    **dict.fromkeys(_CASTS, _cast),
    **dict.fromkeys(_PREDICATES, _compare),
    **dict.fromkeys(_LOW_HALVES, _two_results),
    **dict.fromkeys(BLOCK_OPERANDS, _with_block),
    **dict.fromkeys(intel.PORTABLE, _native_or_portable),
    "OpAccessChain": _matrix_element,
    "OpUntypedAccessChainKHR": _matrix_element,
    "OpSelect": _select,
    "OpLoad": _access_memory,
    "OpStore": _access_memory,
    "OpSpecConstant": _spec_constant,
    "OpSpecConstantComposite": _spec_constant_composite,
    "OpConstantSampler": _instruction,
    "OpBuildNDRange": _build_range,
    "ocl.printf": _printf,
}


def _refuse(call: Call) -> None:
    raise Unsupported(
        f"'{call.name}' names no SPIR-V instruction or built-in variable that a call can stand for",
        "check the spelling against the SPIR-V specification",
    )


def from_grammar(name: str) -> Row | None:
    """The row for a name of SPIR-V-friendly IR. SPIR-V's own names start with a capital: others are a user's."""
    rest = name.removeprefix("__spirv_")
    stem = rest.partition("_")[0]
    extended = stem in ("ocl", "glsl")
    if rest == name or not (extended or stem[:1].isupper()):
        return None
    entry = grammar.find_instruction(rest.partition("_R")[0].replace("_", ".", 1) if extended else f"Op{stem}")
    if entry is None:
        variable = grammar.find("BuiltIn", stem.removeprefix("BuiltIn"))
        return Row("*", expand=_refuse) if variable is None else Row("*", variable.name, read_builtin)
    refuse_special_hardware(name, entry)
    expand = _SPECIAL.get(entry.name) or (_refuse if entry.name.startswith(_STRUCTURAL) else _instruction)
    return Row("*", entry.name, expand, _RESULT_HANDLES.get(entry.name, ""))
