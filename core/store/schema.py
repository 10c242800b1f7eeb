"""Bringing a store's tables up to date."""

from importlib import import_module
from pathlib import Path

import sqlalchemy
from sqlmodel import SQLModel

from core.store.search.tables import create_index

MIGRATIONS = Path(__file__).with_name("migrations")

_version = sqlalchemy.Table(
    "sitrep_version",
    sqlalchemy.MetaData(),
    sqlalchemy.Column("version_num", sqlalchemy.String(32), primary_key=True),
)


class UnknownVersion(Exception):
    """The message is fit for the operator."""


def metadata() -> sqlalchemy.MetaData:
    """Each package declares its own tables, in a file called `tables.py`."""
    root = Path(__file__).parents[2]
    for file in (each for package in ("core", "adapters") for each in root.glob(f"{package}/**/tables.py")):
        import_module(".".join(file.relative_to(root).with_suffix("").parts))
    return SQLModel.metadata


def update(connection: sqlalchemy.Connection) -> None:
    revisions = sorted(file.name.partition("_")[0] for file in MIGRATIONS.glob("versions/[0-9]*.py"))
    if not sqlalchemy.inspect(connection).has_table(_version.name):
        metadata().create_all(connection)
        create_index(connection)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=revisions[-1]))
    elif (stored := connection.scalar(_version.select())) not in revisions:
        raise UnknownVersion(f"a newer release of Sitrep has used this store (its format is {stored})")
    elif stored != revisions[-1]:
        upgrade(connection)


def upgrade(connection: sqlalchemy.Connection, to: str = "head") -> None:
    from alembic import command  # 11 MB that only an upgrade needs
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, to)
