"""A session's page, in real Chromium."""

import re

import pytest

from core.console import reading
from tests.standins.model import Call, Calls, Say
from tests.web.browser import (
    MARKUP,
    button,
    choose,
    expect,
    fits,
    on_a_desktop,
    say,
    set_cookie,
    sign_in,
    visit,
    without_a_chat,
)
from tests.web.site import Site

pytestmark = without_a_chat

WIDE = "w" * 200
TODOS = [{"content": MARKUP, "status": "completed"}, {"content": "Compare", "status": "in_progress"}]


async def test_a_turn_with_its_queue_steer_and_stop_where_all_text_stays_text(page, world, ann, gate):
    (world.folder / "local" / "log").write_text(f"{MARKUP} {WIDE}")
    look = Calls([Call("read_file", {"path": "log"})], reasoning=f"Hmm. {MARKUP}")
    answer = (
        f"{MARKUP}\n\n[tap](javascript:alert(1)) ![chart](/chart.png) {WIDE}\n\n"
        f"```\n{WIDE}\n```\n\n| host | used |\n|---|--:|\n| {WIDE} | 97% |"
    )
    key = world.model.script(Call("write_todos", {"todos": TODOS}), look, Say(answer))
    await visit(page, world, await ann.new())
    await expect(button(page, "Stop")).to_be_disabled()
    await say(page, f"{MARKUP} {key} {WIDE}")
    await expect(page.locator(".tool:visible").get_by_label("Running")).to_be_visible()
    await expect(page.locator(".plan summary")).to_contain_text("Step 2 of 2")
    await expect(page.locator("#title")).to_contain_text(MARKUP)
    await expect(page.locator(".reasoning .body")).to_be_hidden()
    for folded in (".plan", ".reasoning", ".tool:visible"):
        await page.locator(f"{folded} summary").click()

    queue = page.locator("#queue .gist")
    for text in ("one", "two", "three"):
        await say(page, text)
    await expect(queue).to_have_text(["one", "two", "three"])
    await button(page, "Withdraw").first.click()
    await expect(queue).to_have_text(["two", "three"])
    await button(page, "Clear all").click()
    await expect(page.locator("#queue")).to_be_hidden()
    await say(page, "a typo")
    await button(page, "Edit").click()
    await page.locator("#queue textarea").fill(slow := world.model.script(Say("Too late.", delay=600)))
    await button(page, "Save").click()
    await expect(queue).to_have_text([slow])
    await page.fill("#text", "look at the database")
    await button(page, "Steer").click()
    await expect(page.locator("#toast")).to_contain_text("Noted")

    gate.opened.set()
    await expect(page.locator(".answer")).to_contain_text(MARKUP)
    assert world.model.saw("look at the database")
    await expect(page.locator(".tool:visible pre:visible")).to_contain_text(["log", MARKUP])
    await expect(page.locator(".reasoning .body")).to_have_text(look.reasoning, use_inner_text=True)
    await expect(page.locator(".plan li").get_by_label("Paused")).to_be_visible()
    await expect(page.locator("#standing")).to_contain_text(re.compile(r"\d.* in · \d+ out"))
    await expect(page.locator("#entries .message .text")).to_contain_text(
        [MARKUP, "look at the database", slow]
    )
    await expect(page.locator("#content :is(img, a[href^=javascript], b:text-is('bold'))")).to_have_count(0)
    assert await fits(page)

    await button(page, "Stop").click()
    await expect(page.locator(".answer .badge")).to_have_text("Stopped")
    await expect(button(page, "Stop")).to_be_disabled()
    await expect(page.locator("#title")).to_have_text("A short summary")
    await expect(page.locator(".message")).to_have_count(3)


async def test_nothing_is_lost_or_doubled_by_a_reload_a_lost_receipt_or_a_restart(
    page, world, ann, monkeypatch
):
    monkeypatch.setattr(reading, "TURNS_PER_PAGE", 2)
    answers, said = page.locator(".answer .body"), page.locator(".message .text")
    long = "First finding.\n\n" + "More evidence.\n\n" * 40 + "The end."
    await visit(page, world, session := await ann.new())
    await say(page, first := world.model.script(Say(long, pieces=12, gap=0.3)))
    await expect(page.locator(".stream")).to_contain_text("First finding.")
    await page.fill("#text", "half a thought")
    await page.reload()
    await expect(answers).to_have_text([long])
    await expect(page.locator(".stream")).to_have_count(0)
    await expect(page.locator("#text")).to_have_value("half a thought")

    async def lose_receipt(route):
        await route.fetch()
        await route.abort()

    # One route to the end: a request that is on its way while a route is removed may pass unseen.
    is_cut, resumed = True, []

    async def stream(route):
        if is_cut:
            await route.abort()
        else:
            resumed.append(route.request.url)
            await route.continue_()

    await page.route("**/session/events?*", stream)
    await world.gateway.stop()
    await say(page, second := world.model.script(Say(long.replace("First", "Second"))))
    await expect(page.locator("[data-state=not_sent] .text")).to_have_text(second)
    await expect(page.locator("#offline")).to_be_visible()
    await world.gateway.start()
    await page.route("**/message/send", lose_receipt, times=1)
    async with page.expect_event("requestfailed", lambda request: request.url.endswith("/send")):
        await button(page, "Try again").click()
    await ann.entry(session, type="message", content=second)
    await button(page, "Try again").click()
    await expect(page.locator("#outgoing .meta")).to_have_text("Sent")
    await ann.answered(session, text="While away.")
    is_cut = False
    await expect(answers).to_contain_text(["First", "Second", "While away."])
    assert "cursor=" in resumed[0]
    await expect(said).to_have_text([first, second, re.compile("job")])
    await expect(page.locator("#offline")).to_be_hidden()

    await page.route("**/message/send", lambda route: route.abort(), times=1)
    await say(page, "kept over a reload")
    await expect(page.locator("[data-state=not_sent]")).to_be_visible()
    await page.unroute_all()  # a route turns the cache off
    await page.reload()
    await expect(said).to_have_text([second, re.compile("job"), "kept over a reload"])
    await button(page, "Discard").click()

    # Neither earlier nor new entries move the reader.
    await page.locator("#scroller").evaluate("node => node.scrollTo(0, 0)")
    top = (await page.get_by_text("Second finding.").bounding_box())["y"]
    await button(page, "Show earlier messages").click()
    await ann.answered(session, text="Just in.")
    await expect(answers).to_contain_text(["First", "Second", "While away.", "Just in."])
    assert (await page.get_by_text("Second finding.").bounding_box())["y"] == pytest.approx(top, abs=2)
    await page.get_by_role("button", name="Jump to latest").click()
    await expect(page.get_by_text("Just in.")).to_be_in_viewport()


async def test_what_was_being_written_outlasts_a_sign_in_that_ends(page, world, ann):
    await visit(page, world, session := await ann.new())
    tries = []

    async def fail(route):
        """The sign-in ends only now, or any other request might leave the page before the click."""
        tries.append(route)
        if len(tries) == 1:
            await route.abort()
        else:
            await page.context.clear_cookies()
            await route.continue_()

    await page.route("**/message/send", fail)
    await say(page, question := world.model.script(Say("Once.")))
    await expect(page.locator("[data-state=not_sent]")).to_be_visible()
    await page.fill("#text", "half a thought")
    await button(page, "Try again").click()
    await expect(page.get_by_text("kept in this tab")).to_be_visible()
    await page.unroute_all()

    await set_cookie(page, world)  # as another tab would
    await page.evaluate("dispatchEvent(new Event('focus'))")
    await expect(page.locator("#text")).to_have_value("half a thought")
    await expect(page.locator("[data-state=not_sent]")).to_contain_text("Trying again is safe")
    await button(page, "Try again").click()
    await expect(page.locator(".answer .body")).to_have_text("Once.")
    assert [each["content"] for each in await ann.entries(session, "message")] == [question]


@on_a_desktop
async def test_retry_rewind_fork_feedback_and_share(page, world, ann):
    answers, dialog = page.locator(".answer .body"), page.get_by_role("dialog")
    await ann.answered(session := await ann.new(), text="One.")
    await visit(page, world, session)
    await button(page, "Retry").click()
    await expect(answers).to_have_text(["One.", "One."])
    await button(page.locator(".answer").first, "Copy").click()
    await expect(page.locator("#toast")).to_have_text("Copied")
    assert await page.evaluate("navigator.clipboard.readText()") == "One."

    await say(page, world.model.script(Say("Too late.", delay=600)))
    await expect(button(page, "Edit and rewind")).to_have_count(3)
    await button(page, "Edit and rewind").last.click()
    await button(page, "Send and rewind").click()
    await expect(page.locator("#toast")).to_contain_text("still active")
    await button(page, "Fork from here").first.click()
    await expect(page.locator("#toast")).to_contain_text("still working")
    await button(page, "Edit and rewind").nth(1).click()
    await say(page, world.model.script(Say("Two.")))
    await expect(answers).to_have_text(["One.", "Two."])
    await expect(page.locator(".mark")).to_contain_text("Turns hidden: 2")
    await expect(page.locator("#text")).to_have_value("")

    await button(page, "Helpful").click()
    await expect(button(page, "Helpful")).to_have_attribute("aria-pressed", "true")
    await button(page, "Not helpful").click()
    await dialog.get_by_label("Wrong diagnosis").check()
    await dialog.get_by_label("Anything to add?").fill("It was DNS.")
    await button(dialog, "Send feedback").click()
    await expect(button(page, "Not helpful")).to_have_attribute("aria-pressed", "true")
    given = {"rating": "down", "reasons": ["wrong_diagnosis"], "comment": "It was DNS."}
    assert (await ann("get", session))["feedback"] == given

    await button(page, "Fork from here").first.click()
    await dialog.get_by_label("Environment").select_option("staging")
    await button(dialog, "Fork").click()
    await expect(page.locator("#standing")).to_contain_text("staging")
    await expect(answers).to_have_text(["One."])
    await page.get_by_role("link", name="Forked from").click()
    await expect(answers).to_have_text(["One.", "Two."])

    await choose(page, "Share")
    await button(dialog, "Copy link").click()
    await expect(page.locator("#toast")).to_contain_text("copied")
    link = await page.evaluate("navigator.clipboard.readText()")
    assert link == (await ann("get", session))["share_url"]
    await expect(page.locator("#standing")).to_contain_text("Shared")
    await choose(page, "Share")
    await button(dialog, "Revoke link").click()
    await expect(page.locator("#standing")).not_to_contain_text("Shared")
    assert not (await ann("get", session))["share_url"]

    await page.goto("about:blank")
    await page.context.clear_cookies()
    await page.goto((await ann("share", session))["share_url"])
    await expect(page.get_by_text("sitrep login NAME")).to_be_visible()  # its token signs nobody in
    await page.goto("about:blank")
    await sign_in(page, await Site(world).link("bob"))
    await expect(answers).to_have_text(["One.", "Two."])
    await expect(page.get_by_text("to read only")).to_be_visible()
    for absent in (page.locator("#text"), button(page, "Retry").first, page.get_by_label("More actions")):
        await expect(absent).to_be_hidden()
    await button(page, "Fork into a new session").click()
    await button(dialog, "Fork").click()
    await expect(page.locator("#text")).to_be_visible()
