"""Wherever a secret enters, it reaches neither the chat, the model, the log nor the store."""

import logging

from tests.flows.together import together
from tests.gateway import API_TOKEN
from tests.standins.model import Call, Refuse, Say
from tests.world import QUICK_CARD, word


@together
async def test_no_secret_gets_through(world, tmp_path, caplog):
    for ours in ("bot", "adapters", "core"):
        caplog.set_level(logging.DEBUG, ours)
    bodies = [word() * 3 for _ in range(6)]
    in_thread, typed, in_file, in_call, streamed, in_error = (f"ghp_{body}" for body in bodies)
    (tmp_path / "app.log").write_text(f"started with {in_file} and {API_TOKEN}\n")
    await world.start(progress=QUICK_CARD, environments={"local": {"workdir": str(tmp_path)}})
    key = world.model.script(
        Call("read_file", {"path": "app.log"}),
        Call("read_file", {"path": in_call}),
        Say(f"use {streamed} or {API_TOKEN} {(answer := word())}", pieces=25, gap=0.1),
    )
    earlier = {im: await im.say(f"try {in_thread}", mention=False) for im in world.platforms}
    for im in world.platforms:
        await im.say(f"{key} with {typed} and {API_TOKEN}", reply_to=earlier[im])
    for im in world.platforms:
        assert "[redacted]" in (await world.seen_once(answer, im=im)).text
    assert world.model.saw("started with [redacted]", "tool")
    assert world.model.saw("held a secret", "tool")
    logged = caplog.text  # the formatter, tested by itself, covers what a server says in an error
    world.model.fail(Refuse(400, f"cannot use {in_error}"))
    await world.ask(Say(word()), reply_to=earlier[world.im])
    await world.seen_once("cannot use")

    files = world.gateway.database.parent.glob("sitrep.db*")
    stored = b"".join(file.read_bytes() for file in files).decode("latin-1")
    assert answer in stored
    sent = str([body for _, body in world.model.received])
    for place, text in {"chat": world.ever_shown(), "model": sent, "log": logged, "store": stored}.items():
        for secret in (*bodies, API_TOKEN):
            assert secret[:14] not in text, place
