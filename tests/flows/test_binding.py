"""`/env` and `/scope`, and the rights that go with a team's environment."""

from tests.flows.asking import TOUCH, asking, code_of, runs, start
from tests.standins.model import Call, Say
from tests.world import word


async def test_env_rebinds_in_place_voids_an_open_approval_and_the_agent_is_told(world):
    await start(world)
    said, old, earlier = await asking(world, TOUCH)
    allow = f"/allow {code_of(old)}"
    assert "local, staging, prod" in await world.command("/env production", reply_to=said)
    reply = await world.command("／ENV　Ｐrod", reply_to=said)
    assert "payments" in reply and "void" in reply
    await world.seen(earlier)
    await world.seen("Void: ann")
    assert "Nothing happened" in await world.command(allow, reply_to=said)
    assert not runs(world)

    _, card, done = await asking(world, TOUCH, reply_to=said)
    await world.im.say(f"/allow {code_of(card)}", reply_to=said)
    await world.seen(done)
    assert runs(world) == {"prod": 1}
    assert world.model.saw("rebound to environment prod, team payments", "user")
    assert earlier in str(world.model.requests[-1])


async def test_a_running_turn_finishes_where_it_began_and_the_queue_moves(world, gate):
    await start(world)
    for name in ("local", "staging"):
        (world.folder / name / f"in-{name}").touch()
    said = await world.ask(gate.call, gate.call, Say(word()))
    await world.ask(gate.call, Say(done := word()), reply_to=said)
    reply = await world.command("/env staging", reply_to=said)
    assert "finishes in local" in reply
    assert "queued messages" in reply
    gate.open()
    await world.seen(done)
    results = [each["content"] for each in world.model.requests[-1]["messages"] if each["role"] == "tool"]
    assert ["in-staging" in each for each in results] == [False, False, True]


async def test_a_question_that_no_worker_has_taken_yet_stays_where_it_was_asked(world, gate):
    await start(world, limits={"parallel_turns": 1})
    await world.ask(gate.call, Say(word()), chat="busy")
    await gate.reached()
    said = await world.ask(gate.call, Say(done := word()))
    assert "finishes in local" in await world.command("/env staging", reply_to=said)
    gate.open()
    await world.seen(done)
    assert not world.model.saw("[staging,", "tool")


async def test_bare_commands_offer_what_this_person_may_choose(world):
    await start(world)
    for user, command, offered in [
        ("bob", "/env", ["staging"]),
        ("meg", "/scope", ["payments"]),
        ("ada", "/scope", ["payments", "search"]),
        ("ann", "/env", ["staging", "prod"]),
    ]:
        said = await world.im.say(command, user=user, chat=word())
        await world.settled()
        (card,) = world.im.chat(said.chat)
        assert card.buttons == offered
    await world.im.click(card, "prod", user="bob")
    await world.seen("Only members of payments")
    await world.im.click(card, "prod")
    assert "prod" in await world.command("/status", reply_to=said)


async def test_who_may_bind_and_who_may_move_a_session_off_a_teams_environment(world):
    await start(world)
    for command, may, may_not in [
        ("/env prod", ["ann", "ada", "meg"], ["sam", "bob"]),
        ("/scope Payments", ["meg", "ada"], ["sam", "bob"]),
    ]:
        for user in may + may_not:
            assert ("Only" in await world.command(command, user=user, chat=word())) == (user in may_not), user

    said = await world.im.say("/env prod")
    for command in ("/env local", "/scope personal", "/new"):
        assert "only a responder" in await world.command(command, reply_to=said, user="meg")
    reply = await world.command("/scope search", reply_to=said, user="sam")
    assert "gives up prod" in reply
    assert "local" in reply


async def test_a_teams_tools_are_for_its_members(world):
    await start(world)
    (world.folder / "prod" / "ledger").touch()
    said = await world.im.say("/env prod")
    for user in ("sam", "meg"):
        await world.ask(Call("list_files"), Say(done := word()), reply_to=said, user=user)
        assert ("without looking into prod" in (await world.seen_once(done)).text) == (user == "sam")
        assert world.model.saw("ledger", "tool") == (user == "meg")


async def test_a_slash_command_sets_the_default_for_new_threads_only(world):
    await start(world)
    old = await world.im.say("/scope personal")
    assert "Only members" in await world.command("/sitrep env prod", mention=False, user="bob")
    assert "New threads" in await world.command("/sitrep env PROD", mention=False)
    assert "prod" in await world.command("/status")
    assert "prod" not in await world.command("/status", reply_to=old)
    assert "prod" not in await world.command("/status", chat="other")
