"""The same code on a real PostgreSQL."""

import time

from tests.core.test_store import differences
from tests.flows import alerting
from tests.flows.alerting import alert, cleared, fire, send
from tests.standins.model import Say
from tests.world import word


async def test_a_turn_its_queue_and_commands_outlive_pruning_and_a_restart(database_url, world, gate):
    gateway = await world.start(database_url=database_url)
    assert await gateway.core.store.run(differences) == []
    said = await world.ask(gate.call, Say(first := word()))
    await gate.reached()
    await world.im.say(f"磁盘 \0 {world.model.script(Say(second := word()))}", user="bob", reply_to=said)
    await world.seen("1 ahead")
    assert "bob: 磁盘" in await world.command("/queue", reply_to=said)
    await gateway.core.pruner.prune(time.time() + 1)
    await world.restart()
    await world.im.redeliver(said)
    gate.open()
    await world.seen_once(second)
    await world.seen_once(first)
    assert len(world.model.requests) == 3
    assert (await gateway.get("/readyz"))[0] == 200
    assert not gateway.database.exists()


async def test_incidents_open_storm_merge_and_resolve(database_url, world):
    await alerting.start(world, database_url=database_url, model=None, incidents={"storm_rooms": 2})
    for name in ("Errors", "Lag", "Disk"):
        await send(world, alert(name, summary="磁盘 \0"))
    await world.seen_once("Alert storm")
    await world.command("/incident merge 2 into 1")
    assert "2 of 2" in await world.command("/incident")
    await fire(world, cleared("Errors"), cleared("Lag"))
    assert "ann merged" in await world.command("/resolve INC-1 rolled back")
    assert await alerting.states(world) == ["resolved", "merged", "open"]
