"""The settings of schedules."""

import unicodedata
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from core.contracts.config import Section, ZoneName
from core.contracts.messages import Chat, Place, places_of

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
FIELDS = 'give minute, hour, day of month, month and day of week, as in "0 9 * * mon-fri"'


def _cron(text: str) -> str:
    from cronsim import CronSim, CronSimError

    line = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    line = SHORTHANDS.get(line, line)
    # Programs disagree on what a sixth field means.
    if len(line.split()) != 5:
        raise ValueError(f"{text!r} does not have five fields; {FIELDS}")
    try:
        next(CronSim(line, datetime.now(ZoneInfo("UTC"))))
    except CronSimError as error:
        raise ValueError(f"{text!r} has a {str(error).lower()}; {FIELDS}") from None
    except StopIteration:
        raise ValueError(f"{text!r} names a date that never comes") from None
    return line


def _some(chats: tuple[str, ...]) -> tuple[str, ...]:
    if not chats:
        raise ValueError('must name a chat, as in ["PLATFORM:CHAT"]; /whoami in a chat shows its id')
    return chats


class Task(Section):
    """What a schedule does, and when."""

    name: Annotated[str, Field(min_length=1, max_length=60), AfterValidator(lambda n: " ".join(n.split()))]
    cron: Annotated[str, AfterValidator(_cron)]
    timezone: ZoneName
    prompt: str = Field(min_length=1, max_length=20_000)
    silent: bool = False


class Schedule(Task):
    chats: Annotated[tuple[Chat, ...], AfterValidator(_some)]
    team: str | None = None
    environment: str | None = None

    @property
    def places(self) -> list[Place]:
        return places_of(self.chats)


def _named_apart(schedules: tuple[Schedule, ...]) -> tuple[Schedule, ...]:
    names = [each.name.casefold() for each in schedules]
    for each in schedules:
        if names.count(each.name.casefold()) > 1:
            raise ValueError(f"more than one has the name {each.name!r}")
    return schedules


Schedules = Annotated[tuple[Schedule, ...], AfterValidator(_named_apart)]
