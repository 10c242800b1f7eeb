"""Who someone is, and whether Sitrep serves them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol

from core.contracts.config import Access, Member, Role
from core.contracts.messages import Place, Sender
from core.contracts.values import NeedsAccess, Refused, Value

Refusal = Literal["external", "unknown"]

LOCAL_ADMIN = "local:admin"
"""Whoever reads the log of a gateway whose settings name no members."""


class Person(Value):
    key: str  # "member:NAME", or "PLATFORM:ID" for someone who is not in the settings
    name: str
    role: Role | None = None
    teams: tuple[str, ...] = ()
    outsider: bool = False
    automatic: bool = False  # an alert, acting for the team that it was routed to

    @property
    def responds(self) -> bool:
        return self.role in ("responder", "admin")


class MemberSource(Protocol):
    """Keeps `Directory.stored` current."""

    def refresh(self, tx: Any) -> None: ...

    async def catch_up(self) -> None: ...


class Directory:
    """The members in the settings, and those that a feature stores. The settings win."""

    def __init__(self, members: Iterable[Member], access: Mapping[str, Access]) -> None:
        self.members = {f"member:{member.name}": member for member in members}
        self._access = access
        self._keys = {(p, id): key for key, member in self.members.items() for p, id in member.ids.items()}
        self.stored: Mapping[str, Person] = {}  # by key
        self.source: MemberSource | None = None

    def replace_stored(self, people: Iterable[Person]) -> None:
        homes = ((*person.key.partition(":")[::2], person) for person in people)
        self.stored = {
            person.key: person
            for platform, id, person in homes
            if platform in self._access and (platform, id) not in self._keys
        }

    def refresh(self, tx: Any) -> None:
        """Before a transaction decides on rights, so that a change on another replica holds at once."""
        if self.source:
            self.source.refresh(tx)

    async def catch_up(self) -> None:
        """The same, outside a transaction."""
        if self.source:
            await self.source.catch_up()

    def person(self, key: str, name: str = "") -> Person | None:
        """Their rights as they stand now, or None if they no longer have any."""
        if member := self.members.get(key):
            return Person(key=key, name=member.name, role=member.role, teams=member.teams)
        if key == LOCAL_ADMIN:
            return None if self.members else Person(key=key, name="admin", role="admin")
        if key == "member:api":
            return Person(key=key, name="api", role="member")
        platform, _, id = key.partition(":")
        if listed := self._keys.get((platform, id)):
            return self.person(listed)
        if stored := self.stored.get(key):
            return stored.model_copy(update={"name": name}) if name and stored.name == id else stored
        access = self._access.get(platform)
        return Person(key=key, name=name or id) if access and not access.members_only else None

    def listed(self) -> list[Person]:
        fixed = [person for key in (*self.members, LOCAL_ADMIN) if (person := self.person(key))]
        return [*fixed, *self.stored.values()]

    def admit(self, sender: Sender, place: Place) -> Person:
        """Raises `Refused` for someone whom Sitrep does not serve."""
        key = sender.signed_in_as or f"{place.platform}:{sender.id}"
        where = {"platform": place.platform, "id": sender.id, "chat": place.chat}
        if sender.standing == "internal":
            if person := self.person(key, sender.name):
                return person
            raise NeedsAccess("intake.not_member", **where)
        if self.admits_guests(place):
            return Person(key=key, name=sender.name or sender.id, outsider=True)
        reason: Refusal = "external" if sender.standing == "external" else "unknown"
        raise Refused(f"intake.{reason}", **where)

    def admits_guests(self, place: Place) -> bool:
        access = self._access.get(place.platform, Access())
        return place.chat in access.external_chats and not access.members_only

    def current(self, person: Person) -> Person:
        """A stored person with today's rights, which may be none."""
        if person.outsider or person.automatic:
            return person
        return self.person(person.key, person.name) or Person(key=person.key, name=person.name)

    def keys(self, person: Person) -> list[str]:
        """Theirs, and those that they had before they were listed."""
        ids = self.members[person.key].ids if person.key in self.members else {}
        return [person.key, *(f"{platform}:{id}" for platform, id in ids.items())]

    def id_on(self, platform: str, key: str) -> str | None:
        if member := self.members.get(key):
            return member.ids.get(platform)
        home, _, id = key.partition(":")
        return id if home == platform else None


SITREP = Person(key="sitrep", name="Sitrep", automatic=True)
