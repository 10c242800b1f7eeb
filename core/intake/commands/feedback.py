"""`/feedback`: whether the session helped, and if not, why."""

import re
from typing import get_args

from core.contracts.cards import Button, Card
from core.contracts.messages import Message, Tap
from core.contracts.values import Refused
from core.contracts.views import Feedback, Rating, Reason
from core.intake.arrival import Arrival
from core.sessions.records import COMMENT_CHARS, feedback_of, keep_feedback
from core.store.tables import Session
from core.text.formats import fold

REASONS: dict[str, Reason] = {str(number): each for number, each in enumerate(get_args(Reason), 1)}
RATINGS: dict[str, Rating] = {
    **dict.fromkeys(("good", "helpful", "up", "👍", "有帮助", "有用"), "up"),
    **dict.fromkeys((":+1:", ":thumbsup:"), "up"),  # as some chats send the emoji
    **dict.fromkeys(("bad", "unhelpful", "not helpful", "down", "👎", "没帮助", "没用"), "down"),
    **dict.fromkeys((":-1:", ":thumbsdown:", "没有帮助", "没有用"), "down"),
}

_PICKS = r"[1-4１-４](?:[\s,，、]+[1-4１-４])*"
_WORDS = "|".join(map(re.escape, RATINGS))
_TYPED = re.compile(
    rf"(?:({_WORDS})(?![a-z]))?[\s,，:：]*(?:({_PICKS})(?![\da-z%]|\.\d))?[\s,，.。:：]*(.*)",
    re.DOTALL | re.IGNORECASE,
)


def give(arrival: Arrival, _: Message | Tap, typed: str) -> None:
    session = _rated(arrival)
    if not typed:
        _offer(arrival)
        return
    word, picks, comment = found.groups("") if (found := _TYPED.fullmatch(typed)) else ("", "", typed)
    if len(comment) > COMMENT_CHARS:
        raise Refused("feedback.too_long", most=f"{COMMENT_CHARS:,}")
    rating = RATINGS.get(fold(word), "down" if picks else None)
    reasons = tuple(each for number, each in REASONS.items() if number in fold(picks) and rating == "down")
    before = feedback_of(arrival.tx, session, arrival.person) or Feedback(rating=None)
    # A comment may follow a tap, and a tap a comment. The words are kept whole, in case they were no rating.
    changes: dict[str, object] = {"comment": typed} if comment else {}
    changes |= {"rating": rating, "reasons": reasons} if rating else {}
    keep_feedback(arrival.tx, session, arrival.person, after := before.model_copy(update=changes))
    said = [arrival.text(f"feedback.{each}") for each in filter(None, [after.rating, *after.reasons])]
    arrival.say("feedback.kept", what=" · ".join(said + [arrival.text("feedback.comment")] * bool(comment)))


def tap(arrival: Arrival, tap: Tap, subject: str) -> None:
    command_id, _, choice = subject.partition(":")
    if choice not in (*REASONS, "good"):
        raise Refused("commands.unknown_button")
    arrival.return_to(command_id)
    give(arrival, tap, choice)


def _rated(arrival: Arrival) -> Session:
    if arrival.session is None or not arrival.session.last_seq:
        raise Refused("feedback.nothing_yet")
    return arrival.session


def _offer(arrival: Arrival) -> None:
    labels = {choice: arrival.text(f"feedback.{each}") for choice, each in {"good": "up", **REASONS}.items()}
    buttons = [
        Button(label=label, action=f"feedback:{arrival.row.id}:{choice}", typed=f"/feedback {choice}")
        for choice, label in labels.items()
    ]
    reasons = "\n".join(f"{number}. {labels[number]}" for number in REASONS)
    body = arrival.text("feedback.offer") + "\n\n" + reasons
    arrival.show(Card(language=arrival.language, body=body, buttons=tuple(buttons)))
