"""What the core relies on in every chat adapter. A new platform is one line of `PLATFORMS`."""

import asyncio
import re
import time
from bisect import bisect
from dataclasses import dataclass, replace

import pytest

from adapters.dingtalk.platform import DingTalk
from adapters.dingtalk.settings import DingTalkSettings
from adapters.feishu.platform import Feishu
from adapters.feishu.settings import FeishuSettings
from adapters.slack.platform import Slack
from adapters.slack.settings import SlackSettings
from adapters.wecom.platform import WeCom
from adapters.wecom.settings import WeComSettings
from core.contracts.cards import Button, Card, Input, Link, marked
from core.contracts.messages import Message
from core.contracts.platform import BadCredentials, OutcomeUnknown, PlatformError, RateLimited, TooLarge
from core.runtime import network, reconnect
from core.text.markdown import split
from tests.adapters.rig import reply, rig_of
from tests.standins import dingtalk, feishu, slack, wecom
from tests.standins.base import until


@dataclass(frozen=True)
class Case:
    standin: type
    adapter: type
    settings: type
    secret: str  # a setting that `verify` checks, if it can without evicting a running gateway
    acknowledges: bool = True  # its protocol has an acknowledgement
    settles_lost_replies: bool = True  # by idempotency key or by reading back

    def build(self, im, **changes):
        return self.adapter(self.settings(**im.config() | changes))


PLATFORMS = [
    Case(slack.Slack, Slack, SlackSettings, secret="bot_token"),
    Case(feishu.Feishu, Feishu, FeishuSettings, secret="app_secret"),
    Case(dingtalk.DingTalk, DingTalk, DingTalkSettings, secret="client_secret"),
    Case(wecom.Unanswered, WeCom, WeComSettings, secret="", acknowledges=False),
]

STOP = Button(label="Stop", action="stop:1", typed="/stop")
LINK = Link(label="Details", url="https://sitrep.example.com/chat/s_1-a_b")
LOG = "订单 timed out\r\n".encode() * 5000
PINGS = '<!channel> <!here> <at id=all></at> <at user_id="all"></at> <@all> @everyone'


def those(trait):
    cases = [case for case in PLATFORMS if getattr(case, trait)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.standin.name)


@pytest.fixture(params=PLATFORMS, ids=lambda case: case.standin.name)
def case(request):
    return request.param


@pytest.fixture
async def rig(case, monkeypatch):
    monkeypatch.setattr(reconnect, "RECONNECT_SECONDS", 0.01)
    async with rig_of(case.standin(), case.build) as rig:
        yield rig


async def test_a_mention_arrives_as_its_text_with_place_and_sender(rig):
    message = await rig.hear("is p99 < 2 s & rising? 订单")
    assert message.text == "is p99 < 2 s & rising? 订单"
    assert (message.place.platform, message.place.chat) == (rig.im.name, rig.im.chat_id("ops"))
    assert not message.place.direct
    assert bool(message.place.thread) == rig.platform.capabilities.threads
    assert message.sender.id == rig.im.user_id("ann")
    assert message.sent_at is None or message.sent_at == pytest.approx(time.time(), abs=3600)


async def test_a_colleague_is_internal(rig):
    sender = (await rig.hear()).sender
    assert (sender.standing or (await rig.platform.identify(sender)).standing) == "internal"


async def test_group_talk_is_kept_apart_and_a_direct_message_is_answered_there(rig):
    await rig.im.say("lunch?", mention=False)
    message = await rig.hear("hello", direct=True)
    assert rig.inbox.messages == [message]
    overheard = [(each.text, each.mentions) for each in rig.inbox.overheard]
    assert overheard == [("lunch?", "nobody")] * rig.platform.capabilities.overhears
    assert message.place.direct
    assert (await rig.show(Card(kind="answer", body="hi"), message)).chat == "dm-ann"


async def test_a_second_delivery_has_the_same_id(rig):
    said = await rig.im.say("once")
    deliveries = len(await until(lambda: rig.inbox.accepted))
    await rig.im.redeliver(said)
    await until(lambda: len(rig.inbox.accepted) > deliveries)
    assert len(rig.inbox.messages) == 1


async def test_a_follow_up_has_the_same_place(rig):
    said = await rig.im.say("first")
    await until(lambda: rig.inbox.messages)
    assert (await rig.hear("second", reply_to=said)).place == rig.inbox.messages[0].place


async def test_messages_reach_the_inbox_in_order(rig):
    texts = [f"number {n}" for n in range(20)]
    await asyncio.gather(*(rig.im.say(text, direct=True) for text in texts))
    await until(lambda: len(rig.inbox.messages) == len(texts))
    assert [message.text for message in rig.inbox.messages] == texts


@those("acknowledges")
async def test_the_acknowledgement_waits_for_the_store(rig):
    rig.inbox.open.clear()
    saying = asyncio.create_task(rig.im.say("hello"))
    await until(lambda: rig.inbox.offered)
    assert not (await asyncio.wait([saying], timeout=0.1))[0]
    rig.inbox.open.set()
    assert (await saying).ack_seconds is not None


@those("acknowledges")
async def test_what_was_not_stored_is_not_acknowledged(rig, monkeypatch):
    rig.inbox.failing = True
    with monkeypatch.context() as patch:
        patch.setattr(slack, "DEADLINE", 0.2)
        patch.setattr(dingtalk, "ACK_SECONDS", 0.2)
        said = await rig.im.say("hello")
    await until(lambda: rig.inbox.offered)
    assert said.ack_seconds is None
    rig.inbox.failing = False
    await rig.im.redeliver(said)
    assert (await until(lambda: rig.inbox.messages))[0].text == "hello"


async def test_a_file_comes_with_its_question_and_is_fetched_after_a_restart(rig, case):
    for direct in (False, True):
        message = await rig.hear("why?", direct=direct, files=[("订单 a+b.log", LOG)])
        assert (message.text, message.unreadable) == ("why?", ())
        (upload,) = Message.model_validate_json(message.model_dump_json()).files
        restarted = case.build(rig.im)
        download = await restarted.download(upload, len(LOG))
        await restarted.close()
        assert (upload.name or download.name, download.content) == ("订单 a+b.log", LOG)


async def test_a_lone_file_or_image_is_a_message_and_screenshots_keep_their_order(rig):
    for text, direct, files in [
        ("", True, [("empty.log", b"")]),
        ("", True, [("a.png", b"A" * 32)]),
        ("compare", False, [("a.png", b"A" * 31), ("b.png", b"B" * 33)]),
    ]:
        message = await rig.hear(text, direct=direct, files=files)
        assert (message.text, message.unreadable) == (text, ())
        downloads = [await rig.platform.download(upload, 100) for upload in message.files]
        assert [each.content for each in downloads] == [content for _, content in files]


async def test_a_download_is_given_up_past_its_limit_whether_or_not_a_size_is_stated(rig):
    (upload,) = (await rig.hear(files=[("a.log", LOG)])).files
    for most_bytes in (10, len(LOG) - 1):
        with pytest.raises(TooLarge):
            await rig.platform.download(upload, most_bytes)
    rig.im.file_faults.append("endless")
    with pytest.raises(TooLarge):
        await rig.platform.download(upload, len(LOG))


async def test_a_failed_download_says_why_in_one_line_without_an_address(rig, monkeypatch):
    (upload,) = (await rig.hear(files=[("a.log", LOG)])).files
    for fault, cause in [("gone", "HTTP 404"), ("cut", "no answer"), ("stall", "longer than 0.3 s")]:
        rig.im.file_faults.append(fault)
        monkeypatch.setattr(network, "DOWNLOAD_SECONDS", 0.3 if fault == "stall" else 60)
        with pytest.raises(PlatformError, match=cause) as failure:
            await rig.platform.download(upload, len(LOG))
        assert re.fullmatch(r"[\w :.()]+", str(failure.value))


async def test_a_receipt_is_given_once_where_declared(rig):
    message = await rig.hear()
    await rig.platform.receipt(message)
    await rig.platform.receipt(message)
    assert len(rig.im.receipts) == int(rig.platform.capabilities.receipts)


async def test_a_card_shows_its_parts_in_order_and_is_not_heard_back(rig):
    shown = await rig.show(Card(kind="answer", title="Heading", body="The **disk** is full", footer="local"))
    assert re.search(r"Heading.*disk.*is full.*local", shown.text, re.DOTALL)
    await rig.hear("thanks")
    assert len(rig.inbox.messages) == 2


async def test_a_link_ends_the_footers_line_or_stands_alone(rig):
    link = f"[{LINK.label}]({LINK.url})"
    for kind in ("answer", "progress", "ask"):
        card = Card(kind=kind, body="The disk is full", footer="prod_db <eu> · 4 s", link=LINK)
        text = (await rig.show(card)).text.replace("\u200b", "")
        assert text.split("The disk is full")[1].strip().startswith(f"prod_db <eu> · 4 s · {link}")
    assert (await rig.show(Card(kind="answer", body="Done", link=LINK))).text.splitlines()[-1] == link
    assert LINK.url in (await rig.show(card.as_text(), plain=True)).text

    def room(**more):
        return bisect(range(30_000), False, key=lambda n: not rig.platform.fits(Card(body="x" * n, **more)))

    assert room(title="t" * 600, link=LINK) < room(title="t" * 600)


async def test_a_live_card_is_edited_in_place_until_it_is_the_answer(rig):
    outgoing = reply(await rig.hear(), Card(kind="progress", body="first", buttons=(STOP,)))
    posted = await rig.platform.post(outgoing)
    assert posted.editable
    posted = await rig.platform.edit(posted, replace(outgoing, card=Card(kind="progress", body="second")))
    await rig.platform.edit(posted, replace(outgoing, card=Card(kind="answer", body="third")))
    (shown,) = rig.im.shown
    assert "third" in shown.text
    assert "first" not in shown.text
    assert not shown.buttons
    assert not rig.im.spinning()


async def test_each_press_of_a_button_is_its_own_tap_or_the_card_says_what_to_type(rig):
    allow = Button(label="Allow", action="ask:7:allow", typed="/allow 7")
    shown = await rig.show(Card(kind="ask", title="Run it?", body="Type `/allow 7`", buttons=(allow,)))
    assert "/allow 7" in shown.text
    if rig.platform.capabilities.buttons:
        await rig.im.click(shown, "Allow", user="bob")
        await rig.im.click(shown, "Allow", user="bob")
        first, second = await until(lambda: len(rig.inbox.taps) == 2 and rig.inbox.taps)
        assert (first.action, first.sender.id) == (allow.action, rig.im.user_id("bob"))
        assert first.place.chat == rig.im.chat_id("ops")
        assert first.id != second.id


@pytest.mark.parametrize("kind", ["text", "one", "many", "switch"])
async def test_any_input_can_be_posted_and_a_declared_one_is_drawn(rig, kind):
    control = Input(name="region", label="Region", kind=kind, options=("east", "west"))
    submit = Button(label="Submit", action="ask:7:submit", submits=True)
    shown = await rig.show(Card(kind="ask", title="Where?", inputs=(control,), buttons=(submit,)))
    assert "Where?" in shown.text
    assert "Region" in shown.text or kind not in rig.platform.capabilities.inputs


@pytest.mark.parametrize("plain", [False, True])
async def test_no_text_pings_anyone(rig, plain):
    text = f"{PINGS} <@{rig.im.user_id('bob')}>"
    body = f"{text}\n\n`{text}`\n\n```\n{text}\n```\n\n[{text}](https://example.com)\n\n&lt;!here&gt;"
    card = Card(kind="answer", title=text, body=body, footer=text, summary=text)
    await rig.show(card.model_copy(update={"link": LINK}))
    shown = await rig.show(card.as_text() if plain else card, plain=plain)
    assert not any(each.pinged for each in rig.im.shown)
    assert "channel" in shown.text


async def test_a_card_pings_whom_it_names_where_declared(rig):
    bob = rig.im.user_id("bob")
    shown = await rig.show(Card(kind="ask", body="Go ahead?", pings=(bob,)))
    assert shown.pinged == ([bob] if rig.platform.capabilities.pings else [])


@pytest.mark.parametrize(
    "line", ["- 第{:04d}项：订单服务的连接池已经耗尽，请求正在排队", "## 第{:04d}项 <a> & b\ntext\n"]
)
async def test_whatever_fits_is_accepted_whole(rig, line):
    def card(body):
        return Card(kind="answer", title="Findings", body=body, footer="local", link=LINK)

    source = "\n".join(line.format(number) for number in range(600))
    page = split(source, lambda body, index: index > 0 or rig.platform.fits(card(body)))[0]
    for shown in (await rig.show(card(page)), await rig.show(card(page).as_text(), plain=True)):
        assert re.findall(r"第\d{4}项", shown.text) == re.findall(r"第\d{4}项", page) != []
    assert not rig.platform.fits(card("长" * 1_000_000))


@pytest.mark.parametrize(("fault", "error"), [("rate_limit", RateLimited), ("server_error", OutcomeUnknown)])
async def test_a_failed_post_is_tried_once_and_says_what_to_do_next(rig, fault, error):
    outgoing = reply(await rig.hear(), Card(kind="answer", body="the answer"))
    rig.im.faults.append(fault)
    with pytest.raises(error):
        await rig.platform.post(outgoing)
    assert rig.im.shown == []
    await rig.platform.post(replace(outgoing, unsure=error is OutcomeUnknown))
    assert len(rig.im.shown) == 1


async def test_a_lost_reply_leaves_one_message_or_a_marked_repeat(rig, case):
    outgoing = reply(await rig.hear(), Card(kind="answer", body="the answer"))
    rig.im.faults.append("lost_reply")
    with pytest.raises(OutcomeUnknown):
        await rig.platform.post(outgoing)
    await rig.up()
    await rig.platform.post(replace(outgoing, unsure=True))
    _, *repeats = rig.im.shown
    assert len(repeats) == (0 if case.settles_lost_replies else 1)
    assert all(marked(Card()).footer in repeat.text for repeat in repeats)


async def test_it_comes_back_after_a_dropped_connection(rig):
    await rig.im.disconnect()
    await rig.im.connected()
    await rig.up()
    assert (await rig.hear("still there?")).text == "still there?"


async def test_health_is_down_once_it_stops_listening(rig):
    await rig.stop_listening()
    assert not rig.platform.health.connected


@those("secret")
async def test_good_credentials_pass_and_a_bad_one_is_named(case):
    async with rig_of(case.standin(), case.build, listen=False) as rig:
        await rig.platform.verify()
        wrong = rig.im.config()[case.secret] + "x"
        platform = case.build(rig.im, **{case.secret: wrong})
        with pytest.raises(BadCredentials, match=f"{rig.im.name}.{case.secret}") as refusal:
            await platform.verify()
        await platform.close()
        assert wrong not in str(refusal.value)
        rig.im.violations.clear()
