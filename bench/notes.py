"""A plain turn with 5,000 notes and with none, in alternating rounds, and searching those notes."""

import random
import tempfile
import time
from contextlib import closing
from statistics import median

import aiohttp

from bench.rig import Rig, running, summary
from bench.turns import lone_turns
from core.features.memory.notes import KIND
from core.features.memory.tables import Note
from core.store import search
from core.store.database import Store, Transaction

NOTES, SEARCHES = 5_000, 10
TOKEN = "bench-token-0123456789abcdef0123456789abcdef"
TEXTS = (
    "The replica of service{0} lags after the nightly backup. Restart worker-{1} only if it is over {2} s.",
    "service{0} 的从库在夜间备份后总是延迟，超过 {2} 秒再重启 worker-{1}。",
)
QUERIES = ("service17 worker", "replica lags", "从库延迟", "why does the nightly 备份 hang")


def _fill(tx: Transaction, count: int) -> None:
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


async def _round(count: int, searches: list[float]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/sitrep.db")) as store:
            store.migrate()
            await store.run(lambda tx: _fill(tx, count))
        members = {"ada": {"role": "admin", "api_token": TOKEN}}
        async with running("sitrep", "slack", data_dir=folder, members=members) as rig:
            answer = (await lone_turns(rig, "slack"))["answer ms"]
            assert ("<notes>" in str(rig.model.requests[-1])) == bool(count)
            if count:
                searches.append(await _slowest_search(rig))
            return answer


async def report(rounds: int) -> None:
    answers: dict[int, list[float]] = {0: [], NOTES: []}
    searches: list[float] = []
    for _ in range(rounds):
        for count, figures in answers.items():
            figures.append(await _round(count, searches))
    print()
    for count, figures in answers.items():
        print(f"Answer with {count:,} notes, ms: {summary(figures, 1)}")
    print(f"Ratio: {median(answers[NOTES]) / median(answers[0]):.2f}×  goal ≤ 1.2×")
    print(f"Slowest search, ms: {summary(searches, 1)}  goal < 200")
