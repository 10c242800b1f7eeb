"""The table of stored documents."""

from sqlalchemy import Double
from sqlmodel import Field, SQLModel


class StoredDocument(SQLModel, table=True):
    __tablename__ = "documents"

    team: str = Field(primary_key=True)  # empty for everyone
    key: str = Field(primary_key=True)  # the name, folded
    name: str
    text: str
    author: str  # a name, as is the next
    approver: str
    saved_at: float = Field(sa_type=Double)
