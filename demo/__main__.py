"""Breaks a small shop, and opens the war room that Sitrep makes of it."""

import argparse
import asyncio
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.faults import FAULTS, Fault
from demo.shop import CHAIN
from demo.stack import ALERT_SECONDS, DemoFailed, running

say = partial(print, flush=True)


async def play(folder: Path, fault: Fault, *, open_browser: bool) -> None:
    say("Starting a shop with half an hour of simulated history…")
    async with running(folder) as stack:
        say(f"A shop is taking orders: {' → '.join(CHAIN)}")
        say(f"  Prometheus         http://{stack.addresses['prometheus']}")
        say(f"  Alertmanager       http://{stack.addresses['alertmanager']}")
        say(f"  Settings and logs  {folder}")

        say(f"{fault.description}. The storefront will alert in about {ALERT_SECONDS} s…")
        await stack.break_shop(fault)
        link = await stack.sign_in_link()
        await stack.incident_opens()
        say(f"\nThe war room is open. This link signs you in, once:\n\n  {link}\n")
        if open_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        else:
            say(f"As text: curl -H 'Authorization: Bearer {stack.api_token}' {stack.page}/timeline.md\n")

        if sys.stdin.isatty():
            say("Enter mends the shop. Ctrl-C stops everything.")
            await _enter()
            await stack.mend_shop()
            say(f"Mended by {fault.fix}. Waiting for the alert to clear…")
            await stack.record_fix(fault)
            say("It has cleared, and its fix is recorded. Send /resolve in the war room.")
            say("Enter breaks the shop in the same way again.")
            await _enter()
            say(f"The storefront will alert in about {ALERT_SECONDS} s…")
            await stack.break_shop(fault)
            say(f"\nIts first card recalls the fix:\n\n  {await stack.incident_opens(2)}\n")
        say("Ctrl-C stops everything.")
        await asyncio.Future()


async def _enter() -> None:
    loop, pressed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, pressed.set)
    try:
        await pressed.wait()
        sys.stdin.readline()
    finally:
        loop.remove_reader(sys.stdin)


def _choose() -> Fault:
    choices = {str(number): fault for number, fault in enumerate(FAULTS.values(), 1)}
    if not sys.stdin.isatty():
        return choices["1"]
    for number, fault in choices.items():
        say(f"  {number}. {fault.description}")
    while (answer := input("What should go wrong? [1] ").strip() or "1") not in choices:
        say(f"Type one of {', '.join(choices)}.")
    return choices[answer]


async def main(fault: Fault, *, open_browser: bool) -> None:
    with TemporaryDirectory(prefix="sitrep-demo-") as folder, suppress(asyncio.CancelledError):
        playing = asyncio.create_task(play(Path(folder), fault, open_browser=open_browser))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # A second signal must not cut the stopping short.
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: playing.cancelling() or playing.cancel()
            )
        await playing


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    parser.add_argument("fault", nargs="?", choices=FAULTS, help="what goes wrong; asked if left out")
    arguments = parser.parse_args()
    try:
        asyncio.run(main(FAULTS.get(arguments.fault) or _choose(), open_browser=not arguments.no_browser))
    except DemoFailed as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, EOFError):  # at the question
        say()
