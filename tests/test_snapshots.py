"""What each pass does to a small input.

An input is `tests/FOLDER/snapshots/NAME.ll`. Its first line is `; STAGE`, then any options as `name=value`. Beside it,
`NAME.snapshot` has the IR after that stage. `--update-snapshots` writes those.
"""

import pytest
from support import ROOT, validate

import llspv

INPUTS = {str(path.relative_to(ROOT / "tests")): path for path in sorted(ROOT.glob("tests/**/snapshots/*.ll"))}


@pytest.mark.parametrize("name", INPUTS)
def test_a_pass_gives_its_snapshot(name, request):
    source = INPUTS[name].read_text()
    stage, *settings = source.splitlines()[0].removeprefix("; ").split()
    options = {key: {"True": True, "False": False}.get(value, value) for key, value in (s.split("=") for s in settings)}
    dumps = []
    validate(llspv.translate(source, dump_after=stage, on_dump=dumps.append, **options))
    snapshot = INPUTS[name].with_suffix(".snapshot")
    if request.config.getoption("update_snapshots"):
        snapshot.write_text(dumps[0])
    assert dumps == [snapshot.read_text()]
