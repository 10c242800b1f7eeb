"""Finding schedules, whether they come from the settings file or from a chat, and who may do what to one."""

import hashlib
from collections.abc import Sequence

from sqlmodel import col, select

from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.people import Directory, Person
from core.contracts.tools import Environments
from core.delivery.platforms import Platforms
from core.features.schedules.settings import Schedule
from core.features.schedules.tables import Run, ScheduleRow
from core.sessions import rights
from core.store.database import Transaction
from core.store.tables import AuditRow
from core.text.formats import fold

ID_CHARS = 12


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def from_file(schedule: Schedule, config: Config, environments: Environments) -> ScheduleRow:
    environment = schedule.environment or config.default_environment
    return ScheduleRow(
        **schedule.model_dump(exclude={"chats", "team", "environment"}),
        id=digest(schedule.name)[:ID_CHARS],
        places=schedule.places,
        environment=environment,
        team=schedule.team or environments.owner_of(environment),
        audience="everyone",
        language=config.language,
    )


def history(tx: Transaction, schedule: ScheduleRow, most: int) -> Sequence[Run]:
    """Newest first."""
    return tx.exec(
        select(Run).filter_by(schedule=schedule.key).order_by(col(Run.at).desc()).limit(most)
    ).all()


def audit(tx: Transaction, schedule: ScheduleRow, action: str, by: str, place: str) -> None:
    where = {"place": place, "environment": schedule.environment, "session_id": ""}
    about = {"schedule": schedule.id, "name": schedule.name}
    tx.insert(AuditRow, where | {"action": action, "asked_by": by, "arguments": about})


class Records:
    def __init__(
        self,
        config: Config,
        settings: Sequence[Schedule],
        directory: Directory,
        platforms: Platforms,
        environments: Environments,
    ) -> None:
        self.settings = {each.name: each for each in settings}
        self.written = {each.name: from_file(each, config, environments) for each in settings}
        self._directory = directory
        self._platforms = platforms
        self._environments = environments

    def all(self, tx: Transaction) -> list[ScheduleRow]:
        return sorted([*self.written.values(), *tx.readable_rows(ScheduleRow)], key=lambda s: fold(s.name))

    def locked(self, tx: Transaction, key: str) -> ScheduleRow | None:
        """With everyone's rights as they stand now."""
        tx.advisory_lock(f"schedule:{key}")
        self._directory.refresh(tx)
        return self.written.get(key) or tx.row(ScheduleRow, id=key)

    def deciding_team(self, schedule: ScheduleRow) -> str | None:
        return self._environments.owner_of(schedule.environment) or schedule.team

    def is_maker(self, person: Person, schedule: ScheduleRow) -> bool:
        return schedule.maker is not None and schedule.maker.key in self._directory.keys(person)

    def may_read(self, person: Person, schedule: ScheduleRow, here: Place | None = None) -> bool:
        """`here` is the chat in which they ask."""
        if person.role == "admin" or schedule.audience == "everyone" or self.is_maker(person, schedule):
            return True
        return schedule.audience == "group" and (
            schedule.team in person.teams
            or self.may_start(person, schedule)
            or (here is not None and schedule.posts_to(here))
        )

    def may_start(self, person: Person, schedule: ScheduleRow) -> bool:
        """Run or resume it, or have its token."""
        is_theirs = schedule.audience != "creator" or self.is_maker(person, schedule)
        return is_theirs and rights.may_approve(person, self.deciding_team(schedule))

    def may_still_start(self, tx: Transaction, person: Person, schedule: ScheduleRow) -> bool:
        """With the rights that they have now."""
        self._directory.refresh(tx)
        return self.may_start(self._directory.current(person), schedule)

    def may_pause(self, person: Person, schedule: ScheduleRow) -> bool:
        """Pause or remove it."""
        return person.role == "admin" or self.is_maker(person, schedule) or self.may_start(person, schedule)

    def may_make(self, person: Person, schedule: ScheduleRow) -> bool:
        """Whether a run would reach only what they can."""
        owner = self._environments.owner_of(schedule.environment)
        return rights.may_use_tools(person, owner) and rights.may_bind_team(person, schedule.team)

    def has_maker(self, schedule: ScheduleRow) -> bool:
        """One who could still make it today."""
        maker = schedule.maker and self._directory.person(schedule.maker.key)
        return maker is not None and self.may_make(maker, schedule)

    def missing(self, schedule: ScheduleRow) -> str | None:
        """Its environment or platform, if the settings no longer have that."""
        if schedule.environment not in self._environments:
            return schedule.environment
        return next((each.platform for each in schedule.places if each.platform not in self._platforms), None)

    def obstacle(self, schedule: ScheduleRow) -> tuple[str, str] | None:
        """Why one from a chat must not run now: the key of a sentence, and the name in it."""
        if not (schedule.maker and schedule.approver):
            return None
        if name := self.missing(schedule):
            return "schedules.gone", name
        if not self.has_maker(schedule):
            return "schedules.maker_lapsed", schedule.maker.name
        if not rights.may_approve(self._directory.current(schedule.approver), self.deciding_team(schedule)):
            return "schedules.approver_lapsed", schedule.approver.name
        return None
