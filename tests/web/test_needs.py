"""Waiting sessions, installing and notifications, on a phone."""

import json

import pytest

from tests.api import client
from tests.flows.asking import TOUCH, question
from tests.standins.base import until
from tests.standins.model import Calls, Say
from tests.standins.push_service import PushService
from tests.web.browser import MARKUP, button, expect, fits, own_context, sign_in, visit, without_a_chat
from tests.web.site import Site
from tests.web.test_incidents import ALERTS, fire

# In place of the browser's own, which would contact its vendor's push service.
SUBSCRIBING = """{
  const stored = () => JSON.parse(localStorage.getItem("stand-in"));
  const wrapped = (given) => given && {
    options: { applicationServerKey: new Uint8Array(given.key) },
    toJSON: () => given.subscription,
    unsubscribe: async () => localStorage.removeItem("stand-in"),
  };
  PushManager.prototype.getSubscription = async () => wrapped(stored());
  PushManager.prototype.subscribe = async ({ applicationServerKey: key }) => {
    const bytes = [...atob(key.replaceAll("-", "+").replaceAll("_", "/"))].map((each) => each.charCodeAt(0));
    localStorage.setItem("stand-in", JSON.stringify({ key: bytes, subscription: await newDevice(key) }));
    return wrapped(stored());
  };
  Notification.requestPermission = async () => window.permission ?? "granted";
  Object.defineProperty(Notification, "permission", { value: "granted" });
}"""
# Returns what the worker shows for that push, and what it opens on a tap.
PUSH_AND_TAP = """async (data) => {
  const fire = (event) => new Promise((waitUntil) => dispatchEvent(Object.assign(event, { waitUntil })));
  registration.showNotification = async (title, options) => (self.shown = { title, ...options });
  clients.openWindow = async (url) => (self.opened = url);
  await fire(new PushEvent("push", { data }));
  await fire(Object.assign(new Event("notificationclick"), { notification: { ...shown, close() {} } }));
  return [shown.title, shown.body, opened, await caches.keys()];
}"""


@own_context
@without_a_chat
async def test_an_installed_console_notifies_and_lists_what_waits(page, context, world):
    async with PushService() as service:
        await context.expose_function("newDevice", lambda key: service.device(key).subscription)
        await context.add_init_script(SUBSCRIBING)
        await client.start(world, push={"hosts": [service.url]})
        ann = client.Client(world, "ann")
        await visit(page, world)

        manifest = await (await context.new_cdp_session(page)).send("Page.getAppManifest")
        app = json.loads(manifest["data"])
        assert not manifest["errors"] and app["display"] == "standalone"
        for path in {"/apple-touch-icon.png", *(icon["src"] for icon in app["icons"])}:
            assert (await (await page.request.get(world.gateway.url + path)).body()).startswith(b"\x89PNG")

        await page.click("#open-sidebar")
        await page.evaluate("window.permission = 'denied'")
        await (switch := page.get_by_label("Notify me on this device")).click()
        await expect(page.locator("#toast")).to_contain_text("site settings")
        await expect(switch).not_to_be_checked()
        await page.evaluate("window.permission = 'granted'")
        await switch.press("Space")
        await expect(page.locator("#toast")).to_contain_text("now gets a notification")

        session = await ann.new()
        await ann.ask(session, Calls([question("text", title=MARKUP), TOUCH]), Say("done"))
        (device,) = service.devices.values()
        await until(lambda: len(device.got) == 2, 30, "both pushes")
        await ann("rename", session, title="Checkout is slow")
        await ann("rename", await ann.new(), title="Newer, and idle")
        push = next(each for each in device.got if each["body"] == MARKUP)
        title, body, url, cached = await context.service_workers[0].evaluate(PUSH_AND_TAP, json.dumps(push))
        assert (title, body, cached) == (push["title"], MARKUP, [])
        await page.goto(url)
        await expect(page.get_by_label("Your answer")).to_be_in_viewport()

        await page.click("#open-sidebar")
        await expect(switch).to_be_checked()
        await expect(rows := page.locator("#sessions a")).to_contain_text([f"2 waiting{MARKUP}", "Newer"])
        await page.click("#filter")
        await page.get_by_label("Only waiting").press("Space")
        await expect(rows).to_have_count(1)
        async with page.expect_response("**/push/subscribe"):
            await page.click("#language")
        await page.click("#open-sidebar")
        await expect(rows).to_contain_text(["2 项待答"])
        assert await fits(page) and len(service.devices) == 1

        await page.add_init_script("window.matchMedia = () => ({ matches: true, addEventListener() {} })")
        await page.click("#sign-out")
        await expect(page.locator("#pasted")).to_be_visible()
        await page.fill("#pasted", f"Sign in: {await Site(world).link('ann')}.")
        await button(page, "登录").click()
        await page.click("#open-sidebar")
        await expect(page.get_by_label("在此设备上通知我")).not_to_be_checked()
        assert await page.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("site", [ALERTS], indirect=True)
async def test_the_link_to_an_incidents_ask_opens_it_after_a_sign_in(page, site):
    site.model.script(TOUCH, key="Diagnose INC-1")
    room, bob = await fire(site, "DiskFull", 1), await site.signed_in("bob")
    (ask,) = await bob.first(
        room, lambda update: [e["ask_id"] for e in update["entries"] if e["type"] == "ask"]
    )
    await page.goto(f"{site.url}/sessions/{room}#ask={ask}")
    await expect(page.get_by_text("sitrep login NAME")).to_be_visible()
    await page.goto("about:blank")
    await sign_in(page, await site.link("ann"))
    await expect(button(page, "Allow")).to_be_in_viewport()
