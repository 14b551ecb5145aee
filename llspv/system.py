"""What differs between Linux, macOS and Windows. The server, which is for POSIX alone, is the only other such code."""

import os
import sys

if sys.platform != "win32":
    import resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WINDOWS = sys.platform == "win32"
# For `os.open`, where Windows would otherwise translate line ends.
BINARY: int = getattr(os, "O_BINARY", 0)
# Python's documentation warns that macOS's own libraries may crash in a forked child.
FORKS_SAFELY = not WINDOWS and sys.platform != "darwin"
LLVMLITE_LIBRARY = {"win32": "llvmlite.dll", "darwin": "libllvmlite.dylib"}.get(sys.platform, "libllvmlite.so")
# For `subprocess`: a console's interrupt does not reach the child, and it gets no console window of its own.
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000
PROCESS_GROUP = None if WINDOWS else 0
CREATION_FLAGS = _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW if WINDOWS else 0

# The limits that can stop a translation, and the shell's options for them.
_STOPPING = {"AS": "-v", "DATA": "-d", "CPU": "-t"}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def change_time(status: os.stat_result) -> int:
    """When a file last changed. Only POSIX has a time that programs cannot set; on Windows `st_ctime` is creation."""
    return max(status.st_mtime_ns, status.st_ctime_ns) if WINDOWS else status.st_ctime_ns


def hold_interrupts(held: bool) -> None:
    """Make SIGINT and SIGTERM wait, or let them come. Windows cannot."""
    import signal

    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, (signal.SIGINT, signal.SIGTERM))


def after_fork_in_child(action: "Callable[[], None]") -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=action)


def resource_limits() -> dict[str, tuple[int, int]]:
    """The soft and hard value of each limit that is set, by its name without `RLIMIT_`."""
    if sys.platform == "win32":
        return {}
    kinds = {name[len("RLIMIT_") :]: kind for name, kind in vars(resource).items() if name.startswith("RLIMIT_")}
    limits = {name: resource.getrlimit(kind) for name, kind in kinds.items()}
    return {name: values for name, values in limits.items() if values[0] != resource.RLIM_INFINITY}


def limits_in_force(*names: str) -> list[str]:
    """Those of these limits that are set, as a shell would set them."""
    limits = resource_limits()
    return [f"ulimit {_STOPPING[n]} {limits[n][0] >> (0 if n == 'CPU' else 10)}" for n in names if n in limits]


def stopped_by_the_system(status: int) -> str:
    """How a child with this exit status was stopped from outside; empty if it was not."""
    import signal

    if sys.platform == "win32" or -status not in (signal.SIGXCPU, signal.SIGKILL, signal.SIGTERM):
        return ""
    if -status != signal.SIGTERM and (limits := limits_in_force("CPU")):
        return f"reached the limit on processor time that is in force: {limits[0]}"
    return "was terminated" if -status == signal.SIGTERM else "was killed, as happens when memory runs out"


def prepare_child() -> None:
    """For LLVM's process: leave no core file, and undo what a daemon may have done with signals."""
    if sys.platform != "win32":
        import _signal  # type: ignore[import-not-found]  # `signal` takes milliseconds to import.

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The caller's limit becomes the ceiling, which `confine` stays under.
        resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[0],) * 2)
        for number in (_signal.SIGCHLD, _signal.SIGVTALRM):
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())


def widen_pipe(descriptor: int) -> None:
    """Let the writer go on for longer before the reader must run. Only Linux can, and it may refuse."""
    if sys.platform == "linux":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)
        except OSError:
            return


def confine(seconds: int, memory: int) -> None:
    """Bound this process's processor time from now on, and its memory. Windows cannot, and macOS only the time."""
    if sys.platform != "win32":
        import _signal

        _signal.setitimer(_signal.ITIMER_VIRTUAL, seconds)
    if sys.platform == "linux":
        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (memory if ceiling < 0 else min(memory, ceiling), ceiling))
