"""An answer whose citations could not be checked goes out, and says so."""

from datetime import UTC
from types import SimpleNamespace

import pytest

from core.agent import checking
from core.contracts.model import Reply
from core.features.incidents.conclusion import conclusion_in
from core.sessions.events import ModelReplied
from core.text.claims import check, marks


@pytest.mark.parametrize(
    ("language", "text", "shown"),
    [
        (
            "en",
            "Cause: 9352 waiters [T1][T2]. Since 10:42 [T2]. See `a[T1]`.",
            "Cause: 9352 waiters [T1][T2] (could not be checked). Since 10:42 [T2] (could not be checked). "
            "See `a[T1]`.",
        ),
        ("zh", "原因：9352 个连接在等待 [T1]。", "原因：9352 个连接在等待 [T1]（未能核对）。"),
        (
            "en",
            "Cause: it is full [T1] (could not be checked)",
            "Cause: it is full [T1] (could not be checked)",
        ),
    ],
)
async def test_each_citation_is_marked_and_no_correction_is_asked_for(monkeypatch, language, text, shown):
    monkeypatch.setattr(check, "unverified", lambda *_: 1 / 0)
    turn = SimpleNamespace(cites_results=True, results=[])
    journal = SimpleNamespace(turn=turn, earlier=[], session=SimpleNamespace(results=0), language=language)
    replied, found = await checking.checked(None, UTC, journal, ModelReplied(reply=Reply(text=text)))
    assert replied.reply.text == shown
    assert checking.correction(turn, replied, found) is None
    assert conclusion_in(text.replace(" (could not be checked)", ""), 2) and not conclusion_in(shown, 2)


def test_a_short_form_keeps_the_mark_whole():
    text = "9352 waiters [T1] (could not be checked) and more besides"
    for most in range(18, 42):
        assert "(could not be checked)" in marks.shortened(text, most)
