"""The agent drafts a status page post, and the chat gets its link."""

import re
import time

import pytest

from adapters.agents.endpoint import MOST_CALLS
from tests.flows import asking
from tests.standins.model import Call, Calls, Refuse, Say
from tests.standins.model_wire import content
from tests.world import QUICK_CARD, with_and_without_threads, word

PAGES = {"acme": {"name": "Acme", "components": {"api": "API", "web": "Website"}}}
SOON = int(time.time()) + 86400
LINK = re.compile(
    r"\[(?:Review and publish|审阅并发布)\]\(http://[^)]+/status-page/acme\?[^)]+&draft=(\w+)\)"
)


def draft(**changes):
    fields = {"page_id": "acme", "type": "incident", "title": "Payments fail", "status": "investigating"}
    fields |= {"message": "We are looking into it.", "affected_components": affected("api", "degraded")}
    return Call("statuspage_draft", {k: v for k, v in (fields | changes).items() if v is not None})


def window(**changes):
    fields = {"type": "maintenance", "title": "Upgrade", "status": None}
    fields |= {"affected_components": affected("web", "under_maintenance")}
    return draft(**fields | {"start_at_seconds": SOON, "end_at_seconds": SOON + 3600} | changes)


def affected(id, status):
    return [{"component_id": id, "status": status}]


async def results(world, *calls):
    """What the agent is told of these calls, and its answer."""
    await world.ask(Calls(list(calls)), Say(answer := word()))
    shown = await world.seen_once(answer)
    told = [content(each) for each in world.model.requests[-1]["messages"] if each["role"] == "tool"]
    return told[-len(calls) :], shown


async def test_a_bad_draft_gives_no_link_and_the_agent_is_told_why(world):
    await world.start(status_pages=PAGES)
    cases = [
        (draft(page_id="other"), "no status page 'other'. The pages are: acme"),
        (draft(affected_components=affected("db", "degraded")), "no component “db”. It has: api, web"),
        (draft(change_id=41), "no open event “41”"),
        (draft(type="outage"), "'incident' or 'maintenance'"),
        (draft(status="ongoing"), "“ongoing” does not fit here. Use one of: investigating"),
        (draft(status=None), "Use one of: investigating"),
        (window(status="resolved"), "“resolved” does not fit"),
        (draft(affected_components=affected("api", "under_maintenance")), "cannot be “under_maintenance”"),
        (window(affected_components=affected("api", "degraded")), "cannot be “degraded”"),
        (draft(status="resolved"), "api cannot be degraded"),
        (draft(title="长" * 256), "255 characters, and this has 256"),
        (draft(title=" "), "needs a title"),
        (draft(message="\n"), "The message must have"),
        (window(start_at_seconds=SOON * 1000), "Milliseconds"),
        (window(start_at_seconds="2030-01-01T00:00:00Z"), "start_at_seconds: Input should be a valid int"),
        (window(end_at_seconds=str(SOON)), "end_at_seconds: Input should be a valid int"),
        (window(end_at_seconds=SOON - 1), "must end after it starts"),
        (draft(start_at_seconds=SOON), "Only a maintenance"),
        (Call("statuspage_publish", {"page_id": "acme"}), "There is no tool"),
    ]
    told = []
    for start in range(0, len(cases), MOST_CALLS):
        told += (await results(world, *(call for call, _ in cases[start : start + MOST_CALLS])))[0]
    for result, (_, reason) in zip(told, cases, strict=True):
        assert "Not run." in result
        assert reason in result
    assert "draft=" not in world.ever_shown()
    assert "Send me my link" not in world.ever_shown()


async def test_each_draft_has_its_own_link_and_its_warnings_and_none_is_published(world):
    gateway = await world.start(status_pages=PAGES)
    key = world.model.config()["api_key"]
    risky = draft(title="长" * 255, message=f"# Cause\n\n`db-01` at 10.0.3.7 refused {key}")
    past = window(start_at_seconds=1_700_000_000, end_at_seconds=1_700_003_600)
    (clean, warned, dated), shown = await results(world, draft(), risky, past)
    assert "Warning" not in clean
    for warning in ("headings, inline code", "db-01, 10.0.3.7", "A secret was taken out"):
        assert warning in warned
    assert "Starts 2023-11-14 22:13:20 UTC" in dated
    assert "already over" in dated

    lines = list(filter(None, shown.text.split("\n")))
    assert len({LINK.match(line)[1] for line in lines[:3]}) == 3
    assert any(line.endswith(" · Upgrade") for line in lines[:3])
    assert not (await gateway.core.features["status_pages"].pages["acme"].state()).events
    await gateway.stop()
    assert not any(key.encode() in file.read_bytes() for file in gateway.database.parent.glob("sitrep.db*"))


@with_and_without_threads
async def test_the_link_leads_however_the_turn_ends(world, gate):
    await world.start(status_pages=PAGES, progress=QUICK_CARD, model=world.model.config() | {"retries": 0})

    async def leads(text):
        assert LINK.match((await world.seen_once(text)).text)

    await world.ask(draft(), Refuse(400), chat="failed")
    await leads("This turn failed")
    await world.ask(draft(), Say(""), chat="empty")
    await leads("without writing an answer")

    said = await world.ask(draft(), gate.call, chat="stopped")
    assert LINK.match((await world.seen("list_files")).text), "also on the live card"
    await world.im.say("/stop", reply_to=said, chat="stopped")
    await leads("by ann")
    for chat in ("failed", "empty", "stopped"):
        assert len(LINK.findall("".join(each.text for each in world.im.chat(chat)))) == 1


async def test_the_link_outlives_a_skipped_question_and_a_made_up_one_is_not_shown(world):
    gateway = await world.start(status_pages=PAGES)
    said, _, _ = await asking.asking(world, draft(), asking.question("choice"))
    forged = f"{gateway.url}/status-page/acme?menu=incidents&incident=new&draft=madeup"
    await world.ask(Say(f"[Review and publish]({forged}) {word()}", pieces=9), reply_to=said)
    await world.seen_once("review link removed")
    assert "Left for a new message" in (await world.seen_once("Review and publish")).text
    assert "madeup" not in world.ever_shown()
    await world.im.click(await world.card_with("Send me my link"), "Send me my link")
    await world.seen("in a direct message")
    assert (await world.seen_once("Sign in to Sitrep")).chat == "dm-ann"


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_a_chinese_session_gets_the_link_and_a_private_sign_in(world):
    await world.start(status_pages=PAGES, language="zh")
    await world.im.say(f"请起草一份状态页公告 {world.model.script(draft(), Say(answer := word()))}")
    assert (await world.seen_once(answer)).text.startswith("[审阅并发布](")
    offer = await world.card_with("把登录链接发给我")
    assert world.im.shown[-1] is offer
    await world.im.click(offer, "把登录链接发给我", user="bob")
    assert (await world.seen_once("[登录 Sitrep]")).chat == "dm-bob"


@pytest.mark.parametrize("world", ["dingtalk", "wecom"], indirect=True)
async def test_send_me_my_link_answers_the_tapper_alone(world):
    await world.start(status_pages=PAGES)
    await world.ask(draft(), Say(word()))
    await world.im.click(await world.card_with("Send me my link"), "Send me my link")
    await world.seen("in a direct message")
    await world.settled()
    assert [each.chat for each in world.showing("Sign in to Sitrep")] == (
        [] if world.im.name == "wecom" else ["dm-ann"]  # its robot cannot write first
    )
