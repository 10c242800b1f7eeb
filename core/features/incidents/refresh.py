"""Keeping an incident's summary current as its session's turns go on."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.features.incidents.conclusion import conclusion_in
from core.features.incidents.records import INCIDENT, lock
from core.features.incidents.remarks import stays_in_its_group
from core.features.incidents.rooms import Rooms
from core.features.incidents.tables import Incident
from core.sessions.events import AnyEvent, AskOpened, AskResolved, ToolFinished, ToolStarted, TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import earlier_turns
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session


@dataclass(frozen=True, eq=False)
class Refresher:
    session_hooks: AllSessionHooks
    rooms: Rooms

    def after_events(self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]) -> None:
        if session.root:  # a subagent's asks reach its root's log, and its changes do not
            if any(_is_of_change(turn, each) for each in events):
                self.refresh(tx, tx.get_one(Session, session.root))
        elif session.incident and any(_is_news(turn, each) for each in events):
            incident, locked = lock(tx, session.incident)
            may_conclude = any(_may_conclude(each) for each in events)
            if may_conclude and not stays_in_its_group(self.session_hooks, tx, session, turn):
                self._conclude(incident, session, turn)
            self.rooms.show(tx, incident, locked, announced=True)

    def refresh(self, tx: Transaction, session: Session) -> None:
        if session.incident:
            self.rooms.show(tx, *lock(tx, session.incident), announced=True)

    def retract(self, tx: Transaction, session: Session, rewound: set[str]) -> None:
        """The cause becomes what the turns that stay had concluded."""
        if not session.incident or (incident := lock(tx, session.incident)[0]).session_id != session.id:
            return
        incident.conclusion = ""
        for turn in earlier_turns(tx, session):
            if turn.id not in rewound and not stays_in_its_group(self.session_hooks, tx, session, turn):
                for event in filter(_may_conclude, turn.events):
                    self._conclude(incident, session, turn.until(event))
        self.refresh(tx, session)

    def _conclude(self, incident: Incident, session: Session, turn: Turn) -> None:
        place = turn.start.message.place
        if turn.start.agent or incident.session_id != session.id:
            return
        is_first_diagnosis = place.platform == INCIDENT and not incident.conclusion
        if found := conclusion_in(turn.latest_text, session.results, unlabelled=is_first_diagnosis):
            incident.conclusion = self.session_hooks.checked_text(session, turn, found)


def _is_news(turn: Turn, event: AnyEvent) -> bool:
    is_draft = isinstance(event, ToolFinished) and event.draft is not None
    return is_draft or isinstance(event, AskOpened | AskResolved | TurnEnded) or _is_of_change(turn, event)


def _is_of_change(turn: Turn, event: AnyEvent) -> bool:
    return isinstance(event, ToolStarted | ToolFinished) and any(
        each.call == event.call for each in turn.in_step(ToolStarted)
    )


def _may_conclude(event: AnyEvent) -> bool:
    """A diagnosis that proposes a change comes with its approval, long before the turn's end."""
    return isinstance(event, AskOpened) or (
        isinstance(event, TurnEnded) and event.outcome in ("answered", "capped")
    )
