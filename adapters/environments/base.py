"""Base classes: one for every environment, and one for those that run tools in this process."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from adapters.environments.allow import AllowList
from adapters.environments.description import Describer
from adapters.environments.evidence.sources import Sources
from adapters.environments.hosts import HostPattern
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools import files, host
from adapters.environments.tools.reach import Reach
from adapters.environments.tools.text import cap
from adapters.environments.tools.tool import BASH, Bash, Tool, ToolFailed, Workspace
from core.contracts.platform import Check
from core.contracts.tools import Environment, HostFacts, Invocation, NotRun, Output, Verdict
from core.text.redaction import Redactor

READ_ONLY = Verdict(action="refuse", reason="This environment is read-only, so it runs no commands.")


def refusal(verdict: Verdict, invocation: Invocation) -> Output | None:
    """The output that replaces a call which the verdict does not allow."""
    if verdict.action == "run" or (verdict.action == "ask" and invocation.approved):
        return None
    return Output(text=verdict.reason or "Not run: it needs a person's approval.", ok=False)


class BaseEnvironment(Environment):
    """This process queries the servers in the settings, whatever the kind."""

    def __init__(self, name: str, settings: EnvironmentSettings, redactor: Redactor | None = None) -> None:
        self.name = name
        self.team = settings.team
        self.read_only = settings.read_only
        self._sources = Sources(settings, redactor or Redactor(()))
        self._describer = Describer(settings, redactor or Redactor(()))
        self.metrics = self._sources.metrics
        self.evidence = self._sources.evidence

    async def inspect(self) -> list[Check]:
        """A finding for each configured server, from a real request."""
        return await self._sources.inspect()


class HostedEnvironment(BaseEnvironment):
    def __init__(
        self,
        name: str,
        settings: EnvironmentSettings,
        reading_tools: Sequence[Tool],
        redactor: Redactor | None,
    ) -> None:
        super().__init__(name, settings, redactor)
        self._redactor = redactor
        changing = [] if settings.read_only else [BASH]
        self.tools = [*self._sources.tools, *(tool.spec for tool in reading_tools), *changing]
        self._settings = settings
        self._reading_tools = {tool.spec.name: tool for tool in reading_tools}
        self._allow = AllowList(settings.allow)
        self._probe_hosts = [HostPattern.parse(pattern) for pattern in settings.probe_hosts]

    @cached_property
    def description(self) -> Mapping[str, str]:
        return self._describer.hosted()

    @abstractmethod
    async def _reach(self, invocation: Invocation) -> Reach: ...

    @abstractmethod
    async def _execute(self, words: Sequence[str], invocation: Invocation) -> Output: ...

    def _needs_no_approval(self, command: str) -> bool:
        return self._allow.admit(command) is not None

    async def review(self, invocation: Invocation) -> Verdict:
        if self._sources.offers(invocation.tool):
            return Verdict(action="run")
        if invocation.tool == BASH.name:
            return self._review_command(Bash.model_validate(invocation.arguments).command)
        tool = self._reading_tools.get(invocation.tool)
        if tool is None:
            return Verdict(action="refuse", reason=f"There is no tool named {invocation.tool}.")
        arguments = tool.spec.arguments.model_validate(invocation.arguments)
        try:
            async with (await self._workspace(invocation)).in_use() as workspace:
                return await tool.review(arguments, workspace)
        except ToolFailed as failed:
            return Verdict(action="refuse", reason=cap(str(failed)))

    def _review_command(self, command: str) -> Verdict:
        if self._settings.read_only:
            return READ_ONLY
        if not command.strip() or "\0" in command:
            return Verdict(action="refuse", reason="The command is empty or holds a NUL character.")
        return Verdict(action="run" if self._needs_no_approval(command) else "ask", changes=True)

    async def run(self, invocation: Invocation) -> Output:
        if refused := refusal(await self.review(invocation), invocation):
            return refused
        if self._sources.offers(invocation.tool):
            return await self._sources.run(invocation)
        if invocation.tool == BASH.name:
            bash = Bash.model_validate(invocation.arguments)
            return await self._execute(self._allow.admit(bash.command) or bash.in_shell, invocation)
        return await self._reading_tools[invocation.tool].call(
            invocation.arguments, await self._workspace(invocation)
        )

    async def whole_file(self, reading: Invocation) -> bytes:
        if (verdict := await self.review(reading)).action != "run":
            raise NotRun(verdict.reason)
        try:
            async with (await self._workspace(reading)).in_use() as workspace:
                return await files.whole_file(files.ReadFile.model_validate(reading.arguments), workspace)
        except ToolFailed as failed:
            raise NotRun(cap(str(failed))) from None

    async def facts(self) -> HostFacts:
        return await asyncio.to_thread(host.measure)

    async def _workspace(self, invocation: Invocation) -> Workspace:
        reach, encoding = await self._reach(invocation), self._settings.encoding
        return Workspace(reach, self._probe_hosts, invocation.seconds, encoding, self._redactor)
