"""Incidents as the console and the API show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from sqlmodel import col, or_, select

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Quote
from core.contracts.values import Invalid, Json, Refused
from core.contracts.views import IncidentLine, Overview, Shown
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.features.incidents import agent, cards, records
from core.features.incidents.records import label
from core.features.incidents.tables import Incident
from core.plugin import ViewHooks
from core.sessions.access import Viewer
from core.store.search.matching import contains
from core.store.tables import File, Session
from core.text.redaction import Redactor
from core.text.strings import Language

MOST_INCIDENTS = 50
PINNED = ("facts", "moved")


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
        found = select(Incident).where(unresolved if unresolved_only else Incident.state != "merged")
        for word in self.redactor.redact(search).split():
            named = Incident.id == (records.number_in(word) or 0)
            if word.casefold() not in ("inc", "inc-"):
                found = found.where(or_(named, contains(col(Incident.title), word)))
        return [
            IncidentLine(
                number=each.id,
                **each.model_dump(include={"session_id", "title", "state", "severity", "opened_at"}),
                state_line=cards.state_line(each, language, self.config.timezone),
                tone=cards.TONES[each.state],
                team=each.route.team,
            )
            for each in viewer.tx.exec(
                found.order_by(~unresolved, col(Incident.id).desc()).limit(MOST_INCIDENTS + 1)
            )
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
        drawn_at = viewer.tx.exec(select(File.created_at).where(File.id == incident.chart_id)).first()
        chart = f"/incidents/{number}/chart.png?at={drawn_at}" if drawn_at else None
        return lambda: Overview(
            number=number,
            state=incident.state,
            merged_into=incident.merged_into,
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
        return {"incidents": found[:MOST_INCIDENTS], "more_incidents": len(found) > MOST_INCIDENTS}

    def joining(self, viewer: Viewer, session: Session) -> None:
        if session.incident and (into := viewer.tx.get_one(Incident, session.incident).merged_into):
            raise Refused("console.merged", into=label(into))
