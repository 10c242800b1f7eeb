"""The API's routes for members and requests for access."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from aiohttp import web
from pydantic import Field

from bot.api.bodies import Body
from bot.api.server import Api
from bot.api.table import Call, Route, route, routes_of
from bot.web.api import answer, endpoint, read_body
from core.contracts.config import Role
from core.contracts.messages import Sender
from core.contracts.values import NotFound, Refused, Value
from core.features.members.members import NAME_CHARS, Members
from core.features.members.requests import Requests
from core.features.members.rights import Rights
from core.features.members.tables import AccessRequest, MemberRow
from core.text.strings import strings

PLACE = "console"  # in the audit trail

Name = Annotated[str, Field(max_length=200)]
Teams = Annotated[tuple[Name, ...], Field(max_length=500)]


class Nothing(Body):
    pass


class RoleAndTeams(Body):
    role: Role
    teams: Teams = ()


class NewMember(RoleAndTeams):
    member: Name = Field(description="PLATFORM:ID")
    name: Annotated[str, Field(max_length=NAME_CHARS)] = ""


class MemberChange(Body):
    member: Name = Field(description="A stored member's name, or PLATFORM:ID")
    role: Role | None = Field(description="null removes them")
    teams: Teams = ()


class Decision(Body):
    access_request_id: Name
    grant: bool


class MemberLine(Value):
    member: str
    name: str
    role: Role | None
    teams: list[str]
    rights: str  # the role and teams, in words
    from_settings: bool = False
    suspended: bool = False
    changed_by: str = ""
    changed_at: float | None = None


class RequestLine(Value):
    access_request_id: str
    member: str
    name: str
    rights: str
    asked_at: float


class MemberList(Value):
    members: list[MemberLine]
    requests: list[RequestLine]


class MemberResult(Value):
    message: str


ADD = Route(
    "/safari/member/add",
    "Store a member, after their platform has been asked who they are.",
    NewMember,
    MemberResult,
)


@dataclass(frozen=True)
class MemberRoutes:
    api: Api
    members: Members
    requests: Requests

    def adding(self) -> web.RouteDef:
        """It calls the platform between two transactions."""
        return web.post(ADD.path, endpoint(self._add))

    @route("member/list", mode="read")
    def list_members(self, call: Call, body: Nothing) -> MemberList:
        """Every member, and the open requests for access. For admins."""
        self.members.require_admin(call.person)
        stored = [
            MemberLine(
                **row.model_dump(exclude={"key"}),
                member=row.key,
                rights=Rights(row.role, row.teams).describe(call.language),
            )
            for row in call.tx.rows(MemberRow)
        ]
        fixed = [
            MemberLine(
                **each.model_dump(include={"name", "role", "teams"}),
                member=each.key,
                rights=Rights(each.role, each.teams).describe(call.language),
                from_settings=True,
            )
            for each in call.directory.listed()
            if each.key not in call.directory.stored
        ]
        requests = [
            RequestLine(
                access_request_id=row.id,
                member=row.person,
                name=row.name,
                rights=Rights(row.role, row.teams).describe(call.language),
                asked_at=row.asked_at,
            )
            for row in call.tx.rows(AccessRequest, state="open")
        ]
        return MemberList(
            members=[*sorted(stored, key=lambda each: each.name.casefold()), *fixed],
            requests=sorted(requests, key=lambda each: each.asked_at),
        )

    @route("member/set", mode="urgent")
    def set_member(self, call: Call, body: MemberChange) -> MemberResult:
        """Set a stored member's role and all their teams, or remove them. For admins."""
        self.members.require_admin(call.person)
        self.members.refuse_if_fixed(key := self.members.key_of(call.tx, body.member))
        if call.tx.get(MemberRow, key) is None:
            raise NotFound("members.nobody", name=body.member)
        return self._change(key, "", Rights(body.role, body.teams if body.role else ()), call)

    @route("member/ask")
    def ask_for_access(self, call: Call, body: RoleAndTeams) -> MemberResult:
        """Ask the admins for a role and teams."""
        wanted = Rights(body.role, body.teams)
        is_told = self.requests.ask(call.tx, call.person, wanted, self.members.platforms.page(PLACE))
        key = "members.asked" if is_told else "members.asked_in_console"
        return MemberResult(message=strings.plain(call.language, key, rights=wanted.describe(call.language)))

    @route("member/decide")
    def decide(self, call: Call, body: Decision) -> MemberResult:
        """Grant or decline a request for access. For admins."""
        row = self.requests.decide(call.tx, call.person, body.access_request_id, PLACE, grant=body.grant)
        key = f"members.request_{row.state}"
        return MemberResult(message=strings.plain(call.language, key, by=row.decided_by))

    async def _add(self, request: web.Request) -> web.Response:
        person, body = await self.api.auth.require(request), await read_body(request, NewMember)
        key = await self.api.run(request, person, partial(self._new_key, body.member), "read")
        platform, _, id = key.partition(":")
        found = await self.members.identify(platform, Sender(id=id))
        change = partial(self._change, key, body.name or found.name, Rights(body.role, body.teams))
        return answer((await self.api.run(request, person, change, "write")).model_dump())

    def _new_key(self, who: str, call: Call) -> str:
        self.members.require_admin(call.person)
        self.members.refuse_if_fixed(key := self.members.key_of(call.tx, who))
        if row := call.tx.get(MemberRow, key):
            raise Refused("members.exists", name=row.name)
        return key

    def _change(self, key: str, name: str, rights: Rights, call: Call) -> MemberResult:
        before = self.members.rights_of(key).describe(call.language)
        name = self.requests.change(call.tx, call.person, key, name, rights, PLACE)
        now = rights.describe(call.language)
        return MemberResult(
            message=strings.plain(call.language, "members.saved", name=name, now=now, before=before)
        )


ROUTES = [*routes_of(MemberRoutes), ADD]
