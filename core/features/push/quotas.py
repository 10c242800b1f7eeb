"""How many pushes one browser gets."""

from collections.abc import Sequence
from typing import Literal

from core.features.push.tables import Push

MINUTE, HOUR = 60, 3600
SESSION_A_MINUTE = 3
AGENT_A_MINUTE = 10
AGENT_AN_HOUR = 30


def allowance(earlier: Sequence[Push], session_id: str, now: float) -> Literal["ask", "last"] | None:
    """What it may be sent now. `earlier` are the pushes that it had from the agent that asks."""
    hour = [each for each in earlier if each.at > now - HOUR]
    if any(each.is_last for each in hour):
        return None
    if len(hour) >= AGENT_AN_HOUR:
        return "last"
    minute = [each.session_id for each in hour if each.at > now - MINUTE]
    return "ask" if len(minute) < AGENT_A_MINUTE and minute.count(session_id) < SESSION_A_MINUTE else None
