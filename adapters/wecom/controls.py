"""A card's controls as a template card. Its text is posted first, since a template card holds little."""

from adapters.wecom.render import wording
from core.contracts.cards import Button, Card, Input
from core.runtime.network import Json
from core.text.formats import one_line, preview

MOST_BUTTONS = 6
MOST_VOTE_OPTIONS = 20
MOST_DROPDOWNS = 3
MOST_DROPDOWN_OPTIONS = 10
LABEL_CHARS = 10  # the client clips the rest
TITLE_CHARS = 26
DESCRIPTION_CHARS = 30
TEXT_CHARS = 112

PICKED_BUTTON = "#button"  # the key of a vote whose options stand for buttons
NO_VALUE = "-"

_STYLES = {"primary": 1, "plain": 2, "danger": 3}
_NOWHERE = "https://work.weixin.qq.com/"  # WeCom refuses a notice without a link


def template(card: Card, task_id: str) -> Json | None:
    """None if no template card fits the controls. The text then says what to type."""
    if card.kind not in ("ask", "notice", "answer"):
        return None
    controls = _inputs(card) if card.inputs else _buttons(card)
    if controls is None:
        return None
    labels = [each.label for each in card.inputs if each.kind == "many"]  # a vote has no label of its own
    title = " · ".join(filter(None, [card.title, *labels]))
    if labels and len(title) > TITLE_CHARS:
        title = labels[0]
    head = {"title": one_line(title, TITLE_CHARS) or wording(card.language, "choose")}
    if controls["card_type"] == "button_interaction":
        head["desc"] = wording(card.language, "see_above")
        controls["sub_title_text"] = _summary(card, TEXT_CHARS)
    else:
        head["desc"] = _summary(card, DESCRIPTION_CHARS)
    return {"task_id": task_id, "main_title": head, **controls}


def closed(card: Card, task_id: str) -> Json:
    return {
        "task_id": task_id,
        "card_type": "text_notice",
        "main_title": {"title": one_line(card.title, TITLE_CHARS) or wording(card.language, "closed")},
        "sub_title_text": _summary(card, TEXT_CHARS),
        "card_action": {"type": 1, "url": card.link.url if card.link else _NOWHERE},
    }


def _summary(card: Card, most: int) -> str:
    summary = card.summary.removeprefix(f"{card.title}: ").removeprefix(f"{card.title} · ")
    return one_line(summary, most) or preview(card.body, most)


def _buttons(card: Card) -> Json | None:
    buttons = [button for button in card.buttons if not button.submits]
    labels = [button.label for button in buttons]
    distinct = _distinct(labels)
    if not 0 < len(buttons) <= MOST_VOTE_OPTIONS or (distinct != labels and card.kind != "ask"):
        return None  # only an ask lists numbered options in its text
    pairs = list(zip(buttons, distinct, strict=True))
    if len(buttons) <= MOST_BUTTONS:
        drawn = [{"text": label, "key": each.action, "style": _STYLES[each.style]} for each, label in pairs]
        return {"card_type": "button_interaction", "button_list": drawn}
    options = [{"id": each.action, "text": label} for each, label in pairs]
    return _vote(
        PICKED_BUTTON, options, Button(label=wording(card.language, "submit"), action=PICKED_BUTTON), mode=0
    )


def _inputs(card: Card) -> Json | None:
    submit = next((button for button in card.buttons if button.submits), None)
    first, *others = card.inputs
    if submit is None:
        return None
    if first.kind == "many" and not others and 0 < len(first.options) <= MOST_VOTE_OPTIONS:
        return _vote(first.name, _options(first), submit, mode=1)
    dropdowns = [_dropdown(card, each) for each in card.inputs]
    if None in dropdowns or len(dropdowns) > MOST_DROPDOWNS:
        return None
    return {"card_type": "multiple_interaction", "select_list": dropdowns, "submit_button": _submit(submit)}


def _vote(key: str, options: list[Json], submit: Button, *, mode: int) -> Json:
    checkbox = {"question_key": key, "mode": mode, "option_list": options}
    return {"card_type": "vote_interaction", "checkbox": checkbox, "submit_button": _submit(submit)}


def _dropdown(card: Card, control: Input) -> Json | None:
    """An untouched dropdown sends its first option, so that one stands for no value."""
    if control.kind == "switch":
        options = [
            {"id": NO_VALUE, "text": wording(card.language, "off")},
            {"id": "on", "text": wording(card.language, "on")},
        ]
    elif control.kind == "one" and 0 < len(control.options) < MOST_DROPDOWN_OPTIONS:
        options = [{"id": NO_VALUE, "text": wording(card.language, "not_set")}, *_options(control)]
    else:
        return None
    return {"question_key": control.name, "title": one_line(control.label, 40), "option_list": options}


def _submit(button: Button) -> Json:
    return {"text": button.label, "key": button.action}


def _options(control: Input) -> list[Json]:
    labels = _distinct([one_line(option, 40) for option in control.options])
    return [{"id": str(place), "text": label} for place, label in enumerate(labels)]


def _distinct(labels: list[str]) -> list[str]:
    """Number the labels that would look alike once clipped."""
    seen = [label[:LABEL_CHARS] for label in labels]
    return [
        f"{number}. {label}" if seen.count(label[:LABEL_CHARS]) > 1 else label
        for number, label in enumerate(labels, 1)
    ]
