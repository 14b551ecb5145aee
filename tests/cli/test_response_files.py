"""`@FILE`, and the parser behind it, under seeded random input."""

import contextlib
import os
import random
from pathlib import Path

import pytest
from command_support import spawn, write_kernel

from llspv import OptionError
from llspv.cli.console import FileError
from llspv.cli.plan import make_plan
from llspv.cli.response import expand_response_files, split_arguments
from llspv.cli.usage import FLAGS
from llspv.source.arguments import CommandLine


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (b" a\tb\r\n\r\nc", ["a", "b", "c"]),
        (b"\xef\xbb\xbfa", ["a"]),
        (rb"""a\ b 'c "d' "e 'f"g '' \\ "\"" """, ["a b", 'c "d', "e 'fg", "", "\\", '"']),
        (b"#a $b `c` \xe9", ["#a", "$b", "`c`", os.fsdecode(b"\xe9")]),
        (b"a \\\n b \\\r\n c", ["a", "b", "c"]),
        (b"", []),
    ],
)
def test_spellings(text, arguments):
    assert split_arguments(text, "file") == arguments


def test_nested_files_reach_the_command():
    module = write_kernel("a b.ll")
    Path("outer").write_text("@inner -o -")
    Path("inner").write_text("'a b.ll' -o overridden")
    assert spawn("llspv", "@outer") == (0, module, "")
    assert spawn("llspv", "@gone") == (
        2,
        b"",
        "llspv: error: cannot read the response file 'gone': " + os.strerror(2) + "\n",
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"@file", "includes itself"),
        (b"@/dev/null " * 2000, "exceed"),
        (b"@/dev/zero", "exceed"),
        (b"@.", "Is a directory"),
        (b"'open", "never closed"),
        ("k.ll".encode("utf-16"), "UTF-16"),
    ],
    ids=range(6),
)
def test_bad_files(content, message):
    Path("file").write_bytes(content)
    with pytest.raises(OptionError, match=message):
        expand_response_files(["@file"])


def test_any_argument_survives_any_quoting():
    chooser = random.Random(2)

    def spell(byte):
        mark = chooser.choice([b"", b"'", b'"'])
        escape = byte in (b"\\", mark) or (not mark and byte in b" \t'\"")
        if byte in b"\r\n":
            return b"'" + byte + b"'"
        return mark + b"\\" * (escape or chooser.random() < 0.2) + byte + mark

    for _ in range(2000):
        words = [bytes(chooser.choices(b"ab \t\r\n\\'\"#@\xff", k=chooser.randrange(6))) for _ in range(4)]
        spelled = [b"".join(spell(bytes([byte])) for byte in word) or b"''" for word in words]
        text = chooser.choice([b" ", b"\n", b"\r\n\t"]).join(spelled)
        assert [*map(os.fsencode, split_arguments(text, "file"))] == words


def test_random_command_lines_are_planned_or_refused():
    chooser = random.Random(3)
    pieces = [
        *FLAGS,
        *[" ", " ", " k.ll "] * 12,
        *"-=\\'\"\n\0/.²",
        "--",
        "c",
        "1" * 5000,
        "+all",
        "vulkan1.3",
        "\udcff",
    ]
    planned = 0
    for _ in range(3000):
        text = os.fsencode("".join(chooser.choices(pieces, k=chooser.randrange(8))))
        with contextlib.suppress(OptionError, FileError):
            planned += bool(make_plan(CommandLine(split_arguments(text, "file"), FLAGS)).jobs)
    assert planned > 100
