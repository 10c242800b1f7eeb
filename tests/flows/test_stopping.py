"""Commands that meet a Stop, a shutdown or an outage."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

import pytest
from sqlmodel import update

from bot import lifecycle
from core.features.tasks.tables import TaskRow
from core.runtime.tables import Replica
from core.store.signals import Signals
from core.store.tables import Event
from tests.adapters.test_runner import TOKEN, online
from tests.adapters.test_runner_relay import dial, machine
from tests.api.client import Client, start, token_of
from tests.flows import asking
from tests.gateway import Gateway
from tests.standins.base import eventually, until
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows
from tests.world import word

everywhere = pytest.mark.parametrize("place", ["local", "runner"])


class Script:
    """A command that prints a word, and another once the test lets it go on."""

    def __init__(self, folder, background=False):
        self.first, self.last = word(), word()
        self.folder = folder / (name := word())
        self.folder.mkdir()
        lines = (
            f"echo {self.first}; trap 'touch ended' EXIT; echo x >> ran; until [ -e go ]; do sleep 0.05; done"
        )
        (self.folder / "script").write_text(f"cd {name}; {lines}; echo {self.last}")
        self.call = Call("bash", {"command": f"bash {name}/script", "run_in_background": background})

    async def has(self, name):
        await until((self.folder / name).exists, 30, f"the command to have {name}")

    def go(self):
        (self.folder / "go").touch()


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


async def begin(world, stack, place, *in_background):
    """Returns the message that asked for them, and a running script for each of `in_background`."""
    there = machine(world.folder / "there")
    local = (
        {"kind": "runner", "token": TOKEN} if place == "runner" else {"workdir": str(world.folder / "there")}
    )
    gateway = await world.start(environments={"far": local, "local": {"enabled": False}})
    if place == "runner":
        dial(stack, gateway.url, there)
        await online(gateway.core.environments["far"])
    scripts = [Script(world.folder / "there", each) for each in in_background]
    said = await world.ask(*(each.call for each in scripts), Say(word()))
    shown = 0
    for script in scripts:
        card = await asking.next_ask(world, shown)
        shown = len(world.im.shown)
        await world.im.click(card, "Allow")
        await script.has("ran")
    return said, *scripts


async def records(world):
    kept = [row.data for row in await rows(world, Event)] + [row.result for row in await rows(world, TaskRow)]
    return [repr(each) for each in kept]


async def stored(world):
    return "\n".join(await records(world))


async def is_stored(world, wanted):
    return wanted in await stored(world)


@everywhere
async def test_a_stopped_commands_output_reaches_the_log_and_the_model(world, stack, place):
    said, background, foreground = await begin(world, stack, place, True, False)
    for stop, script in (("/stop", foreground), ("/tasks stop 1", background)):
        assert script.first not in await stored(world)
        await world.im.say(stop, reply_to=said)
        await eventually(partial(is_stored, world, script.first))
        await script.has("ended")
    await world.ask(Say(done := word()), reply_to=said)
    await world.seen(done)
    for script in (foreground, background):
        assert script.first in str(world.model.requests[-1]) and script.first not in world.ever_shown()


@everywhere
@pytest.mark.parametrize("background", [False, True])
async def test_a_shutdown_waits_for_a_command_and_records_its_result(world, stack, place, background):
    _, script = await begin(world, stack, place, background)
    stopping = asyncio.create_task(world.gateway.stop(grace_seconds=60))
    await until(lambda: world.gateway.core.grace.closing)
    await world.ask(Say(answer := word()), chat="other")
    await world.seen(answer)
    script.go()
    await stopping
    await world.restart()
    await world.settled()
    assert f"{script.last}\\n[exit status 0]" in await stored(world)
    assert (script.folder / "ran").read_text() == "x\n"
    assert not world.showing("Outcome unknown") + world.showing("lost")


@everywhere
async def test_a_command_that_outlasts_the_grace_period_keeps_its_output(world, stack, place):
    _, *scripts = await begin(world, stack, place, True, False)
    await world.restart()
    await world.seen("Command lost")
    await world.seen("Outcome unknown")
    await world.settled()
    for script in scripts:
        await script.has("ended")
        assert any(f"{script.first}\\n" in each and "shutting down" in each for each in await records(world))
        assert script.first in str(world.model.requests)


async def test_a_change_approved_during_a_shutdown_waits_for_the_next_start(world):
    gateway = await asking.start(world)
    _, card, done = await asking.asking(world, asking.TOUCH)
    await lifecycle.drain(gateway.core)
    await world.im.click(card, "Allow")
    await asking.ended(world, card, "Allowed")
    await world.settled(turns=False)
    assert not asking.runs(world)
    await world.restart()
    await world.seen_once(done)
    assert asking.runs(world) == {"local": 1}


async def test_stop_ends_a_command_whose_replica_missed_the_signal(world, database_url, monkeypatch):
    monkeypatch.setattr(Signals, "listen", lambda *_: asyncio.Event().wait())
    await start(world, database_url=database_url, local={"allow": ["bash *"]})
    ann, script, here = Client(world, "ann"), Script(world.folder / "local"), world.gateway
    await ann.ask(session := await ann.new(), script.call, Say(word()))
    await script.has("ran")
    tables = {name: each for name, each in here.settings.items() if name not in ("server", "data_dir")}
    other = Gateway(world.folder / "other", tables, child=True)
    try:
        await other.start()
        async with asyncio.timeout(30), ann.following(session) as updates:
            await other.post("/safari/session/stop", {"session_id": session}, token_of("ann"))
            async for _, each in updates:
                if any(script.first in (entry.get("output") or "") for entry in each["entries"]):
                    break
        await script.has("ended")
        await ann.answered(session)
        fork = await ann("fork", session, team=None, environment="local")
        assert script.first in str(await ann.entries(fork["session_id"])) and script.first in str(
            await ann("export", session)
        )
    finally:
        await other.stop()


async def test_a_background_command_outlives_its_lease_while_its_replica_lives(world, database_url):
    await start(world, database_url=database_url, local={"allow": ["bash *"]})
    core, script = world.gateway.core, Script(world.folder / "local", background=True)
    await world.ask(script.call, Say(word()), Say(word()))
    await script.has("ran")
    (own,) = await rows(world, TaskRow)

    def after_an_outage(tx):
        tx.insert(Replica, {"id": "living", "seen_at": 1e12, "notes": {}})
        for replica in ("living", "dead"):
            origin = own.origin.model_copy(update={"replica": replica})
            tx.insert(TaskRow, own.model_dump() | {"id": replica, "job": own.job, "origin": origin})
        tx.exec(update(TaskRow).values(due_at=1))
        tx.change(TaskRow, {"id": own.id}, state="lost")  # as if the others had given this replica up

    await core.store.run(after_an_outage)
    await world.seen("Command lost")
    await world.settled()
    states = {row.id: row.state for row in await rows(world, TaskRow)}
    assert states == {"living": "running", "dead": "lost", own.id: "running"}
    script.go()
    await world.seen("Command finished")
    assert script.last in await stored(world)
