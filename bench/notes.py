"""Plain turns that alternate between a gateway with 5,000 notes and one with none, then searches."""

import asyncio
import random
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from statistics import median

import aiohttp

from bench.rig import Rig, running
from core.features.memory.notes import KIND
from core.features.memory.tables import Note
from core.store import search
from core.store.database import Store, Transaction

NOTES, SEARCHES, WARM_UP, TURNS = 5_000, 10, 10, 20
TOKEN = "bench-token-0123456789abcdef0123456789abcdef"
TEXTS = (
    "The replica of service{0} lags after the nightly backup. Restart worker-{1} only if it is over {2} s.",
    "service{0} 的从库在夜间备份后总是延迟，超过 {2} 秒再重启 worker-{1}。",
)
QUERIES = ("service17 worker", "replica lags", "从库延迟", "why does the nightly 备份 hang")


def fill(tx: Transaction, count: int) -> None:
    """Half are everyone's. The others belong to ten teams and to two hundred people."""
    numbers = random.Random(0)
    for id in range(1, count + 1):
        scope = numbers.choice(["everyone", "everyone", f"team:team{id % 10}", f"person:slack:U{id % 200}"])
        text = numbers.choice(TEXTS).format(*numbers.sample(range(300), 3))
        note = Note(id=id, scope=scope, text=text, author="ann", source="slack", created_at=time.time())
        tx.insert(Note, note.model_dump())
        search.put(tx, KIND, id, text)


async def _slowest_search(rig: Rig) -> float:
    slowest = 0.0
    async with aiohttp.ClientSession(rig.url, headers={"Authorization": f"Bearer {TOKEN}"}) as http:
        for query in QUERIES * SEARCHES:
            started = time.monotonic()
            async with http.post("/safari/memory/list", json={"search": query}) as reply:
                assert (await reply.json())["data"]["notes"]
            slowest = max(slowest, time.monotonic() - started)
    return slowest * 1000


@asynccontextmanager
async def _gateway(count: int) -> AsyncIterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/sitrep.db")) as store:
            store.migrate()
            await store.run(lambda tx: fill(tx, count))
        members = {"ada": {"role": "admin", "api_token": TOKEN}}
        async with running("sitrep", "slack", data_dir=folder, members=members) as rig:
            yield rig


async def report(rounds: int) -> None:
    async with _gateway(0) as empty, _gateway(NOTES) as full:
        answers: dict[Rig, list[float]] = {empty: [], full: []}
        for number in range(WARM_UP + rounds * TURNS):
            for rig, figures in answers.items():
                figures.append((await rig.turn("slack", f"user{number}")).answer * 1000)
                await asyncio.sleep(0.03)
        assert "<notes>" in str(full.model.requests[-1])
        without, with_notes = (median(figures[WARM_UP:]) for figures in answers.values())
        print(f"\nAnswer, ms: {without:.1f} with no notes, {with_notes:.1f} with {NOTES:,}")
        print(f"Ratio: {with_notes / without:.2f}×  goal ≤ 1.2×")
        print(f"Slowest search, ms: {await _slowest_search(full):.0f}  goal < 200")
