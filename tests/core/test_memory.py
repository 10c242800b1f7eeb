"""A note's text, the budget, and what people type after /memory."""

import pytest

from core.contracts.values import Invalid
from core.features.memory.cache import BUDGET_CHARS, BUDGET_NOTES, Line, Newest
from core.features.memory.commands import Request, parse
from core.features.memory.text import cleaned


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("db\u200b-2 \u202elags\U000e0041\ufe0f\x1b", "db-2 lags"),
        ("safe" + " " * 300 + "\r\n" * 40 + "\u2800\nhidden", "safe\nhidden"),
        ("从库\u3000总是\xa0延迟", "从库 总是 延迟"),
        ("\u200b\u3164 ", ""),
    ],
)
def test_only_what_a_reader_sees_is_kept(written, kept):
    assert cleaned(written) == kept == cleaned(kept)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", Request()),
        ("List", Request()),
        ("page 2", Request(page=2)),
        ("第２页", Request(page=2)),
        ("502", Request("502")),
        ("listener homepage 2", Request("listener homepage 2")),
        ("search forget\nme page 3", Request("forget me", 3)),
        ("搜索从库", Request("从库")),
        ("Forget #12， ＃15 and 12.", Request(forget=(12, 15))),
        ("删除3、4", Request(forget=(3, 4))),
    ],
)
def test_the_command_as_people_type_it(typed, meant):
    assert parse(typed) == meant


@pytest.mark.parametrize("rest", ["", "all", "1-5", "1.5", "the 2 replicas", "9" * 10, "1 " * 21])
def test_forgetting_takes_only_numbers(rest):
    with pytest.raises(Invalid):
        parse(f"forget {rest}")


def test_a_persons_scopes_share_one_budget_and_the_rest_are_counted():
    def newest(chars):
        lines = {
            scope: [Line(id, chars, str(id)) for id in range(at, 41, 2)] for at, scope in enumerate("ab", 1)
        }
        return Newest(lines, {"a": 100, "b": 20})

    assert newest(BUDGET_CHARS // 3).within_budget(["a", "b"]) == (["38", "39", "40"], 117)
    assert len(newest(1).within_budget(["a", "b"])[0]) == BUDGET_NOTES
    assert newest(1).within_budget(["c"]) == ([], 0)
