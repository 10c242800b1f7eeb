"""Roles and teams that admins give and take, and requests for access."""

import pytest

from bot import login, settings
from bot.setup import doctor
from core.contracts.people import Directory
from core.features.members.cache import VERSION, MemberCache
from core.features.members.rights import Rights
from core.features.members.tables import MemberRow
from core.maintenance.restore import hold_work
from core.store.database import Transaction
from core.store.tables import AuditRow
from tests.flows import asking
from tests.flows.together import each_platform
from tests.standins.base import until
from tests.standins.feishu import BOT
from tests.standins.model import Call, Say
from tests.standins.slack import BOT_USER
from tests.web.site import Site
from tests.world import word


def key_of(world, name):
    return f"{world.im.name}:{world.im.user_id(name)}"


async def by_mention(world, rest):
    """Ada names Bob, as each platform delivers it."""
    im, bob = world.im, world.im.user_id("bob")
    if im.name == "slack":
        await im.say("", user="ada", extra={"text": f"<@{BOT_USER}> /member <@{bob}> {rest}"})
    elif im.name == "feishu":
        await im.send(
            "text", {"text": f"@_user_1 /member @_user_2 {rest}"}, mentions=[BOT, "bob"], user="ada"
        )
    else:
        users = [{"dingtalkId": "$:LWCP_v1:$bot"}, {"dingtalkId": "$:LWCP_v1:$bob", "staffId": bob}]
        fields = {"msgtype": "text", "text": {"content": f" /member  {rest}"}, "atUsers": users}
        await im.send(fields, user="ada")


async def actions(world):
    return [row.action for row in await world.gateway.core.store.read(lambda tx: tx.rows(AuditRow))]


@pytest.mark.parametrize("world", ["slack+feishu+dingtalk"], indirect=True)
async def test_a_mention_gives_a_role_and_a_copied_name_does_not(world):
    await asking.start(world)
    assert "Only an admin" in await world.command(f"/member {key_of(world, 'bob')} admin")
    assert "settings file" in await world.command(f"/member {key_of(world, 'ann')} admin", user="ada")
    for _ in each_platform(world):
        assert "plain text" in await world.command("/member @bob admin", user="ada")
        await world.command("/whoami", user="bob")
        await by_mention(world, "responder payments")
        await world.seen("now: responder of payments")
        assert "responder" in await world.command("/whoami", user="bob")
        assert "now: no role" in await world.command("/member Bob none", user="ada")
    assert "responder" not in await world.command("/whoami", user="bob")
    assert await actions(world) == ["member_set", "member_removed"] * 3


@pytest.mark.parametrize("world", ["slack", "feishu"], indirect=True)
async def test_a_refused_approver_asks_and_is_granted_with_a_tap_each(world):
    await asking.start(world)
    said = await world.im.say("/env prod")
    _, card, done = await asking.asking(world, asking.TOUCH, reply_to=said)
    await world.im.click(card, "Allow", user="bob")
    await world.im.click(await world.card_with("Ask for access"), "Ask", user="bob")
    request = await world.card_with("Grant")
    assert key_of(world, "bob") in request.text and "responder of payments" in request.text
    assert "asked already" in await world.command("/member ask member search", user="bob")
    assert "Only an admin" in await world.command(f"/member grant {key_of(world, 'bob')}", user="bob")
    await world.im.click(request, "Grant", user="ada")
    await world.seen("ada has changed your access")
    await world.im.say(f"/allow {asking.code_of(card)}", user="bob", reply_to=said)
    await world.seen(done)
    assert asking.runs(world) == {"prod": 1}
    assert {"access_requested", "access_granted", "member_set"} <= set(await actions(world))


async def test_an_unserved_colleague_may_only_ask_and_a_guest_gets_nothing(world):
    world.im.users["gus"] = {"is_restricted": True}
    await asking.start(world, slack=world.im.config() | {"members_only": True})
    await world.command("/member ask member", user="gus")
    assert "organisation" in await world.command(f"/member {key_of(world, 'gus')} member", user="ada")
    world.im.errors["users.info"] = ["user_not_found"]
    assert "has nobody with the id" in await world.command("/member slack:U0NOBODY member", user="ada")
    assert not any(each.buttons for each in world.im.shown)
    await world.command("hello", user="bob")
    await world.im.click(await world.card_with("Ask for access"), "Ask", user="bob")
    await world.im.click(request := await world.card_with("Decline"), "Decline", user="ada")
    await world.seen("ada declined your request")
    await until(lambda: not request.buttons, 30, "the card to close")
    assert "a day after" in await world.command("/member ask responder", user="bob")


async def test_neither_a_restore_nor_an_edit_of_the_file_gives_a_role_back(world):
    ada = {"ada": world.member("ada", "admin")}
    await world.start(members=ada)
    for name in ("bob", "cat"):
        await world.command(f"/member {key_of(world, name)} admin payments search", user="ada")
    await world.restart(members={"cat": world.member("cat", "member")}, teams={"search": {}})
    assert "last admin" in await world.command("/member bob member", user="bob")
    await world.restart(members=ada, teams={"payments": {}, "search": {}})
    core = world.gateway.core
    assert [(each.name, each.teams) for each in core.directory.stored.values()] == [("bob", ("search",))]

    only_stored = settings.load(world.gateway.file).model_copy(update={"members": {}, "model": None})
    assert "slack: approvals" not in [each.subject async for each in doctor.examine(only_stored, None)]

    visitor = Site(world).visitor()
    await visitor.sign_in(await login.link_for(settings.load(world.gateway.file), "Bob"))
    assert (await visitor.post("/safari/member/list", {})).status == 200
    await core.store.run(hold_work)
    await world.restart()
    await world.seen("Stored members suspended: 1")
    assert (await visitor.post("/safari/member/list", {})).status == 403
    await visitor.http.close()
    await world.gateway.core.features["members"].lifecycle.prune(2**40)
    assert await world.gateway.core.store.read(lambda tx: tx.rows(MemberRow)) == []


async def test_a_role_that_was_taken_approves_nothing_though_no_signal_came(world, database_url, monkeypatch):
    monkeypatch.setattr(MemberCache, "check", lambda *_: None)
    await asking.start(world, database_url=database_url)
    core = world.gateway.core
    await world.command(f"/member {key_of(world, 'bob')} responder", user="ada")
    _, card, _ = await asking.asking(world, asking.TOUCH)
    assert "bob" in card.text

    def elsewhere(tx):
        tx.delete(tx.get_one(MemberRow, key_of(world, "bob")))
        MemberCache(core.store, core.background, Directory([], {}), ()).note_change(tx)
        tx.callbacks.clear()

    await core.store.run(elsewhere)
    assert core.features["members"].members.rights_of(key_of(world, "bob")) == Rights("responder")
    refusal = await world.command(f"/allow {asking.code_of(card)}", user="bob")
    assert "Only a responder" in refusal and "bob" not in refusal and not asking.runs(world)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_where_a_mention_is_bare_text_the_person_asks_instead(world):
    await asking.start(world)
    assert "plain text" in await world.command("/member @Bob responder payments", user="ada")
    await world.im.click(await world.card_with("Ask for access"), "Ask", user="bob")
    await world.im.click(await world.card_with("Grant"), "Grant", user="ada")
    await world.seen("ada has changed your access")
    assert "payments" in await world.command("/whoami", user="bob")


async def test_one_offer_follows_answers_that_had_no_tools_and_no_turn_reads_the_members(world, monkeypatch):
    monkeypatch.setattr(MemberCache, "check", lambda *_: None)
    await asking.start(world)
    await world.command(f"/member {key_of(world, 'bob')} member search", user="ada")
    said = await world.im.say("/env prod")
    await world.settled()
    value, read = Transaction.value, []

    def watched(tx, *column, **equal):
        read.append(equal.get("name"))
        return value(tx, *column, **equal)

    monkeypatch.setattr(Transaction, "value", watched)
    for _ in range(2):
        await world.ask(Say(done := word()), user="bob", reply_to=said)
        await world.seen(done)
    await world.settled()
    assert [each.buttons for each in world.showing("be in the team payments")] == [["Ask for access"]]
    assert read and VERSION not in read  # with which a load of the members begins


async def test_a_taken_role_holds_for_always_allow_queued_turns_and_the_named_approvers(world, gate):
    await asking.start(world)
    await world.command(f"/member {key_of(world, 'bob')} responder payments", user="ada")
    said = await world.im.say("/env prod")
    where = {"user": "bob", "reply_to": said}
    gate.open()
    _, card, done = await asking.asking(world, asking.TOUCH, **where)
    await world.im.click(card, "Always allow", user="bob")
    await until(lambda: "Always allow" not in card.buttons)
    await world.im.click(card, "Always", user="bob")
    await world.seen(done)
    _, card, _ = await asking.asking(world, asking.TOUCH, chat="other")
    assert "bob" in card.text

    gate.opened.clear()
    await world.ask(gate.call, asking.TOUCH, Say(word()), **where)
    await gate.reached(2)
    await world.ask(Call("list_files"), Say(done := word()), **where)
    await world.command("/member bob member payments", user="ada", direct=True)
    before = len(world.im.shown)
    gate.open()
    again = await asking.next_ask(world, before)  # his Always allow no longer serves
    await world.seen(done)
    assert "open, for ann, pam to allow" in str(world.model.requests[-1])

    await world.im.say(f"/deny {asking.code_of(again)}", reply_to=said)
    await world.settled()
    await world.command("/member bob none", user="ada", direct=True)
    await world.ask(asking.TOUCH, Say(done := word()), **where)
    await world.seen(done)
    assert asking.runs(world) == {"prod": 1}
