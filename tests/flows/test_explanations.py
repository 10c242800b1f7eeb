"""What comes with a call: its text, a change's reason and undo, and the reads beside it."""

import asyncio

from adapters.environments.local import LocalEnvironment
from core.store.tables import Event
from tests.flows.asking import TOUCH, asking, runs, start
from tests.standins.model import Call, Calls, Say
from tests.world import word


async def test_the_grounds_for_a_change_stay_and_always_allow_covers_the_command_alone(world):
    await start(world)
    diagnosis, reason, undo = word(), word(), word()
    first, second = (
        Call("bash", TOUCH.arguments | {"reason": why, "undo": undo}) for why in (reason, word())
    )
    _, card, done = await asking(world, Calls([first, Call("host_facts")], text=diagnosis), second)
    (said,) = world.showing(diagnosis)
    assert world.im.shown.index(said) < world.im.shown.index(card)
    assert card.text.index("echo x") < card.text.index(reason) < card.text.index(undo)
    await world.im.click(card, "Always allow")
    await world.seen("Nothing has run yet")
    await world.settled()
    await world.im.click(card, "Always allow")
    await world.seen_once(done)
    await world.seen_once(diagnosis)
    assert runs(world) == {"local": 2}


async def test_reads_of_one_reply_run_side_by_side_and_keep_their_order(world, monkeypatch):
    both, run = asyncio.Barrier(2), LocalEnvironment.run
    last_is_done = asyncio.Event()

    async def meeting(self, invocation):
        await both.wait()
        if invocation.tool == "list_files":
            await last_is_done.wait()
        output = await run(self, invocation)
        last_is_done.set()
        return output

    monkeypatch.setattr(LocalEnvironment, "run", meeting)
    await start(world)
    await world.ask(Calls([Call("list_files", {"path": "."}), Call("host_facts")]), Say(done := word()))
    await world.seen(done)
    with world.gateway.reader() as read:
        results = await read(lambda tx: [row.data for row in tx.rows(Event, kind="returned")])
    assert [(each["call"], each["ref"]) for each in results] == [(0, 1), (1, 2)]
