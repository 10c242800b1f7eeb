"""Feishu's two ways in, its settings, and what `sitrep doctor` learns."""

import base64
import hashlib
import json
import os
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from pydantic import ValidationError

from adapters.feishu import api, connection
from adapters.feishu.platform import Feishu
from adapters.feishu.settings import FeishuSettings
from core.contracts.cards import Button, Card
from tests.adapters.rig import rig_of
from tests.standins import feishu
from tests.standins.base import until

TOKEN, KEY = "verification-token", "encrypt-key"


def started(im=None, *, listen=True, **more):
    return rig_of(
        im or feishu.Feishu(), lambda im: Feishu(FeishuSettings(**im.config() | more)), listen=listen
    )


def request(event, *, key=KEY, signing_key=KEY, timestamp=None):
    padder, iv = padding.PKCS7(128).padder(), os.urandom(16)
    padded = padder.update(json.dumps(event).encode()) + padder.finalize()
    cipher = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(iv)).encryptor()
    body = json.dumps({"encrypt": base64.b64encode(iv + cipher.update(padded)).decode()})
    timestamp = timestamp or str(int(time.time()))
    signature = hashlib.sha256(f"{timestamp}nonce{signing_key}{body}".encode()).hexdigest()
    headers = {"x-lark-request-timestamp": timestamp, "x-lark-request-nonce": "nonce"}
    return {"data": body, "headers": headers | {"x-lark-signature": signature}}


def message_event(rig, token=TOKEN):
    said = rig.im.write("text", {"text": "订单呢"}, chat="dm-ann")
    return feishu.envelope("im.message.receive_v1", said.raw, token)


@pytest.fixture
async def hooked():
    async with started(verification_token=TOKEN, encrypt_key=KEY) as rig:
        app = web.Application()
        app.add_routes(rig.platform.routes())
        async with TestClient(TestServer(app)) as client:
            rig.post = lambda sent: client.post("/hooks/feishu", **sent)
            yield rig


@pytest.mark.parametrize("reverse", [False, True])
async def test_a_split_event_is_joined_and_acknowledged(reverse):
    async with started() as rig:
        rig.im.reverses_fragments = reverse
        text = "".join(f"第{number}行" for number in range(2000))
        assert (await rig.im.say(text)).ack_seconds is not None
        assert [message.text for message in rig.inbox.accepted] == [text]


async def test_an_odd_frame_or_event_does_not_end_the_connection():
    async with started() as rig:
        await rig.im.push_bytes(b"\xff\xff\xff")
        assert await rig.im.push("im.message.receive_v1", {}) == {"code": 200}  # no retry would mend it
        await rig.hear()
        assert rig.platform.connections == 1


async def test_a_silent_socket_is_replaced(monkeypatch):
    monkeypatch.setattr(api, "HEARTBEAT_SECONDS", 0.3)
    async with started() as rig:
        before = rig.platform.connections
        rig.im.go_silent()
        await until(lambda: rig.platform.connections > before)


async def test_it_pings_as_often_as_feishu_asks_and_reconnects_when_pongs_stop(monkeypatch):
    monkeypatch.setattr(connection, "PONG_SECONDS", 0.3)
    im = feishu.Feishu()
    im.timers["PingInterval"] = 0.05
    async with started(im) as rig:
        await until(lambda: im.pings > 3)
        before, im.answers_pings = rig.platform.connections, False
        await until(lambda: rig.platform.connections > before)


async def test_it_stops_and_starts_again_inside_a_running_loop(monkeypatch):
    async with started() as rig:
        await rig.stop_listening()
        with monkeypatch.context() as patch:
            patch.setattr(feishu, "ACK_SECONDS", 0.1)
            assert (await rig.im.say("anyone?")).ack_seconds is None
        rig.listen()
        await rig.up()
        assert (await rig.hear("back?")).text == "back?"


async def test_the_doctor_names_a_missing_scope_and_opens_no_connection():
    async with started(listen=False) as rig:
        rig.im.scopes -= {"contact:contact.base:readonly", "im:message.group_msg"}
        await rig.platform.verify()
        findings = await rig.platform.inspect()
        (failed,) = [each for each in findings if each.state == "failed"]
        assert "im:message.group_msg" in failed.detail
        assert any("optional" in each.detail and "contact:contact.base" in each.detail for each in findings)
        assert not any("/callback/" in call for _, call in rig.im.calls)
        assert rig.platform.metered_calls == 2


async def test_the_webhook_answers_the_address_check_without_a_signature(hooked):
    check = {"type": "url_verification", "challenge": 'a"b', "token": TOKEN}
    assert await (await hooked.post({"data": request(check)["data"]})).json() == {"challenge": 'a"b'}
    assert (await hooked.post(request(check | {"token": "wrong"}))).status == 401


async def test_the_webhook_acknowledges_only_what_is_stored_and_a_replay_is_a_duplicate(hooked):
    sent = request(message_event(hooked))
    hooked.inbox.failing = True
    assert (await hooked.post(sent)).status == 503
    hooked.inbox.failing = False
    assert [(await hooked.post(sent)).status for _ in range(2)] == [200, 200]
    assert [message.text for message in hooked.inbox.messages] == ["订单呢"]
    assert (await hooked.post(request(feishu.envelope("im.chat.updated_v1", {}, TOKEN)))).status == 200


async def test_a_replayed_tap_has_the_same_id(hooked):
    await hooked.post(request(message_event(hooked)))
    card = Card(kind="ask", buttons=(Button(label="Allow", action="ask:7:allow"),))
    shown = await hooked.show(card, hooked.inbox.messages[0])
    event = feishu.envelope("card.action.trigger", hooked.im.press(shown, "Allow"), TOKEN)
    sent = request(event, timestamp="not in seconds")
    assert [await (await hooked.post(sent)).json() for _ in range(2)] == [{}, {}]
    first, second = hooked.inbox.taps
    assert first == second
    assert first.place.direct


async def test_the_webhook_refuses_what_is_old_unsigned_unencrypted_or_not_ours(hooked):
    event, old = message_event(hooked), message_event(hooked)
    old["header"]["create_time"] = "1600000000000"
    refused = [
        request(event, timestamp=str(int(time.time()) - 600)),
        request(event, timestamp=str(int(time.time()) + 600)),
        request(old, timestamp="not in seconds"),
        request(event, key="wrong"),
        request(event, signing_key="wrong"),
        request(message_event(hooked, token="wrong")),
        request([]),
        {"data": request(event)["data"]},
        {"data": json.dumps(event)},
        {"data": b"\xff"},
    ]
    assert [(await hooked.post(sent)).status for sent in refused] == [401] * len(refused)
    assert hooked.inbox.offered == 0


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"encrypt_key": KEY}, "feishu.verification_token"),
        ({"app_id": "12"}, "cli_"),
        ({"app_secret": " "}, "app_secret"),
    ],
)
def test_a_bad_setting_is_named(changes, named):
    with pytest.raises(ValidationError, match=named):
        FeishuSettings(**{"app_id": "cli_a", "app_secret": "secret"} | changes)


def test_pasted_settings_are_trimmed():
    settings = FeishuSettings(app_id=" cli_a\n", app_secret="s\n", api_url="http://127.0.0.1:1/open-apis/")
    assert (settings.app_id, settings.app_secret.get_secret_value()) == ("cli_a", "s")
    assert settings.api_url == "http://127.0.0.1:1"


async def test_the_progress_interval_is_a_setting():
    async with started(listen=False, progress_seconds=30) as rig:
        assert rig.platform.capabilities.progress_seconds == 30
