"""Installing and removing skills. Each replica keeps their names and descriptions in memory."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Mapping
from os.path import splitext

from sqlmodel import func, select

from core.contracts.config import Config
from core.contracts.people import Person
from core.contracts.skills import SkillFiles
from core.contracts.values import Forbidden, Json, NotFound, Refused, TooMany
from core.features.files import views
from core.features.skills.archive import Archive, Parse, unpack
from core.features.skills.tables import InstalledSkill
from core.plugin import LifecycleHooks
from core.runtime.background import Background
from core.sessions.access import Viewer
from core.store.cache import VersionedCache
from core.store.database import Store, Transaction
from core.store.tables import AuditRow, File
from core.text.formats import one_line
from core.text.redaction import Redactor

MOST_SKILLS, DESCRIPTION_CHARS = 200, 1024


class InstalledSkills(VersionedCache, LifecycleHooks):
    def __init__(
        self,
        config: Config,
        store: Store,
        background: Background,
        redactor: Redactor,
        parse: Parse,
        is_in_folder: Callable[[str | None, str], bool],
    ) -> None:
        super().__init__(store, "skills-version")
        self.is_in_folder = is_in_folder
        self._config = config
        self._background = background
        self._redactor = redactor
        self._parse = parse
        self._by_team: Mapping[str, Mapping[str, str]] = {}  # replaced whole

    async def start(self) -> None:
        await self.catch_up()

    def _replace(self, tx: Transaction) -> None:
        found: dict[str, dict[str, str]] = {}
        listed = select(InstalledSkill.team, InstalledSkill.name, InstalledSkill.description)
        for team, name, description in sorted(tx.exec(listed)):
            found.setdefault(team, {})[name] = description
        self._by_team = found

    def descriptions(self, team: str | None) -> Mapping[str, str]:
        return self._by_team.get(team or "", {})

    async def files(self, team: str | None, name: str) -> SkillFiles | None:
        content = await self._store.read_persistently(
            lambda tx: tx.value(InstalledSkill, "archive", team=team or "", name=name)
        )

        def unpacked() -> SkillFiles:
            archive = self.unpack(content, name)
            return SkillFiles(archive.document, archive.texts)

        return await asyncio.to_thread(unpacked) if content else None

    def unpack(self, content: bytes, name: str) -> Archive:
        return unpack(content, splitext(name)[0], self._parse)

    def artifact(self, viewer: Viewer, session_id: str, file_id: str) -> File:
        file = views.one(viewer, viewer.to_read(session_id), file_id)
        if file.kind != "artifact":
            raise NotFound("artifacts.none")
        return file

    def install(self, viewer: Viewer, file: File, team: str, *, replace: bool) -> str:
        """Returns its name. An artifact's content never changes, so these are the files that were shown."""
        tx, person = viewer.tx, viewer.person
        _require_admin(person)
        if team and team not in self._config.teams:
            raise NotFound("skill_archive.no_team", team=team)
        archive = self.unpack(file.content, file.name)
        name = archive.document.name
        if self.is_in_folder(team or None, name):
            raise Refused("skill_archive.in_folder", name=name)
        self.changing(tx)
        if tx.value(InstalledSkill, "name", team=team, name=name):
            if not replace:
                raise Refused("skill_archive.installed", "installed", name=name)
        elif (
            tx.exec(select(func.count()).select_from(InstalledSkill).filter_by(team=team)).one()
            >= MOST_SKILLS
        ):
            raise TooMany("skill_archive.too_many", most=MOST_SKILLS)
        tx.put(
            InstalledSkill,
            {"team": team, "name": name},
            description=one_line(self._redactor.redact(archive.document.description), DESCRIPTION_CHARS),
            installed_by=person.name,
            installed_at=time.time(),
            archive=file.content,
        )
        about = {"team": team, "name": name, "artifact": file.id, "files": list(archive.files)}
        digest = hashlib.sha256(file.content).hexdigest()
        _audit(tx, "skill_installed", about | {"sha256": digest}, person, file.session_id)
        return name

    def remove(self, tx: Transaction, person: Person, team: str, name: str) -> None:
        _require_admin(person)
        self.changing(tx)
        if (row := tx.row(InstalledSkill, team=team, name=name)) is None:
            raise NotFound("skill_archive.none", name=name)
        tx.delete(row)
        _audit(tx, "skill_removed", {"team": team, "name": name}, person)

    def _outdated(self, version: float) -> None:
        """`descriptions` cannot wait for a read."""
        super()._outdated(version)
        self._background.run_coalesced("skills", self.catch_up)


def _require_admin(person: Person) -> None:
    if person.role != "admin":
        raise Forbidden("skill_archive.admins_only")


def _audit(tx: Transaction, action: str, about: Json, admin: Person, session_id: str = "") -> None:
    who = {"asked_by": admin.key, "decided_by": admin.key}
    where = {"place": "console", "environment": "", "session_id": session_id}
    tx.insert(AuditRow, who | where | {"action": action, "arguments": about})
