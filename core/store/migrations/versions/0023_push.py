"""Web push."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.create_table(
        "push_subscriptions",
        sa.Column("sign_in", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("endpoint", "p256dh", "auth", "language")),
    )
    op.create_table(
        "pushes",
        sa.Column("ask_id", sa.String, primary_key=True),
        sa.Column("sign_in", sa.String, primary_key=True),
        sa.Column("session_id", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("is_last", sa.Boolean, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("retry_at", sa.Double),
        sa.Column("at", sa.Double, nullable=False),
    )
