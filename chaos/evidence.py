"""What a run leaves behind, as plain data. The store is read with SQL, and none of Sitrep's code."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy
from sqlalchemy import text

from chaos.plan import Question, numbers_in
from tests.standins.base import Shown

UNFINISHED = {
    "messages not dealt with": "inbox WHERE state IN ('parked', 'held', 'queued')",
    "open turns": "sessions WHERE turn_id IS NOT NULL",
    "messages not sent": "outbox WHERE state <> 'sent'",
    "alerts not dealt with": "alert_deliveries WHERE state <> 'done'",
    "gaps not told": "marks WHERE name LIKE 'lost:%' OR name LIKE 'left:%'",
    "incidents not tended": "incidents WHERE tend_at <= :now",
}


@dataclass(frozen=True)
class Sent:
    """A person's message, as its platform knows it."""

    platform: str
    chat: str
    id: str
    question: int | None  # None for a decision
    at: float
    acked_at: float | None


@dataclass(frozen=True)
class Stored:
    """A row of the inbox, and the turn that it became."""

    id: str  # the platform's
    question: int | None
    session: str | None = None
    received_at: float = 0
    started: int | None = None  # its place in the session's log
    outcome: str | None = None
    unknown_outcomes: int = 0
    changes_done: int = 0
    is_side_turn: bool = False
    waited_until: float = 0  # for an approval


@dataclass
class Evidence:
    questions: dict[int, Question]
    sent: list[Sent] = field(default_factory=list)
    allowed_at: dict[int, float] = field(default_factory=dict)
    accepted_alerts: set[int] = field(default_factory=set)
    chats: dict[tuple[str, str], list[Shown]] = field(default_factory=dict)  # by platform and name
    runs: list[tuple[str, float]] = field(default_factory=list)  # each change's word, and when it ran
    stored: list[Stored] = field(default_factory=list)
    incidents: list[str] = field(default_factory=list)  # their titles
    unfinished: dict[str, int] = field(default_factory=dict)
    crashes: int = 0
    clock_offset: float = 0  # from the monotonic times here to Unix time

    def showing(self, where: Question | Sent, *words: str) -> list[Shown]:
        chat = self.chats.get((where.platform, where.chat), [])
        return [each for each in chat if all(word in each.text for word in words)]


def runs(trace: Path) -> list[tuple[str, float]]:
    return [(word, float(at)) for word, at, _ in map(str.split, trace.read_text().splitlines())]


class Store:
    def __init__(self, url: str) -> None:
        url = url.replace("postgresql:", "postgresql+psycopg:")
        self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

    def unfinished(self) -> dict[str, int]:
        """In one query, since work moves from one table to the next."""
        query = text("SELECT " + ", ".join(f"(SELECT count(*) FROM {rows})" for rows in UNFINISHED.values()))
        with self._engine.connect() as connection:
            counts = connection.execute(query, {"now": time.time()}).one()
        return {what: count for what, count in zip(UNFINISHED, counts, strict=True) if count}

    def incidents(self) -> dict[str, str]:
        """Their titles, by session."""
        return {row.session_id: row.title for row in self._rows("incidents")}

    def stored(self) -> list[Stored]:
        incidents, logs, found = self.incidents(), defaultdict(list), []
        for event in self._rows("events"):
            logs[event.turn_id, event.kind].append(event)
        for row in self._rows("inbox"):
            numbers = numbers_in(incidents.get(row.session_id) or row.inbound.get("text", ""))
            results = [each.data for each in logs[row.id, "returned"]]
            changes = [each for each in results if each.get("environment") and logs[row.id, "asked"]]
            found.append(
                Stored(
                    id=row.inbound["id"],
                    question=numbers[0] if numbers else None,
                    session=row.session_id,
                    received_at=row.received_at,
                    started=next((each.seq for each in logs[row.id, "started"]), None),
                    outcome=next((each.data["outcome"] for each in logs[row.id, "ended"]), None),
                    unknown_outcomes=sum(bool(each.get("unknown")) for each in results),
                    changes_done=sum(each["ok"] for each in changes),
                    is_side_turn=any(each.data["beside"] for each in logs[row.id, "started"]),
                    waited_until=max((each.at for each in logs[row.id, "settled"]), default=0),
                )
            )
        return found

    def _rows(self, name: str) -> list[sqlalchemy.Row]:
        with self._engine.connect() as connection:
            table = sqlalchemy.Table(name, sqlalchemy.MetaData(), autoload_with=connection)
            return list(connection.execute(table.select()))
