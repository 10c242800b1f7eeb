"""An incident's postmortem, as a page and as a file, for anyone signed in."""

from dataclasses import dataclass

from aiohttp import web
from pydantic import BaseModel

from bot.api.bodies import Number
from bot.features.postmortems.api import incident_of
from bot.web.api import read_query
from bot.web.auth import Auth
from bot.web.pages import page, render
from core.contracts.values import NotFound
from core.features.incidents.cards import heading
from core.features.incidents.records import label
from core.features.postmortems import drafts, items
from core.features.postmortems.tables import Postmortem
from core.store.database import Store, Transaction
from core.store.tables import Session

PATH = "/incidents/{number:[0-9]{1,9}}/postmortem"


class FileQuery(BaseModel):
    version: Number | None = None


@dataclass(frozen=True)
class PostmortemPages:
    store: Store
    auth: Auth

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, page(self.show)), web.get(f"{PATH}.md", page(self.download))]

    async def show(self, request: web.Request) -> web.Response:
        caller, number = await self.auth.visitor(request), int(request.match_info["number"])
        incident = await self.store.read(lambda tx: incident_of(tx, number))
        if incident.merged_into:
            raise web.HTTPSeeOther(f"/incidents/{incident.merged_into}/postmortem")
        return render(request, "postmortem.html", caller, number=number, heading=heading(incident))

    async def download(self, request: web.Request) -> web.Response:
        await self.auth.visitor(request)
        number, version = int(request.match_info["number"]), read_query(request, FileQuery).version

        def read(tx: Transaction) -> str:
            incident = incident_of(tx, number)
            row = tx.get(Postmortem, (number, version)) if version else drafts.latest(tx, number)
            if row is None:
                raise NotFound("postmortem.not_drafted", number=number)
            language = tx.get_one(Session, incident.session_id).language
            return f"{row.text}\n{items.section(tx, incident.merged_into or number, language)}\n"

        name = f"{label(number)}-postmortem{f'-v{version}' if version else ''}.md"
        return web.Response(
            text=await self.store.read(read),
            content_type="text/markdown",
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )
