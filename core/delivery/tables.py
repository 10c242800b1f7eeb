"""The outbox."""

import time

from sqlalchemy import Double, Index
from sqlmodel import Field, SQLModel

from core.contracts.cards import Card
from core.delivery.plan import Delivery
from core.store.columns import json_column


class OutboxMessage(SQLModel, table=True):
    """What one message should say, and how far the chat is from that."""

    __tablename__ = "outbox"
    __table_args__ = (
        Index("ix_outbox_name", "platform", "chat", "name", "thread", unique=True),
        Index("ix_outbox_state", "state", "platform", "chat", "thread"),
    )

    id: int | None = Field(default=None, primary_key=True)
    platform: str
    chat: str
    thread: str
    direct: bool
    name: str
    card: Card = json_column(Card, lean=True)
    version: int = 1
    state: str = "pending"  # or "sent" or "failed"
    reply_token: str = ""
    only_for: str = ""
    thread_for: str | None = None  # a session, which replies to this message are for
    # A session whose other messages to this place go into this one's thread.
    opens_thread_of: str | None = Field(default=None, index=True)
    confidential: bool = False  # the card is wiped once it has been sent
    delivery: Delivery = json_column(Delivery, lean=True, default_factory=Delivery)  # the sender's own notes
    created_at: float = Field(default_factory=time.time, sa_type=Double)
    updated_at: float = Field(default_factory=time.time, sa_type=Double)
