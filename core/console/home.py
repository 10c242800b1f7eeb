"""What a person sees first: asks that need them, open incidents, and what is up or down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import ColumnElement
from sqlmodel import col, or_, select
from sqlmodel.sql.expression import Select

from core.console.entries import Asking
from core.console.managing import SessionAdmin
from core.console.transcripts import Transcripts
from core.contracts.config import Config, Role
from core.contracts.model import Model
from core.contracts.tool_servers import ToolServer, page_of, servers_of
from core.contracts.tools import Environments, Toolset
from core.contracts.values import Value
from core.contracts.views import DraftLine, IncidentLine, PageLine, Service
from core.delivery.platforms import Platforms
from core.plugin import ViewHooks
from core.sessions import rights
from core.sessions.access import Viewer, readable_conditions
from core.sessions.asks import Asks
from core.sessions.events import AskOpened
from core.sessions.log import read_turn
from core.sessions.turn import Turn
from core.store.tables import Ask, Session
from core.text.redaction import Redactor
from core.text.strings import Language

MOST_ASKS = 50


class Need(Value):
    session_id: str
    title: str
    ask: Asking


class Part(Value):
    name: str
    kind: str  # "platform", or an environment's kind
    up: bool
    detail: str
    team: str | None = None


class Home(Value):
    needs_you: list[Need]  # those that lapse first
    more_needs: bool
    incidents: tuple[IncidentLine, ...] = ()
    more_incidents: bool = False
    unrouted_count: int = 0
    status_pages: tuple[PageLine, ...] = ()
    drafts: tuple[DraftLine, ...] = ()
    more_drafts: bool = False
    platforms: list[Part]
    environments: list[Part]
    agents: tuple[Service, ...] = ()
    mcp_servers: list[Service]


class Me(Value):
    key: str
    name: str
    role: Role | None
    teams: list[str]  # those that they may start a session for
    environments: list[Part]  # likewise
    default_environment: str
    model: str | None
    message_chars: int


@dataclass(frozen=True, eq=False)
class HomeView:
    config: Config
    redactor: Redactor
    platforms: Platforms
    environments: Environments
    model: Model | None
    toolsets: Sequence[Toolset]
    view_hooks: Sequence[ViewHooks]
    session_admin: SessionAdmin
    transcripts: Transcripts
    asks: Asks

    def home(self, viewer: Viewer, language: Language) -> Callable[[], Home]:
        needs = self._needs(viewer)
        added = {
            name: value
            for hooks in self.view_hooks
            for name, value in hooks.home_fields(viewer, language).items()
        }
        platforms = [
            Part(
                name=name,
                kind="platform",
                up=self.platforms.health_of(name).connected,
                detail=self.redactor.redact(self.platforms.health_of(name).detail),
            )
            for name, each in self.platforms.items()
            if not each.capabilities.session_pages
        ]
        servers = [
            self._service(viewer, each, page_of(name) if _may_grant(viewer, each) else None)
            for name, each in servers_of(self.toolsets).items()
        ]
        return lambda: Home(
            needs_you=[
                Need(
                    session_id=session.id,
                    title=session.title,
                    ask=next(self.transcripts.of_turn(session, turn).ask(asked)),
                )
                for session, turn, asked in needs[:MOST_ASKS]
            ],
            more_needs=len(needs) > MOST_ASKS,
            platforms=platforms,
            environments=self._environments(viewer),
            mcp_servers=servers,
            **added,
        )

    def skills(self, viewer: Viewer, session: Session | None, team: str | None) -> dict[str, str]:
        if viewer.person.outsider or (session and session.agent):
            return {}
        team = session.team if session else team if team in self.session_admin.teams(viewer) else None
        return {name: line for each in self.toolsets for name, line in each.commands(team).items()}

    def me(self, viewer: Viewer) -> Me:
        person = viewer.person
        return Me(
            **person.model_dump(include={"key", "name", "role"}),
            teams=self.session_admin.teams(viewer),
            environments=[
                each for each in self._environments(viewer) if rights.may_bind_environment(person, each.team)
            ],
            default_environment=self.config.default_environment,
            model=self.model.name if self.model else None,
            message_chars=self.config.limits.message_chars,
        )

    def _needs(self, viewer: Viewer) -> list[tuple[Session, Turn, AskOpened]]:
        found: list[tuple[Session, Turn, AskOpened]] = []
        for row, session in viewer.tx.exec(_open_asks(readable_conditions(viewer))).all():
            if len(found) > MOST_ASKS:
                break
            turn = read_turn(viewer.tx, row.turn_id)
            asked = turn.ask(row.id)
            if self.asks.waits_for(viewer.person, turn, asked):
                found.append((session, turn, asked))
        return found

    def _service(self, viewer: Viewer, one: ToolServer, grant_path: str | None = None) -> Service:
        detail = self.redactor.redact(one.problem)
        return Service(name=one.name, state=one.state, detail=detail, team=one.team, grant_path=grant_path)

    def _environments(self, viewer: Viewer) -> list[Part]:
        return [
            Part(name=name, kind=each.kind, up=not each.problem, detail=each.problem, team=each.team)
            for name, each in self.environments.items()
        ]


@lru_cache(100)
def _open_asks(readable: tuple[ColumnElement[bool], ...]) -> Select[Ask, Session]:
    asks = select(Ask, Session).join(Session, col(Session.id) == Ask.session_id)
    return asks.where(Ask.state == "open", or_(*readable)).order_by(col(Ask.expires_at))


def _may_grant(viewer: Viewer, server: ToolServer) -> bool:
    return server.auth != "none" and rights.may_use_tools(viewer.person, server.team)
