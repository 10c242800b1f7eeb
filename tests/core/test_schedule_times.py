"""A schedule's settings, and when its ticks fall."""

from datetime import UTC, datetime

import pytest

from bot.settings import BadSettings, load
from core.features.schedules.settings import Schedule
from core.features.schedules.tables import ScheduleRow
from tests.gateway import write_settings

USUAL = {"name": "morning", "cron": "0 9 * * *", "timezone": "UTC", "prompt": "Look", "chats": ["slack:C1"]}


def tick_after(schedule, text):
    at = ScheduleRow(**schedule.model_dump()).tick_after(datetime.fromisoformat(f"{text}Z").timestamp())
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("cron", "after", "ticks"),
    [
        ("30 2 * * *", "2026-03-28 00:00", ["03-28 01:30", "03-29 01:00", "03-30 00:30"]),
        ("30 2 * * *", "2026-10-24 00:00", ["10-24 00:30", "10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", "2026-10-25 01:10", ["10-26 01:30"]),
        ("0 * * * *", "2026-10-24 23:30", ["10-25 00:00", "10-25 01:00", "10-25 02:00"]),
        ("０\u3000９ * * Mon，FRI", "2026-01-01 00:00", ["01-02 08:00", "01-05 08:00"]),
        ("@Daily", "2026-01-01 00:00", ["01-01 23:00"]),
    ],
)
def test_ticks_in_berlin_as_utc(cron, after, ticks):
    schedule = Schedule(**USUAL | {"cron": cron, "timezone": "europe/berlin"})
    assert [(after := tick_after(schedule, after))[5:] for _ in ticks] == ticks


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"cron": "0 25 * * *"}, "schedules.1.cron: '0 25 * * *' has a bad hour"),
        ({"cron": "0 0 9 * * ?"}, "schedules.1.cron: '0 0 9 * * ?' does not have five fields"),
        ({"cron": "0 9 30 2 *"}, "schedules.1.cron: '0 9 30 2 *' has a bad day-of-month"),
        ({"timezone": "Beijing"}, "schedules.1.timezone: 'Beijing' is not a time zone"),
        ({"timezone": None}, "schedules.1.timezone: is required"),
        ({"chats": ["C1"]}, "schedules.1.chats.0: must be PLATFORM:CHAT"),
        ({"chats": []}, "schedules.1.chats: must name a chat"),
        ({"name": "Morning"}, "schedules: more than one has the name 'morning'"),
    ],
)
def test_a_bad_one_stops_the_start(tmp_path, change, line):
    write_settings(file := tmp_path / "sitrep.toml", {"schedules": [USUAL, USUAL | {"name": "b"} | change]})
    with pytest.raises(BadSettings) as refused:
        load(file)
    assert str(refused.value).startswith(line)
