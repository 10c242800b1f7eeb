"""The configured model, with retries and a fallback."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count

from cachetools import TTLCache
from genai_prices.data_snapshot import get_snapshot

from adapters.agents.endpoint import Endpoint, open_endpoint
from adapters.agents.failures import AttemptFailed, DoubtfulReply
from adapters.agents.settings import ModelSettings
from core.contracts.model import Model, ModelFailed, Prompt, Reply, Request
from core.contracts.retry import retry

log = logging.getLogger(__name__)

FIRST_PAUSE = 0.5
REFUSED_SECONDS = 900  # how long a refused image is left out of requests
# Servers refuse an image with 400, 413 or 500, each in words of its own.
MAY_BE_AN_IMAGE = ("rejected", "context_full", "unavailable")


def build_model(settings: ModelSettings) -> Model:
    """Blocks for seconds while it loads the SDK, so call it at start. It calls no server."""
    os.environ.update(PYDANTIC_AI_NO_VERSION_CHECK="1", PYDANTIC_AI_NO_BANNER="1")
    for provider in get_snapshot().providers:  # pydantic-ai's price list takes 3 MB, and no price is shown
        provider.models.clear()
    return RetryingModel([open_endpoint(each) for each in (settings, settings.fallback) if each])


class RetryingModel:
    """Tries each endpoint in order, then pauses and retries those that may recover."""

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self.name = endpoints[0].settings.name
        self.vision = endpoints[0].settings.vision
        self._endpoints = endpoints
        self._refused: TTLCache[str, bool] = TTLCache(10_000, REFUSED_SECONDS)

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """An image stays in the history, so one that is refused would otherwise fail every later turn."""
        images = _images(request)
        refused = [id for id in images if id in self._refused]
        try:
            return await self._reply(request, refused, on_text)
        except ModelFailed as failed:
            if refused == images or not self.vision or failed.failure not in MAY_BE_AN_IMAGE:
                raise
        reply = await self._reply(request, images, on_text)
        self._refused.update(dict.fromkeys(images, True))
        return reply

    async def _reply(self, request: Request, refused: Sequence[str], on_text: Callable[[str], None]) -> Reply:
        shown = ""

        def show(text: str) -> None:
            nonlocal shown
            if text != shown:
                shown = text
                on_text(text)

        def accept(reply: Reply, unseen: Sequence[str]) -> Reply:
            show(reply.text)
            return reply.model_copy(update={"unseen": tuple(unseen)}) if unseen else reply

        failures: dict[Endpoint, AttemptFailed] = {}
        candidates, rounds = list(self._endpoints), count()
        doubtful: list[tuple[Reply, Sequence[str]]] = []

        async def try_each() -> Reply:
            for endpoint in candidates:
                unseen = refused if endpoint.settings.vision else _images(request)
                try:
                    reply = await endpoint.reply(_without(request, unseen), show)
                except AttemptFailed as failed:
                    log.warning("Model %s failed (%s): %s", endpoint.settings.name, failed.failure, failed)
                    failures[endpoint] = failed
                    show("")
                    if isinstance(failed, DoubtfulReply):
                        doubtful.append((failed.reply, unseen))
                        if len(doubtful) > 1:
                            return accept(failed.reply, unseen)
                else:
                    return accept(reply, unseen)
            retries = next(rounds)
            candidates[:] = [
                each for each in candidates if failures[each].retry and retries < each.settings.retries
            ]
            if not candidates and doubtful:
                return accept(*doubtful[0])
            detail = "; ".join(f"{each.settings.name}: {failed}" for each, failed in failures.items())
            raise ModelFailed(failures[self._endpoints[0]].failure, detail)

        return await retry(
            try_each,
            when=lambda error: isinstance(error, ModelFailed) and bool(candidates),
            pauses=[FIRST_PAUSE * each for each in (1, 2, 4, 8)],
            jitter=0.25,
            asked_pause=lambda _: max(failures[each].wait for each in candidates),
        )

    async def close(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.close()


def _images(request: Request) -> list[str]:
    return [image.id for entry in request.history if isinstance(entry, Prompt) for image in entry.images]


def _without(request: Request, ids: Collection[str]) -> Request:
    if not ids:
        return request
    why = "was not taken by your server; say so if it matters"
    history = [each.without(ids, why) if isinstance(each, Prompt) else each for each in request.history]
    return replace(request, history=history)
