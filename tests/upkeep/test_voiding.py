"""What a restore voids, and what deleting a session leaves."""

from core.delivery.tables import OutboxMessage
from core.features.status_pages.tables import DraftRow
from core.store.tables import KeyValue
from tests.api.client import Client, token_of
from tests.flows import asking, test_schedules
from tests.flows.asking import TOUCH, runs
from tests.flows.test_status_drafts import PAGES, draft
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows, sitrep
from tests.world import word


async def test_a_restore_voids_always_allow_a_subagents_approval_and_drafts(world):
    gateway = await asking.start(world, status_pages=PAGES)
    said, card, done = await asking.asking(world, draft(), TOUCH)
    for _ in range(2):
        await world.im.click(card, "Always")
    await world.seen_once(done)
    dispatch = Call("agent_dispatch", {"title": "look", "task": world.model.script(TOUCH, Say(word()))})
    _, theirs, _ = await asking.asking(world, dispatch, chat="other")
    await world.im.click(theirs, "Always")
    await world.settled()
    await gateway.stop()
    assert (await sitrep(gateway, "restore", "--in-place"))[0] == 0
    await world.restart()

    await world.seen_once("Always allow no longer holds")
    await world.seen_once("the draft “Payments fail” is void")
    assert (await world.seen_once("Open approvals and questions are void")).chat == "other"
    assert [row.state for row in await rows(world, DraftRow)] == ["void"]
    await world.im.click(theirs, "Always")
    await world.seen_once("This is void, because I was restored")
    await asking.asking(world, TOUCH, reply_to=said)
    assert runs(world) == {"local": 1}


async def test_deleting_a_scheduled_session_leaves_nothing_in_the_outbox(world):
    members = {"ada": world.member("ada", "admin") | {"api_token": token_of("ada")}}
    steps = draft(), Say(answer := word())
    await test_schedules.start(world, *steps, members=members, status_pages=PAGES)
    await test_schedules.tick(world, days=3)
    await world.seen_once(answer)
    ada = Client(world, "ada")
    (session,) = await ada.listed()
    await world.ask(Say(kept := word()), chat="ops", user="ada")
    await world.seen_once(kept)
    await ada("delete", session)
    left = await rows(world, OutboxMessage)
    assert kept in str(left) and answer not in str(left) and session not in str(left)


async def test_a_deleted_sessions_unsent_card_goes_once_sent_even_after_a_restart(world):
    await world.start(members={"ann": world.member("ann", "admin") | {"api_token": token_of("ann")}})
    world.im.errors["chat.postMessage"] = ["internal_error"] * 1000
    await world.ask(Say(answer := word()))
    ann = Client(world, "ann")

    async def is_waiting():
        return answer in str(await rows(world, OutboxMessage))

    async def is_gone():
        return not await rows(world, OutboxMessage) and "deleted-card" not in str(await rows(world, KeyValue))

    await eventually(is_waiting)
    await ann("delete", *await ann.listed())
    await world.restart()
    world.im.errors.clear()
    await eventually(is_gone)
