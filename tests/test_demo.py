"""The demo's outage, through real Prometheus and Alertmanager, from fault to recovery."""

import asyncio
import re
import shutil
import time

import psutil
import pytest

from bot.settings import Settings
from bot.wiring import build_environments
from core.contracts.evidence import Inquiry
from core.diagnosis.diagnose import Diagnoser
from core.text.redaction import Redactor
from demo.faults import FAULTS
from demo.history import History
from demo.shop import CHAIN, open_shop
from demo.stack import PAGE, DemoFailed, running
from tests import forking
from tests.gateway import SITREP
from tests.prometheus import prometheus
from tests.web.site import Visitor

pytestmark = pytest.mark.needs("prometheus", "promtool", "prometheus-alertmanager")


@pytest.fixture
def forked(monkeypatch):
    """The demo's `sitrep` commands, which start with their imports done."""
    processes, spawn = [], asyncio.create_subprocess_exec

    async def spawn_or_fork(program, *arguments, cwd, env, stdout, **more):
        if program != SITREP:
            return await spawn(program, *arguments, cwd=cwd, env=env, stdout=stdout, **more)
        processes.append(forking.spawn(*arguments, cwd=cwd, env=env, output=stdout.fileno()))
        return processes[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", spawn_or_fork)
    return processes


async def test_a_fault_opens_a_war_room_with_the_right_suspect_and_recovery_clears_it(
    tmp_path, monkeypatch, forked
):
    monkeypatch.setenv("SITREP_DATABASE_URL", "a setting that must not reach the demo")
    monkeypatch.setattr("demo.stack.ALERT_SECONDS", 0)
    monkeypatch.setattr("demo.stack.HISTORY_SECONDS", 600)
    before = set(psutil.Process().children())
    async with running(tmp_path) as stack:
        await stack.break_shop(FAULTS["release"])
        link = await stack.sign_in_link()
        await stack.incident_opens()

        oncall = Visitor(stack.page.removesuffix(PAGE))
        async with oncall.http:
            assert f"?next={PAGE}#" in link
            await oncall.sign_in(link)
            room = await oncall.room(1)
            firing = await oncall.first(
                room, lambda update: update["incident"]["moved"] and update["incident"]
            )
            assert "job=storefront" in firing["facts"]["html"]
            assert re.search(r"<strong>(\w+)", firing["moved"]["html"])[1] == "payments"
            assert "1.5.0" in firing["moved"]["html"]
            path = await oncall.first(room, lambda update: update["incident"]["chart_url"])
            chart = await oncall.http.get(oncall.url + path)
            assert (await chart.read()).startswith(b"\x89PNG")

            await stack.mend_shop()
            await oncall.first(room, lambda update: "not yet resolved" in update["incident"]["facts"]["html"])
            (incident,) = (await oncall.post("/safari/incident/list", {})).data["incidents"]
            assert incident["state"] == "cleared"
    assert set(psutil.Process().children()) <= before
    assert [each.returncode for each in forked] == [0, 0]


@pytest.mark.parametrize(
    ("fault", "suspects", "said"),
    [("instance", ["payments", "checkout", "storefront"], "payments-2"), ("logs", ["checkout"], "KeyError")],
)
async def test_the_other_faults_are_found_from_addresses_alone(tmp_path, monkeypatch, fault, suspects, said):
    monkeypatch.setattr("demo.history.ORDERS_PER_SECOND", 2)
    now = int(time.time())
    async with open_shop(tmp_path) as shop:
        history = History(shop)
        history.simulate(now - 1200, now - 120)
        shop.fault = FAULTS[fault]
        history.simulate(now - 120, now)
    with prometheus(tmp_path / "prometheus", history.open_metrics()) as url:
        local = {"log_files": {name: f"{tmp_path}/{name}-*.log" for name in CHAIN}}
        settings = Settings(prometheus={"url": url}, environments={"local": local})
        inquiry = Inquiry(at=now - 30, now=now, service=CHAIN[0], seconds=60)
        diagnoser = Diagnoser(settings.diagnosis, Redactor(()))
        moved, _ = await diagnoser.run(build_environments(settings, [])["local"], inquiry)
    assert [each.name for each in moved.suspects] == suspects
    assert said in " ".join(each.text for each in moved.suspects[0].findings)


async def test_a_missing_program_is_named(tmp_path, monkeypatch):
    for program in ("prometheus", "promtool"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DemoFailed, match=r"(?s)needs Alertmanager.*apt-get install"):
        async with running(tmp_path):
            pass
