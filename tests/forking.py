"""Runs `sitrep` in a process of its own, without the seconds that its imports take.

Before the first test, pytest's process forks a copy of itself. That copy has imported everything and has no
patches or threads, and it forks again for each command. With another PYTHONPATH, that fork imports Sitrep
anew from there, and keeps only the libraries.
"""

import asyncio
import logging
import os
import signal
import sys
import traceback
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.reduction import recv_handle, send_handle

import bot.cli  # noqa: F401

# With the libraries in which Sitrep's modules register their tables and metrics.
OWN_MODULES = ("core", "adapters", "bot", "sqlmodel", "prometheus_client")

_server = _server_pid = None


def start_server():
    global _server, _server_pid
    _server, requests = Pipe()
    if _server_pid := os.fork():
        requests.close()
        return
    try:
        _server.close()
        while True:  # until pytest exits, which closes the pipe
            work, arguments = requests.recv()
            requests.send(work(requests, *arguments))
    finally:
        os._exit(0)


def stop_server():
    _server.close()
    os.waitpid(_server_pid, 0)


def has_server():
    """Scripts that use the tests' fixtures have none."""
    return _server is not None


def spawn(*arguments, cwd, env, output):
    """In a session of its own. Both of its outputs go to that file descriptor."""
    _server.send((_fork, (arguments, cwd, dict(env))))
    send_handle(_server, output, None)
    return Process(_server.recv())


async def sitrep(*arguments, cwd, env=os.environ):
    """Both of its outputs go to `stdout`."""
    reading, writing = os.pipe()
    process = spawn(*arguments, cwd=cwd, env=env, output=writing)
    os.close(writing)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(process.stdout), os.fdopen(reading)
    )
    return process


class Process:
    """Like `asyncio.subprocess.Process`, for a process that is the server's child."""

    def __init__(self, pid):
        self.pid, self.stdout, self._returncode = pid, asyncio.StreamReader(), None

    @property
    def returncode(self):
        if self._returncode is None:
            _server.send((_poll, (self.pid,)))
            self._returncode = _server.recv()
        return self._returncode

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.02)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _poll(_requests, pid):
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def _fork(requests, arguments, cwd, env):
    output = recv_handle(requests)
    if pid := os.fork():
        os.close(output)
        return pid
    status, own_path = 1, os.environ.get("PYTHONPATH")
    try:
        os.setsid()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.closerange(3, 1024)
        sys.stdout = sys.stderr = os.fdopen(1, "w", buffering=1)
        logging.root.handlers.clear()  # pytest's
        sys.argv = ["sitrep", *arguments]
        if env.get("PYTHONPATH") not in (None, own_path):
            _forget_sources()
            sys.path.insert(0, env["PYTHONPATH"])
        import_module("bot.cli").main()
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code)
        else:
            status = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _forget_sources():
    for name in [each for each in sys.modules if each.partition(".")[0] in OWN_MODULES]:
        del sys.modules[name]
