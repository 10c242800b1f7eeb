"""Showing an incident in all its rooms."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.contracts.cards import Card, Tone
from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.people import Directory, Person
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.diagnosis import cards as diagnosis_cards
from core.features.incidents import cards, readers, summary_card
from core.features.incidents.records import UNRESOLVED, Facts, is_flapping, label, page_url
from core.features.incidents.remarks import offer_notes
from core.features.incidents.settings import Incidents
from core.features.incidents.summary import Summary
from core.features.incidents.tables import Incident, Room
from core.sessions import rights
from core.sessions.hooks import AllSessionHooks
from core.store.database import Transaction
from core.store.tables import Session
from core.text.markdown import link
from core.text.strings import Language, strings

MOST_COUNT_LINES = 2  # and one more for each digit of the number of alerts


@dataclass(frozen=True, eq=False)
class Rooms:
    config: Config
    incident_settings: Incidents
    directory: Directory
    platforms: Platforms
    outbox: Outbox
    session_hooks: AllSessionHooks

    def places(self, tx: Transaction, number: int, *, hearing: bool = False) -> list[Place]:
        return [place_of(room) for room in self._rooms(tx, number) if room.hears or not hearing]

    def _rooms(self, tx: Transaction, number: int) -> list[Room]:
        return [room for room in tx.rows(Room, incident_id=number) if room.platform in self.platforms]

    def responders(self, team: str | None) -> list[Person]:
        return [person for person in self.directory.listed() if rights.may_approve(person, team)]

    def summary(self, tx: Transaction, incident: Incident, session: Session, language: Language) -> Summary:
        return Summary.of(tx, incident, session, self.session_hooks, language, self.config.timezone)

    def for_place(self, tx: Transaction, summary: Summary, session: Session, place: Place) -> Summary:
        """With what other features add, and without the incidents that it may not be told of."""
        facts = summary.facts
        earlier = [each for each in facts.earlier if readers.may_tell(tx, self.directory, each.id, [place])]
        added = (each.subject_addition(tx, session, place, summary.language) for each in self.session_hooks)
        return replace(summary, facts=replace(facts, earlier=earlier), additions=list(filter(None, added)))

    def show(self, tx: Transaction, incident: Incident, session: Session, *, announced: bool = False) -> None:
        """Want the summary, what moved and the chart in each room, as they stand now.

        `announced`: this change gets a message of its own."""
        language, name = session.language, label(incident.id)
        for hooks in self.session_hooks:
            hooks.subject_showing(tx, session)
        summary = self.summary(tx, incident, session, language)
        page, zone = page_url(self.config, incident.id), self.config.timezone
        moved = incident.moved and diagnosis_cards.card(incident.moved, language, zone, name, page)
        caption = link(strings.plain(language, "incidents.chart", incident=name), page)
        chart = incident.chart_id and Card(language=language, body=caption, image=incident.chart_id)
        rooms = self._rooms(tx, incident.id)
        for room in rooms:
            place, is_shared = place_of(room), not room.dedicated and not room.direct
            theirs = self.for_place(tx, summary, session, place)
            card = summary_card.first_card(theirs, self.config, self.platforms[place.platform].fits)
            # A shared chat's pins are for what is still going on.
            pinned = (
                incident.state in UNRESOLVED if is_shared else room.dedicated and not incident.merged_into
            )
            card = card.model_copy(update={"pinned": pinned})
            shown, row = self.pinging(incident, place, card), _facts_row(tx, incident, place)
            if row and self._stays_quiet(summary.facts, language, row, announced=announced):
                shown = shown.model_copy(update={"summary": row.card.summary})
            if not row or row.card != shown:
                self.outbox.put(
                    tx, place, f"facts:{name}", shown, thread_for=session.id, opens_thread=is_shared
                )
            if moved:
                self.outbox.put(tx, place, f"moved:{name}", moved, thread_for=session.id)
            if chart and self.platforms[place.platform].capabilities.images:
                self.outbox.put(tx, place, f"chart:{name}", chart, thread_for=session.id, once=True)
        for place in (place_of(room) for room in rooms if room.hears):
            can = self.platforms[place.platform].capabilities
            if not (can.overhears or can.session_pages or place.direct):
                offer_notes(self.outbox, tx, place, language)

    def is_shown(self, tx: Transaction, incident: Incident) -> bool:
        return any(_facts_row(tx, incident, place) for place in self.places(tx, incident.id))

    def _stays_quiet(self, facts: Facts, language: Language, row: OutboxMessage, *, announced: bool) -> bool:
        """Where a card cannot be edited, each new summary is a message that delays people's answers."""
        delivery = row.delivery
        if delivery.posts <= len(delivery.parts):  # so far, edits have done
            return False
        if announced or is_flapping(facts.incident, self.incident_settings):
            return True
        state = cards.state_line(facts.incident, language, self.config.timezone)
        same_state = state in row.card.summary
        return same_state and delivery.posts > MOST_COUNT_LINES + len(str(sum(facts.counts.values())))

    def announce(
        self,
        tx: Transaction,
        incident: Incident,
        session: Session,
        name: str,
        body: str,
        *,
        tone: Tone = "plain",
        ping: bool = False,
        only_in: Iterable[Place] | None = None,
    ) -> None:
        """A new message, for news that a silent edit would hide."""
        card = Card(language=session.language, tone=tone, title=cards.heading(incident), body=body)
        for place in self.places(tx, incident.id) if only_in is None else only_in:
            shown = self.pinging(incident, place, card) if ping else card
            self.outbox.put(
                tx, place, f"{name}:{label(incident.id)}", shown, thread_for=session.id, once=True
            )

    def pinging(self, incident: Incident, place: Place, card: Card) -> Card:
        """An alert always pings someone: its team's responders or, if there are none, all responders."""
        team = incident.route.team
        people = self.responders(team) if team else []
        if not people and not incident.opened_by:
            people = self.responders(None)
        return card.model_copy(update={"pings": self.platforms.pings(place, people)})


def place_of(room: Room) -> Place:
    return Place(platform=room.platform, chat=room.chat, direct=room.direct)


def join(
    tx: Transaction, incident: Incident, place: Place, *, dedicated: bool = False, hears: bool = True
) -> None:
    room = {"incident_id": incident.id, "platform": place.platform, "chat": place.chat}
    if not tx.rows(Room, **room):
        tx.insert(Room, room | {"direct": place.direct, "dedicated": dedicated, "hears": hears})


def _facts_row(tx: Transaction, incident: Incident, place: Place) -> OutboxMessage | None:
    here = {"platform": place.platform, "chat": place.chat, "thread": place.thread}
    return tx.row(OutboxMessage, **here, name=f"facts:{label(incident.id)}")
