"""The earlier incident that a new one resembles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sqlmodel import col, select

from core.contracts.questions import Change
from core.features.history import signs
from core.features.history.signs import Likeness
from core.features.history.tables import PastIncident
from core.features.incidents.tables import Incident
from core.store.database import Transaction

OVER = ("cleared", "resolved")
MOST_COMPARED, MOST_WEIGHED = 200, 5


@dataclass(frozen=True)
class Repeat:
    new: PastIncident
    old: PastIncident
    earlier: Incident
    did_not_help: bool  # the signal had not recovered after its changes, and nobody has said otherwise

    @property
    def commands(self) -> Sequence[Change]:
        """Its fix, if all of that can be run again, one command after the other."""
        changes = self.old.outcome.changes
        is_plain = all(
            each.tool == "bash" and each.command and not each.arguments.get("run_in_background")
            for each in changes
        )
        is_in_one_place = len({each.environment for each in changes}) == 1
        return changes if is_plain and is_in_one_place and not self.did_not_help else ()

    @property
    def is_strong(self) -> bool:
        """The same lines or findings, and a responder has confirmed what fixed it."""
        return self.new.likeness in ("log", "cause") and self.old.confirmed_at is not None

    @property
    def stale_names(self) -> list[str]:
        """What the fix aimed at then, such as an instance or a commit, that has no part in this incident."""
        assert self.old.signs and self.new.signs
        aims = signs.names_in(" ".join(each.command for each in self.commands))
        return sorted(aims.intersection(self.old.signs.names).difference(self.new.signs.names))


def look_for(tx: Transaction, new: PastIncident) -> tuple[int, Likeness] | None:
    """Of the latest that are like it, the one that says most of its fix. None if they disagree."""
    if new.signs is None:
        return None
    number = col(PastIncident.incident_id)
    candidates = (
        select(number, col(PastIncident.signs))
        .join(Incident, col(Incident.id) == number)
        .where(PastIncident.signs_key == new.signs_key, number < new.incident_id)
        .where(col(Incident.state).in_(OVER))
    )
    matches = (
        (tx.get_one(PastIncident, id), likeness)
        for id, theirs in tx.exec(candidates.order_by(number.desc()).limit(MOST_COMPARED)).all()
        if theirs and (likeness := signs.likeness(new.signs, theirs))
    )
    alike = list(islice(matches, MOST_WEIGHED))
    if not alike or _disagree([old for old, _ in alike], alike[0][1]):
        return None
    best, likeness = max(alike, key=lambda each: _worth(each[0]))
    return best.incident_id, likeness


def _disagree(alike: list[PastIncident], likeness: Likeness) -> bool:
    """These signs have had several causes, so they do not tell which it is this time."""
    confirmed = [each.outcome for each in alike if each.confirmed_at]
    culprits = {each.culprit.casefold() for each in confirmed if each.culprit}
    fixes = {tuple(change.command for change in each.changes) for each in confirmed if each.changes}
    return len(culprits) > 1 or (likeness in ("signal", "alert") and len(fixes) > 1)


def _worth(past: PastIncident) -> tuple[bool, bool, int]:
    has_fix = bool(past.outcome.changes or past.outcome.fix)
    return has_fix and past.confirmed_at is not None, has_fix, past.incident_id
