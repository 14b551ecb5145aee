"""The table of operations: what each takes, which fields it uses, and what passes may assume of it.

LLVM's instructions have a row each. The others come in families, which a name's start tells apart:

    llvm.X                  An intrinsic, without its type suffixes. `callee` is its declaration, if it has one, and
                            `numbers` is each argument's alignment, or 0.
    OpX, ocl.x, glsl.X      An instruction of SPIR-V, OpenCL.std or GLSL.std.450. Its operands are the grammar's, after
                            the result, with a `Literal` for each literal and enumerant. `source` is what its opaque
                            pointers point to. Those that passes may assume something of have a row too.

Any instruction may have `flags`, `decorations` and a `location`.
"""

from __future__ import annotations

from typing import Final

from .types import VOID
from .values import VOLATILE, Instruction

# Properties.
PURE: Final = 1  # It does nothing but give its result.
ENDS_BLOCK: Final = 2
CONVERSION: Final = 4  # One of LLVM's casts.
SAME_POINTER: Final = 8  # Given a pointer and giving one, it gives that pointer, perhaps in another address space.
LANEWISE: Final = 16  # Each lane of its result depends on that lane of its operands alone.
COLLECTIVE: Final = 32  # Its result depends on which invocations run it together.
BARRIER: Final = 64  # All the invocations of a group must run it together.

ANY_NUMBER: Final = -1


class Op:
    """`form` names the rule in `verify.py` that relates its types, and `fields` has those that it may set."""

    def __init__(self, form: str, least: int, most: int, properties: int = 0, fields: str = "") -> None:
        self.form = form
        # How many operands it takes.
        self.least = least
        self.most = most
        self.properties = properties
        self.fields = frozenset(fields.split())


def _rows(names: str, op: Op) -> dict[str, Op]:
    return dict.fromkeys(names.split(), op)


def _spirv(properties: int) -> Op:
    return Op("any", 0, ANY_NUMBER, properties, "source detail numbers align")


_ARITHMETIC: Final = PURE | LANEWISE
_CAST: Final = PURE | LANEWISE | CONVERSION

OPS: Final[dict[str, Op]] = {
    **_rows("add sub mul udiv sdiv urem srem shl lshr ashr and or xor", Op("integers", 2, 2, _ARITHMETIC)),
    **_rows("fadd fsub fmul fdiv frem", Op("floats", 2, 2, _ARITHMETIC)),
    "fneg": Op("floats", 1, 1, _ARITHMETIC),
    # `detail` is LLVM's predicate.
    **_rows("icmp fcmp", Op("comparison", 2, 2, _ARITHMETIC, "detail")),
    **_rows("trunc fptrunc", Op("narrowing", 1, 1, _CAST)),
    **_rows("zext sext fpext", Op("widening", 1, 1, _CAST)),
    **_rows("fptoui fptosi uitofp sitofp ptrtoint inttoptr", Op("conversion", 1, 1, _CAST)),
    "addrspacecast": Op("conversion", 1, 1, _CAST | SAME_POINTER),
    # To a typed pointer, it fixes the pointee where `source` cannot.
    "bitcast": Op("bitcast", 1, 1, PURE | CONVERSION | SAME_POINTER),
    "freeze": Op("copies", 1, 1, PURE | LANEWISE | SAME_POINTER),
    # The condition, then the values for true and false.
    "select": Op("select", 3, 3, _ARITHMETIC),
    # `blocks` has the predecessor that each value comes from.
    "phi": Op("copies", 1, ANY_NUMBER, PURE, "blocks"),
    # The vector, then the new lane if any, then the index.
    "extractelement": Op("extractelement", 2, 2, PURE),
    "insertelement": Op("insertelement", 3, 3, PURE),
    # `numbers` is the mask, with -1 for an undefined lane.
    "shufflevector": Op("shufflevector", 2, 2, PURE, "numbers"),
    # The aggregate, then the new member if any. `numbers` has the indices.
    "extractvalue": Op("extractvalue", 1, 1, PURE, "numbers"),
    "insertvalue": Op("insertvalue", 2, 2, PURE, "numbers"),
    # One operand for each lane or member.
    "construct": Op("construct", 0, ANY_NUMBER, PURE),
    # `source` is the variable's type, unless the result is a typed pointer. The operand is its initialiser.
    "alloca": Op("alloca", 0, 1, PURE, "source align"),
    # As many of `source` as the operand says.
    "allocate": Op("alloca", 1, 1, PURE, "source align"),
    "load": Op("load", 1, 1, 0, "align detail"),
    # The value, then the pointer.
    "store": Op("store", 2, 2, 0, "align detail"),
    # The pointer, then the indices. `source` is the type that the first index steps over.
    "getelementptr": Op("getelementptr", 1, ANY_NUMBER, PURE, "source"),
    # `numbers` is a scope and then the orders, as in `scopes.py`; `detail` is LLVM's name for the operation.
    "atomicload": Op("load", 1, 1, 0, "numbers align"),
    "atomicstore": Op("store", 2, 2, 0, "numbers align"),
    "atomicrmw": Op("any", 2, 2, 0, "detail numbers align"),
    "cmpxchg": Op("any", 3, 3, 0, "numbers align"),
    "fence": Op("any", 0, 0, 0, "numbers"),
    "call": Op("call", 0, ANY_NUMBER, 0, "callee"),
    # The pointer to a function, then the arguments.
    "callindirect": Op("any", 1, ANY_NUMBER),
    # Reads the Input variable for the SPIR-V BuiltIn that `detail` names.
    "builtin": Op("any", 0, 0, PURE, "detail"),
    # `blocks` has the target; or, after a condition, those for true and false.
    "br": Op("br", 0, 1, ENDS_BLOCK, "blocks"),
    # `blocks` has the default and then the cases, whose unsigned values are `numbers`.
    "switch": Op("switch", 1, 1, ENDS_BLOCK, "blocks numbers"),
    "ret": Op("ret", 0, 1, ENDS_BLOCK),
    "unreachable": Op("any", 0, 0, ENDS_BLOCK),
    **_rows("OpCopyObject OpPtrCastToGeneric OpGenericCastToPtr", _spirv(PURE | SAME_POINTER)),
    **_rows("OpAccessChain OpInBoundsAccessChain OpPtrAccessChain OpAny OpAll OpDot", _spirv(PURE)),
    **_rows("OpUMulExtended OpSMulExtended OpIAddCarry OpISubBorrow", _spirv(PURE)),
    **_rows("OpIsNan OpIsInf OpBitCount OpBitReverse", _spirv(PURE | LANEWISE)),
    **_rows("OpKill OpTerminateInvocation OpUnreachable OpAbortKHR", _spirv(ENDS_BLOCK)),
    **_rows("OpIgnoreIntersectionKHR OpTerminateRayKHR OpEmitMeshTasksEXT", _spirv(ENDS_BLOCK)),
}

# The first that a name starts with holds.
_FAMILIES: Final[dict[str, Op]] = {
    **_rows("OpGroupNonUniform OpSubgroup OpDPd OpFwidth OpImageQueryLod OpImageSparseSample", _spirv(COLLECTIVE)),
    **_rows("OpImageSampleImplicitLod OpImageSampleDrefImplicitLod", _spirv(COLLECTIVE)),
    **_rows("OpImageSampleProjImplicitLod OpImageSampleProjDrefImplicitLod OpCooperativeMatrix", _spirv(COLLECTIVE)),
    **_rows("OpControlBarrier OpGroup", _spirv(BARRIER)),
    "Op": _spirv(0),
    # Those that take no pointer are pure.
    **_rows("ocl. glsl.", _spirv(0)),
    "llvm.": Op("any", 0, ANY_NUMBER, 0, "callee numbers source detail"),
}
_FAMILY_STARTS: Final = frozenset({name[0] for name in _FAMILIES})


def find_op(name: str) -> Op | None:
    found = OPS.get(name)
    if found is None and name[:1] in _FAMILY_STARTS:
        for start, family in _FAMILIES.items():
            if name.startswith(start):
                return family
    return found


def properties(name: str) -> int:
    found = find_op(name)
    return 0 if found is None else found.properties


def ops_with(wanted: int) -> frozenset[str]:
    """The operations whose own rows have all these properties. Those of a family need `properties`."""
    return frozenset({name for name, op in OPS.items() if op.properties & wanted == wanted})


PURE_OPS: Final = ops_with(PURE)
TERMINATORS: Final = ops_with(ENDS_BLOCK)
CONVERSIONS: Final = ops_with(CONVERSION)
POINTER_CASTS: Final = ops_with(SAME_POINTER)
# Their result points into the object that their first operand points into.
POINTER_STEPS: Final = POINTER_CASTS | {"getelementptr"}


def is_pure(instruction: Instruction) -> bool:
    """Whether the instruction may go if nothing uses its result."""
    op = instruction.op
    if op in PURE_OPS:
        return True
    if op == "load":
        return not instruction.flags & VOLATILE
    if instruction.type is VOID:
        return False
    return op.startswith(("ocl.", "glsl.")) and not any(operand.type.is_pointer for operand in instruction.operands)
