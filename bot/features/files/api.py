"""The API's routes for attachments and artifacts."""

import asyncio
import re
from collections.abc import Callable
from typing import Annotated
from urllib.parse import quote
from weakref import WeakValueDictionary

from aiohttp import web
from pydantic import Field

from bot.api import bodies
from bot.api.bodies import Of
from bot.api.server import Api
from bot.api.table import BYTES, Call, Route, route, routes_of
from bot.features.files.library import LibraryRoutes, OfFile
from bot.web.api import answer, endpoint, read_query
from core.contracts.files import FILE_BYTES, FOLDER_CHARS, MB, Artifact
from core.contracts.values import (
    Invalid,
    Refused,
    TooLarge,
    Value,
)
from core.features.files import views
from core.features.files.staging import Uploads
from core.store.tables import File
from core.text import formulas

UPLOAD_SECONDS = 300
SHARE_COOKIE = "sitrep_share_{}"
"""An image or a frame cannot send a header, and an address would carry the token into a proxy's log."""


class Download(OfFile):
    inline: bool = Field(False, description="For a browser to show, and not to save.")


class Upload(Of):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    folder: str = Field(
        "", max_length=FOLDER_CHARS, description="Its place in an attached folder: `logs/web`."
    )


class Artifacts(Value):
    artifacts: list[Artifact]


class Incomplete(Refused):
    status, code = 408, "incomplete"


UPLOAD = Route(
    "/safari/session/file/upload",
    "Upload one file of up to 20 MB as the body, for `files` of `message/send`.",
    Upload,
    views.Uploaded,
    takes=BYTES,
)
CONTENT = Route(
    "/safari/session/file/content",
    "Download an artifact, or what is kept of an attachment.",
    Download,
    None,
    method="GET",
    media_type=BYTES,
)

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
_SANDBOX = f"sandbox; {_NOTHING}; style-src 'unsafe-inline'; img-src data:; font-src data:"
_PDF = f"{_NOTHING}; object-src 'self'; style-src 'unsafe-inline'"  # a sandbox turns the viewer off
# No policy stops <link rel=preconnect>, which a frame's srcdoc could also hold.
_CONVERTED = re.compile(r"\.(pdf|(doc|xls|ppt)[xm]|gz|bz2|xz)$", re.IGNORECASE)
_CONNECTING_TAGS = re.compile(rb"<(?:link|iframe)(?=[\s/>])", re.IGNORECASE)


class FileRoutes:
    def __init__(self, api: Api, uploads: Uploads) -> None:
        self._api = api
        self._uploads = uploads
        self._uploading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(UPLOAD.path, endpoint(self.upload)),
            web.get(CONTENT.path, endpoint(self.content)),
            *self._api.routes(self),
        ]

    @route("session/artifact/list", mode="read")
    def list_artifacts(self, call: Call, body: bodies.Of) -> Artifacts:
        """What the agent has published, the oldest first."""
        return Artifacts(artifacts=views.artifacts(call.tx, call.to_read(body.session_id).id))

    @route("session/file/get", mode="read")
    def get_file(self, call: Call, body: OfFile) -> Callable[[], views.Preview]:
        """An artifact or an attachment, with the first 256 KB of its text."""
        return views.preview(views.one(call, call.to_read(body.session_id), body.file_id))

    async def upload(self, request: web.Request) -> web.Response:
        api, person = self._api, await self._api.auth.require(request)
        wanted = read_query(request, Upload)
        await api.run(request, person, lambda call: call.to_join(wanted.session_id, lock=False), "read")
        if request.content_type.startswith("multipart/"):
            raise Invalid("error.invalid", field="body", problem="send the file's own bytes, not a form")
        if (request.content_length or 0) > FILE_BYTES:
            raise _too_large()
        # Each person has at most one file in memory.
        async with self._uploading.setdefault(person.key, asyncio.Lock()):
            content = await _read(request)
            upload = await self._uploads.stage(
                wanted.session_id, person.key, wanted.name, content, wanted.folder
            )
        return answer(views.Uploaded(file_id=upload.ref, name=upload.name, size=len(content)).model_dump())

    async def content(self, request: web.Request) -> web.Response:
        person = await self._api.auth.require(request)
        wanted = read_query(request, Download)
        file = await self._api.run(
            request,
            person,
            lambda call: views.one(call, call.to_read(wanted.session_id), wanted.file_id),
            "read",
            share_token=request.cookies.get(SHARE_COOKIE.format(wanted.session_id), ""),
        )
        body = await asyncio.to_thread(formulas.without_formulas, file.name, file.content)
        if wanted.inline and file.media_type == "text/html":
            body = await asyncio.to_thread(_CONNECTING_TAGS.sub, b"<wbr", body)
        headers = {
            "Content-Disposition": _disposition(file, inline=wanted.inline),
            "Content-Security-Policy": _PDF if file.media_type == "application/pdf" else _SANDBOX,
            "X-Frame-Options": "SAMEORIGIN",
            "X-DNS-Prefetch-Control": "off",
        }
        if file.media_type == "text/plain" and not (wanted.inline or file.name.endswith(".txt")):
            return web.Response(body=body, headers=headers, content_type=BYTES)  # or a browser adds ".txt"
        charset = "utf-8" if views.is_text(file) else None
        return web.Response(body=body, headers=headers, content_type=file.media_type, charset=charset)


ROUTES = [*routes_of(FileRoutes, LibraryRoutes), UPLOAD, CONTENT]


def _too_large() -> TooLarge:
    return TooLarge("files.too_large", each=FILE_BYTES // MB)


async def _read(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await request.clone(client_max_size=FILE_BYTES + 1).read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large() from None
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise Incomplete("error.incomplete") from None


def _disposition(file: File, *, inline: bool) -> str:
    name = file.name.rpartition("/")[2] or "file"
    # What is kept may be the text of a PDF, say, and not the PDF.
    if file.kind == "attachment" and (not views.is_text(file) or _CONVERTED.search(name)):
        suffix = "txt" if views.is_text(file) else file.media_type.partition("/")[2]
        name += "" if name.lower().replace(".jpg", ".jpeg").endswith(f".{suffix}") else f".{suffix}"
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    how = "inline" if inline else "attachment"
    return f"{how}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
