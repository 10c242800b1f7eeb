"""The Members page. Anyone but an admin sees only their own access, and can ask for more."""

from dataclasses import dataclass

from aiohttp import web

from bot.web.auth import Auth
from bot.web.language import language_of
from bot.web.pages import page, render
from core.features.members.cards import PATH
from core.features.members.members import Members
from core.features.members.requests import Requests
from core.features.members.rights import ROLES, Rights
from core.text.strings import strings


@dataclass(frozen=True)
class MemberPages:
    members: Members
    requests: Requests
    auth: Auth

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, page(self.index))]

    async def index(self, request: web.Request) -> web.Response:
        caller, language = await self.auth.visitor(request), language_of(request)
        person = caller.person
        is_admin = person.role == "admin"
        offered = [role for role in ROLES if is_admin or role != "admin"]
        return render(
            request,
            "member_list.html" if is_admin else "own_access.html",
            caller,
            roles={role: strings.plain(language, f"commands.role_{role}") for role in offered},
            teams=list(self.members.config.teams),
            platforms=self.members.chat_platforms,
            rights=Rights(person.role, person.teams).describe(language),
            may_ask=self.requests.may_ask(person),
        )
