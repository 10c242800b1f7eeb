"""What happened in an incident, from its session's log, as Markdown that a postmortem can start from."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, Self

from sqlmodel import select

from core.contracts.alerts import Alert
from core.contracts.config import Config
from core.contracts.questions import Change
from core.contracts.values import Json, Value
from core.features.incidents import cards
from core.features.incidents.labels import identifying, where
from core.features.incidents.records import INCIDENT, label, page_url
from core.features.incidents.remarks import stays_in_its_group
from core.features.incidents.tables import Incident
from core.sessions.ask_cards import exact, visible
from core.sessions.events import (
    AskOpened,
    AskResolved,
    ModelReplied,
    TaskStarted,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED, append_mark, earlier_turns, open_turn
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Event, Session
from core.text.claims.marks import shortened
from core.text.formats import duration, local_time, one_line, shorten
from core.text.markdown import code_span, link, literal, plain_text
from core.text.strings import Language, Markdown, strings

MOST_ALERTS_IN_BRIEF = 12
BRIEF_CHARS = 300  # of what someone wrote

Entry = tuple[float, Markdown]


class AlertChange(Value):
    at: float  # by the source's clock
    what: Literal["fired", "returned", "resolved", "unsure"]
    name: str
    details: str

    @classmethod
    def of(cls, alert: Alert, before: Alert | None) -> Self:
        now, place = time.time(), where(identifying(alert))
        if alert.state != "firing":
            return cls(at=alert.ended_at or now, what=alert.state, name=alert.name, details=place)
        # A reopened one keeps its first start.
        at = alert.version if before and before.started_at == alert.started_at else alert.started_at
        details = " · ".join(filter(None, [place, one_line(alert.text, 2000), one_line(alert.reading, 200)]))
        return cls(
            at=min(at or now, now), what="returned" if before else "fired", name=alert.name, details=details
        )


def note_resolved(tx: Transaction, session: Session, name: str, text: str) -> None:
    values = {"name": name, "note": " ".join(text.split())}
    append_mark(
        tx, session, HAPPENED, {"what": "resolved_with_note" if text else "resolved", "values": values}
    )


def note_alerts(tx: Transaction, session: Session, changes: Sequence[AlertChange]) -> None:
    """One event holds them all. Its sentence is for the session's export; the timeline lists each."""
    if changes:
        names = one_line(", ".join(dict.fromkeys(each.name for each in changes)), 400)
        data = {"what": "alerts_changed", "values": {"count": str(len(changes)), "alerts": names}}
        append_mark(tx, session, HAPPENED, data | {"alerts": [each.model_dump() for each in changes]})


def noted(tx: Transaction, incident: Incident, what: str) -> list[dict[str, str]]:
    """The values of each such note."""
    rows = tx.rows(Event, session_id=incident.session_id, kind=HAPPENED)
    return [row.data["values"] for row in rows if row.data["what"] == what]


def entries(
    hooks: AllSessionHooks, tx: Transaction, session: Session, most_alerts: int | None = None
) -> list[Entry]:
    """With those of the incidents that were merged into it, whose changes belong to the same outage."""
    found, sessions = [], [session]
    for each in sessions:
        prefix = "" if each is session else f"{label(each.incident or 0)} · "
        own = _own_entries(hooks, tx, each, session.language, most_alerts)
        found += [(at, Markdown(prefix + text)) for at, text in own]
        merged = tx.exec(select(Incident.session_id).filter_by(state="merged", merged_into=each.incident))
        sessions += [tx.get_one(Session, id) for id in merged.all()]
    return sorted(found, key=lambda entry: entry[0])


def _own_entries(
    hooks: AllSessionHooks, tx: Transaction, session: Session, language: Language, most_alerts: int | None
) -> list[Entry]:
    notes = [(row.at, row.data) for row in tx.rows(Event, session_id=session.id, kind=HAPPENED)]
    notes = [note for note in notes if not most_alerts or note[1]["what"] != "checked"]  # too long to post
    found = _of_alerts([each for _, data in notes for each in data.get("alerts", ())], language, most_alerts)
    found += [
        (data.get("at") or at, strings.markdown(language, f"timeline.{data['what']}", **data["values"]))
        for at, data in notes
        if "alerts" not in data and not data.get("is_message")
    ]
    found += _of_messages([note for note in notes if note[1].get("is_message")], language, most_alerts)
    for turn in filter(None, [*earlier_turns(tx, session, rewound=True), open_turn(tx, session)]):
        stays = bool(most_alerts) and stays_in_its_group(hooks, tx, session, turn)  # the brief form is posted
        found += _of_turn(hooks, tx, turn, language, changes_only=stays)
    for child in tx.rows(Session, root=session.id):
        for turn in filter(None, [*earlier_turns(tx, child), open_turn(tx, child)]):
            found += _of_turn(hooks, tx, turn, language, changes_only=True)
    return found


def _of_messages(notes: list[tuple[float, Json]], language: Language, most: int | None) -> list[Entry]:
    """With `most`, talk does not crowd out what people did: only the newest remarks stay, and every /note."""
    remarks = [index for index, (_, data) in enumerate(notes) if data["what"] != "noted"]
    left_out = set(remarks[:-most] if most else ())
    found = []
    for index, (at, data) in enumerate(notes):
        if index not in left_out:
            name, text = data["values"]["name"], data["values"]["text"]
            text = one_line(text, BRIEF_CHARS if most else len(text))
            sentence = strings.markdown(language, f"timeline.{data['what']}", name=name, text=text)
            found.append((data["at"] or at, sentence))
    if left_out:
        sentence = strings.markdown(language, "timeline.remarks_left_out", count=len(left_out))
        found.append((notes[min(left_out)][0], sentence))
    return found


def alert_details(entry: Json) -> list[tuple[float, str]]:
    """For the agent: which alerts fired and which ended."""
    return [
        (at, plain_text(text)) for at, text in _of_alerts(entry.get("alerts", []), "en", MOST_ALERTS_IN_BRIEF)
    ]


def _of_alerts(changes: list[Json], language: Language, most: int | None) -> list[Entry]:
    """With `most`, alerts do not crowd out what people did. The first of each name has priority."""
    text = partial(strings.markdown, language)
    changes = sorted(changes, key=lambda each: each["at"])
    firsts = {(each["name"], each["what"]): index for index, each in reversed(list(enumerate(changes)))}
    order = list(dict.fromkeys([*sorted(firsts.values()), *range(len(changes))]))
    found = []
    for change in (AlertChange.model_validate(changes[index]) for index in sorted(order[:most])):
        sentence = text(f"timeline.alert_{change.what}", alert=change.name)
        details = one_line(change.details, 500) if most else change.details
        found.append((change.at, Markdown(" · ".join(filter(None, [sentence, literal(details)])))))
    if most and (rest := order[most:]):
        found.append((changes[min(rest)]["at"], text("timeline.alerts_left_out", count=len(rest))))
    return found


def markdown(
    hooks: AllSessionHooks,
    tx: Transaction,
    incident: Incident,
    session: Session,
    config: Config,
    most: int | None = None,
) -> str:
    text, language = partial(strings.markdown, session.language), session.language
    found = entries(hooks, tx, session, MOST_ALERTS_IN_BRIEF if most else None)
    # On a phone, the date on each line would take half of it.
    days = {cards.moment(at, config.timezone)[:10] for at in (incident.onset, *(at for at, _ in found))}
    pattern = "%H:%M:%S" if most and len(days) == 1 else "%Y-%m-%d %H:%M:%S"
    lines = [f"- {local_time(at, config.timezone, pattern)} · {sentence}" for at, sentence in found]
    if most and len(lines) > most:
        lines[most // 2 : -most // 2] = ["- " + text("timeline.left_out", count=len(lines) - most)]
    facts = [text("timeline.onset", at=cards.moment(incident.onset, config.timezone))]
    for key, at in (("cleared_after", incident.cleared_at), ("resolved_after", incident.resolved_at)):
        facts += [text(f"timeline.{key}", time=duration(at - incident.onset, language))] if at else []
    whole = link(strings.plain(language, "timeline.whole"), f"{page_url(config, incident.id)}/timeline.md")
    parts = [
        f"## {literal(cards.heading(incident))}",
        " · ".join(facts),
        cards.resolved_before(incident, language) or literal(incident.resolution),
        "\n".join(lines),
    ]
    return "\n\n".join(filter(None, [*parts, whole if most else ""])) + "\n"


def _of_turn(
    hooks: AllSessionHooks, tx: Transaction, turn: Turn, language: Language, *, changes_only: bool = False
) -> Iterator[Entry]:
    text, started = partial(strings.markdown, language), set[int]()
    # What it wrote as it asked is often its whole diagnosis.
    before_asks = [turn.until(asked).last(ModelReplied) for asked in turn.all(AskOpened)]
    grounds = [each for each in turn.commentary if each in before_asks]
    for length, event in enumerate(turn.events, 1):
        so_far = Turn(turn.id, turn.events[:length])
        match event:
            case TurnStarted() | AskResolved() | TurnEnded() if changes_only:
                pass
            case TurnStarted() if event.message.place.platform != INCIDENT and event.message.purpose == "ask":
                yield (
                    event.at,
                    text("timeline.asked", name=event.author.name, text=one_line(event.message.text, 200)),
                )
            case ModelReplied() if not changes_only and event in grounds:
                yield event.at, text("timeline.answered", text=_said(event.reply.text))
            case AskResolved() if not event.allows and isinstance(
                change := turn.ask(event.ask).subject, Change
            ):
                key = "timeline.denied" if event.outcome == "denied" and event.by else "timeline.not_approved"
                yield event.at, text(key, name=event.by and event.by.name, change=_shown(change))
            case ToolStarted():
                started.add(event.call)
                key = "timeline.approved" if event.by else "timeline.allowed"
                change = so_far.change(event.call)
                yield (
                    event.at,
                    text(
                        key,
                        name=event.by and event.by.name,
                        change=_shown(change),
                        environment=change.environment,
                    ),
                )
            case TaskStarted() if event.call in started:  # its call returns at once; its task has the outcome
                started.remove(event.call)
                for at, state, result in filter(
                    None, (each.task_outcome(tx, event.job.id) for each in hooks)
                ):
                    yield at, _outcome(state, so_far.change(event.call), result, language)
            case ToolFinished() if event.call in started:
                started.remove(event.call)
                state = "lost" if event.unknown else "done" if event.ok else "failed"
                yield event.at, _outcome(state, so_far.change(event.call), event.text, language)
            case TurnEnded(outcome="answered") if turn.latest_text:
                is_cut = (replied := turn.last(ModelReplied)) and replied.reply.truncated
                key = "timeline.answered_in_part" if is_cut else "timeline.answered"
                yield event.at, text(key, text=_said(turn.latest_text))


def _said(text: str) -> str:
    return shortened(plain_text(shorten(text, 1000)), BRIEF_CHARS)


def _outcome(state: str, change: Change, output: str, language: Language) -> Markdown:
    """Of the output it takes only the exit status, since a timeline is posted to chats."""
    key = {
        "done": "timeline.change_succeeded",
        "failed": "timeline.change_failed",
        "stopped": "timeline.change_stopped",
        "hit": "timeline.monitor_hit",
        "expired": "timeline.monitor_expired",
    }.get(state, "timeline.outcome_unknown")
    parts = [strings.markdown(language, key, change=_shown(change))]
    if state in ("done", "failed") and (status := re.search(r"\[exit status (\d+)[^\n]*\]\s*\Z", output)):
        parts.append(strings.markdown(language, "timeline.exit_status", status=status[1]))
    return Markdown(" · ".join(parts))


def _shown(change: Change) -> Markdown:
    return Markdown(code_span(one_line(visible(exact(change)), 200)))
