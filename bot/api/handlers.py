"""The JSON routes. Each docstring is its summary in the OpenAPI description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from bot.api import bodies
from bot.api.table import Call, route, routes_of
from core.console import branching, home, listing, managing, reading
from core.console.branching import Branching
from core.console.entries import Tool
from core.console.messages import QueueEditor, QueueResult, Receipt, SessionRequest
from core.console.reading import Detail, SessionReader
from core.contracts.config import Config
from core.contracts.messages import Quote, Upload
from core.contracts.values import (
    Forbidden,
    Invalid,
    Value,
)
from core.contracts.views import Feedback
from core.delivery.platforms import Platforms
from core.intake.inbox import Intake
from core.plugin import ViewHooks
from core.sessions.access import Viewer
from core.sessions.records import keep_feedback
from core.store.tables import FeedbackRow, Session
from core.text.redaction import Redactor

FEEDBACK_PER_PAGE = 200


class Deleted(Value):
    session_id: str


class Outcome(Value):
    result: QueueResult


class Cleared(Value):
    removed: int
    kept: int  # other people's


class Skills(Value):
    skills: dict[str, str]  # each one's description, by name


class Given(Feedback):
    session_id: str
    person: str
    at: float


class AllFeedback(Value):
    feedback: list[Given]


def _unsupported(name: str, given: Sequence[object]) -> tuple[()]:
    if given:
        raise Invalid("error.invalid", field=name, problem="this gateway does not have that feature")
    return ()


@dataclass
class Attachments:
    """Looks up what a message refers to. Each function is set by the feature that provides that kind."""

    incidents: Callable[[Viewer, Sequence[int]], tuple[Quote, ...]] = lambda _, numbers: _unsupported(
        "incidents", numbers
    )
    files: Callable[[Viewer, Session, Sequence[str]], tuple[Upload, ...]] = lambda _, __, ids: _unsupported(
        "files", ids
    )


@dataclass(frozen=True)
class SessionRoutes:
    config: Config
    redactor: Redactor
    session_reader: SessionReader
    session_list: listing.SessionList
    session_admin: managing.SessionAdmin
    branching: Branching

    @route("session/create")
    def create(self, call: Call, body: bodies.Create) -> Detail:
        """Start a session. Its team, environment and language are then fixed."""
        kind = body.entry_kind if body.entry_kind in ("api", "automation") else "web"
        language = body.language or (call.language if kind == "web" else self.config.language)
        start = managing.Start(kind, language, body.team, body.environment, body.request_id)
        return self.session_reader.detail(
            call, managing.already_created(call, start) or self.session_admin.create(call, start)
        )

    @route("session/fork")
    def fork(self, call: Call, body: bodies.Fork) -> Detail:
        """Start a session with a copy of this one's conversation."""
        source = call.to_read(body.session_id, lock=True)
        kind = "api" if source.entry_kind == "api" else "web"
        start = managing.Start(kind, source.language, body.team, body.environment, body.request_id)
        made = self.branching.fork(call, source, body.invocation_id, start, carry=body.carry)
        return self.session_reader.detail(call, made)

    @route("session/get", mode="read")
    def get(self, call: Call, body: bodies.Of) -> Detail:
        """How a session stands, with its queue."""
        return self.session_reader.detail(call, call.to_read(body.session_id))

    @route("session/list", mode="read")
    def list_sessions(self, call: Call, body: bodies.Listed) -> listing.Listing:
        """The sessions that you may read: your pins, and then the latest first."""
        return self.session_list.page(call, body)

    @route("session/history", mode="read")
    def history(self, call: Call, body: bodies.History) -> Callable[[], reading.Update]:
        """Ten turns of the conversation, and the cursor from which to follow it."""
        return self.session_reader.history(call, call.to_read(body.session_id), body.before).render

    @route("session/result", mode="read")
    def result(self, call: Call, body: bodies.Result) -> Callable[[], Tool]:
        """The tool call that a citation names: 3 for [T3]."""
        return self.session_reader.result(call, call.to_read(body.session_id), body.ref)

    @route("session/rename")
    def rename(self, call: Call, body: bodies.Rename) -> Detail:
        """Give it a title."""
        self.session_admin.rename(call, session := call.to_manage(body.session_id), body.title)
        return self.session_reader.detail(call, session)

    @route("session/archive")
    def archive(self, call: Call, body: bodies.Archive) -> Detail:
        """Take it out of the active list, or put it back. A new message also puts it back."""
        session = call.to_manage(body.session_id)
        session.archived = body.archived
        return self.session_reader.detail(call, session)

    @route("session/pin")
    def pin(self, call: Call, body: bodies.Pin) -> Detail:
        """Pin or unpin it, for yourself."""
        managing.pin(call, session := call.to_join(body.session_id), pinned=body.pinned)
        return self.session_reader.detail(call, session)

    @route("session/read")
    def read(self, call: Call, body: bodies.Of) -> Detail:
        """Clear your unread mark."""
        managing.mark_read(call, session := call.to_join(body.session_id))
        return self.session_reader.detail(call, session)

    @route("session/share")
    def share(self, call: Call, body: bodies.Of) -> Detail:
        """Let anyone signed in who has its `share_url` read and fork it."""
        managing.share(call, session := call.to_manage(body.session_id), shared=True)
        return self.session_reader.detail(call, session)

    @route("session/unshare")
    def unshare(self, call: Call, body: bodies.Of) -> Detail:
        """End its link for good."""
        managing.share(call, session := call.to_manage(body.session_id), shared=False)
        return self.session_reader.detail(call, session)

    @route("session/delete")
    def delete(self, call: Call, body: bodies.Of) -> Deleted:
        """Stop it and erase its conversation. The audit trail stays."""
        self.session_admin.remove(call, call.to_manage(body.session_id))
        return Deleted(session_id=body.session_id)

    @route("feedback/create")
    def rate(self, call: Call, body: bodies.Rate) -> Detail:
        """Say whether a session helped. It replaces what you said before."""
        session, comment = call.to_join(body.session_id), self.redactor.redact(body.comment).strip()
        reasons = tuple(dict.fromkeys(body.reasons))
        keep_feedback(
            call.tx, session, call.person, Feedback(rating=body.rating, reasons=reasons, comment=comment)
        )
        return self.session_reader.detail(call, session)

    @route("feedback/list", mode="read")
    def list_feedback(self, call: Call, body: bodies.Earlier) -> AllFeedback:
        """For admins: everyone's feedback, the latest 200 at a time."""
        if call.person.role != "admin":
            raise Forbidden("console.admins_only")
        latest = select(FeedbackRow).order_by(col(FeedbackRow.at).desc()).limit(FEEDBACK_PER_PAGE)
        rows = call.tx.exec(latest.where(*[] if body.before is None else [FeedbackRow.at < body.before]))
        return AllFeedback(
            feedback=[Given(**dict(row.feedback), **row.model_dump(exclude={"feedback"})) for row in rows]
        )


@dataclass(frozen=True)
class MessageRoutes:
    config: Config
    redactor: Redactor
    platforms: Platforms
    view_hooks: Sequence[ViewHooks]
    intake: Intake
    queue_editor: QueueEditor
    branching: Branching
    attachments: Attachments

    @route("session/message/send", 202)
    def send(self, call: Call, body: bodies.Send) -> Receipt:
        """Send a message. As in a chat, it may be a command, or answer or skip an open ask."""
        request = self._request(call, body)
        return request.repeated() or request.send(
            body.content,
            self.attachments.incidents(call, body.incidents),
            self.attachments.files(call, request.session, body.files),
        )

    @route("session/message/cancel")
    def cancel(self, call: Call, body: bodies.OfMessage) -> Outcome:
        """Withdraw a queued message of yours: `removed`, `consumed` or `forbidden`."""
        return Outcome(
            result=self.queue_editor.withdraw(call, call.to_join(body.session_id), body.invocation_id)
        )

    @route("session/message/edit")
    def edit(self, call: Call, body: bodies.Edit) -> Outcome:
        """Change a queued message of yours: `edited`, or as for `message/cancel`."""
        session = call.to_join(body.session_id)
        return Outcome(result=self.queue_editor.edit(call, session, body.invocation_id, body.content))

    @route("session/message/clear")
    def clear(self, call: Call, body: bodies.Of) -> Cleared:
        """Withdraw all your queued messages."""
        removed, kept = self.queue_editor.clear(call, call.to_join(body.session_id))
        return Cleared(removed=removed, kept=kept)

    @route("session/message/retry", 202)
    def retry(self, call: Call, body: bodies.Retry) -> Receipt:
        """Send a turn's message again, as a new turn of yours, or put back one that you withdrew."""
        return branching.retry(self._request(call, body), body.invocation_id)

    @route("session/rewind", 202)
    def rewind(self, call: Call, body: bodies.Rewind) -> Receipt:
        """Replace a message of yours. Its turn and all later ones leave the conversation."""
        return self.branching.rewind(self._request(call, body), body.invocation_id, body.content)

    @route("session/steer", 202)
    def steer(self, call: Call, body: bodies.Say) -> Receipt:
        """Redirect the running turn. If it has just ended, this is queued as a message."""
        return self._request(call, body).send(f"/steer {body.content}", typed=False)

    @route("session/stop", mode="urgent")
    def stop(self, call: Call, body: bodies.Stop) -> Receipt:
        """End the running turn."""
        request = self._request(call, body)
        return (
            request.tap(f"stop:{body.invocation_id}", {})
            if body.invocation_id
            else request.send("/stop", typed=False)
        )

    @route("session/ask/answer", mode="urgent")
    def respond(self, call: Call, body: bodies.Respond) -> Receipt:
        """Decide on an approval, or answer or skip a question. `always` takes two requests."""
        request = self._request(call, body)
        code = request.ask(body.ask_id).code
        if body.decision == "skip":
            return request.tap(f"ask:{body.ask_id}:skip", {})
        commands = {"allow": f"/allow {code}", "always": f"/allow {code} always", "deny": f"/deny {code}"}
        return request.send(
            f"{commands.get(body.decision or '', f'/answer {code}')} {body.answer or ''}", typed=False
        )

    @route("session/press", mode="urgent")
    def press(self, call: Call, body: bodies.Press) -> Receipt:
        """Press a card's button, with what its inputs hold."""
        return self._request(call, body).tap(body.action, body.values)

    def _request(self, call: Call, body: bodies.Submitted) -> SessionRequest:
        return SessionRequest(
            self.config,
            self.redactor,
            self.platforms,
            self.view_hooks,
            call,
            self.intake,
            body.session_id,
            body.request_id,
            type(body).__name__ + body.model_dump_json(),
        )


@dataclass(frozen=True)
class ConsoleRoutes:
    home_view: home.HomeView

    @route("console/home", mode="read")
    def show_home(self, call: Call, body: bodies.Body) -> Callable[[], home.Home]:
        """The asks that need you, the open incidents, and the state of all that Sitrep connects to."""
        return self.home_view.home(call, call.language)

    @route("console/me", mode="read")
    def me(self, call: Call, body: bodies.Body) -> home.Me:
        """Who you are, and the teams and environments that you may choose."""
        return self.home_view.me(call)

    @route("console/skills", mode="read")
    def list_skills(self, call: Call, body: bodies.Where) -> Skills:
        """The skills that `/name` calls in that session, or in a new one of that team."""
        session = call.to_read(body.session_id) if body.session_id else None
        return Skills(skills=self.home_view.skills(call, session, body.team))


ROUTES = routes_of(SessionRoutes, MessageRoutes, ConsoleRoutes)
