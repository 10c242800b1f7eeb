"""A runner that one replica holds, used from another."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.environments.runner import remote
from adapters.environments.settings import EnvironmentSettings
from core.contracts.findings import Series
from core.contracts.tools import NotRun, Unreachable
from core.runtime import grace, live_output, relay
from core.runtime.replicas import Replicas
from core.runtime.tables import RelayedCall
from core.store.database import Store
from core.text.redaction import Redactor
from tests.adapters.test_bash import Sleeper, bash, call
from tests.adapters.test_runner import TOKEN, dial, machine, online
from tests.gateway import Gateway
from tests.standins.base import eventually, until
from tests.standins.model import Call, Say
from tests.world import word

SECRET = "known-only-to-the-gateway"


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


async def replica(stack, database_url):
    store = Store(database_url)
    stack.callback(store.close)
    store.migrate()
    replicas = Replicas(store)
    await replicas.join()
    stack.push_async_callback(replicas.leave)
    far = remote.RunnerEnvironment("far", EnvironmentSettings(kind="runner", token=TOKEN))
    far.share(shared := relay.Relay(store, replicas), Redactor([SECRET]))
    await stack.enter_async_context(shared.running())
    remote.add_route(app := web.Application(), [far])
    url = (await stack.enter_async_context(TestServer(app))).make_url("/")
    return SimpleNamespace(far=far, store=store, replicas=replicas, relay=shared, url=url)


@pytest.fixture
async def pair(stack, database_url):
    both = [await replica(stack, database_url) for _ in range(2)]
    await until(lambda: all(each.replicas.peers for each in both))
    return both


async def calls_become(store, *states):
    def reached(tx):
        return tuple(row.state for row in tx.rows(RelayedCall)) == states

    await eventually(lambda: store.read(reached))


@asynccontextmanager
async def polling_paused(relay):
    """At the end of a poll, where the relay waits for each endpoint."""
    reached, released, endpoints = asyncio.Event(), asyncio.Event(), relay.endpoints

    async def held_by(_):
        reached.set()
        await released.wait()

    relay.endpoints = endpoints | {"pause": SimpleNamespace(is_held_here=False, held_by=held_by)}
    relay.wake()
    await reached.wait()
    try:
        yield
    finally:
        relay.endpoints = endpoints
        released.set()


async def test_every_kind_of_call_is_relayed_redacted_and_leaves_no_row(stack, pair, tmp_path):
    async def measure(query, start, end, step):
        return [Series({"job": query, "dsn": SECRET}, [(start, 1.5)])]

    holder, asker = pair
    there, far = machine(tmp_path), asker.far
    there.metrics = SimpleNamespace(range=measure)
    there.tools = [*there.tools, remote.prometheus.QUERY]
    (tmp_path / "note").write_text(f"磁盘 {SECRET}")
    (tmp_path / "heap").write_bytes(heap := bytes(range(256)) * 1000)
    (tmp_path / "dump").write_bytes(b"\xff" + SECRET.encode())
    runner = dial(stack, holder.url, there)
    await online(far)
    assert far.tools == holder.far.tools
    assert (await far.facts()).cores == os.cpu_count()
    assert (await far.review(bash("ls", approved=False))).action == "ask"
    assert "磁盘 [redacted]" in (await far.run(bash("cat note"))).text
    assert await far.metrics.range("up", 60, 120, 60) == [
        Series({"job": "up", "dsn": "[redacted]"}, [(60, 1.5)])
    ]
    assert await far.whole_file(call("read_file", path="note")) == "磁盘 [redacted]".encode()
    assert await far.whole_file(call("read_file", path="heap")) == heap
    with pytest.raises(NotRun, match="holds a secret"):
        await far.whole_file(call("read_file", path="dump"))
    with pytest.raises(Unreachable, match="holds a secret"):
        await far.run(bash(f"echo {SECRET}"))
    await asyncio.gather(*(far.run(bash(f"echo {n} >> count")) for n in range(10)))
    assert sorted((tmp_path / "count").read_text().split()) == list("0123456789")

    running = asyncio.create_task(far.run(bash((sleeper := Sleeper()).command)))
    await sleeper.started()
    running.cancel()
    await sleeper.ended()
    await calls_become(asker.store)
    runner.cancel()
    await until(lambda: far.problem, what="the runner to count as offline")


async def test_a_relayed_command_reports_its_output_when_it_is_stopped_at_either_replica(
    stack, pair, tmp_path, monkeypatch
):
    monkeypatch.setattr(grace, "GRACE_SECONDS", 0)
    holder, asker = pair
    dial(stack, holder.url, machine(tmp_path))
    await online(asker.far)
    for drain in ((own := grace.Grace()).drain, holder.far.drain):

        async def run(command):
            with own.hold():
                return await asker.far.run(bash(command))

        running = asyncio.create_task(run((sleeper := Sleeper()).command))
        await sleeper.started()
        await drain()
        output = await running
        assert output.unknown and output.text.startswith("begun\n[stopped")
        await sleeper.ended()


async def test_a_running_commands_output_is_relayed_without_half_a_secret(stack, pair, tmp_path):
    holder, asker = pair
    dial(stack, holder.url, machine(tmp_path))
    await online(asker.far)
    with live_output.following() as live:
        running = asyncio.create_task(asker.far.run(bash(f"printf 'step 1 {SECRET[:12]}'; sleep 60")))
    assert await asyncio.wait_for(live.next(), 30) == "step 1 "
    running.cancel()
    await calls_become(asker.store)


async def test_of_two_runners_at_two_replicas_one_gets_in_and_the_other_waits(stack, pair, tmp_path, caplog):
    caplog.set_level("INFO")
    runners = {
        name: dial(stack, at.url, machine(tmp_path / name)) for name, at in zip("ab", pair, strict=True)
    }

    async def reached():
        await asyncio.gather(*(online(each.far) for each in pair))
        return {(await each.far.run(bash("basename $PWD"))).text[0] for each in pair}

    await until(lambda: "another runner" in caplog.text)
    (first,) = await reached()
    assert caplog.text.count("Not connected") == 1
    runners.pop(first).cancel()
    await until(lambda: caplog.text.count("Connected to") == 2)
    assert await reached() == set(runners)


async def test_a_late_call_never_runs_and_a_dead_askers_command_ends(
    stack, database_url, tmp_path, monkeypatch
):
    holder = await replica(stack, database_url)
    asker = await replica(askers := await stack.enter_async_context(AsyncExitStack()), database_url)
    dial(stack, holder.url, machine(tmp_path))
    await online(asker.far)
    with monkeypatch.context() as patch:
        patch.setattr(relay, "TAKE_SECONDS", -1)
        async with polling_paused(asker.relay):  # so that the holder finds the call before it is withdrawn
            late = asyncio.create_task(asker.far.run(bash("touch late")))
            await calls_become(asker.store, "asked")
            for _ in range(2):  # the first poll may have begun before the call
                async with polling_paused(holder.relay):
                    pass
        with pytest.raises(Unreachable, match="does not answer"):
            await late

    running = asyncio.create_task(asker.far.run(bash((sleeper := Sleeper()).command)))
    await sleeper.started()
    await askers.aclose()
    await sleeper.ended()
    await calls_become(holder.store)
    running.cancel()
    assert not os.listdir(tmp_path)


async def test_a_frozen_holder_leaves_the_outcome_unknown_and_its_runner_gets_in_elsewhere(
    stack, database_url, world, tmp_path, caplog
):
    shared = {"database_url": database_url, "environments": {"far": {"kind": "runner", "token": TOKEN}}}
    gateway = await world.start(**shared)
    alike = {name: each for name, each in gateway.settings.items() if name not in ("server", "data_dir")}
    holder = Gateway(tmp_path / "holder", alike, child=True)
    stack.push_async_callback(holder.stop)
    await holder.start()
    there = machine(tmp_path / "there")
    (tmp_path / "there" / (file := word())).touch()
    dial(stack, holder.url, there)
    await online(far := gateway.core.environments["far"])

    said = await world.im.say("/env far")
    await world.ask(Call("list_files"), Say(answer := word()), reply_to=said)
    await world.seen(answer)
    assert file in str(world.model.requests[-1])
    assert "online" in await world.command("/env", reply_to=said)

    running = asyncio.create_task(far.run(bash("echo ran >> count; sleep 500", seconds=600)))
    await until((tmp_path / "there" / "count").exists)
    holder.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Unreachable, match="does not answer"):
        await far.run(bash("touch late"))
    assert (await running).unknown and far.problem
    await calls_become(gateway.core.store)

    dial(stack, gateway.url, machine(tmp_path / "other"))
    await online(far)
    holder.process.send_signal(signal.SIGCONT)
    await until(lambda: "another runner" in caplog.text, 30, "the thawed replica to give the runner up")
    assert (await far.run(bash("basename $PWD"))).text.startswith("other")
    assert sorted(os.listdir(tmp_path / "there")) == ["count", file]
    assert (tmp_path / "there" / "count").read_text() == "ran\n"
