"""A pytest plug-in that makes collection quick, since every worker repeats it."""

import gc
from importlib import import_module

import pytest

# As `sitrep serve` does: imports make much to walk and little to free.
gc.disable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    if any("world" in item.fixturenames for item in session.items):
        # What a gateway imports as it starts, so that the forked ones need not.
        for name in ("bot.gateway", "adapters.agents.model", "adapters.agents.chat_completions"):
            import_module(name)
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    if session.items:
        import_module("tests.forking").start_server()


def pytest_sessionfinish():
    gc.freeze()  # or pytest walks it all several times on its way out
