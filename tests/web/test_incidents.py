"""An incident's page, for a route with no chats."""

from types import SimpleNamespace

import pytest

from bot.features.incidents import pages as incidents
from core.contracts.evidence import Evidence
from core.contracts.findings import Finding
from core.features.incidents import views
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.web.browser import MARKUP, button, expect, fits, say, visit

HOOK_TOKEN = "hook-token-0123456789abcdef"
ALERTS = {"alert_sources": {"am": {"kind": "alertmanager", "token": HOOK_TOKEN}}, "routes": [{}]}


async def fire(site, name, number, status="firing"):
    """Returns the incident's session."""
    alert = {"status": status, "labels": {"alertname": name}, "annotations": {"summary": MARKUP}}
    await site.gateway.post("/hooks/alerts/am", {"groupKey": name, "alerts": [alert]}, HOOK_TOKEN)
    script = site.script()
    return await eventually(lambda: script.room(number))


@pytest.mark.parametrize("site", [ALERTS], indirect=True)
async def test_from_an_alert_to_its_evidence_an_approval_a_reference_and_a_merge(page, site, tmp_path):
    flag, result, bob = tmp_path / "restarted", page.get_by_role("dialog"), await site.signed_in("bob")
    steps = [Call("list_files"), Call("bash", {"command": f"touch {flag}; echo '{MARKUP}'"})]
    site.model.script(*steps, Say("Restarted it [T2], after a look [T1]."), key="Diagnose INC-1")
    site.model.script(Call("read_file", {"path": "README.md"}), Say("Read [T1]."), key="Diagnose INC-2")
    room = await fire(site, "DiskFull", 1)
    await bob.answer(await fire(site, "Duplicate", 2))

    await visit(page, site, path="/incidents/2#T1")
    await expect(result).to_contain_text("README.md")
    await button(result, "Close").click()
    await page.get_by_role("button", name="Conversation").click()
    await page.fill("#text", "half a thought")
    await bob.act("message/send", room, content="/incident merge 2 into 1")
    await expect(page.get_by_text("INC-2 was merged into this incident.")).to_be_visible()
    await expect(page.locator("#text")).to_have_value("half a thought")
    await page.get_by_role("link", name="Read its conversation").click()
    await expect(page.locator(".answer")).to_contain_text("Read [T1]")
    await expect(page.locator("#text")).to_be_hidden()
    assert page.url.endswith("/incidents/2/conversation")
    await page.goto(f"{site.url}/incidents/2#T1")
    await expect(result).to_contain_text("README.md")

    await page.goto(site.url)
    await page.locator("#incidents").get_by_role("link", name="INC-1 · DiskFull").click()
    await expect(page.locator("#facts")).to_contain_text(MARKUP)
    await button(page, "Acknowledge").click()
    await expect(page.locator("#facts")).to_contain_text("Owner: ann")
    await page.get_by_role("button", name="Needs an answer").click()
    await bob.act("message/send", room, content="/note the logs look fine")
    await expect(page.locator(".message.theirs .meta").last).to_contain_text("bob")
    assert not flag.exists()
    await button(page, "Allow").click()
    await page.get_by_role("link", name="[T2]").click()
    assert flag.exists()
    await expect(result.locator("pre")).to_contain_text([f"touch {flag}", MARKUP])
    await expect(result).to_contain_text("Ran in local")
    await button(result, "Close").click()

    await fire(site, "DiskFull", 1, "resolved")
    await say(page, "/resolve freed space")
    await button(page, "Overview").click()
    await expect(page.locator("#facts")).to_contain_text("Resolved by ann")
    await expect(page.locator("#timeline")).to_contain_text("ann resolved the incident")
    await expect(page.locator(":is(#facts, #timeline, #result) :is(img, b)")).to_have_count(0)
    assert await fits(page)

    await page.goto(f"{site.url}/incidents")
    await expect(page.locator("#incidents a")).to_contain_text(["Resolved by ann"])
    await page.get_by_label("Search by number, title or label").fill("nothing")
    await expect(page.get_by_text("No incident matches.")).to_be_visible()

    await page.goto(f"{site.url}/sessions/new")
    assert await fits(page)
    await page.fill("#text", f"{site.model.script(Say('The same.'))} 看看@disk")
    await page.get_by_role("option", name="INC-1 DiskFull").click()
    await expect(button(page, "Remove INC-1")).to_be_visible()
    await page.keyboard.type("ann@disk")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator(".message .text")).to_contain_text("看看INC-1 ann@disk")
    await expect(page.locator(".context")).to_contain_text("DiskFull")


@pytest.mark.parametrize("site", [ALERTS | {"model": None}], indirect=True)
async def test_the_list_puts_unresolved_first_and_the_timeline_is_whole_as_markdown(site, monkeypatch):
    monkeypatch.setattr(views, "MOST_INCIDENTS", 2)
    monkeypatch.setattr("bot.features.incidents.api.MOST_INCIDENTS", 2)
    monkeypatch.setattr(incidents, "MOST_LINES", 1)
    for number, name in enumerate(("First", "Second", "Third"), 1):
        room = await fire(site, name, number)
    ann = await site.signed_in("ann")
    await ann.act("message/send", room, content="/resolve 已扩容")

    listed = (await ann.post("/safari/incident/list", {})).data
    assert [each["title"] for each in listed["incidents"]] == ["Second", "First"] and listed["more"]
    assert (await ann.http.get(f"{site.url}/sessions/{room}")).url.path == "/incidents/3"
    shown = (await ann.get("/incidents/3/timeline.json")).data
    assert shown["earlier"] == 1 and "ann resolved" in shown["lines"][0]["html"]
    timeline = await ann.http.get(f"{site.url}/incidents/3/timeline.md")
    assert timeline.content_type == "text/markdown" and "已扩容" in await timeline.text()


@pytest.mark.parametrize("site", [ALERTS | {"model": None}], indirect=True)
async def test_the_page_says_how_to_check_what_the_card_says(page, site):
    async def examine(inquiry):
        finding = Finding(component="db", kind="log", text=MARKUP, check="grep timeout db.log", weight=0.5)
        return Evidence(findings=[finding], examined=1)

    site.gateway.core.environments["local"].evidence = [SimpleNamespace(name="Probe", examine=examine)]
    await fire(site, "Slow", 1)
    await visit(page, site, path="/incidents/1")
    await expect(page.locator("#moved")).to_contain_text(MARKUP)
    await expect(page.locator("#findings code")).to_have_text("grep timeout db.log")
    await expect(page.locator(":is(#moved, #findings) :is(img, b)")).to_have_count(0)
    assert await fits(page)
    assert (await site.gateway.get("/incidents/1/findings.json"))[0] == 401
