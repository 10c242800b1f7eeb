"""How a schedule's run differs from any other session."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, delete, update

from core.contracts.cards import Card, Link
from core.contracts.config import Config
from core.contracts.messages import Message, Place, Tap
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.schedules import runs, silence, ticks
from core.features.schedules.runs import RunRouting
from core.features.schedules.tables import Run, ScheduleRow, ScheduleToken
from core.features.schedules.ticks import Scheduler
from core.intake.hooks import Found, IntakeHooks
from core.plugin import LifecycleHooks
from core.sessions import turn_cards
from core.sessions.events import AnyEvent, TurnEnded
from core.sessions.hooks import AllSessionHooks, Profile, SessionHooks
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import KeyValue, Session
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class RunSessions(SessionHooks):
    config: Config
    platforms: Platforms
    outbox: Outbox
    session_hooks: AllSessionHooks

    def profile(self, session: Session) -> Profile | None:
        return Profile(runs.label_of(session), shared=True) if session.chats else None

    def chats(self, tx: Transaction, session: Session, *, hearing: bool) -> Sequence[Place]:
        return [place for place in session.chats or () if place.platform in self.platforms]

    def holds_back(self, turn: Turn, card: Card) -> bool:
        return silence.is_holding_back(turn) and (
            card.kind == "folded" or silence.state_of(turn) in ("open", "silent")
        )

    def lead(self, session: Session, turn: Turn) -> str:
        if silence.says_no_news(turn) and (failed := silence.failed_tools(turn)):
            return strings.markdown(session.language, "schedules.check_failed", tools=", ".join(failed))
        return ""

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if not (session.chats and isinstance(event, TurnEnded)):
            return
        if turn.start.message.place.platform != runs.SCHEDULE:
            return
        state = silence.state_of(turn)
        tx.exec(
            update(Run)
            .filter_by(session_id=session.id)
            .where(col(Run.state) != "skipped")
            .values(state=state)
        )
        pages = [place for place in session.chats if self.platforms.is_page(place)]
        for page in runs.reachable(tx, self.platforms, pages) if state != "silent" else ():
            self.outbox.put(tx, page, f"report:{turn.id}", self._report(session, turn, event))

    def _report(self, session: Session, turn: Turn, end: TurnEnded) -> Card:
        """A page draws only its own session's turns, so another's answer comes as a notice."""
        answer, hooks = turn_cards.ending(turn, end, session.language), self.session_hooks
        label = strings.plain(session.language, "turn.open_session")
        return Card(
            language=session.language,
            tone=answer.tone,
            title=runs.label_of(session),
            body=hooks.checked_text(session, turn, answer.body),
            link=Link(label=label, url=self.config.session_url(session.id)),
        ).led_by(hooks.lead(session, turn))

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        """While a schedule posts to its page."""
        return any(
            place.chat in session_ids for each in tx.readable_rows(ScheduleRow) for place in each.places
        )

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        tx.exec(delete(Run).where(col(Run.session_id).in_(session_ids)))
        return ()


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
        """Since the backup, ticks may have run, a schedule may have been removed and a token replaced."""
        tx.exec(update(KeyValue).where(col(KeyValue.name).startswith(ticks.DONE)).values(value=at))
        for each in self.scheduler.records.all(tx):
            if each.maker and not each.paused:
                self.scheduler.suspend(tx, each, strings.markdown(each.language, "schedules.restored"))
            if tx.exec(delete(ScheduleToken).filter_by(schedule=each.key)).rowcount:
                body = strings.markdown(each.language, "schedules.token_void")
                self.scheduler.tell(tx, each, f"void_token:{each.id}:{at}", body)
        return ()
