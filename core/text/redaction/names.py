"""Which names of settings, fields and flags say that their value is a secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Secrecy(IntEnum):
    NONE = 0
    POSSIBLE = 1  # only a value that looks generated is a secret: `auth`, `stripe_key`
    LIKELY = 2  # the word has other uses, so a count or a phrase is none: `token`
    CERTAIN = 3


CHINESE = "密码|密碼|口令|密钥|秘钥|密鑰|私钥|令牌"
PART_OF_A_NAME = (
    "pass|pwd|pw(?![a-z])|psk|secret|token|key|cred|auth|cookie|salt|dsn|dockerconfig|_pat(?![a-z])"
    f"|{CHINESE}"
)

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=\d)")
_VARIANT = re.compile(
    r"(?: (?:\d+|b|base|value|data|string|text|plain|hash|hex|raw|old|new|confirm|confirmation"
    r"|prod|production|staging|dev|test|live))+$"
)
_PASSWORD = r"pass ?(?:words?|wd|phrase|code)|pwd|(?:\b|root|bind|admin|db)pw|psk|requirepass|masterauth"
_KINDS_OF_KEY = (
    "api|access|secret|private|priv|encryption|encrypt|signing|master|license|app|application|client|auth"
    "|account|shared|session|jwt|hmac|aes|crypt|unseal|subscription|integration|admin|gossip"
)
_NEVER = re.compile(
    # Switches, the directives of proxies, and words that only end alike.
    r"\b(?:no|ask|prompt|show|skip|with|without)(?: become| vault)? ?(?:pass\w*|token|auth)$"
    r"|(?:\bby|com|sur|over|ssh|proxy |cgi |uwsgi |grpc |memcached |first |second |render |\bnum )pass$"
    r"|\b(?:ht|ch|g|mk|smb)passwd$|^oldpwd$"
    # A place in a list, or a piece of text.
    r"|\b(?:page|next|continuation|pagination|cursor|sync|resume|forward|backward|idempotency|fencing"
    r"|max|min|per|first|last|eos|bos|pad|stop|cancellation|input|output|prompt|completion|total"
    r"|starting) ?token$"
    # References to a Kubernetes Secret, and keys that are meant to be seen.
    r"|\b(?:existing|pull|tls|external|sealed) (?:\w+ )?secret(?: \w+)?(?: key)?$|^load credential$"
    r"|\b(?:public|pub|host|primary|foreign|partition|sort|cache|object|idempotency|topology|ref"
    r"|shard|hash|group|message|lock|redis|s 3|label|tag|project) ?key$"
)
_ABOUT_A_SECRET = re.compile(
    r"\b(?:file|path|dir|name|names|id|ids|ref|arn|url|uri|endpoint|host|port|user|username|type|kind|mode"
    r"|method|version|policy|length|len|size|count|total|min|max|ttl|age|days|seconds|ms|timeout|time|at|date"
    r"|expiry|expires|expiration|lifetime|encryption|algorithm|encoder|format|field|header|param|prefix|env"
    r"|var|key|source|provider|store|manager|backend|command|cmd|stdin|enabled|required|authentication|auth"
    r"|error|errors|failures|status|reset|changed|check|regex|pattern|prompt|label|hint|fingerprint|checksum"
    r"|limit|bucket|issuer|audience|scope|region|namespace|service|txt|ya?ml|json|conf|log|go|py|js|java)\b"
)
_BY_ENDING = [
    (Secrecy.CERTAIN, rf"(?:{_PASSWORD}|.pass|(?:client|app|corp|api|jwt) ?secret|{CHINESE})$"),
    (Secrecy.CERTAIN, r"(?:api|secret ?access|secret|encryption|signing|master) ?keys?$"),
    (Secrecy.CERTAIN, r"(?:api|access|auth|refresh|bot|session|bearer|private|secret) ?token$"),
    (Secrecy.LIKELY, rf"(?:pass|secret|token|credentials?|creds|cookie|\b(?:{_KINDS_OF_KEY}) ?key)$"),
    (Secrecy.LIKELY, r"(?:authorization|(?:basic|redis|rediscli|http|proxy) auth|dockerconfigjson)$"),
    (Secrecy.POSSIBLE, r"(?:\bauth|\bsalt|\bdsn|\w pat|\w key|\w tokens|\w secrets)$"),
]


def lowered(text: str) -> str:
    """Of the same length. Searching this is several times as fast as ignoring case."""
    return text.replace("İ", "I").lower()


@lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    if not re.search(PART_OF_A_NAME, name, re.IGNORECASE):
        return Secrecy.NONE
    words = _VARIANT.sub("", " ".join(_WORD_BREAK.sub(" ", name).lower().split()))
    if _NEVER.search(words):
        return Secrecy.NONE
    for level, ending in _BY_ENDING:
        if re.search(ending, words):
            is_a_variable = name.isupper() and re.search(r"(?<!routing) (?:key|pat)$", words)  # STRIPE_KEY
            return max(level, Secrecy.LIKELY) if is_a_variable else level
    # As in DB_PASSWORD_REPLICA, but not in DB_PASSWORD_FILE or the name of a pod.
    inside = re.search(r"\b(?:(password|passwd|api key|secret key)|secret|token|pass) (.+)", words)
    if not inside or _ABOUT_A_SECRET.search(inside[2]) or not (inside[1] or name.isupper()):
        return Secrecy.NONE
    return Secrecy.LIKELY if inside[1] and name.isupper() else Secrecy.POSSIBLE
