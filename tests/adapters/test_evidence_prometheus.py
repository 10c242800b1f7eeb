"""The tools and the metrics of a real Prometheus, directly and through a runner."""

import asyncio
import json
import re
import socket
import time
from contextlib import AsyncExitStack

import pytest

from adapters.environments.evidence import metrics
from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.findings import MetricsFailed
from core.contracts.tools import Unreachable
from tests.adapters.test_bash import call
from tests.adapters.test_runner import Rig, end, online
from tests.prometheus import open_metrics, prometheus
from tests.standins.base import until

START = int(time.time()) // 60 * 60 - 2400
TIMES = range(START, START + 1801, 60)
PERIOD = {"since": str(START), "until": str(START + 1800)}
RULE = {"alert": "Always", "expr": "vector(7) > 5", "annotations": {"summary": "It is seven"}}


@pytest.fixture(scope="module")
def refusing():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="module")
def url(tmp_path_factory, refusing):
    history = {
        'latency{env="prod",service="db"}': [(at, 1 if at < START + 900 else 5) for at in TIMES],
        'latency{env="prod",service="web"}': [(at, 2) for at in TIMES],
        'latency{env="prod",service="gone"}': [(at, 2) for at in TIMES[:10]],
        **{f'wide{{pod="pod-{number}"}}': [(START, number)] for number in range(400)},
    }
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": [RULE]}]}))
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [refusing]}]}],
    }
    flags = ["--scrape.discovery-reload-interval=100ms"]  # or it finds its targets after 5 s
    with prometheus(folder, open_metrics(history), json.dumps(config), flags) as url:
        yield url


def environment(url):
    return LocalEnvironment("prod", EnvironmentSettings(prometheus=url, read_only=True), ())


async def run(url, tool, *, ok=True, **arguments):
    output = await environment(url).run(call(f"prometheus_{tool}", **arguments))
    assert output.ok == ok, output.text
    assert output.text.startswith(f"Prometheus {url}")
    return output.text


async def test_a_query_at_one_time(url):
    assert (await run(url, "query", query="latency", until=PERIOD["until"])).splitlines()[1:] == [
        '2 series, highest first, all with latency{env="prod"}',
        '{service="db"}: 5',
        '{service="web"}: 2',
    ]
    assert (await run(url, "query", query="1 + 1")).endswith("value: 2")
    assert (await run(url, "query", query="vector(0) / 0")).endswith("value: nan")
    assert "raw samples" in await run(url, "query", query="latency[1h]")


async def test_a_range_says_what_changed_and_what_ended(url):
    db, gone, web = (await run(url, "query", query="latency", **PERIOD)).splitlines()[2:]
    rise = time.strftime("%H:%M", time.gmtime(START + 900))
    assert re.search(rf"first 1, last 5, .* rose around {rise}:\d\d \(mean 1 before, 5 after\)$", db)
    assert gone.startswith('{service="gone"}: constant 2; no data after')
    assert web == '{service="web"}: constant 2'


async def test_a_cut_is_named_and_keeps_both_ends(url):
    text = await run(url, "query", query="wide", until=str(START))
    assert re.search(r'pod-399"}: 399\n.*\[cut: \d+ of 400 series.*pod-0"}: 0$', text, re.DOTALL)
    assert len(text) < 4000


async def test_nothing_is_no_data(url):
    for arguments in ({"query": "typo"}, {"query": "latency > 99", **PERIOD}):
        assert "\nno data" in await run(url, "query", **arguments)
    for what in ("metrics", "labels", "alerts", "rules", "targets"):
        assert "\nno data" in await run(url, "list", what=what, match="typo")


async def test_names_of_metrics_and_labels(url):
    assert (await run(url, "list", what="metrics", match="LAT.*cy")).endswith(": 1\nlatency")
    assert "service" in (await run(url, "list", what="labels")).splitlines()
    assert (await run(url, "list", what="labels", match="service")).endswith("db\ngone\nweb")
    assert (await run(url, "list", what="labels", match="latency")).endswith("service: db, gone, web")
    assert "[cut: 388 more]" in await run(url, "list", what="labels", match="wide")


async def test_a_search_of_metric_names_finds_label_values(url):
    assert (await run(url, "list", what="metrics", match="WEB")).endswith('{service="web"} is on: latency')
    many = await run(url, "list", what="metrics", match="pod|prod")
    assert "label values: 401" in many and '{env="prod"} is on: latency' in many and "[cut: " in many


async def test_alerts_rules_and_targets(url):
    wanted = {
        "alerts": r"firing Always, active since .* UTC, value 7 It is seven",
        "rules": r"Always \(firing\): vector\(7\) > 5",
        "targets": r'down {.*job="shop"} .*connection refused',
    }
    async with asyncio.timeout(60):
        for what, line in wanted.items():
            while not re.search(line, await run(url, "list", what=what)):
                await asyncio.sleep(0.2)


async def test_a_failure_names_its_cause(url, refusing):
    assert re.search("HTTP 400: .*parse error", await run(url, "query", query="rate(", ok=False))
    assert "not a time" in await run(url, "query", query="up", since="lunch", ok=False)
    assert "cannot be reached" in await run(f"http://{refusing}", "query", query="up", ok=False)
    checks = [await environment(each).inspect() for each in (url, f"http://{refusing}")]
    assert [found.state for (found,) in checks] == ["ok", "failed"]


async def test_a_diagnosis_gets_all_series_or_none(url, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_SERIES", 399)
    with pytest.raises(MetricsFailed, match=r"400 series .* aggregate"):
        await environment(url).metrics.range("wide", START, START + 60, 60)


async def test_a_runners_own_prometheus_comes_before_the_gateways(url, refusing, tmp_path):
    async with AsyncExitStack() as stack:
        rig = Rig(tmp_path, stack)
        far = await rig.listen(prometheus=f"http://{refusing}")
        runner = await rig.start("--prometheus", url)
        await online(far)
        output = await far.run(query := call("prometheus_query", query="latency", **PERIOD))
        assert output.ok and output.text.startswith(f"Prometheus {url}")

        asked = ("latency", START, START + 1800, 60)
        found = await far.metrics.range(*asked)
        assert len(found) == 3 and found == await environment(url).metrics.range(*asked)
        assert [await far.metrics.rule_query(name) for name in ("Always", "Never")] == [RULE["expr"], ""]
        assert await far.metrics.rule_names() == ["Always"]
        with pytest.raises(MetricsFailed, match=r"On the runner far: .*parse error"):
            await far.metrics.range("rate(", *asked[1:])

        await end(runner)
        await until(lambda: far.problem, 60, "the runner to go")
        with pytest.raises(MetricsFailed, match="offline"):
            await far.metrics.range(*asked)
        with pytest.raises(Unreachable, match="offline"):
            await far.run(query)
