"""What the model can set going, and the tools with which it does."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from core.contracts.people import Person
from core.contracts.tools import Arguments, Invocation, Loaded, ToolSpec
from core.contracts.values import Value

OWN_AGENT = "sitrep"


class Watch(Arguments):
    description: str = Field(min_length=1, max_length=200)
    query: str = Field("", max_length=4000, description="PromQL. Alone, it holds when it returns anything.")
    below: FiniteFloat | None = Field(None, description="It holds when every series is below this.")
    above: FiniteFloat | None = Field(None, description="It holds when any series is above this.")
    command: str = Field("", max_length=4000, description="In place of a query. It holds on exit status 0.")
    for_seconds: int = Field(0, ge=0, le=86400, description="How long it must hold.")
    every_seconds: int = Field(30, ge=1, le=3600)
    deadline_seconds: int = Field(3600, ge=1, le=7 * 86400)
    repeat: bool = Field(False, description="Go on after a hit.")

    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        bounds = [each for each in (self.below, self.above) if each is not None]
        if self.query and self.command:
            raise ValueError("give query or command, not both")
        if len(bounds) > bool(self.query):
            raise ValueError("give at most one of below and above, and only with a query")
        if self.repeat and not (self.query or self.command):
            raise ValueError("repeat needs a query or a command")
        if self.for_seconds >= self.deadline_seconds:
            raise ValueError("deadline_seconds must be more than for_seconds")
        return self


class Dispatch(Arguments):
    title: str = Field(min_length=1, max_length=200)
    task: str = Field(min_length=1, max_length=16_000, description="It sees nothing but this.")
    agent: str = OWN_AGENT


class Job(Value):
    id: str
    kind: Literal["shell", "monitor", "agent"]
    title: str
    invocation: Invocation | None = None  # a shell's command, or the one that a monitor repeats
    approver: Person | None = None
    watch: Watch | None = None
    dispatch: Dispatch | None = None
    loaded: tuple[Loaded, ...] = ()  # what a subagent takes over from its parent


MONITOR = ToolSpec(
    "monitor",
    "Watch a condition in the background. When it hits or its deadline passes, the chat is told and you are "
    "woken, so do not wait or poll. With no query or command, it wakes you at the deadline.",
    Watch,
    effect="changes",
)
DISPATCH = ToolSpec(
    "agent_dispatch",
    "Hand a long, separate line of inquiry to a subagent, and get its report. "
    "Calls in one message run side by side.",
    Dispatch,
    effect="writes",
)


TaskState = Literal["running", "done", "hit", "expired", "failed", "stopped", "lost"]


Group = Literal["needs_you", "running", "ended"]
