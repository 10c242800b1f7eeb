"""Full-text search by the database's own index: FTS5 on SQLite, a `tsvector` on PostgreSQL.

A feature calls `put` and `remove` in the transaction that changes its own row, and `find` to search.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy
from sqlalchemy import orm
from sqlmodel import col, delete

from core.store.search.tables import SearchEntry
from core.store.transaction import Transaction
from core.text import terms

_SQLITE = sqlalchemy.text(
    "SELECT key, -bm25(search_index) AS score FROM search_index "
    "CROSS JOIN search_entries ON search_entries.id = search_index.rowid "
    "WHERE search_index MATCH :query AND kind = :kind"
)
_POSTGRESQL = sqlalchemy.text(
    "SELECT key, ts_rank(terms, CAST(:query AS tsquery)) AS score FROM search_entries "
    "WHERE terms @@ CAST(:query AS tsquery) AND kind = :kind"
)


@dataclass(frozen=True)
class Found:
    rows: Sequence[Any]  # the best first
    total: int = 0  # also those past the limit
    has_every_word: bool = True


def put(tx: Transaction, kind: str, key: str | int, text: str) -> None:
    """The caller holds a lock that covers the key."""
    tx.put(SearchEntry, {"kind": kind, "key": str(key)}, terms=" ".join(terms.of_text(text)))


def remove(tx: Transaction, kind: str, keys: Iterable[str | int]) -> None:
    tx.exec(delete(SearchEntry).filter_by(kind=kind).where(col(SearchEntry.key).in_(map(str, keys))))


def find(tx: Transaction, kind: str, text: str, among: sqlalchemy.Select[Any], key: Any, limit: int) -> Found:
    """The rows that have every word of the text or, if none has, any word. No character is an operator.

    `among` selects one table or column, and holds the caller's conditions, such as who may read.
    `key` is its column that `put` was given. Of rows that match equally well, the highest key comes first.
    """
    wanted = terms.of_query(text)
    for has_every_word in (True, False)[: len(wanted)]:
        hits = _matches(tx, kind, wanted, every=has_every_word)
        joined = among.join(hits, key == sqlalchemy.cast(hits.c.key, key.type))
        best = joined.add_columns(sqlalchemy.func.count().over()).order_by(hits.c.score.desc(), key.desc())
        if rows := orm.Session.execute(tx, best.limit(limit)).all():  # `exec` would drop the count
            return Found([row[0] for row in rows], rows[0][1], has_every_word)
    return Found([])


def _matches(tx: Transaction, kind: str, wanted: Sequence[str], *, every: bool) -> sqlalchemy.CTE:
    """The `key` and `score` of each entry that has these terms, of which there is at least one."""
    if tx.get_bind().dialect.name == "sqlite":
        statement, query = _SQLITE, (" AND " if every else " OR ").join(f'"{each}"' for each in wanted)
    else:
        statement, query = _POSTGRESQL, (" & " if every else " | ").join(f"'{each}'" for each in wanted)
    hits = statement.bindparams(query=query, kind=kind).columns(key=sqlalchemy.String, score=sqlalchemy.Float)
    # Or the planner may run the search once for each row that it is joined with.
    return hits.cte("hits").prefix_with("MATERIALIZED")
