"""`/schedules`: listing schedules in a chat, and acting on one."""

import math
import re
import time
from dataclasses import dataclass

from core.contracts.cards import Button, Card, Link
from core.contracts.messages import Message, Tap
from core.contracts.values import Forbidden, Invalid, NotFound, Refused
from core.features.schedules import cards, runs
from core.features.schedules.control import Action, Control
from core.features.schedules.records import Records, history
from core.features.schedules.tables import Run, ScheduleRow
from core.intake.arrival import Arrival
from core.text.formats import fold
from core.text.markdown import code_block, code_span, literal
from core.text.redaction import Redactor
from core.text.strings import strings

PAGE_SCHEDULES = 10
RUNS_SHOWN = 5
QUOTES = "\"'`“”‘’「」"

VERBS: dict[str, Action | None] = {
    **dict.fromkeys(("run", "运行", "执行"), "run"),
    **dict.fromkeys(("pause", "暂停"), "pause"),
    **dict.fromkeys(("resume", "恢复"), "resume"),
    **dict.fromkeys(("remove", "delete", "删除"), "remove"),
    **dict.fromkeys(("token", "令牌"), "token"),
    **dict.fromkeys(("revoke", "吊销"), "revoke"),
    **dict.fromkeys(("show", "history", "查看", "历史"), None),
}
DONE: dict[Action, str] = {
    "run": "schedules.started",
    "pause": "schedules.paused",
    "resume": "schedules.resumed",
    "remove": "schedules.removed",
    "revoke": "schedules.revoked",
}
_VERB = re.compile(rf"({'|'.join(VERBS)})(?:(?<![a-z])|(?![a-z0-9_-])) ?(.*)")
_LIST = re.compile(r"(?:list|列表)? ?(?:page ([1-9][0-9]{0,3}))?")


def parse(argument: str) -> tuple[Action | None, str]:
    """What to do, and to which. No action means to show it."""
    text = _folded(argument)
    found = _VERB.fullmatch(text)
    return (VERBS[found[1]], _folded(found[2])) if found else (None, text)


def _folded(text: str) -> str:
    return " ".join(fold(text).split()).strip(QUOTES + " ")


@dataclass(frozen=True, eq=False)
class SchedulesCommand:
    records: Records
    control: Control
    redactor: Redactor

    def run(self, arrival: Arrival, _: Message, argument: str) -> None:
        shown = self._shown_here(arrival)
        # A name may begin with a verb, as "run checks" does.
        action, name = (None, _folded(argument)) if _named(shown, _folded(argument)) else parse(argument)
        if action is None and not _named(shown, name) and (listing := _LIST.fullmatch(name)):
            self._list(arrival, shown, int(listing[1] or 1))
        else:
            self._act(arrival, _one(arrival, shown, name), action)

    def tap(self, arrival: Arrival, _: Tap, subject: str) -> None:
        verb, _colon, id = subject.partition(":")
        if verb not in cards.LABELS:
            raise Refused("commands.unknown_button")
        self._act(arrival, _one(arrival, self._shown_here(arrival), id), VERBS[verb])

    def _shown_here(self, arrival: Arrival) -> list[ScheduleRow]:
        """Where others read along, only those that post there or are open to everyone."""
        person, place = arrival.person, arrival.place
        if person.outsider:
            raise Forbidden("schedules.guests")
        is_alone = place.direct
        if arrival.platforms.is_page(place) and (session := arrival.session):
            is_alone = session.audience == "creator" and not session.share_nonce
        has_guests = arrival.directory.admits_guests(place)
        return [
            each
            for each in self.records.all(arrival.tx)
            if self.records.may_read(person, each, place)
            and (is_alone or each.posts_to(place) or (each.audience == "everyone" and not has_guests))
        ]

    def _act(self, arrival: Arrival, schedule: ScheduleRow, action: Action | None) -> None:
        if action is None:
            self._show(arrival, schedule)
        elif action == "token":
            self._send_token(arrival, schedule)
        else:
            self._do(arrival, schedule, action)
            done = arrival.text(
                DONE[action], name=schedule.name, at=schedule.clock(schedule.tick_after(time.time()))
            )
            arrival.show(Card(language=arrival.language, body=done, footer=arrival.person.name))

    def _do(self, arrival: Arrival, schedule: ScheduleRow, action: Action) -> str:
        place = f"{arrival.place.platform}:{arrival.place.chat}"
        return self.control.act(arrival.tx, arrival.person, schedule.key, action, place)

    def _send_token(self, arrival: Arrival, schedule: ScheduleRow) -> None:
        """Never where another could read it."""
        is_page, here = arrival.platforms.is_page(arrival.place), arrival.place.direct
        place = arrival.place if here else arrival.platform.direct_place(arrival.inbound.sender.id)
        if is_page or place is None:
            raise Refused("schedules.token_elsewhere")
        token = self._do(arrival, schedule, "token")
        url = f"{arrival.config.public_url}{cards.HOOK_PATH}/{schedule.id}"
        call = code_block(f"curl -X POST -H 'Authorization: Bearer {token}' {url}")
        head = arrival.text("schedules.token", name=schedule.name)
        summary = runs.label(schedule.name, arrival.language)
        card = Card(language=arrival.language, body=f"{head}\n\n{call}", summary=summary)
        reply = arrival.inbound.reply_token if here else ""
        arrival.outbox.put(
            arrival.tx, place, f"token:{arrival.row.id}", card, reply_token=reply, confidential=True
        )
        if not here:
            arrival.say("schedules.token_sent")

    def _list(self, arrival: Arrival, shown: list[ScheduleRow], page: int) -> None:
        pages = max(math.ceil(len(shown) / PAGE_SCHEDULES), 1)
        page = min(page, pages)
        parts = [
            f"**{literal(each.name)}** · {_facts(arrival, each)}"
            + "".join(f"\n\n{_run(arrival, each, run)}" for run in history(arrival.tx, each, 1))
            for each in shown[(page - 1) * PAGE_SCHEDULES : page * PAGE_SCHEDULES]
        ]
        if page < pages:
            parts.append(arrival.text("schedules.more", page=page + 1, pages=pages))
        parts.append(arrival.text("schedules.how" if shown else "schedules.none"))
        buttons = self._buttons(arrival, shown[0]) if len(shown) == 1 else ()
        arrival.show(
            Card(language=arrival.language, body="\n\n".join(parts), buttons=buttons, link=_link(arrival))
        )

    def _show(self, arrival: Arrival, schedule: ScheduleRow) -> None:
        past = "\n".join(_run(arrival, schedule, run) for run in history(arrival.tx, schedule, RUNS_SHOWN))
        prompt = code_block(self.redactor.redact(schedule.prompt))
        card = Card(
            language=arrival.language,
            title=runs.label(schedule.name, arrival.language),
            body="\n\n".join([_facts(arrival, schedule), prompt, past or arrival.text("schedules.no_runs")]),
            buttons=self._buttons(arrival, schedule),
            footer=" · ".join(filter(None, [schedule.environment, schedule.team, schedule.id])),
            link=_link(arrival),
        )
        arrival.show(card)

    def _buttons(self, arrival: Arrival, schedule: ScheduleRow) -> tuple[Button, ...]:
        """Removing is typed, since a slip of the thumb could not be undone."""
        verbs = ["run", *["resume" if schedule.paused else "pause"] * bool(schedule.maker)]
        return tuple(cards.button(schedule, verb, arrival.language) for verb in verbs)


def _named(schedules: list[ScheduleRow], name: str) -> list[ScheduleRow]:
    return [each for each in schedules if name in (each.id, _folded(each.name))]


def _one(arrival: Arrival, shown: list[ScheduleRow], name: str) -> ScheduleRow:
    if not name:
        raise Invalid("schedules.how")
    named = _named(shown, name)
    named = [each for each in named if each.posts_to(arrival.place)] or named
    if len(named) > 1:
        raise Invalid("schedules.which", ids=", ".join(f"{each.id} ({each.cron})" for each in named))
    if not named:
        raise NotFound("schedules.not_found")
    return named[0]


def _facts(arrival: Arrival, schedule: ScheduleRow) -> str:
    upcoming = arrival.text("schedules.next", at=schedule.clock(schedule.tick_after(time.time())))
    facts = [
        code_span(schedule.cron),
        arrival.text("schedules.on_hold") if schedule.paused else upcoming,
        *[arrival.text("schedules.silent")] * schedule.silent,
        literal(schedule.maker.name) if schedule.maker else arrival.text("schedules.from_file"),
    ]
    return " · ".join(facts)


def _run(arrival: Arrival, schedule: ScheduleRow, run: Run) -> str:
    state, by = arrival.text(cards.STATES[run.state]), arrival.text(cards.TRIGGERS[run.started_by])
    url = arrival.config.session_url(run.session_id)
    return f"- [{literal(schedule.clock(run.at))}]({url}) · {state} · {by}"


def _link(arrival: Arrival) -> Link:
    return Link(
        label=strings.plain(arrival.language, "schedules.manage"), url=arrival.config.public_url + cards.PATH
    )
