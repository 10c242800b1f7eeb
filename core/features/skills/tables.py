"""The table of installed skills."""

from sqlalchemy import Double
from sqlmodel import Field, SQLModel


class InstalledSkill(SQLModel, table=True):
    __tablename__ = "skills"

    team: str = Field(primary_key=True)  # empty for everyone
    name: str = Field(primary_key=True)
    description: str
    installed_by: str  # a name
    installed_at: float = Field(sa_type=Double)
    archive: bytes
