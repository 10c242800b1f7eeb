"""The Postmortem and Insight pages."""

import time

from tests.flows.alerting import alert, fire, start
from tests.web.browser import MARKUP, button, expect, fits, visit
from tests.web.site import Site


async def test_a_draft_is_edited_and_downloaded_and_overwrites_nobody(page, world):
    await start(world, model=None)
    await fire(world, alert(at=time.time() - 90, service=MARKUP))
    await visit(page, world, path="/incidents/1")
    await page.get_by_role("link", name="Postmortem and action items").click()
    await button(page, "Draft it").press("Enter")
    await expect(page.get_by_role("article")).to_contain_text(MARKUP)
    assert await fits(page)

    await button(page, "Edit").press("Enter")
    await page.keyboard.insert_text("Mine\n")
    ann = await Site(world).signed_in("ann")  # on another device
    async with ann.http:
        await ann.post("/safari/postmortem/save", {"incident": 1, "version": 1, "text": "Theirs"})
    await button(page, "Save").press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("has saved a newer version")
    await button(page, "Save mine over it").press("Enter")
    await expect(page.get_by_role("article")).to_contain_text("Mine")
    await expect(page.get_by_role("link", name="Version 2, edited by ann")).to_be_visible()

    await page.get_by_label("New action item").fill("Raise the pool")
    await page.keyboard.press("Enter")
    await page.get_by_label("#1 State").select_option("done")
    await expect(page.locator(".item")).to_have_attribute("data-state", "done")
    text = await (await page.request.get(f"{page.url}.md")).text()
    assert text.startswith("Mine\n# Postmortem") and "Raise the pool · ann · done" in text

    await page.goto(f"{world.gateway.url}/insight")
    await expect(page.get_by_role("term").filter(has_text=MARKUP)).to_be_visible()
    assert await fits(page)
