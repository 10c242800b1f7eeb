"""What WeCom's error codes mean for the sender. The robot and the app share them."""

from core.contracts.platform import CardRefused, OutcomeUnknown, PlatformError, RateLimited, Undeliverable
from core.runtime.network import Json
from core.text.formats import shorten

RETRY_SECONDS = 5


class Expired(CardRefused):
    """This stream or `req_id` takes no more frames."""


class NotSubscribed(PlatformError):
    """The socket is open, but WeCom has forgotten whose it is."""


class TaskExists(CardRefused):
    """A card with this `task_id` has been posted."""


class NoPushes(Undeliverable):
    """This chat takes only replies."""


class ChatExists(CardRefused):
    """A group with this `chatid` has been made."""


class NoSuchUser(Undeliverable):
    """The app cannot see this person."""


_ERRORS: dict[int, type[PlatformError]] = {
    -1: OutcomeUnknown,  # "system busy"
    6000: PlatformError,  # two frames raced
    42014: TaskExists,
    86215: ChatExists,
    600039: NoPushes,
    846609: NotSubscribed,
    **dict.fromkeys((846604, 846605, 846608), Expired),
    **dict.fromkeys((60011, 60111), NoSuchUser),
    **dict.fromkeys((81013, 86001, 86003, 86008, 93001, 93006, 93008), Undeliverable),
}
_TOO_OFTEN = (45009, 45033, 846607)


def describe(answer: Json) -> str:
    return f"{answer.get('errcode')} {shorten(str(answer.get('errmsg', '')), 120)}".strip()


def check(call: str, answer: Json) -> None:
    code, why = answer.get("errcode", 0), f"{call}: {describe(answer)}"
    if code in _TOO_OFTEN:
        raise RateLimited(RETRY_SECONDS, why)
    if code:
        raise _ERRORS.get(code, CardRefused)(why)
