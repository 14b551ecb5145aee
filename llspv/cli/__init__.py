"""The `llspv` command.

A build may call it thousands of times, so every module here imports what is costly only where it is used.
"""

import os
import sys

from ..system import WINDOWS
from .roles import AS_SERVER, AS_SHIM


def main() -> None:
    """Run the command line and end the process, skipping the interpreter's slow teardown."""
    # On Windows the stand-in is a copy of the command under another name.
    is_shim = os.path.basename(sys.argv[0]).startswith("llvm-spirv")
    try:
        status = _dispatch([AS_SHIM, *sys.argv] if is_shim else sys.argv[1:])
    except KeyboardInterrupt as interrupt:
        from .console import die_interrupted

        status = die_interrupted(interrupt)
    os._exit(status)


def _dispatch(arguments: list[str]) -> int:
    if arguments == [AS_SERVER]:
        from .server import serve

        return serve()
    if any(argument.startswith("@") for argument in arguments):
        from ..diagnostics import OptionError
        from .console import report_usage
        from .response import expand_response_files

        try:
            arguments = expand_response_files(arguments)
        except OptionError as error:
            return report_usage(error)
    if _wants_server(arguments):
        from .client import delegate

        status = delegate(arguments)
        if status is not None:
            return status
    import gc

    from .command import run

    # Importing makes many objects and no garbage; at the usual threshold, tracing them is a tenth of a short run.
    gc.set_threshold(200_000)
    try:
        return run(arguments)
    finally:
        # An orphan would stay a zombie in a container that has no init process.
        if api := sys.modules.get("llspv.api"):
            api.end_llvm()


def _wants_server(arguments: list[str]) -> bool:
    if WINDOWS or any(argument.startswith(("--stop-server", "--install-shim")) for argument in arguments):
        return False
    return "--server" in arguments or os.environ.get("LLSPV_SERVER") == "1"
