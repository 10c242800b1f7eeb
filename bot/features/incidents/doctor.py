"""What `sitrep doctor` checks of incidents: each alert source's `url`, and each route's new rooms."""

from collections.abc import AsyncIterator, Mapping

from adapters.alerts.settings import SILENCING
from adapters.alerts.silencer import silencer
from bot.features.incidents.settings import FeatureSettings
from core.contracts.platform import Check, Platform
from core.contracts.silences import SilencerFailed
from core.text.redaction import Redactor


async def examine(
    settings: FeatureSettings, platforms: Mapping[str, Platform], is_running: bool
) -> AsyncIterator[Check]:
    for name, source in settings.alert_sources.items():
        if source.url:
            yield await _source(name, settings)
        elif source.kind in SILENCING:
            yield Check(
                "untested", f"alert source {name}: silences", "it has no url, so /silence cannot work"
            )
    for number, route in enumerate(settings.routes, 1):
        for name in route.new_room:
            subject = f"route {number}: a new room on {name}"
            if platforms[name].capabilities.rooms:
                yield Check("untested", subject, f"to make one: sitrep doctor --drill --route {number}")
            else:
                fix = f"see War rooms in docs/{name}.md, or take it out of new_room and name chats"
                yield Check("failed", subject, f"as [{name}] is set up, it cannot make rooms; {fix}")


async def _source(name: str, settings: FeatureSettings) -> Check:
    source, subject = settings.alert_sources[name], f"alert source {name}: silences"
    secrets = [each.get_secret_value() for each in (source.api_token, source.password) if each]
    api = silencer(name, source, Redactor(secrets).redact)
    try:
        alerts, silences = await api.alerts(), await api.silences()
    except SilencerFailed as error:
        return Check("failed", subject, str(error))
    found = f"{source.url} lists {len(alerts)} alerts and {len(silences)} silences"
    return Check("ok", subject, f"{found}; the right to add one is not tested")
