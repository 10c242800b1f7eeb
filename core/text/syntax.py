"""Telling a command from a question."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile

from core.text.formats import fold
from core.text.strings import strings

COMMAND_NAMES = frozenset(key.removeprefix("help.") for key in strings.entries if key.startswith("help."))
"""A package that brings a command also brings its line of help, so adapters know them all by the wording."""

_WORD = "[A-Za-z0-9Ａ-Ｚａ-ｚ０-９]+"
NAME = re.compile(rf"{_WORD}(?:[-_－＿]{_WORD})*")

# Chinese needs no space after the name, but `/status.json` and `/new/dir` are paths.
_SHAPE = re.compile(
    rf"[\s\u200b\ufeff]*[/／]\s?({NAME.pattern})"
    r"(?:[.!?,:]+(?=\s|$)|[。！？，：]+|(?=[\s\u200b\u3400-\u9fff]|$))(.*)",
    re.DOTALL,
)

_HAN = "\u3400-\u9fff"
_QUOTES = "`\"'“”‘’「」"
# What ends a name. `prod-eu` and `prod.eu` are other names than `prod`, but Chinese needs no space after it.
_GAP = re.compile(rf"(?:[\s\u200b。！？，：；、]|[.!?,:;]+(?=[\s{_HAN}]|$))+|(?<=[^{_HAN}])(?=[{_HAN}])|$")
_MOST_NAME_CHARS = 200


@dataclass(frozen=True)
class Command:
    name: str
    argument: str


def parse(text: str) -> Command | None:
    command = _shaped(text)
    return command if command and command.name in COMMAND_NAMES else None


def skill_call(text: str) -> Command | None:
    """What it calls, if there is a skill of that name. `!` serves where a chat keeps the slash for itself."""
    return _shaped(re.sub(r"^[!！](?=\S)", "/", text))


def mistyped(text: str, skills: Collection[str] = ()) -> str | None:
    """The command or skill that a lone `/word` was probably meant to be."""
    command = _shaped(text)
    if command is None or command.argument or command.name in skills:
        return None
    return next(iter(difflib.get_close_matches(command.name, [*COMMAND_NAMES, *skills], 1, 0.75)), None)


def leading_name(text: str, names: Iterable[str]) -> tuple[str, str] | None:
    """The longest of the names that the text begins with, and the text after it."""
    known = {fold(name): name for name in reversed(list(names))}
    gaps = takewhile(lambda gap: gap.start() <= _MOST_NAME_CHARS, _GAP.finditer(text))
    for gap in reversed(list(gaps)):
        if name := known.get(fold(text[: gap.start()]).strip(_QUOTES)):
            return name, text[gap.end() :]
    return None


def is_chinese(text: str) -> bool:
    """More Chinese characters than other words, so that a name in either language decides nothing."""
    is_japanese = re.search("[\u3041-\u30fa]", text)
    return not is_japanese and len(re.findall(f"[{_HAN}]", text)) > len(NAME.findall(text))


def _shaped(text: str) -> Command | None:
    # People copy commands out of cards, where they stand as code.
    if (bare := text.strip()).startswith("`") and bare.endswith("`"):
        text = bare.strip("`")
    match = _SHAPE.fullmatch(text)
    return Command(fold(match[1]), match[2].strip().strip("\u200b")) if match else None
