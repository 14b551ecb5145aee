"""Response files and option strings, by the rules of Windows. `tests/cli/test_response_files.py` has gcc's."""

import pytest

from llspv.source.arguments import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            r'-IC:\src\include "C:\My Files\k.cl" \\host\share',
            [r"-IC:\src\include", r"C:\My Files\k.cl", r"\\host\share"],
        ),
        ("C:\\O'Brien\\\r\nnext", ["C:\\O'Brien\\", "next"]),
        (r'"-DTEXT=\"a b\"" "C:\dir\\"', ['-DTEXT="a b"', "C:\\dir\\"]),
    ],
)
def test_paths_keep_their_backslashes(text, words):
    assert split_words(text, "here", windows=True) == words


@pytest.mark.parametrize("windows", [True, False])
def test_the_cmake_package_writes_what_both_read_alike(windows):
    assert split_words(r'''"-DA='\\""n\\""\""''', "here", windows) == ["-DA='\\n\\\""]
