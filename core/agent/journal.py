"""A worker's claim on a session. All its writes go through here, and each checks the epoch."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from core.sessions import records as sessions
from core.sessions.events import AnyEvent
from core.sessions.log import read_turn
from core.sessions.turn import Turn
from core.sessions.turns import Turns
from core.sessions.window import Window
from core.store.database import Store, Transaction
from core.store.tables import Session

Decide = Callable[[Turn], Sequence[AnyEvent]]


class Superseded(Exception):
    """The turn was stopped, or another worker has taken the session or is to."""


@dataclass(frozen=True)
class Claim:
    epoch: int
    seq: int
    session: Session
    earlier: list[Turn]
    turn: Turn
    is_released: bool = False  # nothing is left to do, so any replica may claim the session


class Journal:
    def __init__(self, store: Store, turns: Turns, claim: Claim, on_store_down: Callable[[], None]) -> None:
        self.session = claim.session  # as it was when it was claimed
        self.session_id = claim.session.id
        self.language = claim.session.language
        self.earlier = claim.earlier
        self.streamed = ""  # the reply that is being written, not yet redacted
        self._store = store
        self._turns = turns
        self._claim = claim
        self._writing = asyncio.Lock()
        self._on_store_down = cache(on_store_down)  # once

    def stream(self, text: str) -> None:
        self.streamed = text

    @property
    def turn(self) -> Turn:
        return self._claim.turn

    @property
    def window(self) -> Window:
        return Window.of([*self.earlier, self.turn])

    @property
    def is_released(self) -> bool:
        return self._claim.is_released

    async def write(self, *events: AnyEvent) -> None:
        await self.decide(lambda _: events)

    async def decide(self, decide: Decide) -> None:
        """Append what `decide` makes of the turn as it stands, with whatever others have added."""
        async with self._writing:
            # What is to be written, such as a command's result, may not be had a second time.
            self._claim = await self._store.run_persistently(
                partial(self._append, decide, []), self._on_store_down
            )

    def _append(self, decide: Decide, tried: list[AnyEvent], tx: Transaction) -> Claim:
        """`tried` carries over to a retry, which may follow a commit whose answer was lost."""
        claim, session = self._claim, sessions.lock(tx, self.session_id)
        if session.epoch != claim.epoch or claim.turn.id not in (session.turn_id, session.side_turn_id):
            raise Superseded
        turn = claim.turn if session.last_seq == claim.seq else read_turn(tx, claim.turn.id)
        if not any((each.seq, each.at) == (own.seq, own.at) for own in tried for each in turn.events):
            known, turn = len(turn.events), self._turns.record(tx, session, turn, decide(turn))
            tried += turn.events[known : known + 1]
        if session.waiting or (not session.turn_id and not sessions.has_queued(tx, session)):
            session.worker = None
        return replace(claim, seq=session.last_seq, turn=turn, is_released=session.worker is None)
