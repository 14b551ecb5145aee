import random

import pytest

from llspv.builtins.demangle import demangle


def spelled(symbol):
    signature = demangle(symbol)
    return signature.name, [f"{each.letter}{'-' * each.signed} {each.type}" for each in signature.parameters]


SYMBOLS = {
    "_Z12get_work_dimv": ("get_work_dim", []),
    "_Z3maxDv4_jS_": ("max", ["i <4 x i32>", "i <4 x i32>"]),
    "_Z3maxcc.1": ("max", ["i- i8", "i- i8"]),
    "_Z6remquoDv2_DhS_PU3AS1Dv2_i": ("remquo", ["f <2 x half>", "f <2 x half>", "p- <2 x i32>"]),
    "_Z6selectDv2_fS_Dv2_jS0_": ("select", ["f <2 x float>", "f <2 x float>", "i <2 x i32>", "i <2 x i32>"]),
    # A qualified type is one substitution however many qualifiers it has, and _Atomic is another.
    "_Z1fPU3AS4VU7_AtomicjS_S0_S1_": ("f", ["p i32", "i i32", "i i32", "p i32"]),
    # The private address space counts as a qualifier, though nothing spells it.
    "_Z1fPiDv4_fDv2_jS1_S0_": ("f", ["p- i32", "f <4 x float>", "i <2 x i32>", "f <4 x float>", "p- i32"]),
    "_Z11atomic_loadPVU3AS4U7_Atomicl12memory_order": ("atomic_load", ["p- i64", "i- i32"]),
    "_Z1f26ocl_image2d_array_depth_wo11ocl_sampler": (
        "f",
        ["I target(spirv.Image, void, 1, 1, 1, 0, 0, 0, 1)", "S target(spirv.Sampler)"],
    ),
    "_Z17__spirv_ImageReadIDv4_jDF16_ET_T0_S0_": ("__spirv_ImageRead", ["f half", "i <4 x i32>"]),
    "_Z1fPmN5__spv5Scope4FlagENS0_19MemorySemanticsMask4FlagEl": ("f", ["p i64", "U void", "U void", "i- i64"]),
    "_Z3dot7ComplexRKS_": ("dot", ["U void", "U void"]),
    "_Z3maxiS3_": ("max", ["i- i32", "? void"]),
    "_Z3maxiDv4": ("max", ["i- i32", "U void"]),
}


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_reads_name_and_parameters(symbol):
    assert spelled(symbol) == SYMBOLS[symbol]


def test_a_template_names_its_result():
    result = demangle("_Z17__spirv_ImageReadIDv4_jiET_T0_").result
    assert (str(result.type), result.signed) == ("<4 x i32>", False)


@pytest.mark.parametrize("symbol", ["sin", "_Z", "_ZN3lib3sinEf", "_ZL3sinf", "_Z9sin", "_Z" + "9" * 5000, "_Z²ab"])
def test_other_symbols_have_no_signature(symbol):
    assert demangle(symbol) is None


@pytest.mark.parametrize("opener", ["P", "Dv2_", "N", "1aI", "A1_", "U7_Atomic", "L"])
def test_deep_nesting_is_unreadable(opener):
    assert demangle("_Z1f" + opener * 20000 + "i").shape == "?"


def test_damaged_symbols_never_raise():
    generator = random.Random(1)
    for _ in range(20000):
        letters = list(generator.choice(list(SYMBOLS)))
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(2, len(letters) + 1)
            letters[at : at + generator.randint(0, 2)] = generator.choice("0129_SETINLPKUDvfij.é- ")
        symbol = "".join(letters)
        signature = demangle(symbol)
        assert signature is None or (signature.name in symbol and len(signature.shape) == len(signature.parameters))
