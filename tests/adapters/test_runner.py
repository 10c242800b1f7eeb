"""`sitrep runner`, dialling the gateway's route on loopback."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from typer.testing import CliRunner
from yarl import URL

from adapters.environments.runner import remote, wire
from adapters.environments.runner.service import Rejected, Runner
from adapters.environments.settings import EnvironmentSettings
from bot.cli import app
from core.contracts.tools import Unreachable
from core.text.redaction import Redactor
from tests import forking
from tests.adapters.test_bash import Sleeper, bash, call, local
from tests.gateway import Gateway, installed
from tests.standins.base import until

TOKEN = "runner-token-0123456789"


class Rig:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.url = "http://127.0.0.1:1"
        self.requests = []

    async def listen(self, **settings):
        @web.middleware
        async def record(request, handler):
            self.requests.append(request)
            if request.path.startswith("/moved"):
                raise web.HTTPFound(request.path_qs.removeprefix("/moved"))
            return await handler(request)

        far = remote.RunnerEnvironment("far", EnvironmentSettings(kind="runner", token=TOKEN, **settings))
        app = web.Application(middlewares=[record])
        remote.add_route(app, [far])
        self.url = str((await self.stack.enter_async_context(TestServer(app))).make_url("/"))
        return far

    def dial(self, url=None, name="far", folder=None):
        """A runner in this process, where a second process is not the point."""
        return dial(self.stack, url or self.url, machine(folder or self.folder, name))

    async def start(self, *options, token=TOKEN, run=forking.sitrep):
        process = await run(
            *("runner", "--url", self.url, "--name", "Far", "--workdir", str(self.folder), *options),
            cwd=self.folder,
            env=os.environ | {"SITREP_RUNNER_TOKEN": token},
        )
        self.stack.push_async_callback(end, process)
        return process


def machine(folder, name="far"):
    folder.mkdir(exist_ok=True)
    environment = local(folder)
    environment.name = name
    return environment


def dial(stack, url, environment):
    task = asyncio.create_task(Runner(URL(url), TOKEN, environment, Redactor([])).serve())
    stack.push_async_callback(asyncio.wait, [task])
    stack.callback(task.cancel)
    return task


async def end(process):
    if process.returncode is None:
        process.send_signal(signal.SIGCONT)
        process.terminate()
    await process.wait()


async def online(far):
    await until(lambda: not far.problem, 60, "the runner to connect")


async def logged(process):
    return (await asyncio.wait_for(process.stdout.readline(), 60)).decode()


@pytest.fixture
async def rig(tmp_path):
    async with AsyncExitStack() as stack:
        yield Rig(tmp_path, stack)


async def test_it_serves_a_real_gateway_and_returns_after_its_restart(rig, tmp_path):
    gateway = Gateway(tmp_path / "gateway", {"environments": {"far": {"kind": "runner", "token": TOKEN}}})
    rig.url = gateway.url
    rig.stack.push_async_callback(gateway.stop)
    (tmp_path / "note").write_text(f"on the runner {TOKEN}")
    await rig.start(run=installed)
    for _ in range(2):
        await gateway.start()
        await online(far := gateway.core.environments["far"])
        assert (await far.facts()).cores == os.cpu_count()
        assert "on the runner [redacted]" in (await far.run(call("read_file", path="note"))).text
        assert "SITREP" not in (await far.run(bash("env"))).text
        await gateway.stop()


async def test_offline_nothing_runs(rig):
    far = await rig.listen()
    assert far.problem
    for attempt in (far.review(bash("true")), far.run(bash("true")), far.facts()):
        with pytest.raises(Unreachable, match="far is offline"):
            await attempt


async def test_both_allow_lists_must_match(rig):
    far = await rig.listen(allow=["touch both", "touch gateway"])
    await rig.start("--allow", "touch both", "--allow", "touch runner")
    await online(far)
    for name, action in {"both": "run", "gateway": "ask", "runner": "ask"}.items():
        verdict = await far.review(unapproved := bash(f"touch {name}", approved=False))
        assert (verdict.action, verdict.changes) == (action, True)
        await far.run(unapproved)
    assert os.listdir(rig.folder) == ["both"]
    assert (await far.run(bash("touch approved"))).ok


@pytest.mark.parametrize("where", ["gateway", "runner"])
async def test_read_only_at_either_end_holds_against_an_approval(rig, where):
    far = await rig.listen(read_only=where == "gateway")
    if where == "runner":
        await rig.start("--read-only")
    else:
        rig.dial()
    await online(far)
    assert "bash" not in [spec.name for spec in far.tools]
    assert (await far.review(bash("touch made"))).action == "refuse"
    assert "read-only" in (await far.run(bash("touch made"))).text
    assert not os.listdir(rig.folder)


@pytest.mark.parametrize("event", ["stop", "cut", "sigterm"])
async def test_an_interrupted_command_ends_and_never_runs_again(rig, event):
    far, sleeper = await rig.listen(), Sleeper()
    runner = await rig.start() if event == "sigterm" else rig.dial()
    await online(far)
    running = asyncio.create_task(far.run(bash(f"echo ran >> count; {sleeper.command}")))
    await sleeper.started()
    if event == "sigterm":
        runner.terminate()
        while "Waiting up to" not in await logged(runner):
            pass
        runner.terminate()  # a second one does not wait for the grace period
    else:
        {"stop": running.cancel, "cut": rig.requests[0].transport.abort}[event]()
    await sleeper.ended()
    if event != "stop":
        output = await running
        assert output.unknown and not output.ok
    if event != "sigterm":
        await online(far)
        assert (await far.run(bash("true"))).ok
    assert (rig.folder / "count").read_text() == "ran\n"


async def test_sigterm_lets_a_command_finish_and_starts_no_other(rig):
    far = await rig.listen()
    process = await rig.start()
    await online(far)
    running = asyncio.create_task(
        far.run(bash("touch begun; until [ -e go ]; do sleep 0.05; done; echo over"))
    )
    await until((rig.folder / "begun").exists)
    process.terminate()
    while "Waiting up to" not in await logged(process):
        pass
    assert (await far.run(bash("touch late"))).text == "Not run. The runner is shutting down."
    (rig.folder / "go").touch()
    assert (await running).text == "over\n[exit status 0]"
    assert await process.wait() == 0


async def test_after_kill_9_a_command_still_ends_by_its_time_limit(rig):
    far, sleeper = await rig.listen(), Sleeper()
    process = await rig.start()
    await online(far)
    running = asyncio.create_task(far.run(bash(sleeper.command, seconds=2)))
    await sleeper.started()
    process.kill()
    assert (await running).unknown
    await sleeper.ended()


async def test_a_silent_runner_is_found_out_by_heartbeat(rig, monkeypatch):
    monkeypatch.setattr(wire, "HEARTBEAT_SECONDS", 1)
    far = await rig.listen()
    process = await rig.start()
    await online(far)
    process.send_signal(signal.SIGSTOP)
    await until(lambda: far.problem, 30, "the runner to count as offline")
    process.send_signal(signal.SIGCONT)
    await online(far)


async def test_a_second_runner_waits_for_the_first_to_go(rig, caplog):
    caplog.set_level("INFO")
    far = await rig.listen()
    first = rig.dial(folder=rig.folder / "first")
    await online(far)
    rig.dial(folder=rig.folder / "second")
    await until(lambda: "another runner" in caplog.text and len(rig.requests) >= 4, 30, "more attempts")
    assert (await far.run(bash("basename $PWD"))).text.startswith("first\n")
    first.cancel()
    await until(lambda: caplog.text.count("Connected to") == 2)
    assert (await far.run(bash("basename $PWD"))).text.startswith("second\n")


async def test_a_redirect_is_not_followed(rig, caplog):
    await rig.listen()
    rig.dial(f"{rig.url}moved")
    await until(lambda: any("redirect" in message for message in caplog.messages))
    assert {request.path for request in rig.requests} == {"/moved/runner"}


async def test_a_refusal_by_the_gateway_is_one_line_that_names_the_cause(rig):
    await rig.listen()
    process = await rig.start(token="another-token-0123456789")
    [line] = (await asyncio.wait_for(process.stdout.read(), 60)).decode().splitlines()
    await process.wait()
    assert process.returncode == 1 and "refused the token" in line
    with pytest.raises(Rejected, match=r"no enabled \[environments\.near\]"):
        await rig.dial(name="near")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "SITREP_RUNNER_TOKEN: set it"),
        (["--allow", "ls | wc"], "--allow: 'ls | wc'"),
        (["--workdir", "absent"], "--workdir"),
        (["--url", "http://gateway.invalid"], "--plain-http"),
        (["--url", "http://gateway.invalid", "--plain-http"], "SITREP_RUNNER_TOKEN"),
        (["--url", "gateway.invalid"], "--url"),
    ],
)
def test_a_bad_start_is_one_line_that_names_the_cause(options, named):
    """With no token, these dial nothing even if the option is let through."""
    result = CliRunner().invoke(app, ["runner", "--url", "http://127.0.0.1:1", "--name", "far", *options])
    [line] = result.output.splitlines()
    assert result.exit_code == 1 and named in line
