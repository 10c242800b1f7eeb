"""The Knowledge page: the documents that its visitor may read, and one of them."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from bot.web.auth import Auth
from bot.web.language import language_of
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.values import NotFound
from core.features.knowledge.commands import PATH
from core.features.knowledge.documents import EVERYONE
from core.features.knowledge.library import Library, may_read
from core.features.knowledge.stored import may_change


@dataclass(frozen=True)
class KnowledgePages:
    config: Config
    library: Library
    auth: Auth

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, page(self.index)), web.get(f"{PATH}/document", page(self.document))]

    async def index(self, request: web.Request) -> web.Response:
        caller = await self.auth.visitor(request)
        await self.library.stored.catch_up()
        named = dict.fromkeys([EVERYONE, *self.config.teams, *self.library.stored.by_team])
        teams = [team for team in named if may_read(caller.person, team)]
        await self.library.current(teams)
        groups = [(self.library.last(team), may_change(caller.person, team)) for team in teams]
        return render(request, "document_list.html", caller, groups=groups)

    async def document(self, request: web.Request) -> web.Response:
        """With no name, the form for a new one."""
        caller = await self.auth.visitor(request)
        team, name = request.query.get("team", EVERYONE), request.query.get("name", "")
        is_readable = may_read(caller.person, team)
        collections = await self.library.current([team] * is_readable)
        found = next(filter(None, (each.named(name) for each in collections if name)), None)
        if "stored" in request.query and collections:  # one whose place a file has taken
            found = collections[0].stored.get(name)
        if not is_readable or (name and not found):
            raise NotFound("knowledge.no_document", name=name[:100])
        return render(
            request,
            "knowledge_document.html",
            caller,
            team=team,
            document=found,
            text=await asyncio.to_thread(lambda: found.text if found else ""),
            problem=found and found.problem_in(language_of(request)),
            may_change=may_change(caller.person, team) and not (found and found.path),
        )
