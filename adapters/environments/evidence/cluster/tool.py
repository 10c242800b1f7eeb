"""The agent's tool for reading a cluster. It has kubectl's name and verbs, which models know."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adapters.environments.evidence.cluster.client import KINDS, Cluster, Listed, Refused
from adapters.environments.evidence.kubectl import related, tables
from adapters.environments.evidence.kubectl.arguments import Kubectl, Request, checked
from adapters.environments.evidence.kubectl.descriptions import describe
from adapters.environments.evidence.listing import NO_DATA, ROOM, shown
from adapters.environments.tools.text import clip, utc
from adapters.environments.tools.tool import ToolFailed
from core.contracts.evidence import SourceFailed
from core.contracts.tools import Arguments, ToolSpec
from core.runtime.network import Json
from core.text.redaction import Redactor
from core.text.terminal import as_shown

KUBECTL = ToolSpec("kubectl", "Read Kubernetes. history: rollouts. previous: logs before a crash.", Kubectl)

_SECONDS = 30
_LOG_LINES = 200
_MOST_EVENTS = 20_000  # the newest can be anywhere in the list
_SECTION_ROOM = 800  # for a description's events, and for what relates to it
_SHAPES = Redactor(())  # before any cut, which could separate a secret from its name


class Kubernetes:
    tools = (KUBECTL,)

    def __init__(self, cluster: Cluster) -> None:
        self.name = f"Kubernetes context {cluster.context}"
        self._cluster = cluster

    async def check(self) -> str:
        try:
            await self._cluster.list("Pod", await self._cluster.default_namespace(), limit=1)
        except SourceFailed as failed:
            raise ToolFailed(_cause(failed)) from None
        with suppress(SourceFailed):
            if await self._cluster.may_list_secrets():
                return "can list pods, and Secrets too, which Sitrep never needs: give it a narrower account"
        return "can list pods"

    async def call(self, arguments: Arguments) -> str:
        assert isinstance(arguments, Kubectl)
        request = checked(arguments)
        verbs = {
            "get": self._get,
            "describe": self._describe,
            "logs": self._logs,
            "events": self._events,
            "history": self._history,
        }
        try:
            async with asyncio.timeout(_SECONDS):
                if request.name and not request.namespace and request.verb != "events":
                    request = replace(request, namespace=await self._cluster.default_namespace())
                body = await verbs[request.verb](request)
        except SourceFailed as failed:
            raise ToolFailed(f"{request}: {_cause(failed)}") from None
        except TimeoutError:
            raise ToolFailed(f"{request}: no answer within {_SECONDS} s") from None
        return f"at {utc(time.time())}\n{request}\n{body}"

    async def _get(self, request: Request) -> str:
        fields = f"metadata.name={request.name}" if request.name else ""
        listed = await self._cluster.table(
            request.kind, request.namespace, labels=request.selector, fields=fields
        )
        if not listed:
            if request.name:
                raise SourceFailed("not found")
            return f"{NO_DATA}. None were found."
        namespaces = KINDS[request.kind].namespaced and not request.namespace
        lines = await asyncio.to_thread(tables.lines, listed, namespaces=namespaces, wide=bool(request.name))
        return await asyncio.to_thread(_table, lines) + _cut(listed, "a namespace or selector")

    async def _events(self, request: Request) -> str:
        fields = f"involvedObject.name={request.name}" if request.name else ""
        listed = await self._cluster.list("Event", request.namespace, fields=fields, limit=_MOST_EVENTS)
        if not listed:
            return f"{NO_DATA}. No events were found. A cluster usually keeps them for an hour."
        table = await asyncio.to_thread(lambda: _table(tables.event_lines(listed)))
        return f"newest first\n{table}" + _cut(listed, "a namespace or name, since newer ones may be missing")

    async def _history(self, request: Request) -> str:
        workload = await self._cluster.get(request.kind, request.name, request.namespace)
        lines = await related.revisions(self._cluster, workload)
        return _table(lines) if len(lines) > 1 else f"{NO_DATA}. No revisions were found."

    async def _describe(self, request: Request) -> str:
        item = await self._cluster.get(request.kind, request.name, request.namespace)
        sections = await asyncio.gather(self._related(item), self._events_of(item))
        after = "\n".join(filter(None, sections))
        lines = await asyncio.to_thread(describe, item)
        return shown(lines, "lines", tail=0.35, room=ROOM + _SECTION_ROOM - len(after)) + f"\n{after}"

    async def _related(self, item: Json) -> str:
        try:
            lines = await related.lines(self._cluster, item)
        except SourceFailed as failed:
            return f"Related objects were not read: {_cause(failed)}"
        return await asyncio.to_thread(_table, lines, _SECTION_ROOM) if lines else ""

    async def _events_of(self, item: Json) -> str:
        metadata = item["metadata"]
        fields = f"involvedObject.name={metadata['name']},involvedObject.kind={item['kind']}"
        try:
            listed = await self._cluster.list("Event", metadata.get("namespace", ""), fields=fields)
        except SourceFailed as failed:
            return f"Events were not read: {_cause(failed)}"
        if not listed:
            return "Events: none"
        table = await asyncio.to_thread(lambda: _table(tables.event_lines(listed), _SECTION_ROOM))
        return f"Events, newest first:\n{table}"

    async def _logs(self, request: Request) -> str:
        item = await self._cluster.get(request.kind, request.name, request.namespace)
        pods = [item] if request.kind == "Pod" else await related.pods(self._cluster, item)
        if not pods:
            return f"{NO_DATA}. It has no pods."
        pod = max(pods, key=_worth_reading)
        metadata, spec = pod["metadata"], pod["spec"]
        containers = [each["name"] for each in (*spec["containers"], *spec.get("initContainers", ()))]
        usual = (metadata.get("annotations") or {}).get("kubectl.kubernetes.io/default-container", "")
        container = request.container or (usual if usual in containers else containers[0])
        about = f"pod {metadata['name']}" + (f" (one of {len(pods)})" if len(pods) > 1 else "")
        about += f", container {container}" + (
            f" (of {', '.join(containers)})" if len(containers) > 1 else ""
        )
        about += ", before its last restart" if request.previous else ""
        about += f", since {utc(request.since)}" if request.since else ""
        try:
            text = await self._cluster.log(
                metadata["name"],
                request.namespace,
                container,
                previous=request.previous,
                since=request.since,
                tail=_LOG_LINES,
                timestamps=True,
            )
        except SourceFailed as failed:
            raise SourceFailed(f"{about}: {_cause(failed)}") from None
        return f"{about}\n{await asyncio.to_thread(_log, text)}"


def _cause(failed: SourceFailed) -> str:
    detail = failed.detail if isinstance(failed, Refused) else ""
    return clip(_SHAPES.redact(f"{failed}: {detail}" if detail else str(failed)), 600)


def _cut(listed: Listed, remedy: str) -> str:
    return f"\n[cut: only the first {len(listed)} were read] Give {remedy}." if listed.cut else ""


def _table(lines: Sequence[str], room: int = ROOM) -> str:
    heading, *rows = map(_SHAPES.redact, lines)
    return f"{clip(heading, 300)}\n{shown(rows, 'rows', room=room)}".rstrip()


def _worth_reading(pod: Json) -> tuple[bool, int, bool]:
    """Of the pods that have a log, the one in most trouble."""
    status = pod.get("status") or {}
    containers = status.get("containerStatuses") or ()
    restarts = sum(each.get("restartCount", 0) for each in containers)
    return status.get("phase") != "Pending", restarts, not all(each.get("ready") for each in containers)


def _log(text: str) -> str:
    lines = [line.rstrip() for line in _SHAPES.redact(as_shown(text)).splitlines() if line.strip()]
    if not lines:
        return f"{NO_DATA}. The container logged nothing in that time."
    lines = [re.sub(r"^(\S+:\d\d)\.\d+Z", r"\1Z", line) for line in lines]
    older = f"[cut: only the last {_LOG_LINES} lines were fetched]\n"
    return (older if len(lines) >= _LOG_LINES else "") + shown(lines, "lines", tail=1)
