"""Reading a chat back: a thread or a room as context, and a post whose reply was lost."""

import asyncio
import logging
import re
from collections import deque
from functools import partial

from adapters.slack import files, reading
from adapters.slack.api import Api, Identity, TooManyPages
from adapters.slack.inbound import is_for_sitrep
from adapters.slack.people import People
from core.contracts.messages import Message, Quote, Upload
from core.contracts.platform import Outgoing
from core.contracts.retry import REFUSALS, with_retries
from core.runtime.network import Json

log = logging.getLogger(__name__)

NEWEST_REPLIES = 100
NEWEST_IN_A_ROOM = 50
MOST_LOOK_UPS = 20  # further people are shown by their id
NAME_SECONDS = 4  # of retries, within the time that a whole thread gets
CLOCK_SKEW_SECONDS = 300


def metadata(key: str) -> Json:
    return {"event_type": "sitrep_post", "event_payload": {"key": key}}


async def find_post(api: Api, channel: str, outgoing: Outgoing, text: str) -> str | None:
    """The `ts` of an earlier attempt that landed."""
    me = await api.identity()
    oldest = f"{outgoing.wanted_at - CLOCK_SKEW_SECONDS:.6f}"
    async for found in api.messages(channel, outgoing.place.thread, oldest=oldest, include_all_metadata=True):
        if found.get("user") != me.user:
            continue
        if "metadata" in found:
            same = found["metadata"].get("event_payload", {}).get("key") == outgoing.key
        else:  # in case Slack dropped it
            same = found.get("text") == text and float(found["ts"]) >= outgoing.wanted_at
        if same:
            return str(found["ts"])
    return None


async def thread(
    api: Api, people: People, message: Message, since: float | None
) -> tuple[list[Quote], tuple[Upload, ...]]:
    """The root and the newest replies, with a note where any are left out, and others' files in them."""
    me, place = await api.identity(), message.place
    root: list[Json] = []
    replies: deque[Json] = deque(maxlen=NEWEST_REPLIES)
    count, end = 0, []
    oldest = None if since is None else f"{since:.6f}"
    try:
        async for each in api.messages(place.chat, place.thread, oldest=oldest, latest=message.id):
            at = float(each["ts"])
            known = since is not None and (
                at <= since or each.get("user") == me.user or is_for_sitrep(each, me)
            )
            if known or at >= float(message.id):
                continue
            if each["ts"] == place.thread:
                root = [each]  # it comes again on every page
            else:
                replies.append(each)
                count += 1
    except TooManyPages:
        end = [Quote(author="Sitrep", text="[the thread is too long: its newest replies were not read]")]
    await _learn_names(people, [*root, *reversed(replies)])
    left_out = count - len(replies)
    gap = [Quote(author="Sitrep", text=f"[{left_out} earlier replies are left out]")] if left_out else []
    quotes = [
        *(_quote(each, people, me) for each in root),
        *gap,
        *(_quote(each, people, me) for each in replies),
    ]
    uploads, _ = files.attached(*(each for each in (*root, *replies) if each.get("user") != me.user))
    return [quote for quote in quotes + end if quote.text], uploads


async def room_name(api: Api, channel: str) -> str:
    try:
        return str((await api.read("conversations.info", channel=channel))["channel"].get("name", ""))
    except REFUSALS as error:
        log.warning("slack: could not read a room's name: %s", error)
        return ""


async def room_context(api: Api, people: People, channel: str) -> list[Quote]:
    """The newest messages outside threads, except Sitrep's own and join notices."""
    try:
        me = await api.identity()
        page = await api.read("conversations.history", channel=channel, limit=NEWEST_IN_A_ROOM)
    except REFUSALS as error:
        return [Quote(author="Sitrep", text=f"[the room's messages could not be read: {error}]")]
    said = [
        each
        for each in page["messages"]
        if each.get("user") != me.user and not each.get("subtype", "").endswith(("_join", "_leave"))
    ]
    await _learn_names(people, said)
    return [quote for each in reversed(said) if (quote := _quote(each, people, me)).text]


async def _learn_names(people: People, messages: list[Json]) -> None:
    authors = [each["user"] for each in messages if "user" in each and "bot_id" not in each]
    mentioned = [user for each in messages for user in re.findall(r"<@(\w+)>", each.get("text") or "")]
    users = list(dict.fromkeys(authors + mentioned))[:MOST_LOOK_UPS]
    look_ups = (with_retries(partial(people.look_up, user), seconds=NAME_SECONDS) for user in users)
    await asyncio.gather(*look_ups, return_exceptions=True)  # an id will do for a name


def _quote(message: Json, people: People, me: Identity) -> Quote:
    author = people.name(message.get("user", "someone"))
    if "bot_id" in message:
        author = f"{message.get('username') or message.get('bot_profile', {}).get('name') or author} (bot)"
    sender = message.get("user") or message.get("bot_id") or ""
    text = reading.whole_message(message, people.name)
    return Quote(author=author, text=text, at=float(message["ts"]), sender=sender * (sender != me.user))
