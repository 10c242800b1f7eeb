"""MCP servers' tools, from a chat."""

import asyncio
import logging
import re
import socket

import pytest

from core.contracts.tool_servers import servers_of
from core.sessions.turn import UNKNOWN
from tests.flows import asking
from tests.gateway import SECRET_KEY
from tests.standins.base import until
from tests.standins.mcp_server import OverHttp, forks, over_stdio
from tests.standins.model import Call, Calls, Say
from tests.standins.model_wire import content
from tests.world import word

STATUS = Call("mcp__deploys__status", {"service": "checkout"})
WHOAMI = Call("mcp__deploys__whoami")


@pytest.fixture
def address(tmp_path):
    with forks(tmp_path / "changes") as address:
        yield address


def roll_back(service="checkout"):
    return Call("mcp__deploys__roll_back", {"service": service})


async def reaches(world, state, name="deploys"):
    server = servers_of(world.gateway.core.toolsets)[name]
    await until(lambda: server.state == state, 30, f"{name} to be {state}")
    return server


async def turn(world, *steps, **where):
    said = await world.ask(*steps, Say(done := word()), **where)
    await world.seen(done)
    return said


def offered(world, request=-1):
    names = (tool["function"]["name"] for tool in world.model.requests[request]["tools"])
    return {name for name in names if name.startswith(("mcp_", "tool_search"))}


def results(world):
    return [content(each) for each in world.model.requests[-1]["messages"] if each["role"] == "tool"]


async def test_a_command_reads_freely_changes_once_approved_and_is_started_again(
    address, world, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "adapters.mcp")
    monkeypatch.setenv("SITREP_SERVER__SECRET_KEY", SECRET_KEY)
    changes = world.folder / "changes"
    env = {"REGION": "eu-west-1", "DEPLOY_TOKEN": "its-own-secret"}
    await asking.start(world, mcp={"deploys": over_stdio(address, env=env)})
    await reaches(world, "ready")

    long = Call(STATUS.tool, STATUS.arguments | {"depth": "long"})
    await turn(world, Calls([WHOAMI, long, roll_back(7)]))
    environment, status, bad = results(world)
    assert "'REGION': 'eu-west-1'" in environment and "'DEPLOY_TOKEN': '[redacted]'" in environment
    assert "SITREP" not in environment
    assert "checkout runs v41" in status and len(status) < 13_000
    assert "service: 7 is not of type 'string'" in bad and not world.showing("/allow")

    # The server calls it read-only, which counts for nothing.
    _, card, done = await asking.asking(world, roll_back("fragile"), STATUS)
    assert "mcp:deploys" in card.text and '"service": "fragile"' in card.text and not changes.exists()
    await world.im.say(f"/allow {asking.code_of(card)}")
    await world.seen(done)
    lost, status = results(world)[-2:]
    assert UNKNOWN in lost and "checkout runs v41" in status
    assert changes.read_text() == "fragile\n" and "mcp.deploys: giving up" in caplog.text


async def test_a_teams_server_is_for_its_members_and_an_approval_outlasts_a_restart(world):
    async with OverHttp() as server:
        await asking.start(world, mcp={"deploys": server.config(team="payments")})
        await reaches(world, "ready")
        first = await turn(world, STATUS)
        assert offered(world) == set()
        await world.command("/scope payments", reply_to=first)
        await turn(world, STATUS, user="sam", reply_to=first)
        assert offered(world) == set() and "There is no tool" in results(world)[-1]

        _, card, done = await asking.asking(world, roll_back(), user="meg", reply_to=first)
        await world.restart()
        assert "payments" in await world.command(f"/allow {asking.code_of(card)}", user="sam")
        await world.im.say(f"/allow {asking.code_of(card)}", user="pam")
        await world.seen(done)
        assert server.changes == ["checkout"]

        environments = world.gateway.settings["environments"]
        await world.restart(environments=environments | {"local": {"read_only": True}})
        await turn(world, roll_back(), reply_to=first)
        assert offered(world) == {STATUS.tool, WHOAMI.tool} and server.changes == ["checkout"]


async def test_servers_that_are_down_or_silent_cost_only_their_own_tools(world):
    server = OverHttp()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        others = {
            "silent": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"},
            "missing": {"command": str(world.folder / "missing")},
        }
        await asking.start(world, mcp={"deploys": server.config()} | others)
        await turn(world)
        assert (
            offered(world) == set()
            and servers_of(world.gateway.core.toolsets)["silent"].state == "connecting"
        )
        assert "No such file" in (await reaches(world, "unreachable", "missing")).problem

        async with server:
            await reaches(world, "ready")
            await turn(world, STATUS)
            assert "checkout runs v41" in results(world)[-1]
        await turn(world, roll_back())
        assert "Not run. The MCP server deploys is unreachable" in results(world)[-1]
        assert not world.showing("/allow")
        async with server:
            await turn(world, STATUS)
            assert "checkout runs v41" in results(world)[-1]


async def test_a_change_that_gets_no_answer_over_http_is_unknown_and_not_sent_again(world):
    server = OverHttp()

    @server.mcp.tool()
    async def drain() -> str:
        server.changes.append("drain")
        return await asyncio.Future()

    async with server:
        await asking.start(world, mcp={"deploys": server.config()})
        await reaches(world, "ready")
        said, card, done = await asking.asking(world, Call("mcp__deploys__drain"))
        await world.im.say(f"/allow {asking.code_of(card)}", reply_to=said)
        await until(lambda: server.changes, 30, "the change to start")
    async with server:
        await world.seen(done)
    assert UNKNOWN in results(world)[-1] and server.changes == ["drain"]


async def test_many_tools_are_found_by_search_whatever_their_names(world):
    server = OverHttp()
    for name in [
        "bash",
        "tool_search",
        "queue.depth",
        "queue_depth",
        "x" * 100,
        *(f"t{n}" for n in range(20)),
    ]:
        server.mcp.add_tool(lambda name=name: f"this is {name}", name=name, description=f"About {name}")
    async with server:
        await asking.start(world, mcp={"deploys": server.config(read_only=["status", "queue.depth"])})
        await reaches(world, "ready")
        first = await turn(world, STATUS, Call("tool_search", {"query": "live versions"}), STATUS)
        early, found, status = results(world)
        assert offered(world, 0) == {"tool_search"} and "There is no tool" in early
        assert found.splitlines()[2].startswith(STATUS.tool) and "checkout runs v41" in status

        await turn(world, Call("tool_search", {"query": "queue bash xxxx"}), reply_to=first)
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in offered(world))
        assert {"mcp__deploys__bash", "mcp__deploys__queue_depth", STATUS.tool} < offered(world)
        await world.restart()
        await turn(
            world, Call(re.search(r"(\w+): About queue\.depth", results(world)[-1])[1]), reply_to=first
        )
        assert "this is queue.depth" in results(world)[-1]
