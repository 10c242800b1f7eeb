"""Stored documents."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "documents",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("team", "key")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("name", "text", "author", "approver")),
        sa.Column("saved_at", sa.Double, nullable=False),
    )
