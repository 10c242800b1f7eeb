"""The `[diagnosis]` settings."""

from typing import Annotated

from pydantic import Field

from core.contracts.config import Section
from core.diagnosis.metrics.promql import POD

Query = Annotated[str, Field(min_length=1)]


class Diagnosis(Section):
    label: Annotated[str, Field(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")] = "service"
    calls: str = ""
    signals: Annotated[dict[str, Query], Field(max_length=12)] = {}  # noqa: RUF012
    # Load flows from callers to callees, against every other signal.
    load_signals: tuple[str, ...] = ("traffic", "requests", "throughput", "rps", "qps", "流量")
    before_seconds: Annotated[float, Field(ge=1800, le=86_400)] = 10_800
    after_seconds: Annotated[float, Field(ge=60, le=3600)] = 900
    # In these three, $label stands for `label`. An empty one is not asked.
    restarts: str = (
        "max by ($label) (process_start_time_seconds) or sum by ($label) (label_replace(label_replace("
        f'kube_pod_container_status_restarts_total, "$label", "$1", "container", "(.+)"), '
        f'"$label", "$1", "pod", "{POD}"))'
    )
    rollouts: str = (
        "max by ($label) "
        '(label_replace(kube_deployment_status_observed_generation, "$label", "$1", "deployment", "(.+)"))'
    )
    versions: str = 'count by ($label, version, service_version) ({__name__=~".*build_info|target_info"})'

    @property
    def chosen_label(self) -> str:
        """`label` if the settings give it. Otherwise discovery finds one for each metric."""
        return self.label if "label" in self.model_fields_set else ""

    def is_load(self, signal: str) -> bool:
        return signal.casefold() in map(str.casefold, self.load_signals)
