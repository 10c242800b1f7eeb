"""Host facts and processes, on this machine."""

import os
import shlex
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.tools import Invocation
from core.text.redaction import Redactor

LOCAL = LocalEnvironment("local", EnvironmentSettings(), [])


async def run(tool, **arguments):
    invocation = Invocation(tool=tool, arguments=arguments, session="s", seconds=30)
    assert (await LOCAL.review(invocation)).action == "run"
    return (await LOCAL.run(invocation)).text


@contextmanager
def running(script, *arguments):
    with subprocess.Popen(["sh", "-c", script, *arguments], stdin=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


async def test_facts_are_this_machine_s():
    with running("while :; do :; done"):
        facts = await LOCAL.facts()
    assert (facts.hostname, facts.memory_total) == (os.uname().nodename, psutil.virtual_memory().total)
    assert facts.disks[0].mount == "/" and all(os.path.isdir(disk.mount) for disk in facts.disks)
    assert facts.cpu_percent > 0 and facts.busiest[0].cpu_percent > 0
    text = await run("host_facts")
    assert facts.hostname in text and "Disk /: " in text and "UTC" in text


async def test_a_process_is_found_by_name_but_not_by_its_password(monkeypatch):
    monkeypatch.setattr("adapters.environments.tools.host.SAMPLE_SECONDS", 0.01)
    with running("read line", f"idle-{os.getpid()}", "--password", "hunter2") as idle:
        text = await run("processes", name=f"IDLE-{os.getpid()}")
        assert f"pid {idle.pid}," in text and text.endswith("--password [redacted]")
        assert f"pid {idle.pid}," not in await run("processes", name="hunter2")


@pytest.mark.parametrize(
    "command",
    [
        "app --password=hunter2 --port 80",
        "app --api-key 'a hunter2' --port 80",
        "java '-Ddb.password=a hunter2' --port 80",
        "env PGPASSWORD=hunter2 psql --port 80",
        "/usr/bin/mysql -uroot -phunter2 --port 80",
        "redis-cli -a hunter2 --port 80",
        "curl -u ann:hunter2 --port 80",
        "curl -H 'Authorization: Bearer hunter2' -H 'X-Api-Key: hunter2' --port 80",
        "app postgres://ann:hunter2@db/shop --port 80",
        """app '{"token": "hunter2"}' --port 80""",
    ],
)
def test_passwords_are_masked_also_inside_a_script(command):
    for words in (shlex.split(command), ["sh", "-c", f"cd /srv && {command}"]):
        masked = Redactor(()).redact_command(words)
        assert "hunter2" not in masked and masked.endswith("--port 80")


def test_other_arguments_stay():
    assert (
        Redactor(()).redact_command(["ssh", "-p", "22", "--no-password", "--fast"])
        == "ssh -p 22 --no-password --fast"
    )
