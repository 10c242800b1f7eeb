"""Stored changes in a diagnosis: as a source, and as the memory of what other sources saw."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy
from sqlmodel import col

from core.contracts.changes import WEIGHT, period
from core.contracts.evidence import Evidence, Inquiry, SourceFailed
from core.contracts.findings import Finding, NotSeen
from core.contracts.tools import Environment
from core.diagnosis.diagnose import Diagnoser
from core.features.changes import records
from core.features.changes.tables import ChangeRow
from core.runtime.background import Background
from core.store.database import Store, StoreError, Transaction
from core.text import shell
from core.text.formats import fold, one_line
from core.text.strings import Language, strings

EFFECT_SECONDS = 300  # after a command, in which a change of the component that it names is put down to it
UNNAMED_EFFECT_SECONDS = 60  # likewise for any other, since a script or a unit can have any name
EARLY_SECONDS = 5  # clocks differ, and some sources round down

_NOT_PRODUCTION = {"dev", "development", "test", "testing", "qa", "uat", "staging", "stage", "stg"}
_NOT_PRODUCTION |= {"preview", "review", "sandbox", "pre", "preprod"}


@dataclass(frozen=True)
class StoredChanges:
    store: Store
    environment: str
    name: str

    async def examine(self, inquiry: Inquiry) -> Evidence:
        try:
            rows = await self.store.read(partial(self._read, inquiry))
        except StoreError:
            raise SourceFailed(_say(inquiry, "changes.no_store")) from None
        findings = tuple(self._finding(row, inquiry) for row in rows[: records.MOST_READ])
        cut = NotSeen(source=self.name, reason=_say(inquiry, "changes.cut", count=records.MOST_READ))
        return Evidence(findings=findings, not_seen=(cut,) * (len(rows) > records.MOST_READ))

    def _read(self, inquiry: Inquiry, tx: Transaction) -> Sequence[ChangeRow]:
        if not _has_table(tx):
            return []
        return records.between(tx, self.environment, *period(inquiry), inquiry)

    def _finding(self, row: ChangeRow, inquiry: Inquiry) -> Finding:
        text, quote, weight = row.text, "", WEIGHT
        if row.origin == "diagnosis":
            is_elsewhere = row.target and inquiry.namespace and row.target != inquiry.namespace
            weight = 0 if is_elsewhere else row.weight
        elif row.origin == "command":
            quote = one_line(row.text, 120 if inquiry.changes_since is None else len(row.text))
            text = _say(
                inquiry,
                "changes.command" if quote else "changes.private_command",
                command=quote,
                name=row.author,
            )
            weight = WEIGHT if row.component else 0
        else:
            text = _say(inquiry, "changes.by", what=text, name=row.author) if row.author else text
            here = " ".join([self.environment, inquiry.namespace, *inquiry.alert_labels.values()])
            if _words(row.target) & _NOT_PRODUCTION and not _words(here) & _NOT_PRODUCTION:
                weight = 0
        return Finding(
            component=row.component,
            kind="change",
            text=_say(inquiry, "changes.failed", what=text) if row.failed else text,
            quote=quote,
            at=row.at,
            link=row.link,
            weight=weight,
            key=row.key or _stored_key(row),
        )


@dataclass(frozen=True)
class History:
    store: Store
    language: Language
    background: Background | None  # with none, nothing is stored

    def add_to(self, diagnoser: Diagnoser) -> None:
        name = strings.plain(self.language, "changes.source")
        diagnoser.added_sources.append(lambda environment: StoredChanges(self.store, environment.name, name))
        diagnoser.observers.append(self.revise)

    async def revise(
        self, environment: Environment, inquiry: Inquiry, findings: Sequence[Finding]
    ) -> Sequence[Finding]:
        """Each change keeps the time at which it was first seen, and an incident's fix is not blamed."""
        changes = [each for each in findings if each.kind == "change" and each.key and each.at is not None]
        if not changes:
            return findings
        # The stored account comes first, so the fresh one is what remains.
        seen = {records.seen_id(environment.name, each): each for each in changes if not _is_stored(each)}
        seen = dict(list(seen.items())[: 2 * records.MOST_READ])
        try:
            times, commands = await self.store.read(
                partial(_read_stored, environment.name, inquiry, list(seen))
            )
        except StoreError:  # the source has said so
            return findings
        if self.background and (new := [each for id, each in seen.items() if id not in times]):
            keep = partial(records.add_seen, environment.name, inquiry.namespace, new)
            self.background.start(self.store.run_persistently(keep))
        known = {each.component for each in findings if not _is_stored(each)} | {inquiry.service}
        spellings = {fold(name): name for name in known if inquiry.changes_since is None}
        known |= {each.component for each in changes if each.key.startswith("webhook:")}
        subjects = {
            _stored_key(row): (row, shell.named(row.component or row.text, known) or row.component)
            for row in commands
        }
        fixes = [(row, subject) for row, subject in subjects.values() if row.incident]

        def revised(finding: Finding) -> Finding:
            if finding.kind != "change" or finding.at is None:
                return finding
            if (id := records.seen_id(environment.name, finding)) in seen:
                finding = seen[id].model_copy(update={"at": times.get(id, finding.at)})
            elif finding.key in subjects:
                subject = subjects[finding.key][1]
                finding = finding.model_copy(update={"component": subject, "weight": WEIGHT * bool(subject)})
            else:
                component = spellings.get(fold(finding.component), finding.component)
                finding = finding.model_copy(update={"component": component})
            return _unless_fix(finding, fixes, inquiry)

        return [revised(each) for each in findings]


def _read_stored(
    environment: str, inquiry: Inquiry, ids: Sequence[str], tx: Transaction
) -> tuple[dict[str, float], Sequence[ChangeRow]]:
    if not _has_table(tx):
        return {}, []
    start, end = period(inquiry)
    are_commands = col(ChangeRow.origin) == "command"
    commands = records.between(tx, environment, start - EFFECT_SECONDS, end, inquiry, are_commands)
    return records.first_times(ids, tx), commands


def _unless_fix(finding: Finding, fixes: Sequence[tuple[ChangeRow, str]], inquiry: Inquiry) -> Finding:
    for row, subject in fixes:
        if finding.key == _stored_key(row):
            sentence = "changes.fix"
        elif not finding.key.startswith("command:") and _follows(finding, row, subject):
            sentence = "changes.after_fix"
        else:
            continue
        text = _say(inquiry, sentence, what=finding.text, number=row.incident)
        return finding.model_copy(update={"text": text, "weight": 0})
    return finding


def _follows(finding: Finding, command: ChangeRow, subject: str) -> bool:
    """A deploy is somebody's own act, unless a command named its component just before."""
    is_named, is_reported = subject == finding.component, _is_stored(finding)
    if is_reported and not is_named:
        return False
    seconds = EFFECT_SECONDS if is_named and not is_reported else UNNAMED_EFFECT_SECONDS
    return command.at - EARLY_SECONDS <= (finding.at or 0) <= (command.ended_at or command.at) + seconds


def _stored_key(row: ChangeRow) -> str:
    return f"{row.origin}:{row.id[:16]}"


def _is_stored(finding: Finding) -> bool:
    """Whether it is one that only the store knows."""
    return finding.key.startswith(("webhook:", "command:"))


def _has_table(tx: Transaction) -> bool:
    """`sitrep diagnose` may meet a store that no gateway of this release has opened."""
    return sqlalchemy.inspect(tx.connection()).has_table(str(ChangeRow.__tablename__))


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", text.lower()))


def _say(inquiry: Inquiry, key: str, **values: object) -> str:
    return strings.plain(inquiry.language, key, **values)
