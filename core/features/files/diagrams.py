"""The Mermaid diagrams of an HTML report, whose own scripts never run."""

from html.parser import HTMLParser

MOST_DIAGRAMS = 20


def in_html(html: str) -> list[str]:
    """The text of each element that Mermaid's script would draw. Blocks."""
    finder = _Finder()
    finder.feed(html.replace("<![", "&lt;!["))  # the parser raises at a marked section that it does not know
    return [text for each in finder.found[:MOST_DIAGRAMS] if (text := "".join(each).strip())]


class _Finder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[str]] = []
        self._inside = ""  # the diagram's tag

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._inside:
            # Not markup, but a line break in a label, or a class diagram's <<interface>>.
            self.handle_data("" if tag == "code" else self.get_starttag_text() or "")
        elif {"mermaid", "language-mermaid"}.intersection((dict(attrs).get("class") or "").split()):
            self._inside = tag
            self.found.append([])

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside:
            self.found[-1].append(data)
