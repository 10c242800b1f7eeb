"""Asking for access, deciding on it, and telling those whom a change concerns."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.people import Directory, Person
from core.contracts.values import Forbidden, Invalid, NotFound, Refused, TooMany
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.members import cards
from core.features.members.members import NAME_CHARS, Members, audit
from core.features.members.rights import Rights, teams_named
from core.features.members.tables import AccessRequest, RequestState
from core.runtime.engine import Engine
from core.store.database import Transaction
from core.store.tables import InboxMessage
from core.text.formats import new_id, one_line
from core.text.strings import strings

LAPSE = "lapse_access_request"
OPEN_SECONDS = 7 * 86400
DECLINED_SECONDS = 86400  # before they may ask again
MOST_OPEN = 50
MOST_ADMINS_TOLD = 20


@dataclass(frozen=True, eq=False)
class Requests:
    config: Config
    directory: Directory
    platforms: Platforms
    outbox: Outbox
    engine: Engine
    members: Members

    def may_ask(self, person: Person) -> bool:
        """Guests cannot be members, and those in the settings file stay as written."""
        is_fixed = person.role is not None and person.key not in self.directory.stored
        is_in_a_chat = person.key.partition(":")[0] in self.members.chat_platforms
        return is_in_a_chat and not (person.outsider or is_fixed) and bool(self.members.admins())

    def ask(self, tx: Transaction, person: Person, wanted: Rights, origin: Place) -> bool:
        """Returns whether any admin gets it in a chat."""
        self.members.cache.lock(tx)
        wanted = Rights(wanted.role, teams_named(wanted.teams, self.config.teams))
        self._check(tx, person, wanted)
        request = AccessRequest(
            id=new_id("r"),
            person=person.key,
            name=one_line(person.name, NAME_CHARS),
            role=wanted.role or "member",
            teams=[*wanted.teams],
            origin=origin,
            shown_in=self.admins_chats(tx, origin),
            asked_at=time.time(),
        )
        tx.add(request)
        self.set_timer(tx, request)
        audit(tx, "access_requested", person, person.key, wanted, label(origin), request.name)
        self._show(tx, request)
        return bool(request.shown_in)

    def decide(self, tx: Transaction, by: Person, id: str, place: str, *, grant: bool) -> AccessRequest:
        """A grant adds to what they have, and never takes from it."""
        self.members.cache.lock(tx)
        self.members.require_admin(by)
        if (request := tx.row(AccessRequest, id=id)) is None:
            raise NotFound("members.no_request")
        if request.state != "open":
            raise Refused(f"members.request_{request.state}", by=request.decided_by)
        wanted = Rights(request.role, request.teams)
        if grant:
            rights = self.members.rights_of(request.person).plus(wanted)
            self.change(tx, by, request.person, request.name, rights, place)
        else:
            audit(tx, "access_declined", by, request.person, wanted, place, request.name)
            self.close(tx, request, "declined", by.name)
            self._tell(tx, request.person, request.origin, "members.told_declined", by, wanted)
        return request

    def change(self, tx: Transaction, by: Person, key: str, name: str, rights: Rights, place: str) -> str:
        """Set their rights, settle a request that this answers, and tell them. Returns their name."""
        self.members.cache.lock(tx)
        before, origin = self.members.rights_of(key), None
        name = self.members.set(tx, by, key, name, rights, place)
        for request in tx.rows(AccessRequest, person=key, state="open"):
            if rights.covers(wanted := Rights(request.role, request.teams)):
                audit(tx, "access_granted", by, key, wanted, place, name)
                self.close(tx, request, "granted", by.name)
                origin = request.origin
            elif rights.role is None:  # or an old card could undo the removal
                self.close(tx, request, "lapsed")
        if key != by.key and not (before.covers(rights) and rights.covers(before)):
            self._tell(tx, key, origin, "members.told_changed", by, rights)
        return name

    def close(self, tx: Transaction, request: AccessRequest, state: RequestState, by: str = "") -> None:
        request.state, request.decided_by, request.closed_at = state, by, time.time()
        self._show(tx, request)

    def set_timer(self, tx: Transaction, request: AccessRequest) -> None:
        self.engine.schedule(tx, LAPSE, request.id, at=request.asked_at + OPEN_SECONDS)

    def lapse(self, id: str, tx: Transaction) -> None:
        self.members.cache.lock(tx)
        for request in tx.rows(AccessRequest, id=id, state="open"):
            self.close(tx, request, "lapsed")

    def admins_chats(self, tx: Transaction, origin: Place | None = None) -> list[Place]:
        """A direct chat with each, on the origin's platform if possible, or else the origin."""
        places = []
        for admin in self.members.admins()[:MOST_ADMINS_TOLD]:
            direct = self._direct_chats(tx, admin.key)
            same = [each for each in direct if origin and each.platform == origin.platform]
            if direct:
                places.append((same or direct)[0])
            elif origin and self._may_show_in(origin, admin):
                places.append(origin)
        return [*dict.fromkeys(places)]

    def _may_show_in(self, place: Place, admin: Person) -> bool:
        is_there = self.directory.id_on(place.platform, admin.key) is not None
        return is_there and not place.direct and not self.directory.admits_guests(place)

    def _direct_chats(self, tx: Transaction, key: str) -> Sequence[Place]:
        """Where Sitrep cannot write first, it can still write to a chat that they have begun."""
        places = []
        for platform in self.members.chat_platforms:
            if id := self.directory.id_on(platform, key):
                if place := self.platforms[platform].direct_place(id):
                    places.append(place)
                elif tx.value(InboxMessage, "id", platform=platform, chat=id):
                    places.append(Place(platform=platform, chat=id, direct=True))
        return places

    def _check(self, tx: Transaction, person: Person, wanted: Rights) -> None:
        if person.outsider:
            raise Forbidden("members.guest")
        self.members.refuse_if_fixed(person.key)
        if not self.may_ask(person):
            raise Refused("members.no_admin")
        if wanted.role not in ("member", "responder"):
            raise Invalid("members.ask_usage")
        if self.members.rights_of(person.key).covers(wanted):
            raise Refused("members.has_it")
        for earlier in tx.rows(AccessRequest, person=person.key):
            if earlier.state == "open":
                raise Refused("members.asked_already")
            if earlier.state == "declined" and (earlier.closed_at or 0) > time.time() - DECLINED_SECONDS:
                raise TooMany("members.declined_lately", by=earlier.decided_by)
        if len(tx.rows(AccessRequest, state="open")) >= MOST_OPEN:
            raise TooMany("members.too_many_requests", most=MOST_OPEN)

    def _show(self, tx: Transaction, request: AccessRequest) -> None:
        card = cards.request_card(request, self.config)
        for place in request.shown_in:
            self.outbox.put(tx, place, f"access:{request.id}", card)

    def _tell(
        self, tx: Transaction, key: str, origin: Place | None, sentence: str, by: Person, rights: Rights
    ) -> None:
        """In private, if that is possible."""
        chats = [origin] if origin and origin.direct else [*self._direct_chats(tx, key), origin]
        if place := next((each for each in chats if each and not self.platforms.is_page(each)), None):
            language, names = self.config.language, tx.rows(AccessRequest, person=key)
            values = {"by": by.name, "rights": rights.describe(language)}
            body = strings.markdown(language, sentence, **values)
            lead = "" if place.direct else strings.markdown(language, "members.for", name=names[0].name)
            self.outbox.put(tx, place, f"member:{new_id('n')}", Card(language=language, body=lead + body))


def label(place: Place) -> str:
    """For the audit trail."""
    return f"{place.platform}:{place.chat}"
