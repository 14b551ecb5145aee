"""What a command line asks for, checked before anything is read or written."""

import os
from typing import NamedTuple

from .. import api
from ..options import Options
from .console import STDOUT, UsageError
from .flags import CommandLine
from .usage import CLANG_FLAGS

# A header is STEM.spv.h, since STEM.h is often the kernel's own.
SUFFIXES = {"bin": ".spv", "asm": ".spvasm", "c": ".spv.h"}
LANGUAGES = {".cl": "cl", ".clcpp": "clcpp", ".hlsl": "hlsl"}
STAGES = ("vertex", "pixel", "compute")
# No file can be put beside these.
_STREAMS = ("-", "/dev/stdout", os.devnull)


class Job(NamedTuple):
    source: str
    output: str
    layout: str | None = None
    depfile: str | None = None

    @property
    def language(self) -> str | None:
        """clang's name for the source's language; None for IR."""
        return LANGUAGES.get(os.path.splitext(self.source)[1].lower())

    @property
    def products(self) -> list[str]:
        return [path for path in (self.output, self.layout, self.depfile) if path]


class Plan(NamedTuple):
    jobs: list[Job]
    options: Options
    format: str = "bin"
    c_name: str | None = None
    out_dir: str | None = None
    # None lets the size of the batch decide.
    processes: int | None = None
    clang: str | None = None
    clang_flags: tuple[tuple[str, str], ...] = ()
    stage: str | None = None
    # One depfile for the whole batch, in place of each job's own.
    depfile: str | None = None
    # Depfile targets in make's syntax, in place of the outputs.
    targets: tuple[str, ...] = ()
    phony_headers: bool = False
    write_if_changed: bool = False
    record: str | None = None
    cfg_dir: str | None = None


def stem(path: str) -> str:
    return "stdin" if path == "-" else os.path.splitext(os.path.basename(path))[0]


def default_output(source: str, suffix: str) -> str:
    return "-" if source == "-" else os.path.splitext(source)[0] + suffix


def check_options(options: Options) -> Options:
    try:
        api.translate_many([], **options._asdict())
    except api.OptionError as error:
        raise UsageError(str(error)) from None
    return options


def make_plan(line: CommandLine) -> Plan:
    form = _format(line)
    plan = Plan(
        jobs=[_job(source, output, line) for source, output in _outputs(line, SUFFIXES[form])],
        options=_options(line),
        format=form,
        c_name=_c_name(line, form),
        out_dir=line.last("--out-dir"),
        processes=_processes(line.last("-j")),
        clang=line.last("--clang"),
        clang_flags=tuple(flag for flag in line.flags if flag[0] in CLANG_FLAGS),
        stage=line.last("--stage"),
        depfile=line.last("-MF") if line.has("--out-dir") else None,
        targets=_targets(line),
        phony_headers=line.has("-MP"),
        write_if_changed=line.has("--write-if-changed"),
        record=line.last("--incremental"),
        cfg_dir=line.last("--dump-cfg"),
    )
    if form == "bin" and plan.jobs[0].output == "-" and os.isatty(STDOUT):
        raise UsageError("will not write a binary module to a terminal: pass -S for assembly, or -o FILE")
    if plan.stage not in STAGES and (plan.stage or any(job.language == "hlsl" for job in plan.jobs)):
        raise UsageError(f"HLSL source needs --stage {'|'.join(STAGES)}")
    _check_overwrites(plan)
    return plan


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
        native=line.every("--native"),
        assume_restrict=line.has("--assume-restrict"),
        workarounds=line.every("--workarounds"),
        debug=line.has("-g"),
        strip=line.has("--strip"),
        dump_after=line.last("--dump-after"),
    )
    return check_options(options)


def _format(line: CommandLine) -> str:
    form = ["bin", *(value or "asm" for name, value in line.flags if name in ("-S", "--format"))][-1]
    if form not in SUFFIXES:
        raise UsageError(f"unknown format '{form}': choose from {', '.join(SUFFIXES)}")
    return form


def _c_name(line: CommandLine, form: str) -> str | None:
    name = line.last("--c-name")
    if name and (form != "c" or len(line.inputs) > 1):
        raise UsageError("--c-name needs --format c and one input")
    if name and not (name.isascii() and name.isidentifier()):
        raise UsageError(f"--c-name needs a C identifier, not '{name}'")
    return name


def _processes(text: str | None) -> int | None:
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise UsageError(f"-j needs a positive number, not '{text}'")
    return int(text)


def _targets(line: CommandLine) -> tuple[str, ...]:
    if not (line.has("-MT") or line.has("-MQ") or line.has("-MP")):
        return ()
    if not (line.has("-MD") or line.has("-MF")):
        raise UsageError("-MT, -MQ and -MP need -MD or -MF")
    from .depfile import quote

    targets = (*line.every("-MT"), *map(quote, line.every("-MQ")))
    if any("\n" in target for target in targets):
        raise UsageError("a depfile's target cannot hold a line break")
    return targets


def _outputs(line: CommandLine, suffix: str) -> list[tuple[str, str]]:
    sources, output, folder = line.inputs, line.last("-o"), line.last("--out-dir")
    if not sources or not all(sources):
        raise UsageError("an input's name is empty" if sources else "no input file (see --help)")
    if folder is None:
        if len(sources) > 1:
            raise UsageError(f"several inputs ('{sources[0]}', '{sources[1]}') need --out-dir")
        return [(sources[0], output or default_output(sources[0], suffix))]
    if output:
        raise UsageError("-o and --out-dir exclude each other")
    by_stem: dict[str, str] = {}
    for source in sources:
        name = stem(source)
        if name in by_stem:
            raise UsageError(f"'{by_stem[name]}' and '{source}' would both be written to '{name}{suffix}'")
        by_stem[name] = source
    return [(source, os.path.join(folder, name + suffix)) for name, source in by_stem.items()]


def _job(source: str, output: str, line: CommandLine) -> Job:
    if output in _STREAMS:
        for flag in ("--reflect", "--incremental"):
            if line.has(flag):
                raise UsageError(f"{flag} needs an output file: pass -o FILE")
        if (line.has("-MD") or line.has("-MF")) and not (line.has("-MF") and (line.has("-MT") or line.has("-MQ"))):
            raise UsageError("a depfile without an output file needs -MF and -MT")
    if line.has("-MF"):
        depfile = None if line.has("--out-dir") else line.last("-MF")
    else:
        depfile = default_output(output, ".d") if line.has("-MD") else None
    return Job(source, output, output + ".json" if line.has("--reflect") else None, depfile)


def _check_overwrites(plan: Plan) -> None:
    outputs = [path for job in plan.jobs for path in job.products]
    outputs += [path for path in (plan.depfile, plan.record) if path]
    seen: set[str] = set()
    existing: dict[tuple[int, int], str] = {}
    for path in outputs:
        if os.path.normpath(path) in seen and path != os.devnull:
            raise UsageError(f"two outputs would be written to '{path}'")
        seen.add(os.path.normpath(path))
        if identity := _identity(path):
            existing[identity] = path
    for job in plan.jobs if existing else ():
        if (identity := _identity(job.source)) and identity in existing:
            raise UsageError(f"the output '{existing[identity]}' would overwrite the input '{job.source}'")


def _identity(path: str) -> tuple[int, int] | None:
    """What all names of one regular file share."""
    if path == "-" or not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino
