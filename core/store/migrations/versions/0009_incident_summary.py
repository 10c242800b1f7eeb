"""An incident gets an owner and a conclusion, and its first card a thread."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("owner", sa.JSON))
    op.add_column("incidents", sa.Column("conclusion", sa.String, nullable=False, server_default=""))
    op.add_column("incidents", sa.Column("acknowledged_at", sa.Double))
    op.add_column("incidents", sa.Column("remind_at", sa.Double))
    op.add_column("outbox", sa.Column("opens_thread_of", sa.String))
    op.create_index("ix_outbox_opens_thread_of", "outbox", ["opens_thread_of"])
