"""What comes with a turn's message, gathered for the agent: what was said before, and what features add."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from core.agent.available_tools import AvailableTools
from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.config import Config
from core.contracts.messages import Quote, within
from core.contracts.platform import PlatformError
from core.contracts.retry import with_retries
from core.contracts.tools import Toolset
from core.delivery.platforms import Platforms
from core.sessions.events import ContextAdded, HistoryFetched
from core.sessions.turn import Turn
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

FETCH_SECONDS = 10


@dataclass(frozen=True, eq=False)
class TurnContext:
    config: Config
    redactor: Redactor
    platforms: Platforms
    toolsets: Sequence[Toolset]
    turn_hooks: Sequence[TurnHooks]
    available_tools: AvailableTools

    async def prepare(self, journal: Journal) -> None:
        turn, message = journal.turn, journal.turn.start.message
        if not turn.last(HistoryFetched) and (fetched := await self._fetch_history(turn, journal.earlier)):
            await journal.write(fetched)
        for hooks in self.turn_hooks:
            await hooks.prepare(journal)
        if message.purpose == "ask" and not (
            turn.last(ContextAdded) or turn.start.agent or turn.start.author.outsider
        ):
            scope = self.available_tools.scope_of(journal)
            for toolset in self.toolsets:
                if output := await toolset.context_for(message.text, scope):
                    text = await asyncio.to_thread(self.redactor.redact, output.text)
                    await journal.write(ContextAdded(text=text, loaded=output.loaded))

    async def _fetch_history(self, turn: Turn, earlier: list[Turn]) -> HistoryFetched | None:
        start = turn.start
        message, quotes, notes = start.message, [], []
        if message.has_context and (platform := self.platforms.get(message.place.platform)):
            try:
                look_up = partial(platform.context, message, start.context_since)
                quotes = await with_retries(look_up, attempt_seconds=FETCH_SECONDS)
            except PlatformError as error:
                log.warning("%s: could not read a thread: %r", platform.name, error)
                notes.append("The earlier messages could not be read. Say so if the question needs them.")
        redact = self.redactor.redact
        quotes = [Quote(author=redact(q.author), text=redact(q.text), at=q.at) for q in quotes]
        quotes += [*message.attached, *filter(None, [message.quote])]
        kept = within(quotes, self.config.limits.context_chars)
        if len(kept) < len(quotes):
            notes.append(f"{len(quotes) - len(kept)} messages after the first were left out for length.")
        briefing = tuple(
            [each for hooks in self.turn_hooks for each in await hooks.briefing(turn, is_first=not earlier)]
        )
        given = [each.briefing for before in earlier for each in before.all(HistoryFetched) if each.briefing]
        briefing = () if given and given[-1] == briefing else briefing
        return (
            HistoryFetched(quotes=tuple(kept), briefing=briefing, note=" ".join(notes))
            if kept or notes or briefing
            else None
        )
