"""Every route's SQL on a real PostgreSQL."""

from bot.api import openapi
from tests.api.client import Client, start
from tests.api.test_rights import IN_LIBRARY_TESTS, OTHER_ROUTES
from tests.flows import alerting
from tests.flows.asking import question
from tests.standins.model import Call, Say
from tests.world import word


async def test_every_route(database_url, world, monkeypatch):
    sources = {"am": {"kind": "alertmanager", "token": alerting.TOKEN}}
    await start(world, database_url=database_url, alert_sources=sources, routes=[alerting.route(world)])
    called, raw = set(), Client.raw
    monkeypatch.setattr(Client, "raw", lambda self, path, *rest: called.add(path) or raw(self, path, *rest))
    ann, ada = Client(world, "ann"), Client(world, "ada")
    first = await world.ask(Call("list_files"), Say(word()))
    await world.settled()
    (session,) = await ann.listed()
    await alerting.fire(world)

    _, log = await ann.upload(session, "a\0.log", b"disk full")
    work = [Call("monitor", {"description": "d"}), Call("publish_artifact", {"content": "# Report"})]
    turn = await ann.ask(
        session, *work, question("text"), Say(word()), incidents=[1], files=[log], request_id="r1"
    )
    ask = (await ann.entry(session, type="ask"))["ask_id"]
    home = await ann("/console/home")
    assert [need["ask"]["ask_id"] for need in home["needs_you"]] == [ask]
    assert (await ann("history", home["incidents"][0]["session_id"]))["incident"]["number"] == 1

    assert (await Client(world, "meg").refused("get", session))[0] == 404
    await ann("steer", session, content="磁盘 \0")
    await ann("ask/answer", session, ask_id=ask, answer="yes")
    await ann.entry(session, type="answer", invocation_id=turn)
    assert (await ann("result", session, ref=1))["name"] == "list_files"
    (task,) = (await ann("get", session))["tasks"]
    for route, state in (("task/get", "running"), ("task/stop", "stopped")):
        assert (await ann(route, session, task_id=task["task_id"]))["state"] == state
    (report,) = (await ann("artifact/list", session))["artifacts"]
    assert (await ann("file/get", session, file_id=report["id"]))["html"] == "<h1>Report</h1>"
    await ann("artifact/rename", session, file_id=report["id"], title="磁盘 \0")
    assert (await ann("/console/skills", session))["skills"] == {}
    fork = (await ann("fork", session, team="payments", environment=None, request_id="f1"))["session_id"]
    assert (await ann("export", fork))[-1]["type"] == "session_fork"

    await ann("rewind", session, invocation_id=turn, content=world.model.script(Say(word(), delay=60)))
    queued = await ann("message/retry", fork, invocation_id=(await ann.entries(fork))[0]["invocation_id"])
    assert queued["queued"]
    queued = await ann.ask(session, Say(word()))
    assert (await ann("message/edit", session, invocation_id=queued, content="\0"))["result"] == "edited"
    assert (await ann("message/cancel", session, invocation_id=queued))["result"] == "removed"
    await ann("message/clear", session)
    await ann("stop", session)
    command = (await ann("message/send", session, content="/feedback"))["invocation_id"]
    await ann("press", session, action=f"feedback:{command}:1")
    await ann("/feedback/create", session, rating="up", comment="\0")
    assert len((await ada("/feedback/list", before=1e12))["feedback"]) == 1

    await ann("rename", session, title="Disk 100% \0")
    for route in ("pin", "read", "share", "unshare", "archive"):
        await ann(route, session)
    assert await ann.listed(search="DISK % \0", status="archived", recent="24h") == [session]
    await ann.new(team="payments")
    page = await ann("list", limit=1, scope="team")
    assert await ann.listed(scope="team", cursor=page["next_cursor"])
    assert session in await ada.listed(status="all")
    assert (await ann("/incident/list", search="INC-1"))["incidents"]
    assert (await ann("/console/me"))["teams"] == ["payments"]
    await ann("delete", session)
    await world.ask(Say(again := word()), reply_to=first)
    await world.seen_once(again)
    assert {route.path for route in openapi.routes() if route.handler} <= called | set(
        OTHER_ROUTES
    ) | IN_LIBRARY_TESTS
