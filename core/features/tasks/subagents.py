"""A subagent is a session of one turn, with the author, team and environment of its parent's turn."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.people import Person
from core.contracts.tasks import DISPATCH, OWN_AGENT, Job, TaskState
from core.contracts.tools import cut
from core.features.tasks.records import TaskRecords
from core.features.tasks.tables import TaskRow
from core.sessions import records as sessions
from core.sessions.events import (
    AnyEvent,
    AskOpened,
    AskResolved,
    ContextAdded,
    ModelReplied,
    TaskStarted,
    ToolFinished,
    TurnEnded,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import open_turn
from core.sessions.turn import SUBAGENT_STOPPED, UNKNOWN, Turn
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Session
from core.text.claims import citations
from core.text.formats import new_id

STATES: dict[str, TaskState] = {"answered": "done", "capped": "done", "failed": "failed"}


@dataclass(frozen=True, eq=False)
class Subagents:
    config: Config
    session_hooks: AllSessionHooks
    task_records: TaskRecords
    turns: Turns

    def begin(self, tx: Transaction, parent: Session, turn: Turn, job: Job) -> Session:
        assert job.dispatch
        start = turn.start
        child = Session(
            id=job.id,
            **parent.model_dump(include={"entry_kind", "creator", "language"}),
            audience="nobody",
            environment=start.environment,
            team=start.team,
            title=job.title,
            titled=True,
            parent=parent.id,
            root=parent.root or parent.id,
            unasked_tokens=self._not_its_share(parent, turn),
            agent=None if job.dispatch.agent == OWN_AGENT else job.dispatch.agent,
        )
        tx.add(child)
        tx.flush()
        message = Message(
            id=new_id("m"), place=start.message.place, sender=start.message.sender, text=job.dispatch.task
        )
        self.turns.queue_own(tx, child, message, start.author)
        return child

    def close(self, tx: Transaction, child: Session, turn: Turn, end: TurnEnded) -> None:
        (row,) = tx.rows(TaskRow, id=child.id)
        self.task_records.close(tx, row, STATES.get(end.outcome, "stopped"), self._findings(turn, end))

    def report(self, launched: TaskStarted, turn: Turn, end: TurnEnded) -> ToolFinished:
        """The result of the call that dispatched it."""
        return ToolFinished(
            call=launched.call,
            text=self._findings(turn, end),
            ok=STATES.get(end.outcome) == "done",
            environment=f"agent {turn.start.agent}" if turn.start.agent else turn.start.environment,
            tokens=turn.tokens,
        )

    def _not_its_share(self, parent: Session, turn: Turn) -> int:
        """Subagents that are dispatched together divide what is left of the session's token budget."""
        budget = self.session_hooks.token_budget(turn.start.message.place) or 0
        left = budget - parent.unasked_tokens - turn.tokens
        return budget - left // sum(call.name == DISPATCH.name for call in turn.calls)

    def _findings(self, turn: Turn, end: TurnEnded) -> str:
        is_cut = (replied := turn.last(ModelReplied)) and replied.reply.truncated
        # The model wrote it without its whole prompt.
        text = "" if str(end.failure) == "prompt_cut" else turn.latest_text
        if turn.cites_results:  # its tags would name other results in its parent's session
            text = citations.replaced(text, lambda _: "")
        leads = {
            "answered": "The subagent's report breaks off, so it is incomplete." if is_cut else "",
            "capped": "The subagent reached a limit, so this may be incomplete.",
            "failed": f"The subagent failed: {end.failure}: {end.detail}",
        }
        unknown = [
            f"{call.name} {call.arguments}: {UNKNOWN}" for call, result in turn.results if result.unknown
        ]
        parts = [leads.get(end.outcome, SUBAGENT_STOPPED), *unknown, text]
        return cut("\n".join(filter(None, parts)), self.config.limits.tool_output_chars)

    def stop_subagent(self, tx: Transaction, id: str, by: Person | None) -> None:
        child = sessions.lock(tx, id)
        if turn := open_turn(tx, child):
            self.turns.cut_short(tx, child, turn, [TurnEnded(outcome="stopped", by=by)])

    def pass_down(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, TaskStarted):
            self.task_records.begin(tx, session, turn, event.job)
            if event.job.kind == "agent":
                child = self.begin(tx, session, turn, event.job)
                if first := self.turns.start_turn(tx, child):
                    self.turns.record(tx, child, first, [ContextAdded(loaded=event.job.loaded)])
        elif isinstance(event, AskResolved) and (via := turn.ask(event.ask).via):
            self._resolve_too(tx, sessions.lock(tx, via.id), event)
        elif isinstance(event, TurnEnded):
            for launched in turn.in_step(TaskStarted):
                if launched.job.kind == "agent":
                    self.stop_subagent(tx, launched.job.id, event.by)

    def pass_up(self, tx: Transaction, child: Session, turn: Turn, event: AnyEvent) -> None:
        if not (child.parent and isinstance(event, AskOpened | AskResolved | TurnEnded)):
            return
        parent = sessions.lock(tx, child.parent)
        if isinstance(event, AskResolved):
            self._resolve_too(tx, parent, event)
            return
        if isinstance(event, TurnEnded):
            self.close(tx, child, turn, event)
        if (theirs := open_turn(tx, parent)) is None:
            return
        for launched in (each for each in theirs.subagents if each.job.id == child.id):
            if isinstance(event, AskOpened):
                self.turns.record(
                    tx,
                    parent,
                    theirs,
                    [event.model_copy(update={"call": launched.call, "via": launched.job})],
                )
            else:
                self.turns.record(tx, parent, theirs, [self.report(launched, turn, event)])
                self.turns.wake(tx, parent)

    def _resolve_too(self, tx: Transaction, session: Session, resolved: AskResolved) -> None:
        turn = open_turn(tx, session)
        if turn and any(asked.id == resolved.ask for asked in turn.open_asks):
            self.turns.record(tx, session, turn, [resolved])
            self.turns.wake(tx, session, urgent=True)
