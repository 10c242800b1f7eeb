"""What is kept of each incident for later ones. The next start fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "past_incidents",
        sa.Column("incident_id", sa.Integer, primary_key=True),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("ranked_at", sa.Double, nullable=False),
        sa.Column("service", sa.String, nullable=False),
        sa.Column("services", sa.String, nullable=False),
        sa.Column("first_suspect", sa.String, nullable=False),
        sa.Column("outcome", sa.JSON, nullable=False),
        sa.Column("confirmed_by", sa.JSON),
        sa.Column("confirmed_at", sa.Double),
        sa.Column("signs_key", sa.String, nullable=False, index=True),
        sa.Column("signs", sa.JSON),
        sa.Column("like_id", sa.Integer),
        sa.Column("likeness", sa.JSON),
    )
