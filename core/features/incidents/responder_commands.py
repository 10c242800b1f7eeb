"""`/ack` and `/resolve`, typed or tapped."""

import time
from dataclasses import dataclass

from core.contracts.cards import Card, Tone
from core.contracts.config import Config
from core.contracts.messages import Message, Tap
from core.contracts.values import Refused
from core.features.incidents import cards, timeline
from core.features.incidents.arguments import meant, named, require_responder
from core.features.incidents.closing import Closer
from core.features.incidents.records import UNRESOLVED, closing_name, counts, label
from core.features.incidents.rooms import Rooms
from core.features.incidents.tables import Incident, Room
from core.intake.arrival import Arrival
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED, append_mark
from core.store.tables import Session
from core.text.strings import strings

MOST_TIMELINE_LINES = 60


@dataclass(frozen=True, eq=False)
class ResponderCommands:
    config: Config
    session_hooks: AllSessionHooks
    closer: Closer
    rooms: Rooms

    def ack(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_responder(arrival)
        incident, session, note = meant(arrival, argument, "ack")
        self._acknowledge(arrival, incident, session, note)

    def tap_ack(self, arrival: Arrival, _: Tap, number: str) -> None:
        require_responder(arrival)
        incident, session = named(arrival, number)
        if incident.owner and incident.state in UNRESOLVED:  # two tapped at once, or the button is stale
            raise Refused("summary.owned_already", incident=label(incident.id), name=incident.owner.name)
        self._acknowledge(arrival, incident, session, "")

    def resolve(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_responder(arrival)
        self._resolve(arrival, *meant(arrival, argument, "resolve"))

    def tap_resolve(self, arrival: Arrival, _: Tap, number: str) -> None:
        require_responder(arrival)
        self._resolve(arrival, *named(arrival, number), "")

    def _acknowledge(self, arrival: Arrival, incident: Incident, session: Session, note: str) -> None:
        _require_unresolved(incident)
        tx, person = arrival.tx, arrival.person
        if incident.owner and incident.owner.key == person.key and not note:
            raise Refused("summary.yours_already", incident=label(incident.id))
        incident.owner, incident.acknowledged_at = person, incident.acknowledged_at or time.time()
        what, values = (
            "acknowledged_with_note" if note else "acknowledged",
            {"name": person.name, "note": note},
        )
        append_mark(
            tx, session, HAPPENED, {"what": what, "values": values | {"note": " ".join(note.split())}}
        )
        self.rooms.show(tx, incident, session)
        news = strings.markdown(session.language, f"timeline.{what}", **values)
        self._tell(arrival, incident, session, f"acknowledged:{session.last_seq}", news)
        _reply(arrival, incident, Card(language=session.language, title=cards.heading(incident), body=news))

    def _resolve(self, arrival: Arrival, incident: Incident, session: Session, note: str) -> None:
        _require_unresolved(incident)
        tx = arrival.tx
        self.closer.resolve(tx, incident, session, arrival.person, note)
        what = "timeline.resolved_with_note" if note else "timeline.resolved"
        news = strings.markdown(session.language, what, name=arrival.person.name, note=note)
        self._tell(arrival, incident, session, f"resolved:{incident.returns}", news, tone="good")
        firing = counts(tx, incident.id).get("firing", 0)
        parts: list[str] = [arrival.text("incidents.still_firing", count=firing)] if firing else []
        parts.append(
            timeline.markdown(self.session_hooks, tx, incident, session, self.config, MOST_TIMELINE_LINES)
        )
        _reply(arrival, incident, Card(language=session.language, tone="good", body="\n\n".join(parts)))
        can = arrival.platform.capabilities
        for question in filter(
            None, (each.closing_question(tx, session, can) for each in self.session_hooks)
        ):
            _reply(arrival, incident, question, closing_name(incident.id))

    def _tell(
        self,
        arrival: Arrival,
        incident: Incident,
        session: Session,
        name: str,
        news: str,
        tone: Tone = "plain",
    ) -> None:
        """The incident's other rooms. The sender's chat gets a reply."""
        here, places = arrival.place, self.rooms.places(arrival.tx, incident.id)
        others = [each for each in places if (each.platform, each.chat) != (here.platform, here.chat)]
        self.rooms.announce(arrival.tx, incident, session, name, news, tone=tone, only_in=others)


def _reply(arrival: Arrival, incident: Incident, card: Card, name: str = "reply") -> None:
    """A tap on the card may not say which thread it is in. Its reply belongs in the card's."""
    tx, place = arrival.tx, arrival.place
    is_room = tx.rows(Room, incident_id=incident.id, platform=place.platform, chat=place.chat)
    arrival.outbox.put(
        tx,
        place,
        f"{name}:{arrival.row.id}",
        card,
        reply_token=arrival.inbound.reply_token,
        thread_for=incident.session_id if is_room else None,
    )


def _require_unresolved(incident: Incident) -> None:
    if incident.state == "resolved":
        raise Refused("incidents.resolved_already", incident=label(incident.id), name=incident.resolved_by)
