"""How postmortems and action items take part in an incident's card, its merging and its pruning."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, delete

from core.contracts.cards import Card
from core.contracts.messages import Place
from core.features.incidents.records import UNRESOLVED
from core.features.incidents.tables import Incident
from core.features.postmortems.drafts import end_writing
from core.features.postmortems.items import Items, line
from core.features.postmortems.tables import ActionItem, Postmortem
from core.plugin import LifecycleHooks
from core.sessions.hooks import SessionHooks
from core.store.database import Transaction
from core.store.tables import Session
from core.text.strings import Language, strings

MOST_ON_CARD, CARD_CHARS = 3, 100


@dataclass(frozen=True, eq=False)
class PostmortemSessions(SessionHooks):
    items: Items

    def subject_addition(
        self, tx: Transaction, session: Session, place: Place, language: Language
    ) -> Card | None:
        incident = tx.get(Incident, session.incident) if session.incident else None
        if not incident or incident.state not in UNRESOLVED:
            return None
        if not (found := self.items.left_open(tx, incident, place)):
            return None
        lines = [line(item, language, with_incident=True, chars=CARD_CHARS) for item in found[:MOST_ON_CARD]]
        if more := len(found) - len(lines):
            lines.append("- " + strings.markdown(language, "actions.more", count=more))
        return Card(body=strings.markdown(language, "actions.left_open") + "\n\n" + "\n".join(lines))

    def session_merged(self, tx: Transaction, old: Session, into: Session) -> None:
        if into.incident:
            tx.change(ActionItem, {"session_id": old.id}, session_id=into.id, incident_id=into.incident)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        for table in (Postmortem, ActionItem):
            tx.exec(delete(table).where(col(table.session_id).in_(session_ids)))
        return ()

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        theirs = col(ActionItem.session_id).in_(session_ids)
        return tx.exists(ActionItem, theirs, col(ActionItem.state) == "open")


class PostmortemLifecycle(LifecycleHooks):
    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        for draft in tx.rows(Postmortem, is_writing=True):
            end_writing(draft, "", tx.get_one(Session, draft.session_id).language)
        return ()
