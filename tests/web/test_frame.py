"""What all pages share."""

from playwright.async_api import expect

from tests.web.browser import fits, visit


async def test_the_menu_leads_to_every_page_and_a_wrong_address_leads_back(page, site):
    await page.set_viewport_size({"width": 360, "height": 640})
    await visit(page, site, name="bob")
    for path in await page.locator("#sidebar nav a").evaluate_all("all => all.map(each => each.pathname)"):
        assert (await page.goto(site.url + path)).ok and await fits(page), path
        await expect(page.locator("nav [aria-current=page]")).to_have_attribute("href", path)

    assert (await page.goto(f"{site.url}/incident")).status == 404
    await expect(page.get_by_role("link", name="Back to Sitrep")).to_be_visible()
    assert await site.gateway.get("/incident") == (404, "404: Not Found")
