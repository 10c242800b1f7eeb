"""Silences, against a real Alertmanager."""

import time

import pytest
from aiohttp.test_utils import TestServer
from sqlmodel import select

from bot.features.incidents import doctor
from bot.features.incidents.settings import FeatureSettings
from core.features.incidents.tables import AlertRow, Incident, Silence, Watch
from core.store.tables import AuditRow
from tests.alertmanager import alertmanager
from tests.flows.alerting import TOKEN, alert, facts, fire, start, states
from tests.standins import grafana

LABELS = {"alertname": "Errors", "service": "checkout", "severity": "Warning"}


@pytest.fixture
async def am(tmp_path):
    async with alertmanager(tmp_path / "alertmanager") as server:
        yield server


@pytest.fixture
async def front(am):
    standin = grafana.Grafana(am.url)
    async with TestServer(standin.app) as server:
        standin.source = {"kind": "grafana", "token": TOKEN, "url": str(server.make_url("/"))}
        standin.source["api_token"] = grafana.TOKEN
        yield standin


async def rows(world, table):
    return await world.gateway.core.store.read(lambda tx: tx.exec(select(table)).all())


async def later(world, seconds=60):
    def move(tx):
        for table in (Silence, Watch):
            for each in tx.exec(select(table)).all():
                each.due_at = each.due_at and each.due_at - seconds

    await world.time_passes(seconds, move)
    await world.settled()


async def test_a_silence_covers_only_its_alerts_once_and_their_recovery_is_still_seen(world, am):
    await start(
        world, model=None, alert_sources={"am": {"kind": "alertmanager", "token": TOKEN, "url": am.url}}
    )
    hidden = LABELS | {"password": "hunter2hunter2", "path": "x" * 3000}
    await fire(world, await am.fire(LABELS), await am.fire(hidden))
    for others in (LABELS | {"zone": "b"}, hidden | {"password": "another-one"}):
        await am.fire(others)

    assert "responder" in await world.command("/silence 2h", user="meg")
    assert "not a length of time" in await world.command("/silence 30")
    assert "7 days" in await world.command("/silence 2 weeks")
    card = await world.card_with("Silence")
    for _ in range(2):
        await world.im.click(card, "Silence")
    assert 'zone=""' in (await world.seen_once("It matches")).text
    assert "already" in await world.command("/silence 2 hours")
    assert sorted(await am.silenced(), key=len) == [LABELS, hidden]
    assert len(await am.call("GET", "silences")) == 2
    assert "Silenced by ann" in facts(world).text
    assert "hunter2" not in world.ever_shown() + repr(
        await rows(world, Silence) + await rows(world, AuditRow)
    )

    await am.fire(LABELS | {"rack": "7"})
    for labels in (LABELS, hidden):
        await am.recover(labels)
    await later(world)
    assert await states(world) == ["cleared"]
    assert (await am.silenced(), len(await am.silences())) == ([], 2)
    await am.fire(LABELS)
    await later(world)
    assert await states(world) == ["open"]

    await world.command("/silence 一天")
    await later(world, 0)
    (longer,) = await am.silences()
    assert longer["createdBy"] == "ann"
    await world.im.click(await world.card_with("End silence"), "End silence")
    await world.seen_once("ended the silence")
    assert not await am.silences()
    assert "Silenced by" not in facts(world).text
    actions = [each.action for each in await rows(world, AuditRow)]
    assert (actions.count("silenced"), actions.count("silence_ended")) == (2, 2)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_grafana_is_never_sent_a_silence_twice_and_missing_data_is_no_recovery(world, am, front):
    await start(
        world,
        model=None,
        alert_sources={"grafana": front.source, "am": {"kind": "alertmanager", "token": TOKEN}},
    )
    private = LABELS | {"__alert_rule_uid__": "fq27idx"}
    await fire(world, await am.fire(private) | {"labels": LABELS, "ruleUID": "fq27idx"}, source="grafana")
    front.may_write = False
    await world.command("/silence")
    assert "api_token" in (await world.seen("Nothing was silenced")).text
    front.may_write = front.loses_answers = True
    await world.command("/silence 90 min")
    await world.seen_once("It matches")

    def as_after_a_crash(tx):
        tx.change(Silence, {"state": "active"}, state="sending", due_at=time.time())

    await world.time_passes(0, as_after_a_crash)
    assert (front.posts, await am.silenced()) == (1, [private])

    await am.recover(private)
    for state, expected in (("Normal (MissingSeries)", "unsure"), ("Normal", "resolved")):
        front.instances = [(private, state)]
        await later(world)
        assert [each.state for each in await rows(world, AlertRow)] == [expected]

    await am.call("DELETE", f"silence/{(await am.silences())[0]['id']}")
    await later(world)
    await world.seen_once("was ended at the source")
    await fire(world, alert("Lag"))
    assert "cannot silence alerts from am" in await world.command("/silence INC-2 1h")


async def test_doctor_tries_each_url(am, front):
    usual = {"kind": "alertmanager", "token": TOKEN}
    sources = {
        "right": usual | {"url": f"{am.url}/#/alerts"},
        "wrong": usual | {"url": f"{am.url}/elsewhere"},
        "none": usual,
        "grafana": front.source,
        "refused": front.source | {"api_token": "not-the-token"},
    }
    found = [each async for each in doctor.examine(FeatureSettings(alert_sources=sources), {}, False)]
    assert [each.state for each in found] == ["ok", "failed", "untested", "ok", "failed"]
    assert "alert_sources.wrong.url" in found[1].detail
    assert "api_token" in found[4].detail


async def test_a_silenced_incident_pings_no_more_until_an_alert_joins_that_is_not_covered(world, am):
    async def reminders():
        await world.time_passes(300, lambda tx: tx.change(Incident, {"id": 1}, remind_at=time.time()))
        await world.settled()
        return len(world.showing("Nobody has acknowledged"))

    await start(
        world, model=None, alert_sources={"am": {"kind": "alertmanager", "token": TOKEN, "url": am.url}}
    )
    a, b, c = (LABELS | {"severity": "critical", "pod": pod} for pod in "abc")
    await fire(world, first := await am.fire(a), await am.fire(b))
    await world.command("/silence 2h")
    await world.seen_once("It matches")
    assert await reminders() == 0
    await am.recover(a)
    await fire(world, first | {"status": "resolved"}, await am.fire(c))
    assert "Silence" in facts(world).buttons
    assert await reminders() == 1
