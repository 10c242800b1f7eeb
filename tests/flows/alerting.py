"""What the tests of incidents share: a source, routes, and Alertmanager's bodies."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from sqlmodel import select

from adapters.wecom.platform import WeCom
from core.features.incidents.tables import Choice, Incident
from core.store.tables import InboxMessage
from tests.flows import asking
from tests.standins.base import Said
from tests.standins.model import Say
from tests.world import word

TOKEN = "alert-token-0123456789abcdef"
NAME = "CheckoutErrors"
ONSET = 1_767_225_600  # 2026-01-01 00:00 UTC
NO_DIAGNOSIS = {"agent_turns": 0}  # as the `incidents` table: the agent only answers people


def route(world, *chats, **more):
    """To the payments team, in these chats (by default, ops) of every platform."""
    places = [f"{im.name}:{im.chat_id(chat)}" for im in world.platforms for chat in chats or ["ops"]]
    return {"team": "payments", "chats": places} | more


async def start(world, *routes, **settings):
    """With the people and environments of `asking.start`, and the sources `am` and `grafana`."""
    for im in world.platforms:
        if im.name == "wecom":
            im.known.add("ops")  # its robot can post only where someone has written to it
    kinds = {"am": "alertmanager", "grafana": "grafana"}
    sources = {name: {"kind": kind, "token": TOKEN} for name, kind in kinds.items()}
    usual = {"alert_sources": sources, "routes": list(routes or [route(world)])}
    return await asking.start(world, **usual | settings)


def post_without_pauses_on_wecom(monkeypatch):
    """For a test with over 12 posts, each of which would wait 4 s. The stand-in still counts them."""
    monkeypatch.setattr(WeCom, "capabilities", replace(WeCom.capabilities, posts_per_chat=None))


def alert(name=NAME, *, status="firing", at=ONSET, until=None, summary="", annotations=None, **labels):
    """As in Prometheus, each set of labels is another alert."""
    labels = {"alertname": name, "service": "checkout", "severity": "warning"} | labels
    return {
        "status": status,
        "labels": labels,
        "annotations": {"summary": summary} | (annotations or {}),
        "startsAt": datetime.fromtimestamp(at, UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(until, UTC).isoformat() if until else "0001-01-01T00:00:00Z",
        "fingerprint": hashlib.sha256(json.dumps(labels, sort_keys=True).encode()).hexdigest()[:16],
    }


def cleared(name=NAME, **more):
    return alert(name, status="resolved", **more)


def body(*alerts, group=None, truncated=0):
    """By default it is grouped by the first alert's name."""
    group = group or alerts[0]["labels"]["alertname"]
    return {"version": "4", "groupKey": group, "truncatedAlerts": truncated, "alerts": list(alerts)}


async def send(world, *alerts, source="am", **group):
    status, text = await world.gateway.post(f"/hooks/alerts/{source}", body(*alerts, **group), TOKEN)
    assert status == 200, text


async def fire(world, *alerts, **options):
    """Send, and wait for all that follows from it."""
    await send(world, *alerts or [alert()], **options)
    await world.settled()


async def incidents(world):
    return await world.gateway.core.store.run(
        lambda tx: tx.exec(select(Incident).order_by(Incident.id)).all()
    )


async def states(world):
    return [each.state for each in await incidents(world)]


def facts(world, number=1, im=None):
    """The newest facts card of that incident."""
    return [m for m in world.showing("Incident page", im) if f"INC-{number} " in m.text][-1]


def _move_back(seconds, tx):
    for each in tx.exec(select(Incident)).all():
        for name in ("opened_at", "heard_at", "cleared_at", "resolved_at", "due_at"):
            setattr(each, name, getattr(each, name) and getattr(each, name) - seconds)
    for choice in tx.exec(select(Choice)).all():
        choice.chosen_at -= seconds
    for held in tx.exec(select(InboxMessage).filter_by(state="held")).all():
        held.received_at -= seconds


async def age(world, seconds):
    """As if that much time had passed."""
    await world.time_passes(seconds, partial(_move_back, seconds))


async def backdate(world, seconds):
    """Like `age`, where no timer matters."""
    await world.gateway.core.store.run(partial(_move_back, seconds))


def as_said(shown):
    """A message of the bot's, to reply to or quote."""
    return Said(shown.id, shown.chat, shown.at, None, {"text": {"content": shown.text}})


async def answer(world, **where):
    """Ask the agent something, and return the messages that hold its answer."""
    await world.ask(Say(said := word()), **where)
    await world.seen(said)
    await world.settled()
    return world.showing(said)
