"""What comes with a turn's message, gathered for the agent: what was said before, and what features add."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from core.agent import timeline
from core.agent.available_tools import AvailableTools
from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.config import Config
from core.contracts.messages import within
from core.contracts.platform import PlatformError
from core.contracts.retry import with_retries
from core.contracts.tools import Toolset
from core.delivery.platforms import Platforms
from core.sessions.events import ContextAdded, HistoryFetched
from core.sessions.hooks import AllSessionHooks
from core.sessions.turn import Turn
from core.store.database import Store
from core.text.formats import timestamp
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

FETCH_SECONDS = 10


@dataclass(frozen=True, eq=False)
class TurnContext:
    config: Config
    store: Store
    redactor: Redactor
    platforms: Platforms
    toolsets: Sequence[Toolset]
    session_hooks: AllSessionHooks
    turn_hooks: Sequence[TurnHooks]
    available_tools: AvailableTools

    async def prepare(self, journal: Journal) -> None:
        turn, message = journal.turn, journal.turn.start.message
        if not turn.last(HistoryFetched) and (fetched := await self._fetch_history(journal)):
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

    async def _fetch_history(self, journal: Journal) -> HistoryFetched | None:
        turn, earlier, start = journal.turn, journal.earlier, journal.turn.start
        message, quotes, notes, is_whole = start.message, [], [], True
        if message.has_context and (platform := self.platforms.get(message.place.platform)):
            try:
                look_up = partial(platform.context, message, start.context_since)
                quotes = await with_retries(look_up, attempt_seconds=FETCH_SECONDS)
            except PlatformError as error:
                log.warning("%s: could not read a thread: %r", platform.name, error)
                notes.append("The earlier messages could not be read. Say so if the question needs them.")
                is_whole = False
        redact = self.redactor.redact
        quotes = [q.model_copy(update={"author": redact(q.author), "text": redact(q.text)}) for q in quotes]
        entries = await self._timeline(journal, with_old=bool(quotes))
        known = {each.quote.at for each in entries if each.is_message}
        if first := next((each for each in quotes if each.at and each.at in known), None):
            at = timestamp(first.at or 0)
            notes.append(f"The question's thread holds the room's message of {at}, which is given only once.")
        if entries:  # Sitrep's later posts only repeat them
            quotes[1:] = [q for q in quotes[1:] if q.sender or (q.at or 0) < journal.session.created_at]
        quotes = [each for each in quotes if each.at not in known]
        happened, left_out = timeline.fitted(
            _not_yet_given(entries, turn, earlier), self.config.limits.context_chars
        )
        if left_out:
            notes.append(
                f"{left_out} entries of the timeline were left out for length. Say so if it matters."
            )
        quotes += [*message.attached, *filter(None, [message.quote])]
        kept = within(quotes, self.config.limits.context_chars)
        if len(kept) < len(quotes):
            notes.append(f"{len(quotes) - len(kept)} messages after the first were left out for length.")
            is_whole = False
        briefing = tuple(
            [each for hooks in self.turn_hooks for each in await hooks.briefing(turn, is_first=not earlier)]
        )
        briefing = tuple(each for each in briefing if each.at not in known)
        given = [each.briefing for before in earlier for each in before.all(HistoryFetched) if each.briefing]
        briefing = () if given and given[-1] == briefing else briefing
        return (
            HistoryFetched(
                quotes=tuple(kept),
                briefing=briefing,
                timeline=tuple(happened),
                note=" ".join(notes),
                unknown_writers=not (is_whole or earlier),  # later messages are heard as they come
            )
            if kept or notes or briefing or happened
            else None
        )

    async def _timeline(self, journal: Journal, *, with_old: bool) -> list[timeline.Entry]:
        # A side turn reads only the last few beside it, so it looks for what the others were told too.
        beside, before = journal.turn.start.beside, journal.turn.start.seq
        after = timeline.given_until(
            [each for each in journal.earlier if not beside or each.start.beside != beside]
        )
        if journal.session.timeline_seq <= (0 if with_old else after):  # so a plain turn reads nothing
            return []
        return await self.store.read_persistently(
            lambda tx: timeline.read(self.session_hooks, tx, journal.session_id, after, before)
        )


def _not_yet_given(entries: list[timeline.Entry], turn: Turn, earlier: list[Turn]) -> list[timeline.Entry]:
    """A message that came late may have been fetched before, and one that was edited may be the question."""
    fetched = (each for before in earlier for each in before.all(HistoryFetched))
    beside = [each for each in earlier if turn.start.beside and each.start.beside == turn.start.beside]
    given = [quote for side in beside for each in side.all(HistoryFetched) for quote in each.timeline]
    entries = [each for each in entries if each.quote not in given]
    known = {quote.at for each in fetched for quote in each.briefing + each.quotes}
    known.add(turn.start.message.sent_at)
    return [each for each in entries if each.is_new and not (each.is_message and each.quote.at in known)]
