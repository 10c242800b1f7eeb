"""Copying turns into a fork, with their subagents. Each copy gets an id of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.values import Json, Refused
from core.sessions.hooks import AllSessionHooks, Fork
from core.sessions.log import child_turns, read_turn
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Event, Session

COMPACTION = ("compacting", "compacted", "not_compacted")


@dataclass(frozen=True, eq=False)
class Copier:
    session_hooks: AllSessionHooks

    def copy(self, tx: Transaction, source: Session, session: Session, last_seq: int) -> Sequence[Event]:
        """Returns the source's events that it has copied."""
        logs = {source.id: _events(tx, source.id, last_seq)}
        if source.audience == "creator" and session.audience != "creator":
            logs[source.id] = self._without_personal(tx, logs[source.id])
        turn_ids = {row.turn_id for row in logs[source.id] if row.turn_id}
        dispatching = (row.turn_id for row in logs[source.id] if row.turn_id and row.kind == "launched")
        children = {
            each.id: each for id in set(dispatching) for each, _ in child_turns(tx, read_turn(tx, id))
        }
        logs |= {id: _events(tx, id, child.last_seq) for id, child in children.items()}
        fork = Fork(source, session, turn_ids, {source.id: session.id})
        for id in [*children, *(row.turn_id for log in logs.values() for row in log if row.turn_id)]:
            fork.new_id(id)
        for hooks in self.session_hooks:
            hooks.session_forked(tx, fork)
        for id, child in children.items():
            tx.insert(
                Session,
                fork.renamed(child.model_dump()) | {"creator": session.creator, "last_seq": len(logs[id])},
            )
        for log in logs.values():
            rows = (
                row.model_dump() | {"seq": seq, "data": _without_grant(row.data)}
                for seq, row in enumerate(log, 1)
            )
            tx.insert(Event, *map(fork.renamed, rows))
        own = logs[source.id]
        session.last_seq, session.results = len(own), max(row.data.get("ref") or 0 for row in own)
        usage: Json = next((row.data["reply"]["usage"] for row in reversed(own) if row.kind == "replied"), {})
        session.context_tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        return own

    def _without_personal(self, tx: Transaction, log: Sequence[Event]) -> Sequence[Event]:
        """Summaries go with the personal turns, since they may repeat them."""
        turns = [read_turn(tx, row.turn_id) for row in log if row.turn_id and row.kind == "started"]
        personal = {
            _main_turn(turn) for turn in turns if any(hooks.is_personal(turn) for hooks in self.session_hooks)
        }
        if not personal:
            return log
        kept = {
            turn.id
            for turn in turns
            if _main_turn(turn) not in personal and turn.start.message.purpose != "compact"
        }
        if not kept:
            raise Refused("console.fork_personal")
        return [row for row in log if row.turn_id in kept and row.kind not in COMPACTION]


def _main_turn(turn: Turn) -> str:
    """A side turn's words are also in the turn that it ran beside."""
    return turn.start.beside or turn.id


def _events(tx: Transaction, session_id: str, last_seq: int) -> Sequence[Event]:
    """Of the turns that had begun by then. Each goes whole, though a side turn ends within another."""
    begun = (
        select(Event.turn_id).filter_by(session_id=session_id, kind="started").where(Event.seq <= last_seq)
    )
    kept = select(Event).filter_by(session_id=session_id, rewound=False)
    kept = kept.where(col(Event.turn_id).in_(begun.correlate(None)), Event.kind != "drafted")
    return tx.exec(kept.order_by(col(Event.seq))).all()


def _without_grant(data: Json) -> Json:
    """Always allow holds for one session."""
    return data | {"outcome": "allowed"} if data.get("outcome") == "always" else data
