"""`sitrep doctor`: try each configured part for real, without disturbing a running gateway."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import aiohttp
from sqlalchemy import text

from bot import data, features, folders, login, logs, wiring
from bot.settings import DEFAULT_FILE, BadSettings, LogSettings, Settings
from bot.setup.model_check import try_model
from core.contracts.people import Directory
from core.contracts.platform import BadCredentials, Check, Platform, PlatformError
from core.contracts.tools import Environment, Unreachable
from core.contracts.values import Json
from core.store.database import StoreError, Transaction
from core.text.redaction import Redactor

CHECK_SECONDS = 30
MARKS = {"ok": "ok      ", "failed": "FAILED  ", "untested": "untested"}


async def show(findings: AsyncIterator[Check], settings: Settings) -> bool:
    """Print each as it comes. True if none has failed."""
    redactor, healthy = Redactor(settings.secrets), True
    logs.configure(LogSettings(level="error"), redactor)  # a warning would only repeat a finding
    async for each in findings:
        print(
            redactor.redact(f"{MARKS[each.state]} {each.subject}{': ' if each.detail else ''}{each.detail}"),
            flush=True,
        )
        healthy &= each.state != "failed"
    return healthy


async def examine(settings: Settings, file: Path | None) -> AsyncIterator[Check]:
    gateway = await running_gateway(settings)
    yield await _store(settings)
    platforms = wiring.build_platforms(settings)
    for name, platform in platforms.items():
        for finding in await _platform(platform, gateway and gateway["platforms"].get(name)):
            yield finding
    private_paths = [file or DEFAULT_FILE, settings.data_dir, *settings.secret_files]
    for name, environment in wiring.build_environments(settings, private_paths).items():
        yield await _environment(environment, settings, gateway and gateway["environments"].get(name))
        found = await environment.inspect()
        if not any(each.state == "failed" and each.subject.startswith("Prometheus") for each in found):
            found = [*found, *await _signals(environment, settings)]
        for each in found:
            yield replace(each, subject=f"environment {name}: {each.subject}")
    try:
        for problem in folders.skill_problems(settings, private_paths):
            yield Check("failed", "skills", problem)
    except BadSettings as error:
        yield Check("failed", "skills", str(error))
    for finding in await asyncio.gather(*(_mcp_server(name, settings) for name in settings.mcp)):
        yield finding
    for finding in await _people(settings):
        yield finding
    for checks in features.modules("doctor").values():
        async for finding in checks.examine(settings, platforms, gateway is not None):
            yield finding
    if settings.model is None:
        yield Check("untested", "model", "none is set, so only commands work; add [model]")
    else:
        yield await try_model("model", settings.model)
        if settings.model.fallback:
            yield await try_model("model.fallback", settings.model.fallback)


async def drill(settings: Settings, route: int) -> AsyncIterator[Check]:
    if not (drills := features.modules("drill")):
        raise BadSettings("--drill: this gateway has no feature that takes alerts")
    for each in drills.values():
        async for finding in each.drill(settings, route):
            yield finding


async def running_gateway(settings: Settings) -> Json | None:
    """What `/readyz` says, if a gateway with these settings runs on this machine."""
    url, timeout = f"{settings.server.local_url}/readyz", aiohttp.ClientTimeout(total=5)
    with suppress(aiohttp.ClientError, OSError, ValueError):
        async with aiohttp.request("GET", url, timeout=timeout) as response:
            body = await response.json()
            return body if isinstance(body, dict) and {"platforms", "environments"} <= body.keys() else None
    return None


async def _store(settings: Settings) -> Check:
    def write(tx: Transaction) -> None:
        tx.connection().execute(text("CREATE TABLE sitrep_doctor (id INTEGER)"))
        tx.connection().execute(text("DROP TABLE sitrep_doctor"))

    subject = "store (PostgreSQL)" if settings.database_url else f"store (SQLite in {settings.data_dir})"
    # A store that is not there yet is tried beside its place, so that none is left with the wrong owner.
    nearest = next(folder for folder in (settings.data_dir, *settings.data_dir.parents) if folder.exists())
    try:
        with tempfile.TemporaryDirectory(dir=nearest) as scratch:
            is_new = not (settings.data_dir / data.STORE_FILE).exists()
            with closing(
                data.open_store(settings.model_copy(update={"data_dir": Path(scratch)} if is_new else {}))
            ) as store:
                await store.run(write)
    except OSError as error:
        return Check(
            "failed", subject, f"{nearest}: {error.strerror}; set data_dir to a folder that Sitrep can write"
        )
    except StoreError as error:
        return Check(
            "failed", subject, f"{error}; check {'database_url' if settings.database_url else 'data_dir'}"
        )
    return Check("ok", subject, "took a write")


async def _platform(platform: Platform, live: Json | None) -> list[Check]:
    name = platform.name
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            await platform.verify()
            found = await platform.inspect()
    except BadCredentials as error:
        found = [Check("failed", "credentials", str(error))]
    except (PlatformError, TimeoutError) as error:
        fix = f"check DNS, the firewall, HTTPS_PROXY and the addresses under [{name}]"
        found = [Check("failed", "credentials", f"{str(error) or 'no answer'}; {fix}")]
    finally:
        await platform.close()
    if live:
        found.append(
            Check("ok" if live["connected"] else "failed", "the gateway's connection", live["detail"])
        )
    else:
        found.append(
            Check("untested", "connection", f"start the gateway, then: sitrep doctor --live {name}:CHAT")
        )
    return [Check(each.state, f"{name}: {each.subject}", each.detail) for each in found]


async def _environment(environment: Environment, settings: Settings, live: Json | None) -> Check:
    subject, section = f"environment {environment.name}", settings.enabled_environments[environment.name]
    if environment.kind == "runner":  # it dials the gateway, not this process
        if live is None:
            return Check("untested", subject, "start the gateway and the runner, then run this again")
        fix = f"start it with: sitrep runner --url {settings.config.public_url} --name {environment.name}"
        return (
            Check("failed", subject, f"{live['problem']} To mend it, {fix}")
            if live["problem"]
            else Check("ok", subject, "online")
        )
    if missing := [str(path) for path in section.named_paths if not path.exists()]:
        return Check(
            "failed", subject, f"{', '.join(missing)} does not exist; check its workdir and read_paths"
        )
    try:
        facts = await asyncio.wait_for(environment.facts(), CHECK_SECONDS)
    except (Unreachable, OSError) as error:
        return Check("failed", subject, str(error) or "it did not answer")
    return (
        Check("failed", subject, environment.problem)
        if environment.problem
        else Check("ok", subject, facts.hostname)
    )


async def _signals(environment: Environment, settings: Settings) -> list[Check]:
    from core.diagnosis.metrics import lookup

    metrics = environment.metrics
    return await lookup.inspect(metrics, settings.diagnosis, time.time()) if metrics else []


async def _mcp_server(name: str, settings: Settings) -> Check:
    from adapters.mcp import inspection

    return await inspection.inspect(name, settings.mcp[name], settings.secrets)


async def _people(settings: Settings) -> list[Check]:
    directory = Directory(settings.listed_members, settings.platforms)
    # There may be no store yet, and `_store` has reported one that fails.
    with suppress(BadSettings, StoreError), closing(data.existing_store(settings)) as store:
        await store.read(partial(login.add_stored_members, directory, settings))
    responders = [person.key for person in directory.listed() if person.responds]
    return [
        Check(
            "untested", f"{name}: approvals", "no responder has an id there; /whoami shows it for [members]"
        )
        for name in settings.platforms
        if not any(directory.id_on(name, key) for key in responders)
    ]
