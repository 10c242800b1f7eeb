"""What Sitrep says of the alerting signal, with a real Prometheus."""

import time
from urllib.parse import urlencode

import pytest
from sqlmodel import select

from adapters.environments.evidence.metrics import PrometheusMetrics
from adapters.environments.evidence.prometheus import Prometheus
from adapters.environments.evidence.settings import SourceSettings
from core.contracts.alerts import Alert
from core.features.incidents import verdict
from core.features.incidents.signals import read_signals
from core.features.incidents.tables import Watch
from tests.flows.alerting import NO_DIAGNOSIS, alert, cleared, facts, fire, start
from tests.flows.asking import TOUCH, asking
from tests.prometheus import open_metrics, prometheus

NOW = int(time.time())
BEFORE = NOW - 600
QUERY = "errors_ratio > 0.05"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """It has samples for the next hour too, so that it reads the same whenever a test runs."""

    def series(before, after, turn=NOW - 400):
        values = ((at, before if at < turn else after) for at in range(NOW - 900, NOW + 3600, 15))
        return [(at, value) for at, value in values if value is not None]

    history = {
        'errors_ratio{service="mended"}': series(0.4, 0.01),
        'errors_ratio{service="broken"}': series(0.4, 0.3),
        'errors_ratio{service="vanished"}': series(0.4, None),
        'errors_ratio{service="healthy"}': series(0.01, 0.01),
        'errors_ratio{service="fresh"}': series(0.4, 0.01, NOW - 20),
        'traffic{service="broken"}': series(50, 0),
        'free_bytes{service="mended"}': series(1024, 2**30),
    }
    with prometheus(tmp_path_factory.mktemp("prometheus") / "it", open_metrics(history)) as url:
        yield url


@pytest.mark.parametrize(
    ("services", "query", "early", "last"),
    [
        ("mended", QUERY, "recovered", "recovered"),
        ("mended", "2048 > free_bytes", "recovered", "recovered"),
        ("broken", QUERY, None, "not_recovered"),
        ("broken", f"{QUERY} and traffic > 1", None, "not_recovered"),
        ("mended broken", QUERY, None, "not_recovered"),
        ("vanished", QUERY, None, "unknown"),
        ("mended vanished", QUERY, None, "unknown"),
        ("healthy", QUERY, "already_within", "already_within"),
        ("fresh", QUERY, None, "unsteady"),
        ("elsewhere", QUERY, None, "still_firing"),
        ("mended", "absent(up)", None, "still_firing"),
        ("mended", "", None, "still_firing"),
    ],
)
async def test_a_verdict_claims_only_what_was_read(url, services, query, early, last):
    metrics = PrometheusMetrics(Prometheus(SourceSettings(url=url)))
    alerts = [
        Alert(key=each, name="Errors", state="firing", labels={"service": each}, query=query)
        for each in services.split()
    ]
    signals, counts = await read_signals(metrics, alerts, NOW, BEFORE), {"firing": len(alerts)}
    assert [verdict.judge(signals, counts, is_last=each) for each in (False, True)] == [early, last]
    assert verdict.judge(signals, {"firing": len(alerts) + 1}, is_last=True) != "recovered"
    for language in ("en", "zh"):
        assert "`./mend`" in verdict.report(last, signals, counts, ["./mend"], 90, language)[0]


async def approve_and_wait(world, seconds):
    _, card, done = await asking(world, TOUCH)
    await world.im.click(card, "Allow")
    await world.seen_once(done)
    assert "Watching for recovery" in facts(world).text

    def move(tx):
        for each in tx.exec(select(Watch)).all():
            each.changed_at, each.finished_at, each.due_at = BEFORE, each.finished_at - seconds, time.time()

    await world.time_passes(seconds, move)
    await world.settled()


async def test_after_an_approved_change_the_room_is_told_both_readings(world, url):
    await start(world, prometheus=url, incidents=NO_DIAGNOSIS)
    source = {"generatorURL": "http://prometheus.invalid/graph?" + urlencode({"g0.expr": QUERY})}
    await fire(world, alert(service="mended") | source)
    await world.seen("1% (within the threshold)")
    await approve_and_wait(world, 90)
    assert "before, 40% (past the threshold); now, 1%" in (await world.seen_once("has recovered")).text
    assert "After the last change: recovered" in facts(world).text
    assert "before, 40%" in await world.command("/resolve")


async def test_with_no_query_it_goes_by_the_alert_and_says_so(world):
    await start(world, incidents=NO_DIAGNOSIS)
    await fire(world)
    await approve_and_wait(world, 601)
    assert "no query to read" in (await world.seen_once("have not cleared")).text
    await approve_and_wait(world, 20)
    await fire(world, cleared())
    await world.seen_once("The alerts have cleared")
