"""What a person does on a page."""

from contextlib import asynccontextmanager

import pytest
from playwright import async_api

from bot.web.auth import COOKIE
from tests.web.site import Site

async_api.expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
# `taps.js` holds a changed control for a second, against double taps. This ends that second at once.
SKIP_GUARD = """{
  const later = setTimeout;
  window.setTimeout = (work, ms, ...given) =>
    given[0] instanceof Element && !window.keepGuard
      ? queueMicrotask(() => work(...given))
      : later(work, ms, ...given);
}"""
FITS = "[...document.querySelectorAll('html, .scrolls')].every(n => n.scrollWidth <= n.clientWidth)"

on_a_desktop = pytest.mark.parametrize("context", ["desktop"], indirect=True)
# For a test that changes its context for good, as a service worker does.
own_context = pytest.mark.own_context
without_a_chat = pytest.mark.parametrize("world", [""], indirect=True)


class Assertions:
    """Playwright's, with cheaper waits: at each miss, its own describe the whole page, except for lists."""

    def __init__(self, locator):
        self.locator, self.plain = locator, async_api.expect(locator)

    def __getattr__(self, name):
        return getattr(self.plain, name)

    async def to_be_visible(self):
        await self.locator.wait_for()

    async def to_have_text(self, text, **options):
        await self.plain.to_have_text(text if isinstance(text, list) else [text], **options)

    async def to_contain_text(self, text):
        await self.plain.to_contain_text(text if isinstance(text, list) else [text])
        assert isinstance(text, list) or await self.locator.count() == 1


expect = Assertions


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@asynccontextmanager
async def guarded(page):
    """With the guard against double taps at work."""
    await page.evaluate("window.keepGuard = true")
    yield
    await page.evaluate("window.keepGuard = false")


async def sign_in(page, link):
    await page.goto(link)
    await button(page, "Sign in").click()
    await page.wait_for_url(lambda url: "/login" not in url)


async def set_cookie(page, world, name="ann"):
    """Signs in without the sign-in page."""
    site = Site(world)
    token = (await site.link(name)).partition("#")[2]
    value = await site.core.store.run(lambda tx: site.core.signins.redeem(tx, token))
    await page.context.add_cookies([{"name": COOKIE, "value": value, "url": site.url, "httpOnly": True}])


async def visit(page, world, session=None, name="ann", *, path="/"):
    """Open that session or path, signed in."""
    await set_cookie(page, world, name)
    await page.goto(world.gateway.url + (f"/sessions/{session}" if session else path))
    if session:
        await page.locator("#entries[data-loaded]").wait_for(state="attached")


async def say(page, text):
    await page.fill("#text", text)
    await page.press("#text", "Control+Enter")


async def choose(page, action):
    """From the session's menu."""
    await page.get_by_label("More actions").click()
    await button(page.locator("#actions"), action).click()


async def fits(page):
    """Nothing scrolls sideways."""
    return await page.evaluate(FITS)
