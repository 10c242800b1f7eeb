"""The stand-ins' own events, damaged: each is stored, or dropped for good, and the connection stays."""

import json
import logging
from types import SimpleNamespace

import pytest
from hypothesis import given

from adapters.dingtalk import inbound as dingtalk
from adapters.feishu import inbound as feishu
from adapters.feishu.people import People as FeishuPeople
from adapters.slack import inbound as slack
from adapters.slack.api import Identity
from adapters.slack.people import People as SlackPeople
from adapters.wecom import inbound as wecom
from core.contracts.messages import Message
from core.runtime.payloads import WRONG_SHAPE
from core.text.formats import timestamp
from core.text.redaction import storable
from tests.flows.asking import question
from tests.fuzz.hostile import TIMES, mutants, seeded
from tests.standins.feishu import envelope
from tests.standins.feishu_api import BOT
from tests.standins.model import Say
from tests.standins.slack_api import BOT_USER, TEAM
from tests.world import on_every_platform, word

TABLE = {"type": "table", "rows": [[{"type": "raw_text", "text": "a"}, {"type": "user", "user_id": "U1"}]]}
SHARED = {
    "is_share": True,
    "ts": "1.5",
    "title": "t",
    "fields": [{"title": "a", "value": "b"}],
    "blocks": [TABLE],
}
WECOM_QUOTE = {"msgtype": "mixed", "mixed": {"msg_item": [{"msgtype": "text", "text": {"content": "q"}}]}}


def read_slack(im, event):
    return slack.parse(event, Identity(BOT_USER, TEAM, ""), SlackPeople(None))


def read_feishu(im, event):
    people = FeishuPeople(None)
    return feishu.message(event, im.user_id(BOT), people) or feishu.tap(event, people)


def read_dingtalk(im, event):
    try:
        return dingtalk.tap(event, word(), "dingcorp") or dingtalk.message(event, "Sitrep")
    except WRONG_SHAPE:
        return None


def read_wecom(im, event):
    parsed = wecom.parse("req", event, "Sitrep")
    return getattr(parsed, "tap", parsed)


# The stand-in's method through which every event passes, the event in its arguments, and our parser.
WAYS = {
    "slack": SimpleNamespace(method="deliver", event=lambda kind, body, *_: body, read=read_slack),
    "feishu": SimpleNamespace(method="push", event=envelope, read=read_feishu),
    "dingtalk": SimpleNamespace(method="push", event=lambda topic, data, *_: data, read=read_dingtalk),
    "wecom": SimpleNamespace(method="push", event=lambda *sent: sent[-1], read=read_wecom),
}


async def real_events(world, monkeypatch):
    im, way, events = world.im, WAYS[world.im.name], []
    send = getattr(im, way.method)

    async def record(*arguments):
        events.append(way.event(*arguments))
        return await send(*arguments)

    im.ack_limit = 0.1
    with monkeypatch.context() as patch:
        patch.setattr(im, way.method, record)
        said = await world.ask(question("choice"), Say(answer := word()))
        await im.click(await world.card_with("Roll back"), "Roll back")
        await world.seen(answer)
        await im.say("/help", direct=True)
        await im.say("/help", reply_to=said, files=[("a.png", b"x")])
        await im.say("/help", reply_to=said)
        if im.name == "slack":
            await im.say("/sitrep help", mention=False)
            await im.say("!help", extra={"attachments": [SHARED]})
        if im.name == "wecom":
            await im.deliver({"msgtype": "voice", "voice": {"content": "/help"}, "quote": WECOM_QUOTE})
    return [event for event in events if way.read(im, event)]


# The gateway's threads use `random` while Hypothesis draws.
@pytest.mark.filterwarnings("ignore:Do not use the `random` module")
@on_every_platform
async def test_a_damaged_event_is_stored_or_dropped(world, monkeypatch, caplog):
    core = (await world.start(limits={"person_per_minute": 1000})).core
    im, read, events = world.im, WAYS[world.im.name].read, await real_events(world, monkeypatch)
    parsed = []

    @seeded(60)
    @given(mutants(events))
    def check(text):
        if inbound := read(im, json.loads(text)):
            parsed.append(inbound)
            ids = inbound.id + inbound.place.chat + inbound.place.thread + inbound.sender.id
            assert storable(ids) == ids and len(ids) <= 2000
            if isinstance(inbound, Message):
                assert timestamp(inbound.sent_at or 0)
                assert timestamp((inbound.quote and inbound.quote.at) or 0)

    check()
    assert len(parsed) > 10 and "dropped an event" in caplog.text
    for inbound in parsed[:: len(parsed) // (2 * TIMES) or 1]:
        await core.intake.accept(inbound.model_copy(update={"id": word()}))  # raises if not stored
    await im.say(world.model.script(Say(answer := word())), chat="calm", user="bob")
    await world.seen(answer)
    faults = [each for each in caplog.records if each.levelno >= logging.ERROR and each.exc_info]
    assert not faults
    im.violations.clear()  # it answered chats and messages that do not exist
