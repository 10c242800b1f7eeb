"""A second tap never acts on what the first one brought under the finger. The guard's clock is held."""

import asyncio

from tests.standins.model import Call, Say
from tests.web.browser import button, expect, fits, on_a_desktop, visit, without_a_chat

pytestmark = without_a_chat

GAPS_MS = (100, 400, 700, 900)
# From now on, the timers that release a control run only by `pass(ms)`.
HOLD_CLOCK = """() => {
  const [later, cancel, timers] = [setTimeout, clearTimeout, new Set()];
  window.setTimeout = (work, ms, ...given) => {
    if (!(given[0] instanceof Element)) return later(work, ms, ...given);
    if (window.event?.type === "click") window.tell?.(!window.event.defaultPrevented);
    const timer = { ms, run: () => work(...given) };
    timers.add(timer);
    return timer;
  };
  addEventListener("click", () => window.tell?.(false)); // it missed every control
  window.clearTimeout = (timer) => timers.delete(timer) || cancel(timer);
  window.pass = (ms) =>
    timers.forEach((timer) => (timer.ms -= ms) <= 0 && timers.delete(timer) && timer.run());
}"""
WATCH_NEXT_CLICK = "() => { window.acted = new Promise((tell) => (window.tell = tell)); }"
NEXT_FRAME = "() => new Promise((done) => new ResizeObserver(() => done()).observe(document.body))"


class Finger:
    """Presses a place on the screen, whatever is there by then."""

    def __init__(self, page, press):
        self.page, self.press, self.posts = page, press, []
        page.on("request", lambda request: self.posts.append(request.url.rpartition("/")[2]))

    @classmethod
    async def on(cls, page, press):
        await page.evaluate(HOLD_CLOCK)
        return cls(page, press)

    async def first(self, control):
        async def press():
            await self.aim(control)
            self.posts.clear()
            await self.press(*self.place)

        await self._until_it_acts(control, press)

    async def enter(self, control):
        """The key stays down."""

        async def press():
            await self.page.keyboard.up("Enter")
            await self.page.keyboard.down("Enter")

        await control.focus()
        await self._until_it_acts(control, press)

    async def _until_it_acts(self, control, press):
        """A late update may move it just then, which rightly holds it again. A person would try once more."""
        async with asyncio.timeout(30):
            while True:
                await self.wait_for(control)
                await self.page.evaluate(WATCH_NEXT_CLICK)
                await press()
                if await self.page.evaluate("() => window.acted"):
                    return

    async def wait_for(self, control):
        """Until it is no longer held."""
        await expect(control).to_be_attached()
        await expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        async with asyncio.timeout(30):
            while True:
                await self.page.evaluate(NEXT_FRAME)
                await self.page.evaluate("pass(1500)")
                await self.page.evaluate(NEXT_FRAME)
                if await control.is_enabled():
                    return

    async def aim(self, control):
        box = await control.bounding_box()
        self.place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def again(self, *, on, sent):
        """`on` names what is there now, so that the test cannot pass by missing it."""
        for gap in GAPS_MS:
            await self.page.evaluate(f"pass({gap})")
            await self.press(*self.place)
        name = "([x, y]) => { const b = document.elementFromPoint(x, y).closest('button'); "
        assert (
            await self.page.evaluate(name + "return b?.ariaLabel ?? b?.textContent }", list(self.place)) == on
        )
        assert self.posts.count(sent) == 1


def touch(name, **more):
    return Call("bash", {"command": f'echo "a" > {name}'} | more)


async def test_allow_deny_and_always_allow(page, world, ann):
    card = page.locator('.card[data-kind="ask"]')
    await ann.answered(session := await ann.new(), text="Filler.\n\n" * 40)
    await ann.ask(session, touch("one"), touch("two"), touch("three"), touch("four", run_in_background=True))
    await visit(page, world, session)

    async def asks_for(name):
        await expect(card.locator("pre")).to_have_text(f'echo "a" > {name}')
        await expect(page.locator("#working")).to_be_hidden()

    await asks_for("one")
    finger = await Finger.on(page, page.touchscreen.tap)
    for label, following in (("Allow", "two"), ("Deny", "three")):
        await finger.first(button(card, label))
        await asks_for(following)
        await expect(button(card, label)).to_be_in_viewport()
        await finger.again(on=label, sent="press")

    await finger.first(button(card, "Always allow"))
    await expect(button(card, "Always allow: tap again")).to_be_visible()
    await finger.aim(button(card, "Always allow: tap again"))
    await finger.again(on="Always allow: tap again", sent="press")

    # A held key, and a repeated one.
    await finger.enter(button(card, "Always allow: tap again"))
    await page.keyboard.up("Enter")
    await asks_for("four")
    await expect(card).to_contain_text("in the background")
    await finger.enter(button(card, "Always allow"))
    await expect(button(card, "Always allow: tap again")).to_be_focused()
    for gap in (100, 2000):
        await page.evaluate(f"pass({gap})")
        await page.keyboard.down("Enter")
    await page.keyboard.up("Enter")
    assert finger.posts.count("press") == 3
    assert await fits(page)
    assert {file.name for file in (world.folder / "local").iterdir()} == {"one", "three"}


async def test_withdraw_stop_and_retry(page, world, ann):
    session, queue = await ann.new(), page.locator("#queue .gist")
    await visit(page, world, session)
    for _ in range(5):
        await ann.ask(session, Say("Too late.", delay=600))
    await expect(queue).to_have_count(4)
    finger = await Finger.on(page, page.touchscreen.tap)
    await finger.first(button(page, "Withdraw").last)
    await expect(queue).to_have_count(3)
    await finger.again(on="Withdraw", sent="cancel")

    await finger.first(button(page, "Stop"))
    await expect(queue).to_have_count(2)
    await finger.again(on="Stop", sent="stop")
    await finger.first(button(page, "Stop"))
    await expect(queue).to_have_count(1)

    await finger.first(button(page, "Retry").first)
    await expect(queue).to_have_count(2)
    await finger.again(on="Retry", sent="retry")


@on_a_desktop
async def test_archive_by_mouse(page, world, ann):
    for _ in range(3):
        await ann.answered(await ann.new())
    await visit(page, world)
    rows = page.locator("#sessions li")
    await rows.first.hover()
    finger = await Finger.on(page, page.mouse.click)
    await finger.first(button(rows.first, "Archive"))
    await expect(rows).to_have_count(2)
    await page.mouse.move(*finger.place)
    await finger.again(on="Archive", sent="archive")
