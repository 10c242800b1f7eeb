"""What the agent publishes, as a chat and the console get it."""

import asyncio
import gzip
import io
import lzma
import random
import time
from contextlib import AsyncExitStack

import pytest
from PIL import Image
from sqlmodel import select

from adapters.environments.sandbox import SandboxEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts import file_contents
from core.contracts.files import MB
from core.contracts.tools import NotRun
from core.diagnosis.chart import Plotter
from core.diagnosis.drawing import draw
from core.features.files import views
from core.store.tables import Session
from core.text.redaction import Redactor
from tests.adapters import test_runner
from tests.adapters.test_bash import bash, call
from tests.adapters.test_documents import zipped
from tests.flows.test_attachments import answered, last, picture
from tests.flows.together import each_platform, together
from tests.gateway import API_TOKEN
from tests.prometheus import open_metrics, prometheus
from tests.standins.model import Call, Calls


def publish(**arguments):
    return Call("publish_artifact", arguments)


async def published(world):
    """By name, each with its content."""

    def find(tx):
        return {
            each.name: (each, views.file(tx, session, each.id).content)
            for session in tx.exec(select(Session.id)).all()
            for each in views.artifacts(tx, session)
        }

    await world.settled()
    return await world.gateway.core.store.run(find)


@together
async def test_a_chat_gets_a_link_to_a_report_and_a_picture_itself(world, tmp_path):
    (tmp_path / "flame.png").write_bytes(png := picture("red"))
    await world.start(environments={"local": {"workdir": str(tmp_path)}})
    for im in each_platform(world):
        report = publish(title="Why *it* failed", name=f"{im.name}.html", content=f"<p>pool {API_TOKEN}</p>")
        await answered(world, Calls([report, publish(path="flame.png", name=f"{im.name}.png")]))
        found = await published(world)
        (html, text), (image, data) = found[f"{im.name}.html"], found[f"{im.name}.png"]
        assert (html.media_type, text) == ("text/html", b"<p>pool [redacted]</p>")
        assert (image.media_type, data) == ("image/png", png)
        card = await world.seen_once(f"#artifact={html.id}")
        assert f"{world.gateway.url}/sessions/s_" in card.text and "failed" in card.text
        assert image.name in (await world.seen_once(f"#artifact={image.id}")).text
        assert len(world.showing("[slack.png]" if im.name == "slack" else "[image")) == 1


async def test_files_and_charts_follow_the_rules_of_their_environment(world, tmp_path, monkeypatch):
    # `test_chart.py` shows that the child draws the same.
    monkeypatch.setattr(Plotter, "png", lambda _, chart: asyncio.to_thread(draw, chart))
    work, now = tmp_path / "work", int(time.time())
    work.mkdir()
    (tmp_path / "outside").write_text("out of reach")
    (work / "app.log").write_text(f"started with {API_TOKEN}\r\n")
    (work / "wide.log").write_text(f"started with {API_TOKEN}", encoding="utf-16")
    (work / "huge.log").write_bytes(b"x" * (20 * MB + 1))
    history = {
        f'errors{{job="shop",pod="pod-{pod}"}}': [
            (now - 60 * ago, pod * (60 - ago)) for ago in range(50, 0, -1)
        ]
        for pod in range(1, 8)
    }
    with prometheus(tmp_path / "prometheus", open_metrics(history)) as url:
        local = {"workdir": str(work), "team": "payments", "prometheus": {"url": url}}
        await world.start(environments={"local": local})
        first = await world.im.say("/env local")
        refused = {
            "outside what may be read": publish(path="../outside"),
            "holds a secret": publish(path="wide.log"),
            "over the limit of 20 MB": publish(path="huge.log"),
            "No such file": publish(path="missing.log"),
            "exactly one of": publish(path="app.log", content="both"),
            "cannot be a .pdf": publish(name="report.pdf", content="text"),
            "no data in the last 60 minutes": publish(query="nothing"),
            "parse error": publish(query="rate("),
        }
        await answered(world, Calls(list(refused.values())), reply_to=first)
        for expected, result in zip(refused, last(world, "tool"), strict=True):
            assert expected in result

        await answered(
            world, Calls([publish(path="app.log"), publish(query="errors")]), user="bob", reply_to=first
        )
        assert ["may not use tools in local" in result for result in last(world, "tool")[-2:]] == [True, True]
        assert await published(world) == {}

        reports = [publish(name=f"r{number}", content="# Notes") for number in range(4)]
        await answered(
            world,
            Calls([publish(path="app.log"), publish(query="errors", title="Errors"), *reports]),
            reply_to=first,
        )
    _, drawn, *_, surplus = last(world, "tool")[-6:]
    assert "1. pod=pod-7: min 70, max 413, last 413" in drawn and "6 highest of 7 series" in drawn
    assert "at most 5" in surplus
    await world.settled()
    await world.restart()
    found = await published(world)
    assert list(found) == ["app.log", "chart.png", "r0.md", "r1.md", "r2.md"]
    assert found["app.log"][1] == b"started with [redacted]\r\n"
    assert found["chart.png"][1] in world.im.files.values()
    assert Image.open(io.BytesIO(found["chart.png"][1])).format == "PNG"
    assert "#artifact=" in (await world.seen_once("Errors")).text
    assert len(world.showing("chart.png")) == 1


def test_neither_colour_codes_nor_an_archive_hide_a_secret(monkeypatch):
    monkeypatch.setattr(file_contents, "MOST_UNPACKED", 1000)
    redactor, log = Redactor([API_TOKEN]), f"started with {API_TOKEN}".encode()
    assert (
        file_contents.without_secrets(b"\x1b[31mpassword\x1b[m=hunter2", redactor) == b"password=[redacted]"
    )
    for harmless in (b"\x1b[31mERROR\x1b[m\r\n", gzip.compress(b"all well")):
        assert file_contents.without_secrets(harmless, redactor) == harmless
    for archive, cause in (
        (gzip.compress(log * 3), "holds a secret"),
        (lzma.compress(log * 3), "holds a secret"),
        (zipped({"a": [b"fine"], "b": [log * 3]}), "holds a secret"),
        (b"#!/bin/sh\n" + zipped({"a": [log * 3]}), "holds a secret"),
        (gzip.compress(log)[:-12], "damaged or locked"),
        (zipped({"a": [b"x" * 600], "b": [b"x" * 600]}), "too much to check"),
    ):
        with pytest.raises(NotRun, match=cause):
            file_contents.without_secrets(archive, redactor)


@pytest.mark.needs("bwrap")
async def test_a_runner_and_a_sandbox_hand_over_files_within_their_reach(tmp_path):
    def reading(path):
        return call("read_file", path=path)

    (work := tmp_path / "work").mkdir()
    (tmp_path / "outside").write_text("out of reach")
    (work / "note").write_text(f"on the runner {test_runner.TOKEN}")
    (work / "heap.bin").write_bytes(heap := random.Random(1).randbytes(5 * MB))
    async with AsyncExitStack() as stack:
        rig = test_runner.Rig(work, stack)
        far = await rig.listen()
        await rig.start()
        await test_runner.online(far)
        assert await far.whole_file(reading("note")) == b"on the runner [redacted]"
        assert await far.whole_file(reading("heap.bin")) == heap
        with pytest.raises(NotRun, match="outside what may be read"):
            await far.whole_file(reading("../outside"))

    box = SandboxEnvironment("box", EnvironmentSettings(kind="sandbox"), [], tmp_path / "workspaces")
    assert (await box.run(bash("echo a,b > made.csv"))).ok
    assert await box.whole_file(reading("~/made.csv")) == b"a,b\n"
    with pytest.raises(NotRun, match="No such file"):
        await box.whole_file(reading("made.csv").model_copy(update={"session": "another"}))
