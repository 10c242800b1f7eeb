"""A task's end, or a monitor's hits: the chat is told, whatever the model does, and the agent is woken."""

import time
from dataclasses import dataclass

from core.contracts.cards import Card, Link, Tone
from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.model import Model
from core.contracts.people import Person
from core.contracts.tasks import Job, TaskState
from core.contracts.values import NeedsResponder, Refused
from core.features.tasks import hits, output, records
from core.features.tasks.launching import MOST_WAKES
from core.features.tasks.records import TaskRecords
from core.features.tasks.subagents import Subagents
from core.features.tasks.tables import Hits, Origin, TaskRow
from core.runtime.background import Background
from core.runtime.watchers import Watchers
from core.sessions import audit, rights
from core.sessions import records as sessions
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import wakes_in_a_row
from core.sessions.post_cards import CardPoster
from core.sessions.records import note_output
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import duration, new_id, one_line, timestamp
from core.text.markdown import code_span, literal
from core.text.strings import Language, Markdown, strings

TONES: dict[str, Tone] = {"done": "good", "hit": "good", "expired": "attention"}


@dataclass(frozen=True, eq=False)
class TaskEnding:
    config: Config
    processes: Background
    watchers: Watchers
    model: Model | None
    session_hooks: AllSessionHooks
    task_records: TaskRecords
    subagents: Subagents
    poster: CardPoster
    turns: Turns

    def end(self, tx: Transaction, id: str, state: TaskState, result: str = "") -> None:
        if not (locked := records.lock_running(tx, id)):
            return
        session, row = locked
        self.task_records.close(tx, row, state, result)
        _audit(tx, session, row)
        self._show(tx, session, row, f"task:{row.id}", state, _facts(row, row.hits, session.language))
        lines = [
            *_facts(row, row.hits, "en"),
            *_printed(row, row.hits),
            output.of(row) * bool(row.job.invocation),
        ]
        self._wake_agent(tx, session, row, state, lines)

    def report_hits(self, tx: Transaction, session: Session, row: TaskRow, seen: Hits) -> None:
        """Of a monitor that goes on. The session is locked."""

        def facts(language: Language) -> list[str]:
            until = timestamp(row.started_at + (row.job.watch.deadline_seconds if row.job.watch else 0))
            return [*_facts(row, seen, language), strings.markdown(language, "tasks.goes_on", until=until)]

        self._show(tx, session, row, f"task:{row.id}:{seen.reports}", "hit", facts(session.language))
        is_waiting = any(each.message.purpose == "news" for each in sessions.queued(tx, session))
        if not is_waiting and wakes_in_a_row(tx, session) < MOST_WAKES:
            self._wake_agent(tx, session, row, "hit", [*facts("en"), *_printed(row, seen)])

    def _show(
        self, tx: Transaction, session: Session, row: TaskRow, name: str, state: TaskState, facts: list[str]
    ) -> None:
        job, origin, title = row.job, row.origin, heading(row, session.language, state)
        took = duration((row.ended_at or time.time()) - row.started_at, session.language)
        card = Card(
            language=session.language,
            tone="attention"
            if state == "hit" and job.watch and job.watch.repeat
            else TONES.get(state, "bad"),
            title=title,
            body="\n\n".join([named(job), *facts]),
            footer=f"{took} · {origin.environment}",
            link=Link(
                label=strings.plain(session.language, "turn.open_session"),
                url=self.config.session_url(session.id),
            ),
            summary=f"{title}: {job.title}",
        )
        self.poster.show_notice(tx, session, origin.place, name, card)

    def _wake_agent(
        self, tx: Transaction, session: Session, row: TaskRow, state: TaskState, lines: list[str]
    ) -> None:
        if self._wakes_agent(tx, session, origin := row.origin):
            first = f"{heading(row, 'en', state)}: {row.job.title} (in {origin.environment})"
            news = Message(
                id=new_id("m"),
                place=origin.place,
                sender=origin.sender,
                text="\n".join(filter(None, [first, *lines])),
                purpose="news",
            )
            self.turns.queue_own(tx, session, news, origin.author)

    def _stop(self, tx: Transaction, session: Session, row: TaskRow, by: Person) -> None:
        """The chat that waits for it is told, and the agent is not woken. The session is locked."""
        if row.job.kind == "agent":
            self.subagents.stop_subagent(tx, row.id, by)
        elif self.task_records.close(tx, row, "stopped", one_line(by.name, 200)):
            _audit(tx, session, row, by)
            tx.after_commit(self.processes.cancel, row.id)
            session.note = f"{session.note} A person stopped the task {row.job.title!r}.".strip()
            origin, name = row.origin, named(row.job)
            body = strings.markdown(session.language, "tasks.stopped", task=name, name=by.name)
            card = Card(language=session.language, body=body)
            self.poster.show_notice(tx, session, origin.place, f"task:{row.id}", card)

    def keep_output(self, tx: Transaction, id: str, text: str) -> None:
        """Of a command that was stopped. In its result, it follows the line that says by whom."""
        for found in tx.rows(TaskRow, id=id, state="stopped"):
            session = sessions.lock(tx, found.session_id)
            grown = {
                "result": f"{found.result}\n{text}",
                "output_at": time.time(),
            }  # an open panel rereads it
            if "\n" not in found.result and tx.change(TaskRow, {"id": id}, **grown):
                note_output(session, f"The task {found.job.title!r}", text)
                tx.after_commit(self.watchers.wake, session.id)

    def _wakes_agent(self, tx: Transaction, session: Session, origin: Origin) -> bool:
        """Work that nobody asked for ends with its incident, or with that incident's budget."""
        if (budget := self.session_hooks.token_budget(origin.place)) and (
            session.unasked_tokens >= budget
            or ((subject := self.session_hooks.subject(tx, session)) and subject.is_over)
        ):
            return False
        return self.model is not None

    def stop(self, tx: Transaction, session: Session, id: str, person: Person) -> TaskRow:
        """The session is locked."""
        if not (rows := records.of_session(tx, session, id=id, state="running")):
            raise Refused("tasks.not_running")
        author = rows[0].origin.author
        if not rights.may_control_turn(person, author):
            raise NeedsResponder("tasks.not_yours", name=author.name)
        self._stop(tx, session, rows[0], person)
        return rows[0]


def heading(row: TaskRow, language: Language, state: TaskState | None = None) -> str:
    kind = strings.plain(language, f"tasks.kind_{row.job.kind}")
    return strings.plain(language, f"tasks.state_{state or row.state}", kind=kind)


def named(job: Job) -> Markdown:
    return Markdown(code_span(job.title) if job.kind == "shell" else literal(job.title))


def _facts(row: TaskRow, seen: Hits | None, language: Language) -> list[str]:
    """Without a command's output, which the chat gets only when someone asks."""
    if row.state == "lost":
        return [strings.markdown(language, "tasks.lost")]
    if (watch := row.job.watch) is None:
        return []
    facts = []
    if watch.query:
        bound = f" < {watch.below:.15g}" if watch.below is not None else ""
        bound += f" > {watch.above:.15g}" if watch.above is not None else ""
        facts.append(code_span(one_line(watch.query, 300) + bound))
    if seen:
        latest = seen.latest[-1]
        facts.append(strings.markdown(language, "tasks.hits", count=seen.count, at=timestamp(latest.at)))
        if watch.query:
            facts.append(
                strings.markdown(language, "tasks.reading", value=latest.text, at=timestamp(latest.at))
            )
        if row.state == "hit":
            facts.append(strings.markdown(language, "tasks.most_reports", count=hits.MOST_REPORTS))
    if row.state == "failed":
        return [*facts, strings.markdown(language, "tasks.unchecked", reason=one_line(row.result, 300))]
    last = row.timeline[-1] if row.timeline and not seen else None
    if last and row.state == "hit" and row.held_since and watch.for_seconds:
        facts.append(
            strings.markdown(language, "tasks.held", since=timestamp(row.held_since), at=timestamp(last.at))
        )
    if last and watch.query:
        facts.append(strings.markdown(language, "tasks.reading", value=last.text, at=timestamp(last.at)))
    return facts


def _printed(row: TaskRow, seen: Hits | None) -> list[str]:
    """For the agent: what a monitor's command printed at the hits that are news."""
    new = hits.unreported(seen) if seen and row.job.invocation else ()
    return [f"At {timestamp(each.at)}: {each.text}" for each in new]


def _audit(tx: Transaction, session: Session, row: TaskRow, by: Person | None = None) -> None:
    if invocation := row.job.invocation:
        origin = row.origin
        audit.note_task(
            tx, session, origin.place, origin.author, origin.environment, invocation, row.state, by
        )
