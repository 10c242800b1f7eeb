"""A remote agent, as the core sees it."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal, Protocol

from core.contracts.values import Json, Value

State = Literal["ready", "unreachable", "incompatible"]
Stage = Literal["working", "asking", "needs_sign_in", "done", "failed", "rejected", "cancelled"]
CONTROL_KEYS = frozenset({"kind", "todos", "percent", "buttons"})


class Stamp(Value):
    """Tells one status of a task from another. An agent may leave out either part."""

    time: str = ""
    message: str = ""


class Remote(Value):
    """A turn's work at the agent. The first of a step is stored before that step's message is sent."""

    task: str = ""
    context: str = ""
    heard: bool = False  # the agent has confirmed this step's message
    over: bool = False  # there is nothing left to cancel
    question: Stamp | None = None  # the latest that it has asked
    activity: str = ""  # its latest line of progress
    buttons: tuple[str, ...] = ()  # for under its answer


@dataclass(frozen=True)
class Report:
    """A task as it stands. Its texts are not yet redacted."""

    stage: Stage
    task: str = ""  # none, if the agent has answered without starting one
    context: str = ""
    result: str = ""  # all of it so far, in Markdown
    remark: str = ""  # its progress, its question or its last word
    files: tuple[str, ...] = ()  # the names of those that `result` and `remark` leave out
    controls: tuple[Json, ...] = ()  # data that came with the remark and has one of `CONTROL_KEYS`
    stamp: Stamp = Stamp()  # noqa: RUF009 - frozen

    @property
    def over(self) -> bool:
        return self.stage in ("done", "failed", "rejected", "cancelled")

    def still_asks(self, question: Stamp | None) -> bool:
        """A task shows its old question, perhaps without the words, until it takes up the answer."""
        return (
            self.stage == "asking"
            and question is not None
            and self.stamp in (question, Stamp(time=question.time))
        )


class AgentFailed(Exception):
    """`unreachable`: the call never left. `lost`: its outcome is unknown. The message is not redacted."""

    def __init__(self, kind: Literal["unreachable", "incompatible", "lost", "error"], detail: str) -> None:
        super().__init__(detail)
        self.kind = kind

    @property
    def retryable(self) -> bool:
        return self.kind in ("unreachable", "lost")


class RemoteAgent(Protocol):
    """Its calls raise only `AgentFailed`."""

    name: str
    description: str
    team: str | None
    state: State
    problem: str

    async def start(self) -> None:
        """Returns at once."""

    async def check(self) -> None:
        """Bring `state` and `problem` up to date."""

    async def send(self, text: str, *, task: str, context: str, seconds: float) -> Report:
        """One try, which returns as soon as the agent confirms it. Without `task`, it starts one."""

    def follow(self, task: str) -> AsyncGenerator[Report, None]:
        """The task now and whenever it may have changed, for as long as the caller reads."""

    async def cancel(self, task: str) -> bool:
        """Whether the task is over now."""

    async def close(self) -> None: ...
