"""An incident's summary as a card: its first one in each room, and the reply to `/incident N`."""

from collections.abc import Callable, Sequence
from functools import partial

from core.contracts.alerts import Alert
from core.contracts.cards import Button, Card
from core.contracts.config import Config
from core.features.incidents import cards, silence_records
from core.features.incidents.labels import identifying, service_of, where
from core.features.incidents.records import UNRESOLVED, Facts, label, page_url
from core.features.incidents.summary import Summary
from core.features.incidents.tables import Incident
from core.text.formats import duration, one_line, sentences
from core.text.markdown import link, literal
from core.text.strings import Language, strings

MOST_LINKS = 4
# Tried in turn until one message holds the card: how many lines of each list, and characters of each alert.
_SIZES = ((6, cards.TEXT_CHARS), (3, 200), (1, 100))

Fits = Callable[[Card], bool]


def first_card(summary: Summary, config: Config, fits: Fits) -> Card:
    added = summary.additions
    buttons = (*_buttons(summary), *(button for each in added for button in each.buttons))
    card = _fitted(summary, config, fits, buttons=buttons)
    line = " · ".join(filter(None, [card.summary, *(each.summary for each in added)]))
    return card.model_copy(
        update={"summary": line, "repeats_whole": any(each.repeats_whole for each in added)}
    )


def catch_up(summary: Summary, config: Config, fits: Fits, ending: str) -> Card:
    """It is never edited, so it has no buttons that could go stale."""
    return _fitted(summary, config, fits, ending=ending)


def _fitted(
    summary: Summary, config: Config, fits: Fits, *, buttons: tuple[Button, ...] = (), ending: str = ""
) -> Card:
    facts, incident, language = summary.facts, summary.facts.incident, summary.language
    state, total = cards.state_line(incident, language, config.timezone), sum(facts.counts.values())
    tally = strings.plain(language, "incidents.tally", firing=facts.counts.get("firing", 0), total=total)
    tally, heading = tally if total else "", cards.heading(incident)
    for most, chars in _SIZES:
        card = Card(
            language=language,
            tone=cards.TONES[incident.state],
            title=heading,
            body="\n\n".join(filter(None, [*_blocks(summary, config, state, most, chars), ending])),
            buttons=buttons,
            footer=" · ".join(filter(None, [tally, incident.route.team])),
            # Only the alerts' state: a chat that cannot edit the card gets each new summary as a message.
            summary=" · ".join(
                filter(None, [heading, state, tally, cards.subject_of(incident, facts.alerts)])
            ),
        )
        if fits(card):
            break
    return card


def _blocks(summary: Summary, config: Config, state: str, most: int, chars: int) -> list[str]:
    facts, incident, language = summary.facts, summary.facts.incident, summary.language
    text = partial(strings.markdown, language)
    page = link(strings.plain(language, "incidents.page"), page_url(config, incident.id))
    head = f"**{literal(state)}**"
    if incident.state == "merged":  # all else goes on in the other's card
        return [head, page]
    if incident.owner:
        head += "\n" + text("summary.owner", name=incident.owner.name)
    elif incident.state in UNRESOLVED:
        head += "\n" + text("summary.no_owner")
    return [
        head,
        text("summary.note", note=incident.resolution)
        if incident.state == "resolved" and incident.resolution
        else "",
        *_alert_lines(summary, most, chars),
        summary.reading,
        *_caveats(facts, language),
        summary.cause,
        *(each.body for each in summary.additions),
        _listed(text("summary.done"), summary.done, min(most, 3), language),
        _listed(text("summary.waiting"), summary.waiting, min(most, 3), language),
        *summary.notes,
        cards.resolved_before(incident, language),
        " · ".join([page, *_links(facts.alerts, language)]),
        "" if summary.additions else _earlier(facts.earlier[:most], config, language),
    ]


def _listed(heading: str, lines: Sequence[str], most: int, language: Language) -> str:
    """The last few."""
    if len(lines) < 2:
        return "".join(sentences(heading, line) for line in lines)
    more = [strings.markdown(language, "summary.earlier", count=len(lines) - most)] * (len(lines) > most)
    return f"{heading}\n\n" + "\n".join(f"- {line}" for line in [*more, *lines[-most:]])


def _buttons(summary: Summary) -> tuple[Button, ...]:
    incident = summary.facts.incident
    ending = (silence_records.end_button(incident.id, summary.language),) * summary.is_silenced
    if incident.state not in UNRESOLVED:
        return ending
    offered = {"ack": not incident.owner, "silence": summary.can_silence, "resolve": True}
    return ending + tuple(
        Button(
            label=strings.plain(summary.language, f"summary.button_{verb}"),
            action=f"{verb}:{incident.id}",
            style="primary" if verb == "ack" else "plain",
            typed=f"/{verb} {label(incident.id)}" + " 2h" * (verb == "silence"),
        )
        for verb, is_offered in offered.items()
        if is_offered
    )


def _alert_lines(summary: Summary, most: int, chars: int) -> list[str]:
    facts, language = summary.facts, summary.language
    if not (alerts := facts.alerts):
        return []
    shared, lines, said = cards.shared_labels(alerts), [], set[tuple[str, str]]()
    for alert in alerts[:most]:
        own = where({k: v for k, v in identifying(alert).items() if k not in shared})
        if alert.state == "firing":
            news = [one_line(text, chars) for text in alert.texts if (alert.name, text) not in said]
            said |= {(alert.name, text) for text in alert.texts}
            if alert.reading:
                news.append(strings.plain(language, "incidents.reading", value=one_line(alert.reading, 100)))
        else:  # its text still holds its last firing value, which is no current reading
            news = [strings.plain(language, f"incidents.alert_{alert.state}")]
        is_needed = alert.name != facts.incident.title or not (own or (news and len(alerts) == 1))
        name = one_line(alert.name, 100) if is_needed else ""
        lines.append(literal(" · ".join(filter(None, [name, own, *news]))))
    if (more := sum(facts.counts.values()) - len(lines)) > 0:
        lines.append(strings.markdown(language, "incidents.more", count=more))
    # An alert's own words may hold a figure that is no longer true.
    is_dated = summary.reading or facts.incident.state == "resolved"
    impact = "summary.impact_alerted" if is_dated else "summary.impact"
    heading = strings.markdown(language, impact if "firing" in facts.counts else "summary.alerts")
    if len(lines) == 1:
        return [f"{sentences(heading, lines[0])}\n{literal(where(shared))}".rstrip()]
    return [heading, "\n".join(f"- {line}" for line in lines), literal(where(shared))]


def _caveats(facts: Facts, language: Language) -> list[str]:
    text, left_out = partial(strings.markdown, language), sum(facts.incident.left_out.values())
    blind = any(alert.blind and alert.state == "firing" for alert in facts.alerts)
    return [
        text("incidents.blind") if blind else "",
        text("incidents.left_out", count=left_out) if left_out else "",
    ]


def _links(alerts: Sequence[Alert], language: Language) -> list[str]:
    """Each runbook, and one link of each other kind."""
    runbooks: dict[str, Alert] = {}
    others: dict[str, str] = {}
    for alert in alerts:
        for each in alert.links:
            if each.kind == "runbook":
                runbooks.setdefault(each.url, alert)
            else:
                others.setdefault(strings.plain(language, f"incidents.link_{each.kind}"), each.url)
    labels = _told_apart(strings.plain(language, "incidents.link_runbook"), list(runbooks.values()))
    return [link(*each) for each in [*zip(labels, runbooks, strict=True), *others.items()][:MOST_LINKS]]


def _told_apart(word: str, alerts: Sequence[Alert]) -> list[str]:
    """The word once for each alert, with its name or else its service where there are several."""
    if len(alerts) == 1:
        return [word]
    for names in ([alert.name for alert in alerts], map(service_of, alerts)):
        shown = [one_line(name, 40) for name in names]
        if all(shown) and len(set(shown)) == len(alerts):
            return [f"{word} ({name})" for name in shown]
    return [f"{word} {place} ({one_line(alert.name, 40)})" for place, alert in enumerate(alerts, 1)]


def _earlier(earlier: Sequence[Incident], config: Config, language: Language) -> str:
    lines = []
    for each in earlier:
        lasted = duration((each.cleared_at or each.resolved_at or each.onset) - each.onset, language)
        ending = strings.plain(language, f"incidents.ended_{each.state}", time=lasted, name=each.resolved_by)
        day = cards.moment(each.onset, config.timezone)[:10]
        rest = " · ".join(filter(None, [day, ending, one_line(each.resolution, 160)]))
        lines.append(f"- {cards.linked(each, config)} · {literal(rest)}")
    return strings.markdown(language, "incidents.earlier") + "\n\n" + "\n".join(lines) if lines else ""
