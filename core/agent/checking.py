"""Checking what the model writes against the results that it cites, and letting it correct an answer once."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial

from sqlmodel import col, select

from core.agent.journal import Journal
from core.contracts.model import Reply
from core.sessions.events import AnyEvent, ModelReplied, SteeringSent, TurnEnded
from core.sessions.log import read_turn
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Event
from core.text.claims import citations, marks
from core.text.claims.marks import Result, Unverified
from core.text.formats import one_line, timestamp

log = logging.getLogger(__name__)

MOST_NAMED = 20  # in the request for a correction


async def marked(store: Store, zone: tzinfo, journal: Journal, text: str) -> tuple[str, list[Unverified]]:
    """The text with its marks, and what they are about. Text that cites nothing costs nothing."""
    if not journal.turn.cites_results or not (refs := citations.cited(text)):
        return text, []
    results = _results_in([*journal.earlier, journal.turn], refs)
    if folded := {ref for ref in refs - set(results) if ref <= journal.session.results}:
        results |= await store.read_persistently(partial(cited_results, journal.session_id, folded))
    try:
        found = await asyncio.to_thread(_check, text, results, zone)
    except Exception:  # a fault in the check must not cost the answer, and the model cannot correct it
        log.exception("Could not check an answer")
        return marks.marked_unchecked(text, journal.language), []
    return marks.marked(text, found, journal.language), found


async def checked(
    store: Store, zone: tzinfo, journal: Journal, replied: ModelReplied
) -> tuple[ModelReplied, list[Unverified]]:
    """The marks go into the stored text, so that whatever shows the text shows them."""
    reply = replied.reply
    if not reply.calls and (reply.truncated or not reply.text.strip()) and (first := journal.turn.withdrawn):
        text, found = first.reply.text, list[Unverified]()
        reply = Reply(usage=reply.usage, model=reply.model)
    else:
        text, found = await marked(store, zone, journal, reply.text)
    if text == replied.reply.text:
        return replied, found
    return replied.model_copy(update={"reply": reply.model_copy(update={"text": text})}), found


def correction(turn: Turn, replied: ModelReplied, found: Sequence[Unverified]) -> SteeringSent | None:
    """The request to correct an answer, unless the turn has had its chance."""
    if not found or replied.reply.truncated or any(each.unverified for each in turn.all(SteeringSent)):
        return None
    named = (f"{one_line(each.text, 100)} [{', '.join(f'T{n}' for n in each.cites)}]" for each in found)
    return SteeringSent(unverified=tuple(dict.fromkeys(named))[:MOST_NAMED])


def ending(ended: TurnEnded, turn: Turn) -> list[AnyEvent]:
    """If it is the correction that failed, the first answer stands, with its marks."""
    if not (first := turn.withdrawn):
        return [ended]
    reply = Reply(text=first.reply.text, model=first.reply.model)
    return [ModelReplied(reply=reply), TurnEnded(outcome="answered")]


def cited_results(session_id: str, refs: Collection[int], tx: Transaction) -> dict[int, Result]:
    """From anywhere in the session's log, apart from what was rewound."""
    turn_ids = (
        select(Event.turn_id)
        .filter_by(session_id=session_id, kind="returned", rewound=False)
        .where(col(Event.data)["ref"].as_integer().in_(refs))
    )
    return _results_in((read_turn(tx, id) for id in set(tx.exec(turn_ids)) if id), refs)


def _results_in(turns: Iterable[Turn], refs: Collection[int]) -> dict[int, Result]:
    return {
        result.ref: Result(
            result.text, f"{call.name} {call.arguments} {result.environment} {timestamp(result.at)}"
        )
        for turn in turns
        for call, result in turn.results
        if result.ref is not None and result.ref in refs
    }


def _check(text: str, results: dict[int, Result], zone: tzinfo) -> list[Unverified]:
    from core.text.claims.check import unverified  # its patterns take time to compile

    offset = datetime.now(UTC).astimezone(zone).utcoffset() or timedelta()
    return unverified(text, results, int(offset.total_seconds()))
