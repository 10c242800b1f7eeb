"""An incident that is like an earlier one: saying so, and proposing the earlier fix again."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col

from core.contracts.cards import Button, Card
from core.contracts.config import Config
from core.contracts.messages import Message, Place, Quote, Sender, Tap
from core.contracts.people import Directory, Person
from core.contracts.questions import Change
from core.contracts.tools import Environments
from core.contracts.values import NeedsAccess, Refused
from core.features.history import words
from core.features.history.similar import Repeat
from core.features.history.tables import PastIncident
from core.features.incidents import cards, readers, verdict
from core.features.incidents.agent import alert_author
from core.features.incidents.arguments import meant, named, require_responder
from core.features.incidents.records import INCIDENT, label
from core.features.incidents.tables import Incident, Room, Watch
from core.intake.arrival import Arrival
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.events import TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Ask, InboxMessage, Session
from core.text.formats import listed, new_id
from core.text.strings import Language, strings

FIX = "fix"  # begins the id of a turn that proposes an earlier fix, and stands for an unasked one's platform


@dataclass(frozen=True, eq=False)
class Repeats:
    config: Config
    directory: Directory
    environments: Environments
    session_hooks: AllSessionHooks
    turns: Turns

    def find(self, tx: Transaction, number: int, places: Sequence[Place]) -> Repeat | None:
        """If all those places may be told of it."""
        new = tx.row(PastIncident, incident_id=number)
        old = tx.row(PastIncident, incident_id=new.like_id) if new and new.like_id else None
        if not (new and old and readers.may_tell(tx, self.directory, old.incident_id, places)):
            return None
        judged = tx.value(Watch, "outcome", incident_id=old.incident_id)
        did_not_help = not old.confirmed_at and verdict.TONES.get(judged) == "bad"
        return Repeat(new, old, tx.get_one(Incident, old.incident_id), did_not_help)

    def addition(
        self, tx: Transaction, incident: Incident, session: Session, place: Place, language: Language
    ) -> Card | None:
        if (repeat := self.find(tx, incident.id, [place])) is None:
            return None
        body, buttons = words.like(repeat, self.config, language), tuple[Button, ...]()
        is_open = incident.state == "open"
        is_offered = is_open and repeat.commands and not (repeat.stale_names or _is_proposed(tx, session))
        rooms = self.session_hooks.chats(tx, session) if is_offered else ()
        if is_offered and readers.may_tell(tx, self.directory, repeat.earlier.id, rooms):
            name = strings.plain(language, "history.button_fix")
            buttons = (Button(label=name, action=f"fix:{incident.id}", typed=f"/fix {label(incident.id)}"),)
        summary = strings.plain(language, "history.like", incident=label(repeat.earlier.id))
        return Card(body=body, buttons=buttons, summary=summary * is_open, repeats_whole=is_open)

    def everywhere(self, tx: Transaction, session: Session, *more: Place) -> Repeat | None:
        """For what reaches all of the incident's rooms, as approvals and the agent's words do."""
        places = [*self.session_hooks.chats(tx, session), *more]
        return self.find(tx, session.incident, places) if session.incident else None

    def propose_unasked(self, tx: Transaction, incident: Incident, session: Session) -> None:
        """Opens the approval of a strong match's fix, once. The diagnosis runs beside it, as a side turn."""
        if not incident.moved or incident.unmade_rooms or incident.adopting or session.turn_id:
            return
        author, id = alert_author(incident), f"{FIX}_{session.id.partition('_')[2]}"
        try:
            repeat = self._repeatable(tx, incident, session, author, session.language)
        except Refused:
            return
        owner = self.environments.owner_of(session.environment)
        if not (
            repeat.is_strong and any(rights.may_approve(each, owner) for each in self.directory.listed())
        ):
            return
        was_asked = tx.exists(Ask, col(Ask.session_id) == session.id) or tx.row(InboxMessage, id=id)
        if was_asked or sessions.has_queued(tx, session):  # people or the agent are at it already
            return
        assert repeat.old.confirmed_by
        values = {"incident": label(repeat.earlier.id), "name": repeat.old.confirmed_by.name}
        message = Message(
            id=id,
            place=Place(platform=FIX, chat=label(incident.id)),
            sender=Sender(id=FIX),
            text=strings.plain(session.language, "history.request_unasked", **values),
            attached=_attached(repeat.commands),
            purpose="change",
        )
        self.turns.queue_own(tx, session, message, author)

    def fix(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_responder(arrival)
        incident, session, rest = meant(arrival, argument, "fix")
        if rest.strip():
            raise Refused("history.fix_usage")
        self._propose(arrival, incident, session)

    def tap_fix(self, arrival: Arrival, _: Tap, number: str) -> None:
        require_responder(arrival)
        self._propose(arrival, *named(arrival, number))

    def _repeatable(
        self,
        tx: Transaction,
        incident: Incident,
        session: Session,
        by: Person,
        language: Language,
        *more: Place,
    ) -> Repeat:
        """The one whose fix this person may propose. Raises `Refused`, with the reason, if there is none."""
        number = label(incident.id)
        if incident.state != "open":
            raise Refused("history.not_open", incident=number)
        repeat = self.everywhere(tx, session, *more)
        if not (repeat and (commands := repeat.commands)):
            raise Refused("history.nothing_to_repeat", incident=number)
        if names := repeat.stale_names:
            raise Refused("history.stale", names=listed(names, 3, language))
        if (environment := commands[0].environment) != session.environment:
            raise Refused("history.elsewhere", environment=environment)
        if not rights.may_use_tools(by, owner := self.environments.owner_of(environment)):
            raise NeedsAccess("history.barred", environment=environment, team=owner)
        return repeat

    def _propose(self, arrival: Arrival, incident: Incident, session: Session) -> None:
        tx, here = arrival.tx, arrival.place
        repeat = self._repeatable(tx, incident, session, arrival.person, arrival.language, here)
        turn = self.turns.current_turn(tx, session)
        asked = [each.subject for each in turn.open_asks] if turn else []
        if _is_proposed(tx, session) or list(repeat.commands) == asked:
            raise Refused("history.proposed_already")
        is_busy = turn and (turn.open_asks or turn.running_calls or turn.subagents)
        if turn and turn.start.message.place.platform == INCIDENT and not is_busy:
            # A diagnosis that nobody asked for must not hold up what a responder has asked for.
            self.turns.cut_short(tx, session, turn, [TurnEnded(outcome="stopped", by=arrival.person)])
        elif turn:
            arrival.say("history.queued")
        is_room = tx.rows(Room, incident_id=incident.id, platform=here.platform, chat=here.chat)
        is_elsewhere = not is_room and arrival.platforms.is_page(here)
        message = Message(
            id=new_id(FIX),
            place=arrival.platforms.page(session.id) if is_elsewhere else here,
            sender=arrival.inbound.sender,
            text=strings.plain(session.language, "history.request", incident=label(repeat.earlier.id)),
            attached=_attached(repeat.commands),
            reply_token=arrival.inbound.reply_token,
            purpose="change",
        )
        self.turns.queue_own(tx, session, message, arrival.person)
        if is_elsewhere:
            arrival.say("incidents.has_page", incident=cards.linked(incident, self.config))


def _is_proposed(tx: Transaction, session: Session) -> bool:
    ids = [session.turn_id or "", *(row.id for row in sessions.queued(tx, session))]
    return any(id.startswith(FIX) for id in ids)


def _attached(commands: Sequence[Change]) -> tuple[Quote, ...]:
    return tuple(Quote(author=each.environment, text=each.command) for each in commands)
