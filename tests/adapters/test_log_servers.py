"""Loki and OpenSearch as sources of evidence, and the tools that search them."""

import asyncio
from datetime import UTC, datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.environments.evidence.logs import overview, sampling
from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.evidence import Inquiry, SourceFailed
from core.text.redaction import Redactor
from tests.adapters.test_bash import call
from tests.standins.loki import Loki
from tests.standins.opensearch import OpenSearch

ONSET = 1_750_000_020  # 15:07 UTC
SECRET = "configured-4711-0815"
RANGE = {"since": str(ONSET - 4200), "until": str(ONSET + 300)}
TIMEOUTS = [(ONSET + n, f"ERROR upstream timed out after {50 + n} ms") for n in range(34)]
NEW = "New in its log, 34 times since 15:07: upstream timed out after <N> ms"
SHAPES = {
    "ecs": lambda at, name, text: {"@timestamp": at, "service": {"name": name}, "message": text},
    "otel": lambda at, name, text: {"@timestamp": at, "resource": {"service.name": name}, "body": text},
    "prepper": lambda at, name, text: {"time": at, "serviceName": name, "body": text},
    "fluent": lambda at, name, text: {"@timestamp": at, "kubernetes": {"container_name": name}, "log": text},
    "logstash": lambda at, name, text: {"@timestamp": at, "type": name, "host": "h1", "message": text},
}


def routine(every=100):
    return [(ONSET + n, f"INFO served order {n + 5000}") for n in range(-4190, 300, every)]


def shop(every=100):
    return {"Pay-API": routine(every) + TIMEOUTS, "web": routine(every)}


def documents(logs, shape="ecs"):
    return [
        SHAPES[shape](datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds"), name, text)
        for name, lines in logs.items()
        for at, text in lines
    ]


def inquiry(**more):
    return Inquiry(**{"at": ONSET, "now": ONSET + 300, "seconds": 60} | more)


def environment(**settings):
    return LocalEnvironment("prod", EnvironmentSettings(**settings), (), redactor=Redactor([SECRET]))


async def examine(settings, **more):
    [source] = environment(**settings).evidence
    return await source.examine(inquiry(**more))


def said(found):
    return [(each.component, each.text) for each in found.findings]


async def serving(standin):
    async with TestServer(standin.app) as running:
        standin.url = str(running.make_url(""))
        yield standin


@pytest.fixture
async def loki():
    async for standin in serving(Loki()):
        yield standin


@pytest.fixture
async def search():
    async for standin in serving(OpenSearch()):
        yield standin


@pytest.fixture(params=["loki", "search"])
def holding(request, loki, search):
    async def hold(logs):
        if request.param == "search":
            await search.load("logs", documents(logs))
            return {"elasticsearch": search.url}
        for name, lines in logs.items():
            loki.push({"app": name}, lines)
        return {"loki": loki.url}

    return hold


async def test_a_chatty_service_hides_no_error_and_its_sample_is_no_total(holding, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_LINES", 20)
    rare = [(ONSET + n, "INFO cache refreshed") for n in range(-4000, 300, 500)]
    found = await examine(await holding({"pay": routine(20) + TIMEOUTS, "web": routine(20) + rare}))
    assert said(found) == [("pay", NEW.replace("34", "20 or more"))]
    assert [each.reason for each in found.not_seen] == [
        "only a sample read for pay",
        "too many lines, so only errors and warnings compared for web",
    ]
    assert found.examined == 2


async def test_errors_that_were_always_many_are_not_news(holding, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_LINES", 20)
    noise = [(at, "ERROR bad token") for at, _ in routine(10)]
    assert not (await examine(await holding({"pay": noise}))).findings


async def test_of_too_many_services_those_with_new_errors_are_read(holding, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_COMPONENTS", 2)
    logs = {"a": routine(), "b": routine(), "web": routine(), "z": routine(200) + TIMEOUTS}
    found = await examine(await holding(logs), service="web", language="zh")
    assert [each.component for each in found.findings] == ["z"]
    assert [each.reason for each in found.not_seen] == ["组件超过 2 个，未读取：a、b"]


async def test_a_configured_secret_is_redacted_before_it_is_masked(holding):
    found = await examine(await holding({"pay": routine() + [(ONSET + 1, f"ERROR {SECRET} refused")] * 9}))
    assert found.findings[0].quote == "[redacted] refused"


async def test_a_service_that_logs_only_when_it_fails_has_a_past(holding):
    found = await examine(await holding({"pay": [(ONSET - 30_000, "started"), *TIMEOUTS]}))
    assert said(found) == [("pay", NEW)]


async def test_no_lines_is_not_health(holding):
    with pytest.raises(SourceFailed, match="no lines of any service"):
        await examine(await holding(shop()), at=ONSET + 86400, now=ONSET + 86400)


@pytest.mark.parametrize(
    ("label", "others"),
    [
        ("service_name", {"job": "all"}),
        ("container", {"service_name": "unknown_service"}),
        ("daemon", {"job": "varlogs", "level": "info"}),
    ],
)
async def test_loki_finds_the_label_that_names_a_service(loki, label, others):
    for name, lines in shop().items():
        loki.push({label: name, "pod": f"{name}-1"} | others, lines)
    found = await examine({"loki": loki.url})
    assert said(found) == [("Pay-API", NEW)] and found.findings[0].check == f'{{{label}="Pay-API"}}'
    [check] = await environment(loki=loki.url).inspect()
    assert check.detail == f"the label {label} names 2 services"


async def test_loki_keeps_to_the_namespace_and_a_name_stays_text(loki):
    name = 'a"} or {b="c'
    loki.push({"namespace": "shop", "app": name}, routine() + TIMEOUTS)
    loki.push({"namespace": "staging", "app": name}, routine() + TIMEOUTS)
    assert said(await examine({"loki": loki.url}, alert_labels={"namespace": "shop"})) == [(name, NEW)]


async def test_loki_keeps_traces_of_two_pods_apart_and_reads_a_level_label(loki):
    for pod in "ab":
        labels = {"app": "pay", "pod": pod}
        loki.push(labels, routine())
        for n in range(5):
            loki.push(
                labels, [(ONSET + n, "charge abandoned")], {"severity_text": "ERROR", "trace_id": str(n)}
            )
            loki.push(
                labels, [(ONSET + n + 0.1, "\tat a.B.c(B.java:1)"), (ONSET + n + 0.2, "Caused by: x.Full")]
            )
    found = await examine({"loki": loki.url})
    assert said(found) == [("pay", "New in its log, 10 times since 15:07: charge abandoned … x.Full")]


async def test_a_failure_costs_only_its_own_service(loki):
    for name in ("pay", "broken"):
        loki.push({"app": name}, routine() + TIMEOUTS)

    async def refuse(request):
        return web.Response(status=403) if refused in request.query.get("query", "") else None

    loki.interfere, refused = refuse, "broken"
    found = await examine({"loki": loki.url})
    assert said(found) == [("pay", NEW)] and found.not_seen[0].reason == "no access for broken"
    refused = ""
    with pytest.raises(SourceFailed, match=r"^no access$"):
        await examine({"loki": loki.url})


async def test_what_is_late_is_named():
    async def readers(*_):
        return {"slow": asyncio.Event().wait}

    found = await sampling.SampledLogs("Loki", readers, str).examine(inquiry(seconds=0.01))
    assert [each.reason for each in found.not_seen] == ["no answer in time for slow"] and not found.examined


async def test_the_loki_tool_shows_the_first_of_many_with_its_context(loki, monkeypatch):
    monkeypatch.setattr(overview, "MOST_LINES", 100)
    many = [(ONSET + n / 2, f"ERROR upstream timed out after {n} ms") for n in range(340)]
    loki.push({"app": "pay"}, [(ONSET - 1, f"reloaded with {SECRET}")])
    loki.push({"app": "pay"}, many, {"trace_id": "1"})
    asked = call("loki_query", query='{app="pay"} |= "timed out"', context_lines=1, **RANGE)
    assert (await environment(loki=loki.url).run(asked)).text.splitlines()[1:] == [
        '200 lines, grouped by pattern, errors first, all with {app="pay", trace_id="1"}',
        "[cut: not all lines from 15:07:49 to 15:09:00 were fetched; these are no totals]",
        "15:07:00 (first fetched of 200 alike) ERROR upstream timed out after 0 ms",
        "  last: 15:09:49 ERROR upstream timed out after 339 ms",
        'Around 15:07:00 {app="pay", trace_id="1"}:',
        "  15:06:59 reloaded with [redacted]",
        "> 15:07:00 ERROR upstream timed out after 0 ms",
        "  15:07:00 ERROR upstream timed out after 1 ms",
    ]


async def test_the_loki_tool_keeps_a_trace_with_its_line(loki):
    for n in range(100):
        loki.push({"app": "pay"}, [(ONSET + n, f"ERROR order {n} lost"), (ONSET + n + 0.1, "\tat a.B.c()")])
    found = await environment(loki=loki.url).run(call("loki_query", query='{app="pay"}', **RANGE))
    assert found.text.splitlines()[2:] == [
        "15:07:00 (first of 100 alike) ERROR order 0 lost at a.B.c()",
        "  last: 15:08:39 ERROR order 99 lost at a.B.c()",
    ]


class TestOpenSearch:
    """tests/real runs these too."""

    @pytest.mark.parametrize("shape", SHAPES)
    async def test_it_finds_the_fields(self, search, shape):
        await search.load("logs", documents(shop(), shape))
        found = await examine({"elasticsearch": search.url})
        assert said(found) == [("Pay-API", NEW)] and found.examined == 2 and not found.not_seen

    async def test_indices_of_several_kinds_are_read_together(self, search):
        await search.load("a", documents({"a": routine() + TIMEOUTS}), keywords=["service.name"])
        await search.load("b", documents({"b": routine() + TIMEOUTS}))
        await search.load("c", documents({"c": routine() + TIMEOUTS}, "fluent"))
        await search.load("metrics", [{"@timestamp": "2025-06-15T15:00:00Z", "service": {"name": "m"}}])
        found = await examine({"elasticsearch": search.url})
        assert sorted(said(found)) == [(name, NEW) for name in "abc"] and not found.not_seen

    @pytest.mark.parametrize("keywords", [[], ["message", "log.level"]])
    async def test_errors_are_picked_out_by_word_or_level(self, search, monkeypatch, keywords):
        monkeypatch.setattr(sampling, "MOST_LINES", 40)
        levelled = documents({"web": [(at, "gave up on the cart") for at, _ in TIMEOUTS]})
        logs = documents(shop(20)) + [each | {"log": {"level": "Error"}} for each in levelled]
        await search.load("logs", logs, keywords)
        assert sorted(said(await examine({"elasticsearch": search.url}))) == [
            ("Pay-API", NEW.replace("34", "34 or more")),
            ("web", "New in its log, 34 or more times since 15:07: gave up on the cart"),
        ]

    async def test_the_tool_takes_words_as_text(self, search):
        odd = [(ONSET + 40, "java.io.IOException: disk (sda) full"), (ONSET + 41, f"内存不足 {SECRET}")]
        await search.load("logs", documents(shop() | {"db": odd}))
        local = environment(elasticsearch=search.url)

        async def find(words, **more):
            output = await local.run(call("elasticsearch_search", words=words, **RANGE | more))
            assert output.ok, output.text
            return output.text

        assert (await find("exception (sda")).endswith("\n15:07:40 java.io.IOException: disk (sda) full")
        assert (await find("内存")).endswith("\n15:07:41 内存不足 [redacted]")
        assert "\n  15:07:41 内存不足" in await find("disk", context_lines=1)
        assert "\n34 lines" in await find("timed out", service="Pay-API")
        assert "(first of 90 alike)" in await find("served")
        for words in ("*", "disk OR served", "message:disk", "d?sk", '\\ "'):
            assert "no data" in await find(words)
        assert "Pay-API, web, db" in await find("", service="payments")

    async def test_doctor_says_what_it_found(self, search):
        await search.load("logs", documents(shop(), "fluent"))
        [check] = await environment(elasticsearch=search.url).inspect()
        assert (
            "time in @timestamp, message in log, service in kubernetes.container_name.keyword" in check.detail
        )
        for index in ("other", "other-*"):
            [check] = await environment(elasticsearch={"url": search.url, "index": index}).inspect()
            assert check.state == "failed" and "no index that matches other" in check.detail


async def test_an_api_key_is_sent_and_failed_shards_are_no_silence(search):
    await search.load("logs", documents(shop()))
    search.failed_shards = 1
    for key in ("id:key", "aWQ6a2V5"):
        with pytest.raises(SourceFailed, match="only a part of the index answered"):
            await examine({"elasticsearch": {"url": search.url, "api_key": key}})
        assert search.requests[-1].headers["Authorization"] == "ApiKey aWQ6a2V5"
