"""How a step with a remote agent ends, as events for the log."""

from dataclasses import dataclass

from core.agent import replies
from core.contracts.model import Reply, ToolCall
from core.contracts.questions import ASK_USER, Question
from core.contracts.remote_agents import AgentFailed, Remote, Report
from core.features.remote_agents import controls
from core.sessions.events import AnyEvent, ModelReplied, PlanUpdated, RemoteProgress, Todo, TurnEnded
from core.sessions.turn import Turn
from core.text.formats import new_id, one_line
from core.text.markdown import cut_before_address
from core.text.redaction import Redactor
from core.text.strings import Language, strings

MOST_CHARS = 40_000
QUESTION_CHARS, ANSWER_CHARS = 500, 2000  # the most that an ask takes
DETAIL_CHARS = 150
ENDS = {
    "failed": "remote.task_failed",
    "rejected": "remote.task_rejected",
    "cancelled": "remote.task_cancelled",
    "needs_sign_in": "remote.needs_sign_in",
}
ERRORS = {
    "unreachable": "remote.error_unreachable",
    "incompatible": "remote.error_incompatible",
    "lost": "remote.error_lost",
    "error": "remote.error_answered",
}


def plan_update(turn: Turn, todos: tuple[Todo, ...]) -> list[AnyEvent]:
    return [PlanUpdated(todos=todos)] if todos and todos != turn.plan else []


@dataclass(frozen=True)
class Outcomes:
    redactor: Redactor
    language: Language

    def text(self, key: str, /, **values: object) -> str:
        return strings.plain(self.language, key, **values)

    def failure(self, key: str, /, **values: object) -> TurnEnded:
        return TurnEnded(outcome="failed", failure="agent", detail=self.text(key, **values).rstrip(".。:： "))

    def of_error(self, error: AgentFailed) -> TurnEnded:
        detail = one_line(self.redactor.redact(str(error)), DETAIL_CHARS)
        return self.failure(ERRORS[error.kind], detail=detail)

    def of_report(
        self, turn: Turn, remote: Remote, report: Report, todos: tuple[Todo, ...]
    ) -> list[AnyEvent]:
        """`todos` are the latest before this report. Redacts a long text, so call it off the event loop."""
        report, given = controls.read(report, self.redactor)
        remote = remote.model_copy(update={"buttons": given.buttons})
        return [*plan_update(turn, given.todos or todos), *self._ending(turn, remote, report, given.question)]

    def _ending(self, turn: Turn, remote: Remote, report: Report, asked: Question | None) -> list[AnyEvent]:
        result, remark = (self.redactor.redact(each).strip() for each in (report.result, report.remark))
        last = {"heard": True, "over": report.over, "question": report.stamp, "activity": ""}
        relayed = RemoteProgress(remote=remote.model_copy(update=last))
        if report.stage == "done":
            return [
                relayed,
                self._reply(report, result, remark * (remark != result)),
                TurnEnded(outcome="answered"),
            ]
        if report.stage == "asking":
            title = (
                remark
                if len(remark) <= QUESTION_CHARS and "```" not in remark
                else self.text("remote.asks_above")
            )
            asked = asked or Question.model_validate(
                {"kind": "text", "title": title or self.text("remote.asks"), "max_chars": ANSWER_CHARS}
            )
            arguments = asked.model_dump_json(exclude_defaults=True)
            call = ToolCall(id=new_id("c"), name=ASK_USER.name, arguments=arguments)
            is_news = all(result not in each.reply.text for each in turn.all(ModelReplied))
            return [relayed, self._reply(report, result * is_news, remark * (asked.title != remark), call)]
        return [
            relayed,
            self._reply(report, result, remark * (len(remark) > DETAIL_CHARS)),
            self.failure(ENDS[report.stage], detail=one_line(remark, DETAIL_CHARS)),
        ]

    def _reply(self, report: Report, result: str, remark: str, *calls: ToolCall) -> ModelReplied:
        # Notes go first, since a cut may leave a block of code open.
        text, notes = "\n\n".join(filter(None, [result, remark])), []
        if len(text) > MOST_CHARS:
            text = cut_before_address(text, MOST_CHARS)
            notes.append(strings.markdown(self.language, "remote.cut", most=f"{MOST_CHARS:,}"))
        if report.files:
            names = one_line(self.redactor.redact(", ".join(report.files)), 300)
            notes.append(strings.markdown(self.language, "remote.files_left", names=names))
        text = "\n\n".join([*notes, text]).strip()
        return replies.redacted(Reply(text=text, calls=calls), self.redactor)
