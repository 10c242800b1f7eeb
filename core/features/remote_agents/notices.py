"""What the chat is told of a remote agent's turn, apart from its live card, questions and answer."""

from dataclasses import dataclass

from core.contracts.people import Person
from core.features.remote_agents.access import RemoteAccess
from core.sessions.events import (
    AnyEvent,
    AskResolved,
    FilesAttached,
    ModelReplied,
    RemoteProgress,
    Steered,
    SteeringSent,
    TurnEnded,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import one_line
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class RemoteNotices:
    session_hooks: AllSessionHooks
    access: RemoteAccess
    poster: CardPoster

    def show_event(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if body := self._of_event(session, turn, event):
            self.poster.tell(tx, session, turn.start.message.place, f"outside:{turn.id}:{event.seq}", body)

    def _of_event(self, session: Session, turn: Turn, event: AnyEvent) -> str:
        def text(key: str, /, **values: object) -> str:
            return strings.markdown(session.language, key, agent=turn.start.agent, **values)

        def withheld(person: Person) -> str:
            if person.automatic or not (refused := self.access.refusal_in(turn, person)):
                return ""
            why = strings.markdown(session.language, refused.key, **refused.values)
            return text("remote.withheld", name=person.name, why=why)

        def interim(replied: ModelReplied) -> str:
            said = self.session_hooks.checked_text(session, turn, replied.reply.text)
            return said and f"{text('turn.from_remote_agent')}\n\n{said}"

        match event:
            case RemoteProgress() if len(turn.all(RemoteProgress)) == 1 and (
                attached := turn.last(FilesAttached)
            ):
                read = [each for each in attached.files if not each.problem]  # the others have their own card
                kept = {
                    "remote.images_kept": [each.name for each in read if each.is_image],
                    "remote.files_cut": [each.name for each in read if each.is_cut],
                }
                return "\n\n".join(
                    text(key, names=one_line(", ".join(names), 300)) for key, names in kept.items() if names
                )
            case ModelReplied() if event.reply.calls:
                return interim(event)
            case SteeringSent() if (
                event.steers and (replied := turn.last(ModelReplied)) and not replied.reply.calls
            ):
                return interim(replied)
            case Steered() if not event.author.automatic:
                return withheld(event.author) or text("remote.steer_waits")
            case AskResolved(outcome="answered", by=Person() as person):
                return withheld(person)
            case TurnEnded() if self.access.steers_to_pass(turn):
                return text("remote.steer_unsent")
        return ""
