"""Finds the cells under a secret heading, in CSV, TSV and the tables that programs print."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from core.text.redaction import names, values
from core.text.redaction.multiline import MARGIN, Span
from core.text.redaction.names import Secrecy

_LONGEST_HEADING = 4000
_MOST_OTHER_LINES = 4  # between two rows, such as a note that output was cut

_ALIGNED = "  "
_BAR = r"(?<![^ \n])[|│┃](?![^ \r\n])"
_QUOTED = r'"(?:[^"]|"")*+'
# By delimiter, in the order in which they are tried: a cell, and the delimiter if one follows.
_CELLS = {
    " | ": re.compile(rf"((?:(?!{_BAR})[^\r\n])*+)({_BAR})?"),
    **{
        sign: re.compile(rf'( *+{_QUOTED}" *+(?![^{sign}\r\n])|[^{sign}\r\n]*+)([{sign}])?')
        for sign in "\t|,;"
    },
    _ALIGNED: re.compile(r" *+((?:[^ \r\n]| (?=\S))*+)(  +(?=\S))?"),
}
_WRAPPED = re.compile(r"(?s)([\"'`]|\*\*).*\1")
_OPEN_QUOTE = re.compile(rf"(?<![^\s|,;]){_QUOTED}\Z")
_HINT = re.compile(rf"{names.PART_OF_A_NAME}|value|setting|-\[ record ")
_MARGIN = re.compile(rf"{MARGIN}(?:\+(?!-)|> )?")
_INTRODUCTION = re.compile(r"(?:.{0,200}```|\A.{0,200}[:：] ?|\ufeff|# ?)?")
# A quick test of a lowered line: cells or one word, where a setting or a log's line has a sign first.
_MAY_BE_HEADING = re.compile(
    rf"(?m)^{MARGIN}{_INTRODUCTION.pattern}"
    r"(?=[^:={\n]{0,200}?(?:[\t|│┃,;]|\S  ++\S)| {0,80}+\w++ *+\r?$|-\[ record |copy )"
)
_RULE = re.compile(rf"{MARGIN}[ |+:]*+[-=\u2500-\u257f][-=+|: \u2500-\u257f]{{2,}}+\r?$", re.MULTILINE)
_RECORD = re.compile(r"-\[ RECORD \d+ \]")  # psql's expanded form: a name and its value on each line
_COPY = re.compile(r"COPY \S+ \((.*)\) FROM stdin;")  # as pg_dump writes
_NAME = re.compile(r"[^\W\d][\w.()/-]{0,60}(?: [\w.()/-]{1,30}){0,3}|")
_NAMES_A_ROW = re.compile(r"(?i)(?:\w+[_ ])?(?:name|key|variable|parameter|property|option|setting|field)")
_HOLDS_A_VALUE = re.compile(r"(?i)(?:\w+[_ ])?value|setting")
_USUAL_HEADING = re.compile(
    r"(?i)(?:\w+[_ ])?(?:id|user|(?:user|host)?name|login|account|e?mail|host|url|service|pod|time|date)"
    r"|用户名?|账号"
)


@dataclass
class _Table:
    delimiter: str
    headings: list[str]
    starts: list[int] = field(default_factory=list)  # of the headings, in their line
    has_margin: bool = False
    other_lines: int = 0  # since its last row

    def __post_init__(self) -> None:
        named = {n: each for n, each in enumerate(self.headings) if _is_name(each)}
        self.secrecy = {n: level for n, each in named.items() if (level := _secrecy(each))}
        for n in self.secrecy:
            if named[n] in ("Pass", "PASS") and not _has_usual_heading(self.headings):  # a test's result
                self.secrecy[n] = Secrecy.POSSIBLE
        # In a table of settings, the columns of a setting's name and of its value.
        self.pair: tuple[int, int] | None = None
        keys = [n for n, each in named.items() if _NAMES_A_ROW.fullmatch(each)]
        if keys and (held := [n for n in named if n > keys[0] and _HOLDS_A_VALUE.fullmatch(named[n])]):
            self.pair = max(n for n in keys if n < held[0]), held[0]
            self.secrecy.pop(self.pair[0], None)

    def row(self, text: str, at: int) -> list[Span]:
        """The cells of the row that starts there, if one does."""
        cells = _cells(text, _end(_MARGIN, text, at) if self.has_margin else at, self.delimiter)
        words, line = [text[start:end] for start, end in cells], text[at : cells[-1][1]]
        if words == self.headings or not any(words) or _RULE.match(text, at):
            return []
        if self.other_lines and (len(cells) != len(self.headings) or _has_usual_heading(words)):
            return []
        if len(self.headings) == 1:
            return cells if line.startswith(" ") or " " not in words[0] else []
        is_prose = self.delimiter in ",;" and " " in words[0] and not re.search(r"[,;]\S", line)
        return cells if len(cells) > 1 and not is_prose else []

    def secrets(self, text: str, at: int, cells: list[Span]) -> Iterator[Span]:
        secrecy, extra = self.secrecy, len(cells) - len(self.headings)
        if self.pair and self.pair[0] < len(cells):
            secrecy = secrecy | {self.pair[1]: _secrecy(text[slice(*cells[self.pair[0]])])}
        for column, level in secrecy.items():
            # A cell that holds the delimiter looks like several, and an empty one among spaces like none.
            own = cells[column : column + max(extra, 0) + 1]
            if extra and self.delimiter == _ALIGNED:
                if text.find("[redacted]", at, cells[-1][1]) >= 0:
                    continue  # the mark has moved the columns
                left, right, *_ = [*self.starts[column:], len(text)]
                own = [(start, end) for start, end in cells if start - at < right and end - at > left]
            for start, end in own:
                if self._is_secret(text[start:end], column, level):
                    yield from (line.span() for line in re.compile(r"[^\r\n]+").finditer(text, start, end))

    def _is_secret(self, value: str, column: int, level: Secrecy) -> bool:
        heading, value = self.headings[column], value[:200]
        is_subject = heading.istitle() and level < Secrecy.CERTAIN and not any(self.headings[:column])
        if (is_subject or heading in ("Secret", "SECRET")) and values.is_resource_name(value):
            return False
        if level is Secrecy.CERTAIN and values.looks_like_a_password(value):
            return True
        return len(value) > 1 and values.is_secret(value, level)


def find(text: str) -> Iterator[Span]:
    for table, at, cells in _lines(text):
        if cells:
            yield from table.secrets(text, at, cells)


def unfinished(text: str) -> Iterator[int]:
    """Where a line starts that may yet become a row, or that has opened a quoted cell."""
    quote = None
    for number, (_, at, cells) in enumerate(_lines(text)):
        quote = quote if number else _OPEN_QUOTE.search(text, at)
        end = text.find("\n", cells[-1][1] if cells else at)
        if end < 0 or (quote and at <= quote.start() < end):
            yield at


def _lines(text: str) -> Iterator[tuple[_Table, int, list[Span]]]:
    """Each line under a secret heading: its table, its start, and its cells if it is a row."""
    if "\n" not in text:
        return
    lowered = names.lowered(text)
    table, at = None, 0
    if not _HINT.search(lowered):
        return
    while True:
        if not table:
            if not (heading := _MAY_BE_HEADING.search(lowered, at)):
                return
            at = heading.start()
        cells: list[Span] = []
        if table:
            cells = table.row(text, at)
            if cells or not _RULE.match(text, at):
                table.other_lines = 0 if cells else table.other_lines + 1
            yield table, at, cells
        if (end := text.find("\n", cells[-1][1] if cells else at)) < 0:
            return
        is_worth_a_look = end - at < _LONGEST_HEADING and _HINT.search(lowered, at, end)
        if is_worth_a_look and _MAY_BE_HEADING.match(lowered, at) and (new := _table(text, at, end)):
            if table and len(cells) == len(new.headings) == len(table.headings):
                # It may as well be a row, so the columns above stay secret.
                new.secrecy, new.pair = new.secrecy | table.secrecy, new.pair or table.pair
            table = new
        if table and table.other_lines and _ends(table, text, at):
            table = None
        at = end + 1


def _ends(table: _Table, text: str, at: int) -> bool:
    words = [text[start:end] for start, end in _cells(text, at, table.delimiter)]
    is_another = words != table.headings and _has_usual_heading(words)
    return is_another or table.other_lines > _MOST_OTHER_LINES or len(table.headings) == 1


def _table(text: str, at: int, end: int) -> _Table | None:
    """The table that the line is the heading of, if it can hold secrets."""
    after_margin = _end(_MARGIN, text, at)
    start = _end(_INTRODUCTION, text, after_margin)
    line = text[start:end].replace("│", "|").replace("┃", "|")
    if _RECORD.match(line):
        return _Table(" | ", ["name", "value"], has_margin=after_margin > at)
    if copy := _COPY.match(line):
        return _Table("\t", copy[1].replace('"', "").split(", "))
    for delimiter in _CELLS:  # the last is also that of a single column
        if delimiter.strip(" ") in line and len(cells := _cells(text, start, delimiter)) > 1:
            break
    headings = [text[left:right] for left, right in cells]
    if sum(map(_is_name, headings)) < len(headings) * 2 / 3:
        return None
    table = _Table(delimiter, headings, [left - at for left, _ in cells], has_margin=after_margin > at)
    if not table.secrecy and not table.pair:
        return None
    follows_a_row = at and len(table.row(text, text.rfind("\n", 0, at - 1) + 1)) == len(headings)
    if _RULE.match(text, end + 1) and (len(headings) == 1 or not follows_a_row):
        return table
    if len(headings) == 1:  # as likely a list of files
        table.secrecy = dict.fromkeys(table.secrecy, Secrecy.POSSIBLE)
        return table if headings[0].isupper() or (headings[0].isalpha() and not follows_a_row) else None
    # Without a rule under it, the line may be a sentence, code, or a row that holds the word "password".
    if delimiter in ",;" and f"{delimiter} " in line and (" " in "".join(headings) or not all(headings)):
        return None
    is_odd = delimiter == " | " or ", " in line or (delimiter == _ALIGNED and not line.isupper())
    is_doubtful = follows_a_row or is_odd or text[after_margin:start].strip("`\ufeff")
    return table if not is_doubtful or table.pair or _has_usual_heading(headings) else None


def _cells(text: str, at: int, delimiter: str) -> list[Span]:
    """Without the spaces and quotes around each."""
    cells = []
    while cell := _CELLS[delimiter].match(text, at):
        value = cell[1].strip().removesuffix("```")
        start = cell.start(1) + cell[1].find(value)
        wrapped = _WRAPPED.fullmatch(value)
        mark = len(wrapped[1]) if wrapped else 0
        cells.append((start + mark, start + len(value) - mark))
        if not cell[2]:
            break
        at = cell.end()
    return cells


def _secrecy(name: str) -> Secrecy:
    return Secrecy.CERTAIN if name == "authentication_string" else names.secrecy(name[:80])  # MySQL's


def _is_name(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and not re.search(r"[A-Za-z](?!64|256)\d\d", cell)


def _has_usual_heading(cells: list[str]) -> bool:
    return any(map(_USUAL_HEADING.fullmatch, cells)) and all(map(_is_name, cells))


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at
