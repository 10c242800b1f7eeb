"""A gateway under test: in this process, which is quickest, or as a child that runs `sitrep serve`.

A child is forked with its imports done. With `child=INSTALLED` it is the installed program, from its first
import to its exit, which takes seconds more.
"""

import asyncio
import json
import os
import random
import signal
import socket
import sqlite3
import sys
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from multiprocessing import Value
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import aiohttp
from dbos import DBOS

from bot import serve, settings
from core.store.database import Store
from tests import forking

API_TOKEN = "api-token-0123456789abcdef0123456789abcdef"
SECRET_KEY = "secret-key-0123456789abcdef0123456789abcdef"
SITREP = str(Path(sys.executable).with_name("sitrep"))
INSTALLED = "installed"


# Below the range from which the system gives out ports, where another socket could get one first.
PORTS = range(12_000, 32_000)
_last_port = Value("i", random.randrange(len(PORTS)))  # the forked workers share it


def free_port():
    while True:
        with _last_port.get_lock():
            _last_port.value += 1
            port = PORTS[_last_port.value % len(PORTS)]
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def write_settings(path, tables):
    def toml(value):
        if isinstance(value, dict):
            pairs = (f"{json.dumps(key)} = {toml(each)}" for key, each in value.items() if each is not None)
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(toml, value)) + "]"
        return json.dumps(value, ensure_ascii=False)

    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in tables.items() if value is not None))


async def installed(*arguments, **options):
    """Like `forking.sitrep`, with the installed program."""
    output = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    return await asyncio.create_subprocess_exec(
        SITREP, *arguments, start_new_session=True, **output, **options
    )


_stores = []


async def new_store():
    """As a first start leaves it. Making its tables would be a third of most tests' work."""
    if not _stores:
        with TemporaryDirectory() as folder:
            first = Gateway(Path(folder), {})
            first.database.parent.mkdir()
            await first.start()
            # Or each later start would find these timers due, and run their jobs.
            await DBOS.delete_workflows_async(
                [each.workflow_id for each in await DBOS.list_workflows_async()]
            )
            await first.stop()
            with closing(sqlite3.connect(first.database)) as store:
                _stores.append(store.serialize())
    return _stores[0]


class Gateway:
    def __init__(self, folder, tables, *, child=False):
        folder.mkdir(exist_ok=True)
        port = free_port()
        self.folder, self.child = folder, child
        self.url = f"http://127.0.0.1:{port}"
        self.file = folder / "sitrep.toml"
        self.database = folder / "data" / "sitrep.db"
        server = {"port": port, "public_url": self.url, "api_token": API_TOKEN, "secret_key": SECRET_KEY}
        self.settings = {
            "data_dir": str(folder / "data"),
            **tables,
            "server": server | tables.get("server", {}),
        }
        self.core = self.process = self._reader = None
        self.log = ""  # a child's; in this process, use caplog
        self._stack = AsyncExitStack()

    @property
    def needs_store(self):
        """Its next start, in this process, is on a copy of `new_store`."""
        return not (self.child or self.settings.get("database_url") or self.database.parent.exists())

    async def start(self):
        write_settings(self.file, self.settings)
        if not self.child:
            if self.needs_store:
                self.database.parent.mkdir(0o700)
                self.database.write_bytes(await new_store())
            self.core = await self._stack.enter_async_context(
                serve.gateway(settings.load(self.file), self.file)
            )
            return
        self.process = await self._sitrep("serve")
        self._reader = asyncio.create_task(self._read_log())
        async with asyncio.timeout(90):
            while self.process.returncode is None:
                with suppress(aiohttp.ClientError):
                    if (await self.get("/readyz"))[0] == 200:
                        return
                await asyncio.sleep(0.05)
        await self._reader
        raise AssertionError(f"the gateway did not start:\n{self.log}")

    async def stop(self, grace_seconds=0):
        """kill -9 for a child; an orderly stop in this process."""
        with patch("core.runtime.grace.GRACE_SECONDS", grace_seconds):
            await self._stack.aclose()
        if self.process and self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            await self.process.wait()

    @contextmanager
    def reader(self):
        """A way to read its store. In this process, that also waits for the writes that came before."""
        if not self.child:
            yield self.core.store.run
            return
        with closing(Store(self.settings.get("database_url") or f"sqlite:///{self.database}")) as store:
            yield store.read

    async def run(self, *arguments):
        """Another `sitrep` command on the same settings. Returns its exit status and output."""
        process = await self._sitrep(*arguments)
        output = await process.stdout.read()
        return await process.wait(), output.decode()

    async def get(self, path, token=None):
        return await self._request("GET", path, None, token)

    async def post(self, path, body, token=API_TOKEN):
        return await self._request("POST", path, body, token)

    async def _sitrep(self, *arguments):
        run = forking.sitrep if forking.has_server() and self.child != INSTALLED else installed
        return await run(*arguments, "--config", str(self.file), cwd=self.folder)

    async def _request(self, verb, path, body, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with aiohttp.request(
            verb, self.url + path, json=body, headers=headers, allow_redirects=False
        ) as reply:
            return reply.status, await reply.text()

    async def _read_log(self):
        async for line in self.process.stdout:
            self.log += line.decode(errors="replace")
