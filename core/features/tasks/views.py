"""A session's commands, monitors and subagents, for its panel."""

from collections.abc import Callable

from sqlmodel import col, select

from core.contracts.tasks import Group, Watch
from core.contracts.values import NotFound
from core.contracts.views import TaskLine
from core.features.tasks import output, records
from core.features.tasks.tables import Check, TaskRow
from core.sessions.access import Viewer
from core.store.tables import Session
from core.text.markdown import to_html

MOST_ENDED = 50


class Task(TaskLine):
    author: str
    environment: str
    command: str | None
    watch: Watch | None
    deadline_at: float | None
    held_since: float | None
    timeline: list[Check]  # the latest checks
    latest_hits: list[Check]  # of a monitor that goes on
    output: str  # a command's, also while it runs
    result: str  # a command's output, a monitor's last reading, a subagent's report, or who stopped it
    html: str  # of a subagent's report


def lines(viewer: Viewer, session: Session) -> list[TaskLine]:
    """The oldest first. A subagent's session lists none: its root lists them all."""
    found = records.grouped(viewer.tx, session)
    dropped = {row.id for group, row in found if group == "ended"} if len(found) > MOST_ENDED else set()
    dropped -= {row.id for _, row in found[-MOST_ENDED:]}
    return _lines(viewer, [(group, row) for group, row in found if row.id not in dropped])


def one(viewer: Viewer, session: Session, task_id: str) -> Callable[[], Task]:
    if not (found := [each for each in records.grouped(viewer.tx, session) if each[1].id == task_id]):
        raise NotFound("console.no_task")
    row = found[0][1]
    job, origin = row.job, row.origin
    (line,) = _lines(viewer, found)
    return lambda: Task(
        **dict(line),
        author=origin.author.name,
        environment=origin.environment,
        command=job.invocation.arguments["command"] if job.invocation else None,
        watch=job.watch,
        deadline_at=row.started_at + job.watch.deadline_seconds if job.watch else None,
        held_since=row.held_since,
        timeline=row.timeline,
        latest_hits=list(row.hits.latest) if row.hits else [],
        output=output.of(row) if job.kind == "shell" else "",
        result=row.result,
        html=to_html(row.result) if job.kind == "agent" else "",
    )


def _lines(viewer: Viewer, found: list[tuple[Group, TaskRow]]) -> list[TaskLine]:
    ids = [row.id for _, row in found if row.job.kind == "agent"]
    children = (
        {each.id: each for each in viewer.tx.exec(select(Session).where(col(Session.id).in_(ids)))}
        if ids
        else {}
    )
    return [_line(group, row, children.get(row.id)) for group, row in found]


def _line(group: Group, row: TaskRow, child: Session | None) -> TaskLine:
    return TaskLine(
        task_id=row.id,
        kind=row.job.kind,
        title=row.job.title,
        agent=child.agent if child else None,
        group=group,
        state=row.state,
        checks=row.checks,
        hits=row.hits.count if row.hits else 0,
        output_at=row.output_at,
        tokens=child.input_tokens + child.output_tokens if child else None,
        tool_calls=child.results if child else None,
        started_at=row.started_at,
        ended_at=row.ended_at,
    )
