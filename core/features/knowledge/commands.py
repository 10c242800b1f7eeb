"""`/learn`, and `/knowledge`: listing, showing, saving and removing documents in a chat."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from core.contracts.cards import Card, Link
from core.contracts.messages import Message, Quote
from core.contracts.values import Forbidden, Invalid, NeedsAccess
from core.features.knowledge.documents import EVERYONE, Document, label
from core.features.knowledge.library import Collection, Library, may_read
from core.features.knowledge.stored import MOST_CHARS, usual_name, usual_text
from core.intake.arrival import Arrival
from core.intake.questions import Questions
from core.text.formats import one_line
from core.text.markdown import code_block, code_span, cut_before_address, literal
from core.text.strings import Language, strings

PATH = "/knowledge"
MOST_LISTED = 30

_VERB = re.compile(
    r"(?:(?P<save>(?:save|replace)(?!\S)|保存|替换)|(?P<remove>(?:remove|delete|forget)(?!\S)|删除)"
    r"|(?:show|read|list)(?!\S)|查看|列表)?\s*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# The name is the first line, or ends at its extension, since a phone may send no line break.
_NAMED = re.compile(r"([^\n]*?\.md)`?(?:[\s:：]+|$)(.*)|([^\n]*)\n?(.*)", re.IGNORECASE | re.DOTALL)
_FENCED = re.compile(r"```(?:(?:md|markdown)?\n)?((?:(?!```).)*)```", re.DOTALL)


def name_and_text(typed: str) -> tuple[str, str]:
    found = _NAMED.fullmatch("\n".join(typed.splitlines()))
    assert found
    name, text = found[1] or found[3] or "", found[2] or found[4] or ""
    fenced = _FENCED.fullmatch(text.strip())
    return usual_name(name), usual_text(fenced[1] if fenced else text)


@dataclass(frozen=True, eq=False)
class KnowledgeCommands:
    questions: Questions
    library: Library

    def learn(self, arrival: Arrival, message: Message, argument: str) -> None:
        if argument:
            raise Invalid("commands.takes_nothing", name="learn")
        _own_team(arrival)
        self._queue(arrival, message)

    def knowledge(self, arrival: Arrival, message: Message, argument: str) -> None:
        request, place = _VERB.fullmatch(argument), arrival.place
        assert request
        if request["save"]:
            name, text = name_and_text(request["rest"])
            if not (name and text):
                raise Invalid("knowledge.usage")
            self.library.stored.require_fit(arrival.tx, _own_team(arrival), name, text)
            self._queue(arrival, message, Quote(author=name, text=text))
        elif request["remove"]:
            if not request["rest"]:
                raise Invalid("knowledge.usage")
            team, where = _own_team(arrival), f"{place.platform}:{place.chat}"
            name = self.library.stored.remove(arrival.tx, team, request["rest"], arrival.person, where)
            arrival.say("knowledge.removed", name=name, whose=label(team, arrival.language))
        else:
            _require_no_guests(arrival)
            teams = dict.fromkeys([arrival.binding[1] or EVERYONE, EVERYONE])
            readable = [team for team in teams if may_read(arrival.person, team)]
            arrival.show_later(partial(self._show, readable, request["rest"], arrival.language))

    def _queue(self, arrival: Arrival, message: Message, *document: Quote) -> None:
        bare = {"purpose": "save", "quote": None, "has_context": False, "files": (), "attached": document}
        self.questions.put(arrival, message.model_copy(update=bare), needs_model=False)

    async def _show(self, teams: list[str], name: str, language: Language) -> Callable[[Arrival], None]:
        collections = await self.library.current(teams)
        body = await asyncio.to_thread(_body, collections, name, language)

        def reply(arrival: Arrival) -> None:
            link = Link(label=strings.plain(language, "knowledge.page"), url=arrival.config.public_url + PATH)
            arrival.show(Card(language=language, body=body, link=link))

        return reply


def _require_no_guests(arrival: Arrival) -> None:
    if arrival.person.outsider or arrival.directory.admits_guests(arrival.place):
        raise Forbidden("knowledge.guests")


def _own_team(arrival: Arrival) -> str:
    _require_no_guests(arrival)
    if not may_read(arrival.person, team := arrival.binding[1] or EVERYONE):
        raise NeedsAccess("knowledge.not_in_team", team=team)
    return team


def _body(collections: Sequence[Collection], name: str, language: Language) -> str:
    text = partial(strings.markdown, language)
    if name:
        for each in collections:
            if document := each.named(name):
                heading = f"{_item(document, language)} · {literal(label(each.team, language))}"
                start = document.text
                if len(start) > MOST_CHARS:
                    start = cut_before_address(start, MOST_CHARS)
                rest = len(document.text) - len(start)
                more = text("knowledge.goes_on", count=f"{rest:,}") if rest else ""
                shown = start and code_block(start)
                return "\n\n".join(filter(None, [heading, shown, more]))
        return text("knowledge.no_document", name=one_line(name, 100))
    parts: list[str] = []
    for each in collections:
        if documents := each.documents:
            lines = [f"- {_item(document, language)}" for document in documents[:MOST_LISTED]]
            if (rest := len(documents) - MOST_LISTED) > 0:
                lines.append(strings.plain(language, "knowledge.more", count=rest))
            parts += [text("knowledge.listed", whose=label(each.team, language)), "\n".join(lines)]
    return "\n\n".join([*(parts or [text("knowledge.none")]), text("knowledge.usage")])


def _item(document: Document, language: Language) -> str:
    stored = "" if document.path else strings.plain(language, "knowledge.stored")
    facts = filter(None, [document.title, stored, document.problem_in(language)])
    return " · ".join([code_span(document.name), *map(literal, facts)])
