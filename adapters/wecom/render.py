"""A card's words, as the robot's markdown or the app's plain text."""

import re
from functools import lru_cache
from pathlib import Path

from core.contracts.cards import Card, marked
from core.text.formats import one_line
from core.text.markdown import ZERO_WIDTH_SPACE, Dialect, break_tags, plain_text, render, split
from core.text.strings import Catalog, Language

MARKDOWN_BYTES = 20_480
APP_TEXT_BYTES = 2_048

_TONES = {"plain": "", "working": "⏳ ", "attention": "⚠️ ", "good": "✅ ", "bad": "❌ "}
_PING_OR_THINK = re.compile(r"<(?=@|/?think)", re.IGNORECASE)
_strings = Catalog(Path(__file__).with_name("wording"))


class WeComMarkdown(Dialect):
    backslash_escapes = False  # the client reads `\[x\]` as maths

    def code(self, code: str) -> str:
        """Break only what WeCom could act on, so that other commands can be copied as they are."""
        return _PING_OR_THINK.sub("<" + ZERO_WIDTH_SPACE, code)


def wording(language: Language, key: str) -> str:
    return _strings.plain(language, f"wecom.{key}")


def markdown(card: Card) -> str:
    """Never blank: a stream that is closed with blank text spins on."""
    text = _markdown(_source(card))
    return text if re.search(r"[^\s\u200b-\u200d\u2060\ufeff]", text) else "…"


def fits(card: Card) -> bool:
    if len(card.body) > MARKDOWN_BYTES:  # not worth parsing
        return False
    return _size(markdown(marked(card))) <= MARKDOWN_BYTES  # a resend adds this mark


def in_one_line(progress: Card) -> Card:
    """Progress for a message that cannot be edited, so without the half-written answer."""
    title = one_line(progress.title, 80) or wording(progress.language, "working")
    return Card(kind="progress", language=progress.language, tone="working", title=title, link=progress.link)


def app_texts(card: Card) -> list[tuple[str, str]]:
    """The app's messages for one card, each as it is and marked as a possible repeat."""
    mark = "\n\n" + marked(Card(language=card.language)).footer
    pages = split(_source(card), lambda page, _: _size(_plain(page) + mark) <= APP_TEXT_BYTES, guess=1500)
    texts = [text for page in pages if (text := _plain(page)).strip()] or ["…"]
    return [(text, text + mark) for text in texts]


def _source(card: Card) -> str:
    title = card.title and _TONES[card.tone] + card.title
    return card.model_copy(update={"title": title}).as_text().body


def _plain(source: str) -> str:
    return break_tags(plain_text(source))  # `<a href>` is live in the app's text


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


@lru_cache(maxsize=64)
def _markdown(source: str) -> str:
    return render(source, WeComMarkdown())
