"""Giving and taking roles and teams."""

import asyncio
import itertools
import re
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.contracts.config import Config
from core.contracts.messages import Sender
from core.contracts.people import SITREP, Directory, Person
from core.contracts.platform import PlatformError, Undeliverable
from core.contracts.values import Forbidden, Invalid, NotFound, Refused, TooMany, Unavailable
from core.delivery.platforms import Platforms
from core.features.members.cache import MemberCache
from core.features.members.rights import Rights, teams_named
from core.features.members.tables import MemberRow
from core.store.database import Store, Transaction
from core.store.tables import AuditRow, InboxMessage
from core.text.formats import fold, one_line

MOST_MEMBERS = 2000
NAME_CHARS = 60
LOOK_UP_SECONDS = 10

_KEY = re.compile(r"([A-Za-z]+)\s*[:：]\s*([\w@.+=-]{1,128})", re.ASCII)


@dataclass(frozen=True, eq=False)
class Members:
    config: Config
    store: Store
    directory: Directory
    platforms: Platforms
    cache: MemberCache

    @property
    def chat_platforms(self) -> list[str]:
        return [name for name, each in self.platforms.items() if not each.capabilities.session_pages]

    def admins(self) -> list[Person]:
        return [person for person in self.directory.listed() if person.role == "admin"]

    def require_admin(self, person: Person) -> None:
        if self.directory.current(person).role != "admin":
            raise Forbidden("members.admins_only")

    def rights_of(self, key: str) -> Rights:
        person = self.directory.person(key)
        return Rights(person.role, person.teams) if person else Rights()

    def refuse_if_fixed(self, key: str) -> None:
        person = self.directory.person(key)
        if person and person.role and key not in self.directory.stored:
            raise Refused("members.in_settings", name=person.name)

    def key_of(self, tx: Transaction, who: str) -> str:
        """For `PLATFORM:ID` or a member's name, which nobody else can take."""
        if match := _KEY.fullmatch(who.strip()):
            if (platform := fold(match[1])) in self.chat_platforms or tx.row(MemberRow, key=who):
                return f"{platform}:{match[2]}"
            raise Invalid("members.no_platform", name=platform, names=", ".join(self.chat_platforms) or "-")
        if key := self._keys_by_name(tx).get(fold(who)):
            return key
        raise NotFound("members.nobody", name=one_line(who, NAME_CHARS))

    async def identify(self, platform: str, sender: Sender) -> Sender:
        """Before someone is stored. A guest is refused, or they would be invited to incident rooms."""
        if sender.standing is None:
            try:
                async with asyncio.timeout(LOOK_UP_SECONDS):
                    found = await self.platforms[platform].identify(sender)
            except Undeliverable as error:
                raise NotFound("members.no_such_id", platform=platform, id=sender.id) from error
            except (PlatformError, TimeoutError) as error:
                raise Unavailable("members.not_found", key=f"{platform}:{sender.id}") from error
            sender = found.model_copy(update={"name": found.name or sender.name})
        if sender.standing not in ("internal", None):  # None: only their own messages will tell
            raise Refused("members.guest")
        name = sender.name or await self.store.read_persistently(partial(_last_name, platform, sender.id))
        return sender.model_copy(update={"name": name})

    def set(self, tx: Transaction, by: Person, key: str, name: str, rights: Rights, place: str) -> str:
        """Returns their name. With no role, nothing of them is kept but the audit trail."""
        self.cache.lock(tx)
        self.require_admin(by)
        self.refuse_if_fixed(key)
        rights = Rights(rights.role, teams_named(rights.teams, self.config.teams))
        if rights.role != "admin" and [each.key for each in self.admins()] == [key]:
            raise Refused("members.last_admin")
        row = tx.get(MemberRow, key)
        if row is None and rights.role is None:
            raise NotFound("members.nobody", name=name or key)
        if row is None or row.name == key.partition(":")[2]:
            name = self._free_name(tx, key, name)
        else:
            name = row.name
        self._write(tx, by, key, name, rights, place)
        return name

    def follow_settings(self, tx: Transaction) -> None:
        """For good, so that a later edit of the file cannot bring back a role or a team unseen."""
        self.cache.lock(tx)
        listed = {
            f"{platform}:{id}"
            for each in self.directory.members.values()
            for platform, id in each.ids.items()
        }
        for row in tx.rows(MemberRow):
            teams = [team for team in row.teams if team in self.config.teams]
            if row.key in listed:
                self.remove(tx, row, "settings")
            elif teams != row.teams:
                audit(tx, "member_set", SITREP, row.key, Rights(row.role, teams), "settings")
                row.teams = teams
                self.cache.note_change(tx)

    def remove(self, tx: Transaction, row: MemberRow, why: str) -> None:
        self._write(tx, SITREP, row.key, row.name, Rights(), why)

    def _write(self, tx: Transaction, by: Person, key: str, name: str, rights: Rights, place: str) -> None:
        if rights.role:
            changed = {"changed_by": by.name, "changed_at": time.time(), "suspended": False}
            tx.put(MemberRow, {"key": key}, name=name, role=rights.role, teams=[*rights.teams], **changed)
        else:
            tx.delete(tx.get_one(MemberRow, key))
        audit(tx, "member_set" if rights.role else "member_removed", by, key, rights, place, name)
        self.cache.note_change(tx)

    def _keys_by_name(self, tx: Transaction) -> dict[str, str]:
        stored = {fold(row.name): row.key for row in tx.rows(MemberRow)}
        fixed = (each for each in self.directory.listed() if each.key not in self.directory.stored)
        return stored | {fold(each.name): each.key for each in fixed}

    def _free_name(self, tx: Transaction, key: str, wanted: str) -> str:
        """It must not pass for another member's name, a mention or an id."""
        taken = {name for name, owner in self._keys_by_name(tx).items() if owner != key}
        if len(taken) >= MOST_MEMBERS:
            raise TooMany("members.too_many", most=f"{MOST_MEMBERS:,}")
        visible = "".join(each if each.isalnum() or each in "._-'()" else " " for each in wanted)
        base = one_line(visible, NAME_CHARS) or key.partition(":")[2]
        names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
        return next(name for name in names if fold(name) not in {*taken, "api", "sitrep"})


def _last_name(platform: str, id: str, tx: Transaction) -> str:
    """Under which they last wrote to Sitrep, for a platform that does not tell names otherwise."""
    author = col(InboxMessage.author)
    names = select(author["name"].as_string()).where(
        InboxMessage.platform == platform, author["key"].as_string() == f"{platform}:{id}"
    )
    return tx.exec(names.order_by(col(InboxMessage.received_at).desc()).limit(1)).first() or ""


def audit(
    tx: Transaction, action: str, by: Person, key: str, rights: Rights, place: str, name: str = ""
) -> None:
    what = {"member": key, "role": rights.role, "teams": [*rights.teams]}
    where = {"place": place, "environment": "", "session_id": ""}
    tx.insert(
        AuditRow, where | {"action": action, "asked_by": by.key, "arguments": what, "detail": name or None}
    )
