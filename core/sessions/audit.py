"""The audit trail: who asked, who approved, and what ran where. Rows are only ever added."""

from core.contracts.messages import Place
from core.contracts.people import Person
from core.contracts.questions import Change
from core.contracts.tools import Invocation
from core.contracts.values import Json
from core.sessions.events import AnyEvent, AskOpened, AskResolved, ToolFinished, ToolStarted
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import AuditRow, Session


def note_event(tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
    if session.parent and isinstance(event, AskOpened | AskResolved):  # its root's log has them too
        return
    if entry := _entry(turn, event):
        start = turn.start
        place = f"{start.message.place.platform}:{start.message.place.chat}"
        where = {"session_id": session.id, "turn_id": turn.id, "place": place}
        tx.insert(AuditRow, where | entry | {"at": event.at, "asked_by": start.author.key})


def note_binding(tx: Transaction, session: Session, place: str, person: Person) -> None:
    where = {"session_id": session.id, "place": place, "environment": session.environment}
    tx.insert(
        AuditRow, where | {"action": "bound", "asked_by": person.key, "detail": session.team or "personal"}
    )


def note_session(tx: Transaction, session: Session, person: Person, action: str, detail: str = "") -> None:
    """Something done to a whole session, in the console or the API."""
    where = {"session_id": session.id, "place": f"session:{session.id}", "environment": session.environment}
    tx.insert(AuditRow, where | {"action": action, "asked_by": person.key, "detail": detail or None})


def note_task(
    tx: Transaction,
    session: Session,
    place: Place,
    author: Person,
    environment: str,
    invocation: Invocation,
    state: str,
    by: Person | None,
) -> None:
    """The end of a command that ran in the background."""
    where = {"session_id": session.id, "place": f"{place.platform}:{place.chat}", "environment": environment}
    who = {"asked_by": author.key, "decided_by": by and by.key}
    what = {
        "action": "task_ended",
        "detail": state,
        "tool": invocation.tool,
        "arguments": invocation.arguments,
    }
    tx.insert(AuditRow, where | who | what)


def _entry(turn: Turn, event: AnyEvent) -> Json | None:
    match event:
        case AskOpened(subject=Change() as change):
            return _of(change) | {"action": "asked"}
        case AskResolved() if isinstance(subject := turn.ask(event.ask).subject, Change):
            return _of(subject) | {"action": event.outcome, "decided_by": event.by and event.by.key}
        case ToolStarted():
            decided = {"decided_by": event.by and event.by.key, "detail": event.basis}
            return _about(turn, event.call) | decided | {"action": "started"}
        case ToolFinished() if event.environment:
            result = "unknown" if event.unknown else "ok" if event.ok else "error"
            return _about(turn, event.call) | {"action": "ran", "detail": result}
        case ToolFinished() if any(each.call == event.call for each in turn.in_step(ToolStarted)):
            return _about(turn, event.call) | {"action": "not_run", "detail": event.text}
    return None


def _about(turn: Turn, index: int) -> Json:
    return _of(turn.change(index))


def _of(change: Change) -> Json:
    return change.model_dump(exclude={"team", "lasting"})
