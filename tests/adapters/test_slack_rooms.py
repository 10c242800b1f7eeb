"""What a war room needs of Slack: a channel, invitations, a chart and a room's past."""

import time
from dataclasses import replace

import pytest

from adapters.slack import scopes
from adapters.slack.platform import Slack
from adapters.slack.settings import SlackSettings
from core.contracts import platform
from core.contracts.cards import Card
from core.contracts.messages import Place
from core.contracts.platform import NewRoom, Outgoing
from tests.adapters.rig import rig_of
from tests.standins import slack
from tests.standins.base import Said

ROOM = NewRoom("abcdef0123456789" * 2, "INC-7 Checkout is slow", ())
NAME = "inc-7-checkout-is-slow-abcdef"
CHART = Card(body="[Chart of INC-7](https://sitrep.example/7) <!here>", image="f1")
PNG = b"\x89PNG\r\n\x1a\n chart"


@pytest.fixture
async def rig():
    async with rig_of(slack.Slack(), lambda im: Slack(SlackSettings(**im.config()))) as rig:
        yield rig


def unprompted(rig, card):
    return Outgoing("0" * 32, Place(platform="slack", chat=rig.im.chat_id("ops")), card, time.time())


@pytest.mark.parametrize("lost", [False, True])
async def test_a_reply_to_a_top_level_post_arrives_in_the_thread_that_the_post_named(rig, lost):
    outgoing = unprompted(rig, Card(body="INC-7"))
    posted = await rig.platform.post(outgoing)
    posted = await rig.platform.post(replace(outgoing, unsure=True)) if lost else posted
    (shown,) = rig.im.shown
    assert (await rig.hear(reply_to=Said(shown.id, "ops", 0, None))).place.thread == posted.thread


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("INC-7 5xx > 2% on api.EU/v2 🔥", "inc-7-5xx-2-on-api-eu-v2-abcdef"),
        ("INC-7 支付服务：延迟（Ｐ９９）", "inc-7-支付服务-延迟-p99-abcdef"),
        ("INC-7 " + "慢" * 100, f"inc-7-{'慢' * 22}-abcdef"),
        ("!!!", "abcdef"),
    ],
)
async def test_any_title_gives_a_legal_name(rig, title, name):
    made = await rig.platform.make_room(replace(ROOM, name=title))
    assert (made.name, made.chat) == (name, rig.im.chat_id(name))


async def test_a_room_is_made_once_despite_a_lost_reply_and_a_repeat(rig):
    room = replace(ROOM, invite=(rig.im.user_id("ann"),))
    rig.im.lost_replies.append("conversations.create")
    with pytest.raises(platform.OutcomeUnknown):
        await rig.platform.make_room(room)
    made = await rig.platform.make_room(room)
    assert made == await rig.platform.make_room(room)
    assert (list(rig.im.creators), rig.im.members, made.not_invited) == ([NAME], {NAME: [*room.invite]}, ())


async def test_neither_an_older_installations_channel_nor_a_strangers_is_taken_over(rig):
    older = await rig.platform.make_room(replace(ROOM, key="1" * 32))
    strangers = rig.im.chat_id(NAME)
    made = await rig.platform.make_room(ROOM)
    assert made.chat not in (older.chat, strangers)
    assert made == await rig.platform.make_room(ROOM)


async def test_a_crowd_is_invited_in_batches_and_those_who_failed_are_named(rig):
    crowd = [rig.im.user_id(f"p{number}") for number in range(150)]
    rig.im.users["gone"] = {"deleted": True}
    bad = ("Utypo", rig.im.user_id("gone"))
    made = await rig.platform.make_room(replace(ROOM, invite=(bad[0], *crowd, bad[1])))
    assert (made.not_invited, rig.im.members[NAME]) == (bad, crowd)


@pytest.mark.parametrize("can_list", [True, False])
async def test_the_room_stands_when_nobody_can_be_invited(rig, can_list):
    rig.im.errors["conversations.invite"] = ["restricted_action"]
    rig.im.errors["conversations.members"] = [] if can_list else ["missing_scope"]
    ann = (rig.im.user_id("ann"),)
    assert (await rig.platform.make_room(replace(ROOM, invite=ann))).not_invited == ann


async def test_a_policy_or_a_missing_scope_names_its_fix(rig):
    rig.im.errors["conversations.create"] = ["restricted_action"]
    with pytest.raises(platform.Undeliverable, match="ask a Slack owner"):
        await rig.platform.make_room(ROOM)
    rig.im.scopes.remove("channels:manage")
    with pytest.raises(platform.BadCredentials, match="channels:manage: add it and reinstall"):
        await rig.platform.make_room(ROOM)


async def test_a_chart_is_posted_once_with_a_caption_that_pings_nobody(rig):
    outgoing = unprompted(rig, CHART)
    rig.im.faults.append("lost_reply")
    with pytest.raises(platform.OutcomeUnknown):
        await rig.platform.post_image(outgoing, PNG)
    assert not (await rig.platform.post_image(replace(outgoing, unsure=True), PNG)).editable
    (shown,) = rig.im.shown
    assert "Chart of INC-7" in shown.text and "chart.png" in shown.text
    assert (list(rig.im.files.values()), shown.pinged) == ([PNG], [])


@pytest.mark.parametrize(
    ("method", "code"),
    [
        ("files.getUploadURLExternal", "missing_scope"),
        ("files.getUploadURLExternal", "file_uploads_disabled"),
        ("files.getUploadURLExternal", "internal_error"),
        ("files.completeUploadExternal", "posting_to_channel_denied"),
    ],
)
async def test_a_chart_that_cannot_be_uploaded_is_refused_so_that_its_link_goes_instead(rig, method, code):
    rig.im.errors[method] = [code]
    with pytest.raises(platform.CardRefused):
        await rig.platform.post_image(unprompted(rig, CHART), PNG)


async def test_a_room_is_described_by_its_name_and_what_others_said_there(rig):
    alert = {"bot_id": "B1", "username": "Grafana", "attachments": [{"title": "Disk 98%"}]}
    await rig.im.say("", mention=False, extra=alert)
    await rig.im.say("has joined", mention=False, extra={"subtype": "channel_join"})
    await rig.platform.post(unprompted(rig, Card(body="our own")))
    await rig.im.say("looking", mention=False)
    name, (card, said) = await rig.platform.describe(rig.im.chat_id("ops"))
    assert (name, card.author, said.author, said.text) == ("ops", "Grafana (bot)", "ann", "looking")
    assert "Disk 98%" in card.text


async def test_a_room_is_described_as_far_as_the_scopes_allow(rig):
    rig.im.scopes.remove("channels:history")
    name, (note,) = await rig.platform.describe(rig.im.chat_id("ops"))
    assert name == "ops" and "channels:history" in note.text
    rig.im.scopes = ["channels:history"]
    await rig.im.say("looking", mention=False)
    name, (said,) = await rig.platform.describe(rig.im.chat_id("ops"))
    assert (name, said.text) == ("", "looking")


async def test_the_doctor_calls_the_scopes_of_rooms_and_charts_optional(rig):
    rig.im.scopes = sorted(scopes.NEEDED)
    *rest, events = [each for each in await rig.platform.inspect() if each.state != "ok"]
    assert (events.state, "message.channels" in events.detail) == ("untested", True)
    assert [(each.state, each.detail[:9]) for each in rest] == [("untested", "optional:")] * len(
        scopes.OPTIONAL
    )
