"""The Schedules page."""

from core.contracts.people import Person
from core.features.schedules.tables import ScheduleRow
from tests.standins.model import Say
from tests.web.browser import MARKUP, button, expect, fits, visit, without_a_chat


@without_a_chat
async def test_a_schedule_is_run_paused_and_removed_by_keyboard(page, world, ann):
    core, person = world.gateway.core, Person(key="member:ann", name="ann")
    home = (await ann("create"))["session_id"]
    world.model.script(Say("No news"), key="Check the disks")
    times = {"cron": "7 4 9 7 *", "timezone": "Asia/Shanghai", "silent": True}
    whose = {"maker": person, "approver": person, "audience": "creator", "language": "en"}
    where = {"places": [core.platforms.page(home)], "environment": "local"}
    row = ScheduleRow(id="1", name="磁盘巡检", prompt=f"Check the disks {MARKUP}", **times | whose | where)
    await core.store.run(lambda tx: tx.add(row))
    await visit(page, world, path="/schedules")
    card = page.get_by_role("article")
    await expect(card).to_contain_text(MARKUP)
    await button(page, "Run now").press("Enter")
    await expect(card).to_contain_text("last run")
    await world.settled()
    await button(page, "Pause").press("Enter")
    await expect(button(page, "Resume")).to_be_focused()
    await card.locator("summary").press("Enter")
    await expect(card.get_by_role("listitem")).to_contain_text("no news")
    await button(page, "New token").press("Enter")
    await expect(card).to_contain_text("sitrep_schedule_")
    assert await fits(page)
    await button(page, "Remove").press("Enter")
    for key in ("Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_text("No schedules yet.")).to_be_visible()
