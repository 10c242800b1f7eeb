"""`/tasks`: what runs beside the conversation, its output, and stopping it."""

import re
import time
from dataclasses import dataclass
from typing import get_args

from core.contracts.cards import Button, Card
from core.contracts.messages import Message, Tap
from core.contracts.tasks import Group
from core.contracts.tools import Environments
from core.contracts.values import Refused
from core.delivery.platforms import Platforms
from core.features.tasks import ending, output, records
from core.features.tasks.ending import TaskEnding
from core.features.tasks.tables import TaskRow
from core.intake.arrival import Arrival
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.post_cards import CardPoster
from core.text.formats import duration, fold, one_line
from core.text.markdown import code_block, code_span
from core.text.strings import strings

MOST_ENDED, MOST_BUTTONS = 5, 5
LINE_CHARS, TAIL_CHARS, TAIL_LINES = 100, 1500, 20

_NUMBER = re.compile(r"#?(\d{1,6})\.?")
_STOP = re.compile(r"(?:stop|cancel|停止|取消)\s*#?(\d{1,6})\.?")


@dataclass(frozen=True, eq=False)
class TaskCommands:
    platforms: Platforms
    environments: Environments
    ending: TaskEnding
    poster: CardPoster

    def tasks(self, arrival: Arrival, _: Message, argument: str) -> None:
        own = records.grouped(arrival.tx, arrival.session) if arrival.session else []
        others = records.left_behind(arrival.tx, arrival.place, arrival.session)
        # Those of other sessions that have ended are not shown, but count, so that no number moves.
        found = sorted([*own, *others], key=lambda each: each[1].started_at)
        hidden = {row.id for group, row in others if group == "ended"}
        if len(found) == len(hidden):
            raise Refused("tasks.none")
        if not argument:
            readable = {row.id for _, row in found if self._may_read(arrival, row)}
            shown = [(number, each) for number, each in enumerate(found, 1) if each[1].id not in hidden]
            _show(arrival, shown, readable)
        elif (typed := _NUMBER.fullmatch(fold(argument))) and 1 <= int(typed[1]) <= len(found):
            self._show_output(arrival, int(typed[1]), found[int(typed[1]) - 1][1])
        elif (typed := _STOP.fullmatch(fold(argument))) and 1 <= int(typed[1]) <= len(found):
            self._stop(arrival, found[int(typed[1]) - 1][1])
        else:
            raise Refused("tasks.stop_which", most=len(found))

    def _may_read(self, arrival: Arrival, row: TaskRow) -> bool:
        return rights.may_use_tools(arrival.person, self.environments.owner_of(row.origin.environment))

    def _show_output(self, arrival: Arrival, number: int, row: TaskRow) -> None:
        if not self._may_read(arrival, row):
            raise Refused("tasks.not_readable", environment=row.origin.environment)
        last_check = row.timeline[-1].text if row.timeline else ""
        text = last_check if row.job.kind == "monitor" else output.of(row)
        tail = "\n".join(text[-TAIL_CHARS:].split("\n")[-TAIL_LINES:])
        parts = [_line(arrival, number, row), code_block(tail) if tail else arrival.text("tasks.no_output")]
        parts += [arrival.text("tasks.only_the_end")] * (tail != text)
        arrival.show(Card(language=arrival.language, body="\n\n".join(parts)))

    def tap_stop(self, arrival: Arrival, _: Tap, subject: str) -> None:
        command_id, _colon, id = subject.partition(":")
        arrival.return_to(command_id)
        if not (rows := arrival.tx.rows(TaskRow, id=id)) or not self._is_here(arrival, rows[0]):
            raise Refused("commands.unknown_button")
        self._stop(arrival, rows[0])

    def _is_here(self, arrival: Arrival, row: TaskRow) -> bool:
        here = arrival.session is not None and arrival.session.id == row.session_id
        return here or self.poster.is_shown_in(arrival.tx, row.session_id, row.turn_id, arrival.place)

    def _stop(self, arrival: Arrival, row: TaskRow) -> None:
        session = arrival.session = sessions.lock(arrival.tx, row.session_id)
        self.ending.stop(arrival.tx, session, row.id, arrival.person)
        place = arrival.place
        gets_notice = not self.platforms.is_page(place) and self.poster.is_shown_in(
            arrival.tx, session.id, row.turn_id, place
        )
        if row.job.kind == "agent" or not gets_notice:
            arrival.say("tasks.stopped", task=ending.named(row.job), name=arrival.person.name)


def _show(arrival: Arrival, numbered: list[tuple[int, tuple[Group, TaskRow]]], readable: set[str]) -> None:
    parts = []
    for group in get_args(Group):
        lines = [
            _line(arrival, number, row) + _last_output(row) * (row.id in readable)
            for number, (its, row) in numbered
            if its == group
        ]
        if lines:
            shown = lines[-MOST_ENDED:] if group == "ended" else lines
            parts += [arrival.text(f"tasks.group_{group}", count=len(lines)), "\n".join(shown)]
    buttons = [
        Button(
            label=strings.plain(arrival.language, "tasks.stop", number=number),
            action=f"task:{arrival.row.id}:{row.id}",
            typed=f"/tasks stop {number}",
        )
        for number, (_, row) in numbered
        if row.state == "running"
    ]
    parts += [arrival.text("tasks.how_to_stop")] if buttons else []
    arrival.show(
        Card(language=arrival.language, body="\n\n".join(parts), buttons=tuple(buttons[-MOST_BUTTONS:]))
    )


def _line(arrival: Arrival, number: int, row: TaskRow) -> str:
    took = duration((row.ended_at or time.time()) - row.started_at, arrival.language)
    name = ending.named(row.job)
    hits = f" · {arrival.text('tasks.hit_count', count=row.hits.count)}" if row.hits else ""
    return f"- \\#{number} {name} · {ending.heading(row, arrival.language)} · {took}{hits}"


def _last_output(row: TaskRow) -> str:
    line = one_line(row.output.rpartition("\n")[2], LINE_CHARS) if row.state == "running" else ""
    return line and f"\n  {code_span(line)}"
