"""How the instructions of the two debug sets are spelled in assembly."""

from __future__ import annotations

from typing import Final

from . import grammar

OPENCL_SET: Final = "OpenCL.DebugInfo.100"
SETS: Final = (OPENCL_SET, "NonSemantic.Shader.DebugInfo.100")

# Each name, and a letter for each operand in OpenCL's set, of which the last repeats: `i` is an id, `n` a number, and
# a capital an enumerant. In the other set all operands are ids. Only the instructions that llspv writes are listed.
_INSTRUCTIONS: Final = {
    0: "InfoNone i", 1: "CompilationUnit nniL", 2: "TypeBasic iiE", 3: "TypePointer iSF", 4: "TypeQualifier iQ",
    5: "TypeArray i", 6: "TypeVector in", 7: "Typedef iiinni", 8: "TypeFunction Fi", 9: "TypeEnum iiinniiFi",
    10: "TypeComposite iCinniiiFi", 11: "TypeMember iiinniiiFi", 12: "TypeInheritance iiiiF",
    18: "GlobalVariable iiinniiiFi", 19: "FunctionDeclaration iiinniiF", 20: "Function iiinniiFni",
    21: "LexicalBlock inni", 23: "Scope i", 24: "NoScope i", 25: "InlinedAt ni", 26: "LocalVariable iiinniFn",
    28: "Declare i", 29: "Value i", 30: "Operation On", 31: "Expression i", 35: "Source i",
    101: "FunctionDefinition i", 102: "SourceContinued i", 103: "Line i", 104: "NoLine i", 107: "EntryPoint i",
}  # fmt: skip
_CORE_KINDS: Final = {"L": "SourceLanguage", "S": "StorageClass"}
# From 0 up, and the flags from the lowest bit up.
_ENUMERANTS: Final = {
    "E": "Unspecified Address Boolean Float Signed SignedChar Unsigned UnsignedChar",
    "Q": "ConstType VolatileType RestrictType AtomicType",
    "C": "Class Structure Union",
    "O": "Deref Plus Minus PlusUconst BitPiece Swap Xderef StackValue Constu Fragment",
}
_FLAGS: Final = """IsProtected IsPrivate IsLocal IsDefinition FwdDecl Artificial Explicit Prototyped ObjectPointer
StaticMember IndirectVariable LValueReference RValueReference IsOptimized IsEnumClass TypePassByValue
TypePassByReference"""


def spell_debug_instruction(set_name: str, number: int, operands: list[int]) -> list[str]:
    if number not in _INSTRUCTIONS:
        # The assembler takes `!N` for the word N.
        return [f"!{word}" for word in [number, *operands]]
    name, letters = _INSTRUCTIONS[number].split()
    letters = letters if set_name == OPENCL_SET else "i"
    return [f"Debug{name}", *[_spell(letters[min(at, len(letters) - 1)], word) for at, word in enumerate(operands)]]


def _spell(letter: str, word: int) -> str:
    if letter in _CORE_KINDS:
        return grammar.enumerant(_CORE_KINDS[letter], word).name
    if letter in _ENUMERANTS:
        return _ENUMERANTS[letter].split()[word]
    if letter == "F":
        return "|".join([f"Flag{name}" for bit, name in enumerate(_FLAGS.split()) if word >> bit & 1]) or "None"
    return f"%{word}" if letter == "i" else str(word)
