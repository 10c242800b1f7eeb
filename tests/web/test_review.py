"""From a draft to the public page."""

import asyncio
import re
from datetime import UTC, datetime

import pytest
from cachetools import TTLCache

from core.contracts.status_pages import Announcement, Draft, PageFailed, PageUnsure
from core.features.status_pages import publishing, records
from core.features.status_pages.tables import DraftRow
from core.store.tables import Session
from tests.api.client import Client
from tests.standins.model import Call, Calls, Say
from tests.standins.statuspage import StatuspageStandin
from tests.web.browser import button, expect, fits, say, set_cookie, visit, without_a_chat
from tests.web.conftest import MEMBERS
from tests.web.site import Site

PAGES = {"acme": {"name": "Acme", "components": {"pay": "Payments", "api": "API", "web": "Website"}}}
OUTAGE = {
    "page_id": "acme",
    "type": "incident",
    "title": "Some payments are failing",
    "status": "investigating",
    "message": "Some card payments are failing because of `db-prod-3`. We are looking into it.",
    "affected_components": [{"component_id": "pay", "status": "partial_outage"}],
}
EDITED = "Some card payments are failing. **You will not be charged twice.** Next update in 30 minutes."
SHORT_PAUSES = """{
  const later = setTimeout;
  window.setTimeout = (work, ms, ...given) => later(work, Math.min(ms, 500), ...given);
}"""

with_a_page = pytest.mark.parametrize("site", [{"status_pages": PAGES}], indirect=True)


async def drafted(site, **post):
    """Another draft in the session that exists."""
    draft = Draft.of(
        "acme", await site.core.features["status_pages"].pages["acme"].state(), Announcement(**post)
    )
    (session,) = await site.core.store.run(lambda tx: tx.rows(Session))
    place = site.core.platforms.page(session.id)
    await site.core.store.run(lambda tx: records.keep(tx, draft, session, "local", place))
    return draft.id, draft.review_url(site.url)


@pytest.mark.parametrize("world", ["slack"], indirect=True)
async def test_from_a_chats_link_through_sign_in_and_an_edit_to_the_public_page(context, world):
    gateway = await world.start(status_pages=PAGES)
    await world.ask(Call("statuspage_draft", OUTAGE), Say("Here is a draft."))
    link = re.search(r"\[Review and publish\]\((.+?)\)", (await world.seen("Here is a draft.")).text)[1]
    first_tab = await context.new_page()
    await first_tab.goto(link)
    await expect(first_tab.get_by_text("Send me my link")).to_be_visible()

    await world.im.click(await world.card_with("Send me my link"), "Send me my link")
    sign_in_link = re.search(r"http[^\s\[\]()]+/login#\w+", (await world.seen("/login#")).text)[0]
    for previewed in (link, sign_in_link):
        assert OUTAGE["title"] not in (await gateway.get(previewed.removeprefix(gateway.url)))[1]
    page = await context.new_page()
    await page.goto(sign_in_link)
    await button(page, "Sign in").click()

    await expect(page.get_by_label("Title")).to_have_value(OUTAGE["title"])
    await expect(page.locator("#warnings li")).to_contain_text(["inline code", "db-prod-3"])
    assert page.url == link and await fits(page)
    await page.get_by_label("Message").fill(EDITED)
    await page.get_by_label("API").select_option("Degraded")
    await expect(page.locator("#preview")).to_contain_text("API · Degraded")
    await expect(page.locator("#warnings li")).to_have_count(0)
    await button(page, "Publish").click()
    await expect(page.get_by_label("Yes, notify them")).to_be_focused()
    assert OUTAGE["title"] not in (await gateway.get("/status/acme"))[1]

    await page.get_by_label("Yes, notify them").check()
    shown = await page.locator("#preview :is(h3, .affected, .words)").all_inner_texts()
    (session,) = await gateway.core.store.run(lambda tx: tx.rows(Session))
    await first_tab.goto(f"{gateway.url}/sessions/{session.id}")
    await expect(first_tab.get_by_text("To be published on Acme")).to_be_visible()
    await button(page, "Publish").click()
    await expect(page.get_by_text("ann published this on Acme")).to_be_visible()
    await expect(first_tab.get_by_text("Published on Acme by ann")).to_be_visible()
    await expect(page.locator("sitrep-draft .chips li")).to_contain_text(["Payments", "API"])
    await page.get_by_role("link", name="See it on the status page").click()
    await expect(page.locator(".event :is(h3, .affected, .words)")).to_have_text(shown, use_inner_text=True)
    await expect(page.locator(".words strong")).to_have_text("You will not be charged twice.")
    assert "charged twice" in (await gateway.get("/status/acme/feed.atom"))[1]
    await world.seen_once("ann published")


@with_a_page
async def test_the_card_updates_and_maintenance(page, site, gate):
    await visit(page, site)
    calls = [Call("statuspage_draft", OUTAGE | changes) for changes in ({"page_id": "nowhere"}, {})]
    await say(page, site.model.script(Calls([Call("list_files"), *calls]), Say("Here is a draft.")))
    await expect(page.locator(".drafting").first).to_have_text("Drafting a status page update…")
    gate.opened.set()
    await expect(page.locator(".drafting:visible")).to_have_text([re.compile("No draft was made.*nowhere")])
    card = page.locator(".answer sitrep-draft")
    await expect(card.get_by_role("listitem")).to_have_attribute("title", "Payments · Partial outage")
    await expect(card.locator(".warning").first).to_contain_text("inline code")
    async with page.expect_popup() as opened:
        await card.get_by_role("link", name="Review").click()
    form = await opened.value

    async def publish():
        await form.get_by_label("No, only update").check()
        await button(form, "Publish").click()

    await publish()
    await expect(form.locator("h1")).to_have_text("Published")
    await expect(button(card, "Published")).to_be_disabled()
    await expect(card.get_by_role("link")).to_have_attribute("href", f"{site.url}/status/acme/events/1")
    await page.close()

    # Someone else updates the event while the form is open.
    update = {"type": "incident", "event_id": "1", "title": OUTAGE["title"]}
    (_, closing), (_, late) = [
        await drafted(site, **update, status="monitoring", message="Fixed.") for _ in "ab"
    ]
    restored = {"status": "resolved", "message": "Over.", "components": {"pay": "operational"}}
    _, resolving = await drafted(site, **update, **restored)
    await form.goto(site.url)
    await expect(form.locator("#status-pages a")).to_have_count(2)  # the newest draft, and the page
    await form.get_by_role("link", name=OUTAGE["title"]).click()
    assert form.url == resolving
    await form.get_by_label("Status").select_option("Monitoring")
    await expect(form.locator("#warnings")).to_contain_text("written for “Resolved”")
    await expect(form.locator("#preview")).to_contain_text("Payments · Partial outage")
    for path in ("/status-page/acme", "/status"):
        assert (await form.request.get(site.url + path)).url == f"{site.url}/status/acme"

    await form.goto(closing)
    await form.get_by_label("Status").select_option("Resolved")
    await form.get_by_label("Message").fill("<b>All</b> is well.")
    await expect(form.locator("#warnings")).to_contain_text("back to operational: Payments")
    await expect(form.locator("#preview")).to_contain_text("<b>All</b> is well.")
    other = Announcement(
        **update, status="identified", message="A bad release.", components={"pay": "degraded"}
    )
    await site.core.features["status_pages"].pages["acme"].publish("other", other)
    await publish()
    await expect(form.locator(".card[data-tone=attention]")).to_contain_text("A bad release.")
    await expect(form.get_by_label("Message")).to_have_value("<b>All</b> is well.")
    await form.get_by_label("I have read it").check()
    await publish()
    await expect(form.locator("h1")).to_have_text("Published")
    assert re.search("<h1[^>]*>The event has ended", await (await form.request.get(late)).text())

    start = int(datetime(2100, 1, 1, 2, tzinfo=UTC).timestamp())
    window = {"type": "maintenance", "title": "An upgrade", "status": "scheduled", "message": "Brief pauses."}
    await form.goto((await drafted(site, **window, start_at=start, end_at=start + 3600))[1])
    await expect(form.get_by_label("Starts UTC")).to_have_value("2100-01-01T02:00")
    await expect(form.locator("#preview .window")).to_contain_text("02:00 UTC")
    await expect(form.get_by_label("Start and complete by itself")).to_be_checked()
    await form.get_by_label("Ends").fill("2100-01-01T01:00")
    await expect(form.get_by_role("alert")).to_contain_text("must end after it starts")
    await expect(button(form, "Publish")).to_be_disabled()
    await form.get_by_label("Ends").fill("2100-01-01T04:00")
    assert await fits(form)
    await publish()
    await expect(form.locator("sitrep-draft header")).to_contain_text(re.compile("02:00 UTC → .*04:00 UTC"))
    await form.goto((await drafted(site, **window | {"event_id": "2"}))[1])
    await form.get_by_label("Ends").fill("2100-01-01T05:00")
    await expect(form.locator("#preview .window")).to_contain_text(re.compile("02:00 UTC.*05:00 UTC"))
    await publish()
    public = await form.get_by_role("link", name="See it on the status page").get_attribute("href")
    assert re.search(r"05:00\sUTC", await (await form.request.get(public)).text())
    await form.goto((await drafted(site, **window | {"event_id": "2", "status": "ongoing"}))[1])
    await publish()
    await expect(form.locator("sitrep-draft header")).to_contain_text("In progress")


@without_a_chat
async def test_a_hosted_page_that_is_down_then_slow_and_then_refuses(page, world, monkeypatch):
    async with StatuspageStandin() as service:
        await world.start(members=MEMBERS, status_pages={"acme": service.config()})
        await set_cookie(page, world)
        await Client(world, "api").new()
        site, slow = Site(world), asyncio.Event()
        post = {
            "title": "Slow",
            "status": "identified",
            "message": "Slow.",
            "components": {"api": "degraded"},
        }
        _, url = await drafted(site, type="incident", **post)
        await page.add_init_script(SHORT_PAUSES)
        await page.goto(url)
        await expect(page.get_by_text("the provider adds its own design")).to_be_visible()
        await page.get_by_label("No, only update").check()

        service.is_down = True
        with monkeypatch.context() as later:
            later.setattr(TTLCache, "get", lambda *_: None)
            await page.get_by_label("Message").fill(EDITED)
            await expect(page.locator("#problem")).to_contain_text("cannot be read")
        service.is_down = False

        called = asyncio.Event()

        async def refuse(*_):
            called.set()
            await slow.wait()
            raise PageFailed("the key may only read")

        with monkeypatch.context() as refusing:
            refusing.setattr(site.core.features["status_pages"].pages["acme"], "publish", refuse)
            await button(page, "Publish").click()
            await expect(button(page, "Publishing…")).to_be_disabled()
            await asyncio.wait_for(called.wait(), 30)
            await (watcher := await page.context.new_page()).goto(url)
            await expect(watcher.locator("h1")).to_have_text("Publishing…")
            slow.set()
            await expect(page.locator("#problem")).to_contain_text("the key may only read")
        await watcher.reload()
        await expect(watcher.get_by_role("alert")).to_contain_text("nothing was published")
        await expect(button(page, "Publish")).to_be_enabled()
        await page.keyboard.press("Enter")
        await expect(page.locator("h1")).to_have_text("Published")
        assert (service.texts(), service.notified) == ([EDITED], [])


@with_a_page
async def test_who_may_publish_and_what_becomes_of_a_draft(site, monkeypatch):
    ann, bob, script = await site.signed_in("ann"), await site.signed_in("bob"), site.script()
    session, question = await ann.new(), site.model.script(Call("statuspage_draft", OUTAGE), Say("Ok"))
    await ann.act("message/send", session, content=question)
    (id,) = (await ann.answer(session))["draft_ids"]
    post = {"title": "Slow", "status": "identified", "message": "Slow.", "components": {}}

    async def info(id):
        return await script.get(f"/status-page/draft/info?draft_id={id}")

    async def send(who, id, **changes):
        return await who.post(f"/status-page/draft/{id}/publish", post | {"notify": False} | changes)

    async def read(who, url):
        return await (await who.http.get(url, headers=who.headers)).text()

    pending = (await info(id)).data
    url = pending["review_url"]
    assert (pending["status"], pending["draft"]["message"]) == ("pending", OUTAGE["message"])
    assert (await site.visitor().get(f"/status-page/draft/info?draft_id={id}")).status == 401
    assert (await info("none%00")).refusal == (404, "ResourceNotFound")
    assert "does not exist" in await read(ann, url.replace("/acme", "/other"))
    assert 'id="form"' in await read(ann, url + ").")
    assert "You cannot publish this" in await read(script, url)
    assert (await send(script, id)).status == 403
    assert (await send(ann, id, notify=None)).refusal == (400, "invalid")
    assert "255" in (await send(ann, id, title="t" * 256)).body["error"]["message"]

    first, second = await asyncio.gather(send(ann, id), send(bob, id))
    assert first.data["published_by"] == second.data["published_by"] == (await info(id)).data["published_by"]
    page = site.core.features["status_pages"].pages["acme"]
    assert [event.title for event in (await page.state()).events] == ["Slow"]

    old, url = await drafted(site, type="incident", **post)
    await site.core.store.run(lambda tx: tx.change(DraftRow, {"id": old}, created_at=1))
    assert "over 30 days old" in await read(ann, url)
    assert ((await info(old)).status, (await send(ann, old)).status) == (404, 409)

    void, url = await drafted(site, type="incident", **post)
    await site.core.store.run(lambda tx: tx.change(DraftRow, {"id": void}, state="void"))
    assert "restored from a backup" in await read(ann, url)
    assert ((await info(void)).data["status"], (await send(ann, void)).status) == ("void", 409)

    def failing(error):
        async def fail(*_):
            raise error

        return fail

    lost, url = await drafted(site, type="incident", **post)
    with monkeypatch.context() as outage:
        outage.setattr(page, "state", failing(PageFailed("it is down")))
        assert "cannot be read: it is down" in await read(ann, url)
    monkeypatch.setattr(publishing, "READ_BACK_PAUSES", (0,))
    with monkeypatch.context() as outage:
        outage.setattr(page, "publish", failing(PageUnsure("no answer")))
        assert (await send(ann, lost)).data["status"] == "unknown"
    assert "Outcome unknown" in await read(ann, url)
    await page.publish(lost, Announcement(type="incident", **post))  # it arrives after all
    assert (await ann.post(f"/status-page/draft/{lost}/check", {})).data["status"] == "published"
