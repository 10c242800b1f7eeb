"""Posting a turn's cards to its chat, and to the other chats of its session."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from core.contracts.cards import Card, Link, Tone
from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.platform import Capabilities
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.sessions import records as sessions
from core.sessions import turn_cards
from core.sessions.ask_cards import AskCard
from core.sessions.events import (
    AlwaysAllowPending,
    AnyEvent,
    AskOpened,
    AskResolved,
    ModelReplied,
    ToolFinished,
)
from core.sessions.hooks import AllSessionHooks, SessionHooks
from core.sessions.turn import Turn, needs_team
from core.store.database import Transaction
from core.store.tables import InboxMessage, Session
from core.text.claims import citations
from core.text.formats import one_line
from core.text.markdown import link, literal
from core.text.strings import Markdown, strings


@dataclass(frozen=True)
class Destination:
    place: Place
    is_origin: bool = False


@dataclass(frozen=True, eq=False)
class CardPoster:
    config: Config
    platforms: Platforms
    outbox: Outbox
    session_hooks: AllSessionHooks

    def show_turn(self, tx: Transaction, session: Session, turn: Turn, now: float) -> None:
        if session.parent:
            return
        has_lead = bool(self.session_hooks.lead(session, turn))
        unasked = turn.start.message.place.platform not in self.platforms
        for destination in self._destinations(tx, session, turn.start.message.place):
            can = self.platforms[destination.place.platform].capabilities
            if destination.is_origin or unasked:
                is_receipt = (
                    destination.is_origin and not can.receipts and turn.start.message.purpose != "news"
                )
                cards = turn_cards.of_turn(
                    turn, session.language, self.config, now, at_once=is_receipt, has_lead=has_lead
                )
            else:
                cards = (
                    _mirrored(turn, session, has_lead) if self.session_hooks.profile(session).mirrored else {}
                )
            if turn.end and any(map(needs_team, turn.all(ToolFinished))):
                url = Markdown(f"{self.config.session_url(session.id)}#carry")
                offer = strings.markdown(session.language, "asks.carry", url=url)
                cards[f"carry:{turn.id}"] = Card(language=session.language, body=offer)
            for hooks in self.session_hooks if turn.end else ():
                cards |= hooks.closing_cards(session, turn)
            for name, card in cards.items():
                self._put(tx, session, turn, destination, name, card)

    def show_event(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        """For the events that have a message of their own."""
        origin = turn.start.message.place
        if isinstance(event, AskOpened | AlwaysAllowPending | AskResolved) and not session.parent:
            asked = event if isinstance(event, AskOpened) else turn.ask(event.ask)
            for destination in self._destinations(tx, session, origin, hearing=True):
                if event is asked:  # wherever it can be answered, its grounds can be read
                    self._show_commentary(tx, session, turn, destination)
                pings = self.platforms.pings(destination.place, asked.answerers if asked.pinged else ())
                can = self.platforms[destination.place.platform].capabilities
                ask = AskCard(turn, asked, session.language, can, pings, self.config.timezone)
                self._put(tx, session, turn, destination, f"ask:{asked.id}", ask.build())
        elif isinstance(event, ModelReplied) and event in turn.commentary and not session.parent:
            for destination in self._destinations(tx, session, origin):
                if destination.is_origin or origin.platform not in self.platforms:
                    self._show_commentary(tx, session, turn, destination)
        elif isinstance(event, ToolFinished) and event.unknown:
            notice = turn_cards.unknown_outcome(turn, event.call, session.language)
            root = sessions.lock(tx, session.root) if session.root else session
            for destination in self._destinations(tx, root, origin):
                self._put(tx, root, turn, destination, f"unknown:{turn.id}:{session.last_seq}", notice)

    def _show_commentary(
        self, tx: Transaction, session: Session, turn: Turn, destination: Destination
    ) -> None:
        """The text that came with the latest reply's calls."""
        if (replied := turn.last(ModelReplied)) and replied in turn.commentary:
            body = self.session_hooks.checked_text(session, turn, replied.reply.text.strip())
            card = Card(language=session.language, body=body)
            self._put(tx, session, turn, destination, f"said:{turn.id}:{replied.seq}", card)

    def show_cards(
        self,
        tx: Transaction,
        session: Session,
        turn: Turn,
        cards_for: Callable[[Capabilities], Mapping[str, Card]],
    ) -> None:
        """More messages about the turn, by name, wherever it is shown."""
        for destination in self._destinations(tx, session, turn.start.message.place):
            for name, card in cards_for(self.platforms[destination.place.platform].capabilities).items():
                self._put(tx, session, turn, destination, name, card)

    def show_notice(self, tx: Transaction, session: Session, origin: Place, name: str, card: Card) -> None:
        """Wherever a turn from that place would be shown."""
        profile = self.session_hooks.profile(session)
        card = _labelled(card, profile.label)
        for destination in self._destinations(tx, session, origin):
            self.outbox.put(
                tx, destination.place, name, card, thread_for=session.id if profile.shared else None
            )

    def _destinations(
        self, tx: Transaction, session: Session, origin: Place, *, hearing: bool = False
    ) -> list[Destination]:
        destinations = [Destination(origin, is_origin=True)] if origin.platform in self.platforms else []
        others = [] if origin.only_here else self.session_hooks.chats(tx, session, hearing=hearing)
        destinations += [
            Destination(place)
            for place in others
            if (place.platform, place.chat) != (origin.platform, origin.chat)
        ]
        return [destination for destination in destinations if not self.platforms.is_page(destination.place)]

    def _put(
        self, tx: Transaction, session: Session, turn: Turn, destination: Destination, name: str, card: Card
    ) -> None:
        if any(hooks.holds_back(turn, card) for hooks in self.session_hooks):
            return
        profile = self.session_hooks.profile(session)
        card = _labelled(card, profile.label)
        if card.kind in ("answer", "progress"):
            card = card.model_copy(update={"body": self.session_hooks.checked_text(session, turn, card.body)})
            card = card.led_by(self.session_hooks.lead(session, turn))
        if card.kind != "notice":
            label = strings.plain(session.language, "turn.open_session")
            card = card.model_copy(
                update={"link": Link(label=label, url=self.config.session_url(session.id))}
            )
        token = turn.start.message.reply_token if destination.is_origin else ""
        self.outbox.put(
            tx,
            destination.place,
            name,
            card,
            reply_token=token,
            thread_for=session.id if profile.shared else None,
        )

    def is_shown_in(self, tx: Transaction, session_id: str, turn_id: str, place: Place) -> bool:
        """Whether the turn's cards stand in that chat, so that a tap or a code from there can be for it."""
        if self.platforms.is_page(place):
            return place.chat == session_id
        chats = self.session_hooks.chats(tx, tx.get_one(Session, session_id))
        return bool(tx.row(InboxMessage, id=turn_id, platform=place.platform, chat=place.chat)) or any(
            (each.platform, each.chat) == (place.platform, place.chat) for each in chats
        )

    def tell(
        self, tx: Transaction, session: Session, origin: Place, name: str, body: str, tone: Tone = "plain"
    ) -> None:
        root = sessions.lock(tx, session.root) if session.root else session
        card = Card(language=root.language, body=body, tone=tone)
        self.show_notice(tx, root, origin, name, card)
        if self.platforms.is_page(origin) and root.audience != "nobody":
            self.outbox.put(tx, origin, name, card)


def _mirrored(turn: Turn, session: Session, has_lead: bool) -> dict[str, Card]:
    """A room that did not see the question gets it with the answer, and no progress."""
    if turn.end is None or (turn.was_replaced and not has_lead) or turn.start.message.purpose == "compact":
        return {}
    answer, start = turn_cards.ending(turn, turn.end, session.language), turn.start
    if start.message.purpose == "news":
        return {f"answer:{turn.id}": answer}
    question = strings.markdown(
        session.language,
        "turn.asked_elsewhere",
        name=start.author.name,
        text=one_line(start.message.text, 300),
    )
    return {f"answer:{turn.id}": answer.model_copy(update={"body": f"> {question}\n\n{answer.body}"})}


def _labelled(card: Card, name: str) -> Card:
    if not name:
        return card
    if card.kind == "folded":
        return card.model_copy(update={"body": f"{literal(name)} · {card.body}"})
    changes = {
        "title": " · ".join(filter(None, [name, card.title])),
        "summary": card.summary and f"{name} · {card.summary}",
    }
    return card.model_copy(update=changes)


@dataclass(frozen=True, eq=False)
class CitationLinks(SessionHooks):
    """Each citation in the model's text leads to its result."""

    config: Config
    session_hooks: AllSessionHooks

    def checked_text(self, session: Session, turn: Turn, text: str) -> str:
        def shown(number: int) -> str:
            if not 1 <= number <= session.results:
                return literal(strings.plain(session.language, "claims.no_result", ref=f"T{number}"))
            page = self.session_hooks.profile(session).page or self.config.session_url(session.id)
            return link(f"[T{number}]", f"{page}#T{number}")

        return citations.replaced(text, shown) if turn.cites_results else text
