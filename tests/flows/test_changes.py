"""A change runs only as approved, and at most once."""

import csv
import json
from contextlib import suppress
from copy import deepcopy

import psutil

from core.sessions import asks
from tests.flows.asking import TOUCH, asking, code_of, ended, lapse, next_ask, runs, start
from tests.flows.together import each_platform, together
from tests.gateway import API_TOKEN
from tests.standins.base import until
from tests.standins.model import Call, Calls, Say
from tests.upkeep.admin import sitrep
from tests.world import with_and_without_threads, word


def bash(command):
    return Call("bash", {"command": command})


@with_and_without_threads
async def test_only_a_responder_approves_and_only_once(world):
    await start(world)
    said, card, done = await asking(world, TOUCH, user="bob")
    allow = f"/allow {code_of(card)}"
    assert "echo x >> ran" in card.text
    assert "local" in card.text
    for user in ("bob", "meg"):
        assert "Only a responder" in await world.command(allow, reply_to=said, user=user)
    assert allow in await world.command("/allow Z9ZZ", reply_to=said)
    assert "exactly" in await world.command(f"{allow} but only on staging", reply_to=said)
    assert "No ask in this chat" in await world.command(allow, chat="other")
    assert not runs(world)
    await world.im.redeliver(await world.im.say(allow, reply_to=said, user="sam"))
    await world.seen_once(done)
    assert "Allowed by sam" in await world.command(allow, reply_to=said)
    assert runs(world) == {"local": 1}


async def test_in_a_teams_environment_only_its_responders_approve_and_the_audit_trail_says_who_did(world):
    gateway = await start(world)
    said = await world.im.say("/env prod")
    _, card, done = await asking(world, TOUCH, reply_to=said, user="meg")
    assert card.buttons == ["Allow", "Always allow", "Deny"]
    for count, user in enumerate(("meg", "sam", "ada"), 1):
        await world.im.click(card, "Allow", user=user)
        await world.settled()
        assert len(world.showing("Only a responder of payments")) == count
    await world.im.click(card, "Allow", user="pam")
    await world.seen(done)
    await ended(world, card, "Allowed by pam")
    assert runs(world) == {"prod": 1}

    status, lines = await sitrep(gateway, "audit")
    rows = [json.loads(line) for line in lines.splitlines()]
    assert status == 0
    assert [(row["action"], row["asked_by"], row["decided_by"]) for row in rows] == [
        ("bound", "member:ann", None),
        ("asked", "member:meg", None),
        ("allowed", "member:meg", "member:pam"),
        ("started", "member:meg", "member:pam"),
        ("ran", "member:meg", None),
    ]
    assert (rows[-1]["environment"], rows[-1]["arguments"]) == ("prod", TOUCH.arguments)
    _, table = await sitrep(gateway, "audit", "--format", "csv", "--since", rows[0]["at"][:10])
    cells = list(csv.DictReader(table.splitlines()))
    assert [row["action"] for row in cells] == [row["action"] for row in rows]
    assert json.loads(cells[-1]["arguments"]) == TOUCH.arguments


async def test_a_second_bare_allow_does_not_approve_the_next_change_and_a_denial_gives_its_reason(world):
    await start(world)
    said, _, done = await asking(world, bash("true"), TOUCH)
    shown = len(world.im.shown)
    await world.im.say("allow", reply_to=said)
    card = await next_ask(world, shown)
    assert f"/allow {code_of(card)}" in await world.command("allow", reply_to=said, user="pam")
    assert card.buttons
    await world.im.say(f"/deny {code_of(card)} not at peak", reply_to=said)
    await world.seen(done)
    await world.seen("Denied by ann")
    assert world.model.saw("not at peak", "tool")
    assert not runs(world)


async def test_a_code_that_two_threads_share_approves_only_in_its_own(world, monkeypatch):
    monkeypatch.setattr(asks, "CODE_LETTERS", "K")
    monkeypatch.setattr(asks, "CODE_DIGITS", "7")
    await start(world)
    said, _, done = await asking(world, bash("true"))
    await asking(world, TOUCH)
    assert "Several asks" in await world.command("/allow K7KK")
    await world.im.say("/allow K7KK", reply_to=said)
    await world.seen(done)
    assert "Nothing happened" in await world.command("/allow K7KK", reply_to=said)
    assert not runs(world)


async def test_a_late_approval_does_nothing(world):
    await start(world, asks={"approval_seconds": 600})
    _, card, done = await asking(world, TOUCH)
    stale = deepcopy(card)
    await lapse(world, 600)
    await world.seen(done)
    await ended(world, card, "Timed out")
    await world.im.click(stale, "Allow")
    await world.seen_once("Nothing happened")
    assert not runs(world)


async def test_always_allow_takes_two_taps_and_covers_one_call_person_environment_and_session(world):
    await start(world)
    said, card, done = await asking(world, TOUCH, TOUCH)
    await world.im.click(card, "Always")
    await world.im.click(card, "Always", user="pam")
    await world.settled()
    assert not runs(world)
    await world.im.click(card, "Always")
    await world.seen(done)
    await ended(world, card, "for an hour")
    await asking(world, TOUCH, reply_to=said, user="pam")
    await world.im.say("/stop", reply_to=said)
    await asking(world, bash("echo x >> ran "), reply_to=said)
    await asking(world, TOUCH, chat="other")
    await world.im.say("/stop", reply_to=said)
    await world.im.say("/env staging", reply_to=said)
    await asking(world, TOUCH, reply_to=said)
    assert runs(world) == {"local": 2}


async def test_always_allow_lapses(world, monkeypatch):
    monkeypatch.setattr(asks, "ALWAYS_SECONDS", 0)
    await start(world)
    _, card, _ = await asking(world, TOUCH, TOUCH)
    for _ in range(2):
        await world.im.click(card, "Always")
    await until(lambda: len(world.showing("echo x")) == 2, 30, "a second ask")
    assert runs(world) == {"local": 1}


@together
async def test_a_command_is_shown_as_it_is_and_whole(world):
    await start(world)
    words, entities = [word() for _ in range(1400)], "echo x &lt;rm f &amp; y"
    command = f"{entities}; echo \u202egol\u200b\r" + "\n" * 40 + "echo hid; echo " + " ".join(words)
    for im in each_platform(world):
        await asking(world, bash(command))
        shown = "".join(each.text for each in im.shown).replace("\n", "")
        assert entities in shown.replace("\u200b", "")
        assert all(part in shown for part in ("echo ⟦U+202E⟧gol⟦U+200B⟧⟦U+000D⟧", "echo hid", *words))
        assert not any("Always" in label for each in im.shown for label in each.buttons)


async def test_markup_is_shown_as_it_will_run_and_a_hidden_or_long_command_is_never_always_allowed(world):
    await start(world)
    markup = "echo '```' *a* _b_ [c](http://d) && \\n\n```\n# $(id) <x >y"
    doubtful = ["echo \u202egol", "echo " + "long " * 300, "true" + "\n" * 40 + "echo hid"]
    said, *_ = await asking(world, Calls([bash(each) for each in (markup, *doubtful)]))
    plain, *cards = world.showing("/allow")
    assert markup in plain.text and "Always allow" in plain.buttons
    assert [card.buttons for card in cards] == [["Allow", "Deny"]] * 3 and "Read all of it" in cards[-1].text
    for card in cards:
        assert "exactly" in await world.command(f"/allow {code_of(card)} always", reply_to=said)


async def test_stop_ends_the_commands_children_and_says_that_its_outcome_is_unknown(world):
    await start(world)
    said, card, _ = await asking(world, bash("sleep 600 & echo $! > pid; wait"))
    await world.im.say(f"/allow {code_of(card)}", reply_to=said)
    file = world.folder / "local" / "pid"
    child = psutil.Process(int(await until(lambda: file.exists() and file.read_text(), 30, "the command")))
    await world.im.say("/stop", reply_to=said)
    assert "sleep 600" in (await world.seen_once("Outcome unknown")).text
    with suppress(psutil.NoSuchProcess):  # then it has ended too
        await until(lambda: child.status() == "zombie", 30, "its child to end")


async def test_a_change_cut_off_by_a_restart_is_not_run_again_unless_approved_anew(world):
    await start(world)
    slow = bash("echo x >> ran; sleep 600")
    _, card, _ = await asking(world, slow, slow)
    for _ in range(2):
        await world.im.click(card, "Always")
    await until(lambda: runs(world), 30, "the command")
    await ended(world, card, "Allowed")
    shown = len(world.im.shown)
    await world.restart()
    await next_ask(world, shown)
    await world.seen_once("Outcome unknown")
    assert world.model.saw("Outcome unknown", "tool")
    assert runs(world) == {"local": 1}


async def test_a_role_lost_while_the_ask_is_open_approves_nothing(world):
    await start(world)
    _, card, _ = await asking(world, TOUCH)
    await world.restart(members={"ann": world.member("ann", "member")})
    await world.im.click(card, "Allow")
    await world.seen_once("Only a responder")
    assert not runs(world)


async def test_in_a_members_direct_chat_a_change_is_refused_at_once(world):
    await start(world)
    await world.ask(TOUCH, Say(done := word()), user="meg", direct=True)
    await world.seen_once(done)
    assert world.model.saw("ann, pam, sam, ada", "tool")
    assert "#carry" in (await world.seen_once("Carry it to a team session")).text
    assert not world.showing("/allow")
    _, card, done = await asking(world, TOUCH, direct=True)
    await world.im.say(f"/allow {code_of(card)}", direct=True)
    await world.seen(done)
    assert runs(world) == {"local": 1}


async def test_a_listed_command_one_with_a_secret_and_one_in_a_read_only_environment_get_no_card(world):
    places = {"local": {"allow": ["echo *"]}, "audit": {"read_only": True}}
    await start(
        world,
        environments={name: each | {"workdir": str(world.folder / "local")} for name, each in places.items()},
    )
    said = await world.ask(
        Calls([bash("echo unasked"), bash(f"echo x >> ran # {API_TOKEN}")]), Say(done := word())
    )
    await world.seen(done)
    assert world.model.saw("unasked", "tool") and world.model.saw("held a secret", "tool")
    await world.im.say(f"/env audit {world.model.script(TOUCH, Say(done := word()))}", reply_to=said)
    await world.seen_once(done)
    assert world.model.saw("There is no tool 'bash'", "tool")
    assert not world.showing("/allow")
    assert not runs(world)


async def test_a_probe_of_an_unlisted_host_asks(world):
    gateway = await start(world)
    _, card, done = await asking(world, Call("probe_http", {"url": f"{gateway.url}/healthz"}))
    assert f"{gateway.url}/healthz" in card.text
    await world.im.click(card, "Allow")
    await world.seen(done)
    assert world.model.saw("200 OK", "tool")
