"""A card as Slack's blocks, or as plain text."""

import re
from functools import lru_cache
from pathlib import Path

from core.contracts.cards import Button, Card, Input, marked
from core.runtime.network import Json
from core.text.formats import one_line, preview, shorten
from core.text.markdown import ZERO_WIDTH_SPACE, Dialect, break_entities, plain_text, render
from core.text.strings import Catalog

MOST_BLOCKS = 50
MARKDOWN_CHARS = 12_000
MESSAGE_CHARS = 12_500  # over all blocks; refusals start near 13,200
PLAIN_CHARS = 40_000
TEXT_CHARS = 3_000
LABEL_CHARS = 75
INPUT_LABEL_CHARS = 2_000
BUTTONS_IN_A_ROW = 25
LISTED_OPTIONS = 10  # more go into a menu
MENU_OPTIONS = 100
SUMMARY_CHARS = 150

_TONES = {"plain": "", "working": "⏳ ", "attention": "⚠️ ", "good": "✅ ", "bad": "❌ "}
_TOKEN_START = re.compile(r"<(?=[@#!]\w|\w+:[^\s<>|]*\|)")
_HEADING_RULE_OR_TABLE = re.compile(r"^(?:#{1,6} .*|(?=.*---)[-|: ]*+|\*{3,})$", re.MULTILINE)
_strings = Catalog(Path(__file__).with_name("wording"))


class SlackMarkdown(Dialect):
    less_than = "&lt;"
    max_headings = 12  # with the tables, this keeps the blocks that Markdown grows into under 50
    max_tables = 4

    def code(self, code: str) -> str:
        """Break only what Slack could act on, so that other commands can be copied as they are."""
        return _TOKEN_START.sub("<" + ZERO_WIDTH_SPACE, break_entities(code))


def message(card: Card, *, plain: bool = False) -> Json:
    """The `text` and `blocks` of a post or an edit."""
    if not plain and (blocks := _blocks(card)):
        return {"text": _with_pings(card, _summary(card)), "blocks": blocks}
    return {"text": _with_pings(card, _plain(card.as_text().body)) or "…", "blocks": []}


def fits(card: Card) -> bool:
    if len(card.body) > PLAIN_CHARS:  # not worth rendering
        return False
    card = marked(card)  # a resend adds this mark
    blocks = _blocks(card)
    markdown = _markdown(card.body)
    # Each heading, rule and table becomes a block of its own, and so does the text after it.
    grown = 2 * len(_HEADING_RULE_OR_TABLE.findall(markdown))
    return (
        _length(markdown) <= MARKDOWN_CHARS
        and len(blocks) + grown <= MOST_BLOCKS
        and _text_length(blocks) <= MESSAGE_CHARS
        and _length(message(card, plain=True)["text"]) <= PLAIN_CHARS
    )


def _blocks(card: Card) -> list[Json]:
    blocks: list[Json] = []
    if pings := _with_pings(card, ""):
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": pings, "verbatim": True}})
    if card.title:  # a bold line: a header block fills a phone's screen
        title = {"type": "text", "text": _TONES[card.tone] + card.title, "style": {"bold": True}}
        blocks.append({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [title]}]})
    if (markdown := _markdown(card.body)).strip():
        blocks.append({"type": "markdown", "text": markdown})
    blocks += [block for each in card.inputs if (block := _input(each, card))]
    for start in range(0, len(card.buttons), BUTTONS_IN_A_ROW):
        row = card.buttons[start : start + BUTTONS_IN_A_ROW]
        blocks.append({"type": "actions", "elements": [_button(button) for button in row]})
    return blocks + _footer(card)


def _footer(card: Card) -> list[Json]:
    """The elements of one context block share a line."""
    starts = range(0, len(card.footer), TEXT_CHARS)
    lines = [[_label(card.footer[start:][:TEXT_CHARS], TEXT_CHARS)] for start in starts]
    if card.link:
        link = f"<{_escaped(card.link.url)}|{_escaped(card.link.label)}>"
        lines = lines or [[]]
        lines[-1].append({"type": "mrkdwn", "text": "· " * bool(card.footer) + link, "verbatim": True})
    return [{"type": "context", "elements": line} for line in lines]


def _button(button: Button) -> Json:
    style = {} if button.style == "plain" else {"style": button.style}
    return {"type": "button", "text": _label(button.label), "action_id": button.action, **style}


def _input(control: Input, card: Card) -> Json | None:
    options = [{"text": _label(text), "value": str(place)} for place, text in enumerate(control.options)]
    listed = len(options) <= LISTED_OPTIONS
    element: Json
    if control.kind == "text":
        element = {"type": "plain_text_input", "max_length": min(control.max_chars, TEXT_CHARS)}
    elif control.kind == "switch":
        on = {"text": _label(_strings.plain(card.language, "inputs.switch_on")), "value": "on"}
        element = {"type": "checkboxes", "options": [on]}
    elif not 0 < len(options) <= MENU_OPTIONS:
        return None  # the card's text says how to answer by typing
    elif control.kind == "one":
        element = {"type": "radio_buttons" if listed else "static_select", "options": options}
    else:
        element = {"type": "checkboxes" if listed else "multi_static_select", "options": options}
    return {
        "type": "input",
        "block_id": f"input:{control.name}",
        "label": _label(control.label, INPUT_LABEL_CHARS),
        "optional": not control.required,
        "element": {**element, "action_id": control.name},
    }


def _label(text: str, most: int = LABEL_CHARS) -> Json:
    return {"type": "plain_text", "text": shorten(text, most) or "…", "emoji": False}


def _summary(card: Card) -> str:
    text = card.summary or preview(card.body, SUMMARY_CHARS) or card.title or card.footer
    return one_line(text, SUMMARY_CHARS)


def _with_pings(card: Card, text: str) -> str:
    """mrkdwn in which only the card's own pings are live."""
    pings = [f"<@{user}>" for user in card.pings if re.fullmatch(r"[UW][A-Z0-9]+", user)]
    return " ".join(filter(None, [*pings, _escaped(text)]))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _length(text: str) -> int:
    """In UTF-16 units, the larger of the two ways in which Slack may count."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _text_length(node: object) -> int:
    if isinstance(node, dict):
        return sum(
            _length(v) if k == "text" and isinstance(v, str) else _text_length(v) for k, v in node.items()
        )
    return sum(map(_text_length, node)) if isinstance(node, list) else 0


# Cached, because each body is rendered once for `fits` and again to be sent.
@lru_cache(maxsize=64)
def _markdown(body: str) -> str:
    return render(body, SlackMarkdown())


@lru_cache(maxsize=64)
def _plain(body: str) -> str:
    return plain_text(body)
