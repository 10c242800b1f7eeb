"""`/warroom`: opening an incident by hand."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.tools import Environments
from core.contracts.values import Refused
from core.features.incidents import cards, rooms
from core.features.incidents.arguments import require_insider
from core.features.incidents.opening import Opener
from core.features.incidents.records import UNRESOLVED, label
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Route
from core.features.incidents.tables import Incident, Room
from core.intake.arrival import Arrival
from core.sessions import rights
from core.sessions.log import add_to_timeline
from core.text.formats import fold
from core.text.strings import strings
from core.text.syntax import is_chinese


@dataclass(frozen=True, eq=False)
class Warroom:
    config: Config
    environments: Environments
    opener: Opener
    rooms: Rooms

    def open(self, arrival: Arrival, _: Message, title: str) -> None:
        require_insider(arrival)
        tx, place, person = (arrival.tx, arrival.place, arrival.person)
        if not title:
            raise Refused("incidents.warroom_title")
        adopt, can = fold(title) in ("here", "这里"), arrival.platform.capabilities
        if adopt and (place.direct or can.session_pages):
            raise Refused("incidents.adopt_group")
        for room in tx.rows(Room, platform=place.platform, chat=place.chat, dedicated=True) if adopt else ():
            if tx.get_one(Incident, room.incident_id).state in UNRESOLVED:
                raise Refused("incidents.adopted_already", incident=label(room.incident_id))
        environment, team = arrival.binding
        if not (
            rights.may_bind_environment(person, self.environments.owner_of(environment))
            and rights.may_bind_team(person, team)
        ):
            environment, team = self.config.default_environment, None
        route = Route(
            team=team,
            environment=environment,
            chats=() if place.direct or adopt or can.session_pages else (f"{place.platform}:{place.chat}",),
            new_room=(place.platform,) if can.rooms and not adopt else (),
        )
        language = "zh" if is_chinese(title) else arrival.language
        name = strings.plain(language, "incidents.adopted_title") if adopt else title
        kind = f"{place.platform}:{place.chat}" if adopt else ""  # a stand-in title makes no two alike
        incident, session = self.opener.open_incident(
            tx, route, name, kind=kind, by=person, language=language
        )
        add_to_timeline(tx, session, "opened_by", name=person.name)
        if adopt:
            rooms.join(tx, incident, place, dedicated=True)
            incident.adopting = place
        self.opener.join_chats(tx, incident)
        self.rooms.show(tx, incident, session)
        page = cards.linked(incident, self.config)
        if adopt or route.chats or route.new_room or can.session_pages:
            arrival.reply(strings.markdown(language, "incidents.opened", incident=page))
        else:
            arrival.reply(
                strings.markdown(language, "incidents.opened_roomless", incident=page, number=incident.id)
            )
