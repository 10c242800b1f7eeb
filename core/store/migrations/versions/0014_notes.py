"""Notes."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    texts = ("scope", "text", "author", "approver", "editor", "source")
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("session_id", sa.String, index=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("edited_at", sa.Double),
        sa.Index("ix_notes_scope", "scope", "id"),
        sqlite_autoincrement=True,
    )
