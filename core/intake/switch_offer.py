"""Offering another environment to someone whose session has begun on Sitrep's own machine."""

import threading

from cachetools import TTLCache

from core.contracts.cards import Card
from core.contracts.tools import Environments
from core.intake.arrival import Arrival
from core.intake.commands.binding import choices, how_to_set_default
from core.sessions import rights
from core.store.tables import Binding, Session

LOCAL = "local"
QUIET_SECONDS = 12 * 3600
MOST_OFFERED = 4


class SwitchOffer:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments
        # Not stored: after a restart, or on another replica, the worst is one more offer.
        self._offered: TTLCache[tuple[str, str, str], bool] = TTLCache(10_000, QUIET_SECONDS)
        self._lock = threading.Lock()  # transactions run in several threads

    def make(self, arrival: Arrival, session: Session) -> None:
        """For a session that a question has just begun."""
        person, place = arrival.person, arrival.place
        names = [
            name
            for name, each in self._environments.items()
            if name != LOCAL and not each.problem and rights.may_use_tools(person, each.team)
        ]
        if not names or session.environment != LOCAL or person.outsider:
            return
        key = place.platform, place.chat, person.key
        with self._lock:
            if key in self._offered:
                return
        arrival.tx.after_commit(self._remember, key)
        in_thread = place.thread and not place.direct
        if in_thread and arrival.tx.rows(Binding, platform=place.platform, chat=place.chat, thread=""):
            return  # someone has chosen this chat's default
        lines = [
            arrival.text("binding.offer", environment=LOCAL),
            arrival.text("binding.offer_more") if len(names) > MOST_OFFERED else "",
            how_to_set_default(arrival) if in_thread else "",
        ]
        buttons = choices(arrival, "env", names[:MOST_OFFERED])
        card = Card(language=arrival.language, body="\n\n".join(filter(None, lines)), buttons=buttons)
        arrival.show(card, name=f"switch:{arrival.row.id}")

    def _remember(self, key: tuple[str, str, str]) -> None:
        with self._lock:
            self._offered[key] = True
