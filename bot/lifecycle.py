"""Starting and stopping the core, so that a restart or another replica picks up whatever was open."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from bot.parts import Parts
from core.delivery.pacing import Quotas
from core.intake.parking import ParkingInbox
from core.plugin import LifecycleHooks
from core.runtime.background import Background
from core.store.database import StoreError, Transaction, isolated

log = logging.getLogger(__name__)

CHECK_SECONDS = 3
HANDOVER_SECONDS = 3

Step = Callable[[Transaction], None]


@asynccontextmanager
async def running(parts: Parts, inbox: ParkingInbox) -> AsyncIterator[None]:
    """For a replica that has joined. Its sockets may open before this, and should close after it."""
    quotas, watching = Quotas(parts.platforms), Background()
    try:
        await parts.engine.launch()
        for hooks in parts.lifecycle_hooks:
            await hooks.start()
        await parts.store.run(parts.restore.end_held_work)
        parts.engine.open()
        parts.workers.open(parts.turn_loop.advance)
        parts.replicas.is_starting = False
        inbox.open(parts.intake)
        await _resume(parts)
        await _check(parts, quotas)
        parts.replicas.on_change.append(
            partial(watching.run_coalesced, "take over", partial(_take_over, parts, quotas))
        )
        watching.start(parts.gaps.watch())
        watching.start(_keep_checking(parts, quotas))
        yield
    finally:
        inbox.close()
        await watching.close()
        await asyncio.gather(
            parts.workers.close(),
            parts.engine.stop(),
            parts.background.close(),
            parts.outbox.close(),
            *(hooks.close() for hooks in parts.lifecycle_hooks),
        )
        with suppress(StoreError):
            await parts.store.run(quotas.add_up)
        await _hand_over(parts)


async def drain(parts: Parts) -> None:
    """The first step of a shutdown, while all else still runs: running changes get time to finish."""
    await asyncio.gather(parts.grace.drain(), *(each.drain() for each in parts.environments.values()))


async def _resume(parts: Parts) -> None:
    """Set the timers that the tables call for. What is set already stays as it is."""
    steps: list[Step] = [
        parts.asks.set_timers,
        parts.chores.set_timers,
        *(hooks.resume for hooks in parts.lifecycle_hooks if type(hooks).resume is not LifecycleHooks.resume),
        *([parts.intake.resume] if parts.replicas.term else []),
    ]

    async def pick_up(step: Step) -> None:
        try:
            await parts.store.run_persistently(step)
        except Exception:
            log.exception("Some open work could not be picked up")

    if parts.store.is_sqlite:  # its one writer takes them in this order, and they share a commit
        await asyncio.gather(*map(pick_up, steps))
    else:
        for step in steps:
            await pick_up(step)


async def _take_over(parts: Parts, quotas: Quotas) -> None:
    """A replica has gone, or this one has gained or lost the lead."""
    await _check(parts, quotas)
    if parts.replicas.term:
        await _resume(parts)


async def _keep_checking(parts: Parts, quotas: Quotas) -> None:
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        await _check(parts, quotas)


async def _check(parts: Parts, quotas: Quotas) -> None:
    """Find what a lost signal or a dead replica has left. It runs no timers: those are the engine's."""
    checks = [
        parts.turns.check_workers,
        parts.outbox.resume,
        *(hooks.check for hooks in parts.lifecycle_hooks),
    ]
    if parts.replicas.term:
        checks.append(parts.intake.resume_forgotten)

    def together(tx: Transaction) -> None:
        for check in checks:
            check(tx)

    def apart(tx: Transaction) -> None:
        for check in checks:
            with isolated(tx, check.__qualname__):
                check(tx)

    try:
        await parts.engine.recover()
        try:
            await parts.store.read(together)
        except Exception:  # only now are savepoints worth their cost, which is that of the checks themselves
            await parts.store.read(apart)
        if quotas.has_unsaved:
            await parts.store.run(quotas.add_up)
    except StoreError as error:
        log.warning("Waiting for the store: %s", error)
    except Exception:  # such as a full pool; the next check must still come
        log.exception("The periodic check failed")


async def _hand_over(parts: Parts) -> None:
    """Give up the lead, and keep a platform's one connection until the successor's has replaced it."""
    seconds = HANDOVER_SECONDS if parts.replicas.peers else 0
    with suppress(StoreError):
        await parts.store.run(partial(parts.gaps.leave, staying_seconds=seconds))
    await parts.replicas.leave()
    held = [each for each in parts.platforms.values() if each.has_one_connection]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and any(each.health.connected for each in held):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
