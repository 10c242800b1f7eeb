"""Which browsers have turned push on."""

from sqlmodel import col, delete, or_

from core.contracts.people import Person
from core.contracts.push import Address
from core.contracts.values import Refused
from core.features.push.tables import PushSubscription
from core.sessions.signin import SignIns
from core.store.database import Store, Transaction
from core.text.strings import Language

MOST_BROWSERS = 20  # of one person
LOCK = "push"


class Subscriptions:
    def __init__(self, store: Store, signins: SignIns) -> None:
        self.exist = False
        """Kept in memory, so that an ask needs no query while there are none."""
        self._signins = signins
        store.signals.share("push", self._note)

    def add(
        self, tx: Transaction, person: Person, sign_in: str, address: Address, language: Language
    ) -> None:
        """It replaces what that browser had, under this sign-in or an earlier one."""
        tx.advisory_lock(LOCK)
        same = or_(PushSubscription.sign_in == sign_in, PushSubscription.endpoint == address.endpoint)
        if not tx.exec(delete(PushSubscription).where(same)).rowcount:
            others = [holder for _, holder in self.current(tx) if holder.key == person.key]
            if len(others) >= MOST_BROWSERS:
                raise Refused("push.too_many_browsers", most=MOST_BROWSERS)
        tx.insert(PushSubscription, {"sign_in": sign_in, "language": language, **address.model_dump()})
        tx.after_commit(self._note, True)

    def remove(self, tx: Transaction, **equal: str) -> None:
        tx.advisory_lock(LOCK)
        tx.exec(delete(PushSubscription).filter_by(**equal))
        tx.after_commit(self._note, tx.exists(PushSubscription))

    def current(self, tx: Transaction) -> list[tuple[PushSubscription, Person]]:
        """Each with its holder. It deletes those whose sign-in or access has ended."""
        tx.advisory_lock(LOCK)
        rows = tx.rows(PushSubscription)
        holders = self._signins.holders(tx, [row.sign_in for row in rows])
        if ended := [row.sign_in for row in rows if row.sign_in not in holders]:
            tx.exec(delete(PushSubscription).where(col(PushSubscription.sign_in).in_(ended)))
            tx.after_commit(self._note, bool(holders))
        return [(row, holders[row.sign_in]) for row in rows if row.sign_in in holders]

    def look_for_any(self, tx: Transaction) -> None:
        """It never turns `exist` off, since its snapshot may be older than a signal."""
        if not self.exist and tx.value(PushSubscription, "sign_in"):
            self.exist = True

    def _note(self, exist: bool) -> None:
        self.exist = exist
