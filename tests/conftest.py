import asyncio
import os

import pytest

from adapters.environments.local import LocalEnvironment
from tests import needs, speed
from tests.postgresql import postgresql
from tests.skipping import need
from tests.standins.base import until
from tests.standins.model import Call
from tests.world import world_of

# The machine's own settings, authorities and proxies must not reach a gateway under test.
for variable in list(os.environ):
    if variable.upper().startswith(("SITREP_", "SSL_CERT_")) or variable.upper().endswith("_PROXY"):
        del os.environ[variable]
os.environ["PATH"] = needs.search_path()
os.environ["GOGC"] = "800"  # Prometheus and its tools live for seconds, and need not collect garbage

collect_ignore = ["real"]  # `make test-real` names it


@pytest.fixture(autouse=True, scope="session")
def in_this_process():
    with pytest.MonkeyPatch.context() as monkeypatch:
        speed.apply(monkeypatch)
        monkeypatch.setattr("bot.logs.configure", lambda *_: None)  # a command would, for every later test
        yield


@pytest.fixture
async def world(request, tmp_path):
    """On Slack, unless it is parametrized indirectly with platform names joined by "+"."""
    async with world_of(tmp_path, *filter(None, getattr(request, "param", "slack").split("+"))) as world:
        yield world


@pytest.fixture(scope="session")
def database_server():
    need("initdb")
    with postgresql() as server:
        yield server


@pytest.fixture
def database_url(database_server):
    return database_server.migrated_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request):
    """A `database_url`, or None for SQLite."""
    return request.getfixturevalue("database_url") if request.param == "postgresql" else None


@pytest.fixture(params=["sqlite", "postgresql"])
def either_empty_database(request):
    """Like `either_database`, with no tables yet."""
    return (
        request.getfixturevalue("database_server").new_database() if request.param == "postgresql" else None
    )


class Gate:
    """Holds a turn inside a real tool until the test lets it go on."""

    call = Call("list_files")

    def __init__(self):
        self.entered = 0
        self.opened = asyncio.Event()

    def open(self):
        self.opened.set()

    async def reached(self, times=1):
        await until(lambda: self.entered >= times, 30, "a tool to start")


@pytest.fixture
def gate(monkeypatch):
    """For a gateway in this process."""
    gate, run = Gate(), LocalEnvironment.run

    async def held(environment, invocation):
        gate.entered += 1
        await gate.opened.wait()
        return await run(environment, invocation)

    monkeypatch.setattr(LocalEnvironment, "run", held)
    return gate
