"""`/cause`: a responder confirms or corrects an incident's culprit, cause and fix."""

import hashlib
import re
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.contracts.cards import Button, Card, Input
from core.contracts.config import Config
from core.contracts.findings import Suspect
from core.contracts.messages import Message, Tap
from core.contracts.platform import Capabilities
from core.contracts.values import Invalid, Refused
from core.delivery.tables import OutboxMessage
from core.features.history import proposal, words
from core.features.history.recorder import Recorder
from core.features.history.similar import OVER
from core.features.history.tables import Outcome, PastIncident
from core.features.incidents import cards, readers
from core.features.incidents.arguments import meant, named, require_responder
from core.features.incidents.records import closing_name, label
from core.features.incidents.tables import Incident
from core.intake.arrival import Arrival
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED, append_mark
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import fold, one_line
from core.text.markdown import plain_text
from core.text.strings import strings

MOST_RIVALS = 2
MOST_CHARS = {"culprit": 100, "cause": 500, "fix": 500}
CONFIRM, NONE = ("ok", "yes", "confirm", "确认", "是"), ("none", "unknown", "-", "无", "未知")
LAST = ("last", "最后")
_PARTS = {
    "culprit": "culprit",
    "cause": "cause",
    "fix": "fix",
    "故障源": "culprit",
    "原因": "cause",
    "修复": "fix",
}
_LABEL = re.compile(rf"(?:^|(?<=[\s,;，；。]))({'|'.join(_PARTS)})\s*[:：=]", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class CauseCommand:
    config: Config
    session_hooks: AllSessionHooks
    recorder: Recorder

    def cause(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_responder(arrival)
        incident, session, rest = meant(arrival, argument, "cause")
        if not readers.may_tell(arrival.tx, arrival.directory, incident.id, [arrival.place]):
            raise Refused("history.guests_here")
        past = self._current(arrival.tx, incident, session)
        if rest.strip():
            self._confirm(arrival, incident, session, past, corrections_in(rest))
        # A typed confirmation gets an answer of its own, since an edit further up would go unseen.
        arrival.show(
            self.card(incident, session, past, arrival.platform.capabilities),
            name=f"{closing_name(incident.id)}:{arrival.row.id}",
        )

    def tap(self, arrival: Arrival, tap: Tap, subject: str) -> None:
        require_responder(arrival)
        number, version, choice = [*subject.split(":"), "", ""][:3]
        incident, session = named(arrival, number)
        past = self._current(arrival.tx, incident, session)
        choices = self._choices(incident, session, past)
        if version != self._version(incident, session, past) or choice not in choices:
            self._redraw(arrival, incident, session, past)
            raise Refused("history.changed", incident=label(incident.id))
        typed = {part: " ".join(tap.values.get(part, ())) for part in MOST_CHARS}
        typed = {part: text for part, text in typed.items() if text.strip()}
        self._confirm(arrival, incident, session, past, choices[choice][1] | typed)
        arrival.say("history.saved", incident=label(incident.id))  # some chats cannot redraw the card

    def card(self, incident: Incident, session: Session, past: PastIncident, can: Capabilities) -> Card:
        language, number = session.language, label(incident.id)
        text, lines = (
            partial(strings.markdown, language),
            words.outcome_lines(incident, past.outcome, language),
        )
        card = Card(language=language, title=cards.heading(incident))
        if past.confirmed_by:
            head = text("history.confirmed", name=past.confirmed_by.name)
            body = [head, lines, text("history.to_correct", incident=number)]
            return card.model_copy(update={"kind": "settled", "tone": "good", "body": "\n\n".join(body)})
        version = self._version(incident, session, past)
        buttons = tuple(
            Button(
                label=name,
                action=f"cause:{incident.id}:{version}:{choice}",
                style="plain" if parts else "primary",
                typed=f"/cause {number} " + (" ".join(f"{k}: {v}" for k, v in parts.items()) or "ok"),
                submits=not parts and "text" in can.inputs,
            )
            for choice, (name, parts) in self._choices(incident, session, past).items()
        )
        inputs = tuple(
            Input(
                name=part, label=strings.plain(language, f"history.input_{part}"), kind="text", max_chars=most
            )
            for part, most in MOST_CHARS.items()
            if "text" in can.inputs  # or the card would lose its buttons too
        )
        body = [text("history.proposal"), lines, text("history.to_correct", incident=number)]
        return card.model_copy(update={"body": "\n\n".join(body), "inputs": inputs, "buttons": buttons})

    def _current(self, tx: Transaction, incident: Incident, session: Session) -> PastIncident:
        if incident.state not in OVER:
            raise Refused("history.not_over", incident=label(incident.id))
        return self.recorder.update(tx, incident, session)

    def _rivals(self, incident: Incident, session: Session, past: PastIncident) -> list[Suspect]:
        suspects = proposal.suspects_of(incident, session, self.config.timezone)
        return [each for each in suspects if each.name != past.outcome.culprit]

    def _choices(
        self, incident: Incident, session: Session, past: PastIncident
    ) -> dict[str, tuple[str, dict[str, str]]]:
        """Each button's label, and what it corrects."""
        say, outcome = partial(strings.plain, session.language), past.outcome
        choices = {"ok": (say("history.button_confirm"), dict[str, str]())}
        for index, rival in enumerate(self._rivals(incident, session, past)[:MOST_RIVALS]):
            name = say("history.button_rival", name=one_line(rival.name, 40))
            choices[str(index)] = name, {"culprit": rival.name[: MOST_CHARS["culprit"]]}
        if outcome.culprit:
            choices["unknown"] = say("history.button_unknown"), {"culprit": "unknown"}
        if len(outcome.changes) > 1:
            choices["last"] = say("history.button_last"), {"fix": "last"}
        if outcome.changes:
            choices["none"] = say("history.button_no_fix"), {"fix": "none"}
        return choices

    def _version(self, incident: Incident, session: Session, past: PastIncident) -> str:
        """A tap confirms only what its card showed."""
        shown = [past.outcome, past.confirmed_at, self._choices(incident, session, past)]
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:8]

    def _confirm(
        self,
        arrival: Arrival,
        incident: Incident,
        session: Session,
        past: PastIncident,
        parts: dict[str, str],
    ) -> None:
        tx, person = arrival.tx, arrival.person
        past.outcome = corrected(past.outcome, parts, self._rivals(incident, session, past))
        past.confirmed_by, past.confirmed_at = person, time.time()
        lines = plain_text(words.outcome_lines(incident, past.outcome, session.language)).splitlines()
        values = {"name": person.name, "outcome": " · ".join(lines)}
        append_mark(tx, session, HAPPENED, {"what": "cause_confirmed", "values": values})
        self.recorder.update(tx, incident, session)
        for hooks in self.session_hooks:
            hooks.subject_changed(tx, session)
        self._redraw(arrival, incident, session, past)

    def _redraw(self, arrival: Arrival, incident: Incident, session: Session, past: PastIncident) -> None:
        """Each of these cards in this chat, whichever thread it is in."""
        tx, here, card = (
            arrival.tx,
            arrival.place,
            self.card(incident, session, past, arrival.platform.capabilities),
        )
        shown = select(OutboxMessage.thread, OutboxMessage.name).filter_by(
            platform=here.platform, chat=here.chat
        )
        for thread, name in tx.exec(
            shown.where(col(OutboxMessage.name).startswith(f"{closing_name(incident.id)}:"))
        ).all():
            arrival.outbox.put(tx, here.model_copy(update={"thread": thread}), name, card)


def corrections_in(text: str) -> dict[str, str]:
    """From `culprit: db; cause: a full disk`. Words with no label are the cause."""
    if fold(text).rstrip(".!。！") in CONFIRM:
        return {}
    first, *rest = _LABEL.split(text)
    pairs = [("cause", first), *zip(rest[::2], rest[1::2], strict=True)]
    parts = {_PARTS[fold(name)]: value.strip(" \t\r\n,;，；") for name, value in pairs}
    if not (parts := {name: value for name, value in parts.items() if value.strip(".…")}):
        raise Invalid("history.usage")
    return parts


def corrected(outcome: Outcome, parts: dict[str, str], rivals: list[Suspect]) -> Outcome:
    for part, text in parts.items():
        if len(text) > MOST_CHARS[part]:
            raise Invalid("history.too_long", **MOST_CHARS)
    given = {part: "" if fold(text) in NONE else " ".join(text.split()) for part, text in parts.items()}
    update: dict[str, object] = {}
    if "culprit" in given and fold(given["culprit"]) != fold(outcome.culprit):
        rival = next((each for each in rivals if fold(each.name) == fold(given["culprit"])), None)
        update["culprit"] = rival.name if rival else given["culprit"]
        if outcome.culprit and not (given["culprit"] and fold(given["culprit"]) in fold(outcome.cause)):
            update["cause"] = proposal.cause_of(rival) if rival else ""  # it was about the wrong one
    if "cause" in given:
        update["cause"] = given["cause"]
    if "fix" in given:
        # Typed words never become a command, but they may pick one that was approved.
        kept = tuple(
            each
            for each in outcome.changes
            if " ".join(each.command.split()) == given["fix"].strip("`") != ""
        )
        kept = outcome.changes[-1:] if fold(given["fix"]) in LAST else kept
        update |= {"fix": "" if kept else given["fix"], "changes": kept}
    return outcome.model_copy(update=update)
