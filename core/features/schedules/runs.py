"""A run is one session of a schedule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlmodel import col, select

from core.contracts.config import Config
from core.contracts.messages import Message, Place, Quote, Tap
from core.contracts.people import Directory
from core.contracts.values import Refused
from core.delivery.platforms import Platforms
from core.features.schedules.records import Records
from core.features.schedules.tables import Run, ScheduleRow
from core.sessions import records as sessions
from core.sessions.log import open_turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text import syntax
from core.text.strings import Language, strings

SCHEDULE = "schedule"  # stands for the platform of a run's prompt
IN_TITLE = " · "  # between its name and its time


def creator(name: str) -> str:
    return f"{SCHEDULE}:{name}"


def label(name: str, language: Language) -> str:
    return strings.plain(language, "schedules.label", name=name)


def label_of(run: Session) -> str:
    """What its messages are headed with. A private run's creator is the schedule's maker."""
    kind, _, name = run.creator.partition(":")
    return label(name if kind == SCHEDULE else run.title.rsplit(IN_TITLE, 1)[0], run.language)


def latest(tx: Transaction, schedule: ScheduleRow) -> Session | None:
    ids = select(Run.session_id).filter_by(schedule=schedule.key).order_by(col(Run.at).desc())
    id = tx.exec(ids.limit(1)).first()
    return tx.row(Session, id=id) if id else None


def reachable(tx: Transaction, platforms: Platforms, places: Sequence[Place]) -> list[Place]:
    """Without those of a platform that is turned off, and the page of a deleted session."""
    return [
        place
        for place in places
        if place.platform in platforms
        and not (platforms.is_page(place) and tx.value(Session, "audience", id=place.chat) == "nobody")
    ]


@dataclass(frozen=True, eq=False)
class RunRouting:
    """Whether a message is for a run, in a chat that has no threads to say so."""

    config: Config
    records: Records
    directory: Directory
    platforms: Platforms
    chats: set[tuple[str, str]] = field(default_factory=set)  # so that other chats' messages cost no query

    def note_chats(self, tx: Transaction, schedule: ScheduleRow) -> None:
        """At the start, and on every replica with each run."""
        for place in schedule.places:
            if not self.platforms.is_page(place):
                tx.after_commit(self.add_chat, place.platform, place.chat)

    def add_chat(self, platform: str, chat: str) -> None:
        self.chats.add((platform, chat))

    def run_meant(self, tx: Transaction, message: Message | Tap, usual: Session | None) -> Session | None:
        """The run, locked. `usual` is the session that the message would otherwise be for."""
        place = message.place
        if not isinstance(message, Message) or self.platforms[place.platform].capabilities.threads:
            return None
        if (place.platform, place.chat) not in self.chats:
            return None
        here = [each for each in self.records.all(tx) if each.posts_to(place)]
        run = self._quoted(tx, here, message.quote) if message.quote else None
        if run is None and not (usual and usual.turn_id):
            newest = filter(None, (latest(tx, each) for each in here))
            run = next((each for each in newest if each.turn_id and self._acts_on(tx, message, each)), None)
        is_here = run and any(
            (at.platform, at.chat) == (place.platform, place.chat) for at in run.chats or ()
        )
        return sessions.lock(tx, run.id) if run and is_here else None

    def _quoted(self, tx: Transaction, schedules: list[ScheduleRow], quote: Quote) -> Session | None:
        """A quote may have lost its link, and then its heading stands for the latest run."""
        for each in schedules:
            if label(each.name, each.language) in quote.text:
                ids = re.findall(rf"{re.escape(self.config.session_url(''))}(\w+)", quote.text)
                is_linked = ids and tx.row(Run, schedule=each.key, session_id=ids[-1])
                return tx.row(Session, id=ids[-1]) if is_linked else latest(tx, each)
        return None

    def _acts_on(self, tx: Transaction, message: Message, run: Session) -> bool:
        """It stops or steers the run's open turn, or may be the answer to its question."""
        if command := syntax.parse(message.text):
            return command.name in ("stop", "steer")
        try:
            person = self.directory.admit(message.sender, message.place)
        except Refused:
            return False
        turn = open_turn(tx, run)
        is_asking = turn is not None and any(asked.question for asked in turn.open_asks)
        return is_asking and person.responds
