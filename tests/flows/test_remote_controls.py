"""A remote agent's plan, percentage, asks and buttons, against a2a-sdk's own server."""

import asyncio

from a2a.helpers import new_data_part
from a2a.types import Part

from tests.api.client import Client, start
from tests.standins.agent import TOKEN, Agent, waits
from tests.standins.base import until
from tests.world import QUICK_CARD


def shows(state, text, data):
    def step(task):
        return getattr(task, state)(task.new_agent_message([Part(text=text), new_data_part(data)]))

    if state == "requires_input":
        step.pauses = True
    return step


async def test_they_show_as_sitreps_own_do(world):
    async with Agent() as desk:
        await start(world, agents={"desk": desk.config(team="payments")}, progress=QUICK_CARD)
        ann, go = Client(world, "ann"), asyncio.Event()
        todos = [{"content": "Read", "status": "completed"}, {"content": "Save", "status": "in_progress"}]
        script = desk.script(
            shows("start_work", "Uploading", {"todos": todos, "percent": 42}),
            waits(go),
            shows(
                "requires_input", "", {"kind": "choice", "title": f"Where? {TOKEN}", "options": ["eu", "us"]}
            ),
            shows("requires_input", "", {"kind": "permission", "title": "Fail over?"}),
            shows("requires_input", "Draw it", {"kind": "sketch"}),
            shows("complete", "Left as it is.", {"buttons": ["Check again"]}),
        )
        said = await world.im.say("/agent desk")
        await world.seen("answers here")
        await world.im.say(script, reply_to=said)
        card = await world.live_card()
        await until(lambda: "42% · Uploading" in card.text and "Step 2 of 2" in card.text, 30, "progress")
        (session,) = await ann.listed()
        await ann.entry(session, type="progress", content="42% · Uploading")
        go.set()

        await world.im.click(await world.seen("Where?"), "us")
        await world.im.click(card := await world.seen("Fail over?"), "Deny")
        assert "Sitrep cannot check" in card.text
        await world.seen("sketch")
        await world.seen("a message of its own")
        await world.im.say("a box", reply_to=said)
        answer = await world.seen("Left as it is.")
        await world.im.click(answer, "Check again")
        await world.seen("echo Check again")
        assert [text.split("\n")[0] for text in desk.texts[1:]] == ["us", "deny", "a box", "Check again"]
        (button,) = (await ann.entries(session, "answer"))[0]["buttons"]
        assert "moved on" in (await ann.refused("press", session, action=button["action"]))[1]
        assert TOKEN not in world.ever_shown() and not await ann.entries(session, "progress")
