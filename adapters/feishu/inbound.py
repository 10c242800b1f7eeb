"""Feishu's events as messages and taps. Whatever no person wrote or pressed gives None."""

from collections.abc import Callable
from typing import Any, Self

from adapters.feishu import files, reading
from adapters.feishu.people import People
from adapters.feishu.sdk import CardActionEvent, MessageEvent, UnmarshalException
from core.contracts.messages import Message, Place, Sender, Standing, Tap
from core.contracts.values import Value
from core.runtime import payloads
from core.runtime.network import Json

MESSAGE = "im.message.receive_v1"
TAP = "card.action.trigger"

# Their events hold no content, so this stands in until `context` has fetched it.
_FETCHED = {"merge_forward": "[Forwarded messages]", "interactive": "[A forwarded card]"}
_ONLY_A_QUOTE = "[See the quoted message]"


class Origin(Value):
    """What a `reply_token` holds."""

    message: str = ""
    thread_id: str = ""  # only this says that a message is in a thread: a quote has a root too
    quoted: str = ""
    forwards: bool = False

    @classmethod
    def of(cls, reply_token: str) -> Self:
        return cls.model_validate_json(reply_token or "{}")


@payloads.or_dropped("feishu", UnmarshalException)
def message(payload: Json, bot: str, people: People) -> Message | None:
    parsed = MessageEvent(payload)
    sent, author = parsed.event.message, parsed.event.sender
    direct = sent.chat_type == "p2p"
    mentioned = [(each.key, each.id and each.id.open_id, each.name) for each in sent.mentions or []]
    if author.sender_type != "user":
        return None
    for_sitrep = direct or any(user == bot for _, user, _ in mentioned)
    others = mentioned or "@_all" in (sent.content or "")
    names_of = people.name if for_sitrep else people.known_name  # chatter must cost no call
    if sent.message_type in _FETCHED:
        content = reading.Content(_FETCHED[sent.message_type])
    else:
        names = {key: "" if user == bot else f"@{name}" for key, user, name in mentioned if key}
        content = reading.read(sent.message_type, sent.content, names | {bot: ""})
    origin = Origin(
        message=sent.message_id,
        thread_id=sent.thread_id or "",
        quoted="" if sent.thread_id and not direct else sent.parent_id or "",
        forwards=sent.message_type in _FETCHED,
    )
    # In a group, a chain of quotes shares its first message's session, as a thread does.
    thread = "" if direct and not sent.thread_id else sent.root_id or sent.message_id
    envelope = Message(
        id=sent.message_id,
        place=Place(platform="feishu", chat=sent.chat_id, thread=thread, direct=direct),
        sender=_sender(author.sender_id.open_id, author.tenant_key, parsed.header.tenant_key, names_of),
        text="",
        mentions="sitrep" if for_sitrep else "others" if others else "nobody",
        sent_at=int(sent.create_time) / 1000,
        has_context=bool(origin.forwards or origin.quoted or (sent.thread_id and sent.root_id)),
        reply_token=origin.model_dump_json(exclude_defaults=True),
    )
    return payloads.filled(
        envelope, lambda: _fields(content, origin) | {"mentioned": _mentioned(parsed, bot)}
    )


def _mentioned(parsed: Any, bot: str) -> tuple[Sender, ...]:
    ours = parsed.header.tenant_key
    people = {each.id and each.id.open_id: each for each in parsed.event.message.mentions or []}
    return tuple(
        Sender(
            id=user,
            name=each.name or "",
            standing="external" if each.tenant_key not in (None, "", ours) else "internal",
        )
        for user, each in people.items()
        if user and user != bot
    )


def _fields(content: reading.Content, origin: Origin) -> Json:
    uploads = files.uploads(origin.message, content)
    text = content.text or (_ONLY_A_QUOTE if origin.quoted and not (content.unreadable or uploads) else "")
    return {"text": text, "unreadable": content.unreadable, "files": uploads}


@payloads.or_dropped("feishu", UnmarshalException)
def tap(payload: Json, people: People) -> Tap | None:
    parsed = CardActionEvent(payload)
    action, operator = parsed.event.action, parsed.event.operator
    value = action.value or {}  # may not come back from a form, whose button is named for its action
    if action.tag != "button" or not (name := value.get("action") or action.name):
        return None
    payloads.require_id(parsed.event.context.open_message_id)
    pressed = Tap(
        id="tap:" + parsed.header.event_id,
        place=Place(
            platform="feishu",
            chat=parsed.event.context.open_chat_id,
            thread=value.get("thread", ""),
            direct=value.get("direct", False),
        ),
        sender=_sender(operator.open_id, operator.tenant_key, parsed.header.tenant_key, people.name),
        action=name,
        values={field: _entered(given) for field, given in (action.form_value or {}).items() if given},
    )
    return payloads.checked(pressed)


def _entered(given: Any) -> list[str]:
    if given is True:
        return ["on"]
    return [str(each) for each in given] if isinstance(given, list) else [str(given)]


def _sender(user: str, tenant: str | None, ours: str | None, name: Callable[[str], str]) -> Sender:
    payloads.require_id(user)  # before it is looked up
    standing: Standing = "unknown" if not (tenant and ours) else "internal" if tenant == ours else "external"
    return Sender(id=user, name=name(user) if standing == "internal" else "", standing=standing)
