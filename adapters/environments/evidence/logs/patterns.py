"""Groups log entries into patterns, with the Drain algorithm (He and others, ICWS 2017).

Entries are matched as they were written. Whatever is shown is made from a sample after it was redacted.
"""

import re
import string
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import eq

from adapters.environments.evidence.logs.entries import Entry
from adapters.environments.evidence.logs.messages import CODE, INFO, headline, http_status, masked, severity
from core.text.redaction import REDACTED
from core.text.terminal import as_shown

Redact = Callable[[str], str]

MOST_PATTERNS = 1000  # of one log; further entries are counted together
SAMPLE_CHARS = 4000
ANY = "<*>"
_SIMILARITY = 0.8
_MOST_VALUES = 3
_MOST_WORDS = 40
_MOST_CACHED = 1000
_MATCHED_CHARS = 600
_KEPT_CHARS = 64_000  # so far past what is shown that no secret can be parted from its name
_HEX = b"0123456789abcdefABCDEF"
_IN_IDS = (string.ascii_letters + string.digits + "-_.+").encode()
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_WORD = re.compile(r"<[A-Z]+>|[^\s=,;:()\[\]{}\"'|/&?，。：]+")


@dataclass(slots=True, eq=False)
class Pattern:
    words: list[str]  # none, for the entries past the limit
    severity: int
    first: float
    last: float
    entry: str  # the earliest, not redacted
    preceding: str  # the lines before it, which may show that it is part of a secret
    count: int = 0
    counts: dict[int, int] = field(default_factory=dict)  # by the period that the caller gave
    starts: dict[int, float] = field(default_factory=dict)  # of each period that follows an empty one

    masks: int = field(init=False)

    def __post_init__(self) -> None:
        self.widen(self.words)

    def widen(self, words: list[str]) -> None:
        if words is self.words or words != self.words:
            self.words = [old if old == new else ANY for old, new in zip(self.words, words, strict=True)]
            self.masks = sum(word.startswith("<") for word in self.words)

    def sample(self, redact: Redact) -> str:
        preceding = as_shown(self.preceding)
        whole = redact(f"{preceding}\n{as_shown(self.entry)}")  # which keeps the number of lines
        return whole.split("\n", preceding.count("\n") + 1)[-1]

    def text(self, sample: str, redact: Redact) -> str:
        """The redacted sample's message, with the words that vary masked."""
        fixed = {*self.words, REDACTED.strip("[]")}
        message = masked(message_of(sample, redact)[: 4 * _MATCHED_CHARS])
        if ANY in fixed:
            message = _WORD.sub(lambda word: word[0] if word[0] in fixed else ANY, message, _MOST_WORDS)
        return " ".join(message.split())


class _Cache:
    """Patterns by a key that ignores numbers, and by a line's status code if it has one."""

    def __init__(self) -> None:
        self.marks: dict[int, str] = {}  # how the code's name begins, which saves searching the whole line
        self._patterns: dict[object, Pattern] = {}

    def get(self, key: int, text: str) -> Pattern | None:
        return self._patterns.get(self._with_code(key, text) if key in self.marks else key)

    def put(self, key: int, text: str, pattern: Pattern, mark: str) -> None:
        if len(self._patterns) >= _MOST_CACHED:
            self._patterns.clear()
            self.marks.clear()
        if mark:
            self.marks[key] = mark
        self._patterns[self._with_code(key, text) if mark else key] = pattern

    def _with_code(self, key: int, text: str) -> object:
        return key, *CODE.findall(text, text.find(self.marks[key]))


class Drain:
    def __init__(self, most: int = MOST_PATTERNS) -> None:
        self.patterns: list[Pattern] = []
        self.rest: Pattern | None = None
        self._most = most
        self._sizes = [0, 0]  # routine lines cannot use up the room for warnings and errors
        self._leaves: dict[tuple[object, ...], list[Pattern]] = {}
        self._by_shape, self._by_words = _Cache(), _Cache()
        self._recent: deque[str] = deque(maxlen=4)

    def add(self, at: float, text: str, period: int = 0) -> Pattern:
        # Most lines differ from an earlier one only in numbers and ids, and two caches find those quickly.
        data = text.encode(errors="replace")
        shape = hash(data.translate(None, _HEX))
        if (pattern := self._by_shape.get(shape, text)) is None:
            letters = filter(bytes.isalpha, data.translate(_ONLY_WORDS).split())
            words = hash((*letters, data.translate(None, _IN_IDS)))
            if pattern := self._by_words.get(words, text):
                self._by_shape.put(shape, text, pattern, self._by_words.marks.get(words, ""))
            else:
                pattern, code = self._match(at, text), CODE.search(text)
                for cache, key in ((self._by_shape, shape), (self._by_words, words)):
                    cache.put(key, text, pattern, code[0][:3] if code else "")
        pattern.count += 1
        pattern.counts[period] = pattern.counts.get(period, 0) + 1
        if period - 1 not in pattern.counts:
            pattern.starts[period] = min(at, pattern.starts.get(period, at))
        if at > pattern.last:
            pattern.last = at
        elif at < pattern.first:
            pattern.first, pattern.entry, pattern.preceding = at, _cut(text, _KEPT_CHARS), self._preceding()
        self._recent.append(text)
        return pattern

    def _match(self, at: float, text: str) -> Pattern:
        message = as_shown(headline(as_shown(text) if "\x1b" in text else text)[:_MATCHED_CHARS])
        words, level = _WORD.findall(masked(message))[:_MOST_WORDS], severity(message)
        key = (len(words), level, http_status(message))
        leaf = self._leaves.get(key, [])
        if pattern := _most_alike(leaf, words):
            pattern.widen(words)
            return pattern
        words = _generalised(leaf, words)
        pattern = Pattern(words, level, at, at, _cut(text, _KEPT_CHARS), self._preceding())
        if self._sizes[level > INFO] >= self._most // 2:
            pattern.words = []
            self.rest = self.rest or pattern
            return self.rest
        self._sizes[level > INFO] += 1
        self._leaves.setdefault(key, []).append(pattern)
        self.patterns.append(pattern)
        return pattern

    def _preceding(self) -> str:
        return "\n".join(each[-1000:] for each in self._recent)[-1000:]


def _most_alike(leaf: list[Pattern], words: list[str]) -> Pattern | None:
    """Masks are in most lines, so they do not count as likeness."""
    fixed = [None if word.startswith("<") else word for word in words]
    best, most = None, _SIMILARITY * (len(fixed) - fixed.count(None))
    for pattern in leaf:
        same = sum(map(eq, pattern.words, fixed))
        if same + pattern.masks == len(words):
            return pattern
        if same >= most:
            best, most = pattern, same
    return best


def _generalised(leaf: list[Pattern], words: list[str]) -> list[str]:
    """In a short line a word may be what it says, as in `cache hit`. It varies if it has many values."""
    most = sum(not word.startswith("<") for word in words) // 3
    alike = (same for pattern in leaf if (same := (*map(eq, pattern.words, words),)).count(False) <= most)
    for same, count in Counter(alike).most_common(1):
        if count >= _MOST_VALUES:
            return [word if is_same else ANY for word, is_same in zip(words, same, strict=True)]
    return words


def message_of(sample: str, redact: Redact) -> str:
    """Redacted again, since escapes in JSON may have hidden a secret."""
    return redact(as_shown(headline(sample)))


def _cut(text: str, most: int) -> str:
    """A stack trace names its cause at either end."""
    return text if len(text) <= most else f"{text[: most // 2]}\n…\n{text[-most // 2 :]}"


@dataclass(frozen=True)
class Group:
    """A pattern as it may be shown."""

    text: str
    count: int
    first: float
    last: float
    sample: str
    severity: int


def group(entries: Iterable[Entry], redact: Redact) -> list[Group]:
    """The most frequent first. Entries past the limit on patterns make one group, whose text is `<*>`."""
    drain, groups = Drain(), []
    for at, text in entries:
        drain.add(at, text)
    for each in filter(None, [*drain.patterns, drain.rest]):
        sample = each.sample(redact)
        text = ANY if each is drain.rest else each.text(sample, redact)
        groups.append(
            Group(text, each.count, each.first, each.last, _cut(sample, SAMPLE_CHARS), each.severity)
        )
    return sorted(groups, key=lambda each: -each.count)
