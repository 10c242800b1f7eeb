"""What a narrative may say, and how an action item is typed."""

from datetime import UTC

import pytest

from core.features.postmortems.commands import with_owner
from core.features.postmortems.narrative import checked

RECORD = "Onset 2026-01-01 09:30:00 UTC\nTime to recover: 12 min 4 s\ncheckout: errors at 31%"


@pytest.mark.parametrize(
    "text",
    [
        "We lost 4,812 orders.",
        "We lost 4,812 orders [T1].",
        "We recommend refunding all 4,812 orders.",
        "```\nlost: 4,812 orders\n```",
        "## 4,812 orders",
        "| lost |\n|---|\n| 4,812 |",
        "建议赔付４８１２笔订单。",
        "Four thousand orders failed.",
        "约三千笔订单失败。",
        "3 pods crashed.",
        "有 3 个实例崩溃。",
        "It began at 17:45.",
        "See https://example.com/pay for more.",
    ],
)
def test_an_invented_figure_is_marked_wherever_it_stands(text):
    written, found = checked(text, RECORD, "en", UTC)
    assert found and "(unverified)" in written


def test_what_the_record_says_passes():
    text = "Errors in checkout reached 31% at 09:30 UTC. It recovered after 12 minutes."
    assert checked(text, RECORD, "en", UTC) == (text, [])


@pytest.mark.parametrize(
    ("typed", "text", "owner"),
    [
        ("Raise the pool @ann", "Raise the pool", "ann"),
        ("Raise the pool, @Ann Lee.", "Raise the pool", "Ann Lee"),
        ("@ann: raise the pool", "raise the pool", "ann"),
        ("扩容连接池＠张三", "扩容连接池", "张三"),
        ("扩容，负责人：张三", "扩容", "张三"),
        ("Raise it; Owner: the vendor", "Raise it", "the vendor"),
        ("Write to ops@example.com", "Write to ops@example.com", ""),
        ("Ask @bob about the pool", "Ask @bob about the pool", ""),
    ],
)
def test_an_owner_is_told_from_the_text(typed, text, owner):
    assert with_owner(typed) == (text, owner)


def test_a_mention_may_be_any_name():
    assert with_owner("Raise it owner: @van der Berg", ["van der Berg"]) == ("Raise it", "van der Berg")
