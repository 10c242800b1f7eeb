"""What a person sends to a session from its page. It is handled like a message from a chat."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from core.contracts.config import Config
from core.contracts.messages import Message, Quote, Sender, Tap, Upload
from core.contracts.values import Invalid, NotFound, Refused, TooLarge, Value
from core.delivery.platforms import Platforms
from core.intake.inbox import Intake
from core.plugin import ViewHooks
from core.sessions import records as sessions
from core.sessions.access import Viewer
from core.sessions.turns import Turns
from core.store.tables import Ask, InboxMessage, Session
from core.text import syntax
from core.text.formats import new_id
from core.text.redaction import Redactor

QueueResult = Literal["removed", "edited", "consumed", "forbidden"]


class Receipt(Value):
    session_id: str
    invocation_id: str
    queued: bool  # as a turn of its own; a command or an answer to an ask is dealt with at once
    notice: str = ""


class SessionRequest:
    """One request to one session, which is locked."""

    def __init__(
        self,
        config: Config,
        redactor: Redactor,
        platforms: Platforms,
        view_hooks: Sequence[ViewHooks],
        viewer: Viewer,
        intake: Intake,
        session_id: str,
        request_id: str | None,
        request: str,
    ) -> None:
        """`request` is its whole content, which a retry with the same id must match."""
        self._config = config
        self._redactor = redactor
        self._platforms = platforms
        self._view_hooks = view_hooks
        self.viewer, self.session = viewer, viewer.to_join(session_id)
        self._intake = intake
        self._place = self._platforms.page(session_id)
        key, name = viewer.person.key, viewer.person.name
        self._sender = Sender(id=key, name=name, standing="internal", signed_in_as=key)
        # With the person's key, so that two people can use the same request id.
        self._id = f"{key}:{request_id or new_id('r')}"
        said = self._redactor.redact(request[: 2 * self._config.limits.message_chars + 1000])
        self._digest = hashlib.sha256(said.encode()).hexdigest()
        for hooks in self._view_hooks:
            hooks.joining(viewer, self.session)

    def repeated(self) -> Receipt | None:
        """The receipt of an earlier try of this request."""
        if (
            row := self.viewer.tx.row(
                InboxMessage, platform=self._place.platform, chat=self._place.chat, origin_id=self._id
            )
        ) is None:
            return None
        if row.inbound is None or row.inbound.request != self._digest:
            raise Refused("console.reused_request")
        return self._receipt(row)

    def send(
        self,
        text: str,
        attached: tuple[Quote, ...] = (),
        files: tuple[Upload, ...] = (),
        *,
        typed: bool = True,
    ) -> Receipt:
        """The reply to a `typed` command is shown on the page. Any other comes back in the receipt."""
        command = syntax.parse(text) if typed else None
        receipt = self._submit(self._message(text, attached, files), may_toast=not command)
        if command and not self.session.title:  # until its first question
            self.session.title = f"/{command.name}"
        return receipt

    def put(self, text: str, attached: tuple[Quote, ...], files: tuple[Upload, ...]) -> Receipt:
        """Queue it as a question, whatever it says: an old "allow" must not decide on today's change."""
        return self._submit(self._message(text, attached, files), may_toast=True, is_question=True)

    def tap(self, action: str, values: dict[str, list[str]]) -> Receipt:
        tap = Tap(id=self._id, place=self._place, sender=self._sender, action=action, values=values)
        return self._submit(tap, may_toast=True)

    def ask(self, ask_id: str) -> Ask:
        if not (rows := self.viewer.tx.rows(Ask, id=ask_id, session_id=self.session.id)):
            raise NotFound("console.no_ask")
        return rows[0]

    def _message(self, text: str, attached: tuple[Quote, ...], files: tuple[Upload, ...]) -> Message:
        return Message(
            id=self._id, place=self._place, sender=self._sender, text=text, attached=attached, files=files
        )

    def _submit(self, inbound: Message | Tap, *, may_toast: bool, is_question: bool = False) -> Receipt:
        if receipt := self.repeated():
            return receipt
        row, notice = self._intake.submit(
            self.viewer.tx, inbound, may_toast=may_toast, is_question=is_question
        )
        row.inbound = row.inbound and row.inbound.model_copy(update={"request": self._digest})
        return self._receipt(row, notice)

    def _receipt(self, row: InboxMessage, notice: str = "") -> Receipt:
        queued = row.state in ("queued", "taken", "cancelled")
        return Receipt(session_id=self.session.id, invocation_id=row.id, queued=queued, notice=notice)


@dataclass(frozen=True, eq=False)
class QueueEditor:
    config: Config
    redactor: Redactor
    platforms: Platforms
    turns: Turns

    def withdraw(self, viewer: Viewer, session: Session, invocation_id: str) -> QueueResult:
        row, obstacle = self._queued(viewer, session, invocation_id)
        if obstacle is None:
            viewer.tx.change(InboxMessage, {"id": row.id}, state="cancelled")
        return obstacle or "removed"

    def edit(self, viewer: Viewer, session: Session, invocation_id: str, text: str) -> QueueResult:
        """It keeps its place in the queue."""
        self.require_question(viewer, text)
        row, obstacle = self._queued(viewer, session, invocation_id)
        if obstacle is None:
            edited = {"text": self.redactor.redact(text).strip()}
            row.inbound = row.message.model_copy(update=edited)
        return obstacle or "edited"

    def clear(self, viewer: Viewer, session: Session) -> tuple[int, int]:
        """Withdraw all their own. Returns how many went, and how many of other people's stay."""
        self.turns.current_turn(viewer.tx, session)
        written = [row for row in sessions.queued(viewer.tx, session) if row.message.purpose != "news"]
        results = [self.withdraw(viewer, session, row.id) for row in written]
        return results.count("removed"), results.count("forbidden")

    def require_question(self, viewer: Viewer, text: str) -> None:
        if len(text) > (most := self.config.limits.message_chars):
            raise TooLarge("intake.too_long", most=f"{most:,}")
        if syntax.parse(text):
            raise Invalid("console.not_a_question")

    def _queued(
        self, viewer: Viewer, session: Session, invocation_id: str
    ) -> tuple[InboxMessage, QueueResult | None]:
        """The message, and what keeps this person from changing it."""
        self.turns.current_turn(viewer.tx, session)
        tx, page = viewer.tx, self.platforms.page(session.id)
        rows = tx.rows(InboxMessage, id=invocation_id, session_id=session.id) or tx.rows(
            InboxMessage, id=invocation_id, platform=page.platform, chat=page.chat
        )
        if not rows:
            raise NotFound("console.no_message")
        (row,) = rows
        is_news = isinstance(row.inbound, Message) and row.inbound.purpose == "news"
        if row.author is None or row.author.key not in viewer.keys or is_news:
            return row, "forbidden"
        return row, None if row.state == "queued" else "removed" if row.state == "cancelled" else "consumed"
