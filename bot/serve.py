"""Running the gateway. This module imports little, so that the chats connect early."""

import asyncio
import gc
import hmac
import json
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from bot import data, logs
from bot.chats import PLATFORMS
from bot.settings import Settings
from core.contracts.messages import Inbox
from core.contracts.people import LOCAL_ADMIN
from core.contracts.platform import Health, Platform
from core.intake.parking import ParkingInbox
from core.runtime.background import Background
from core.runtime.replicas import Replicas
from core.sessions.signin import LINK_MINUTES
from core.text.redaction import Redactor

if TYPE_CHECKING:
    from bot.parts import Parts

log = logging.getLogger(__name__)

RELISTEN_SECONDS = 2
EXIT_SECONDS = 2


async def serve(settings: Settings, file: Path | None) -> None:
    """Until SIGTERM or SIGINT."""
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with gateway(settings, file, lambda redactor: logs.configure(settings.log, redactor)) as core:
        # Imported objects live until exit, so keep them out of every later collection.
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()
        await _greet(core, settings)
        await stopping.wait()
        log.info("Stopping. Open turns go on at the next start.")
    # While the database is down, DBOS retries for good in a thread, for which Python would wait.
    last_resort = threading.Timer(EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


@asynccontextmanager
async def gateway(
    settings: Settings, file: Path | None, set_up_logs: Callable[[Redactor], None] = lambda _: None
) -> AsyncIterator["Parts"]:
    async with AsyncExitStack() as stack:
        stack.enter_context(data.locked(settings))
        secret_key = data.secret_key(settings)
        redactor = Redactor([*settings.secrets, secret_key])
        set_up_logs(redactor)
        store = data.open_store(settings)
        stack.callback(store.close)
        await asyncio.to_thread(store.migrate)

        inbox, replicas = ParkingInbox(store, redactor, settings.limits), Replicas(store)
        chats: dict[str, Platform] = {}
        fingerprint = hmac.new(secret_key.encode(), b"replicas", "sha256").hexdigest()[:8]
        replicas.notes["key"] = lambda: fingerprint
        replicas.notes["connections"] = lambda: _connections(chats, redactor) if replicas.term else {}
        stack.push_async_callback(replicas.leave)
        replicas.is_starting = True
        await replicas.join()

        clients, listeners = await stack.enter_async_context(AsyncExitStack()), Background()
        stack.push_async_callback(listeners.close)

        def listen(platform: Platform) -> None:
            work = partial(_listen, platform, inbox)
            platform.receive_by_routes(inbox)
            listeners.start(replicas.as_leader(work) if platform.has_one_connection else work())

        # Imports take seconds, so they run in a thread, and a platform that would lose messages goes first.
        for name in (each for each in reversed(PLATFORMS) if each in settings.platforms):
            kind = await asyncio.to_thread(resolve_name, PLATFORMS[name])
            chats[name] = platform = kind(settings.platforms[name])
            clients.push_async_callback(platform.close)
            if not platform.capabilities.redelivers:
                listen(platform)
        await asyncio.to_thread(import_module, "bot.gateway")
        from bot.gateway import built, running

        in_order = {name: chats[name] for name in settings.platforms}
        core = await stack.enter_async_context(
            built(settings, file, store, secret_key, redactor, in_order, replicas)
        )
        await stack.enter_async_context(running(core, inbox, settings))
        for platform in core.platforms.values():
            if platform.capabilities.redelivers:
                listen(platform)
        yield core


def _connections(chats: dict[str, Platform], redactor: Redactor) -> object:
    held = (each for each in chats.values() if each.has_one_connection)
    return {each.name: (each.health.connected, redactor.redact(each.health.detail)) for each in held}


async def _listen(platform: Platform, inbox: Inbox) -> None:
    while True:
        try:
            await platform.listen(inbox)
        except Exception as error:
            log.exception("%s stopped listening", platform.name)
            platform.health = Health(False, type(error).__name__)
        await asyncio.sleep(RELISTEN_SECONDS)


async def _greet(core: "Parts", settings: Settings) -> None:
    log.info("Sitrep is listening on %s", settings.server.local_url)
    if settings.server.public_url is None:
        log.warning(
            "server.public_url is not set, so links lead to %s and will not open from a phone",
            core.config.public_url,
        )
    if core.model is None:
        log.warning("No [model] is set: /check works, and a question is told which settings to give")
    if admin := core.directory.person(LOCAL_ADMIN):
        link = await core.store.run(lambda tx: core.signins.link(tx, admin))
        # Printed, because the log would redact it.
        line = f"Sign in within {LINK_MINUTES} minutes (`sitrep login admin` prints a new link): {link}"
        print(json.dumps({"message": line}) if settings.log.format == "json" else f"\n{line}\n", flush=True)
