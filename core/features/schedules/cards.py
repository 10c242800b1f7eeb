"""A schedule's buttons, labels and addresses."""

from core.contracts.cards import Button
from core.features.schedules.tables import ScheduleRow
from core.text.strings import Language, strings

PATH = "/schedules"
HOOK_PATH = "/hooks/schedules"
LABELS = {
    "run": "schedules.run",
    "pause": "schedules.pause",
    "resume": "schedules.resume",
}
STATES = {
    "open": "schedules.state_open",
    "reported": "schedules.state_reported",
    "silent": "schedules.state_silent",
    "failed": "schedules.state_failed",
    "stopped": "schedules.state_stopped",
    "skipped": "schedules.state_skipped",
    "ended": "schedules.state_ended",
}
TRIGGERS = {"clock": "schedules.by_clock", "person": "schedules.by_person", "http": "schedules.by_http"}


def button(schedule: ScheduleRow, verb: str, language: Language) -> Button:
    return Button(
        label=strings.plain(language, LABELS[verb]),
        action=f"schedules:{verb}:{schedule.id}",
        typed=f"/schedules {verb} {schedule.id}",
    )
