"""`--server`. Each test has a server of its own, which it finds by its environment."""

import contextlib
import errno
import os
import re
import resource
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from command_support import (
    PATIENCE,
    code_blocks,
    copy_examples,
    edit,
    kernel_ir,
    listing,
    spawn,
    succeed,
    wait_for,
    write_kernel,
)
from support import tool, validate

import llspv
from llspv.cli import client
from llspv.cli.roles import AS_SERVER


def processes():
    """The server's process ids, then its workers'."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if AS_SERVER.encode() in (folder / "cmdline").read_bytes():
                variables = (folder / "environ").read_bytes().split(b"\0")
                if os.fsencode(f"XDG_RUNTIME_DIR={os.environ['XDG_RUNTIME_DIR']}") in variables:
                    found.append((os.getsid(int(folder.name)) != int(folder.name), int(folder.name)))
    return [pid for _, pid in sorted(found)]


def served(*arguments, **options):
    """The run, and whether the server did the job: a client that does it imports the command."""
    ran = spawn(sys.executable, "-X", "importtime", "-P", "-m", "llspv", "--server", *arguments, **options)
    errors = re.sub(r"^import time:.*\n", "", ran.err, flags=re.M)
    return ran._replace(err=errors), "llspv.cli.command" not in ran.err


def test_requests_get_their_callers_surroundings():
    module = write_kernel("k.ll")
    assert served("k.ll", umask=0o077) == ((0, b"", ""), True)
    assert served("-", stdin=kernel_ir().encode()) == ((0, module, ""), True)
    os.mkdir("other")
    other = write_kernel("other/k.ll", 2)
    assert served("k.ll", cwd="other", umask=0o022) == ((0, b"", ""), True)
    assert [Path(name).read_bytes() for name in ("k.spv", "other/k.spv")] == [module, other]
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("k.spv", "other/k.spv")] == [0o600, 0o644]
    assert served("gone.ll") == ((1, b"", f"gone.ll: error: cannot read: {os.strerror(2)}\n"), True)
    assert served("--nonsense")[0].status == 2
    ran, by_server = served("k.cl", env={**os.environ, "PATH": "/nowhere"})
    assert ("none on PATH" in ran.err, by_server) == (True, True)
    write_kernel("l.ll")
    assert served("k.ll", "l.ll", "--out-dir", "out", "-j2") == ((0, b"", ""), True)
    assert listing("out") == ["k.spv", "l.spv"]
    assert len(processes()) == 2


def test_it_is_opt_in_private_light_and_stoppable():
    write_kernel("k.ll")
    succeed("llspv", "k.ll")
    succeed("llspv", "--stop-server", env={**os.environ, "LLSPV_SERVER": "1"})
    assert processes() == []
    reader, writer = os.pipe()
    succeed("llspv", "k.ll", env={**os.environ, "LLSPV_SERVER": "1"}, pass_fds=[writer])
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b"", "nobody holds the caller's pipe"
    os.close(reader)
    path = Path(client.socket_path())
    assert [stat.S_IMODE(place.stat().st_mode) for place in (path, path.parent)] == [0o600, 0o700]
    assert path.name.startswith(llspv.__version__)
    start = "import os, sys; print('START', file=sys.stderr); from llspv.cli import main; main()"
    imports = spawn(sys.executable, "-X", "importtime", "-c", start, "--server", "k.ll").err.partition("START")[2]
    light = {"llspv", "llspv.system", "llspv.cli", "llspv.cli.roles", "llspv.cli.client", "_socket", "resource"}
    assert set(re.findall(r"\| +(\S+)$", imports, re.M)) <= light
    succeed("llspv", "--stop-server")
    assert not path.exists()
    wait_for(lambda: not processes())


def test_each_caller_keeps_its_own_limits():
    def limited(kind, value):
        return lambda: resource.setrlimit(kind, (value, value))

    write_kernel("k.ll")
    for _ in range(2):
        ran, by_server = served("k.ll", preexec_fn=limited(resource.RLIMIT_FSIZE, 64))
        assert (ran.status, os.strerror(errno.EFBIG) in ran.err, by_server) == (1, True, True)
        assert served("k.ll") == ((0, b"", ""), True)
    assert served("k.ll", preexec_fn=limited(resource.RLIMIT_CPU, 100)) == ((0, b"", ""), False)
    succeed("llspv", "--stop-server")
    wait_for(lambda: not processes())


def test_it_exits_when_idle(monkeypatch):
    monkeypatch.setenv("LLSPV_SERVER_IDLE", "0.05")
    assert served("--version")[1]
    wait_for(lambda: not processes())
    assert not os.path.exists(client.socket_path())


def test_an_unsafe_or_unusable_folder_is_left_alone(monkeypatch):
    folder = Path(client.socket_path()).parent
    folder.chmod(0o777)
    version = (0, f"llspv {llspv.__version__}\n".encode(), "")
    assert served("--version") == (version, False)
    assert listing(folder) == []
    monkeypatch.setenv("XDG_RUNTIME_DIR", os.path.abspath("long" * 40))
    assert served("--version") == (version, False)


def test_another_installation_or_a_changed_one_is_not_served(monkeypatch):
    assert served("--version")[1]
    first = processes()
    shutil.copytree(Path(llspv.__file__).parent, "copy/llspv")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("copy"))
    assert served("--cmake-dir") == ((0, os.fsencode(os.path.abspath("copy/llspv/cmake\n")), ""), True)
    edit("copy/llspv/cli/usage.py", Path("copy/llspv/cli/usage.py").read_text().replace("usage: ", "changed: "))
    ran, by_server = served("--help")
    assert (ran.out[:8], by_server) == (b"changed:", False)
    wait_for(lambda: processes() == first)


def test_a_stopped_server_is_not_waited_for(monkeypatch):
    assert served("--version")[1]
    server = processes()[0]
    monkeypatch.setattr(client, "READY_SECONDS", 0.05)
    os.kill(server, signal.SIGSTOP)
    try:
        assert client.delegate(["--version"]) is None
    finally:
        os.kill(server, signal.SIGCONT)
    assert served("--version")[1]
    # Another has taken its socket, so it would stay until it had been idle long enough.
    os.kill(server, signal.SIGTERM)


@pytest.mark.parametrize("victim", ["worker", "client"])
def test_a_death_in_the_middle_of_a_request(victim):
    os.mkfifo("slow.ll")
    caller = subprocess.Popen(["llspv", "--server", "slow.ll", "-o", "-"], stderr=subprocess.PIPE)
    with open("slow.ll", "wb"):
        server, worker = processes()
        assert served("--version")[1], "a blocked request holds up no other"
        os.kill(worker if victim == "worker" else caller.pid, signal.SIGKILL)
        errors = caller.communicate(timeout=PATIENCE)[1]
    if victim == "worker":
        assert (caller.returncode, b"cannot be repeated" in errors) == (70, True)
    wait_for(lambda: worker not in processes())
    assert served("--version")[1]
    assert processes()[0] == server


def test_make_with_the_server_killed_halfway():
    modules = {f"{number}.spv": write_kernel(f"{number}.ll", number) for number in range(200)}
    Path("Makefile").write_text(f"all: {' '.join(modules)}\n%.spv: %.ll\n\t+@llspv --server $< -o $@\n")
    make = subprocess.Popen([tool("make"), "-j16"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    wait_for(lambda: len(os.listdir()) > 300)
    server = processes()[0]
    os.killpg(server, signal.SIGKILL)
    assert (make.communicate(timeout=PATIENCE)[0], make.returncode) == (b"", 0)
    assert {name: Path(name).read_bytes() for name in modules} == modules
    assert processes()[0] != server


def test_the_manual():
    tool("clang-19")
    copy_examples()
    succeed("sh", "-ec", code_blocks("build-systems.md")["The server"])
    validate(Path("scale.spv").read_bytes())
    wait_for(lambda: not processes())
