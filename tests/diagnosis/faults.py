"""Made-up systems with one fault each. A seed fixes the graph, the noise and the fault."""

import math
import random
from bisect import bisect_right
from dataclasses import dataclass

from core.contracts.evidence import Inquiry
from core.contracts.findings import MetricsFailed, Series
from core.diagnosis.metrics.source import MetricsSource
from core.diagnosis.settings import Diagnosis
from tests.prometheus import open_metrics

ONSET = 1_750_000_000
SIGNALS = ("latency", "errors", "cpu", "traffic")
KINDS = ("slow", "errors", "hog", "crash")


class Recorded:
    """Answers a metric's name as Prometheus would, where starting one for each case would take too long."""

    address = ""

    def __init__(self, metrics, lookback=300, rules=None):
        self.metrics, self.lookback, self.rules, self.asked = metrics, lookback, rules or {}, []

    async def range(self, query, start, end, step):
        self.asked.append(query)
        if isinstance(recorded := self.metrics.get(query, []), MetricsFailed):
            raise recorded
        times = [start + n * step for n in range(int((end - start) / step) + 1)]
        found = (Series(each.labels, list(self._at(each.points, times))) for each in recorded)
        return [each for each in found if each.points]

    async def rule_query(self, alert_name):
        return self.rules.get(alert_name, "")

    def _at(self, points, times):
        stamps = [at for at, _ in points]
        for at in times:
            if (place := bisect_right(stamps, at)) and at - stamps[place - 1] < self.lookback:
                yield at, points[place - 1][1]


@dataclass
class Fault:
    metrics: dict[str, list[Series]]
    culprit: str
    alerting: str
    scrape: int
    before: int
    now: float

    @property
    def history(self):
        def selector(name, labels):
            return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"

        return open_metrics(
            {selector(name, each.labels): each.points for name, all in self.metrics.items() for each in all}
        )

    async def diagnose(self, metrics=None, calls="calls"):
        settings = Diagnosis(
            signals={name: name for name in SIGNALS}, calls=calls, before_seconds=self.before
        )
        metrics = metrics or Recorded(self.metrics, lookback=self.scrape)
        inquiry = Inquiry(at=ONSET, now=self.now, service=self.alerting)
        return (await MetricsSource(metrics, settings).examine(inquiry)).moved


def generate(
    seed,
    size=20,
    shape="layers",
    scrape=60,
    noise=0.08,
    gaps=0.0,
    before=10_800,
    after=300,
    lead=0,
    kind=None,
    rough=(),
):
    """The fault begins `lead` seconds before its alert. An unrelated component moves at the same time.

    `rough` names ways in which a real system is less tidy. "gain": retries and queues enlarge a fault on
    its way up, and time-outs shrink it. "rates": the graph has none. "blur": some readings are far noisier.
    """
    dice = random.Random(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    names = [f"svc-{n:03}" for n in dice.sample(range(1000), size)]
    callees = _graph(dice, size, shape)
    culprit, bystander = dice.randrange(size - 1), size - 1
    own = [dice.lognormvariate(-3.5, 1) for _ in names]
    failing = [dice.choice([0, 0, 0.002]) for _ in names]
    busy = [dice.uniform(0.1, 0.5) for _ in names]
    load = [100.0] + [0.0] * (size - 2) + [5.0]
    for caller in range(size):
        for callee, share in callees[caller].items():
            load[callee] += load[caller] * share
    gain = [math.exp(dice.uniform(-1, 1.6)) if "gain" in rough else 1 for _ in names]
    blur = [math.exp(dice.uniform(-3.5, -0.3)) if "blur" in rough else 0 for _ in names]
    felt = [float(n == culprit) for n in range(size)]  # how much of the fault each one shows
    for n in reversed(range(culprit)):
        felt[n] = gain[n] * sum(share * felt[callee] for callee, share in callees[n].items())
    reach = felt[0]
    usual_delay = sum(seconds * rate / load[0] for seconds, rate in zip(own, load, strict=True))
    delay, failures = usual_delay * dice.uniform(1, 4) / reach, min(dice.uniform(0.05, 0.2) / reach, 0.9)

    points = {(signal, n): [] for signal in SIGNALS for n in range(size)}
    times = range(ONSET - before + dice.randrange(1, scrape), ONSET + after + 1, scrape)
    for at in times:
        broken, tide = at >= ONSET - lead, 1 + 0.2 * math.sin(at / 5000 + seed)
        latency, errors = [0.0] * size, [0.0] * size

        def jitter():
            return dice.lognormvariate(0, noise) * (3 if dice.random() < 0.01 else 1)

        for n in reversed(range(size)):
            hit = kind if broken and n == culprit else "hog" if broken and n == bystander else ""
            latency[n] = own[n] * jitter() + delay * (hit in ("slow", "hog"))
            errors[n] = failing[n] * jitter() + {"errors": failures, "crash": 1}.get(hit, 0)
            if broken and kind == "hog" and n in callees[culprit]:
                latency[n] += own[n]  # a victim beneath the cause, as on a shared host
            for callee, share in callees[n].items():
                latency[n] += share * latency[callee]
                passed = share * errors[callee]
                if broken and kind in ("slow", "hog"):
                    latency[n] += (gain[n] - 1) * share * felt[callee] * delay
                elif broken and felt[callee]:
                    passed *= gain[n]
                errors[n] += (1 - errors[n]) * min(passed, 1)
            cpu = busy[n] * tide * jitter() + 0.5 * (hit == "hog")
            values = (latency[n], errors[n], cpu, load[n] * tide * jitter())
            for signal, value in zip(SIGNALS, values, strict=True):
                if hit != "crash" and dice.random() >= gaps:
                    read = value * dice.lognormvariate(0, blur[n]) if blur[n] else value
                    points[signal, n].append((at, min(read, 1) if signal == "errors" else read))

    metrics = {s: [Series({"service": names[n]}, points[s, n]) for n in range(size)] for s in SIGNALS}
    metrics["calls"] = [
        Series(
            {"client": names[n], "server": names[callee]},
            [(at, 1 if "rates" in rough else load[n] * share) for at in times[-60:]],
        )
        for n in range(size)
        for callee, share in callees[n].items()
    ]
    return Fault(metrics, names[culprit], names[0], scrape, before, ONSET + after)


def _graph(dice, size, shape):
    """For each component, how often one of its requests calls each callee. The last stands apart."""
    callees = [{} for _ in range(size)]
    for n in range(1, size - 1):
        callers = {
            "chain": [n - 1],
            "star": [0],
            "tree": [(n - 1) // 3],
            "layers": dice.sample(range(n), min(n, dice.choice([1, 1, 2]))),
        }[shape]
        for caller in callers:
            callees[caller][n] = 1 if shape == "chain" else dice.choice([0.3, 0.6, 1, 1, 2])
    return callees


CONDITIONS = {
    "layered graph": {},
    "chain": {"shape": "chain", "size": 8},
    "star": {"shape": "star"},
    "tree": {"shape": "tree"},
    "30% noise": {"noise": 0.3},
    "20% of samples missing": {"gaps": 0.2},
    "alert 8 minutes late": {"lead": 480, "after": 0},
    "5-minute scrapes": {"scrape": 300, "after": 900},
    "one sample after the onset": {"scrape": 300, "after": 299},
    "retries, queues and time-outs": {"rough": ["gain"]},
    "graph without rates": {"rough": ["rates"]},
    "uneven noise": {"rough": ["blur"]},
    "those three, 5-minute scrapes": {"rough": ["gain", "rates", "blur"], "scrape": 300, "after": 900},
    "no call graph": {"calls": ""},
}


async def places(condition, seeds, before=10_800):
    """The culprit's place among the suspects of each fault, from 1."""
    options, found = dict(CONDITIONS[condition]), []
    calls = options.pop("calls", "calls")
    for seed in seeds:
        fault = generate(seed, before=before, **options)
        moved = await fault.diagnose(calls=calls)
        names = [suspect.name for suspect in moved.suspects]
        found.append(names.index(fault.culprit) + 1 if fault.culprit in names else math.inf)
    return found
