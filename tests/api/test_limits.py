"""What a request must not do by the way: approve, vanish, stop others' work or leave words behind."""

import asyncio
import json

import aiohttp
import pytest

from bot.api import streams
from core.console import export
from tests.api.client import Client, start
from tests.flows.asking import TOUCH, question, runs
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.world import word

DRAFT = {"page_id": "acme", "type": "incident", "title": "Slow", "status": "investigating"}


@pytest.fixture
async def ann(world):
    await start(
        world, status_pages={"acme": {"provider": "builtin", "name": "Acme", "components": {"api": "API"}}}
    )
    return Client(world, "ann")


async def test_a_retried_message_is_never_a_decision_or_a_command(world, ann):
    session = await ann.new()
    olds = [(await ann("steer", session, content="/whoami"))["invocation_id"]]  # idle, so it is a question
    olds += [(await ann("message/send", session, content="allow"))["invocation_id"]]
    await world.settled()
    turn = await ann.ask(session, TOUCH, Say(word()))
    await ann.entry(session, type="ask", invocation_id=turn)
    for old in reversed(olds):
        assert (await ann("message/retry", session, invocation_id=old))["queued"]
        await world.settled()
    assert [each["state"] for each in await ann.entries(session, "ask")] == ["open"]
    assert not runs(world)


async def test_a_request_id_that_is_used_for_something_else_is_refused(world, ann):
    session = await ann.new(request_id="1")
    turn = await ann.answered(session, request_id="1")
    for route, body in [
        ("stop", {}),
        ("stop", {"invocation_id": turn}),
        ("steer", {"content": "no"}),
        ("fork", {"team": None, "environment": None}),
    ]:
        assert (await ann.refused(route, session, request_id="1", **body))[0] == 409, route
    assert (await ann.refused("create", request_id="1", team="payments"))[0] == 409


async def test_a_made_up_press_is_refused(ann):
    await ann.answered(session := await ann.new())
    command = (await ann("message/send", session, content="/feedback"))["invocation_id"]
    press = await ann("press", session, action=f"feedback:{command}:good")
    assert not press["queued"]
    assert (await ann.refused("press", session, action=f"feedback:{press['invocation_id']}:good"))[0] == 409
    assert (await ann.refused("press", session, action="x", values={"a": [""] * 1000}))[0] == 400


async def test_deleting_ends_nobody_elses_turn_or_message_without_the_right(world, ann):
    session, meg = await ann.new(team="payments"), Client(world, "meg")
    await ann.ask(session, question("choice"), Say(word()))
    await ann.entry(session, type="ask")
    assert (await meg.refused("delete", session))[0] == 403
    queued = await meg.ask(session, Say(word()))
    assert "meg" in (await ann.refused("delete", session))[1]
    await meg("message/cancel", session, invocation_id=queued)
    await ann("delete", session)


async def test_deleting_leaves_no_answer_steer_ask_or_draft_from_a_chat(world, ann):
    words = drafted, answered, steered, command = [word() for _ in range(4)]
    steps = Call("statuspage_draft", DRAFT | {"message": drafted}), question("text", title="Which one?")
    first = await world.ask(*steps, Call("bash", {"command": f"echo {command}"}), Say(word()))
    await world.seen("Which one?")
    await world.settled()
    await world.im.say(answered, reply_to=first)
    card = await world.seen(command)
    await world.command(f"/steer {steered}", reply_to=first)
    await world.command("/feedback", reply_to=first)
    await ann("delete", *await ann.listed())
    await world.settled()

    def is_gone(tx):
        rows = (row for row in tx.connection().connection.iterdump() if 'INTO "audit"' not in row)
        return not any(each in row for row in rows for each in words)

    # A card goes once the chat has its last state.
    await eventually(lambda: world.gateway.core.store.run(is_gone))
    assert not card.buttons
    await world.im.click(await world.card_with("Helpful"), "Helpful")
    await world.settled()
    assert (await Client(world, "ada")("/feedback/list"))["feedback"] == []


async def test_a_link_does_not_reach_the_results_of_rewound_turns(ann):
    turn = await ann.answered(session := await ann.new(), Call("list_files"))
    await ann("rewind", session, invocation_id=turn, content="never mind")
    bob = Client(ann.world, "bob", (await ann("share", session))["share_url"].partition("=")[2])
    assert (await ann("result", session, ref=1))["name"] == "list_files"
    assert (await bob.refused("result", session, ref=1))[0] == 404


async def test_a_thread_is_still_read_after_a_turn_from_the_console_and_a_rewind(world, ann):
    root = await world.im.say(alert := word(), user="bob", mention=False)
    await world.ask(Say(word()), reply_to=root)
    await world.settled()
    (session,) = await ann.listed()
    (first,) = await ann.entries(session, "message")
    await world.im.say(aside := word(), user="bob", mention=False, reply_to=root)
    await ann("rewind", session, invocation_id=first["invocation_id"], content=world.model.script(Say("ok")))
    await world.settled()
    assert world.model.saw(alert) and alert in json.dumps(await ann.entries(session, "context"))
    await world.ask(Say(word()), reply_to=root)
    await world.settled()
    assert aside in json.dumps(await ann.entries(session, "context"))


async def test_an_export_whose_reader_stalls_does_not_look_complete(world, ann, monkeypatch):
    await ann.answered(session := await ann.new())
    monkeypatch.setattr(streams, "WRITE_SECONDS", 0)
    monkeypatch.setattr(
        export.Exporter, "rows", lambda *_: [{"type": "user_message", "content": "x" * 2**24}]
    )
    with pytest.raises(aiohttp.ClientPayloadError):
        async with asyncio.timeout(30):
            await ann.raw("/safari/session/export", {"session_id": session})
