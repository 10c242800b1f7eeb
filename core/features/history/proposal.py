"""Sitrep's own account of an incident's culprit, cause and fix. It calls no model."""

import re
from collections.abc import Sequence
from datetime import tzinfo

from core.contracts.findings import Suspect
from core.contracts.questions import Change
from core.diagnosis.words import Words
from core.features.history.tables import Outcome
from core.features.incidents import summary
from core.features.incidents.tables import Incident
from core.sessions.hooks import AllSessionHooks
from core.store.database import Transaction
from core.store.tables import Session
from core.text import shell
from core.text.claims import citations
from core.text.claims.marks import shortened
from core.text.formats import fold, one_line, shorten
from core.text.markdown import plain_text

CAUSE_CHARS = 300
_LINKED_CITATION = re.compile(r"\[\\\[T\d+\\\]\]\([^()\s]*\)")


def propose(
    tx: Transaction, incident: Incident, session: Session, hooks: AllSessionHooks, zone: tzinfo, said: str
) -> Outcome:
    """`said` is the agent's diagnosis, if there was one."""
    suspects = suspects_of(incident, session, zone)
    cause = shortened(uncited(incident.conclusion or shorten(said, 1000)), CAUSE_CHARS)
    culprit = _named_in(cause, suspects) or next(iter(suspects), None)
    return Outcome(
        culprit=culprit.name if culprit else "",
        cause=cause or (cause_of(culprit) if culprit else ""),
        changes=_approved_changes(tx, incident, hooks),
    )


def suspects_of(incident: Incident, session: Session, zone: tzinfo) -> Sequence[Suspect]:
    return Words(session.language, zone).with_findings(incident.moved).suspects if incident.moved else ()


def cause_of(suspect: Suspect) -> str:
    """Its two findings that say most of why, which a metric does not."""
    telling = [each for each in suspect.findings if each.weight] or suspect.findings
    ordered = sorted(telling, key=lambda each: each.kind == "metric")
    return one_line(" · ".join(each.text for each in ordered[:2]), CAUSE_CHARS)


def uncited(markdown: str) -> str:
    """As plain text. In another session, a citation would stand for another result."""
    bare = citations.replaced(_LINKED_CITATION.sub("", markdown), lambda _: "")
    return re.sub(r" +(?=[.,;。，；](?:\s|$))", "", " ".join(plain_text(bare).split()))


def _named_in(cause: str, suspects: Sequence[Suspect]) -> Suspect | None:
    """The likeliest of those that the agent names, since a cause often names its victims too."""
    text = fold(cause)
    return next(
        (
            each
            for each in suspects
            if re.search(rf"(?<![a-z0-9]){re.escape(fold(each.name))}(?![a-z0-9])", text)
        ),
        None,
    )


def _approved_changes(tx: Transaction, incident: Incident, hooks: AllSessionHooks) -> tuple[Change, ...]:
    """Not what only read or saved a note or schedule, nor what ran after the news that it had cleared."""
    changes = [
        change
        for started, change, state in summary.changes_made(tx, incident, hooks)
        if started.by and state == "done" and not (incident.cleared_at and started.at > incident.heard_at)
        if not (change.lasting or (change.command and shell.only_reads(change.command)))
    ]
    return tuple(each for index, each in enumerate(changes) if each not in changes[index + 1 :])
