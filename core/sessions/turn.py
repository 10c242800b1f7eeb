"""A turn's state, derived from its events alone."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import TypeVar

from core.contracts.model import Reply, ToolCall
from core.contracts.questions import Change
from core.sessions.events import (
    AnyEvent,
    AskOpened,
    AskResolved,
    Cap,
    Compacted,
    LogEvent,
    ModelReplied,
    PlanUpdated,
    SideTurnEnded,
    Steered,
    SteeringSent,
    TaskStarted,
    TextCheckpoint,
    Todo,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    TurnPaused,
    TurnResumed,
    TurnStarted,
)

E = TypeVar("E", bound=LogEvent)
PARALLEL_READS = 8


@dataclass(frozen=True)
class Turn:
    id: str
    events: tuple[AnyEvent, ...]

    def after(self, events: Iterable[AnyEvent]) -> "Turn":
        return Turn(self.id, (*self.events, *events))

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)

    def in_step(self, kind: type[E]) -> list[E]:
        """Those that came after the latest reply."""
        found: list[E] = []
        for event in reversed(self.events):
            if isinstance(event, ModelReplied):
                break
            if isinstance(event, kind):
                found.append(event)
        return found[::-1]

    def step_of(self, replied: ModelReplied) -> list[AnyEvent]:
        """What came between this reply and the next."""
        later = (event for event in self.events if event.seq > replied.seq)
        return list(takewhile(lambda event: not isinstance(event, ModelReplied), later))

    def is_answer(self, replied: ModelReplied) -> bool:
        """The turn ended with it, so its text stands in the answer."""
        return self.end is not None and self.end.seq == replied.seq + 1 and not replied.reply.calls

    def is_withdrawn(self, replied: ModelReplied) -> bool:
        """It was an answer, but was sent back to be corrected."""
        return any(each.unverified and each.seq == replied.seq + 1 for each in self.all(SteeringSent))

    @property
    def withdrawn(self) -> ModelReplied | None:
        """The answer that is being corrected, unless a change or a person has outdated it since."""
        for later, event in pairwise(reversed(self.events)):
            if isinstance(later, ToolStarted | AskOpened | Steered):
                break
            if isinstance(later, SteeringSent) and later.unverified and isinstance(event, ModelReplied):
                return event
        return None

    @property
    def start(self) -> TurnStarted:
        first = self.events[0]
        assert isinstance(first, TurnStarted)
        return first

    @property
    def cites_results(self) -> bool:
        """The model is shown each result's tag, such as [T1], and is to cite it. A remote agent is not."""
        return self.start.agent is None

    @property
    def end(self) -> TurnEnded | None:
        return last if isinstance(last := self.events[-1], TurnEnded) else None

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """Those of the latest reply."""
        return replied.reply.calls if (replied := self.last(ModelReplied)) else ()

    @property
    def open_calls(self) -> list[int]:
        returned = {event.call for event in self.in_step(ToolFinished)}
        return [index for index in range(len(self.calls)) if index not in returned]

    @property
    def running_calls(self) -> list[int]:
        return [each.call for each in self.in_step(ToolStarted) if each.call in self.open_calls]

    @property
    def results(self) -> list[tuple[ToolCall, ToolFinished]]:
        """Of every step."""
        found, calls = [], tuple[ToolCall, ...]()
        for event in self.events:
            if isinstance(event, ModelReplied):
                calls = event.reply.calls
            elif isinstance(event, ToolFinished):
                found.append((calls[event.call], event))
        return found

    @property
    def ready_calls(self) -> list[int]:
        """The open calls that wait for nobody."""
        waiting = {asked.call for asked in self.open_asks} | {each.call for each in self.subagents}
        return [index for index in self.open_calls if index not in waiting]

    @property
    def subagents(self) -> list[TaskStarted]:
        """Those that have yet to report."""
        return [each for each in self.in_step(TaskStarted) if each.call in self.open_calls]

    @property
    def blocked(self) -> bool:
        """It can do nothing until a person answers or a subagent reports."""
        return not (self.ready_calls or self.moved_on) and bool(self.open_asks or self.subagents)

    @property
    def open_asks(self) -> list[AskOpened]:
        return [asked for asked in self.in_step(AskOpened) if self.resolution_of(asked) is None]

    @property
    def open_approvals(self) -> list[AskOpened]:
        return [asked for asked in self.open_asks if asked.needs_approver]

    def change(self, call: int) -> Change:
        """Of a call of the latest reply that has passed validation."""
        arguments = json.loads(self.calls[call].arguments.strip() or "{}")
        where = None
        for started in (each for each in self.in_step(ToolStarted) if each.call == call):
            where = started.where
            for name in started.explanation.arguments:
                del arguments[name]
        asked = self.ask_of(call)
        return Change(
            tool=self.calls[call].name,
            arguments=arguments,
            environment=where or self.start.environment,
            lasting=asked.subject.lasting if asked and isinstance(asked.subject, Change) else "",
        )

    def until(self, event: LogEvent) -> "Turn":
        """As it stood after that event."""
        return Turn(self.id, tuple(each for each in self.events if each.seq <= event.seq))

    def ask(self, id: str) -> AskOpened:
        return next(asked for asked in self.all(AskOpened) if asked.id == id)

    def ask_of(self, call: int) -> AskOpened | None:
        """The latest: a grant may come before an approval."""
        return next((asked for asked in reversed(self.in_step(AskOpened)) if asked.call == call), None)

    def resolution_of(self, asked: AskOpened) -> AskResolved | None:
        return next((resolved for resolved in self.all(AskResolved) if resolved.ask == asked.id), None)

    @property
    def moved_on(self) -> AskResolved | None:
        """A new message has skipped its asks."""
        return next((resolved for resolved in self.all(AskResolved) if resolved.outcome == "moved_on"), None)

    @property
    def was_replaced(self) -> bool:
        """It ended because a new message took its place."""
        return self.end is not None and self.end.outcome == "moved_on"

    @property
    def paused(self) -> bool:
        latest = next(
            (e for e in reversed(self.events) if isinstance(e, TurnPaused | TurnResumed | TurnEnded)), None
        )
        return isinstance(latest, TurnPaused)

    @property
    def waiting(self) -> bool:
        """Paused, and a worker would find nothing to do."""
        return self.paused and self.blocked

    @property
    def plan(self) -> tuple[Todo, ...]:
        return planned.todos if (planned := self.last(PlanUpdated)) else ()

    @property
    def draft(self) -> str:
        text = ""
        for checkpoint in self.in_step(TextCheckpoint):
            text = text[: checkpoint.keep] + checkpoint.text
        return text

    def vetted(self, replied: ModelReplied) -> Reply:
        """Without text that came with the turn's first calls: no result backs it, and a model
        that reads its own guess again takes it for a finding. The grounds for an ask stay."""
        is_first = replied.reply.calls and replied is self.all(ModelReplied)[0]
        unfounded = is_first and not any(isinstance(each, AskOpened) for each in self.step_of(replied))
        return replied.reply.model_copy(update={"text": ""}) if unfounded else replied.reply

    @property
    def commentary(self) -> list[ModelReplied]:
        """The replies whose text came with calls. Each is a message of its own in the chat."""
        capped_at = next((each.seq for each in self.all(SteeringSent) if each.cap), math.inf)
        return [
            each
            for each in self.all(ModelReplied)
            if each.reply.calls and each.reply.text.strip() and each.seq < capped_at and not self.start.agent
        ]

    @property
    def latest_text(self) -> str:
        """The newest thing that the model has said, finished or not."""
        said = (self.vetted(event).text.strip() for event in reversed(self.all(ModelReplied)))
        return self.draft or next(filter(None, said), "")

    @property
    def unsent_steers(self) -> tuple[Steered, ...]:
        return tuple(self.all(Steered)[sum(len(steering.steers) for steering in self.all(SteeringSent)) :])

    @property
    def cap(self) -> Cap | None:
        return next((steering.cap for steering in self.all(SteeringSent) if steering.cap), None)

    @property
    def tokens(self) -> int:
        usages = [each.reply.usage for each in self.all(ModelReplied)] + [
            each.usage for each in self.all(Compacted)
        ]
        of_subagents = sum(each.tokens for each in self.all(ToolFinished))
        return sum(usage.input_tokens + usage.output_tokens for usage in usages) + of_subagents

    def worked_seconds(self, now: float) -> float:
        """Without the time in which it waited for a person, a subagent or a restart."""
        worked, paused = 0.0, False
        for earlier, later in pairwise(each for each in self.events if not isinstance(each, SideTurnEnded)):
            paused = isinstance(earlier, TurnPaused) or (paused and not isinstance(earlier, TurnResumed))
            worked += 0 if paused or isinstance(later, TurnResumed) else later.at - earlier.at
        return worked + (0 if self.end or self.paused else now - self.events[-1].at)


UNKNOWN = "Outcome unknown: it started and was cut off. Do not run it again. Check its effect, and say so."


NEEDS_TEAM = "and none can read this session, which is personal."


SUBAGENT_STOPPED = "The subagent was stopped. Changes that it had started are not undone."


def needs_team(result: ToolFinished) -> bool:
    """It did not run, since nobody who could approve it can read the personal session."""
    return result.environment is None and NEEDS_TEAM in result.text


def unknown_outcome(turn: Turn, call: int) -> ToolFinished:
    return ToolFinished(
        call=call, text=UNKNOWN, ok=False, environment=turn.change(call).environment, unknown=True
    )
