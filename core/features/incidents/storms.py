"""A route gets only so many rooms at a time for each severity. One summary stands for the rest."""

import math
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, func, select

from core.contracts.alerts import rank
from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Place
from core.delivery.outbox import Outbox
from core.delivery.tables import OutboxMessage
from core.features.incidents import cards
from core.features.incidents.records import alerts_of, label
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import REMINDED, Incident
from core.runtime.engine import Engine
from core.store.database import Store, Transaction
from core.store.tables import KeyValue
from core.text.formats import listed
from core.text.strings import strings

MOST_IN_SUMMARY, MOST_IN_NOTICE = 10, 30
NOTICE_SECONDS = (15, 60)  # between notices, as a storm begins and once it has lasted
STORM_NOTICE = "storm_notice"  # a job
_UNNAMED = "unnamed:"  # a key for each critical incident that awaits a notice; its value is its storm


@dataclass(frozen=True, eq=False)
class Storms:
    config: Config
    incident_settings: Incidents
    store: Store
    engine: Engine
    outbox: Outbox
    rooms: Rooms

    def has_room(self, tx: Transaction, incident: Incident) -> bool:
        """Only incidents that are at least as severe use up its route's rooms."""
        limits = self.incident_settings
        # Those that left a storm may have opened long ago.
        since = col(Incident.heard_at if incident.storm else Incident.opened_at)
        severities = select(Incident.severity).where(
            since > time.time() - limits.storm_seconds,
            col(Incident.id) != incident.id,
            col(Incident.storm).is_(None),
            _same_route(incident),
        )
        return sum(rank(each) >= rank(incident.severity) for each in tx.exec(severities)) < limits.storm_rooms

    def join(self, tx: Transaction, incident: Incident) -> None:
        lately = col(Incident.opened_at) > time.time() - self.incident_settings.storm_seconds
        recent = select(Incident.id).where(lately, _same_route(incident))
        # Only a storm that began lately: nobody sees the edit of a summary that has scrolled away.
        incident.storm = tx.exec(recent.where(Incident.storm == Incident.id).limit(1)).first() or incident.id

    def show(self, tx: Transaction, storm: int, news: Collection[int] = ()) -> None:
        """`news`: its incidents that would have posted a new message, had they a room."""
        first = tx.get_one(Incident, storm)
        rows = tx.exec(select(Incident.id, Incident.state, Incident.severity).filter_by(storm=storm)).all()
        ordered = sorted(rows, key=lambda row: (row[0] not in news, row[1] != "open", -rank(row[2]), row[0]))
        lines = self._lines(tx, [number for number, _, _ in ordered[:MOST_IN_SUMMARY]])
        card = cards.storm_card(lines, len(rows), self.config.language)
        worst = max((rank(row[2]) for row in rows), default=0)  # in the name, so that a rise is a new message
        name = f"storm:{storm}:{worst}:{self._edition(tx, first, has_news=bool(news))}"
        for place in self._places(tx, first) if rows else ():
            self.outbox.put(tx, place, name, self.rooms.pinging(first, place, card))

    def name_soon(self, tx: Transaction, incident: Incident) -> None:
        """A critical alert must be named in a new message, which an edit of the summary is not."""
        tx.put(KeyValue, {"name": f"{_UNNAMED}{incident.id}"}, value=incident.storm or 0)
        self._set_timer(tx, tx.get_one(Incident, incident.storm))

    async def send_notice(self, storm: str) -> None:
        await self.store.run_persistently(partial(self._send_notice, int(storm)))

    def _set_timer(self, tx: Transaction, first: Incident) -> None:
        at = max(self._next_notice_at(tx, first), math.ceil(time.time()))
        self.engine.schedule(tx, STORM_NOTICE, str(first.id), at=at)

    def _send_notice(self, storm: int, tx: Transaction) -> None:
        """One message names all that have waited, so that a storm cannot flood a chat."""
        is_unnamed, first, now = col(KeyValue.name).startswith(_UNNAMED), tx.get(Incident, storm), time.time()
        if first and now < self._next_notice_at(tx, first):
            self._set_timer(tx, first)
            return
        marks = delete(KeyValue).where(is_unnamed, col(KeyValue.value) == storm).returning(col(KeyValue.name))
        waiting = select(Incident.id, Incident.title).where(col(Incident.storm) == storm)
        marked = {int(name.removeprefix(_UNNAMED)) for (name,) in tx.exec(marks)}
        titles = {number: title for number, title in tx.exec(waiting) if number in marked}
        if first is None or not titles:
            return
        # The rare titles first, so that a flood of one alert hides no other.
        often = Counter(titles.values())
        numbers = sorted(titles, key=lambda number: (often[titles[number]], -number))
        language, lines = self.config.language, self._lines(tx, numbers[:MOST_IN_NOTICE])
        if len(numbers) > MOST_IN_NOTICE:
            lines.append(
                "- " + strings.markdown(language, "incidents.more", count=len(numbers) - MOST_IN_NOTICE)
            )
        is_overdue = (col(Incident.remind_at) == REMINDED) & col(Incident.acknowledged_at).is_(None)
        overdue = sorted(row[0] for row in tx.exec(waiting.where(is_overdue)) if row[0] in marked)
        if overdue:
            names = listed([*map(label, overdue)], MOST_IN_SUMMARY, language)
            lines += ["", strings.markdown(language, "summary.storm_reminder", incidents=names)]
        card = Card(
            language=language,
            tone="bad",
            title=strings.plain(language, "incidents.storm_critical_title", count=len(numbers)),
            body="\n".join(lines) + "\n\n" + strings.markdown(language, "incidents.storm_critical"),
        )
        for place in self._places(tx, first):
            self.outbox.put(
                tx, place, f"storm:{first.id}:notice:{now}", self.rooms.pinging(first, place, card)
            )

    def _next_notice_at(self, tx: Transaction, first: Incident) -> float:
        last = first.opened_at
        for place in self._places(tx, first)[:1]:
            sent = select(func.max(OutboxMessage.created_at)).filter_by(
                platform=place.platform, chat=place.chat
            )
            last = (
                tx.exec(sent.where(col(OutboxMessage.name).startswith(f"storm:{first.id}:notice:"))).one()
                or last
            )
        shortest, longest = NOTICE_SECONDS
        return last + min(shortest + (last - first.opened_at) / 4, longest)

    def _lines(self, tx: Transaction, numbers: list[int]) -> list[str]:
        return [
            cards.incident_line(
                each, self.config, self.config.language, alerts_of(tx, each.id, cards.MOST_NAMES + 2)
            )
            for number in numbers
            if (each := tx.get(Incident, number))
        ]

    def _places(self, tx: Transaction, first: Incident) -> list[Place]:
        if places := first.route.places:
            return places
        # A route with no chats of its own has only the room that it opened last.
        last = select(func.max(Incident.id)).where(
            _same_route(first), Incident.id < first.id, col(Incident.storm).is_(None)
        )
        return self.rooms.places(tx, tx.exec(last).one())

    def show_following(self, tx: Transaction, incident: Incident) -> None:
        """A storm can begin before the room that is to hold its summary has been made."""
        later = select(Incident.id).where(
            _same_route(incident), Incident.id > incident.id, Incident.storm == Incident.id
        )
        for storm in tx.exec(later).all() if incident.key else ():
            self.show(tx, storm)

    def _edition(self, tx: Transaction, first: Incident, *, has_news: bool) -> int:
        """News brings back a summary that has scrolled away, at most once in `storm_seconds`."""
        name, age = f"storm:{first.id}", time.time() - first.opened_at
        if has_news:
            tx.merge(KeyValue(name=name, value=age // self.incident_settings.storm_seconds))
        return int(mark.value) if (mark := tx.get(KeyValue, name)) else 0


def _same_route(incident: Incident) -> ColumnElement[bool]:
    return col(Incident.key).startswith(incident.key.partition(":")[0])
