"""What a status page provider gives the core."""

from abc import ABC, abstractmethod
from typing import Literal
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from core.contracts.values import Value
from core.text.formats import new_id

Kind = Literal["incident", "maintenance"]

STATES: dict[Kind, tuple[str, ...]] = {
    "incident": ("investigating", "identified", "monitoring", "resolved"),
    "maintenance": ("scheduled", "ongoing", "completed"),
}
COMPONENT_STATES: dict[Kind, tuple[str, ...]] = {
    "incident": ("operational", "degraded", "partial_outage", "full_outage"),
    "maintenance": ("operational", "under_maintenance"),
}
CLOSING = {"incident": "resolved", "maintenance": "completed"}


class Component(Value):
    id: str
    name: str
    status: str = "operational"


class OpenEvent(Value):
    id: str
    type: Kind
    title: str
    status: str
    components: dict[str, str]  # the state that it gives each, by id
    updated_at: float  # of its latest update
    message: str = ""  # of its latest update
    url: str = ""
    notifies: bool | None = None  # where that is fixed when the event is made
    start_at: int | None = None  # of a maintenance, in Unix seconds
    end_at: int | None = None
    follows_schedule: bool = False


class PageState(Value):
    name: str
    components: tuple[Component, ...]
    events: tuple[OpenEvent, ...]

    def event(self, id: str) -> OpenEvent | None:
        return next((event for event in self.events if event.id == id), None)

    def impaired_by_others(self, event_id: str) -> set[str]:
        """The components that stay impaired when that event is closed."""
        others = [each for each in self.events if each.id != event_id and each.status != "scheduled"]
        return {id for each in others for id, status in each.components.items() if status != "operational"}


class Announcement(Value):
    """A new event or, with `event_id`, an update to one."""

    type: Kind
    event_id: str = ""
    title: str = ""
    status: str
    message: str  # Markdown
    components: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    kept: tuple[str, ...] = ()  # those of `components` that it only carries over from its event
    start_at: int | None = None  # of a maintenance, in Unix seconds. In an update, it moves the window
    end_at: int | None = None
    follows_schedule: bool = False  # the window that it gives starts and completes by itself
    notify: bool = False

    @property
    def closes(self) -> bool:
        return self.status == CLOSING[self.type]


class Published(Value):
    event_id: str
    url: str  # where customers read it


class PageFailed(Exception):
    """Nothing was published. The message says why, and holds no credential."""


class PageUnsure(PageFailed):
    """The page may have taken it: the answer was lost, or was a 5xx."""


class StatusPage(ABC):
    """Each call has its own time-out, and fails only with `PageFailed`."""

    id: str
    name: str
    zone: ZoneInfo  # of the times that its readers see
    moves_in_place = True  # or else moving a window completes its event and opens another

    @abstractmethod
    async def address(self) -> str:
        """Where a person who is signed in can open it."""

    @abstractmethod
    async def state(self) -> PageState: ...

    @abstractmethod
    async def publish(self, draft_id: str, announcement: Announcement) -> Published:
        """Sends it at most once, unless the page has plainly refused it, as for a rate limit."""

    @abstractmethod
    async def find(self, draft_id: str, announcement: Announcement, since: float) -> Published | None:
        """Read the page back, closed events too, for what `publish` may have left there since then."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Release clients."""


GOOD_FOR_DAYS = 30


class Draft(Value):
    id: str
    page_id: str
    page_name: str
    announcement: Announcement  # an update has its event's title, and only the components that it sets
    names: dict[str, str]  # of its components, by id
    based_on: float | None = None  # when its event had last been updated
    based_on_status: str | None = None  # its event's, at that time

    @classmethod
    def of(cls, page_id: str, state: PageState, announcement: Announcement) -> "Draft":
        event = state.event(announcement.event_id)
        ids = announcement.components | (event.components if event else {})
        return cls(
            id=new_id("d"),
            page_id=page_id,
            page_name=state.name,
            announcement=announcement,
            names={each.id: each.name for each in state.components if each.id in ids},
            based_on=event.updated_at if event else None,
            based_on_status=event.status if event else None,
        )

    def review_url(self, public_url: str) -> str:
        kind, event_id = self.announcement.type, self.announcement.event_id
        query = {"menu": "incidents" if kind == "incident" else kind, kind: event_id or "new"}
        query |= {"action": "add-update"} if event_id else {}
        return f"{public_url}/status-page/{quote(self.page_id)}?{urlencode(query | {'draft': self.id})}"
