"""The library's pages and routes, and what previews load."""

import secrets
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from aiohttp import web
from pydantic import Field

from bot.api.bodies import Id, Of
from bot.api.server import Api
from bot.api.table import Call, route
from bot.web.pages import STATIC_PATH, page, render
from core.features.files.library import TITLE_CHARS, ArtifactQuery, Found, Library, Listed

VENDOR = Path(__file__).with_name("vendor")
# Mermaid needs inline styles, which the console's policy forbids. Here it has no origin and no network.
_FRAME_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


class OfFile(Of):
    file_id: Id


class NewName(OfFile):
    title: Annotated[str, Field(max_length=TITLE_CHARS)]
    name: Annotated[str, Field(max_length=200, description="Of the file. It keeps its extension.")] = ""


@dataclass(frozen=True)
class LibraryRoutes:
    api: Api
    library: Library

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/artifacts", page(self.index)),
            web.get("/artifacts/diagram-frame", _diagram_frame),
            web.get("/artifacts/{id:[A-Za-z0-9_]{1,64}}", page(self.artifact)),
            *(web.get(f"{STATIC_PATH}/vendor/{e.name}", partial(_send, e)) for e in VENDOR.glob("*.js")),
            *self.api.routes(self),
        ]

    async def index(self, request: web.Request) -> web.Response:
        return render(request, "artifact_list.html", await self.api.auth.visitor(request))

    async def artifact(self, request: web.Request) -> web.Response:
        caller, id = await self.api.auth.visitor(request), request.match_info["id"]
        found = await self.api.run(request, caller.person, lambda call: self.library.one(call, id), "read")
        return render(request, "artifact.html", caller, artifact=found.model_dump(mode="json"))

    @route("artifact/list", mode="read")
    def find_artifacts(self, call: Call, body: ArtifactQuery) -> Found:
        """The artifacts of all the sessions that you may read, the latest first."""
        return self.library.find(call, body)

    @route("session/artifact/rename")
    def rename_artifact(self, call: Call, body: NewName) -> Listed:
        """Change an artifact's title and file name, as one who may rename its session."""
        return self.library.rename(call, body.session_id, body.file_id, body.title, body.name)

    @route("session/artifact/delete")
    def delete_artifact(self, call: Call, body: OfFile) -> Listed:
        """Erase an artifact's file. Copies in forks and chats stay."""
        return self.library.delete(call, body.session_id, body.file_id)


async def _diagram_frame(request: web.Request) -> web.Response:
    response = render(request, "diagram_frame.html", None, nonce=(nonce := secrets.token_urlsafe()))
    response.headers["Content-Security-Policy"] = _FRAME_POLICY.format(nonce)
    response.headers["X-Frame-Options"] = "SAMEORIGIN"
    return response


async def _send(file: Path, _: web.Request) -> web.FileResponse:
    response = web.FileResponse(file)
    response.enable_compression()  # Mermaid shrinks to a quarter
    return response
