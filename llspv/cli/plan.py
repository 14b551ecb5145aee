"""What a command line asks for, checked before anything is read or written."""

import os
from typing import NamedTuple

from .. import api
from ..diagnostics import OptionError
from ..options import Options
from ..source.arguments import CommandLine
from ..source.recipes import (
    HLSL_STAGES,
    SOURCE_FLAGS,
    Flag,
    Recipe,
    disables_optimisation,
    language_of,
    make_recipe,
    wants_debug,
)
from .console import STDOUT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..source.clang import Clang

# A header is STEM.spv.h, since STEM.h is often the kernel's own.
SUFFIXES = {"bin": ".spv", "asm": ".spvasm", "c": ".spv.h"}
# `-x spir` is how clBuildProgram is told of IR.
_IR = ("ir", "spir")
# No file can be put beside these.
_STREAMS = ("-", "/dev/stdout", os.devnull)


class Input(NamedTuple):
    path: str
    # None for IR.
    recipe: Recipe | None = None


class Job(NamedTuple):
    # Several are linked.
    inputs: tuple[Input, ...]
    output: str
    layout: str | None = None
    depfile: str | None = None

    @property
    def source(self) -> str:
        """The file that the job is known by."""
        return self.inputs[0].path if len(self.inputs) == 1 else self.output

    @property
    def products(self) -> list[str]:
        return [path for path in (self.output, self.layout, self.depfile) if path]


class Plan(NamedTuple):
    jobs: list[Job]
    options: Options
    format: str = "bin"
    c_name: str | None = None
    c_prefix: str = ""
    out_dir: str | None = None
    # None lets the size of the batch decide.
    processes: int | None = None
    clang: "Clang | None" = None
    # One depfile for the whole batch, in place of each job's own.
    depfile: str | None = None
    # Depfile targets in make's syntax, in place of the outputs.
    targets: tuple[str, ...] = ()
    phony_headers: bool = False
    # With -MMD, the folders whose headers a depfile leaves out, besides clang's own.
    system_folders: tuple[str, ...] | None = None
    write_if_changed: bool = False
    record: str | None = None
    cfg_dir: str | None = None


def stem(path: str) -> str:
    return "stdin" if path == "-" else os.path.splitext(os.path.basename(path))[0]


def default_output(source: str, suffix: str) -> str:
    return "-" if source == "-" else os.path.splitext(source)[0] + suffix


def make_plan(line: CommandLine) -> Plan:
    form, options = _format(line), _options(line)
    jobs = [_job(inputs, output, line) for inputs, output in _outputs(line, _inputs(line, options), SUFFIXES[form])]
    plan = Plan(
        jobs=jobs,
        options=options,
        format=form,
        c_name=_c_name(line, "--c-name", form == "c" and len(jobs) == 1, "--format c and one input"),
        c_prefix=_c_name(line, "--c-prefix", form == "c", "--format c") or "",
        out_dir=line.last("--out-dir"),
        processes=_processes(line.last("-j")),
        depfile=line.last("-MF") if line.has("--out-dir") else None,
        targets=_targets(line),
        phony_headers=line.has("-MP"),
        system_folders=(*line.every("-isystem"), *line.every("-idirafter")) if line.has("-MMD") else None,
        write_if_changed=line.has("--write-if-changed"),
        record=line.last("--incremental"),
        cfg_dir=line.last("--dump-cfg"),
    )
    if form == "bin" and plan.jobs[0].output == "-" and os.isatty(STDOUT):
        raise OptionError("will not write a binary module to a terminal: pass -S for assembly, or -o FILE")
    _check_overwrites(plan)
    return plan


def _inputs(line: CommandLine, options: Options) -> list[Input]:
    if not line.inputs or not all(line.inputs):
        raise OptionError("an input's name is empty" if line.inputs else "no input file (see --help)")
    named, stage = line.last("-x"), line.last("--stage")
    if stage not in (None, *HLSL_STAGES):
        raise OptionError(f"HLSL source needs --stage {'|'.join(HLSL_STAGES)}")
    common = [flag for flag in line.flags if flag[0] in SOURCE_FLAGS]
    own: dict[int, list[str]] = {}
    for (name, value), place in zip(line.flags, line.places, strict=True):
        if name == "--with":
            own.setdefault(place, []).append(value)
    if len(line.inputs) in own:
        raise OptionError("--with needs an input after it")
    recipes: dict[tuple[str, ...], Recipe] = {}
    inputs = []
    for place, path in enumerate(line.inputs):
        language = named or language_of(path) or "ir"
        key = (language, *own.get(place, ()))
        if language not in _IR and key not in recipes:
            recipes[key] = make_recipe(language, [*common, *_own_flags(key[1:])], api.target_of(options), stage)
        inputs.append(Input(path, recipes.get(key)))
    return inputs


def _own_flags(arguments: tuple[str, ...]) -> list[Flag]:
    line = CommandLine(list(arguments), SOURCE_FLAGS)
    if line.inputs:
        raise OptionError(f"--with takes an option for clang, not '{line.inputs[0]}'")
    return line.flags


def _options(line: CommandLine) -> Options:
    options = Options(
        target_env=line.last("--target-env"),
        spirv_max_version=line.last("--spirv-max-version"),
        spirv_ext=line.every("--spirv-ext"),
        structurize=not line.has("--no-structurize"),
        entry=line.every("--entry"),
        exports=line.last("--exports") or "all",
        pointers=line.last("--pointers") or "bindings",
        lacks=line.every("--lacks"),
        has=line.every("--has"),
        native=line.every("--native"),
        assume_restrict=line.has("--assume-restrict"),
        workarounds=line.every("--workarounds"),
        debug=wants_debug(line.flags),
        keep_optnone=disables_optimisation(line.flags),
        verify=line.has("--verify"),
        strip=line.has("--strip"),
        dump_after=line.last("--dump-after"),
    )
    api.target_of(options)
    return options


def _format(line: CommandLine) -> str:
    form = ["bin", *(value or "asm" for name, value in line.flags if name in ("-S", "--format"))][-1]
    if form not in SUFFIXES:
        raise OptionError(f"unknown format '{form}': choose from {', '.join(SUFFIXES)}")
    return form


def _c_name(line: CommandLine, flag: str, fits: bool, needs: str) -> str | None:
    name = line.last(flag)
    if name and not fits:
        raise OptionError(f"{flag} needs {needs}")
    if name and not (name.isascii() and name.isidentifier()):
        raise OptionError(f"{flag} needs a C identifier, not '{name}'")
    return name


def _processes(text: str | None) -> int | None:
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise OptionError(f"-j needs a positive number, not '{text}'")
    return int(text)


def _wants_depfile(line: CommandLine) -> bool:
    return any(map(line.has, ("-MD", "-MMD", "-MF")))


def _targets(line: CommandLine) -> tuple[str, ...]:
    if not (line.has("-MT") or line.has("-MQ") or line.has("-MP")):
        return ()
    if not _wants_depfile(line):
        raise OptionError("-MT, -MQ and -MP need -MD or -MF")
    from .depfile import quote

    targets = (*line.every("-MT"), *map(quote, line.every("-MQ")))
    if any("\n" in target for target in targets):
        raise OptionError("a depfile's target cannot hold a line break")
    return targets


def _outputs(line: CommandLine, inputs: list[Input], suffix: str) -> list[tuple[tuple[Input, ...], str]]:
    output, folder = line.last("-o"), line.last("--out-dir")
    if output and folder:
        raise OptionError("-o and --out-dir exclude each other")
    if line.has("--link"):
        if not output:
            raise OptionError("--link needs -o OUT")
        return [(tuple(inputs), output)]
    if folder is None:
        if len(inputs) > 1:
            raise OptionError(f"several inputs ('{inputs[0].path}', '{inputs[1].path}') need --out-dir or --link")
        return [(tuple(inputs), output or default_output(inputs[0].path, suffix))]
    by_stem: dict[str, Input] = {}
    for source in inputs:
        name = stem(source.path)
        if other := by_stem.get(os.path.normcase(name)):
            raise OptionError(f"'{other.path}' and '{source.path}' would both be written to '{name}{suffix}'")
        by_stem[os.path.normcase(name)] = source
    return [((source,), os.path.join(folder, stem(source.path) + suffix)) for source in inputs]


def _job(inputs: tuple[Input, ...], output: str, line: CommandLine) -> Job:
    if output in _STREAMS:
        for flag in ("--reflect", "--incremental"):
            if line.has(flag):
                raise OptionError(f"{flag} needs an output file: pass -o FILE")
        if _wants_depfile(line) and not (line.has("-MF") and (line.has("-MT") or line.has("-MQ"))):
            raise OptionError("a depfile without an output file needs -MF and -MT")
    if line.has("-MF"):
        depfile = None if line.has("--out-dir") else line.last("-MF")
    else:
        depfile = default_output(output, ".d") if _wants_depfile(line) else None
    return Job(inputs, output, output + ".json" if line.has("--reflect") else None, depfile)


def _check_overwrites(plan: Plan) -> None:
    outputs = [path for job in plan.jobs for path in job.products]
    outputs += [path for path in (plan.depfile, plan.record) if path]
    seen: set[str] = set()
    existing: dict[tuple[int, int], str] = {}
    for path in outputs:
        if os.path.normpath(path) in seen and path != os.devnull:
            raise OptionError(f"two outputs would be written to '{path}'")
        seen.add(os.path.normpath(path))
        if identity := _identity(path):
            existing[identity] = path
    for source in (source.path for job in plan.jobs for source in job.inputs) if existing else ():
        if (identity := _identity(source)) and identity in existing:
            raise OptionError(f"the output '{existing[identity]}' would overwrite the input '{source}'")


def _identity(path: str) -> tuple[int, int] | None:
    """What all names of one regular file share."""
    if path == "-" or not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino
