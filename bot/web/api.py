"""JSON routes: checked input, and answers as `{request_id, data}` or `{request_id, error}`."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from bot.web.language import explain
from core.contracts.messages import NotStored
from core.contracts.values import (
    Invalid,
    Json,
    NeedsAccess,
    Refused,
    TooLarge,
    Unavailable,
)
from core.store.database import StoreError
from core.text.formats import new_id

log = logging.getLogger(__name__)

Shape = TypeVar("Shape", bound=BaseModel)

MOST_BODY_BYTES = 1 << 20


def answer(data: object, status: int = 200) -> web.Response:
    return web.json_response({"request_id": new_id("req"), "data": data}, status=status)


def endpoint(handler: Callable[[web.Request], Awaitable[web.StreamResponse]]) -> Handler:
    """Gives the handler's refusals and failures their JSON form."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            with store_failure_as_refusal(request):
                return await handler(request)
        except Refused as refusal:
            error: Json = {"code": refusal.code, "message": explain(request, refusal)}
            if needs := needs_of(refusal):
                error["needs"] = needs
            return web.json_response(
                {"request_id": new_id("req"), "error": error},
                status=refusal.status,
                headers={"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None,
            )

    return handle


def needs_of(refusal: Refused) -> Json | None:
    """The role and teams with which it would have worked."""
    return {"role": refusal.role, "teams": refusal.teams} if isinstance(refusal, NeedsAccess) else None


@contextmanager
def store_failure_as_refusal(request: web.Request) -> Iterator[None]:
    try:
        yield
    except (StoreError, NotStored) as error:
        log.warning("%s %s failed: %s", request.method, request.path, error)
        raise Unavailable("error.unavailable") from error


async def read_body(request: web.Request, shape: type[Shape]) -> Shape:
    try:
        body = await request.clone(client_max_size=MOST_BODY_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge("error.too_large", limit=MOST_BODY_BYTES) from None
    with _naming_the_field():
        return shape.model_validate_json(body or b"{}")


def read_query(request: web.Request, shape: type[Shape], **instead: str) -> Shape:
    with _naming_the_field():
        return shape.model_validate(dict(request.query) | instead)


@contextmanager
def _naming_the_field() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "body"
        raise Invalid("error.invalid", field=field, problem=first["msg"]) from None
