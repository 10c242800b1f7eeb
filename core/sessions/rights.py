"""Who may do what. `owner` is the team that owns an environment, if one does."""

from collections.abc import Collection

from core.contracts.people import Person
from core.store.tables import Session


def may_control_turn(person: Person, author: Person) -> bool:
    """Stop, steer or skip that author's turn, or answer its questions."""
    return person.key == author.key or person.responds


def may_approve(person: Person, owner: str | None) -> bool:
    return person.responds and may_use_tools(person, owner)


def may_use_tools(person: Person, owner: str | None) -> bool:
    return owner is None or owner in person.teams


def may_bind_team(person: Person, team: str | None) -> bool:
    return team is None or team in person.teams or person.role == "admin"


def may_read_knowledge(person: Person, team: str | None) -> bool:
    """An alert or a schedule acts for the team that the settings give it."""
    return not person.outsider and (person.automatic or may_bind_team(person, team))


def may_bind_environment(person: Person, owner: str | None) -> bool:
    return may_use_tools(person, owner) or person.role == "admin"


def may_rebind(person: Person, owner: str | None) -> bool:
    """Move a session that is bound to that owner's environment, or replace it."""
    return owner is None or person.responds


def may_manage(person: Person, keys: Collection[str], session: Session) -> bool:
    """Rename, archive, share or delete it. `keys` are the person's."""
    if session.audience in ("creator", "nobody"):
        return session.audience == "creator" and session.creator in keys
    return session.creator in keys or session.first_team in person.teams or person.role == "admin"


def may_read(person: Person, keys: Collection[str], session: Session, *, took_part: bool) -> bool:
    """Read it in the console, and go on with it there."""
    is_open = session.audience == "everyone" or (session.audience == "group" and took_part)
    return is_open or may_manage(person, keys, session)
