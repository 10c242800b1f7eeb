"""`sitrep diagnose`: what moved around a moment, on standard output."""

import sys
import time
from contextlib import ExitStack, suppress

from bot import features
from bot.environments import build_environments
from bot.settings import BadSettings, Settings
from core.contracts.evidence import Inquiry
from core.contracts.findings import Metrics, MetricsFailed
from core.diagnosis.cards import details
from core.diagnosis.diagnose import Diagnoser
from core.text.markdown import plain_text
from core.text.redaction import Redactor
from core.text.strings import strings

USUAL_SIGNALS = ("errors", "latency", "traffic", "cpu", "memory", "throttling", "disk", "disk_busy", "down")


async def run(
    settings: Settings,
    at: float | None,
    service: str | None,
    signal: str | None,
    namespace: str,
    environment: str | None,
    as_json: bool,
) -> None:
    """The exit status is 1 if there was nothing to compare."""
    now, diagnosis = time.time(), settings.diagnosis
    service, signal = (service or "").strip(), (signal or "").strip()
    onset = Inquiry(
        now=now,
        namespace=namespace.strip(),
        language=settings.language,
        timezone=settings.config.timezone.key,
        at=now if at is None else at,
        service=service,
        signal=signal if diagnosis.signals else signal.casefold(),
        alert_name=signal,  # with no signals in the settings, that rule's own query is read
        alert_labels={diagnosis.label: service} if service else {},
    )
    if not 0 < onset.at <= now + 60:
        raise BadSettings("--at: must be a time in the past, in Unix seconds (not milliseconds)")
    if onset.signal and diagnosis.signals and onset.signal not in diagnosis.signals:
        raise BadSettings(f"--signal: must be one of {', '.join(diagnosis.signals)}")
    environments = build_environments(settings, [])
    if (name := environment or settings.config.default_environment) not in environments:
        raise BadSettings(f"--environment: must be one of {', '.join(environments)}")
    if signal and not diagnosis.signals and signal.casefold() not in USUAL_SIGNALS:
        await _require_rule(environments[name].metrics, signal)
    diagnoser = Diagnoser(diagnosis, Redactor(settings.secrets))
    with ExitStack() as stack:
        for feature in features.modules("diagnose").values():
            stack.enter_context(feature.extend(diagnoser, settings))
        found = await diagnoser.run(environments[name], onset)
    if found is None:
        raise BadSettings(f"prometheus.url: not set, and the environment {name} names no other source")
    moved, _ = found
    if as_json:
        print(moved.model_dump_json())
    else:
        print(strings.plain(settings.language, "diagnosis.title"), end="\n\n")
        print(plain_text(details(moved, settings.language, settings.config.timezone)))
    if not (moved.examined or moved.suspects):
        sys.exit(1)


async def _require_rule(metrics: Metrics | None, name: str) -> None:
    with suppress(MetricsFailed):  # the diagnosis says that it was not seen
        if metrics is None or not await metrics.rule_query(name):
            usual = ", ".join(USUAL_SIGNALS)
            raise BadSettings(f"--signal: it is none of {usual}, and no alerting rule is named {name}")
