"""The Members page, and asking for access in the console."""

from bot import login, settings
from tests.flows import asking
from tests.web.browser import button, expect, fits, visit


async def test_access_is_asked_for_granted_changed_and_taken_by_keyboard(page, world):
    await asking.start(world)
    await visit(page, world, name="ada", path="/members")
    await page.get_by_label("Their id").fill(world.im.user_id("bob"))
    await page.reload()
    await expect(page.get_by_label("Their id")).to_have_value(world.im.user_id("bob"))
    await page.locator("#add-member").get_by_label("Role").select_option("member")
    await page.get_by_label("Their id").press("Enter")
    bob = page.locator("#members").get_by_role("group", name="bob")
    await expect(bob).to_contain_text("member, in no team")

    url, link = world.gateway.url, await login.link_for(settings.load(world.gateway.file), "bob")
    await page.goto("about:blank")
    await page.request.post(f"{url}/login", data={"token": link.partition("#")[2]}, headers={"Origin": url})
    await page.goto(f"{url}/members")
    await page.evaluate(
        """async () => {
            const { src } = document.querySelector("[src$='access.js']");
            const { api } = await import(new URL("page.js", src));
            await api("session/create", { team: "payments" }).catch(() => {});
        }"""
    )
    await button(page.locator("#access"), "Ask for access").press("Enter")
    await expect(page.get_by_text("I have asked the admins")).to_be_visible()

    await visit(page, world, name="ada")
    await page.get_by_role("link", name="Members waiting for an admin: 1").press("Enter")
    await expect(bob).to_be_visible()
    await button(page, "Grant").press("Enter")
    await expect(bob).to_contain_text("member of payments")
    await page.keyboard.press("Enter")
    await bob.get_by_label("Role").select_option("responder")
    await bob.get_by_label("search").press("Space")
    assert await fits(page)
    await button(page, "Save").press("Enter")
    await expect(bob).to_contain_text("responder of payments, search")
    for key in ("Tab", "Enter", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(bob).to_have_count(0)
