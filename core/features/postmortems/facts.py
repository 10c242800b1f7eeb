"""A draft's facts: what the incident's record says, as Markdown. No model has a part in them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from sqlmodel import col

from core.contracts.alerts import Alert
from core.contracts.config import Config
from core.features.history import proposal, words
from core.features.history.tables import PastIncident
from core.features.incidents import cards, timeline
from core.features.incidents.labels import service_of
from core.features.incidents.records import alerts_of, counts, page_url
from core.features.incidents.tables import Incident
from core.features.incidents.times import times_of
from core.sessions.hooks import AllSessionHooks
from core.store.database import Transaction
from core.store.tables import Session
from core.text.claims.marks import MARKED
from core.text.formats import duration, listed
from core.text.markdown import link, literal, plain_text
from core.text.strings import Language, Markdown, strings

MOST_ALERTS, MOST_FINDINGS, MOST_ALERT_ENTRIES, MOST_ENTRIES = 10, 5, 50, 150


@dataclass(frozen=True)
class Facts:
    language: Language
    heading: str
    page: str
    sections: dict[str, list[str]]  # the lines under each heading
    hearsay: frozenset[str]  # those that repeat a model's unchecked words

    @classmethod
    def of(
        cls, tx: Transaction, session: Session, config: Config, hooks: AllSessionHooks, service_label: str
    ) -> Self:
        incident, language = tx.get_one(Incident, session.incident), session.language
        past = tx.row(PastIncident, incident_id=incident.id)
        confirmed = past if past and past.confirmed_by and incident.state != "open" else None
        entries = timeline.entries(hooks, tx, session, MOST_ALERT_ENTRIES)
        lines = [(f"- {cards.moment(at, config.timezone)} · {text}", text) for at, text in entries]
        answers = [
            strings.plain(language, key, text="")
            for key in ("timeline.answered", "timeline.answered_in_part")
        ]
        sections = {
            "impact": _impact(tx, incident, config, language, service_label),
            "times": _times(tx, incident, language),
            "timeline": [line for line, _ in lines],
            "cause": _cause(incident, session, confirmed, config),
            "fix": _fix(tx, incident, session, confirmed, config, hooks),
        }
        hearsay = frozenset(line for line, text in lines if any(each in text for each in answers))
        return cls(language, cards.heading(incident), page_url(config, incident.id), sections, hearsay)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.sections).encode()).hexdigest()[:20]

    def document(self, narrative: str) -> str:
        text = partial(strings.markdown, self.language)
        title = text("postmortem.title", heading=self.heading)
        page = link(strings.plain(self.language, "incidents.page"), self.page)
        return (
            f"# {title}\n\n{page}\n\n## {text('postmortem.head_summary')}\n\n{narrative}\n\n{self.body()}\n"
        )

    def body(self, most_entries: int = MOST_ENTRIES) -> str:
        return "\n\n".join(
            f"## {strings.markdown(self.language, f'postmortem.head_{name}')}\n\n" + "\n".join(lines)
            for name, lines in (self.sections | {"timeline": self._timeline(most_entries)}).items()
        )

    def evidence(self) -> str:
        """What the narrative may rest on. A figure that a model made up earlier must not vouch for itself."""
        lines = [line for line in self.body().splitlines() if line not in self.hearsay]
        return plain_text("\n".join([literal(self.heading), "", *(e for e in lines if not MARKED.search(e))]))

    def _timeline(self, most: int) -> list[str]:
        lines = [*self.sections["timeline"]]
        if (more := len(lines) - most) > 0:
            left_out = strings.markdown(self.language, "timeline.left_out", count=more)
            lines[most // 2 : most // 2 + more] = [f"- {left_out}"]
        return [*lines, "", link(strings.plain(self.language, "timeline.whole"), f"{self.page}/timeline.md")]


def _impact(tx: Transaction, incident: Incident, config: Config, language: Language, label: str) -> list[str]:
    text, alerts = partial(strings.markdown, language), alerts_of(tx, incident.id)
    total, unknown = sum(counts(tx, incident.id).values()), strings.plain(language, "history.unknown")
    services = list(dict.fromkeys(filter(None, (service_of(alert, label) for alert in alerts))))
    lines = [
        text("postmortem.state", state=cards.state_line(incident, language, config.timezone)),
        text("timeline.onset", at=cards.moment(incident.onset, config.timezone)),
        text("postmortem.services", names=listed(services, MOST_ALERTS, language) or unknown),
        *[text("postmortem.returned", count=incident.returns)] * bool(incident.returns),
        text("postmortem.users"),
        text("postmortem.alerts", shown=min(total, MOST_ALERTS), total=total)
        if total
        else text("postmortem.no_alerts"),
    ]
    return [*_items(lines), *(f"  {_alert_line(alert, language)}" for alert in alerts[:MOST_ALERTS])]


def _alert_line(alert: Alert, language: Language) -> str:
    links = (link(strings.plain(language, f"incidents.link_{each.kind}"), each.url) for each in alert.links)
    return " · ".join([cards.alert_line(alert), *links])


def _times(tx: Transaction, incident: Incident, language: Language) -> list[str]:
    say, times = partial(strings.plain, language), times_of(tx, col(Incident.id) == incident.id)[incident.id]
    return _items(
        [
            strings.markdown(
                language,
                "postmortem.time",
                name=say(f"times.{name}"),
                value=say(f"postmortem.no_{name}") if seconds is None else duration(seconds, language),
                meaning=say(f"times.{name}_means"),
            )
            for name, seconds in times._asdict().items()
        ]
    )


def _cause(incident: Incident, session: Session, confirmed: PastIncident | None, config: Config) -> list[str]:
    text = partial(strings.markdown, session.language)
    unknown = strings.plain(session.language, "history.unknown")
    suspects = proposal.suspects_of(incident, session, config.timezone)
    if confirmed and confirmed.confirmed_by:
        culprit, cause = confirmed.outcome.culprit, confirmed.outcome.cause
        lines = [
            text("postmortem.confirmed", name=confirmed.confirmed_by.name),
            text("history.culprit", text=culprit or unknown),
            text("history.cause", text=cause or unknown),
        ]
    else:
        culprit = suspects[0].name if suspects else ""
        lines = [
            text("postmortem.unconfirmed", number=incident.id),
            text("postmortem.suspect", name=culprit or unknown),
            text("history.cause", text=Markdown(incident.conclusion) or unknown),
        ]
    for suspect in (each for each in suspects if each.name == culprit):
        for finding in suspect.findings[:MOST_FINDINGS]:
            found = text("postmortem.finding", name=culprit, text=finding.text)
            source = finding.link and link(strings.plain(session.language, "postmortem.source"), finding.link)
            lines.append(Markdown(" · ".join(filter(None, [found, source]))))
    return _items(lines)


def _fix(
    tx: Transaction,
    incident: Incident,
    session: Session,
    confirmed: PastIncident | None,
    config: Config,
    hooks: AllSessionHooks,
) -> list[str]:
    text = partial(strings.markdown, session.language)
    outcome = (
        confirmed.outcome
        if confirmed
        else proposal.propose(tx, incident, session, hooks, config.timezone, "")
    )
    fix = words.fix(outcome, session.language)
    key = "postmortem.fix_unconfirmed" if fix and not confirmed else "history.fix"
    lines = [text(key, text=fix or strings.plain(session.language, "postmortem.no_fix"))]
    lines += [text("postmortem.note", note=" ".join(incident.resolution.split()))] * bool(incident.resolution)
    return _items(lines)


def _items(lines: Sequence[str]) -> list[str]:
    return [f"- {line}" for line in lines]
