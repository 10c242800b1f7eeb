"""The tests here share one event loop, so that each worker starts Playwright and Chromium once."""

import shutil
import socket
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
# Fewer processes, and a tab keeps its frame from page to page.
FRUGAL = [
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
    "--enable-features=NetworkServiceInProcess2,RenderDocument:level/crashed-frame",
    "--in-process-gpu",
]
SCREENS = {
    "phone": {"viewport": {"width": 360, "height": 844}, "is_mobile": True, "has_touch": True},
    "desktop": {"permissions": ["clipboard-read", "clipboard-write"]},
}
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


@pytest.fixture(scope="session")
def port():
    """While this socket holds it, only a server that asks for it by number gets it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(autouse=True)
def one_origin(port, monkeypatch):
    """For all gateways, so that the browser fetches and compiles the static files once."""
    monkeypatch.setattr("tests.gateway.free_port", lambda: port)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    need(CHROMIUM)
    async with async_playwright() as playwright:
        path, flags = shutil.which(CHROMIUM), QUIET + NO_GPU + FRUGAL
        async with await playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser


@pytest.fixture(scope="session")
def shared_contexts():
    """By screen. Each has a blank first tab, which keeps its process and what that has compiled."""
    return {}


async def new_context(browser, screen):
    context = await browser.new_context(
        **SCREENS[screen], timezone_id="Asia/Shanghai", reduced_motion="reduce"
    )
    await context.add_init_script(SKIP_GUARD)
    return context


@fixture
async def context(request, browser, shared_contexts, port):
    """A phone, unless it is parametrized with "desktop". Only its cache is left from other tests."""
    screen, faults = getattr(request, "param", "phone"), []
    if request.node.get_closest_marker("own_context"):
        context = await new_context(browser, screen)
    elif not (context := shared_contexts.get(screen)):
        context = shared_contexts[screen] = await new_context(browser, screen)
        await context.new_page()

    def note_error(fault):
        faults.append(fault.error.message)

    def note_violation(line):
        """An artifact's own are the sandbox at work."""
        if "Content Security Policy" in line.text and "/file/content" not in line.location["url"]:
            faults.append(line.text)

    context.on("weberror", note_error)
    context.on("console", note_violation)
    yield context
    context.remove_listener("weberror", note_error)
    context.remove_listener("console", note_violation)
    for each in browser.contexts:
        if each not in shared_contexts.values():
            await each.close()
        elif each is context:
            await clear(context, f"http://127.0.0.1:{port}")
    assert faults == []


async def clear(context, origin):
    blank, *others = context.pages
    for each in others:
        await each.close()
    await context.clear_cookies()
    devtools = await context.new_cdp_session(blank)
    await devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage"})
    await devtools.detach()


@fixture
async def page(context):
    return await context.new_page()
