"""What people say in an incident's rooms: where Sitrep listens, `/note`, and what stays in one group."""

import re
import time
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.cards import Card
from core.contracts.messages import Message, Place
from core.contracts.values import Invalid, Refused
from core.delivery.outbox import Outbox
from core.features.incidents.records import UNRESOLVED, label
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import Choice, Incident, Room
from core.intake.arrival import Arrival
from core.intake.overhearing import readable
from core.runtime.watchers import Watchers
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import add_message_to_timeline
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Binding, Session
from core.text.formats import fold
from core.text.strings import Language, strings


@dataclass(frozen=True, eq=False)
class Remarks:
    incident_settings: Incidents
    watchers: Watchers

    def listener(self, tx: Transaction, place: Place) -> str | None:
        """The session of the incident whose own thread or room this is, until it can no longer continue."""
        here = {"platform": place.platform, "chat": place.chat}
        if binding := tx.row(Binding, **here, thread=place.thread):
            number = tx.get_one(Session, binding.session_id).incident
            incidents = [tx.get_one(Incident, number)] if number else []
        else:
            rooms = select(Room.incident_id).filter_by(**here, dedicated=True)
            own = select(Incident).where(col(Incident.id).in_(rooms), Incident.state != "merged")
            incidents = list(tx.exec(own.order_by(col(Incident.id).desc())))
        lately = time.time() - self.incident_settings.continue_seconds
        live = [each for each in incidents if each.state in UNRESOLVED]
        live += [each for each in incidents if (each.resolved_at or 0) > lately]
        return live[0].session_id if live else None

    def note(self, arrival: Arrival, message: Message, text: str) -> None:
        if arrival.person.outsider:
            raise Refused("incidents.not_for_guests")
        if not (session := arrival.session) or not session.incident:
            raise Refused("remarks.no_incident")
        text = readable(message.model_copy(update={"text": text}), arrival.config.limits.message_chars)
        if not text:
            raise Invalid("remarks.empty")
        add_message_to_timeline(arrival.tx, session, "noted", arrival.person.name, text, message.sent_at)
        arrival.tx.after_commit(self.watchers.wake, session.id)
        arrival.say("remarks.noted", incident=label(session.incident))


def offer_notes(outbox: Outbox, tx: Transaction, place: Place, language: Language) -> None:
    """Once in each group, however many incidents it sees."""
    card = Card(language=language, body=strings.markdown(language, "remarks.mentions_only"))
    outbox.put(tx, place, "mentions_only", card, once=True)


def may_be_unrelated(arrival: Arrival, number: int, message: Message) -> bool:
    """In a shared group without threads, any question reaches the incident, whatever it is about."""
    place, can = message.place, arrival.platform.capabilities
    if can.threads or can.session_pages or place.direct:
        return False
    here = {"platform": place.platform, "chat": place.chat, "incident_id": number}
    words = fold(f"{message.text} {message.quote.text if message.quote else ''}")
    if re.search(rf"(?<![a-z])inc-?{number}(?!\d)", words) or arrival.tx.rows(Room, **here, dedicated=True):
        return False
    return not arrival.tx.rows(Choice, **here, person=message.sender.id)


def stays_in_its_group(hooks: AllSessionHooks, tx: Transaction, session: Session, turn: Turn) -> bool:
    """Then no card that all the incident's rooms get may quote it."""
    here = turn.start.message.place
    return here.only_here and any(
        place.chat != session.id and (place.platform, place.chat) != (here.platform, here.chat)
        for place in hooks.chats(tx, session)  # its own page, which shows every turn, is among them
    )
