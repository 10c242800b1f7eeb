"""The library's table. It is apart from `files`, so that a listing reads no file's content."""

from sqlalchemy import Double
from sqlmodel import Field, SQLModel

from core.contracts.files import Artifact
from core.store.columns import json_column


class ArtifactRow(SQLModel, table=True):
    """An artifact that is neither deleted nor of a rewound turn."""

    __tablename__ = "artifacts"

    id: str = Field(primary_key=True)  # of its `File`
    session_id: str = Field(index=True)
    turn_id: str
    artifact: Artifact = json_column(Artifact, nullable=False)  # with today's title and name
    is_indexed: bool = False  # for search; an upgrade leaves that to a job
    created_at: float = Field(sa_type=Double)
    updated_at: float = Field(sa_type=Double)
