"""Finding tools by words, where there are too many to offer them all."""

import math
from collections.abc import Sequence

import regex
from pydantic import Field

from adapters.mcp.catalog import Tool
from core.contracts.tools import Arguments, Loaded, NotRun, Output, ToolSpec
from core.text.formats import one_line

NAME = "tool_search"
MOST_FOUND, MOST_LOADED, MOST_NAMED = 5, 80, 200

_WORD = regex.compile(r"(?V1)\p{Han}{1,2}|[\p{L}\p{N}--\p{Han}]+")


class Search(Arguments):
    query: str = Field(min_length=1, max_length=300, description="A few keywords, or a tool's name")


def spec(servers: Sequence[str]) -> ToolSpec:
    about = f"Find tools, which you can then call, on these MCP servers: {'; '.join(servers)}."
    return ToolSpec(NAME, about, Search, takes_redacted=True, effect="loads")


def run(query: str, tools: Sequence[Tool], loaded: Sequence[str]) -> Output:
    if not (found := _best(query, tools)):
        names = ", ".join(each.name for each in tools[:MOST_NAMED])
        return Output(text=f"Nothing matches. Search again, perhaps for one of these names: {names}")
    if len({*loaded, *(each.name for each in found)}) > MOST_LOADED:
        raise NotRun("Too many tools are loaded. Use those, or ask the person to send /compact.")
    lines = (f"{each.name}: {one_line(each.description, 200)}" for each in found)
    return Output(
        text="\n".join(["You can now call:", *lines]),
        loaded=tuple(Loaded(kind="tool", name=each.name) for each in found),
    )


def _best(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """A rare word counts for more than a common one, and one in the name for more than one in the text."""
    given = regex.split(r"[\s,]+", query)
    if named := [each for each in tools if each.name in given]:
        return named[:MOST_FOUND]
    texts = [(f"{each.server} {each.own_name}".casefold(), each.description.casefold()) for each in tools]
    scores = [10.0 * (each.own_name in given) for each in tools]
    for word in {each.removesuffix("s") or each for each in _WORD.findall(query.casefold())}:
        hits = [3 * (word in name) + (word in description) for name, description in texts]
        rarity = math.log(1 + len(tools) / (sum(map(bool, hits)) or 1))
        scores = [score + hit * rarity for score, hit in zip(scores, hits, strict=True)]
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -pair[0])
    return [tool for score, tool in ranked[:MOST_FOUND] if score]
