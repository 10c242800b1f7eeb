"""A diagnosis as people read it: a card for one phone screen, and the whole for the incident's page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from core.contracts.cards import Card, Link
from core.contracts.findings import Finding, Moved, Suspect
from core.diagnosis.words import Words
from core.text.formats import one_line
from core.text.markdown import code_span, link, literal, plain_text
from core.text.strings import Language

SCREEN_BYTES = 900  # about 22 lines on a phone, in either language
NAME_CHARS, MOST_NAMES, MOST_NOT_SEEN = 60, 3, 5
KINDS = ("instance", "cause", "metric", "change", "log")
# Tried in turn until the card fits: how many findings of one kind, and how many characters of each.
_SIZES = ((2, 240), (1, 240), (1, 140), (1, 80), (1, 40))


def card(moved: Moved, language: Language, zone: tzinfo, label: str = "", page: str = "") -> Card:
    """`label` and `page` are the incident's."""
    words = Words(language, zone)
    moved = words.with_findings(moved)
    for most, chars in _SIZES:
        body = "\n\n".join(filter(None, _card_blocks(moved, words, most, chars)))
        if len(plain_text(body).encode()) <= SCREEN_BYTES:
            break
    title = " · ".join(filter(None, [label, words.say("diagnosis.title")]))
    outcome = words.say("diagnosis.nothing_short" if _saw_data(moved) else "diagnosis.unknown_short")
    if moved.suspects:
        outcome = one_line(moved.suspects[0].name, NAME_CHARS)
    return Card(
        language=language,
        title=title,
        body=body,
        footer=words.as_of(moved),
        link=Link(label=words.say("diagnosis.details"), url=page) if page else None,
        # With no figures: a chat that cannot edit the card gets it again with each new summary.
        summary=words.say("diagnosis.pair", name=title, value=outcome),
        repeats_whole=True,
    )


def details(moved: Moved, language: Language, zone: tzinfo) -> str:
    """Markdown with every suspect and finding, how to check each, and all that was not seen."""
    words = Words(language, zone)
    moved = words.with_findings(moved)
    blocks = [literal(_caveat(moved, words))]
    for place, suspect in enumerate(moved.suspects, 1):
        follows = suspect.follows and words.say("diagnosis.follows", name=suspect.follows)
        blocks.append(_bold(f"{place}. {suspect.name}") + (follows and f" · {literal(follows)}"))
        blocks.append("\n".join(_checked(each, words) for each in suspect.findings))
    if moved.other_findings:
        blocks.append(_bold(words.say("diagnosis.elsewhere")))
        blocks.append("\n".join(_checked(each, words, named=True) for each in moved.other_findings))
    if unseen := words.unseen(moved):
        blocks += [_bold(words.say("diagnosis.gaps")), "\n".join(f"- {literal(each)}" for each in unseen)]
    blocks.append(literal(words.say("diagnosis.alert_only")) if moved.alert_only else "")
    blocks.append(literal(" · ".join(filter(None, [words.as_of(moved), words.scope(moved)]))))
    return "\n\n".join(filter(None, blocks))


def _card_blocks(moved: Moved, words: Words, most: int, chars: int) -> Iterator[str]:
    if moved.suspects:
        yield _leader(moved.suspects[0], words, most, chars)
    yield literal(_caveat(moved, words))
    others = [each for suspect in moved.suspects[1:] for each in suspect.findings if each.weight]
    changes = [each for each in (*others, *moved.other_findings) if each.kind == "change"]
    # An old change elsewhere is noise beside a suspect, and all that there is without one.
    changes = [each for each in changes if each.weight] if _has_evidence(moved) else changes
    shown = changes[: most + (not moved.suspects)]
    lines = [_sentence(each, words, chars, named=True) for each in shown]
    if (more := len(changes) - len(shown)) > 0:
        lines.append(literal(words.say("diagnosis.more_changes", count=more)))
    yield "\n".join(lines)
    yield "\n".join(map(literal, filter(None, [*_others(moved, words), _not_seen(moved, words, chars)])))


def _leader(suspect: Suspect, words: Words, most: int, chars: int) -> str:
    counts, shown = Counter[str](), []
    for each in suspect.findings:
        counts[each.kind] += 1
        if counts[each.kind] <= most and (each.weight or each.kind in ("change", "instance")):
            shown.append(each)
    shown = sorted(shown or suspect.findings[:1], key=lambda each: KINDS.index(each.kind))
    lines = [_sentence(each, words, chars) for each in shown]
    name = _bold(one_line(suspect.name, NAME_CHARS))
    if shown and shown[0].kind == "instance":
        name += f" · {lines.pop(0)}"
    return "\n".join([name, *lines])


def _caveat(moved: Moved, words: Words) -> str:
    """Finding nothing is never shown as health."""
    if not moved.suspects:
        return words.say("diagnosis.nothing" if _saw_data(moved) else "diagnosis.unknown")
    return "" if _has_evidence(moved) else words.say("diagnosis.only_changed")


def _saw_data(moved: Moved) -> bool:
    return bool(moved.examined or moved.compared)


def _has_evidence(moved: Moved) -> bool:
    return any(each.kind != "change" for suspect in moved.suspects[:1] for each in suspect.findings)


def _others(moved: Moved, words: Words) -> Iterator[str]:
    """The leader's followers, and its close rivals."""
    if not moved.suspects:
        return
    leader, *rest = moved.suspects
    if followers := [each for each in rest if each.follows == leader.name]:
        key = "diagnosis.followers" if followers[1:] else "diagnosis.follower"
        yield words.say(key, names=_names(followers, words), leader=one_line(leader.name, NAME_CHARS))
    if rivals := [each for each in rest if not each.follows and each.score >= leader.score / 2]:
        yield words.say("diagnosis.rivals", names=_names(rivals, words))


def _names(suspects: Sequence[Suspect], words: Words) -> str:
    names = [one_line(each.name, 40) for each in suspects]
    if len(names) > MOST_NAMES:
        names[MOST_NAMES - 1 :] = [words.say("diagnosis.more", count=len(names) - MOST_NAMES + 1)]
    return words.listed(names)


def _not_seen(moved: Moved, words: Words, chars: int) -> str:
    """Each source once."""
    reasons: dict[str, list[str]] = {}
    for each in moved.not_seen:
        reasons.setdefault(words.source(each.source), []).append(each.reason.rstrip(".。"))
    parts = [
        words.say(
            "diagnosis.with_reason",
            name=one_line(source, 40),
            reason=one_line(words.say("diagnosis.semicolon").join(dict.fromkeys(why)), chars // 2),
        )
        for source, why in reasons.items()
    ]
    parts[MOST_NOT_SEEN:] = [one_line(source, 40) for source in list(reasons)[MOST_NOT_SEEN:]]
    return words.say("diagnosis.not_seen", sources=words.say("units.comma").join(parts)) if parts else ""


def _sentence(finding: Finding, words: Words, chars: int | None = None, *, named: bool = False) -> str:
    """Its text as Markdown, with what it quotes as code."""
    text, quote = (" ".join(each.split()) for each in (finding.text, finding.quote))
    start = text.rfind(quote) if quote else -1
    if chars:
        text = one_line(text, chars)
    if 0 <= start < len(text):
        end = start + len(quote)
        sentence = literal(text[:start]) + code_span(text[start:end]) + literal(text[end:])
    else:
        sentence = literal(text)
    if named and finding.component:
        sentence = f"{literal(one_line(finding.component, NAME_CHARS))} · {sentence}"
    # A card, which is what gets cut, links only to changes.
    if finding.link.startswith(("http://", "https://")) and (finding.kind == "change" or not chars):
        sentence += " · " + link(words.say("diagnosis.open"), finding.link)
    return sentence


def _checked(finding: Finding, words: Words, *, named: bool = False) -> str:
    line = f"- {_sentence(finding, words, named=named)}"
    if finding.sample not in finding.text:
        line += "\n  - " + words.say("diagnosis.sample") + code_span(finding.sample)
    if not finding.check:
        return line
    check = words.say("diagnosis.check")
    return f"{line}\n  - {check}{code_span(finding.check)}"


def _bold(text: str) -> str:
    return f"**{literal(text)}**"
