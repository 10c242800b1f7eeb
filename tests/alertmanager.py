"""A real Alertmanager on loopback, which keeps alerts and silences and notifies nobody."""

import asyncio
import socket
import subprocess
import time
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import aiohttp

from tests.skipping import need

CONFIG = "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n"


class Alertmanager:
    def __init__(self, url):
        self.url = url

    async def call(self, method, path, body=None):
        async with aiohttp.request(method, f"{self.url}/api/v2/{path}", json=body) as response:
            assert response.ok, await response.text()
            return await response.json() if await response.read() else None

    async def fire(self, labels, *, ends_in=3600):
        """Returns the alert as a webhook would hold it."""
        ends_at = datetime.fromtimestamp(time.time() + ends_in, UTC).isoformat()
        starts_at = datetime.fromtimestamp(time.time() - 0.01, UTC).isoformat()
        await self.call("POST", "alerts", [{"labels": labels, "startsAt": starts_at, "endsAt": ends_at}])
        found = [each for each in await self.call("GET", "alerts") if each["labels"] == labels]
        return found and found[0] | {"status": "firing", "endsAt": "0001-01-01T00:00:00Z"}

    async def recover(self, labels):
        assert not await self.fire(labels, ends_in=-0.002)

    async def silenced(self):
        return [each["labels"] for each in await self.call("GET", "alerts") if each["status"]["silencedBy"]]

    async def silences(self):
        return [each for each in await self.call("GET", "silences") if each["status"]["state"] != "expired"]


@asynccontextmanager
async def alertmanager(folder):
    need("prometheus-alertmanager")
    folder.mkdir()
    (folder / "alertmanager.yml").write_text(CONFIG)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
    process = await asyncio.create_subprocess_exec(
        "prometheus-alertmanager",
        *flags,
        f"--web.listen-address={address}",
        cwd=folder,
        stderr=subprocess.DEVNULL,
    )
    try:
        server = Alertmanager(f"http://{address}")
        async with asyncio.timeout(60):
            while True:
                with suppress(aiohttp.ClientError):
                    await server.call("GET", "status")
                    break
                await asyncio.sleep(0.05)
        yield server
    finally:
        process.kill()
        await process.wait()
