"""A session knows who has its thread to themselves, and whether its timeline has news."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("asker", sa.String))
    op.add_column("sessions", sa.Column("timeline_seq", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE sessions SET asker = ''")  # nothing says who else has written in their threads
    op.execute("UPDATE sessions SET timeline_seq = last_seq WHERE incident IS NOT NULL")
