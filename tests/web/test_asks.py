"""Asks in real Chromium, at a phone's width."""

from tests.flows.asking import question
from tests.standins.model import Say
from tests.web.browser import button, expect, fits, guarded, say, visit, without_a_chat
from tests.world import word


@without_a_chat
async def test_each_kind_is_answered_on_its_card_and_by_typing(page, world, ann):
    card = page.locator('.card[data-kind="ask"]')

    async def ask(kind, **arguments):
        await ann.ask(session, question(kind, **arguments), Say(done := word()))
        await expect(card).to_be_visible()
        assert await fits(page)
        return page.get_by_text(done)

    await visit(page, world, session := await ann.new())
    async with guarded(page):
        done = await ask("choice")
        await button(card, "Roll back").focus()
        await page.keyboard.press("ArrowDown")
        await page.keyboard.press("Enter")
    await expect(done).to_be_visible()

    done = await ask("choice", multiple=True)
    await card.get_by_label("Roll back").check()
    await card.get_by_label("Wait").check()
    await button(card, "Send").click()
    await expect(done).to_be_visible()

    done = await ask("text")
    await card.get_by_label("Your answer").fill("<b>since 3</b>")
    await expect(card).to_contain_text("14 of 500")
    await button(card, "Send").click()
    await expect(done).to_be_visible()
    await expect(page.get_by_text("→ <b>since 3</b>")).to_be_visible()

    # What is being typed survives an update, and a press that got no reply.
    done = await ask("form")
    await card.get_by_label("eu").check()
    await card.get_by_label("Reason").fill("lo")
    await ann("rename", session, title="Renamed meanwhile")
    await expect(page.locator("#title")).to_have_text("Renamed meanwhile")
    await page.keyboard.type("ad")
    await page.route("**/session/press", lambda route: route.abort(), times=1)
    await button(card, "Send").click()
    await expect(card.get_by_role("alert")).to_contain_text("Trying again is safe")
    await button(card, "Send").click()
    await expect(done).to_be_visible()
    for answer in ("Scale up", "Roll back\nWait", "<b>since 3</b>", "Reason: load\nRegion: eu\nNotify: off"):
        assert world.model.saw(f"answered: {answer}", "tool")

    for kind, text in [("permission", "deny"), ("choice", "３")]:
        done = await ask(kind)
        await say(page, text)
        await expect(done).to_be_visible()
    for answer in ("ann denied", "answered: Wait"):
        assert world.model.saw(answer, "tool")
    await expect(page.locator("#outgoing")).to_be_empty()
