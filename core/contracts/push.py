"""Web push: a short message to one browser, by way of that browser's push service."""

from typing import Protocol

from core.contracts.values import Value


class Address(Value):
    """As a browser gives it, so none of it is trusted."""

    endpoint: str
    p256dh: str
    auth: str


class PushFailed(Exception):
    """It was refused, or may have arrived. The message is fit for the log."""


class PushGone(PushFailed):
    """Nothing will ever reach this address."""


class PushLater(PushFailed):
    """It did not arrive, and may be sent again."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class PushService(Protocol):
    async def public_key(self) -> str:
        """What a browser subscribes with."""

    def may_call(self, address: Address) -> bool: ...

    async def can_encrypt(self, address: Address) -> bool: ...

    async def send(self, address: Address, content: bytes, *, keep_seconds: int) -> None:
        """Raises `PushFailed`."""
