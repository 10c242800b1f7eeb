"""Incidents get silences, and a watch on their signal."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "silences",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("incident_id", sa.Integer, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("source", "state", "failure")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("by", "place", "keys", "matchers")),
        sa.Column("ended_by", sa.JSON),
        sa.Column("is_replaced", sa.Boolean, nullable=False),
        sa.Column("left_out", sa.Integer, nullable=False),
        *(
            sa.Column(name, sa.Double, nullable=False)
            for name in ("asked_at", "sent_at", "ends_at", "due_at")
        ),
    )
    times = ("read_at", "changed_at", "finished_at", "judged_at", "close_until")
    op.create_table(
        "incident_watches",
        sa.Column("incident_id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("reading", "read_state", "outcome")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("silenced", "changes")),
        *(sa.Column(name, sa.Double, nullable=False) for name in times),
        sa.Column("due_at", sa.Double),
    )
