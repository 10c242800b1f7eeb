"""Cards: what Sitrep shows, in no platform's terms.

`body` is Markdown and may hold anyone's words, so it reaches a chat only through `core.markdown`.
Every other string is plain text.
"""

from typing import Literal, Self

from pydantic import Field

from core.contracts.values import Value
from core.text.markdown import code_span, literal
from core.text.strings import Language, strings

Kind = Literal["answer", "ask", "settled", "notice", "progress", "folded"]
"""`progress` is unfinished and will change. `folded` is progress that has paused or ended, in
short. `settled` is an ask that has ended."""

Tone = Literal["plain", "working", "attention", "good", "bad"]


class Button(Value):
    label: str
    action: str  # comes back in `Tap.action`: ASCII, at most 100 bytes, unique in its card
    style: Literal["plain", "primary", "danger"] = "plain"
    typed: str = ""  # a message that does the same, if there is one
    submits: bool = False  # sends the card's inputs with the tap


class Input(Value):
    """A control in a card. `Tap.values[name]` holds what was entered.

    That is `[text]` for `text`, the places of the picked options (`["0", "2"]`) for `one` and
    `many`, and `["on"]` for a `switch` that is on. An untouched control gives nothing.
    """

    name: str  # a short ASCII word, unique in its card
    label: str
    kind: Literal["text", "one", "many", "switch"]
    options: tuple[str, ...] = ()
    required: bool = False
    max_chars: int = 500


class Link(Value):
    label: str
    url: str  # Sitrep's own, with nothing in it that needs escaping


class Card(Value):
    """Shown in the order of its fields. It says in words whatever its controls offer, so a
    platform may leave out a control that it cannot draw."""

    kind: Kind = "notice"
    language: Language = "en"
    tone: Tone = "plain"
    pings: tuple[str, ...] = ()  # the platform's ids of people to notify when it is first posted
    title: str = ""
    body: str = ""
    image: str = ""  # a stored PNG, sent in the card's stead; the body is for where that fails
    drafts: tuple[str, ...] = ()  # ids of status page drafts, where those have cards of their own
    inputs: tuple[Input, ...] = ()
    buttons: tuple[Button, ...] = ()
    footer: str = ""
    link: Link | None = None  # ends the footer's line
    summary: str = ""  # one line, for a notification or a chat list
    continued: bool = False  # a later page of a card that was too long for one message
    # Where it cannot be edited, a new summary brings the whole card again, and not only that line.
    repeats_whole: bool = Field(default=False, exclude_if=lambda value: not value)
    pinned: bool = Field(default=False, exclude_if=lambda value: not value)  # where that is possible

    def as_text(self) -> Self:
        """The same content as one Markdown body, for where a card is refused."""
        typed = " · ".join(code_span(button.typed) for button in self.buttons if button.typed)
        title = f"**{literal(self.title)}**" if self.title else ""
        parts = [title, self.body, "" if self.kind == "ask" else typed, self.footer_line()]
        body = "\n\n".join(part for part in parts if part)
        emptied = {"title": "", "image": "", "inputs": (), "buttons": (), "footer": "", "link": None}
        return self.model_copy(update=emptied | {"body": body})

    def led_by(self, lead: str) -> Self:
        """With that Markdown on top. A title would stand above it, so that moves into the body."""
        if not lead:
            return self
        parts = [lead, self.title and f"**{literal(self.title)}**", self.body]
        return self.model_copy(update={"title": "", "body": "\n\n".join(filter(None, parts))})

    def footer_line(self) -> str:
        """The footer and the link, as Markdown."""
        link = f"[{literal(self.link.label)}]({self.link.url})" if self.link else ""
        return " · ".join(part for part in (literal(self.footer), link) if part)


def marked(card: Card) -> Card:
    note = strings.plain(card.language, "delivery.possible_repeat")
    return card.model_copy(update={"footer": " · ".join(filter(None, [card.footer, note]))})
