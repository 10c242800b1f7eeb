"""Commands that tell people where they stand."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Message, Tap
from core.contracts.model import Model
from core.contracts.tools import Toolset
from core.contracts.values import Invalid, NeedsAccess, Refused
from core.delivery.outbox import Outbox
from core.intake.arrival import Arrival
from core.intake.commands.binding import how_to_set_default
from core.intake.hooks import CommandSpec, IntakeHooks
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.log import open_turn, turns_in_context
from core.sessions.signin import LINK_MINUTES, SignIns
from core.sessions.turn_cards import step_of
from core.sessions.window import Window
from core.text import syntax
from core.text.formats import duration, one_line
from core.text.markdown import code_span, literal
from core.text.redaction import Redactor
from core.text.strings import Markdown

MOST_SKILLS_SHOWN = 30


@runtime_checkable
class SkillSource(Protocol):
    def problem_of(self, name: str, team: str | None) -> str:
        """Why the skill of that name cannot be used. Empty if it can, or if there is none."""


@dataclass(frozen=True, eq=False)
class AboutCommands:
    config: Config
    redactor: Redactor
    signins: SignIns
    outbox: Outbox
    model: Model | None
    toolsets: Sequence[Toolset]
    intake_hooks: Sequence[IntakeHooks]
    command_table: Mapping[str, CommandSpec]

    def show_help(self, arrival: Arrival, _message: Message, _topic: str) -> None:
        parts: list[str] = [
            arrival.text("commands.help"),
            "\n".join(
                f"- {arrival.text(f'help.{each.name}')}"
                for each in self.command_table.values()
                if each.listed
            ),
            how_to_set_default(arrival),
        ]
        if skills := sorted(self.skills_of(arrival).items()):
            lines = [f"- {code_span(f'/{name}')} {literal(one_line(line, 100))}" for name, line in skills]
            parts += [arrival.text("skills.heading"), "\n".join(lines[:MOST_SKILLS_SHOWN])]
            if rest := skills[MOST_SKILLS_SHOWN:]:
                parts.append(arrival.text("skills.more", names=", ".join(f"/{name}" for name, _ in rest)))
        arrival.reply("\n\n".join(filter(None, parts)))

    def skills_of(self, arrival: Arrival) -> dict[str, str]:
        """Each name that can follow a slash here, with its description."""
        bound = arrival.binding[1]
        if not _has_skills(arrival):
            return {}
        skills = self._commands(bound)
        readable = (team for team in self.config.teams if rights.may_bind_team(arrival.person, team))
        # Only the log knows what is mounted, so it is read only where that could add a skill.
        if others := [team for team in readable if self._commands(team).keys() - skills.keys()]:
            for team in sorted(_mounted(arrival).intersection(others)):
                skills = self._commands(team) | skills
        return skills

    def calls_skill(self, arrival: Arrival, text: str) -> bool:
        """Refuses a broken skill, another team's, and a name that looks mistyped."""
        if (call := syntax.skill_call(text)) is None:
            return False
        if call.name in (skills := self.skills_of(arrival)):
            return True
        if _has_skills(arrival) and (problem := self._problem_of(arrival, call.name)):
            raise Refused("skills.broken", name=call.name, problem=self.redactor.redact(problem))
        owners = [team for team in self.config.teams if call.name in self._commands(team)]
        if owners and _has_skills(arrival):
            own = next((team for team in owners if rights.may_bind_team(arrival.person, team)), None)
            if own:
                raise Invalid("skills.not_bound", name=call.name, team=own)
            raise NeedsAccess("skills.not_yours", name=call.name, team=owners[0])
        if meant := syntax.mistyped(text, skills):
            raise Invalid("intake.mistyped", name=meant)
        return False

    def _problem_of(self, arrival: Arrival, name: str) -> str:
        readable = (team for team in self.config.teams if rights.may_bind_team(arrival.person, team))
        sources = [each for each in self.toolsets if isinstance(each, SkillSource)]
        problems = (
            each.problem_of(name, team) for team in (arrival.binding[1], *readable) for each in sources
        )
        return next(filter(None, problems), "")

    def _commands(self, team: str | None) -> dict[str, str]:
        return {name: line for toolset in self.toolsets for name, line in toolset.commands(team).items()}

    def status(self, arrival: Arrival) -> None:
        session = arrival.session
        lines = [arrival.text("commands.status_idle" if session else "commands.status_no_session")]
        if session and (turn := open_turn(arrival.tx, session)):
            worked = duration(turn.worked_seconds(time.time()), arrival.language)
            lines = [arrival.text("commands.status_working", name=turn.start.author.name, time=worked)]
            if turn.waiting and turn.open_asks:
                codes = ", ".join(asked.code for asked in turn.open_asks)
                lines = [arrival.text("commands.status_waiting", name=turn.start.author.name, codes=codes)]
            if step := step_of(turn.plan, arrival.language):
                lines.append(arrival.text("commands.status_step", step=step[0], content=step[1].content))
        none = arrival.text("commands.none")
        most = self.config.compaction.context_tokens
        percent = round(100 * session.context_tokens / most) if session else 0
        facts = arrival.text(
            "commands.status_facts",
            queued=len(sessions.queued(arrival.tx, session)) if session else 0,
            environment=arrival.binding[0] or none,
            team=arrival.binding[1] or none,
            model=(session and session.agent) or (self.model.name if self.model else none),
            context=arrival.text("compaction.fill", percent=percent, most=f"{most:,}"),
        )
        more = filter(None, (hooks.status_line(arrival) for hooks in self.intake_hooks))
        arrival.reply("\n".join([*lines, "", facts, *more]))

    def login(self, arrival: Arrival) -> None:
        sender = arrival.inbound.sender
        if sender.signed_in_as:
            raise Refused("commands.login_already")
        if arrival.person.outsider:
            raise Refused("commands.login_outsider")
        here = arrival.place.direct
        place = arrival.place if here else arrival.platform.direct_place(sender.id)
        if place is None:
            raise Refused("commands.login_needs_dm")
        url = Markdown(self.signins.link(arrival.tx, arrival.person))
        card = Card(
            language=arrival.language,
            body=arrival.text("commands.login_link", url=url, minutes=LINK_MINUTES),
            summary=arrival.text("commands.login_summary"),
        )
        token = arrival.inbound.reply_token if here else ""
        self.outbox.put(
            arrival.tx, place, f"login:{arrival.row.id}", card, reply_token=token, confidential=True
        )
        if not here:
            arrival.say("commands.login_sent")


def _has_skills(arrival: Arrival) -> bool:
    """Neither a guest's turn nor a remote agent gets any."""
    return not (arrival.person.outsider or (arrival.session and arrival.session.agent))


def _mounted(arrival: Arrival) -> set[str]:
    if (session := arrival.session) is None:
        return set()
    turns = [*turns_in_context(arrival.tx, session), *filter(None, [open_turn(arrival.tx, session)])]
    return {each.name for each in Window.of(turns).loaded if each.kind == "team"}


def doctor(arrival: Arrival, _inbound: Message | Tap, _code: str) -> None:
    """`sitrep doctor --live` finds it in the inbox."""
    arrival.say("doctor.heard")


def whoami(arrival: Arrival) -> None:
    person, none = arrival.person, arrival.text("commands.none")
    arrival.say(
        "commands.whoami",
        name=person.name,
        role=arrival.text(f"commands.role_{person.role or ('outsider' if person.outsider else 'none')}"),
        teams=", ".join(person.teams) or none,
        platform=arrival.place.platform,
        id=Markdown(code_span(arrival.inbound.sender.id)),
        chat=Markdown(code_span(f"{arrival.place.platform}:{arrival.place.chat}")),
    )
