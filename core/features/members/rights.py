"""A role with its teams, as people type it and read it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from core.contracts.config import Role
from core.contracts.values import Invalid
from core.text.formats import fold, one_line
from core.text.strings import Language, strings

ROLES: tuple[Role, ...] = ("member", "responder", "admin")
"""Each may do more than the one before it."""

_ROLE_WORDS: dict[str, Role | None] = {
    **{role: role for role in ROLES},
    **dict.fromkeys(("none", "remove", "无", "移除", "删除")),
    "成员": "member",
    "响应人": "responder",
    "响应者": "responder",
    "管理员": "admin",
}


@dataclass(frozen=True)
class Rights:
    role: Role | None = None
    teams: Sequence[str] = ()

    def covers(self, other: "Rights") -> bool:
        return _rank(self.role) >= _rank(other.role) and set(self.teams) >= set(other.teams)

    def plus(self, other: "Rights") -> "Rights":
        return Rights(max(self.role, other.role, key=_rank), [*dict.fromkeys([*self.teams, *other.teams])])

    def describe(self, language: Language) -> str:
        if self.role is None:
            return strings.plain(language, "members.no_role")
        role = strings.plain(language, f"commands.role_{self.role}")
        key = "members.with_teams" if self.teams else "members.with_no_team"
        return strings.plain(language, key, role=role, teams=", ".join(self.teams))


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\s,，、;；。`\u200b]+", text)


def split(words: Sequence[str], teams: Collection[str]) -> tuple[Sequence[str], Rights]:
    """The words before the role, and the rights. A name may hold a role's word, and so may a team's."""
    starts = [at for at, word in enumerate(words) if fold(word) in _ROLE_WORDS]
    if not starts:
        raise Invalid("members.usage")
    known = set(map(fold, teams))
    at = next((at for at in starts if known.issuperset(map(fold, words[at + 1 :]))), starts[-1])
    role, named = _ROLE_WORDS[fold(words[at])], words[at + 1 :]
    if role is None and named:  # it may be meant to take only those teams
        raise Invalid("members.usage")
    return words[:at], Rights(role, teams_named(named, teams))


def teams_named(names: Iterable[str], teams: Collection[str]) -> list[str]:
    known, wanted = {fold(team): team for team in teams}, dict.fromkeys(map(fold, names))
    if unknown := [name for name in wanted if name not in known]:
        raise Invalid("members.no_team", name=one_line(unknown[0], 60), teams=", ".join(teams) or "-")
    return [known[name] for name in wanted]


def _rank(role: Role | None) -> int:
    return ROLES.index(role) if role else -1
