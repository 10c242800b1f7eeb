"""Picking the agent's conclusion out of what it wrote, for the incident's summary."""

import re

from core.text.claims import citations
from core.text.claims.marks import MARKED
from core.text.formats import one_line, sentences

MOST_CHARS = 300

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_BULLET = re.compile(r"^(?:[-*+>]|#+|\d+[.)])\s+")
_CAUSE = (
    r"(?:the )?(?:(?:most )?(?:likely|likeliest|probable) )?(?:root )?cause"
    r"|(?:最?可能的?)?(?:根本原因|原因|根因)"
)
# "Likely cause: …", in bold or not, or as a heading above its line.
_LABELLED = re.compile(
    rf"[*_]*(?:{_CAUSE})[*_]*\s*(?:[:：](?:[*_]{{2}})?|$|(?<= )is\b(?! not| un| still)|是(?!否))\s*(.*)",
    re.IGNORECASE,
)


def conclusion_in(text: str, results: int, *, unlabelled: bool = False) -> str:
    """The line that names the cause, if it cites one of the session's `results` and passed the check.

    `unlabelled`: where no line names it, all the lines that passed will do.
    """
    lines = [_BULLET.sub("", line.strip()) for line in _CODE_BLOCK.sub("", text).splitlines() if line.strip()]
    named = [
        found[1] or following
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if (found := _LABELLED.match(line))
    ]
    prose = [line for line in lines if unlabelled and not line.startswith("|")]
    checked = [line for line in named[:1] or prose if _is_checked(line, results)]
    return one_line(sentences(*checked), MOST_CHARS)


def _is_checked(line: str, results: int) -> bool:
    refs = citations.cited(line)
    return bool(refs) and all(1 <= ref <= results for ref in refs) and not MARKED.search(line)
