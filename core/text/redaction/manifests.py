"""Finds the values of a Kubernetes Secret, whatever their names, in YAML and in JSON."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from core.text.redaction import values
from core.text.redaction.multiline import Span

DATA = ("data", "stringData")
_FIELDS = {"apiVersion", "kind", "metadata", "type", "immutable", *DATA}

_YAML_DATA = re.compile(r"ata:(?:[ \t]*(?:[\r\n#]|\{(?!\{)))")
_YAML_LINE = re.compile(
    r"(?m)^(?:(?:[\w./-]{1,150}[:-])?\d{1,9}(?:[:-]| ?\|)| {0,6}\d{1,9}\t|.*```(?=\w+:))?"  # a margin
    r"(?P<indent>[ +-]*+)(?P<content>(?:[\"']?(?P<key>[\w./-]++)[\"']?:(?: +|(?=\r?$)))?(?P<value>[^\r\n]*))"
)
_SCALAR = re.compile(r"""(?:[|>][-+\d]*\s*$|#.*|["']$)|(["']?)(?P<value>.*?)\1(?: #.*| |```)?$""")
_FLOW_VALUE = re.compile(r""": *(?:"([^"]*)"|'([^']*)'|([^,}]+))""")
_JSON_DATA = re.compile(r'ata(?:\\*"\s*:|:\\+n)')
_JSON_PART = re.compile(
    r'[{}]|(?<![\w\\])"(?P<string>(?:[^"\\\n]|\\.)*+)(?:"(?!\w)(?P<colon>\s*:\s*)?|\\?$)', re.MULTILINE
)
_CHARACTER = re.compile(r"\\?.")


@dataclass
class _Mapping:
    parent: "_Mapping | None" = None
    indent: int = -1
    key: str = ""  # the latest
    fields: dict[str, str] = field(default_factory=dict)
    is_open: bool = True

    @property
    def kind(self) -> str:
        """The API leaves it out of a list's items."""
        of_list = self.parent.fields.get("kind", "") if self.parent else ""
        return self.fields.get("kind") or ("Secret" if of_list == "SecretList" else "")

    def add(self, key: str, value: str = "") -> None:
        self.key = key
        self.fields[key if key in _FIELDS else "other"] = value


def find(text: str) -> Iterator[Span]:
    if "Secret" not in text and "apiVersion" not in text:
        return
    for owner, (start, end) in list(_data(text)):  # all of it first, since the kind may come last
        value = text[start:end]
        is_cut_off = not owner.kind and owner.fields.get("apiVersion") == "v1" and _is_encoded(value)
        if (owner.kind == "Secret" or is_cut_off) and not values.is_stand_in(value):
            yield start, end


def unfinished(text: str) -> Iterator[int]:
    """Where values start whose object's kind, or whose own end, has yet to come."""
    last_line = text.rfind("\n") + 1
    for owner, (start, _) in list(_data(text)):
        is_undecided = not owner.kind and ("apiVersion" in owner.fields or "other" not in owner.fields)
        if owner.is_open and (is_undecided or (owner.kind == "Secret" and start >= last_line)):
            yield start


def _data(text: str) -> Iterator[tuple[_Mapping, Span]]:
    """Each value under `data` or `stringData`, with the object that has that field."""
    if _YAML_DATA.search(text):
        yield from _in_yaml(text)
    if _JSON_DATA.search(text):
        yield from _in_json(text)


def _in_yaml(text: str) -> Iterator[tuple[_Mapping, Span]]:
    mapping, entries = _Mapping(), 0  # `entries` is the indent of the data's keys
    for line in _YAML_LINE.finditer(text):
        indent, is_whole = len(line["indent"]), line.end() < len(text)
        if mapping.key in DATA and indent > mapping.indent and line["content"]:
            entries = entries or indent
            if indent > entries:
                yield mapping, (min(line.end("indent"), line.start("indent") + entries + 2), line.end())
            elif line["key"] and (scalar := _SCALAR.match(text, *line.span("value"))) and scalar["value"]:
                yield mapping, scalar.span("value")
            continue
        is_document_end = line["indent"].endswith("---")
        if (not is_document_end and line["content"][:1] in "#{") or not (is_whole or line["value"]):
            continue
        starts_an_item = line["indent"].endswith("- ") or is_document_end
        while mapping.parent and mapping.indent > (-1 if is_document_end else indent - starts_an_item):
            mapping.is_open, mapping = False, mapping.parent
        if line["key"]:
            if mapping.indent == indent and line["key"] in mapping.fields.keys() & {"apiVersion", "kind"}:
                mapping.is_open, mapping = False, mapping.parent or mapping  # the next one, with no "---"
            if mapping.indent < indent:
                mapping = _Mapping(mapping, indent)
            value, entries = line["value"].partition("#")[0].strip("\"'` "), 0
            mapping.add(line["key"], value if is_whole or value == "Secret" else "")
            if line["key"] in DATA and value.startswith("{"):
                for each in _FLOW_VALUE.finditer(text, *line.span("value")):
                    yield mapping, each.span(each.lastindex or 0)
        elif is_whole and indent <= mapping.indent and mapping.parent:  # the text after a manifest
            mapping.is_open, mapping = False, mapping.parent


def _in_json(text: str) -> Iterator[tuple[_Mapping, Span]]:
    mapping, value_at = _Mapping(), -1
    for part in _JSON_PART.finditer(text):
        string, parent = part["string"], mapping.parent
        if part[0] == "{":
            mapping = _Mapping(mapping)
        elif part[0] == "}":
            mapping.is_open, mapping = False, parent or _Mapping()
        elif part["colon"]:
            mapping.add(string)
            value_at = part.end()
        elif part.start() != value_at:
            yield from _in_string(part)
        elif parent and parent.key in DATA and (parent.kind == "Secret" or not _JSON_DATA.search(string)):
            yield parent, part.span("string")
        else:
            mapping.add(mapping.key, string if part.end() > part.end("string") else "")
            yield from _in_string(part)


def _in_string(part: re.Match[str]) -> Iterator[tuple[_Mapping, Span]]:
    """A manifest inside a string, as in the annotation last-applied-configuration."""
    if "\\" in (string := part["string"]) and _JSON_DATA.search(string):
        characters = list(_CHARACTER.finditer(part.string, *part.span("string")))
        places = [*(each.start() for each in characters), part.end("string")]
        inner = "".join("\n" if each[0] == r"\n" else each[0][-1] for each in characters)
        for owner, (start, end) in _data(inner):
            yield owner, (places[start], places[end])


def _is_encoded(value: str) -> bool:
    try:
        return len(value) >= 8 and base64.b64decode(value, validate=True).isascii()
    except ValueError:
        return False
