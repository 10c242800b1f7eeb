"""Home, a new session and the session list, in real Chromium."""

import re
import socket

import pytest
from sqlmodel import update

from core.store.tables import Session
from tests.flows.asking import TOUCH, question, runs
from tests.standins.model import Say
from tests.web.browser import (
    button,
    choose,
    expect,
    fits,
    guarded,
    on_a_desktop,
    say,
    sign_in,
    visit,
    without_a_chat,
)


@pytest.mark.parametrize("site", [{"model": None}], indirect=True)
async def test_a_first_visit_without_a_model(page, site):
    link = await site.link("ann")
    await sign_in(page, link + ").")
    await expect(page.get_by_text("No model is set")).to_be_visible()
    await expect(page.locator("#environments")).to_have_text("localUp")

    await say(page, "why is it slow?")
    await expect(page.locator("#refusal pre")).to_contain_text("base_url")
    await expect(page.locator("#text")).to_have_value("why is it slow?")
    assert await fits(page)
    assert (await (await site.signed_in("ann")).act("list")).data["sessions"] == []

    await page.fill("#text", "/ch")
    await expect(page.get_by_role("option", selected=True).filter(has_text="/check")).to_be_visible()
    await page.keyboard.press("Enter")
    await expect(page.locator("#text")).to_have_value("/check ")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("#entries")).to_contain_text(socket.gethostname())
    await expect(page.locator("#entries")).to_contain_text("% CPU")
    await expect(page.locator("#title")).to_have_text(re.compile(r"/check · .*\d\d:\d\d"))

    # Enter neither ends an input method's word by sending it, nor sends what is too long.
    await page.focus("#text")
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Input.imeSetComposition", {"text": "cipan", "selectionStart": 5, "selectionEnd": 5})
    await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    await page.keyboard.insert_text("磁盘")
    await page.keyboard.press("Shift+Enter")
    await expect(page.locator("#text")).to_have_value("磁盘\n")
    await say(page, "x" * 20_001)
    await expect(page.locator("#toast")).to_contain_text("20,000")
    await expect(page.locator("#text")).to_have_value("x" * 20_001)

    await say(page, "and now?")
    await expect(page.locator("[data-state=not_sent] pre")).to_contain_text("base_url")
    await button(page, "Edit").click()
    await expect(page.locator("#text")).to_have_value("and now?")
    await expect(page.locator(".message .text")).to_have_text(["/check"])

    await button(page, "Menu and sessions").click()
    await button(page, "Switch between light and dark").click()
    await button(page, "中文").click()
    await button(page, "菜单与会话").click()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await button(page, "退出登录").click()
    await button(page, "English").click()
    await expect(page.get_by_text("Or run this")).to_be_visible()
    await page.goto(link)
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_contain_text("has been used")


@pytest.mark.parametrize("world", ["slack"], indirect=True)
async def test_a_new_sessions_approval_is_given_on_home_and_a_chats_card_leads_to_its_session(
    page, world, ann
):
    await visit(page, world)
    await expect(page.locator("#platforms")).to_contain_text(re.compile("slack.*Up"))
    await expect(page.get_by_text("Nothing is waiting for you.")).to_be_visible()
    await button(page, "Menu and sessions").click()
    await page.get_by_role("link", name="New session").click()
    for starter, held in [("Cut alert noise", "^Which alerts"), ("Do a health check", "^Check disk")]:
        await page.get_by_role("button", name=starter).click()
        await expect(page.locator("#text")).to_have_value(re.compile(held))
    await page.fill("#text", "On db-1:")
    await page.get_by_role("button", name="Do a health check").click()
    await expect(page.locator("#text")).to_have_value(re.compile("^On db-1:\nCheck disk"))
    assert await ann.listed() == []

    world.model.script(TOUCH, Say("It ran."), key="Check disk")
    await page.locator("#composer [name=team]").select_option("payments")
    await page.locator("#composer [name=environment]").select_option("prod")
    await expect(page.get_by_text("Anyone signed in can read it.")).to_be_visible()
    await button(page, "Send").click()
    await expect(page.locator("#standing")).to_contain_text("WaitingEnvironment prodTeam payments")
    await ann.ask(other := await ann.new(), question("choice"), Say("Scaling."))
    await ann.entry(other, type="ask")

    await page.goto(world.gateway.url)
    await expect(page.locator("#composer [name=team]")).to_have_value("payments")
    approval, choice = (page.locator(".need").nth(n) for n in (0, 1))
    await expect(approval.get_by_role("timer")).to_have_text(re.compile("Expires in (29|30) min"))
    async with guarded(page):
        await button(approval, "Always allow").dblclick(delay=150)
    await expect(button(approval, "Always allow: tap again")).to_be_visible()
    assert not runs(world) and await fits(page)
    top = await choice.evaluate("node => node.offsetTop")
    await button(approval, "Always allow: tap again").click()
    await expect(approval).to_contain_text("no longer needs you")
    assert await choice.evaluate("node => node.offsetTop") == top
    await button(choice, "Scale up").click()
    await ann.entry(other, type="answer", content="Scaling.")
    await approval.get_by_role("link").click()
    await expect(page.get_by_text("Allowed by ann, for an hour")).to_be_visible()
    await expect(page.locator(".answer .body")).to_have_text("It ran.")
    assert runs(world) == {"prod": 1}

    await world.ask(Say("Seen from Slack."))
    await page.goto(re.search(r"http\S+/sessions/\w+", (await world.seen("Seen from Slack.")).text)[0])
    await expect(page.locator(".message .meta")).to_contain_text("slack")
    await expect(page.locator(".answer .body")).to_have_text("Seen from Slack.")


@on_a_desktop
@without_a_chat
async def test_the_list_and_managing_a_session(page, world, ann):
    async def titled(title, **body):
        await ann("rename", session := await ann.new(**body), title=title)
        return session

    for number in range(30):
        await titled(f"old {number}")
    await world.gateway.core.store.run(
        lambda tx: tx.exec(update(Session).values(updated_at=Session.updated_at - 2 * 86400))
    )
    await ann.ask(await titled("busy"), Say("Never.", delay=600))
    await ann.ask(asking := await titled("asking", team="payments"), question("text"))
    await ann.entry(asking, type="ask")
    await ann.answered(await titled("news"))
    await visit(page, world)
    names, rows = page.locator("#sessions .name"), page.locator("#sessions li")
    await expect(rows.filter(has_text="busy").get_by_label("Working")).to_be_visible()
    await expect(rows.filter(has_text="asking")).to_contain_text("Waiting")
    await expect(rows.filter(has_text="news").get_by_label("Unread")).to_be_visible()
    await expect(names).to_have_count(30)
    await button(page, "Show more").click()
    await expect(names).to_have_count(33)

    await page.get_by_label("Search sessions").fill("OLD 17")
    await expect(names).to_have_text(["old 17"])
    await rows.get_by_role("link").focus()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(rows.get_by_label("Pinned")).to_be_visible()
    await page.get_by_label("Search sessions").fill("nothing like it")
    await expect(page.get_by_text("No session matches.")).to_be_visible()
    await button(page, "Filters").click()
    await button(page, "Reset").click()
    await expect(names.nth(1)).to_have_text("old 17")  # below the one that waits
    await page.get_by_label("Last active").select_option("24h")
    await expect(names).to_have_text(["asking", "news", "busy"])
    await page.get_by_label("Scope").select_option("team")
    await page.get_by_role("checkbox", name="payments").check()
    await expect(names).to_have_text(["asking"])
    await page.get_by_label("Scope").select_option("personal")
    await expect(names).to_have_text(["news", "busy"])

    await page.get_by_role("link", name="news").click()
    await expect(page.locator(".answer")).to_be_visible()
    await expect(names).to_have_text(["news", "busy"])
    await expect(rows.get_by_label("Unread")).to_have_count(0)
    for typed, key in (("dropped", "Escape"), ("n" * 61, "Enter")):
        await button(page, "news").click()
        await page.keyboard.insert_text(typed)
        await page.keyboard.press(key)
    await expect(names).to_have_text(["n" * 60, "busy"])
    await choose(page, "Archive")
    await expect(names).to_have_text(["busy"])
    await button(page, "Filters").click()
    await page.get_by_label("State").select_option("archived")
    await expect(names).to_have_text(["n" * 60])
    address = page.url
    await choose(page, "Delete")
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.get_by_role("heading", name="Needs you")).to_be_visible()
    await page.goto(address)
    await expect(page.get_by_role("alert")).to_contain_text("no such session")
    await expect(names).to_have_count(0)
