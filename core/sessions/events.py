"""What a session's log can hold. All text in it is redacted."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from core.contracts.files import Artifact, Attachment
from core.contracts.messages import Message, Quote
from core.contracts.model import Failure, Reply, Usage
from core.contracts.people import Person
from core.contracts.questions import Change, Question
from core.contracts.remote_agents import Remote
from core.contracts.status_pages import Draft
from core.contracts.tasks import Job
from core.contracts.tools import Arguments, Explanation, Grant, Loaded
from core.contracts.values import Value

Cap = Literal["steps", "time", "tokens"]
Outcome = Literal["answered", "capped", "stopped", "failed", "moved_on"]
Resolution = Literal[
    "allowed",
    "always",
    "authorised",
    "denied",
    "answered",
    "skipped",
    "moved_on",
    "timed_out",
    "stopped",
    "void",
    "steered",
]


class Todo(Arguments):
    content: str = Field(min_length=1, max_length=200)
    status: Literal["pending", "in_progress", "completed", "cancelled"]
    priority: Literal["high", "medium", "low"] | None = None


class LogEvent(Value):
    at: float = Field(default=0, exclude=True)  # from its row
    seq: int = Field(default=0, exclude=True)


class TurnStarted(LogEvent):
    kind: Literal["started"] = "started"
    message: Message
    author: Person
    barred: bool = False  # from the environment's tools
    environment: str
    team: str | None
    incident: int | None = None
    context_since: float | None
    note: str = ""  # from Sitrep to the agent
    agent: str | None = None  # a remote one, which answers in the model's place
    beside: str | None = None  # of a side turn: the turn that was waiting for an approval


class HistoryFetched(LogEvent):
    """What was said in the chat before the turn's message."""

    kind: Literal["recalled"] = "recalled"
    quotes: tuple[Quote, ...]
    briefing: tuple[Quote, ...] = ()  # an incident's facts, if they are news
    timeline: tuple[Quote, ...] = ()  # what has happened or was said outside turns since the last one
    note: str = ""  # on what is missing
    unknown_writers: bool = False  # the thread may hold messages of people whom no quote names


class FilesAttached(LogEvent):
    """The message's files, fetched and read."""

    kind: Literal["attached"] = "attached"
    files: tuple[Attachment, ...]
    loaded: tuple[Loaded, ...] = ()


class ContextAdded(LogEvent):
    """What the model reads along with the message, such as the skill that it names."""

    kind: Literal["primed"] = "primed"
    text: str = ""
    loaded: tuple[Loaded, ...] = ()


class Compacting(LogEvent):
    kind: Literal["compacting"] = "compacting"


class Compacted(LogEvent):
    """`summary` stands for all but what is kept. It counts turns, since a fork renumbers events."""

    kind: Literal["compacted"] = "compacted"
    summary: str
    kept_turns: int  # before this one
    folded_turns: int
    folded_steps: int  # of this turn, from its start
    folded: tuple[Loaded, ...] = ()
    loaded: tuple[Loaded, ...] = ()  # what outlives it
    usage: Usage = Usage()
    tokens_before: int
    tokens_after: int  # an estimate


class NotCompacted(LogEvent):
    kind: Literal["not_compacted"] = "not_compacted"
    failure: str = ""  # without one, there was nothing to fold


class RemoteProgress(LogEvent):
    """How a remote agent's work on this turn stands."""

    kind: Literal["relayed"] = "relayed"
    remote: Remote


class TaskStarted(LogEvent):
    """A call has started a task. A subagent's call stays open until it reports."""

    kind: Literal["launched"] = "launched"
    call: int
    job: Job


class TurnPaused(LogEvent):
    """Only open asks and subagents are left, so the worker has exited."""

    kind: Literal["paused"] = "paused"


class TurnResumed(LogEvent):
    """A worker took the turn up again. The time since the event before this was not work."""

    kind: Literal["resumed"] = "resumed"


class SideTurnEnded(LogEvent):
    """What was asked and answered while this turn waited for an approval."""

    kind: Literal["side_turn_ended"] = "side_turn_ended"
    author: Person
    question: str
    answer: str


class Steered(LogEvent):
    kind: Literal["steered"] = "steered"
    text: str
    author: Person


class SteeringSent(LogEvent):
    """The model's next request carries the steering so far, or the order to sum up or to correct."""

    kind: Literal["told"] = "told"
    steers: tuple[Steered, ...] = ()
    cap: Cap | None = None
    unverified: tuple[str, ...] = ()  # in the answer before it, each with its citation


class TextCheckpoint(LogEvent):
    """A checkpoint of streaming text: the first `keep` characters of the last one, then `text`."""

    kind: Literal["drafted"] = "drafted"
    keep: int
    text: str


class ModelReplied(LogEvent):
    kind: Literal["replied"] = "replied"
    reply: Reply
    redacted_calls: tuple[int, ...] = ()
    reads: tuple[int, ...] = ()  # the calls that may run beside each other


class PlanUpdated(LogEvent):
    kind: Literal["planned"] = "planned"
    todos: tuple[Todo, ...]


class AskOpened(LogEvent):
    kind: Literal["asked"] = "asked"
    id: str
    code: str
    call: int
    subject: Change | Question | Grant
    answerers: tuple[Person, ...]
    expires_at: float
    pinged: bool
    last_ping: bool = False  # for an hour
    via: Job | None = None  # the subagent that asks; its own log has the same ask
    explanation: Explanation = Explanation()

    @property
    def question(self) -> Question | None:
        """Unless it takes an approver's Allow or Deny."""
        return (
            self.subject if isinstance(self.subject, Question) and self.subject.kind != "permission" else None
        )

    @property
    def needs_approver(self) -> bool:
        return self.question is None and not isinstance(self.subject, Grant)


class AlwaysAllowPending(LogEvent):
    """The first of the two taps on Always allow."""

    kind: Literal["armed"] = "armed"
    ask: str
    by: Person


class AskResolved(LogEvent):
    kind: Literal["settled"] = "settled"
    ask: str
    outcome: Resolution
    by: Person | None = None
    answer: str = ""

    @property
    def allows(self) -> bool:
        return self.outcome in ("allowed", "always")


class ToolStarted(LogEvent):
    """Stored before a change runs. A change with no result is never run again."""

    kind: Literal["claimed"] = "claimed"
    call: int
    basis: Literal["approval", "always", "settings"]
    by: Person | None
    where: str | None = None  # if not in the turn's environment
    explanation: Explanation = Explanation()


class ToolFinished(LogEvent):
    """The result of a call of the latest reply, named by its place: providers reuse call ids."""

    kind: Literal["returned"] = "returned"
    call: int
    text: str
    ok: bool
    environment: str | None = None  # where it ran, if it did
    ref: int | None = None  # its number among the session's results, for citing it
    unknown: bool = False  # a change started, and nobody saw it end
    draft: Draft | None = None
    artifact: Artifact | None = None
    loaded: tuple[Loaded, ...] = ()
    tokens: int = 0  # that a subagent used


class TurnEnded(LogEvent):
    kind: Literal["ended"] = "ended"
    outcome: Outcome
    by: Person | None = None
    failure: Failure | Literal["internal", "agent"] | None = None
    draft: str = ""  # the reply that it cut off, since a later turn reads no checkpoints
    detail: str = ""


AnyEvent = (
    TurnStarted
    | HistoryFetched
    | FilesAttached
    | ContextAdded
    | Compacting
    | Compacted
    | NotCompacted
    | RemoteProgress
    | TaskStarted
    | TurnPaused
    | TurnResumed
    | SideTurnEnded
    | Steered
    | SteeringSent
    | TextCheckpoint
    | ModelReplied
    | PlanUpdated
    | AskOpened
    | AlwaysAllowPending
    | AskResolved
    | ToolStarted
    | ToolFinished
    | TurnEnded
)

any_event: TypeAdapter[AnyEvent] = TypeAdapter(Annotated[AnyEvent, Field(discriminator="kind")])
