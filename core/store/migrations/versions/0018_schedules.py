"""Schedules that are made in a chat, the history of runs, and tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    texts = ("name", "cron", "timezone", "prompt", "environment", "audience", "language")
    op.create_table(
        "schedules",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("silent", "paused")),
        sa.Column("places", sa.JSON, nullable=False),
        sa.Column("team", sa.String),
        sa.Column("maker", sa.JSON),
        sa.Column("approver", sa.JSON),
    )
    op.create_table(
        "schedule_runs",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("schedule", "started_by", "state")),
        sa.Column("session_id", sa.String, nullable=False, index=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Index("ix_schedule_runs_schedule", "schedule", "at"),
    )
    op.create_table(
        "schedule_tokens",
        sa.Column("schedule", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("holder", sa.JSON, nullable=False),
    )
    op.execute(
        "INSERT INTO schedule_runs (schedule, session_id, at, started_by, state) "
        "SELECT substr(creator, 10), id, created_at, 'clock', 'ended' FROM sessions "
        "WHERE substr(creator, 1, 9) = 'schedule:' AND audience = 'everyone'"
    )
