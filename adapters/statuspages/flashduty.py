"""Flashduty's status pages. Its key travels in the URL, so no error here may quote one."""

import time
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from adapters.statuspages.events import worst
from adapters.statuspages.hosted import CLOCK_SLACK_SECONDS, Hosted, matches_post
from adapters.statuspages.settings import StatusPageSettings
from core.contracts.status_pages import (
    CLOSING,
    STATES,
    Announcement,
    Component,
    Kind,
    OpenEvent,
    PageFailed,
    PageState,
    PageUnsure,
    Published,
)
from core.runtime.network import Json

T = TypeVar("T")


class _Answer(BaseModel, Generic[T]):
    data: T


class _Items(BaseModel, Generic[T]):
    items: list[T] | None


class _Component(BaseModel):
    component_id: str
    name: str
    section_id: str = ""
    status: Literal["operational", "under_maintenance", "degraded", "partial_outage", "full_outage"] = (
        "operational"
    )


class _Section(BaseModel):
    section_id: str = ""
    name: str


class _Page(BaseModel):
    page_id: int
    name: str
    url_name: str
    custom_domain: str = ""
    components: list[_Component] | None = None
    sections: list[_Section] | None = None


class _Update(BaseModel):
    at_seconds: int
    status: str | None = None
    description: str = ""


class _Created(BaseModel):
    change_id: int


class _Appended(BaseModel):
    update_id: str


class _Change(_Created):
    type: Kind
    title: str
    status: str
    notify_subscribers: bool = False
    start_at_seconds: int | None = None
    close_at_seconds: int | None = None
    auto_update_by_schedule: bool = False
    affected_components: tuple[_Component, ...] = ()
    updates: tuple[_Update, ...] = ()  # the oldest first


class Flashduty(Hosted):
    vendor = "Flashduty"
    default_url = "https://api.flashcat.cloud"
    moves_in_place = False  # no call of its API changes a window's end

    def __init__(self, id: str, settings: StatusPageSettings) -> None:
        super().__init__(id, settings)
        self._query = {"app_key": self._key}
        self._url = ""

    async def address(self) -> str:
        await self._look_up()
        return self._url

    async def state(self) -> PageState:
        page = await self._look_up()
        changes = [each for kind in STATES for each in await self._changes("active/list", type=kind)]
        events = tuple(map(self._described, changes))
        in_force = [event.components for event in events if event.status != "scheduled"]
        sections = {each.section_id: f"{each.name} / " for each in page.sections or () if each.section_id}
        components = tuple(
            Component(
                id=each.component_id,
                name=sections.get(each.section_id, "") + each.name,
                status=worst(states.get(each.component_id, "operational") for states in in_force),
            )
            for each in page.components or ()
        )
        return PageState(name=self.name, components=components, events=events)

    async def publish(self, draft_id: str, announcement: Announcement) -> Published:
        post, page = announcement, {"page_id": int(self._page)}
        if not (post.event_id or post.components):
            raise PageFailed("Flashduty takes no event without a component; choose at least one")
        if not self._url:
            await self._look_up()
        if post.event_id and not post.start_at:
            await self._append(post)
            return Published(event_id=post.event_id, url=self._url)
        made = await self._write(_Answer[_Created], "POST", "/status-page/change/create", page | _event(post))
        if post.event_id:  # second, so that a refused window leaves the old one standing
            restored = dict.fromkeys(post.components, "operational")
            try:
                await self._append(post.model_copy(update={"status": "completed", "components": restored}))
            except PageFailed as error:
                raise PageUnsure(f"the new window is published, but the old may be open: {error}") from None
        return Published(event_id=str(made.data.change_id), url=self._url)

    async def find(self, draft_id: str, announcement: Announcement, since: float) -> Published | None:
        post = announcement
        if not self._url:
            await self._look_up()
        if post.event_id and not post.start_at:
            candidates = [await self._change(post.event_id)]
        elif post.event_id and (await self._change(post.event_id)).status != "completed":
            return None  # at most half of the move was made
        else:
            after = int(since - CLOCK_SLACK_SECONDS)
            listed = await self._changes("active/list", type=post.type)
            listed += await self._changes(
                "list", type=post.type, status=CLOSING[post.type], start_at_seconds=after
            )
            candidates = [
                each for each in listed if each.title == post.title and str(each.change_id) != post.event_id
            ]
        for change in candidates:
            for u in change.updates:
                is_dated = post.start_at in (None, u.at_seconds)  # see `_event`
                if is_dated and matches_post(
                    post, post.start_at or since, u.status or "", u.description, u.at_seconds
                ):
                    return Published(event_id=str(change.change_id), url=self._url)
        return None

    async def _append(self, post: Announcement) -> None:
        body = {"page_id": int(self._page), "change_id": int(post.event_id)} | _update(post)
        if post.type == "maintenance":  # its first update may lie ahead, and none may be dated before that
            last = max((each.at_seconds for each in (await self._change(post.event_id)).updates), default=0)
            body |= {"at_seconds": last} if last > time.time() else {}
        await self._write(_Answer[_Appended], "POST", "/status-page/change/timeline/create", body)

    async def _change(self, id: str) -> _Change:
        path = "/status-page/change/info"
        return (await self._read(_Answer[_Change], path, page_id=self._page, change_id=id)).data

    async def _look_up(self) -> _Page:
        pages = (await self._read(_Answer[_Items[_Page]], "/status-page/list")).data.items or []
        for page in pages:
            if page.page_id == int(self._page):
                self.name = self._settings.name or page.name
                self._url = f"https://{page.custom_domain or f'statuspage.flashduty.com/{page.url_name}'}"
                return page
        known = ", ".join(f"{page.page_id} ({page.name})" for page in pages[:20]) or "none"
        raise PageFailed(
            f"Flashduty has no page {self._page}; set status_pages.{self.id}.page. It has: {known}"
        )

    async def _changes(self, listing: str, **query: str | int) -> list[_Change]:
        path = f"/status-page/change/{listing}"
        return (
            await self._read(_Answer[_Items[_Change]], path, page_id=self._page, **query)
        ).data.items or []

    def _described(self, change: _Change) -> OpenEvent:
        latest = (change.updates or [_Update(at_seconds=0)])[-1]
        return OpenEvent(
            id=str(change.change_id),
            type=change.type,
            title=change.title,
            status=change.status,
            components={each.component_id: each.status for each in change.affected_components},
            updated_at=latest.at_seconds,
            message=latest.description,
            url=self._url,
            notifies=change.notify_subscribers,
            start_at=change.start_at_seconds,
            end_at=change.close_at_seconds,
            follows_schedule=change.auto_update_by_schedule,
        )


def _update(post: Announcement) -> Json:
    changes = [{"component_id": id, "status": status} for id, status in post.components.items()]
    return {"status": post.status, "description": post.message, "component_changes": changes}


def _event(post: Announcement) -> Json:
    update = _update(post)
    fields: Json = {
        "type": post.type,
        "title": post.title,
        "description": post.message,
        "status": post.status,
        "notify_subscribers": post.notify,
        "updates": [update],
    }
    if post.start_at and post.end_at:
        update["at_seconds"] = post.start_at  # Flashduty shows the first update's time as the start
        fields |= {
            "start_at_seconds": post.start_at,
            "close_at_seconds": post.end_at,
            "auto_update_by_schedule": post.follows_schedule,
        }
    return fields
