"""The API's routes for postmortems and action items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlmodel import col, select

from bot.api.bodies import Body, Number
from bot.api.table import Call, route, routes_of
from core.contracts.values import NotFound, Refused, Value
from core.features.incidents.records import label, lock
from core.features.incidents.tables import Incident
from core.features.postmortems.drafts import Drafts, latest, require_current
from core.features.postmortems.items import Items
from core.features.postmortems.tables import ActionItem, ItemState, Postmortem
from core.store.database import Transaction
from core.store.tables import Session
from core.text.markdown import to_html

Text = Annotated[str, Field(max_length=2000)]


class OfIncident(Body):
    incident: Number


class FromVersion(OfIncident):
    version: int = Field(ge=0, description="The one that you saw, or 0. If there is a newer one: 409.")


class PostmortemEdit(FromVersion):
    text: str


class NewItem(OfIncident):
    text: Text
    owner: Text = Field("", description="A name. By default, you.")


class ItemChange(Body):
    item_id: Number
    state: ItemState | None = None
    owner: Text | None = None


class ItemLine(Value):
    item_id: int
    text: str
    owner: str
    state: ItemState
    changed_by: str
    changed_at: float
    may_change: bool


class VersionLine(Value):
    incident: int  # this one, or one that was merged into it
    version: int
    editor: str  # empty for Sitrep's draft
    at: float


class PostmortemView(Value):
    incident: int
    version: int  # 0 if there is no draft
    text: str
    html: str
    is_writing: bool
    is_stale: bool  # the record has changed since it was drafted
    may_edit: bool
    versions: list[VersionLine]  # newest first
    items: list[ItemLine]
    members: list[str]


def incident_of(tx: Transaction, number: int) -> Incident:
    if (incident := tx.get(Incident, number)) is None:
        raise NotFound("incidents.no_such", name=label(number))
    return incident


@dataclass(frozen=True)
class PostmortemRoutes:
    drafts: Drafts
    items: Items

    @route("postmortem/get", mode="read")
    def get_postmortem(self, call: Call, body: OfIncident) -> Callable[[], PostmortemView]:
        """An incident's postmortem and action items."""
        tx, incident = call.tx, incident_of(call.tx, body.incident)
        while incident.merged_into:
            incident = tx.get_one(Incident, incident.merged_into)
        last, session = latest(tx, incident.id), tx.get_one(Session, incident.session_id)
        numbers, text = [incident.id], last.text if last else ""
        for number in numbers:
            numbers += tx.exec(select(Incident.id).filter_by(state="merged", merged_into=number))
        versions = select(Postmortem.incident_id, Postmortem.version, Postmortem.editor, Postmortem.at)
        versions = versions.where(col(Postmortem.incident_id).in_(numbers)).order_by(
            col(Postmortem.at).desc()
        )
        view = PostmortemView(
            incident=incident.id,
            version=last.version if last else 0,
            text=text,
            html="",
            is_writing=bool(last and last.is_writing),
            is_stale=bool(last and last.digest != self.drafts.facts(tx, session).digest),
            may_edit=call.person.responds,
            versions=[
                VersionLine(incident=n, version=v, editor=e, at=at) for n, v, e, at in tx.exec(versions)
            ],
            items=[self._line(call, item) for item in tx.rows(ActionItem, incident_id=incident.id)],
            members=[each.name for each in call.directory.listed()],
        )
        return lambda: view.model_copy(update={"html": to_html(text)})

    @route("postmortem/draft")
    def draft_postmortem(self, call: Call, body: FromVersion) -> VersionLine:
        """Draft it from the record, as a new version. The model's summary follows."""
        session = _locked(call, body)
        require_current(latest(call.tx, session.incident or 0), body.version)
        return _version(self.drafts.draft(call.tx, session, self.drafts.facts(call.tx, session), call.person))

    @route("postmortem/save")
    def save_postmortem(self, call: Call, body: PostmortemEdit) -> VersionLine:
        """Save its text as a new version."""
        return _version(self.drafts.save(call.tx, _locked(call, body), call.person, body.version, body.text))

    @route("action-item/add")
    def add_item(self, call: Call, body: NewItem) -> ItemLine:
        """Add an action item to an incident."""
        return self._line(
            call, self.items.add(call.tx, _locked(call, body), call.person, body.text, body.owner)
        )

    @route("action-item/update")
    def update_item(self, call: Call, body: ItemChange) -> ItemLine:
        """Change an action item's state or owner."""
        item = self.items.get(call.tx, call.person, body.item_id)
        self.items.change(call.tx, item, call.person, body.state, body.owner)
        return self._line(call, item)

    def _line(self, call: Call, item: ActionItem) -> ItemLine:
        return ItemLine(
            **item.model_dump(), item_id=item.id, may_change=self.items.may_change(call.person, item)
        )


def _locked(call: Call, body: OfIncident) -> Session:
    incident, session = lock(call.tx, incident_of(call.tx, body.incident).id)
    if incident.id != body.incident:  # the other has versions of its own
        raise Refused("console.merged", into=label(incident.id))
    return session


def _version(row: Postmortem) -> VersionLine:
    return VersionLine(incident=row.incident_id, version=row.version, editor=row.editor, at=row.at)


ROUTES = routes_of(PostmortemRoutes)
