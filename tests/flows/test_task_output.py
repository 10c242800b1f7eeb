"""A command's output while it runs, and monitors that go on after a hit."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from adapters.environments.runner import remote
from adapters.environments.sandbox import SandboxEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.tasks import Watch
from core.features.tasks import hits
from core.features.tasks.conditions import Reading
from core.features.tasks.tables import Hits
from core.runtime import live_output
from core.text.redaction import Redactor
from tests.adapters.test_bash import bash, local
from tests.adapters.test_runner import Rig, online
from tests.flows import asking
from tests.flows.test_tasks import WOKEN, background, monitor
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.world import word

SECRET = "plain wörds-4711"


@pytest.mark.parametrize(
    "kind", ["local", pytest.param("sandbox", marks=pytest.mark.needs("bwrap")), "runner"]
)
@pytest.mark.parametrize(
    ("half", "rest"),
    [(r"plain w\303", r"\266rds-4711"), (r"plain \033[0", "1mwörds-4711")],
    ids=["in a character", "in a colour code"],
)
async def test_output_shows_while_it_runs_but_never_half_a_secret(tmp_path, monkeypatch, kind, half, rest):
    monkeypatch.setattr(remote, "FOLLOW_PAUSE", 0.01)
    (shared := tmp_path / "shared").mkdir()
    command = (
        f"printf 'one {half}'; until [ -e {shared}/go ]; do sleep 0.02; done; printf '{rest} two\n'; sleep 60"
    )
    async with AsyncExitStack() as stack:
        if kind == "runner":
            environment = await (rig := Rig(tmp_path, stack)).listen()
            rig.dial()
            await online(environment)
        elif kind == "sandbox":
            settings = EnvironmentSettings(kind="sandbox", read_paths=[shared])
            environment = SandboxEnvironment("box", settings, [], tmp_path / "workspaces")
        else:
            environment = local(tmp_path)
        with live_output.following() as live:
            running = asyncio.create_task(environment.run(bash(command)))
        stack.push_async_callback(asyncio.wait, [running])
        stack.callback(running.cancel)
        async with asyncio.timeout(30):
            for wanted in ("one", "one [redacted] two"):
                while (shown := Redactor([SECRET]).redact_partial(await live.next()).strip()) != wanted:
                    assert wanted.startswith(shown)
                (shared / "go").touch()


def test_a_kubernetes_secret_waits_for_its_kind():
    redactor, start = Redactor([]), "apiVersion: v1\ndata:"
    text = f"{start}\n  url: bWFkZSB1cA==\nkind: Secret\nmetadata:\n"
    assert not any("bWF" in redactor.redact_partial(text[:size]) for size in range(len(text) + 1))
    assert "bWF" in redactor.redact_partial(text.replace("Secret", "ConfigMap"))


async def test_output_is_read_live_and_after_kill_9_the_command_is_lost_but_not_its_output_or_a_monitor(
    world,
):
    async def is_listed():
        return "step 7zq" in await world.command("/tasks", reply_to=said)

    await asking.start(world, child=True, local={"allow": ["bash job", "test -e go"]})
    job = "echo x >> ran; seq 100000; echo password=Madeup-4711x; echo step 7zq"
    (world.folder / "local" / "job").write_text(f"{job}; until [ -e go ]; do sleep 0.1; done")
    try:
        said = await world.ask(background("bash job"), monitor(command="test -e go"), Say(done := word()))
        await world.seen(done)
        assert "task_output" not in str(world.model.requests[0]["tools"])
        await eventually(is_listed)
        tail = await world.command("／tasks ＃1", reply_to=said)
        assert "100000" in tail and "password=[redacted]" in tail and "only the end" in tail
        await world.ask(Call("task_output", {}), Say(done := word()), reply_to=said)
        await world.seen(done)
        assert world.model.saw("step 7zq", "tool")
        assert len(str(world.model.requests[-1]["messages"][-1])) < 15_000
        await world.gateway.stop()
    finally:
        (world.folder / "local" / "go").touch()
    world.model.script(Call("bash", {"command": "bash  job"}), Say(word()), key="Command lost")
    await world.restart()
    await world.seen("Monitor hit")
    assert "will not run it again" in (await world.seen_once("Command lost")).text
    assert "job" in (await world.seen("/allow")).text  # in spite of the pattern
    assert asking.runs(world) == {"local": 1}
    assert world.model.saw("step 7zq", "user") and not world.model.saw("Madeup")
    assert "step 7zq" in await world.command("/tasks 1", reply_to=said)


def test_a_condition_hits_again_only_once_it_has_stopped_holding_or_prints_something_else():
    def count(watch, *readings):
        judged = [(Reading(at, holds, text), holds) for at, (holds, text) in enumerate(readings)]
        return hits.counted(Hits(), Watch(description="d", repeat=True, **watch), judged)

    assert count({"query": "q"}, (True, "1"), (True, "2"), (False, "0"), (True, "1")).count == 2
    assert count({"command": "c"}, (True, "a"), (False, ""), (True, "a"), (True, "b")).count == 2
    flapping = count({"query": "q"}, *[(True, "1"), (False, "0")] * 50)
    assert flapping.count == 50 and len(hits.unreported(flapping)) == hits.KEPT_HITS
    told = hits.reported(flapping, 1000)
    assert hits.is_due(flapping, 1000) and not hits.is_due(told, 9000) and not hits.unreported(told)
    more = told.model_copy(update={"count": 51})
    assert not hits.is_due(more, 1059) and hits.is_due(more, 1060)


async def test_a_monitor_goes_on_after_a_hit_up_to_its_last_report(world, monkeypatch):
    monkeypatch.setattr(hits, "QUIET_SECONDS", 0)
    monkeypatch.setattr(hits, "MOST_REPORTS", 3)
    monkeypatch.setattr("core.features.tasks.ending.MOST_WAKES", 1)
    await asking.start(world)
    said, card, done = await asking.asking(world, monitor(command="echo x >> ran; wc -l < ran", repeat=True))
    assert "goes on after it succeeds" in card.text
    await world.im.say(f"/allow {asking.code_of(card)}", reply_to=said)
    await world.seen(done)
    world.model.script(Say(woken := word()), key=WOKEN)
    assert "Hits so far: 3" in (await world.seen("reports at most 3 times")).text
    await world.settled()
    assert len(world.showing("It goes on until")) == 2 and asking.runs(world) == {"local": 3}
    assert len(world.showing(woken)) == 2  # for the first hit, and for the end
