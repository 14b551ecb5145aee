"""The IR operations that are one SPIR-V instruction on the same operands."""

from __future__ import annotations

from typing import Final

from ..spirv import grammar


def opcode(name: str) -> int:
    return grammar.instruction("Op" + name).number


def _table(pairs: str) -> dict[str, int]:
    return {key: opcode(name) for key, name in [pair.split("=") for pair in pairs.split()]}


# Needing no capability beyond those of their types, these are written as raw words.
DIRECT: Final = _table("""
    add=IAdd sub=ISub mul=IMul udiv=UDiv sdiv=SDiv urem=UMod srem=SRem
    shl=ShiftLeftLogical lshr=ShiftRightLogical ashr=ShiftRightArithmetic and=BitwiseAnd or=BitwiseOr xor=BitwiseXor
    fadd=FAdd fsub=FSub fmul=FMul fdiv=FDiv fneg=FNegate
    trunc=UConvert zext=UConvert sext=SConvert fptrunc=FConvert fpext=FConvert
    fptoui=ConvertFToU fptosi=ConvertFToS uitofp=ConvertUToF sitofp=ConvertSToF
    ptrtoint=ConvertPtrToU inttoptr=ConvertUToPtr select=Select construct=CompositeConstruct freeze=CopyObject
""")
LOGICAL: Final = _table("and=LogicalAnd or=LogicalOr xor=LogicalNotEqual eq=LogicalEqual ne=LogicalNotEqual")
INTEGER_PREDICATES: Final = _table("""
    eq=IEqual ne=INotEqual ugt=UGreaterThan uge=UGreaterThanEqual ult=ULessThan ule=ULessThanEqual
    sgt=SGreaterThan sge=SGreaterThanEqual slt=SLessThan sle=SLessThanEqual
""")
FLOAT_PREDICATES: Final = _table("""
    oeq=FOrdEqual one=FOrdNotEqual ogt=FOrdGreaterThan oge=FOrdGreaterThanEqual olt=FOrdLessThan
    ole=FOrdLessThanEqual ueq=FUnordEqual une=FUnordNotEqual ugt=FUnordGreaterThan uge=FUnordGreaterThanEqual
    ult=FUnordLessThan ule=FUnordLessThanEqual ord=Ordered uno=Unordered
""")

BITCAST: Final = opcode("Bitcast")
BRANCH: Final = opcode("Branch")
BRANCH_CONDITIONAL: Final = opcode("BranchConditional")
COMPOSITE_EXTRACT: Final = opcode("CompositeExtract")
COMPOSITE_INSERT: Final = opcode("CompositeInsert")
COPY_OBJECT: Final = opcode("CopyObject")
EXT_INST: Final = opcode("ExtInst")
FUNCTION_CALL: Final = opcode("FunctionCall")
IN_BOUNDS_PTR_ACCESS_CHAIN: Final = opcode("InBoundsPtrAccessChain")
LABEL: Final = opcode("Label")
LINE: Final = opcode("Line")
LOAD: Final = opcode("Load")
LOOP_MERGE: Final = opcode("LoopMerge")
PHI: Final = opcode("Phi")
PTR_ACCESS_CHAIN: Final = opcode("PtrAccessChain")
RETURN: Final = opcode("Return")
RETURN_VALUE: Final = opcode("ReturnValue")
SELECTION_MERGE: Final = opcode("SelectionMerge")
STORE: Final = opcode("Store")
SWITCH: Final = opcode("Switch")
UNREACHABLE: Final = opcode("Unreachable")
VECTOR_EXTRACT_DYNAMIC: Final = opcode("VectorExtractDynamic")
VECTOR_INSERT_DYNAMIC: Final = opcode("VectorInsertDynamic")
VECTOR_SHUFFLE: Final = opcode("VectorShuffle")
