"""Building a turn's entries from its events. It parses Markdown, so do it off the event loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

from core.console.entries import (
    Answer,
    AnyEntry,
    Asking,
    Author,
    Context,
    Files,
    Folding,
    Listed,
    Mark,
    Plan,
    Progress,
    Said,
    Text,
    Tool,
)
from core.contracts.files import Attachment, reason
from core.contracts.model import Usage
from core.contracts.views import Shown
from core.delivery.platforms import Platforms
from core.sessions import turn_cards
from core.sessions.ask_cards import AskCard
from core.sessions.events import (
    AlwaysAllowPending,
    AskOpened,
    Compacted,
    Compacting,
    FilesAttached,
    HistoryFetched,
    LogEvent,
    ModelReplied,
    NotCompacted,
    PlanUpdated,
    RemoteProgress,
    Steered,
    TaskStarted,
    TextCheckpoint,
    ToolFinished,
    TurnEnded,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import FORKED
from core.sessions.turn import PARALLEL_READS, Turn, needs_team
from core.store.tables import Event, Session
from core.text.markdown import to_html
from core.text.strings import strings


def answer_of(hooks: AllSessionHooks, session: Session, turn: Turn, end: TurnEnded) -> tuple[str, str]:
    """The answer alone, and with what leads it, such as review links."""
    body = hooks.checked_text(session, turn, turn_cards.ending(turn, end, session.language).body)
    return body, "\n\n".join(filter(None, [hooks.lead(session, turn), body]))


def mark_of(session: Session, row: Event) -> Mark:
    is_fork = row.kind == FORKED
    return Mark(
        type="fork" if is_fork else "rewind",
        id=f"mark:{row.seq}",
        at=row.at,
        place=row.seq,
        seq=row.seq,
        content=strings.plain(
            session.language, "console.forked" if is_fork else "console.rewound", **row.data
        ),
        source_session_id=row.data.get("session_id"),
        source_invocation_id=row.data.get("turn_id"),
    )


def request_id(origin_id: str) -> str:
    return origin_id.rpartition(":")[2]


@dataclass(frozen=True)
class TurnEntries:
    platforms: Platforms
    session_hooks: AllSessionHooks
    session: Session
    turn: Turn
    after: int = 0  # only those that have changed since this event

    def all(self) -> Iterator[AnyEntry]:
        turn = self.turn
        for event in turn.events:
            if isinstance(event, ModelReplied):
                yield from self._reply(event)
            elif isinstance(event, AskOpened):
                yield from self.ask(event)
            elif isinstance(event, Compacting):
                yield from self._folding(event)
            elif isinstance(event, FilesAttached):
                yield from self._files(event)
            elif event.seq > self.after:
                yield from self._once(event)
        if plans := turn.all(PlanUpdated):
            head = self._head("plan", plans[0], plans[-1], turn.end)
            if head["seq"] > self.after:
                paused = turn.end is not None and any(each.status == "in_progress" for each in turn.plan)
                yield Plan(**head, todos=turn.plan, paused=paused)
        yield from self._stream()
        if relayed := turn.last(RemoteProgress):
            head = self._head("progress", relayed, turn.end)
            content = "" if turn.end else relayed.remote.activity
            if head["seq"] > self.after and (self.after or content):
                yield Progress(**head, content=content)

    def ask(self, asked: AskOpened) -> Iterator[Asking]:
        turn, resolved = self.turn, self.turn.resolution_of(asked)
        head = self._head(
            asked.id,
            asked,
            resolved,
            *(each for each in turn.all(AlwaysAllowPending) if each.ask == asked.id),
        )
        if head["seq"] > self.after:
            can = self.platforms[self.platforms.page(self.session.id).platform].capabilities
            yield Asking(
                **head,
                ask_id=asked.id,
                **asked.model_dump(include={"code", "expires_at"}),
                subject=asked.subject,
                state=resolved.outcome if resolved else "open",
                card=Shown.of(AskCard(turn, asked, self.session.language, can, ()).build()),
            )

    def _once(self, event: LogEvent) -> Iterator[AnyEntry]:
        turn, start, head = self.turn, self.turn.start, self._head(str(event.seq), event)
        where: dict[str, Any] = {"source": start.message.place.platform}
        where |= {"environment": start.environment, "team": start.team}
        if event is start:
            own = request_id(start.message.id) if self.platforms.is_page(start.message.place) else None
            author = Author(**dict(start.author))
            where["type"] = "news" if start.message.purpose == "news" else "message"
            yield Said(**head, **where, content=start.message.text, author=author, request_id=own)
        elif isinstance(event, Steered):
            yield Said(**head, **where, type="steer", content=event.text, author=Author(**dict(event.author)))
        elif isinstance(event, HistoryFetched) and (quotes := event.briefing + event.timeline + event.quotes):
            yield Context(**head, quotes=quotes)
        elif isinstance(event, TurnEnded):
            body, led = answer_of(self.session_hooks, self.session, turn, event)
            usages = [dict(each.reply.usage) for each in turn.all(ModelReplied)]
            yield Answer(
                **head,
                outcome=event.outcome,
                content=led,
                html=to_html(body),
                draft_ids=tuple(each.draft.id for each in turn.all(ToolFinished) if each.draft),
                usage=Usage(**{name: sum(each[name] for each in usages) for name in Usage.model_fields}),
                seconds=round(turn.worked_seconds(event.at), 1),
                buttons=turn_cards.remote_buttons(turn),
            )

    def _files(self, attached: FilesAttached) -> Iterator[Files]:
        start, refusals = self.turn.start, [each for each in self.turn.all(ModelReplied) if each.reply.unseen]
        unseen = {id for each in refusals for id in each.reply.unseen}

        def listed(file: Attachment) -> Listed:
            file = file.model_copy(update={"problem": "no_vision"}) if file.id in unseen else file
            facts = file.model_dump(include=set(Listed.model_fields))
            return Listed(**facts, reason=reason(file, self.session.language))

        head = self._head(str(attached.seq), attached, *refusals)
        head.update(at=start.at, place=start.seq - 1)
        if head["seq"] > self.after:
            yield Files(**head, files=tuple(map(listed, attached.files)))

    def _folding(self, began: Compacting) -> Iterator[Folding]:
        ends = (Compacted, NotCompacted, Compacting, TurnEnded)
        end = next((e for e in self.turn.events if e.seq > began.seq and isinstance(e, ends)), None)
        head = self._head(str(began.seq), began, end)
        if head["seq"] > self.after:
            # An answer to /compact says it already.
            said = self.turn.start.message.purpose != "compact"
            yield Folding(
                **head,
                status="done" if isinstance(end, Compacted) else "failed" if end else "running",
                html=to_html(turn_cards.compaction(end, self.session.language))
                if isinstance(end, Compacted | NotCompacted) and said
                else "",
                summary=end.summary if isinstance(end, Compacted) else "",
            )

    def _reply(self, replied: ModelReplied) -> Iterator[AnyEntry]:
        turn, reply = self.turn, replied.reply
        step = turn.step_of(replied)
        if replied.seq > self.after:
            place = self._before_steers(replied)
            if thought := "\n\n".join(each.text for each in reply.thoughts).strip():
                yield self._text(
                    "reasoning", thought, self._head(f"{replied.seq}:reasoning", replied) | place
                )
            if reply.text.strip() and not turn.is_answer(replied) and not turn.is_withdrawn(replied):
                yield self._text("text", reply.text, self._head(f"{replied.seq}:text", replied) | place)
        # Any event of its step can move a call along, since they run one after another.
        moves = [event for event in step if not isinstance(event, TextCheckpoint)]
        for index, call in enumerate(reply.calls):
            result = next((e for e in moves if isinstance(e, ToolFinished) and e.call == index), None)
            head = self._head(f"{replied.seq}:call:{index}", replied, *([result] if result else moves))
            if head["seq"] <= self.after:
                continue
            head["task_id"] = next(
                (e.job.id for e in moves if isinstance(e, TaskStarted) and e.call == index), None
            )
            if result is None:
                yield Tool(
                    **head, name=call.name, input=call.arguments, status=self._open_status(replied, index)
                )
                continue
            yield Tool(
                **head,
                name=call.name,
                input=call.arguments,
                status="unknown" if result.unknown else "ok" if result.ok else "error",
                output=result.text,
                environment=result.environment,
                ref=result.ref,
                draft_id=result.draft.id if result.draft else None,
                artifact=result.artifact,
                needs_team=needs_team(result),
            )

    def _open_status(
        self, replied: ModelReplied, index: int
    ) -> Literal["queued", "running", "waiting", "stopped"]:
        if self.turn.end:
            return "stopped"
        if index not in self.turn.ready_calls:
            return "waiting" if any(asked.call == index for asked in self.turn.open_asks) else "running"
        ready = self.turn.ready_calls
        together = takewhile(lambda each: each in replied.reads, ready[:PARALLEL_READS])
        return "running" if index == ready[0] or index in together else "queued"

    def _stream(self) -> Iterator[Text]:
        turn, last = self.turn, self.turn.last(TextCheckpoint)
        if last is None:
            return
        emptied = next(
            (e for e in turn.events if e.seq > last.seq and isinstance(e, ModelReplied | TurnEnded)), None
        )
        head = self._head("stream", last, emptied)
        if head["seq"] > self.after and (self.after or not emptied):
            yield self._text("stream", "" if emptied else turn.draft, head | self._before_steers(last))

    def _before_steers(self, written: ModelReplied | TextCheckpoint) -> dict[str, Any]:
        """Text stands above a steer that came while it was being written, which the agent had not read."""
        steers = self.turn.until(written).unsent_steers if self.turn.last(Steered) else ()
        return {"at": steers[0].at, "place": steers[0].seq - 1} if steers else {}

    def _text(self, type: Literal["reasoning", "text", "stream"], text: str, head: dict[str, Any]) -> Text:
        text = self.session_hooks.checked_text(self.session, self.turn, text)
        return Text(**head, type=type, content=text, html=to_html(text), agent=self.turn.start.agent)

    def _head(self, name: str, first: LogEvent, *later: LogEvent | None) -> dict[str, Any]:
        seq = max(event.seq for event in (first, *later) if event)
        id = f"{self.turn.id}:{name}"
        return {"id": id, "invocation_id": self.turn.id, "at": first.at, "place": first.seq, "seq": seq}


@dataclass(frozen=True, eq=False)
class Transcripts:
    platforms: Platforms
    session_hooks: AllSessionHooks

    def of_turn(self, session: Session, turn: Turn, after: int = 0) -> TurnEntries:
        return TurnEntries(self.platforms, self.session_hooks, session, turn, after)
