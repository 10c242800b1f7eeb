"""How a feature takes part in sessions. Each hook runs in the caller's transaction."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pydantic_core

from core.contracts.alerts import Alert
from core.contracts.cards import Card
from core.contracts.messages import Place
from core.contracts.people import Person
from core.contracts.platform import Capabilities
from core.contracts.values import Json
from core.sessions.events import AnyEvent
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import new_id
from core.text.strings import Language

_ID = re.compile(r"\b[a-z]+_[0-9a-f]{20}\b")


@dataclass(frozen=True)
class Profile:
    """How a session that a feature made differs from a conversation that a person began."""

    label: str = ""  # heads its messages, since several such sessions may share a chat
    shared: bool = False  # it has chats of its own, where replies to its messages are for it
    mirrored: bool = False  # each of those chats gets every answer, wherever it was asked for
    urgent: bool = False  # its turns go first, and its approvals always ping
    protected: bool = False  # only responders rebind it, and only its feature deletes it
    page: str = ""  # the address at which its citations open, if not the session's own


@dataclass(frozen=True)
class Subject:
    """What a session is about, where that is something that can be over, such as an outage."""

    session: Session  # the one in which it now goes on, locked
    heading: str
    is_over: bool
    episode: int  # counts how often it has come back


@dataclass(frozen=True)
class Fork:
    source: Session
    session: Session
    turn_ids: set[str]  # the source's, of the turns that are copied
    ids: dict[str, str]  # old to new, for all that is copied

    def new_id(self, old: str) -> str:
        return self.ids.setdefault(old, new_id(old.partition("_")[0]))

    def renamed(self, values: Json) -> Json:
        """With the new id wherever an old one stands."""
        text = pydantic_core.to_json(values).decode()
        renamed: Json = json.loads(_ID.sub(lambda found: self.ids.get(found[0], found[0]), text))
        return renamed


class SessionHooks:
    def profile(self, session: Session) -> Profile | None:
        """Of a session that is this feature's."""
        return None

    def subject(self, tx: Transaction, session: Session) -> Subject | None:
        return None

    def subject_alerts(self, tx: Transaction, session: Session) -> Sequence[Alert]:
        """Those that its subject began with or has gained, the worst first."""
        return ()

    def alert_notes(
        self, tx: Transaction, session: Session, alerts: Sequence[Alert], language: Language
    ) -> Sequence[str]:
        """Paragraphs of Markdown about those alerts, for its subject's card."""
        return ()

    def past_subjects(self, tx: Transaction, team: str | None, language: Language) -> Sequence[str]:
        """A plain line for each kind that the team, or anyone, has lately had, the commonest first."""
        return ()

    def subject_ended(self, tx: Transaction, session: Session) -> None:
        """Another feature may owe it a last word."""

    def subject_changed(self, tx: Transaction, session: Session) -> None:
        """Another feature has done something about it, outside any turn."""

    def subject_showing(self, tx: Transaction, session: Session) -> None:
        """Its subject's card is about to be drawn, as it is after each change. The session is locked."""

    def subject_addition(
        self, tx: Transaction, session: Session, place: Place, language: Language
    ) -> Card | None:
        """A body, buttons and summary to add to that card in this place."""
        return None

    def closing_question(self, tx: Transaction, session: Session, can: Capabilities) -> Card | None:
        """For the person who has just ended its subject, on a platform that can do that much."""
        return None

    def waiting_for(self, tx: Transaction, session: Session, language: Language) -> Sequence[str]:
        """A line of Markdown for each thing about its subject that waits for a person, other than an ask."""
        return ()

    def chats(self, tx: Transaction, session: Session, *, hearing: bool) -> Sequence[Place]:
        """Where its turns are shown, wherever they come from. `hearing`: only where people can answer."""
        return ()

    def token_budget(self, origin: Place) -> int | None:
        """What a session may spend in all on turns that come from there with nobody asking."""
        return None

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        """`turn` ends with the event. Must not append."""

    def events_recorded(
        self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]
    ) -> None:
        """After all the events of one write. May record more, in this session or another."""

    def checked_text(self, session: Session, turn: Turn, text: str) -> str:
        """The model's Markdown, as people may be shown it."""
        return text

    def lead(self, session: Session, turn: Turn) -> str:
        """Markdown that goes above the turn's live card and its answer."""
        return ""

    def holds_back(self, turn: Turn, card: Card) -> bool:
        """Whether this card of the turn stays out of the chats."""
        return False

    def closing_cards(self, session: Session, turn: Turn) -> Mapping[str, Card]:
        """Messages that follow the turn's answer, by name."""
        return {}

    def task_outcome(self, tx: Transaction, task_id: str) -> tuple[float, str, str] | None:
        """When a task ended, in what state and with what result."""
        return None

    def timeline_details(self, entry: Json) -> Sequence[tuple[float, str]]:
        """For the agent, in English and each with its time, where the entry's sentence only sums them up."""
        return ()

    def is_personal(self, turn: Turn) -> bool:
        """Whether this turn of a personal session must stay out of a fork that others can read."""
        return False

    def session_forked(self, tx: Transaction, fork: Fork) -> None:
        """Copy what belongs to `fork.turn_ids`, each under a new id."""

    def session_merged(self, tx: Transaction, old: Session, into: Session) -> None:
        """Move what is still open to the session that takes over."""

    def turns_rewound(self, tx: Transaction, session: Session, turn_ids: set[str], by: Person) -> None:
        """End and hide what those turns set going. May raise `Refused`."""

    def session_deleting(self, tx: Transaction, session: Session, by: Person) -> None:
        """End what runs in it. May raise `Refused`."""

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        """Delete its rows, and return the ids after which messages in the outbox may be named.

        The ids are a session's and its subagents'. What a person deletes may leave a record behind, such
        as that of something published. What is `pruned` leaves none.
        """
        return ()

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        """Whether retention must keep them."""
        return False


class AllSessionHooks(list[SessionHooks]):
    """Those of every feature. A question gets the first answer, since a session is one feature's at most."""

    def profile(self, session: Session) -> Profile:
        return next(filter(None, (each.profile(session) for each in self)), Profile())

    def subject(self, tx: Transaction, session: Session) -> Subject | None:
        return next(filter(None, (each.subject(tx, session) for each in self)), None)

    def chats(self, tx: Transaction, session: Session, *, hearing: bool = False) -> list[Place]:
        return [place for each in self for place in each.chats(tx, session, hearing=hearing)]

    def token_budget(self, origin: Place) -> int | None:
        return next(filter(None, (each.token_budget(origin) for each in self)), None)

    def checked_text(self, session: Session, turn: Turn, text: str) -> str:
        for each in self:
            text = each.checked_text(session, turn, text)
        return text

    def lead(self, session: Session, turn: Turn) -> str:
        return "\n\n".join(filter(None, (each.lead(session, turn) for each in self)))
