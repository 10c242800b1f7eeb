"""An outcome and a likeness, in words."""

from datetime import datetime
from functools import partial

from core.contracts.config import Config
from core.features.history.similar import Repeat
from core.features.history.tables import Outcome
from core.features.incidents import cards
from core.features.incidents.tables import Incident
from core.sessions.ask_cards import exact, visible
from core.text.formats import duration, listed, one_line, sentences
from core.text.markdown import code_span
from core.text.strings import Language, Markdown, strings

MOST_CHANGES, CHANGE_CHARS, NOTE_CHARS = 5, 200, 200


def fix(outcome: Outcome, language: Language) -> Markdown | str:
    """Markdown if it is made of changes, and else a person's text."""
    shown = [code_span(one_line(visible(exact(each)), CHANGE_CHARS)) for each in outcome.changes]
    if len(shown) > MOST_CHANGES:
        more = strings.markdown(language, "history.more_changes", count=len(shown) - MOST_CHANGES)
        shown = [more, *shown[-MOST_CHANGES:]]
    return Markdown(strings.plain(language, "history.then").join(shown)) if shown else outcome.fix


def outcome_lines(incident: Incident, outcome: Outcome, language: Language) -> str:
    text, unknown = partial(strings.markdown, language), strings.plain(language, "history.unknown")
    no_fix = strings.plain(language, "history.no_change") if incident.cleared_at else unknown
    return "\n".join(
        [
            text("history.culprit", text=outcome.culprit or unknown),
            text("history.cause", text=outcome.cause or unknown),
            text("history.fix", text=fix(outcome, language) or no_fix),
        ]
    )


def like(repeat: Repeat, config: Config, language: Language) -> str:
    new, old, incident = repeat.new, repeat.old, repeat.earlier
    text, outcome = partial(strings.markdown, language), old.outcome
    day, today = datetime.fromtimestamp(incident.opened_at, config.timezone), datetime.now(config.timezone)
    month = strings.plain(language, "history.months").split()[day.month - 1]
    date = strings.plain(
        language, "history.day" if day.year == today.year else "history.date", y=day.year, m=month, d=day.day
    )
    parts = [text(f"history.like_{new.likeness}", incident=cards.linked(incident, config), date=date)]
    if old.confirmed_at and outcome.culprit:
        parts.append(text("history.culprit_was", culprit=outcome.culprit))
    if fixed := fix(outcome, language):
        fixed = fixed if isinstance(fixed, Markdown) else one_line(fixed, NOTE_CHARS).rstrip(".。")
        how = "fixed_by" if old.confirmed_at else "tried" if repeat.did_not_help else "fixed_unconfirmed"
        parts.append(text(f"history.{how}", fix=fixed))
    elif incident.cleared_at and not incident.resolution:
        parts.append(text("history.cleared", time=duration(incident.cleared_at - incident.onset, language)))
    elif not incident.resolution:
        parts.append(text("history.no_fix"))
    if names := repeat.stale_names:
        parts.append(text("history.stale", names=listed(names, 3, language)))
    if incident.resolution:
        parts.append(text("history.note", note=one_line(incident.resolution, NOTE_CHARS)))
    return sentences(*parts)
