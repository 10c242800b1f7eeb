"""Alert webhooks: authenticate, store, answer. The work comes afterwards."""

from collections.abc import Mapping
from functools import partial

from adapters.alerts import auth
from adapters.alerts.reading import read
from adapters.alerts.settings import AlertSourceSettings
from bot.webhooks import Receiver
from core.contracts.values import Json
from core.features.incidents.alert_queue import AlertQueue
from core.text.redaction import Redactor


class Webhooks(Receiver[AlertSourceSettings]):
    subject = "alert"

    def __init__(
        self, sources: Mapping[str, AlertSourceSettings], queue: AlertQueue, redactor: Redactor
    ) -> None:
        super().__init__(sources, redactor)
        self._queue = queue

    def check_headers(self, source: AlertSourceSettings, headers: Mapping[str, str]) -> None:
        auth.check_headers(source, headers)

    async def accept(
        self, name: str, source: AlertSourceSettings, headers: Mapping[str, str], body: bytes
    ) -> Json:
        auth.check_signature(source, headers, body)
        if notifications := await self.parse(body, partial(read, source.kind, redact=self._redactor.redact)):
            await self._queue.accept(name, notifications)
        return {"alerts": sum(len(each.alerts) for each in notifications)}
