"""Sending, following, listing and managing."""

import asyncio
import json

import pytest
from sqlalchemy import text as sql

from core.console import reading
from tests.api.client import Client, start
from tests.flows.asking import question
from tests.gateway import SECRET_KEY
from tests.standins.model import Call, Calls, Say
from tests.world import word


@pytest.fixture
async def ann(world):
    await start(world)
    return Client(world, "ann")


async def test_a_bad_request_is_told_why_and_stores_nothing(ann):
    session = await ann.new()
    for route, body, field in [
        ("message/send", {"content": " \n"}, "content"),
        ("message/send", {"content": 7}, "content"),
        ("message/send", {"content": "hi", "text": "hi"}, "text"),
        ("message/send", {"content": "hi", "request_id": "a b"}, "request_id"),
        ("rename", {"title": "长" * 61}, "title"),
        ("fork", {"environment": None}, "team"),
        ("ask/answer", {"ask_id": "a"}, "body"),
        ("/feedback/create", {"rating": "down", "reasons": ["rude"]}, "reasons.0"),
    ]:
        status, message = await ann.refused(route, session, **body)
        assert (status, message.partition(":")[0]) == (400, field)
    assert (await ann.refused("list", cursor="nan:s"))[0] == 400
    assert (await ann.raw("/safari/session/get", b"{\xff"))[0] == 400
    assert (await ann.raw("/safari/session/list", b""))[0] == 200
    for length in (20_001, 2**20):
        assert (await ann.refused("message/send", session, content="x" * length))[0] == 413
    assert "Did you mean /status" in (await ann.refused("message/send", session, content="/statsu"))[1]
    assert await ann.entries(session) == []


async def test_a_repeated_request_does_nothing_twice(world, ann):
    session = await ann.new(request_id="c1", team="payments")
    assert (
        await ann.new(request_id="c1", team="payments")
        == session
        != await Client(world, "pam").new(request_id="c1")
    )
    body = {"content": world.model.script(Say(word())), "request_id": "m1"}
    first, second = await asyncio.gather(*(ann("message/send", session, **body) for _ in range(2)))
    assert first == second != await Client(world, "pam")("message/send", session, **body)
    assert (await ann.refused("message/send", session, content="other", request_id="m1"))[0] == 409
    await world.settled()
    assert [each["author"]["name"] for each in await ann.entries(session, "message")] == ["ann", "pam"]


async def test_the_queue_is_edited_withdrawn_and_cleared_by_its_authors_and_a_turn_steered_and_stopped(
    world, ann, gate
):
    session, bob = await ann.new(team="payments"), Client(world, "bob")
    running = await ann.ask(session, gate.call, Say(word()))
    await gate.reached()
    first, second, _ = [await ann.ask(session, Say(word())) for _ in range(3)]
    bobs = await bob.ask(session, Say(word()))

    async def result(who, route, turn, **more):
        return (await who(f"message/{route}", session, invocation_id=turn, **more))["result"]

    assert await result(bob, "cancel", first) == await result(bob, "edit", first, content="x") == "forbidden"
    assert (
        await result(ann, "cancel", running) == await result(ann, "edit", running, content="x") == "consumed"
    )
    assert [await result(ann, "cancel", second) for _ in range(2)] == ["removed"] * 2
    assert await result(ann, "edit", first, content=f"is {SECRET_KEY} it?") == "edited"
    pending = (await bob("get", session))["pending_messages"]
    assert (
        len(pending) == 3
        and pending[0]["content"].startswith("is ")
        and SECRET_KEY not in pending[0]["content"]
    )
    assert await ann("message/clear", session) == {"removed": 2, "kept": 1}

    assert (
        (await bob.refused("steer", session, content="no"))[0]
        == (await bob.refused("stop", session))[0]
        == 403
    )
    await ann("steer", session, content="look at the disk")
    await ann("stop", session, invocation_id=running)
    await ann.entry(session, type="answer", invocation_id=bobs)
    assert (await ann.refused("stop", session, invocation_id=running))[0] == 409
    shown = [(each["type"], each.get("outcome") or each.get("status")) for each in await ann.entries(session)]
    assert shown == [
        *[("message", None), ("tool", "stopped"), ("steer", None), ("answer", "stopped")],
        *[("message", None), ("answer", "answered")],
    ]


async def test_a_stream_that_is_cut_after_every_update_has_no_gap_and_no_repeat(world, ann):
    session = await ann.new()
    plan = Call("write_todos", {"todos": [{"content": "Look", "status": "in_progress"}]})
    steps = Calls([plan, Call("list_files")], reasoning="Hmm <b>"), Say("one two three", pieces=3, gap=0.8)
    cursor = (await ann("history", session))["cursor"]
    await ann("message/send", session, content="/whoami")
    await ann.ask(session, *steps)
    got, versions = {}, []
    async with asyncio.timeout(60):
        while not any(each["type"] == "answer" for each in got.values()):
            async with ann.following(session, **{"Last-Event-ID": cursor}) as events:
                async for _, update in events:
                    if update["entries"]:
                        break
            cursor = update["cursor"]
            got |= {each["id"]: each for each in update["entries"]}
            versions += [(each["id"], each["seq"]) for each in update["entries"]]
    assert len(versions) == len(set(versions))
    whole = {each["id"]: each for each in await ann.entries(session)}
    assert {id: each for id, each in got.items() if each["type"] != "stream"} == whole
    assert [each["content"] for each in got.values() if each["type"] == "stream"] == [""]
    by_type = {each["type"]: each for each in whole.values()}
    assert by_type["plan"]["paused"] and "&lt;b&gt;" in by_type["reasoning"]["html"]
    assert by_type["notice"]["command"] == "/whoami" and by_type["answer"]["usage"]["input_tokens"] > 0


async def test_history_pages_and_a_reader_far_behind_catches_up(world, ann, monkeypatch):
    monkeypatch.setattr(reading, "TURNS_PER_PAGE", 2)
    session = await ann.new()
    turns = [await ann.ask(session, Say(word())) for _ in range(5)]
    await world.settled()
    paged, before = [], None
    while not paged or before:
        page = await ann("history", session, before=before)
        paged, before = page["entries"] + paged, page["before"]
    assert [each["invocation_id"] for each in paged if each["type"] == "answer"] == turns
    followed = []
    async with asyncio.timeout(30), ann.following(session, **{"Last-Event-ID": "0-0"}) as events:
        while len(followed) < len(paged):
            followed += (await anext(events))[1]["entries"]
    assert followed == paged

    await ann("rewind", session, invocation_id=turns[-1], content=world.model.script(Say(word())))
    for cursor in ("0-0", "9999-0"):  # a rewind lies beyond the first step; the cursor is past the end
        async with ann.following(session, **{"Last-Event-ID": cursor}) as events:
            assert (await anext(events))[1]["reset"]


async def test_the_list_searches_filters_pages_and_marks(world, ann):
    ids = [await ann.new(team=team) for team in (None, None, "payments", None, None)]
    for session, title in zip(ids, ["Disk 100%", "磁盘 已满", "disk of db", "x", "y"], strict=True):
        await ann("rename", session, title=title)
    await ann("pin", ids[0])
    await ann("archive", ids[3])
    first = await ann("list", limit=2)
    rest = await ann("list", limit=2, cursor=first["next_cursor"])
    assert [each["session_id"] for each in first["sessions"] + rest["sessions"]] == [
        ids[n] for n in (0, 4, 2, 1)
    ]
    assert rest["next_cursor"] is None and await Client(world, "bob").listed() == [ids[2]]
    await world.gateway.core.store.run(
        lambda tx: tx.exec(sql(f"UPDATE sessions SET updated_at = 5.5 WHERE id = '{ids[1]}'"))
    )
    for wanted, found in [
        ({"search": "DISK"}, [0, 2]),
        ({"search": "%"}, [0]),
        ({"search": "已满\u3000磁盘"}, [1]),
        ({"scope": "team"}, [2]),
        ({"scope": "team", "teams": ["search"]}, []),
        ({"scope": "personal", "recent": "24h"}, [0, 4]),
        ({"status": "archived"}, [3]),
    ]:
        assert await ann.listed(**wanted) == [ids[n] for n in found], wanted

    await ann.ask(ids[3], question("text"), Say(word()))
    await world.settled()
    shown = await ann("get", ids[3])
    assert (shown["state"], shown["unread"], shown["archived"]) == ("waiting", True, False)
    assert not (await ann("read", ids[3]))["unread"]
    await ann("message/send", ids[3], content="a typed answer")
    await world.settled()
    shown = await ann("get", ids[3])
    assert (shown["state"], shown["unread"], shown["title"]) == ("idle", True, "x")


async def test_the_first_message_is_the_title_until_the_model_has_written_one(ann):
    session, titles = await ann.new(), []
    await ann("message/send", session, content="why is\nit slow? " + "x" * 100)
    async with asyncio.timeout(30), ann.following(session) as events:
        while "A short summary" not in titles:
            titles.append((await anext(events))[1]["session"]["title"])
    assert titles[0].startswith("why is it slow?") and len(titles[0]) == 60


async def test_a_revoked_link_ends_its_stream_and_never_works_again(world, ann):
    session = await ann.new()
    url = (await ann("share", session))["share_url"]
    assert (await ann("share", session))["share_url"] == url
    bob = Client(world, "bob", url.partition("=")[2])
    assert (await bob("get", session))["share_url"] is None and await bob.listed() == []
    async with asyncio.timeout(30), bob.following(session) as events:
        await anext(events)
        await ann("unshare", session)
        assert (await anext(events))[0] == "closed"
    assert (await ann("share", session))["share_url"] != url
    assert (await bob.refused("get", session))[0] == 404


async def test_deleting_stops_a_session_and_leaves_none_of_its_words(world, ann, gate):
    first = await world.im.say(f"{(asked := word())} {world.model.script(Say(said := word()))}")
    await world.seen_once(said)
    (session,) = await ann.listed()
    await ann.ask(session, gate.call, Say(word()))
    await gate.reached()
    await ann("message/send", session, content=(queued := word()))
    await ann("delete", session)
    await world.settled()
    stored = await world.gateway.core.store.run(lambda tx: "".join(tx.connection().connection.iterdump()))
    assert not [each for each in (asked, said, queued) if each in stored] and "'deleted'" in stored
    assert await ann.listed(status="all") == []
    await world.ask(Say(again := word()), reply_to=first)
    await world.seen_once(again)
    assert await ann.listed() != [session]


async def test_feedback_from_the_console_and_from_a_chat(world, ann):
    assert "nothing to rate" in await world.command("/feedback good")
    first = await world.ask(Say(word()))
    await world.settled()
    (session,) = await ann.listed()
    for typed, rating, reasons, comment in [
        ("/feedback GOOD", "up", [], ""),
        ("/feedback 没帮助，１、３", "down", ["wrong_diagnosis", "advice_unusable"], ""),
        ("/feedback :+1:", "up", [], ""),
        ("/feedback 没有帮助 1 2", "down", ["wrong_diagnosis", "not_located"], ""),
        ("/feedback 4 it was about disks", "down", ["off_topic"], "4 it was about disks"),
        ("/feedback 404s were missed", "down", ["off_topic"], "404s were missed"),
    ]:
        assert "noted" in await world.command(typed, reply_to=first)
        assert (await ann("get", session))["feedback"] == {
            "rating": rating,
            "reasons": reasons,
            "comment": comment,
        }
    await world.command("/feedback", reply_to=first)
    await world.im.click(await world.card_with("Helpful"), "Did not find the problem")
    await world.seen("noted: Not helpful · Did not find")
    await ann("/feedback/create", session, rating="up", comment=f"key {SECRET_KEY}")
    (given,) = (await Client(world, "ada")("/feedback/list"))["feedback"]
    assert (given["person"], given["rating"]) == ("member:ann", "up") and SECRET_KEY not in json.dumps(given)
