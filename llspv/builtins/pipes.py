"""The pipe functions, under the names that clang gives them. It appends each packet's size and alignment."""

from __future__ import annotations

from typing import Final

from ..ir.constants import i32
from ..ir.scopes import SUBGROUP, WORKGROUP
from ..ir.types import BOOL, I8
from ..ir.values import Value
from .call import Call, Row


def _access(call: Call) -> None:
    call.require_opencl_2("pipes")
    scope = WORKGROUP if call.name.startswith("__work_group") else SUBGROUP
    call.become(call.op, [i32(scope), *call.operands] if call.op.startswith("OpGroup") else call.operands, I8)


def _is_valid(call: Call) -> Value:
    call.require_opencl_2("pipes")
    return call.widen(call.builder.emit("OpIsValidReserveId", BOOL, call.operands[0]))


def _rows(verb: str, pipe: str, access: str) -> dict[str, Row]:
    """The functions for one end of a pipe; `pipe` is that end's letter."""
    title = verb.title()
    rows = {
        f"__{verb}_pipe_2": Row(f"{pipe}pii", f"Op{title}Pipe", _access),
        f"__{verb}_pipe_4": Row(f"{pipe}Tipii", f"OpReserved{title}Pipe", _access),
        f"__get_pipe_num_packets_{access}": Row(f"{pipe}ii", "OpGetNumPipePackets", _access),
        f"__get_pipe_max_packets_{access}": Row(f"{pipe}ii", "OpGetMaxPipePackets", _access),
    }
    for prefix, op in (("__", "Op"), ("__work_group_", "OpGroup"), ("__sub_group_", "OpGroup")):
        rows[f"{prefix}reserve_{verb}_pipe"] = Row(f"{pipe}iii", f"{op}Reserve{title}PipePackets", _access, "T")
        rows[f"{prefix}commit_{verb}_pipe"] = Row(f"{pipe}Tii", f"{op}Commit{title}Pipe", _access)
    return rows


ROWS: Final[dict[str, Row]] = {
    **_rows("read", "R", "ro"),
    **_rows("write", "W", "wo"),
    "is_valid_reserve_id": Row("T", expand=_is_valid),
}
