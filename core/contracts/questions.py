"""What an ask is about: the agent's question, or a change that needs approval."""

from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, Field, StringConstraints, model_validator

from core.contracts.tools import Arguments, ToolSpec
from core.contracts.values import Value
from core.text.formats import fold

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class FormField(Arguments):
    label: Label = Field(validation_alias=AliasChoices("label", "name"))
    type: Literal["text", "list", "switch"] = Field("text", validation_alias=AliasChoices("type", "kind"))
    options: tuple[Label, ...] = Field((), max_length=8)
    required: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        _check_labels("options", self.options, wanted=self.type == "list")
        return self


class Question(Arguments):
    kind: Literal["permission", "choice", "text", "form"]
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    options: tuple[Label, ...] = Field((), max_length=8)
    multiple: bool = False
    fields: tuple[FormField, ...] = Field((), max_length=6)
    max_chars: int = Field(500, ge=1, le=2000)
    expires_in_seconds: float | None = Field(None, gt=0, le=7 * 86400)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind != "permission":  # whose buttons are always Sitrep's own
            _check_labels("options", self.options, wanted=self.kind == "choice")
        _check_labels("fields", tuple(field.label for field in self.fields), wanted=self.kind == "form")
        return self


class Change(Value):
    """What an approval is bound to."""

    tool: str
    arguments: dict[str, Any]
    environment: str
    team: str | None = None  # whose responders approve it, if not those of the environment's team
    # Of one that outlives the session and steers others, such as a note: the sentence that heads its
    # card, in the session's language. No Always allow covers it.
    lasting: str = Field(default="", exclude_if=lambda value: not value)

    @property
    def command(self) -> str:
        """The shell command that it runs, in the foreground, the background or a monitor. Else empty."""
        is_shell = self.tool in ("bash", "monitor") and not self.environment.startswith("mcp:")
        return str(self.arguments.get("command") or "") if is_shell else ""


ASK_USER = ToolSpec(
    "ask_user",
    "Ask the person and wait. Not needed before a change: Sitrep gets approval itself.",
    Question,
    effect="writes",
)


def _check_labels(name: str, labels: tuple[str, ...], *, wanted: bool) -> None:
    if wanted != bool(labels):
        raise ValueError(f"this kind {'needs' if wanted else 'takes no'} {name}")
    if len({fold(label) for label in labels}) < len(labels):
        raise ValueError(f"{name} must differ from one another")
