"""A session's whole log as rows of NDJSON, rewound turns included. It is read a few turns at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError
from sqlmodel import col, select

from core.console.transcripts import answer_of, mark_of
from core.contracts.model import Model, ToolCall, Usage
from core.contracts.tasks import DISPATCH, OWN_AGENT
from core.contracts.values import Json
from core.sessions.events import (
    AnyEvent,
    AskResolved,
    Compacted,
    ContextAdded,
    FilesAttached,
    HistoryFetched,
    ModelReplied,
    Steered,
    SteeringSent,
    TaskStarted,
    ToolFinished,
    TurnEnded,
    TurnStarted,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import FORKED, HAPPENED, REWOUND, read_turn
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Event, Session
from core.text.strings import strings

PARTS_A_READ = 10

Part = Turn | Event
CHILD = "child"
"""A key of a `subagent_dispatch` row that is not for its reader: the subagent's session, if one began."""

_OBJECT = TypeAdapter(Json)


@dataclass(frozen=True, eq=False)
class Exporter:
    model: Model | None
    session_hooks: AllSessionHooks

    def meta(self, tx: Transaction, session: Session) -> Json:
        replies = select(Event.data).filter_by(session_id=session.id, kind="replied")
        last = tx.exec(replies.order_by(col(Event.seq).desc()).limit(1)).first()
        return {
            "type": "session_meta",
            "session_id": session.id,
            **({"parent_session_id": session.parent} if session.parent else {}),
            "account_id": 0,  # a gateway is one account
            "app_name": "sitrep",
            "entry_kind": session.entry_kind,
            "started_at": _time(session.created_at),
            "ended_at": _time(session.updated_at),
            "model": (last and last["reply"]["model"]) or (self.model.name if self.model else ""),
        }

    def rows(self, session: Session, part: Part) -> Iterator[Json]:
        """Without their `seq` and `session_id`. Parses Markdown, so call it off the event loop."""
        if isinstance(part, Event):
            yield _of_mark(session, part) | {"ts": _time(part.at)}
            return
        replied = None
        for event in part.events:
            replied = event if isinstance(event, ModelReplied) else replied
            for row in self._of_event(session, part, event, replied):
                ended = {"ended_at": _time(event.at)} if row["type"] in ("llm_call", "tool_call") else {}
                yield row | ended | {"ts": _time(event.at)}

    def _of_event(
        self, session: Session, turn: Turn, event: AnyEvent, replied: ModelReplied | None
    ) -> Iterator[Json]:
        match event:
            case TurnStarted() | Steered():
                if isinstance(event, TurnStarted) and event.note:
                    yield _reminder(event.note)
                text = event.message.text if isinstance(event, TurnStarted) else event.text
                is_own = event.author.automatic or (
                    isinstance(event, TurnStarted) and event.message.purpose == "news"
                )
                yield _reminder(text) if is_own else {"type": "user_message", "content": text}
            case FilesAttached():
                yield _reminder(f"Attached: {', '.join(each.name for each in event.files)}")
            case ContextAdded() if event.text:
                yield _reminder(event.text)
            case Compacted():
                yield _reminder(f"Compacted. The summary: {event.summary}")
            case HistoryFetched():
                lines = [f"{quote.author}: {quote.text}" for quote in event.briefing + event.quotes]
                yield _reminder("\n".join([*lines, event.note]).strip())
            case ModelReplied() if not turn.is_answer(event):
                for place, row in enumerate(_of_reply(turn, event)):
                    yield row | (
                        {} if place or row["type"] == "agent_text" else {"usage": dict(event.reply.usage)}
                    )
            case SteeringSent() if event.unverified:
                yield _reminder(f"That answer was sent back. Unverified: {'; '.join(event.unverified)}")
            case AskResolved():
                name = event.by.name if event.by else "Sitrep"
                yield _reminder(strings.plain(session.language, f"asks.resolved_{event.outcome}", name=name))
            case ToolFinished() if replied:
                failure = {} if event.ok else {"status": "error", "error": event.text}
                output = {"output": event.text, "output_bytes": len(event.text.encode())}
                yield _call(replied, event.call) | output | failure
            case TurnEnded():
                usage = replied.reply.usage if replied and turn.is_answer(replied) else Usage()
                yield {
                    "type": "final_answer",
                    "content": answer_of(self.session_hooks, session, turn, event)[1],
                    "usage": dict(usage),
                }


def parts(tx: Transaction, session: Session, after: int) -> list[tuple[int, Part]]:
    """The next turns and marks, each with the place where it begins."""
    heads = tx.exec(
        select(Event)
        .where(Event.session_id == session.id, Event.seq > after, Event.seq <= session.last_seq)
        .where(col(Event.kind).in_(("started", FORKED, REWOUND, HAPPENED)))
        .order_by(col(Event.seq))
        .limit(PARTS_A_READ)
    ).all()
    return [(row.seq, read_turn(tx, row.turn_id) if row.turn_id else row) for row in heads]


def error(text: str, at: float) -> Json:
    return {"type": "error", "content": text, "ts": _time(at)}


def _of_mark(session: Session, row: Event) -> Json:
    if row.kind == HAPPENED:
        key = f"timeline.{row.data['what']}"  # its feature may have been removed
        return _reminder(
            strings.plain(session.language, key, **row.data["values"]) if key in strings.entries else key
        )
    content = mark_of(session, row).content
    return {"type": "session_fork", "content": content} if row.kind == FORKED else _reminder(content)


def _of_reply(turn: Turn, replied: ModelReplied) -> Iterator[Json]:
    reply = replied.reply
    if reply.text and reply.usage != Usage():
        yield {"type": "llm_call", "content": reply.text, "model": reply.model}
    elif reply.text:
        yield {"type": "agent_text", "content": reply.text}
    launched = {each.call: each.job.id for each in turn.step_of(replied) if isinstance(each, TaskStarted)}
    for index, call in enumerate(reply.calls):
        row = _call(replied, index) | {"input": _input(call)}
        if call.name == DISPATCH.name:
            name = str(row["input"].get("agent", OWN_AGENT))
            row = {
                "type": "subagent_dispatch",
                "agent_name": name,
                "call_id": row["call_id"],
                CHILD: launched.get(index),
            }
        yield row


def _call(replied: ModelReplied, index: int) -> Json:
    # Named by its place in the log, since providers reuse their own ids.
    name, id = replied.reply.calls[index].name, f"call_{replied.seq}_{index}"
    return {"type": "tool_call", "name": name, "status": "ok", "call_id": id}


def _input(call: ToolCall) -> Json:
    try:
        return _OBJECT.validate_json(call.arguments.strip() or "{}")
    except ValidationError:
        return {"_malformed": call.arguments}


def _reminder(content: str) -> Json:
    return {"type": "system_reminder", "content": content}


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
