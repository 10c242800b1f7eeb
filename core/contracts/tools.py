"""Tools, and the environments in which they run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from core.contracts.evidence import EvidenceSource
from core.contracts.files import Artifact
from core.contracts.findings import Metrics
from core.contracts.people import Person
from core.contracts.status_pages import Draft
from core.contracts.values import Value


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _Lean(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Without lengths: llama.cpp cannot make a grammar of a long one. They are still checked."""
        return {"type": "string"}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


Effect = Literal["reads", "loads", "writes", "changes"]
"""What a tool does. Only calls that `read` run side by side. One that `loads` gives the session a skill, a
tool or a team. One that `writes` adds something to the conversation, such as a plan, an ask or a draft. One
that `changes` something outside it also takes the arguments of an `Explanation`."""

EXPLAINING = {"reason": "For the approver: why, in one cited sentence.", "undo": "How to undo it."}


class Explanation(Value):
    """The agent's words on a change. They are no part of what is approved or run."""

    reason: str = ""
    undo: str = ""
    arguments: tuple[str, ...] = ()  # those of the call that held them


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    arguments: type[Arguments]
    takes_redacted: bool = False  # it runs nothing, so it may be given arguments with a secret taken out
    effect: Effect = "reads"

    @cached_property
    def schema(self) -> dict[str, Any]:
        """What the model is shown."""
        schema = self.bare_schema()
        added = {
            name: {"type": "string", "description": EXPLAINING[what]}
            for what, name in self.explaining.items()
        }
        return schema | {"properties": schema["properties"] | added}

    @cached_property
    def explaining(self) -> dict[str, str]:
        """The names under which it takes `reason` and `undo`. Its own arguments keep theirs."""
        return {what: _unused(what, self.has_argument) for what in EXPLAINING if self.effect == "changes"}

    def has_argument(self, name: str) -> bool:
        return name in self.arguments.model_fields

    def bare_schema(self) -> dict[str, Any]:
        """Without titles and empty defaults, which cost tokens and tell the model nothing."""
        schema = self.arguments.model_json_schema(schema_generator=_Lean)
        for part in (schema, *schema.get("$defs", {}).values()):
            part.pop("title", None)
            for each in part.get("properties", {}).values():
                if not each.get("default"):
                    each.pop("default", None)
        return schema


def _unused(name: str, is_used: Callable[[str], bool]) -> str:
    return _unused(f"sitrep_{name}", is_used) if is_used(name) else name


class Invocation(Value):
    tool: str
    arguments: dict[str, Any]  # valid for the tool's spec
    session: str
    seconds: float  # how long it may run
    approved: bool = False  # by a person, for exactly this; `run` refuses what would ask without it
    teams: tuple[str, ...] = ()  # whose knowledge and skills it may read
    id: str = ""  # by which a runner is told to stop it


class Grant(Value):
    """A key or an OAuth grant that a person must give, in the console, before a call can run."""

    resource: str
    kind: Literal["key", "oauth"]
    help_url: str = ""


class Verdict(Value):
    action: Literal["run", "ask", "refuse"]
    changes: bool = False  # it may change something, so it must run at most once
    reason: str = ""  # of a refusal, for the model
    # From a toolset only:
    where: str = "gateway"  # empty keeps the call out of the audit trail
    team: str | None = None  # whose responders approve it, if not those of the environment's team
    needs: Grant | None = None  # asked for first; the call is then reviewed again
    lasting: str = ""  # as in `Change`


class Loaded(Value):
    """Something that a session has taken up. Compaction folds skills and tools away, and keeps the rest."""

    kind: Literal["skill", "tool", "team", "file", "task"]
    name: str


class Output(Value):
    """The core redacts it, and only then cuts it to size, so that no cut splits a secret."""

    text: str
    ok: bool = True
    unknown: bool = False  # it started, and nobody saw it end
    draft: Draft | None = None
    artifact: Artifact | None = None
    loaded: tuple[Loaded, ...] = ()


def cut(text: str, most: int) -> str:
    """Redacted output, without its middle if it is too long."""
    half = most // 2
    if len(text) <= 2 * half:
        return text or "(no output)"
    note = f"[cut: {len(text) - 2 * half} of {len(text)} characters left out here; ask for less to see them]"
    return f"{text[:half]}\n{note}\n{text[-half:]}"


class Disk(Value):
    mount: str
    total: int
    used_percent: float


class Process(Value):
    pid: int
    name: str
    cpu_percent: float
    memory: int


class HostFacts(Value):
    """Sizes are in bytes."""

    hostname: str
    system: str
    uptime_seconds: float
    cores: int
    load: tuple[float, float, float]
    cpu_percent: float
    memory_total: int
    memory_used_percent: float
    disks: tuple[Disk, ...]
    busiest: tuple[Process, ...]


class NotRun(Exception):
    """The message tells the model why, so that it can mend the call."""


class Unreachable(Exception):
    """The environment cannot be used now, and nothing ran. The message says why."""


class Environment(ABC):
    name: str
    kind: str
    team: str | None
    tools: Sequence[ToolSpec]
    read_only = False
    problem = ""
    """Why it cannot be used now, such as a runner that is offline. One short line."""
    metrics: Metrics | None = None
    evidence: Sequence[EvidenceSource] = ()
    """Its sources apart from metrics."""

    @property
    def description(self) -> Mapping[str, str]:
        """What the model may read, run and query here: a short line for each topic, with no secret."""
        return {}

    @abstractmethod
    async def review(self, invocation: Invocation) -> Verdict:
        """Whether it may run. Has no effect."""

    @abstractmethod
    async def run(self, invocation: Invocation) -> Output:
        """A tool's own failure is an `Output`. Cancelling ends whatever it started.

        A command also ends on `grace.stop_request`, and then returns its output so far.
        """

    @abstractmethod
    async def facts(self) -> HostFacts: ...

    async def drain(self) -> None:  # noqa: B027 - optional
        """At shutdown, waits for the commands that it serves for other replicas."""


class Environments(dict[str, Environment]):
    def owner_of(self, name: str) -> str | None:
        return self[name].team if name in self else None


@dataclass(frozen=True)
class Scope:
    """For whom and where a turn runs."""

    session: str  # of a subagent, the one that people talk in
    turn: str
    author: Person  # with today's rights
    team: str | None
    environment: Environment | None
    is_subagent: bool
    loaded: frozenset[Loaded]

    @property
    def read_only(self) -> bool:
        return bool(self.environment and self.environment.read_only)

    @property
    def teams(self) -> list[str]:
        """The bound team, then the mounted ones that the author may read."""
        author = self.author
        mounted = [name for name in self.names("team") if name in author.teams or author.role == "admin"]
        return list(dict.fromkeys(filter(None, [self.team, *mounted])))

    def names(self, kind: str) -> list[str]:
        return sorted(each.name for each in self.loaded if each.kind == kind)


class Toolset(ABC):
    """Tools that the gateway runs itself, whichever environment is bound. Each call may raise `NotRun`."""

    for_guests = False

    @abstractmethod
    def offered(self, scope: Scope) -> Sequence[ToolSpec]: ...

    async def review(self, invocation: Invocation, scope: Scope) -> Verdict:
        return Verdict(action="run")

    @abstractmethod
    async def run(self, invocation: Invocation, scope: Scope) -> Output: ...

    def commands(self, team: str | None) -> Mapping[str, str]:
        """The names that it answers to after a slash, each with a line that describes it."""
        return {}

    def serves(self, team: str) -> bool:
        """Whether it has something of that team's own, which mounting the team would add."""
        return False

    async def context_for(self, text: str, scope: Scope) -> Output | None:
        """What the model must read along with this message."""
        return None

    async def start(self) -> None:  # noqa: B027 - optional
        """Returns at once."""

    async def close(self) -> None:  # noqa: B027 - optional
        """No call follows."""
