"""A run is one session of a schedule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.config import Config
from core.contracts.messages import Message, Place, Quote, Tap
from core.contracts.people import Directory
from core.contracts.values import Refused
from core.delivery.platforms import Platforms
from core.features.schedules.settings import Schedule
from core.sessions import records as sessions
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import open_turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text import syntax
from core.text.strings import Language, strings

SCHEDULE = "schedule"  # stands for the platform of a run's prompt


def creator(name: str) -> str:
    return f"{SCHEDULE}:{name}"


def label(name: str, language: Language) -> str:
    return strings.plain(language, "schedules.label", name=name)


def label_of(session: Session) -> str:
    """What its messages are headed with. Empty unless it is a run."""
    kind, _, name = session.creator.partition(":")
    return label(name, session.language) if kind == SCHEDULE else ""


def latest(tx: Transaction, name: str) -> Session | None:
    ids = select(Session.id).filter_by(creator=creator(name)).order_by(col(Session.created_at).desc())
    id = tx.exec(ids.limit(1)).first()
    return tx.rows(Session, id=id)[0] if id else None


@dataclass(frozen=True, eq=False)
class RunRouting:
    """Whether a message is for a run, in a chat that has no threads to say so."""

    config: Config
    schedules: Sequence[Schedule]
    directory: Directory
    platforms: Platforms
    session_hooks: AllSessionHooks

    def run_meant(self, tx: Transaction, message: Message | Tap, usual: Session | None) -> Session | None:
        """The run, locked. `usual` is the session that the message would otherwise be for."""
        place = message.place
        if not isinstance(message, Message) or self.platforms[place.platform].capabilities.threads:
            return None
        names = [each.name for each in self.schedules if _chat(place) in each.places]
        if not names:
            return None
        run = self._quoted(tx, names, message.quote) if message.quote else None
        if run is None and not (usual and usual.turn_id):
            newest = filter(None, (latest(tx, name) for name in names))
            run = next((each for each in newest if each.turn_id and self._acts_on(tx, message, each)), None)
        is_here = run and run.audience == "everyone" and _chat(place) in self.session_hooks.chats(tx, run)
        return sessions.lock(tx, run.id) if run and is_here else None

    def _quoted(self, tx: Transaction, names: list[str], quote: Quote) -> Session | None:
        """A quote may have lost its link, and then its heading stands for the latest run."""
        for name in names:
            if label(name, self.config.language) in quote.text:
                ids = re.findall(rf"{re.escape(self.config.session_url(''))}(\w+)", quote.text)
                linked = tx.rows(Session, id=ids[-1], creator=creator(name)) if ids else ()
                return linked[0] if linked else latest(tx, name)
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


def _chat(place: Place) -> Place:
    return Place(platform=place.platform, chat=place.chat)
