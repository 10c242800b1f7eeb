"""What each component began to say, stopped saying or says far more, as evidence."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from adapters.environments.evidence.logs.counts import Log, Windows, windows
from adapters.environments.evidence.logs.messages import INFO
from adapters.environments.evidence.logs.origin import rank
from adapters.environments.evidence.logs.patterns import Redact, message_of
from adapters.environments.evidence.logs.quotes import quote
from adapters.environments.evidence.logs.shifts import Comparison, Shift
from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding, NotSeen
from core.text.formats import listed, one_line
from core.text.strings import Catalog, Language

__all__ = ["Log", "Windows", "compare", "listed", "not_seen", "windows"]

_MOST_COMPONENTS = 20
_MOST_FINDINGS = 3
_SAMPLE_CHARS = 400
_MOST_NAMES = 3
_TOGETHER = 30  # seconds

_strings = Catalog(Path(__file__).with_name("wording"))


def compare(source: str, logs: Iterable[Log], inquiry: Inquiry, redact: Redact) -> Evidence:
    comparisons = [Comparison(log) for log in logs]
    compared = [each for each in comparisons if each.has_past and (each.patterns or each.log.baseline)]
    growths = {each: growth for each in compared if (growth := each.growth) is not None}
    candidates = sum(pattern.severity > INFO for each in compared for pattern in each.patterns)
    newest = max((pattern.last for each in compared for pattern in each.patterns), default=0)
    shifts: dict[Log, list[Shift]] = {}
    all_ended = len(growths) > 1 and newest < windows(inquiry).onset
    for each in compared:
        others = [growth for other, growth in growths.items() if other is not each]
        found = each.shifts(median(others) if others else None, candidates)
        # Logs that all end together show that they are no longer collected, and single out nobody.
        ended = [s for s in found if not s.count and len(compared) > 1 and s.since > newest - _TOGETHER]
        all_ended |= any(shift.kind == "silent" for shift in ended)
        if found := [shift for shift in found if shift not in ended]:
            shifts[each.log] = _varied(found)
    leading = sorted(shifts, key=lambda log: -shifts[log][0].weight)[:_MOST_COMPONENTS]
    findings = [[_finding(log, shift, inquiry, redact) for shift in shifts[log]] for log in leading]
    ranked, follows = rank(findings)

    gaps = {
        "no_lines": [each for each in comparisons if not each.patterns and each not in compared],
        "no_past": [each for each in comparisons if each.patterns and not each.has_past],
        "too_varied": [each for each in compared if each.log.drain.rest],
    }
    if all_ended:
        gaps["all_silent"] = compared
    unseen = [
        not_seen(source, inquiry.language, reason, [each.log.component for each in found])
        for reason, found in gaps.items()
        if found
    ]
    return Evidence(findings=tuple(ranked), follows=follows, examined=len(compared), not_seen=tuple(unseen))


def not_seen(source: str, language: Language, reason: str, names: Sequence[str], **values: object) -> NotSeen:
    """One line for all the components that share a reason, which is a key in logs.toml."""
    text = _strings.plain(language, f"logs.{reason}", names=listed(names, _MOST_NAMES, language), **values)
    return NotSeen(source=source, reason=text)


def _varied(shifts: list[Shift]) -> list[Shift]:
    """The first few. One line that stopped stands for the others, and a rise makes background needless."""
    stopped = [each for each in shifts if each.kind == "stopped"]
    shifts = [each for each in shifts if each.weight] if shifts[0].weight and shifts[0].count else shifts
    return [each for each in shifts if each not in stopped[1:]][:_MOST_FINDINGS]


def _finding(log: Log, shift: Shift, inquiry: Inquiry, redact: Redact) -> Finding:
    def say(key: str, **values: object) -> str:
        return _strings.plain(inquiry.language, f"logs.{key}", **values)

    sample = shift.pattern.sample(redact) if shift.pattern else ""
    words = quote(shift.pattern.text(sample, redact)) if shift.pattern else ""
    since, expected = inquiry.clock(shift.since), f"{float(f'{shift.expected:.2g}'):,.0f}"
    if shift.kind == "more":
        expected = say("about", count=expected) if shift.expected >= 1 else say("under_one")
    how_often = "at_least" if log.partial else "once" if shift.count == 1 else "times"
    times = say(how_often, count=f"{shift.count:,}", since=since)
    return Finding(
        component=log.component,
        kind="log",
        text=say(shift.kind, times=times, since=since, usual=expected, quote=words),
        quote=words,
        sample=one_line(message_of(sample, redact), _SAMPLE_CHARS),
        is_gone=not shift.count,
        at=shift.since,
        link=log.link,
        check=log.check,
        weight=round(shift.weight, 3),
    )
