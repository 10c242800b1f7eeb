"""All four platforms in one process."""

import asyncio
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bot.wiring import PLATFORMS
from core.contracts.platform import Platform
from tests.gateway import INSTALLED
from tests.standins.base import until
from tests.standins.model import Call, Calls, Say
from tests.world import word

SDKS = {"slack": "slack_sdk", "feishu": "lark_oapi", "dingtalk": "dingtalk_stream", "wecom": "wechatpy"}


async def ask_on(world, im):
    await im.say(f"look into {world.model.script(Say(answer := word()))}")
    return answer


@pytest.mark.parametrize("world", ["feishu+dingtalk+wecom"], indirect=True)  # `test_asks.py` has Slack
async def test_each_takes_answers_typed_in_chinese(world):
    await world.start(language="zh")
    for im in world.platforms:
        choice = {"kind": "choice", "title": (title := word()), "options": [word(), second := word()]}
        command = f"touch {(made := world.folder / im.name)}"
        key = world.model.script(
            Calls([Call("ask_user", choice), Call("bash", {"command": command})]), Say(word())
        )
        said = await im.say(f"请看一下{key}")
        await world.seen(title, im=im)
        await world.seen("/allow", im=im)
        await world.settled()
        await im.say("２", reply_to=said)
        await im.say("允许", reply_to=said)
        await until(made.exists, what="the approved command to run")
        await world.settled()
        assert world.model.saw(second, "tool")


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_a_refused_card_goes_as_text_and_an_outsider_is_refused(world):
    await world.start()
    world.im.refusals.append(230099)
    assert "schema" not in (await world.seen_once(await ask_on(world, world.im))).raw
    world.im.tenants["eve"] = "other"
    await world.ask(Say(word()), user="eve", chat="shared")
    await until(lambda: world.im.chat("shared"), what="a refusal")
    await world.settled()
    assert len(world.model.requests) == 1


@pytest.mark.parametrize("world", ["slack+feishu+wecom"], indirect=True)
async def test_one_that_hangs_and_one_that_is_down_delay_no_other(world, monkeypatch):
    gateway = await world.start()
    slow, down, *others = world.platforms
    adapter, released = gateway.core.platforms[slow.name], asyncio.Event()
    post = adapter.post

    async def held(outgoing):
        await released.wait()
        return await post(outgoing)

    monkeypatch.setattr(adapter, "post", held)
    down.faults += ["server_error"] * 100
    late = [await ask_on(world, slow), await ask_on(world, down)]
    for im in others:
        await world.seen(await ask_on(world, im), im=im)
    assert not any(answer in world.ever_shown() for answer in late)
    released.set()
    down.faults.clear()
    await world.seen_once(late[0], im=slow)
    await world.seen_once(late[1], im=down)


@pytest.mark.parametrize("world", ["dingtalk"], indirect=True)
async def test_the_months_calls_are_a_metric_that_outlives_a_restart(world):
    async def counted():
        found = re.search(
            r'calls_month\{platform="dingtalk"\} (\d+)', (await world.gateway.get("/metrics"))[1]
        )
        return int(found[1])

    adapter = (await world.start()).core.platforms["dingtalk"]
    await world.seen_once(await ask_on(world, world.im))
    await until(lambda: world.im.receipts)
    await world.restart()
    assert 1 <= adapter.metered_calls <= await counted() <= adapter.metered_calls + 1  # the gap's notice


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_the_installed_program_imports_no_sdk_that_is_not_configured_and_ends_cleanly(
    world, monkeypatch
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    gateway = await world.start(child=INSTALLED, model=None)
    gateway.process.terminate()
    assert await asyncio.wait_for(gateway.process.wait(), 30) == 0
    await until(gateway.process.stdout.at_eof, 30, "the end of its log")
    modules = set(re.findall(r"^import time:.*\| +(\S+)$", gateway.log, re.MULTILINE))
    assert any(name.startswith("adapters.wecom.") for name in modules) and "Traceback" not in gateway.log
    packages = {name.partition(".")[0] for name in modules}
    assert not packages & {*SDKS.values(), "openai", "anthropic", "matplotlib", "numpy", "PIL"}
    assert not packages & {"psutil", "jinja2"}  # nor what it has not used yet


def capability_table():
    def yes(value):
        return "yes" if value else "no"

    def rate(value):
        return f"{value.per_minute:g}" if value else "-"

    classes: list[type[Platform]] = [resolve_name(path) for path in PLATFORMS.values()]
    rows = {
        "Threads": lambda can: yes(can.threads),
        "Hears without a mention": lambda can: yes(can.overhears),
        "Receipt": lambda can: "a reaction" if can.receipts else "the live card",
        "Buttons": lambda can: yes(can.buttons),
        "Inputs": lambda can: ", ".join(sorted(can.inputs)) or "none",
        "Pings": lambda can: yes(can.pings),
        "Makes rooms": lambda can: yes(can.rooms),
        "Images": lambda can: yes(can.images),
        "Answer to a refused tap": lambda can: "a toast" if can.toasts else "a message",
        "Posts a minute in one chat": lambda can: rate(can.posts_per_chat),
        "Edits a minute in all": lambda can: rate(can.edits),
        "Seconds to a live card's first edit": lambda can: f"{can.progress_seconds:g}",
        "Most edits of one live card": lambda can: str(can.progress_edits or "-"),
    }
    lines = [["", *(each.__name__ for each in classes)], ["---"] * (len(classes) + 1)]
    lines += [[name, *(cell(each.capabilities) for each in classes)] for name, cell in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def test_the_manual_tells_the_declared_capabilities():
    page = (Path(__file__).parents[2] / "docs/platforms.md").read_text()
    assert capability_table() in page, f"docs/platforms.md should hold:\n{capability_table()}"
