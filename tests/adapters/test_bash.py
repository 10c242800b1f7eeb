"""The bash tool in a local environment, with real processes."""

import asyncio
import re
import tracemalloc
import uuid
from contextlib import suppress

import psutil
import pytest

from adapters.environments import children
from adapters.environments.children import KEPT_BYTES
from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.tools import Invocation
from core.text.redaction import Redactor
from tests.standins.base import until


def call(tool, *, approved=False, seconds=60, session="s", **arguments):
    return Invocation(tool=tool, arguments=arguments, session=session, seconds=seconds, approved=approved)


def bash(command, approved=True, **more):
    return call("bash", command=command, approved=approved, **more)


class Sleeper:
    """A command with two children that ignore SIGTERM, and that no other test's could be taken for."""

    def __init__(self):
        self.seconds = f"120.{uuid.uuid4().int % 10**12}"
        self.command = f"trap '' TERM; echo begun; sleep {self.seconds} & sleep {self.seconds}; echo over"

    def alive(self, among=None):
        found = []
        for process in among or psutil.process_iter():
            with suppress(psutil.Error):
                if process.cmdline() == ["sleep", self.seconds]:
                    found.append(process)
        return found

    async def started(self):
        await until(lambda: len(self.alive()) == 2, 30, "the command to start")

    async def ended(self):
        while found := self.alive():  # reading every process is too costly to poll
            await until(lambda: not self.alive(found), 30, "the command to end")


def local(folder, **settings):
    return LocalEnvironment("local", EnvironmentSettings(workdir=folder, **settings), [])


async def test_a_command_runs_only_once_approved(tmp_path):
    here = local(tmp_path)
    verdict = await here.review(bash("touch made", approved=False))
    assert (verdict.action, verdict.changes) == ("ask", True)
    assert not (await here.run(bash("touch made", approved=False))).ok
    assert not (tmp_path / "made").exists()
    assert (await here.run(bash("touch made"))).ok
    assert (tmp_path / "made").exists()


async def test_an_unlisted_probe_needs_approval_too(tmp_path):
    probe = call("probe_dns", host="127.0.0.1")
    assert "approval" in (await local(tmp_path).run(probe)).text
    assert (await local(tmp_path, probe_hosts=["127.0.0.1"]).run(probe)).ok


async def test_read_only_takes_bash_away(tmp_path):
    here = local(tmp_path, read_only=True, allow=["touch *"])
    assert "bash" not in [spec.name for spec in here.tools]
    assert (await here.review(bash("touch made"))).action == "refuse"
    assert "read-only" in (await here.run(bash("touch made"))).text
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("command", "text", "ok"),
    [
        ("echo 磁盘; echo bad >&2; exit 3", "磁盘\nbad\n[exit status 3]", False),
        ("cat", "[exit status 0]", True),
        (r"printf '\033[31mred\0'", "red\n[exit status 0]", True),
        ("kill -9 $$", "[ended by signal 9]", False),
        ("absent-program", "Not started. absent-program: No such file or directory", False),
        (" \n", "The command is empty or holds a NUL character.", False),
        ("echo \0", "The command is empty or holds a NUL character.", False),
    ],
)
async def test_results(tmp_path, command, text, ok):
    output = await local(tmp_path, allow=["absent-program"]).run(bash(command))
    assert (output.text, output.ok, output.unknown) == (text, ok, False)


async def test_children_get_only_listed_variables(tmp_path, monkeypatch):
    for name in ("SITREP_MODEL__API_KEY", "OTHER_KEY", "KUBECONFIG", "AWS_PROFILE"):
        monkeypatch.setenv(name, "value")
    text = (await local(tmp_path, pass_env=["AWS_PROFILE"]).run(bash("env"))).text
    assert sorted(re.findall(r"(\w+)=value", text)) == ["AWS_PROFILE", "KUBECONFIG"]


async def test_long_output_keeps_whole_words_at_both_ends_in_bounded_memory(tmp_path):
    tracemalloc.start()
    output = await local(tmp_path).run(bash("echo first; yes 'whole-word-字' | head -n 4000000; echo last"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cut = "[cut: the middle of 57.2 MiB of output]"
    assert set(output.text.split("\n")) == {"first", "whole-word-字", cut, "last", "[exit status 0]"}
    assert len(output.text) < 2 * KEPT_BYTES and peak < 10 << 20


async def test_a_time_out_ends_the_group_and_keeps_the_output(tmp_path):
    sleeper = Sleeper()
    output = await local(tmp_path).run(bash(sleeper.command, seconds=1))
    assert output.text.startswith("begun\n[stopped: not finished within") and not output.ok
    await sleeper.ended()


@pytest.mark.parametrize(
    ("half", "ending"),
    [
        ("only-sitrep-kn", "sleep 60"),
        (r"only-sitrep-kn\033[3", "kill -9 $$"),
        (r"only-sitrep-kn\347", "exit 124"),
        ("ghp_a1B2a1B2a1B2", "kill $$"),
    ],
)
async def test_a_command_that_is_cut_short_shows_no_half_of_a_secret(tmp_path, half, ending):
    words, redactor = ["bash", "-c", f"printf 'begun {half}'; {ending}"], Redactor(["only-sitrep-knows-this"])
    output = await children.run(words, tmp_path, children.variables(["PATH"]), 1, redactor=redactor)
    assert output.text.startswith("begun\n[cut: the unfinished end") and half[:8] not in output.text


@pytest.mark.parametrize("at_once", [False, True])
async def test_cancelling_ends_the_group(tmp_path, at_once):
    sleeper = Sleeper()
    running = asyncio.create_task(local(tmp_path).run(bash(sleeper.command)))
    await (asyncio.sleep(0) if at_once else sleeper.started())
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await sleeper.ended()


async def test_a_service_that_holds_the_pipe_lives_on_and_does_not_hang_the_call(tmp_path):
    service = "(for i in {1..600}; do [ -e go ] && break; sleep 0.1; done; echo late; touch lived) &"
    open_before = psutil.Process().num_fds()
    output = await local(tmp_path).run(bash(f"{service} echo started"))
    assert output.ok and output.text.startswith("started\n") and "still running" in output.text
    (tmp_path / "go").touch()
    await until((tmp_path / "lived").exists, 30, "the service to go on")
    await until(lambda: psutil.Process().num_fds() <= open_before, 30, "its pipe to close")


@pytest.mark.parametrize("lines", [1, 50_000])
@pytest.mark.parametrize(("saved_as", "named"), [("gbk", "gbk"), ("utf-16", ""), ("utf-8", ""), ("gbk", "")])
async def test_output_is_decoded_or_says_that_bytes_were_replaced(tmp_path, saved_as, named, lines):
    (tmp_path / "log").write_bytes(("磁盘 已满\n" * lines).encode(saved_as))
    text = (
        await children.run(["cat", "log"], tmp_path, children.variables(["PATH"]), 60, encoding=named)
    ).text
    if saved_as == "gbk" and not named:
        assert "not valid utf-8" in text and "iconv" in text
    else:
        assert text.startswith("磁盘 已满") and text.endswith("已满\n[exit status 0]")
