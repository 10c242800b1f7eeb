"""From a webhook or an approved command to a diagnosis and the agent's tool."""

import json
import time
from dataclasses import dataclass

import aiohttp

from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding
from core.features.changes.tables import ChangeRow
from tests.flows import alerting
from tests.flows.alerting import TOKEN, alert, facts, fire
from tests.flows.test_attachments import last
from tests.gateway import Gateway, write_settings
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows, sitrep
from tests.world import word

SOURCES = {"ci": {"token": TOKEN}, "theirs": {"token": TOKEN, "environment": "prod"}}


@dataclass
class Restarts:
    """Like metrics, it knows only the latest."""

    at: float
    key: str
    name = "Restarts"

    async def examine(self, inquiry):
        found = Finding(
            component="checkout", kind="change", text="restart", at=self.at, key=self.key, weight=0.3
        )
        return Evidence(findings=(found,))


async def start(world, **settings):
    environments = {"local": {"workdir": str(world.folder)}, "prod": {"team": "payments"}}
    return await alerting.start(world, change_sources=SOURCES, environments=environments, **settings)


async def report(world, summary, source="ci", **fields):
    body = {"service": "checkout", "summary": summary} | fields
    status, text = await world.gateway.post(f"/hooks/changes/{source}", body, TOKEN)
    assert status == 200, text
    return json.loads(text)["changes"]


async def diagnose(world, at):
    """The weight of each finding, by its text."""
    core = world.gateway.core
    answers = []

    async def keep(environment, inquiry, findings):
        answers.extend(findings)
        return findings

    core.diagnoser.observers.append(keep)
    await core.diagnoser.run(core.environments["local"], Inquiry(at=at, now=at, service="checkout"))
    core.diagnoser.observers.pop()
    return {each.text: each for each in answers}


async def listed(world, arguments, **where):
    await world.ask(Call("list_changes", arguments), Say(answer := word()), **where)
    await world.seen(answer)
    return last(world, "tool")[-1]


async def test_a_change_is_stored_once_and_shown_where_it_belongs(world, database_url):
    """On PostgreSQL. The tests below store and list changes on SQLite."""
    gateway, now = await start(world, database_url=database_url, timezone="Asia/Shanghai"), time.time()
    assert (await gateway.post("/hooks/changes/ci", {}, "wrong"))[0] == 401
    status, text = await gateway.post("/hooks/changes/ci", {"service": "checkout"}, TOKEN)
    assert status == 400 and "summary" in text
    async with aiohttp.request(
        "POST", f"{gateway.url}/hooks/changes/ci", data=b"\xff", headers={"Authorization": f"Bearer {TOKEN}"}
    ) as reply:
        assert reply.status == 400

    assert [await report(world, "release 7", at=now - 180, author="ann") for _ in range(2)] == [1, 0]
    flags = [await report(world, f"flag {state}", service="cart") for state in ("on", "on", "off", "on")]
    assert flags == [1, 0, 1, 1]
    await report(world, "trial", at=now - 60, environment="staging")
    await report(world, "only for prod", "theirs", at=now - 60)
    await report(world, "also for prod", at=now - 60, environment="PROD")
    await report(world, "last week", at=now - 7 * 86400)

    found = await diagnose(world, now)
    assert {text: each.weight for text, each in found.items()} == {
        "release 7, by ann": 0.3,
        "trial in staging": 0,
    }
    _, output = await sitrep(gateway, "diagnose", "--service", "checkout", "--at", int(now), "--json")
    assert (
        json.loads(output)["suspects"][0]["findings"][0]["text"] == "Changed 3 min before: release 7, by ann"
    )

    text = await listed(world, {"service": "Checkout", "since": "1h"})
    assert "UTC+8" in text and "checkout: release 7, by ann" in text and "changed: cart" in text
    assert "flag" not in text and "prod" not in text and "last week" not in text
    await world.command("/env prod", direct=True)
    assert "only for prod" in await listed(world, {"since": "1h"}, direct=True)

    thread = await world.im.say("/env prod")
    await world.settled()
    assert "may not use tools in prod" in await listed(world, {"since": "1h"}, user="bob", reply_to=thread)

    await gateway.core.pruner.prune(now - 86400)
    assert len(kept := await rows(world, ChangeRow)) == 7 and all(each.text != "last week" for each in kept)


async def test_a_fix_neither_erases_the_cause_nor_is_blamed_next_time(world):
    core, now = (await start(world)).core, time.time()
    core.environments["local"].evidence = [restarts := Restarts(now - 600, "first")]
    await fire(world, alert(at=now - 480))
    await eventually(lambda: rows(world, ChangeRow))

    fix = Call("bash", {"command": "touch checkout.conf"})
    await world.ask(fix, Say(answer := word()), reply_to=alerting.as_said(facts(world)))
    await world.im.click(await world.card_with("Allow"), "Allow")
    await world.seen(answer)

    restarts.at = now - 585  # the same restart, on another query's grid
    assert (await diagnose(world, now))["restart"].at == now - 600
    restarts.at, restarts.key = time.time() + 5, "second"
    found = await diagnose(world, now + 300)
    assert {text: (each.component, each.weight) for text, each in found.items()} == {
        "restart": ("checkout", 0.3),
        "ann had Sitrep run touch checkout.conf (a fix for incident 1)": ("checkout", 0),
        "restart (right after a fix for incident 1)": ("checkout", 0),
    }


async def test_a_private_command_is_listed_without_its_text_and_a_reading_one_is_not(world):
    await start(world)
    for command in ("ls", f"touch {(name := word())}"):
        await world.ask(Call("bash", {"command": command}), Say(answer := word()), direct=True)
        await world.im.click(await world.card_with("Allow"), "Allow")
        await world.seen(answer)
        await world.settled()
    text = await listed(world, {"since": "1h"}, user="bob")
    assert text.count("ann had Sitrep run a command, in a private") == 1 and name not in text


async def test_the_command_makes_no_store(tmp_path):
    gateway = Gateway(
        tmp_path / "gateway", {"environments": {"local": {"repositories": {"a": str(tmp_path)}}}}
    )
    write_settings(gateway.file, gateway.settings)
    _, output = await sitrep(gateway, "diagnose", "--json")
    assert "not a git repository" in output and not gateway.database.exists()
