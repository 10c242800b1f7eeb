"""`/env` and `/scope`: where a session's tools run, and for which team."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from core.contracts.cards import Button, Card
from core.contracts.config import Config
from core.contracts.messages import Message, Tap
from core.contracts.tools import Environments
from core.contracts.values import Invalid, NeedsAccess, NeedsResponder, Refused
from core.intake.arrival import Arrival
from core.sessions import audit, rights
from core.sessions import records as sessions
from core.sessions.events import AskResolved
from core.sessions.hooks import AllSessionHooks
from core.sessions.turns import Turns
from core.text import syntax
from core.text.formats import one_line
from core.text.markdown import literal
from core.text.strings import Markdown, strings

PERSONAL = "personal"
DEFAULT = ("default", "默认")
MOST_BUTTONS = 12


@dataclass(frozen=True, eq=False)
class BindingCommands:
    config: Config
    environments: Environments
    session_hooks: AllSessionHooks
    turns: Turns
    put_question: Callable[[Arrival, Message], bool]

    def env(self, arrival: Arrival, message: Message, text: str) -> None:
        if text:
            offered = self._environments_for(arrival)
            name, question = _chosen(arrival, text, self.environments, offered, "environment")
            self._bind_environment(arrival, name)
            self._ask(arrival, message, question)
            return
        lines = []
        for each in map(self.environments.__getitem__, self._environments_for(arrival)):
            state = each.problem or (arrival.text("binding.online") if each.kind == "runner" else "")
            lines.append(
                f"- **{literal(each.name)}** · "
                + literal(" · ".join(filter(None, [each.kind, each.team, state])))
            )
        _offer(arrival, "env", self._environments_for(arrival), arrival.binding[0], lines)

    def scope(self, arrival: Arrival, message: Message, text: str) -> None:
        if text:
            names = [*self.config.teams, PERSONAL, "个人"]
            name, question = _chosen(arrival, text, names, self._teams_for(arrival), "team")
            self._bind_team(arrival, name if name in self.config.teams else PERSONAL)
            self._ask(arrival, message, question)
        else:
            teams = self._teams_for(arrival)
            _offer(
                arrival,
                "scope",
                teams,
                arrival.binding[1] or PERSONAL,
                [f"- {literal(team)}" for team in teams],
            )

    def tap_env(self, arrival: Arrival, _: Tap, subject: str) -> None:
        self._bind_environment(arrival, tapped(arrival, subject, self.environments))

    def tap_scope(self, arrival: Arrival, _: Tap, subject: str) -> None:
        self._bind_team(arrival, tapped(arrival, subject, [*self.config.teams, PERSONAL]))

    def require_rebinding(self, arrival: Arrival) -> None:
        environment = arrival.binding[0]
        if (
            arrival.session
            and self.session_hooks.profile(arrival.session).protected
            and not arrival.person.responds
        ):
            raise NeedsResponder("binding.protected")
        person, owner = arrival.person, self.environments.owner_of(environment)
        # Whoever may choose an environment may leave it again, but moves nobody else's session.
        session = arrival.session
        is_own = session.creator in arrival.directory.keys(person) if session else True
        if not (rights.may_rebind(person, owner) or (is_own and rights.may_use_tools(person, owner))):
            raise NeedsResponder("binding.responders_only", environment=environment)

    def _ask(self, arrival: Arrival, message: Message, question: str) -> None:
        if question:
            self.put_question(arrival, message.model_copy(update={"text": question, "place": arrival.place}))

    def _bind_environment(self, arrival: Arrival, name: str) -> None:
        environment = self.environments[name]
        if not rights.may_bind_environment(arrival.person, environment.team):
            raise NeedsAccess("binding.not_your_environment", environment=name, team=environment.team)
        notes = (
            [arrival.text("binding.problem", environment=name, problem=environment.problem)]
            if environment.problem
            else []
        )
        self._rebind(arrival, name, environment.team or arrival.binding[1], notes)

    def _bind_team(self, arrival: Arrival, name: str) -> None:
        team, environment, notes = None if name == PERSONAL else name, arrival.binding[0], []
        if not rights.may_bind_team(arrival.person, team):
            raise NeedsAccess("binding.not_your_team", team=team)
        if (owner := self.environments.owner_of(environment)) not in (None, team):
            notes.append(arrival.text("binding.gave_up", environment=environment, team=owner))
            environment = self.config.default_environment
        self._rebind(arrival, environment, team, notes)

    def _rebind(self, arrival: Arrival, environment: str, team: str | None, notes: list[Markdown]) -> None:
        tx, place = (arrival.tx, arrival.place)
        if _is_fixed(arrival):
            raise Refused("binding.fixed")
        self.require_rebinding(arrival)
        session = arrival.session or arrival.begin_session()
        if (session.environment, session.team) != (environment, team):
            turn = self.turns.current_turn(tx, session)
            session.environment, session.team = environment, team
            if not session.last_seq:
                session.first_team = team
            audit.note_binding(tx, session, f"{place.platform}:{place.chat}", arrival.person)
            if turn:
                notes.append(arrival.text("binding.turn_stays", environment=turn.start.environment))
                if approvals := [asked for asked in turn.open_asks if asked.needs_approver]:
                    self.turns.resolve_asks(
                        tx,
                        session,
                        turn,
                        *(AskResolved(ask=a.id, outcome="void", by=arrival.person) for a in approvals),
                    )
                    notes.append(arrival.text("binding.voided"))
            if sessions.queued(tx, session):
                notes.append(arrival.text("binding.queue_moves"))
        if arrival.platform.capabilities.threads and not (
            place.thread or place.direct or self.session_hooks.profile(session).mirrored
        ):
            notes.append(arrival.text("binding.chat_default"))
        # For everyone in the chat, also when it answers a tap.
        lines = [described(arrival), *notes]
        footer = strings.plain(arrival.language, "binding.set_by", name=arrival.person.name)
        card = Card(language=arrival.language, body="\n\n".join(lines), footer=footer)
        arrival.show(
            card, name=f"reply:{arrival.row.id}:bound"
        )  # a refusal of its question is another message

    def _environments_for(self, arrival: Arrival) -> list[str]:
        environments = self.environments
        return [
            name
            for name, each in environments.items()
            if rights.may_bind_environment(arrival.person, each.team)
        ]

    def _teams_for(self, arrival: Arrival) -> list[str]:
        return [
            *(team for team in self.config.teams if rights.may_bind_team(arrival.person, team)),
            PERSONAL,
        ]


def described(arrival: Arrival) -> Markdown:
    environment, team = arrival.binding
    none, personal = arrival.text("commands.none"), arrival.text("binding.personal")
    return arrival.text("binding.current", environment=environment or none, team=team or personal)


def _offer(arrival: Arrival, command: str, names: list[str], current: str, lines: list[str]) -> None:
    if _is_fixed(arrival):
        arrival.reply(f"{described(arrival)}\n\n{arrival.text('binding.fixed')}")
        return
    buttons = choices(arrival, command, [name for name in names if name != current])
    how = arrival.text(f"binding.choose_{command}" if buttons else "binding.no_other")
    body = "\n\n".join(filter(None, [described(arrival), how, "\n".join(lines)]))
    arrival.show(Card(language=arrival.language, body=body, buttons=buttons[:MOST_BUTTONS]))


def choices(arrival: Arrival, command: str, names: Iterable[str]) -> tuple[Button, ...]:
    return tuple(
        Button(
            label=one_line(name, 40),
            action=f"{command}:{arrival.row.id}:{digest_of(name)}",
            typed=f"/{command} {name}",
        )
        for name in names
    )


def how_to_set_default(arrival: Arrival) -> str:
    can = arrival.platform.capabilities
    if can.session_pages:
        return ""
    if can.slash_command:
        return arrival.text("binding.default_by_slash", command=Markdown(can.slash_command))
    return arrival.text("binding.default_by_word" if can.threads else "binding.default_is_chat")


def _is_fixed(arrival: Arrival) -> bool:
    return bool(arrival.session and arrival.session.entry_kind != "im")


def tapped(arrival: Arrival, subject: str, names: Iterable[str]) -> str:
    command_id, _, digest = subject.partition(":")
    name = next((name for name in names if digest_of(name) == digest), None)
    if name is None:
        raise Refused("commands.unknown_button")
    arrival.return_to(command_id)
    return name


def _chosen(
    arrival: Arrival, text: str, names: Collection[str], offered: list[str], what: str
) -> tuple[str, str]:
    """The name, and the question after it. After the word `default`, the choice is for the whole chat."""
    default = syntax.leading_name(text, DEFAULT)
    if default and (found := syntax.leading_name(default[1], names)):
        if arrival.place.thread and not arrival.place.direct:
            arrival.relocate(arrival.place.model_copy(update={"thread": ""}))
        return found
    if found := syntax.leading_name(text, names):
        return found
    typed = (default and default[1]) or text
    raise Invalid(
        f"binding.no_such_{what}", name=one_line(typed.split()[0], 60), names=", ".join(offered) or "-"
    )


def digest_of(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]
