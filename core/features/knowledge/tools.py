"""Listing, searching, reading and saving documents, and mounting a team that the session is not bound to."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated

from pydantic import AfterValidator, Field

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import (
    Arguments,
    Invocation,
    Loaded,
    NotRun,
    Output,
    Scope,
    Toolset,
    ToolSpec,
    Verdict,
)
from core.contracts.values import NeedsAccess, Refused
from core.features.knowledge import prompt
from core.features.knowledge.documents import EVERYONE, Document, key_of, label
from core.features.knowledge.library import Collection, Library, may_read, teams_of
from core.features.knowledge.searching import search
from core.features.knowledge.stored import usual_name, usual_text
from core.features.knowledge.tables import StoredDocument
from core.sessions import rights
from core.sessions.events import ToolStarted
from core.sessions.log import read_turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.decoding import EncodingName
from core.text.formats import fold, local_time
from core.text.strings import strings

MOUNT = "mount_team"
LISTED, PAGE_CHARS = 50, 6000


class OfTeam(Arguments):
    team: str = Field("", description="or everyone")


class Listing(OfTeam):
    path: str = ""
    skip: int = 0


class Reading(OfTeam):
    path: str
    start_line: int = 1
    skip_chars: int = 0
    encoding: EncodingName = ""


class Searching(Arguments):
    query: str = Field(min_length=1, max_length=500)


class Saving(Arguments):
    # Before the card, which shows what is saved.
    name: Annotated[str, AfterValidator(usual_name)]
    text: Annotated[str, AfterValidator(usual_text)]


class Mount(Arguments):
    team: str


LIST = ToolSpec("list_runbooks", "List the knowledge documents, or a folder of them.", Listing)
READ = ToolSpec("read_runbook", "Read a knowledge document.", Reading)
SEARCH = ToolSpec("search_runbooks", "Find knowledge documents by words.", Searching)
SAVE = ToolSpec(
    "save_runbook",
    "Save or replace a knowledge document, when a person asks you to.",
    Saving,
    effect="writes",
)
MAY_SAVE = Loaded(kind="tool", name=SAVE.name)  # in a session that has no documents yet


@dataclass(frozen=True, eq=False)
class KnowledgeTools(Toolset):
    config: Config
    store: Store
    directory: Directory
    library: Library
    toolsets: Sequence[Toolset]

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        has_any = any(map(self.library.has, teams_of(scope)))
        specs = [LIST, SEARCH, READ] * has_any
        specs += [SAVE] * ((has_any or MAY_SAVE in scope.loaded) and not scope.is_subagent)
        return [*specs, _mount_spec(teams)] if (teams := self._mountable(scope)) else specs

    async def review(self, invocation: Invocation, scope: Scope) -> Verdict:
        if invocation.tool != SAVE.name:
            return Verdict(action="run")
        await self.library.current([scope.team or EVERYONE])
        saving = Saving.model_validate(invocation.arguments)
        try:
            return await self.store.read_persistently(partial(self._review, saving, scope))
        except Refused as refusal:
            raise NotRun(strings.plain(self.config.language, refusal.key, **refusal.values)) from None

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        arguments = invocation.arguments
        if invocation.tool == MOUNT:
            return self._mount(_among(arguments["team"], self._mountable(scope), "this person can mount"))
        if invocation.tool == SAVE.name:
            return await self.store.run_persistently(partial(self._save, Saving(**arguments), scope))
        collections = await self.library.current(teams_of(scope))
        if named := arguments.get("team"):
            by_name = {each.team or "everyone": each for each in reversed(collections)}
            collections = [by_name[_among(named, list(by_name), "have runbooks at hand")]]
        if invocation.tool == SEARCH.name:
            return Output(text=await asyncio.to_thread(search, collections, arguments["query"]))
        if invocation.tool == LIST.name:
            return Output(text=await asyncio.to_thread(_list, collections, Listing(**arguments)))
        return await self._read(collections, Reading(**arguments), invocation.seconds)

    async def _read(self, collections: Sequence[Collection], wanted: Reading, seconds: float) -> Output:
        found = [(each.team, document) for each in collections if (document := each.named(wanted.path))]
        # A folder may hold more than its scan lists.
        team, document = found[0] if found else (collections[0].team if collections else EVERYONE, None)
        if document and not document.path:
            output = Output(text=await asyncio.to_thread(_page, document, wanted))
        elif team in self.library.folders:
            arguments = wanted.model_dump(exclude={"team"}) | ({"path": document.path} if document else {})
            output = await self.library.folders[team].read(arguments, seconds)
        else:
            raise NotRun(f"There is no such document. {LIST.name} names them.")
        notes = [f"[team={other or 'everyone'} has another of this name]" for other, _ in found[1:]]
        return output.model_copy(update={"text": "\n".join([output.text, *notes])})

    def _review(self, saving: Saving, scope: Scope, tx: Transaction) -> Verdict:
        team, language = scope.team or EVERYONE, tx.get_one(Session, scope.session).language
        if not may_read(scope.author, team):
            raise NeedsAccess("knowledge.not_in_team", team=team)
        self.library.last(team).require_no_file(saving.name)
        self.library.stored.require_fit(tx, team, saving.name, saving.text)
        key = "knowledge.approve_team" if team else "knowledge.approve_everyone"
        heading = [strings.plain(language, key, name=saving.name, team=team, author=scope.author.name)]
        # An approval is bound to its heading, so it lapses if another version is saved meanwhile.
        if old := tx.row(StoredDocument, team=team, key=key_of(saving.name)):
            at = local_time(old.saved_at, self.config.timezone, "%Y-%m-%d %H:%M:%S")
            heading.append(strings.plain(language, "knowledge.replaces", author=old.author, time=at))
        return Verdict(action="ask", where="knowledge", team=scope.team, lasting=" ".join(heading))

    def _save(self, saving: Saving, scope: Scope, tx: Transaction) -> Output:
        turn, team = read_turn(tx, scope.turn), scope.team or EVERYONE
        started, place = turn.last(ToolStarted), turn.start.message.place
        assert started and started.by
        approver, where = self.directory.current(started.by), f"{place.platform}:{place.chat}"
        self.library.stored.save(tx, team, saving.name, saving.text, scope.author, approver, where)
        return Output(text=f"Saved {saving.name}, for {label(team, 'en')}.")

    def _mount(self, team: str) -> Output:
        lines = [f"The team {team} is mounted for this session."]
        lines += [f"Give {LIST.name} and {READ.name} team={team} for its runbooks."] * self.library.has(team)
        lines += ["The skill tool now lists its skills."] * self._has_skills(team)
        return Output(text=" ".join(lines), loaded=(Loaded(kind="team", name=team),))

    def _has_skills(self, team: str) -> bool:
        return any(each.serves(team) for each in self.toolsets)

    def _mountable(self, scope: Scope) -> tuple[str, ...]:
        return tuple(
            name
            for name in sorted(self.config.teams)
            if (self.library.has(name) or self._has_skills(name))
            and name not in scope.teams
            and rights.may_bind_team(scope.author, name)
        )


def _list(collections: Sequence[Collection], wanted: Listing) -> str:
    folder, skip = key_of(wanted.path).removeprefix("."), max(wanted.skip, 0)
    lines = [
        f"{prompt.entry(document)}, of {label(each.team, 'en')}"
        for each in collections
        for document in each.documents
        if not folder or f"{key_of(document.name)}/".startswith(f"{folder}/")
    ]
    more = [f"[cut: use skip={skip + LISTED}]"] * (len(lines) > skip + LISTED)
    return "\n".join([f"{len(lines)} documents", *lines[skip : skip + LISTED], *more])


def _page(document: Document, wanted: Reading) -> str:
    first, skip = max(wanted.start_line, 1), max(wanted.skip_chars, 0)
    rest = "\n".join(document.text.split("\n")[first - 1 :])[skip:]
    more = f"\n[cut: go on with start_line={first}, skip_chars={skip + PAGE_CHARS}]"
    return f"{document.name}, from line {first}\n{rest[:PAGE_CHARS]}" + more * (len(rest) > PAGE_CHARS)


def _among(named: str, teams: Sequence[str], which: str) -> str:
    for team in teams:
        if fold(team) == fold(named):
            return team
    raise NotRun(f"{named!r} is not among the teams that {which}: {', '.join(teams) or 'none'}.")


@lru_cache(64)
def _mount_spec(teams: tuple[str, ...]) -> ToolSpec:
    purpose = f"Add another team's runbooks and skills to this session. One of: {', '.join(teams)}."
    return ToolSpec(MOUNT, purpose, Mount, effect="loads")
