"""The worst alerts come first, and no flood of alerts floods a chat."""

import pytest

from core.features.incidents import storms
from core.features.incidents.tables import Incident
from tests.adapters.test_alert_bodies import sample
from tests.flows.alerting import (
    ONSET,
    TOKEN,
    age,
    alert,
    cleared,
    fire,
    incidents,
    post_without_pauses_on_wecom,
    route,
    send,
    start,
)

WECOM = pytest.mark.parametrize("world", ["wecom"], indirect=True)


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_critical_alerts_get_their_own_rooms_and_past_those_one_message_names_them(world, monkeypatch):
    monkeypatch.setattr(storms, "NOTICE_SECONDS", (600, 600))
    await start(world, model=None, incidents={"storm_rooms": 1})
    for name, severity in (
        ("Warn", "warning"),
        ("Noise", "P3"),
        ("Down", "SEV-1"),
        ("Db", "严重"),
        ("Dns", "page"),
    ):
        await send(world, alert(name, severity=severity, node=f"{name}-1"))
    await world.settled()
    assert [each.title for each in await incidents(world) if not each.storm] == ["Warn", "Down"]
    assert not world.showing("Critical, with no room")

    await age(world, 601)
    for im in world.platforms:
        notice = await world.seen_once("Critical, with no room: 2", im=im)
        assert "node=Db-1" in notice.text and "node=Dns-1" in notice.text
        assert bool(notice.pinged) == (im.name != "wecom")


async def test_with_no_team_and_the_model_down_the_facts_still_ping_every_responder(world):
    world.model.down = True
    await start(world, {"chats": route(world)["chats"]})
    await send(world, alert(summary="18% fail"))
    card = await world.seen("18% fail")
    assert "INC-1" in card.text
    assert sorted(card.pinged) == sorted(map(world.im.user_id, ["ann", "pam", "sam", "ada"]))


@WECOM
async def test_a_large_webhook_is_one_message_that_leads_with_its_worst(world):
    sources = {"am": {"kind": "alertmanager", "token": TOKEN}, "n9e": {"kind": "nightingale", "token": TOKEN}}
    gateway = await start(world, model=None, alert_sources=sources)
    await fire(world, *(alert(pod=f"p{n}") for n in range(101)), alert("Down", severity="critical"))
    events = [sample("nightingale-firing") | {"hash": f"h{n}"} for n in range(25)]
    assert (await gateway.post("/hooks/alerts/n9e", events, TOKEN))[0] == 200
    await world.settled()
    first, second = (each for each in world.showing("INC-") if not each.buttons)
    assert "102 of 102 firing" in first.text and "25 of 25 firing" in second.text
    assert first.text.index("- Down") < first.text.index("pod=p")


@WECOM
async def test_a_trickle_and_a_flap_go_quiet_and_the_chat_hears_that_it_stayed_clear(world, monkeypatch):
    post_without_pauses_on_wecom(monkeypatch)
    await start(world, model=None)
    for number in range(6):
        await fire(world, alert("Trickle", pod=f"p{number}"))
    assert len(world.im.shown) == 6

    for number in range(5):
        await fire(world, alert(at=ONSET + 60 * number))
        await fire(world, cleared(at=ONSET + 60 * number, until=ONSET + 60 * number + 30))
    assert len(world.im.shown) == 6 + 8
    assert "keeps flapping" in world.im.shown[-1].text
    assert (len(world.showing("firing again")), len(world.showing("keeps flapping"))) == (3, 1)

    due = (await incidents(world))[1]
    assert due.due_at == pytest.approx(due.heard_at + 1800, abs=60)
    later = {"heard_at": due.heard_at - 1801, "due_at": 1}
    await world.time_passes(1801, lambda tx: tx.change(Incident, {"id": 2}, **later))
    await world.seen_once("Cleared at 2026-01-01 00:04:30")
