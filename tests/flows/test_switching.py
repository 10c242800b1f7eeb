"""Getting to the right environment with few words."""

import pytest

from tests.flows.asking import start
from tests.flows.together import each_platform
from tests.standins.model import Call, Say
from tests.world import word


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_a_member_is_offered_the_switch_once_and_can_bind_and_ask_at_once(world):
    await start(world)
    for im in each_platform(world):
        said = await world.ask(Say(first := word()), user="meg")
        await world.seen_once(first)
        offer = await world.card_with("prod")
        offers = len(world.showing("you can switch to"))  # some platforms send buttons apart from their text
        await im.click(offer, "prod", user="meg")
        await world.seen("Scope: ")
        assert "prod" in await world.command("/status", reply_to=said, user="meg")
        await world.ask(Say(second := word()), user="meg")
        await world.seen_once(second)
        assert len(world.showing("you can switch to")) == offers

    key = world.model.script(Call("list_files"), Say(third := word()))
    await world.im.say(f"/env staging, what of {key}?", reply_to=said, user="meg")
    await world.seen_once(third)
    assert world.model.saw("[staging,", "tool") and world.model.saw(f"]\nwhat of {key}?", "user")


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_a_groups_default_is_set_as_help_says_and_ends_the_offers(world):
    await start(world)
    assert "/env default NAME" in await world.command("/help")
    assert "New threads" in await world.command("/env default local")
    await world.ask(Say(answer := word()))
    await world.seen_once(answer)
    assert not world.showing("you can switch to")
    await world.command("/env default prod")
    assert "prod" in await world.command("/status")


async def test_an_incident_with_a_chinese_title_opens_in_chinese(world):
    await world.start()
    assert "已创建" in await world.command("/warroom 下单变慢")
    await world.asked_model()
    assert world.model.saw("请诊断 INC-1", "user") and world.model.saw("Answer in Simplified Chinese")
