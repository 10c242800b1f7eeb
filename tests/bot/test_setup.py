"""`sitrep init` and `sitrep doctor`."""

import asyncio
import re
import stat

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from typer.testing import CliRunner

from bot import settings
from bot.cli import app
from bot.settings import BadSettings
from bot.setup import doctor, live
from tests.gateway import Gateway, free_port, write_settings
from tests.standins.base import until
from tests.standins.model import Call, Refuse, Say
from tests.upkeep.admin import sitrep
from tests.world import STANDINS, on_every_platform

ECHO = Call("echo", {"word": "ready"})


def init(file, *flags, typed=None):
    return CliRunner().invoke(app, ["init", "--config", str(file), *flags], input=typed)


def test_init_asks_and_writes_a_private_file_that_loads(tmp_path):
    answers = [
        "ZH",
        "Slack， 　lark",
        "",
        "",
        "http://127.0.0.1:1/v1/",
        'qw"en',
        "",
        " xoxb-1 ",
        "xapp-2",
        "cli_a",
        "s3#",
    ]
    result = init(file := tmp_path / "sitrep.toml", typed="\n".join(answers) + "\n")
    assert result.exit_code == 0, result.exception
    assert "xoxb-1" not in result.output
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    loaded = settings.load(file)
    assert (loaded.language, loaded.model.name, loaded.model.api_key) == ("zh", 'qw"en', None)
    assert loaded.slack.bot_token.get_secret_value() == "xoxb-1"
    assert loaded.feishu.app_secret.get_secret_value() == "s3#"
    assert loaded.feishu.api_url == "https://open.larksuite.com"
    assert len(file.read_text().splitlines()) < 30


def test_init_asks_again_for_a_slip_and_keeps_the_other_answers(tmp_path):
    choices = ["fr", "中文", "teams", "企业微信", "ollama", "openai"]
    values = ["example.com", "127.0.0.1:1", "qwen", "", " ", "bot", "shown-once", ""]
    again = ["", "http://127.0.0.1:1/v1"]
    file, typed = tmp_path / "my.toml", "\n".join([*choices, *values, *again]) + "\n"
    result = init(file, typed=typed)
    assert result.exit_code == 0, result.output
    assert "model.base_url: must be an http://" in result.output
    assert f"sitrep doctor --config {file}" in result.output
    loaded = settings.load(file)
    assert (loaded.language, loaded.server.public_url, loaded.model.base_url) == ("zh", None, again[1])
    assert loaded.wecom.bot_secret.get_secret_value() == "shown-once"


def test_init_works_from_flags_and_leaves_a_variable_out_of_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SITREP_MODEL__API_KEY", "kept-elsewhere")
    flags = [
        "--model",
        "anthropic",
        "--set",
        "model.name=claude",
        "--set",
        "wecom.bot_id=b",
        "--set",
        "wecom.bot_secret=s",
    ]
    file = tmp_path / "sitrep.toml"
    assert init(file, *flags, "--set", "server.port=9000", "--set", "members.张三.role=admin").exit_code == 0
    loaded = settings.load(file)
    assert loaded.members["张三"].role == "admin"
    assert (loaded.model.provider, list(loaded.platforms), loaded.server.port) == (
        "anthropic",
        ["wecom"],
        9000,
    )
    assert "kept-elsewhere" not in file.read_text()


def test_init_fits_ollama_and_keeps_the_types_of_options(tmp_path):
    sets = ["base_url=http://127.0.0.1:11434/v1", "name=qwen3", "options.temperature=0.2", "options.user=ops"]
    flags = [part for each in sets for part in ("--set", f"model.{each}")]
    file = tmp_path / "sitrep.toml"
    assert "OLLAMA_CONTEXT_LENGTH=32768" in init(file, *flags).output
    loaded = settings.load(file)
    assert loaded.compaction.context_tokens == 32768
    assert loaded.model.options == {"temperature": 0.2, "user": "ops"}


def test_options_from_a_variable_keep_their_types(tmp_path, monkeypatch):
    write_settings(
        file := tmp_path / "sitrep.toml", {"model": {"name": "m", "base_url": "http://127.0.0.1/v1"}}
    )
    monkeypatch.setenv("SITREP_MODEL__OPTIONS", '{"temperature": 0.2}')
    assert settings.load(file).model.options == {"temperature": 0.2}


def test_init_overwrites_only_when_told_to_and_never_with_bad_settings(tmp_path):
    (file := tmp_path / "sitrep.toml").write_text("# mine")
    assert "--force" in str(init(file, typed="n\n").exception)
    assert "--force" in str(init(file, "--no-input").exception)
    assert "slack.bot_token" in str(init(file, "--force", "--platform", "slack").exception)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["# mine"]
    assert init(file, "--force", "--no-input").exit_code == 0
    assert settings.load(file).platforms == {}


async def examined(world, **tables):
    usual = {each.name: each.config() for each in world.platforms} | {"model": world.model.config()}
    usual |= {"data_dir": str(world.folder / "data"), "server": {"port": free_port()}}
    write_settings(file := world.folder / "sitrep.toml", usual | tables)
    return {each.subject: each async for each in doctor.examine(settings.load(file), file)}


def failures(found):
    return {subject: each.detail for subject, each in found.items() if each.state == "failed"}


@pytest.mark.parametrize("world", ["+".join(STANDINS)], indirect=True)
async def test_doctor_passes_a_working_set_up_and_leaves_nothing_behind(world):
    world.model.script(ECHO, key="echo")
    found = await examined(world)
    assert failures(found) == {}
    assert (
        found["model scripted"].state
        == found["slack: scopes"].state
        == found["environment local"].state
        == "ok"
    )
    assert not (world.folder / "data").exists()
    assert not any(each.shown for each in world.platforms)


async def test_doctor_names_each_cause_and_its_fix(world):
    world.model.script(Say("I cannot call tools."), key="echo")
    world.im.scopes.remove("reactions:write")
    (blocked := world.folder / "file").touch()
    nowhere = {"name": "spare", "base_url": f"http://127.0.0.1:{free_port()}/v1"}
    failed = failures(
        await examined(
            world,
            data_dir=str(blocked / "data"),
            model=world.model.config() | {"fallback": nowhere},
            environments={"local": {"read_paths": [str(world.folder / "gone")]}},
        )
    )
    assert "data_dir" in failed.pop(f"store (SQLite in {blocked}/data)")
    assert "reactions:write" in failed.pop("slack: scopes")
    assert "read_paths" in failed.pop("environment local")
    assert "tool calling" in failed.pop("model scripted")
    assert "model.fallback.base_url" in failed.pop("model.fallback spare")
    assert failed == {}


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_doctor_tries_an_environments_servers_and_knows_who_can_make_rooms(world):
    async def answer(_):
        return web.json_response({"status": "success", "data": {"resultType": "vector", "result": []}})

    world.model.script(ECHO, key="echo")
    async with RawTestServer(answer) as server:
        found = await examined(
            world,
            prometheus={"url": str(server.make_url(""))},
            loki={"url": f"http://127.0.0.1:{free_port()}"},
            routes=[{"new_room": ["slack", "wecom"]}],
        )
    servers = [each for subject, each in found.items() if subject.startswith("environment local: ")]
    assert [each.state for each in servers] == ["ok", "failed", "untested"]
    assert "none was found" in found["environment local: signals"].detail
    assert "Prometheus" in servers[0].subject and "Loki" in servers[1].subject
    assert "--drill --route 1" in found["route 1: a new room on slack"].detail
    assert "cannot make rooms" in failures(found)["route 1: a new room on wecom"]


async def test_doctor_shows_a_failure_in_its_exit_status_and_prints_no_secret(world, monkeypatch):
    async def run():
        write_settings(gateway.file, gateway.settings)
        return await sitrep(gateway, "doctor")

    world.model.script(ECHO, key="echo")
    gateway = Gateway(world.folder / "gateway", {"slack": world.im.config(), "model": world.model.config()})
    assert (await run())[0] == 0
    gateway.settings["slack"]["bot_token"] = "xoxb-revoked-1"
    gateway.settings["model"]["api_key"] = "key-revoked-1"
    world.model.fail(Refuse(400, "no such key: key-revoked-1"))
    status, output = await run()
    world.im.violations.clear()
    assert status == 1
    assert re.search(r"FAILED +slack: credentials: .*slack\.bot_token", output)
    assert output.count("no such key") == 1
    assert "revoked-1" not in output


@pytest.mark.parametrize("world", ["+".join(STANDINS)], indirect=True)
async def test_doctor_leaves_a_running_gateway_its_connections(world):
    world.model.script(ECHO, key="echo")
    gateway = await world.start()
    platforms = gateway.core.platforms
    await until(lambda: all(each.health.connected for each in platforms.values()))
    found = {each.subject: each async for each in doctor.examine(settings.load(gateway.file), gateway.file)}
    for name in STANDINS:
        assert found[f"{name}: the gateway's connection"].state == "ok"
        assert platforms[name].connections == 1 and platforms[name].health.connected, name


@pytest.fixture
def quick_sweep(monkeypatch):
    """The gateway finds the doctor's cards only when it sweeps."""
    monkeypatch.setattr("bot.lifecycle.CHECK_SECONDS", 0.2)


async def round_trip(world, chat, wait=30):
    target = f"{world.im.name.upper()}: {chat}"
    return {
        each.subject: each async for each in live.round_trip(settings.load(world.gateway.file), target, wait)
    }


@on_every_platform
async def test_a_live_check_posts_edits_and_hears_a_tap_and_a_typed_answer(world, quick_sweep):
    await world.start()
    await world.command("/whoami")
    check = asyncio.create_task(round_trip(world, world.im.chat_id("ops")))
    await world.im.click(await world.card_with("Tap here"), "Tap here")
    await world.im.say(re.search(r"/doctor \d+", world.ever_shown())[0])
    found = await check
    assert {subject: each.state for subject, each in found.items()} == dict.fromkeys(
        ["post", "tap", "typed answer", "edit"], "ok"
    )
    assert found["tap"].detail == "from member:ann"
    assert world.showing("This is the edited text.") and not world.im.spinning()


async def test_a_live_check_says_what_did_not_work(world, quick_sweep):
    await world.start()
    assert list(failures(await round_trip(world, world.im.chat_id("ops"), wait=0.5))) == [
        "tap",
        "typed answer",
    ]
    assert "channel_not_found" in failures(await round_trip(world, "CNOWHERE"))["post"]
    world.im.violations.clear()
    with pytest.raises(BadSettings, match="PLATFORM:CHAT"):
        await round_trip(world, "")
    await world.gateway.stop()
    assert "sitrep serve" in failures(await round_trip(world, "CNOWHERE"))["gateway"]
