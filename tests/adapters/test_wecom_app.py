"""The self-built app, with no robot beside it."""

import re
import time
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from adapters.wecom import quota
from adapters.wecom.platform import WeCom
from adapters.wecom.settings import WeComSettings
from core.contracts.cards import Card, marked
from core.contracts.messages import Place
from core.contracts.platform import (
    BadCredentials,
    OutcomeUnknown,
    Outgoing,
    PlatformError,
    RateLimited,
    TooLarge,
    Undeliverable,
)
from tests.adapters.rig import reply, rig_of
from tests.standins.wecom_app import WeComApp, callback, sealed

HOOK = "/hooks/wecom"
TEXT = {"MsgType": "text", "Content": "订单 <慢> & why?", "MsgId": 7}
LONG = Card(kind="answer", body="\n\n".join(f"第{n:03d}段：连接池已经耗尽" for n in range(300)))


def build(im, **changes):
    return WeCom(WeComSettings(app=im.config() | changes))


def to(chat, card):
    return Outgoing("a" * 32, Place(platform="wecom", chat=chat, direct=True), card, time.time())


def numbers(rig):
    return [int(n) for _, text in rig.im.sent for n in re.findall(r"第(\d+)段：连接池已经耗尽", text)]


@pytest.fixture
async def rig():
    async with rig_of(WeComApp(), build) as rig:
        yield rig


@pytest.fixture
async def client(rig):
    server = web.Application()
    server.add_routes(rig.platform.routes())
    async with TestClient(TestServer(server)) as client:
        yield client


async def test_the_url_check_echoes_only_what_is_signed(client):
    for how, expected in (({}, 200), ({"token": "other"}, 401)):
        query, cipher = sealed("1616", **how)
        answer = await client.get(HOOK, params=query | {"echostr": cipher})
        assert (answer.status, await answer.text() == "1616") == (expected, expected == 200)


async def test_a_direct_message_is_stored_and_answered_by_the_app(rig, client):
    assert (await client.post(HOOK, **callback(TEXT))).status == 200
    (message,) = rig.inbox.messages
    assert (message.id, message.text, message.place.chat) == ("7", TEXT["Content"], "app:wo_ann")
    await rig.platform.post(reply(message, Card(kind="progress", title="Working", body="half an answer")))
    await rig.platform.post(reply(message, Card(kind="answer", body='**Disk** <a href="x">full</a>')))
    assert [text for _, text in rig.im.sent] == ["⏳ Working", 'Disk <\u200ba href="x">full<\u200b/a>']
    assert {user for user, _ in rig.im.sent} == {"wo_ann"}


async def test_stale_foreign_or_broken_callbacks_are_refused(rig, client):
    bad = [callback(TEXT, at=time.time() - 600), callback(TEXT, token="other"), callback(TEXT, corp_id="ww2")]
    bad += [callback(TEXT) | {"data": body} for body in ("", "<xml/>", "<xml><Encrypt/></xml>", b"\xff")]
    for each in [*bad, callback(TEXT) | {"params": {}}]:
        assert (await client.post(HOOK, **each)).status == 401
    assert (await client.post(HOOK, **callback(TEXT) | {"data": "x" * 100_000})).status == 413
    assert rig.inbox.offered == 0


async def test_what_was_not_stored_is_not_acknowledged(rig, client):
    rig.inbox.failing = True
    assert (await client.post(HOOK, **callback(TEXT))).status == 503


async def test_other_kinds_are_unreadable_and_events_are_ignored(rig, client):
    events = [{"MsgType": "event", "Event": name} for name in ("enter_agent", "template_card_event")]
    for fields in [
        *events,
        {"MsgType": "video", "MsgId": 1, "MediaId": "m"},
        {"MsgType": "file", "MsgId": 2},
    ]:
        assert (await client.post(HOOK, **callback(fields))).status == 200
    assert [each.unreadable for each in rig.inbox.messages] == [("video",), ("file",)]


async def test_an_image_or_a_file_is_fetched_by_its_media_id_and_a_refusal_is_no_file(rig, client):
    rig.im.media["m1"] = content = b'{"errcode": 500, "errmsg": "a saved answer"}'
    for number, kind in enumerate(("image", "file"), 1):
        await client.post(HOOK, **callback({"MsgType": kind, "MsgId": number, "MediaId": "m1"}))
        (upload,) = rig.inbox.messages[-1].files
        rig.im.tokens.clear()
        assert (await rig.platform.download(upload, 100)).content == content
    with pytest.raises(TooLarge):
        await rig.platform.download(upload, len(content) - 1)
    rig.im.media.clear()
    with pytest.raises(PlatformError, match="media/get: 40007"):
        await rig.platform.download(upload, 100)


async def test_a_long_answer_arrives_whole_and_a_retry_goes_on_where_it_failed(rig):
    outgoing = to("app:wo_ann", LONG)
    rig.im.errors += [0, 0, -1]
    with pytest.raises(OutcomeUnknown):
        await rig.platform.post(outgoing)
    await rig.platform.post(replace(outgoing, unsure=True))
    assert numbers(rig) == list(range(300))
    assert [place for place, (_, text) in enumerate(rig.im.sent) if marked(Card()).footer in text] == [2]


async def test_it_waits_rather_than_send_what_would_be_dropped_silently(rig, monkeypatch):
    monkeypatch.setattr(quota, "PER_MINUTE", 2)
    with pytest.raises(RateLimited):
        await rig.platform.post(to("app:wo_ann", LONG))
    assert len(rig.im.sent) == 2


async def test_a_token_that_dies_early_is_refreshed_once(rig):
    rig.im.tokens.clear()
    await rig.platform.post(to("app:wo_ann", Card(body="one")))
    assert (len(rig.im.sent), rig.im.issued) == (1, 2)
    rig.im.errors += [42001] * 5
    with pytest.raises(BadCredentials):
        await rig.platform.post(to("app:wo_ann", Card(body="two")))
    assert rig.im.issued == 3


@pytest.mark.parametrize("chat", ["wr_ops", "app:@all"])
async def test_a_chat_that_the_app_cannot_serve_is_undeliverable(rig, chat):
    with pytest.raises(Undeliverable):
        await rig.platform.post(to(chat, Card(body="hello")))


@pytest.mark.parametrize("setting", ["secret", "corp_id", "agent_id"])
async def test_a_wrong_setting_is_named(rig, setting):
    platform = build(rig.im, **{setting: "424242"})
    finding, _ = await platform.inspect()
    await platform.close()
    assert finding.state == "failed"
    assert f"wecom.app.{setting}" in finding.detail
    assert "424242" not in finding.detail
