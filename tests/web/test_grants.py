"""From the authorisation card to its page and back, in real Chromium at a phone's width."""

from adapters.mcp.catalog import name_of
from tests.flows import asking
from tests.standins.mcp_server import OverHttp
from tests.standins.model import Call, Say
from tests.web.browser import button, expect, fits, visit
from tests.world import word

KEY = "first-key-0123456789"


async def test_a_key_and_then_oauth_are_given_on_the_page(page, world):
    async with OverHttp("key", KEY) as deploys, OverHttp("oauth") as tickets:
        servers = {"deploys": deploys.config(help_url=deploys.url), "工单 (eu)": tickets.config()}
        await asking.start(world, mcp=servers)
        await world.ask(Call("mcp_connect_deploys"), Call(name_of("工单 (eu)", None)), Say(done := word()))
        await world.card_with("Skip")

        await visit(page, world, path="/grants/deploys")
        await page.get_by_label("API key or token").fill("wrong-key-0123456789")
        await page.evaluate("window.keepGuard = true")  # until the page is left
        await button(page, "Save").click()
        await expect(page.get_by_role("alert")).to_contain_text("refused that key")
        assert await fits(page)
        await page.get_by_label("API key or token").fill(KEY)
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("The task goes on")).to_be_visible()

        await page.goto(world.gateway.url)
        await page.goto(
            await page.get_by_role("link", name="Authorise it in the console").get_attribute("href")
        )
        await button(page, "Authorise").click()
        await expect(button(page, "Continue")).to_be_visible()
        assert await fits(page) and not world.showing(done)
        await button(page, "Continue").click()
        await world.seen(done)

        await expect(page.get_by_text("The task goes on")).to_be_visible()
        await button(page, "Remove").click()
        await expect(page.locator(".grant .badge")).to_have_text(["Authorised", "Not authorised"])
