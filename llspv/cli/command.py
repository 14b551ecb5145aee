"""From a command line to an exit status, in this process."""

from __future__ import annotations

import os

from .. import __version__
from ..diagnostics import OptionError, TranslationError
from ..source.arguments import CommandLine
from ..system import WINDOWS
from .console import BAD_INPUT, DONE, FileError, ReaderGone, describe_unexpected, report_usage, say
from .files import show
from .roles import AS_SHIM
from .usage import FLAGS, HELP, PACKAGE_FOLDER


def run(arguments: list[str]) -> int:
    try:
        if arguments[:1] == [AS_SHIM] and len(arguments) > 1:
            from .shim import run_shim

            return run_shim(arguments[1], arguments[2:])
        return _run(CommandLine(arguments, FLAGS))
    except OptionError as error:
        return report_usage(error)
    except (FileError, TranslationError) as error:
        say(str(error))
        return BAD_INPUT
    except ReaderGone:
        return BAD_INPUT
    except Exception as error:
        status, message = describe_unexpected("llspv", error)
        say(message)
        return status


def _run(line: CommandLine) -> int:
    if line.has("-h") or line.has("--help"):
        return show(HELP)
    if line.has("--version"):
        return show(f"llspv {__version__}\n")
    if line.has("--cmake-dir"):
        return show(os.path.join(PACKAGE_FOLDER, "cmake").replace(os.sep, "/") + "\n")
    if line.has("--stop-server"):
        if not WINDOWS:
            from .client import stop_server

            stop_server()
        return DONE
    if folder := line.last("--install-shim"):
        from .shim_files import install_shim

        return install_shim(folder, line.has("--server"))
    from .batch import run_batch
    from .plan import make_plan

    return run_batch(make_plan(line), line.last("--clang"))
