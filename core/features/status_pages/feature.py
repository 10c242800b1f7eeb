"""Status page drafts, as the gateway installs them."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.status_pages import StatusPage
from core.contracts.tools import Environments
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.status_pages.hooks import DraftLifecycle, DraftSessions
from core.features.status_pages.publishing import Publisher
from core.features.status_pages.records import FOLLOW_DRAFT, Drafts
from core.features.status_pages.reminders import Reminders
from core.features.status_pages.settings import Status
from core.features.status_pages.tools import StatusTools
from core.features.status_pages.views import StatusViews
from core.plugin import Feature
from core.runtime.engine import Engine
from core.sessions.hooks import AllSessionHooks
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class StatusFeature(Feature):
    """Also holds the objects that its pages and routes use."""

    pages: Mapping[str, StatusPage]
    publisher: Publisher


def build(
    *,
    config: Config,
    status_settings: Status,
    store: Store,
    engine: Engine,
    redactor: Redactor,
    platforms: Platforms,
    outbox: Outbox,
    environments: Environments,
    status_pages: Mapping[str, StatusPage],
    session_hooks: AllSessionHooks,
) -> StatusFeature:
    drafts = Drafts(engine, platforms, outbox, session_hooks)
    publisher = Publisher(config, store, engine, redactor, environments, status_pages, session_hooks, drafts)
    reminders = Reminders(config, status_settings, store, platforms, outbox, session_hooks, publisher, drafts)
    return StatusFeature(
        toolsets=[StatusTools(status_pages, config.public_url)],
        jobs={FOLLOW_DRAFT: reminders.follow},
        sessions=DraftSessions(config, status_pages, drafts),
        views=StatusViews(status_pages),
        lifecycle=DraftLifecycle(status_pages, drafts),
        pages=status_pages,
        publisher=publisher,
    )
