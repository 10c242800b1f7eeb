"""Whether an incident recovered after a change, said no more strongly than it was seen."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

from core.contracts.cards import Tone
from core.diagnosis.figures import quantity
from core.features.incidents.signals import Signal
from core.text.formats import duration, one_line
from core.text.markdown import code_span
from core.text.strings import Language, Markdown, strings

if TYPE_CHECKING:
    from core.diagnosis.metrics.alert_signal import Level

Outcome = Literal[
    "recovered", "already_within", "partly", "unsteady", "not_recovered", "unknown", "cleared", "still_firing"
]
TONES: dict[Outcome, Tone] = {
    "recovered": "good",
    "cleared": "good",
    "not_recovered": "bad",
    "still_firing": "bad",
}


def judge(signals: Sequence[Signal], counts: Mapping[str, int], *, is_last: bool) -> Outcome | None:
    """None while it is too early to say. `counts` are of the incident's alerts, by state."""
    unrecovered = sum(count for state, count in counts.items() if state != "resolved")
    if not (read := [each for each in signals if each.had_data]):
        if not unrecovered:
            return "cleared"
        return None if not is_last else "still_firing" if counts.get("firing") else "unknown"
    is_within = all(each.is_within for each in read)
    is_steady = is_within and (not unrecovered or all(each.now and each.now.is_steady for each in read))
    covered = sum(alert.state != "resolved" for each in read for alert in each.alerts)
    if is_steady and covered >= unrecovered:
        return "recovered" if any(each.before and each.before.is_past for each in read) else "already_within"
    if not is_last:
        return None
    if any(each.now and each.now.is_past for each in read):
        return "not_recovered"
    return "partly" if is_steady else "unsteady" if is_within else "unknown"


def report(
    outcome: Outcome,
    signals: Sequence[Signal],
    counts: Mapping[str, int],
    changes: Sequence[str],
    seconds: float,
    language: Language,
) -> list[Markdown]:
    """The verdict, then what it rests on."""
    text = partial(strings.markdown, language)
    after = Markdown(", ".join(map(code_span, changes)))
    lines = [text(f"watch.{outcome}", changes=after, time=duration(seconds, language))]
    read = [each for each in signals if each.had_data]
    lines += [
        text(
            "watch.before_and_now",
            name=one_line(each.name, 100),
            before=described(each.before, language, each.now),
            now=described(each.now, language, each.before),
        )
        for each in read
    ]
    if not read:
        lines.append(text("watch.signal_unread" if signals else "watch.no_query"))
    tally = {"firing": counts.get("firing", 0), "total": sum(counts.values())}
    lines.append(text("watch.tally", **tally))
    if unsure := counts.get("unsure"):
        lines.append(text("watch.unsure", count=unsure))
    return lines


def described(level: "Level | None", language: Language, beside: "Level | None" = None) -> str:
    if level is None or level.value is None:
        return strings.plain(language, "watch.no_data" if level else "watch.unread")
    value = quantity(level.value, level.unit, beside.value if beside else None)
    return strings.plain(language, "watch.past" if level.is_past else "watch.within", value=value)
