"""Finding a word among label values, since a service's name is seldom in a metric's name."""

import asyncio
import re
from functools import partial

from adapters.environments.evidence.listing import matching, selector, shown
from adapters.environments.evidence.server import Server, ServerFailed
from core.text.formats import listed_within

SECONDS = 10
AT_ONCE = 4
ROOM, METRICS_BYTES = 2000, 250


async def label_values(server: Server, match: str, since: int) -> str:
    """Each matching value, the metrics that have it, and what could not be searched. Empty if none."""
    if not (words := re.findall(r"[\w:-]+", match)):
        return ""
    slots, found = asyncio.Semaphore(AT_ONCE), dict[str, list[str]]()

    async def values(label: str, series: str) -> list[str]:
        async with slots:
            answer = await server.get(f"/api/v1/label/{label}/values", {"start": since, "match[]": series})
        return list(answer["data"] or ())

    async def search(label: str) -> None:
        series = f'{{{label}=~"(?i).*({"|".join(words)}).*"}}'
        if hits := await asyncio.to_thread(partial(matching, await values(label, series), match)):
            found[label] = lines = [selector({label: each}) for each in sorted(hits, key=len)]
            lines[0] += f" is on: {listed_within(await values('__name__', lines[0]), METRICS_BYTES)}"

    try:
        async with asyncio.timeout(SECONDS):
            names = (await server.get("/api/v1/labels", {"start": since}))["data"] or ()
            plain = [name for name in names if re.fullmatch(r"(?!__)[A-Za-z_][A-Za-z0-9_]*", name)]
            failures = await asyncio.gather(*map(search, plain), return_exceptions=True)
        failure = next((str(each) for each in failures if each), "")
    except TimeoutError:
        failure = f"not finished within {SECONDS} s"
    except ServerFailed as error:
        failure = str(error)
    # Each label's closest value comes first, so that a label with thousands hides no other.
    groups = [found[label] for label in sorted(found)]
    lines = [each[0] for each in groups] + [line for each in groups for line in each[1:]]
    parts = [f"label values: {len(lines)}", shown(lines, "label values", room=ROOM)] if lines else []
    return "\n".join(parts + [f"Not all label values were searched: {failure}"] * bool(failure))
