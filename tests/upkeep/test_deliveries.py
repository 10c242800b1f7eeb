"""`sitrep deliveries`, beside a running gateway."""

import re

from core.delivery import lane
from core.delivery.tables import OutboxMessage
from tests.standins.model import Say
from tests.upkeep.admin import rows, sitrep
from tests.world import word


async def test_an_admin_lists_and_retries_what_was_given_up(world, monkeypatch):
    monkeypatch.setattr("bot.lifecycle.CHECK_SECONDS", 0.2)  # which is when it finds what the command queued
    gateway = await world.start(progress={"card_after_seconds": 600})
    assert await sitrep(gateway, "deliveries") == (0, "No delivery has failed.\n")
    world.im.errors["chat.postMessage"] = ["is_archived"] * 3
    await world.ask(Say(archived := word()))
    await world.settled()
    await world.ask(Say(private := word()), direct=True)
    await world.settled()
    await world.im.say("/login", direct=True)
    await world.settled()
    with monkeypatch.context() as a_day_later:
        a_day_later.setattr(lane, "GIVE_UP_SECONDS", -1)
        world.im.faults.append("lost_reply")
        await world.ask(Say(landed := word()))
        await world.settled()

    _, listing = await sitrep(gateway, "deliveries")
    ids = re.findall(r"(?m)^(\d+)  \d{4}-.* UTC  slack:", listing)
    assert len(ids) == 4 and listing.count("is_archived") == 3, listing
    assert world.im.chat_id("ops") in listing and archived in listing
    assert private not in listing and "/login" not in listing
    for wrong, why in ((ids[2], "confidential"), (999, "not a failed delivery")):
        status, output = await sitrep(gateway, "deliveries", "retry", wrong)
        assert status == 1 and why in output
    assert (await sitrep(gateway, "deliveries", "retry"))[0] == 2

    assert "1 queued" in (await sitrep(gateway, "deliveries", "retry", ids[0]))[1]
    await world.seen_once(archived)
    assert not world.showing(private)

    # Two days after they first failed, one passing fault must not end them again.
    for row in await rows(world, OutboxMessage, state="failed"):
        notes = row.delivery.model_copy(update={"failing_since": row.delivery.failing_since - 2 * 86400})
        await gateway.core.store.run(
            lambda tx, id=row.id, notes=notes: tx.change(OutboxMessage, {"id": id}, delivery=notes)
        )
    world.im.faults.append("server_error")
    _, output = await sitrep(gateway, "deliveries", "retry", "--all")
    assert "2 queued" in output and f"{ids[2]} is left out" in output
    await world.seen_once(private)
    await world.seen_once(landed)
    assert [str(row.id) for row in await rows(world, OutboxMessage, state="failed")] == [ids[2]]
