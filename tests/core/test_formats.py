import pytest

from core.text.formats import listed, sentences, shorten


@pytest.mark.parametrize(
    ("names", "language", "shown"),
    [
        ("ab", None, "a, b"),
        ("abc", None, "a, b, …"),
        ("ab", "zh", "a、b"),
        ("abcde", "en", "a, b and 3 more"),
        ("abc", "zh", "a、b 及另外 1 个"),
    ],
)
def test_a_list_shows_that_names_were_left_out(names, language, shown):
    assert listed(list(names), 2, language) == shown


def test_the_ellipsis_counts_towards_the_limit():
    assert (shorten("abcd", 4), shorten("abcde", 4)) == ("abcd", "abc…")


@pytest.mark.parametrize(
    ("parts", "joined"),
    [
        (["It fell.", "", "It rose."], "It fell. It rose."),
        (["", "已恢复。", "要继续吗？", "原因：", "db-1"], "已恢复。要继续吗？原因：db-1"),
        (["它说“满了。”", "请重试。", ""], "它说“满了。”请重试。"),
        (["**已恢复。**", "请确认。"], "**已恢复。** 请确认。"),  # or the bold would not end
    ],
)
def test_no_space_follows_chinese_punctuation(parts, joined):
    assert sentences(*parts) == joined
