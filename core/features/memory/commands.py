"""`/memory`: listing, searching and forgetting notes in a chat."""

import math
import re
import unicodedata
from dataclasses import dataclass

from sqlmodel import col

from core.contracts.cards import Button, Card, Link
from core.contracts.messages import Message, Tap
from core.contracts.values import Forbidden, Invalid, Refused
from core.features.memory import scopes
from core.features.memory.notes import Notes, count, find
from core.features.memory.tables import Note
from core.features.memory.text import day
from core.intake.arrival import Arrival
from core.store.tables import InboxMessage
from core.text import syntax
from core.text.markdown import literal
from core.text.strings import Markdown, strings

PATH = "/memory"
PAGE_NOTES = 10
MOST_AT_ONCE = 20

_FORGET = re.compile(r"(?:(?:forget|delete|remove)(?![a-z])|忘记|忘掉|删除)(.*)", re.IGNORECASE)
_NUMBERS = re.compile(r"(?:[#,、 ]|and|和|[0-9]{1,9}(?![0-9]))+[.。]?", re.IGNORECASE)
_LIST = re.compile(
    r"(?:(?:list|search|find)(?!\S)|列表|搜索|查找)?(.*?)(?:\bpage ?([0-9]{1,5})|第 ?([0-9]{1,5}) ?页)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    words: str = ""
    page: int = 1
    forget: tuple[int, ...] = ()


def parse(argument: str) -> Request:
    text = " ".join(unicodedata.normalize("NFKC", argument).split())
    if forgetting := _FORGET.fullmatch(text):
        numbers = re.findall("[0-9]+", forgetting[1]) if _NUMBERS.fullmatch(forgetting[1]) else []
        if not 0 < len(numbers) <= MOST_AT_ONCE:
            raise Invalid("memory.forget_usage", most=MOST_AT_ONCE)
        return Request(forget=tuple(dict.fromkeys(map(int, numbers))))
    listing = _LIST.fullmatch(text)
    assert listing
    return Request(listing[1].strip(), max(int(listing[2] or listing[3] or 1), 1))


@dataclass(frozen=True, eq=False)
class MemoryCommand:
    notes: Notes

    def run(self, arrival: Arrival, _: Message, argument: str) -> None:
        _require_no_guests(arrival)
        if (request := parse(argument)).forget:
            self._forget(arrival, request.forget)
        else:
            _list(arrival, arrival.row.id, request.words, request.page)

    def tap_page(self, arrival: Arrival, _: Tap, subject: str) -> None:
        _require_no_guests(arrival)
        command_id, _colon, page = subject.partition(":")
        arrival.return_to(command_id)
        command = syntax.parse(arrival.tx.get_one(InboxMessage, command_id).message.text)
        if command is None or not re.fullmatch("[1-9][0-9]{0,4}", page):
            raise Refused("commands.unknown_button")
        _list(arrival, command_id, parse(command.argument).words, int(page))

    def _forget(self, arrival: Arrival, ids: tuple[int, ...]) -> None:
        place, here = arrival.place, _scopes_here(arrival)
        forgotten = self.notes.forget(arrival.tx, arrival.person, ids, f"{place.platform}:{place.chat}")
        lines = [_item(arrival, note) if note.scope in here else f"**\\#{note.id}**" for note in forgotten]
        arrival.reply("\n\n".join([arrival.text("memory.forgotten"), *lines]))


def _require_no_guests(arrival: Arrival) -> None:
    if arrival.person.outsider or arrival.directory.admits_guests(arrival.place):
        raise Forbidden("memory.guests")


def _scopes_here(arrival: Arrival) -> list[str]:
    """Personal notes only in a direct chat: a session's page can be shared later, with all its replies."""
    is_direct = arrival.place.direct and not arrival.platforms.is_page(arrival.place)
    own = scopes.personal(arrival.directory, arrival.person) if is_direct else []
    return [*own, *scopes.shared(arrival.person, arrival.binding[1])]


def _list(arrival: Arrival, command_id: str, words: str, page: int) -> None:
    tx, language, here = arrival.tx, arrival.language, _scopes_here(arrival)
    found = find(tx, col(Note.scope).in_(here), words, PAGE_NOTES, (page - 1) * PAGE_NOTES)
    pages = math.ceil(found.total / PAGE_NOTES)
    if page > pages > 0:
        raise Invalid("memory.no_page", pages=pages)
    if not found.total:
        head = "memory.no_match" if words else "memory.none"
    else:
        head = "memory.listed" if not words else "memory.found" if found.has_every_word else "memory.partly"
    parts: list[str] = [arrival.text(head, total=f"{found.total:,}")]
    parts += [_item(arrival, note) for note in found.rows]
    if found.rows:
        parts.append(arrival.text("memory.how", number=Markdown(found.rows[0].id)))
    own = scopes.personal(arrival.directory, arrival.person)
    if own[0] not in here and count(tx, col(Note.scope).in_(own)):
        parts.append(arrival.text("memory.personal_elsewhere"))
    following = Button(
        label=strings.plain(language, "memory.next"),
        action=f"memory:{command_id}:{page + 1}",
        typed=f"/memory {f'search {words} ' if words else ''}page {page + 1}",
    )
    card = Card(
        language=language,
        body="\n\n".join(parts),
        buttons=(following,) * (page < pages),
        footer=strings.plain(language, "memory.page", page=page, pages=pages) if pages > 1 else "",
        link=Link(label=strings.plain(language, "memory.manage"), url=arrival.config.public_url + PATH),
    )
    arrival.show(card)


def _item(arrival: Arrival, note: Note) -> str:
    saved = day(note.created_at, arrival.config.timezone)
    facts = [scopes.label(note.scope, arrival.language), note.author, saved, note.source]
    if note.editor:
        facts.append(strings.plain(arrival.language, "memory.edited_by", name=note.editor))
    return f"**\\#{note.id}** " + literal(f"{' · '.join(facts)}\n{note.text}")
