"""One rule that fires on many services, in a zone that is not the phone's."""

import re

import pytest

from tests.web.browser import MARKUP, expect, fits, visit
from tests.web.test_incidents import ALERTS, HOOK_TOKEN

SETTINGS = ALERTS | {
    "routes": [{"match": {"cluster": "prod"}, "group_by": ["service", "region"]}],
    "incidents": {"storm_rooms": 2},
    "timezone": "Asia/Kolkata",
    "model": None,
}
STRAY = {"status": "firing", "labels": {"alertname": "Stray", "service": MARKUP}}


def alert(name, service, region="eu"):
    labels = {"alertname": name, "service": service, "region": region, "cluster": "prod", "pod": "p-1"}
    notes = {"runbook_url": f"https://wiki.example/{name}"}
    return {"status": "firing", "labels": labels | {"namespace": "shop"}, "annotations": notes}


@pytest.mark.parametrize("site", [SETTINGS], indirect=True)
async def test_rows_differ_labels_are_found_and_what_got_no_room_shows(page, site):
    alerts = [alert("Errors", name) for name in ("cart", "Ärger", "支付")]
    alerts += [alert("Errors", "cart", "us"), alert("Slow", "cart"), STRAY]
    await site.gateway.post("/hooks/alerts/am", {"groupKey": "all", "alerts": alerts}, HOOK_TOKEN)
    await visit(page, site)
    await page.get_by_role("link", name="Firing, and matching no route: 1").click()
    await expect(page.locator("#unrouted")).to_contain_text(MARKUP)
    rows = page.locator("#incidents a")
    await expect(rows).to_have_count(4)
    assert len(set(await rows.locator(".subject").all_inner_texts())) == 4
    await expect(rows.filter(has_text="Held back in a storm")).to_have_count(2)
    assert await fits(page)

    script = site.script()
    for search, numbers in {
        "äRGER": [2],
        "支付": [3],
        "cart region=us": [4],
        "slow": [1],
        "region": [],
    }.items():
        found = (await script.post("/safari/incident/list", {"search": search})).data
        assert ([each["number"] for each in found["incidents"]], found["unrouted"]) == (numbers, [])

    await rows.first.press("Enter")
    await expect(page.locator("#held-back")).to_contain_text("/incident join 4")
    await page.goto(f"{site.url}/incidents/1")
    for name in ("Errors", "Slow"):
        await expect(page.get_by_role("link", name=f"Runbook ({name})")).to_be_visible()
    for part in ("#facts", "#timeline time"):
        await expect(page.locator(part).first).to_contain_text(re.compile(r"\d\d:\d\d\sUTC\+5:30"))
