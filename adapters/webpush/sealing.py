"""Encrypting and signing a push. Importing this is slow, so it is done in a thread, on first use."""

import hmac
import time

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid  # type: ignore[import-untyped]
from py_vapid.utils import b64urlencode  # type: ignore[import-untyped]
from pywebpush import WebPusher, WebPushException  # type: ignore[import-untyped]

from core.contracts.push import Address

SIGNATURE_SECONDS = 12 * 3600  # services take at most 24 hours, by their own clock
AUTH_BYTES = 16


class Sealer:
    """Its key derives from the gateway's, so every replica and every restore has the same one."""

    def __init__(self, secret_key: str, contact: str) -> None:
        seed = hmac.digest(secret_key.encode(), b"sitrep web push", "sha256")
        key = ec.derive_private_key(int.from_bytes(seed) >> 1 | 1, ec.SECP256R1())  # within the curve's order
        self._vapid, self._contact = Vapid(key, conf={"no-strict": True}), contact
        self.public_key: str = b64urlencode(
            key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        )

    def authorization(self, origin: str) -> str:
        claims = {"aud": origin, "sub": self._contact, "exp": int(time.time()) + SIGNATURE_SECONDS}
        return str(self._vapid.sign(claims)["Authorization"])

    def encrypt(self, address: Address, content: bytes) -> bytes | None:
        """None if the address's keys are no keys."""
        keys = {"p256dh": address.p256dh, "auth": address.auth}
        try:
            pusher = WebPusher({"endpoint": address.endpoint, "keys": keys})
            return (
                bytes(pusher.encode(content)["body"]) if len(pusher.auth_key or b"") == AUTH_BYTES else None
            )
        except (WebPushException, ValueError, IndexError):
            return None
