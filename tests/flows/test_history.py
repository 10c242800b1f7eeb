"""Past incidents: confirming a cause, searching, and the same fault a second time."""

import time

import pytest
from sqlmodel import delete

from core.contracts.findings import Finding, Moved, Suspect
from core.contracts.questions import Change
from core.diagnosis.diagnose import Diagnoser
from core.features.history.tables import Outcome, PastIncident
from core.store.search.tables import SearchEntry
from tests.flows.alerting import alert, as_said, cleared, facts, fire, incidents, route, start
from tests.flows.asking import TOUCH, runs
from tests.standins.model import Call, Say
from tests.world import word

POOL = "pool exhausted after <N> ms"


@pytest.fixture
def logged(monkeypatch):
    """The line that the diagnosis finds in the log of payments."""
    lines = [POOL]

    async def run(self, environment, inquiry):
        suspects = [
            Suspect(
                name=name,
                score=1,
                moves=(),
                findings=[Finding(component=name, kind="log", text=f"New: {line}", quote=line, weight=0.5)],
            )
            for name, line in (("payments", lines[-1]), ("ledger", "slow query"))
        ]
        return Moved(at=time.time(), onset=inquiry.at, suspects=suspects), None

    monkeypatch.setattr(Diagnoser, "run", run)
    return lines


async def press(world, label):
    await world.im.click(await world.card_with(label), label)
    await world.settled()


async def again(world):
    await fire(world, cleared())
    await fire(world, alert(pod="another"), group="another")


async def search(world, where=None, **arguments):
    await world.ask(Call("search_incidents", arguments), Say(done := word()), **where or {"direct": True})
    await world.seen(done)
    return [each for each in world.model.requests[-1]["messages"] if each["role"] == "tool"][-1]["content"]


def plain(text):
    return text.replace("**", "").replace("`", "").replace("\\", "")


async def first_is_fixed(world, **settings):
    world.model.script(TOUCH, Say("Likely cause: a leak in ledger [T1]."), key="Diagnose INC-1")
    await start(world, **settings)
    await fire(world)
    await press(world, "Allow")
    return plain(await world.command("/resolve INC-1 扩容了连接池"))


async def first_was_fixed(world, **outcome):
    """Like `first_is_fixed` and a confirmation, but the fix is only stored, and has not run."""
    await fire(world)
    await fire(world, cleared())
    await world.command("/cause INC-1 ok")
    change = Change(tool="bash", arguments=TOUCH.arguments, environment="local")
    fixed = Outcome(culprit="ledger", changes=(change,), **outcome)
    await world.gateway.core.store.run(lambda tx: tx.change(PastIncident, {"incident_id": 1}, outcome=fixed))


async def test_what_was_confirmed_is_found_and_counted_and_then_costs_one_tap(world, logged, database_url):
    """On PostgreSQL, since the other tests confirm, propose, search and find action items on SQLite."""
    routes = [route(world, new_room=["slack"], match={"pod": "another"}), route(world)]
    steps = Call("list_files", {"path": "."}), Say("Likely cause: the same leak [T1].")
    world.model.script(*steps, key="Diagnose INC-2")
    proposed = await first_is_fixed(world, database_url=database_url, routes=routes)
    assert "Culprit: ledger" in proposed and "Cause: a leak in ledger. " in proposed
    await press(world, "Confirm")
    assert "Confirmed by ann" in facts(world).text
    (past,) = await world.gateway.core.store.read(lambda tx: tx.rows(PastIncident))
    assert (past.first_suspect, past.outcome.culprit) == ("payments", "ledger")
    found = await search(world, query="连接池?", service="Ledger", since="this week")
    assert all(each in found for each in ("INC-1", "a leak in ledger", "echo x >> ran", "扩容了连接池"))
    await world.im.say("/action INC-1 add Raise the pool")
    await world.im.say("/insight")
    said = plain((await world.seen("Tokens spent")).text)
    assert "Wrong: 1 of 1 (100%)" in said and "checkout: 1 of 1" in said and "in all" in said

    await again(world)
    card = plain(facts(world, 2).text)
    assert "the same log line and service. The culprit was ledger. Fixed by echo x" in card
    assert "Raise the pool" in card
    await world.seen("the same leak")  # the diagnosis does not wait for the fix's approval
    assert runs(world) == {"local": 1} and world.model.saw("is open, for", "tool")
    assert "the same leak" in (await incidents(world))[1].conclusion
    await press(world, "Allow")
    await world.seen("The fix has run")
    assert runs(world) == {"local": 2}


async def test_the_second_time_the_confirmed_fix_is_proposed_with_no_model(world, logged):
    await start(world, model=None)
    await first_was_fixed(world)
    await fire(world, alert(pod="another"), group="another")
    assert "ann confirmed this fix" in (await world.card_with("Allow")).text
    assert "Propose that fix" not in facts(world, 2).buttons
    assert "already been proposed" in await world.command("/fix INC-2")
    await press(world, "Deny")
    assert not any("Allow" in each.buttons for each in world.im.shown)  # it is proposed unasked only once
    await world.command("/env staging", reply_to=as_said(facts(world, 2)))
    assert "ran in local" in await world.command("/fix INC-2")
    await world.command("/env local", reply_to=as_said(facts(world, 2)))
    assert "responder" in await world.command("/fix INC-2", user="meg")
    await press(world, "Propose that fix")
    assert runs(world) == {}
    await press(world, "Allow")
    await world.seen("The fix has run")
    assert runs(world) == {"local": 1}


async def test_a_fix_of_several_commands_stops_at_a_denial(world, logged):
    other = Call("bash", {"command": "echo xx >> ran"})
    note = Call("remember", {"text": "The ledger leaks."})  # no part of the fix
    world.model.script(note, TOUCH, other, Say("Done."), key="Diagnose INC-1")
    await start(world)
    await fire(world)
    for _ in range(3):
        await press(world, "Allow")
    await again(world)  # nobody resolved it
    assert "(not confirmed)" in plain(facts(world, 2).text)
    assert world.model.saw("It ran in local: echo xx")
    (past,) = await world.gateway.core.store.read(lambda tx: tx.rows(PastIncident, incident_id=1))
    assert [each.command for each in past.outcome.changes] == ["echo x >> ran", "echo xx >> ran"]

    await press(world, "Propose that fix")
    await press(world, "Deny")
    await world.seen("the fix stops here")
    await press(world, "Propose that fix")
    await world.command(f"/steer {(wish := word())}", reply_to=as_said(facts(world, 2)))
    await world.settled()
    assert world.model.saw(wish) and runs(world) == {"local": 3}


async def test_a_look_alike_is_not_named_and_a_stale_card_confirms_nothing(world, logged):
    await start(world, model=None)
    await fire(world)
    assert "still open" in await world.command("/cause INC-1 ok")
    assert "Culprit: payments" in plain(await world.command("/resolve INC-1"))
    stale = await world.card_with("Confirm")
    await world.im.say("/cause INC-1 故障源：LEDGER；修复：重启", direct=True)
    await world.settled()
    await world.im.click(stale, "Confirm")
    await world.settled()
    assert "Culprit: ledger" in plain(facts(world).text) and "Fix: 重启" in plain(facts(world).text)

    logged.append("certificate has expired")
    await again(world)
    assert "Like INC" not in facts(world, 2).text


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_a_chat_with_guests_learns_of_no_incident_that_was_not_shown_in_it(world, logged):
    feishu = world.im.config() | {"external_chats": [world.im.chat_id("shared")]}
    await start(world, route(world, "ops", "shared", match={"pod": "another"}), route(world), feishu=feishu)
    await first_was_fixed(world, cause="连接池太小")
    await world.command("/action INC-1 add Rotate the key")
    await world.command("/resolve INC-1")
    assert "Rotate the key" in await world.command("/postmortem")

    assert "INC-1" not in await search(world, {"chat": "shared"}, query="CheckoutErrors")
    assert "Guests can read" in await world.command("/cause INC-1", chat="shared")
    for command in ("/postmortem INC-1", "/action INC-1", "/insight"):
        assert "guests" in await world.command(command, chat="shared")
    for command in ("/action all", "/action done 1"):
        assert "Rotate" not in await world.command(command, chat="shared")

    await fire(world, alert(pod="another"), group="another")
    for private in ("INC-1", "Rotate the key", "Fixed by"):
        assert {each.chat for each in world.showing(private) if "INC-2" in each.text} == {"ops"}
    (diagnosis,) = (str(each) for each in world.model.requests if "Diagnose INC-2" in str(each))
    assert "连接池太小" not in diagnosis
    assert "no earlier fix" in await world.command("/fix INC-2")


async def test_incidents_with_no_record_are_found_and_counted(world):
    await start(world, model=None)
    await fire(world, alert("LedgerSlow"))
    await fire(world, cleared("LedgerSlow"))
    await fire(world, alert("LedgerSlow", at=int(time.time())))
    await fire(world, alert("磁盘已满", service="db"))
    await world.gateway.core.store.run(
        lambda tx: [tx.exec(delete(each)) for each in (PastIncident, SearchEntry)]
    )
    await world.restart(model=world.model.config())

    assert "LedgerSlow: incidents 1, acknowledged 0, fired again 1" in await search(world, since="7d")
    found = await search(world, query='"磁盘*')
    assert "INC-2" in found and "INC-1" not in found
    assert "INC-" not in await search(world, until="yesterday")


@pytest.mark.parametrize("world", ["wecom+dingtalk"], indirect=True)
async def test_a_chat_that_cannot_edit_the_card_is_told_too(world, logged):
    await start(world, model=None, language="zh")
    await fire(world)
    await world.command("/resolve INC-1")
    await press(world, "是 ledger")
    assert "已确认" in await world.command("/cause INC-1 修复：回滚")
    await again(world)
    for im in world.platforms:
        await world.seen("故障源是 ledger。修复办法：回滚", im=im)
