"""A runner's connection at another replica. What passes between the two is stored, so it is redacted."""

import asyncio
from collections.abc import Callable

from pydantic import BaseModel

from adapters.environments.runner.link import Channel
from adapters.environments.runner.wire import Action, Response, Subject
from core.contracts import file_contents
from core.contracts.tools import NotRun, Unreachable
from core.runtime.relay import NotTaken, Relay
from core.runtime.tables import RunnerConnection
from core.text.redaction import Redactor


class _Call(BaseModel):
    action: Action
    subject: Subject
    seconds: float


class _Answer(BaseModel):
    model_config = Response.model_config

    response: Response | None = None
    unreachable: str = ""  # why nothing was sent


class RelayedLink:
    def __init__(self, relay: Relay, holding: RunnerConnection, redactor: Redactor) -> None:
        self._relay, self._holding, self._redactor = relay, holding, redactor
        self.tools: list[str] = holding.details["tools"]
        self.description: dict[str, str] = holding.details.get("description", {})

    async def ask(self, action: Action, subject: Subject, seconds: float) -> Response | None:
        name, call = self._holding.name, _Call(action=action, subject=subject, seconds=seconds)
        if self._redactor.redact_value(fields := call.model_dump()) != fields:
            raise Unreachable(f"The call holds a secret, so it cannot be relayed to the runner {name}.")
        try:
            body = await self._relay.ask(self._holding, call.model_dump_json().encode(), seconds)
        except NotTaken:
            raise Unreachable(f"The replica that holds the runner {name} does not answer.") from None
        answer = await asyncio.to_thread(_Answer.model_validate_json, body or "{}")
        if answer.unreachable:
            raise Unreachable(answer.unreachable)
        return answer.response


async def serve(request: bytes, connected: Callable[[], Channel], redactor: Redactor) -> bytes:
    """Answers `RelayedLink.ask`, on the replica that has the connection."""
    call = _Call.model_validate_json(request)
    try:
        response = await connected().ask(call.action, call.subject, call.seconds)
    except Unreachable as error:
        return _Answer(unreachable=str(error)).model_dump_json().encode()
    return await asyncio.to_thread(_storable, response, redactor)


def _storable(response: Response | None, redactor: Redactor) -> bytes:
    """The runner has taken out its own secrets, but does not know the gateway's."""
    if response and response.file is not None:
        try:
            response = Response(id=response.id, file=file_contents.without_secrets(response.file, redactor))
        except NotRun as refusal:
            response = Response(id=response.id, error=str(refusal))
    elif response and response.so_far:
        response = Response(id=response.id, so_far=redactor.redact_partial(response.so_far))
    elif response:
        response = Response.model_validate(redactor.redact_value(response.model_dump()))
    return _Answer(response=response).model_dump_json().encode()
