"""What the console and the API show of a turn.

An entry keeps its `id` as it changes, and `seq` names the last event that changed it.
"""

from typing import Literal

from core.contracts.cards import Button
from core.contracts.files import Artifact
from core.contracts.messages import Quote
from core.contracts.model import Usage
from core.contracts.questions import Change, Question
from core.contracts.tools import Grant
from core.contracts.values import Value
from core.contracts.views import Shown
from core.sessions.events import (
    Outcome,
    Resolution,
    Todo,
)


class Entry(Value):
    id: str
    invocation_id: str | None = None
    at: float  # when it first appeared; entries stand in the order of this, and then of `place`
    place: int = 0
    seq: int = 0


class Author(Value):
    key: str
    name: str
    automatic: bool = False


class Said(Entry):
    type: Literal["message", "steer", "news"]  # `news` is Sitrep's report on a task, which woke the agent
    content: str
    author: Author
    source: str  # the platform that the turn came from
    environment: str
    team: str | None
    request_id: str | None = None  # its sender's own, if it came through the API


class Context(Entry):
    type: Literal["context"] = "context"
    quotes: tuple[Quote, ...]


class Listed(Value):
    id: str  # empty if nothing of it was kept
    name: str
    media_type: str
    size: int
    problem: str  # why the agent did not get it
    reason: str  # that in words, or that it got only the beginning


class Files(Entry):
    """It stands before its message."""

    type: Literal["files"] = "files"
    files: tuple[Listed, ...]


class Folding(Entry):
    type: Literal["compaction"] = "compaction"
    status: Literal["running", "done", "failed"]
    html: str  # what came of it
    summary: str


class Text(Entry):
    """`stream` is what the model is writing now. It is emptied when a `text` or the answer takes over."""

    type: Literal["reasoning", "text", "stream"]
    content: str
    html: str
    agent: str | None  # the outside one that wrote it


class Progress(Entry):
    """What a remote agent says that it is doing. It is emptied when that work ends."""

    type: Literal["progress"] = "progress"
    content: str


class Tool(Entry):
    type: Literal["tool"] = "tool"
    name: str
    input: str  # as the model wrote it, so perhaps not valid JSON
    status: Literal["queued", "running", "waiting", "ok", "error", "unknown", "stopped"]
    output: str | None = None
    environment: str | None = None
    ref: int | None = None
    draft_id: str | None = None
    task_id: str | None = None
    artifact: Artifact | None = None
    needs_team: bool = False  # it did not run, since nobody who could approve it can read the session


class Plan(Entry):
    type: Literal["plan"] = "plan"
    todos: tuple[Todo, ...]
    paused: bool


class Asking(Entry):
    type: Literal["ask"] = "ask"
    ask_id: str
    code: str
    subject: Change | Question | Grant
    state: Literal["open"] | Resolution
    expires_at: float
    card: Shown


class Answer(Entry):
    type: Literal["answer"] = "answer"
    outcome: Outcome
    content: str  # led by each draft's review link
    html: str  # without those links
    draft_ids: tuple[str, ...]
    usage: Usage  # of the whole turn
    seconds: float
    buttons: tuple[Button, ...] = ()  # a remote agent's


class Mark(Entry):
    type: Literal["fork", "rewind"]
    content: str
    source_session_id: str | None = None
    source_invocation_id: str | None = None


class Notice(Entry):
    """A line of Sitrep's own, such as its reply to a command."""

    type: Literal["notice"] = "notice"
    card: Shown
    command: str | None = None
    author: Author | None = None  # of the command
    request_id: str | None = None


AnyEntry = Said | Context | Files | Folding | Text | Progress | Tool | Plan | Asking | Answer | Mark | Notice
