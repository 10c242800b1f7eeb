"""Whose a note is, and who may read or change it. A scope is "everyone", "team:NAME" or "person:KEY"."""

from sqlalchemy import ColumnElement
from sqlmodel import col

from core.contracts.people import Directory, Person
from core.features.memory.tables import Note
from core.sessions import rights
from core.store.tables import Session
from core.text.strings import Language, strings

EVERYONE, TEAM, PERSON = "everyone", "team:", "person:"


def of_team(team: str | None) -> str:
    return TEAM + team if team else EVERYONE


def shared(person: Person, team: str | None) -> list[str]:
    """Those that they read in a session of this team."""
    return [TEAM + team, EVERYONE] if team and rights.may_read_knowledge(person, team) else [EVERYONE]


def personal(directory: Directory, person: Person) -> list[str]:
    """With those from before they were listed, so that one person has one memory on all platforms."""
    return [PERSON + key for key in directory.keys(person)]


def is_personal(scope: str) -> bool:
    return scope.startswith(PERSON)


def team_of(scope: str) -> str | None:
    return scope.removeprefix(TEAM) if scope.startswith(TEAM) else None


def is_own(directory: Directory, person: Person, session: Session) -> bool:
    """Whether it is their direct chat or personal session."""
    return session.audience == "creator" and session.creator in directory.keys(person)


def is_private(directory: Directory, person: Person, session: Session) -> bool:
    """Whether nobody else can read it now."""
    return is_own(directory, person, session) and not session.share_nonce


def readable(directory: Directory, person: Person) -> ColumnElement[bool]:
    """The notes that they may read outside any session."""
    scope = col(Note.scope)
    theirs = scope.in_([*personal(directory, person), EVERYONE, *map(of_team, person.teams)])
    return theirs | scope.startswith(TEAM) if person.role == "admin" else theirs


def may_change(directory: Directory, person: Person, scope: str) -> bool:
    if is_personal(scope):
        return scope in personal(directory, person)
    return person.role == "admin" or rights.may_approve(person, team_of(scope))


def label(scope: str, language: Language) -> str:
    return strings.plain(language, f"memory.scope_{scope.partition(':')[0]}", team=team_of(scope))
