"""`list_changes`, which answers "What changed today?"."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from core.contracts.config import Config
from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding
from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec
from core.diagnosis.diagnose import Diagnoser
from core.sessions import rights
from core.text.formats import fold, local_time, one_line
from core.text.times import moment

MOST_DAYS = 31
ROOM = 6000
SECONDS = 20


class ListChanges(Arguments):
    service: str = Field(default="", max_length=200)
    since: str = Field(default="today", max_length=60)
    until: str = Field(default="", max_length=60)


LIST_CHANGES = ToolSpec(
    "list_changes",
    "What changed: deploys, flags, commits, rollouts, restarts, commands. since: today, 2h or RFC 3339.",
    ListChanges,
)


@dataclass(frozen=True, eq=False)
class ChangeTools(Toolset):
    config: Config
    diagnoser: Diagnoser

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        return [LIST_CHANGES] if scope.environment else []

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        asked, environment = ListChanges.model_validate(invocation.arguments), scope.environment
        assert environment
        if not rights.may_use_tools(scope.author, environment.team):
            raise NotRun(f"This person may not use tools in {environment.name}.")
        now, service = time.time(), asked.service.strip()
        since = self._time("since", asked.since.strip() or "today", now)
        until = min(self._time("until", asked.until, now), now)
        if re.fullmatch(r"today|yesterday|\d{4}-\d\d-\d\d", fold(asked.until)):  # that whole day
            until = min(until + 86400, now)
        if not 0 < until - since <= MOST_DAYS * 86400:
            raise NotRun(f"since must be before until, by at most {MOST_DAYS} days.")
        inquiry = Inquiry(
            at=until,
            now=now,
            service=service,
            language=self.config.language,
            timezone=self.config.timezone.key,
            seconds=min(SECONDS, invocation.seconds),
        )
        found = await self.diagnoser.changes(environment, inquiry, since)
        zone = self.config.timezone
        heading = f"Changes in {environment.name} from {local_time(since, zone)} to {local_time(until, zone)}"
        return Output(text="\n".join([heading, *self._listing(found, service)]))

    def _time(self, name: str, text: str, now: float) -> float:
        try:
            return moment(text, now, self.config.timezone)
        except ValueError as error:
            raise NotRun(f"{name} {error}.") from None

    def _listing(self, found: Evidence, service: str) -> list[str]:
        # A command that names no component may have changed any.
        wanted = [
            each for each in found.findings if fold(service) in fold(each.component) or not each.component
        ]
        lines: list[str] = []
        room = ROOM
        for line in map(self._line, reversed(wanted)):
            if (room := room - len(line)) < 0:
                lines.append(
                    f"[cut: {len(wanted) - len(lines)} earlier ones; give a service or an earlier until]"
                )
                break
            lines.append(line)
        others = sorted({each.component for each in found.findings} - {each.component for each in wanted})
        return [
            *(
                reversed(lines)
                if lines
                else ["None was recorded. One that no source reports would not show."]
            ),
            *[f"Other services that changed: {one_line(', '.join(others), 300)}"] * bool(others),
            *(f"Not seen: {each.source} ({each.reason})" for each in found.not_seen),
        ]

    def _line(self, change: Finding) -> str:
        at = datetime.fromtimestamp(change.at or 0, self.config.timezone)
        what = f"{change.component or '(no service)'}: {one_line(change.text, 600)}"
        return f"{at:%m-%d %H:%M:%S} {what} {change.link}".rstrip()
