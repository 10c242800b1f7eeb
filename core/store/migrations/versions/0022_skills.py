"""Installed skills."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_table(
        "skills",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("team", "name")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("description", "installed_by")),
        sa.Column("installed_at", sa.Double, nullable=False),
        sa.Column("archive", sa.LargeBinary, nullable=False),
    )
