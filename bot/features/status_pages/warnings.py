"""What the review form tells a person to look at twice."""

import time
from collections.abc import Iterator

from bot.web.language import state_names, wording
from core.contracts.status_pages import Announcement, StatusPage
from core.features.status_pages import checks
from core.features.status_pages.publishing import Review
from core.text.strings import Language


def of_effects(review: Review, post: Announcement, language: Language) -> Iterator[str]:
    """Give it what `Review.prepared` returns."""
    state, names, drafted = review.page, state_names(language), review.draft.announcement
    resets = checks.resets(post, state)
    if reset := [each.name for each in state.components if each.id in resets]:
        yield wording.plain(language, "review.resets", names=", ".join(reset))
    if drafted.closes != post.closes and post.message.split() == drafted.message.split():
        yield wording.plain(language, "review.other_status", then=names[drafted.status])
    if not post.closes and post.status != "scheduled" and set(post.components.values()) == {"operational"}:
        yield wording.plain(language, "review.all_operational")
    if review.moved_on and not post.closes and (event := state.event(post.event_id)):
        for each in state.components:
            if (now := event.components.get(each.id)) and (then := post.components[each.id]) != now:
                yield wording.plain(
                    language, "review.overrides", name=each.name, now=names[now], then=names[then]
                )
    for other in state.events:
        if other.type == post.type == "incident" and not post.event_id:
            yield wording.plain(language, "review.second", title=other.title)


def of_window(review: Review, post: Announcement, page: StatusPage, language: Language) -> Iterator[str]:
    event, now = review.page.event(post.event_id), time.time()
    if post.start_at and not post.follows_schedule:
        yield wording.plain(language, "review.by_hand")
    if event is None:
        return
    if post.start_at and not page.moves_in_place:
        yield wording.plain(language, "review.replaces")
    if post.status == "ongoing" and post.start_at and post.start_at > now:
        yield wording.plain(language, "review.not_begun")
    if post.status == "scheduled" and not post.start_at and event.start_at and event.start_at <= now:
        yield wording.plain(language, "review.no_new_window")
