"""Rooms that are made, rooms that cannot be, and the drill."""

import asyncio

import pytest

from adapters.dingtalk.api import NEW_GROUP
from tests.flows.alerting import NAME, alert, answer, facts, fire, incidents, route, send, start
from tests.flows.asking import TOUCH, code_of, next_ask, runs
from tests.standins.base import until
from tests.standins.model import Say
from tests.standins.wecom_app import WeComApp
from tests.upkeep.admin import sitrep
from tests.world import word

THREE = pytest.mark.parametrize("world", ["slack+feishu+dingtalk"], indirect=True)


@pytest.fixture
async def app():
    """WeCom's self-built app, which makes groups that its robot is not in."""
    app = WeComApp()
    app.encrypted |= {"wo_ann": "ann", "wo_pam": "pam", "wo_sam": "sam"}
    await app.start()
    yield app
    await app.stop()


def made(im):
    """The members of each room that Sitrep made, by its name."""
    return im.groups if im.name == "dingtalk" else im.members


@THREE
async def test_each_platform_gets_a_room_with_the_teams_responders_and_one_session(world):
    slack, feishu, dingtalk = world.platforms
    members = {name: world.member(name, "responder", "payments") for name in ("ann", "pam")}
    members["pam"]["slack"] = "UTYPO"
    del members["pam"]["feishu"]
    dingtalk.gone.add(dingtalk.user_id("pam"))
    members["rob"] = {"role": "responder", "teams": ["payments"]}
    members["sam"] = world.member("sam", "responder", "search")
    members["meg"] = world.member("meg", "member", "payments")
    world.model.script(TOUCH, Say(diagnosis := word()), key="Diagnose INC-1")
    await start(world, route(world, new_room=["slack", "feishu", "dingtalk"]), members=members)
    await fire(world)

    for im in world.platforms:
        ((room, invited),) = made(im).items()
        assert invited == [im.user_id("ann")]
        assert facts(world, im=im).chat == room
        (pointer,) = im.chat("ops")
        assert all(each in pointer.text for each in (room, "warning", "service=checkout", "/incidents/1"))
        assert (f"={im.chat_id(room)}" in pointer.text) == (im is not dingtalk)
        assert {each.chat for each in world.showing("could not invite: pam, rob", im)} == {"ops", room}

    await feishu.click(await world.card_with("Allow", feishu), "Allow")
    await world.seen(diagnosis)
    await dingtalk.say(f"why {world.model.script(Say(reason := word()))}", chat=next(iter(made(dingtalk))))
    for im in world.platforms:
        for text in (diagnosis, reason):
            assert (await world.seen_once(text, im=im)).chat in made(im)
    assert runs(world) == {"local": 1}
    assert "Not invited on feishu: pam, rob" in await world.command("/resolve", chat=next(iter(made(slack))))


@THREE
async def test_a_room_that_cannot_be_made_gives_way_to_the_routes_chats_or_direct_messages(world):
    slack, feishu, dingtalk = world.platforms
    slack.scopes.remove("channels:manage")
    feishu.scopes.remove("im:chat:create")
    dingtalk.denied.add(NEW_GROUP)
    everywhere = {"new_room": ["slack", "feishu", "dingtalk"]}
    chatless = everywhere | {"team": "search", "match": {"service": "search"}}
    world.model.script(Say(diagnosis := word()), key="Diagnose INC-1")
    await start(world, chatless, route(world, **everywhere))
    await fire(world)
    await fire(world, alert("Lag", service="search"))

    reasons = ("channels:manage", "im:chat:create", "qyapi_chat_manage")
    for im, reason in zip(world.platforms, reasons, strict=True):
        assert (facts(world, im=im).chat, (await world.seen_once(diagnosis, im=im)).chat) == ("ops", "ops")
        assert [each.chat for each in world.showing(reason, im)] == ["ops", "dm-sam"]
        assert "/incident join 2" in im.chat("dm-sam")[0].text
    await world.command("/incident join 2", user="sam", direct=True)
    assert facts(world, 2).chat == "dm-sam"


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_on_wecom_the_asks_of_a_deaf_room_go_to_the_routes_chat(world, app):
    world.model.script(TOUCH, Say(diagnosis := word()), key="Diagnose INC-1")
    app.gone.add("pam")
    members = {name: world.member(name, "responder", "payments") for name in ("ann", "pam", "sam")}
    wecom = world.im.config() | {"app": app.config()}
    await start(world, route(world, new_room=["wecom"]), wecom=wecom, members=members)
    await send(world, alert())
    card = await next_ask(world, 0)
    await world.im.say(f"/allow {code_of(card)}")
    await world.seen_once(diagnosis)
    assert (card.chat, runs(world)) == ("ops", {"local": 1})
    assert [group["userlist"] for group in app.groups.values()] == [["ann", "sam"]]
    in_room = "\n".join(text for _, text in app.sent)
    assert all(part in in_room for part in (NAME, "could not invite: pam", "cannot hear you", diagnosis))
    assert code_of(card) not in in_room

    app.room_errors.append(48002)
    await fire(world, alert("Lag"))
    assert (facts(world, 2).chat, (await world.seen_once("48002")).chat) == ("ops", "ops")
    assert not app.violations


async def test_a_restart_while_the_room_is_being_made_leaves_one_room_and_one_diagnosis(world, monkeypatch):
    world.model.script(Say(diagnosis := word()), key="Diagnose INC-1")

    async def never_heard(*arguments):
        await make(*arguments)
        await asyncio.Event().wait()

    slack = (await start(world, route(world, new_room=["slack"]))).core.platforms["slack"]
    make = slack.make_room
    with monkeypatch.context() as patch:
        patch.setattr(slack, "make_room", never_heard)
        await send(world, alert())
        (room,) = await until(lambda: world.im.members, 30, "a room")
    await world.restart()
    assert (await world.seen_once(diagnosis)).chat == room
    assert list(world.im.creators) == [room] == [each.chat for each in world.showing("Incident page")]


async def test_a_storm_on_a_route_without_chats_is_summed_up_in_its_last_room(world):
    only_rooms = {"team": "payments", "new_room": ["slack"]}
    await start(world, only_rooms, model=None, incidents={"storm_rooms": 2})
    for name in "ABCD":
        await send(world, alert(name))
    summary = await world.seen_once("of their own: 2")
    assert (len(world.im.creators), summary.chat) == (2, facts(world, 2).chat)


async def test_warroom_makes_a_room_with_its_opener_in_it(world):
    await start(world)
    assert "Give it a title" in await world.command("/warroom")
    await world.im.say("/warroom Checkout is slow", user="bob")
    await world.asked_model()
    await world.settled()
    ((room, invited),) = world.im.members.items()
    assert {world.im.user_id("bob"), world.im.user_id("ann")} <= set(invited)
    assert (facts(world).chat, (await world.seen_once(room)).chat) == (room, "ops")
    assert world.model.saw("Checkout is slow")
    assert "INC-1" in (await answer(world, chat=room))[0].text


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_where_no_room_can_be_made_warroom_uses_the_group_or_says_what_to_do(world):
    await start(world, model=None)
    await world.command("/warroom Checkout is slow")
    assert facts(world).chat == "ops"
    assert "/incident join 2" in await world.command("/warroom Mail is late", direct=True)
    assert [each.title for each in await incidents(world)] == ["Checkout is slow", "Mail is late"]


@pytest.mark.parametrize("world", ["slack+feishu"], indirect=True)
async def test_a_drill_goes_down_a_route_reports_each_room_and_clears(world):
    slack, feishu = world.platforms
    slack.users["pam"] = {"deleted": True}
    feishu.scopes.remove("im:chat:create")
    info = route(world, match={"severity": "info"}, new_room=["feishu"])
    critical = route(world, "pager", match={"severity": "critical"}, new_room=["slack"])
    gateway = await start(world, info, critical, model=None)

    status, output = await sitrep(gateway, "doctor", "--drill", "--route", "2")
    assert status == 0, output
    for part in (f"facts card in feishu:{feishu.chat_id('pager')}", "could not invite pam", "/resolve INC-1"):
        assert part in output
    card = await world.seen("Cleared at")
    assert card.chat in slack.creators and "SitrepDrill" in card.text

    status, output = await sitrep(gateway, "doctor", "--drill")
    assert (status, "im:chat:create" in output) == (1, True), output
