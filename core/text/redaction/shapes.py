"""Finds secrets that have no name: by their own shape, or by their place in an address or a command."""

import re
from collections.abc import Iterator
from functools import cached_property

import regex

from core.text.redaction import values
from core.text.redaction.names import Secrecy

# How each kind of token begins, and what must follow.
_TOKENS = {
    r"xox[a-z][-.]": r"[\w.-]{9,}[\w]",
    r"xapp-": r"\d-[\w-]{8,}",
    r"hooks\.slack\.com\\?/": r"(?:services|workflows|triggers|commands|actions)[\w/\\-]{10,}",
    # "disk-" and "task-" end the same way, so a word must start here, perhaps after an escape.
    r"sk-": r"(?<=(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})sk-)"
    r"(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{16,}|(?:[a-z]{2,8}-)?[A-Za-z0-9]{20}[\w-]*)",
    r"gh[pousr]_": r"\w{20,}",
    r"github_pat_": r"\w{20,}",
    r"gl(?:pat|dt|rt|ptt|cbt|oas|sa)[-_]": r"[\w-]{20,}(?:\.[\w-]+)*",
    r"A[KS]IA": r"[A-Z0-9]{16,}",
    r"LTAI": r"[A-Za-z0-9]{12,}",
    r"AIza": r"[\w-]{30,}",
    r"GOCSPX-": r"[\w-]{20,}",
    r"ya29\.": r"[\w-]{20,}",
    r"eyJ": r"[\w-]{8,}+(*SKIP)\.[\w-]{2,}+\.[\w-]*",
    r"[sr]k_(?:live|test)_": r"[A-Za-z0-9]{16,}",
    r"hv[sb]\.": r"[\w-]{24,}",
    r"AGE-SECRET-KEY-": r"[A-Z0-9]{40,}",
    r"sitrep_(?:link|browser|schedule)_": r"[0-9a-f]{48,}",
}
_TOKEN_START = regex.compile("|".join(_TOKENS))
_LAST_WORD = regex.compile(r"(?ar)[\w./\\-]*+")

_TOKEN = regex.compile("|".join(start + rest for start, rest in _TOKENS.items()), regex.ASCII)

_CREDENTIAL = r"[\w.~+/=-]"
# Printable ASCII without quotes, angle brackets and "@"; the second also without "/", "?" and ",".
_LETTERS = "\u00c0-\u1fff\u4e00-\u9fff"
_PASSWORD = rf"(?:(?!://)[!#-&(-;=A-_a-~?{_LETTERS}])"
_PASSWORD_AFTER_AT = r"[!#-&(-+\-.0-;=A-Z^_a-~]"
_AFTER_AT = rf"@(?:\w++/(?!@))?{_PASSWORD_AFTER_AT}*+(?=@)"
_BEFORE_HOST = rf"(?P<secret>{_PASSWORD}{{1,2000}}+(?:{_AFTER_AT}){{0,9}}+)@"
_USER = r"://[^\s:/?#\[\]\"'<>,;()|]{0,200}+:"
_PORT = r"(?:\d{1,5}|(?i:port)|https?)(?:[/?,;)\]|]|[!-/:-?\[-`{-~]*+(?![!-~])|[\"'<>\\])"
_HOST = r"@(?!sha\d)(?:[\w.-]++|\[[\da-f:]++\]|\$\{?\w++\}?|(?=/))"
# Anything but the next address, or the end of a string in JSON.
_ODD = r"""(?:(?!://|["'][,:] ?\\*["'])[^\r\n])"""
_QUOTED = r"""(?P<quote>\\?["'])(?P<secret>(?:''(?=\w)|\\[^"\n]|(?!(?P=quote))[^\n]){1,500}+)"""
_ARGUMENT = rf"""(?:{_QUOTED}|(?P<secret>(?!-)[!#-&(-:<-_a-~]++))"""
_SAME_COMMAND = r"(?:[^|;&\n]|(?<=\\)\n){0,300}?[ \t]"
# Before a program's name where it names a folder, a unit, an account or a container instead.
_NOT_RUN = (
    r"(?:/(?:lib|logs?|etc|run|var|data|backups?)/"
    r"|(?:\s-u|--unit|--name|\bsts|\bstatefulset|\bdeployment)[ =]|\blogs (?:-n \S+ )?)"
)


class _Place:
    """What stands before a secret, and the secret. `hint` is a quick test of whether to search at all.

    `hint_is_late` where it comes after the secret, so that a stream cannot wait for it.
    """

    def __init__(
        self, hint: str, before: str, secret: str, *, in_one_word: bool = False, hint_is_late: bool = False
    ) -> None:
        self.hint, self.hint_is_late = re.compile(hint), hint_is_late
        self._before, self._secret, self._in_one_word = before, secret, in_one_word

    # Compiled on first use: all of them together would add a tenth of a second to the start.
    @cached_property
    def whole(self) -> regex.Pattern[str]:
        return regex.compile(self._before + self._secret, regex.ASCII)

    @cached_property
    def unfinished(self) -> regex.Pattern[str]:
        rest = rf"[!-~{_LETTERS}]*+" if self._in_one_word else r"[^\n]{0,200}+"
        return regex.compile(rf"{self._before}\K{rest}\Z", regex.ASCII)


def _after_flag(programs: str, flag: str, secret: str = _ARGUMENT) -> _Place:
    before = rf"\b(?:{programs})(?=\s)(?<!{_NOT_RUN}(?:mysql|mariadb|mongo)){_SAME_COMMAND}(?:{flag})"
    return _Place(programs, before, secret)


_PLACES = [
    _Place("Bearer ", "Bearer ", rf"(?={_CREDENTIAL}*\d)(?P<secret>{_CREDENTIAL}{{20,}})", in_one_word=True),
    _Place("://", r"://[\w.~%+$!*@{}-]*+:(?!\d{1,5}[/?#,;)\]|])", _BEFORE_HOST, in_one_word=True),
    # A password that was not escaped. It ends at the first host with a port or a path, or else at any host.
    _Place(
        "://",
        rf"(?<!docker|oci|image){_USER}(?!{_PORT}|\s)",
        rf"(?:(?P<secret>{_ODD}{{1,100}}?){_HOST}(?::\d|/)|(?P<secret>{_ODD}{{1,100}}?){_HOST})",
    ),
    # One that starts like a port. A web address can have "@" in its path, but a database's has none.
    _Place(
        "://",
        rf"(?<!https?|wss?|docker|oci|git|ssh){_USER}",
        rf"(?P<secret>\d{{1,5}}[/?#,;)\]|][^\s@=\"']{{0,100}}+){_HOST}",
        in_one_word=True,
    ),
    _Place("://", "https?://", r"(?=[a-z_-]*+[A-Z\d])(?P<secret>[\w-]{24,}+)@", in_one_word=True),
    # Go's MySQL driver, and others that take an address with no scheme.
    _Place(
        r"@(?:tcp|unix|[(/]|[\w.-]{1,100}(?::\d|/))",
        r"(?<![\w./%-])(?!(?:mailto|from|to|email|sips?|serviceAccount|jdbc|oracle|thin|oci):)"
        r"[A-Za-z][\w.-]{0,60}+:(?!//)",
        r"(?P<secret>[!#-&(-~]{1,100}?)@(?:(?:tcp[46]?|unix)?\(|/\w|(?!sha\d)[\w.-]{1,100}+(?::\d{2,5}\b|/\w))",
        in_one_word=True,
        hint_is_late=True,
    ),
    _Place(
        "oracle:|sqlplus|pdp|rman",
        r"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp|rman target) +(?:-\w+ +)*)\w+/",
        r"(?P<secret>[!-?A-~]+)",
        in_one_word=True,
    ),
    # In a log line, these names are as often harmless as not.
    _Place(
        "=",
        r"(?:(?:[?&]|&amp;|\\u0026)(?i:ticket|session|sign?|(?:x-amz-)?signature)|/send\?key)=",
        r"(?P<secret>[!#-%*+\--:=?-Z^_a-z~]+)",
        in_one_word=True,
    ),
    # A line of .pgpass, unlike one that grep found in a log.
    _Place(
        r":(?:\d{4,5}|\*):",
        r"(?<![^\s:])(?:[\w./-]{1,200}+(?<!\.(?:log|txt|out|py|go|js|conf))|\*):(?:\d{4,5}|\*)"
        r"(?::(?:(?![0-9a-f]{1,4}:[0-9a-f]{0,4}:|[A-Z]+:)[A-Za-z_][\w.@-]{0,62}+|\*)){2}:",
        r"(?P<secret>(?:\\.|[^\s:])(?:\\.|[^\r\n:])*+)(?![^\r\n])",
    ),
    _Place(
        r"(?i)identified ",
        r"(?i)\bidentified(?<!\b(?:was|were|is|are|be|been) identified)"
        r" +(?:with +\S+ +)?(?:by|as) +(?:password +)?",
        rf"(?:{_QUOTED}|(?<=(?-i:IDENTIFIED BY ))(?P<secret>[\w$#]+))",
    ),
    _Place(
        r"PASSWORD|password +E?\\?'",
        r"(?:\bPASSWORD ?\(|\b(?:PASSWORD|(?i:(?:alter|create) +(?:user|role) [^\n;]{1,100}?password)) +E?"
        r"|SET PASSWORD FOR \S{1,100} ?= ?)",
        rf"(?=\\?'){_QUOTED}",
    ),
    _Place(
        r"\$[1256aby]",
        r"\$(?:[156y]|2[aby]|apr1|argon2id?)\$",
        r"(?P<secret>[\w./$=,+]{20,})",
        in_one_word=True,
    ),
    _after_flag(r"mysql\w*|mariadb[\w-]*", "-p"),
    _after_flag("mongo(?:sh|dump|restore|export|import|stat|top|files)?", "-p *"),
    _after_flag("(?:docker|podman|helm registry|az|oc) login", "-p *"),
    _after_flag("rabbitmqctl", r"(?:add_user|change_password|authenticate_user) +\S+ +"),
    _after_flag("snmp(?:bulk)?(?:walk|get|set)", "-[cAX] *"),
    _Place("community", r"(?:\bsnmp-server community|(?m:^)r[ow]community6?) +", _ARGUMENT),
    _Place("stats auth", r"\bstats auth +[\w.-]+:", _ARGUMENT),  # HAProxy
    _Place("-password ", r"\buser \S+ insecure-password +", _ARGUMENT),
    _Place("<<", r"\{\w*pass(?:word)?, *<<", _QUOTED),  # Erlang, as RabbitMQ is set up
    _Place(r"(?i)auth ?[=(]", r"""(?i:auth)(?: ?= ?)?\(["'][\w.@-]+["'], ?""", _QUOTED),
    _Place(
        "&quot;",
        r"(?i:password|passwd|secret|api_?key|access_?token)&quot;: ?&quot;",
        r"(?P<secret>(?:(?!&quot;)[^\n]){1,500}+)",
    ),
    # A query inside a query, as in the address to which a login returns.
    _Place(
        "%3[Dd]",
        r"(?i:password|passwd|secret|api_?key|access_?token)%3[Dd]",
        r"(?P<secret>(?:(?!%26)[\w.~%+*!-])++)",
        in_one_word=True,
    ),
    _Place("sshpass", r"\bsshpass +-p *", _ARGUMENT),
    _after_flag("redis-cli|valkey-cli", "-a +|(?i:auth) +"),
    _Place("auth-pass", r"\bsentinel auth-pass \S+ ", _ARGUMENT),
    _Place(" >", r"(?:(?i:\bacl setuser) \S+|(?m:^)user \S+ on) (?:\S+ ){0,8}?>", r"(?P<secret>[!-~]+)"),
    _Place(
        "chpasswd",
        r"""\becho ["']?[\w.-]+:""",
        r"""(?P<secret>[^\n"'|]{1,200}?)["']? ?\| ?(?:sudo )?chpasswd""",
        hint_is_late=True,
    ),
    _after_flag("ldap[a-z]+", "-w *"),
    _after_flag(r"sqlcmd|bcp|ipmitool|mosquitto_\w+", "-P *"),
    _after_flag("curl", r"""(?:-[a-zA-Z]{0,4}u *|--(?:proxy-)?user[ =])[\w.@${}-]*:"""),
    _after_flag(
        "curl",
        r"""(?:-[a-zA-Z]{0,4}u *|--(?:proxy-)?user[ =])["'][\w.@${}-]*:""",
        r"""(?P<secret>[^"'\n]+)""",
    ),
]


def find(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _TOKEN.finditer(text))
    for place in _PLACES:
        for match in place.whole.finditer(text) if place.hint.search(text) else ():
            secret = match["secret"]
            if len(match[0]) < 16 and values.is_among_bytes(text, match.start()):
                continue
            if (
                values.is_secret(secret, Secrecy.CERTAIN)
                or secret.isalnum()
                or values.looks_like_a_password(secret)
            ):
                yield match.span("secret")


def unfinished(text: str) -> Iterator[int]:
    """Where ends of the text start that the next characters could turn into a secret."""
    word = _LAST_WORD.match(text)
    if word and (token := _TOKEN_START.search(text, word.start(), partial=True)):
        yield token.start()
    start = max(len(text) - 3000, 0)
    for place in _PLACES:
        is_possible = place.hint_is_late or place.hint.search(text, start)
        if is_possible and (match := place.unfinished.search(text, start)):
            yield match.start()
