"""`/insight`, as the gateway installs it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from core.contracts.cards import Card, Link
from core.contracts.config import Config
from core.contracts.values import Forbidden
from core.features.insight.figures import Figures
from core.features.insight.report import Report
from core.intake.arrival import Arrival
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.store.database import Store, Transaction
from core.text.markdown import literal
from core.text.strings import Language, strings

PATH = "/insight"
MOST_ON_CARD = 5


@dataclass(frozen=True, eq=False)
class Insight:
    config: Config
    store: Store
    service_label: str

    def report(self, tx: Transaction, language: Language, most: int) -> Report:
        return Report(Figures.of(tx, time.time(), self.service_label), language, self.config.timezone, most)

    def command(self, arrival: Arrival) -> None:
        if arrival.person.outsider or arrival.directory.admits_guests(arrival.place):
            raise Forbidden("insight.guests")
        arrival.show_later(partial(self._reply, arrival.language))

    async def _reply(self, language: Language) -> Callable[[Arrival], None]:
        """On a snapshot, so that no message waits for the counting."""
        card = await self.store.read_persistently(partial(self._card, language))
        return lambda arrival: arrival.show(card)

    def _card(self, language: Language, tx: Transaction) -> Card:
        report = self.report(tx, language, MOST_ON_CARD)
        return Card(
            language=language,
            title=report.title,
            body="\n\n".join(
                [literal(report.lead), *(each.markdown(language) for each in report.sections())]
            ),
            link=Link(label=strings.plain(language, "insight.charts"), url=self.config.public_url + PATH),
        )


@dataclass(frozen=True, kw_only=True)
class InsightFeature(Feature):
    insight: Insight


def build(*, config: Config, store: Store, service_label: str) -> InsightFeature:
    insight = Insight(config, store, service_label)
    command = CommandSpec.bare("insight", insight.command, needs_session=False)
    return InsightFeature(commands=[command], insight=insight)
