"""Push when an ask opens, at the start, and in deletion and retention."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, delete

from core.features.push.sending import PUSH_ASK, Sender
from core.features.push.subscriptions import Subscriptions
from core.features.push.tables import Push
from core.plugin import LifecycleHooks
from core.runtime.engine import Engine
from core.sessions.events import AnyEvent, AskOpened
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session


@dataclass(frozen=True, eq=False)
class PushSessions(SessionHooks):
    engine: Engine
    subscriptions: Subscriptions

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        # A subagent's ask comes by again, in its root's log.
        if self.subscriptions.exist and isinstance(event, AskOpened) and not session.parent:
            self.engine.schedule(tx, PUSH_ASK, event.id, at=event.at)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        tx.exec(delete(Push).where(col(Push.session_id).in_(session_ids)))
        return ()


@dataclass(frozen=True, eq=False)
class PushLifecycle(LifecycleHooks):
    store: Store
    subscriptions: Subscriptions
    sender: Sender

    async def start(self) -> None:
        await self.store.read(self.subscriptions.look_for_any)

    def resume(self, tx: Transaction) -> None:
        """Its holder may have left the settings, or the replica that took it may have died."""
        self.subscriptions.look_for_any(tx)
        if self.subscriptions.exist:
            self.sender.tidy(tx)

    def check(self, tx: Transaction) -> None:
        if self.store.signals.has_listeners:  # only another replica's signal can be lost
            self.subscriptions.look_for_any(tx)

    async def prune(self, cutoff: float) -> None:
        await self.store.run_persistently(self.sender.tidy)
