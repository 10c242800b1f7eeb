"""A fault of the model or the platform ends in the answer, or in a failure that people see."""

import pytest

from tests.flows.together import each_platform
from tests.standins.base import until
from tests.standins.model import Break, Refuse, Say
from tests.world import QUICK_CARD, STANDINS, with_and_without_threads, word


async def test_a_passing_fault_of_the_model_ends_in_the_answer(world):
    await world.start()
    for fault in (Refuse(429, retry_after=0.1), Refuse(502), Break("cut")):
        world.model.fail(fault)
        await world.ask(Say(answer := word(), pieces=4))
        assert (await world.seen_once(answer)).words == answer
        assert not world.model.faults


async def test_a_model_outage_is_said_and_the_session_goes_on_afterwards(world):
    await world.start(model=world.model.config() | {"retries": 0})
    world.model.down = True
    said = await world.ask(Say(word()))
    assert not (await world.seen_once("model is unavailable")).buttons
    world.model.down = False
    await world.ask(Say(answer := word()), reply_to=said)
    await world.seen_once(answer)


# Each adapter settles a lost reply in its own way. The other faults reach the core alike from all.
@pytest.mark.parametrize(
    ("world", "fault"), [("+".join(STANDINS), "lost_reply"), ("slack", "rate_limit")], indirect=["world"]
)
async def test_a_fault_of_the_platform_leaves_one_answer(world, fault):
    await world.start()
    key = world.model.script(Say(answer := word()))
    for im in world.platforms:
        im.faults.append(fault)
        await im.say(key)
    for im in world.platforms:
        await world.seen_once(answer, im=im)
        assert not im.faults


@with_and_without_threads
async def test_a_post_that_must_wait_is_not_overtaken_in_its_chat(world):
    await world.start(progress={"card_after_seconds": 600})
    world.im.faults += ["server_error"] * 2
    said = await world.ask(Say(first := word()))
    await until(lambda: len(world.im.faults) < 2, what="the first attempt")
    await world.ask(Say(second := word()), reply_to=said)
    await world.seen_once(second)
    assert [text for message in world.im.shown for text in (first, second) if text in message.text] == [
        first,
        second,
    ]


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_a_dropped_socket_loses_neither_the_running_turn_nor_the_next(world, gate):
    await world.start()
    key = world.model.script(gate.call, Say(first := word()))
    asked = {im: await im.say(key) for im in world.platforms}
    await gate.reached(len(asked))
    for im in world.platforms:
        await im.disconnect()
    gate.open()
    for im in each_platform(world):
        await im.connected()
        await world.ask(Say(second := word()), reply_to=asked[im])
        await world.seen_once(second)
        await world.seen_once(first)


async def test_a_refused_card_goes_as_text_and_if_that_is_refused_too_it_is_reported(world):
    await world.start(progress={"card_after_seconds": 600})
    world.im.errors["chat.postMessage"] = ["invalid_blocks"]
    await world.ask(Say(answer := word()))
    assert not (await world.seen_once(answer)).raw["blocks"]
    world.im.errors["chat.postMessage"] = ["invalid_blocks"] * 2
    await world.ask(Say(word()))
    await world.seen_once("refused a message of mine")


async def test_a_refused_last_edit_leaves_the_answer_and_no_stop_button(world, gate):
    await world.start(progress=QUICK_CARD | {"fold_after_seconds": 600})
    await world.ask(gate.call, Say(answer := word()))
    card = await world.seen("list_files")
    await world.settled(turns=False)
    world.im.errors["chat.update"] = ["invalid_blocks"]
    gate.open()
    await world.seen_once(answer)
    assert not card.buttons
