"""Atlassian Statuspage."""

from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, Field

from adapters.statuspages.events import worst
from adapters.statuspages.hosted import Hosted, matches_post
from adapters.statuspages.settings import StatusPageSettings
from core.contracts.status_pages import (
    COMPONENT_STATES,
    STATES,
    Announcement,
    Component,
    Kind,
    OpenEvent,
    PageFailed,
    PageState,
    Published,
)
from core.runtime.network import Json

T = TypeVar("T")

PER_PAGE = 100
MOST_PAGES = 20

_THEIRS = {"ongoing": "in_progress", "degraded": "degraded_performance", "full_outage": "major_outage"}
_OURS = {theirs: ours for ours, theirs in _THEIRS.items()} | {"verifying": "ongoing", "": "operational"}


class _Page(BaseModel):
    name: str
    subdomain: str | None = None
    domain: str | None = None


class _Component(BaseModel):
    id: str
    name: str
    status: str | None = None
    group: bool | None = None
    group_id: str | None = None


class _Change(BaseModel):
    code: str
    new_status: str | None = None


class _Update(BaseModel):
    status: str
    body: str | None = None
    created_at: AwareDatetime
    affected_components: list[_Change] | None = None


class _Incident(BaseModel):
    id: str
    name: str
    status: str
    shortlink: str
    created_at: AwareDatetime
    scheduled_for: AwareDatetime | None = None
    scheduled_until: AwareDatetime | None = None
    scheduled_auto_in_progress: bool | None = None
    scheduled_auto_completed: bool | None = None
    components: list[_Component] = Field(default_factory=list)
    incident_updates: list[_Update] = Field(default_factory=list)

    @property
    def published(self) -> Published:
        return Published(event_id=self.id, url=self.shortlink)


class Statuspage(Hosted):
    vendor = "Statuspage"
    default_url = "https://api.statuspage.io/v1"

    def __init__(self, id: str, settings: StatusPageSettings) -> None:
        super().__init__(id, settings)
        self._headers = {"Authorization": f"OAuth {self._key}"}
        self._root = f"/pages/{self._page}"
        self._is_named = settings.name is not None

    async def address(self) -> str:
        page = await self._read(_Page, self._root)
        return f"https://{page.domain or f'{page.subdomain}.statuspage.io'}"

    async def state(self) -> PageState:
        if not self._is_named:
            self.name, self._is_named = (await self._read(_Page, self._root)).name, True
        components = await self._every(list[_Component], "components")
        groups = {each.id: f"{each.name} / " for each in components if each.group}
        # In the order of a maintenance's life, so that one which starts meanwhile is not missed.
        incidents = {
            each.id: each
            for listing in ("unresolved", "upcoming", "active_maintenance")
            for each in await self._every(list[_Incident], f"incidents/{listing}")
        }
        return PageState(
            name=self.name,
            components=tuple(
                Component(id=c.id, name=groups.get(c.group_id or "", "") + c.name, status=_ours(c.status))
                for c in components
                if not c.group
            ),
            events=tuple(map(_described, incidents.values())),
        )

    async def publish(self, draft_id: str, announcement: Announcement) -> Published:
        method = "PATCH" if announcement.event_id else "POST"
        body = {"incident": _fields(announcement, await self._states(announcement))}
        return (await self._write(_Incident, method, self._path(announcement), body)).published

    async def find(self, draft_id: str, announcement: Announcement, since: float) -> Published | None:
        if announcement.event_id:
            candidates = [await self._read(_Incident, self._path(announcement))]
        else:
            newest = await self._read(list[_Incident], self._path(announcement), limit=PER_PAGE)
            candidates = [each for each in newest if each.name == announcement.title]
        for incident in candidates:
            for u in incident.incident_updates:
                if matches_post(announcement, since, _ours(u.status), u.body or "", u.created_at.timestamp()):
                    return incident.published
        return None

    async def _states(self, post: Announcement) -> dict[str, str]:
        """The states to send. Statuspage keeps one per component, which another event may have changed."""
        if post.status == "scheduled":  # a state that is sent shows at once
            if not post.event_id or (await self._read(_Incident, self._path(post))).status == "scheduled":
                return {}
        elif not (post.closes and post.components):
            return {id: state for id, state in post.components.items() if id not in post.kept}
        # It ends, or it had begun and is put off.
        others = [
            _described(each).components
            for listing in ("unresolved", "active_maintenance")
            for each in await self._every(list[_Incident], f"incidents/{listing}")
            if each.id != post.event_id
        ]
        return {id: worst(states[id] for states in others if id in states) for id in post.components}

    def _path(self, post: Announcement) -> str:
        return f"{self._root}/incidents/{quote(post.event_id, safe='')}".removesuffix("/")

    async def _every(self, shape: type[list[T]], listing: str) -> list[T]:
        found: list[T] = []
        for page in range(1, MOST_PAGES + 1):
            found += (
                part := await self._read(shape, f"{self._root}/{listing}", page=page, per_page=PER_PAGE)
            )
            if len(part) < PER_PAGE:
                return found
        raise PageFailed(f"Statuspage lists {len(found):,} or more {listing}, which is too many to read")


def _ours(state: str | None) -> str:
    return _OURS.get(state or "", state or "")


def _described(incident: _Incident) -> OpenEvent:
    status = _ours(incident.status)
    kind: Kind = "maintenance" if status in STATES["maintenance"] else "incident"
    updates = sorted(incident.incident_updates, key=lambda u: u.created_at, reverse=True)  # ties keep order
    # A component's own state may have been set by another event.
    given = {each.code: each.new_status for u in reversed(updates) for each in u.affected_components or ()}
    states = {each.id: _ours(given.get(each.id, each.status)) for each in incident.components}
    if status == "scheduled":
        states = dict.fromkeys(states, "under_maintenance")  # once it starts
    return OpenEvent(
        id=incident.id,
        type=kind,
        title=incident.name,
        status=status,
        components={id: s if s in COMPONENT_STATES[kind] else "operational" for id, s in states.items()},
        updated_at=(updates[0] if updates else incident).created_at.timestamp(),
        message=(updates[0].body or "") if updates else "",
        url=incident.shortlink,
        start_at=int(incident.scheduled_for.timestamp()) if incident.scheduled_for else None,
        end_at=int(incident.scheduled_until.timestamp()) if incident.scheduled_until else None,
        follows_schedule=bool(incident.scheduled_auto_in_progress and incident.scheduled_auto_completed),
    )


def _fields(post: Announcement, states: dict[str, str]) -> Json:
    fields: Json = {
        "status": _THEIRS.get(post.status, post.status),
        "body": post.message,
        "deliver_notifications": post.notify,
    }
    if post.components:
        fields["component_ids"] = list(post.components)
    if states:
        fields["components"] = {id: _THEIRS.get(state, state) for id, state in states.items()}
    if not post.event_id:
        fields["name"] = post.title
        fields |= {"scheduled_remind_prior": False} if post.start_at else {}
    if post.start_at and post.end_at:
        is_automatic, tells = post.follows_schedule, post.follows_schedule and post.notify
        fields |= {
            "scheduled_for": datetime.fromtimestamp(post.start_at, UTC).isoformat(),
            "scheduled_until": datetime.fromtimestamp(post.end_at, UTC).isoformat(),
            "scheduled_auto_in_progress": is_automatic,
            "scheduled_auto_completed": is_automatic,
            "auto_transition_to_maintenance_state": is_automatic,
            "auto_transition_to_operational_state": is_automatic,
            "auto_transition_deliver_notifications_at_start": tells,
            "auto_transition_deliver_notifications_at_end": tells,
        }
    return fields
