"""Full-text search."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

from core.store.search.tables import create_index

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "search_entries",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("terms", sa.Text().with_variant(TSVECTOR, "postgresql"), nullable=False),
    )
    op.create_index("ix_search_entries_key", "search_entries", ["kind", "key"], unique=True)
    create_index(op.get_bind())
