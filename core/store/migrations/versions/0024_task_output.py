"""A running command's output, and the hits of a monitor that goes on."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("output", sa.String, nullable=False, server_default=""))
    op.add_column("tasks", sa.Column("output_at", sa.Double))
    op.add_column("tasks", sa.Column("hits", sa.JSON))
