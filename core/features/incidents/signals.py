"""Reading the signals on which an incident's alerts fired."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.contracts.alerts import Alert
from core.contracts.findings import Metrics, MetricsFailed

if TYPE_CHECKING:
    from core.diagnosis.metrics.alert_signal import Level

MOST_SIGNALS = 3
READ_SECONDS = 20


@dataclass(frozen=True)
class Signal:
    """Of the alerts of one rule. A level is None if it could not be read."""

    name: str
    alerts: Sequence[Alert]
    now: "Level | None" = None
    before: "Level | None" = None

    @property
    def had_data(self) -> bool:
        return self.before is not None and self.before.value is not None

    @property
    def is_within(self) -> bool:
        return self.now is not None and self.now.value is not None and not self.now.is_past


async def read_signals(
    metrics: Metrics | None, alerts: Sequence[Alert], now: float, before: float | None = None
) -> list[Signal]:
    """Those of the first few rules, without any that has no query with a threshold."""
    if metrics is None:
        return []
    rules: dict[tuple[str, str], list[Alert]] = defaultdict(list)
    for alert in alerts:
        rules[alert.name, alert.query].append(alert)
    reads = (_read(metrics, own, now, before) for own in list(rules.values())[:MOST_SIGNALS])
    return [each for each in await asyncio.gather(*reads) if each]


async def _read(metrics: Metrics, alerts: list[Alert], now: float, before: float | None) -> Signal | None:
    from core.diagnosis.metrics.alert_signal import read_level  # it loads the PromQL parser

    name, query, labels = alerts[0].name, alerts[0].query, [alert.labels for alert in alerts]
    earlier = None
    try:
        async with asyncio.timeout(READ_SECONDS):
            query = query or await metrics.rule_query(name)
            earlier = await read_level(metrics, query, labels, before) if query and before else None
            level = await read_level(metrics, query, labels, now) if query else None
    except (MetricsFailed, TimeoutError):
        return Signal(name, alerts, None, earlier) if query else None
    return Signal(name, alerts, level, earlier) if level else None
