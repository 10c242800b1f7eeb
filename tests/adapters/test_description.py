"""What the model is told of an environment's settings."""

from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.environments.description import Describer
from adapters.environments.local import LocalEnvironment
from adapters.environments.runner import remote, wire
from adapters.environments.settings import EnvironmentSettings
from core.text.redaction import Redactor
from tests.adapters.test_runner import TOKEN, dial, online


def lines(**settings):
    return Describer(EnvironmentSettings(**settings), Redactor(["known-to-sitrep"])).hosted()


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, "Every bash command needs approval"),
        ({"read_only": True, "allow": ["uptime"]}, "no command"),
        ({"kind": "sandbox"}, "runs without approval"),
        ({"kind": "sandbox", "network": True, "allow": ["dig *"]}, "`dig *`"),
    ],
)
def test_it_says_which_commands_run_unasked(settings, wanted):
    assert wanted in lines(**settings)["commands"]


def test_it_holds_no_secret():
    allow = ["redis-cli -a known-to-sitrep ping", "mysql --password=hunter2hunter2 -e status"]
    text = str(lines(allow=allow, prometheus="http://me:swordfish@127.0.0.1:9090"))
    assert "redis-cli" in text and "Prometheus at http://127.0.0.1:9090" in text
    assert not any(secret in text for secret in ("known-to-sitrep", "hunter2", "swordfish"))


def test_large_settings_are_bounded_and_what_is_left_out_is_counted():
    paths = {f"服务{n}": f"/srv/服务{n}" for n in range(500)}
    described = lines(
        workdir="/" + "𠀀" * 300,
        allow=["echo " + "x" * 5000, *(f'check "{n}"' for n in range(500))],
        read_paths=list(paths.values()),
        probe_hosts=[f"host{n}.internal" for n in range(500)],
        log_files=paths,
        repositories=paths,
    )
    assert f"[{501 - described['commands'].count('`check')} more left out" in described["commands"]
    assert len(wire.write_description(described)) < 8000


@pytest.mark.parametrize(
    ("own", "wanted", "unwanted"),
    [
        ({}, "`uptime`", "also"),
        ({"allow": ["free"]}, "also be one of: `free`", "Every"),
        ({"allow": []}, "Every bash command needs", "uptime"),
        ({"read_only": True}, "no command", "uptime"),
    ],
)
async def test_a_runner_describes_itself_and_the_gateway_narrows_that(tmp_path, own, wanted, unwanted):
    far = remote.RunnerEnvironment("far", EnvironmentSettings(kind="runner", token=TOKEN, **own))
    remote.add_route(app := web.Application(), [far])
    there = LocalEnvironment("far", EnvironmentSettings(workdir=tmp_path / "目录", allow=["uptime"]), ())
    async with AsyncExitStack() as stack:
        dial(stack, (await stack.enter_async_context(TestServer(app))).make_url("/"), there)
        await online(far)
        text = " ".join(far.description.values())
    assert "目录" in text and wanted in text and unwanted not in text
