"""Knowledge: whom it reaches, an alert's runbook, and how documents are drafted, saved and removed."""

import time

import pytest

from core.features.knowledge import library
from tests.api.client import Client, start, token_of
from tests.core.test_knowledge import write
from tests.flows import alerting, asking
from tests.flows.test_memory import request, told, trail
from tests.standins.model import Call, Calls, Say
from tests.world import word

one_session_a_chat = pytest.mark.parametrize("world", ["dingtalk"], indirect=True)


def folders(world):
    shared = write(
        world.folder / "all", {"DUTY.md": "Freeze on Fridays.", "db/pool.md": "# Pool full\nDrain it."}
    )
    files = {"duty.md": "Ledger is fragile.", "pool-full.md": "# Ours\nRaise max_connections."}
    return {
        "knowledge": str(shared),
        "teams": {"payments": {"knowledge": str(write(shared / "pay", files))}, "search": {}},
    }


@one_session_a_chat
async def test_a_session_gets_its_teams_and_everyones(world, monkeypatch):
    monkeypatch.setattr(library, "REST_FACTOR", 0)
    await start(world, **folders(world))
    plain = await told(world, chat="other")
    assert (
        "Freeze on Fridays" in plain
        and "Pool full" in plain
        and "Drain" not in plain
        and "Ledger" not in plain
    )

    await world.command("/scope payments")
    write(world.folder / "all", {"DUTY.md": "Freeze on Mondays."})
    reads = [Call("search_runbooks", {"query": "connections"}), Call("read_runbook", {"path": "DB/pool"})]
    own = await told(world, Calls(reads))
    assert own.index("Freeze on Mondays") < own.index("Ledger is fragile")
    assert "line 2: Raise max_connections" in own and "Drain it." in own

    await world.command("/new")
    reads += [Call("read_runbook", {"path": "pay/duty.md"}), Call("list_runbooks", {})]
    others = await told(world, Calls(reads), user="sam")
    assert "Mondays" in others and not any(each in others for each in ("Ledger", "Raise", "pool-full"))
    assert "duty.md" not in await world.command("/knowledge", user="sam")
    assert "Ledger is fragile" in await world.command("/knowledge duty")
    assert "Edit it there" in await world.command("/learn")
    for name, status in (("meg", 200), ("sam", 404)):
        page = await world.gateway.get("/knowledge/document?team=payments&name=duty.md", token_of(name))
        assert (page[0], "Ledger" in page[1]) == (status, status == 200)


async def test_the_diagnosis_gets_the_alerts_runbook(world):
    await alerting.start(world, alerting.route(world) | {"team": "payments"}, **folders(world))
    world.model.script(Say(done := word()), key="PoolFull")
    await alerting.fire(world, alerting.alert("PoolFull"))
    await world.seen(done)
    assert "Raise max_connections" in request(world) and "Drain it" not in request(world)
    assert "Matching runbook:** `pool-full.md`" in world.im.shown[0].text


async def test_learn_needs_no_model(world):
    await alerting.start(world, model=None)
    await alerting.fire(world)
    await world.command("/resolve INC-1 rolled back")
    before, where = len(world.im.shown), {"chat": "learning"}
    await world.im.say("/learn", **where)
    for answer in ("支付最重要", "Call Pam.", "Never fail over."):
        card = await asking.next_ask(world, before)
        before = len(world.im.shown)
        await world.im.say(f"/answer {asking.code_of(card)} {answer}", **where)
    card = await asking.next_ask(world, before)
    assert "## Who to call\nCall Pam." in card.text and "INC-1 · rolled back" in card.text
    await world.im.say(f"/allow {asking.code_of(card)}", **where)
    await world.seen("Saved DUTY.md for everyone")
    assert "支付最重要" in await world.command("/knowledge DUTY.md", **where)


@one_session_a_chat
async def test_a_stored_document_is_approved_replaced_and_removed(world):
    await start(world)
    assert "read_runbook" not in await told(world, chat="other")
    await world.command("/scope payments")
    before = len(world.im.shown)
    await world.im.say("/knowledge save duty.md Ledger is fragile.", user="meg")
    code = asking.code_of(await asking.next_ask(world, before))
    for user in ("meg", "sam"):
        await world.command(f"/allow {code}", user=user)
    assert "document_saved" not in await trail(world)
    await world.im.say(f"/allow {code}", user="pam")
    await world.seen("Saved DUTY.md for team payments")
    await world.restart()
    assert "Ledger is fragile" in await told(world) and "document_saved" in await trail(world)

    # An approval does not cover a version that was saved while it waited.
    _, card, done = await asking.asking(world, Call("save_runbook", {"name": "DUTY.md", "text": "Stale."}))
    edit = {"team": "payments", "name": "duty", "text": "Mended.", "old_text": "Ledger is fragile."}
    tries = [
        ("meg", {}),
        ("sam", {}),
        ("pam", {"old_text": ""}),
        ("pam", {"text": "x" * 12_001}),
        ("pam", {}),
    ]
    statuses = [
        (await Client(world, who).raw("/safari/knowledge/save", edit | more))[0] for who, more in tries
    ]
    assert statuses == [403, 403, 409, 413, 200]
    await world.im.say(f"/allow {asking.code_of(card)}")
    await world.seen(done)
    assert "no longer holds" in request(world) and "Mended." in request(world)

    await world.gateway.core.features["knowledge"].lifecycle.prune(time.time() + 1)
    assert "Only a responder" in await world.command("/knowledge remove duty", user="meg")
    assert "Removed DUTY.md" in await world.command("/knowledge remove duty")
    await world.command("/new")
    assert "Mended" not in await told(world)


@one_session_a_chat
async def test_a_session_on_a_runner_gets_them_from_the_gateway(world):
    far = {"far": {"kind": "runner", "token": "runner-token-0123456789"}}
    await world.start(environments=far | {"local": {"enabled": False}}, **folders(world))
    own = await told(world, Call("read_runbook", {"path": "db/pool.md"}))
    assert "Freeze on Fridays" in own and "Drain it." in own and "far" in own
