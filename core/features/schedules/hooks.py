"""How a schedule's run differs from any other session."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, update

from core.contracts.messages import Message, Place, Tap
from core.delivery.platforms import Platforms
from core.features.schedules import runs, ticks
from core.features.schedules.runs import RunRouting
from core.features.schedules.ticks import Scheduler
from core.intake.hooks import Found, IntakeHooks
from core.plugin import LifecycleHooks
from core.sessions.hooks import Profile, SessionHooks
from core.store.database import Transaction
from core.store.tables import KeyValue, Session


@dataclass(frozen=True, eq=False)
class RunSessions(SessionHooks):
    platforms: Platforms

    def profile(self, session: Session) -> Profile | None:
        return Profile(runs.label_of(session), shared=True) if session.chats else None

    def chats(self, tx: Transaction, session: Session, *, hearing: bool) -> Sequence[Place]:
        return [place for place in session.chats or () if place.platform in self.platforms]


@dataclass(frozen=True, eq=False)
class RunIntake(IntakeHooks):
    routing: RunRouting

    def find_session(self, tx: Transaction, inbound: Message | Tap, found: Found) -> Found:
        return Found(run) if (run := self.routing.run_meant(tx, inbound, found.session)) else found


@dataclass(frozen=True, eq=False)
class ScheduleLifecycle(LifecycleHooks):
    scheduler: Scheduler

    def resume(self, tx: Transaction) -> None:
        self.scheduler.set_timers(tx)

    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        """The ticks since the backup may have run."""
        tx.exec(update(KeyValue).where(col(KeyValue.name).startswith(ticks.DONE)).values(value=at))
        return ()
