"""Browsers that get pushes, and what each has been sent."""

from sqlalchemy import Double
from sqlmodel import AutoString, Field, SQLModel

from core.text.strings import Language


class PushSubscription(SQLModel, table=True):
    __tablename__ = "push_subscriptions"

    sign_in: str = Field(primary_key=True)  # a Credential's digest. It lasts no longer than that
    endpoint: str
    p256dh: str
    auth: str
    language: Language = Field(sa_type=AutoString)


class Push(SQLModel, table=True):
    """Stored before it is sent, so that it is sent once at most. The quotas count these."""

    __tablename__ = "pushes"

    ask_id: str = Field(primary_key=True)
    sign_in: str = Field(primary_key=True)
    session_id: str
    agent: str  # the remote one that asks, or empty
    is_last: bool  # for an hour; it says so instead of showing the ask
    tries: int = 0
    retry_at: float | None = Field(default=None, sa_type=Double)  # if the service surely did not take it
    at: float = Field(sa_type=Double)
