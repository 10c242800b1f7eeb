"""Creating, pinning, sharing and deleting sessions."""

import hashlib
import secrets
from dataclasses import dataclass

from core.console.listing import MOST_PINNED
from core.contracts.config import Config
from core.contracts.tools import Environments
from core.contracts.values import Invalid, NeedsAccess, NeedsResponder, Refused
from core.intake.questions import TITLE_CHARS
from core.runtime.workspaces import Workspaces
from core.sessions import audit, rights
from core.sessions import records as sessions
from core.sessions.access import Viewer
from core.sessions.deletion import Eraser
from core.sessions.events import TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import FORKED
from core.sessions.signin import SignIns
from core.sessions.turns import Turns
from core.store.tables import (
    Event,
    Reader,
    Session,
)
from core.text.formats import new_id, one_line
from core.text.redaction import Redactor
from core.text.strings import Language


@dataclass(frozen=True)
class Start:
    entry_kind: str
    language: Language
    team: str | None
    environment: str | None  # None: the default
    request_id: str | None


def already_created(viewer: Viewer, start: Start, source_id: str | None = None) -> Session | None:
    """The session that an earlier try of this request made. `source_id` is that of a fork."""
    if not (start.request_id and viewer.tx.get(Session, _id_for(viewer, start))):
        return None
    made = viewer.to_read(_id_for(viewer, start))
    sources = [row.data["session_id"] for row in viewer.tx.rows(Event, session_id=made.id, kind=FORKED)]
    wanted = (start.team, start.environment or made.environment, [source_id] if source_id else [])
    if (made.first_team, made.environment, sources) != wanted:
        raise Refused("console.reused_request")
    return made


@dataclass(frozen=True, eq=False)
class SessionAdmin:
    config: Config
    redactor: Redactor
    signins: SignIns
    environments: Environments
    session_hooks: AllSessionHooks
    workspaces: Workspaces
    eraser: Eraser
    turns: Turns

    def create(self, viewer: Viewer, start: Start) -> Session:
        person = viewer.person
        if start.team is not None and start.team not in self.config.teams:
            raise Invalid(
                "binding.no_such_team",
                name=one_line(start.team, 60),
                names=", ".join(self.teams(viewer)) or "-",
            )
        if not rights.may_bind_team(person, start.team):
            raise NeedsAccess("binding.not_your_team", team=start.team)
        if start.environment is not None:
            self._check_environment(viewer, start.environment, start.team)
        environment = start.environment or self.config.default_environment
        session = Session(
            id=_id_for(viewer, start),
            entry_kind=start.entry_kind,
            creator=person.key,
            audience="everyone" if start.team else "creator",
            language=start.language,
            environment=environment,
            team=start.team or self.environments.owner_of(environment),
            first_team=start.team,
        )
        viewer.tx.add(session)
        return session

    def teams(self, viewer: Viewer) -> list[str]:
        return [team for team in self.config.teams if rights.may_bind_team(viewer.person, team)]

    def rename(self, viewer: Viewer, session: Session, title: str) -> None:
        session.title, session.titled = one_line(self.redactor.redact(title), TITLE_CHARS), True
        session.auto_titled = False

    def share_url(self, viewer: Viewer, session: Session) -> str | None:
        token = self.signins.share_token(session.id, session.share_nonce)
        return f"{self.config.session_url(session.id)}#share_token={token}" if session.share_nonce else None

    def _check_environment(self, viewer: Viewer, name: str, team: str | None) -> None:
        environments, person = self.environments, viewer.person
        if (environment := environments.get(name)) is None:
            names = [
                each.name for each in environments.values() if rights.may_bind_environment(person, each.team)
            ]
            raise Invalid(
                "binding.no_such_environment", name=one_line(name, 60), names=", ".join(names) or "-"
            )
        if not rights.may_bind_environment(person, environment.team):
            raise NeedsAccess("binding.not_your_environment", environment=name, team=environment.team)
        if team and environment.team not in (None, team):
            raise Invalid("console.other_team", environment=name, team=environment.team)
        if environment.problem:
            raise Refused("binding.problem", environment=name, problem=environment.problem)

    def remove(self, viewer: Viewer, session: Session) -> None:
        tx = viewer.tx
        if self.session_hooks.profile(session).protected:
            raise Refused("console.incident_stays")
        if session.audience == "group" and not rights.may_rebind(
            viewer.person, self.environments.owner_of(session.environment)
        ):
            raise NeedsResponder("binding.responders_only", environment=session.environment)
        self._stop(viewer, session)
        for hooks in self.session_hooks:
            hooks.session_deleting(tx, session, viewer.person)
        self.eraser.erase(tx, session)
        tx.after_commit(self.workspaces.remove_soon, session.id)
        audit.note_session(tx, session, viewer.person, "deleted")

    def _stop(self, viewer: Viewer, session: Session) -> None:
        """Needs the same rights as stopping the turn and withdrawing the queued messages."""
        if (turn := self.turns.current_turn(viewer.tx, session)) is None:
            return
        if not rights.may_control_turn(viewer.person, turn.start.author):
            raise NeedsResponder("commands.not_your_turn", name=turn.start.author.name)
        for author in (row.person for row in sessions.queued(viewer.tx, session)):
            if author.key not in viewer.keys:
                raise Refused("console.others_queued", name=author.name)
        self.turns.cut_short(viewer.tx, session, turn, [TurnEnded(outcome="stopped", by=viewer.person)])
        if session.turn_id:  # its side turn
            self._stop(viewer, session)


def pin(viewer: Viewer, session: Session, *, pinned: bool) -> None:
    key = {"session_id": session.id, "person": viewer.person.key}
    pins = {row.session_id for row in viewer.tx.rows(Reader, person=viewer.person.key, pinned=True)}
    if pinned and len(pins | {session.id}) > MOST_PINNED:
        raise Refused("console.too_many_pins", most=MOST_PINNED)
    viewer.tx.put(Reader, key, pinned=pinned)


def mark_read(viewer: Viewer, session: Session) -> None:
    viewer.tx.put(Reader, {"session_id": session.id, "person": viewer.person.key}, read_seq=session.last_seq)


def share(viewer: Viewer, session: Session, *, shared: bool) -> None:
    """The link stays the same while it is shared, and sharing it again makes a new link."""
    if shared != bool(session.share_nonce):
        session.share_nonce = secrets.token_hex(16) if shared else ""
        audit.note_session(viewer.tx, session, viewer.person, "shared" if shared else "unshared")


def _id_for(viewer: Viewer, start: Start) -> str:
    if start.request_id is None:
        return new_id("s")
    return "s_" + hashlib.sha256(f"{viewer.person.key}\n{start.request_id}".encode()).hexdigest()[:20]
