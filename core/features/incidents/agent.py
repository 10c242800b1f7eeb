"""Setting the agent to work on an incident, and what it is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from core.contracts.alerts import Alert
from core.contracts.messages import Message, Place, Quote, Sender
from core.contracts.model import Model
from core.contracts.people import Person
from core.contracts.tools import cut
from core.diagnosis.briefing import brief
from core.features.incidents import cards
from core.features.incidents.labels import identifying, of_exporter
from core.features.incidents.records import INCIDENT, Facts, label
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import Incident
from core.sessions import records as sessions
from core.sessions.events import Steered
from core.sessions.log import open_turn, side_turn
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import new_id, one_line, timestamp
from core.text.strings import strings

MOST_UNSENT_STEERS = 5
BRIEFING_CHARS, STEER_CHARS = 16_000, 4000


@dataclass(frozen=True, eq=False)
class IncidentAgent:
    incident_settings: Incidents
    model: Model | None
    turns: Turns

    def start_turn(self, tx: Transaction, incident: Incident, session: Session) -> None:
        """Queue a turn that nobody asked for, if the incident's budget allows."""
        queue = sessions.queued(tx, session)
        spent = incident.agent_turns >= self.incident_settings.agent_turns
        if self.model is None or spent or any(row.platform == INCIDENT for row in queue):
            return
        key = "incidents.later_task" if incident.agent_turns else "incidents.first_task"
        task = strings.plain(session.language, key, incident=label(incident.id))
        incident.agent_turns += 1
        id, place = new_id("m"), Place(platform=INCIDENT, chat=label(incident.id))
        message = Message(id=id, place=place, sender=Sender(id=INCIDENT), text=task)
        author = incident.opened_by if incident.opened_by else alert_author(incident)
        self.turns.queue_own(tx, session, message, author)

    def steer(self, tx: Transaction, incident: Incident, session: Session, alerts: list[Alert]) -> bool:
        """Tell the open turn of new alerts. False if there is none."""
        if (turn := open_turn(tx, session)) is None:
            return False
        if (side := side_turn(tx, session)) and side.start.message.place.platform == INCIDENT:
            turn = side  # the diagnosis, which runs beside an approval
        if len(turn.unsent_steers) < MOST_UNSENT_STEERS:  # the next briefing has them all
            news = "\n".join(describe(alerts, len(alerts), STEER_CHARS))
            self.turns.record(
                tx,
                session,
                turn,
                [Steered(text=f"More alerts fired.\n{news}", author=alert_author(incident))],
            )
        return True


def briefing(
    tx: Transaction,
    number: int,
    zone: tzinfo,
    *,
    is_first: bool,
    may_tell: Callable[[int], bool] = lambda _: True,
) -> tuple[Quote, ...]:
    """`may_tell` is asked of each earlier incident."""
    incident = tx.get_one(Incident, number)
    facts = Facts.of(tx, incident)
    lines = [f"{cards.heading(incident)}: {cards.state_line(incident, 'en')}"]
    lines += [f"Note from when it was resolved: {incident.resolution}"] * bool(incident.resolution)
    lines += describe(facts.alerts, sum(facts.counts.values()), BRIEFING_CHARS)
    lines += [
        f"Earlier, {label(each.id)}: {cards.state_line(each, 'en')}. {one_line(each.resolution, 300)}"
        for each in facts.earlier
        if may_tell(each.id)
    ]
    quotes = list(incident.recent) if is_first else []
    quotes += [Quote(author="Sitrep: incident facts", text="\n".join(lines))]
    if incident.moved:
        quotes.append(Quote(author="Sitrep: what moved", text=brief(incident.moved, zone)))
    return tuple(quotes)


def alert_author(incident: Incident) -> Person:
    team = incident.route.team
    return Person(
        key=f"alert:{label(incident.id)}",
        name=label(incident.id),
        teams=(team,) if team else (),
        automatic=True,
    )


def describe(alerts: Sequence[Alert], total: int, budget: int) -> list[str]:
    """All that the source says of as many alerts as fit. What they have in common is said once."""
    if not alerts:
        return []
    each = [_details(alert) for alert in alerts]
    shared = [fact for fact in each[0] if len(each) > 1 and all(fact in other for other in each)]
    lines = [cut("Each alert below has: " + "; ".join(shared), BRIEFING_CHARS)] if shared else []
    budget, listed = budget - sum(map(len, lines)), 0
    for alert, details in zip(alerts, each, strict=True):
        line = cut(
            "; ".join([_heading(alert), *(fact for fact in details if fact not in shared)]), BRIEFING_CHARS
        )
        if (budget := budget - len(line)) < 0 and listed:
            break
        lines.append(line)
        listed += 1
    return lines + [f"{total - listed} more alerts are left out for length"] * (total > listed)


def _heading(alert: Alert) -> str:
    since = f" since {timestamp(alert.started_at)}" if alert.started_at else ""
    if alert.state == "firing":
        return f"Alert {alert.name}: firing{since}"
    ending = "recovered" if alert.state == "resolved" else "no longer reported, with no sign of recovery,"
    at = f" at {timestamp(alert.ended_at)}" if alert.ended_at else ""
    return f"Alert {alert.name}: had fired{since}, {ending}{at} (its text is no current reading)"


def _details(alert: Alert) -> list[str]:
    labels, exporter = identifying(alert), of_exporter(alert.labels)
    details = [f"{name}={value}" for name, value in labels.items()]
    details += [
        f"{name}={value}" + " (the exporter's)" * (name in exporter)
        for name, value in alert.labels.items()
        if name not in labels and name != "alertname"
    ]
    said = {text.strip() for text in alert.annotations.values()}
    notes = [("summary", alert.summary)] * (alert.summary not in said) + list(alert.annotations.items())
    notes += [("reading", alert.reading), ("query", alert.query)]
    notes += [(f"{each.kind} link", each.url) for each in alert.links if each.url not in said]
    return details + [f"{name}: {text}" for name, text in notes if text]
