"""The runner's side: it connects to the gateway, and serves calls under its own settings."""

import asyncio
import logging
import secrets
from contextlib import suppress
from functools import partial

import aiohttp
from pydantic import ValidationError
from yarl import URL

from adapters.environments.runner import wire
from core.contracts import file_contents
from core.contracts.evidence import Evidence, SourceFailed
from core.contracts.files import FileSource
from core.contracts.findings import MetricsFailed
from core.contracts.retry import retry
from core.contracts.tools import Environment, HostFacts, Invocation, NotRun, Output, Verdict
from core.runtime import grace, live_output
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 2
_PAUSES, _JITTER = (0.2, 0.4, 0.75, 1.5, 3), 1 / 3
_MOST_CALLS = 256
_CLOSING = Output(text="Not run. The runner is shutting down.", ok=False)

_FINAL_REFUSALS = {
    "token": "the gateway refused the token: SITREP_RUNNER_TOKEN must be the token of [environments.{name}]",
    "name": '--name: the gateway has no enabled [environments.{name}] with kind = "runner"',
    "protocol": "the gateway speaks another protocol: install the same version of Sitrep on both",
}
_TEMPORARY_REFUSALS = {
    "taken": "another runner of this name is connected, and this one waits for its place",
    "store": "the gateway cannot reach its database",
    "websocket": "a proxy in front of the gateway does not pass WebSocket upgrades",
}


class Rejected(Exception):
    """Trying again would not help. One line that names the cause."""


class _NotConnected(Exception):
    pass


class Runner:
    def __init__(self, url: URL, token: str, environment: Environment, redactor: Redactor) -> None:
        self._environment = environment
        self._redactor = redactor
        self._grace = grace.Grace()
        self._stops: dict[str, asyncio.Future[str]] = {}  # by the invocation's id
        self._outputs: dict[str, live_output.LiveOutput] = {}  # likewise
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._headers = {
            "Authorization": wire.authorization(token),
            wire.DESCRIPTION_HEADER: wire.write_description(environment.description),
        }
        offered = [spec.name for spec in environment.tools]
        offered += [wire.SOURCE + source.name for source in environment.evidence]
        self._url = url.with_path(url.path.rstrip("/") + wire.ROUTE).with_query(
            name=environment.name,
            instance=secrets.token_hex(16),
            protocol=wire.PROTOCOL,
            tools=",".join(offered),
        )

    async def serve(self) -> None:
        """Until it is cancelled or `Rejected`. A cancellation gives running commands the grace period."""
        dialling = asyncio.create_task(self._dial())
        try:
            await asyncio.shield(dialling)
        except asyncio.CancelledError:
            await self._grace.drain()
            if self._socket is not None:
                # With a handshake, or the gateway would drop the last results unread.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_CLOSE_SECONDS):
                        await self._socket.close()
                        await asyncio.wait([dialling])
            raise
        finally:
            dialling.cancel()
            await asyncio.wait([dialling])

    async def _dial(self) -> None:
        reported = ""

        async def connect() -> None:
            nonlocal reported
            was_connected, trouble = False, "the connection ended"
            try:
                async with http.ws_connect(
                    self._url, headers=self._headers, heartbeat=wire.HEARTBEAT_SECONDS
                ) as socket:
                    log.info("Connected to %s as %s", self._url.origin(), self._environment.name)
                    was_connected, reported = True, ""
                    self._socket = socket
                    await self._listen(socket)
            except (aiohttp.ClientError, OSError, ValidationError) as error:
                trouble = self._explain(error)
            if self._grace.closing:
                return
            if trouble != reported:
                log.warning("Not connected: %s. Trying again.", reported := trouble)
            if not was_connected:
                raise _NotConnected
            await asyncio.sleep(_PAUSES[0])

        timeout = aiohttp.ClientTimeout(total=_CONNECT_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout, middlewares=[_no_redirects]) as http:
            while not self._grace.closing:  # the pauses start over after each connection that worked
                await retry(
                    connect,
                    when=lambda error: isinstance(error, _NotConnected),
                    pauses=_PAUSES,
                    jitter=_JITTER,
                )

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ValidationError):
            return "the gateway sent something unreadable"
        if not isinstance(error, aiohttp.WSServerHandshakeError):
            return str(error) or type(error).__name__
        why = error.headers.get(wire.REFUSAL_HEADER, "") if error.headers else ""
        if why in _FINAL_REFUSALS:
            raise Rejected(_FINAL_REFUSALS[why].format(name=self._environment.name))
        return _TEMPORARY_REFUSALS.get(why, f"--url answers HTTP {error.status}, and not as a gateway does")

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        calls: dict[int, asyncio.Task[None]] = {}
        try:
            async for message in socket:
                if message.type is not aiohttp.WSMsgType.TEXT:
                    continue
                request = wire.Request.model_validate_json(message.data)
                if request.action == "cancel":
                    if request.id in calls:
                        calls[request.id].cancel()
                elif len(calls) >= _MOST_CALLS:
                    await socket.send_str(
                        wire.Response(id=request.id, error="too many calls").model_dump_json()
                    )
                elif request.id not in calls:
                    calls[request.id] = asyncio.create_task(self._answer(socket, request))
                    calls[request.id].add_done_callback(partial(calls.pop, request.id))
        finally:
            # Nobody could see their results or stop them any more.
            for call in calls.values():
                call.cancel()
            await asyncio.gather(*calls.values(), return_exceptions=True)

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, request: wire.Request) -> None:
        subject = request.subject
        if isinstance(subject, wire.Stop):
            if stop := self._stops.get(subject.invocation):
                grace.request_stop(stop, subject.reason)
            await _send(socket, wire.Response(id=request.id))
        elif isinstance(subject, wire.Follow):
            await _send(socket, wire.Response(id=request.id, so_far=await self._more_output(subject)))
        elif not (request.action == "run" and isinstance(subject, Invocation)):
            await _send(socket, await self._response(request))
        elif self._grace.closing:
            await _send(socket, wire.Response(id=request.id, result=_CLOSING))
        else:
            with self._grace.hold() as stop, live_output.following() as live:
                self._stops[subject.id], self._outputs[subject.id] = stop, live
                try:
                    await _send(socket, await self._response(request))
                finally:
                    self._stops.pop(subject.id, None)
                    self._outputs.pop(subject.id, None)

    async def _more_output(self, asked: wire.Follow) -> str:
        if not (live := self._outputs.get(asked.output_of)):
            return ""
        try:
            text = await asyncio.wait_for(live.next(), wire.FOLLOW_SECONDS)
        except TimeoutError:
            return ""
        return await asyncio.to_thread(self._redactor.redact_partial, text)

    async def _response(self, request: wire.Request) -> wire.Response:
        assert not isinstance(request.subject, wire.Stop | wire.Follow)
        try:
            if isinstance(request.subject, wire.Measure):
                response = wire.Response(id=request.id, measured=await self._measure(request.subject))
            elif isinstance(request.subject, wire.Examine):
                response = wire.Response(id=request.id, evidence=await self._examine(request.subject))
            elif request.action == "file" and request.subject:
                response = wire.Response(id=request.id, file=await self._file(request.subject))
            else:
                result = await self._perform(request.action, request.subject)
                response = wire.Response(id=request.id, result=result)
        except (NotRun, SourceFailed) as refusal:
            response = wire.Response(id=request.id, error=self._redactor.redact(str(refusal)))
        except Exception as error:
            log.exception("A call failed")
            response = wire.Response(id=request.id, error=self._redactor.redact(repr(error)))
        return response

    async def _measure(self, asked: wire.Measure) -> wire.Measured:
        metrics = self._environment.metrics
        if metrics is None:
            return wire.Measured(failure="it was started without --prometheus")
        log.info("Asked for %r", asked)
        try:
            if isinstance(asked, wire.Names):
                return wire.Measured(names=await metrics.names(asked.since, asked.until))
            if isinstance(asked, wire.RuleNames):
                return wire.Measured(names=await metrics.rule_names())
            if isinstance(asked, wire.Rule):
                return wire.Measured(query=await metrics.rule_query(asked.alert_name))
            return wire.Measured(series=await metrics.range(asked.query, asked.start, asked.end, asked.step))
        except MetricsFailed as failed:
            return wire.Measured(failure=self._redactor.redact(str(failed)))

    async def _examine(self, asked: wire.Examine) -> Evidence:
        log.info("Asked for %r", asked)
        [source] = (each for each in self._environment.evidence if each.name == asked.source)
        found = await source.examine(asked.inquiry)
        return await asyncio.to_thread(found.redacted, self._redactor)

    async def _file(self, reading: Invocation) -> bytes:
        assert isinstance(self._environment, FileSource)
        log.info("Asked for the file %r", reading.arguments)
        content = await self._environment.whole_file(reading)
        return await asyncio.to_thread(file_contents.without_secrets, content, self._redactor)

    async def _perform(
        self, action: wire.Action, invocation: Invocation | None
    ) -> Verdict | Output | HostFacts:
        if invocation is None:
            return await self._environment.facts()
        if action == "review":
            return await self._environment.review(invocation)
        # This machine's own record, which the gateway cannot alter.
        log.info("Asked for %s %r, approved: %s", invocation.tool, invocation.arguments, invocation.approved)
        output = await self._environment.run(invocation)
        return output.model_copy(update={"text": await asyncio.to_thread(self._redactor.redact, output.text)})


async def _send(socket: aiohttp.ClientWebSocketResponse, response: wire.Response) -> None:
    with suppress(ConnectionError):
        await socket.send_str(await asyncio.to_thread(response.model_dump_json))


async def _no_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Whoever answers gives this machine its commands, so it must be the address that was named."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.ClientError("--url answers with a redirect, which a runner never follows")
    return response
