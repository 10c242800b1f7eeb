"""What `sitrep doctor` checks of each remote agent."""

import asyncio
from collections.abc import AsyncIterator, Mapping

from bot.features.remote_agents import wiring
from bot.features.remote_agents.settings import FeatureSettings
from core.contracts.platform import Check, Platform
from core.contracts.remote_agents import RemoteAgent


async def examine(
    settings: FeatureSettings, platforms: Mapping[str, Platform], is_running: bool
) -> AsyncIterator[Check]:
    for finding in await asyncio.gather(*map(_agent, wiring.build_agents(settings).values())):
        yield finding


async def _agent(agent: RemoteAgent) -> Check:
    subject = f"remote agent {agent.name}"
    try:
        await agent.check()
    finally:
        await agent.close()
    if agent.state == "ready":
        return Check("ok", subject, "read its card; no message was sent")
    return Check("failed", subject, f"{agent.state}: {agent.problem}; see [agents.{agent.name}]")
