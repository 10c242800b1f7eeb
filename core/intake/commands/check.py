"""`/check`: the state of the environment's host, measured now and with no model."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.tools import Environment, Environments, HostFacts, Unreachable
from core.contracts.values import NeedsAccess, Refused
from core.intake.arrival import Arrival
from core.sessions import rights
from core.sessions.log import HAPPENED, append_mark
from core.text.formats import duration, one_line, size, timestamp
from core.text.markdown import plain_text
from core.text.redaction import Redactor
from core.text.strings import Language, strings

FULL_PERCENT = 90
MOST_DISKS = 8


@dataclass(frozen=True, eq=False)
class CheckCommand:
    config: Config
    redactor: Redactor
    environments: Environments

    def check(self, arrival: Arrival) -> None:
        name = arrival.binding[0]
        if name not in self.environments:
            raise Refused("check.no_environment")
        if not rights.may_use_tools(arrival.person, owner := self.environments.owner_of(name)):
            raise NeedsAccess("check.barred", environment=name, team=owner)
        arrival.show_later(partial(self._measure, self.environments[name], arrival.language))

    async def _measure(self, environment: Environment, language: Language) -> Callable[[Arrival], None]:
        return partial(self._reply, environment.name, await self._card(environment, language))

    def _reply(self, environment: str, card: Card, arrival: Arrival) -> None:
        """The agent reads the result with the next question."""
        arrival.show(card)
        session = arrival.session or arrival.begin_session()
        if session.asker is None and arrival.place.thread == arrival.inbound.id:
            session.asker = arrival.inbound.sender.id
        lines = filter(None, [card.title, *plain_text(card.body).splitlines()])
        result = self.redactor.redact("; ".join(each.lstrip("-• ") for each in lines))
        values = {"name": arrival.person.name, "environment": environment, "result": result}
        if session.audience != "nobody":  # deleted since
            session.title = session.title or "/check"
            append_mark(arrival.tx, session, HAPPENED, {"what": "checked", "values": values})

    async def _card(self, environment: Environment, language: Language) -> Card:
        try:
            async with asyncio.timeout(self.config.limits.tool_seconds):
                facts = await environment.facts()
        except (Unreachable, TimeoutError, OSError) as error:
            reason = self.redactor.redact(str(error) or type(error).__name__)
            body = strings.markdown(language, "check.failed", environment=environment.name, reason=reason)
            return Card(language=language, tone="bad", body=body)
        return report(facts, environment.name, language)


def report(facts: HostFacts, environment: str, language: Language) -> Card:
    line = partial(strings.markdown, language)
    disks = sorted(facts.disks, key=lambda disk: -disk.used_percent)
    load = " / ".join(f"{each:.2f}" for each in facts.load)
    rows = [
        line("check.cpu", percent=f"{facts.cpu_percent:.0f}", cores=facts.cores, load=load),
        line("check.memory", percent=f"{facts.memory_used_percent:.0f}", total=size(facts.memory_total)),
        *(
            line("check.disk", mount=d.mount, percent=f"{d.used_percent:.0f}", total=size(d.total))
            for d in disks[:MOST_DISKS]
        ),
        *([line("check.more_disks", count=len(disks) - MOST_DISKS)] if len(disks) > MOST_DISKS else []),
        line("check.uptime", time=duration(facts.uptime_seconds, language), system=facts.system),
    ]
    processes = [
        line(
            "check.process",
            name=one_line(p.name, 40),
            pid=p.pid,
            cpu=f"{p.cpu_percent:.0f}",
            memory=size(p.memory),
        )
        for p in facts.busiest
    ]
    parts = ["\n".join(rows), *([line("check.busiest"), "\n".join(processes)] if processes else [])]
    fullest = max([facts.memory_used_percent, *(disk.used_percent for disk in disks)])
    return Card(
        language=language,
        tone="attention" if fullest >= FULL_PERCENT else "plain",
        title=facts.hostname,
        body="\n\n".join(parts),
        footer=f"{environment} · {timestamp(time.time())}",
    )
