import pytest

from core.text.durations import seconds_in

MINUTES = {
    120: ["2h", "2 H", "２ｈ", "2hrs", "for 2 hours", "two hours.", "2小时", "两个小时", "2个钟头", "120m"],
    90: ["1.5h", "1,5h", "1h30", "1h 30m", "1 hour and 30 minutes", "an hour and a half", "一个半小时"],
    30: ["30 min", "half an hour", "半小时", "半个小时", "三十分钟", "30分"],
    1440: ["1d", "a day", "一天", "二十四小时"],
}


@pytest.mark.parametrize(("text", "minutes"), [(text, n) for n, texts in MINUTES.items() for text in texts])
def test_a_length_as_people_type_it(text, minutes):
    assert seconds_in(text) == minutes * 60


@pytest.mark.parametrize(
    "text", ["", "30", "-2h", "2 months", "500ms", "1,000m", "2h or 3h", "forever", "ah"]
)
def test_anything_else_is_no_length(text):
    assert seconds_in(text) is None
