"""With 10,000 incidents and 5,000 notes: searches, the look for a similar incident, and a plain turn."""

import asyncio
import gc
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from statistics import median

from sqlmodel import SQLModel, col, select

from bench import repeats
from bench.rig import Rig, running, summary
from bot.settings import Settings
from core.contracts.people import Directory, Person
from core.contracts.tools import Invocation, Scope
from core.diagnosis.settings import Diagnosis
from core.features.history.recorder import Recorder
from core.features.history.signs import Signs, likeness
from core.features.history.tables import PastIncident
from core.features.history.tools import HistoryTools
from core.features.incidents.settings import Route
from core.features.incidents.tables import AlertRow, Incident
from core.features.memory import notes
from core.features.memory.tables import Note
from core.sessions.hooks import AllSessionHooks
from core.store import search
from core.store.database import Store, Transaction
from core.store.search.tables import SearchEntry
from core.store.tables import Session

INCIDENTS, MADE, SERVICES, TRIALS = 10_000, 1000, 25, 600
SEARCHES = (
    {"query": "failing"},  # which every incident has
    {"query": "connection refused redis"},
    {"query": "数据库 超时"},
    {"query": "why is kafka failing", "service": "service7"},
    {"since": "7d"},
    {},
)
NOTES, WARM_UP, TURNS = 5_000, 10, 20
NOTE_TEXTS = (
    "The replica of service{0} lags after the nightly backup. Restart worker-{1} only if it is over {2} s.",
    "service{0} 的从库在夜间备份后总是延迟，超过 {2} 秒再重启 worker-{1}。",
)
NOTE_SEARCHES = ("service17 worker", "replica lags", "从库延迟", "why does the nightly 备份 hang")
ANN = Person(key="member:ann", name="ann", role="responder")


def _add(tx: Transaction, number: int, service: int, fault: int, chance: random.Random) -> Incident:
    """Those up to `INCIDENTS` are resolved, and spread over a year."""
    at = time.time() - max(MADE - number, 0) * 8 * 3600
    alert, moved = repeats.incident(f"service{service}", repeats.FAULTS[fault], at, chance)
    session = Session(
        id=f"s_{number}",
        entry_kind="im",
        creator="alert",
        audience="everyone",
        language="en",
        environment="local",
        incident=number,
    )
    is_past = number <= INCIDENTS
    incident = Incident(
        id=number,
        key=str(number),
        kind=f"{alert.name}:{service}",
        session_id=session.id,
        title=alert.name,
        state="resolved" if is_past else "open",
        route=Route(),
        moved=moved,
        onset=at,
        opened_at=at,
        resolved_at=at + 900 if is_past else None,
    )
    alerted = AlertRow(source="am", key=alert.key, incident_id=number, state=alert.state, alert=alert)
    tx.add_all([session, incident, alerted])
    return incident


def _fill(tx: Transaction, chance: random.Random) -> dict[int, tuple[int, int]]:
    """Each service has had half of the faults. Returns each incident's service and fault."""
    had = [chance.sample(range(len(repeats.FAULTS)), len(repeats.FAULTS) // 2) for _ in range(SERVICES)]
    truth = {n: (n % SERVICES, chance.choice(had[n % SERVICES])) for n in range(1, MADE + 1)}
    for number, (service, fault) in truth.items():
        _add(tx, number, service, fault, chance)
    return truth


def _multiply(tx: Transaction) -> None:
    """Copies of those that were made, since making each takes a hundredth of a second."""
    for table in (Session, Incident, AlertRow, PastIncident, SearchEntry):
        made = tx.exec(select(table)).all()
        for shift in range(MADE, INCIDENTS, MADE):
            tx.insert(table, *(_shifted(row, shift) for row in made))


def _add_notes(tx: Transaction) -> None:
    """Half are everyone's. The others belong to ten teams and to two hundred people."""
    numbers = random.Random(0)
    for id in range(1, NOTES + 1):
        scope = numbers.choice(["everyone", "everyone", f"team:team{id % 10}", f"person:slack:U{id % 200}"])
        text = numbers.choice(NOTE_TEXTS).format(*numbers.sample(range(300), 3))
        note = Note(id=id, scope=scope, text=text, author="ann", source="slack", created_at=time.time())
        tx.insert(Note, note.model_dump())
        search.put(tx, notes.KIND, id, text)


def _shifted(row: SQLModel, shift: int) -> dict[str, object]:
    values = dict(row)
    if isinstance(row, Session):
        return values | {"id": f"{row.id}_{shift}"}
    if isinstance(row, Incident):
        return values | {"id": row.id + shift, "session_id": f"{row.session_id}_{shift}"}
    if isinstance(row, SearchEntry):
        return {"kind": row.kind, "key": str(int(row.key) + shift), "terms": row.terms}
    return values | {"incident_id": values["incident_id"] + shift}


def _match(recorder: Recorder, truth: dict[int, tuple[int, int]], chance: random.Random) -> None:
    known, seconds, tally = set(truth.values()), [], Counter[tuple[str, str]]()
    gc.collect()
    gc.freeze()  # or a collection of what filled the store falls into one of the looks
    for _ in range(TRIALS):
        case = chance.randrange(SERVICES), chance.randrange(len(repeats.FAULTS))
        with Transaction(recorder.store.engine) as tx:  # never committed
            incident = _add(tx, INCIDENTS + 1, *case, chance)
            tx.flush()
            started = time.monotonic()
            past = recorder.update(tx, incident, tx.get_one(Session, incident.session_id))
            seconds.append(time.monotonic() - started)
            like = truth[(past.like_id - 1) % MADE + 1] if past.like_id else None
        named = "none" if not like else "right" if like == case else "wrong"
        evidence = "with a log line" if repeats.FAULTS[case[1]].line else "with metrics alone"
        tally[f"{'Repeats' if case in known else 'Look-alikes'} {evidence}", named] += 1
    print(f"The look for a similar incident, ms: {summary([1000 * each for each in seconds], 1)}  goal < 200")
    for row in sorted({row for row, _ in tally}):
        print(
            f"{row:<32}" + "".join(f"{named} {tally[row, named]:<5}" for named in ("right", "wrong", "none"))
        )


def _match_pairs(chance: random.Random) -> None:
    """The second time, when there is only one earlier incident to be like."""
    named = 0
    for _ in range(TRIALS):
        fault = chance.choice(repeats.FAULTS)
        made = (repeats.incident("shop", fault, time.time(), chance) for _ in range(2))
        named += bool(likeness(*(Signs.of([alert], moved) for alert, moved in made)))
    print(f"Repeats of a lone earlier incident: {named} of {TRIALS} named")


async def _search(recorder: Recorder, rounds: int) -> None:
    tools = HistoryTools(recorder.config, recorder.store, Directory([], {}), recorder.session_hooks, recorder)
    scope = Scope("s_1", "m", ANN, None, None, False, frozenset())
    for arguments in SEARCHES:
        invocation, figures = Invocation(tool="", arguments=arguments, session="s_1", seconds=60), []
        for _ in range(rounds):
            started = time.monotonic()
            assert "INC-" in (await tools.run(invocation, scope)).text
            figures.append(1000 * (time.monotonic() - started))
        print(f"Search {arguments}, ms: {summary(figures, 1)}  goal < 200")


async def _search_notes(store: Store, rounds: int) -> None:
    figures = []
    for words in NOTE_SEARCHES * rounds:
        started = time.monotonic()
        found = await store.read(
            partial(notes.find, among=col(Note.scope) == "everyone", words=words, limit=10)
        )
        figures.append(1000 * (time.monotonic() - started))
        assert found.rows
    print(f"Search of notes, ms: {summary(figures, 1)}  goal < 200")


async def _turns(folder: str, rounds: int) -> None:
    """They alternate between two gateways, so that the machine's load falls on both."""
    async with running("sitrep", "slack") as empty, running("sitrep", "slack", data_dir=folder) as full:
        answers: dict[Rig, list[float]] = {empty: [], full: []}
        for number in range(WARM_UP + rounds * TURNS):
            for rig, figures in answers.items():
                figures.append((await rig.turn("slack", f"user{number}")).answer * 1000)
                await asyncio.sleep(0.03)
        assert "<notes>" in str(full.model.requests[-1])
    bare, loaded = (median(figures[WARM_UP:]) for figures in answers.values())
    print(f"Answer, ms: {bare:.1f} with an empty store, {loaded:.1f} with this one")
    print(f"Ratio: {loaded / bare:.2f}×  goal ≤ 1.2×")


async def report(rounds: int) -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/sitrep.db")) as store:
            store.migrate()
            truth = await store.run(lambda tx: _fill(tx, chance))
            recorder, started = (
                Recorder(Settings().config, Diagnosis(), store, AllSessionHooks()),
                time.monotonic(),
            )
            await recorder.catch_up(MADE)
            print(f"\nIndexing {MADE:,} incidents, as after an upgrade: {time.monotonic() - started:.0f} s")
            await store.run(_multiply)
            await store.run(_add_notes)
            _match(recorder, truth, chance)
            _match_pairs(chance)
            await _search(recorder, rounds)
            await _search_notes(store, rounds)
        await _turns(folder, rounds)
