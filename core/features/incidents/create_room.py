"""Creating a room for an incident, and falling back to the route's chats."""

import asyncio
import hashlib
import logging
from dataclasses import dataclass
from functools import partial

from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.people import Directory
from core.contracts.platform import BadCredentials, MadeRoom, NewRoom, PlatformError, Undeliverable
from core.contracts.retry import retry
from core.delivery.platforms import Platforms
from core.features.incidents import cards, rooms
from core.features.incidents.records import alerts_of, label, lock, page_url
from core.features.incidents.rooms import Rooms
from core.features.incidents.storms import Storms
from core.features.incidents.tables import Incident
from core.sessions.log import add_to_timeline
from core.store.database import Store, Transaction
from core.text.formats import one_line
from core.text.markdown import link, literal
from core.text.redaction import Redactor
from core.text.strings import Language, Markdown, strings

log = logging.getLogger(__name__)

CREATE_SECONDS = 20
PAUSES = (1, 2)


@dataclass(frozen=True, eq=False)
class RoomCreator:
    config: Config
    store: Store
    redactor: Redactor
    directory: Directory
    platforms: Platforms
    rooms: Rooms
    storms: Storms

    async def make_room(self, incident: Incident, platform: str) -> None:
        people = self.rooms.responders(incident.route.team)
        if incident.opened_by and (opener := incident.opened_by).key not in {p.key for p in people}:
            people.insert(0, opener)
        ids = {person: self.directory.id_on(platform, person.key) for person in people}
        wanted = NewRoom(
            key=hashlib.sha256(f"room:{incident.session_id}".encode()).hexdigest()[:32],
            name=f"{label(incident.id)} {incident.title}",
            invite=tuple(filter(None, ids.values())),
        )
        try:
            made = await asyncio.wait_for(self._create(platform, wanted), CREATE_SECONDS)
        except Exception as error:  # whatever it was, the incident must be seen somewhere
            expected = isinstance(error, PlatformError | TimeoutError)
            log.warning("%s: could not make a room: %r", platform, error, exc_info=not expected)
            reason = one_line(self.redactor.redact(str(error) or "no answer in time"), 300)
            await self.store.run_persistently(partial(self._fall_back, incident.id, platform, reason, wanted))
            return
        absent = [person.name for person, id in ids.items() if id is None or id in made.not_invited]
        await self.store.run_persistently(partial(self._move_in, incident.id, platform, made, absent))

    async def _create(self, platform: str, wanted: NewRoom) -> MadeRoom:
        if platform not in self.platforms:
            raise Undeliverable(f"[{platform}] is not configured")
        return await retry(
            partial(self.platforms[platform].make_room, wanted),
            when=lambda error: (
                isinstance(error, PlatformError) and not isinstance(error, BadCredentials | Undeliverable)
            ),
            pauses=PAUSES,
            attempts=len(PAUSES) + 1,
            asked_pause=lambda _: 0,  # the route's chats get the incident sooner than a rate limit ends
        )

    def _move_in(
        self, number: int, platform: str, made: MadeRoom, absent: list[str], tx: Transaction
    ) -> None:
        incident, session = lock(tx, number)
        text, room = partial(strings.markdown, session.language), Place(platform=platform, chat=made.chat)
        incident.unmade_rooms = [each for each in incident.unmade_rooms if each != platform]
        chats = _fallbacks(incident, platform)
        rooms.join(tx, incident, room, dedicated=True, hears=made.hears)
        for place in () if made.hears else chats:
            rooms.join(tx, incident, place)
        add_to_timeline(tx, session, "room_made", platform=platform, name=made.name)
        if absent:
            add_to_timeline(tx, session, "not_invited", platform=platform, names=", ".join(absent))
        self.rooms.show(tx, incident, session)
        self.storms.show_following(tx, incident)
        announce = partial(self.rooms.announce, tx, incident, session)
        missing = [text("incidents.not_invited", names=", ".join(absent))] if absent else []
        announce(
            f"room:{platform}",
            "\n\n".join([*self._notice(tx, incident, session.language, made), *missing]),
            tone=cards.TONES[incident.state],
            only_in=chats,
        )
        if notes := missing + [text("incidents.room_deaf", number=incident.id)] * (not made.hears):
            announce("welcome", "\n\n".join(notes), only_in=[room])

    def _notice(self, tx: Transaction, incident: Incident, language: Language, made: MadeRoom) -> list[str]:
        """Enough to decide whether to go there."""
        state = cards.state_line(incident, language, self.config.timezone)
        page = link(strings.plain(language, "turn.open_session"), page_url(self.config, incident.id))
        name = Markdown(link(made.name, made.url)) if made.url else made.name
        return [
            f"**{literal(state)}**",
            *map(cards.alert_line, alerts_of(tx, incident.id, 1)),
            strings.markdown(language, "incidents.room_made", name=name) + f"\n{page}",
        ]

    def _fall_back(self, number: int, platform: str, reason: str, wanted: NewRoom, tx: Transaction) -> None:
        incident, session = lock(tx, number)
        incident.unmade_rooms = [each for each in incident.unmade_rooms if each != platform]
        for place in _fallbacks(incident, platform):
            rooms.join(tx, incident, place)
        add_to_timeline(tx, session, "room_failed", platform=platform, reason=reason)
        self.rooms.show(tx, incident, session)
        body = strings.markdown(session.language, "incidents.room_failed", platform=platform, reason=reason)
        self.rooms.announce(tx, incident, session, f"room:{platform}", body, tone="attention")
        if platform in self.platforms and not _fallbacks(incident, platform):
            page = cards.linked(incident, self.config)
            body = strings.markdown(
                session.language, "incidents.no_room", incident=page, number=incident.id, reason=reason
            )
            direct = filter(None, map(self.platforms[platform].direct_place, wanted.invite))
            self.rooms.announce(tx, incident, session, "no_room", body, tone="bad", only_in=direct)


def _fallbacks(incident: Incident, platform: str) -> list[Place]:
    return [place for place in incident.route.places if place.platform == platform]
