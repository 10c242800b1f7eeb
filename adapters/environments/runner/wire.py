"""What a gateway and a runner say to each other: JSON over one WebSocket."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, TypeAdapter

from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Series
from core.contracts.tools import HostFacts, Invocation, Output, Verdict

ROUTE = "/runner"  # with `name`, `instance`, `protocol` and `tools` in the query
PROTOCOL = "4"
SOURCE = "source:"  # in `tools`, before the name of a source of evidence
MOST_BYTES = 64 << 20  # of an answer: room for the largest that `Metrics` gives
HEARTBEAT_SECONDS = 10
FOLLOW_SECONDS = 60

REFUSAL_HEADER = "Sitrep-Refusal"
"""Tells the gateway's own refusal from an error of a proxy in front of it."""

DESCRIPTION_HEADER = "Sitrep-Description"
"""The runner's `Environment.description`, whose bounds keep it within a header's 8 KB."""


def write_description(description: Mapping[str, str]) -> str:
    return b64encode(json.dumps(dict(description), ensure_ascii=False).encode()).decode()


def read_description(header: str) -> dict[str, str]:
    """Empty if the runner sent none, or a proxy spoilt it. The runner works without."""
    try:
        return TypeAdapter(dict[str, str]).validate_json(b64decode(header))
    except ValueError:
        return {}


def authorization(token: str) -> str:
    return f"Bearer {quote(token, safe='')}"


class Range(BaseModel):
    query: str
    start: float
    end: float
    step: float


class Rule(BaseModel):
    alert_name: str


class Names(BaseModel):
    since: float
    until: float


class RuleNames(BaseModel):
    of: Literal["alerts"]


Measure = Range | Rule | Names | RuleNames


class Examine(BaseModel):
    source: str
    inquiry: Inquiry


class Stop(BaseModel):
    invocation: str  # its id
    reason: str


class Follow(BaseModel):
    output_of: str  # a running invocation's id


class Measured(BaseModel):
    """The answer to a `Measure`."""

    series: list[Series] = []
    query: str = ""
    names: list[str] = []
    failure: str = ""


Action = Literal["review", "run", "facts", "measure", "examine", "file", "follow", "stop", "cancel"]
"""`follow` is answered when a running invocation has more output, or after `FOLLOW_SECONDS` with none.
`stop` has it answer with its output so far. `cancel` has the id of a request to drop."""
Subject = Invocation | Measure | Examine | Follow | Stop | None


class Request(BaseModel):
    id: int
    action: Action
    subject: Subject = None


class Response(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    id: int
    result: Verdict | Output | HostFacts | None = None
    measured: Measured | None = None
    evidence: Evidence | None = None
    file: bytes | None = None
    so_far: str = ""  # a running command's output, which may end inside a secret of the gateway's
    error: str = ""
