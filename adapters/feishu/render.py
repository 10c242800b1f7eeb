"""A card as Feishu's JSON 2.0, or as a text message."""

import re
from functools import lru_cache

from adapters.feishu.api import to_json
from core.contracts.cards import Button, Card, Input, marked
from core.contracts.messages import Place
from core.runtime.network import Json
from core.text.formats import one_line, preview
from core.text.markdown import ZERO_WIDTH_SPACE, Dialect, plain_text, render

CARD_BYTES = 25_000  # of 30 KB, since styling counts for more than its source
TEXT_BYTES = 140_000
FORM_BYTES = 12_000
FORM_OPTIONS = 100  # each is one of a card's 200 elements
INPUT_CHARS = 1000
LABEL_CHARS = 100
SUMMARY_CHARS = 100

_COLOURS = {"plain": "grey", "working": "blue", "attention": "orange", "good": "green", "bad": "red"}
_STYLES = {"plain": "default", "primary": "primary", "danger": "danger"}
_PING_START = re.compile(r"<(?=at\b)", re.IGNORECASE)
_TEXT_MARKUP_START = re.compile(r"<(?=at\b|/?[bius]>)|\](?=\()", re.IGNORECASE)
_EMOJI_START = re.compile(r":(?=[A-Za-z]\w*:)", re.ASCII)
_ROOMIEST_PLACE = Place(platform="feishu", chat="", thread="om_" + "0" * 64)


class FeishuMarkdown(Dialect):
    less_than = "&#60;"
    max_tables = 3

    def text(self, text: str) -> str:
        return _EMOJI_START.sub(self.escape(":"), super().text(text))

    def escape(self, character: str) -> str:
        """Feishu documents entities. A table's pipe may stand in code, where only a backslash works."""
        return "\\|" if character == "|" else f"&#{ord(character)};"

    def code(self, code: str) -> str:
        return _without_pings(code)

    def link(self, label: str, url: str) -> str:
        if url.lower().startswith(("http://", "https://")):
            return super().link(label, url)
        return label if url.endswith(label) else f"{label} ({self.text(url)})"

    def heading(self, level: int, text: str) -> str:
        return super().heading(max(level, 3), text)  # larger ones fill a phone's screen


def interactive(card: Card, place: Place) -> Json:
    elements = []
    if pings := " ".join(f"<at id={user}></at>" for user in _pinged(card)):
        elements.append({"tag": "markdown", "content": pings})
    if (markdown := _markdown(card.body)).strip():
        elements.append({"tag": "markdown", "content": markdown})
    elements += _controls(card, place)
    if card.link:  # plain text holds no link
        line = f"<font color='grey'>{_markdown(card.footer_line())}</font>"
        elements.append({"tag": "markdown", "content": line, "text_size": "notation"})
    elif card.footer:
        elements.append(_line(card.footer, text_size="notation", text_color="grey"))
    header = {"header": {"title": _label(card.title), "template": _COLOURS[card.tone]}} if card.title else {}
    return {
        "schema": "2.0",
        "config": {"update_multi": True, "summary": {"content": _summary(card)}},
        **header,
        "body": {"elements": elements or [_line("…")]},
    }


def with_image(card: Card, place: Place, image_key: str) -> Json:
    """One message for the image and its caption, which a bare image could not have."""
    content = interactive(card, place)
    content["body"]["elements"].append({"tag": "img", "img_key": image_key, "alt": _label(_summary(card))})
    return content


def text(card: Card) -> Json:
    """A text message has markup of its own, and no way to escape it."""
    pings = [f'<at user_id="{user}"></at>' for user in _pinged(card)]
    inert = _TEXT_MARKUP_START.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", _plain(card.as_text().body))
    return {"text": " ".join([*pings, inert or "…"])}


def fits(card: Card) -> bool:
    if len(card.body) > 2 * CARD_BYTES:  # not worth rendering
        return False
    card = marked(card)  # a resend adds this mark
    return _size(interactive(card, _ROOMIEST_PLACE)) <= CARD_BYTES and _size(text(card)) <= TEXT_BYTES


def _controls(card: Card, place: Place) -> list[Json]:
    columns = [
        {"tag": "column", "width": "auto", "elements": [_button(button, place)]}
        for button in card.buttons
        if not (button.submits and card.inputs)
    ]
    row = {"tag": "column_set", "flex_mode": "flow", "horizontal_spacing": "8px", "columns": columns}
    return _form(card, place) + [row] * bool(columns)


def _form(card: Card, place: Place) -> list[Json]:
    """A form that is too large is left out. The card's text says how to answer by typing."""
    fields = [element for control in card.inputs for element in _field(control)]
    submits = [
        _button(button, place) | {"name": button.action, "form_action_type": "submit"}
        for button in card.buttons
        if button.submits
    ]
    too_large = sum(len(each.options) for each in card.inputs) > FORM_OPTIONS or _size(fields) > FORM_BYTES
    if too_large or not (fields and submits):
        return []
    return [{"tag": "form", "name": "sitrep_form", "elements": fields + submits}]


def _field(control: Input) -> list[Json]:
    if control.kind == "switch":
        return [{"tag": "checker", "name": control.name, "checked": False, "text": _label(control.label)}]
    element: Json = {"name": control.name, "required": control.required, "width": "fill"}
    if control.kind == "text":
        element |= {"tag": "input", "max_length": min(control.max_chars, INPUT_CHARS)}
    else:
        element["tag"] = "select_static" if control.kind == "one" else "multi_select_static"
        element["options"] = [
            {"text": _label(one_line(option, LABEL_CHARS)), "value": str(place)}
            for place, option in enumerate(control.options)
        ]
    return [_line(control.label + " *" * control.required), element]


def _button(button: Button, place: Place) -> Json:
    value = {
        "action": button.action,
        "thread": place.thread,
        "direct": place.direct,
    }  # a tap's payload holds neither
    return {
        "tag": "button",
        "type": _STYLES[button.style],
        "text": _label(one_line(button.label, LABEL_CHARS)),
        "behaviors": [{"type": "callback", "value": value}],
    }


def _line(text: str, **style: str) -> Json:
    return {"tag": "div", "text": _label(text) | style}


def _label(text: str) -> Json:
    return {"tag": "plain_text", "content": text or "…"}


def _summary(card: Card) -> str:
    summary = card.summary or preview(card.body, SUMMARY_CHARS) or card.title or card.footer
    return _without_pings(one_line(summary, SUMMARY_CHARS))


def _pinged(card: Card) -> list[str]:
    return [user for user in card.pings if re.fullmatch(r"ou_\w+", user, re.ASCII)]


def _without_pings(text: str) -> str:
    return _PING_START.sub("<" + ZERO_WIDTH_SPACE, text)


def _size(content: object) -> int:
    """The size as sent: JSON inside a JSON string."""
    return len(to_json(to_json(content)).encode(errors="replace"))


# Cached, because each body is rendered once for `fits` and again to be sent.
@lru_cache(maxsize=64)
def _markdown(body: str) -> str:
    return render(body, FeishuMarkdown())


@lru_cache(maxsize=64)
def _plain(body: str) -> str:
    return plain_text(body)
