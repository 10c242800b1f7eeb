"""Stored members, and requests for access."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "members",
        sa.Column("key", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("name", "role", "changed_by")),
        sa.Column("teams", sa.JSON, nullable=False),
        sa.Column("suspended", sa.Boolean, nullable=False),
        sa.Column("changed_at", sa.Double, nullable=False),
    )
    op.create_table(
        "access_requests",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("person", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("name", "role", "state", "decided_by")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("teams", "origin", "shown_in")),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("closed_at", sa.Double),
    )
