"""Files as users save them, and as accidents leave them."""

import random
import re

import pytest
from support import CLANGS, FIXTURES, compile_cl

import llspv
from llspv.options import MAX_INPUT_BYTES

SOURCE = 'constant char s[] = "é"; kernel void k(global int *p) { for (int i = 0; i < p[1]; i++) p[i] += s[i]; }'


def message(source):
    with pytest.raises(llspv.TranslationError) as caught:
        llspv.translate(source, name="in")
    return str(caught.value)


def test_every_spelling_of_one_module_gives_the_same_bytes():
    text = compile_cl(SOURCE, clang=22).encode()
    expected = llspv.translate(text).binary
    raw_bytes = text.replace(rb"\C3\A9", "é".encode()) + b"; caf\xe9"
    for variant in (text.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + text, text.rstrip(), bytearray(text), raw_bytes):
        assert llspv.translate(variant).binary == expected
    assert llspv.translate(compile_cl(SOURCE, clang=22, bitcode=True)).binary == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "in: error: the input is empty"),
        (b"\xef\xbb\xbf \r\n", "in: error: the input is empty"),
        (b"; fine\n\0define", "in:2: error: the text holds a NUL byte"),
        ("; fine".encode("utf-16"), "UTF-16"),
        ("; fine".encode("utf-16-be"), "UTF-16"),
        (b"\x03\x02\x23\x07\0\0\1\0", "a SPIR-V module"),
        (b"\x7fELF\2\1", "an object file"),
        (b"\ndefine void @f() { ret i32 %nope }", "in:2:24: error: "),
        (b"kernel void k(global int *p) { *p = 1; }", "looks like source, not LLVM IR\n  note: name its language"),
        (b"\xe9 bad", "in:1:1: error: "),
        (
            b"define i32 @f() {\n%a = add i32 %b, 1\n%b = add i32 %a, 1\nret i32 %a }",
            "invalid IR: Instruction does not",
        ),
        (b'@x = wobble\n!0 = !{!"clang version 23.1.0"}', "comes from LLVM 23, and llspv reads up to LLVM 22"),
        (b"@x = global " + b"[1 x " * 100_000 + b"i8" + b"]" * 100_000 + b" undef", "nests or expands beyond reason"),
    ],
    ids=range(13),
)
def test_bad_input_names_its_cause(source, cause):
    assert cause in message(source)


def test_a_large_module_is_verified_too():
    padding = b"; " + b"x" * (1 << 20) + b"\n"
    assert "invalid IR" in message(padding + b"define i32 @f() { %a = add i32 %a, 1  ret i32 %a }")
    assert llspv.translate(padding + b"define void @f() { ret void }").binary


def test_input_over_the_size_limit_is_refused():
    assert "larger than the limit of 256 MiB" in message(bytes(MAX_INPUT_BYTES + 1))


def test_cut_off_bitcode():
    bitcode = compile_cl(SOURCE, bitcode=True)
    for length in (4, 100, len(bitcode) // 2):
        assert "damaged or cut off" in message(bitcode[:length])


@pytest.mark.parametrize("clang", CLANGS)
def test_the_producer_of_bitcode_is_read(clang):
    from llspv.frontend.llvm_failures import producer

    assert producer(compile_cl(SOURCE, clang=clang, bitcode=True)) == clang


def test_corrupt_bitcode_is_an_ordinary_error():
    bitcode = compile_cl(SOURCE, bitcode=True)
    generator = random.Random(1)
    inputs = []
    for _ in range(200):
        flipped = bytearray(bitcode)
        flipped[generator.randrange(4, len(flipped))] ^= 1 << generator.randrange(8)
        inputs.append(("in", bytes(flipped)))
    *outcomes, last = llspv.translate_many([*inputs, ("in", bitcode)])
    assert {type(outcome) for outcome in outcomes} == {llspv.Result, llspv.TranslationError}
    assert any("LLVM could not read" in str(outcome) for outcome in outcomes)
    assert last.binary == llspv.translate(bitcode).binary


def mutations(seed, count):
    """Fixtures with a word swapped for another of theirs, or renamed to a quoted string that looks like code."""
    generator = random.Random(seed)
    texts = [path.read_text() for path in sorted(FIXTURES.rglob("*.ll"))]
    words = sorted({word for text in texts for word in re.findall(r"(?<![%@!\w.])[-\w.]+", text)})
    for _ in range(count):
        text = generator.choice(texts)
        spot = generator.choice(list(re.finditer(r"[%@]?[-\w.]+", text)))
        if spot[0][0] in "%@":
            pieces = generator.choices([*words[::40], *" ,()[]{}<>%@!#:;=\t", r"\22", r"\0A", r"\5C", r"\E9"], k=6)
            yield re.sub(re.escape(spot[0]) + r"(?![-\w.])", lambda m, p=pieces: f'{m[0][0]}"{"".join(p)}"', text)
        else:
            kind = re.sub(r"\d+", "0", spot[0])[0]
            alike = [word for word in words if re.sub(r"\d+", "0", word)[0] == kind]
            yield text[: spot.start()] + generator.choice(alike or words) + text[spot.end() :]


def test_mutated_fixtures_translate_or_are_refused():
    inputs = [("in", text.encode()) for text in mutations(seed=2, count=400)]
    outcomes = list(llspv.translate_many(inputs))
    for outcome in outcomes:
        if not isinstance(outcome, llspv.Result | llspv.TranslationError):
            raise outcome
    assert sum(isinstance(outcome, llspv.Result) for outcome in outcomes) > 100
