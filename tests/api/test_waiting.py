"""Waiting sessions lead the list."""

import pytest

from tests.api.client import Client, start
from tests.flows.asking import TOUCH, question
from tests.standins.model import Calls, Say


@pytest.mark.parametrize("world", [""], indirect=True)
async def test_waiting_sessions_lead_on_every_size_of_page_with_their_question_and_count(world):
    await start(world)
    ann = Client(world, "ann")
    waiting = [await ann.new() for _ in range(3)]
    for session, calls in zip(
        waiting, ([question("text", title="Since\nwhen?"), TOUCH], [TOUCH], [TOUCH]), strict=True
    ):
        await ann.ask(session, Calls(calls), Say("done"))
        await world.settled()
    pinned, *idle = [await ann.new() for _ in range(3)]

    for limit in range(1, 6):
        found, cursor = [], ""
        while cursor is not None:
            page = await ann("list", limit=limit, cursor=cursor)
            found, cursor = found + page["sessions"], page["next_cursor"]
        assert [each["session_id"] for each in found] == [*waiting[::-1], *idle[::-1], pinned]
    assert [(each["open_asks"], each["question"]) for each in found[1:4]] == [
        (1, "local · echo x >> ran"),
        (2, "Since when?"),
        (0, ""),
    ]
    await ann("pin", pinned, pinned=True)
    assert await ann.listed() == [*waiting[::-1], pinned, *idle[::-1]]
    assert await ann.listed(waiting=True) == waiting[::-1]
    assert await Client(world, "ada").listed(waiting=True) == []

    ask = (await ann.entry(waiting[2], type="ask"))["code"]
    await ann("message/send", waiting[2], content=f"/deny {ask}")
    await ann.entry(waiting[2], type="answer")
    assert await ann.listed(limit=2) == [waiting[1], waiting[0], pinned]
