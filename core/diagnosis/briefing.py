"""A diagnosis as the model reads it."""

from datetime import tzinfo

from core.contracts.findings import Finding, Moved
from core.diagnosis.words import Words
from core.text.formats import local_time, one_line

MOST_SUSPECTS, MOST_OF_LEADER, MOST_OF_OTHERS, MOST_ELSEWHERE, MOST_UNSEEN = 6, 8, 3, 6, 10
TEXT_CHARS, CHECK_CHARS = 400, 1000


def brief(moved: Moved, zone: tzinfo) -> str:
    words = Words("en", zone)
    moved = words.with_findings(moved)
    onset = f" around {local_time(moved.onset, zone)}" if moved.onset else ""
    lines = [
        f"What moved{onset}. Leads to check, not proven causes. {words.as_of(moved)}.",
        words.scope(moved),
    ]
    if not moved.suspects:
        lines.append(
            words.say("diagnosis.nothing" if moved.examined or moved.compared else "diagnosis.unknown")
        )
    # What was not seen comes early, where no cut of a long result reaches it.
    unseen = words.unseen(moved)
    lines += [
        f"Not seen, so its health is unknown: {one_line(each, TEXT_CHARS)}" for each in unseen[:MOST_UNSEEN]
    ]
    lines += _left_out(len(unseen) - MOST_UNSEEN, "things not seen")
    checks: set[str] = set()
    for place, suspect in enumerate(moved.suspects[:MOST_SUSPECTS], 1):
        follows = f", probably following {one_line(suspect.follows, 200)}" if suspect.follows else ""
        lines.append(f"{place}. {one_line(suspect.name, 200)}{follows}")
        most = MOST_OF_LEADER if place == 1 else MOST_OF_OTHERS
        lines += [f"- {_finding(each, checks)}" for each in suspect.findings[:most]]
        lines += _left_out(len(suspect.findings) - most, "findings")
    lines += _left_out(len(moved.suspects) - MOST_SUSPECTS, "suspects")
    for each in moved.other_findings[:MOST_ELSEWHERE]:
        lines.append(
            f"Elsewhere, {one_line(each.component, 200) or 'in no one component'}: {_finding(each, checks)}"
        )
    lines += _left_out(len(moved.other_findings) - MOST_ELSEWHERE, "findings elsewhere")
    return "\n".join(filter(None, lines))


def _finding(finding: Finding, checks: set[str]) -> str:
    """A check that several findings share is given once."""
    parts = [one_line(finding.text, TEXT_CHARS), "" if finding.check else one_line(finding.link, TEXT_CHARS)]
    if finding.sample not in finding.text:
        parts.append(f"Sample: {one_line(finding.sample, TEXT_CHARS)}")
    if finding.check and finding.check not in checks:
        checks.add(finding.check)
        parts.append(f"Check: {one_line(finding.check, CHECK_CHARS)}")
    return " | ".join(filter(None, parts))


def _left_out(count: int, what: str) -> list[str]:
    return [f"({count} more {what} left out)"] if count > 0 else []
