"""The Knowledge page."""

from tests.web.browser import MARKUP, button, expect, fits, visit, without_a_chat


@without_a_chat
async def test_a_document_is_added_replaced_and_removed(page, world, ann):
    await visit(page, world, path="/knowledge")
    await page.get_by_role("link", name="Add a document").last.click()
    await page.get_by_label("Name", exact=True).fill("db/主从 切换")
    for text in (f"# One\n{MARKUP}</textarea>", "# Two"):
        await page.get_by_label("The document's text").fill(text)
        await button(page, "Save").click()
        await page.get_by_role("link", name="db/主从 切换.md").click()
        await expect(page.get_by_label("The document's text")).to_have_value(text)
    assert await fits(page)
    await button(page, "Remove").click()
    await button(page.get_by_role("dialog"), "Remove").click()
    await expect(page.get_by_text("Nothing yet.")).to_have_count(2)
    assert await fits(page)
