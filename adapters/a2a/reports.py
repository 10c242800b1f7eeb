"""A2A's tasks, updates and messages, as the core's reports."""

import json
from collections.abc import Sequence

from a2a.helpers import get_data_parts
from a2a.types import Artifact, Message, Part, Role, StreamResponse, Task, TaskState

from core.contracts.remote_agents import CONTROL_KEYS, AgentFailed, Report, Stage, Stamp
from core.contracts.values import Json
from core.text.markdown import code_block, link

MOST_ID_CHARS = 500
STAGES: dict[int, Stage] = {
    TaskState.TASK_STATE_INPUT_REQUIRED: "asking",
    TaskState.TASK_STATE_AUTH_REQUIRED: "needs_sign_in",
    TaskState.TASK_STATE_COMPLETED: "done",
    TaskState.TASK_STATE_FAILED: "failed",
    TaskState.TASK_STATE_REJECTED: "rejected",
    TaskState.TASK_STATE_CANCELED: "cancelled",
}


class Progress:
    """A task, with the updates since then."""

    def __init__(self, task: Task) -> None:
        if not task.id:
            raise AgentFailed("error", "a task without an id")
        self._task, self._status = task, task.status
        self._texts: dict[str, str] = {}
        self._files: list[str] = []
        for artifact in task.artifacts:
            self._add(artifact, append=True)

    def after(self, event: StreamResponse) -> "Progress":
        if event.HasField("task"):
            return Progress(event.task)
        if event.HasField("status_update"):
            self._status = event.status_update.status
        elif event.HasField("artifact_update"):
            self._add(event.artifact_update.artifact, append=event.artifact_update.append)
        return self

    @property
    def report(self) -> Report:
        task, status = self._task, self._status
        stage, said = STAGES.get(status.state, "working"), status.message
        if stage == "done" and not (self._texts or said.parts):  # its answer was its last line of progress
            said = next((each for each in task.history[-1:] if each.role == Role.ROLE_AGENT), said)
        return Report(
            stage,
            task=_id(task.id),
            context=_id(task.context_id),
            result="\n\n".join(filter(None, self._texts.values())),
            remark=_text([part for part in said.parts if not _is_control(part)], "\n"),
            controls=_controls(said.parts),
            files=(*self._files, *_files(said.parts)),
            stamp=Stamp(time=str(status.timestamp.ToNanoseconds()), message=_id(said.message_id)),
        )

    def _add(self, artifact: Artifact, *, append: bool) -> None:
        id = artifact.artifact_id
        self._texts[id] = (self._texts.get(id, "") if append else "") + _text(artifact.parts, "")
        self._files += _files(artifact.parts)


def of_message(message: Message) -> Report:
    parts = message.parts
    return Report(
        "done",
        context=_id(message.context_id),
        result=_text([part for part in parts if not _is_control(part)], "\n"),
        files=_files(parts),
        controls=_controls(parts),
    )


def _is_control(part: Part) -> bool:
    return any(isinstance(data, dict) and CONTROL_KEYS & data.keys() for data in get_data_parts([part]))


def _controls(parts: Sequence[Part]) -> tuple[Json, ...]:
    return tuple(get_data_parts([part for part in parts if _is_control(part)]))


def _text(parts: Sequence[Part], between: str) -> str:
    return between.join(map(_markdown, parts))


def _markdown(part: Part) -> str:
    if part.HasField("data"):
        (data,) = get_data_parts([part])
        return f"\n\n{code_block(json.dumps(data, ensure_ascii=False, indent=2))}\n\n"
    if part.HasField("url"):  # shown, and never fetched
        return f"\n\n{link(part.filename or part.url, part.url)}\n\n"
    return part.text


def _files(parts: Sequence[Part]) -> tuple[str, ...]:
    return tuple(part.filename or part.media_type or "…" for part in parts if part.HasField("raw"))


def _id(id: str) -> str:
    if len(id) > MOST_ID_CHARS or not id.isprintable():
        raise AgentFailed("error", "an id that cannot be stored")
    return id
