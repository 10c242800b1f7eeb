"""The machine's own Firefox, through Mozilla's Marionette client. Its calls block, so use it in a thread.

Playwright needs commands that Firefox ESR lacks. Selenium brings trio, which every gateway would then import.
"""

import shutil
import socket
from contextlib import contextmanager

from marionette_driver import By, Wait
from marionette_driver.errors import StaleElementException
from marionette_driver.marionette import Marionette

from tests.web.browser import FITS, SKIP_GUARD

FIREFOX = "firefox-esr"
WAIT_SECONDS = 30
# Marionette's profile turns off telemetry, updates, push and the like. Anything left meets a dead proxy.
LOOPBACK_ONLY = {
    "network.dns.disabled": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.type": 1,
    "network.trr.mode": 5,
}
# Fewer processes and frames, for less CPU.
FRUGAL = {
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.webextensions.remote": False,
    "fission.autostart": False,
    "layout.frame_rate": 10,
    "ui.prefersReducedMotion": 1,
}
SCRIPT_ERRORS = """return Services.console.getMessageArray()
  .filter((each) => each instanceof Ci.nsIScriptError && !each.flags && each.sourceName.startsWith("http"))
  .map((each) => each.message)"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, xpath):
        """Waits until it is shown."""

        def shown(driver):
            return next((each for each in driver.find_elements(By.XPATH, xpath) if each.is_displayed()), None)

        return Wait(self.driver, WAIT_SECONDS, 0.2, StaleElementException).until(shown, message=xpath)

    def see(self, text, within="//body"):
        return self.find(f'{within}//*[text()[contains(., "{text}")]]')

    def press(self, label, within="//body"):
        self.run(f"if (!window.skipsGuard) {SKIP_GUARD}; window.skipsGuard = true")
        named = f'[contains(., "{label}")][not(@aria-disabled or @disabled)]'
        self.find(f"{within}//*[self::button or self::a or self::label]{named}").click()

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def fits(self):
        """Nothing scrolls sideways."""
        return self.run(f"return {FITS}")

    def set_width(self, pixels):
        """Of the page, since a window cannot be as narrow as a phone."""
        with self.driver.using_context("chrome"):
            self.driver.execute_script(f"gBrowser.selectedBrowser.style.maxWidth = '{pixels}px'")

    def script_errors(self):
        with self.driver.using_context("chrome"):
            return self.driver.execute_script(SCRIPT_ERRORS)


@contextmanager
def firefox(folder, preferences=None):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # and never listens
        port = {"network.proxy.socks_port": proxy.getsockname()[1]}
        driver = Marionette(
            app="fxdesktop",
            bin=shutil.which(FIREFOX),
            port=0,
            headless=True,
            workspace=str(folder),
            gecko_log=str(folder),
            prefs=LOOPBACK_ONLY | port | FRUGAL | (preferences or {}),
        )
        try:
            driver.start_session({"strictFileInteractability": False})  # the file input is hidden
            yield Page(driver)
        finally:
            driver.instance.close()
            driver.cleanup()
