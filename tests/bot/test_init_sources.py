"""The questions of `sitrep init` about sources and alerts."""

import asyncio
import shutil
import subprocess

import pytest
import yaml

from bot import settings
from tests.bot.test_setup import init
from tests.gateway import free_port
from tests.prometheus import prometheus

ALONE = ["en", "", "none", ""]  # the language, no platform, no model, no public address


def typed(*answers):
    return "\n".join(answers) + "\n"


def test_each_source_is_tried_and_one_that_fails_is_asked_for_again(tmp_path):
    (tmp_path / "pay.log").write_text("2026-03-01T10:00:00Z started\n")
    nowhere = f"http://127.0.0.1:{free_port()}"
    with prometheus(tmp_path) as address:
        metrics = ["prometheus:9090", nowhere, "n", address]
        logs = ["Splunk", "Files", str(tmp_path), f'支付 = "{tmp_path}/*.log"', ""]
        result = init(file := tmp_path / "sitrep.toml", typed=typed(*ALONE, *metrics, *logs, "", ""))
    assert result.exit_code == 0, result.output
    assert "prometheus: must be the server's address" in result.output
    assert f"FAILED   Prometheus {nowhere}" in result.output
    assert f"ok       Prometheus {address}" in result.output
    loaded = settings.load(file)
    assert loaded.prometheus.url == address and not loaded.routes
    assert list(map(str, loaded.environments["local"].log_files["支付"])) == [f"{tmp_path}/*.log"]
    assert "Alertmanager" not in result.output


async def test_a_route_to_a_chat_is_tried(world):
    given = [f"--set=slack.{name}={value}" for name, value in world.im.config().items()]
    chat = world.im.chat_id("ops")
    answers = typed("en", "none", "", "", "", "", "C0NOWHERE", "n", f"{chat}， rooms")
    file = world.folder / "sitrep.toml"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
        result = await asyncio.to_thread(init, file, *given, typed=answers)
    assert "FAILED   slack:C0NOWHERE" in result.output and f"ok       slack:{chat}" in result.output
    world.im.violations.clear()  # the wrong id
    [route] = settings.load(file).routes
    assert (route.chats, route.new_room) == ((f"slack:{chat}",), ("slack",))


@pytest.mark.skipif(not shutil.which("amtool"), reason="needs Alertmanager's amtool")
def test_the_printed_block_reaches_sitrep_and_keeps_the_default_receiver(tmp_path):
    result = init(file := tmp_path / "sitrep.toml", typed=typed(*ALONE, "", "", "", "Console"))
    config = yaml.safe_load(result.output[result.output.index("route:") :].split("\n\n")[0])
    [hook] = config["receivers"][0]["webhook_configs"]
    token = settings.load(file).alert_sources["am"].token.get_secret_value()
    assert hook["url"].endswith("/hooks/alerts/am")
    assert hook["http_config"]["authorization"]["credentials"] == token
    config["route"]["receiver"] = "pager"
    config["receivers"].append({"name": "pager"})
    (merged := tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(config))
    line = ["amtool", "config", "routes", "test", f"--config.file={merged}", "alertname=Down"]
    assert subprocess.run(line, capture_output=True, text=True, check=True).stdout.strip() == "sitrep,pager"
