"""The library of artifacts, filled from the log. The next start indexes it for search."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    artifacts = op.create_table(
        "artifacts",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("session_id", sa.String, nullable=False, index=True),
        sa.Column("turn_id", sa.String, nullable=False),
        sa.Column("artifact", sa.JSON, nullable=False),
        sa.Column("is_indexed", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    plain = [
        sa.column("at", sa.Double),
        *(sa.column(e, sa.String) for e in ("session_id", "turn_id", "kind")),
    ]
    events = sa.table("events", *plain, sa.column("data", sa.JSON), sa.column("rewound", sa.Boolean)).c
    published = sa.select(events.session_id, events.turn_id, events.at, events.data["artifact"]).where(
        events.kind == "returned", ~events.rewound, events.data[("artifact", "id")].as_string().is_not(None)
    )
    rows = {
        artifact["id"]: {"id": artifact["id"], "session_id": session, "turn_id": turn, "artifact": artifact}
        | {"is_indexed": False, "created_at": at, "updated_at": at}
        for session, turn, at, artifact in op.get_bind().execute(published)
    }
    op.bulk_insert(artifacts, list(rows.values()))
