"""The turns of `/learn` and `/knowledge save`. They need no model, and end in the agent's own approval."""

import json
from dataclasses import dataclass
from functools import partial

from core.agent.journal import Journal
from core.contracts.model import Reply, ToolCall
from core.contracts.questions import ASK_USER
from core.contracts.tools import Environments
from core.contracts.values import Json
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.inventory import Inventory, take_inventory
from core.features.knowledge import draft
from core.features.knowledge.documents import DUTY, EVERYONE, label
from core.features.knowledge.library import Library
from core.features.knowledge.tools import MAY_SAVE, SAVE
from core.sessions.events import AskResolved, ContextAdded, ModelReplied, ToolStarted, TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.store.database import Store
from core.text.formats import new_id, sentences
from core.text.markdown import literal
from core.text.redaction import Redactor
from core.text.strings import strings

ANSWER_CHARS = 1000
QUESTIONS = (  # each with the heading of its answer
    ("knowledge.ask_matters", "knowledge.matters"),
    ("knowledge.ask_people", "knowledge.people"),
    ("knowledge.ask_care", "knowledge.care"),
)


@dataclass(frozen=True, eq=False)
class SavingTurn:
    store: Store
    redactor: Redactor
    environments: Environments
    diagnoser: Diagnoser
    session_hooks: AllSessionHooks
    library: Library

    async def take_step(self, journal: Journal) -> None:
        """A message with a document attached saves that. One with none is `/learn`."""
        turn, text = journal.turn, partial(strings.markdown, journal.language)
        given, team = turn.start.message.attached, turn.start.team or EVERYONE
        if turn.results and turn.results[-1][0].name == SAVE.name:
            await _answer(journal, self._ending(journal))
        elif not turn.last(ContextAdded):
            await self.library.current([team])
            if (old := self.library.last(team).named(given[0].author if given else DUTY)) and old.path:
                await _answer(journal, text("knowledge.is_a_file", name=old.name))
            else:
                facts = "" if given else await self._discover(journal)
                await journal.write(ContextAdded(text=facts, loaded=(MAY_SAVE,)))
        elif given:
            await _call(journal, SAVE.name, {"name": given[0].author, "text": given[0].text})
        else:
            await self._learn(journal)

    async def _discover(self, journal: Journal) -> str:
        start, language, found = journal.turn.start, journal.language, Inventory()
        if (environment := self.environments.get(start.environment)) and not start.barred:
            found = await take_inventory(self.diagnoser, environment, journal.session_id)
        incidents = await self.store.read_persistently(
            lambda tx: [
                line for each in self.session_hooks for line in each.past_subjects(tx, start.team, language)
            ]
        )
        return self.redactor.redact(draft.discovered(found, incidents, start.environment, language))

    async def _learn(self, journal: Journal) -> None:
        turn, language = journal.turn, journal.language
        text, replies, added = (
            partial(strings.plain, language),
            turn.all(AskResolved),
            turn.last(ContextAdded),
        )
        facts, asked = added.text if added else "", len(turn.results)
        if asked < len(QUESTIONS) and all(each.outcome in ("answered", "skipped") for each in replies):
            key = "knowledge.ask_services" if not asked and "##" not in facts else QUESTIONS[asked][0]
            title = f"({asked + 1}/{len(QUESTIONS)}) {text(key)}"
            await _call(journal, ASK_USER.name, {"kind": "text", "title": title, "max_chars": ANSWER_CHARS})
            return
        answers = [
            (text(heading), reply.answer)
            for (_, heading), reply in zip(QUESTIONS, replies, strict=False)
            if reply.outcome == "answered"
        ]
        if not answers and "##" not in facts:
            nothing = strings.markdown(language, "knowledge.nothing_learned")
            await _answer(journal, sentences(nothing, literal(facts)))
            return
        whole = draft.duty(turn.start.team or EVERYONE, answers, facts, language)
        await _call(journal, SAVE.name, {"name": DUTY, "text": self.redactor.redact(whole)})

    def _ending(self, journal: Journal) -> str:
        turn, text = journal.turn, partial(strings.markdown, journal.language)
        call, result = turn.results[-1]
        if result.ok and turn.in_step(ToolStarted):
            whose = label(turn.start.team or EVERYONE, journal.language)
            return text("knowledge.saved", name=json.loads(call.arguments)["name"], whose=whose)
        cause = "" if result.ok else literal(result.text.removeprefix("Not run. "))
        return sentences(text("knowledge.not_saved"), cause)


async def _call(journal: Journal, tool: str, arguments: Json) -> None:
    call = ToolCall(id=new_id("call"), name=tool, arguments=json.dumps(arguments, ensure_ascii=False))
    await journal.write(ModelReplied(reply=Reply(calls=(call,))))


async def _answer(journal: Journal, text: str) -> None:
    await journal.write(ModelReplied(reply=Reply(text=text)), TurnEnded(outcome="answered"))
