"""One stored message or tap, while the transaction that deals with it is open."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from core.contracts.cards import Card, Tone
from core.contracts.config import Config
from core.contracts.messages import Message, Place, Tap
from core.contracts.people import Directory, Person
from core.contracts.platform import Platform
from core.contracts.values import Refused
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.intake.hooks import Found, IntakeHooks
from core.sessions import records as sessions
from core.store.database import Transaction
from core.store.tables import InboxMessage, Session
from core.text.formats import new_id
from core.text.markdown import plain_text
from core.text.strings import Language, Markdown, strings

SlowReply = Callable[[], Awaitable[Callable[["Arrival"], None]]]
"""Does the slow work, and returns what replies with its result in a new transaction."""


@dataclass
class Arrival:
    config: Config
    directory: Directory
    platforms: Platforms
    outbox: Outbox
    intake_hooks: Sequence[IntakeHooks]
    tx: Transaction
    row: InboxMessage
    inbound: Message | Tap
    may_toast: bool  # a reply goes to the sender alone, with the acknowledgement
    is_question: bool = False  # for the agent, even if it reads like a command, a decision or an answer
    toast: str = ""
    slow_reply: SlowReply | None = None
    released: Sequence[str] = ()  # held messages that can now be dealt with

    @cached_property
    def person(self) -> Person:
        if self.inbound.sender.standing is None:  # the look-up never got an answer
            raise Refused("intake.outage")
        return self.directory.admit(self.inbound.sender, self.place)

    @cached_property
    def session(self) -> Session | None:
        return self._found.session

    @property
    def session_dealt_with(self) -> Session | None:
        """`session`, if anything has needed it."""
        return vars(self).get("session")

    @property
    def ask_which(self) -> Callable[["Arrival"], None] | None:
        """If it could equally be for several sessions."""
        return self._found.ask_which

    @cached_property
    def _found(self) -> Found:
        return self._find()

    def _find(self) -> Found:
        if self.platforms.is_page(self.place):
            return Found(sessions.lock(self.tx, self.place.chat))
        found = Found(sessions.bound_to(self.tx, self.place))
        for hooks in self.intake_hooks:
            found = hooks.find_session(self.tx, self.inbound, found)
        return found

    @property
    def place(self) -> Place:
        return self.inbound.place

    @property
    def platform(self) -> Platform:
        return self.platforms[self.place.platform]

    @property
    def language(self) -> Language:
        return self.session.language if self.session else self.config.language

    @property
    def binding(self) -> tuple[str, str | None]:
        """The environment and team that a question here would get."""
        if self.session:
            return self.session.environment, self.session.team
        return sessions.chat_default(self.config, self.tx, self.place)

    def begin_session(self) -> Session:
        """A fresh session for this place, in the stead of any that it had, and bound as that was."""
        (environment, team), replaced = self.binding, self.session
        session = Session(
            id=new_id("s"),
            entry_kind="im",
            creator=self.person.key,
            audience="creator" if self.place.direct else "group",
            language=self.config.language,
            environment=environment,
            team=team,
            first_team=team,
            asker=replaced.asker if replaced else None,
        )
        self.tx.add(session)
        sessions.bind(self.tx, self.place, session)
        self.session = session
        for hooks in self.intake_hooks:
            hooks.session_started(self, replaced)
        return session

    def relocate(self, place: Place) -> None:
        """Go on as if it had come from this other place in the same chat."""
        self.inbound = self.inbound.model_copy(update={"place": place})
        self.session = self._find().session

    def return_to(self, command_id: str) -> None:
        """For a button that names the command that drew it, since a tap may not say which thread it is in."""
        rows = self.tx.rows(InboxMessage, id=command_id, platform=self.place.platform, chat=self.place.chat)
        if not rows or not isinstance(rows[0].inbound, Message):  # a deleted session's are blank
            raise Refused("commands.unknown_button")
        self.relocate(rows[0].message.place)

    def refuse(self, refusal: Refused, *, name: str = "", quietly: bool = False) -> None:
        """A request from a page is still open, so it fails as a whole, with this reason."""
        if self.platforms.is_page(self.place):
            raise refusal
        self.row.state = "refused"
        if not quietly and not any(hooks.refusing(self, refusal) for hooks in self.intake_hooks):
            self.reply(self.text(refusal.key, **refusal.values), name=name)

    def receipt(self) -> None:
        if isinstance(self.inbound, Message) and self.platform.capabilities.receipts:
            self.outbox.receipt(self.tx, self.inbound)

    def text(self, key: str, /, **values: object) -> Markdown:
        return strings.markdown(self.language, key, **values)

    def say(self, key: str, /, **values: object) -> None:
        self.reply(self.text(key, **values))

    def reply(self, body: str, *, name: str = "", tone: Tone = "plain") -> None:
        """Answer the sender. A `name` that was used here before posts nothing new."""
        is_tap = isinstance(self.inbound, Tap)
        if self.may_toast:
            self.toast = plain_text(body)
        else:
            card = Card(language=self.language, body=body, tone=tone)
            self.show(card, name=name, only_for=self.inbound.sender.id if is_tap else "")

    def show(self, card: Card, *, name: str = "", only_for: str = "") -> None:
        name, token = name or f"reply:{self.row.id}", self.inbound.reply_token
        self.outbox.put(self.tx, self.place, name, card, reply_token=token, only_for=only_for)

    def show_later(self, make: SlowReply) -> None:
        """For a reply that needs slow work. Until it is stored, a restart deals with the message anew."""
        self.row.state, self.slow_reply = "parked", make
