"""A name with a question after it, and the language of a title."""

import pytest

from core.text.syntax import is_chinese, leading_name

NAMES = ["prod", "prod eu", "生产", "生产二区"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("prod why is it slow?", ("prod", "why is it slow?")),
        ("`Ｐrod`, Why?\nAnd since when?", ("prod", "Why?\nAnd since when?")),
        ("prod为什么慢？", ("prod", "为什么慢？")),
        ("生产，为什么慢", ("生产", "为什么慢")),
        ("prod eu: /var is full", ("prod eu", "/var is full")),
        ("prod .env is missing", ("prod", ".env is missing")),
        ("生产二区", ("生产二区", "")),
        ("prod.", ("prod", "")),
        *((text, None) for text in ("production why", "prod-us why", "prod.us", "生产三区", "why prod")),
    ],
)
def test_the_longest_whole_name_is_taken(text, found):
    assert leading_name(text, NAMES) == found


def test_a_name_in_another_language_does_not_decide_a_titles():
    assert is_chinese("下单变慢") and is_chinese("checkout-api 变慢")
    assert not any(map(is_chinese, ["slow checkout, says 张三", "決済が遅い", "502"]))
