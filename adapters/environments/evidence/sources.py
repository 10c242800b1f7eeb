"""What one environment's settings name: as tools for the agent, and as evidence for a diagnosis."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from adapters.environments.evidence import git
from adapters.environments.evidence.cluster.client import Cluster
from adapters.environments.evidence.cluster.tool import Kubernetes
from adapters.environments.evidence.cluster.triage import Triage
from adapters.environments.evidence.logs import checks, files, servers
from adapters.environments.evidence.metrics import PrometheusMetrics
from adapters.environments.evidence.prometheus import Prometheus
from adapters.environments.evidence.source import Source
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools.text import cap
from adapters.environments.tools.tool import ToolFailed
from core.contracts.evidence import EvidenceSource
from core.contracts.platform import Check
from core.contracts.tools import Invocation, Output
from core.text.redaction import Redactor

EVERY_TOOL = (*Prometheus.tools, *servers.TOOLS, *Kubernetes.tools, *git.TOOLS)


class Sources:
    def __init__(self, settings: EnvironmentSettings, redactor: Redactor) -> None:
        redact, context = redactor.redact, settings.kube_context
        prometheus = Prometheus(settings.prometheus) if settings.prometheus else None
        cluster = Cluster(context, settings.pass_env) if context else None

        self.metrics = PrometheusMetrics(prometheus) if prometheus else None
        self.evidence: list[EvidenceSource] = [
            *([Triage(cluster)] if cluster else []),
            *files.evidence(settings, redact),
            *servers.evidence(settings, cluster, redact),
            *git.evidence(settings),
        ]

        sources: list[Source] = [
            *([prometheus] if prometheus else []),
            *servers.tools(settings, redact),
            *git.tools(settings),
            *([Kubernetes(cluster)] if cluster else []),
        ]
        self._by_tool = {spec.name: (spec, source) for source in sources for spec in source.tools}
        self.tools = [spec for spec, _ in self._by_tool.values()]

        self._checks: dict[str, Callable[[], Awaitable[str]]] = {each.name: each.check for each in sources}
        if cluster:
            self._checks["Pod logs"] = partial(checks.pod_logs, cluster)
        if settings.log_files:
            self._checks["log_files"] = partial(checks.log_files, settings.log_files, settings.encoding)

    def offers(self, tool: str) -> bool:
        return tool in self._by_tool

    async def run(self, invocation: Invocation) -> Output:
        spec, source = self._by_tool[invocation.tool]
        arguments = spec.arguments.model_validate(invocation.arguments)
        try:
            async with asyncio.timeout(invocation.seconds):
                return Output(text=cap(f"{source.name}, {await source.call(arguments)}"))
        except TimeoutError:
            cause = f"no answer within the limit of {invocation.seconds:g} s"
        except ToolFailed as failed:
            cause = str(failed)
        return Output(text=cap(f"{source.name}: {cause}"), ok=False)

    async def inspect(self) -> list[Check]:
        return list(await asyncio.gather(*map(self._check, self._checks)))

    async def _check(self, name: str) -> Check:
        try:
            return Check("ok", name, await self._checks[name]())
        except ToolFailed as failed:
            return Check("failed", name, " ".join(str(failed).split()))
