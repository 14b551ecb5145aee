"""From a command line to an exit status, in this process."""

from __future__ import annotations

import os

from .. import __version__
from .console import BAD_INPUT, BUG, DONE, FileError, ReaderGone, UsageError, describe_bug, encode, report_usage, say
from .files import write_files
from .flags import CommandLine
from .usage import AS_SERVER, AS_SHIM, FLAGS, HELP, PACKAGE_FOLDER


def run(arguments: list[str]) -> int:
    try:
        if arguments[:1] == [AS_SHIM] and len(arguments) > 1:
            from .shim import run_shim

            return run_shim(arguments[1], arguments[2:])
        if arguments == [AS_SERVER]:
            from .server import serve

            return serve()
        return _run(CommandLine(arguments, FLAGS))
    except UsageError as error:
        return report_usage(error)
    except FileError as error:
        say(str(error))
        return BAD_INPUT
    except ReaderGone:
        return BAD_INPUT
    except Exception as error:
        say(describe_bug("llspv", error))
        return BUG


def show(text: str) -> int:
    write_files({"-": encode(text)})
    return DONE


def _run(line: CommandLine) -> int:
    if line.has("-h") or line.has("--help"):
        return show(HELP)
    if line.has("--version"):
        return show(f"llspv {__version__}\n")
    if line.has("--cmake-dir"):
        return show(os.path.join(PACKAGE_FOLDER, "cmake") + "\n")
    if line.has("--stop-server"):
        from .client import stop_server

        stop_server()
        return DONE
    if folder := line.last("--install-shim"):
        from .shim import install_shim

        return install_shim(folder)
    from .batch import run_batch
    from .plan import make_plan

    return run_batch(make_plan(line))
