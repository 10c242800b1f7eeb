"""`advance`: work on a session until it is idle or waits. Each step starts from the log, so it can resume."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from core.agent import checking, compaction, prompts, replies
from core.agent.available_tools import AvailableTools
from core.agent.compaction import Compactor
from core.agent.context import TurnContext
from core.agent.hooks import TurnHooks
from core.agent.instructions import Instructions
from core.agent.journal import Claim, Journal, Superseded
from core.agent.tool_calls import ToolCalls
from core.contracts import metrics
from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.model import Entry, Model, ModelFailed, Request
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.sessions import records as sessions
from core.sessions.events import (
    AnyEvent,
    Cap,
    Compacted,
    ModelReplied,
    NotCompacted,
    SteeringSent,
    TextCheckpoint,
    TurnEnded,
    TurnPaused,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import read_before, turns_in_context
from core.sessions.turn import Turn
from core.sessions.turns import Turns
from core.sessions.window import Window
from core.sessions.workers import Workers
from core.store.database import Store, Transaction
from core.text.claims.marks import Unverified
from core.text.markdown import cut_before_address
from core.text.redaction import Redactor
from core.text.strings import strings

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 1
CLOCK_SECONDS = 5  # between updates of a card on which only the elapsed time moves
SUM_UP_SHARE = 0.25  # of the turn's time limit, granted on top of it


@dataclass(frozen=True, eq=False)
class TurnLoop:
    config: Config
    store: Store
    workers: Workers
    redactor: Redactor
    platforms: Platforms
    outbox: Outbox
    model: Model | None
    session_hooks: AllSessionHooks
    turn_hooks: Sequence[TurnHooks]
    available_tools: AvailableTools
    compactor: Compactor
    instructions: Instructions
    context: TurnContext
    tool_calls: ToolCalls
    turns: Turns

    async def advance(self, session_id: str) -> None:
        task = asyncio.current_task()
        assert task
        while claim := await self.store.run_persistently(partial(self._take, session_id, task)):
            journal = Journal(self.store, self.turns, claim, partial(self._tell_store_is_down, claim))
            with suppress(Superseded):  # then look again, since the session may still be this replica's
                await self._run(journal)
                if journal.is_released:
                    return

    def _take(self, session_id: str, task: asyncio.Task[Any], tx: Transaction) -> Claim | None:
        """Take up the open turn, or start the next in the queue. None if there is nothing to do here."""
        session = sessions.lock(tx, session_id)
        if not self.workers.claim(tx, session):
            return None
        earlier = [] if session.waiting else turns_in_context(tx, session)
        turn = None if session.waiting else self.turns.next_turn(tx, session)
        if turn is None:
            session.worker = None
            return None
        session.epoch += 1
        tx.after_commit(self.workers.track, session_id, session.epoch, task)
        return Claim(session.epoch, session.last_seq, session, read_before(tx, session, turn, earlier), turn)

    def _tell_store_is_down(self, claim: Claim) -> None:
        message, language = claim.turn.start.message, claim.session.language
        if message.place.platform in self.platforms:
            card = Card(language=language, tone="bad", body=strings.markdown(language, "turn.store_down"))
            self.outbox.say_unstored(message.place, card, message.reply_token)

    async def _taken_by_feature(self, journal: Journal) -> bool:
        for hooks in self.turn_hooks:
            if await hooks.take_step(journal):
                return True
        return False

    async def _run(self, journal: Journal) -> None:
        ticker = asyncio.create_task(self._show_progress(journal))
        try:
            await self._work(journal)
        except Superseded:
            raise
        except ModelFailed as error:
            await _end(
                journal,
                TurnEnded(outcome="failed", failure=error.failure, detail=self.redactor.redact(str(error))),
            )
        except Exception as error:
            log.exception("Turn %s failed", journal.turn.id)
            await _end(journal, TurnEnded(outcome="failed", failure="internal", detail=type(error).__name__))
        finally:
            ticker.cancel()

    async def _work(self, journal: Journal) -> None:
        if journal.turn.start.message.purpose == "compact":
            await self._compact_as_asked(journal)
        elif not journal.turn.last(ModelReplied):
            await self.context.prepare(journal)
        while not (turn := journal.turn).end and not turn.paused:
            if turn.ready_calls:
                await self.tool_calls.advance(journal)
            elif turn.blocked:
                await journal.decide(lambda latest: [TurnPaused()] if latest.blocked else [])
            elif journal.session.side_turn_id not in (None, turn.id):
                return  # it goes on once that has its answer
            elif turn.moved_on:
                await journal.write(TurnEnded(outcome="moved_on", by=turn.moved_on.by))
            elif await self._taken_by_feature(journal):
                continue
            elif (cap := None if turn.cap else self._cap_reached(journal, turn)) or turn.unsent_steers:
                await journal.write(SteeringSent(steers=turn.unsent_steers, cap=cap))
            else:
                await self._consult_model(journal, turn)

    async def _compact_as_asked(self, journal: Journal) -> None:
        if not (journal.turn.last(Compacted) or journal.turn.last(NotCompacted)):
            cut = compaction.choose_cut(self.config.compaction, journal.window)
            await (self.compactor.compact(journal, cut) if cut else journal.write(NotCompacted()))
        await journal.write(TurnEnded(outcome="answered"))

    def _cap_reached(self, journal: Journal, turn: Turn) -> Cap | None:
        limits = self.config.limits
        if len(turn.all(ModelReplied)) >= limits.turn_steps:
            return "steps"
        if turn.tokens >= limits.turn_tokens:
            return "tokens"
        budget = self.session_hooks.token_budget(turn.start.message.place)
        if budget and journal.session.unasked_tokens + turn.tokens >= budget:
            return "tokens"
        return "time" if turn.worked_seconds(time.time()) >= limits.turn_seconds else None

    async def _consult_model(self, journal: Journal, turn: Turn) -> None:
        if self.model is None:
            raise ModelFailed("unavailable", "no [model] is set")
        settings, window = self.config.compaction, journal.window
        if turn.start.beside:
            turns = [self.tool_calls.asks.with_approvers_now(each) for each in window.turns]
            window = Window(window.compacted, turns)
        history = prompts.history(window)
        if compaction.is_due(settings, window, history) and (cut := compaction.choose_cut(settings, window)):
            await self.compactor.compact(journal, cut)
            return
        complete: Sequence[Entry] = history
        for hooks in self.turn_hooks:
            complete = await hooks.complete_history(journal, complete)
        request = Request(
            self.instructions.text(journal.session, turn),
            complete,
            self.available_tools.offered(journal),
            not turn.cap,
        )
        limit = self.config.limits.turn_seconds
        try:
            async with asyncio.timeout(
                limit * SUM_UP_SHARE if turn.cap else limit - turn.worked_seconds(time.time())
            ):
                reply = await self.model.reply(request, journal.stream)
        except TimeoutError:
            await (
                _end(journal, TurnEnded(outcome="capped"))
                if turn.cap or turn.withdrawn
                else journal.write(SteeringSent(cap="time"))
            )
            return
        except ModelFailed as error:
            # The model's context may be smaller than the settings say.
            may_fold = compaction.may_help(error, history) and not turn.last(NotCompacted)
            if not (may_fold and (cut := compaction.choose_cut(settings, window, tightly=True))):
                raise
            await self.compactor.compact(journal, cut)
            return
        metrics.count_tokens(reply.usage.input_tokens, reply.usage.output_tokens)
        journal.streamed = ""
        reading = {spec.name for spec in request.tools if spec.effect == "reads"}
        reads = tuple(index for index, call in enumerate(reply.calls) if call.name in reading)
        replied = replies.redacted(reply, self.redactor).model_copy(update={"reads": reads})
        replied, unverified = await checking.checked(self.store, self.config.timezone, journal, replied)
        if unverified and self._cap_reached(journal, turn.after([replied])):
            unverified = []  # there is no room for a correction
        await journal.decide(partial(_after_reply, replied, unverified))

    async def _show_progress(self, journal: Journal) -> None:
        shown_at, checkpointed, now = 0.0, "", time.time()
        card_due_at = now + self.config.progress.card_after_seconds - journal.turn.worked_seconds(now)
        await asyncio.sleep(min(CHECKPOINT_SECONDS, self.config.progress.card_after_seconds))
        with suppress(Superseded):
            while True:
                clock_due_at = card_due_at if shown_at < card_due_at else shown_at + CLOCK_SECONDS
                is_due = journal.streamed != checkpointed or time.time() >= clock_due_at
                if is_due and not self.store.is_busy:
                    shown_at, checkpointed = time.time(), journal.streamed
                    steps = len(journal.turn.all(ModelReplied))
                    draft = await asyncio.to_thread(self.redactor.redact_partial, checkpointed)
                    draft = cut_before_address(draft, len(draft))  # one that is still being written
                    draft, _ = await checking.marked(self.store, self.config.timezone, journal, draft)
                    await journal.decide(partial(_checkpoint, draft, steps))
                await asyncio.sleep(CHECKPOINT_SECONDS)


async def _end(journal: Journal, ended: TurnEnded) -> None:
    if ended.outcome == "failed":
        log.warning("Turn %s failed: %s: %s", journal.turn.id, ended.failure, ended.detail)
    await journal.decide(partial(checking.ending, ended))


def _after_reply(replied: ModelReplied, unverified: Sequence[Unverified], turn: Turn) -> list[AnyEvent]:
    if turn.cap:
        return [replied, TurnEnded(outcome="capped")]
    if replied.reply.calls or turn.unsent_steers:
        return [replied]
    return [replied, checking.correction(turn, replied, unverified) or TurnEnded(outcome="answered")]


def _checkpoint(draft: str, steps: int, turn: Turn) -> list[AnyEvent]:
    stored = turn.draft
    if not draft or draft == stored or len(turn.all(ModelReplied)) != steps:
        return []
    keep = len(stored) if draft.startswith(stored) else 0
    return [TextCheckpoint(keep=keep, text=draft[keep:])]
