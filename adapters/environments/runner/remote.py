"""A runner as the gateway sees it, and the route on which runners dial in."""

import asyncio
import hmac
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Literal, TypeVar

from aiohttp import web

from adapters.environments.allow import AllowList
from adapters.environments.base import READ_ONLY, BaseEnvironment, refusal
from adapters.environments.description import NO_COMMANDS, TOPICS
from adapters.environments.evidence import prometheus
from adapters.environments.evidence.server import SECONDS
from adapters.environments.evidence.sources import EVERY_TOOL
from adapters.environments.local import READING_TOOLS
from adapters.environments.runner import relayed, wire
from adapters.environments.runner.evidence import RunnerSource
from adapters.environments.runner.link import Channel, Link
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools.tool import BASH, Bash
from core.contracts.findings import MetricsFailed, Series
from core.contracts.tools import HostFacts, Invocation, NotRun, Output, Unreachable, Verdict
from core.runtime import grace, live_output
from core.runtime.relay import Relay
from core.runtime.tables import RunnerConnection
from core.store.database import StoreError
from core.text.formats import new_id
from core.text.redaction import Redactor, storable

log = logging.getLogger(__name__)

R = TypeVar("R", Verdict, HostFacts)

OFFLINE = "offline"
_ANSWER_SECONDS = 15
_GRACE_SECONDS = 5  # for the runner to report its own time-out
FOLLOW_PAUSE = 1.0


class _Stoppable:
    """A channel that passes a request to stop on to the runner."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.tools, self.description = channel.tools, channel.description

    async def ask(self, action: wire.Action, subject: wire.Subject, seconds: float) -> wire.Response | None:
        if not (action == "run" and isinstance(subject, Invocation)):
            return await self._channel.ask(action, subject, seconds)
        stopping = asyncio.create_task(self._pass_stop(subject.id))
        try:
            return await self._channel.ask(action, subject, seconds)
        finally:
            stopping.cancel()

    async def _pass_stop(self, id: str) -> None:
        reason = await asyncio.shield(grace.stop_request())
        with suppress(Unreachable):
            await self._channel.ask("stop", wire.Stop(invocation=id, reason=reason), _ANSWER_SECONDS)


async def _follow(channel: Channel, id: str, live: live_output.LiveOutput | None) -> None:
    """Passes on a command's output while it runs, if the caller wants it."""
    while live:
        await asyncio.sleep(FOLLOW_PAUSE)
        with suppress(Unreachable):
            seconds = wire.FOLLOW_SECONDS + _ANSWER_SECONDS
            if (
                response := await channel.ask("follow", wire.Follow(output_of=id), seconds)
            ) and response.so_far:
                live.update(partial(str, response.so_far))


class RunnerEnvironment(BaseEnvironment):
    """The runner decides what may run there. The settings here can only narrow that."""

    kind = "runner"

    def __init__(self, name: str, settings: EnvironmentSettings, redactor: Redactor | None = None) -> None:
        assert settings.token
        super().__init__(name, settings, redactor)
        self.problem = OFFLINE
        # Until it has connected, what it has is unknown, and a diagnosis says that it was not seen.
        self.evidence = [*self._sources.evidence, RunnerSource(name, name, self._connected)]
        # Offered while it is offline too, so that the agent is told why a call fails.
        self._known = [tool.spec for tool in READING_TOOLS] + ([] if settings.read_only else [BASH])
        self.tools = [*self._sources.tools, *self._known]
        self._theirs: Collection[str] = ()  # the tools that the runner last offered
        self._their_description: Mapping[str, str] = {}
        self._redact = (redactor or Redactor(())).redact
        self._allow = AllowList(settings.allow) if "allow" in settings.model_fields_set else None
        self._authorization = wire.authorization(settings.token.get_secret_value()).encode()
        self._link: Link | None = None
        self._elsewhere: Channel | None = None
        self._relay: Relay | None = None
        self._redactor = Redactor(())
        self._grace = grace.Grace()  # for the calls of other replicas

    def share(self, relay: Relay, redactor: Redactor) -> None:
        """Make the runner usable from every replica, whichever one it connects to."""
        self._relay, self._redactor = relay, redactor
        relay.endpoints[self.name] = self

    @property
    def description(self) -> Mapping[str, str]:
        return {**self._their_description, **self._own_description}

    @cached_property
    def _own_description(self) -> Mapping[str, str]:
        lines = {"gateway_sources": self._describer.sources("Sources through the gateway")}
        if self.read_only:
            lines["commands"] = NO_COMMANDS
        elif self._allow and (also := self._describer.allowed("To skip approval, it must also be one of")):
            lines["gateway_commands"] = also
        elif self._allow:
            lines["commands"] = "Every bash command needs approval."
        return lines

    async def review(self, invocation: Invocation) -> Verdict:
        own = self._own_verdict(invocation)
        if own.action == "refuse" or self._runs_here(invocation.tool):
            return own
        theirs = await self._fetch("review", invocation, Verdict)
        stricter = own if theirs.action == "run" else theirs
        return stricter.model_copy(update={"changes": own.changes or theirs.changes})

    def _runs_here(self, tool: str) -> bool:
        """A server that the runner names comes before one in the gateway's settings."""
        return self._sources.offers(tool) and tool not in self._theirs

    def _own_verdict(self, invocation: Invocation) -> Verdict:
        if invocation.tool != BASH.name:
            return Verdict(action="run")
        if self.read_only:
            return READ_ONLY
        command = Bash.model_validate(invocation.arguments).command
        return Verdict(
            action="ask" if self._allow and not self._allow.admit(command) else "run", changes=True
        )

    async def run(self, invocation: Invocation) -> Output:
        own = self._own_verdict(invocation)
        if refused := refusal(own, invocation):
            return refused
        if self._runs_here(invocation.tool):
            return await self._sources.run(invocation)
        invocation, channel = invocation.model_copy(update={"id": new_id("run")}), self._connected()
        following = asyncio.create_task(_follow(channel, invocation.id, live_output.current()))
        try:
            response = await _Stoppable(channel).ask("run", invocation, invocation.seconds + _GRACE_SECONDS)
        finally:
            following.cancel()
        if response and isinstance(response.result, Output):
            return response.result
        cause = f"failed: {response.error}" if response else "was lost before it answered"
        outcome = " The command may have run, wholly or in part." if own.changes else ""
        return Output(text=f"The runner {self.name} {cause}.{outcome}", ok=False, unknown=own.changes)

    async def whole_file(self, reading: Invocation) -> bytes:
        response = await self._connected().ask("file", reading, reading.seconds + _GRACE_SECONDS)
        if response is None:
            raise Unreachable(f"The runner {self.name} did not answer.")
        if response.file is None:
            raise NotRun(f"On the runner {self.name}: {response.error}")
        return response.file

    async def facts(self) -> HostFacts:
        return await self._fetch("facts", None, HostFacts)

    async def _fetch(
        self, action: Literal["review", "facts"], invocation: Invocation | None, kind: type[R]
    ) -> R:
        response = await self._connected().ask(action, invocation, _ANSWER_SECONDS)
        if response and isinstance(response.result, kind):
            return response.result
        cause = f"failed: {response.error}" if response else "did not answer"
        raise Unreachable(f"The runner {self.name} {cause}.")

    def _connected(self) -> Channel:
        return self._elsewhere or self._connected_here()

    def _connected_here(self) -> Link:
        if self._link is None or not self._link.is_open:
            raise Unreachable(f"The runner {self.name} is offline.")
        return self._link

    @property
    def is_held_here(self) -> bool:
        return self._link is not None

    async def serve(self, request: bytes) -> bytes:
        with self._grace.hold():
            return await relayed.serve(request, lambda: _Stoppable(self._connected_here()), self._redactor)

    async def drain(self) -> None:
        await self._grace.drain()

    async def held_by(self, holding: RunnerConnection | None) -> None:
        assert self._relay
        here = holding and holding.replica == self._relay.id
        self._elsewhere = (
            relayed.RelayedLink(self._relay, holding, self._redactor) if holding and not here else None
        )
        if not here:
            await self.disconnect()
        self._show_state()

    async def accept(self, request: web.Request) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._authorization):
            return _refuse(401, "token")
        if request.query.get("protocol") != wire.PROTOCOL:
            return _refuse(400, "protocol")
        socket = web.WebSocketResponse(
            heartbeat=wire.HEARTBEAT_SECONDS, compress=False, max_msg_size=wire.MOST_BYTES
        )
        if not socket.can_prepare(request):
            return _refuse(400, "websocket")
        instance, tools = (storable(request.query.get(key, "")) for key in ("instance", "tools"))
        given_lines = wire.read_description(request.headers.get(wire.DESCRIPTION_HEADER, ""))
        description = {topic: self._redact(given_lines[topic]) for topic in TOPICS if topic in given_lines}
        earlier, link = self._link, Link(socket, instance, tools.split(","), description)
        # The first runner keeps the name. Only the same process may replace its dead connection.
        if earlier and earlier.instance != link.instance:
            return _refuse(409, "taken")
        self._link = link
        try:
            if earlier:
                await earlier.close()
            details = {"tools": link.tools, "description": description}
            if self._relay and not await self._relay.hold(self.name, instance, details):
                return _refuse(409, "taken")
            await socket.prepare(request)
            self._elsewhere = None
            self._show_state()
            await link.listen()
        except StoreError:
            return _refuse(503, "store")
        finally:
            if self._link is link:
                self._link = None
                self._show_state()
                if self._relay:
                    self._relay.wake()
        return socket

    def _show_state(self) -> None:
        try:
            channel = self._connected()
        except Unreachable:
            if not self.problem:
                log.warning("The runner %s is offline", self.name)
            self.problem = OFFLINE
            return
        self._their_description = channel.description
        if self.problem or channel.tools != self._theirs:
            self._online(channel.tools)

    def _online(self, tools: Collection[str]) -> None:
        self._theirs = tools
        known = (*EVERY_TOOL, *self._known)
        self.tools = [spec for spec in known if spec.name in tools or self._sources.offers(spec.name)]
        has_own = prometheus.QUERY.name in tools
        self.metrics = RunnerMetrics(self.name, self._connected) if has_own else self._sources.metrics
        names = [each.removeprefix(wire.SOURCE) for each in tools if each.startswith(wire.SOURCE)]
        self.evidence = [
            *(RunnerSource(name, self.name, self._connected) for name in names),
            *(source for source in self._sources.evidence if source.name not in names),
        ]
        self.problem = ""
        log.info("The runner %s is online", self.name)

    async def disconnect(self) -> None:
        if self._link and self._link.socket.prepared:
            await self._link.close()


def _refuse(status: int, why: str) -> web.Response:
    return web.Response(status=status, headers={wire.REFUSAL_HEADER: why})


def add_route(app: web.Application, runners: Sequence[RunnerEnvironment]) -> None:
    by_name = {runner.name.casefold(): runner for runner in runners}

    async def dial_in(request: web.Request) -> web.StreamResponse:
        runner = by_name.get(request.query.get("name", "").casefold())
        return await runner.accept(request) if runner else _refuse(404, "name")

    async def disconnect(_: web.Application) -> None:
        await asyncio.gather(*(runner.disconnect() for runner in runners))

    app.router.add_get(wire.ROUTE, dial_in)
    app.on_shutdown.append(disconnect)


_ANSWER_SECONDS = SECONDS + 15  # the query, and then the way back


class RunnerMetrics:
    address = ""  # it lies in the runner's network

    def __init__(self, runner: str, connected: Callable[[], Channel]) -> None:
        self._runner = runner
        self._connected = connected

    async def range(self, query: str, start: float, end: float, step: float) -> list[Series]:
        return (await self._ask(wire.Range(query=query, start=start, end=end, step=step))).series

    async def names(self, start: float, end: float) -> list[str]:
        return (await self._ask(wire.Names(since=start, until=end))).names

    async def rule_names(self) -> list[str]:
        return (await self._ask(wire.RuleNames(of="alerts"))).names

    async def rule_query(self, alert_name: str) -> str:
        return (await self._ask(wire.Rule(alert_name=alert_name))).query

    async def _ask(self, asked: wire.Measure) -> wire.Measured:
        try:
            response = await self._connected().ask("measure", asked, _ANSWER_SECONDS)
        except Unreachable as error:
            raise MetricsFailed(str(error)) from None
        if response is None:
            raise MetricsFailed(f"The runner {self._runner} did not answer.")
        if response.measured is None or response.measured.failure:
            cause = response.measured.failure if response.measured else response.error
            raise MetricsFailed(f"On the runner {self._runner}: {cause}")
        return response.measured
