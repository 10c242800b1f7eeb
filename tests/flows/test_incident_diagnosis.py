"""The first card, its chart, and what the agent gets."""

import asyncio
import time
from functools import partial
from unittest.mock import AsyncMock

import pytest

from core.contracts.evidence import Evidence, Plot, SourceFailed
from core.contracts.findings import Finding
from core.diagnosis.chart import NotDrawn
from core.diagnosis.drawing import draw
from tests.flows.alerting import age, alert, fire, route, send, start
from tests.gateway import API_TOKEN
from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.world import word


class Source:
    name = "Probe"

    def __init__(self, *, has_plots=True):
        self.asked, self.is_down, self.has_plots = [], False, has_plots

    async def examine(self, inquiry):
        self.asked.append(inquiry)
        if self.is_down:
            raise SourceFailed("no access")
        text = f"Errors 0% → 41% since {inquiry.clock(inquiry.at)} with {API_TOKEN}"
        finding = Finding(component="payments", kind="metric", text=text, check="errors_total", weight=0.7)
        plot = Plot(component="payments", title="Errors", points=[(inquiry.at - 60, 0), (inquiry.at, 0.41)])
        return Evidence(findings=[finding], plots=[plot] * self.has_plots, examined=1)


@pytest.mark.parametrize("world", ["slack+feishu"], indirect=True)
async def test_the_card_waits_for_neither_a_room_nor_the_chart_and_is_not_wiped(world, monkeypatch):
    slack, feishu = world.platforms
    world.model.script(Say(diagnosis := word()), key="Diagnose INC-1")
    core = (await start(world, route(world, new_room=["feishu"]), timezone="Asia/Shanghai")).core
    core.environments["local"].evidence = [source := Source()]
    may_go_on = asyncio.Event()

    def held(call):
        async def later(*arguments):
            await may_go_on.wait()
            return await call(*arguments)

        return later

    monkeypatch.setattr(core.platforms["feishu"], "make_room", held(core.platforms["feishu"].make_room))
    monkeypatch.setattr(core.plotter, "png", held(partial(asyncio.to_thread, draw)))  # a child takes long
    await send(world, alert(at=time.time(), service="", app="checkout", namespace="shop"))
    card = await world.seen("41%", im=slack)
    assert "UTC+8" in card.text and "errors_total" not in card.text and API_TOKEN not in card.text
    assert (source.asked[0].service, source.asked[0].namespace) == ("checkout", "shop")

    may_go_on.set()
    await world.seen("41%", im=feishu)
    await world.seen(diagnosis)
    await world.seen("Chart of INC-1", im=slack)
    assert world.model.saw("errors_total") and not world.model.saw(API_TOKEN)

    await world.settled()
    source.is_down = True
    await age(world, 31)
    await until(lambda: source.asked[1:])
    await world.settled()
    assert "41%" in card.text


async def test_the_agent_diagnoses_any_service_and_time_where_it_may_use_tools(world):
    core = (await start(world)).core
    core.environments["prod"].evidence = [source := Source()]
    first = await world.im.say("/env prod")

    async def call(user="ann", **arguments):
        await world.ask(Call("diagnose", arguments), Say(done := word()), user=user, reply_to=first)
        await world.seen(done)
        return world.model.requests[-1]["messages"][-1]["content"]

    result = await call(service=" checkout ", at="2026-01-01T08:00+08:00", namespace="shop")
    assert "1. payments" in result and "errors_total" in result and API_TOKEN not in result
    assert [(each.service, each.namespace, each.at) for each in source.asked] == [
        ("checkout", "shop", 1_767_225_600)
    ]
    assert "at is not a time" in await call(at="teatime")
    await call(user="sam")
    assert len(source.asked) == 1


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_a_chat_that_cannot_edit_gets_a_later_suspect_in_full(world, monkeypatch):
    core = (await start(world)).core
    core.environments["local"].evidence = [source := Source()]
    monkeypatch.setattr(core.plotter, "png", AsyncMock(side_effect=NotDrawn))
    source.is_down = True
    await fire(world, alert(at=time.time()))
    assert "Not seen: Probe (no access)" in (await world.seen_once("What moved")).text

    source.is_down = False
    for asked in (1, 2):
        await age(world, 31)
        await until(lambda asked=asked: source.asked[asked:])
        await world.settled()
    assert ["41%" in each.text for each in world.showing("What moved")] == [False, True]
