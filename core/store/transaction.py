"""One transaction. Every read gives the ORM's one object for a row, so all of them see every change."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy.orm.attributes import set_committed_value
from sqlmodel import Session, SQLModel

log = logging.getLogger(__name__)

M = TypeVar("M", bound=SQLModel)

_ADVISORY_LOCK = sqlalchemy.text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")


class Transaction(Session):
    """The ORM, with shorthands for the commonest statements. Building those once halves their cost."""

    def __init__(self, bind: sqlalchemy.Engine | sqlalchemy.Connection) -> None:
        super().__init__(bind, expire_on_commit=False)
        self.callbacks: list[partial[object]] = []

    def after_commit(self, callback: Callable[..., object], *arguments: object) -> None:
        """Call this on the event loop if the transaction commits; on all replicas, if `Signals` has it."""
        self.callbacks.append(partial(callback, *arguments))

    def advisory_lock(self, name: str) -> None:
        """Wait for any other transaction that has taken this name, where there is no row to lock."""
        advisory_lock(self.connection(), name)

    def rows(self, table: type[M], /, **equal: object) -> Sequence[M]:
        """As they stand now, in the order of their primary key."""
        self._flush_changes_to(table)
        return self.scalars(_select(table, tuple(equal), False), equal).all()

    def readable_rows(self, table: type[M], /, **equal: object) -> Sequence[M]:
        """Like `rows`, but a row whose JSON does not load is logged by its `id` and passed over."""
        with suppress(ValueError):
            return self.rows(table, **equal)
        key, rows = _plain(table).c.id, list[M]()
        for id in self.scalars(sqlalchemy.select(key).filter_by(**equal).order_by(key)).all():
            try:
                rows += self.rows(table, id=id)
            except ValueError:
                _log_unreadable(key.table.name, id)
        return rows

    def row(self, table: type[M], /, **equal: object) -> M | None:
        return next(iter(self.rows(table, **equal)), None)

    def locked(self, table: type[M], /, **equal: object) -> M:
        """The one row, as it stands once its lock is held."""
        self._flush_changes_to(table)
        return self.scalars(_select(table, tuple(equal), True), equal).one()  # type: ignore[no-any-return]

    def value(self, table: type[SQLModel], column: str, /, **equal: object) -> Any:
        """Of one such row, or None. It costs a third of what `row` does."""
        self._flush_changes_to(table)
        return self.connection().scalar(_select_value(table, column, tuple(equal)), equal)

    def exists(self, table: type[SQLModel], /, *conditions: sqlalchemy.ColumnElement[bool]) -> bool:
        return bool(self.scalar(sqlalchemy.select(sqlalchemy.select(table).where(*conditions).exists())))

    def insert(self, table: type[SQLModel], /, *rows: dict[str, Any]) -> None:
        self.connection().execute(_insert(table), rows)

    def change(self, table: type[SQLModel], equal: dict[str, Any], /, **values: object) -> int:
        """Returns how many rows matched."""
        self._flush_changes_to(table)
        matches = {f"old_{name}": value for name, value in equal.items()}
        count = self.connection().execute(_update(table, tuple(equal)), matches | values).rowcount
        for row in self.identity_map.values() if count else ():
            if isinstance(row, table) and all(getattr(row, name) == equal[name] for name in equal):
                for name, value in values.items():
                    set_committed_value(row, name, value)
        return count

    def put(self, table: type[SQLModel], key: dict[str, Any], /, **values: object) -> None:
        """Change the row, or add it. The caller holds a lock that covers the key."""
        if not self.change(table, key, **values):
            self.insert(table, key | values)

    def _flush_changes_to(self, table: type[SQLModel]) -> None:
        """A flush is costly, and a statement on one table needs no other's changes."""
        rows = (*self.new, *self.dirty, *self.deleted) if self.identity_map else self.new
        if any(isinstance(row, table) for row in rows):
            self.flush()


def advisory_lock(connection: sqlalchemy.Connection, name: str) -> None:
    if connection.dialect.name == "postgresql":  # SQLite has one writer anyway
        connection.execute(_ADVISORY_LOCK, {"name": name})


@lru_cache(1000)
def _log_unreadable(table: str, id: object) -> None:
    """Once, and without the error, which quotes the row."""
    log.error("Row %s of the table %s cannot be read, and is passed over", id, table)


@cache
def _select(table: type[SQLModel], names: tuple[str, ...], locking: bool) -> sqlalchemy.Executable:
    plain = _plain(table)
    matches = (plain.c[name] == sqlalchemy.bindparam(name) for name in names)
    found = sqlalchemy.select(table).where(*matches).order_by(*plain.primary_key)
    return (found.with_for_update() if locking else found).execution_options(
        populate_existing=True, autoflush=False
    )


@cache
def _select_value(table: type[SQLModel], column: str, names: tuple[str, ...]) -> sqlalchemy.Executable:
    plain = _plain(table)
    return sqlalchemy.select(plain.c[column]).filter_by(
        **{name: sqlalchemy.bindparam(name) for name in names}
    )


@cache
def _insert(table: type[SQLModel]) -> sqlalchemy.Executable:
    return _plain(table).insert().inline()


@cache
def _update(table: type[SQLModel], names: tuple[str, ...]) -> sqlalchemy.Executable:
    plain = _plain(table)
    return plain.update().where(*(plain.c[name] == sqlalchemy.bindparam(f"old_{name}") for name in names))


def _plain(table: type[SQLModel]) -> sqlalchemy.Table:
    return table.metadata.tables[str(table.__tablename__)]
