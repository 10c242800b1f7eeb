"""The API's routes for skill archives and installed skills."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlmodel import col, select

from bot.api.bodies import Body, Id, Of
from bot.api.table import Call, route, routes_of
from core.contracts.values import NotFound, Value
from core.features.skills.archive import Archive
from core.features.skills.installed import InstalledSkills
from core.features.skills.tables import InstalledSkill
from core.sessions import rights

Team = Annotated[str, Field(max_length=200, description="Empty for everyone.")]


class OfArchive(Of):
    file_id: Id


class Install(OfArchive):
    team: Team = ""
    replace: bool = Field(False, description="Without it, a name that is installed there gets a 409.")


class OfSkill(Body):
    team: Team = ""
    name: Annotated[str, Field(max_length=200)]


class SkillFile(Value):
    path: str
    size: int
    text: str | None  # all of it, if it is text


class SkillContents(Value):
    name: str
    description: str
    files: list[SkillFile]


class SkillName(Value):
    team: str
    name: str


class SkillSummary(SkillName):
    description: str
    installed_by: str
    installed_at: float
    is_used: bool  # not if a folder has since gained one of its name


class SkillList(Value):
    skills: list[SkillSummary]


@dataclass(frozen=True)
class SkillRoutes:
    installed: InstalledSkills

    @route("session/skill/get", mode="read")
    def get_skill_archive(self, call: Call, body: OfArchive) -> Callable[[], SkillContents]:
        """Every file of an artifact that is a skill's archive."""
        file = self.installed.artifact(call, body.session_id, body.file_id)
        return lambda: _contents(self.installed.unpack(file.content, file.name))

    @route("session/skill/install")
    def install_skill(self, call: Call, body: Install) -> SkillName:
        """Install that archive for a team or for everyone, as an admin."""
        file = self.installed.artifact(call, body.session_id, body.file_id)
        name = self.installed.install(call, file, body.team, replace=body.replace)
        return SkillName(team=body.team, name=name)

    @route("skill/list", mode="read")
    def list_installed_skills(self, call: Call, body: Body) -> SkillList:
        """The installed skills of your teams and of everyone."""
        columns = InstalledSkill.model_fields.keys() - {"archive"}
        listed = select(*(getattr(InstalledSkill, name) for name in columns))
        rows = call.tx.exec(listed.order_by(col(InstalledSkill.team), col(InstalledSkill.name)))
        return SkillList(
            skills=[
                SkillSummary(
                    **row._asdict(), is_used=not self.installed.is_in_folder(row.team or None, row.name)
                )
                for row in rows
                if rights.may_read_knowledge(call.person, row.team or None)
            ]
        )

    @route("skill/get", mode="read")
    def get_installed_skill(self, call: Call, body: OfSkill) -> Callable[[], SkillContents]:
        """Every file of an installed skill."""
        content = call.tx.value(InstalledSkill, "archive", team=body.team, name=body.name)
        if not (content and rights.may_read_knowledge(call.person, body.team or None)):
            raise NotFound("skill_archive.none", name=body.name)
        return lambda: _contents(self.installed.unpack(content, body.name))

    @route("skill/remove")
    def remove_skill(self, call: Call, body: OfSkill) -> SkillName:
        """Remove an installed skill, as an admin."""
        self.installed.remove(call.tx, call.person, body.team, body.name)
        return SkillName(team=body.team, name=body.name)


ROUTES = routes_of(SkillRoutes)


def _contents(archive: Archive) -> SkillContents:
    files = [SkillFile(path=path, size=len(archive.files[path]), text=e) for path, e in archive.texts.items()]
    return SkillContents(name=archive.document.name, description=archive.document.description, files=files)
