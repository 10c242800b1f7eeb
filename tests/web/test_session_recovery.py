"""What a session's page keeps, undoes and folds, at a phone's width."""

import re

from tests.api.client import Client
from tests.flows.asking import TOUCH, question, runs
from tests.standins.model import Call, Calls, Say
from tests.web.browser import button, choose, expect, fits, say, visit, without_a_chat

pytestmark = without_a_chat

ERROR = "Traceback:\n  File <b>pay.py</b>\nKeyError"


async def test_typing_is_kept_and_withdraw_archive_and_back_can_be_taken_back(page, world, ann):
    (world.folder / "local" / "log").write_text("fine")
    reads = Calls([Call("read_file", {"path": "log"}), Call("read_file", {"path": "no"}), Call("list_files")])
    session, answer = await ann.new(), page.get_by_label("Your answer")
    _, table = await ann.upload(session, "lat.csv", b"ms\n=1+2\n")
    await ann.ask(session, reads, question("text"), Say("Never.", delay=600), files=[table])
    await visit(page, world, session)
    await expect(page.locator(".tool-group > summary")).to_have_text("2 file reads · 1 file searchFailed 1")
    await expect(page.locator(".tool-group .tool").first).to_be_hidden()
    await page.locator(".tool-group > summary").press("Enter")
    await expect(page.locator(".tool-group .tool:visible")).to_have_count(3)

    await answer.fill(ERROR)
    await answer.press("Enter")
    await page.reload()
    await expect(answer).to_have_value(ERROR + "\n")
    await button(page, "Skip").click()
    await expect(page.locator(".unsent pre")).to_have_text(ERROR)
    await button(page, "Put it in the message box").click()
    await page.press("#text", "Enter")
    await expect(page.locator("#text")).to_have_value(ERROR + "\n\n")

    queue = page.locator("#queue .gist")
    for text in ("one", "two"):
        await say(page, text)
    await expect(queue).to_have_text(["one", "two"])
    await button(page, "Withdraw").first.click()
    await expect(queue).to_have_text(["two"])
    await expect(button(page, "Undo")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(queue).to_have_text(["one", "two"])
    await button(page, "Edit").first.click()
    await page.keyboard.type("half ")
    typed = await page.locator("#queue textarea").input_value()
    await page.reload()
    await expect(page.locator("#queue textarea")).to_have_value(typed)
    await page.keyboard.press("Escape")
    await button(page, "Clear all").click()
    await expect(queue).to_have_count(0)
    await button(page, "Stop").click()
    await expect(page.locator(".answer .badge")).to_have_text("Stopped")

    await page.get_by_role("button", name="lat.csv").click()
    async with page.expect_download() as download:
        await page.get_by_label("Download").click()
    saved = await download.value
    assert (saved.suggested_filename, (await saved.path()).read_text()) == ("lat.csv", "ms\n'=1+2\n")
    await page.go_back()
    await expect(page.locator("#side")).to_be_hidden()
    assert page.url.endswith(session) and await fits(page)

    await choose(page, "Rename")
    await page.fill("#new-title", "Ärger")
    await page.reload()
    await expect(page.locator("#new-title")).to_have_value("Ärger")
    await page.press("#new-title", "Enter")
    await expect(page.locator("#title")).to_have_text("Ärger")
    await choose(page, "Archive")
    await expect(page.locator("#standing")).to_contain_text("Archived")
    await button(page, "Undo").click()
    await expect(page.locator("#standing")).not_to_contain_text("Archived")
    await ann("archive", session)
    await page.locator("#open-sidebar").click()
    await page.get_by_label("Search sessions").fill("ärger")
    await expect(button(page, "Show archived matches")).to_be_visible()
    await button(page, "Show archived matches").click()
    await expect(page.locator("#sessions")).to_contain_text("Ärger")
    await page.go_back()
    await choose(page, "Fork")
    await button(page.get_by_role("dialog"), "Fork").click()
    await expect(page.locator("#title")).to_have_text("Fork 1: Ärger")


async def test_a_member_carries_a_change_to_where_a_responder_approves_it(page, world, ann):
    bob = Client(world, "bob")
    await bob.answered(personal := await bob.new(), Call("remember", {"text": "I am on leave in May"}))
    await bob.answered(personal, TOUCH, text="It needs a responder.")
    await visit(page, world, personal, "bob")
    await expect(page.locator("#needs-team")).to_be_visible()
    await button(page.locator("#needs-team"), "Carry to a team").click()
    await expect(page.get_by_role("dialog")).to_contain_text("Anyone signed in can read it.")
    await button(page, "Carry it over").click()
    await page.wait_for_url(lambda url: personal not in url)
    await expect(page.locator(".answer")).to_have_count(2)
    carried = re.search(r"s_\w+", page.url)[0]
    assert "on leave" not in str(await ann("export", carried)) + str(world.model.requests[-1])
    assert (await ann.refused("get", personal))[0] == 404

    turn = await bob.ask(carried, TOUCH, Say("Done."))
    await ann(
        "ask/answer", carried, ask_id=(await ann.entry(carried, type="ask"))["ask_id"], decision="allow"
    )
    await ann.entry(carried, type="answer", invocation_id=turn)
    assert runs(world) == {"local": 1}
