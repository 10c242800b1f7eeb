"""Evidence from logs that a server holds. Each component gets the same share of lines."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from adapters.environments.evidence.logs.compare import Log, Windows, compare, windows
from adapters.environments.evidence.logs.lines import Page, entries
from adapters.environments.evidence.logs.patterns import Redact
from adapters.environments.evidence.server import ServerFailed
from adapters.environments.tools.tool import ToolFailed
from core.contracts.evidence import Evidence, Inquiry, SourceFailed
from core.contracts.findings import NotSeen
from core.text.formats import listed, one_line
from core.text.strings import Catalog

MOST_COMPONENTS = 40
MOST_LINES = 1000  # of one component, in one request
_AT_ONCE = 8
_DAY = 86400
_FETCHING = 0.75  # of the time; the rest is for comparing
_CHOOSING = 0.3

_strings = Catalog(Path(__file__).with_name("wording"))


@dataclass(frozen=True)
class Sample:
    log: Log
    limit: str = ""  # what it lacks, as a key in servers.toml


Readers = Mapping[str, Callable[[], Awaitable[Sample]]]
"""By component, the likeliest suspects first."""
FindReaders = Callable[[Inquiry, Windows], Awaitable[Readers]]


@dataclass(frozen=True)
class SampledLogs:
    """A source of evidence."""

    name: str
    readers: FindReaders
    redact: Redact

    async def examine(self, inquiry: Inquiry) -> Evidence:
        if inquiry.changes_since is not None:
            return Evidence()
        deadline = time.monotonic() + inquiry.seconds * _FETCHING
        try:
            readers = await self.readers(inquiry, windows(inquiry))
        except ToolFailed as failed:
            raise SourceFailed(self._cause(failed, inquiry)) from None
        names = sorted(readers, key=lambda name: not is_named(name, inquiry.service))
        tasks = await _side_by_side({name: readers[name] for name in names[:MOST_COMPONENTS]}, deadline)

        logs: list[Log] = []
        gaps: dict[tuple[str, str], list[str]] = {("too_many", ""): names[MOST_COMPONENTS:]}
        for name, task in tasks.items():
            try:
                sample = None if task.cancelled() else task.result()
            except (ToolFailed, SourceFailed) as failed:
                gaps.setdefault(("failed", self._cause(failed, inquiry)), []).append(name)
                continue
            logs += [sample.log] if sample else []
            if limit := sample.limit if sample else "too_slow":
                gaps.setdefault((limit, ""), []).append(name)
        unseen = [self._not_seen(inquiry, *gap, found) for gap, found in gaps.items() if found]
        # A server lists names from a wider time than it was asked for.
        logs = [log for log in logs if log.drain.patterns or log.partial]
        if not logs and not unseen:
            raise SourceFailed(_strings.plain(inquiry.language, "servers.no_lines"))
        found = await asyncio.to_thread(compare, self.name, logs, inquiry, self.redact)
        return found.model_copy(update={"not_seen": (*unseen, *found.not_seen)})

    def _cause(self, failed: Exception, inquiry: Inquiry) -> str:
        if isinstance(failed, ServerFailed) and failed.kind:
            return _strings.plain(inquiry.language, f"servers.{failed.kind}")
        return one_line(self.redact(str(failed)), 120)

    def _not_seen(self, inquiry: Inquiry, key: str, cause: str, names: Sequence[str]) -> NotSeen:
        values = {"names": listed(names, 3, inquiry.language), "cause": cause, "most": MOST_COMPONENTS}
        reason = _strings.plain(inquiry.language, f"servers.{key}", **values)
        return NotSeen(source=self.name, reason=reason)


async def _side_by_side(readers: Readers, deadline: float) -> dict[str, asyncio.Task[Sample]]:
    """Those that are not done by the deadline are cancelled."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def read(name: str) -> Sample:
        async with slots:
            return await readers[name]()

    tasks = {name: asyncio.create_task(read(name)) for name in readers}
    with suppress(TimeoutError):
        async with asyncio.timeout(deadline - time.monotonic()):
            await asyncio.gather(*tasks.values(), return_exceptions=True)
    return tasks


def is_named(name: str, service: str) -> bool:
    """Collectors put the namespace first, as in `shop/payments`."""
    return name.rpartition("/")[2].casefold() == service.rpartition("/")[2].casefold()


def namespace_of(inquiry: Inquiry) -> str:
    return inquiry.namespace or inquiry.alert_labels.get("namespace", "")


class Searchable(Protocol):
    """A server that can pick out errors and warnings. Its calls raise `ToolFailed`."""

    def query(self, component: str) -> str:
        """That a person can run."""

    async def count_errors(self, start: float, end: float) -> Mapping[str, float]: ...

    async def page(
        self, component: str, start: float, end: float, *, newest: bool, errors: bool, most: int
    ) -> Page:
        """The oldest or newest lines from `start`, and before `end`."""


async def searched(server: Searchable, names: Sequence[str], inquiry: Inquiry, span: Windows) -> Readers:
    """Where there are too many components, those whose errors grew most come first."""
    if len(names) > MOST_COMPONENTS:
        with suppress(ToolFailed, TimeoutError):  # those that are left out are named either way
            async with asyncio.timeout(inquiry.seconds * _CHOOSING):
                before = await server.count_errors(span.split - (span.end - span.split), span.split)
                after = await server.count_errors(span.split, span.end)
            names = sorted(names, key=lambda name: -after.get(name, 0) / (before.get(name, 0) + 1))
    return {name: partial(_read, server, name, span) for name in names}


async def _read(server: Searchable, component: str, span: Windows) -> Sample:
    """Every line, or else only errors and warnings: a sample of all would make any rare line look new."""
    log = Log(component, span, check=server.query(component))
    page = partial(server.page, component, most=MOST_LINES)
    if not (after := await page(span.split, span.end, newest=False, errors=False)).cut:
        before = await page(span.start, span.split, newest=True, errors=False)
        if not before.cut:
            if after.lines and not before.lines:  # it may only log when something is wrong
                older = await page(span.start - _DAY, span.start, newest=True, errors=False, most=1)
                log.is_older = bool(older.lines)
            await asyncio.to_thread(log.add, entries([*before.lines, *after.lines]))
            return Sample(log)
    fault = await page(span.onset, span.end, newest=False, errors=True)
    before = await page(span.start, span.split, newest=True, errors=True)
    lead = await page(span.split, span.onset, newest=False, errors=True)
    # No errors before says nothing of a component that did not run then.
    if before.lines or (await page(span.start, span.split, newest=True, errors=False, most=1)).lines:
        log.baseline = (before.lines[0].at if before.cut and before.lines else span.start, span.split)
    log.partial = True
    await asyncio.to_thread(log.add, entries([*before.lines, *lead.lines, *fault.lines]))
    return Sample(log, "sampled" if before.cut or lead.cut or fault.cut else "only_errors")
