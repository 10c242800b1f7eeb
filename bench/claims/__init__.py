"""How often the check of answers marks a true sentence, and how often it misses a false one.

Each part of the corpus is a TOML file of results, with the sentences that cite each. They are model-labelled.
"""

import random
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from core.text.claims.check import unverified
from core.text.claims.marks import Result

UTC_OFFSET = 8 * 3600


@dataclass(frozen=True)
class Case:
    sentence: str
    is_true: bool
    result: Result

    @property
    def language(self) -> str:
        return "zh" if any("一" <= each <= "鿿" for each in self.sentence) else "en"

    @property
    def is_marked(self) -> bool:
        return bool(unverified(self.sentence, {1: self.result}, UTC_OFFSET))


def cases(part: str) -> Iterator[Case]:
    corpus = tomllib.loads((Path(__file__).parent / f"{part}.toml").read_text(encoding="utf-8"))
    for each in corpus["results"]:
        text = each["text"].replace("{rows}", _rows(each.get("row", ""), each.get("rows", 0)))
        result = Result(text, f"{each['call']} prod 2026-03-09 06:30:00 UTC")
        for label in ("true", "false"):
            yield from (
                Case(sentence, label == "true", result) for sentence in each[label].strip().splitlines()
            )


def _rows(row: str, count: int) -> str:
    """The bulk of a large result: `n` counts, `a` is below 100 and `b` below 1,000."""
    dice = random.Random(0)
    return "\n".join(row.format(n=n, a=dice.randrange(100), b=dice.randrange(1000)) for n in range(count))


async def report(rounds: int) -> None:
    print("\nChecked answers: true sentences marked, and false ones missed")
    for part in ("development", "held_out"):
        for language in ("en", "zh"):
            found = [each for each in cases(part) if each.language == language]
            true, false = (
                [each.is_marked for each in found if each.is_true is label] for label in (True, False)
            )
            print(f"{part} {language}: {sum(true)} of {len(true)}, {false.count(False)} of {len(false)}")
    large = Result(_rows("2026-03-09T06:{a:02}:00Z GET /cart/{n} 200 {b} ms {a} kB", 2000)[:100_000])
    start = time.perf_counter()
    unverified("The cart took 1.7 s for 9,352 requests [T1].\n" * 20, {1: large})
    print(f"20 sentences against 100,000 characters: {time.perf_counter() - start:.2f} s")
