import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.text.markdown import (
    Dialect,
    break_tags,
    code_block,
    code_span,
    literal,
    plain_text,
    render,
    tail,
    to_html,
)

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
# An unmodified parser with HTML on stands for the platform's own.
PLATFORM = MarkdownIt("js-default", {"html": True})


class Entities(Dialect):
    less_than = "&lt;"
    max_tables = 1
    max_headings = 1

    def code(self, code):
        return break_tags(code)


class BreakTags(Entities):
    less_than = "&#60;"
    line_break = "<br>"


class NoBackslashes(Dialect):
    backslash_escapes = False

    def code(self, code):
        return break_tags(code)


PIECES = [
    *"\\`*_~[]()<>&|#!-+=:.\n\t a1中：", "**", "~~", "```", "\n\n", "    ", "1. ", "- ", "> ", "---", "word",
    "<!channel>", "&lt;!here&gt;", "<at id=all>", "<@U1>", "<think>", "&amp;", "&#10;", "](", "]: x",
    "[a](http://b.example)", "![a](http://b.example)", "[a](javascript:x)", "\n|a|b|\n|-|-|\n",
]  # fmt: skip
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def squeezed(text):
    return re.sub(r"[\s\u200b]", "", text)


@seeded
@given(hostile)
def test_literal_text_parses_to_itself_anywhere(text):
    assert plain_text(literal(text)) == text
    assert plain_text(f"a {literal(text)} b") == f"a {text} b"
    assert plain_text(f"|h|\n|-|\n|{literal(text)}|") == f"h\n{text}"
    assert plain_text(f"- {literal(text)}") == "- " + text.replace("\n", "\n  ")
    if text:
        assert plain_text(f"**{literal(text)}**") == text


@seeded
@given(hostile)
def test_code_holds_its_text_exactly(text):
    assert plain_text(code_span(text)) == text
    assert plain_text(code_block(text, "a`\nb")) == text


@seeded
@given(hostile)
def test_text_never_becomes_markup(text):
    for dialect in (Dialect(), Entities(), BreakTags(), NoBackslashes()):
        written = render(literal(text), dialect)
        page = Page(PLATFORM.render(written))
        assert set(page.tags) <= {"p", "br"}, dialect
        if dialect.backslash_escapes:
            assert squeezed(page.text) == squeezed(text), dialect
        else:
            assert written.count("\\") == text.count("\\")


@seeded
@given(hostile)
def test_a_platform_shows_what_the_browser_shows(source):
    shown, expected = Page(PLATFORM.render(render(source, Dialect()))), Page(to_html(source))
    assert squeezed(shown.text) == squeezed(expected.text)
    assert shown.tags.count("a") == expected.tags.count("a")
    assert "img" not in shown.tags


@seeded
@given(hostile)
def test_no_ping_survives(source):
    for dialect in (Entities(), NoBackslashes()):
        assert not re.search(r"<[!@a-z]", render(source, dialect))


@pytest.mark.parametrize(
    "source",
    [
        "snake_case 5 * 3 is 95%, a-b on 2026-01-02, ~5 min or ~9, a < b & c > d, #42 [ok] C:\\temp",
        "https://g.example/d/_a/b_c?x=1&y=2#z",
        "**bold `code` [link](https://a.example)** and *more*",
        "3. three\n4. four\n   - inner",
        "| a | b |\n| --- | ---: |\n| - | > 5 |",
    ],
)
def test_ordinary_text_stays_as_it_is(source):
    assert render(source, Dialect()) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a\nb", "a  \nb"),
        ("![cpu](https://a.example/c.png)", "cpu (https://a.example/c.png)"),
        ("[run](dtmd://x)", "run (dtmd://x)"),
        ("[bank.example](https://evil.example)", "[bank.example](https://evil.example) (evil.example)"),
        ("[a.example](http://a.example@b.example)", "[a.example](http://a.example@b.example) (b.example)"),
        ("<https://a.example/b.html>", "[https://a.example/b.html](https://a.example/b.html)"),
        ("[a](<https://a.example/x) y>)", "[a](https://a.example/x%29%20y)"),
        ('[a](https://a.example "<!here>")', "[a](https://a.example) (&lt;!here>)"),
        ("```<!here>\n<@U1>\n```", "&lt;!here>\n\n```\n<\u200b@U1>\n```"),
        ("# a\n# b\n---", "# a\n\n**b**\n\n———"),
        ("|a|\n|-|\n\n|中|b|\n|-|-|\n|1|2|", "| a |\n| --- |\n\n```\n中 | b\n1  | 2\n```"),
    ],
)
def test_rendering(source, expected):
    assert render(source, Entities()) == expected


def test_links_and_definitions_are_defused_without_backslashes():
    assert render(literal("[a]: b [c](d) <think>"), NoBackslashes()) == "[a]\u200b: b [c] (d) <\u200bthink>"


@pytest.mark.parametrize("source", ["**结论：**连接池", "是**“连接池”**的", "看**`pool`**的"])
def test_bold_beside_chinese_punctuation(source):
    assert "<strong>" in to_html(source)
    assert "<strong>" in PLATFORM.render(render(source, Dialect()))


@pytest.mark.parametrize(
    "source",
    [
        "> " * 500 + "kept",
        "- " * 500 + "kept",
        "[" * 500 + "kept",
        "[ERROR]: kept",
        "|a|\n|-|\n|b|kept|",
        "```a kept\n```",
    ],
    ids=["quotes", "lists", "brackets", "definition", "extra cell", "fence info"],
)
def test_nothing_vanishes(source):
    for output in (plain_text(source), to_html(source), render(source, Dialect())):
        assert "kept" in output


def test_arithmetic_is_not_emphasis():
    assert plain_text("2*3*4 and 2**10 or 2**20") == "2*3*4 and 2**10 or 2**20"


def test_html_is_inert():
    assert to_html("<script>\n[a](https://a.test) [b](javascript:c)") == (
        '<p>&lt;script&gt;<br><a href="https://a.test" rel="noopener noreferrer">a</a> b (javascript:c)</p>'
    )
    assert "style" not in to_html("|a|\n|-:|\n|1|")


def test_plain_text_shows_addresses():
    assert plain_text("**a** [b](http://c.test) <http://d.test>") == "a b (http://c.test) http://d.test"


def test_tail_starts_at_a_line_and_reopens_a_fence():
    assert tail("short", 5) == "short"
    assert tail("first line\nsecond\nthird", 18) == "…\nsecond\nthird"
    assert tail("中" * 10, 10) == "…中中"
    assert tail("intro\n```sh\nfirst line\nsecond\nthird", 24) == "…\n```sh\nsecond\nthird"
    assert tail("```\nsome code\n```\nafterwards\nend", 10) == "…\nend"


@seeded
@given(hostile, st.integers(0, 40))
def test_tail_keeps_to_its_size(source, size):
    assert len(tail(source, size).encode()) <= size
