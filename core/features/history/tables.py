"""What is kept of each incident for later ones."""

from sqlalchemy import Double
from sqlmodel import Field, SQLModel

from core.contracts.people import Person
from core.contracts.questions import Change
from core.contracts.values import Value
from core.features.history.signs import Likeness, Signs
from core.store.columns import json_column


class Outcome(Value):
    """Plain text, each part empty if it is not known."""

    culprit: str = ""  # a service, workload or node
    cause: str = ""
    fix: str = ""  # in a responder's words, where no approved change was the fix
    changes: tuple[Change, ...] = ()  # approved, and run with success; oldest first


class PastIncident(SQLModel, table=True):
    """Derived from the incident's record by `Recorder`, except for an outcome that is confirmed."""

    __tablename__ = "past_incidents"

    incident_id: int = Field(primary_key=True)
    state: str = ""  # the incident's, when this was derived
    seq: int = 0  # likewise its session's `last_seq`
    ranked_at: float = Field(default=0, sa_type=Double)  # and the time of its findings
    service: str = ""  # that alerted
    services: str = ""  # for a search: those that alerted and the culprit, folded, one a line
    first_suspect: str = ""  # of the first ranking that had one
    outcome: Outcome = json_column(Outcome, lean=True, default=Outcome())  # Sitrep's own until confirmed
    confirmed_by: Person | None = json_column(Person | None, default=None)
    confirmed_at: float | None = Field(default=None, sa_type=Double)
    signs_key: str = Field(default="", index=True)  # what incidents must share to be compared at all
    signs: Signs | None = json_column(Signs | None, default=None)
    like_id: int | None = None  # the earlier incident that it resembles, which may since have been pruned
    likeness: Likeness | None = json_column(Likeness | None, default=None)
