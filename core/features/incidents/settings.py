"""The settings of routes and incidents."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, NonNegativeInt, PositiveFloat, PositiveInt

from core.contracts.config import Section
from core.contracts.messages import Chat, Place, places_of


class Route(Section):
    match: dict[str, str] = {}  # noqa: RUF012
    source: str | None = None
    team: str | None = None
    environment: str | None = None
    group_by: tuple[str, ...] = ()
    chats: tuple[Chat, ...] = ()
    new_room: tuple[Annotated[str, AfterValidator(str.lower)], ...] = ()

    def matches(self, source: str, labels: Mapping[str, str]) -> bool:
        same = (labels.get(name, "").casefold() == value.casefold() for name, value in self.match.items())
        return self.source in (None, source) and all(same)

    @property
    def places(self) -> list[Place]:
        return places_of(self.chats)


class Incidents(Section):
    continue_seconds: PositiveFloat = 1800
    ack_seconds: PositiveFloat = 300
    storm_rooms: PositiveInt = 5
    storm_seconds: PositiveFloat = 600
    agent_turns: NonNegativeInt = 4
    agent_tokens: PositiveInt = 1_000_000
    watch_seconds: PositiveFloat = 600
    rank_after_seconds: tuple[PositiveFloat, ...] = (30, 60, 120, 240, 480)
