"""The shop, Prometheus, Alertmanager and Sitrep, on loopback and in one folder."""

import asyncio
import json
import os
import secrets
import shutil
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template

import aiohttp
from yarl import URL

from demo.faults import Fault
from demo.history import History
from demo.shop import CHAIN, Shop, open_shop

SITREP = str(Path(sys.executable).with_name("sitrep"))
SETTINGS = "--config=settings.toml"
HISTORY_SECONDS = 1800
ALERT_SECONDS = 30  # for which a fault must last, as an alerting rule's `for`
WAIT_SECONDS = 90
PAGE = "/incidents/1"
# Any other setting might lead the demo's alert to a real chat or database.
PASSED_ON = ("SITREP_MODEL__", "SITREP_LIMITS__", "SITREP_LANGUAGE")


class DemoFailed(Exception):
    """The message says what to do about it."""


class Stack:
    def __init__(self, folder: Path, shop: Shop, http: aiohttp.ClientSession) -> None:
        self.shop = shop
        self.api_token = secrets.token_hex(16)
        self.addresses = _free_addresses("prometheus", "alertmanager", "sitrep")
        self.page = f"http://{self.addresses['sitrep']}{PAGE}"
        self._folder = folder
        self._hook_token = secrets.token_hex(16)
        self._oncall_token = secrets.token_hex(16)
        self._complaint: dict[str, object] = {}
        self._http = http
        self._children: dict[str, asyncio.subprocess.Process] = {}

    async def start(self, exits: AsyncExitStack) -> None:
        prometheus, promtool, alertmanager = _programs()
        self._write_configs()
        history, now = History(self.shop), int(time.time())
        history.simulate(now - HISTORY_SECONDS, now)
        exits.callback(asyncio.create_task(self.shop.take_orders()).cancel)
        (self._folder / "history").write_text(history.open_metrics())
        load = ("tsdb", "create-blocks-from", "openmetrics", "history", "prometheus-data")
        await self._run("promtool", promtool, *load)
        await self._spawn(
            "prometheus",
            *(prometheus, "--config.file=prometheus.yml", "--storage.tsdb.path=prometheus-data"),
            f"--web.listen-address={self.addresses['prometheus']}",
            f"--web.external-url=http://{self.addresses['prometheus']}",
        )
        await self._spawn(
            "alertmanager",
            *(alertmanager, "--config.file=alertmanager.yml", "--storage.path=alertmanager-data"),
            f"--web.listen-address={self.addresses['alertmanager']}",
            "--cluster.listen-address=",
        )
        await self._spawn("sitrep", SITREP, "serve", SETTINGS)
        for name in ("prometheus", "alertmanager"):
            await self._wait_for(f"http://{self.addresses[name]}/-/ready", f"{name} to start")
        await self._wait_for(f"http://{self.addresses['sitrep']}/readyz", "Sitrep to start")

    async def break_shop(self, fault: Fault) -> None:
        if fault.deploy:
            # Without its time, the same deploy a second time would be taken for a retry.
            deploy = {"service": fault.where, "summary": fault.deploy, "at": datetime.now(UTC).isoformat()}
            await self._post(f"http://{self.addresses['sitrep']}/hooks/changes/ci", deploy)
        self.shop.fault = fault
        if fault.complaint:
            await asyncio.sleep(ALERT_SECONDS)
            self._complaint = {
                "labels": {"alertname": "CustomersComplain", "job": CHAIN[0], "severity": "critical"},
                "annotations": {"summary": fault.complaint},
                "startsAt": datetime.now(UTC).isoformat(),  # or Alertmanager takes its end for that
            }
            await self._complain(until=datetime.now(UTC) + timedelta(days=1))

    async def mend_shop(self) -> None:
        self.shop.fault = None
        if self._complaint:
            await self._complain(until=datetime.now(UTC))

    async def incident_opens(self, number: int = 1) -> str:
        """Returns the address of its page."""
        page = f"http://{self.addresses['sitrep']}/incidents/{number}"
        await self._wait_for(page, "the incident to open")
        return page

    async def record_fix(self, fault: Fault) -> None:
        """As the responder would, once the first incident has cleared."""
        api = f"http://{self.addresses['sitrep']}/safari"
        for _ in range(WAIT_SECONDS):
            listed = json.loads(await self._post(f"{api}/incident/list", {}, self._oncall_token))
            first = min(listed["data"]["incidents"], key=lambda each: each["number"])
            if first["state"] != "open":
                command = {"session_id": first["session_id"], "content": f"/cause fix: {fault.fix}"}
                await self._post(f"{api}/session/message/send", command, self._oncall_token)
                return
            await asyncio.sleep(1)
        raise DemoFailed(f"Waited {WAIT_SECONDS} s for the alert to clear.")

    async def sign_in_link(self) -> str:
        """It leads on to the incident's page."""
        await self._run("login", SITREP, "login", "oncall", SETTINGS)
        link = next(word for word in self._log("login").split() if "/login#" in word)
        return str(URL(link).with_query(next=PAGE))

    async def stop(self) -> None:
        for child in self._children.values():
            with suppress(ProcessLookupError):
                child.terminate()
        for child in self._children.values():
            try:
                await asyncio.wait_for(child.wait(), 10)
            except TimeoutError:
                child.kill()
                await child.wait()

    async def _complain(self, until: datetime) -> None:
        alert = self._complaint | {"endsAt": until.isoformat()}
        await self._post(f"http://{self.addresses['alertmanager']}/api/v2/alerts", [alert])

    async def _post(self, url: str, body: object, token: str = "") -> str:
        headers = {"Authorization": f"Bearer {token or self._hook_token}"}
        async with self._http.post(url, json=body, headers=headers) as response:
            if not response.ok:
                raise DemoFailed(f"{url} answered {response.status}: {await response.text()}")
            return await response.text()

    def _write_configs(self) -> None:
        targets = [
            {"targets": [each.address], "labels": {"job": each.service, "instance": each.name}}
            for each in self.shop.instances
        ]
        values = self.addresses | {
            "targets": json.dumps(targets),
            "alert_seconds": str(ALERT_SECONDS),
            "logs": str(self._folder / "logs"),
            "sitrep_port": self.addresses["sitrep"].partition(":")[2],
            "api_token": self.api_token,
            "hook_token": self._hook_token,
            "oncall_token": self._oncall_token,
        }
        for template in Path(__file__).with_name("config").iterdir():
            (self._folder / template.name).write_text(Template(template.read_text()).substitute(values))

    async def _run(self, name: str, *command: str) -> None:
        await (await self._spawn(name, *command)).wait()
        self._check_children()
        del self._children[name]

    async def _spawn(self, name: str, *command: str) -> asyncio.subprocess.Process:
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.upper().startswith("SITREP_") or key.upper().startswith(PASSED_ON)
        }
        direct = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(",")
        with (self._folder / f"{name}.log").open("w") as log:
            self._children[name] = await asyncio.create_subprocess_exec(
                *command,
                cwd=self._folder,
                env=environment | {"no_proxy": direct, "NO_PROXY": direct},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self._children[name]

    async def _wait_for(self, url: str, what: str) -> None:
        headers = {"Authorization": f"Bearer {self.api_token}"}
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while True:
                    self._check_children()
                    with suppress(aiohttp.ClientError):
                        async with self._http.get(url, headers=headers) as response:
                            if response.ok:
                                return
                    await asyncio.sleep(0.25)
        logs = "".join(f"\n\n{name}:\n{self._log(name)}" for name in self._children)
        raise DemoFailed(f"Waited {WAIT_SECONDS} s for {what}.{logs}")

    def _check_children(self) -> None:
        for name, child in self._children.items():
            if child.returncode:
                raise DemoFailed(f"{name} stopped:\n{self._log(name)}")

    def _log(self, name: str) -> str:
        return "\n".join((self._folder / f"{name}.log").read_text(errors="replace").splitlines()[-8:])


@asynccontextmanager
async def running(folder: Path) -> AsyncIterator[Stack]:
    async with AsyncExitStack() as exits:
        (logs := folder / "logs").mkdir()
        shop = await exits.enter_async_context(open_shop(logs))
        stack = Stack(folder, shop, await exits.enter_async_context(aiohttp.ClientSession()))
        exits.push_async_callback(stack.stop)
        await stack.start(exits)
        yield stack


def _programs() -> tuple[str, str, str]:
    prometheus, promtool = shutil.which("prometheus"), shutil.which("promtool")
    alertmanager = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if not (prometheus and promtool and alertmanager):
        found = {"Prometheus": prometheus, "promtool": promtool, "Alertmanager": alertmanager}
        raise DemoFailed(
            f"The demo needs {' and '.join(name for name in found if not found[name])} on the PATH.\n"
            "  Debian, Ubuntu: sudo apt-get install prometheus prometheus-alertmanager\n"
            "  Elsewhere:      https://prometheus.io/download/"
        )
    return prometheus, promtool, alertmanager


def _free_addresses(*names: str) -> dict[str, str]:
    with ExitStack() as held:
        sockets = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: f"127.0.0.1:{each.getsockname()[1]}" for name, each in sockets.items()}
