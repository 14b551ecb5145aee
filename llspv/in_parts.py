"""Translates a large module in parts, on several cores if it may, and joins the results.

The parts depend on the input alone, so the bytes do not depend on the number of cores.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from .diagnostics import Unsupported
from .forks import MOST_JOBS, in_forks
from .frontend.outline import Outline, is_import
from .frontend.parts import divide
from .frontend.syntax import unquote
from .frontend.triples import is_offload
from .layout import Layout
from .options import Options
from .runtime import BUILTIN_STARTS
from .spirv import BuildError
from .spirv.joining import Joiner

Translated = tuple[bytes, Layout]


def translate_in_parts(
    outline: Outline, options: Options, part_size: int, translate: Callable[[Outline], Translated]
) -> Translated | None:
    """None if the module must stay whole. `translate` says so of a part by raising Unsupported."""
    if not _may_divide(outline, options):
        return None
    parts = divide(outline, max(part_size, len(outline.text) // MOST_JOBS + 1), options.exports == "all")
    if not parts:
        return None
    layouts: list[Layout] = []
    joiner = Joiner()
    try:
        with closing(in_forks(lambda index: translate(parts[index]), len(parts), options.processes)) as results:
            for binary, layout in results:
                joiner.add(binary)
                layouts.append(layout)
        whole = joiner.to_bytes()
    except (Unsupported, BuildError):
        # An error, too, comes from the whole, so that it does not depend on which part failed first.
        return None
    order = {unquote(token[1:]): index for index, token in enumerate(outline.bodies)}
    kernels = [kernel for layout in layouts for kernel in layout["kernels"]]
    return whole, layouts[0] | {"kernels": sorted(kernels, key=lambda kernel: order[kernel["name"]])}


def _may_divide(outline: Outline, options: Options) -> bool:
    """Debug information, constructors and metadata that names a symbol all tie a module together.

    So do imports. A part would find its own, but only after the work on the earlier ones was spent.
    """
    declared = [token for token in outline.functions if token not in outline.bodies]
    declared += [token for token, line in outline.variables.items() if is_import(line)]
    return all(unquote(token[1:]).startswith(BUILTIN_STARTS) for token in declared) and not (
        options.debug
        or options.entries
        or options.dump_after
        or options.on_cfg
        or is_offload(outline.header.get("target triple", ""))
        or any(" @" in line for line in outline.node_lines)
        or any(token.startswith("@llvm.global_") for token in outline.variables)
    )
