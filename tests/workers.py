"""A pytest plug-in: `--workers N` collects the tests once, and runs them in so many forks.

With pytest-xdist, each worker would spend ten seconds on importing and collecting for itself.
"""

import gc
import os
import sys
import traceback
import warnings
from collections import defaultdict
from importlib import import_module
from itertools import count, pairwise
from multiprocessing import Array, Event, Pipe
from multiprocessing.connection import wait

import pytest

BROWSERS, DATABASES = 2, 2
# What a fixture or a marker adds to a test. It only decides the order.
ROUGH_SECONDS = {"browser": 10, "needs": 4, "database_server": 3, "world": 1, "hypothesis": 1, "asyncio": 0.3}

# As `sitrep serve` does: imports make much to walk and little to free.
gc.disable()


def pytest_addoption(parser):
    parser.addoption("--workers", type=int, default=0, help="Run the tests in so many processes.")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    option = session.config.option
    if option.collectonly or session.testsfailed:
        return None
    if option.workers:
        _run_in_workers(session)
        return True
    _warm_up(session)
    import_module("tests.forking").start_server()
    return None


def _warm_up(session):
    if any("world" in item.fixturenames for item in session.items):
        import_module("tests.speed").warm_up(thoroughly=bool(session.config.option.workers))
    _collect_garbage_from_now()


def _collect_garbage_from_now():
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()


def pytest_sessionfinish():
    gc.freeze()  # or pytest walks it all several times on its way out


class Batches:
    """What no worker has taken yet, longest first. The forks share it."""

    def __init__(self, batches):
        self._batches, self._left = batches, Array("i", [0, len(batches)])

    def longest(self):
        with self._left.get_lock():
            if self._left[0] == self._left[1]:
                return None
            self._left[0] += 1
            return self._batches[self._left[0] - 1]

    def shortest(self):
        with self._left.get_lock():
            if self._left[0] == self._left[1]:
                return None
            self._left[1] -= 1
            return self._batches[self._left[1]]

    def clear(self):
        self._left[:] = [0, 0]


def _run_in_workers(session):
    config, batches, warm = session.config, Batches(_batches(session.items)), Event()
    config._tmp_path_factory.getbasetemp()  # one for all, which this process cleans up
    config.pluginmanager.get_plugin("capturemanager").stop_global_capturing()
    # The warm-up takes one core. Meanwhile, the other runs tests that would gain nothing from it.
    pipes = dict([_fork(session, lambda: None if warm.is_set() else batches.shortest())])
    _warm_up(session)
    warm.set()
    pipes.update(_fork(session, batches.longest) for _ in range(config.option.workers))
    config.pluginmanager.get_plugin("terminalreporter").showfspath = False
    unfinished = {item.nodeid for item in session.items}
    while pipes:
        for pipe in wait(list(pipes)):
            try:
                kind, data = pipe.recv()
            except EOFError:
                os.waitpid(pipes.pop(pipe), 0)
                continue
            if kind == "warning":
                config.hook.pytest_warning_recorded.call_historic(kwargs=data)
                continue
            report = config.hook.pytest_report_from_serializable(config=config, data=data)
            config.hook.pytest_runtest_logreport(report=report)
            if report.when == "teardown":
                unfinished.discard(report.nodeid)
            if session.shouldfail:
                batches.clear()
    if unfinished:
        session.shouldfail = (
            session.shouldfail or f"a worker died before the end of {sorted(unfinished)[:10]}"
        )
        raise session.Failed(session.shouldfail)


def _batches(items):
    """A file's tests stay together, for its fixtures' sake, and so do those that share a server or browser.

    The longest go first, so that the run ends with short ones and no core idles.
    """
    batches, turn = defaultdict(list), count()
    for number, item in enumerate(items):
        if "browser" in item.fixturenames:
            batches["browser", number % BROWSERS].append(item)
        elif "database_server" in item.fixturenames or "[postgresql" in item.name:
            batches["database", next(turn) % DATABASES].append(item)
        else:
            batches[item.path].append(item)

    return sorted(batches.values(), key=lambda batch: -sum(map(_rough_seconds, batch)))


def _rough_seconds(item):
    uses = {*item.fixturenames, *(marker.name for marker in item.iter_markers())}
    return 0.02 + sum(ROUGH_SECONDS.get(name, 0) for name in uses)


def _fork(session, take):
    """Returns the pipe that the worker reports on, and its process id."""
    reading, writing = Pipe(duplex=False)
    sys.stdout.flush()
    if pid := os.fork():
        writing.close()
        return reading, pid
    try:
        _work(session, iter(take, None), writing)
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(0)


def _switch_threads_seldom():
    """With more workers than cores, a thread that wakes would mostly find the GIL taken, and sleep again."""
    sys.setswitchinterval(0.05)
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _work(session, batches, pipe):
    config, plugins = session.config, session.config.pluginmanager

    class Reporter:
        def pytest_runtest_logreport(self, report):
            if report.passed and report.when == "setup":  # it only says how long that took
                return
            pipe.send(("report", config.hook.pytest_report_to_serializable(config=config, report=report)))

        def pytest_warning_recorded(self, warning_message, when, nodeid):
            if when == "runtest":
                each = warning_message  # it may hold what cannot be pickled
                plain = warnings.WarningMessage(str(each.message), Warning, each.filename, each.lineno)
                pipe.send(
                    ("warning", {"warning_message": plain, "when": when, "nodeid": nodeid, "location": None})
                )

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the first process prints the progress
    _switch_threads_seldom()
    forking = import_module("tests.forking")
    _collect_garbage_from_now()
    forking.start_server()
    plugins.register(Reporter())
    plugins.get_plugin("capturemanager").start_global_capturing()
    try:
        for batch in batches:  # its servers stop with it, or the run would end by waiting for them
            for item, following in pairwise([*batch, None]):
                config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    finally:
        plugins.get_plugin("runner").pytest_sessionfinish(session)  # after Ctrl-C, it stops the servers
        forking.stop_server()
