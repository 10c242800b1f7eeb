"""A button under a remote agent's answer sends its label to that agent."""

from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.messages import Message, Tap
from core.contracts.values import Refused
from core.features.remote_agents.access import RemoteAccess
from core.intake.arrival import Arrival
from core.intake.questions import Questions
from core.sessions import records as sessions
from core.sessions.log import read_turn
from core.sessions.turn_cards import remote_buttons
from core.store.tables import Event


@dataclass(frozen=True, eq=False)
class AgentButtons:
    access: RemoteAccess
    questions: Questions

    def tap(self, arrival: Arrival, tap: Tap, _: str) -> None:
        """Only while that answer is the last word, so that a late or second tap does nothing."""
        tx, session = arrival.tx, arrival.session
        if session is None or sessions.has_queued(tx, session):
            raise Refused("remote.moved_on")
        starts = select(Event.turn_id).filter_by(session_id=session.id, kind="started", rewound=False)
        if not (latest := tx.exec(starts.order_by(col(Event.seq).desc()).limit(1)).first()):
            raise Refused("remote.moved_on")
        turn = read_turn(tx, latest)
        button = next((each for each in remote_buttons(turn) if each.action == tap.action), None)
        if button is None or session.agent != turn.start.agent:
            raise Refused("remote.moved_on")
        if refused := self.access.refusal_in(turn, arrival.person):
            raise refused
        message = Message(id=tap.id, place=tap.place, sender=tap.sender, text=button.label)
        self.questions.put(arrival, message)
