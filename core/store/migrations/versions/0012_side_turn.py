"""A session answers messages in a side turn while its open turn waits for an approval."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("side_turn_id", sa.String))
