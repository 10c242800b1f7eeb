"""The `schedule` tool."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from secrets import token_hex

from pydantic import Field, ValidationError

from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec, Verdict
from core.delivery.platforms import Platforms
from core.features.schedules.records import ID_CHARS, Records
from core.features.schedules.settings import Task
from core.features.schedules.tables import ScheduleRow
from core.features.schedules.ticks import Scheduler
from core.sessions.ask_cards import visible
from core.sessions.events import ModelReplied, ToolStarted
from core.sessions.log import read_turn
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.formats import fold
from core.text.strings import strings

PROMPT_CHARS = 2000  # so that a person reads all of it before they approve
MOST_IN_A_CHAT = 20
MOST_IN_ALL = 200
MOST_FREQUENT = 10
FREQUENT_MINUTES = 15


class NewSchedule(Arguments):
    name: str
    cron: str = Field(description="5 fields")
    timezone: str = Field(default="", description="IANA")
    prompt: str = Field(max_length=PROMPT_CHARS, description="Complete: a run sees no history")
    silent: bool = Field(default=False, description="Post only if there is news")


SCHEDULE = ToolSpec(
    "schedule", "Run a prompt at repeating times and post here, if asked to.", NewSchedule, effect="writes"
)


@dataclass(frozen=True, eq=False)
class ScheduleTools(Toolset):
    config: Config
    store: Store
    platforms: Platforms
    records: Records
    scheduler: Scheduler

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        """Only for a person's own message, so no run makes another schedule."""
        return [] if scope.author.outsider or scope.author.automatic or scope.is_subagent else [SCHEDULE]

    async def review(self, invocation: Invocation, scope: Scope) -> Verdict:
        return await self.store.read_persistently(partial(self._review, invocation, scope))

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        return await self.store.run_persistently(partial(self._save, invocation, scope))

    def _review(self, invocation: Invocation, scope: Scope, tx: Transaction) -> Verdict:
        turn = read_turn(tx, scope.turn)
        schedule = self._checked(tx, invocation, scope, turn)
        say, place = partial(strings.plain, schedule.language), schedule.places[0]
        # From a stored time, since an approval holds only while this text stays the same.
        times = schedule.ticks_after((turn.last(ModelReplied) or turn.start).at, 3)
        lines = [
            say("schedules.approve", name=scope.author.name),
            say("schedules.posts_to_page")
            if self.platforms.is_page(place)
            else say("schedules.posts_to_chat", chat=f"{place.platform}:{place.chat}"),
            say("schedules.runs_in", where=" · ".join(filter(None, [schedule.environment, schedule.team]))),
            *[say("schedules.only_news")] * schedule.silent,
            say("schedules.next_times"),
            *map(schedule.clock, times),
        ]
        team = self.records.deciding_team(schedule)
        return Verdict(action="ask", where="schedules", team=team, lasting="\n".join(lines))

    def _save(self, invocation: Invocation, scope: Scope, tx: Transaction) -> Output:
        tx.advisory_lock("schedules")
        turn = read_turn(tx, scope.turn)
        schedule, started = self._checked(tx, invocation, scope, turn), turn.last(ToolStarted)
        assert started and started.by
        schedule.approver = started.by
        tx.add(schedule)
        self.scheduler.begin(tx, schedule)
        first = schedule.clock(schedule.tick_after(time.time()))
        return Output(text=f"Scheduled. It first runs at {first}. /schedules lists, pauses and removes it.")

    def _checked(self, tx: Transaction, invocation: Invocation, scope: Scope, turn: Turn) -> ScheduleRow:
        """Raises `NotRun` if it cannot be made."""
        task, origin = self._task(invocation), turn.start.message.place
        session = tx.get_one(Session, scope.session)
        platform = self.platforms.get(origin.platform)
        is_direct = origin.direct and not self.platforms.is_page(origin)
        if platform is None or not platform.can_post_unasked(origin):
            raise NotRun("Sitrep can only reply in this chat, and cannot post here later. Ask in a group.")
        schedule = ScheduleRow(
            **task.model_dump(),
            id=token_hex(ID_CHARS // 2),
            places=[Place(platform=origin.platform, chat=origin.chat, direct=origin.direct)],
            environment=turn.start.environment,
            team=scope.team,
            audience="creator" if is_direct else session.audience,
            language=session.language,
            maker=scope.author,
        )
        if scope.environment is None or not self.records.may_make(scope.author, schedule):
            raise NotRun("Only someone who may use this session's team and environment can schedule in it.")
        _require_room(schedule, self.records.all(tx))
        return schedule

    def _task(self, invocation: Invocation) -> Task:
        zone = invocation.arguments.get("timezone") or str(self.config.timezone)
        try:
            task = Task.model_validate(invocation.arguments | {"timezone": zone})
        except ValidationError as error:
            problems = (
                f"{each['loc'][0]}: {each['msg'].removeprefix('Value error, ')}" for each in error.errors()
            )
            raise NotRun("; ".join(problems)) from None
        if visible(task.name) != task.name:
            raise NotRun("name: it has a character that cannot be seen.")
        return task


def _require_room(new: ScheduleRow, schedules: list[ScheduleRow]) -> None:
    beside = [each for each in schedules if not each.maker or each.posts_to(new.places[0])]
    if any(fold(each.name) == fold(new.name) for each in beside):
        raise NotRun("A schedule has this name already. To change it, a person removes it with /schedules.")
    made = [each for each in schedules if each.maker]
    if sum(each.posts_to(new.places[0]) for each in made) >= MOST_IN_A_CHAT or len(made) >= MOST_IN_ALL:
        raise NotRun(
            f"At most {MOST_IN_A_CHAT} schedules fit in a chat, and {MOST_IN_ALL} in all. See /schedules."
        )
    if is_frequent(new) and sum(map(is_frequent, made)) >= MOST_FREQUENT:
        raise NotRun(f"{MOST_FREQUENT} schedules already run less than {FREQUENT_MINUTES} minutes apart.")


def is_frequent(schedule: ScheduleRow) -> bool:
    """By its minutes alone, so that the answer does not depend on the day."""
    from cronsim import CronSim

    minutes = sorted(CronSim(schedule.cron, datetime.now(UTC)).minutes)
    return any(later - at < FREQUENT_MINUTES for at, later in pairwise([*minutes, minutes[0] + 60]))
