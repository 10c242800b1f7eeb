"""Confirming a cause and repeating its fix, with no chat."""

from tests.flows.alerting import alert, cleared, fire, start
from tests.flows.asking import TOUCH, runs
from tests.flows.test_history import logged
from tests.standins.model import Say
from tests.web.browser import button, expect, say, visit

__all__ = ["logged"]


async def test_the_second_time_costs_one_tap(page, world, logged):
    world.model.script(TOUCH, Say("Done."), key="Diagnose INC-1")
    world.model.script(Say("The same again."), key="Diagnose INC-2")
    await page.set_viewport_size({"width": 1280, "height": 1000})
    await start(world, {"team": "payments"})
    await fire(world)
    await visit(page, world, path="/incidents/1")
    await button(page, "Allow").click()
    await expect(page.get_by_text("Done.").first).to_be_visible()
    await fire(world, cleared())
    await say(page, "/resolve")
    await button(page, "Confirm").click()
    await expect(page.get_by_text("Confirmed by ann").first).to_be_visible()

    await fire(world, alert(pod="another"), group="another")
    await page.goto(f"{world.gateway.url}/incidents/2")
    await expect(page.get_by_text("The same again.").first).to_be_visible()
    await button(page, "Deny").click()
    await button(page, "Propose that fix").click()
    await button(page, "Allow").click()
    await expect(page.get_by_text("The fix has run").first).to_be_visible()
    assert runs(world) == {"local": 2}
