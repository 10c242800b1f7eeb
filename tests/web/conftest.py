"""The tests here share one event loop, so that each worker starts Playwright and Chromium once."""

import shutil
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

from tests.api import client
from tests.skipping import need
from tests.web.browser import SKIP_GUARD
from tests.web.site import BOB_TOKEN, Site
from tests.world import world_of

CHROMIUM = "chromium-headless-shell"  # the whole browser would draw its own window for each test
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
CLIPBOARD = ["clipboard-read", "clipboard-write"]
MEMBERS = {"ann": {"role": "responder"}, "bob": {"role": "admin", "api_token": BOB_TOKEN}}

fixture = pytest_asyncio.fixture(loop_scope="session")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent and pytest_asyncio.is_async_test(item):
            item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)


@fixture
async def world(request, tmp_path):
    """The usual one, in the shared loop."""
    async with world_of(tmp_path, *filter(None, getattr(request, "param", "slack").split("+"))) as world:
        yield world


@fixture
async def site(request, tmp_path):
    """With no chat platform. Parametrize it indirectly with tables of settings."""
    async with world_of(tmp_path) as world:
        await world.start(members=MEMBERS, **getattr(request, "param", {}))
        yield (site := Site(world))
        for visitor in site.visitors:
            await visitor.http.close()


@fixture
async def ann(world):
    """Her API client, on a gateway with teams and environments."""
    await client.start(world)
    return client.Client(world, "ann")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    need(CHROMIUM)
    async with async_playwright() as playwright:
        path, flags = shutil.which(CHROMIUM), QUIET + NO_GPU
        async with await playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser


@fixture
async def context(request, browser):
    """A phone, unless it is parametrized with "desktop"."""
    phone = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
    screen = phone if getattr(request, "param", "phone") == "phone" else {"permissions": CLIPBOARD}
    context = await browser.new_context(**screen, timezone_id="Asia/Shanghai")
    await context.add_init_script(SKIP_GUARD)
    faults = []
    context.on("weberror", lambda fault: faults.append(fault.error.message))

    def note_violation(line):
        """An artifact's own are the sandbox at work."""
        if "Content Security Policy" in line.text and "/file/content" not in line.location["url"]:
            faults.append(line.text)

    context.on("console", note_violation)
    yield context
    for each in browser.contexts:
        await each.close()
    assert faults == []


@fixture
async def page(context):
    return await context.new_page()
