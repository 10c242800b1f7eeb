"""Push, as the gateway installs it."""

from dataclasses import dataclass

from core.contracts.people import Directory
from core.contracts.push import PushService
from core.features.push.hooks import PushLifecycle, PushSessions
from core.features.push.sending import PUSH_ASK, Sender
from core.features.push.subscriptions import Subscriptions
from core.plugin import Feature
from core.runtime.engine import Engine
from core.runtime.watchers import Watchers
from core.sessions.asks import Asks
from core.sessions.signin import SignIns
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class PushFeature(Feature):
    service: PushService
    subscriptions: Subscriptions


def build(
    *,
    store: Store,
    engine: Engine,
    watchers: Watchers,
    redactor: Redactor,
    directory: Directory,
    signins: SignIns,
    asks: Asks,
    service: PushService,
) -> PushFeature:
    subscriptions = Subscriptions(store, signins)
    sender = Sender(store, engine, watchers, redactor, directory, signins, asks, service, subscriptions)
    return PushFeature(
        jobs={PUSH_ASK: sender.push_ask},
        sessions=PushSessions(engine, subscriptions),
        lifecycle=PushLifecycle(store, subscriptions, sender),
        service=service,
        subscriptions=subscriptions,
    )
