import asyncio
import json
import time
from xml.etree import ElementTree

import aiohttp

from bot.features.status_pages.public import views
from bot.features.status_pages.public.html import preview
from bot.web.pages import STATIC_PATH
from core.contracts.status_pages import Announcement, PageFailed
from core.text.formats import new_id
from tests.gateway import free_port
from tests.web.browser import expect
from tests.world import world_of

ACME = {"name": "Acme", "components": {"api": "API", "web": "Website"}, "timezone": "Asia/Shanghai"}
ATOM = {"": "http://www.w3.org/2005/Atom"}


async def post(page, status, title, message="We are on it.", **given):
    kind = "maintenance" if status == "scheduled" else "incident"
    said = Announcement(type=kind, title=title, status=status, message=message, **given)
    return (await page.publish(new_id("d"), said)).event_id


async def test_its_own_port_serves_what_is_published_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "PAST_PER_PAGE", 1)
    port = free_port()
    async with world_of(tmp_path) as world, aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        gateway = await world.start(status={"port": port}, status_pages={"acme": ACME, "other": {}})
        acme = gateway.core.features["status_pages"].pages["acme"]

        async def get(path, status=200, **headers):
            async with http.get(path, headers=headers) as reply:
                assert reply.status == status, path
                return await reply.text()

        async def summary():
            return json.loads(await get("/status/acme/summary.json"))

        assert "All systems operational" in await get("/")
        assert "所有服务运行正常" in await get("/status/acme", **{"Accept-Language": "zh-CN"})
        for path in (
            "/incidents",
            "/login",
            "/readyz",
            "/metrics",
            f"{STATIC_PATH}/base.css",
            "/status-page/acme",
        ):
            await get(path, 404)
        async with aiohttp.request("GET", f"{gateway.url}/status/acme") as reply:
            assert reply.status == 200 and "script-src" not in reply.headers["Content-Security-Policy"]

        id = await post(acme, "investigating", "A <b> & \x08 B", notify=True)
        assert (await summary())["status"] == "incident", "though it marks no component"
        await post(acme, "identified", "", "Quietly.", event_id=id, components={"api": "full_outage"})
        now = await summary()
        assert [now["status"], *(c["status"] for c in now["components"])] == [
            "full_outage",
            "full_outage",
            "operational",
        ]
        assert [each["message"] for each in now["incidents"][0]["updates"]] == ["Quietly.", "We are on it."]
        [entry] = ElementTree.fromstring(await get("/status/acme/feed.atom")).findall("entry", ATOM)
        assert entry.findtext("title", None, ATOM) == "Investigating: A <b> &  B"
        assert "A &lt;b&gt;" in await get(entry.find("link", ATOM).get("href").partition(str(port))[2])

        await post(acme, "resolved", "", event_id=id, components={"api": "operational"})
        await post(acme, "resolved", "A short one")
        assert (await summary())["status"] == "operational"
        assert "A short one" in await get("/status/acme/history/1")
        assert "A &lt;b&gt;" in await get("/status/acme/history/2")
        for path in ("nosuch", f"other/events/{id}", "acme/events/99", "acme/history/3", "acme/history/0"):
            await get(f"/status/{path}", 404)

        reads, run = [], acme.read
        monkeypatch.setattr(acme, "read", lambda work: reads.append(work) or run(work))
        await asyncio.gather(*(get(f"/status/acme?lang=zh&visitor={n}") for n in range(30)))
        assert len(reads) == 1, "a crowd costs one read"

        async def out(_):
            raise PageFailed("the store is out: db-3")

        monkeypatch.setattr(acme, "read", out)
        shown = await get("/status/other") and await get("/status/acme?lang=en", 503)
        assert "cannot be shown" in shown and "db-3" not in shown


async def test_on_a_phone_it_fits_and_matches_the_preview(tmp_path, page):
    async with world_of(tmp_path) as world:
        gateway = await world.start(status_pages={"acme": ACME})
        acme = gateway.core.features["status_pages"].pages["acme"]
        said = Announcement(
            type="incident",
            title="Slow" * 40,
            status="identified",
            message=f"**Payments** <script>fail()</script>\n\n|a|b|\n|-|-|\n|{'wide' * 40}|2|",
            components={"api": "degraded"},
        )
        foreseen = preview(said, acme, await acme.state(), "en")
        await acme.publish("d_1", said)
        start = int(time.time()) + 3600
        window = {"start_at": start, "end_at": start + 60}
        await post(acme, "scheduled", "Upgrade", components={"web": "under_maintenance"}, **window)

        await page.goto(f"{gateway.url}/status/acme")
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
        await expect(page.locator(".components li")).to_have_text(["API Degraded", "Website Operational"])
        await expect(page.locator(".window")).to_contain_text("UTC+8")
        parts = ".event:first-of-type :is(h3, .affected, .stamp strong, .words)"
        shown = await page.locator(parts).all_text_contents()
        assert "<script>fail()</script>" in shown[-1]

        await page.get_by_role("link", name="中文").click()
        await page.get_by_role("link", name="Upgrade").click()
        await expect(page.locator(".stamp strong")).to_have_text("已排期")

        await page.set_content(foreseen)
        assert await page.locator(parts).all_text_contents() == shown
