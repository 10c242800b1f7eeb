"""The lines that name an incident, and a storm's card."""

from collections.abc import Sequence
from datetime import UTC, tzinfo

from core.contracts.alerts import Alert
from core.contracts.cards import Card, Tone
from core.contracts.config import Config
from core.features.incidents.labels import identifying, where
from core.features.incidents.records import label, page_url
from core.features.incidents.tables import Incident
from core.text.formats import listed, local_time, one_line
from core.text.markdown import link, literal
from core.text.strings import Language, Markdown, strings

MOST_NAMES, TEXT_CHARS = 5, 400
TONES: dict[str, Tone] = {"open": "bad", "cleared": "attention", "resolved": "good", "merged": "plain"}


def heading(incident: Incident) -> str:
    return f"{label(incident.id)} · {incident.title}"


def linked(incident: Incident, config: Config) -> Markdown:
    return Markdown(link(label(incident.id), page_url(config, incident.id)))


def moment(at: float, zone: tzinfo) -> str:
    return local_time(at, zone, "%Y-%m-%d %H:%M:%S")


def names_of(alerts: Sequence[Alert]) -> str:
    names = list(dict.fromkeys(one_line(alert.name, 100) for alert in alerts))
    return listed(names, MOST_NAMES)


def state_line(incident: Incident, language: Language, zone: tzinfo = UTC) -> str:
    state = "manual" if incident.state == "open" and incident.opened_by else incident.state
    at = {"cleared": incident.cleared_at, "resolved": incident.resolved_at}.get(state) or incident.onset
    into = label(incident.merged_into or 0)
    line = strings.plain(
        language, f"incidents.state_{state}", at=moment(at, zone), name=incident.resolved_by, into=into
    )
    return " · ".join(filter(None, [incident.severity, line]))


def resolved_before(incident: Incident, language: Language) -> str:
    """The note of a `/resolve` that did not last."""
    if incident.state == "resolved" or not incident.resolution:
        return ""
    return strings.markdown(language, "incidents.resolved_before", note=incident.resolution)


def storm_card(lines: Sequence[str], total: int, language: Language) -> Card:
    title = strings.plain(language, "incidents.storm_title")
    body = strings.markdown(language, "incidents.storm", total=total, shown=len(lines))
    # The summary stays the same, so that a chat that cannot edit the card hears of the storm once.
    return Card(
        language=language, tone="bad", title=title, body=f"{body}\n\n" + "\n".join(lines), summary=title
    )


def incident_line(
    incident: Incident, config: Config, language: Language, alerts: Sequence[Alert] = ()
) -> str:
    parts = [incident.title, subject_of(incident, alerts), state_line(incident, language, config.timezone)]
    return f"- {linked(incident, config)} {literal(' · '.join(filter(None, parts)))}"


def alert_line(alert: Alert) -> str:
    parts = [one_line(alert.name, 100), where(identifying(alert), 3), one_line(alert.text, TEXT_CHARS)]
    return "- " + literal(" · ".join(filter(None, parts)))


def subject_of(incident: Incident, alerts: Sequence[Alert]) -> str:
    """What the title leaves unsaid: the other alerts that fire, or else the failing thing."""
    firing = [alert for alert in alerts if alert.state == "firing"]
    if others := [alert for alert in firing if one_line(alert.name, 100) != incident.title]:
        return names_of(others)
    return where(dict(list(shared_labels(firing).items())[:2])) if firing else ""


def shared_labels(alerts: Sequence[Alert]) -> dict[str, str]:
    return {k: v for k, v in identifying(alerts[0]).items() if all(a.labels.get(k) == v for a in alerts)}
