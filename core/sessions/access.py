"""One person's request, while its transaction is open, and which sessions it may reach."""

import hmac
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from sqlalchemy import ColumnElement
from sqlmodel import and_, col, select

from core.contracts.people import Directory, Person
from core.contracts.values import Forbidden, NotFound
from core.runtime.watchers import Watchers
from core.sessions import rights
from core.sessions.records import SUBAGENT
from core.sessions.signin import SignIns
from core.store.database import Transaction
from core.store.tables import Event, Reader, Session

Access = Literal["share", "chat", "manage"]


@dataclass
class Viewer:
    watchers: Watchers
    directory: Directory
    signins: SignIns
    tx: Transaction
    person: Person
    share_token: str

    @cached_property
    def keys(self) -> list[str]:
        return self.directory.keys(self.person)

    def access(self, session: Session) -> Access | None:
        if session.root:  # a subagent's session is only read, and by whoever reads its root
            access = self.access(self.tx.get_one(Session, session.root))
            hidden = access == "share" and self._is_rewound(session)
            return "share" if access and not hidden else None
        if rights.may_manage(self.person, self.keys, session):
            return "manage"
        took_part = session.audience == "group" and any(
            self.tx.value(Reader, "took_part", session_id=session.id, person=key) for key in self.keys
        )
        if rights.may_read(self.person, self.keys, session, took_part=took_part):
            return "chat"
        token = self.signins.share_token(session.id, session.share_nonce).encode()
        given = self.share_token.encode(errors="replace")
        return "share" if session.share_nonce and hmac.compare_digest(token, given) else None

    def to_read(self, session_id: str, *, lock: bool = False) -> Session:
        return self._reach(session_id, lock=lock)[0]

    def to_join(self, session_id: str, *, lock: bool = True) -> Session:
        """For one who may go on with it. Whoever follows it sees what this request changes."""
        session, access = self._reach(session_id, lock=lock)
        if access == "share":
            raise Forbidden("console.read_only")
        if lock:
            self.tx.after_commit(self.watchers.wake, session_id)
        return session

    def to_manage(self, session_id: str) -> Session:
        session = self.to_join(session_id)
        if not rights.may_manage(self.person, self.keys, session):
            raise Forbidden("console.not_manager")
        return session

    def _is_rewound(self, child: Session) -> bool:
        """Whether the turn that dispatched this subagent is out of the conversation."""
        if child.parent is None:
            return False
        starts = self.tx.rows(Event, session_id=child.parent, kind="launched", rewound=False)
        is_kept = any(each.data["job"]["id"] == child.id for each in starts)
        return not is_kept or self._is_rewound(self.tx.get_one(Session, child.parent))

    def _reach(self, session_id: str, *, lock: bool) -> tuple[Session, Access]:
        lock = lock and not session_id.startswith(SUBAGENT)
        session = self.tx.get(Session, session_id, with_for_update=lock or None)
        if session is None or (access := self.access(session)) is None:
            raise NotFound("console.no_session")
        return session, access


def readable_conditions(viewer: Viewer) -> tuple[ColumnElement[bool], ...]:
    """`rights.may_read`, as conditions. The same rights give the same objects, which may key a cache."""
    return _readable_by(tuple(viewer.keys), viewer.person.teams, viewer.person.role == "admin")


@lru_cache(100)
def _readable_by(
    keys: tuple[str, ...], teams: tuple[str, ...], is_admin: bool
) -> tuple[ColumnElement[bool], ...]:
    audience = col(Session.audience)
    usual = (audience == "everyone", *(and_(Session.creator == key, audience != "nobody") for key in keys))
    if is_admin:
        return (*usual, audience == "group")
    # NOT IN, where = would draw the planner to the audience's index, and to every group's session.
    is_group = audience.not_in(("creator", "everyone", "nobody"))
    took_part = select(Reader.session_id).where(col(Reader.person).in_(keys), col(Reader.took_part))
    ties = [*(col(Session.first_team) == team for team in teams), col(Session.id).in_(took_part)]
    return (*usual, *(and_(tie, is_group) for tie in ties))
