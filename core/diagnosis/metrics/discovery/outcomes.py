"""Which labels say how a request ended, and which of their values are the service's failures."""

import re
from collections.abc import Mapping, Set

from core.diagnosis.metrics.discovery.names import is_of_failures, words
from core.diagnosis.metrics.promql import any_of, matcher

_NAMES = {"status", "code", "outcome", "result", "classification", "rc", "ret", "errno", "statuscode"}
_NAMES |= {"errcode", "retcode", "rcode"}
_SUCCESS = re.compile(
    r"(status_code_)?(ok|unset)|okay|success(ful)?|succeeded|good|pass(ed)?|done|completed?|noerror", re.I
)
_FAILURES = {
    *("error", "errors", "errored", "err", "fail", "failed", "failure", "fault", "exception", "timeout"),
    *(
        "timedout",
        "unavailable",
        "panic",
        "crashed",
        "aborted",
        "rejected",
        "refused",
        "dropped",
        "ko",
        "nok",
    ),
}
# The caller's own mistakes, and what is no ending at all.
_NEUTRAL = re.compile(
    r".*(client|user|invalid|bad_?request|not_?found|nxdomain|unauth|forbidden|denied|cancel|redirect|inform"
    r"|skip|ignor|start|pending|queued|running|retr|cache|hit|miss|duplicate|noerror).*",
    re.I,
)
# The gRPC codes that are the server's fault, by name and by number.
_GRPC_WORDS = (
    "(?i)unknown|deadline_?exceeded|resource_?exhausted|unimplemented|internal|unavailable|data_?loss"
)
_GRPC_CODE = re.compile(
    _GRPC_WORDS + "|ok|cancell?ed|invalid_?argument|not_?found|already_?exists|permission_?denied"
    "|failed_?precondition|aborted|out_?of_?range|unauthenticated"
)
_GRPC_NUMBERS = "2|4|8|12|13|14|15"
_MICROMETER = {"SUCCESS", "CLIENT_ERROR", "SERVER_ERROR", "REDIRECTION", "INFORMATIONAL", "UNKNOWN"}
_YES, _NO = {"true", "1", "yes"}, {"false", "0", "no"}


def failures(values: Mapping[str, Set[str]]) -> dict[str, str]:
    """For each such label, a matcher of failures. It also matches failures that are yet to happen."""
    seen = {name: own - {""} for name, own in values.items() if own - {""}}
    found = {name: m for name, own in seen.items() if (m := _by_code(name, own))}
    for name, own in seen.items():
        # Beside an HTTP code, a word adds something only where it reports on gRPC.
        if name not in found and (not found or name == "classification") and (m := _by_word(name, own)):
            found[name] = m
    return found or {
        name: matcher(name, "!~", "(?i)|none|nil|null|ok|false|no|0") for name in seen if is_of_failures(name)
    }


def _by_code(name: str, values: Set[str]) -> str:
    said = set(words(name))
    is_named = bool(said & _NAMES)
    codes = [value for value in values if re.fullmatch(r"(?i)(http_?)?[1-5](\d\d|xx)", value)]
    if codes and (
        is_named or (len(codes) == len(values) and any(re.search("2(00|xx|XX)", c) for c in codes))
    ):
        prefix = "(?i)http_?" if not codes[0][0].isdigit() else ""
        others = "|(?i:.*(error|timeout).*)" if len(codes) < len(values) else ""
        return matcher(name, "=~", f"{prefix}5..{others}")
    are_numbers = all(re.fullmatch(r"-?\d+", value) for value in values)
    if is_named and "class" in said and are_numbers:
        return matcher(name, "=", "5")
    if is_named and said & {"grpc", "rpc"} and are_numbers:
        return matcher(name, "=~", _GRPC_NUMBERS)
    if is_named and ("grpc" in said or (len(values) > 1 and all(map(_GRPC_CODE.fullmatch, values)))):
        return matcher(name, "=~", _GRPC_WORDS)
    return ""


def _by_word(name: str, values: Set[str]) -> str:
    said = set(words(name))
    is_named = bool(said & _NAMES)
    if {value.lower() for value in values} <= _YES | _NO:
        if said & {"success", "successful", "succeeded", "ok"}:
            return matcher(name, "=~", "(?i)false|no|0")
        if is_of_failures(name):
            return matcher(name, "=~", "(?i)true|yes|1")
    if is_named and "0" in values and all(re.fullmatch(r"-?\d+", value) for value in values):
        return matcher(name, "!~", "|0")
    good = set(filter(_SUCCESS.fullmatch, values))
    neutral = set(filter(_NEUTRAL.fullmatch, values))
    bad = {value for value in values - neutral if {*words(value)} & _FAILURES or value == "bad"}
    is_plainly_ok = len(values) <= 3 and not {"ok", "success"}.isdisjoint(map(str.lower, values))
    if "outcome" in said and "SUCCESS" in values and values <= _MICROMETER:
        return matcher(name, "!~", "|SUCCESS|CLIENT_ERROR|REDIRECTION|INFORMATIONAL")
    if good and (is_named or is_plainly_ok or good | bad | neutral == values):
        # Where failures have a word of their own, an unknown word is not one.
        return matcher(name, "!~", "|" + any_of(values - bad if bad else good | neutral))
    # Under any other name, only the bare word counts: not a route /error, nor a service error-mailer.
    is_plainly_bad = len(values) <= 3 and any(map(str.isalpha, bad)) and not said & {"level", "severity"}
    if is_plainly_bad or (is_named and (bad or (values - neutral and not any(map(str.isdigit, values))))):
        return matcher(name, "=~", "|".join(filter(None, [any_of(bad), "(?i:error|fail.*|timeout)"])))
    return ""
