"""Tells a secret from what else stands after its name: a switch, a count, a reference or a remark."""

import re

from core.text.redaction.names import Secrecy

CJK = "\u2018-\u201f\u2026\u3000-\u9fff\uff00-\uffef"

# What a log or a form says about a secret.
_STATES = """
    yes no true false on off null nil none undefined nan n/a empty blank unset set missing present absent
    enabled disabled required optional valid invalid expired expiring revoked rotated refreshed renewed
    ok okay good bad wrong incorrect correct failed failure fail error denied rejected refused accepted
    success successful succeeded unauthorized forbidden unknown unchanged changed updated created deleted
    hidden masked redacted filtered removed omitted sensitive encrypted provided configured reset mismatch
    eof timeout locked weak pending unavailable malformed auto always never include same-origin omit
    str string int bool boolean bytes secretstr text varchar bearer basic digest oauth oauth2 jwt ldap
    md5 sha1 sha256 sha512 bcrypt argon2 base64 scram-sha-256 base64-encoded x509 opaque kubernetes.io/tls
"""
_REMARK_STARTS = """
    must should cannot can't couldn't could is was has does doesn't too unable invalid incorrect required
    expired missing failed error denied permission authentication
"""
_SMALL_WORDS = """
    a an the this that these those it its it's is are was were be been has have had do does did not no
    and or but if when because so then than to of in on at by for from with without as into after before
    i we you they he she your our their my which what who how why will would can could should must may
    there here only still also just now both all any each one
"""
_OTHER_WORDS = """
    see use run check try ask get open read enter type rotate change update verify confirm make look store
    keep please same new old current value field flag option argument parameter header file files compat
    password token secret key credentials user access connection context dial rpc request signature post
    authentication authorization permission policy prompt manager length login unexpected such like http
"""
STATES, SMALL_WORDS = frozenset(_STATES.split()), frozenset(_SMALL_WORDS.split())
_ORDINARY = STATES | SMALL_WORDS | {*_REMARK_STARTS.split(), *_OTHER_WORDS.split()}
_ENDS_LIKE_A_WORD = re.compile(r"[a-z]{2,}(?:ed|ing|ly|tions?|ments?|able|ate)")
_REMARK = re.compile(
    rf"(?i)(?:{'|'.join(_REMARK_STARTS.split())}|this field|not (?:set|found|\w+ed))(?![^ :])"
)

_PLACEHOLDER = re.compile(
    r"""(?x)
    \\*\$(?:[{(]|(?:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d)(?![\w$!@\#%^*+=])|env:|__)
    | \{\{ | \{% | \#\{ | %\{ | %\(\w+\) | <%  | `[a-z]+[ ] | \{[A-Za-z_.()]*\}(?![\w$])
    | (?:%[svqd]|%[A-Z_]+%|@[\w.]+@|__[A-Z_]+__|\?|:[a-z_]+|\[redacted\]\W*)$
    | <[^\W\d][^<>\d]*>(?!\w) | <[^<>]*[ ] | [(\[][A-Za-z][A-Za-z ]*[)\]]$ | \(\d+[ ]
    | (?:[*•.…-]+|[xX]{3,}|[\[\]{}()]+|""|'')$ | \*{3} | (?i:your[-_ ][a-z_ -]+)$
    | \{[ ]*(?:\\*["']|\w+[ ]?[:=]) | \[\{ | &\w*\{ | map\[  # a structure, with names of its own
    # Patterns, as in the arguments of grep and sed.
    | \(?\.[*+] | \(?\[(?:\^|\[:|[a0A]-) | \\[SswK(1|] | \(\? | [|/][a-z_]*[:=|{/]?(?:[ '"{]|$)
    """
)
_STAND_IN = re.compile(r"\s*(?:\{\{|(?:\$[{(].*[)}]|\$[A-Z_]+|<[\w -]+>|[*.…]*|\[redacted\])$)")
_REFERENCE = re.compile(
    r"""(?x)
    (?:~|\.{1,2})/[\w.@/-]*$ | /(?:[a-z.][a-z\d._-]*|Users|Library)/[\w.@/*-]*$ | /[a-z]+$ | [A-Z]:\\
    | [\w./*-]+\.(?:pem|key|crt|json|ya?ml|txt|conf|cfg|ini|env|toml|log|properties|p12|jks|xml)$
    | (?:vault|file|env|ssm|classpath|secretref|ref\+\w+|op|arn):\S | projects/[\w-]+/secrets/ | ENC[\[(]
    | [a-z+]+://[\w.:-]+(?:/[a-z/._-]*)?$ | \*[a-z_-]+$
    | ![A-Za-z]+[ ] | !(?:Ref|Sub|GetAtt|ImportValue|Join|If|vault|secret|env|ENV|include)$  # YAML's tags
    | [A-Z_]+_(?:PASSWORD|PASS|TOKEN|SECRET|KEY)$ | (?:TOKEN|KEY)$ | [\w-]{1,12}(?:…|\.{3}|\*{3})$
    """
)
_CODE = re.compile(
    r"""(?x)
    (?:var|local|data|module|each|os|self|this|process|settings|config|cfg|conf|env|ENV|args|opts|options
        |req|request|ctx|secrets|random_\w+|aws_\w+)\.[A-Za-z_][\w.-]*(?:$|[(\[,)\s])
    | (?:await|new)[ ][\w.]+\(
    | (?:[A-Za-z_]+|[A-Za-z_]++(?:\d*+(?:\.|::|->)\w++)++)[(\[](?:b?\\?["'$]|[a-z_]*[)\],.(=]|$)
    | (?:Final|Optional|Annotated|Union)\[ | \w+[ ]\|[ ]None
    """
)
_MEASURE = re.compile(
    r"(?i)-?\d{1,5}|-?\d+(?:[.,/:]\d+)+[a-z%]{0,3}|\d+ ?(?:[mnµ]?s|[mhdk%]|[kmg]i?b|bytes)|v\d[\d.]*"
    r"|\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?"
)
_ERROR_CODE = re.compile(
    r"(?:(?:[A-Z][a-z]+)+(?:Exception|Error)|(?:invalid|unauthorized|unsupported)_(?:grant|client|token|scope"
    r"|request|grant_type)|access_denied|ExpiredToken|InvalidClientTokenId|NoCredentialProviders)[.,;:]?"
)
_RESOURCE = re.compile(r"[a-z]+\d?(?:[-./][a-z\d]+)+|[a-z]+")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z']*(?:[-/][a-z]+)*[.,;:!?)]*")


def is_placeholder(value: str) -> bool:
    return not value or bool(_PLACEHOLDER.match(value))


def is_stand_in(value: str) -> bool:
    """Only the placeholders that are beyond doubt, for a place that holds data and never code."""
    return bool(_STAND_IN.match(value))


def is_code(text: str) -> bool:
    """For text outside quotes: an expression that fetches the secret, as a traceback shows."""
    return bool(_CODE.match(text))


def is_secret(value: str, secrecy: Secrecy) -> bool:
    """For a value whose extent is known."""
    value = value.strip()
    bare = value.rstrip(".,;!?)`").lower()
    if not secrecy or is_placeholder(value) or _REFERENCE.match(value) or bare in STATES:
        return False
    if _ERROR_CODE.fullmatch(value):
        return False
    if not re.search(r"\w", value):
        return len(value) > 3 and secrecy is Secrecy.CERTAIN
    if _REMARK.match(value) and all(_PLAIN_WORD.fullmatch(word) for word in value.split()[:2]):
        return False
    if secrecy is Secrecy.CERTAIN:
        return not re.fullmatch(r"-?\d{1,2}|\d+ bytes", value)
    if secrecy is Secrecy.POSSIBLE:
        return looks_generated(value)
    return not _MEASURE.fullmatch(bare) and not (" " in value and is_sentence(value, secrecy))


def looks_generated(value: str) -> bool:
    if len(value) < 8 or re.search(r"\s|://", value) or _MEASURE.fullmatch(value):
        return False
    changes = len(re.findall(r"[a-z][A-Z](?![a-z]{2})|[A-Za-z]\d|\d[A-Za-z]", value))
    is_a_name = _RESOURCE.fullmatch(value) or re.search(r"[a-z]{3}[_:/.][a-z\d]+[_:/.]?", value)
    return changes >= (6 if is_a_name else 1)


def looks_like_a_password(value: str) -> bool:
    """Mixed case with digits or signs, unlike a hash, an id, a version or the name of a pod."""
    is_mixed = re.search("[a-z]", value) and re.search("[A-Z]", value)
    has_more = re.search(r"\d.*\d|[A-Za-z\d][!@#$%^&*]|\d[a-z]", value)
    return bool(is_mixed and has_more) and len(value) >= 8 and not re.search(r"\s|^\$[{(]|^\{\{", value)


def is_resource_name(value: str) -> bool:
    return bool(_RESOURCE.fullmatch(value.rstrip(".,"))) and not looks_generated(value)


def is_ordinary(word: str) -> bool:
    word = word.lower().rstrip(".,;:!?)")
    return word in _ORDINARY or bool(_ENDS_LIKE_A_WORD.fullmatch(word))


def is_sentence(text: str, secrecy: Secrecy) -> bool:
    """Whether the words after "password:" go on with a sentence or with a chain of errors."""
    first, *rest = text.split()[:8] or [""]
    if rest and (first.endswith(":") or re.fullmatch(r"\d{1,3}(?:,\d{3})*", first)):
        return True
    if not _PLAIN_WORD.fullmatch(first) and first not in ("HTTP", "GET", "POST", "EOF"):
        return False
    if not rest or not re.match(r"[\w\"'`/$(]", rest[0]) or re.match(r"\w+[:=]", rest[0]):
        word = first.lower().rstrip(".,;:!?)")
        return word in _ORDINARY - {"password", "secret"} if secrecy is Secrecy.CERTAIN else is_ordinary(word)
    if is_ordinary(first) and first.lower() != "correct":
        return True
    if secrecy is Secrecy.CERTAIN:
        return len(rest) >= 4 and not SMALL_WORDS.isdisjoint(rest)
    return any(map(is_ordinary, rest))


def has_a_remark(line: str) -> bool:
    """As in "hunter2 is refused, why?"."""
    first, second, *_ = [*line.split(maxsplit=2), "", ""]
    return not _PLAIN_WORD.fullmatch(first) and second in SMALL_WORDS | STATES


def is_among_bytes(text: str, at: int) -> bool:
    """In a binary file, a few characters such as "pw=" occur by chance."""
    return bool(_CONTROL.search(text, max(at - 100, 0), at + 100))
