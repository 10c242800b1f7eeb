"""One attempt at a reply, from one model on one server."""

import asyncio
import os
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from adapters.agents import markup, prompt_size
from adapters.agents.endings import MOST_CALLS, finish
from adapters.agents.failures import AttemptFailed, classify
from adapters.agents.messages import Dialect, to_messages, to_reply, tool_definition
from adapters.agents.settings import EndpointSettings
from core.contracts.model import Prompt, Reply, Request
from core.runtime.network import proxy_for

_warmed_up = set[str]()  # once for each wire format, however many models share it


def open_endpoint(settings: EndpointSettings) -> "Endpoint":
    with _without_sdk_variables(), ThreadPoolExecutor(1) as thread:  # this thread may have a loop already
        _, stream = _wire(settings)
        if stream not in _warmed_up:
            thread.submit(asyncio.run, _warm_up(settings, stream)).result()
            _warmed_up.add(stream)
        return Endpoint(settings)


class Endpoint:
    def __init__(self, settings: EndpointSettings, transport: httpx2.MockTransport | None = None) -> None:
        self.settings = settings
        proxy = None if transport else proxy_for(settings.address.root)
        self._proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        self._proxy_is_usable = not self._proxy or self._proxy.lower().startswith(("http://", "https://"))
        self._http = httpx2.AsyncClient(
            transport=transport,
            trust_env=False,
            proxy=self._proxy if self._proxy_is_usable else None,
            verify=True if transport else ssl.create_default_context(),  # which reads SSL_CERT_FILE
            timeout=httpx2.Timeout(None, connect=settings.connect_seconds),  # `reply` times the rest
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32),
        )
        connect, _ = _wire(settings)
        self._dialect = connect(settings, self._http)
        self._is_self_hosted = settings.address.is_self_hosted
        self._first_token_seconds = settings.first_token_limit
        self._starts_untagged = False

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Raises `AttemptFailed`."""
        if not self._proxy_is_usable:
            detail = (
                "HTTPS_PROXY must be an http:// or https:// proxy, or NO_PROXY must name the model's host"
            )
            raise AttemptFailed("unavailable", detail, retry=False)
        response, text = await self._stream(request, on_text)
        reply = to_reply(response, self._dialect)
        reply = reply.model_copy(update={"request_bytes": prompt_size.size_of(request)})
        if self.settings.check_prompt_tokens and prompt_size.was_cut(
            request, reply, closely=self._is_self_hosted
        ):
            raise AttemptFailed("prompt_cut", f"it read only {reply.usage.input_tokens} tokens", retry=False)
        parted = markup.split(text, finished=response.finish_reason in ("stop", "tool_call"))
        # From now on, this model's text is held back until its reasoning has ended.
        self._starts_untagged |= parted.starts_untagged
        return finish(reply, parted, response, request)

    async def _stream(self, request: Request, on_text: Callable[[str], None]) -> tuple[ai.ModelResponse, str]:
        messages = to_messages(request.history, self._dialect)
        parameters = ModelRequestParameters(
            function_tools=[tool_definition(spec) for spec in request.tools],
            instruction_parts=[ai.InstructionPart(request.instructions)],
        )
        loop = asyncio.get_running_loop()
        text, began, calls = "", False, 0
        try:
            async with (
                asyncio.timeout(self._first_token_seconds) as silence,
                self._dialect.model.request_stream(messages, self._options(request), parameters) as stream,
            ):
                async for event in stream:
                    began = True
                    silence.reschedule(loop.time() + self.settings.stall_seconds)
                    calls += isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.ToolCallPart)
                    if calls > MOST_CALLS:
                        break
                    if piece := _new_text(event):
                        text += piece
                        if not self._starts_untagged or "</think>" in text:
                            on_text(markup.visible(text))
                response = stream.get()
        except TimeoutError:
            raise self._timed_out(began) from None
        except Exception as error:  # a server can send anything, and the SDKs then raise anything
            raise classify(error, self.settings.key, self._proxy) from error
        if response.state == "incomplete" and calls <= MOST_CALLS:
            raise AttemptFailed("unavailable", "the reply broke off", retry=True)
        return response, text

    async def close(self) -> None:
        await self._http.aclose()

    def _options(self, request: Request) -> ModelSettings:
        options = ModelSettings()
        if self.settings.max_output_tokens:
            options["max_tokens"] = self.settings.max_output_tokens
        if not request.may_call:
            options["tool_choice"] = "none"
        return options

    def _timed_out(self, began: bool) -> AttemptFailed:
        if began:
            detail = f"the reply stalled for {self.settings.stall_seconds:g} s (stall_seconds)"
        else:
            detail = f"no reply in {self._first_token_seconds:g} s (first_token_seconds)"
        # A second wait for the first token would use up the turn.
        return AttemptFailed("timeout", detail, retry=began)


def _new_text(event: ai.ModelResponseStreamEvent) -> str:
    if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
        return event.delta.content_delta
    if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
        return "\n\n" * bool(event.part.id) + event.part.content  # one with an id is a message of its own
    return ""


def _wire(
    settings: EndpointSettings,
) -> tuple[Callable[[EndpointSettings, httpx2.AsyncClient], Dialect], str]:
    """Imports only the SDK in use: each costs seconds and tens of megabytes."""
    if settings.provider == "anthropic":
        from adapters.agents.anthropic_messages import WARM_UP_STREAM, connect
    elif _takes_responses(settings):
        from adapters.agents.responses import WARM_UP_STREAM, connect
    else:
        from adapters.agents.chat_completions import WARM_UP_STREAM, connect
    return connect, WARM_UP_STREAM


def _takes_responses(settings: EndpointSettings) -> bool:
    address = settings.address
    if settings.api:
        return settings.api == "responses"
    if address.is_azure and not address.names_responses:
        from adapters.agents.responses import is_served_on_azure

        return is_served_on_azure(settings.name) and not address.root.endswith("/models")
    return address.is_openai or address.names_responses


async def _warm_up(settings: EndpointSettings, stream: str) -> None:
    """The SDKs import modules and build validators on first use, which would hold up the event loop
    in someone's turn. So they first get a request that never leaves the process."""
    endpoint = Endpoint(settings, httpx2.MockTransport(lambda _: httpx2.Response(200, text=stream)))
    with suppress(AttemptFailed):
        await endpoint.reply(Request(".", [Prompt(text=".")], []), lambda _: None)
    await endpoint.close()


@contextmanager
def _without_sdk_variables() -> Iterator[None]:
    """The SDKs take keys, headers and log levels from the environment, and have no switch for it."""
    names = [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
