"""Keeps secrets out of text, also while it streams: those it was given, and those it can recognise."""

import json
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

import regex

from core.text.redaction import keys, manifests, named, names, shapes, tables, values

REDACTED = "[redacted]"
_SHORTEST_SECRET = 6
_LEARNED_PER_SOURCE = 8

_MARK = regex.compile(regex.escape(REDACTED))
_WORD = regex.compile(r"""[^\s=:,;/.'"()\[\]{}]{1,200}""")
_UNSTORABLE = regex.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """The text without NUL and lone surrogates, which databases and UTF-8 refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def blank_private_keys(text: str) -> str:
    """Each line of a key becomes a mark, so lines keep their numbers. Call it before cutting an excerpt."""
    return _marked(text, keys.find(text), len(text))


def blank_by_context(text: str) -> str:
    """Hides what only a table's heading or a manifest's kind shows to be secret. Call it before cutting."""
    return _marked(text, _by_context(text), len(text))


def blank_likely_passwords(value: str) -> str:
    """For a variable's value or an argument, whose name need not say that it is a secret."""

    def blank(word: regex.Match[str]) -> str:
        is_setting = word[0].startswith(("-", "+"))  # as in -Xmx512m and -XX:+UseG1GC
        return REDACTED if values.looks_like_a_password(word[0]) and not is_setting else word[0]

    return _WORD.sub(blank, value)


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = self._configured = _forms(secrets)
        self._learned: dict[Hashable, dict[str, set[str]]] = {}

    def learn(self, source: Hashable, secrets: Iterable[str]) -> None:
        """Secrets that came after the start. Only the latest few of each source are kept."""
        known = self._learned.setdefault(source, {})
        before = set(known)
        for secret in secrets:
            known[secret] = known.pop(secret) if secret in known else _forms([secret])
        for old in list(known)[:-_LEARNED_PER_SOURCE]:
            del known[old]
        if known.keys() != before:
            self._gather()

    def forget(self, source: Hashable) -> None:
        self._learned.pop(source, None)
        self._gather()

    def _gather(self) -> None:
        """Into a new set, since other threads may be reading the old one."""
        self._secrets = self._configured.union(*(f for each in self._learned.values() for f in each.values()))

    def redact(self, text: str) -> str:
        text = storable(text)
        # Only once: a hidden cell changes which line is a heading, so each round could find one more row.
        by_context = _by_context(text)
        # Replacing one secret can bare the start of a token that touched it.
        while True:
            redacted = _marked(text, [*by_context, *self._find(text, named.find(text))], len(text))
            if redacted == text:
                break
            text, by_context = redacted, []
        return text

    def redact_partial(self, text: str) -> str:
        """Redact all the text so far, holding back an end that could still become a secret."""
        text = storable(text)
        by_name = list(named.find(text))
        limit = min(self._unfinished(text, by_name), default=len(text))
        shown = _marked(text, [*_by_context(text), *self._find(text, by_name)], limit)
        return self.redact(shown) if REDACTED in shown else shown

    def redact_command(self, words: Sequence[str]) -> str:
        """A process's arguments as one line. A word with spaces may be one value, or a whole script."""
        shown = []
        for before, word in zip(["", *words], words, strict=False):
            flag = before if before.startswith("-") and "=" not in before else ""
            if not word.startswith("-") and values.is_secret(word, names.secrecy(flag)):
                word = REDACTED
            shown.append(self.redact(word))
        return " ".join(self.redact(" ".join(shown)).split())

    def redact_value(self, value: Any, *, keys: bool = True, skip: Container[str] = ()) -> Any:
        """A copy of nested dicts, lists and tuples, with their strings and secret-named values redacted.

        Where a schema fixes the keys, or the values of the keys in `skip`, they can be left as they are.
        """
        redact = cache(self.redact)

        def walk(value: Any) -> Any:
            if isinstance(value, dict):
                return {
                    walk(key) if keys else key: each
                    if key in skip
                    else walk(_unless_secret(key, each, value))
                    for key, each in value.items()
                }
            if isinstance(value, list | tuple):
                return (list if isinstance(value, list) else tuple)(map(walk, value))
            return redact(value) if isinstance(value, str) else value

        return walk(value)

    def knows_secret_in(self, text: str) -> bool:
        """Only configured and learned secrets count: random bytes can look like a token by chance."""
        return any(secret in text for secret in self._secrets)

    def _find(self, text: str, by_name: Iterable[named.Found]) -> Iterator[tuple[int, int]]:
        yield from keys.find(text)
        yield from shapes.find(text)
        yield from (span for found in by_name for span in found.spans)
        for secret in self._secrets:
            start = text.find(secret)
            while start >= 0:
                yield start, start + len(secret)
                start = text.find(secret, start + 1)
        # So that a secret which overlaps a mark merges with it.
        yield from (match.span() for match in _MARK.finditer(text))

    def _unfinished(self, text: str, by_name: list[named.Found]) -> Iterator[int]:
        yield from keys.unfinished(text)
        yield from shapes.unfinished(text)
        yield from named.unfinished(text, by_name)
        yield from manifests.unfinished(text)
        yield from tables.unfinished(text)
        for secret in self._secrets:
            start = text.find(secret[0], max(len(text) - len(secret) + 1, 0))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if start >= 0:
                yield start


def _by_context(text: str) -> list[tuple[int, int]]:
    return [*tables.find(text), *manifests.find(text)]


def _unless_secret(key: object, value: Any, siblings: dict[Any, Any]) -> Any:
    if key in manifests.DATA and siblings.get("kind") == "Secret" and isinstance(value, dict):
        return {name: each if values.is_stand_in(str(each)) else REDACTED for name, each in value.items()}
    name = siblings.get("name", siblings.get("key")) if key == "value" else key
    if not isinstance(name, str) or not (secrecy := names.secrecy(name)):
        return value
    if isinstance(value, list):
        return [_unless_secret(name, each, {}) for each in value]
    if not isinstance(value, str | int) or (name == "secret" and values.is_resource_name(str(value))):
        return value
    return REDACTED if values.is_secret(str(value), secrecy) else value


def _marked(text: str, spans: Iterable[tuple[int, int]], limit: int) -> str:
    """The text before `limit`. Spans that overlap or touch become one mark."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= limit:
            break
        if start > position or not parts:
            parts += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(parts) + text[position:limit]


def _forms(secrets: Iterable[str]) -> set[str]:
    stripped = (storable(secret).strip() for secret in secrets)
    long_enough = (secret for secret in stripped if len(secret) >= _SHORTEST_SECRET)
    return {form for secret in long_enough for form in _spellings(secret) if form not in REDACTED}


def _spellings(secret: str) -> set[str]:
    in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    in_urls |= {regex.sub("%..", lambda escape: escape[0].lower(), form) for form in in_urls}
    in_json = {json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    return {secret, *in_urls, *in_json, *(form.replace("/", "\\/") for form in in_json)}
