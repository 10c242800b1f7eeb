"""A backup of a serving gateway, restored after life has gone on."""

import os
import shutil
import stat

from core.delivery.tables import OutboxMessage
from core.features.tasks.tables import TaskRow
from tests.flows import asking
from tests.flows.asking import TOUCH, runs
from tests.gateway import write_settings
from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows, sitrep
from tests.world import word

UNASKED = Call("bash", {"command": "touch unasked"})
TIMER = Call("monitor", {"description": "the rollout", "deadline_seconds": 3000})
PASSWORD = "pass-0123456789"


async def test_a_restore_voids_an_open_ask_and_repeats_nothing(
    either_database, world, gate, request, tmp_path
):
    usual = {"server": {"secret_key": None}, "local": {"allow": ["touch unasked"]}}
    gateway = await asking.start(world, **usual, database_url=either_database)
    _, card, done = await asking.asking(world, TIMER, TOUCH)
    world.im.errors["chat.postMessage"] = ["internal_error"] * 1000
    await world.ask(Say(unsent := word()), chat="slow")
    await until(lambda: len(world.im.errors["chat.postMessage"]) < 1000)
    running = await world.ask(gate.call, UNASKED, Say(first := word()), chat="busy")
    await gate.reached()
    await world.ask(UNASKED, Say(second := word()), reply_to=running)
    await until(lambda: world.im.receipts[-1][1] != running.id)

    target = tmp_path / "back up"
    status, output = await sitrep(gateway, "backup", target)
    assert status == 0, output
    assert stat.S_IMODE(target.stat().st_mode) == 0o700
    assert [stat.S_IMODE(file.stat().st_mode) for file in target.iterdir()] == [0o600] * 2
    assert "exists already" in (await sitrep(gateway, "backup", target))[1]

    world.im.errors.clear()
    gate.open()
    for answer in (unsent, first, second):
        await world.seen_once(answer)
    (world.folder / "local" / "unasked").unlink()
    await gateway.stop()
    assert "there is a store already" in (await sitrep(gateway, "restore", target))[1]

    url = either_database and request.getfixturevalue("database_server").new_database()
    gateway.settings |= {"data_dir": str(tmp_path / "new"), "database_url": url}
    write_settings(gateway.file, gateway.settings)
    status, output = await sitrep(gateway, "restore", target)
    assert status == 0, output
    assert (tmp_path / "new" / "secret_key").read_text() == gateway.database.with_name(
        "secret_key"
    ).read_text()
    before, asked = len(world.im.shown), len(world.model.requests)
    await world.restart()
    await world.settled()
    assert sorted(each.chat for each in world.im.shown[before:]) == ["busy", "ops"]
    assert len(world.showing("restored from a backup")) == 2
    assert len(world.model.requests) == asked
    assert [task.state for task in await rows(world, TaskRow)] == ["stopped"]
    assert unsent in str([row.card for row in await rows(world, OutboxMessage, state="failed")])

    await world.im.click(card, "Allow")
    await world.seen_once("This is void")
    assert not world.showing(done)
    await world.ask(Say(third := word()), reply_to=running)
    for answer in (third, unsent, first, second):
        await world.seen_once(answer)
    assert not runs(world) and not (world.folder / "local" / "unasked").exists()

    if either_database:
        assert "a gateway is running" in (await sitrep(gateway, "restore", "--in-place"))[1]
    await gateway.stop()
    assert "will stop: 0" in (await sitrep(gateway, "restore", "--in-place"))[1]

    if either_database:
        await a_failed_dump_leaves_nothing(gateway, tmp_path, request.getfixturevalue("monkeypatch"))


async def a_failed_dump_leaves_nothing(gateway, folder, monkeypatch):
    """The real pg_dump, with its command line noted, and then a failure."""
    (program := folder / "bin" / "pg_dump").parent.mkdir()
    lines = [
        f'{shutil.which("pg_dump")} "$@"',
        f'echo "$@ | $PGPASSWORD" > {folder}/call',
        "echo disk full >&2",
    ]
    program.write_text("\n".join(["#!/bin/sh", *lines, "exit 1"]))
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    url = gateway.settings["database_url"].replace("sitrep@", f"sitrep:{PASSWORD}@")
    write_settings(gateway.file, gateway.settings | {"database_url": url})
    assert await sitrep(gateway, "backup", folder / "second") == (1, "sitrep: disk full\n")
    assert not [path for path in folder.iterdir() if "second" in path.name]
    arguments, _, variable = (folder / "call").read_text().partition("|")
    assert PASSWORD in variable and PASSWORD not in arguments
