"""The state of the machine and of its processes. psutil takes 2 MB, so it is imported on first use."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from adapters.environments.tools.text import clip, duration, size, utc
from adapters.environments.tools.tool import Tool, Workspace, threaded
from core.contracts.tools import Arguments, Disk, HostFacts, Process, ToolSpec
from core.text.redaction import Redactor

SAMPLE_SECONDS = 0.3
_LISTED = 15
_IMAGES = {"squashfs", "iso9660", "erofs"}  # always full


class NoArguments(Arguments):
    pass


class Processes(Arguments):
    sort: Literal["cpu", "memory"] = "cpu"
    name: str = ""


def measure() -> HostFacts:
    """Blocks while it samples the CPU."""
    import psutil

    cpu_percent, running = _sample()
    memory = psutil.virtual_memory()
    return HostFacts(
        hostname=platform.node(),
        system=f"{platform.system()} {platform.release()}",
        uptime_seconds=time.time() - psutil.boot_time(),
        cores=psutil.cpu_count() or 1,
        load=psutil.getloadavg(),
        cpu_percent=cpu_percent,
        memory_total=memory.total,
        memory_used_percent=memory.percent,
        disks=tuple(_disks()),
        busiest=tuple(running[:5]),
    )


def _sample() -> tuple[float, list[Process]]:
    """The machine's CPU use, and the processes with the busiest first."""
    import psutil

    watched = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            # Not `process_iter`: its objects are shared, so two calls would spoil each other's sample.
            process = psutil.Process(pid)
            process.cpu_percent()
            watched.append(process)
    cpu_percent = psutil.cpu_percent(SAMPLE_SECONDS)
    running = []
    for process in watched:
        with suppress(psutil.Error), process.oneshot():
            name = process.name().encode(errors="replace").decode()
            cpu, memory = process.cpu_percent(), process.memory_info().rss
            running.append(Process(pid=process.pid, name=name, cpu_percent=cpu, memory=memory))
    return cpu_percent, sorted(running, key=lambda each: (each.cpu_percent, each.memory), reverse=True)


def _disks() -> Iterator[Disk]:
    """Each local file system once. A network mount is left out, since a dead one never answers."""
    import psutil

    mounts = {each.mountpoint for each in psutil.disk_partitions() if each.fstype not in _IMAGES}
    seen = set()
    for mount in sorted(mounts | {"/"}):  # a container's root is on no device
        with suppress(OSError):
            device, usage = os.stat(mount).st_dev, psutil.disk_usage(mount)
            if os.path.isdir(mount) and usage.total and device not in seen:
                seen.add(device)
                yield Disk(mount=mount, total=usage.total, used_percent=usage.percent)


@threaded
def host_facts(arguments: NoArguments, workspace: Workspace) -> str:
    import psutil

    facts = measure()
    available, swap = psutil.virtual_memory().available, psutil.swap_memory()
    load = " ".join(f"{value:.2f}" for value in facts.load)
    busiest = (f"{p.name} (pid {p.pid}, {p.cpu_percent:.0f}% CPU, {size(p.memory)})" for p in facts.busiest)
    lines = [
        f"Host {facts.hostname}, {facts.system}, up {duration(facts.uptime_seconds)}, at {utc(time.time())}",
        f"CPU: {facts.cpu_percent:.0f}% used of {facts.cores} cores; load {load} (1, 5, 15 min)",
        f"Memory: {facts.memory_used_percent:.0f}% used of {size(facts.memory_total)}, "
        f"that is {size(facts.memory_total - available)} in use and {size(available)} available",
        f"Swap: {swap.percent:.0f}% used of {size(swap.total)}" if swap.total else "Swap: none",
        *map(_describe_disk, facts.disks),
        f"Busiest by CPU: {', '.join(busiest)}",
    ]
    return "\n".join(lines)


def _describe_disk(disk: Disk) -> str:
    status = os.statvfs(disk.mount)
    free = size(status.f_bavail * status.f_frsize)
    inodes = f"; inodes {1 - status.f_ffree / status.f_files:.0%} used" if status.f_files else ""
    return f"Disk {disk.mount}: {disk.used_percent:.0f}% used of {size(disk.total)}, {free} free{inodes}"


@threaded
def processes(arguments: Processes, workspace: Workspace) -> str:
    import psutil

    _, running = _sample()
    if arguments.sort == "memory":
        running.sort(key=lambda each: each.memory, reverse=True)
    wanted = arguments.name.strip().casefold()
    rows = []
    for process in running if wanted else running[:_LISTED]:
        workspace.time_left()
        with suppress(psutil.Error):
            details = psutil.Process(process.pid).as_dict(["cmdline", "username", "status", "create_time"])
            # Redacted first, or a password could be guessed by searching for it.
            command = Redactor(()).redact_command(details["cmdline"] or [process.name])
            if wanted in f"{process.name} {command}".casefold() or wanted == str(process.pid):
                age = duration(time.time() - details["create_time"]) if details["create_time"] else "?"
                rows.append(
                    f"pid {process.pid}, {process.cpu_percent:.0f}% CPU, {size(process.memory)}, "
                    f"{details['username']}, {details['status']}, up {age}: {clip(command, 200)}"
                )
    count = len(rows) if wanted else len(running)
    which = f" matching {arguments.name!r}" if wanted else ""
    heading = f"{count} processes{which} by {arguments.sort} at {utc(time.time())} (100% CPU is one core)"
    more = [f"[cut: the top {_LISTED}; give a name to find others]"] if count > _LISTED else []
    return "\n".join([heading, *rows[:_LISTED], *more])


TOOLS = (
    Tool(ToolSpec("host_facts", "This host's CPU, memory, disks and uptime.", NoArguments), host_facts),
    Tool(ToolSpec("processes", "Top processes, or those matching name.", Processes), processes),
)
