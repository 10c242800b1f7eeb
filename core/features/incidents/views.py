"""Incidents as the console and the API show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from sqlalchemy import bindparam
from sqlmodel import col, or_, select

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Quote
from core.contracts.values import Invalid, Json, Refused
from core.contracts.views import IncidentLine, Overview, Shown, UnroutedLine
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.features.incidents import agent, cards, listing, records
from core.features.incidents.records import label
from core.features.incidents.tables import AlertRow, Incident
from core.plugin import ViewHooks
from core.sessions.access import Viewer
from core.store.search.matching import contains
from core.store.tables import File, Session
from core.text.redaction import Redactor
from core.text.strings import Language

MOST_INCIDENTS = 50
PINNED = ("facts", "moved")

_MERGED = select(Incident.id).filter_by(state="merged", merged_into=bindparam("number"))


def briefings(zone: tzinfo, viewer: Viewer, numbers: Sequence[int]) -> tuple[Quote, ...]:
    quotes: list[Quote] = []
    for number in dict.fromkeys(numbers):
        if (incident := viewer.tx.get(Incident, number)) is None:
            raise Invalid("incidents.no_such", name=records.label(number))
        quotes += agent.briefing(viewer.tx, incident.merged_into or number, zone, is_first=False)
    return tuple(quotes)


@dataclass(frozen=True, eq=False)
class IncidentList:
    config: Config
    redactor: Redactor
    platforms: Platforms

    def lines(
        self, viewer: Viewer, language: Language, search: str = "", *, unresolved_only: bool = False
    ) -> list[IncidentLine]:
        """The unresolved ones first, and one more than `MOST_INCIDENTS` if there are more."""
        unresolved = col(Incident.state).in_(records.UNRESOLVED)
        found = select(Incident).where(unresolved) if unresolved_only else select(Incident)
        words = self._words(search)
        numbers = [records.number_in(word) or 0 for word in words]
        for word, number in zip(words, numbers, strict=True):
            labelled = select(AlertRow.incident_id).where(listing.alert_has(viewer.tx, word))
            found = found.where(
                or_(
                    Incident.id == number, contains(col(Incident.title), word), col(Incident.id).in_(labelled)
                )
            )
        is_named = col(Incident.id).in_(numbers)
        found = found.where(or_(Incident.state != "merged", is_named))
        incidents = viewer.tx.exec(
            found.order_by(~is_named, ~unresolved, col(Incident.id).desc()).limit(MOST_INCIDENTS + 1)
        ).all()
        subjects, held_back = listing.subjects(viewer.tx, incidents), listing.held_back(viewer.tx, incidents)
        return [
            IncidentLine(
                number=each.id,
                **each.model_dump(include={"session_id", "title", "state", "severity", "opened_at"}),
                state_line=cards.state_line(each, language, self.config.timezone),
                subject=subjects.get(each.id, ""),
                held_back=each.id in held_back,
                tone=cards.TONES[each.state],
                team=each.route.team,
            )
            for each in incidents
        ]

    def unrouted(self, viewer: Viewer, search: str) -> tuple[list[UnroutedLine], int]:
        return listing.unrouted(viewer.tx, self._words(search))

    def _words(self, search: str) -> list[str]:
        return [
            word for word in self.redactor.redact(search).split() if word.casefold() not in ("inc", "inc-")
        ]

    def overview_of(self, viewer: Viewer, session: Session, number: int) -> Callable[[], Overview]:
        incident, page = (
            viewer.tx.get_one(Incident, number),
            self.platforms.page(session.id).model_dump(include={"platform", "chat"}),
        )
        cards = {
            name: row.card
            for name in PINNED
            for row in viewer.tx.rows(OutboxMessage, **page, name=f"{name}:{label(number)}")
        }
        drawn_at = incident.chart_id and viewer.tx.value(File, "created_at", id=incident.chart_id)
        chart = f"/incidents/{number}/chart.png?at={drawn_at}" if drawn_at else None
        merged = viewer.tx.exec(_MERGED, params={"number": number}).all()
        held_back = number in listing.held_back(viewer.tx, [incident])
        return lambda: Overview(
            number=number,
            state=incident.state,
            merged_into=incident.merged_into,
            merged=sorted(merged),
            held_back=held_back,
            chart_url=chart,
            diagnosed_at=incident.moved.at if incident.moved else None,
            **{name: Shown.of(Card.model_validate(card)) for name, card in cards.items()},
        )


@dataclass(frozen=True, eq=False)
class IncidentViews(ViewHooks):
    incident_list: IncidentList
    pinned_cards = PINNED

    def update_fields(self, viewer: Viewer, session: Session) -> Callable[[], Json]:
        if session.incident is None:
            return dict
        overview = self.incident_list.overview_of(viewer, session, session.incident)
        return lambda: {"incident": overview()}

    def home_fields(self, viewer: Viewer, language: Language) -> Json:
        found = self.incident_list.lines(viewer, language, unresolved_only=True)
        return {
            "incidents": found[:MOST_INCIDENTS],
            "more_incidents": len(found) > MOST_INCIDENTS,
            "unrouted_count": records.counts(viewer.tx, records.UNROUTED).get("firing", 0),
        }

    def joining(self, viewer: Viewer, session: Session) -> None:
        if session.incident and (into := viewer.tx.get_one(Incident, session.incident).merged_into):
            raise Refused("console.merged", into=label(into))
