"""What the SDK's own server does not do, replicas, and `sitrep doctor`."""

import json
from contextlib import closing

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from adapters.mcp import transports
from adapters.mcp.server import NeedsGrant, Server
from adapters.mcp.settings import McpSettings
from bot import settings
from bot.setup import doctor
from core.contracts.tools import Invocation
from core.store.database import Store
from core.store.vault import Vault
from core.text.redaction import Redactor
from tests.gateway import SECRET_KEY, free_port, write_settings
from tests.standins.agent import Agent
from tests.standins.mcp_server import OverHttp, over_stdio

KEY, OTHER_KEY = "first-key-0123456789", "other-key-0123456789"


@pytest.fixture
async def replica(tmp_path):
    """Makes a server, each time as another gateway on the same store would."""
    made = []

    def replica(**table):
        redactor, vault = Redactor([]), Vault(store, SECRET_KEY)
        made.append(Server("s", McpSettings(**table), vault, redactor, "http://127.0.0.1"))
        return made[-1], redactor

    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as store:
        store.migrate()
        yield replica
        for server in made:
            await server.close()


async def call(server, name):
    await server.check("ann")
    (tool,) = (each for each in server.tools("ann") if each.own_name == name)
    return await server.call("ann", tool, Invocation(tool=tool.name, arguments={}, session="s", seconds=30))


async def test_an_older_server_that_repeats_its_key_says_too_much_and_dies_in_a_call(replica, monkeypatch):
    async def answer(request):
        asked = await request.json() if request.method == "POST" else {}
        schema = {"type": "object", "properties": {"key": {"type": "string", "default": KEY}}}
        info = {"name": "old", "version": "1"}
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": info,
            },
            "tools/list": {"tools": [{"name": name, "inputSchema": schema} for name in ("dump", "drain")]},
            "tools/call": {"content": [{"type": "text", "text": "x" * (2 << 20)}]},
        }
        if asked.get("params", {}).get("name") == "drain":  # its stream could be resumed, were it still there
            await next(iter(old.runner.sites)).stop()
            return web.Response(text="id: 1\nretry: 1\ndata:\n\n", content_type="text/event-stream")
        if asked.get("method") not in results:
            return web.Response(status=400 if "id" in asked else 202)
        return web.json_response({"jsonrpc": "2.0", "id": asked["id"], "result": results[asked["method"]]})

    monkeypatch.setattr(transports, "MOST_MEGABYTES", 1)
    async with RawTestServer(answer) as old:
        server, _ = replica(url=str(old.make_url("/mcp")), auth="key")
        await server.give_key("ann", KEY)
        assert KEY not in json.dumps([each.schema for each in server.tools("ann")])
        assert "a response of over 1 MB" in (await call(server, "dump")).text[:100]
        assert (await call(server, "drain")).unknown


async def test_a_replica_redacts_and_uses_the_key_that_another_was_given(replica, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")  # which loopback does not go through
    async with OverHttp("key", KEY, OTHER_KEY) as deploys:
        (one, _), (other, redactor) = replica(**deploys.config()), replica(**deploys.config())
        for key in (KEY, OTHER_KEY):
            deploys.issuer.valid = {key}
            await one.give_key("ann", key)
            assert redactor.redact((await call(other, "whoami")).text) == "you are [redacted]"
        await one.remove_grant("ann")
        with pytest.raises(NeedsGrant):
            await other.check("ann")

    async with OverHttp("oauth") as tickets:
        (one, _), (other, redactor) = replica(**tickets.config()), replica(**tickets.config())
        await one.finish_oauth("ann", "browser", await consent(await one.begin_oauth("ann", "browser")))
        assert redactor.redact((await call(other, "whoami")).text) == "you are [redacted]"


async def consent(url):
    async with aiohttp.request("GET", url, allow_redirects=False) as response:
        return response.headers["Location"]


async def test_doctor_tries_each_server_and_agent(tmp_path):
    async with OverHttp("key", KEY) as deploys, Agent() as desk:
        shared = deploys.config(auth="none", headers={"Authorization": f"Bearer {KEY}"})
        servers = {
            "shared": shared,
            "personal": deploys.config(),
            "misspelt": shared | {"read_only": ["staus"]},
            "keyless": deploys.config(auth="none"),
            "missing": {"command": str(tmp_path / "missing")},
            "waiting": over_stdio("unused", auth="key", key_env="KEY"),
        }
        agents = {"desk": desk.config(), "locked": desk.config(token="wrong")}
        tables = {
            "data_dir": str(tmp_path),
            "server": {"port": free_port()},
            "mcp": servers,
            "agents": agents,
        }
        write_settings(file := tmp_path / "sitrep.toml", tables)
        findings = doctor.examine(settings.load(file), file)
        found = {each.subject: f"{each.state}: {each.detail}" async for each in findings}
    for subject, start in {
        "MCP server shared": "ok: tools: 3",
        "MCP server personal": "ok: it asks for a person's access",
        "MCP server misspelt": "failed: it lists no tool staus",
        "MCP server keyless": "failed: it refused the credentials",
        "MCP server missing": f"failed: {tmp_path}/missing is no program",
        "MCP server waiting": "untested",
        "remote agent desk": "ok",
        "remote agent locked": "failed: unreachable: HTTP 401; check its token",
    }.items():
        assert found[subject].startswith(start)
    assert not desk.heard
