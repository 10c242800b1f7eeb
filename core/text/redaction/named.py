"""Finds the values of secret names. The syntax around a name says where its value starts and ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex

from core.text.redaction import multiline, names, values
from core.text.redaction.multiline import MARGIN, Span
from core.text.redaction.names import Secrecy
from core.text.redaction.values import CJK

# A value is judged by this much text on either side, which keeps the time linear.
_REACH = 200

_NAME = re.compile(rf"(?:{names.PART_OF_A_NAME})(?:(?<=[a-z])[a-z\d_.-]{{0,80}})?")
_NAME_START = regex.compile(r"(?r)(?:(?<!\\(?=[nrt]))[A-Za-z0-9_.-]){0,80}")
_WORD_BEFORE = regex.compile(r"(?r)(?:[A-Za-z]+ ){1,2}")
_LINE_START = re.compile(
    rf"{MARGIN}[\s\ufeff]*(?:[-+>#;*]+\s*|//\s*)?(?:(?:export|ENV|ARG|set|SET|setenv|local|readonly) +)?"
)
_QUOTE = r"""\\{0,7}["']"""
_AFTER_NAME = rf"(?:{_QUOTE}|`|\*\*)?\]?"
_SEPARATOR = re.compile(
    rf"{_AFTER_NAME}(?::? ?(?:str|[Ss]tring|SecretStr)(?= ?=)| \[None\]| \d(?=:))?"
    r"(?P<sign>[ \t]{0,40}(?::=|=>|\?=|=(?![=~])|:(?!:)|：))(?:\*\*(?= ))?(?P<gap>[ \t]*)"
)
_IN_WORDS = re.compile(
    r"(?: (?:for|of) [\w@.'-]+)?(?: (?:is|was)(?: now| still)?| (?:set|changed|reset) to):? +"
    r"| ?(?:是|为|改为|改成|设为|设置为|重置为)[:：]? ?"
)
_SPACE = re.compile(rf"[ \t]+(?:\\\r?\n[ \t]*)?|{_QUOTE}, *|\r?\n[ \t]*- +")
_ARGUMENT = re.compile(rf"{_QUOTE}, *(?={_QUOTE})|\((?={_QUOTE})")
_ELEMENT = re.compile(r"(?: [^<>\n]{0,100})?>(?:<!\[CDATA\[)?")
_ELEMENT_END = re.compile(r"\]\]>|</|\n")
_IS_PAIRED = re.compile(rf"(?i)(?:name|key)(?:{_QUOTE})? *(?:[:=>]|=>) *(?:{_QUOTE})?$|variable \"$")
_ITS_VALUE = re.compile(
    rf"(?i)(?:{_QUOTE})?(?:</\w+>|>)?,?(?:\s|\\n|\n{MARGIN}){{0,80}}?"
    r"(?:\{[^{}]{0,200}?\b(?=default)|type=\"\w+\" )?"
    rf"(?:(?P<element><value>)|(?:{_QUOTE})?(?:(?:parameter)?value|default)(?:{_QUOTE})? *(?:=>|[:=])[ \t]*)"
)
_VALUE_BEFORE = re.compile(r"(?:- |\{\s*\"|<\w+ )value\"? ?[:=] ?(?=.+\n?\s*\"?(?:name|key)\W+$)")
_OPEN_VALUE = re.compile(r"(?:- |\{\s*\"|<\w+ )value\"? ?[:=] ?(?=.*\n?.*\Z)")
_SET_BY_COMMAND = re.compile(
    r"(?i)(?:\blogin +\S+|\bconfig(?:ure)? +set|\bset -\w+|\bsetx|\bSetEnv|\w+_header|\bfastcgi_param) +$"
)

_OPENING = re.compile(rf"(?:[bfru](?=[\"']))?(?P<quote>{_QUOTE}|[`“‘「])")
_CLOSING = {"“": "”", "‘": "’", "「": "」"}
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|api-?key|bot|splunk|geniekey|ssws|negotiate|ntlm) +")
_WITH_FIELDS = re.compile(r"(?:Digest|OAuth|Signature|[A-Z\d]{1,9}-HMAC-\w+) (?=\w+=)")
_NEXT_FIELD = r"[;&] ?[A-Za-z][\w ]{0,30}=|, ?[\"']?[A-Za-z][\w.-]*[\"']? ?[:=]"
_WORD_END = re.compile(
    rf"(?<!\\)\s|[\n{CJK}]|{_NEXT_FIELD}|&&|&amp;|\\u0026|</|[;,](?=\s|$)|\\*[\"'`](?=[\s,;)\]}}>{CJK}]|\.?$)"
)
_LINE_END = re.compile(rf"[\r\n]|[ \t]+(?:#|//|; )|{_NEXT_FIELD}|(?<=[!-~])[{CJK}]{{2}}|[，。；（]")
_FIELD_END = re.compile(rf"[;\r\n{CJK}]| \w+=")
_COOKIES_END = re.compile(rf"(?i)[\r\n{CJK}]|; *(?:path|expires|domain|max-age|httponly|secure|samesite)\b")
_A_COMMAND = re.compile(r"\s(?:--?[a-z]|\.?/|[|<>(\[\\]|&&)|;\s")
_IN_SELECTOR = re.compile(rf"\{{ ?(?:[\w.]+(?:=~?|![=~]){_QUOTE}[^\"']*[\"'], ?)*$")
_LABEL_VALUE = re.compile(
    rf"={_QUOTE}[A-Za-z][a-z]{{1,14}}(?:[-_./A-Z](?:[a-z]{{2,14}}|v\d)){{0,2}}{_QUOTE} ?[,}}]"
)
_ANOTHER_PAIR = re.compile(r"\s[\w.-]+(?:=|: )")


class Found(NamedTuple):
    """Where a secret name's value starts, and the parts of the text to hide, if any."""

    start: int
    spans: list[Span]


def find(text: str) -> Iterator[Found]:
    position, lowered = 0, names.lowered(text)
    while part := _NAME.search(lowered, position):
        position = part.end()
        if name := _name_at(text, part):
            for found in name.values():
                yield found
                position = max([position, *(end for _, end in found.spans)])


def unfinished(text: str, found: list[Found]) -> Iterator[int]:
    """Where values start that the rest of the last line could show to be secrets, or to be none."""
    last_line = text.rfind("\n") + 1
    recent = max(last_line, len(text) - _REACH)
    for start, spans in found:
        if start >= recent or (spans and spans[-1][1] > recent):
            yield max(start, last_line)
    if before_its_name := _OPEN_VALUE.search(text, max(len(text) - _REACH, 0)):
        yield before_its_name.end()


@dataclass
class _Name:
    text: str
    name: str
    end: int
    before: str  # on its line
    secrecy: Secrecy

    def values(self) -> Iterator[Found]:
        text, end, before = self.text, self.end, self.before
        if _IS_PAIRED.search(before):
            yield from self._paired()
        if separator := _SEPARATOR.match(text, end):
            yield self._assigned(separator)
        elif re.search(r"<(?:\w+:)?$", before) and (tag := _ELEMENT.match(text, end)):
            attribute = re.search(r"\bvalue=", tag[0])
            yield self._flag(end + attribute.end()) if attribute else self._element(tag.end())
        elif before.endswith(("| ", "|")) and (cell := re.match(r" *\| *", self._peek(end))):
            yield from self._in_words(end + cell.end())
        elif (self.name[0] == "-" and (gap := _SPACE.match(text, end))) or (gap := self._argument()):
            yield self._flag(gap.end())
        elif words := _IN_WORDS.match(text, end):
            yield from self._in_words(words.end())
        elif text[end : end + 1] in (" ", "\t") or (
            not self.name.isascii() and text[end : end + 1].isascii()
        ):
            yield from self._directive()

    @cached_property
    def _starts_line(self) -> bool:
        return bool(_LINE_START.fullmatch(self.before.rpartition("\\n")[2]))

    @cached_property
    def _enclosing(self) -> str:
        """The quote of the string that the name is in."""
        quotes = re.findall(r"(?<!\w)'|'(?!\w)|[\"`]", self.before)  # not an apostrophe
        odd = [quote for quote in "\"'`" if quotes.count(quote) % 2]
        if re.match(r"\\*[\"'`]", self.text[self.end : self.end + 8]):
            odd = [quote for quote in odd if not self.before.endswith(quote)]
        return max(odd, key=self.before.rfind) if odd else '"' * ("\\n" in self.before)

    def _paired(self) -> Iterator[Found]:
        """`name: DB_PASSWORD` with a `value` beside it."""
        text, start = self.text, self.end - len(self.name)
        if earlier := _VALUE_BEFORE.search(text, max(start - _REACH, 0), start):
            yield self._setting(earlier.end(), in_line=earlier[0][0] == "-")
        elif pair := _ITS_VALUE.match(text, self.end):
            at = pair.end()
            yield self._element(at) if pair["element"] else self._setting(at, in_line="\n" in pair[0])
        elif text.startswith('">', self.end):
            yield self._element(self.end + 2)

    def _argument(self) -> re.Match[str] | None:
        """As in `define("DB_PASSWORD", "x")` and `setPassword("x")`."""
        if not (argument := _ARGUMENT.match(self.text, self.end)):
            return None
        is_first = re.search(
            r"(?i)(?:define|put|set|add|env|get|default|header)\w*\( ?\\*[\"']$", self.before
        )
        is_setter = re.search(r"(?:^|\.)(?:set|with)[A-Z_]", self.name)
        return argument if is_first or is_setter else None

    def _assigned(self, separator: re.Match[str]) -> Found:
        text, at, before = self.text, separator.end(), self.before
        sign, is_quoted = separator["sign"], separator[0][0] in "\"'\\"
        nothing = Found(at, [])
        if before.endswith("${"):  # with a default
            at += text.startswith(("-", "="), at)
            return nothing if text.startswith(("?", "+"), at) else self._until(at, re.compile(r"[}\n]"))
        if sign == ":" and not self._starts_line and before.endswith(("/", "$")):
            return nothing  # a file's name before an error
        if sign == ":" and (self.name == "PASS" or re.search(r"(?i)(?:unexpected|illegal) $", before)):
            return nothing
        if (
            self.secrecy < Secrecy.CERTAIN
            and _LABEL_VALUE.match(text, self.end)
            and _IN_SELECTOR.search(before)
        ):
            return nothing  # a plain word in PromQL or LogQL, as in {token="service"}
        if sign == "=" and separator["gap"] and not self._starts_line:
            return nothing
        if self.name.lower().endswith("authorization") and (scheme := _WITH_FIELDS.match(text, at)):
            return Found(
                at, [(scheme.end(), self._end(scheme.end(), _COOKIES_END, self._enclosing, len(text)))]
            )
        if self.name.lower().endswith("cookie") and re.match(r"\W{0,4}[\w.-]+=", text[at : at + _REACH]):
            return self._cookies(at)
        if self._starts_line or (is_quoted and _LINE_START.fullmatch(before[:-1])):
            return self._setting(at, in_line=True, is_prose=sign.strip() in ":：" and self._is_a_word)
        if quoted := self._quoted(at):
            return quoted
        if text.startswith("[", at) and not text.startswith("[redacted]", at):
            return self._list(at)
        if sign == "=" and re.search(r"=[^;=]*; ?$", before):
            if text.startswith("{", at):  # ODBC's quotes
                return self._until(at + 1, re.compile(r"(?<!\})\}(?!\})|\n"))
            return self._until(at, _FIELD_END)
        if before.endswith(("'", '"')) and self._enclosing:
            return self._rest_of_line(at, is_prose=sign != "=" and self._is_a_word)
        if sign == ":" and not separator["gap"] and self.secrecy < Secrecy.CERTAIN and before.endswith(":"):
            return nothing  # a part of an ARN or of a cache's key
        return self._word(at, is_prose=sign != "=" and not is_quoted)

    @cached_property
    def _is_a_word(self) -> bool:
        """As a sentence would have it, rather than a configuration file."""
        is_plain = self.name.replace(" ", "").isalpha() and not self.name.isupper()
        return is_plain and (
            not self.name.islower() or self.secrecy < Secrecy.CERTAIN or self.name == "passwd"
        )

    def _setting(self, at: int, in_line: bool, is_prose: bool = False) -> Found:
        """`in_line`: the setting has its line to itself."""
        if in_line and (lines := multiline.find(self.text, at, self.secrecy)) is not None:
            return Found(at, lines)
        if quoted := self._quoted(at, may_go_on=in_line):
            return quoted
        if re.match(r"\[\s*[\"']", self.text[at : at + 40]):
            return self._list(at)
        if not in_line:
            return self._word(at)
        found = self._rest_of_line(at, is_prose)
        if found.spans and not is_prose:
            found.spans.extend(multiline.continued(self.text, found.spans[0][1]))
        return found

    def _flag(self, at: int) -> Found:
        if re.match(r"[\"']?-|dest=|type=", self._peek(at)):
            return Found(at, [])
        return self._quoted(at) or self._word(
            at, is_prose=values.is_ordinary(self._peek(at).partition(" ")[0])
        )

    def _in_words(self, at: int) -> Iterator[Found]:
        """As in "the password is x"."""
        found = self._quoted(at) or self._word(at)
        value = "".join(self.text[start:end] for start, end in found.spans)
        is_quoted = found.start > at and self.text[at] != "`"
        is_likely = self.secrecy is Secrecy.CERTAIN and (
            is_quoted or re.search(r"^\d{6,}$|[A-Za-z]\d", value)
        )
        if (is_likely or values.looks_generated(value)) and not re.search(r"://|^\w+=\w", value):
            yield found
        elif not re.match(rf"[\w-]*[,.]?[ {CJK}]", self._peek(at)):  # its first word may not be complete
            yield Found(at, [])

    def _directive(self) -> Iterator[Found]:
        """As in `requirepass x`, with no sign between the two."""
        at = self.end + len(gap := self._peek(self.end)) - len(gap.lstrip(" \t"))
        is_set = _SET_BY_COMMAND.search(self.before) or re.search(r"\b(?:ENV|ARG|setenv) +$", self.before)
        if not self.name.isascii():
            yield from self._in_words(at)
        elif is_set:
            ordinary = values.is_ordinary(self._peek(at).partition(" ")[0])
            is_line = self.before.strip() == "ENV" and not ordinary
            yield self._setting(at, in_line=True) if is_line else self._flag(at)
        elif self._starts_line and self.secrecy is Secrecy.CERTAIN and not self.name.istitle():
            alone = re.fullmatch(r"""(?:"[^"]*"|'[^']*'|\S+);?\s*(?:#.*)?""", self._peek(at))
            is_metric = "_" in self.name and re.fullmatch(r"[\d.e+]{1,5}\s*", self._peek(at))
            yield self._flag(at) if alone and not is_metric else Found(at, [])

    def _peek(self, at: int) -> str:
        return self.text[at : at + _REACH].partition("\n")[0]

    def _element(self, at: int) -> Found:
        found = self._until(at, _ELEMENT_END)
        is_closed = found.spans and self.text.startswith(("</", "]]>"), found.spans[0][1])
        if is_closed and self.text[at] != "<":
            return found
        return Found(at, multiline.element(self.text, at) if self.secrecy is Secrecy.CERTAIN else [])

    def _cookies(self, at: int) -> Found:
        opening = re.match(rf"\[?({_QUOTE})?", self._peek(at))
        at += opening.end() if opening else 0
        if values.is_placeholder(self._peek(at).partition("=")[2].rstrip("\"'")):
            return Found(at, [])
        quote = ((opening and opening[1]) or self._enclosing)[-1:]
        return Found(at, [(at, self._end(at, _COOKIES_END, quote, len(self.text)))])

    def _list(self, at: int) -> Found:
        spans, position = list[Span](), at
        while (gap := re.compile(r"[\[,]\s{0,80}").match(self.text, position)) and (
            item := self._quoted(gap.end())
        ):
            if not item.spans:
                break
            spans += item.spans
            position = item.spans[-1][1] + item.start - gap.end()
        if not spans and (header := re.match(r"\[([^\]\s]+(?: \S+)?)\]", self._peek(at))):  # as Go prints it
            return (
                self._until(at + 1, re.compile(r"\]")) if values.looks_generated(header[1]) else Found(at, [])
            )
        return Found(at, spans)

    def _quoted(self, at: int, may_go_on: bool = False) -> Found | None:
        text = self.text
        if not (opening := _OPENING.match(text, at)):
            return None
        quote, start = opening["quote"], opening.end()
        if quote == self._enclosing and not re.match(rf"\w[^\s{quote}]*{quote}", self._peek(start)):
            return Found(at, [])  # it ends a string, as in grep "password=" app.log
        if quote == "`" and re.match(r"[a-z]+ ", self._peek(start)):
            return Found(at, [])  # a command
        start += scheme.end() - start if (scheme := _SCHEME.match(text, start)) else 0
        near = _closing(text, start, _CLOSING.get(quote, quote), start + _REACH)
        if not self._is_secret(text[start:near]):
            return Found(start, [])
        end = _closing(text, start, _CLOSING.get(quote, quote), len(text))
        goes_on = may_go_on and text.startswith(("\n", "\r"), end)
        return Found(start, [(start, end), *(multiline.until_quote(text, end, quote) if goes_on else ())])

    def _rest_of_line(self, at: int, is_prose: bool) -> Found:
        at = scheme.end() if (scheme := _SCHEME.match(self.text, at)) else at
        line = self.text[at : self._end(at, _LINE_END, self._enclosing, at + _REACH)]
        is_comment = line.startswith("# ")
        if is_comment or self._is_code(self._peek(at)) or not self._is_secret(line.rstrip(",;")):
            return Found(at, [])
        in_chinese = is_prose and re.match(f"[{CJK}]", line)
        is_remark = is_prose and (
            values.is_sentence(line, self.secrecy) or values.SMALL_WORDS & {*line.split()}
        )
        if (
            is_prose
            and self.secrecy < Secrecy.CERTAIN
            and self.name.istitle()
            and re.match(r"[A-Za-z]+ [a-z]", line)
        ):
            return Found(at, [])
        goes_on = _ANOTHER_PAIR.search(line) or (
            (is_prose or self.text[at - 1] == "=") and _A_COMMAND.search(line)
        )
        if in_chinese or is_remark or values.has_a_remark(line) or goes_on:
            return self._word(at, is_prose)
        end = self._end(at, _LINE_END, self._enclosing, len(self.text))
        return Found(at, [(at, at + len(self.text[at:end].rstrip().removesuffix(",").removesuffix(";")))])

    def _word(self, at: int, is_prose: bool = False) -> Found:
        at = scheme.end() if (scheme := _SCHEME.match(self.text, at)) else at
        ahead = self._peek(at)
        if values.is_placeholder(ahead) or (is_prose and values.is_sentence(ahead, self.secrecy)):
            return Found(at, [])
        if self._is_code(ahead):
            return Found(at, [])
        return self._until(at, _WORD_END, in_brackets=True)

    def _is_code(self, ahead: str) -> bool:
        """Also a variable that is passed on, as in `connect(password=password)`."""
        variable = re.match(r"([A-Za-z_.]+)([,)}]|\s*$)", ahead)
        if variable and names.secrecy(variable[1]):
            is_argument = variable[2].strip() and self.text[self.end] in "=\"'"
            return bool(is_argument or self.name.startswith(("self.", "this.")) or values.is_code(ahead))
        return values.is_code(ahead)

    def _until(self, at: int, stop: re.Pattern[str], in_brackets: bool = False) -> Found:
        quote = self._enclosing
        for limit in (at + _REACH, len(self.text)):
            value = self.text[at : self._end(at, stop, quote, limit)]
            if in_brackets and not re.search(r"[(\[{]", value) and re.search(r"[(\[{]", self.before):
                value = re.sub(r"(?<![)\]}])[)\]}]+[.,:]?$", "", value)
            if not self._is_secret(value):
                return Found(at, [])
        return Found(at, [(at, at + len(value))])

    def _end(self, at: int, stop: re.Pattern[str], quote: str, limit: int) -> int:
        string_end = rf"|(?<!\\)\\*{quote}|(?<!\\)\\+[nr]" if quote else ""
        found = re.compile(stop.pattern + string_end).search(self.text, at, limit)
        return found.start() if found else min(limit, len(self.text))

    def _is_secret(self, value: str) -> bool:
        names_a_secret = self.name.lstrip("-").lower() == "secret" and (
            self.name.istitle() or not self._starts_line
        )
        if names_a_secret and not self.before.endswith('"') and values.is_resource_name(value):
            return False
        return values.is_secret(value[:_REACH], self.secrecy)


def _name_at(text: str, part: re.Match[str]) -> _Name | None:
    start, end = part.start(), part.start() + len(part[0].rstrip(".-"))
    if part[0].isascii() and (earlier := _NAME_START.match(text, max(start - 80, 0), start)):
        start = earlier.start()
    if text[start:end].lower() == "key" and (words := _WORD_BEFORE.match(text, max(start - 30, 0), start)):
        start = words.start() if names.secrecy(text[words.start() : end]) > Secrecy.POSSIBLE else start
    if not (secrecy := names.secrecy(text[start:end])):
        return None
    if len(text[start:end].encode()) <= 4 and values.is_among_bytes(text, start):
        return None
    before = text[max(start - _REACH, 0) : start].rpartition("\n")[2]
    return _Name(text, text[start:end], end, before, secrecy)


def _closing(text: str, start: int, quote: str, limit: int) -> int:
    """Where a string ends, or else its line. In JSON inside JSON, its quotes have their own backslashes."""
    depth = len(quote) - 1
    for found in re.compile(rf"(?<!\\)(\\*){quote[-1]}{{1,2}}|[\r\n]").finditer(text, start, limit):
        if found[1] is None:
            return found.start()
        is_doubled = found[0].endswith(quote[-1] * 2) and text[found.end() : found.end() + 1].isalnum()
        if len(found[1]) % (2 * depth + 2) == depth and not is_doubled:
            return found.end(1) - depth
        if found[0].endswith(quote[-1] * 2) and not is_doubled:
            return found.end() - 1
    return min(limit, len(text))
