"""The API as a script uses it."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp

from tests.flows import asking
from tests.gateway import API_TOKEN
from tests.standins.model import Say
from tests.world import word


def token_of(name):
    return API_TOKEN if name == "api" else f"{name}-token-0123456789abcdef0123456789abcdef"


async def start(world, **settings):
    """With the people and environments of `asking.start`, each with a token, and Bob as a plain member."""
    listed = world.member
    world.member = lambda name, *rights: listed(name, *rights) | {"api_token": token_of(name)}
    members = {name: world.member(name, *rights) for name, rights in asking.PEOPLE.items()}
    await asking.start(world, members=members | {"bob": world.member("bob", "member")}, **settings)


class Client:
    def __init__(self, world, name, share_token=None):
        self.world = world
        self.headers = {"Authorization": f"Bearer {token_of(name)}"} if name else {}
        self.headers |= {"X-Share-Token": share_token} if share_token else {}

    async def raw(self, path, body, method="POST"):
        given = (
            {"params": body}
            if method == "GET"
            else {"data": body if isinstance(body, bytes) else json.dumps(body)}
        )
        async with aiohttp.request(
            method, self.world.gateway.url + path, headers=self.headers, **given
        ) as reply:
            return reply.status, "" if reply.content_type == "text/event-stream" else await reply.text()

    async def upload(self, session, name, content, **more):
        """Returns the status, and the file's id or the refusal."""
        url, query = (
            f"{self.world.gateway.url}/safari/session/file/upload",
            {"session_id": session, "name": name} | more,
        )
        async with aiohttp.request("POST", url, params=query, data=content, headers=self.headers) as reply:
            said = await reply.json()
            return reply.status, said["data"]["file_id"] if reply.ok else said["error"]["message"]

    async def download(self, session, file_id, **query):
        url = f"{self.world.gateway.url}/safari/session/file/content"
        query |= {"session_id": session, "file_id": file_id}
        async with aiohttp.request("GET", url, params=query, headers=self.headers) as reply:
            return reply.status, reply.headers, await reply.read()

    async def __call__(self, route, session_id=None, **body):
        status, text = await self._post(route, session_id, body)
        assert status in (200, 202), text
        return (
            [json.loads(line) for line in text.splitlines()]
            if route == "export"
            else json.loads(text)["data"]
        )

    async def refused(self, route, session_id=None, **body):
        status, text = await self._post(route, session_id, body)
        assert status >= 400, text
        return status, json.loads(text)["error"]["message"]

    async def new(self, **body):
        return (await self("create", **body))["session_id"]

    async def ask(self, session, *steps, **body):
        """Send a question on which the agent takes these steps. Returns its turn's id."""
        content = self.world.model.script(*steps)
        return (await self("message/send", session, content=content, **body))["invocation_id"]

    async def answered(self, session, *steps, text=None, **body):
        turn = await self.ask(session, *steps, Say(text or word()), **body)
        await self.entry(session, type="answer", invocation_id=turn)
        return turn

    async def entries(self, session, type=None):
        return [each for each in (await self("history", session))["entries"] if type in (None, each["type"])]

    async def listed(self, **wanted):
        return [each["session_id"] for each in (await self("list", **wanted))["sessions"]]

    async def entry(self, session, **fields):
        async with asyncio.timeout(30), self.following(session) as events:
            async for _, update in events:
                for entry in update["entries"]:
                    if fields.items() <= entry.items():
                        return entry
        raise AssertionError(f"the stream ended without {fields}")

    @asynccontextmanager
    async def following(self, session, **headers):
        async def events(response):
            async for line in response.content:
                name, _, value = line.decode().partition(": ")
                if name == "event":
                    kind = value.strip()
                elif name == "data":
                    yield kind, json.loads(value)

        url, query = f"{self.world.gateway.url}/safari/session/events", {"session_id": session}
        options = {"params": query, "headers": self.headers | headers, "read_bufsize": 1 << 22}
        async with aiohttp.request("GET", url, **options) as response:
            assert response.status == 200
            yield events(response)

    async def _post(self, route, session_id, body):
        path = f"/safari{route}" if route.startswith("/") else f"/safari/session/{route}"
        return await self.raw(path, body | ({"session_id": session_id} if session_id else {}))
