"""The API's routes for stored documents."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bot.api.bodies import Body
from bot.api.table import Call, route, routes_of
from core.contracts.config import Config
from core.contracts.values import NotFound, Refused, Value
from core.features.knowledge.documents import key_of
from core.features.knowledge.library import Library
from core.features.knowledge.stored import require_right, usual_name, usual_text
from core.features.knowledge.tables import StoredDocument

PLACE = "console"  # in the audit trail

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=100_000)]


class OfDocument(Body):
    team: Name = Field("", description="Empty for everyone.")
    name: Name


class NewText(OfDocument):
    text: Text
    old_text: Text = Field("", description="The text that it replaces. If that differs, the answer is 409.")


class DocumentName(Value):
    team: str
    name: str


@dataclass(frozen=True)
class DocumentRoutes:
    config: Config
    library: Library

    @route("knowledge/save")
    def save_document(self, call: Call, body: NewText) -> DocumentName:
        """Store or replace a document, as a responder of its team or an admin."""
        name, stored = usual_name(body.name), self.library.stored
        require_right(call.person, body.team)
        if body.team and body.team not in self.config.teams:
            raise NotFound("knowledge.no_team", team=body.team)
        self.library.last(body.team).require_no_file(name)
        stored.changing(call.tx)
        old = call.tx.row(StoredDocument, team=body.team, key=key_of(name))
        if old and old.text not in (usual_text(body.old_text), usual_text(body.text)):
            raise Refused("knowledge.saved_meanwhile", author=old.author, name=old.name)
        stored.save(call.tx, body.team, name, usual_text(body.text), call.person, call.person, PLACE)
        return DocumentName(team=body.team, name=name)

    @route("knowledge/remove")
    def remove_document(self, call: Call, body: OfDocument) -> DocumentName:
        """Delete a stored document."""
        name = self.library.stored.remove(call.tx, body.team, body.name, call.person, PLACE)
        return DocumentName(team=body.team, name=name)


ROUTES = routes_of(DocumentRoutes)
