"""The job that pushes one ask to each browser that should get it."""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlmodel import col, delete, select

from core.contracts.people import Directory, Person
from core.contracts.push import Address, PushFailed, PushGone, PushLater, PushService
from core.contracts.tasks import OWN_AGENT
from core.features.push.subscriptions import Subscriptions
from core.features.push.tables import Push, PushSubscription
from core.runtime.engine import Engine
from core.runtime.watchers import Watchers
from core.sessions.access import Viewer
from core.sessions.ask_cards import gist
from core.sessions.asks import Asks
from core.sessions.events import AskOpened
from core.sessions.log import read_turn
from core.sessions.signin import SignIns
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Ask, Session
from core.text.formats import one_line
from core.text.redaction import Redactor
from core.text.strings import Language, strings

log = logging.getLogger(__name__)

PUSH_ASK = "push_ask"  # a job
TITLE_CHARS, LINE_CHARS = 60, 120
RETRY_SECONDS = (5, 30, 120, 600)

MINUTE, HOUR = 60, 3600
SESSION_A_MINUTE = 3
AGENT_A_MINUTE = 10
AGENT_AN_HOUR = 30


@dataclass(frozen=True)
class Outgoing:
    push: Push
    address: Address
    content: bytes
    expires_at: float


@dataclass(frozen=True, eq=False)
class Sender:
    store: Store
    engine: Engine
    watchers: Watchers
    redactor: Redactor
    directory: Directory
    signins: SignIns
    asks: Asks
    service: PushService
    subscriptions: Subscriptions

    async def push_ask(self, ask_id: str) -> None:
        await self.service.public_key()  # loads the library now, since a crash after the claim loses the push
        claimed = await self.store.run_persistently(partial(self._claim, ask_id))
        await asyncio.gather(*map(self._send, claimed))

    def tidy(self, tx: Transaction) -> None:
        self.subscriptions.current(tx)
        _forget_old_pushes(tx)

    def _claim(self, ask_id: str, tx: Transaction) -> list[Outgoing]:
        subscribed = self.subscriptions.current(tx)  # whose lock keeps the quotas exact
        _forget_old_pushes(tx)
        row = tx.row(Ask, id=ask_id, state="open")
        if row is None or row.expires_at <= time.time():
            return []
        session, turn = tx.get_one(Session, row.session_id), read_turn(tx, row.turn_id)
        asked, claimed = turn.ask(ask_id), []
        for browser, person in subscribed:
            if self._concerns(tx, person, session, turn, asked) and (
                push := _due_push(tx, browser, row, _agent_of(turn, asked))
            ):
                push.tries, push.retry_at = push.tries + 1, None
                address = Address(endpoint=browser.endpoint, p256dh=browser.p256dh, auth=browser.auth)
                content = self._content(push, session, asked, browser.language)
                claimed.append(Outgoing(push, address, content, asked.expires_at))
        return claimed

    def _concerns(
        self, tx: Transaction, person: Person, session: Session, turn: Turn, asked: AskOpened
    ) -> bool:
        viewer = Viewer(self.watchers, self.directory, self.signins, tx, person, "")
        return self.asks.waits_for(person, turn, asked) and viewer.access(session) is not None

    def _content(self, push: Push, session: Session, asked: AskOpened, language: Language) -> bytes:
        say = partial(strings.plain, language)
        if push.is_last:
            title, line, path = say("push.many", agent=push.agent or "Sitrep"), say("push.silent"), "/"
        else:
            name = self.redactor.redact(session.title) or "Sitrep"
            title = say("push.approval" if asked.needs_approver else "push.question", session=name)
            line, path = self.redactor.redact(gist(asked)), f"/sessions/{session.id}#ask={asked.id}"
        shown = {"title": one_line(title, TITLE_CHARS), "body": one_line(line, LINE_CHARS)}
        return json.dumps(shown | {"path": path, "tag": asked.id}).encode()

    async def _send(self, outgoing: Outgoing) -> None:
        push, left = outgoing.push, outgoing.expires_at - time.time()
        try:
            await self.service.send(outgoing.address, outgoing.content, keep_seconds=max(0, round(left)))
        except PushGone as gone:
            log.info("A push subscription has ended: %s", gone)
            endpoint = outgoing.address.endpoint
            await self.store.run_persistently(lambda tx: self.subscriptions.remove(tx, endpoint=endpoint))
        except PushFailed as failure:
            log.warning("The push for %s failed: %s", push.ask_id, failure)
            if isinstance(failure, PushLater) and push.tries <= len(RETRY_SECONDS):
                pause = max(failure.seconds, RETRY_SECONDS[push.tries - 1])
                if pause < left:
                    await self.store.run_persistently(partial(self._retry, push, time.time() + pause))

    def _retry(self, push: Push, at: float, tx: Transaction) -> None:
        tx.change(Push, {"ask_id": push.ask_id, "sign_in": push.sign_in}, retry_at=at)
        self.engine.schedule(tx, PUSH_ASK, push.ask_id, at=at)


def _due_push(tx: Transaction, browser: PushSubscription, ask: Ask, agent: str) -> Push | None:
    """One to try again, or a new one that the quotas allow."""
    now, earlier = time.time(), tx.rows(Push, sign_in=browser.sign_in, agent=agent)
    if push := next((each for each in earlier if each.ask_id == ask.id), None):
        return push if push.retry_at is not None and push.retry_at <= now else None
    if (allowed := allowance(earlier, ask.session_id, now)) is None:
        return None
    push = Push(
        ask_id=ask.id,
        sign_in=browser.sign_in,
        session_id=ask.session_id,
        agent=agent,
        is_last=allowed == "last",
        at=now,
    )
    tx.add(push)
    return push


def _agent_of(turn: Turn, asked: AskOpened) -> str:
    agent = asked.via.dispatch.agent if asked.via and asked.via.dispatch else turn.start.agent
    return agent if agent and agent != OWN_AGENT else ""


def _forget_old_pushes(tx: Transaction) -> None:
    """Those that no quota counts, and whose ask cannot be pushed again."""
    is_open = col(Push.ask_id).in_(select(Ask.id).filter_by(state="open"))
    tx.exec(delete(Push).where(col(Push.at) < time.time() - HOUR, ~is_open))


def allowance(earlier: Sequence[Push], session_id: str, now: float) -> Literal["ask", "last"] | None:
    """What one browser may be sent now. `earlier` are the pushes that it had from the agent that asks."""
    hour = [each for each in earlier if each.at > now - HOUR]
    if any(each.is_last for each in hour):
        return None
    if len(hour) >= AGENT_AN_HOUR:
        return "last"
    minute = [each.session_id for each in hour if each.at > now - MINUTE]
    return "ask" if len(minute) < AGENT_A_MINUTE and minute.count(session_id) < SESSION_A_MINUTE else None
