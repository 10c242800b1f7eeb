"""Commands and monitors that run beside the conversation."""

import asyncio
import time
from contextlib import suppress

import psutil
import pytest

from adapters.environments.local import LocalEnvironment
from core.contracts.tasks import Watch
from core.features.tasks import conditions, launching, running
from core.features.tasks.hooks import TaskLifecycle
from core.features.tasks.tables import TaskRow
from core.runtime import grace
from core.store.tables import AuditRow
from tests.flows import alerting, asking
from tests.prometheus import prometheus
from tests.standins.base import until
from tests.standins.model import Call, Calls, Say
from tests.world import word

WOKEN = "A background task has ended"


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus")) as url:
        yield {"url": url}


def background(command):
    return Call("bash", {"command": command, "run_in_background": True})


def monitor(**arguments):
    return Call("monitor", {"description": word(), "every_seconds": 1} | arguments)


async def rows(world, table=TaskRow):
    return await world.gateway.core.store.run(lambda tx: tx.rows(table))


async def test_an_approved_command_outlives_its_turn_and_its_end_reaches_the_chat_and_the_agent(world):
    await asking.start(world)
    command = "until [ -e go ]; do sleep 0.05; done; echo $((6 * 7))zq"
    said, card, done = await asking.asking(world, background(command))
    assert "in the background" in card.text and not await rows(world)
    await world.im.say(f"/allow {asking.code_of(card)}", reply_to=said)
    await world.seen(done)
    assert "Running (1)" in (await world.command("/tasks", reply_to=said)).replace("*", "")

    world.model.script(woken := Say(word()), key=WOKEN)
    (world.folder / "local" / "go").touch()
    await world.seen_once(woken.text)
    assert world.showing("Command finished") and world.model.saw("42zq", "user")
    assert "42zq" not in world.ever_shown()
    assert [row.action for row in await rows(world, AuditRow)][-3:] == ["started", "ran", "task_ended"]


async def test_a_task_is_stopped_by_its_author_or_a_responder_and_wakes_nobody(world):
    await asking.start(world, local={"allow": ["sleep *"]}, limits={"tasks": 2})
    steps = background("sleep 612"), monitor(), monitor()
    said = await world.ask(*steps, Say(done := word()), user="meg")
    await world.seen(done)
    assert world.model.saw("at most 2 background tasks", "tool")

    def sleeping():
        with suppress(psutil.NoSuchProcess):  # a child may end between the two looks
            return [each for each in psutil.Process().children() if each.name() == "sleep"]

    await until(sleeping, 30, "the command")
    # A command that runs here is not lost, however long the store was out.
    await world.gateway.core.store.run(lambda tx: tx.change(TaskRow, {"state": "running"}, due_at=1))
    assert "meg" in await world.command("/tasks stop 1", user="bob", reply_to=said)
    assert "1 to 2" in await world.command("/tasks stop 3", user="meg", reply_to=said)
    assert "meg stopped" in await world.command("／Tasks STOP ＃1", user="meg", reply_to=said)
    await until(lambda: sleeping() == [], 30, "the command to end")
    await world.command("/tasks", reply_to=said)
    await world.im.click(await world.card_with("Stop #2"), "Stop #2")
    await world.seen("ann stopped")
    await world.settled()
    assert [row.state for row in await rows(world)] == ["stopped"] * 2 and not world.model.saw(WOKEN)


async def test_a_query_is_watched_without_approval_until_it_has_held_or_its_deadline(world, metrics):
    await asking.start(world, prometheus=metrics, local={"read_only": True})
    calm_at = int(time.time()) + 2
    calm = monitor(query=f"vector(0.004 + (time() < bool {calm_at}))", below=0.01, for_seconds=2)
    silent = monitor(query="absent_metric", below=0.01, deadline_seconds=2)
    await world.ask(monitor(query="rate(("), calm, silent, monitor(command="true"), Say(word()))
    hit, expired = await world.seen("Monitor hit"), await world.seen("without a hit")
    assert calm.arguments["description"] in hit.text and "UTC: 0.004" in hit.text
    assert silent.arguments["description"] in expired.text and "no data" in expired.text
    (row,) = [row for row in await rows(world) if row.state == "hit"]
    assert row.held_since >= calm_at and row.timeline[-1].at - row.held_since >= 2
    assert len(await rows(world)) == 2 and "/allow" not in world.ever_shown()
    assert world.model.saw("parse error", "tool") and world.model.saw("read-only", "tool")


async def test_a_spike_counts_in_one_series_after_a_long_outage_or_if_it_is_infinite(world, metrics):
    await asking.start(world, prometheus=metrics)
    local = world.gateway.core.environments["local"]
    for spike, until_at, text in (
        ("time() == bool 1030", 1060, "1"),
        ("time() == bool 1030", 61_000, "1"),
        ("(time() == bool 1030) / (time() != bool 1030)", 1060, "inf"),
    ):
        query = f'vector(0) or label_replace(vector({spike}), "pod", "b", "", "") # errors'
        watch = Watch(description="d", query=query, below=0.5, every_seconds=60)
        readings = await conditions.measure(local, watch, 1000, until_at, "zh")
        assert [each for each in readings if not each.holds] == [
            (1030, False, f"{text}（2 条序列中的最大值）")
        ]


async def test_a_check_that_crashes_ends_its_monitor_and_new_does_not_hide_another(world, monkeypatch):
    monkeypatch.setattr(running, "MOST_ERRORS_IN_A_ROW", 1)
    monkeypatch.setattr(running, "Reading", lambda *_: 1 / 0)
    await asking.start(world, local={"allow": ["true"]})
    await world.ask(Calls([monitor(command="true"), timer := monitor()]), Say(word()), direct=True)
    await world.seen_once("Monitor failed")
    await world.command("/new", direct=True)
    assert "This session has no" in await world.command("/tasks")
    listed = await world.command("/tasks", direct=True)
    assert f"#2 {timer.arguments['description']}" in listed and "Ended" not in listed
    assert (await world.command("/tasks stop 2", direct=True)).count("ann stopped") == 1


async def test_an_alerts_monitor_is_stopped_from_its_room_and_wakes_nobody_once_it_is_resolved(world):
    steps = Calls([monitor(), monitor(command="test -e go")]), Say(word())
    world.model.script(*steps, key="Diagnose INC-1")
    await alerting.start(world, local={"allow": ["test -e go"]})
    await alerting.fire(world)
    room = alerting.as_said(alerting.facts(world))
    assert (await world.command("/tasks stop 1", reply_to=room)).count("ann stopped") == 1
    await world.command("/resolve INC-1 rolled back")
    (world.folder / "local" / "go").touch()
    await world.seen_once("Monitor hit")
    assert not world.model.saw(WOKEN)


async def test_a_monitors_command_takes_one_approval_that_says_how_often_and_how_long(world):
    await asking.start(world)
    said, card, _ = await asking.asking(world, monitor(command="echo x >> ran; [ $(wc -l < ran) = 2 ]"))
    assert "for up to 1 h" in card.text and not asking.runs(world)
    await world.im.say(f"/allow {asking.code_of(card)}", reply_to=said)
    await world.seen_once("Monitor hit")
    assert asking.runs(world) == {"local": 2}


async def test_a_monitor_ends_with_its_authors_rights_and_wakes_do_not_go_on_for_ever(world, monkeypatch):
    monkeypatch.setattr(launching, "MOST_WAKES", 2)
    await asking.start(world)
    key = world.model.script(monitor(deadline_seconds=1), Say(word()))
    world.model.script(Calls([monitor(deadline_seconds=1)] * 2), Say(last := word()), key=WOKEN)
    said = await world.im.say(key)
    await until(lambda: len(world.showing(last)) == 3, 30, "three wakes")
    assert world.model.saw("in a row have woken you", "tool") and len(await rows(world)) == 3

    await world.command("/env prod", reply_to=said)
    _, card, done = await asking.asking(world, monitor(command="false"), reply_to=said)
    await world.im.say(f"/allow {asking.code_of(card)}", reply_to=said)
    await world.seen(done)
    await world.restart(members={"ann": world.member("ann", "responder")})
    assert "may no longer use tools in prod" in (await world.seen("Monitor failed")).text


async def test_a_check_whose_snapshot_is_older_than_a_command_leaves_it_running(world):
    await asking.start(world, local={"allow": ["sleep *"]})
    core = world.gateway.core
    (tasks,) = (each for each in core.lifecycle_hooks if isinstance(each, TaskLifecycle))
    loop = asyncio.get_running_loop()

    async def start_command():
        await world.ask(background("sleep 613"), Say(word()))
        return await until(lambda: list(tasks.processes.named.values()), 30, "the command")

    def check(tx):
        assert not tx.rows(TaskRow)
        started = asyncio.run_coroutine_threadsafe(start_command(), loop).result()
        tasks.check(tx)
        return started

    (command,) = await core.store.read(check)
    await world.settled()
    assert not command.cancelling() and not command.done()
    (row,) = await rows(world)
    await core.store.run(lambda tx: tx.change(TaskRow, {"id": row.id}, state="stopped"))
    await core.store.read(tasks.check)
    await until(command.done, 30, "the stopped command to end")


async def test_a_monitor_outlives_a_shutdown_that_stops_its_check_from_starting(world, monkeypatch):
    run, checks = LocalEnvironment.run, []

    async def first_one_late(environment, invocation):
        checks.append(invocation)
        if len(checks) == 1:
            await grace.stop_request()
        return await run(environment, invocation)

    monkeypatch.setattr(LocalEnvironment, "run", first_one_late)
    await asking.start(world)
    _, card, _ = await asking.asking(world, monitor(command="true"))
    await world.im.click(card, "Allow")
    await until(lambda: checks, 30, "the first check")
    await world.restart()
    await until(lambda: len(checks) > 1, 30, "another check")
    assert not world.showing("Monitor failed")
