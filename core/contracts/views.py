"""Values that the API shows. Those of a feature are empty where it is left out."""

from typing import Literal

from core.contracts.cards import Card, Tone
from core.contracts.tasks import Group, TaskState
from core.contracts.values import Value
from core.text.markdown import to_html


class Shown(Card):
    html: str  # of the body

    @classmethod
    def of(cls, card: Card) -> "Shown":
        return cls.model_validate(dict(card) | {"pings": (), "html": to_html(card.body)})


class TaskLine(Value):
    task_id: str  # a subagent's is also the id of its session
    kind: Literal["shell", "monitor", "agent"]
    title: str
    agent: str | None
    group: Group
    state: TaskState
    checks: int
    hits: int  # of a monitor that goes on
    output_at: float | None  # when a running command's output last grew
    tokens: int | None  # a subagent's, as is the next
    tool_calls: int | None
    started_at: float
    ended_at: float | None


class Overview(Value):
    number: int
    state: str
    merged_into: int | None
    merged: list[int]  # the incidents that went into it
    held_back: bool
    facts: Shown | None = None
    moved: Shown | None = None
    chart_url: str | None  # it changes with each ranking
    diagnosed_at: float | None = None


class IncidentLine(Value):
    number: int
    session_id: str
    title: str
    state: str
    state_line: str
    subject: str  # the labels that tell it from others
    held_back: bool  # in a storm, so that it has no room and no diagnosis
    tone: Tone
    severity: str
    team: str | None
    opened_at: float


class UnroutedLine(Value):
    """A firing alert that matches no route."""

    name: str
    labels: str
    severity: str
    started_at: float | None


class DraftLine(Value):
    title: str
    status: str
    page: str
    path: str
    created_at: float


class PageLine(Value):
    name: str
    path: str


class Service(Value):
    """A remote agent or an MCP server."""

    name: str
    state: str
    detail: str
    team: str | None
    grant_path: str | None = None  # the page on which this person gives their key or grant


Rating = Literal["up", "down"]


Reason = Literal["wrong_diagnosis", "not_located", "advice_unusable", "off_topic"]


class Feedback(Value):
    rating: Rating | None  # None: only a comment
    reasons: tuple[Reason, ...] = ()
    comment: str = ""
