"""Slack's settings, manifest and two ways in."""

import json
import re
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from pydantic import ValidationError

import adapters.slack
from adapters.slack.platform import Slack
from adapters.slack.scopes import SCOPES as CHECKED_SCOPES
from adapters.slack.settings import SlackSettings
from core.contracts.cards import Button, Card
from core.contracts.platform import BadCredentials
from core.runtime.network import proxy_for
from tests.adapters.rig import rig_of
from tests.standins import slack
from tests.standins.base import until

HISTORY = {"channels:history", "groups:history", "im:history", "mpim:history"}
SCOPES = {  # of each method and event
    "auth.test": set(),
    "apps.connections.open": set(),
    "chat.postMessage": {"chat:write"},
    "chat.postEphemeral": {"chat:write"},
    "chat.update": {"chat:write"},
    "conversations.create": {"channels:manage"},
    "conversations.invite": {"channels:manage"},
    "conversations.members": {"channels:read"},
    "conversations.info": {"channels:read", "groups:read"},
    "users.conversations": {"channels:read"},
    "files.info": {"files:read"},
    "files.getUploadURLExternal": {"files:write"},
    "files.completeUploadExternal": {"files:write"},
    "conversations.history": HISTORY,
    "conversations.replies": HISTORY,
    "conversations.open": {"im:write"},
    "pins.add": {"pins:write"},
    "pins.remove": {"pins:write"},
    "reactions.add": {"reactions:write"},
    "users.info": {"users:read"},
    "app_mention": {"app_mentions:read"},
    "message.channels": {"channels:history"},
    "message.groups": {"groups:history"},
    "message.im": {"im:history"},
    "message.mpim": {"mpim:history"},
}


def build(im, **changes):
    return Slack(SlackSettings(**im.config() | changes))


@pytest.fixture
async def idle():
    async with rig_of(slack.Slack(), build, listen=False) as rig:
        yield rig


@pytest.fixture
async def http(monkeypatch, tmp_path):
    """HTTP events, in an environment that would turn Bolt to OAuth."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "another program's")
    async with rig_of(slack.Slack(), lambda im: Slack(SlackSettings(**im.http_config()))) as rig:
        app = web.Application()
        app.add_routes(rig.platform.routes())
        async with TestClient(TestServer(app)) as rig.client:
            rig.im.request_url = str(rig.client.make_url("/hooks/slack"))
            yield rig
            rig.im.request_url = ""


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"bot_token": "xoxb-1"}, "slack.app_token for Socket Mode, or slack.signing_secret"),
        ({"bot_token": "xapp-1", "app_token": "xapp-1"}, "must start with xoxb-"),
        ({"bot_token": "xoxb-1", "app_token": "xoxb-1"}, "must start with xapp-"),
        ({"bot_token": "xoxb-1\n2", "app_token": "xapp-1"}, "one word"),
        ({"bot_token": "xoxb-1", "app_token": "xapp-1", "api_url": "slack.com"}, "URL"),
    ],
)
def test_a_bad_setting_says_what_to_give(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        SlackSettings(**settings)


def test_a_pasted_token_loses_the_space_around_it():
    assert SlackSettings(bot_token=" xoxb-1\n", app_token="xapp-1").bot_token.get_secret_value() == "xoxb-1"


def test_the_manifest_asks_for_exactly_the_scopes_that_are_used():
    folder = Path(adapters.slack.__file__).parent
    manifest = yaml.safe_load((folder.parents[1] / "deploy/slack-app-manifest.yaml").read_text())
    source = "".join(file.read_text() for file in folder.glob("*.py"))
    families = "apps|assistant|auth|bookmarks|chat|conversations|files|pins|reactions|usergroups|users|views"
    methods = re.findall(rf'"((?:{families})\.[\w.]+)"', source)
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    used = {"commands"}.union(*(SCOPES[name] for name in methods + events))
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == used == CHECKED_SCOPES
    assert {
        each["command"] for each in manifest["features"]["slash_commands"]
    } == slack.Slack().slash_commands


def test_a_proxy_is_used_except_for_loopback_and_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "inside.invalid")
    assert proxy_for("wss://slack.invalid/link") == "http://proxy.invalid:3128"
    assert proxy_for("https://inside.invalid/api/") is None
    assert proxy_for("http://127.0.0.1:1/api/") is None


async def test_a_bad_app_token_is_named(idle):
    platform = build(idle.im, app_token="xapp-wrong")
    with pytest.raises(BadCredentials, match=r"slack\.app_token"):
        await platform.verify()
    await platform.close()
    idle.im.violations.clear()


async def test_a_revoked_bot_token_opens_no_socket_and_health_says_so(idle):
    idle.im.errors["auth.test"] = ["token_revoked"]
    idle.listen()
    await until(lambda: "slack.bot_token" in idle.platform.health.detail)
    assert [method for _, method in idle.im.calls] == ["auth.test"]


async def test_health_follows_an_outage_at_the_start_and_one_later(idle, monkeypatch):
    monkeypatch.setattr("core.runtime.reconnect.PAUSES", (0.05,))
    for _ in range(2):
        await idle.im.stop()
        if not idle.listening:
            idle.listen()
        await until(lambda: "cannot reach Slack" in idle.platform.health.detail)
        assert not idle.platform.health.connected
        await idle.im.start()
        await idle.up()
    assert (await idle.hear("back?")).text == "back?"


async def test_nothing_is_missed_while_slack_replaces_a_socket(idle):
    idle.listen()
    await idle.up()
    old = await idle.im.retire_socket()
    assert (await idle.im.say("one twin on each socket")).ack_seconds is not None
    await old.close()
    assert (await idle.im.say("on the new one")).ack_seconds is not None
    assert idle.platform.health.connected


async def test_a_payload_of_no_interest_is_acknowledged(idle):
    idle.listen()
    await idle.up()
    tick = {"type": "block_actions", "actions": [{"type": "checkboxes"}], "container": {"channel_id": "C1"}}
    assert await idle.im.deliver("interactive", tick)
    assert await idle.im.deliver("interactive", {"type": "shortcut"})
    assert await idle.im.deliver("events_api", {"type": "event_callback", "event": {"type": "team_join"}})
    assert idle.inbox.accepted == []
    assert not idle.platform.routes()


async def test_signed_requests_carry_messages_taps_and_the_slash_command(http):
    message = await http.hear("磁盘 full?")
    assert message.text == "磁盘 full?"
    shown = await http.show(Card(body="Working", buttons=(Button(label="Stop", action="stop:1"),)), message)
    await http.im.click(shown, "Stop")
    assert [(tap.action, tap.place) for tap in http.inbox.taps] == [("stop:1", message.place)]
    assert (await http.hear("/sitrep status", mention=False)).text == "/status"


async def test_a_request_that_was_not_stored_fails_so_that_slack_retries(http):
    http.inbox.failing = True
    said = await http.im.say("hello")
    assert said.ack_seconds is None
    http.inbox.failing = False
    await http.im.redeliver(said)
    assert [message.text for message in http.inbox.messages] == ["hello"]


async def test_the_url_check_is_answered(http):
    body = json.dumps({"type": "url_verification", "challenge": "abc"})
    response = await http.client.post("/hooks/slack", data=body, headers=slack.signed(body))
    assert await response.json() == {"challenge": "abc"}


async def test_a_wrong_old_or_missing_signature_is_refused(http):
    body = json.dumps((await http.im.say("hello")).raw[0])
    http.inbox.accepted.clear()
    for headers in (slack.signed(body, secret="wrong"), slack.signed(body, age=600), slack.signed("{}"), {}):
        assert (await http.client.post("/hooks/slack", data=body, headers=headers)).status == 401
    assert http.inbox.accepted == []


@pytest.mark.parametrize("body", [b"{", b"[1]", b"\xff", b"payload=%7B", b'{"event": 1}'])
async def test_a_malformed_request_is_refused(http, body):
    response = await http.client.post("/hooks/slack", data=body, headers={"Content-Type": "application/json"})
    assert response.status in (400, 401)
