"""The commands that Sitrep runs are changes too."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, delete, update

from core.features.changes.records import row_id
from core.features.changes.tables import ChangeRow
from core.plugin import LifecycleHooks
from core.sessions.events import AnyEvent, ToolFinished, ToolStarted
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text import shell
from core.text.formats import one_line

COMMAND_CHARS = 500


class CommandRecorder(SessionHooks):
    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, ToolStarted):
            _add(tx, session, turn, event)
        elif isinstance(event, ToolFinished):
            for start in (each for each in turn.in_step(ToolStarted) if each.call == event.call):
                id = row_id("command", session.id, start.seq)
                if event.environment:
                    failed = not (event.ok or event.unknown)
                    tx.change(ChangeRow, {"id": id}, ended_at=event.at, failed=failed)
                else:  # it did not run after all
                    tx.exec(delete(ChangeRow).where(col(ChangeRow.id) == id))

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        """When a person deletes a session, the record that something was changed stays."""
        theirs = col(ChangeRow.session_id).in_(session_ids)
        tx.exec(
            delete(ChangeRow).where(theirs) if pruned else update(ChangeRow).where(theirs).values(text="")
        )
        return ()


def _add(tx: Transaction, session: Session, turn: Turn, start: ToolStarted) -> None:
    change = turn.change(start.call)
    if change.tool != "bash" or not change.command or shell.only_reads(change.command):
        return
    component = shell.target(change.command)
    if start.basis == "settings" and not component:  # most that need no approval change nothing
        return
    root = tx.get_one(Session, session.root) if session.root else session
    row = ChangeRow(
        id=row_id("command", session.id, start.seq),
        origin="command",
        environment=change.environment,
        component=component,
        at=start.at,
        text=one_line(change.command, COMMAND_CHARS) if root.audience in ("group", "everyone") else "",
        author=(start.by or turn.start.author).name,
        session_id=session.id,
        incident=root.incident,
    )
    tx.insert(ChangeRow, row.model_dump())


@dataclass(frozen=True, eq=False)
class ChangeRetention(LifecycleHooks):
    store: Store

    async def prune(self, cutoff: float) -> None:
        await self.store.delete_all(ChangeRow, col(ChangeRow.id), col(ChangeRow.at) < cutoff)
