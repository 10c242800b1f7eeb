"""Postmortems, as the gateway installs them."""

from dataclasses import dataclass

from core.contracts.people import Directory
from core.features.postmortems.commands import Commands
from core.features.postmortems.drafts import NARRATIVE_JOB, Drafts
from core.features.postmortems.hooks import PostmortemLifecycle, PostmortemSessions
from core.features.postmortems.items import Items
from core.intake.hooks import CommandSpec
from core.plugin import Feature


@dataclass(frozen=True, kw_only=True)
class PostmortemsFeature(Feature):
    drafts: Drafts
    items: Items


def build(drafts: Drafts, directory: Directory) -> PostmortemsFeature:
    items = Items(drafts.service_label, directory, drafts.redactor, drafts.session_hooks)
    commands = Commands(drafts, items)
    return PostmortemsFeature(
        commands=[
            CommandSpec("postmortem", commands.postmortem, needs_session=False),
            CommandSpec("action", commands.action, needs_session=False),
        ],
        jobs={NARRATIVE_JOB: drafts.write_narrative},
        sessions=PostmortemSessions(items),
        lifecycle=PostmortemLifecycle(),
        drafts=drafts,
        items=items,
    )
