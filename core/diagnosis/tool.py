"""The agent's `diagnose` tool."""

import time
from collections.abc import Sequence

from pydantic import Field

from core.contracts.config import Config
from core.contracts.evidence import Inquiry
from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec
from core.diagnosis.briefing import brief
from core.diagnosis.diagnose import Diagnoser
from core.sessions import rights
from core.text.times import moment


class Diagnose(Arguments):
    service: str = Field(default="", max_length=250)
    at: str = Field(default="", max_length=100, description="When it began, as 20m (ago) or RFC 3339")
    namespace: str = Field(default="", max_length=250)


DIAGNOSE = ToolSpec(
    "diagnose",
    "Rank the likely causes of a fault from metrics, Kubernetes, logs and changes. Start here.",
    Diagnose,
)


class DiagnoseTool(Toolset):
    def __init__(self, config: Config, diagnoser: Diagnoser) -> None:
        self._config = config
        self._diagnoser = diagnoser

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        environment = scope.environment
        has_sources = environment and (environment.metrics or environment.evidence)
        return [DIAGNOSE] if has_sources and not scope.author.outsider else []

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        asked, environment = Diagnose.model_validate(invocation.arguments), scope.environment
        if environment is None:
            raise NotRun("No environment is bound.")
        if not rights.may_use_tools(scope.author, environment.team):
            raise NotRun(f"This person may not use tools in {environment.name}.")
        now, zone = time.time(), self._config.timezone
        try:
            at = moment(asked.at, now, zone)
        except ValueError as error:
            raise NotRun(f"at {error}.") from None
        if at > now + 60:
            raise NotRun("at must be in the past.")
        inquiry = Inquiry(
            at=min(at, now),
            now=now,
            service=asked.service.strip(),
            namespace=asked.namespace.strip(),
            timezone=zone.key,
        )
        if (found := await self._diagnoser.run(environment, inquiry)) is None:
            raise NotRun(f"{environment.name} has no metrics, Kubernetes, logs or changes to read.")
        return Output(text=brief(found[0], zone))
