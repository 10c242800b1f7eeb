"""What a tool is, what it may use during one call, and `bash`, which each environment runs its own way."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import Field

from adapters.environments.hosts import HostPattern, Target
from adapters.environments.tools.reach import OutOfReach, Reach
from adapters.environments.tools.text import cap
from core.contracts.tools import Arguments, Output, ToolSpec, Verdict
from core.text.redaction import Redactor

A = TypeVar("A")
R = TypeVar("R")


class ToolFailed(Exception):
    """The message is for the model."""


class Workspace:
    def __init__(
        self,
        reach: Reach,
        probe_hosts: Sequence[HostPattern],
        seconds: float,
        encoding: str = "",
        redactor: Redactor | None = None,
    ) -> None:
        self.reach = reach
        self.encoding = encoding  # of files for which a call names none
        self.redact = (redactor or Redactor(())).redact
        self._probe_hosts = probe_hosts
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds * 0.8  # leaves time to report what was found

    def may_probe(self, target: Target) -> bool:
        return any(pattern.matches(target) for pattern in self._probe_hosts)

    def shorten_to(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def time_left(self) -> float:
        """Raises `TimeoutError` when none is left. A thread cannot be cancelled, so its loops call this."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[Self]:
        """Bounds the call, and turns the failures that all tools share into `ToolFailed`."""
        try:
            async with asyncio.timeout(self._seconds):
                yield self
        except TimeoutError:
            raise ToolFailed(f"Stopped: not finished within the limit of {self._seconds:g} s.") from None
        except OutOfReach as error:
            raise ToolFailed(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise ToolFailed(f"{place}{error.strerror or error}") from None
        finally:
            self.shorten_to(0)


async def _always(arguments: object, workspace: Workspace) -> Verdict:
    return Verdict(action="run")


@dataclass(frozen=True)
class Tool:
    """Both functions take an instance of `spec.arguments`. A `ToolFailed` in `review` is a refusal."""

    spec: ToolSpec
    run: Callable[[Any, Workspace], Awaitable[str]]
    review: Callable[[Any, Workspace], Awaitable[Verdict]] = _always

    async def call(self, arguments: dict[str, Any], workspace: Workspace) -> Output:
        valid = self.spec.arguments.model_validate(arguments)
        try:
            async with workspace.in_use():
                return Output(text=cap(await self.run(valid, workspace)))
        except ToolFailed as failed:
            return Output(text=cap(str(failed)), ok=False)


def threaded(blocking: Callable[[A, Workspace], R]) -> Callable[[A, Workspace], Awaitable[R]]:
    async def run(arguments: A, workspace: Workspace) -> R:
        return await asyncio.to_thread(blocking, arguments, workspace)

    return run


class Bash(Arguments):
    command: str = Field(max_length=16_000)
    run_in_background: bool = Field(
        False, description="For a long command. Its result comes in a later turn."
    )

    @property
    def in_shell(self) -> list[str]:
        # Bash reads ~/.bashrc even for -c where it believes that sshd started it.
        return ["bash", "--norc", "-c", "--", self.command]


BASH = ToolSpec(
    "bash",
    "Run a shell command. It may need a person's approval, so prefer other tools.",
    Bash,
    effect="changes",
)
