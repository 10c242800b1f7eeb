"""The cards and buttons of requests for access."""

import hashlib
from collections.abc import Collection
from functools import partial

from core.contracts.cards import Button, Card, Link
from core.contracts.config import Config
from core.contracts.values import Refused
from core.features.members.rights import ROLES, Rights
from core.features.members.tables import AccessRequest
from core.text.markdown import code_span
from core.text.strings import Language, Markdown, strings

PATH = "/members"
ASK = "access:ask:"
MOST_TEAMS = 8  # that fit into a button's action


def ask_button(wanted: Rights, language: Language) -> Button:
    """It asks for whoever taps it."""
    return Button(
        label=strings.plain(language, "members.ask"),
        action=ASK + ":".join([str(wanted.role), *map(_tag, wanted.teams[:MOST_TEAMS])]),
        typed=" ".join(["/member ask", str(wanted.role), *wanted.teams]),
    )


def asked_by(action: str, teams: Collection[str]) -> Rights:
    word, *tags = action.removeprefix(ASK).split(":")
    role, named = next((each for each in ROLES if each == word), None), {_tag(team): team for team in teams}
    if role is None or not named.keys() >= set(tags):
        raise Refused("commands.unknown_button")
    return Rights(role, [named[tag] for tag in tags])


def request_line(request: AccessRequest, language: Language) -> Markdown:
    """With their id, since anyone can copy a name."""
    rights = Rights(request.role, request.teams).describe(language)
    key = Markdown(code_span(request.person))
    return strings.markdown(language, "members.request", name=request.name, key=key, rights=rights)


def request_card(request: AccessRequest, config: Config) -> Card:
    language, is_open = config.language, request.state == "open"
    say = partial(strings.plain, language)
    outcome = strings.markdown(language, f"members.request_{request.state}", by=request.decided_by)
    buttons = (
        Button(
            label=say(f"members.{verb}"),
            action=f"access:{verb}:{request.id}",
            typed=f"/member {verb} {request.person}",
            style="primary" if verb == "grant" else "plain",
        )
        for verb in ("grant", "decline")
    )
    return Card(
        language=language,
        tone="attention" if is_open else "good" if request.state == "granted" else "plain",
        title=say("members.request_title"),
        body=f"{request_line(request, language)}\n\n{outcome}",
        buttons=tuple(buttons) if is_open else (),
        link=page_link(config),
        summary=f"{say('members.request_title')} · {request.name}"
        + ("" if is_open else f" · {say(f'members.request_{request.state}', by=request.decided_by)}"),
    )


def page_link(config: Config) -> Link:
    return Link(label=strings.plain(config.language, "members.page"), url=config.public_url + PATH)


def _tag(team: str) -> str:
    """An action is short and ASCII, and a team's name need be neither."""
    return hashlib.sha256(team.encode()).hexdigest()[:8]
