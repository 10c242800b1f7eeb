"""The time, memory and event loop stalls of one diagnosis of a large system."""

import asyncio
import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from aiohttp.test_utils import TestServer

from bench import large_system
from bench.rig import summary
from bot.settings import Settings
from bot.wiring import build_environments
from core.contracts.evidence import Inquiry
from core.contracts.findings import Moved
from core.diagnosis.diagnose import Diagnoser
from core.text.redaction import Redactor
from tests.prometheus import prometheus

LINES = 1_000_000
_TICK = 0.01


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float  # more than before it, at the peak
    stall: float
    moved: Moved


async def _diagnose(environment: dict[str, Any], inquiry: Inquiry) -> Run:
    settings, process = Settings(environments={"local": environment}), psutil.Process()
    local = build_environments(settings, [])["local"]
    before = peak = process.memory_info().rss
    started, cpu, stall = time.monotonic(), time.process_time(), 0.0
    task = asyncio.create_task(Diagnoser(settings.diagnosis, Redactor(())).run(local, inquiry))
    while not task.done():
        slept = time.monotonic()
        await asyncio.sleep(_TICK)
        stall, peak = max(stall, time.monotonic() - slept - _TICK), max(peak, process.memory_info().rss)
    moved, _ = task.result()
    return Run(time.monotonic() - started, time.process_time() - cpu, (peak - before) / 1e6, stall, moved)


def _in_child(environment: dict[str, Any], inquiry: Inquiry, kubeconfig: Path) -> Run:
    os.environ["KUBECONFIG"] = str(kubeconfig)
    return asyncio.run(_diagnose(environment, inquiry))


async def _measure(title: str, rounds: int, *arguments: Any) -> float:
    """Each round is a new process's first diagnosis, so it includes imports and has no cache."""
    runs = []
    for _ in range(rounds):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            runs.append(await asyncio.wrap_future(pool.submit(_in_child, *arguments)))
    right = sum([each.name for each in run.moved.suspects[:1]] == [large_system.CULPRIT] for run in runs)
    print(
        f"{title}: {summary([run.seconds for run in runs], 2)} s, "
        f"CPU {summary([run.cpu_seconds for run in runs], 2)} s, "
        f"{max(run.megabytes for run in runs):.0f} MB more, "
        f"longest stall {1000 * max(run.stall for run in runs):.0f} ms, culprit first in {right} of {rounds}"
    )
    for part in {f"{each.source}: {each.reason}" for run in runs for each in run.moved.not_seen}:
        print(f"  Not seen: {part}")
    return median(run.cpu_seconds for run in runs)


def _kubeconfig(url: str) -> str:
    context = {"cluster": "bench", "user": "bench", "namespace": large_system.NAMESPACE}
    parts = {"cluster": {"server": url}, "user": {"token": "bench"}, "context": context}
    return json.dumps({f"{key}s": [{"name": "bench", key: value}] for key, value in parts.items()})


async def report(rounds: int, deadline: float = 8) -> None:
    now = int(time.time())
    onset = now - large_system.FAULT_SECONDS
    inquiry = Inquiry(at=onset, now=now, namespace=large_system.NAMESPACE, seconds=deadline)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, cpu = Path(name), []
        kubeconfig = folder / "kubeconfig"
        for lines in (LINES // 10, LINES):
            logs = {"log_files": large_system.write_logs(folder / str(lines), lines, now)}
            cpu.append(await _measure(f"{lines:,} log lines", rounds, logs, inquiry, kubeconfig))
        print(f"Ten times the lines: {cpu[1] / cpu[0]:.1f} times the CPU  goal <= 10")
        url = stack.enter_context(prometheus(folder / "prometheus", large_system.history(now)))
        async with TestServer(large_system.api_server(now)) as cluster:
            kubeconfig.write_text(_kubeconfig(str(cluster.make_url(""))))
            everything = logs | {"prometheus": url, "kube_context": "bench"}
            await _measure(
                "With 200 services' metrics and 2,000 pods", rounds, everything, inquiry, kubeconfig
            )
        print("goal < 10 s, < 300 MB more, and every line read")
