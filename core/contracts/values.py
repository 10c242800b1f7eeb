"""What every layer builds on: immutable values, and the one way to refuse a person."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Refused(Exception):
    """Nothing was done, and the sender is told why: `key` names the sentence, which `values` fill in.

    Over HTTP, the class gives the status and the default error code. This class itself means that the
    request does not fit the current state.
    """

    status, code = 409, "conflict"

    def __init__(self, key: str, code: str = "", /, **values: object) -> None:
        self.key, self.code, self.values = key, code or self.code, values


class Invalid(Refused):
    status, code = 400, "invalid"


class Unauthorized(Refused):
    status, code = 401, "unauthorized"


class Forbidden(Refused):
    status, code = 403, "forbidden"


class NeedsAccess(Forbidden):
    """An admin could mend it, by making them a member, and of the `team` among its values if there is one."""

    role: Literal["member", "responder"] = "member"

    @property
    def teams(self) -> list[str]:
        return [str(team)] if (team := self.values.get("team")) else []


class NeedsResponder(NeedsAccess):
    role = "responder"


class NotFound(Refused):
    status, code = 404, "not_found"


class TooLarge(Refused):
    status, code = 413, "too_large"


class TooMany(Refused):
    status, code = 429, "too_many"


class Unavailable(Refused):
    status, code = 503, "unavailable"


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # built on first use, for a quick start


Json = dict[str, Any]
