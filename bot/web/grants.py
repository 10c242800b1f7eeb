"""The page on which a person gives, replaces or removes their own key or OAuth grant for an MCP server."""

from collections.abc import Sequence

from aiohttp import web
from pydantic import BaseModel

from bot.web.api import answer, endpoint, read_body
from bot.web.auth import Auth, Caller
from bot.web.language import explain
from bot.web.pages import page, render
from core.console.grants import GrantAsks
from core.contracts.config import Config
from core.contracts.people import Person
from core.contracts.tool_servers import LONGEST_KEY, SHORTEST_KEY, NotGranted, ToolServer, page_of, servers_of
from core.contracts.tools import Toolset
from core.contracts.values import (
    Forbidden,
    Invalid,
    NeedsAccess,
    NotFound,
    Refused,
)
from core.sessions import rights
from core.store.database import Store
from core.text.formats import one_line
from core.text.redaction import Redactor


class Key(BaseModel):
    key: str


class Grants:
    def __init__(
        self,
        config: Config,
        store: Store,
        redactor: Redactor,
        toolsets: Sequence[Toolset],
        grant_asks: GrantAsks,
        auth: Auth,
    ) -> None:
        self._config = config
        self._store = store
        self._redactor = redactor
        self._grant_asks = grant_asks
        self._auth = auth
        self._servers = {name: each for name, each in servers_of(toolsets).items() if each.auth != "none"}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/grants", page(self.show_all)),
            web.get("/grants/{server}", page(self.show)),
            web.get("/grants/{server}/{issuer}/callback", page(self.oauth_callback), allow_head=False),
            web.post("/grants/{server}/key", endpoint(self.save_key)),
            web.post("/grants/{server}/authorise", endpoint(self.authorise)),
            web.post("/grants/{server}/continue", endpoint(self.resume)),
            web.post("/grants/{server}/remove", endpoint(self.remove)),
        ]

    async def show_all(self, request: web.Request) -> web.Response:
        caller = await self._auth.visitor(request)
        theirs = [each for each in self._servers.values() if await _may_see(each, caller.person)]
        return await self._render(request, caller, theirs)

    async def show(self, request: web.Request) -> web.Response:
        caller = await self._auth.visitor(request)
        return await self._render(request, caller, [await self._server(request, caller)])

    async def oauth_callback(self, request: web.Request) -> web.Response:
        caller = await self._auth.visitor(request)
        server = await self._server(request, caller, "oauth")
        try:
            url = self._config.public_url + request.raw_path
            await server.finish_oauth(caller.person.key, caller.csrf_token, url)
        except NotGranted as refusal:
            return await self._render(request, caller, [server], explain(request, self._problem(refusal)))
        raise web.HTTPSeeOther(page_of(server.name))

    async def save_key(self, request: web.Request) -> web.Response:
        caller = await self._checked_caller(request)
        server = await self._server(request, caller, "key")
        try:
            await server.give_key(caller.person.key, (await read_body(request, Key)).key)
        except NotGranted as refusal:
            raise self._problem(refusal) from None
        return await self._resume(caller.person, server)

    async def authorise(self, request: web.Request) -> web.Response:
        caller = await self._checked_caller(request)
        server = await self._server(request, caller, "oauth")
        try:
            return answer({"next": await server.begin_oauth(caller.person.key, caller.csrf_token)})
        except NotGranted as refusal:
            raise self._problem(refusal) from None

    async def resume(self, request: web.Request) -> web.Response:
        caller = await self._checked_caller(request)
        server = await self._server(request, caller)
        if not await server.is_granted(caller.person.key):
            raise Refused("grants.problem_missing", "missing")
        return await self._resume(caller.person, server)

    async def remove(self, request: web.Request) -> web.Response:
        caller = await self._checked_caller(request)
        server = await self._server(request, caller)
        try:
            await server.remove_grant(caller.person.key)
        except NotGranted as refusal:
            raise self._problem(refusal) from None
        return answer({"next": "/grants"})

    async def _resume(self, person: Person, server: ToolServer) -> web.Response:
        resumed = await self._store.run(lambda tx: self._grant_asks.resume(tx, person, server.name))
        return answer({"next": page_of(server.name) + "?resumed" * bool(resumed)})

    async def _checked_caller(self, request: web.Request) -> Caller:
        await self._auth.require(request)
        return await self._auth.visitor(request)

    async def _server(self, request: web.Request, caller: Caller, auth_kind: str = "") -> ToolServer:
        server = self._servers.get(request.match_info["server"])
        if server is None or auth_kind not in ("", server.auth):
            raise NotFound("grants.problem_no_such_server", "no_such_server")
        if not caller.csrf_token:
            raise Forbidden("grants.problem_needs_browser", "needs_browser")
        if not (
            rights.may_use_tools(caller.person, server.team)
            if auth_kind
            else await _may_see(server, caller.person)
        ):
            raise NeedsAccess("grants.problem_not_in_team", "not_in_team", team=server.team)
        return server

    async def _render(
        self, request: web.Request, caller: Caller, servers: list[ToolServer], problem: str = ""
    ) -> web.Response:
        shown = [await self._described(caller.person, server) for server in servers]
        values = {"servers": shown, "problem": problem, "resumed": "resumed" in request.query}
        return render(request, "grants.html", caller, status=400 if problem else 200, **values)

    async def _described(self, person: Person, server: ToolServer) -> dict[str, object]:
        return {
            "name": server.name,
            "auth": server.auth,
            "help_url": server.help_url,
            "path": page_of(server.name),
            "granted": await server.is_granted(person.key),
            "waiting": await self._store.read(lambda tx: self._grant_asks.sessions(tx, person, server.name)),
        }

    def _problem(self, refusal: NotGranted) -> Invalid:
        reason, detail = refusal.reason, one_line(self._redactor.redact(refusal.detail), 500)
        return Invalid(
            f"grants.problem_{reason}", reason, detail=detail, least=SHORTEST_KEY, most=LONGEST_KEY
        )


async def _may_see(server: ToolServer, person: Person) -> bool:
    """Someone who has left its team can still remove their grant."""
    return rights.may_use_tools(person, server.team) or await server.is_granted(person.key)
