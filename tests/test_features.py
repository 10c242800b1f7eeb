"""Removing a feature is deleting its two folders and one line."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from bot.features import FEATURES
from tests.gateway import API_TOKEN
from tests.standins.model import Say
from tests.world import word

ROOT = Path(__file__).parents[1]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
LINKS = {  # a feature, and one that it builds on
    tuple(re.findall(r"features\.(\w+)", link))
    for contract in CONTRACTS
    for link in contract.get("ignored_imports", ())
}
ROUTE_OF = {
    "postmortems": "/safari/postmortem/get",
    "tasks": "/safari/session/task/get",
    "files": "/safari/session/file/upload",
    "incidents": "/safari/incident/list",
    "status_pages": "/status-page/draft/info",
    "knowledge": "/safari/knowledge/save",
    "schedules": "/safari/schedule/list",
    "memory": "/safari/memory/list",
    "skills": "/safari/skill/list",
    "members": "/safari/member/list",
}


def with_dependents(features):
    more = {feature for feature, base in LINKS if base in features} - set(features)
    return with_dependents([*features, *more]) if more else features


def copy_without(features, folder):
    for package in ("core", "adapters", "bot"):
        shutil.copytree(ROOT / package, folder / package)  # with their bytecode, which saves seconds
    listing = folder / "bot" / "features" / "__init__.py"
    for feature in features:
        for package in ("core", "bot"):
            shutil.rmtree(folder / package / "features" / feature)
        listing.write_text(listing.read_text().replace(f'    "{feature}",\n', ""))


async def answers_and_serves_its_console(world):
    gateway = world.gateway
    await world.ask(Say(answer := word()))
    await world.seen(answer)

    for path in ("/", "/sessions/new", "/sessions/s_1", "/status-page/draft/wording.js"):
        assert (await gateway.get(path, API_TOKEN))[0] == 200, path
    for path in ("console/home", "session/list"):
        assert (await gateway.post(f"/safari/{path}", {}))[0] == 200, path
    session = re.search(r'"session_id": "(\w+)"', (await gateway.post("/safari/session/create", {}))[1])[1]
    assert (await gateway.post("/safari/session/message/send", {"session_id": session, "content": "/help"}))[
        0
    ] == 202
    assert (await gateway.post("/safari/session/history", {"session_id": session}))[0] == 200


def test_each_folder_is_listed():
    assert {each.parent.name for each in ROOT.glob("bot/features/*/wiring.py")} == set(FEATURES)
    assert {each.parent.name for each in ROOT.glob("core/features/*/feature.py")} == set(FEATURES)


def test_only_a_features_own_folders_import_it():
    foreign = []
    for file in (each for package in ("core", "adapters", "bot") for each in ROOT.glob(f"{package}/**/*.py")):
        named = set(re.findall(r"\b(?:core|bot)\.features(?:\.| import )(\w+)", file.read_text()))
        own = set(file.relative_to(ROOT).parts[2:3]) if "features" in file.relative_to(ROOT).parts else set()
        own |= {base for feature, base in LINKS if feature in own}
        foreign += [(file, name) for name in named.intersection(FEATURES) - own]
    assert not foreign


@pytest.mark.parametrize("feature", FEATURES)
async def test_the_others_work_without_the_feature(feature, world, monkeypatch, caplog):
    monkeypatch.setattr("bot.features.FEATURES", [each for each in FEATURES if each != feature])
    gateway = await world.start()
    assert feature not in gateway.core.features
    await answers_and_serves_its_console(world)
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize("deleted", [FEATURES[::2], FEATURES[1::2]], ids=["one half", "the other"])
async def test_a_gateway_runs_with_the_folders_deleted(deleted, world, tmp_path, monkeypatch):
    """Half at a time, since a start from other sources takes a second."""
    deleted = with_dependents(deleted)
    copy_without(deleted, tmp_path / "source")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "source"))
    gateway = await world.start(child=True)
    await answers_and_serves_its_console(world)

    described = (await gateway.get("/safari/openapi.json"))[1]
    kept = set(FEATURES) - set(deleted)
    assert {name for name, path in ROUTE_OF.items() if path in described} == ROUTE_OF.keys() & kept
    assert "Traceback" not in gateway.log

    if "schedules" in deleted:
        with pytest.raises(AssertionError, match="schedules: unknown setting"):
            await world.restart(child=True, schedules=[])
