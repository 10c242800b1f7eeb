"""The routes that are streamed: a session's events and its export."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from aiohttp import web

from bot.api import bodies
from bot.api.server import Api
from bot.api.table import Call, Route
from bot.web.api import endpoint, read_body, read_query
from bot.web.language import explain
from core.console import export
from core.console.export import Exporter
from core.console.reading import Cursor, SessionReader, Snapshot, Update
from core.contracts.people import Person
from core.contracts.values import (
    Json,
    Refused,
    Unavailable,
)
from core.runtime.watchers import NoRoom, Watcher, Watchers
from core.store.database import StoreError
from core.store.tables import Session

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
"""A stream also looks at the store this often, which is how it sees another replica's work."""
GAP_SECONDS = 0.05  # between updates, so that a burst of events makes one
WRITE_SECONDS = 30

EVENTS = Route(
    "/safari/session/events",
    "Follow a session. Each `update` event has its cursor as its id, for `cursor` or `Last-Event-ID`.",
    bodies.Follow,
    Update,
    method="GET",
    media_type="text/event-stream",
)
EXPORT = Route(
    "/safari/session/export",
    "The whole log, a JSON object a line. If it breaks midway, the last row has the type `error`.",
    bodies.Export,
    None,
    media_type="application/x-ndjson",
)


class Streams:
    def __init__(self, api: Api, watchers: Watchers, reader: SessionReader, exporter: Exporter) -> None:
        self._api = api
        self._watchers = watchers
        self._reader = reader
        self._exporter = exporter

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(EVENTS.path, endpoint(self.events), allow_head=False),
            web.post(EXPORT.path, endpoint(self.export)),
        ]

    async def events(self, request: web.Request) -> web.StreamResponse:
        person = await self._api.auth.require(request)
        # A browser that reconnects by itself sends the address that it began with, and this header.
        resumed = {"cursor": last} if (last := request.headers.get("Last-Event-ID")) else {}
        wanted = read_query(request, bodies.Follow, **resumed)
        cursor = Cursor.parse(wanted.cursor) if wanted.cursor else None
        try:
            with self._watchers.open(wanted.session_id, person.key) as watcher:
                first = await self._api.run(
                    request, person, partial(self._since, wanted.session_id, cursor), "read"
                )
                return await _stream(request, EVENTS, self._follow(request, watcher, first))
        except NoRoom:
            raise Unavailable("error.busy", "busy") from None

    async def export(self, request: web.Request) -> web.StreamResponse:
        person = await self._api.auth.require(request)
        job = Export(self._api, self._exporter, request, person, await read_body(request, bodies.Export))
        return await _stream(request, EXPORT, job.lines(*await job.head(job.wanted.session_id)))

    def _since(self, session_id: str, cursor: Cursor | None, call: Call) -> Snapshot:
        return self._reader.since(call, call.to_read(session_id), cursor)

    async def _follow(self, request: web.Request, watcher: Watcher, snapshot: Snapshot) -> AsyncIterator[str]:
        last_sent = None
        try:
            while True:
                update = await asyncio.to_thread(snapshot.render)
                state = (update.cursor, update.session, update.incident)
                yield (
                    ":\n\n"
                    if state == last_sent
                    else f"id: {update.cursor}\nevent: update\ndata: {update.model_dump_json()}\n\n"
                )
                last_sent = state
                if snapshot.cursor.seq >= snapshot.session.last_seq:
                    await asyncio.sleep(GAP_SECONDS)
                    await watcher.wait(HEARTBEAT_SECONDS)
                if watcher.ended:
                    return
                # Rights are checked on each round, so a sign-out or a revoked link ends the stream.
                person = await self._api.auth.require(request)
                snapshot = await self._api.run(
                    request, person, partial(self._since, snapshot.session.id, snapshot.cursor), "read"
                )
        except Refused as refusal:
            reason = {"code": refusal.code, "message": explain(request, refusal)}
            yield f"event: closed\ndata: {json.dumps(reason)}\n\n"
        except StoreError as error:
            log.warning("An event stream ended, and its reader can resume it: %s", error)


@dataclass(frozen=True)
class Export:
    api: Api
    exporter: Exporter
    request: web.Request
    person: Person
    wanted: bodies.Export

    async def head(self, session_id: str) -> tuple[Session, Json]:
        def read(call: Call) -> tuple[Session, Json]:
            call.to_join(self.wanted.session_id, lock=False)
            session = call.to_read(session_id)
            return session, self.exporter.meta(call.tx, session)

        return await self.api.run(self.request, self.person, read, "read")

    async def lines(self, session: Session, meta: Json) -> AsyncIterator[str]:
        numbers = count(1)

        def numbered(row: Json) -> str:
            return _line({"type": row["type"], "seq": next(numbers), "session_id": session.id} | row)

        yield _line(meta)
        try:
            async for rows, ends_in_dispatch in self._batches(session):
                child = rows[-1].pop(export.CHILD) if ends_in_dispatch else None
                yield await asyncio.to_thread("".join, map(numbered, rows))
                if ends_in_dispatch and self.wanted.include_subagents:
                    if child is None:
                        yield numbered(export.error("No subagent began for this call.", time.time()))
                        continue
                    async for line in self.lines(*await self.head(child)):
                        yield line
        except Exception as error:
            log.exception("The export of %s broke", session.id)
            yield numbered(export.error(f"The export is incomplete: {type(error).__name__}", time.time()))

    async def _batches(self, session: Session) -> AsyncIterator[tuple[list[Json], bool]]:
        """A few turns' rows at a time, split after each subagent's dispatch."""
        after = 0

        def read(call: Call) -> list[tuple[int, export.Part]]:
            # Checked each time, or the export of a session that is deleted meanwhile would look complete.
            call.to_join(self.wanted.session_id, lock=False)
            return export.parts(call.tx, session, after)

        while parts := await self.api.run(self.request, self.person, read, "read"):
            after, batch = parts[-1][0], []
            rows = (row for _, part in parts for row in self.exporter.rows(session, part))
            for row in await asyncio.to_thread(list, rows):
                batch.append(row)
                if export.CHILD in row:
                    yield batch, True
                    batch = []
            yield batch, False


def _line(row: Json) -> str:
    # ASCII, since some readers also break lines at U+2028.
    return json.dumps(row) + "\n"


async def _stream(request: web.Request, route: Route, chunks: AsyncIterator[str]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": route.media_type, "X-Accel-Buffering": "no"})
    try:
        await response.prepare(request)
        async for chunk in chunks:
            async with asyncio.timeout(WRITE_SECONDS):
                await response.write(chunk.encode())
    except (ConnectionError, TimeoutError):
        if request.transport:
            request.transport.abort()  # a clean end would look like a complete answer
    return response
