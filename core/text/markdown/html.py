"""Writes the tree as HTML that is safe to put in a page."""

from html import escape
from itertools import groupby

from core.text.markdown.edits import with_spans
from core.text.markdown.links import bare_addresses, host_note
from core.text.markdown.parser import parse
from core.text.markdown.tree import (
    Block,
    Blocks,
    Code,
    Heading,
    Item,
    ItemList,
    Paragraph,
    Quote,
    Row,
    Rule,
    Span,
    Spans,
    Table,
    text_of,
)


def to_html(source: str, *, link_addresses: bool = False) -> str:
    return _blocks(parse(with_spans(source, _linked) if link_addresses else source))


def _linked(spans: Spans) -> Spans:
    return tuple(
        span._replace(text=text, url=url)
        for span in spans
        for text, url in ([(span.text, span.url)] if span.url or span.code else bare_addresses(span.text))
        if text
    )


def _blocks(blocks: Blocks) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans):
            return f"<p>{_inline(spans)}</p>"
        case Heading(level, spans):
            return f"<h{level}>{_inline(spans)}</h{level}>"
        case Code(text, language):
            attribute = f' class="language-{escape(language)}"' if language else ""
            return f"<pre><code{attribute}>{escape(text)}\n</code></pre>"
        case Rule():
            return "<hr>"
        case Quote(children):
            return f"<blockquote>{_blocks(children)}</blockquote>"
        case ItemList(items):
            tag = "ul" if items[0].marker == "-" else "ol"
            return f"<{tag}>{''.join(map(_item, items))}</{tag}>"
        case Table(alignments, rows):
            body = "".join(_row(row, "td", alignments) for row in rows[1:])
            return f"<table><thead>{_row(rows[0], 'th', alignments)}</thead><tbody>{body}</tbody></table>"


def _item(item: Item) -> str:
    opening = "<li>" if item.marker == "-" else f'<li value="{item.marker[:-1]}">'
    if item.children and isinstance(first := item.children[0], Paragraph):
        return f"{opening}{_inline(first.spans)}{_blocks(item.children[1:])}</li>"
    return f"{opening}{_blocks(item.children)}</li>"


def _row(row: Row, tag: str, alignments: tuple[str, ...]) -> str:
    cells = ""
    for cell, alignment in zip(row.children, alignments, strict=True):
        attribute = f' align="{alignment}"' if alignment else ""
        cells += f"<{tag}{attribute}>{_inline(cell.spans)}</{tag}>"
    return f"<tr>{cells}</tr>"


def _inline(spans: Spans) -> str:
    parts = []
    for url, grouped in groupby(spans, lambda span: span.url):
        run = tuple(grouped)
        text = "".join(map(_span, run))
        if url:
            note = escape(host_note(text_of(run), url))
            text = f'<a href="{escape(url)}" rel="noopener noreferrer">{text}</a>{note}'
        parts.append(text)
    return "".join(parts)


def _span(span: Span) -> str:
    text = escape(span.text).replace("\n", "<br>")
    for tag, applies in zip(("code", "strong", "em", "s"), (span.code, *span.style), strict=True):
        if applies:
            text = f"<{tag}>{text}</{tag}>"
    return text
