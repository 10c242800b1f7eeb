"""What the tests of asks, changes and bindings share."""

import re
import time
from types import SimpleNamespace
from unittest.mock import patch

from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.world import word

TOUCH = Call("bash", {"command": "echo x >> ran"})
PEOPLE = {
    "ann": ("responder", "payments"),
    "pam": ("responder", "payments"),
    "sam": ("responder", "search"),
    "meg": ("member", "payments"),
    "ada": ("admin",),
}
FIELDS = [
    {"label": "Reason", "required": True},
    {"label": "Region", "type": "list", "options": ["eu", "us"]},
    {"label": "Notify", "type": "switch"},
]


def question(kind, **arguments):
    usual = {"choice": {"options": ["Roll back", "Scale up", "Wait"]}, "form": {"fields": FIELDS}}
    return Call("ask_user", {"kind": kind, "title": word()} | usual.get(kind, {}) | arguments)


async def start(world, *, local=None, **settings):
    """Ann and Pam respond for payments, which owns prod, and Sam for search. Meg is a member of
    payments, Ada an admin of no team, and Bob has no role."""
    environments = {"local": dict(local or {}), "staging": {}, "prod": {"team": "payments"}}
    for name, each in environments.items():
        (world.folder / name).mkdir()
        each["workdir"] = str(world.folder / name)
    members = {name: world.member(name, *rights) for name, rights in PEOPLE.items()}
    return await world.start(**{"environments": environments, "members": members} | settings)


def runs(world):
    """How often `TOUCH` ran, by environment."""
    return {file.parent.name: file.read_text().count("x") for file in world.folder.glob("*/ran")}


def code_of(card):
    return re.search(r"(?:/allow |Code: |编号：)([A-Z]\d[A-Z]{2})", card.text)[1]


async def asking(world, *steps, **where):
    """Start a turn that asks. Returns the message, the ask's card and the turn's last words."""
    before = len(world.im.shown)
    said = await world.ask(*steps, Say(done := word()), **where)
    return said, await next_ask(world, before), done


async def next_ask(world, after):
    def cards():
        return [each for each in world.im.shown[after:] if re.search("/allow |Code: |编号：", each.text)]

    card = (await until(cards, 30, "an ask"))[0]
    await world.settled()
    return card


async def ended(world, card, how):
    await until(lambda: how in card.text and not card.buttons, 30, f"the card to say {how!r}")
    assert "/allow" not in card.text


async def lapse(world, seconds):
    """For the open asks, that much time passes."""
    with patch("core.sessions.asks.time", SimpleNamespace(time=lambda: time.time() + seconds)):
        await world.time_passes(seconds)
