"""A card as the variables of a public template, or as a plain Markdown message."""

import re
from functools import lru_cache
from urllib.parse import quote

from adapters.dingtalk.api import to_json
from core.contracts.cards import Button, Card, marked
from core.runtime.network import Json
from core.text.formats import one_line, preview
from core.text.markdown import ZERO_WIDTH_SPACE, Dialect, break_tags, render

CARD_BYTES = 3_000
BUTTON_BYTES = 2_000  # of a card's bytes; beyond it, people answer by typing
PLAIN_BYTES = 15_000
SUMMARY_CHARS = 60

_TYPE_FOR_ME = "dtmd://dingtalkclient/sendMessage?content="
_TONES = {"plain": "", "working": "⏳ ", "attention": "⚠️ ", "good": "✅ ", "bad": "❌ "}
_COLOURS = {"plain": "gray", "primary": "blue", "danger": "red"}
_CLIENT_LINK = re.compile(r"(dtmd|dingtalk)(?=://)", re.IGNORECASE)


class CardMarkdown(Dialect):
    line_break = "<br>"
    less_than = "&lt;"
    backslash_escapes = False  # not in DingTalk's documented subset

    def text(self, text: str) -> str:
        return _without_client_links(super().text(text))

    def code(self, code: str) -> str:
        return _neutralize_markup(code)


class MessageMarkdown(CardMarkdown):
    line_break = "  \n"
    max_tables = 0  # some phones do not draw them


def needs_plain_message(card: Card) -> bool:
    """A plain message holds five times as much as a card."""
    return card.continued and not card.buttons


def fits(card: Card) -> bool:
    if len(card.body) > 4 * PLAIN_BYTES:  # not worth rendering
        return False
    return (needs_plain_message(card) or fits_a_card(card)) and _size(
        to_json(_message(marked(card)))
    ) <= PLAIN_BYTES


def fits_a_card(card: Card) -> bool:
    return sum(map(_size, variables(card, "ai").values())) <= CARD_BYTES  # the larger of the two


def variables(card: Card, template: str) -> dict[str, str]:
    """Every variable is always set, so that an edit leaves nothing of what was there."""
    title = _neutralize_markup(_TONES[card.tone] + card.title) if card.title else ""
    body, buttons = _card_markdown(card.body), _buttons(card)
    with_footer = "\n\n".join(filter(None, [body, _card_markdown(card.footer_line())]))
    if template == "button":
        markdown, tips = (
            (with_footer, "") if card.link else (body, _neutralize_markup(card.footer))
        )  # tips hold no link
        extras = to_json({"msgButtons": buttons})
        return {"title": title, "markdown": markdown, "tips": tips, "sys_full_json_obj": extras}
    return {
        "msgTitle": title,
        "staticMsgContent": with_footer,
        "flowStatus": "3",  # finished: in no other state does it show buttons
        "sys_full_json_obj": to_json(
            {"order": ["msgTitle", "staticMsgContent", "msgButtons"], "msgButtons": buttons}
        ),
    }


def message(card: Card) -> Json:
    """The `title` and `text` of a message that can never be edited."""
    if card.kind == "progress":  # its draft could never be removed
        card = Card(
            language=card.language, title=card.title or card.summary, buttons=card.buttons, link=card.link
        )
    return _message(card)


def summary(card: Card) -> str:
    """For the chat list."""
    text = card.summary or card.title or preview(card.body, SUMMARY_CHARS)
    return _neutralize_markup(one_line(text, SUMMARY_CHARS)) or "Sitrep"


def _message(card: Card) -> Json:
    links = " · ".join(_link(button) for button in card.buttons if button.typed)
    parts = [_message_markdown(card.as_text().body), links, " ".join(f"@{user}" for user in card.pings)]
    return {"title": summary(card), "text": "\n\n".join(filter(None, parts)) or "…"}


def _link(button: Button) -> str:
    label = MessageMarkdown().text(button.label).replace("[", "［").replace("]", "］")
    return f"[{label}]({_TYPE_FOR_ME}{quote(button.typed, safe='')})"


def _buttons(card: Card) -> list[Json]:
    buttons = [
        {
            "text": _neutralize_markup(button.label),
            "id": button.action,
            "request": True,
            "color": _COLOURS[button.style],
        }
        for button in card.buttons
    ]
    return buttons if _size(to_json(buttons)) <= BUTTON_BYTES else []


def _neutralize_markup(text: str) -> str:
    """For places that would show an escape literally. DingTalk has drawn HTML even inside code."""
    return _without_client_links(break_tags(text))


def _without_client_links(text: str) -> str:
    """Such a link can send a message, and so an approval, in the name of whoever taps it."""
    return _CLIENT_LINK.sub(r"\1" + ZERO_WIDTH_SPACE, text)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


# Cached, because each body is rendered once for `fits` and again to be sent.
@lru_cache(maxsize=64)
def _card_markdown(body: str) -> str:
    return render(body, CardMarkdown())


@lru_cache(maxsize=64)
def _message_markdown(body: str) -> str:
    return render(body, MessageMarkdown())
