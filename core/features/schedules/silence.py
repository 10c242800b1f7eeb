"""When a run that is told to stay silent does so. Whatever went wrong, changed or was asked is posted."""

import regex

from core.features.schedules.tables import RunState
from core.sessions.events import AskOpened, ToolFinished, ToolStarted
from core.sessions.turn import Turn

SENDER = "schedule:silent"  # of such a run's prompt
NOTE = (
    'If every check worked and nothing needs a person, answer with only the words "No news", and '
    "nothing is posted. A check that you could not make is news."
)

_NO_NEWS = regex.compile(r"[\W_]*(?:no[\W_]*news|(?:没有|暂无|无)新(?:消息|情况))[\W_]*", regex.IGNORECASE)


def is_holding_back(turn: Turn) -> bool:
    """Whether the chats have been shown nothing of it yet."""
    return (
        turn.start.message.sender.id == SENDER
        and not (turn.last(AskOpened) or turn.last(ToolStarted))
        and not any(each.artifact or each.draft for each in turn.all(ToolFinished))
    )


def says_no_news(turn: Turn) -> bool:
    is_answered = turn.end is not None and turn.end.outcome == "answered"
    return (
        turn.start.message.sender.id == SENDER and is_answered and bool(_NO_NEWS.fullmatch(turn.latest_text))
    )


def failed_tools(turn: Turn) -> list[str]:
    return sorted({call.name for call, result in turn.results if not result.ok})


def state_of(turn: Turn) -> RunState:
    if turn.end is None:
        return "open"
    if turn.end.outcome != "answered":
        return "failed" if turn.end.outcome in ("failed", "capped") else "stopped"
    return "silent" if is_holding_back(turn) and says_no_news(turn) and not failed_tools(turn) else "reported"
