"""The list of incidents and each one's page, for anyone signed in."""

import asyncio
from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, Field

from bot.web.api import answer, endpoint, read_query
from bot.web.auth import Auth
from bot.web.console import Composer
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.values import (
    NotFound,
)
from core.diagnosis.cards import details
from core.features.incidents import cards, records, timeline
from core.features.incidents.tables import Incident
from core.sessions.hooks import AllSessionHooks
from core.store.database import Store, Transaction
from core.store.tables import File, Session
from core.text.markdown import to_html

PATH = "/incidents/{number:[0-9]{1,9}}"
MOST_LINES, MOST_ALERTS = 100, 50

Number = Annotated[int, Field(ge=1, lt=10**9)]


class PageQuery(BaseModel):
    merged: Number | None = None  # the incident whose address led here


class IncidentPages:
    def __init__(
        self, config: Config, store: Store, session_hooks: AllSessionHooks, auth: Auth, composer: Composer
    ) -> None:
        self._config = config
        self._store = store
        self._session_hooks = session_hooks
        self._auth = auth
        self._composer = composer

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/incidents", page(self.index)),
            web.get(PATH, page(self.show)),
            web.get(f"{PATH}/conversation", page(self.conversation)),
            web.get(f"{PATH}/timeline.json", endpoint(self.latest_lines)),
            web.get(f"{PATH}/findings.json", endpoint(self.findings)),
            web.get(f"{PATH}/timeline.md", page(self.timeline)),
            web.get(f"{PATH}/chart.png", endpoint(self.chart)),
        ]

    async def index(self, request: web.Request) -> web.Response:
        return render(request, "incident_list.html", await self._auth.visitor(request))

    async def show(self, request: web.Request) -> web.Response:
        caller = await self._auth.visitor(request)
        incident, merged = await self._incident(request), read_query(request, PageQuery).merged
        if incident.merged_into:
            # The browser keeps an anchor such as #T3, which still means a result of the merged one.
            raise web.HTTPSeeOther(f"/incidents/{incident.merged_into}?merged={merged or incident.id}")
        earlier = await self._store.read(lambda tx: tx.get(Incident, merged)) if merged else None
        return self._composer.render(
            request,
            "incident.html",
            caller,
            session_id=incident.session_id,
            number=incident.id,
            heading=cards.heading(incident),
            address=records.page_url(self._config, incident.id),
            merged=earlier if earlier and earlier.merged_into else None,
        )

    async def conversation(self, request: web.Request) -> web.Response:
        """What was said in an incident before it was merged."""
        caller = await self._auth.visitor(request)
        incident = await self._incident(request)
        if not incident.merged_into:
            raise web.HTTPSeeOther(f"/incidents/{incident.id}")
        return self._composer.render(
            request,
            "merged_incident.html",
            caller,
            session_id=incident.session_id,
            heading=cards.heading(incident),
            into=incident.merged_into,
        )

    async def latest_lines(self, request: web.Request) -> web.Response:
        """The end of the timeline, for the page."""
        await self._auth.require(request)
        incident = await self._incident(request)
        found = await self._store.read(
            lambda tx: timeline.entries(
                self._session_hooks, tx, tx.get_one(Session, incident.session_id), MOST_ALERTS
            )
        )
        lines = await asyncio.to_thread(
            lambda: [{"at": at, "html": to_html(text)} for at, text in found[-MOST_LINES:]]
        )
        return answer({"lines": lines, "earlier": len(found) - len(lines)})

    async def findings(self, request: web.Request) -> web.Response:
        """All that the card leaves out, for the page."""
        await self._auth.require(request)
        incident = await self._incident(request)
        if (moved := incident.moved) is None:
            return answer({"html": ""})
        language = await self._store.read(lambda tx: tx.get_one(Session, incident.session_id).language)
        html = await asyncio.to_thread(lambda: to_html(details(moved, language, self._config.timezone)))
        return answer({"html": html})

    async def timeline(self, request: web.Request) -> web.Response:
        await self._auth.visitor(request)
        incident = await self._incident(request)

        def write(tx: Transaction) -> str:
            session = tx.get_one(Session, incident.session_id)
            return timeline.markdown(self._session_hooks, tx, incident, session, self._config)

        return web.Response(text=await self._store.read(write), content_type="text/markdown")

    async def chart(self, request: web.Request) -> web.Response:
        await self._auth.require(request)
        chart_id = (await self._incident(request)).chart_id
        file = await self._store.read(lambda tx: tx.get(File, chart_id)) if chart_id else None
        if file is None:
            raise NotFound("incident.chart_not_found", "no_chart")
        return web.Response(body=file.content, content_type=file.media_type)

    async def _incident(self, request: web.Request) -> Incident:
        number = int(request.match_info["number"])
        incident = await self._store.read(lambda tx: tx.get(Incident, number))
        if incident is None:
            raise NotFound("incident.not_found", "no_incident", name=records.label(number))
        return incident
