"""Sends what is wanted in one place, one call at a time, so that a slow chat delays no other."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from core.contracts import metrics
from core.contracts.cards import Card
from core.contracts.messages import Place
from core.contracts.platform import (
    CardRefused,
    NotEditable,
    OutcomeUnknown,
    Outgoing,
    Platform,
    PlatformError,
    Posted,
    RateLimited,
    Undeliverable,
)
from core.contracts.values import Json
from core.delivery.pacing import Bucket, Pacer
from core.delivery.plan import Delivery, Step, paginate
from core.delivery.tables import OutboxMessage
from core.runtime.fence import NotLeader, fenced
from core.runtime.replicas import Replicas
from core.store.database import Store, Transaction
from core.store.tables import Binding, File
from core.text.formats import shorten
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

CALL_SECONDS = 60
PIN_SECONDS = 5
GIVE_UP_SECONDS = 24 * 3600
CHEAP_TO_SPLIT_CHARS = 1000

Blocked = Callable[[Transaction, OutboxMessage, Card, str], None]


@dataclass
class Job:
    row: OutboxMessage
    pages: list[Card]
    delivery: Delivery
    step: Step | None


class Lane:
    def __init__(
        self,
        store: Store,
        platform: Platform,
        pacer: Pacer,
        place: Place,
        blocked: Blocked,
        redactor: Redactor,
        replicas: Replicas,
    ) -> None:
        self.woken = asyncio.Event()
        self._store = store
        self._platform = platform
        self._pacer = pacer
        self._place = place
        self._pending_here = place.model_dump(include={"platform", "chat", "thread"}) | {"state": "pending"}
        self._blocked = blocked
        self._redactor = redactor
        self._require_lead = partial(replicas.require_lead, replicas.term)
        self._pages: dict[tuple[int | None, int], list[Card]] = {}

    async def drain(self) -> None:
        """Return once the place shows all that is wanted there. Raises `NotLeader`."""
        rows: Sequence[OutboxMessage] = ()
        while rows or self.woken.is_set():
            if self.woken.is_set():
                self.woken.clear()
                rows = await self._store.read_persistently(self._pending)
            if rows:
                rows = await self._advance(rows)

    async def _advance(self, rows: Sequence[OutboxMessage]) -> Sequence[OutboxMessage]:
        """Make the most urgent call that is due, or wait for one. Return what is then pending."""
        jobs = [await self._job(row) for row in rows]
        self._pages = {(job.row.id, job.row.version): job.pages for job in jobs}
        waits, posts_held = [], False
        for job in sorted(jobs, key=lambda job: job.pages[0].kind in ("progress", "folded")):
            if (step := job.step) is None:
                return await self._store.run_persistently(partial(self._record, job))
            if posts_held and step.action == "post":
                continue
            wait = job.delivery.due_at(step) - time.time()
            if wait <= 0 and not (wait := self._bucket(step).take(urgent=step.urgent)):
                return await self._perform(job, step)
            waits.append(wait)
            # Later messages must not overtake this one, nor a live card in doubt that is to become an answer.
            is_news = step.urgent or job.pages[0].kind not in ("progress", "folded")
            posts_held |= is_news and (step.action == "post" or len(job.pages) > len(job.delivery.parts))
        with suppress(TimeoutError):
            await asyncio.wait_for(self.woken.wait(), min(waits))
        return rows

    async def _job(self, row: OutboxMessage) -> Job:
        pages = self._pages.get((row.id, row.version))
        if pages is None:
            card, fits = row.card, self._platform.fits
            cheap = len(card.body) < CHEAP_TO_SPLIT_CHARS
            pages = paginate(card, fits) if cheap else await asyncio.to_thread(paginate, card, fits)
        delivery = row.delivery.editable()
        return Job(row, pages, delivery, delivery.next_step(pages, self._platform.capabilities))

    async def _perform(self, job: Job, step: Step) -> Sequence[OutboxMessage]:
        delivery, capabilities = job.delivery, self._platform.capabilities
        unsure = delivery.in_flight is not None
        self._require_lead()
        if step.action == "post" and not unsure:
            # Stored first: after a crash, the next attempt must know that this one may have landed.
            delivery.in_flight = step
            await self._store.run_persistently(partial(self._save, job))
        result, blocked, failed = "ok", "", False
        try:
            with fenced(self._require_lead):
                posted = await self._call(job, step, unsure)
            delivery.succeeded(step, posted, capabilities, time.time())
        except PlatformError as error:
            result, delivery.error = type(error).__name__, shorten(self._redactor.redact(str(error)), 300)
            log.warning(
                "%s: %s in %s: %s: %s", self._platform.name, step.action, self._place.chat, result, error
            )
            if isinstance(error, CardRefused | NotEditable):
                delivery.rejected(step, error)
                blocked = delivery.error if step.plain and step.urgent else ""
            else:
                delivery.postponed(error, was_unsure=unsure, now=time.time())
                overdue = time.time() - (delivery.failing_since or 0) > GIVE_UP_SECONDS
                failed = overdue or isinstance(error, Undeliverable)
            if isinstance(error, RateLimited):
                self._bucket(step).close_for(error.seconds)
        metrics.sends.labels(self._platform.name, result).inc()
        if failed or blocked:
            log.error("%s: gave up on a message to %s", self._platform.name, self._place.chat)
            metrics.undelivered.labels(self._platform.name).inc()
        job.step = delivery.next_step(job.pages, capabilities)
        return await self._store.run_persistently(partial(self._record, job, failed=failed, blocked=blocked))

    async def _call(self, job: Job, step: Step, unsure: bool) -> Posted:
        if step.target and step.action in ("pin", "unpin"):
            await self._pin(step.target, pinned=step.action == "pin")
            return step.target
        if thread := await self._thread_of(job.row):
            # Someone may have deleted the message that opened it.
            with suppress(Undeliverable):
                return await self._send(job, step, unsure, self._place.model_copy(update={"thread": thread}))
        return await self._send(job, step, unsure, self._place)

    async def _pin(self, posted: Posted, *, pinned: bool) -> None:
        """Tried once: the app may lack the permission, and no message should wait for a pin."""
        try:
            async with asyncio.timeout(PIN_SECONDS):
                await self._platform.pin(posted, pinned=pinned)
        except (PlatformError, TimeoutError) as error:
            log.info("%s: could not change a pin in %s: %r", self._platform.name, self._place.chat, error)

    async def _thread_of(self, row: OutboxMessage) -> str:
        """The thread that another message here has opened for this one's session, if any."""
        if row.thread or row.opens_thread_of or not (row.thread_for and self._platform.capabilities.threads):
            return ""
        where = {"platform": row.platform, "chat": row.chat, "opens_thread_of": row.thread_for}
        opener = await self._store.read_persistently(lambda tx: tx.row(OutboxMessage, **where))
        first = opener.delivery.parts.get(0) if opener else None
        return first.posted.thread if first and first.posted else ""

    async def _send(self, job: Job, step: Step, unsure: bool, place: Place) -> Posted:
        row = job.row
        outgoing = Outgoing(
            key=hashlib.sha256(f"{row.id}:{row.created_at}:{job.delivery.posts}".encode()).hexdigest()[:32],
            place=place,
            card=step.card,
            wanted_at=row.created_at,
            reply_token=row.reply_token,
            plain=step.plain,
            only_for=row.only_for,
            unsure=unsure,
        )
        try:
            async with asyncio.timeout(CALL_SECONDS):
                if step.target:
                    return await self._platform.edit(step.target, outgoing)
                if step.card.image:
                    file = await self._store.read_persistently(lambda tx: tx.get(File, step.card.image))
                    if file is None or file.problem:
                        raise CardRefused("its image was deleted")
                    return await self._platform.post_image(outgoing, file.content)
                return await self._platform.post(outgoing)
        except (PlatformError, NotLeader):
            raise
        except TimeoutError as error:
            raise OutcomeUnknown("no answer in time") from error
        except Exception as error:
            # A retry would fail alike and hold up the place, while the text form may get through.
            log.exception("%s: the adapter failed", self._platform.name)
            raise CardRefused(type(error).__name__) from error

    def _bucket(self, step: Step) -> Bucket:
        return self._pacer.edits if step.target else self._pacer.posts(self._place.chat)

    def _record(
        self, job: Job, tx: Transaction, *, failed: bool = False, blocked: str = ""
    ) -> Sequence[OutboxMessage]:
        done = failed or job.step is None
        changes: dict[str, object] = {"state": "failed" if failed else "sent"}
        if done and job.row.confidential:
            job.delivery.in_flight = None
            changes["card"] = Card()
        # A newer card may have been wanted during the call, and then the row stays pending.
        if not (done and self._save(job, tx, {"version": job.row.version}, **changes)):
            self._save(job, tx)
        self._bind_threads(job, tx)
        if blocked:
            self._blocked(tx, job.row, job.pages[0], blocked)
        return self._pending(tx) if tx.value(OutboxMessage, "id", **self._pending_here) else ()

    def _bind_threads(self, job: Job, tx: Transaction) -> None:
        if job.row.thread_for and not self._place.thread and not self._place.direct:
            for part in job.delivery.parts.values():
                thread = {
                    "platform": self._place.platform,
                    "chat": self._place.chat,
                    "thread": part.posted and part.posted.thread,
                }
                if thread["thread"] and not tx.rows(Binding, **thread):
                    tx.insert(Binding, thread | {"session_id": job.row.thread_for})

    def _save(self, job: Job, tx: Transaction, only_if: Json | None = None, **changes: object) -> int:
        self._require_lead(tx)
        return tx.change(
            OutboxMessage, {"id": job.row.id} | (only_if or {}), delivery=job.delivery, **changes
        )

    def _pending(self, tx: Transaction) -> Sequence[OutboxMessage]:
        return tx.readable_rows(OutboxMessage, **self._pending_here)
