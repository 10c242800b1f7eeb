"""Stored members, as the gateway installs them."""

from dataclasses import dataclass
from functools import partial

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.members.cache import MemberCache
from core.features.members.commands import MemberCommand
from core.features.members.hooks import BarredOffers, MemberLifecycle, RefusalOffers
from core.features.members.members import Members
from core.features.members.requests import LAPSE, Requests
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.store.database import Store


@dataclass(frozen=True, kw_only=True)
class MembersFeature(Feature):
    members: Members
    requests: Requests


def build(
    *,
    config: Config,
    store: Store,
    background: Background,
    engine: Engine,
    directory: Directory,
    platforms: Platforms,
    outbox: Outbox,
    environments: Environments,
) -> MembersFeature:
    directory.source = cache = MemberCache(store, background, directory, config.teams)
    members = Members(config, store, directory, platforms, cache)
    requests = Requests(config, directory, platforms, outbox, engine, members)
    command = MemberCommand(members, requests)

    async def lapse(id: str) -> None:
        await store.run_persistently(partial(requests.lapse, id))

    return MembersFeature(
        commands=[CommandSpec("member", command.run, needs_session=False)],
        taps={"access": command.tap},
        jobs={LAPSE: lapse},
        intake=RefusalOffers(requests, command),
        sessions=BarredOffers(requests, environments),
        lifecycle=MemberLifecycle(store, members, requests),
        members=members,
        requests=requests,
    )
