"""Titles after a command, a rewind and a fork, where a steer stands, and which calls run."""

import asyncio

from core.console.titles import Titles
from tests.api.client import Client, start
from tests.flows.asking import TOUCH
from tests.standins.base import eventually
from tests.standins.model import Calls, Say


async def test_a_title_follows_the_first_message_unless_a_person_gave_it(world, monkeypatch):
    await start(world)
    ann = Client(world, "ann")
    await ann("message/send", session := await ann.new(), content="/check")
    assert await ann.listed(search="CHECK") == [session]
    first = await ann.answered(session)
    async with asyncio.timeout(30):
        while (title := (await ann("get", session))["title"]) != "A short summary":
            assert "check" not in title
            await asyncio.sleep(0.02)
    monkeypatch.setattr(Titles, "request", lambda *_: None)

    await ann.new()
    assert await eventually(lambda: ann.listed(search="/Check")) == [session]  # once it has measured

    async def rewound(turn):
        text = world.model.script(Say("Slow and steady.", pieces=2, gap=600))
        turn = (await ann("rewind", session, invocation_id=turn, content=text))["invocation_id"]
        await ann.entry(session, type="message", invocation_id=turn)
        title = (await ann("get", session))["title"]
        await ann("stop", session)
        return turn, text, title

    second, text, title = await rewound(first)
    assert title == text
    await ann("rename", session, title="Disk")
    assert (await rewound(second))[2] == "Disk"

    fork = await ann("fork", session, team=None, environment=None)
    again = await ann("fork", fork["session_id"], team=None, environment=None)
    assert (fork["title"], again["title"]) == ("Fork 1: Disk", "Fork 2: Disk")


async def test_text_that_was_being_written_stands_above_a_steer(world):
    await start(world)
    ann = Client(world, "ann")
    await ann.ask(session := await ann.new(), Say("First thought. " * 40, pieces=8, gap=0.25), Say("Second."))
    await ann.entry(session, type="stream")
    await ann("steer", session, content="look at the database")
    await ann.entry(session, type="answer")
    assert [each["type"] for each in await ann.entries(session)] == ["message", "text", "steer", "answer"]


async def test_reads_that_run_together_all_show_as_running(world, gate):
    await start(world)
    ann = Client(world, "ann")
    await ann.ask(session := await ann.new(), Calls([gate.call, gate.call, TOUCH, gate.call]))
    await gate.reached(2)
    assert [each["status"] for each in await ann.entries(session, "tool")] == ["running"] * 2 + ["queued"] * 2
    gate.open()
