"""Changes that were cut off. They may have run, so only a person's new approval lets one run again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from core.agent.hooks import TurnHooks
from core.contracts.questions import Change
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions.events import ModelReplied, ToolFinished
from core.sessions.log import append_late_output, child_turns, open_turn, read_turn
from core.sessions.records import note_output
from core.sessions.turn import UNKNOWN, Turn
from core.store.database import Transaction
from core.store.tables import Session


@dataclass(frozen=True, eq=False)
class UnknownOutcomes:
    watchers: Watchers
    turn_hooks: Sequence[TurnHooks]

    def may_have_run(self, tx: Transaction, root_id: str, change: Change) -> bool:
        (root,) = tx.rows(Session, id=root_id)
        return _essence(change.tool, change.arguments) in self._cut_off(tx, root)

    def _cut_off(self, tx: Transaction, root: Session) -> Iterator[object]:
        """In the open turn, in its child sessions and, if a task woke it, in the background."""
        if (turn := open_turn(tx, root)) is None:
            return
        turns = [turn, *(theirs for _, theirs in child_turns(tx, turn))]
        for hooks in self.turn_hooks:
            yield from (
                _essence(each.tool, each.arguments) for each in hooks.cut_off_commands(tx, root, turn)
            )
        for theirs in turns:
            for result in (each for each in theirs.all(ToolFinished) if each.unknown):
                change = theirs.until(result).change(result.call)
                yield _essence(change.tool, change.arguments)

    def keep_late_output(self, session_id: str, turn: Turn, call: int, output: str, tx: Transaction) -> None:
        """Adds it to the call's "outcome unknown" result. `turn` is as it stood when the call began."""
        session, replied = sessions.lock(tx, session_id), turn.last(ModelReplied)
        step = read_turn(tx, turn.id).step_of(replied) if replied else []
        result = next((each for each in step if isinstance(each, ToolFinished) and each.call == call), None)
        if result is None or result.text != UNKNOWN:
            return
        append_late_output(tx, session, turn.id, result, output)
        tx.after_commit(self.watchers.wake, session_id)
        if session.root:
            note_output(sessions.lock(tx, session.root), "A subagent's command", output)


def _essence(tool: str, arguments: Mapping[str, object]) -> object:
    """A command is the same in the foreground, in the background and in a monitor."""
    return str(arguments.get("command")).split() if tool in ("bash", "monitor") else (tool, arguments)
