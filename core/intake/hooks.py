"""How a feature takes part in what becomes of a message. Each hook runs in the transaction that stores it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from core.contracts.messages import Message, Place, Tap
from core.contracts.values import Invalid, Refused
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session

if TYPE_CHECKING:  # it imports this module
    from core.intake.arrival import Arrival

TapHandler = Callable[["Arrival", Tap, str], None]
"""Gets what follows the first colon of the button's action."""


@dataclass(frozen=True)
class CommandSpec:
    """Its line of help is the wording `help.NAME`."""

    name: str
    run: Callable[["Arrival", Message, str], None]
    needs_session: bool = True  # it must know which of a chat's sessions is meant
    listed: bool = True  # by /help

    @classmethod
    def bare(cls, name: str, run: Callable[["Arrival"], None], *, needs_session: bool = True) -> Self:
        """One that takes no argument."""

        def checked(arrival: "Arrival", _: Message, argument: str) -> None:
            if argument:
                raise Invalid("commands.takes_nothing", name=name)
            run(arrival)

        return cls(name, checked, needs_session)


@dataclass(frozen=True)
class Found:
    session: Session | None  # locked
    ask_which: Callable[["Arrival"], None] | None = None  # if it could equally be for several


class IntakeHooks:
    def find_session(self, tx: Transaction, inbound: Message | Tap, found: Found) -> Found:
        """Which session it is for. `found` begins as the one that is bound to its place."""
        return found

    def listener(self, tx: Transaction, place: Place) -> str | None:
        """The id of the session whose timeline gets what is said here with no mention. Must only read."""
        return None

    def session_started(self, arrival: "Arrival", replaced: Session | None) -> None:
        """`arrival.session` is new."""

    def queued(self, arrival: "Arrival", session: Session, message: Message) -> None:
        """It is to become a turn."""

    def steering(self, arrival: "Arrival", turn: Turn) -> None:
        """May raise `Refused`."""

    def refusing(self, arrival: "Arrival", refusal: Refused) -> bool:
        """In a chat. True if it has answered the sender itself."""
        return False

    def routed(self, arrival: "Arrival") -> None:
        """Whatever has become of it."""

    def status_line(self, arrival: "Arrival") -> str:
        """An item of Markdown for the list in the reply to /status."""
        return ""
