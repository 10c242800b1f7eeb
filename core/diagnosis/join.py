"""One ranking from the findings of all sources, joined by component."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding, Moved, Suspect

MOST_SUSPECTS, MOST_OTHER_FINDINGS = 10, 20
PROVEN = 0.8  # the weight from which a cause outranks any number of symptoms
_NAMESPACE = re.compile(r"^[\w-]+/(?=[\w.-]+$)")


def join(answers: Sequence[Evidence], inquiry: Inquiry) -> Moved:
    measured = next((each.moved for each in answers if each.moved), Moved(at=inquiry.now))
    common = common_names(answers, inquiry)
    sources = _with_logs_once([_by_component(answer.findings, common) for answer in answers])
    findings: dict[str, list[Finding]] = defaultdict(list)
    for source in sources:
        for name, own in source.items():
            findings[name] += own
    follows = _follows(answers, sources, common)
    alerting = common(inquiry.service)

    # Something is always being changed, so a change accuses only a component that is otherwise involved.
    involved = {alerting, *follows.values()}
    scores = {
        name: _score(source.get(name, []) for source in sources)
        for name, own in findings.items()
        if any(each.weight and (each.kind != "change" or name in involved) for each in own)
    }
    by_score = sorted(scores, key=lambda name: (not _proven(findings[name]), -scores[name]))
    chains = {name: [each for each in _chain(name, follows) if each in scores] for name in by_score}
    # A follower's evidence speaks for the component that it follows, which therefore goes before it.
    ranked = list(dict.fromkeys(each for name in by_score for each in reversed(chains[name])))[:MOST_SUSPECTS]

    known = {common(suspect.name): suspect for suspect in reversed(measured.suspects)}
    suspects = [
        known.get(name, Suspect(name=name, score=0, moves=())).model_copy(
            update={
                "name": name,
                "score": round(scores[name], 3),
                "follows": chains[name][-1] if chains[name][1:] else "",
                "findings": _distinct(sorted(findings[name], key=lambda each: -each.weight)),
            }
        )
        for name in ranked
    ]
    shown = {finding.key for suspect in suspects for finding in suspect.findings if finding.key}
    others = [
        each
        for name in findings
        if name not in ranked
        for each in findings[name]
        if (each.kind == "change" or not each.weight) and each.key not in shown
    ]
    others.sort(key=lambda each: (each.component != alerting, -each.weight, abs((each.at or 0) - inquiry.at)))
    return measured.model_copy(
        update={
            "at": inquiry.now,
            "suspects": tuple(suspects),
            "other_findings": _distinct(others)[:MOST_OTHER_FINDINGS],
            "examined": max((each.examined for each in answers), default=0),
            "not_seen": tuple(part for each in answers for part in each.not_seen),
        }
    )


def common_names(answers: Sequence[Evidence], inquiry: Inquiry) -> Callable[[str], str]:
    """From any source's name for a component to its name on the card: `shop/Payments` is `payments`."""
    names = [finding.component for answer in answers for finding in answer.findings]
    namespaces: dict[str, set[str]] = defaultdict(set)
    for name in names:
        if prefix := _NAMESPACE.match(name):
            namespaces[name[prefix.end() :].casefold()].add(prefix[0].casefold())
    ours = f"{inquiry.namespace or inquiry.alert_labels.get('namespace', '')}/".casefold()

    def short(name: str) -> str:
        """Namesakes in several namespaces are different components, and only the alert's loses its prefix."""
        bare = _NAMESPACE.sub("", name)
        ambiguous = len(namespaces.get(bare.casefold(), ())) > 1
        return name if ambiguous and not name.casefold().startswith(ours) else bare

    spellings = {short(name).casefold(): short(name) for name in reversed(names)}
    return lambda name: spellings.get(short(name).casefold(), short(name))


def _by_component(findings: Iterable[Finding], common: Callable[[str], str]) -> dict[str, list[Finding]]:
    grouped: dict[str, list[Finding]] = {}
    for finding in findings:
        name = common(finding.component)
        grouped.setdefault(name, []).append(finding.model_copy(update={"component": name}))
    return grouped


def _with_logs_once(sources: list[dict[str, list[Finding]]]) -> list[dict[str, list[Finding]]]:
    """Files, pods and log servers often hold the same lines, so only the best of them counts."""

    def best(name: str) -> dict[str, list[Finding]]:
        return max(
            sources, key=lambda s: max((f.weight for f in s.get(name, []) if f.kind == "log"), default=-1)
        )

    return [
        {name: [f for f in own if f.kind != "log" or best(name) is source] for name, own in source.items()}
        for source in sources
    ]


def _score(by_source: Iterable[list[Finding]]) -> float:
    """Sources that agree add up. Many findings of one source count once, as do sources of changes alone."""
    weights, changed = [], 0.0
    for findings in by_source:
        if weight := max((each.weight for each in findings if each.kind != "change"), default=0):
            weights.append(weight)
        else:
            changed = max([changed, *(each.weight for each in findings)])
    return 1 - math.prod(1 - weight for weight in [*weights, changed])


def _proven(findings: Iterable[Finding]) -> bool:
    return any(each.kind == "cause" and each.weight >= PROVEN for each in findings)


def _follows(
    answers: Sequence[Evidence], sources: list[dict[str, list[Finding]]], common: Callable[[str], str]
) -> dict[str, str]:
    """Who follows whom, with no cycle. Where sources disagree, the earlier one stands."""
    follows: dict[str, str] = {}
    for answer, source in zip(answers, sources, strict=True):
        for follower, leader in ((common(a), common(b)) for a, b in answer.follows.items()):
            has_own_cause = any(_proven(other.get(follower, [])) for other in sources if other is not source)
            if not has_own_cause and follower not in _chain(leader, follows):
                follows.setdefault(follower, leader)
    return follows


def _chain(name: str, follows: dict[str, str]) -> list[str]:
    """The component, the one that it follows, and so on."""
    chain = [name]
    while chain[-1] in follows:
        chain.append(follows[chain[-1]])
    return chain


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The first of each change, with a link if any source had one."""
    kept: dict[str | tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.key or (finding.component, finding.text)
        first = kept.get(key, finding)
        kept[key] = first.model_copy(update={"link": first.link or finding.link})
    return tuple(kept.values())
