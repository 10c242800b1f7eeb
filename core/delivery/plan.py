"""The next call that brings one message closer to what is wanted, and what its result means.

Nothing here touches the store or a platform.
"""

import hashlib
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from core.contracts.cards import Card
from core.contracts.platform import (
    Capabilities,
    CardRefused,
    NotEditable,
    OutcomeUnknown,
    PlatformError,
    Posted,
    RateLimited,
)
from core.contracts.values import Value
from core.text.markdown import literal, split
from core.text.strings import strings

LONGEST_BACKOFF_SECONDS = 30


class Step(Value):
    action: Literal["post", "edit", "retire", "pin", "unpin"]
    card: Card
    page: int = 0
    digest: str = ""  # of the wanted page, for which `card` may be a stand-in
    target: Posted | None = None
    plain: bool = False
    summary: str = ""  # of the wanted card

    @property
    def urgent(self) -> bool:
        return self.card.kind != "progress"


class Part(Value):
    """One page as the chat shows it. Without `posted` it is yet to be posted, or was blocked."""

    posted: Posted | None = None
    digest: str = ""


class Delivery(BaseModel):
    """The sender's notes on one row of the outbox."""

    parts: dict[int, Part] = {}
    in_flight: Step | None = None  # a post that may have landed
    told: str = ""  # the summary of what the chat last got
    posts: int = 0  # how many were settled; gives the next its key
    refused: str = ""  # the digest of a page that must go as text
    abandoned: list[Posted] = []  # messages that still show a state that is over
    pinned: Posted | None = None  # also if the platform refused, so that it is not asked again
    error: str = ""  # the latest
    failures: int = 0
    failing_since: float | None = None
    retry_at: float = 0
    progress_calls: int = 0
    progress_at: float = 0

    def editable(self) -> "Delivery":
        """A copy, so that the row's own stays as it is stored."""
        return self.model_copy(update={"parts": dict(self.parts), "abandoned": list(self.abandoned)})

    def next_step(self, pages: list[Card], capabilities: Capabilities) -> Step | None:
        if self.in_flight:
            return self.in_flight
        for index, page in enumerate(pages):
            if step := self._step_for(index, page, pages[0].summary, capabilities):
                return step
        surplus = [part.posted for index, part in self.parts.items() if index >= len(pages) and part.posted]
        if targets := [*self.abandoned, *surplus]:
            language = pages[0].language
            card = Card(kind="folded", language=language, body=strings.markdown(language, "delivery.moved"))
            return Step(action="retire", card=card, target=targets[0])
        if self.pinned:
            return None if pages[0].pinned else Step(action="unpin", card=pages[0], target=self.pinned)
        if capabilities.pins and pages[0].pinned and (first := self.parts.get(0, Part()).posted):
            return Step(action="pin", card=pages[0], target=first)
        return None

    def due_at(self, step: Step) -> float:
        return self.retry_at if step.urgent else max(self.retry_at, self.progress_at)

    def succeeded(self, step: Step, posted: Posted, capabilities: Capabilities, now: float) -> None:
        self._finish(step)
        if step.action in ("pin", "unpin"):
            self.pinned = posted if step.action == "pin" else None
        elif step.action != "retire":
            posted = posted.model_copy(update={"editable": posted.editable and not step.plain})
            self.parts[step.page] = Part(posted=posted, digest=step.digest)
            self.told = step.summary
        if step.action == "edit" and step.card.kind == "notice":
            self.retry_at = now + capabilities.edit_seconds
        if not step.urgent:
            gap = capabilities.progress_seconds * capabilities.progress_slowdown**self.progress_calls
            self.progress_at = now + gap
            self.progress_calls += 1

    def rejected(self, step: Step, error: CardRefused | NotEditable) -> None:
        """The platform will never take this call, so find another way to say it."""
        self._finish(step)
        if step.action == "retire":
            return
        if step.target is None:
            self.refused = step.digest
            if step.plain:
                self.parts[step.page] = Part(digest=step.digest)
        elif isinstance(error, NotEditable):
            frozen = Posted(ref=step.target.ref, editable=False)
            self.parts[step.page] = Part(posted=frozen if step.urgent else None)
        elif step.urgent:
            self.refused = step.digest
            self.abandoned.append(step.target)
            self.parts[step.page] = Part(posted=Posted(ref=step.target.ref, editable=False))
        else:
            self.parts[step.page] = Part(posted=step.target, digest=step.digest)

    def postponed(self, error: PlatformError, *, was_unsure: bool, now: float) -> None:
        if not (was_unsure or isinstance(error, OutcomeUnknown)):
            self.in_flight = None
        backoff = min(0.5 * 2 ** min(self.failures, 10), LONGEST_BACKOFF_SECONDS)
        self.retry_at = now + (error.seconds if isinstance(error, RateLimited) else backoff)
        self.failures += 1
        self.failing_since = self.failing_since or now

    def _finish(self, step: Step) -> None:
        self.in_flight, self.failures, self.failing_since = None, 0, None
        self.posts += step.action == "post"
        if step.action == "retire":
            self.abandoned = [each for each in self.abandoned if each != step.target]
            self.parts = {index: part for index, part in self.parts.items() if part.posted != step.target}

    def _step_for(self, index: int, page: Card, summary: str, capabilities: Capabilities) -> Step | None:
        digest = hashlib.sha256(page.model_dump_json().encode()).hexdigest()[:24]
        part = self.parts.get(index, Part())
        budget = capabilities.progress_edits
        if part.digest == digest or (
            page.kind == "progress" and budget is not None and self.progress_calls > budget
        ):
            return None
        if part.posted and part.posted.editable:
            return Step(
                action="edit", card=page, page=index, digest=digest, target=part.posted, summary=summary
            )
        if page.kind == "folded":
            return None
        # What can no longer be edited is said again only if it is news: an answer whole, the rest in a line.
        if part.posted and page.kind != "answer":
            if page.kind in ("progress", "ask") or summary in ("", self.told) or index:
                return None
            if not page.repeats_whole:
                page = Card(language=page.language, tone=page.tone, body=literal(summary))
        plain = digest == self.refused
        return Step(
            action="post",
            card=page.as_text() if plain else page,
            page=index,
            digest=digest,
            plain=plain,
            summary=summary,
        )


def paginate(card: Card, fits: Callable[[Card], bool]) -> list[Card]:
    """The title and pings open the first page; the controls and the footer close the last."""
    if fits(card):
        return [card]

    def page(body: str, index: int, *, last: bool) -> Card:
        changes: dict[str, object] = {"body": body}
        if index:
            changes |= {"title": "", "pings": (), "summary": "", "continued": True}
        if not last:
            changes |= {"inputs": (), "buttons": (), "footer": "", "link": None}
        return card.model_copy(update=changes)

    # Any page may turn out to be the last, so each leaves room for the controls.
    bodies = split(card.body, lambda body, index: fits(page(body, index, last=True))) or [""]
    if card.kind == "progress":
        return [page(bodies[0], 0, last=True)]
    return [page(body, index, last=index == len(bodies) - 1) for index, body in enumerate(bodies)]
