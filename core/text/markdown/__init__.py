"""Markdown: parsed once, then escaped, written and split on the tree."""

from core.text.markdown.dialect import ZERO_WIDTH_SPACE, Dialect, break_entities, break_tags
from core.text.markdown.html import to_html
from core.text.markdown.links import cut_before_address
from core.text.markdown.pages import split
from core.text.markdown.plain import plain_text
from core.text.markdown.source import code_block, code_span, link, literal, tail
from core.text.markdown.writer import render

__all__ = [
    "ZERO_WIDTH_SPACE",
    "Dialect",
    "break_entities",
    "break_tags",
    "code_block",
    "code_span",
    "cut_before_address",
    "link",
    "literal",
    "plain_text",
    "render",
    "split",
    "tail",
    "to_html",
]
