"""The main flows once more, in Firefox, at the width of a small phone."""

import asyncio

import pytest

from tests.flows.asking import question
from tests.standins.model import Call, Say
from tests.web.browser import MARKUP
from tests.web.firefox import FIREFOX, firefox
from tests.web.test_incidents import ALERTS, fire
from tests.web.test_review import EDITED, OUTAGE, PAGES

ASK = '//*[@data-kind="ask"]'


@pytest.mark.needs(FIREFOX)
@pytest.mark.parametrize("site", [ALERTS | {"status_pages": PAGES}], indirect=True)
async def test_the_main_flows(site, tmp_path):
    site.model.script(Call("statuspage_draft", OUTAGE), Say("Here is a draft."), key="Diagnose INC-1")
    await fire(site, "DiskFull", 1)
    link = await site.link("ann")

    def browse():
        with firefox(tmp_path) as page:
            page.set_width(360)
            page.driver.navigate(link)
            page.press("Sign in")
            ask_approve_and_answer(page, site.model, tmp_path)
            acknowledge_and_publish(page, site.url)
            assert page.run("return innerWidth") == 360 and page.script_errors() == []

    await asyncio.to_thread(browse)
    assert "charged twice" in (await site.gateway.get("/status/acme"))[1]


def ask_approve_and_answer(page, model, folder):
    flag, log = folder / "restarted", folder / "app.log"
    log.write_text("磁盘 is full")
    answer = Say(f"First finding.\n\n{MARKUP}\n\nThe end.", pieces=6, gap=0.5)
    page.see("INC-1")
    page.find('//*[@id="text"]').send_keys(
        model.script(Call("bash", {"command": f"touch {flag}"}), question("text"), answer)
    )
    page.driver.find_element("id", "chooser").send_keys(str(log))
    page.press("Send")
    page.see("touch", '//*[@id="entries"]')
    assert model.saw("磁盘 is full") and not flag.exists()
    page.press("Allow", ASK)

    page.find(f"{ASK}//textarea").send_keys("since 3")
    page.driver.refresh()
    assert page.find(f"{ASK}//textarea").get_property("value") == "since 3"
    page.press("Send", ASK)
    page.find('//*[contains(@class, "stream")][contains(., "First")]')
    assert MARKUP in page.find('//*[contains(@class, "answer")][contains(., "The end.")]').text
    assert flag.exists() and model.saw("answered: since 3", "tool") and page.fits()


def acknowledge_and_publish(page, url):
    page.driver.navigate(f"{url}/incidents/1")
    page.press("Acknowledge")
    page.find('//*[@id="facts"][contains(., "Owner: ann")]')
    assert page.fits()

    page.driver.navigate(url)
    page.press(OUTAGE["title"])
    message = page.find('//textarea[@name="message"]')
    message.clear()
    message.send_keys(EDITED)
    page.press("Yes, notify them")
    page.see("charged twice", '//*[@id="preview"]')
    assert page.fits()
    page.press("Publish")
    page.see("ann published this on Acme")
