"""What an environment is made of, as far as its Prometheus and its cluster show."""

import asyncio
import re
import time
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field

from core.contracts.findings import Metrics, MetricsFailed
from core.contracts.tools import Environment, Invocation, NotRun, Unreachable
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.metrics.discovery.search import discover
from core.diagnosis.metrics.reading import Reader
from core.diagnosis.metrics.readings import read_discovered, read_written

SECONDS = 20

_NAMESPACES = 'count by (namespace) ({__name__=~"up|kube_pod_info",namespace!=""})'
_ACTIVE_NAMESPACE = re.compile(r"^(\S+)\s+Active\b", re.MULTILINE)


@dataclass
class Inventory:
    services: set[str] = field(default_factory=set)
    calls: set[tuple[str, str]] = field(default_factory=set)  # from a client to a server
    namespaces: set[str] = field(default_factory=set)
    rules: set[str] = field(default_factory=set)  # of alerts
    unread: set[str] = field(default_factory=set)  # the sources that did not answer whole


async def take_inventory(diagnoser: Diagnoser, environment: Environment, session: str) -> Inventory:
    found = Inventory()

    async def add(source: str, names: set[str], reading: Awaitable[Iterable[str]]) -> None:
        try:
            names.update(await asyncio.wait_for(reading, SECONDS))
        except (MetricsFailed, NotRun, Unreachable, TimeoutError):
            found.unread.add(source)

    work = []
    if metrics := environment.metrics:
        work += [
            add("Prometheus", found.services, _services(diagnoser, metrics, found)),
            add("Prometheus", found.namespaces, _scraped_namespaces(metrics)),
            add("Prometheus", found.rules, metrics.rule_names()),
        ]
    if any(spec.name == "kubectl" for spec in environment.tools):
        work.append(add("Kubernetes", found.namespaces, _cluster_namespaces(environment, session)))
    await asyncio.gather(*work)
    return found


async def _services(diagnoser: Diagnoser, metrics: Metrics, found: Inventory) -> list[str]:
    """Also notes the calls."""
    settings, now, began = diagnoser.settings, time.time(), asyncio.get_running_loop().time()
    reader = Reader(metrics, now, now, began + 0.9 * SECONDS, "")
    if settings.signals:
        readings, is_whole = await read_written(reader, settings), True
    else:
        known = await discover(metrics, diagnoser.cache, now, began + SECONDS / 2, settings.chosen_label)
        readings, is_whole = await read_discovered(reader, settings, known), not known.failed
    if not is_whole or any(gap.kind in ("failed", "cut") for gap in reader.gaps):
        found.unread.add("Prometheus")
    found.calls |= {(each.labels["client"], each.labels["server"]) for each in readings.calls}
    return [each.component for each in readings.series]


async def _scraped_namespaces(metrics: Metrics) -> list[str]:
    now = time.time()
    found = await metrics.range(_NAMESPACES, now - 60, now, 60)
    return [each.labels["namespace"] for each in found if "namespace" in each.labels]


async def _cluster_namespaces(environment: Environment, session: str) -> list[str]:
    arguments = {"verb": "get", "kind": "namespaces"}
    output = await environment.run(
        Invocation(tool="kubectl", arguments=arguments, session=session, seconds=SECONDS)
    )
    if not output.ok:
        raise NotRun(output.text)
    return _ACTIVE_NAMESPACE.findall(output.text)
