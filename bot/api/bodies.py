"""What each route takes."""

from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from core.console.listing import Filter
from core.contracts.files import FOLDER_FILES, MESSAGE_FILES
from core.contracts.views import Rating, Reason
from core.intake.questions import TITLE_CHARS
from core.sessions.records import COMMENT_CHARS
from core.text.strings import Language

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Number = Annotated[int, Field(ge=1, lt=10**9)]
Content = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Listed(Filter):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Repeatable(Body):
    request_id: Id | None = Field(None, description="Your own. A repeat with the same id does nothing twice.")


class Create(Repeatable):
    entry_kind: str | None = Field(None, description="`api`, `automation` or `web`. Anything else is `web`.")
    team: Name | None = Field(None, description="With a team, anyone signed in can read the session.")
    environment: Name | None = None
    language: Language | None = None


class Of(Body):
    session_id: Id


class Submitted(Of, Repeatable):
    """It is handled like a message from a chat."""


class Fork(Of, Repeatable):
    invocation_id: Id | None = Field(None, description="The last turn to keep. By default, all.")
    team: Name | None = Field(description="Null for a personal session.")
    environment: Name | None = Field(description="Null for the default.")
    carry: bool = Field(False, description="Anyone signed in can read the fork, also if it has no team.")


class History(Of):
    before: Number | None = None


class Follow(Of):
    cursor: Annotated[str, Field(pattern=r"^\d{1,9}-\d{1,9}$")] | None = None


class Result(Of):
    ref: Number


class Export(Of):
    include_subagents: bool = False


class Rename(Of):
    title: Annotated[Content, Field(max_length=TITLE_CHARS)]


class Archive(Of):
    archived: bool = True


class Pin(Of):
    pinned: bool = True


class Say(Submitted):
    content: Content


class Send(Submitted):
    files: list[Id] = Field([], max_length=MESSAGE_FILES * FOLDER_FILES, description="From `file/upload`.")
    content: Annotated[str, StringConstraints(strip_whitespace=True)] = Field("", validate_default=True)
    incidents: list[Number] = Field([], max_length=5, description="The agent gets the facts of each.")

    @field_validator("content")
    @classmethod
    def _says_something(cls, content: str, info: ValidationInfo) -> str:
        if not (content or info.data.get("files")):
            raise ValueError("a message without files needs some")
        return content


class OfMessage(Of):
    invocation_id: Id


class Edit(OfMessage):
    content: Content


class Retry(OfMessage, Submitted):
    pass


class Rewind(Edit, Submitted):
    pass


class Stop(Submitted):
    invocation_id: Id | None = Field(None, description="Stops only that turn. By default, whichever runs.")


class Press(Submitted):
    action: Annotated[str, Field(pattern=r"^[ -~]{1,100}$")]
    values: dict[Id, Annotated[list[str], Field(max_length=20)]] = Field({}, max_length=20)


class Respond(Submitted):
    ask_id: Id
    decision: Annotated[str, Field(pattern=r"^(allow|always|deny|skip)$")] | None = None
    answer: Content | None = Field(None, description="As a person would type it. With `deny`, the reason.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.decision != "deny" and (self.decision is None) == (self.answer is None):
            raise ValueError("give either decision or answer")
        return self


class Rate(Of):
    rating: Rating
    reasons: tuple[Reason, ...] = Field((), max_length=4)
    comment: Annotated[str, Field(max_length=COMMENT_CHARS)] = ""


class Earlier(Body):
    before: float | None = Field(
        None, allow_inf_nan=False, description="The `at` of the last one that you got."
    )


class Where(Body):
    session_id: Id | None = None
    team: Name | None = Field(None, description="For a session that has yet to start.")
