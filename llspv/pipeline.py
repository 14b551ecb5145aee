"""The whole flow, from LLVM's printed module to SPIR-V."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from .builtins import resolve_builtins
from .caches import CACHES
from .diagnostics import Diagnostic, TranslationError, Unsupported
from .dialects import is_dialect
from .frontend.outline import Outline
from .frontend.reader import Reader
from .frontend.triples import default_environment, is_offload
from .ir.printer import Printer, print_module
from .ir.types import HAS_GENERIC
from .ir.values import Function, Instruction, Location, Module, Symbol
from .layout import FORMAT, Layout
from .legalize import expand_intrinsics, legalize_types, split_aggregate_phis
from .lower.kernels import describe_kernels
from .lower.module import Describer, lower_module
from .options import Options
from .runtime import may_call_runtime
from .structurize import Convergence, structurize
from .target import Target
from .transform.call_rules import apply_call_rules
from .transform.convergence import follow_tokens
from .transform.local_memory import prepare_local_memory
from .transform.promote import promote_and_check, promote_module
from .transform.traps import end_at_traps, trapping_functions

# The module, its layout and the warnings.
Translation = tuple[bytes, Layout, list[Diagnostic]]
# Called with the name of the stage that has just ended.
Stage = Callable[[str], None]
# In bytes of printed text. A part's instructions fit a processor's cache, and its own types still count for little.
PART_SIZE = 1 << 17
_FEWEST_PARTS = 16


def translate_printed(text: bytes, name: str, options: Options, clean_up: ExitStack) -> Translation:
    """Closing `clean_up` frees what the translation was made from."""
    CACHES.trim()
    if options.strip:
        options = options._replace(debug=False)
    outline = Outline(text)
    target = options.target(default_environment(outline.header.get("target triple", "")))
    # A shader's bindings and specialisation constants are numbered across its whole module.
    if len(text) > _FEWEST_PARTS * PART_SIZE and not target.shader:
        from .in_parts import translate_in_parts

        if joined := translate_in_parts(outline, options, PART_SIZE, partial(_translate_part, name, target, options)):
            return *joined, []
    try:
        return _translate(outline, name, target, options, bool(options.debug), clean_up)
    except Unsupported as error:
        failure = error
    if not options.debug and "llvm.dbg.cu" in outline.named_nodes:
        # Reading source lines costs time, so only a failure pays for them: it is run into again, with them.
        try:
            _translate(outline, name, target, options._replace(dump_after=None, on_cfg=None), True, clean_up)
        except Unsupported as error:
            failure = error
    raise TranslationError(_diagnostic(failure, name))


def _translate_part(name: str, target: Target, options: Options, part: Outline) -> tuple[bytes, Layout]:
    with ExitStack() as clean_up:
        binary, layout, warnings = _translate(part, name, target, options, False, clean_up, is_part=True)
    if warnings:
        raise Unsupported("a part has a warning", "translate the whole module")
    return binary, layout


def _translate(
    outline: Outline,
    name: str,
    target: Target,
    options: Options,
    with_locations: bool,
    clean_up: ExitStack,
    is_part: bool = False,
) -> Translation:
    keep_optnone = options.keep_optnone and not target.shader
    reader = Reader(outline, with_locations, partial(_finish_body, keep_optnone))
    describer: Describer | None = None
    if options.debug and options.debug != "lines" and "llvm.dbg.cu" in outline.named_nodes:
        from .debug import describe

        describer = describe(reader, target, options)
    module = reader.read(options.entries, exports=not target.shader and options.exports == "all")
    if is_part and (is_dialect(module) or may_call_runtime(module) or _has_function_pointers(module)):
        raise Unsupported("a part has what is decided for a whole module at once", "translate the whole module")
    if is_dialect(module):
        from .dialects.adapt import adapt_dialect

        adapt_dialect(module, outline.header.get("target datalayout", ""), target)
        promote_module(module, keep_optnone)
    after = partial(_after, module, target, options)
    after("read")

    _resolve_calls(module, target)
    end_at_traps(module, target)
    if any(function.traits & HAS_GENERIC for function in module.definitions()):
        from .transform.address_spaces import name_address_spaces

        name_address_spaces(module)
    expand_intrinsics(module, target, options.import_intrinsics)
    prepare_local_memory(module)
    layout: Layout = {"format": FORMAT, "target_env": target.name, "kernels": describe_kernels(module)}
    (_make_shader if target.shader else _make_kernels)(module, target, options, layout, after)

    output, binary = lower_module(module, target, options, describer)
    if target.shader:
        from .shader.features import list_requirements

        list_requirements(layout, target, set(output.capabilities), set(output.extensions))
    warnings = [_diagnostic(warning, name)._replace(severity="warning") for warning in module.warnings]
    clean_up.callback(_release, reader, output)
    return binary, layout, warnings


def _finish_body(keep_optnone: bool, function: Function) -> None:
    """Variables are promoted while the body is in the processor's cache. A vendor's must be mapped first."""
    follow_tokens(function)
    if not is_offload(function.module.triple):
        promote_and_check(function, keep_optnone)


def _make_kernels(module: Module, target: Target, options: Options, layout: Layout, after: Stage) -> None:
    after("builtins")
    if _is_hlsl(module):
        raise Unsupported(f"{target.name} has no graphics or HLSL stages", "pass --target-env vulkan1.3")
    after("expand")
    legalize_types(module, target)
    after("legalize")
    after("pointers")
    _structurize(module, target, options)
    after("structurize")


def _make_shader(module: Module, target: Target, options: Options, layout: Layout, after: Stage) -> None:
    from .maths import expand_maths
    from .maths.precision import spread_looseness
    from .optimise import optimise_kernels
    from .shader.device import fit_modes, fit_types
    from .shader.kernel import expand_kernel_operations
    from .shader.memory import lower_memory
    from .shader.memory.inlining import inline_for_shader

    spread_looseness(module)
    inline_for_shader(module, target)
    after("builtins")

    is_hlsl = _is_hlsl(module)
    lower_pointers: Callable[[], None] = partial(lower_memory, module, target, layout)
    if is_hlsl:
        from .shader.hlsl import adapt_hlsl

        lower_pointers = adapt_hlsl(module, target, layout)
    expand_kernel_operations(module, target, layout)
    expand_maths(module, target)
    if not is_hlsl:
        optimise_kernels(module)
    after("expand")

    legalize_types(module, target)
    after("legalize")

    lower_pointers()
    fit_types(module, target)
    after("pointers")

    _structurize(module, target, options)
    fit_modes(module, target, layout)
    after("structurize")


def _is_hlsl(module: Module) -> bool:
    return any(function.execution_model != "Kernel" for function in module.entry_points())


def _structurize(module: Module, target: Target, options: Options) -> None:
    convergence = Convergence(module)
    splits_phis = not target.shader and target.works_round("aggregate-phis")
    for function in module.definitions():
        if options.structurize:
            _draw(function, "before", options)
            structurize(function, convergence, target)
            _draw(function, "after", options)
        if splits_phis:
            split_aggregate_phis(function)


def _has_function_pointers(module: Module) -> bool:
    return module.has_function_addresses or any("callindirect" in function.ops for function in module.definitions())


def _resolve_calls(module: Module, target: Target) -> None:
    """Afterwards each call is one that the target can make."""
    calls_runtime = may_call_runtime(module)
    if calls_runtime:
        from .runtime.library import prepare_runtime

        prepare_runtime(module)
    has_numbers = False
    if _has_function_pointers(module):
        from .transform.devirtualise import devirtualise, keep_numbers_inside

        # A function that is called through a pointer could not tell its caller of a trap.
        if target.shader or not target.allows("SPV_INTEL_function_pointers") or trapping_functions(module):
            has_numbers = devirtualise(module)
    if calls_runtime:
        from .runtime.library import expand_runtime

        expand_runtime(module, can_link=not target.shader)
    resolve_builtins(module, target)
    if has_numbers and not target.shader:
        keep_numbers_inside(module)
    apply_call_rules(module, target, has_numbers)


def _release(reader: Reader, output: object) -> None:
    """`output` holds no cycle, and goes when this returns."""
    reader.release()


def _after(module: Module, target: Target, options: Options, stage: str) -> None:
    if options.dump_after == stage:
        options.on_dump(print_module(module))
    if options.verify:
        from .ir.verify import verify_module

        verify_module(module, stage, target)


def _draw(function: Function, moment: str, options: Options) -> None:
    if options.on_cfg is not None:
        import zlib

        from .structurize.draw import draw_cfg

        stem = re.sub(r"[^\w.-]|^[.-]", "_", function.name, flags=re.ASCII)[:100]
        if stem != function.name:
            stem += f"-{zlib.crc32(function.name.encode(errors='surrogateescape')):08x}"
        options.on_cfg(f"{stem}.{moment}.dot", draw_cfg(function))


def _diagnostic(error: Unsupported, name: str) -> Diagnostic:
    at, function = error.at, error.function
    location: Location | None = at.location if isinstance(at, (Instruction, Symbol)) else None
    context = ""
    notes = [error.remedy]
    if isinstance(function, Function):
        face = function.module.functions.get(function.name.removeprefix("llspv.body."), function)
        own_name = face.name.removeprefix("llspv.body.").removeprefix("__clang_ocl_kern_imp_")
        is_kernel = face.execution_model or own_name != face.name
        kind = "shader" if "hlsl.shader" in function.attributes else "kernel" if is_kernel else "function"
        context = f"in {kind} '{own_name}': "
        location = location or function.location
    elif isinstance(at, Symbol):
        context = f"in '{at.name}': "
    if isinstance(at, Instruction) and at.location is None:
        notes.insert(0, f"at: {Printer().instruction(at)[:300]}")
    # Names in the IR need not be UTF-8.
    message, *notes = [text.encode(errors="backslashreplace").decode() for text in (context + error.message, *notes)]
    if location is None:
        return Diagnostic(message, name, notes=tuple(notes))
    return Diagnostic(message, location.file, location.line, location.column, tuple(notes))
