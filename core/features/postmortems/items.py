"""Action items: adding and changing them, and finding those that a recurrence has left open."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlmodel import col, or_, select

from core.contracts.messages import Place
from core.contracts.people import Directory, Person
from core.contracts.values import Invalid, NeedsResponder, NotFound, TooMany
from core.features.history.tables import PastIncident
from core.features.incidents import readers
from core.features.incidents.labels import service_of
from core.features.incidents.records import UNRESOLVED, alerts_of, label, lock
from core.features.incidents.tables import Incident
from core.features.postmortems.drafts import require_responder
from core.features.postmortems.tables import ActionItem, ItemState
from core.sessions import audit
from core.sessions.hooks import AllSessionHooks
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import fold, shorten
from core.text.redaction import Redactor
from core.text.strings import Language, strings

MOST_CHARS, OWNER_CHARS, MOST_ITEMS, MOST_REDRAWN = 300, 60, 50, 10
ME = ("", "me", "我")


@dataclass(frozen=True, eq=False)
class Items:
    service_label: str
    directory: Directory
    redactor: Redactor
    session_hooks: AllSessionHooks

    def add(
        self, tx: Transaction, session: Session, by: Person, text: str, owner: Person | str
    ) -> ActionItem:
        """The session is locked. An item that is already open with this owner is not added twice."""
        require_responder(by)
        if not 0 < len(text := self._clean(text)) <= MOST_CHARS:
            raise Invalid("actions.length", most=MOST_CHARS)
        (name, key), others = self._owner(owner, by), tx.rows(ActionItem, session_id=session.id)
        for other in others:
            if (fold(other.text), other.owner, other.state) == (fold(text), name, "open"):
                return other
        if len(others) >= MOST_ITEMS:
            raise TooMany("actions.too_many", most=MOST_ITEMS)
        item = ActionItem(
            incident_id=session.incident or 0,
            session_id=session.id,
            text=text,
            owner=name,
            owner_key=key,
            changed_by=by.name,
        )
        tx.add(item)
        self._changed(tx, session, item, by)
        return item

    def get(self, tx: Transaction, by: Person, id: int, places: Sequence[Place] = ()) -> ActionItem:
        """One that this person may change, with its session locked."""
        if (item := tx.get(ActionItem, id)) is None or not readers.may_tell(
            tx, self.directory, item.incident_id, places
        ):
            raise NotFound("actions.no_such", number=id)
        lock(tx, item.incident_id)
        tx.refresh(item)
        if not self.may_change(by, item):
            raise NeedsResponder("actions.not_yours", number=id)
        return item

    def change(
        self,
        tx: Transaction,
        item: ActionItem,
        by: Person,
        state: ItemState | None,
        owner: Person | str | None,
    ) -> None:
        if owner is not None:
            item.owner, item.owner_key = self._owner(owner, by)
        item.state, item.changed_by, item.changed_at = state or item.state, by.name, time.time()
        self._changed(tx, tx.get_one(Session, item.session_id), item, by)

    def may_change(self, person: Person, item: ActionItem) -> bool:
        return person.responds or item.owner_key in self.directory.keys(person)

    def left_open(self, tx: Transaction, incident: Incident, place: Place) -> list[ActionItem]:
        """Of earlier incidents with its alert and service, or with its findings."""
        if not tx.value(ActionItem, "id", state="open"):  # the usual case, in a storm too
            return []
        like = _alike(tx, incident.id)
        found = tx.exec(
            select(ActionItem, like)
            .join(Incident, col(Incident.id) == ActionItem.incident_id)
            .where(ActionItem.state == "open", Incident.id < incident.id)
            .where(or_(like, Incident.kind == incident.kind), *readers.limits(self.directory, [place]))
            .order_by(col(ActionItem.id).desc())
        ).all()
        numbers = {incident.id, *(item.incident_id for item, _ in found)} if found else ()
        services = {number: self._services(tx, number) for number in numbers}
        return [
            item for item, is_like in found if is_like or services[item.incident_id] & services[incident.id]
        ]

    def _services(self, tx: Transaction, number: int) -> set[str]:
        return {service_of(alert, self.service_label) for alert in alerts_of(tx, number, 10)} or {""}

    def _changed(self, tx: Transaction, session: Session, item: ActionItem, by: Person) -> None:
        tx.flush()
        session.updated_at = item.changed_at
        audit.note_session(tx, session, by, "action_item", f"#{item.id} {item.state} {item.owner}")
        incident = tx.get_one(Incident, item.incident_id)
        again = select(Incident.id).where(col(Incident.state).in_(UNRESOLVED), Incident.id > incident.id)
        again = again.where(or_(Incident.kind == incident.kind, _alike(tx, incident.id)))
        for number in tx.exec(again.order_by(col(Incident.id).desc()).limit(MOST_REDRAWN)).all():
            theirs = lock(tx, number)[1]
            for hooks in self.session_hooks:
                hooks.subject_changed(tx, theirs)

    def _owner(self, typed: Person | str, by: Person) -> tuple[str, str]:
        """A name and a key. Someone who is not a member, such as a vendor, can own an item too."""
        if isinstance(typed, Person):
            return self._clean(typed.name), typed.key
        if len(name := self._clean(typed).lstrip("@＠")) > OWNER_CHARS:
            raise Invalid("actions.owner_length", most=OWNER_CHARS)
        if fold(name) in (*ME, fold(by.name)):
            return by.name, by.key
        named = [
            person
            for person in self.directory.listed()
            if fold(name)
            in (fold(person.name), *(fold(e).partition(":")[2] for e in self.directory.keys(person)))
        ]
        return (named[0].name, named[0].key) if len(named) == 1 else (name, "")

    def _clean(self, text: str) -> str:
        return " ".join(re.sub("[\0\u200b]", "", self.redactor.redact(text)).split())


def _alike(tx: Transaction, number: int) -> ColumnElement[bool]:
    """The incidents that it is like or that are like it, also by way of others."""
    key = tx.value(PastIncident, "signs_key", incident_id=number)
    columns = select(PastIncident.incident_id, PastIncident.like_id)
    links = tx.exec(columns.filter_by(signs_key=key).order_by(col(PastIncident.incident_id))) if key else ()
    first: dict[int, int] = {}
    for each, like in links:
        first[each] = first.get(like, like) if like else each
    return col(Incident.id).in_([each for each in first if first[each] == first.get(number)])


def line(
    item: ActionItem, language: Language, *, with_incident: bool = False, chars: int = MOST_CHARS
) -> str:
    state = strings.plain(language, f"actions.state_{item.state}")
    said = strings.markdown(
        language,
        "actions.line",
        number=item.id,
        text=shorten(item.text, chars),
        owner=item.owner,
        state=state,
    )
    return f"- {said} · {label(item.incident_id)}" if with_incident else f"- {said}"


def section(tx: Transaction, number: int, language: Language) -> str:
    """It ends a postmortem wherever one is shown, so its states are never stale."""
    lines = "\n".join(line(item, language) for item in tx.rows(ActionItem, incident_id=number))
    none = strings.markdown(language, "actions.none_yet", number=number)
    return f"## {strings.markdown(language, 'postmortem.head_actions')}\n\n{lines or none}"
