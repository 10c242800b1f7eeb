"""The turn that proposes an earlier fix: one approval for each command, and no model."""

import json
from dataclasses import dataclass
from functools import partial

from core.agent.journal import Journal, Superseded
from core.contracts.model import Reply, ToolCall
from core.contracts.questions import Change
from core.contracts.tools import Explanation, NotRun
from core.features.history.words import CHANGE_CHARS
from core.sessions.ask_cards import visible
from core.sessions.asks import AskContext, Asks
from core.sessions.events import AnyEvent, ModelReplied, ToolStarted, TurnEnded
from core.sessions.turn import Turn
from core.store.database import Store
from core.text.formats import new_id, one_line
from core.text.markdown import code_span, literal
from core.text.strings import Language, Markdown, strings


@dataclass(frozen=True, eq=False)
class FixTurn:
    store: Store
    asks: Asks

    async def take_step(self, journal: Journal) -> None:
        turn, text = journal.turn, partial(strings.markdown, journal.language)
        commands, done = turn.start.message.attached, len(turn.results)
        if done and (ending := _ending(turn, journal.language)):
            await journal.write(*_answer(ending))
            return
        environment, arguments = commands[done].author, {"command": commands[done].text}
        if environment != turn.start.environment:  # rebound while it waited in the queue
            await journal.write(*_answer(text("history.elsewhere", environment=environment)))
            return
        context = await self.store.read_persistently(lambda tx: AskContext.of(tx, journal.session_id))
        if context is None:
            raise Superseded
        try:
            # Opened here, so that neither an Always allow nor the settings stand in for the approval.
            asked = self.asks.open_ask(
                context, 0, Change(tool="bash", arguments=arguments, environment=environment)
            )
        except NotRun as error:
            await journal.write(*_answer(literal(str(error))))
            return
        call = ToolCall(id=new_id("call"), name="bash", arguments=json.dumps(arguments, ensure_ascii=False))
        step = f" ({done + 1}/{len(commands)})" * (len(commands) > 1)
        explanation = Explanation(reason=turn.start.message.text + step)
        await journal.write(
            ModelReplied(reply=Reply(calls=(call,))), asked.model_copy(update={"explanation": explanation})
        )


def _ending(turn: Turn, language: Language) -> str:
    """Nothing if the next command is to follow."""
    commands, result = turn.start.message.attached, turn.results[-1][1]
    done, text = len(turn.results), partial(strings.markdown, language)
    command = Markdown(code_span(one_line(visible(commands[done - 1].text), CHANGE_CHARS)))
    if not turn.in_step(ToolStarted):
        return text("history.not_run", command=command)
    if not result.ok:
        return text("history.failed", command=command) + f" [T{result.ref}]"
    return text("history.ran") + f" [T{result.ref}]" if done == len(commands) else ""


def _answer(text: str) -> list[AnyEvent]:
    return [ModelReplied(reply=Reply(text=text)), TurnEnded(outcome="answered")]
