"""Who reaches which session, on every route."""

import json

from bot import gateway as program
from bot.api import openapi
from tests.api.client import Client, start
from tests.flows import alerting
from tests.flows.asking import TOUCH, question, runs
from tests.standins.model import Call, Say
from tests.world import word

SHARED = {"get", "history", "result", "events", "fork", "list", "content"}
MANAGED = {"rename", "archive", "share", "unshare", "delete"}
# They need an archive, or end the artifact that the others use. test_library.py checks their rights.
IN_LIBRARY_TESTS = {f"/safari/session/{each}" for each in ("artifact/delete", "skill/get", "skill/install")}


def operations():
    """Each route, with the names of the fields that it needs."""
    described = openapi.description()
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            ref = (
                operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
            )
            schema = described["components"]["schemas"][ref["$ref"].rpartition("/")[2]] if ref else {}
            in_query = [each["name"] for each in operation["parameters"] if each.get("required")]
            yield method.upper(), path, schema.get("required", in_query)


async def test_the_description_is_served_and_lists_exactly_the_routes(world, monkeypatch):
    apps, add_routes = [], program.add_routes
    monkeypatch.setattr(program, "add_routes", lambda app, *rest: apps.append(app) or add_routes(app, *rest))
    await start(world)
    served = {
        (each.method, each.resource.canonical) for each in apps[0].router.routes() if each.method != "HEAD"
    }
    expected = {each for each in served if each[1].startswith(("/safari/", "/status-page/draft/info"))}
    assert {(method, path) for method, path, _ in operations()} == expected - {("GET", openapi.PATH)}
    status, text = await world.gateway.get(openapi.PATH)
    assert (status, json.loads(text)) == (200, openapi.description())


async def test_every_route_of_a_session_as_a_stranger_a_member_an_admin_a_link_holder_and_the_owner(world):
    await start(world)
    ann = Client(world, "ann")
    reading = {route.path for route in openapi.routes() if route.mode == "read"}

    async def settled(path):
        if path not in reading:
            await world.settled()

    for team in (None, "payments"):
        session = await ann.new(team=team)
        turn = await ann.ask(
            session,
            Call("list_files"),
            Call("monitor", {"description": "d"}),
            Call("publish_artifact", {"content": "# Report"}),
            question("text"),
            Say(word()),
        )
        ask = (await ann.entry(session, type="ask"))["ask_id"]
        await ann("ask/answer", session, ask_id=ask, answer="yes")
        await ann.entry(session, type="answer")
        token = (await ann("share", session))["share_url"].partition("#share_token=")[2]
        values = {"session_id": session, "invocation_id": turn, "ask_id": ask, "ref": 1, "title": "t"}
        values |= {
            "task_id": (await ann("get", session))["tasks"][0]["task_id"],
            "file_id": (await ann("artifact/list", session))["artifacts"][0]["id"],
            "name": "a.log",
            "content": "hi",
            "action": "x",
            "rating": "up",
            "team": None,
            "environment": None,
        }
        # Forking needs an idle session, a rewind hides its task and file, and deleting ends it.
        order = dict.fromkeys(("fork", "get", "content", "stop", "rename"), 0) | {"unshare": 2, "delete": 3}
        for method, path, needs in sorted(
            operations(), key=lambda each: order.get(each[1].split("/")[-1], 1)
        ):
            if "session_id" not in needs or path in IN_LIBRARY_TESTS:
                continue
            body = {name: values[name] for name in needs} | ({"answer": "no"} if "ask_id" in needs else {})
            body |= {"content": "hi"} if path.endswith("message/send") else {}
            name = path.split("/")[-1]

            async def status_as(who, token=None, method=method, path=path, body=body):
                if path.endswith("file/upload"):
                    return (await Client(world, who, token).upload(body["session_id"], "a.log", b"x"))[0]
                return (await Client(world, who, token).raw(path, body, method))[0]

            assert await status_as(None, token) == 401, path
            if team is None:
                assert await status_as(None) == await status_as("nobody") == 401, path
                assert [await status_as(who) for who in ("bob", "ada", "api")] == [404] * 3, path
                assert await status_as("bob", "0" * 64) == 404, path
                by_link = 200 if name in SHARED else 404 if name == "delete" else 403  # revoked by then
                assert await status_as("bob", token) == by_link, path
            elif name in MANAGED | {"rewind"} or "ask_id" in needs or path.endswith("task/stop"):
                assert await status_as("bob") == 403, path
            else:
                assert await status_as("bob") in (200, 202, 409), path
                await settled(path)
            assert await status_as("ann") in (
                (200, 202, 409) if name in ("stop", "press", "answer") else (200, 202)
            ), path
            await settled(path)
        assert (await ann.refused("get", session))[0] == 404


# Each route that is about no one session: a body, and its status for a plain member and for an admin.
OTHER_ROUTES = {
    "/safari/session/create": ({}, 200, 200),
    "/safari/session/list": ({}, 200, 200),
    "/safari/feedback/list": ({}, 403, 200),
    "/safari/console/home": ({}, 200, 200),
    "/safari/console/me": ({}, 200, 200),
    "/safari/console/skills": ({}, 200, 200),
    "/safari/incident/list": ({"search": "磁盘 100%"}, 200, 200),
    "/safari/schedule/list": ({}, 200, 200),
    "/safari/schedule/history": ({"schedule_id": "none"}, 404, 404),
    "/safari/schedule/control": ({"schedule_id": "none", "action": "run"}, 404, 404),
    "/status-page/draft/info": ({"draft_id": "none"}, 404, 404),
    "/safari/postmortem/get": ({"incident": 1}, 404, 404),
    "/safari/postmortem/draft": ({"incident": 1, "version": 0}, 404, 404),
    "/safari/postmortem/save": ({"incident": 1, "version": 1, "text": "t"}, 404, 404),
    "/safari/action-item/add": ({"incident": 1, "text": "t"}, 404, 404),
    "/safari/action-item/update": ({"item_id": 1}, 404, 404),
    "/safari/memory/list": ({}, 200, 200),
    "/safari/memory/edit": ({"note_id": 1, "text": "new", "old_text": "old"}, 404, 404),
    "/safari/memory/forget": ({"note_id": 1}, 404, 404),
    "/safari/member/list": ({}, 403, 200),
    "/safari/member/add": ({"member": "ann", "role": "member"}, 403, 409),
    "/safari/member/set": ({"member": "slack:U0NONE", "role": "responder"}, 403, 404),
    "/safari/member/ask": ({"role": "responder"}, 409, 409),  # the file lists both
    "/safari/member/decide": ({"access_request_id": "none", "grant": True}, 403, 404),
    "/safari/artifact/list": ({"search": "磁盘 100%", "scope": "team"}, 200, 200),
    "/safari/skill/list": ({}, 200, 200),
    "/safari/skill/get": ({"name": "none"}, 404, 404),
    "/safari/skill/remove": ({"name": "none"}, 403, 404),
    "/safari/knowledge/save": ({"name": "a.md", "text": "t"}, 403, 200),
    "/safari/knowledge/remove": ({"name": "a.md"}, 403, 200),
}


async def test_every_other_route_as_a_stranger_a_member_and_an_admin(database_url, world):
    """On PostgreSQL, since the features' own tests call them on SQLite."""
    await start(world, database_url=database_url)
    methods = {path: method for method, path, needs in operations() if "session_id" not in needs}
    assert set(methods) == set(OTHER_ROUTES)
    statuses = {
        path: [
            (await Client(world, who).raw(path, body, methods[path]))[0]
            for who in (None, "nobody", "bob", "ada")
        ]
        for path, (body, *_) in OTHER_ROUTES.items()
    }
    assert statuses == {path: [401, 401, *rest] for path, (_, *rest) in OTHER_ROUTES.items()}


async def test_who_reads_a_chats_session_is_fixed_at_its_start(world):
    await start(world)
    first = await world.ask(Say(word()), user="bob")
    await world.settled()
    await world.ask(Say(word()), user="sam", reply_to=first)
    await world.settled()
    await world.command("/scope payments", user="ann", reply_to=first)
    await world.ask(Say(word()), user="meg", direct=True)
    await world.settled()
    seen = {name: await Client(world, name).listed() for name in ("bob", "sam", "ada", "pam", "meg", "api")}
    (group,), (direct,) = seen["bob"], seen["meg"]
    assert seen == {"bob": [group], "sam": [group], "ada": [group], "pam": [], "meg": [direct], "api": []}
    assert (await Client(world, "pam").refused("get", group))[0] == 404
    assert (await Client(world, "ada").refused("get", direct))[0] == 404
    assert (await Client(world, "sam").refused("delete", group))[0] == 403
    assert world.showing(f"/sessions/{group}")


async def test_a_team_and_its_environment_are_bound_under_the_chats_rules(world):
    await start(world)
    ann, meg, sam, ada = (Client(world, name) for name in ("ann", "meg", "sam", "ada"))
    assert (await sam.refused("create", team="payments"))[0] == 403
    assert (await sam.refused("create", environment="prod"))[0] == 403
    assert (await meg("create", environment="prod"))["team"] == "payments"
    assert "belongs to payments" in (await ada.refused("create", team="search", environment="prod"))[1]
    assert "local, staging, prod" in (await ann.refused("create", environment="prd"))[1]
    own = await ann("create", environment="prod", entry_kind="pigeon")
    assert (own["team"], own["audience"], own["entry_kind"]) == ("payments", "creator", "web")
    assert (await ann.refused("message/send", own["session_id"], content="/env staging"))[0] == 409
    assert [each["name"] for each in (await sam("/console/me"))["environments"]] == ["local", "staging"]


async def test_a_change_is_approved_through_the_api_only_by_a_responder_who_can_read_it(world):
    await start(world)
    api, meg, ann, sam = (Client(world, name) for name in ("api", "meg", "ann", "sam"))
    for lone in (api, meg):
        await lone.answered(session := await lone.new(entry_kind="api"), TOUCH)
        assert "none can read this session" in (await lone.entries(session, "tool"))[0]["output"]

    session = await ann.new(team="payments", environment="prod")
    await meg.ask(session, TOUCH, Say(word()))
    ask = (await meg.entry(session, type="ask"))["ask_id"]
    for other in (api, meg, sam):
        assert (await other("/console/home"))["needs_you"] == []
        assert (await other.refused("ask/answer", session, ask_id=ask, decision="allow"))[0] == 403
    (need,) = (await ann("/console/home"))["needs_you"]
    assert need["ask"]["subject"]["arguments"] == TOUCH.arguments and not runs(world)
    assert (await ann.refused("ask/answer", await ann.new(), ask_id=ask, decision="allow"))[0] == 404
    for _ in range(2):  # a retry is not the second tap
        await ann("ask/answer", session, ask_id=ask, decision="always", request_id="r1")
    assert (await ann.entries(session, "ask"))[0]["state"] == "open"
    await ann("press", session, action=need["ask"]["card"]["buttons"][0]["action"])
    await meg.entry(session, type="answer")
    assert runs(world) == {"prod": 1}
    assert "has ended" in (await ann.refused("ask/answer", session, ask_id=ask, decision="deny"))[1]


async def test_anyone_signed_in_follows_an_incident_and_its_rooms_hear_them(world):
    sources = {"am": {"kind": "alertmanager", "token": alerting.TOKEN}}
    await start(world, alert_sources=sources, routes=[alerting.route(world)])
    await alerting.fire(world)
    bob, ann = Client(world, "bob"), Client(world, "ann")
    (incident,) = (await bob("/console/home"))["incidents"]
    session = incident["session_id"]
    assert alerting.NAME in (await bob("history", session))["incident"]["facts"]["title"]
    await bob.answered(session, text=(text := word()))
    await world.seen_once(text)
    assert (await ann.refused("delete", session))[0] == 409

    assert [
        len((await bob("/incident/list", search=each))["incidents"]) for each in ("inc-1", "CHECKOUT", "%")
    ] == [1, 1, 0]
    await bob.answered(own := await bob.new(), incidents=[1])
    assert alerting.NAME in json.dumps(world.model.requests[-1]["messages"])
    assert "INC-7" in (await bob.refused("message/send", own, content="?", incidents=[7]))[1]
