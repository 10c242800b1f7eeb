"""DingTalk's messages and taps in the core's terms."""

import json
import re
from collections.abc import Iterator
from typing import Any

from adapters.dingtalk import records
from adapters.dingtalk.addresses import Origin, TrackId
from core.contracts.messages import Message, Place, Quote, Sender, Standing, Tap, Upload
from core.runtime import payloads
from core.runtime.network import Json
from core.text import syntax

PLATFORM = "dingtalk"
QUOTA_ERROR = "20001"
WITHHELD_QUOTE = "quote (引用)"  # the session's language is not known here
FORWARDED = "a forwarded chat record"

_LONE_MENTION = re.compile(r"\s*@\S+\s*")
_BEFORE_A_COMMAND = re.compile(r"@[^/／\n]{1,40}(?=[/／])")
_WORDS = ("title", "text", "markdown", "content", "value", "recognition")
_RECORDINGS = ("audio", "video")
_BRANCHES = ("cardContent", "children")


def is_over_quota(data: Json) -> bool:
    return str(data.get("errorCode")) == QUOTA_ERROR


@payloads.or_dropped(PLATFORM)
def message(data: Json, robot_name: str) -> Message:
    sender, direct = _sender(data), str(data.get("conversationType")) == "1"
    origin = Origin(
        conversation=data["conversationId"],
        webhook=data.get("sessionWebhook") or "",
        expires_at=_seconds(data.get("sessionWebhookExpiredTime")) or 0,
        corp=data.get("chatbotCorpId") or "",
    )
    envelope = Message(
        id=data["msgId"],
        # A direct chat is identified by its user's id, which is what the send APIs take.
        place=Place(platform=PLATFORM, chat=sender.id if direct else data["conversationId"], direct=direct),
        sender=sender,
        text="",
        sent_at=_seconds(data.get("createAt")),
        reply_token=origin.model_dump_json(),
    )
    return payloads.filled(envelope, lambda: _fields(data, robot_name, direct))


def _fields(data: Json, robot_name: str, direct: bool) -> Json:
    only_robot_is_named = not direct and len(data.get("atUsers") or []) <= 1
    text, unreadable = _content(data, only_robot_is_named)
    files, quote = _files(data.get("msgtype"), _part(data, "content")), None
    if replied := _part(data, "text").get("repliedMsg") or _part(data, "content").get("repliedMsg"):
        quote = _quote(replied, data, robot_name)
        unreadable += [] if quote else [WITHHELD_QUOTE]
        kind, quoted = replied.get("msgType"), _part(replied, "content")
        files += _files(kind, quoted)
        unreadable += [kind] if quote and kind in _RECORDINGS and not quoted.get("recognition") else []
    text = _without_mention(text, robot_name, only_robot_is_named)
    # Others' words are context, and never a command or an approval of the sender's.
    record = _record(data.get("msgtype"), _part(data, "content"))
    attached = (Quote(author=FORWARDED, text=record),) if record else ()
    fields = {"text": text, "unreadable": unreadable, "files": files, "quote": quote, "attached": attached}
    return fields | {"mentioned": _mentioned(data)}


def _mentioned(data: Json) -> tuple[Sender, ...]:
    """They come with no names, and DingTalk may cut them out of the text. An outsider has no `staffId`."""
    others = [
        each for each in data.get("atUsers") or [] if each.get("dingtalkId") != data.get("chatbotUserId")
    ]
    standings: dict[str, Standing] = {
        each.get("staffId") or each.get("dingtalkId"): "internal" if each.get("staffId") else "external"
        for each in others
    }
    return tuple(Sender(id=id, standing=standing) for id, standing in standings.items() if id)


@payloads.or_dropped(PLATFORM)
def tap(data: Json, frame_id: str, robot_corp: str) -> Tap | None:
    pressed = json.loads(data.get("content") or "{}").get("cardPrivateData") or {}
    # In the public templates `actionIds` names the template's node, which all buttons share.
    action = _part(pressed, "params").get("id") or next(iter(pressed.get("actionIds") or []), "")
    track, user = TrackId.of(data.get("outTrackId") or ""), data.get("userId")
    if not (action and track and user):
        return None
    corp, direct = track.corp or robot_corp, track.space == "direct"
    if corp and (theirs := data.get("corpId") or corp) != corp:
        # User ids are unique only within an organisation.
        sender = Sender(id=f"$:{theirs}:{user}", standing="external")
    else:
        sender = Sender(id=user, standing="internal")
    press = Tap(
        id=frame_id,
        place=Place(platform=PLATFORM, chat=user if direct else data["spaceId"], direct=direct),
        sender=sender,
        action=action,
        reply_token=Origin(corp=corp).model_dump_json(),
    )
    return payloads.checked(press)


def _sender(data: Json) -> Sender:
    name, ours = data.get("senderNick") or "", data.get("chatbotCorpId")
    if data.get("senderStaffId") and (data.get("senderCorpId") or ours) == ours:
        return Sender(id=data["senderStaffId"], name=name, standing="internal")
    # Until the robot is published, colleagues too come without a user id.
    is_colleague = ours and data.get("senderCorpId") == ours
    return Sender(id=data["senderId"], name=name, standing="unknown" if is_colleague else "external")


def _content(data: Json, only_robot_is_named: bool) -> tuple[str, list[str]]:
    """The text, and the names of what is neither text nor a file to fetch."""
    kind, content = data.get("msgtype") or "unknownMsgType", _part(data, "content")
    if is_over_quota(data):
        return "", [f"{QUOTA_ERROR} {data.get('errorMessage') or ''}".strip()]
    if kind == "text":
        return _part(data, "text").get("content") or "", []
    if kind == "richText":
        segments = content.get("richText") or []
        texts = [each["text"] for each in segments if "text" in each]
        mentions = [text for text in texts if _LONE_MENTION.fullmatch(text)]
        if only_robot_is_named and len(mentions) == 1 and len(segments) > 1:
            texts.remove(mentions[0])
        others = [each for each in segments if "text" not in each and not _files(None, each)]
        return "".join(texts), [each.get("type") or kind for each in others]
    if _record(kind, content):
        return "", []
    if transcript := content.get("recognition"):
        return transcript, []
    return "", [] if _files(kind, content) else [content.get("fileName") or kind]


def _files(kind: str | None, node: Json) -> list[Upload]:
    """Of a message's content, a quote's, or one segment of rich text. A `ref` is a download code."""
    if (kind or node.get("type") or node.get("msgType")) in _RECORDINGS:
        return []
    if records.is_record(kind, node):
        return [file for entry in records.entries(node) for file in _files(*_inside(entry))]
    if code := node.get("downloadCode"):
        return [Upload(name=node.get("fileName") or ("file" if kind == "file" else "image"), ref=code)]
    return [file for segment in node.get("richText") or [] for file in _files(None, segment)]


def _without_mention(text: str, robot_name: str, only_robot_is_named: bool) -> str:
    mention = rf"@{re.escape(robot_name)}(?![A-Za-z0-9_-]|\.[A-Za-z])[ \u2005\u00a0]?"
    text = re.sub(mention, "", text, flags=re.IGNORECASE).strip()
    # Where `robot_name` is not the robot's name, commands must work all the same.
    if only_robot_is_named and (lead := _BEFORE_A_COMMAND.match(text)) and len(lead[0].split()) == 1:
        command = syntax.parse(text[lead.end() :])
        if command and command.name != "allow":  # the guess could have removed "don't" or a colleague's name
            return text[lead.end() :]
    return text


def _quote(replied: Json, data: Json, robot_name: str) -> Quote | None:
    record = _record(replied.get("msgType"), _part(replied, "content"))
    if not (text := record or "\n".join(_words(replied.get("content"))).strip()):
        return None
    known = {data.get("senderId"): data.get("senderNick"), data.get("chatbotUserId"): robot_name}
    author = known.get(replied.get("senderId", "")) or "someone"
    return Quote(author=author, text=text, at=_seconds(replied.get("createdAt")))


def _record(kind: str | None, content: Json) -> str:
    """A chat record's text; empty for anything else."""
    if not records.is_record(kind, content):
        return ""
    lines, summary = [_record_line(entry) for entry in records.entries(content)], records.summary(content)
    if summary:  # the summary reliably names senders, and may hold messages that the list lacks
        lines = ["Summary:", *summary, *(["Messages:", *lines] if lines else ["[DingTalk sent only this]"])]
    return "\n".join(filter(None, [content.get("title"), *lines])) if lines else ""


def _record_line(entry: Json) -> str:
    kind, node = _inside(entry)
    text = _record(kind, node) or " ".join(_words(node)) or f"[{node.get('fileName') or kind}, not readable]"
    return f"{entry.get('senderName') or entry.get('senderNick') or 'someone'}: {text}"


def _inside(entry: Json) -> tuple[str, Json]:
    """The kind and the content of one message in a record."""
    return entry.get("msgType") or entry.get("msgtype") or "message", _part(entry, "content") or entry


def _words(node: Any) -> Iterator[str]:
    """The shape of a quote is undocumented, and differs for text, rich text and cards."""
    if isinstance(node, str) and node:
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _words(child)
    elif isinstance(node, dict):
        yield from _words([node.get(key) for key in (*_WORDS, *_BRANCHES)])
        if segments := node.get("richText"):
            yield "".join(_words(segments))
        if "downloadCode" in node:
            yield f"[attached: {node.get('fileName') or 'media'}]"


def _part(data: Json, name: str) -> Json:
    part = data.get(name)
    return part if isinstance(part, dict) else {}


def _seconds(milliseconds: Any) -> float | None:
    return payloads.moment(float(milliseconds) / 1000) if milliseconds else None
