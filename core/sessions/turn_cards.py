"""What the chat shows of a turn: a pure function of its events and the time."""

from collections import Counter

from core.contracts.cards import Button, Card, Tone
from core.contracts.config import Config
from core.contracts.model import Reply
from core.sessions.ask_cards import exact, visible
from core.sessions.events import (
    AskOpened,
    Compacted,
    Compacting,
    ModelReplied,
    NotCompacted,
    RemoteProgress,
    TaskStarted,
    Todo,
    TurnEnded,
)
from core.sessions.turn import Turn
from core.text.formats import duration, one_line
from core.text.markdown import code_block, code_span, literal, tail
from core.text.strings import Language, Markdown, strings

DRAFT_BYTES = 1200
MOST_STEPS_SHOWN = 8
MARKS = {"pending": "○", "in_progress": "▸", "completed": "✓", "cancelled": "✕"}
TONES: dict[str, Tone] = {"capped": "attention", "failed": "bad"}


def of_turn(
    turn: Turn, language: Language, config: Config, now: float, *, at_once: bool, has_lead: bool = False
) -> dict[str, Card]:
    """The turn's messages, by name. A quick answer takes the live card's place.

    `at_once` is for a chat where the live card is also the receipt. `has_lead` says that a feature puts
    something above the answer, which even a replaced turn must show.
    """
    live, has_asked = f"turn:{turn.id}", turn.last(AskOpened) is not None
    dispatched = any(each.job.dispatch for each in turn.in_step(TaskStarted))
    if turn.paused and (turn.open_asks or not dispatched):
        state = "approval" if turn.open_approvals else "waiting"
        return {
            live: _folded(turn, state, language, now).model_copy(
                update={"buttons": (_stop(turn.id, language),)}
            )
        }
    if turn.end is None:
        due = turn.worked_seconds(now) >= config.progress.card_after_seconds or (at_once and not has_asked)
        due = due or turn.paused
        return {live: _progress(turn, language, now)} if due else {}
    folded = {live: _folded(turn, turn.end.outcome, language, now)}
    if turn.was_replaced and not has_lead:
        return folded
    answer = ending(turn, turn.end, language)
    limit = "turn.barred" if turn.start.barred else "turn.side_turn" if turn.start.beside else ""
    limited = limit and strings.plain(language, limit, environment=turn.start.environment)
    if has_asked or turn.commentary or now - turn.start.at > config.progress.fold_after_seconds:
        # An edit notifies nobody, and by now its author has looked away, or further down.
        return folded | {f"answer:{turn.id}": answer.model_copy(update={"footer": limited})}
    footer = " · ".join(filter(None, [limited, _paused_step(turn, language)]))
    return {live: answer.model_copy(update={"footer": footer})}


def unknown_outcome(turn: Turn, index: int, language: Language) -> Card:
    change = turn.change(index)
    body = strings.markdown(language, "turn.unknown", environment=change.environment)
    title = strings.plain(language, "turn.unknown_title")
    return Card(
        language=language, tone="bad", title=title, body=f"{body}\n\n{code_block(visible(exact(change)))}"
    )


def heard(turn_id: str, language: Language) -> Card:
    """The live card before the turn has begun, for a platform that has no other receipt."""
    title = strings.plain(language, "turn.working")
    return Card(
        kind="progress", language=language, tone="working", title=title, buttons=(_stop(turn_id, language),)
    )


def step_of(plan: tuple[Todo, ...], language: Language) -> tuple[str, Todo] | None:
    """ "Step 2 of 4", and that step, unless the plan is done."""
    steps = [todo for todo in plan if todo.status != "cancelled"]
    for status in ("in_progress", "pending"):
        for number, todo in enumerate(steps, 1):
            if todo.status == status:
                return strings.plain(language, "turn.step", number=number, total=len(steps)), todo
    return None


def _progress(turn: Turn, language: Language, now: float) -> Card:
    step = step_of(turn.plan, language)
    title = step[0] if step else strings.plain(language, "turn.working")
    parts = [
        _label(turn, language),
        _plan(turn.plan),
        _activity(turn, language),
        tail(turn.draft if turn.commentary else turn.latest_text, DRAFT_BYTES),
    ]
    return Card(
        kind="progress",
        language=language,
        tone="working",
        title=title,
        body="\n\n".join(filter(None, parts)),
        buttons=(_stop(turn.id, language),),
        footer=_facts(turn, language, now),
        summary=title,
    )


def _stop(turn_id: str, language: Language) -> Button:
    return Button(label=strings.plain(language, "turn.stop"), action=f"stop:{turn_id}", typed="/stop")


def _plan(plan: tuple[Todo, ...]) -> str:
    """A long plan shows the stretch around its current step."""
    current = next((index for index, todo in enumerate(plan) if todo.status in ("in_progress", "pending")), 0)
    first = max(0, min(current - 2, len(plan) - MOST_STEPS_SHOWN))
    shown = plan[first : first + MOST_STEPS_SHOWN]
    lines = [f"{MARKS[todo.status]} {one_line(todo.content, 80)}" for todo in shown]
    return literal("\n".join(["…"] * bool(first) + lines + ["…"] * (first + len(shown) < len(plan))))


def _activity(turn: Turn, language: Language) -> str:
    if turn.ready_calls:
        call = turn.calls[turn.ready_calls[0]]
        return strings.markdown(language, "turn.running", tool=Markdown(code_span(one_line(call.name, 40))))
    if turn.subagents:
        titles = (f"- {literal(each.job.title)}" for each in turn.subagents)
        return "\n".join([strings.markdown(language, "turn.waiting_for"), "", *titles])
    if isinstance(turn.events[-1], Compacting):
        return strings.markdown(language, "compaction.working")
    if (relayed := turn.last(RemoteProgress)) and relayed.remote.activity:
        return literal(one_line(relayed.remote.activity, 200))
    return "" if turn.draft else strings.markdown(language, "turn.thinking")


def _facts(turn: Turn, language: Language, now: float) -> str:
    start, took = turn.start, duration(turn.worked_seconds(now), language)
    if any(each.job.dispatch for each in turn.all(TaskStarted)):
        # Its subagents' time counts too. While it waits for them, nothing moves the card's clock.
        took = "" if turn.paused else duration((turn.end.at if turn.end else now) - start.at, language)
    return " · ".join(filter(None, [took, start.environment, start.team]))


def _paused_step(turn: Turn, language: Language) -> str:
    step = step_of(turn.plan, language)
    return (
        strings.plain(language, "turn.paused", step=step[0], content=one_line(step[1].content, 80))
        if step
        else ""
    )


def _folded(turn: Turn, state: str, language: Language, now: float) -> Card:
    parts = [
        strings.plain(language, f"turn.folded_{state}"),
        _facts(turn, language, now),
        _paused_step(turn, language),
    ]
    return Card(kind="folded", language=language, body=literal(" · ".join(filter(None, parts))))


def ending(turn: Turn, end: TurnEnded, language: Language) -> Card:
    replied = turn.last(ModelReplied)
    if end.outcome == "answered" and turn.start.message.purpose == "compact":
        parts = [compaction(turn.last(Compacted) or turn.last(NotCompacted) or NotCompacted(), language)]
    elif end.outcome == "answered" and replied:
        text = replied.reply.text.strip() or strings.markdown(language, "turn.no_text")
        parts = [_cut_off(replied.reply, language), text]
    else:
        parts = [_why(turn, end, language), _checked(turn, language)]
        # What a model wrote without the whole prompt is not to be acted on.
        if (text := turn.latest_text.strip()) and end.failure != "prompt_cut":
            is_reply = replied and text == replied.reply.text.strip()
            mark = _cut_off(replied.reply, language) if replied and is_reply else ""
            parts += [mark, strings.markdown(language, "turn.so_far"), text]
    body = "\n\n".join(filter(None, [_label(turn, language), *parts]))
    return Card(
        kind="answer",
        language=language,
        tone=TONES.get(end.outcome, "plain"),
        body=body,
        buttons=remote_buttons(turn),
    )


def remote_buttons(turn: Turn) -> tuple[Button, ...]:
    """Those that a remote agent has put under its answer."""
    relayed = turn.last(RemoteProgress) if turn.end and turn.end.outcome == "answered" else None
    return tuple(
        Button(label=label, action=f"agent_button:{turn.id}:{place}", typed=label)
        for place, label in enumerate(relayed.remote.buttons if relayed else ())
    )


def _cut_off(reply: Reply, language: Language) -> str:
    if reply.stop_reason:
        return strings.markdown(language, "turn.cut_off", reason=reply.stop_reason)
    return strings.markdown(language, "turn.truncated") if reply.truncated else ""


def compaction(event: Compacted | NotCompacted, language: Language) -> str:
    if isinstance(event, NotCompacted):
        key = "compaction.failed" if event.failure else "compaction.nothing"
        return strings.markdown(language, key, detail=one_line(event.failure, 300))
    sizes = {"before": f"{event.tokens_before:,}", "after": f"{event.tokens_after:,}"}
    parts = [strings.markdown(language, "compaction.done", count=event.folded_turns, **sizes)]
    if names := one_line(", ".join(each.name for each in event.folded), 500):
        parts.append(strings.markdown(language, "compaction.folded", names=names))
    return "\n\n".join(parts)


def _label(turn: Turn, language: Language) -> str:
    return (
        strings.markdown(language, "turn.from_remote_agent", agent=turn.start.agent)
        if turn.start.agent
        else ""
    )


def _why(turn: Turn, end: TurnEnded, language: Language) -> str:
    if end.outcome == "capped":
        return strings.markdown(language, f"turn.capped_{turn.cap}")
    if end.outcome == "moved_on":
        return strings.markdown(language, "turn.folded_moved_on")
    if end.by:
        return strings.markdown(language, f"turn.{end.outcome}", name=end.by.name)
    return strings.markdown(language, f"turn.failed_{end.failure}", detail=one_line(end.detail, 300))


def _checked(turn: Turn, language: Language) -> str:
    ran = Counter(call.name for call, result in turn.results if result.environment)
    tools = ", ".join(code_span(name) + (f" ×{count}" if count > 1 else "") for name, count in ran.items())
    return strings.markdown(language, "turn.ran", tools=Markdown(tools)) if ran else ""
