"""A function's control flow as Graphviz text."""

from __future__ import annotations

from typing import Final

from ..ir.printer import Printer
from ..ir.values import Block, Function, Instruction

_LOOP_STYLE: Final = 'label="loop" style="rounded,filled" color="#3b6fb6" fillcolor="#e8f0fb"'
_SELECTION_STYLE: Final = 'style="rounded,filled" color="#b6803b" fillcolor="#fdf5e6"'
_MAX_CASE_LABELS: Final = 8


def _quote(text: str) -> str:
    printable = "".join([char if char.isprintable() else char.encode("unicode_escape").decode() for char in text])
    return '"' + printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _edge_labels(terminator: Instruction) -> dict[Block, list[str]]:
    if terminator.op == "switch":
        names = ["default", *[str(value) for value in terminator.numbers]]
    else:
        names = ["true", "false"] if terminator.operands else [""]
    labels: dict[Block, list[str]] = {}
    for index, target in enumerate(terminator.blocks):
        labels.setdefault(target, []).append(names[index])
    return labels


def _construct_style(header: Block) -> str:
    if header.continue_target is not None:
        return _LOOP_STYLE
    return f'label="{"switch" if header.instructions[-1].op == "switch" else "if"}" {_SELECTION_STYLE}'


def draw_cfg(function: Function) -> str:
    """Each construct is a box around its blocks, with dashed edges from its header to its merge and continue target."""
    printer = Printer()
    names = {block: f"b{index}" for index, block in enumerate(function.blocks)}
    lines = [
        f"digraph {_quote(function.name)} {{",
        'graph [fontname="sans-serif" fontsize=10 labeljust=l]',
        'node [fontname="sans-serif" fontsize=11 shape=box style=filled fillcolor=white height=0.3]',
        'edge [fontname="sans-serif" fontsize=9]',
    ]
    edges: list[str] = []
    # A construct's blocks lie between its header and its merge.
    merges: list[Block] = []
    for block, name in names.items():
        if merges and merges[-1] is block:
            merges.pop()
            lines.append("}")
        if block.merge is not None:
            merges.append(block.merge)
            lines.append(f"subgraph cluster_{name} {{ {_construct_style(block)}")
        terminator = block.instructions[-1]
        text = printer.label(block) + ("" if terminator.blocks else f": {terminator.op}")
        lines.append(f"{name} [label={_quote(text)}{'' if block.name else ' fontcolor=gray40 color=gray60'}]")
        for target, labels in _edge_labels(terminator).items():
            shown = labels if len(labels) <= _MAX_CASE_LABELS else [*labels[:_MAX_CASE_LABELS], "..."]
            edges.append(f"{name} -> {names[target]} [label={_quote(', '.join(shown))}]")
        for role, declared in (("merge", block.merge), ("continue", block.continue_target)):
            if declared is not None:
                edges.append(f'{name} -> {names[declared]} [label="{role}" style=dashed color=gray50 fontcolor=gray40]')
    return "\n".join([*lines, *edges, "}"]) + "\n"
