"""A browser's push service, and the browsers behind it, from RFC 8030, 8291 and 8292."""

import base64
import json
import secrets
import time
from dataclasses import dataclass, field

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text):
    return base64.urlsafe_b64decode(text + "==")


def point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


@dataclass
class Device:
    endpoint: str
    server_key: str  # the one that it subscribed with
    key: ec.EllipticCurvePrivateKey = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    auth: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    got: list[dict] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)  # each is used up by one push, which is then not taken
    calls: int = 0

    @property
    def public(self):
        return self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)

    @property
    def subscription(self):
        keys = {"p256dh": encoded(self.public), "auth": encoded(self.auth)}
        return {"endpoint": self.endpoint, "expirationTime": None, "keys": keys}

    def decrypt(self, body):
        salt, sender, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        shared = self.key.exchange(ec.ECDH(), point(sender))
        secret = HKDF(SHA256(), 32, self.auth, b"WebPush: info\0" + self.public + sender).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        plain = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert plain.endswith(b"\2"), "not the last record"
        return json.loads(plain[:-1])


class PushService:
    def __init__(self):
        self.devices, self.violations = {}, []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/{rest:.*}", self._push)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert not self.violations

    def device(self, server_key):
        path = f"/w/?token={secrets.token_hex(8)}%2b%3d"  # with escapes, as Windows has them
        return self.devices.setdefault(path, Device(self.url + path, server_key))

    async def _push(self, request):
        body = await request.read()
        try:
            device = self.devices[request.raw_path]
            device.calls += 1
            self._check_signature(request.headers["Authorization"], device)
            assert request.headers["Content-Encoding"] == "aes128gcm"
            assert request.headers["TTL"].isdecimal() and len(body) <= 4096
            content = device.decrypt(body)
        except Exception as error:
            self.violations.append(repr(error))
            return web.Response(status=400)
        if device.answers:
            return web.Response(status=device.answers.pop(0), headers={"Location": "/elsewhere"})
        device.got.append(content)
        return web.Response(status=201)

    def _check_signature(self, header, device):
        scheme, _, rest = header.partition(" ")
        given = dict(part.strip().split("=", 1) for part in rest.split(","))
        assert (scheme, given["k"]) == ("vapid", device.server_key)
        signed, _, signature = given["t"].rpartition(".")
        r, s = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
        point(decoded(given["k"])).verify(encode_dss_signature(r, s), signed.encode(), ec.ECDSA(SHA256()))
        head, claims = (json.loads(decoded(part)) for part in signed.split("."))
        assert (head["alg"], claims["aud"]) == ("ES256", self.url)
        assert time.time() < claims["exp"] <= time.time() + 86400
        assert claims["sub"].startswith(("mailto:", "https://"))
