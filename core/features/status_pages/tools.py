"""The agent's status page tools. They read and draft; none of them publishes."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import Field, StrictInt

from core.contracts.status_pages import (
    Announcement,
    Draft,
    Kind,
    OpenEvent,
    PageFailed,
    PageState,
    StatusPage,
)
from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec
from core.contracts.values import Refused
from core.features.status_pages import checks
from core.text.formats import local_time, one_line
from core.text.strings import strings


class Named(Arguments):
    """Providers' ids are often numbers, and models write them as such."""

    model_config = Arguments.model_config | {"coerce_numbers_to_str": True}


class Affected(Named):
    component_id: str
    status: str = Field(description="operational, degraded, partial_outage, full_outage or under_maintenance")
    name: str | None = None


class DraftArguments(Named):
    page_id: str
    page_name: str | None = None
    type: Kind
    change_id: str | None = Field(default=None, description="An open event to update. Omit for a new one.")
    title: str | None = None
    message: str = Field(description="For customers: no internal names. Bold, links and lists only.")
    status: str | None = Field(
        default=None,
        description="investigating, identified, monitoring or resolved. "
        "For a maintenance update: scheduled, ongoing or completed.",
    )
    affected_components: tuple[Affected, ...] | None = None
    start_at: str | None = Field(
        default=None,
        description="Maintenance only; with change_id it moves the window. As in 2030-01-31 22:00, in the "
        "page's time zone unless you add an offset, as you must if the person named another zone.",
    )
    end_at: str | None = None
    start_at_seconds: StrictInt | None = Field(default=None, description="Unix seconds, in place of start_at")
    end_at_seconds: StrictInt | None = None

    def announcement(self, zone: ZoneInfo) -> Announcement:
        is_window = self.type == "maintenance" and not self.change_id
        return Announcement(
            type=self.type,
            event_id=self.change_id or "",
            title=self.title or "",
            status=self.status or ("scheduled" if is_window else ""),
            message=self.message,
            components={each.component_id: each.status for each in self.affected_components or ()},
            start_at=_moment(self.start_at, self.start_at_seconds, zone),
            end_at=_moment(self.end_at, self.end_at_seconds, zone),
        )


def _moment(text: str | None, seconds: int | None, zone: ZoneInfo) -> int | None:
    """In Unix seconds. Models reckon those badly, so they may write the time as people do."""
    if not text:
        return seconds
    if seconds not in (None, at := checks.moment(text, zone)):
        raise Refused("status.times_differ", given=text, seconds=seconds)
    return at


def _when(at: float, zone: ZoneInfo) -> str:
    return local_time(at, zone, "%Y-%m-%d %H:%M:%S") + f" ({datetime.fromtimestamp(at, zone):%A})"


def _window(event: OpenEvent, zone: ZoneInfo) -> str:
    if not (event.start_at and event.end_at):
        return ""
    return f", from {_when(event.start_at, zone)} to {_when(event.end_at, zone)}"


def _clock(zone: ZoneInfo) -> str:
    now = time.time()
    return f"The page's time zone is {zone.key}. Now: {_when(now, zone)}, {now:.0f} in Unix seconds."


class ListArguments(Named):
    page_id: str | None = None


LIST = ToolSpec("statuspage_list", "List the status pages, their components and open events.", ListArguments)
DRAFT = ToolSpec(
    "statuspage_draft",
    "Draft a public status page post for a person to review and publish. "
    "Call statuspage_list first, and update an open event rather than opening a second.",
    DraftArguments,
    takes_redacted=True,
    effect="writes",
)


class StatusTools(Toolset):
    def __init__(self, pages: Mapping[str, StatusPage], public_url: str) -> None:
        self._pages = pages
        self._public_url = public_url
        zones = ", ".join(f"{id} is in {page.zone.key}" for id, page in pages.items())
        self._draft = replace(DRAFT, description=f"{DRAFT.description} Time zones: {zones}.")

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        if not self._pages:
            return ()
        return (
            (LIST,) if scope.is_subagent else (LIST, self._draft)
        )  # a review link leads an answer to people

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        page_id = invocation.arguments.get("page_id")
        if (page_id or invocation.tool == DRAFT.name) and page_id not in self._pages:
            raise NotRun(f"There is no status page {page_id!r}. The pages are: {', '.join(self._pages)}.")
        if invocation.tool == LIST.name:
            listed = await asyncio.gather(*map(self._described, [page_id] if page_id else self._pages))
            return Output(text="\n".join(listed))
        arguments = DraftArguments.model_validate(invocation.arguments)
        page = self._pages[arguments.page_id]
        try:
            asked, state = arguments.announcement(page.zone), await page.state()
            event = state.event(asked.event_id)
            follows = event.follows_schedule if event else asked.type == "maintenance"
            post = checks.checked(asked.model_copy(update={"follows_schedule": follows}), state)
        except PageFailed as error:
            raise NotRun(
                f"No draft was made, since the page cannot be read: {error}. "
                "Give the text in your answer, for a person to post on the page by hand."
            ) from None
        except Refused as refusal:
            raise NotRun(f"No draft was made. {strings.plain('en', refusal.key, **refusal.values)}") from None
        if not post.closes:  # the others take the state that they have when it is published
            post = post.model_copy(update={"components": asked.components, "kept": ()})
        draft = Draft.of(arguments.page_id, state, post)
        return Output(text=await asyncio.to_thread(self._report, draft, state, page.zone), draft=draft)

    async def _described(self, page_id: str) -> str:
        try:
            state = await self._pages[page_id].state()
        except PageFailed as error:
            return f"page_id {page_id}: cannot be read: {error}"
        zone = self._pages[page_id].zone
        lines = [f"page_id {page_id}: {state.name}", f"  {_clock(zone)}"]
        lines += [
            f"  open {event.type}, change_id {event.id}: {json.dumps(event.title, ensure_ascii=False)}, "
            f"{event.status}{_window(event, zone)}, last updated {_when(event.updated_at, zone)}: "
            + one_line(event.message, 200)
            for event in state.events
        ] or ["  no open events"]
        lines += [f"  component_id {each.id}: {each.name}, {each.status}" for each in state.components]
        return "\n".join(lines)

    def _report(self, draft: Draft, state: PageState, zone: ZoneInfo) -> str:
        post = draft.announcement
        lines = [
            "Draft saved, and NOT published: a person must review it. Sitrep puts the review link above "
            "your answer, so write no link. Sum the draft up in a sentence or two."
        ]
        for label, at in (("Starts", post.start_at), ("Ends", post.end_at)):
            lines += [f"{label} {_when(at, zone)}."] if at else []
        if post.start_at or post.end_at:
            lines.append(
                f"{_clock(zone)} If that window is not what was asked for, draft again. "
                "Give it in your answer, with its time zone."
            )
        if reset := [draft.names[id] for id in checks.resets(post, state)]:
            lines.append(f"It sets these back to operational: {', '.join(reset)}.")
        lines += [f"Warning: {each}" for each in checks.warnings(post, self._public_url, "en")]
        lines += [
            f"Warning: change_id {event.id} ({one_line(event.title, 80)}) is open, and this opens a second."
            for event in state.events
            if event.type == post.type and not post.event_id
        ]
        return "\n".join(lines)
