"""Postmortems and action items."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    texts = ("text", "editor", "digest", "narrative", "asked_in")
    op.create_table(
        "postmortems",
        sa.Column("incident_id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("session_id", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("is_writing", sa.Boolean, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "action_items",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("incident_id", sa.Integer, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False, index=True) for name in ("session_id", "state")),
        *(
            sa.Column(name, sa.String, nullable=False)
            for name in ("text", "owner", "owner_key", "changed_by")
        ),
        sa.Column("changed_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
