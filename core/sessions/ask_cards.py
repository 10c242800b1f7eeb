"""The card of an ask, open or settled. An approval's shows the exact call, then the agent's words."""

import json
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Literal

import regex

from core.contracts.cards import Button, Card, Input, Tone
from core.contracts.platform import Capabilities
from core.contracts.questions import Change, FormField, Question
from core.contracts.tasks import MONITOR, OWN_AGENT, Watch
from core.contracts.tools import Grant
from core.sessions.events import AlwaysAllowPending, AskOpened, AskResolved
from core.sessions.turn import Turn
from core.text.claims.marks import shortened
from core.text.formats import duration, listed, local_time, one_line
from core.text.markdown import code_block, code_span, literal
from core.text.strings import Language, Markdown, strings

WHOLE_ON_ANY_CARD_BYTES = 1000
MOST_NAMES = 8
EXPLANATION_CHARS = 300  # of a reason or an undo, so that the command stays in view
TONES: dict[str, Tone] = {
    "allowed": "good",
    "always": "good",
    "answered": "good",
    "authorised": "good",
    "denied": "bad",
}
CONTROLS: dict[str, Literal["text", "one", "switch"]] = {"text": "text", "list": "one", "switch": "switch"}

_UNSEEN = regex.compile(r"(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]")


def exact(change: Change) -> str:
    if command := change.command:
        return command
    if change.lasting and change.arguments.keys() == {"name", "text"}:  # a document, which JSON would garble
        return "{name}\n\n{text}".format_map(change.arguments)
    values = list(change.arguments.values())
    lone_text = len(values) == 1 and isinstance(values[0], str)
    if change.environment.startswith("mcp:"):  # where a lone value could be any of several arguments
        lone_text = False
    return values[0] if lone_text else json.dumps(change.arguments, ensure_ascii=False, indent=1)


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: f"⟦U+{ord(found[0]):04X}⟧", text)


def gist(asked: AskOpened) -> str:
    """What it is about, in one plain line."""
    subject = asked.subject
    if isinstance(subject, Question):
        return one_line(subject.title, 100)
    if isinstance(subject, Grant):
        return subject.resource
    return f"{subject.environment} · {one_line(visible(exact(subject)), 100)}"


def offers_always(asked: AskOpened) -> bool:
    """Only for what a person has surely seen whole and as it is."""
    if not isinstance(asked.subject, Change) or asked.subject.lasting:
        return False
    text = exact(asked.subject)
    return visible(text) == text and not _is_long(text)


def _is_long(text: str) -> bool:
    return len(text.encode()) > WHOLE_ON_ANY_CARD_BYTES or text.count("\n") >= 20


@dataclass(frozen=True)
class AskCard:
    turn: Turn
    asked: AskOpened
    language: Language
    can: Capabilities
    pings: tuple[str, ...]
    zone: tzinfo = UTC

    def build(self) -> Card:
        resolved = self.turn.resolution_of(self.asked)
        return self._resolved(resolved) if resolved else self._open()

    def _open(self) -> Card:
        asked = self.asked
        title = self._plain("asks.title_approval" if asked.needs_approver else "asks.title_question")
        summary = f"{title}: {gist(self.asked)}"
        if isinstance(asked.subject, Grant):
            title = summary = self._plain("asks.title_grant", resource=asked.subject.resource)
        inputs = self._inputs()
        if not all(each.kind in self.can.inputs for each in inputs):
            inputs = ()
        # "30 min", not "30 min 0 s"
        lapses = regex.sub(r" 0 \D+$", "", duration(round(asked.expires_at - asked.at), self.language))
        at = local_time(asked.expires_at, self.zone, "%Y-%m-%d %H:%M:%S")
        notes = [self._plain("asks.lapses", time=lapses, at=at)]
        return Card(
            kind="ask",
            language=self.language,
            tone="attention",
            pings=self.pings,
            title=title,
            body="\n\n".join([*self._source(), self._subject(), *self._listing(), self._how_to_type()]),
            inputs=inputs,
            buttons=self._buttons(can_send=bool(inputs)),
            footer=" · ".join(notes + [self._plain("asks.many_asks")] * asked.last_ping),
            summary=summary,
        )

    def _resolved(self, resolved: AskResolved) -> Card:
        title = self._plain(
            f"asks.resolved_{resolved.outcome}", name=resolved.by.name if resolved.by else "Sitrep"
        )
        answer = [literal("→ " + resolved.answer.replace("\n", "\n→ "))] if resolved.answer else []
        return Card(
            kind="settled",
            language=self.language,
            tone=TONES.get(resolved.outcome, "plain"),
            title=title,
            body="\n\n".join([*self._source(), self._subject(), *answer]),
            summary=" → ".join(
                filter(None, [f"{title}: {gist(self.asked)}", one_line(resolved.answer, 200)])
            ),
        )

    def _source(self) -> list[str]:
        via = self.asked.via
        lines: list[str] = [self._text("asks.of_subagent", title=via.title)] if via else []
        agent = self._remote_agent()
        return lines + ([self._text("turn.from_remote_agent", agent=agent)] if agent else [])

    def _remote_agent(self) -> str | None:
        via = self.asked.via
        agent = via.dispatch.agent if via and via.dispatch else self.turn.start.agent
        return None if agent == OWN_AGENT else agent

    def _subject(self) -> str:
        subject = self.asked.subject
        if isinstance(subject, Question):
            if subject.kind != "permission":
                return literal(subject.title)
            effect = "asks.go_ahead_remote" if self._remote_agent() else "asks.go_ahead"
            return literal(visible(subject.title)) + "\n\n" + self._text(effect)
        name = self.turn.start.author.name
        if isinstance(subject, Grant):
            needs = "asks.needs_key" if subject.kind == "key" else "asks.needs_oauth"
            return self._text(needs, resource=subject.resource, name=name)
        text = exact(subject)
        head = literal(subject.lasting) or self._text(
            "asks.change", tool=Markdown(code_span(subject.tool)), environment=subject.environment, name=name
        )
        notes = [self._text("asks.hidden_characters")] if visible(text) != text else []
        if _is_long(text):
            notes.append(self._text("asks.long_command", length=f"{len(text):,}"))
        return "\n\n".join(
            [head, code_block(visible(text)), *self._how_it_runs(subject), *notes, *self._explanation()]
        )

    def _explanation(self) -> list[str]:
        """Plain text, one line each, so that it can pose as neither a command nor a sentence of Sitrep's."""
        given = self.asked.explanation
        said = {"reason": given.reason, "undo": given.undo}
        said = {what: visible(" ".join(text.split())) for what, text in said.items() if text}
        lines = [
            "> " + self._text(f"asks.{what}", text=shortened(text, EXPLANATION_CHARS))
            for what, text in said.items()
        ]
        is_cut = any(len(text) > EXPLANATION_CHARS for text in said.values())
        head = self._text("asks.explanation_cut" if is_cut else "asks.explanation")
        return [head, "\n>\n".join(lines)] if lines else []

    def _how_it_runs(self, change: Change) -> list[str]:
        """A command's other arguments, which are approved with it."""
        if not change.command:
            return []
        rest = {name: value for name, value in change.arguments.items() if name != "command"}
        if change.tool == MONITOR.name:
            watch = Watch.model_validate(change.arguments)
            every, deadline, held = map(
                self._span, (watch.every_seconds, watch.deadline_seconds, watch.for_seconds)
            )
            key = "asks.repeats_until_held" if watch.for_seconds else "asks.repeats"
            key = "asks.repeats_after_hits" if watch.repeat else key
            return [self._text(key, every=every, deadline=deadline, held=held)]
        lines: list[str] = [self._text("asks.in_background")] if rest.pop("run_in_background", False) else []
        return lines + [literal(visible(f"{name}: {value}")) for name, value in rest.items()]

    def _span(self, seconds: int) -> str:
        """Never rounded, as `duration` may be."""
        if seconds % 60:
            return self._plain("asks.seconds", count=seconds)
        if seconds % 3600:
            return self._plain("asks.minutes", count=seconds // 60)
        return self._plain("asks.hours", count=seconds // 3600)

    def _listing(self) -> list[str]:
        subject = self.asked.subject
        if isinstance(subject, Grant):
            how = "asks.give_key" if subject.kind == "key" else "asks.give_oauth"
            return [self._text(how, url=Markdown(subject.help_url))]
        if not isinstance(subject, Question) or subject.kind not in ("choice", "form"):
            return []
        lines = [one_line(option, 200) for option in subject.options] or [
            self._field(f) for f in subject.fields
        ]
        return ["\n".join(f"{number}. {literal(line)}" for number, line in enumerate(lines, 1))]

    def _field(self, field: FormField) -> str:
        takes = " / ".join(field.options) or (self._plain("asks.on_off") if field.type == "switch" else "")
        notes = "; ".join(filter(None, [takes, self._plain("asks.is_required") if field.required else ""]))
        return one_line(f"{field.label} ({notes})" if notes else field.label, 2000)

    def _how_to_type(self) -> str:
        asked, subject = self.asked, self.asked.subject
        who = listed([person.name for person in asked.answerers], MOST_NAMES, self.language)
        in_chat = "asks.type_direct" if self.turn.start.message.place.direct else "asks.type_group"
        lead = self._text("asks.type_page" if self.can.session_pages else in_chat, names=who)
        if isinstance(subject, Change) or subject.kind == "permission":
            return self._text("asks.type_permission", lead=lead, code=Markdown(asked.code))
        if isinstance(subject, Grant):
            return self._text("asks.type_grant", lead=lead, code=Markdown(asked.code))
        kind = "many" if subject.kind == "choice" and subject.multiple else subject.kind
        return self._text(f"asks.type_{kind}", lead=lead, most=subject.max_chars, code=Markdown(asked.code))

    def _inputs(self) -> tuple[Input, ...]:
        subject, label = self.asked.subject, self._plain("asks.your_answer")
        if not isinstance(subject, Question):
            return ()
        if subject.kind == "text":
            return (
                Input(name="answer", label=label, kind="text", required=True, max_chars=subject.max_chars),
            )
        if subject.kind == "choice" and subject.multiple:
            return (
                Input(
                    name="answer", label=self._plain("asks.pick_any"), kind="many", options=subject.options
                ),
            )
        return tuple(
            Input(
                name=f"f{place}",
                label=field.label,
                kind=CONTROLS[field.type],
                options=field.options,
                required=field.required and field.type != "switch",
                max_chars=subject.max_chars,
            )
            for place, field in enumerate(subject.fields)
        )

    def _buttons(self, *, can_send: bool) -> tuple[Button, ...]:
        subject, code, action = self.asked.subject, self.asked.code, f"ask:{self.asked.id}"
        if isinstance(subject, Change) or subject.kind == "permission":
            armed = any(each.ask == self.asked.id for each in self.turn.all(AlwaysAllowPending))
            always = self._plain("asks.always_again" if armed else "asks.always")
            return (
                Button(
                    label=self._plain("asks.allow"),
                    action=f"{action}:allow",
                    style="primary",
                    typed=f"/allow {code}",
                ),
                *[Button(label=always, action=f"{action}:always", typed=f"/allow {code} always")]
                * offers_always(self.asked),
                Button(
                    label=self._plain("asks.deny"),
                    action=f"{action}:deny",
                    style="danger",
                    typed=f"/deny {code}",
                ),
            )
        skip = Button(label=self._plain("asks.skip"), action=f"{action}:skip", typed=f"/answer {code} skip")
        if isinstance(subject, Grant):
            return (skip,)
        picks = [
            Button(
                label=one_line(option, 40), action=f"{action}:{place}", typed=f"/answer {code} #{place + 1}"
            )
            for place, option in enumerate(() if subject.multiple else subject.options)
        ]
        send = Button(label=self._plain("asks.send"), action=f"{action}:send", style="primary", submits=True)
        return (*picks, *[send] * can_send, skip)

    def _plain(self, key: str, **values: object) -> str:
        return strings.plain(self.language, key, **values)

    def _text(self, key: str, **values: object) -> Markdown:
        return strings.markdown(self.language, key, **values)
