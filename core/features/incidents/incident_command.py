"""`/incident`: listing incidents, catching up on one, joining it, and merging two."""

import time
from dataclasses import dataclass, replace

from sqlmodel import col, select

from core.contracts.alerts import rank
from core.contracts.cards import Button, Card
from core.contracts.config import Config
from core.contracts.messages import Message, Tap
from core.contracts.people import Directory
from core.contracts.values import Refused
from core.delivery.platforms import Platforms
from core.features.incidents import cards, rooms, routing, summary_card
from core.features.incidents.arguments import named, require_insider, require_responder
from core.features.incidents.closing import Closer
from core.features.incidents.incident_jobs import IncidentJobs
from core.features.incidents.labels import identifying, where
from core.features.incidents.records import UNRESOLVED, UNROUTED, alerts_of, counts, label, lock, number_in
from core.features.incidents.rooms import Rooms
from core.features.incidents.summary import unchecked_diagnosis
from core.features.incidents.tables import Incident, Room
from core.intake.arrival import Arrival
from core.sessions import records as sessions
from core.sessions.log import open_turn
from core.sessions.post_cards import CardPoster
from core.store.tables import InboxMessage, Session
from core.text.formats import fold, one_line
from core.text.markdown import literal
from core.text.strings import Markdown

MOST_LISTED, MOST_BUTTONS = 15, 5
HELD_SECONDS = 3600
JOIN = ("join", "加入")


@dataclass(frozen=True, eq=False)
class IncidentCommand:
    config: Config
    directory: Directory
    platforms: Platforms
    closer: Closer
    incident_jobs: IncidentJobs
    rooms: Rooms
    poster: CardPoster

    def incident(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_insider(arrival)
        words = [word for word in fold(argument).split() if word not in ("into", "to", "到")]
        if words in ([], ["list"], ["列表"]):
            self._require_no_guests(arrival)
            self._list(arrival)
        elif words in (["none"], ["无"]):
            self._choose(arrival, routing.NO_INCIDENT)
        elif words[0] in ("merge", "合并") and len(words) == 3:
            self._merge(arrival, named(arrival, words[1]), named(arrival, words[2]))
        elif len(words) == 2 and words[0] in JOIN:
            self._choose(arrival, named(arrival, words[1])[0].id)
        elif len(words) == 2 and words[1] in JOIN:
            self._choose(arrival, named(arrival, words[0])[0].id)
        elif len(words) == 1 and number_in(words[0]):
            self._look_at(arrival, *named(arrival, words[0]))
        else:
            raise Refused("incidents.usage")

    def tap_incident(self, arrival: Arrival, _tap: Tap, subject: str) -> None:
        require_insider(arrival)
        command_id, _, number = subject.partition(":")
        if number_in(number) is None:
            raise Refused("commands.unknown_button")
        arrival.return_to(command_id)
        self._choose(arrival, named(arrival, number)[0].id if number_in(number) else routing.NO_INCIDENT)

    def tap_catch_up(self, arrival: Arrival, _tap: Tap, subject: str) -> None:
        require_insider(arrival)
        command_id, _, number = subject.partition(":")
        arrival.return_to(command_id)
        self._look_at(arrival, *named(arrival, number))

    def ask_which(self, numbers: list[int], arrival: Arrival) -> None:
        """Hold the message until its sender says which incident it is for."""
        # Stored anew, since a sender who was looked up after parking must still be known at the release.
        arrival.row.state, arrival.row.inbound = "held", arrival.inbound
        candidates = [arrival.tx.get_one(Incident, number) for number in numbers[-MOST_LISTED:]]
        self._offer(arrival, [arrival.text("incidents.which")], candidates, [], joins=True)

    def _list(self, arrival: Arrival) -> None:
        tx, unresolved = arrival.tx, col(Incident.state).in_(UNRESOLVED)
        rows = tx.exec(
            select(Incident.id, Incident.state, Incident.severity, Incident.storm).where(unresolved)
        ).all()
        ordered = sorted(rows, key=lambda row: (row[1] != "open", -rank(row[2]), row[3] is not None, -row[0]))
        listed, total = [tx.get_one(Incident, row[0]) for row in ordered[:MOST_LISTED]], len(rows)
        head = [
            arrival.text("incidents.listing", total=total, shown=len(listed))
            if listed
            else arrival.text("incidents.none")
        ]
        if arrival.session and arrival.session.incident and not arrival.ask_which:
            head.append(arrival.text("incidents.current", incident=label(arrival.session.incident)))
        tail = []
        if count := counts(tx, UNROUTED).get("firing", 0):
            alerts = [alert for alert in alerts_of(tx, UNROUTED, MOST_BUTTONS) if alert.state == "firing"]
            lines = [
                f"- {literal(one_line(alert.name, 100))} {literal(where(identifying(alert)))}"
                for alert in alerts
            ]
            tail = [arrival.text("incidents.unrouted", count=count), "\n".join(lines)]
        self._offer(arrival, head, listed, tail, joins=False)

    def _offer(
        self,
        arrival: Arrival,
        head: list[Markdown],
        incidents: list[Incident],
        tail: list[str],
        *,
        joins: bool,
    ) -> None:
        lines = "\n".join(
            cards.incident_line(
                each, self.config, arrival.language, alerts_of(arrival.tx, each.id, MOST_LISTED)
            )
            for each in incidents
        )
        verb, typed = ("incident", "/incident join") if joins else ("catch_up", "/incident")
        buttons = [
            Button(
                label=label(each.id), action=f"{verb}:{arrival.row.id}:{each.id}", typed=f"{typed} {each.id}"
            )
            for each in incidents[:MOST_BUTTONS]
        ]
        if joins:
            action = f"incident:{arrival.row.id}:{routing.NO_INCIDENT}"
            buttons.append(
                Button(label=arrival.text("incidents.no_incident"), action=action, typed="/incident none")
            )
        body = "\n\n".join(filter(None, [*head, lines, *tail]))
        # Its own name leaves the usual one to the reply that a held command gets later.
        card = Card(language=arrival.language, body=body, buttons=tuple(buttons))
        arrival.show(card, name=f"incidents:{arrival.row.id}")

    def _look_at(self, arrival: Arrival, incident: Incident, session: Session) -> None:
        tx, place = arrival.tx, arrival.place
        is_room = bool(tx.rows(Room, incident_id=incident.id, platform=place.platform, chat=place.chat))
        # Someone whose message is held has just been asked for a number.
        if self.platforms.is_page(place) or (is_room and _held(arrival)):
            self._choose(arrival, incident.id)
            return
        if not is_room:
            self._require_no_guests(arrival)
        is_current = arrival.session and arrival.session.id == session.id and not arrival.ask_which
        is_open_to_join = incident.state in UNRESOLVED and not is_current
        self._catch_up(arrival, incident, session, "summary.to_join" if is_open_to_join else "")

    def _choose(self, arrival: Arrival, number: int) -> None:
        tx, place = (arrival.tx, arrival.place)
        if self.platforms.is_page(place):
            if number == routing.NO_INCIDENT:
                raise Refused("commands.page_stays")
            incident, session = lock(tx, number)
            self._diagnose_if_skipped(arrival, incident)
            last_words = "incidents.current" if session.id == place.chat else "incidents.has_page"
            self._catch_up(arrival, incident, session, last_words)
            return
        if number == routing.NO_INCIDENT:
            _choose(arrival, number)
            if place.thread and (bound := sessions.bound_to(tx, place)) and bound.incident:
                raise Refused("incidents.thread_is_bound", incident=label(bound.incident))
            arrival.say("incidents.chose_none")
            return
        incident, session = lock(tx, number)
        is_room = bool(tx.rows(Room, incident_id=number, platform=place.platform, chat=place.chat))
        if not is_room:
            self._require_no_guests(arrival)
        if incident.state not in UNRESOLVED:
            self._catch_up(arrival, incident, session, "incidents.is_over")
            return
        _choose(arrival, number)
        if not is_room:
            # From now on this chat sees the incident's answers and asks.
            rooms.join(tx, incident, place)
            self.rooms.show(tx, incident, session)
            if turn := open_turn(tx, session):
                for asked in turn.open_asks:
                    self.poster.show_event(tx, session, turn, asked)
        self._diagnose_if_skipped(arrival, incident)
        last_words = "incidents.chose"
        if place.thread and not place.direct:
            if _thread_is_taken(arrival, session):
                last_words = "incidents.chose_elsewhere"
            else:
                sessions.bind(tx, place, session)
        if not arrival.released:
            arrival.say(last_words, incident=cards.linked(incident, self.config))

    def _diagnose_if_skipped(self, arrival: Arrival, incident: Incident) -> None:
        if incident.storm and not incident.agent_turns and incident.state in UNRESOLVED:
            self.incident_jobs.soon(arrival.tx, incident)

    def _catch_up(self, arrival: Arrival, incident: Incident, session: Session, last_words: str) -> None:
        ending = last_words and arrival.text(
            last_words, incident=cards.linked(incident, self.config), number=incident.id
        )
        summary = self.rooms.summary(arrival.tx, incident, session, arrival.language)
        summary = self.rooms.for_place(arrival.tx, summary, session, arrival.place)
        if not incident.conclusion:
            said = unchecked_diagnosis(arrival.tx, session, arrival.language)
            summary = replace(summary, notes=[*summary.notes, said])
        arrival.show(summary_card.catch_up(summary, self.config, arrival.platform.fits, ending))

    def _merge(
        self, arrival: Arrival, duplicate: tuple[Incident, Session], main: tuple[Incident, Session]
    ) -> None:
        require_responder(arrival)
        if duplicate[0].id == main[0].id or main[0].state not in UNRESOLVED:
            raise Refused("incidents.cannot_merge")
        self.closer.merge(arrival.tx, duplicate, main, arrival.person)
        if not arrival.tx.rows(
            Room, incident_id=main[0].id, platform=arrival.place.platform, chat=arrival.place.chat
        ):
            arrival.say(
                "timeline.merged",
                old=label(duplicate[0].id),
                into=label(main[0].id),
                name=arrival.person.name,
            )

    def _require_no_guests(self, arrival: Arrival) -> None:
        if self.directory.admits_guests(arrival.place) and not arrival.person.responds:
            raise Refused("incidents.guests_here")


def _thread_is_taken(arrival: Arrival, session: Session) -> bool:
    """By another incident, by work in progress, or by a message that waits for someone else's choice."""
    tx, place, sender = arrival.tx, arrival.place, arrival.inbound.sender.id
    if bound := sessions.bound_to(tx, place):
        return bound.id != session.id and bool(bound.incident or bound.turn_id)
    rows = tx.rows(InboxMessage, state="held", platform=place.platform, chat=place.chat)
    held = [row.message for row in rows]
    return any(each.place == place and each.sender.id != sender for each in held)


def _held(arrival: Arrival) -> list[InboxMessage]:
    """The sender's messages that wait for their choice, oldest first."""
    place = arrival.place
    rows = arrival.tx.rows(InboxMessage, state="held", platform=place.platform, chat=place.chat)
    own = [row for row in rows if row.message.sender.id == arrival.inbound.sender.id]
    return sorted(own, key=lambda row: row.received_at)


def _choose(arrival: Arrival, number: int) -> None:
    """Keep the sender's choice, and release the messages that were held for it."""
    tx = arrival.tx
    routing.choose(tx, arrival.place, arrival.inbound.sender.id, number)
    for row in _held(arrival):
        if row.received_at > time.time() - HELD_SECONDS:
            arrival.released = [*arrival.released, row.id]
        else:
            tx.change(InboxMessage, {"id": row.id}, state="refused")
            body = arrival.text("incidents.held_too_long", text=one_line(row.message.text, 100))
            arrival.show(Card(language=arrival.language, body=body), name=f"dropped:{row.id}")
