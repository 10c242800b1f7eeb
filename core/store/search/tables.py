"""What can be searched, and its index."""

import sqlalchemy
from sqlalchemy.dialects.postgresql import TSVECTOR
from sqlmodel import Field, SQLModel

_ADD = "INSERT INTO search_index (rowid, terms) VALUES (new.id, new.terms);"
_DROP = "INSERT INTO search_index (search_index, rowid, terms) VALUES ('delete', old.id, old.terms);"
_INDEX = {
    "sqlite": (
        # The `ascii` tokenizer leaves each term as it is.
        "CREATE VIRTUAL TABLE search_index "
        "USING fts5(terms, content=search_entries, content_rowid=id, tokenize=ascii)",
        f"CREATE TRIGGER search_insert AFTER INSERT ON search_entries BEGIN {_ADD} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON search_entries BEGIN {_DROP} END",
        f"CREATE TRIGGER search_update AFTER UPDATE ON search_entries BEGIN {_DROP} {_ADD} END",
    ),
    "postgresql": ("CREATE INDEX search_index ON search_entries USING gin (terms)",),
}


class SearchEntry(SQLModel, table=True):
    __tablename__ = "search_entries"
    __table_args__ = (sqlalchemy.Index("ix_search_entries_key", "kind", "key", unique=True),)

    id: int | None = Field(default=None, primary_key=True)
    kind: str
    key: str
    terms: str = Field(
        sa_column=sqlalchemy.Column(sqlalchemy.Text().with_variant(TSVECTOR, "postgresql"), nullable=False)
    )  # with a space between them


def create_index(connection: sqlalchemy.Connection) -> None:
    for statement in _INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)
