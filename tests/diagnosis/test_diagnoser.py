"""Asking several sources at once."""

import asyncio
from types import SimpleNamespace

from core.contracts.evidence import Evidence, Inquiry, SourceFailed
from core.contracts.findings import Finding
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.settings import Diagnosis
from core.text.redaction import Redactor

NOW, SECRET = 1_767_235_320, "correct-horse-battery"
INQUIRY = Inquiry(at=NOW, now=NOW, service="shop", seconds=0.05)


def source(name, answer):
    async def examine(_):
        if isinstance(answer, Exception):
            raise answer
        return answer or await asyncio.Event().wait()

    return SimpleNamespace(name=name, examine=examine)


def environment(*sources):
    return SimpleNamespace(metrics=None, evidence=sources)


def change(key, ago):
    return Finding(component="shop", kind="change", text=key, key=key, at=NOW - ago, weight=0.3)


async def test_each_source_that_fails_or_is_slow_is_named_and_the_rest_is_redacted():
    found = Evidence(findings=[Finding(component="shop", kind="log", text=SECRET, weight=0.5)], examined=1)
    sources = environment(
        source("logs", found),
        source("slow", None),
        source("refused", SourceFailed(f"bad {SECRET}")),
        source("broken", KeyError()),
    )
    moved, _ = await Diagnoser(Diagnosis(), Redactor([SECRET])).run(sources, INQUIRY)
    assert ([each.name for each in moved.suspects], moved.seen) == (["shop"], ("logs",))
    assert [each.source for each in moved.not_seen] == ["slow", "refused", "broken"]
    assert SECRET not in moved.model_dump_json()


async def test_changes_alone_come_once_and_in_order_even_if_an_observer_fails():
    async def observe(*_):
        raise KeyError

    stored = source("stored", Evidence(findings=[change("b", 60), change("too old", 9000)]))
    diagnoser = Diagnoser(Diagnosis(), Redactor([]), [lambda _: stored], [observe])
    git = source("git", Evidence(findings=[change("b", 60), change("a", 600)]))
    found = await diagnoser.changes(environment(git), INQUIRY, NOW - 3600)
    assert [each.text for each in found.findings] == ["a", "b"]
