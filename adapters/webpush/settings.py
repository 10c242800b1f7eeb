"""`[push]`, and which addresses Sitrep may call."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field
from yarl import URL

from core.contracts.config import Section

_BROWSERS_OWN = re.compile(
    r"(fcm|android)\.googleapis\.com|jmt\d+\.google\.com"  # Chrome, and most browsers built on it
    r"|updates\.push\.services\.mozilla\.com"
    r"|([a-z0-9-]+\.)+(push\.apple\.com|notify\.windows\.com)"
)
# No user, backslash or escape before the path, so that every parser finds the same host.
_ENDPOINT = re.compile(r"https?://[a-z0-9.-]+(:\d{1,5})?/[!-~]*", re.ASCII)


def _origin(text: str) -> str:
    address = (text if "://" in text else f"https://{text}").lower().rstrip("/")
    if address.count("/") > 2 or not _ENDPOINT.fullmatch(f"{address}/"):
        raise ValueError('must be a host with no path, such as "push.example.com" or "http://10.0.0.5:8082"')
    return _origin_of(URL(address))


def _origin_of(url: URL) -> str:
    return f"{url.scheme}://{url.host}:{url.port}"


class PushSettings(Section):
    hosts: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    contact: str = Field(default="", pattern=r"^((mailto:)?[^@\s:]+@[^@\s]+)?$")

    def allowed_url(self, endpoint: str) -> URL | None:
        """None unless it is at a browser's own push service, or at one of `hosts`."""
        if not _ENDPOINT.fullmatch(endpoint):
            return None
        try:
            url = URL(endpoint, encoded=True)  # a service may compare its token byte for byte
            is_known = (url.scheme, url.port) == ("https", 443) and _BROWSERS_OWN.fullmatch(url.host or "")
            return url if is_known or _origin_of(url) in self.hosts else None
        except ValueError:  # such as a port past 65535
            return None
