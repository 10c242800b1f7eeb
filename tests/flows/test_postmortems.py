"""Postmortems, action items and `/insight`."""

import time

from sqlmodel import select

from core.features.postmortems.tables import ActionItem, Postmortem
from tests.flows.alerting import NO_DIAGNOSIS, alert, cleared, facts, fire, start
from tests.flows.test_history import first_is_fixed, logged, plain, press
from tests.standins.base import until
from tests.standins.model import Refuse, Say

__all__ = ["logged"]


async def versions(world):
    return await world.gateway.core.store.read(lambda tx: tx.rows(Postmortem))


async def edit(world, text):
    def change(tx):
        last = tx.rows(Postmortem)[-1]
        last.text, last.editor = text, "bob"

    await world.gateway.core.store.run(change)


async def test_a_draft_has_the_facts_and_a_checked_summary(world, logged, monkeypatch):
    await first_is_fixed(world)
    await press(world, "Confirm")
    lies = [Say("It cost 48,213 orders."), Say("## Fix\nledger leaked, and `db-7` lost 48,213 orders.")]
    monkeypatch.setattr(world.model, "step", lambda body: lies.pop(0))
    said = plain(await world.command("/postmortem INC-1"))
    for each in ("Culprit: ledger", "echo x >> ran", "nobody acknowledged it", "扩容了连接池", "None yet"):
        assert each in said
    await world.seen("lost 48,213")
    (draft,) = await versions(world)
    assert "db-7 (unverified) lost 48,213 (unverified) orders" in draft.text
    assert draft.text.count("## Fix") == 1 and "/incidents/1/timeline.md" in draft.text

    record = str(world.model.received[-1][1])
    assert "not bear these out: 48,213" in record and "The agent said" not in record

    asked = len(world.model.received)
    assert "lost 48,213" in await world.command("/postmortem 1")
    await edit(world, "Mine")
    assert "bob edited" in await world.command("/postmortem inc 1")
    assert "responder" in await world.command("/postmortem INC-1 again", user="meg")
    assert len(world.model.received) == asked
    await world.restart(model=None)
    said = await world.command("/postmortem INC-1 again")
    assert "kept as version 2" in said and "No model is set up" in said
    assert [each.text[:4] for each in await versions(world)] == ["Mine", "# Po"]


async def test_open_action_items_show_when_it_recurs(world):
    await start(world, model=None)
    assert "No data" in await world.command("/insight")
    await fire(world, alert(at=time.time() - 120))
    await world.command("/ack INC-1")
    await fire(world, cleared(at=time.time() - 120))
    await world.command("/resolve INC-1")
    assert "Raise the pool · meg · open" in plain(
        await world.command("/action INC-1 add Raise the pool @Meg")
    )
    await world.command("/action 添加 INC-1 加告警")
    assert "Only its owner" in await world.command("/action done 1, 2", user="meg")
    assert "no action item #9" in plain(await world.command("/action done 1 9"))

    await fire(world, alert(pod="another"), group="another")
    await fire(world, alert(service="search"), group="search")
    assert "Raise the pool · meg · open · INC-1" in plain(facts(world, 2).text)
    assert "Raise the pool" not in facts(world, 3).text
    await world.command("/action done #1", user="meg")
    await world.settled()
    assert "Raise the pool" not in facts(world, 2).text and "加告警" in facts(world, 2).text

    said = plain(await world.command("/insight"))
    assert "checkout: 2 of 3" in said and "1 of 3 had the title" in said and "no model has reported" in said

    await world.command("/action 3 add Reindex")
    await world.command("/ack INC-3")
    await world.command("/incident merge 3 2")
    assert "Reindex" in await world.command("/action INC-2")
    said = plain(await world.command("/insight"))
    assert "known for 2 of 2" in said.partition("Time to acknowledge")[2].splitlines()[0]

    def erase(tx):
        ids, hooks = tx.exec(select(ActionItem.session_id)).all(), world.gateway.core.session_hooks
        is_kept = any(each.is_in_use(tx, ids) for each in hooks)
        for each in hooks:
            each.session_erased(tx, ids, pruned=True)
        return is_kept, tx.rows(ActionItem)

    assert await world.gateway.core.store.run(erase) == (True, [])


async def test_the_facts_stand_when_the_model_fails_and_a_summary_outlasts_a_restart(world, monkeypatch):
    await start(world, incidents=NO_DIAGNOSIS)
    await fire(world)
    world.model.fail(Refuse(401))
    assert "it has not recovered" in await world.command("/postmortem INC-1")
    await world.seen("gave no summary")
    (draft,) = await versions(world)
    assert "gave no summary" in draft.text and "Not confirmed" in draft.text and not draft.is_writing

    steps, asked = [Say("never", delay=600), Say("Checkout failed.")], len(world.model.received)
    monkeypatch.setattr(world.model, "step", lambda body: steps.pop(0))
    await world.command("/postmortem INC-1 again")
    await until(lambda: len(world.model.received) > asked)
    await world.restart()
    await world.seen_once("Checkout failed.")
    draft = (await versions(world))[-1]
    assert "Checkout failed." in draft.text and not draft.is_writing
