"""Where an incident may be told of unasked. Everyone but guests may read every incident."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from core.contracts.messages import Place
from core.contracts.people import Directory
from core.features.incidents.tables import Incident, Room
from core.store.database import Transaction


def limits(directory: Directory, places: Iterable[Place]) -> list[ColumnElement[bool]]:
    """Conditions on `Incident`. A chat with guests learns only of the incidents that were shown in it."""
    chats = {(place.platform, place.chat) for place in places if directory.admits_guests(place)}
    return [
        col(Incident.id).in_(select(Room.incident_id).filter_by(platform=platform, chat=chat))
        for platform, chat in chats
    ]


def may_tell(tx: Transaction, directory: Directory, number: int, places: Iterable[Place]) -> bool:
    conditions = limits(directory, places)
    return not conditions or tx.exists(Incident, col(Incident.id) == number, *conditions)
