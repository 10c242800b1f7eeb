"""What a remote agent asks Sitrep to draw: a question, a plan, a percentage and buttons.

A2A has no words for these, so they come as data in a status message, in the shapes of Sitrep's own tools.
"""

import json
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError

from core.contracts.questions import Question
from core.contracts.remote_agents import Report
from core.contracts.values import Value
from core.sessions.events import Todo
from core.text.markdown import code_block
from core.text.redaction import Redactor

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^.*$")]


class Controls(Value):
    question: Question | None = None
    todos: tuple[Todo, ...] = Field((), max_length=30)
    percent: float | None = Field(None, ge=0, le=100)
    buttons: tuple[Label, ...] = Field((), max_length=4)


def read(report: Report, redactor: Redactor) -> tuple[Report, Controls]:
    """Data that does not fit, or that this stage has no use for, joins the remark as JSON. Blocks."""
    taken: dict[str, Any] = {}
    rest = []
    for data in report.controls:
        given = _redacted({"question": data} if "kind" in data else data, redactor)
        if _fits(given, report):
            taken |= given
        else:
            rest.append(code_block(json.dumps(data, ensure_ascii=False, indent=2)))
    remark = "\n\n".join(filter(None, [report.remark, *rest]))
    return replace(report, remark=remark), Controls.model_validate(taken)


def _fits(given: dict[str, Any], report: Report) -> bool:
    try:
        controls = Controls.model_validate(given)
    except ValidationError:
        return False
    return (
        given.keys() <= Controls.model_fields.keys()
        and (not controls.question or report.stage == "asking")
        and (not controls.buttons or report.stage == "done")
    )


def _redacted(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, redactor) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, redactor) for each in value]
    return redactor.redact(value) if isinstance(value, str) else value
