"""Offering a request for access with a refusal, and what starts, restores and retention do to members."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, delete

from core.contracts.cards import Card
from core.contracts.messages import Message, Place, Tap
from core.contracts.people import SITREP, Person
from core.contracts.tools import Environments
from core.contracts.values import NeedsAccess, Refused
from core.features.members import cards
from core.features.members.commands import MemberCommand, parse
from core.features.members.members import Members, audit
from core.features.members.requests import Requests
from core.features.members.rights import Rights
from core.features.members.tables import AccessRequest, MemberRow
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.plugin import LifecycleHooks
from core.sessions.events import AnyEvent, TurnEnded
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text import syntax
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class RefusalOffers(IntakeHooks):
    requests: Requests
    command: MemberCommand

    def refusing(self, arrival: Arrival, refusal: Refused) -> bool:
        if not isinstance(refusal, NeedsAccess):
            return False
        sender, is_unserved = arrival.inbound.sender, refusal.key == "intake.not_member"
        unlisted = Person(key=f"{arrival.place.platform}:{sender.id}", name=sender.name or sender.id)
        person = unlisted if is_unserved else arrival.person
        if not self.requests.may_ask(person):
            return False
        if is_unserved and self._take_request(arrival, person):
            return True
        body, wanted = arrival.text(refusal.key, **refusal.values), Rights(refusal.role, refusal.teams)
        card = Card(
            language=arrival.language, body=body, buttons=(cards.ask_button(wanted, arrival.language),)
        )
        if not arrival.may_toast:
            arrival.show(card, only_for=sender.id if isinstance(arrival.inbound, Tap) else "")
            return True
        place = arrival.platform.direct_place(sender.id) or arrival.place  # a toast holds no button
        arrival.outbox.put(arrival.tx, place, _daily_name(person, card), card, once=True)
        return False

    def _take_request(self, arrival: Arrival, person: Person) -> bool:
        """It is all that a colleague can do where only members are served."""
        inbound, teams = arrival.inbound, arrival.config.teams
        command = syntax.parse(inbound.text) if isinstance(inbound, Message) else None
        try:
            if isinstance(inbound, Tap) and inbound.action.startswith(cards.ASK):
                wanted = cards.asked_by(inbound.action, teams)
            elif command and command.name == "member" and command.argument.startswith(("ask", "申请")):
                wanted = parse(command.argument, (), teams).rights
            else:
                return False
            self.command.ask(arrival, person, wanted)
        except Refused as refusal:  # its values may name teams, which are not theirs to know
            arrival.say("members.ask_usage" if refusal.status == 400 else refusal.key, **refusal.values)
        return True


@dataclass(frozen=True, eq=False)
class BarredOffers(SessionHooks):
    """For someone who was answered without the tools of a team's environment."""

    requests: Requests
    environments: Environments

    def events_recorded(
        self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]
    ) -> None:
        start, requests = turn.start, self.requests
        if not (start.barred and any(isinstance(each, TurnEnded) for each in events)) or session.parent:
            return
        team, place = self.environments.owner_of(start.environment), start.message.place
        if team and place.platform in requests.platforms and requests.may_ask(start.author):
            language = session.language
            body = strings.markdown(language, "members.barred", team=team, environment=start.environment)
            card = Card(
                language=language, body=body, buttons=(cards.ask_button(Rights("member", [team]), language),)
            )
            name, token = _daily_name(start.author, card), start.message.reply_token
            requests.outbox.put(
                tx, place, name, card, reply_token=token, only_for=start.message.sender.id, once=True
            )


def _daily_name(person: Person, card: Card) -> str:
    return f"offer:{person.key}:{card.buttons[0].action}:{time.time() // 86400:.0f}"


@dataclass(frozen=True, eq=False)
class MemberLifecycle(LifecycleHooks):
    store: Store
    members: Members
    requests: Requests

    async def start(self) -> None:
        await self.store.run(self.members.follow_settings)

    def resume(self, tx: Transaction) -> None:
        for request in tx.rows(AccessRequest, state="open"):
            self.requests.set_timer(tx, request)

    def check(self, tx: Transaction) -> None:
        self.members.cache.check(tx)

    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        """The backup cannot know which roles were taken, or which requests were declined, after it."""
        for request in tx.rows(AccessRequest, state="open"):
            request.state, request.closed_at = "lapsed", at
        for row in (rows := tx.rows(MemberRow, suspended=False)):
            row.suspended, row.changed_by, row.changed_at = True, SITREP.name, at
            audit(tx, "member_suspended", SITREP, row.key, Rights(row.role, row.teams), "restore", row.name)
        if rows:
            self.members.cache.note_change(tx)
            config = self.members.config
            body = strings.markdown(config.language, "members.restored", count=len(rows))
            card = Card(language=config.language, tone="attention", body=body, link=cards.page_link(config))
            for place in self.requests.admins_chats(tx):
                self.requests.outbox.put(tx, place, f"members_restored:{at}", card)
        return ()

    async def prune(self, cutoff: float) -> None:
        await self.store.run_persistently(partial(self._prune, cutoff))

    def open_subjects(self, tx: Transaction) -> Sequence[str]:
        return [request.id for request in tx.rows(AccessRequest, state="open")]

    def _prune(self, cutoff: float, tx: Transaction) -> None:
        """A role never expires, but one that a restore suspended and no admin confirmed does."""
        self.members.cache.lock(tx)
        tx.exec(delete(AccessRequest).where(col(AccessRequest.closed_at) < cutoff))
        for row in tx.rows(MemberRow, suspended=True):
            if row.changed_at < cutoff:
                self.members.remove(tx, row, "retention")
