"""`/agent`: who answers in this session."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.cards import Button, Card
from core.contracts.messages import Message, Tap
from core.contracts.remote_agents import RemoteAgent
from core.contracts.tasks import OWN_AGENT
from core.contracts.values import Refused
from core.features.remote_agents.access import RemoteAccess
from core.intake.arrival import Arrival
from core.intake.commands import binding
from core.intake.commands.binding import BindingCommands
from core.intake.questions import Questions
from core.sessions import audit
from core.sessions import records as sessions
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import read_turn
from core.sessions.turn_cards import remote_buttons
from core.sessions.turns import Turns
from core.store.tables import Event
from core.text.formats import fold, one_line
from core.text.markdown import literal
from core.text.strings import strings

STATES = {
    "ready": "remote.ready",
    "unreachable": "remote.unreachable",
    "incompatible": "remote.incompatible",
}


@dataclass(frozen=True, eq=False)
class AgentCommands:
    agents: Mapping[str, RemoteAgent]
    session_hooks: AllSessionHooks
    access: RemoteAccess
    binding: BindingCommands
    turns: Turns

    def agent(self, arrival: Arrival, _: Message, name: str) -> None:
        if not name:
            self._offer(arrival)
            return
        names = {fold(each): each for each in (*self.agents, OWN_AGENT)}
        if (found := names.get(fold(name).strip("`\"'“”"))) is None:
            raise Refused("remote.no_such", name=one_line(name, 60), names=", ".join(self._choices(arrival)))
        self._bind(arrival, found)

    def tap(self, arrival: Arrival, _: Tap, subject: str) -> None:
        self._bind(arrival, binding.tapped(arrival, subject, [*self.agents, OWN_AGENT]))

    def _bind(self, arrival: Arrival, name: str) -> None:
        tx, place = (arrival.tx, arrival.place)
        if name != OWN_AGENT and (refused := self.access.refusal(name, arrival.person, arrival.binding[0])):
            raise refused
        self.binding.require_rebinding(arrival)
        session, notes = arrival.session or arrival.begin_session(), []
        if (chosen := self.agents.get(name)) and chosen.state != "ready":
            notes.append(arrival.text("remote.not_ready", agent=name, state=_state(arrival, chosen)))
        if _current(arrival) != name:
            if turn := self.turns.current_turn(tx, session):
                notes.append(arrival.text("remote.turn_stays", agent=turn.start.agent or "Sitrep"))
            if sessions.queued(tx, session):
                notes.append(arrival.text("binding.queue_moves"))
            session.agent = None if name == OWN_AGENT else name
            audit.note_session(tx, session, arrival.person, "agent_bound", name)
        outside_threads = arrival.platform.capabilities.threads and not (place.thread or place.direct)
        if chosen and outside_threads and not self.session_hooks.profile(session).mirrored:
            notes.append(arrival.text("remote.not_in_threads"))
        # For everyone in the chat, also when it answers a tap.
        body = "\n\n".join([_described(arrival), *notes])
        footer = strings.plain(arrival.language, "binding.set_by", name=arrival.person.name)
        arrival.show(Card(language=arrival.language, body=body, footer=footer))

    def _offer(self, arrival: Arrival) -> None:
        lines = []
        for name, each in self.agents.items():
            facts = filter(None, [_state(arrival, each), each.team, one_line(each.description, 200)])
            lines.append(f"- **{literal(name)}** · {literal(' · '.join(facts))}")
        buttons = [
            Button(
                label=one_line(name, 40),
                action=f"agent:{arrival.row.id}:{binding.digest_of(name)}",
                typed=f"/agent {name}",
            )
            for name in self._choices(arrival)
            if name != _current(arrival)
        ]
        refusals = filter(
            None, (self.access.refusal(name, arrival.person, arrival.binding[0]) for name in self.agents)
        )
        parts = [
            _described(arrival),
            "\n".join(lines) or arrival.text("remote.none"),
            *dict.fromkeys(arrival.text(refused.key, **refused.values) for refused in refusals),
            arrival.text("remote.choose") if buttons else "",
        ]
        body = "\n\n".join(filter(None, parts))
        arrival.show(
            Card(language=arrival.language, body=body, buttons=tuple(buttons[: binding.MOST_BUTTONS]))
        )

    def _choices(self, arrival: Arrival) -> list[str]:
        others = self.access.open_to(arrival.person, arrival.binding[0])
        return [OWN_AGENT, *(each.name for each in others)]


def _current(arrival: Arrival) -> str:
    return (arrival.session and arrival.session.agent) or OWN_AGENT


def _described(arrival: Arrival) -> str:
    name = _current(arrival)
    return arrival.text("remote.own" if name == OWN_AGENT else "remote.bound", agent=name)


def _state(arrival: Arrival, agent: RemoteAgent) -> str:
    state = strings.plain(arrival.language, STATES[agent.state])
    return f"{state} ({agent.problem})" if agent.problem else state


@dataclass(frozen=True, eq=False)
class AgentButtons:
    """A button under a remote agent's answer sends its label to that agent."""

    access: RemoteAccess
    questions: Questions

    def tap(self, arrival: Arrival, tap: Tap, _: str) -> None:
        """Only while that answer is the last word, so that a late or second tap does nothing."""
        tx, session = arrival.tx, arrival.session
        if session is None or sessions.has_queued(tx, session):
            raise Refused("remote.moved_on")
        starts = select(Event.turn_id).filter_by(session_id=session.id, kind="started", rewound=False)
        if not (latest := tx.exec(starts.order_by(col(Event.seq).desc()).limit(1)).first()):
            raise Refused("remote.moved_on")
        turn = read_turn(tx, latest)
        button = next((each for each in remote_buttons(turn) if each.action == tap.action), None)
        if button is None or session.agent != turn.start.agent:
            raise Refused("remote.moved_on")
        if refused := self.access.refusal_in(turn, arrival.person):
            raise refused
        message = Message(id=tap.id, place=tap.place, sender=tap.sender, text=button.label)
        self.questions.put(arrival, message)
