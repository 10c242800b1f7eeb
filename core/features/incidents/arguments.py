"""Which incident a command means, and who may give it."""

from core.contracts.values import Invalid, NeedsResponder, Refused
from core.features.incidents.records import UNRESOLVED, lock, number_in
from core.features.incidents.tables import Incident
from core.intake.arrival import Arrival
from core.store.tables import Session
from core.text.formats import fold, one_line


def meant(arrival: Arrival, argument: str, command: str) -> tuple[Incident, Session, str]:
    """The incident that the argument begins with, or else the chat's own, and the rest of the argument."""
    first, rest = [*argument.split(maxsplit=1), "", ""][:2]
    # A bare number may open a note, as in "/resolve 2 pods were stuck".
    if number_in(first) and (not rest or not fold(first).isdecimal()):
        return *named(arrival, first), rest
    if arrival.session and arrival.session.incident and not arrival.ask_which:
        incident, session = named(arrival, str(arrival.session.incident))
        other = arrival.tx.get(Incident, number_in(first) or 0)
        # A wrong guess cannot be taken back.
        if not other or other.id == incident.id or other.state not in UNRESOLVED:
            return incident, session, argument
    raise Refused("incidents.say_which", command=command)


def named(arrival: Arrival, word: str) -> tuple[Incident, Session]:
    if (found := arrival.tx.get(Incident, number_in(word) or 0)) is None:
        raise Invalid("incidents.no_such", name=one_line(word, 40))
    return lock(arrival.tx, found.id)


def require_insider(arrival: Arrival) -> None:
    if arrival.person.outsider:
        raise Refused("incidents.not_for_guests")


def require_responder(arrival: Arrival) -> None:
    if not arrival.person.responds:
        raise NeedsResponder("binding.protected")
