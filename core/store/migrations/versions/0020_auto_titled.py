"""A session knows whether the model wrote its title."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("auto_titled", sa.Boolean, nullable=False, server_default=sa.false()))
