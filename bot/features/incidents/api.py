"""The API's route for incidents."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bot.api.bodies import Body
from bot.api.table import Call, route, routes_of
from core.contracts.values import Value
from core.contracts.views import IncidentLine, UnroutedLine
from core.features.incidents.views import MOST_INCIDENTS, IncidentList


class Search(Body):
    search: Annotated[str, Field(max_length=200)] = ""


class Incidents(Value):
    incidents: list[IncidentLine]
    more: bool
    unrouted: list[UnroutedLine]
    unrouted_count: int


@dataclass(frozen=True)
class IncidentRoutes:
    incident_list: IncidentList

    @route("incident/list", mode="read")
    def list_incidents(self, call: Call, body: Search) -> Incidents:
        """Incidents by number, title or label, the unresolved ones first, and alerts that match no route."""
        found = self.incident_list.lines(call, call.language, body.search)
        unrouted, count = self.incident_list.unrouted(call, body.search)
        return Incidents(
            incidents=found[:MOST_INCIDENTS],
            more=len(found) > MOST_INCIDENTS,
            unrouted=unrouted,
            unrouted_count=count,
        )


ROUTES = routes_of(IncidentRoutes)
