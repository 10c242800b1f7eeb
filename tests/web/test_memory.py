"""The Memory page."""

from tests.flows.test_memory import saved
from tests.web.browser import MARKUP, button, expect, fits, visit, without_a_chat


@without_a_chat
async def test_a_note_is_found_edited_and_forgotten_by_keyboard(page, world, ann):
    await saved(world, "everyone", *(f"Restart host{number}" for number in range(50)), MARKUP, "x" * 500)
    await saved(world, "team:payments", "支付从库总是延迟，凌晨 3 点的告警可以先看 pg_stat_replication。")
    await saved(world, "person:member:ann", "I am on leave in March.\nAsk Pam.")
    await visit(page, world, path="/memory")
    notes = page.get_by_role("article")
    await expect(notes.nth(3)).to_contain_text(MARKUP)
    assert await fits(page)
    await button(page, "Show more").click()
    await expect(notes).to_have_count(54)

    await page.get_by_label("Search notes").fill("从库")
    await expect(notes).to_have_count(1)
    await button(page, "Edit").press("Enter")
    await page.keyboard.insert_text("y" * 500)
    await button(page, "Save").press("Enter")
    await expect(notes.get_by_role("alert")).to_contain_text("at most 500")
    await page.get_by_label("The note's text").fill("主库")
    await button(page, "Save").press("Enter")
    await expect(notes).to_contain_text("edited by ann")
    await expect(button(page, "Edit")).to_be_focused()

    for key in ("Tab", "Enter", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_text("No note matches.")).to_be_visible()
    assert (await ann("/memory/list"))["total"] == 53
