"""Slack's payloads as messages and taps. Whatever no person wrote or pressed gives None."""

import re
import time

from adapters.slack import files, reading
from adapters.slack.api import Identity
from adapters.slack.people import People
from core.contracts.messages import Message, Place, Quote, Sender, Tap
from core.runtime import payloads
from core.runtime.network import Json
from core.text import syntax

SLASH_ID = "slash:"  # starts the id of a slash command, which is no message in Slack
_PERSONAL_SUBTYPES = (None, "file_share", "thread_broadcast")
_ANY_MENTION = re.compile(r"<@|<!(?:here|channel|everyone|subteam)")
_USER_MENTION = re.compile(r"<@([UW]\w+)(?:\|[^<>]*)?>")
_BANG = re.compile(r"[!！]\S")


@payloads.or_dropped("slack")
def parse(payload: Json, me: Identity, people: People) -> Message | Tap | None:
    if payload.get("type") == "event_callback":
        return _message(payload["event"], me, people)
    if payload.get("type") == "block_actions":
        return (tap := _tap(payload, me, people)) and payloads.checked(tap)
    if "command" in payload:
        return payloads.checked(_slash_command(payload, me, people))
    return None


def is_for_sitrep(event: Json, me: Identity) -> bool:
    """Whether a person addressed this channel message to Sitrep."""
    text = event.get("text") or ""
    return _is_personal(event, me) and bool(_mention(me).search(text) or _bang_command(text.strip()))


def _message(event: Json, me: Identity, people: People) -> Message | None:
    # A mention comes as both types, and an edit as `app_mention` again: the same `ts` makes them one.
    if event.get("type") not in ("message", "app_mention") or not _is_personal(event, me):
        return None
    direct = _is_direct(event["channel"])
    others = _ANY_MENTION.search(event.get("text") or "")
    ts, root = event["ts"], event.get("thread_ts") or ""
    envelope = Message(
        id=ts,
        place=_place(event["channel"], root, ts),
        sender=people.sender(event["user"], event.get("user_team"), me),
        text="",
        mentions="sitrep" if direct or is_for_sitrep(event, me) else "others" if others else "nobody",
        sent_at=float(ts),
        has_context=not direct and root not in ("", ts),
    )
    return payloads.filled(envelope, lambda: _content(event, me, people))


def _content(event: Json, me: Identity, people: People) -> Json:
    text = reading.mrkdwn(_mention(me).sub(" ", event.get("text") or ""), people.name).strip()
    text = "\n\n".join([_bang_command(text) or text, *reading.tables(event, people.name)]).strip()
    uploads, unreadable = files.attached(event, *_shared(event))
    return {
        "text": text,
        "mentioned": _mentioned(event.get("text") or "", me, people),
        "unreadable": unreadable,
        "files": uploads,
        "quote": _quote(event, people),
    }


def _mentioned(text: str, me: Identity, people: People) -> tuple[Sender, ...]:
    """Slack escapes a `<` that a person types, so only a real mention looks like this."""
    names = {each[1]: reading.mrkdwn(each[0], people.name)[1:] for each in _USER_MENTION.finditer(text)}
    return tuple(Sender(id=user, name=name) for user, name in names.items() if user != me.user)


def _slash_command(payload: Json, me: Identity, people: People) -> Message:
    text = reading.mrkdwn(payload.get("text", ""), people.name).strip() or "help"
    return Message(
        id=SLASH_ID + payload["trigger_id"],
        place=_place(payload["channel_id"], "", ""),
        sender=people.sender(payload["user_id"], None, me),
        text=_bang_command(text) or _bang_command(f"!{text}") or text,
        mentioned=_mentioned(payload.get("text", ""), me, people),
        sent_at=time.time(),
        reply_token=payload.get("response_url", ""),
    )


def _tap(payload: Json, me: Identity, people: People) -> Tap | None:
    action, container = payload["actions"][0], payload["container"]
    if action.get("type") != "button" or "channel_id" not in container:
        return None  # such as a tick in an input, which comes again with the button
    root = payload.get("message", {}).get("thread_ts") or container.get("thread_ts", "")
    own = "" if container.get("is_ephemeral") else container["message_ts"]
    inputs = (each for block in payload.get("state", {}).get("values", {}).values() for each in block.items())
    return Tap(
        id=f"tap:{payload['trigger_id']}",
        place=_place(container["channel_id"], root, own),
        sender=people.sender(payload["user"]["id"], payload["user"].get("team_id"), me),
        action=action["action_id"],
        values={name: entered for name, state in inputs if (entered := _entered(state))},
    )


def _entered(state: Json) -> list[str]:
    options = state.get("selected_options") or [state.get("selected_option") or state]
    return [option["value"] for option in options if option.get("value")]


def _shared(event: Json) -> list[Json]:
    """The messages that this one forwards or links to."""
    return [
        card for card in event.get("attachments") or [] if card.get("is_share") or card.get("is_msg_unfurl")
    ]


def _quote(event: Json, people: People) -> Quote | None:
    if not (shared := _shared(event)):
        return None
    return Quote(
        author=", ".join(dict.fromkeys(card.get("author_name") or "someone" for card in shared)),
        text="\n\n".join(reading.attachment(card, people.name) for card in shared),
        at=shared[0].get("ts"),
    )


def _place(channel: str, root: str, own: str) -> Place:
    direct = _is_direct(channel)
    return Place(platform="slack", chat=channel, thread=root if direct else root or own, direct=direct)


def _is_direct(channel: str) -> bool:
    return channel.startswith("D")


def _is_personal(event: Json, me: Identity) -> bool:
    from_person = not event.get("bot_id") and event.get("user") not in (None, me.user, "USLACKBOT")
    return from_person and event.get("subtype") in _PERSONAL_SUBTYPES


def _mention(me: Identity) -> re.Pattern[str]:
    return re.compile(rf" ?<@{me.user}(?:\|[^<>]*)?>[:,：，]? ?")


def _bang_command(text: str) -> str | None:
    """`!env prod` as `/env prod`. Slack keeps a leading slash for itself."""
    command = syntax.parse(f"/{text[1:]}") if _BANG.match(text) else None
    return f"/{command.name} {command.argument}".strip() if command else None
